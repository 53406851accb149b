-- In a chain, `$1` is the result of the statement before.
SELECT a, b FROM t ->> SELECT b FROM $1 WHERE a > 0
--> B: t.b
--> (rows): t.a

-- A label of UNPIVOT needs no AS.
SELECT n, x FROM v UNPIVOT (x FOR n IN (d AS first_one, f second_one))
--> N:
--> X: v.d v.f
--> (rows): v.d v.f

-- A pattern may exclude a group.
SELECT x FROM v MATCH_RECOGNIZE (ORDER BY d MEASURES max(up.f) AS x PATTERN (^ {- up+ low -} PERMUTE(up*?, low)) DEFINE up AS f > 0)
--> X: v.f
--> (rows): v.d v.f

-- An unknown option does not hide the query.
CREATE TABLE w LIKE v WITH JOIN POLICY p AS SELECT a FROM t
--> A: t.a

-- Snowflake Scripting is followed through its variables.
CREATE PROCEDURE load() RETURNS INT LANGUAGE SQL AS $$
DECLARE top INT; low INT DEFAULT 0;
BEGIN
    SELECT max(b) INTO :top FROM t;
    IF (top > low) THEN INSERT INTO v SELECT d, :top FROM u; END IF;
END $$
--> D: u.d
--> F: t.b
--> (rows): t.b

-- A task runs its statement.
CREATE TASK nightly WAREHOUSE = small SCHEDULE = '60 MINUTE' AS INSERT INTO v SELECT a, b FROM t
--> D: t.a
--> F: t.b
