-- Macros, variables and INSERT BY NAME.
CREATE MACRO plus(p, q := 1) AS p + q;
CREATE MACRO large(least) AS TABLE SELECT d, a AS f FROM u WHERE d > least;
SET VARIABLE most = (SELECT max(b) FROM t);
INSERT INTO v BY NAME SELECT plus(f) AS f FROM large(getvariable('most')) USING SAMPLE 10%
--> f: u.a
--> (rows): t.b u.d

-- A file is a table.
CREATE TABLE loaded AS FROM read_csv('in.csv', header = true) SELECT id
--> id: in.csv.id
--> (problems): unknown-table

-- With no values listed, the data decides a PIVOT's columns.
PIVOT u ON e USING sum(d)
--> a: u.a
--> *: u.d | u.e
--> (rows): u.a
--> (problems): dynamic-columns

-- A file that is written can be read.
COPY (SELECT f FROM v) TO 'out.parquet';
SELECT * FROM 'out.parquet'
--> f: out.parquet.f
--> (mentioned): v.f

-- SUMMARIZE reads every column.
SELECT min FROM (SUMMARIZE v)
--> min: v.d v.f
--> (rows): v.d v.f
--> (problems): unknown-schema

-- An alias does not hide a macro's parameter, and either of two items of one name may be meant.
CREATE MACRO shifted(p) AS TABLE SELECT p + d AS p FROM v;
SELECT p AS n, a AS n FROM u, shifted(u.d) ORDER BY n LIMIT 1
--> n: u.d v.d
--> n: u.a
--> (rows): u.a u.d v.d
