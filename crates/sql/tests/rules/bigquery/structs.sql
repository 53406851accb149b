-- A struct built in a recursive CTE, unioned and then unnested, narrows to its field.
WITH RECURSIVE walk AS (
  SELECT [STRUCT(a AS id, c AS label)] AS steps, 0 AS depth FROM t
  UNION ALL
  SELECT ARRAY_CONCAT(steps, [STRUCT(u.d, u.e)]), depth + 1 FROM walk, u WHERE depth < 3
),
both_kinds AS (SELECT steps FROM walk UNION ALL SELECT [(f, 'x')] FROM v)
SELECT (SELECT MAX(label) FROM UNNEST(steps)) AS label FROM both_kinds
--> label: t.c u.e
--> (mentioned): t.a u.d v.f

-- A value can move from column to column, a round at a time.
WITH RECURSIVE r AS (SELECT a AS p, 0 AS q, 0 AS z FROM t UNION ALL SELECT 0, p, q FROM r)
SELECT z FROM r
--> z: t.a

-- A union pairs fields by position.
SELECT s.x FROM (SELECT s FROM t UNION ALL SELECT STRUCT(f AS y, d AS x) FROM v)
--> x: t.s.x v.f
--> (mentioned): v.d

-- A condition steers every field.
SELECT IF(a > 0, s, STRUCT(b, 1)).y AS y, CASE WHEN c = '' THEN STRUCT(a AS m, b AS n) END AS made FROM t
--> y: t.s.y | t.a
--> made.m: t.a | t.c
--> made.n: t.b | t.c

-- A function that looks inside a struct uses all of it, and one that compares structs is steered by it.
SELECT TO_JSON(s).x AS x, MAX(s).y AS y FROM t
--> x: t.s
--> y: t.s.y | t.s

-- A cast renames fields by position.
SELECT CAST(s AS STRUCT<y INT64, z INT64>).y AS y FROM t
--> y: t.s.x

-- Counting an array's elements depends on the array.
SELECT (SELECT COUNT(*) FROM UNNEST(ps)) AS n, EXISTS(SELECT 1 FROM t.ps WHERE v > 0) AS has FROM t
--> n: | t.ps
--> has: | t.ps.v

-- The order of an ARRAY subquery steers it.
SELECT ARRAY(SELECT k FROM UNNEST(ps) WITH OFFSET o ORDER BY v, o) AS keys FROM t
--> keys: t.ps.k | t.ps.v

-- A path unnests with an offset, and `*` has the elements' fields.
SELECT p.*, x, pos FROM t, t.ps p WITH OFFSET pos LEFT JOIN t.xs x
--> k: t.ps.k
--> v: t.ps.v
--> x: t.xs
--> pos: | t.ps
--> (rows): t.ps t.xs

-- A table that is named like its dataset does not hide the dataset.
SELECT j, l FROM sales.sales, sales.items
--> j: sales.sales.j
--> l: sales.items.l

-- A row is a struct.
SELECT r.e, r FROM (SELECT w AS r FROM u AS w)
--> e: u.e
--> r.a: u.a
--> r.d: u.d
--> r.e: u.e

-- A missing field is an error.
SELECT s.z FROM t
--> (problems): unknown-column

-- Columns and fields with no name are numbered.
SELECT a + 1, b, STRUCT(a, b + 1), 2 FROM t
--> f0_: t.a
--> b: t.b
--> f1_.a: t.a
--> f1_._field_2: t.b
--> f2_:

-- An element that a subquery picks still narrows to its field.
SELECT (SELECT p FROM UNNEST(ps) AS p ORDER BY p.v LIMIT 1).k FROM t
--> k: t.ps.k | t.ps.v
