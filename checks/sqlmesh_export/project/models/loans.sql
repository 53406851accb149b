MODEL (name desk.loans, kind INCREMENTAL_BY_TIME_RANGE (time_column lent_on));

SELECT l.loan_id, b.title, @IF(TRUE, l.days, l.book_id) * 2 AS fee, l.lent_on
FROM raw.loans AS l
JOIN desk.books AS b ON l.book_id = b.book_id
WHERE l.lent_on BETWEEN @start_date AND @end_date
