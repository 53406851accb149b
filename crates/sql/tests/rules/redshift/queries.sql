-- Every name is in lower case, and WHERE sees an alias.
SELECT "A" + 1 AS "Next", SYSDATE AS now FROM t WHERE next > 0
--> next: t.a
--> now:
--> (rows): t.a

-- An element's position, and an object's attributes.
SELECT item.id, pos, attr FROM t, t.j.items[0] AS item AT pos, UNPIVOT item AS val AT attr
--> id: t.j
--> pos: | t.j
--> attr: t.j
--> (rows): t.j

-- EXCLUDE after the list, and CONVERT with its type first.
SELECT *, CONVERT(INT, f) AS g EXCLUDE (d) FROM v
--> f: v.f
--> g: v.f
--> (mentioned): v.d

-- A name that starts with # is a temporary table.
CREATE TABLE #work AS SELECT a FROM t;
CREATE VIEW report AS SELECT a FROM #work WITH NO SCHEMA BINDING
--> a: t.a

-- Redshift's own syntax within a query.
SELECT APPROXIMATE COUNT(DISTINCT b) AS n, j[a] AS item, OBJECT_TRANSFORM(j KEEP '"k"' SET '"c"', c) AS made FROM t, v WHERE a = d(+)
--> n: t.b
--> item: t.a t.j
--> made: t.c t.j
--> (rows): t.a v.d

-- REMOVE DUPLICATES writes whole rows.
MERGE INTO v USING (SELECT a, b FROM t) AS s ON v.d = s.a REMOVE DUPLICATES
--> d: t.a
--> f: t.b
--> (rows): t.a v.d

-- APPEND moves rows by name.
CREATE TEMP TABLE staged AS SELECT b AS f FROM t;
ALTER TABLE v APPEND FROM staged FILLTARGET
--> f: t.b

-- A column with no name is called as in Postgres.
SELECT a + 1, COUNT(b) FROM t GROUP BY 1
--> ?column?: t.a
--> count: t.b
--> (rows): t.a
