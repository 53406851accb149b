-- An arrow is a lambda, whose parameter hides a column.
SELECT transform(ps, a -> a.v + b) AS more, map_filter(m, (k, c) -> c > a) AS kept FROM t
--> more: t.b t.ps.v
--> kept: t.a t.m

-- A cast names a row's fields.
SELECT CAST(ROW(a, c) AS ROW(id INTEGER, label VARCHAR)).label, s[2], s.* FROM t
--> label: t.c
--> _col1: t.s.y
--> x: t.s.x
--> y: t.s.y
--> (mentioned): t.a

-- UNNEST spreads rows and maps.
SELECT p.amount, e.name, e.n FROM t CROSS JOIN UNNEST(ps) AS p (label, amount) CROSS JOIN UNNEST(m) WITH ORDINALITY AS e (name, number, n)
--> amount: t.ps.v
--> name: t.m
--> n: | t.m
--> (rows): t.m t.ps

-- GROUP BY sees no alias.
SELECT d + 1 AS next FROM v GROUP BY next
--> (problems): unknown-column

-- JSON_TABLE, and time travel.
SELECT j.* FROM t FOR VERSION AS OF 3, JSON_TABLE(c, '$' COLUMNS (n FOR ORDINALITY, NESTED PATH '$.a' COLUMNS (id INTEGER PATH '$.id'))) AS j
--> n: | t.c
--> id: t.c
--> (rows): t.c

-- MATCH_RECOGNIZE with all rows.
SELECT d, first_f FROM v MATCH_RECOGNIZE (ORDER BY d MEASURES FIRST(up.f) AS first_f ALL ROWS PER MATCH PATTERN (up+) DEFINE up AS d > PREV(d))
--> d: v.d
--> first_f: v.f
--> (rows): v.d

-- A table with options, from a query in parentheses.
CREATE TABLE IF NOT EXISTS lake.report WITH (format = 'ORC') AS (SELECT f FROM v) WITH DATA
--> f: v.f

-- The SQL/JSON functions.
SELECT json_object('k': a, c: lower(c), KEY 'n' VALUE b ABSENT ON NULL) AS made, json_query(c, 'lax $.a' WITH ARRAY WRAPPER OMIT QUOTES NULL ON ERROR) AS got FROM t GROUP BY AUTO
--> made: t.a t.b t.c
--> got: t.c
--> (rows): t.a t.b t.c

-- A query may define functions.
WITH FUNCTION second_of(p INTEGER, q INTEGER) RETURNS INTEGER RETURN q SELECT second_of(a, b) AS x FROM t
--> x: t.b
--> (mentioned): t.a

-- A USING column belongs to neither table.
SELECT v.d FROM v JOIN v AS other USING (d)
--> (problems): unknown-column
