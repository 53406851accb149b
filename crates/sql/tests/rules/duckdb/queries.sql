-- An arrow reads JSON, unless a function takes a lambda there.
SELECT to_json(s)->'x' AS x, j->'y' AS y FROM (SELECT s, to_json(b) AS j FROM t)
--> x: t.s
--> y: t.b

-- An alias may come first.
SELECT next: a + 1, kind: CASE WHEN b > 0 THEN c END FROM own: t WHERE own.a > 0
--> next: t.a
--> kind: t.c | t.b
--> (rows): t.a

-- FROM needs no SELECT, even with other clauses.
FROM v WHERE f > 0 UNION ALL FROM (FROM u SELECT a, d)
--> d: u.a v.d
--> f: u.d v.f
--> (rows): v.f

-- `=` among a function's arguments is a comparison.
SELECT if(a = 1, b, 0) AS x FROM t
--> x: t.b | t.a

-- A lambda reads only the fields that it names, and a filter steers.
SELECT [p.k FOR p IN ps IF p.v > a] AS keys, xs.list_reduce(lambda p, q: p + q + b, 0) AS total, c.lower() AS low FROM t
--> keys: t.ps.k | t.a t.ps.v
--> total: t.b t.xs
--> low: t.c

-- A union pairs fields by name.
SELECT s.x FROM (SELECT s FROM t UNION ALL SELECT {'y': f, 'x': d} FROM v)
--> x: t.s.x v.d
--> (mentioned): v.f

-- Struct functions keep fields apart.
SELECT struct_insert(s, z := b) AS more, s['y'] AS y, struct_pack(m := a).m AS m FROM t
--> more.x: t.s.x
--> more.y: t.s.y
--> more.z: t.b
--> y: t.s.y
--> m: t.a

-- UNNEST spreads a struct into columns, and a list into rows.
SELECT unnest(s), unnest(ps, recursive := true) FROM t
--> x: t.s.x
--> y: t.s.y
--> k: t.ps.k
--> v: t.ps.v
--> (rows): t.ps

-- COLUMNS takes a star, a list or a lambda, and may be unpacked.
SELECT min(COLUMNS(* EXCLUDE (e))), max(COLUMNS(['e'])) AS last, sum(coalesce(*COLUMNS(lambda n: n <> 'e'))) AS any FROM u
--> a: u.a
--> d: u.d
--> last: u.e
--> any: u.a u.d

-- A star may pick by pattern, and exclude one table's column.
SELECT * LIKE 'f%', u.* RENAME (a AS z) FROM (SELECT * EXCLUDE (v.d) FROM u, v) AS u
--> f: v.f
--> z: u.a
--> d: u.d
--> e: u.e
--> f: v.f
--> (mentioned): v.d

-- ASOF, POSITIONAL and SEMI joins.
SELECT e, c FROM u ASOF LEFT JOIN v ON u.a >= v.f POSITIONAL JOIN (SELECT c FROM t) SEMI JOIN t AS other ON other.b = u.d
--> e: u.e
--> c: t.c
--> (rows): t.b u.a u.d v.f

-- A subquery's repeated names are numbered, and unnamed columns are printed.
SELECT d_1, count(*), max(a + 1) FROM (SELECT * FROM u, v) GROUP BY ALL
--> d_1: v.d
--> count_star():
--> max((a + 1)): u.a
--> (rows): v.d
--> (mentioned): u.d

-- PIVOT on two keys, with two aggregates.
PIVOT (SELECT a, b, c FROM t) ON a IN (1, 2), c IN ('p') USING sum(b) AS total, count(*) AS n
--> 1_p_total: t.b | t.a t.c
--> 1_p_n: | t.a t.c
--> 2_p_total: t.b | t.a t.c
--> 2_p_n: | t.a t.c

-- The standard form may have a GROUP BY.
FROM t PIVOT (max(b) FOR a IN (1 AS one) GROUP BY c)
--> c: t.c
--> one: t.b | t.a
--> (rows): t.c

-- UNPIVOT as a statement.
UNPIVOT u ON COLUMNS(* EXCLUDE (e)) INTO NAME kind VALUE amount
--> e: u.e
--> kind:
--> amount: u.a u.d
--> (rows): u.a u.d

-- Functions in FROM.
SELECT n, x FROM t, range(a) AS r (n), unnest(xs) AS l (x)
--> n: t.a
--> x: t.xs
--> (rows): t.a t.xs

-- Operators of its own, and a column by its number.
SELECT #2 AS second, e ^@ 'a' AS starts, e GLOB 'a*' AS fits, greatest(unpack(COLUMNS('^[ad]$'))) AS most, -a FROM u
--> second: u.d
--> starts: u.e
--> fits: u.e
--> most: u.a u.d
--> (-(a)): u.a

-- A list within a comprehension, and unusual queries after ANY.
SELECT [d FOR x IN [a]] AS listed FROM u WHERE a >= ANY (FROM v SELECT f) AND a < ANY ((SELECT d FROM v) UNION ALL (SELECT b FROM t))
--> listed: u.d | u.a
--> (rows): t.b u.a v.d v.f

-- BY NAME before a query that starts with FROM.
(SELECT a FROM u) UNION ALL BY NAME (FROM v SELECT f)
--> a: u.a
--> f: v.f

-- A name that COLUMNS makes, or a number that a repeat takes, needs its column.
SELECT d_1 FROM (SELECT COLUMNS('^(a|e)$') AS "\1_too", u.d, v.d FROM u, v) ORDER BY a_too
--> d_1: v.d
--> (mentioned): u.a u.d

-- Only the right side of an inner or left join sees the left.
SELECT e FROM u FULL JOIN (SELECT a AS copy FROM v) ON true
--> (problems): unknown-column

-- An alias hides an outer column, even from its own expression.
SELECT e FROM u, (SELECT a + 1 AS a FROM v)
--> (problems): unknown-column

-- A natural join needs a column in common.
SELECT f FROM t NATURAL JOIN v
--> (problems): unknown-column

-- Spare names do no harm.
WITH q (m, n, spare) AS (FROM v) SELECT * RENAME (gone AS other) FROM q
--> m: v.d
--> n: v.f

-- IGNORE NULLS after ORDER BY, an escaped string, and a list of unpacked columns.
SELECT last_value(d ORDER BY a IGNORE NULLS) OVER (PARTITION BY d, a) AS latest, e || e'\n' AS line, [*COLUMNS('^[ad]$')] AS listed, struct_pack(*COLUMNS('^[ad]$')) AS packed FROM u
--> latest: u.d | u.a
--> line: u.e
--> listed: u.a u.d
--> packed.a: u.a
--> packed.d: u.d

-- `@` is an absolute value, not a parameter.
SELECT @d + 1 AS size FROM v
--> size: v.d

-- An aggregate may take an alias.
SELECT d + 1 AS next, sum(next) AS total FROM v GROUP BY 1
--> next: v.d
--> total: v.d
--> (rows): v.d

-- But HAVING may not reach one that does.
SELECT d + 1 AS next, sum(next) AS total FROM v GROUP BY 1 HAVING total > 0
--> (problems): unknown-column

-- A column hides the function of its name.
SELECT current_date AS day FROM (SELECT d AS "current_date" FROM v)
--> day: v.d
