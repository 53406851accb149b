-- EXCEPT may remove a field.
SELECT * EXCEPT (s.x, ps, m, b) FROM t
--> a: t.a
--> s.y: t.s.y
--> c: t.c
--> (mentioned): t.b t.m t.ps t.s.x

-- A streaming table reads a stream.
CREATE OR REFRESH STREAMING TABLE fresh (CONSTRAINT valid EXPECT (f > 0)) AS SELECT v.f, a FROM STREAM v JOIN STREAM(t) ON d = b
--> f: v.f
--> a: t.a
--> (rows): t.b v.d

-- Generators in the select list.
SELECT posexplode(ps) AS (n, p), inline(ps), explode(m) FROM t
--> n: | t.ps
--> p: t.ps
--> k: t.ps.k
--> v: t.ps.v
--> key: t.m
--> value: t.m
--> (rows): t.m t.ps

-- LATERAL VIEW over a map, and STACK.
SELECT name, amount FROM t LATERAL VIEW explode(m) AS name, ignored LATERAL VIEW stack(2, 'a', a, 'b', b) w AS kind, amount
--> name: t.m
--> amount: t.a t.b
--> (rows): t.m

-- A field of an array of structs, a map's value, JSON in a string, and intervals.
SELECT ps.k, m['x'] AS x, c:order.id AS id, a + INTERVAL 1 DAY 2 HOURS + INTERVAL '1 day' AS later FROM t
--> k: t.ps.k
--> x: t.m
--> id: t.c
--> later: t.a

-- Lambdas, and a struct of all columns.
SELECT transform(ps, (p, i) -> p.v + i) AS counted, exists(ps, p -> p.k = c) AS has, struct(v.*) AS whole FROM t, v
--> counted: t.ps.v
--> has: t.c t.ps.k
--> whole.d: v.d
--> whole.f: v.f

-- A lateral alias, and the names of unnamed columns.
SELECT d + 1 AS next, next * 2, count(*), sum(v.f) FROM v GROUP BY d DISTRIBUTE BY d SORT BY d
--> next: v.d
--> (next * 2): v.d
--> count(1):
--> sum(f): v.f
--> (rows): v.d

-- A partition's value comes apart from the query.
INSERT OVERWRITE TABLE t PARTITION (c = 'x') SELECT f, d, NULL, NULL, NULL FROM v
--> a: v.f
--> b: v.d
--> s:
--> ps:
--> m:
--> c:

-- Variables and functions.
DECLARE OR REPLACE VARIABLE most INT;
SET VAR most = (SELECT max(f) FROM v);
CREATE TEMPORARY FUNCTION capped(p INT) RETURNS INT RETURN least(p, most);
SELECT capped(a) AS x FROM t VERSION AS OF 3
--> x: t.a v.f

-- Typed numbers, raw strings and operators of its own.
SELECT a + 1L + 1.5D + 2BD AS more, regexp_extract(c, r'(\d+)') AS digits, a div b AS whole, c?::int AS tried FROM t@v3 WHERE b ! IN (1)
--> more: t.a
--> digits: t.c
--> whole: t.a t.b
--> tried: t.c
--> (rows): t.b

-- Grouping by a time window makes a column.
SELECT window.start, sum(a) AS total FROM t GROUP BY window(c, '1 hour')
--> start: t.c
--> total: t.a
--> (rows): t.c

-- A cached query is a view, and REPLACE WHERE decides the rows.
CACHE TABLE recent AS SELECT a, b FROM t;
INSERT INTO v REPLACE WHERE f > 0 SELECT * FROM recent
--> d: t.a
--> f: t.b
--> (rows): v.f

-- VALUES needs no parentheses, a generator's alias no name, and a cast takes any type.
WITH ones AS (VALUES 1, 2 AS w (n))
SELECT n, p.v, CAST(c AS INTERVAL DAY TO HOUR) AS span FROM ones, t, LATERAL posexplode(ps) AS (i, p)
--> n:
--> v: t.ps.v
--> span: t.c
--> (rows): t.ps

-- After a table's name, a function's name is a column.
SELECT x.user, current_user AS me FROM x
--> user: x.user
--> me:
--> (problems): unknown-table
