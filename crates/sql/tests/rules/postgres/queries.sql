-- A composite's fields, one or all.
SELECT (s).y, (t.s).*, (ps[a]).x AS picked FROM t
--> y: t.s.y
--> x: t.s.x
--> y: t.s.y
--> picked: t.a t.ps.x

-- A column with no name is called after its function, its column or its type.
SELECT lower(c), a::text, 1::bigint, a + b, CASE WHEN true THEN 1 END, (SELECT max(f) FROM v), trim(c) FROM t
--> lower: t.c
--> a: t.a
--> int8:
--> ?column?: t.a t.b
--> case:
--> max: v.f
--> btrim: t.c

-- WHERE sees no alias.
SELECT a AS z FROM t WHERE z > 0
--> (problems): unknown-column

-- Within an ORDER BY expression, a name is the column.
SELECT d AS a FROM u ORDER BY a + 1 FETCH FIRST 1 ROW ONLY
--> a: u.d
--> (rows): u.a

-- A name that the subquery lacks binds to the outer query.
SELECT (SELECT max(b) + max(f) FROM v) AS x FROM t GROUP BY ()
--> x: t.b v.f

-- A comma binds less tightly than a join.
SELECT f FROM u AS other, u JOIN v USING (d)
--> f: v.f
--> (rows): u.d v.d

-- A subquery sees the tables before it only with LATERAL.
SELECT * FROM v, (SELECT f + 1) AS next
--> (problems): unknown-column

-- A join in parentheses may have an alias.
SELECT joined.* FROM (u RIGHT JOIN v USING (d)) AS joined
--> d: v.d
--> a: u.a
--> e: u.e
--> f: v.f
--> (rows): u.d v.d

-- Functions in FROM.
SELECT n, e.key, item ->> 'id' AS id FROM t, generate_series(1, a) AS n, jsonb_each(j) AS e, jsonb_array_elements(e.value) AS item
--> n: t.a
--> key: t.j
--> id: t.j
--> (rows): t.a t.j

-- UNNEST spreads a composite, and counts with ORDINALITY.
SELECT p.y, q.x AS item, q.n FROM t, unnest(ps) AS p, LATERAL unnest(xs) WITH ORDINALITY AS q (x, n)
--> y: t.ps.y
--> item: t.xs
--> n: | t.xs
--> (rows): t.ps t.xs

-- ROWS FROM, and a record whose columns the alias lists.
SELECT r.n, o.id FROM t, ROWS FROM (unnest(xs), generate_series(1, b)) AS r (x, n), jsonb_to_record(j) AS o (id integer)
--> n: t.b
--> id: t.j
--> (rows): t.b t.j t.xs

-- A function that makes rows in the select list decides the rows.
SELECT a, unnest(xs) AS x, regexp_split_to_table(c, ',') AS word FROM t
--> a: t.a
--> x: t.xs
--> word: t.c
--> (rows): t.c t.xs

-- XMLTABLE
SELECT x.* FROM t, XMLTABLE('/row' PASSING doc COLUMNS n FOR ORDINALITY, name text PATH 'name' DEFAULT c) AS x
--> n: | t.doc
--> name: t.c t.doc
--> (rows): t.doc

-- A whole row, and a row constructor.
SELECT to_jsonb(v) AS whole, (ROW(d, f)::pair).y AS cast_field, (d, f) > (1, 2) AS later FROM v
--> whole: v.d v.f
--> cast_field: v.d v.f
--> later: v.d v.f

-- Under RECURSIVE, a CTE can read a later one.
WITH RECURSIVE first AS (SELECT * FROM second), second AS (TABLE v) SELECT f FROM first
--> f: v.f

-- A frame's exclusion, and a named argument.
SELECT sum(f) OVER (ORDER BY d ROWS 1 PRECEDING EXCLUDE CURRENT ROW) AS total, make_interval(days => f) AS span FROM v
--> total: v.f | v.d
--> span: v.f

-- ON CONFLICT reads the old row and the proposed one.
INSERT INTO v SELECT a, b FROM t ON CONFLICT (d) DO UPDATE SET f = v.f + excluded.d
--> d: t.a
--> f: t.a t.b v.f
--> (rows): t.a v.d

-- A CTE may write, and pass on what it returns.
WITH moved AS (DELETE FROM u USING t WHERE u.a = t.a RETURNING u.d, t.b) INSERT INTO v SELECT * FROM moved
--> d: u.d
--> f: t.b
--> (rows): t.a u.a

-- An UPDATE of several columns at once.
UPDATE v SET (f, d) = (SELECT a, u.d FROM u WHERE e = '')
--> d: u.d | u.e
--> f: u.a | u.e

-- SELECT INTO, ALTER, and options around a query.
SELECT d, f INTO TEMP work FROM v;
ALTER TABLE work RENAME COLUMN f TO g;
CREATE TABLE report WITH (fillfactor = 70) AS SELECT g FROM work WITH NO DATA
--> g: v.f
--> (mentioned): v.d

-- A function's parameters have numbers too.
CREATE FUNCTION second_of(p integer, q integer) RETURNS integer AS 'SELECT $2' LANGUAGE sql;
SELECT second_of(a, b) FROM t
--> second_of: t.b
--> (mentioned): t.a

-- A generated column comes from its own table.
CREATE TABLE sized (w integer, h integer, area integer GENERATED ALWAYS AS (w * h) STORED)
--> w:
--> h:
--> area: sized.h sized.w

-- Keywords among a function's arguments.
SELECT json_value(j, '$.a' PASSING a AS p RETURNING integer DEFAULT b ON ERROR) AS got, xmlserialize(CONTENT xmlelement(NAME item, c) AS text) AS tag FROM t
--> got: t.a t.b t.j
--> tag: t.c

-- A body in PL/pgSQL that uses tables is a gap, where it is called.
CREATE FUNCTION look_up(p integer) RETURNS integer LANGUAGE plpgsql AS $$ BEGIN RETURN (SELECT f FROM v); END $$;
SELECT look_up(a) FROM t
--> (problems): unsupported-syntax

-- BEGIN ATOMIC holds a body, and psql's own commands are no SQL.
\set quiet on
CREATE FUNCTION look_up(p integer) RETURNS integer BEGIN ATOMIC SELECT f FROM v WHERE d = p; END;
COPY v (d) FROM stdin;
1	'
\.
SELECT look_up(a) FROM t
--> look_up: v.f | t.a v.d

-- SQL in a string is a gap.
SELECT * FROM crosstab('SELECT a, d, e FROM u') AS wide (a integer, e text)
--> (problems): unsupported-syntax

-- A child has its parent's columns, and LIKE may stand among others.
CREATE TABLE child (g integer) INHERITS (v);
CREATE TABLE similar_one (LIKE child INCLUDING ALL, h integer)
--> d:
--> f:
--> g:
--> h:

-- COPY reads the columns that it lists.
COPY u (e, a) TO STDOUT
--> e: u.e
--> a: u.a

-- ON CONFLICT may have expressions, and ISNULL is a test.
INSERT INTO u (a, e) SELECT a, c FROM t TABLESAMPLE SYSTEM (10) REPEATABLE (1) WHERE b ISNULL ON CONFLICT (lower(e)) DO NOTHING
--> a: t.a
--> e: t.c
--> (rows): t.b t.c u.e
