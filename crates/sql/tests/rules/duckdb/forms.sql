-- USING KEY keeps a row for each key.
WITH RECURSIVE r (k, n) USING KEY (k) AS (SELECT d, f FROM v UNION SELECT k, n + 1 FROM recurring.r WHERE false) SELECT n FROM r
--> n: v.f
--> (rows): v.d v.f

-- MERGE may join by USING, and take whole rows by position.
MERGE INTO v USING (SELECT d, a FROM u) USING (d) WHEN MATCHED THEN UPDATE WHEN NOT MATCHED THEN INSERT
--> d: u.d
--> f: u.a
--> (rows): u.d v.d

-- A macro may have a body for each number of arguments.
CREATE MACRO pick (p) AS p, (p, q) AS q;
SELECT pick(a) AS x, pick(a, b) AS y FROM t
--> x: t.a
--> y: t.b

-- A star may be filtered by an operator, and `!` is the factorial.
SELECT * ~~ 'd%', f! AS x FROM v TABLESAMPLE 10%
--> d: v.d
--> x: v.f

-- BY POSITION is the default.
INSERT INTO v BY POSITION SELECT b, a FROM t
--> d: t.b
--> f: t.a
