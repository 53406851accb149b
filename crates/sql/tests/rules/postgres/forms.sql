-- SEARCH and CYCLE add columns that are made from their keys.
WITH RECURSIVE r (k, n) AS (SELECT d, f FROM v UNION ALL SELECT k, n FROM r) SEARCH DEPTH FIRST BY n SET place CYCLE k SET is_cycle USING path
SELECT place, is_cycle FROM r
--> place: v.f
--> is_cycle: v.d
--> (rows): v.d

-- A keyword may be an alias without AS.
SELECT (a + 1) end, CASE WHEN b > 0 THEN c END, b and FROM t
--> end: t.a
--> case: t.c | t.b
--> and: t.b

-- Setting an element keeps the rest of its array.
UPDATE t SET xs[a] = b
--> xs: t.a t.b t.xs

-- psql's variables are values, and `\g` ends a statement.
SELECT 1 \gset
SELECT U&"a" FROM t WHERE c = :'wanted' ORDER BY b <+> '[1]' LIMIT 1 FOR SHARE OF t, u
--> a: t.a
--> (rows): t.b t.c

-- The statements of a PL/pgSQL procedure are followed through its variables and loops.
CREATE PROCEDURE load() LANGUAGE plpgsql AS $$
DECLARE top int; r record;
BEGIN
    SELECT max(b) INTO top FROM t;
    FOR r IN SELECT d FROM u WHERE e = 'x' LOOP
        INSERT INTO v VALUES (r.d, top);
    END LOOP;
END $$
--> d: u.d
--> f: t.b
--> (rows): u.e
