MODEL (name desk.ranking, kind VIEW);

SELECT * FROM desk.scores
