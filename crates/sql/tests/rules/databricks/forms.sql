-- MERGE may leave columns out of a star.
MERGE INTO v USING (SELECT a AS d, b AS f FROM t) AS w ON v.d = w.d WHEN MATCHED THEN UPDATE SET * EXCEPT (d)
--> f: t.b
--> (rows): t.a v.d

-- A list of columns may follow PARTITION.
INSERT INTO t PARTITION (c = 'x') (b, a) SELECT d, f FROM v
--> a: v.f
--> b: v.d
--> c:

-- REPLACE USING deletes by its keys.
INSERT INTO v REPLACE USING (d) SELECT a AS d, b FROM t
--> d: t.a
--> f: t.b
--> (rows): t.a v.d

-- DISTRIBUTE BY may follow HAVING.
SELECT d FROM v GROUP BY d HAVING max(f) > 1 DISTRIBUTE BY d
--> d: v.d
--> (rows): v.d v.f

-- A script makes all of its rows and columns from all of its inputs.
SELECT TRANSFORM (a, b) USING 'cat' AS (x string, y string) FROM t
--> x: t.a t.b
--> y: t.a t.b
--> (rows): t.a t.b

-- One FROM may feed an INSERT.
FROM t INSERT INTO v SELECT a, b WHERE c = 'x'
--> d: t.a
--> f: t.b
--> (rows): t.c

-- A semi join puts the key of USING first.
SELECT * FROM v LEFT SEMI JOIN (SELECT a AS f FROM t) USING (f)
--> f: v.f
--> d: v.d
--> (rows): t.a v.f

-- So does a table's own star.
SELECT v.* FROM v JOIN (SELECT a AS f FROM t) USING (f)
--> f: v.f
--> d: v.d
--> (rows): t.a v.f

-- A subquery does not see the items before it.
SELECT a AS x, (SELECT max(d) + x FROM v) AS y FROM t
--> (problems): unknown-column

-- The keys and the sequence of APPLY CHANGES pick its rows.
APPLY CHANGES INTO LIVE.v FROM STREAM(LIVE.v) KEYS (d) SEQUENCE BY f COLUMNS (d)
--> d: v.d
--> (rows): v.d v.f

-- A cell ends its statement.
USE main
-- COMMAND ----------
SELECT f FROM v WHERE d > ${least}
--> f: v.f
--> (rows): v.d
