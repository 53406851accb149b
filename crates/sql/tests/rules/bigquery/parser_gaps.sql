-- A typed array of structs takes its field names from the type.
SELECT p.k FROM t, UNNEST(ARRAY<STRUCT<k STRING, v INT64>>[(c, a)]) AS p
--> k: t.c
--> (rows): t.a t.c

-- A typed array or range is no comparison.
SELECT ARRAY<INT64>[a] AS one, RANGE<DATE> '[2020-01-01, UNBOUNDED)' AS span FROM t
--> one: t.a
--> span:

-- A typed struct takes its values by position.
SELECT STRUCT<m INT64, n ARRAY<INT64>>(b, xs) AS made, STRUCT() AS nothing FROM t
--> made.m: t.b
--> made.n: t.xs
--> nothing:

-- Shifts, adjacent strings and lambdas.
SELECT a << 1 AS shifted, 'x' r'y' || c AS joined, ARRAY_FILTER(xs, x -> x > b) AS kept FROM t
--> shifted: t.a
--> joined: t.c
--> kept: t.xs | t.b

-- Other dialects' keywords are names.
SELECT top, sample, changes, match, offset, values, format FROM words sample WHERE sample.end_at > 0
--> top: words.top
--> sample.top: words.top
--> sample.sample: words.sample
--> sample.changes: words.changes
--> sample.match: words.match
--> sample.offset: words.offset
--> sample.values: words.values
--> sample.end_at: words.end_at
--> sample.format: words.format
--> changes: words.changes
--> match: words.match
--> offset: words.offset
--> values: words.values
--> format: words.format
--> (rows): words.end_at

-- SEMI, ANTI and GLOBAL are aliases.
SELECT semi.b, anti.e, global.f FROM t semi JOIN u anti USING (a) JOIN v global ON TRUE JOIN words ON TRUE
--> b: t.b
--> e: u.e
--> f: v.f
--> (rows): t.a u.a

-- Dashes and digits need no quotes in a table's name.
SELECT g, EXTRACT(DAY FROM g-1) AS day FROM my-project.d.2020_t WHERE g IS DISTINCT FROM g-2
--> g: my-project.d.2020_t.g
--> day: my-project.d.2020_t.g
--> (rows): my-project.d.2020_t.g

-- An alias may come before FOR SYSTEM_TIME.
SELECT old.a FROM t AS old FOR SYSTEM_TIME AS OF TIMESTAMP_SUB(CURRENT_TIMESTAMP(), INTERVAL 1 HOUR) WHERE b > 0
--> a: t.a
--> (rows): t.b

-- A function's dataset is no column, even where a field follows the call.
SELECT lib.hist.extract(c).sum AS total, SAFE.SUBSTR(c, a) AS part, (c).upper() AS loud FROM t
--> total: t.c
--> part: t.a t.c
--> loud: t.c

-- OFFSET in brackets is no column, and parameters are none either.
SELECT ps[OFFSET(a)].k AS k, @limit + @@row_count AS given FROM t
--> k: t.a t.ps.k
--> given:

-- WITH names values within one expression.
SELECT WITH(sum AS a + b, unused AS c, sum * 2) AS doubled FROM t
--> doubled: t.a t.b
--> (mentioned): t.c

-- A table function with a table for an argument passes its columns on, and has others.
SELECT e, predicted_label FROM ML.PREDICT(MODEL d.m, TABLE u)
--> e: u.e
--> predicted_label: u.a u.d u.e
--> (rows): u.a u.d u.e
--> (problems): unknown-schema

-- A cast's format may be a column, and an aggregate may group its argument.
SELECT CAST(a AS STRING FORMAT e) AS shown, AVG(SUM(a) GROUP BY d) AS mean FROM u
--> shown: u.a u.e
--> mean: u.a | u.d

-- UNPIVOT's labels may be numbers.
SELECT n FROM v UNPIVOT INCLUDE NULLS (n FOR kind IN (d AS 1, f AS 2))
--> n: v.d v.f
