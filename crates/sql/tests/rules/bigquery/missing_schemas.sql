-- A name that can come from only one table is bound to it.
SELECT p, q.r, d FROM x JOIN v ON v.f = k
--> p: x.p
--> r: x.q.r
--> d: v.d
--> (rows): v.f x.k
--> (problems): unknown-table

-- A star passes on whatever is later asked of it.
WITH all_of AS (SELECT * EXCEPT (gone), p + 1 AS next FROM x) SELECT q, next FROM all_of
--> q: x.q
--> next: x.p
--> (mentioned): x.gone
--> (problems): unknown-table

-- What the star leaves out is gone.
SELECT gone FROM (SELECT * EXCEPT (gone) FROM x)
--> (problems): unknown-column unknown-table

-- A name that could come from several tables is uncertain on each, unless the SQL shows which.
SELECT p, k FROM x JOIN y ON x.k = y.j
--> p: x.p y.p
--> k: x.k
--> (rows): x.k y.j
--> (uncertain): x.p y.p
--> (problems): uncertain-column unknown-table

-- A star that reaches the result cannot be listed.
SELECT d, x.* FROM x, v
--> d: v.d
--> *: x.*
--> (problems): unknown-schema unknown-table

-- Nor can a whole row.
SELECT p FROM (SELECT DISTINCT * FROM x)
--> p: x.p
--> (rows): x.*
--> (problems): unknown-schema unknown-table

-- A union with such a star pairs columns by a guess.
SELECT d, f FROM v UNION ALL SELECT * FROM x
--> d: v.d x.d
--> f: v.f x.f
--> (uncertain): x.d x.f
--> (problems): unknown-schema unknown-table

-- USING merges a column that neither side lists.
SELECT k FROM x FULL JOIN y USING (k)
--> k: x.k y.k
--> (rows): x.k y.k
--> (problems): unknown-table

-- The elements of an unknown array have whatever fields are asked of them.
SELECT item.id FROM (SELECT *, item FROM x, UNNEST(x.items) AS item)
--> id: x.items.id
--> (rows): x.items
--> (problems): unknown-table

-- An unknown struct names the fields of one that it is paired with.
SELECT COALESCE(x.made, STRUCT(d AS m, f AS n)).other FROM x, v
--> other: v.d v.f x.made.other
--> (problems): unknown-table

-- Beside an element that has a name, a bare name may be the outer table's.
SELECT ARRAY(SELECT item + step FROM UNNEST(x.items) AS item) AS more FROM x
--> more: x.items x.items.step x.step
--> (uncertain): x.items.step x.step
--> (problems): uncertain-column unknown-table

-- An outer column that the SQL shows to exist is a candidate, wherever it shows that.
SELECT (SELECT MAX(y.p) FROM y WHERE y.q = r) AS most, r FROM x
--> most: y.p | x.r y.q y.r
--> r: x.r
--> (uncertain): x.r
--> (problems): unknown-table
