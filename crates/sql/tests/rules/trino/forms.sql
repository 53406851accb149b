-- VALUES needs no brackets.
SELECT x, f FROM (VALUES 1, 2_000) AS l (x), v
--> x:
--> f: v.f

-- A star's fields may be named by position.
SELECT s.* AS (p, q), ROW(a, b).* AS (m, n) FROM t
--> p: t.s.x
--> q: t.s.y
--> m: t.a
--> n: t.b

-- A window's measure takes its values from its expression.
SELECT x OVER w AS y FROM t WINDOW w AS (ORDER BY a MEASURES last(up.b) AS x ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING PATTERN (up+) DEFINE up AS up.c = 'x')
--> y: t.b | t.a t.c

-- A function with a block reads only its arguments.
WITH FUNCTION twice(n int) RETURNS int BEGIN DECLARE m int DEFAULT n; IF m > 0 THEN RETURN m * 2; END IF; RETURN 0; END
SELECT twice(a) AS x FROM t
--> x: t.a

-- A table's own star lacks the key of USING.
SELECT DISTINCT v.* FROM v JOIN (SELECT a AS d FROM t) USING (d)
--> f: v.f
--> (rows): t.a v.d v.f
