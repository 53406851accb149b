-- An alias hides a column in every clause, and before its own item.
SELECT a + 1 AS x, b AS a FROM t WHERE a > 0
--> x: t.b
--> a: t.b
--> (rows): t.b

-- An alias may be given inside any expression.
SELECT (a + 1 AS x) * 2 AS y, x + b AS z FROM t
--> y: t.a
--> z: t.a t.b

-- WITH names values as well as queries.
WITH a * 2 AS twice, (SELECT max(f) FROM v) AS top SELECT twice + top AS x FROM t
--> x: t.a v.f

-- PREWHERE filters, and FINAL, SAMPLE, SETTINGS and FORMAT have no lineage.
SELECT a, FROM t FINAL SAMPLE 1 / 10 PREWHERE b > 0 SETTINGS max_threads = 1 FORMAT JSON
--> a: t.a
--> (rows): t.b

-- ARRAY JOIN without an alias puts the element in the array's place.
SELECT xs, y FROM t ARRAY JOIN xs, ys AS y
--> xs: t.xs
--> y: t.ys
--> (rows): t.xs t.ys

-- ARRAY JOIN takes an alias before a column.
SELECT ys AS xs, e FROM t ARRAY JOIN xs AS e
--> xs: t.ys
--> e: t.ys
--> (rows): t.ys

-- It takes the column if the alias is made from the element.
SELECT e AS xs FROM t ARRAY JOIN xs AS e
--> xs: t.xs
--> (rows): t.xs

-- A Nested column is listed as an array for each field.
SELECT item.sku AS sku FROM n ARRAY JOIN items AS item
--> sku: n.items.sku
--> (rows): n.items.qty n.items.sku

-- The keys of LIMIT BY pick rows.
SELECT a FROM t ORDER BY b LIMIT 1 BY c
--> a: t.a
--> (rows): t.b t.c

-- ORDER BY and LIMIT belong to one SELECT of a union.
SELECT a FROM t UNION ALL SELECT d FROM v ORDER BY f LIMIT 1
--> a: t.a v.d
--> (rows): v.f

-- A star puts the keys of USING first, and qualifies a name that is taken.
SELECT * FROM (SELECT e, a, d FROM u) AS l JOIN u AS r USING (a)
--> a: u.a
--> e: u.e
--> d: u.d
--> r.d: u.d
--> r.e: u.e
--> (rows): u.a

-- EXCEPT goes by the bare name, and may name no column.
SELECT * EXCEPT (d, missing) FROM u JOIN v ON u.d = v.d
--> a: u.a
--> e: u.e
--> f: v.f
--> (rows): u.d v.d

-- In newer versions, the other clauses see what REPLACE puts in a column's place.
SELECT * REPLACE (f AS d) FROM v WHERE d > 0
--> d: v.f
--> f: v.f
--> (rows): v.d v.f

-- APPLY makes a column of each.
SELECT * APPLY (max) FROM v
--> max(d): v.d
--> max(f): v.f

-- A combinator's condition steers, and a parameter is no column.
SELECT sumIf(a, b > 0) AS x, quantile(0.5)(a) AS y FROM t
--> x: t.a | t.b
--> y: t.a

-- A tuple's fields count from one, and `? :` chooses.
SELECT s.2 AS x, a > 0 ? b : s.x AS y FROM t
--> x: t.s.y
--> y: t.b t.s.x | t.a

-- A lambda's parameter hides an alias.
SELECT arrayMap(x -> x + a, xs) AS ys, b AS x FROM t
--> ys: t.a t.xs
--> x: t.b

-- A name after IN may be a table.
WITH ids AS (SELECT d FROM v) SELECT a FROM t WHERE b IN ids
--> a: t.a
--> (rows): t.b v.d

-- dictGet reads a column of its dictionary.
SELECT dictGet('v', 'f', a) AS x FROM t
--> x: v.f | t.a

-- Any expression may be the count of an interval.
SELECT now() + INTERVAL a + b DAY AS x FROM t
--> x: t.a t.b

-- A materialized view writes its target by name.
CREATE MATERIALIZED VIEW mv ON CLUSTER main TO v AS SELECT b AS f, a AS d FROM t
--> d: t.a
--> f: t.b

-- ALTER TABLE UPDATE is an UPDATE.
ALTER TABLE v UPDATE f = d + 1 WHERE d > 0
--> f: v.d
--> (rows): v.d
