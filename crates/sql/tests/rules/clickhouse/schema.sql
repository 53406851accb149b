CREATE TABLE t (a Int64, b Nullable(Int64), c LowCardinality(String), s Tuple(x Int64, y Int64), xs Array(Int64), ys Array(Int64)) ENGINE = MergeTree ORDER BY a;
CREATE TABLE u (a Int64, d Int64, e String) ENGINE = Memory;
CREATE TABLE v (d Int64, f Int64) ENGINE = Memory;
CREATE TABLE n (g Int64, `items.sku` Array(String), `items.qty` Array(Int64)) ENGINE = Memory;
