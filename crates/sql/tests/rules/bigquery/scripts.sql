-- Variables carry their sources, and a column hides a variable of its name.
DECLARE most, d INT64 DEFAULT (SELECT MAX(f) FROM v WHERE d > 0);
SELECT a + most AS total, d FROM u
--> total: u.a v.f | v.d
--> d: u.d

-- SET replaces a value, takes a struct apart, and only adds to a value within a branch.
DECLARE p, q INT64 DEFAULT (SELECT MIN(f) FROM v);
SET (p, q) = (SELECT AS STRUCT a, b FROM t);
IF (SELECT MAX(e) FROM u) = '' THEN SET q = 0; END IF;
SELECT p, q
--> p: t.a
--> q: t.b | u.e
--> (mentioned): v.f

-- A loop feeds its own earlier statements.
DECLARE p, q INT64;
WHILE TRUE DO SET p = q; SET q = (SELECT MAX(a) FROM t); END WHILE;
SELECT p
--> p: t.a

-- FOR runs once for each row of its query.
FOR r IN (SELECT a, d FROM u WHERE e = '') DO
  INSERT INTO v (f) VALUES (r.a);
END FOR
--> f: u.a
--> (rows): u.e
--> (mentioned): u.d

-- A temporary table is seen through all that changes it.
BEGIN
  CREATE TEMP TABLE work (id INT64, amount INT64);
  INSERT work SELECT a, b FROM t;
  UPDATE work SET amount = f FROM v WHERE v.d = id;
  DELETE work WHERE amount < 0;
  CREATE OR REPLACE TABLE d.result PARTITION BY day OPTIONS (description = 'as select') AS SELECT amount FROM _SESSION.work;
  DROP TABLE work;
EXCEPTION WHEN ERROR THEN
  ROLLBACK;
END
--> amount: t.b v.f
--> (rows): t.a t.b v.d v.f

-- A permanent table is a source, even of the script that makes it.
CREATE TABLE d.first AS SELECT a AS id FROM t;
CREATE VIEW d.second (key OPTIONS (description = 'x')) AS SELECT * FROM d.first
--> key: d.first.id
--> (mentioned): t.a

-- A function is read through its body, with its parameters' types.
CREATE TEMP FUNCTION pick(p STRUCT<m INT64, n INT64>, flag BOOL) AS (IF(flag, p.n, (SELECT MAX(f) FROM v)));
CREATE TEMP FUNCTION js(p INT64) RETURNS INT64 LANGUAGE js AS 'return p';
SELECT pick(s, a > 0) AS picked, js(b) AS scripted FROM t
--> picked: t.s.y v.f | t.a
--> scripted: t.b

-- So is a table function.
CREATE TABLE FUNCTION d.above(least INT64) AS SELECT d FROM v WHERE f > least;
SELECT * FROM d.above((SELECT MIN(a) FROM t))
--> d: v.d
--> (rows): t.a v.f

-- An UPDATE may set one field.
UPDATE t AS old SET old.s.y = u.d, c = DEFAULT FROM u WHERE u.a = old.a
--> c:
--> s.y: u.d
--> (rows): t.a u.a

-- Each MERGE branch sees only the side that it has.
MERGE v USING (SELECT d, a AS f FROM u) AS fresh ON FALSE
WHEN NOT MATCHED THEN INSERT ROW
WHEN NOT MATCHED BY SOURCE AND f < 0 THEN DELETE
--> d: u.d
--> f: u.a
--> (rows): v.f

-- A write must name the table's own columns.
INSERT INTO v (d, nope) VALUES (1, 2)
--> (problems): unknown-column

-- A procedure's body is a script.
CREATE PROCEDURE d.refill(IN least INT64) BEGIN INSERT v SELECT a, d FROM u WHERE d > least; END
--> d: u.a
--> f: u.d
--> (rows): u.d

-- Dynamic SQL is named as a gap.
EXECUTE IMMEDIATE format('SELECT %d', 1)
--> (problems): unsupported-syntax

-- An export is a query.
EXPORT DATA OPTIONS (uri = 'gs://b/*.csv', format = 'CSV') AS SELECT f FROM v
--> f: v.f

-- TRUNCATE empties a temporary table.
CREATE TEMP TABLE work AS SELECT a FROM t;
TRUNCATE TABLE work;
INSERT work SELECT f FROM v;
SELECT a FROM work
--> a: v.f
--> (mentioned): t.a

-- A row access policy, like an assertion, reads columns and gives none.
CREATE ROW ACCESS POLICY only_large ON my-project.d.2020_t GRANT TO ('domain:example.com') FILTER USING (g > 1)
--> (rows): my-project.d.2020_t.g

-- A new table's declared type names a struct's fields.
CREATE TEMP TABLE w (z STRUCT<m INT64, n INT64>) AS SELECT STRUCT(a AS n, b AS m) FROM t;
SELECT z.m FROM w
--> m: t.a
--> (mentioned): t.b
