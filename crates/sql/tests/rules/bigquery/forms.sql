-- A pipe may start from a subquery with an alias.
(SELECT a, b FROM t) AS o |> SELECT o.b
--> b: t.b
--> (mentioned): t.a

-- A pipe may match patterns.
FROM v |> MATCH_RECOGNIZE (ORDER BY d MEASURES max(up.f) AS x PATTERN (low up+) DEFINE up AS f > 0) |> SELECT x
--> x: v.f
--> (rows): v.d v.f

-- FOR SYSTEM TIME may be two words.
SELECT f FROM v FOR SYSTEM TIME AS OF current_timestamp()
--> f: v.f

-- A bracketed WITH after INSERT is its query.
INSERT INTO v (WITH w AS (SELECT a, b FROM t) SELECT b, a FROM w)
--> d: t.b
--> f: t.a

-- SQL that is made of constants is read.
DECLARE query STRING DEFAULT 'INSERT INTO v (d) ' || 'SELECT a FROM t WHERE c = \'x\'';
EXECUTE IMMEDIATE query
--> d: t.a
--> (rows): t.c
