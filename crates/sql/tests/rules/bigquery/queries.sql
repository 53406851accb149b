-- What is named to no effect is mentioned.
WITH spare AS (SELECT f FROM v) SELECT * EXCEPT (e) FROM u WHERE EXISTS (SELECT c FROM t) ORDER BY a
--> a: u.a
--> d: u.d
--> (mentioned): t.c u.e v.f

-- A star counts only for the columns that reach something.
SELECT d FROM (SELECT * FROM u)
--> d: u.d

-- A union over stars needs every column in its place.
SELECT d FROM (SELECT * FROM v UNION ALL SELECT * EXCEPT (e) FROM u)
--> d: u.a v.d
--> (mentioned): u.d u.e v.f

-- The sides of a union must be equally wide.
SELECT * FROM u UNION ALL SELECT * FROM v
--> (problems): column-count

-- CORRESPONDING keeps the shared columns.
SELECT * FROM u UNION ALL CORRESPONDING SELECT * FROM v
--> d: u.d v.d

-- LEFT keeps the left side's columns, and a list chooses them.
(SELECT * FROM v LEFT UNION ALL BY NAME SELECT * FROM u) FULL UNION DISTINCT BY NAME ON (f, b) (SELECT b FROM t)
--> f: v.f
--> b: t.b
--> (rows): t.b v.f

-- BY NAME alone wants the same columns on both sides.
SELECT d, f FROM v UNION ALL BY NAME SELECT d FROM u
--> (problems): unknown-column

-- A wildcard reads every shard.
SELECT * FROM d.log_2024* WHERE _TABLE_SUFFIX > '01'
--> h: d.log_20240101.h d.log_20240102.h
--> i: d.log_20240102.i

-- An inner ORDER BY counts only where something depends on it.
SELECT ARRAY_AGG(a) AS ordered, SUM(a) AS total, ANY_VALUE(a HAVING MAX e) AS top FROM (SELECT * FROM u ORDER BY d)
--> ordered: u.a | u.d
--> total: u.a
--> top: u.a | u.e

-- IN with a subquery is direct on both sides, and steered by the subquery's rows.
SELECT a IN (SELECT d FROM u WHERE e = c) AS found, b IN UNNEST(xs) AS listed FROM t
--> found: t.a u.d | t.c u.e
--> listed: t.b t.xs

-- HAVING and ORDER BY prefer an alias.
SELECT a, SUM(d) AS d FROM u GROUP BY ROLLUP (a) HAVING d > 1 ORDER BY -d LIMIT 1
--> a: u.a
--> d: u.d
--> (rows): u.a u.d

-- PIVOT names numbers with an underscore.
SELECT * FROM u PIVOT (MAX(e) FOR d IN (1, -2, NULL))
--> a: u.a
--> _1: u.e | u.d
--> minus_2: u.e | u.d
--> NULL: u.e | u.d
--> (rows): u.a

-- UNPIVOT drops rows whose values are null, and deals groups to its value columns.
SELECT * FROM (SELECT a, b, s.x, s.y FROM t) UNPIVOT ((p, q) FOR kind IN ((a, b) AS 'top', (x, y) AS 'nested'))
--> p: t.a t.s.x
--> q: t.b t.s.y
--> kind:
--> (rows): t.a t.b t.s.x t.s.y

-- A pipe keeps its tables' names through SET and JOIN.
FROM u |> SET d = a + 1 |> JOIN v ON v.d = u.d |> SELECT DISTINCT u.d AS before, f,
--> before: u.d
--> f: v.f
--> (rows): u.d v.d v.f
--> (mentioned): u.a

-- DISTINCT, WINDOW, AS and LIMIT in a pipe.
FROM v |> DISTINCT |> WINDOW SUM(f) OVER (PARTITION BY d) AS total |> AS w |> ORDER BY w.total |> LIMIT 1 |> DROP f
--> d: v.d
--> total: v.f | v.d
--> (rows): v.d v.f

-- A pipe's CTEs, unions and grouping.
SELECT a, d FROM u
|> WITH other AS (SELECT f AS a, d FROM v)
|> UNION ALL BY NAME (FROM other |> SELECT d, a)
|> AGGREGATE SUM(d) AS total GROUP AND ORDER BY a
--> a: u.a v.f
--> total: u.d v.d
--> (rows): u.a v.f

-- PIVOT and UNPIVOT in a pipe.
FROM u |> PIVOT (SUM(d) FOR e IN ('p', 'q')) |> UNPIVOT (amount FOR kind IN (p, q))
--> a: u.a
--> amount: u.d | u.e
--> kind:
--> (rows): u.a u.d u.e

-- An unknown function is direct on its arguments.
SELECT my.first(a, b, option => c) AS x FROM t
--> x: t.a t.b t.c
