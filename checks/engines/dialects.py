"""What the generator may write in each dialect.

In a template, `{i}` is an integer, `{c}` a condition, `{n}` a bare column, `{xs}` an array and
`{s}` a struct. A capital stands for the same text wherever it is in that template. No template's
result depends on the order of rows.
"""

from dataclasses import dataclass

Forms = tuple[str, ...]


@dataclass(frozen=True)
class Dialect:
    name: str
    types: dict[str, str]
    """By kind of column."""
    array: str
    struct: str
    rows: str
    """A query that gives these literal rows."""
    scalars: Forms
    conditions: Forms
    aggregates: Forms
    windows: Forms
    joins: Forms
    laterals: Forms
    """Each gives a column `e`."""
    stars: Forms
    groupings: Forms
    set_operators: Forms
    wrappers: Forms
    """Whole queries around the subquery `{q}`, whose columns are `a`, `b` and `c`."""
    has_qualify: bool = False


SCALARS = (
    "{i} + {i}",
    "({i} - {i})",
    "coalesce({i}, {i})",
    "nullif({i}, {i})",
    "greatest({i}, {i})",
    "abs({i})",
    "CASE WHEN {c} THEN {i} ELSE {i} END",
    "CASE {i} WHEN 1 THEN {i} WHEN {i} THEN 3 END",
)
CONDITIONS = (
    "{i} < {i}",
    "{i} >= {i}",
    "{i} <> {i}",
    "{i} IS NOT NULL",
    "{i} IN (1, 2, 4)",
    "{i} BETWEEN 1 AND {i}",
    "({c} OR {c})",
    "NOT ({c})",
)
AGGREGATES = ("sum({i})", "min({i})", "max({i})", "count({i})", "count(*)", "count(DISTINCT {i})")
WINDOWS = (
    "sum({i}) OVER (PARTITION BY {n})",
    "max({i}) OVER (PARTITION BY {n} ORDER BY {n})",
    "rank() OVER (ORDER BY {n} DESC)",
    "dense_rank() OVER (PARTITION BY {n} ORDER BY {i} + {n})",
    "first_value({N}) OVER (ORDER BY {n}, {N})",
    "count(*) OVER ()",
)
JOINS = ("JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN")
GROUPINGS = ("{keys}", "{keys}", "{positions}", "ROLLUP ({keys})")
SETS = ("UNION ALL", "UNION DISTINCT", "INTERSECT DISTINCT", "EXCEPT DISTINCT")
FILTERED = ("sum({i}) FILTER (WHERE {c})", "count(*) FILTER (WHERE {c})")
RECURSIVE = (
    "WITH RECURSIVE r (a, b, c) AS (SELECT a, b, 0 FROM ({q}) AS o "
    "UNION ALL SELECT b, a, c + 1 FROM r WHERE c < 2) SELECT a, c FROM r"
)
NAMED_WINDOW = "SELECT sum(a) OVER w AS x, c FROM ({q}) AS o WINDOW w AS (PARTITION BY b)"
RENAMED = "SELECT y, x AS z FROM ({q}) AS o (x, y, z)"

POSTGRES = Dialect(
    name="postgres",
    types={"i": "int", "xs": "int[]", "s": "pair"},
    array="ARRAY[{}]::int[]",
    struct="ROW({}, {})::pair",
    rows="SELECT * FROM (VALUES {rows}) AS l ({names})",
    scalars=(
        *SCALARS,
        "({s}).p",
        "({s}).q",
        "({xs})[1]",
        "cardinality({xs})",
        "({i})::bigint",
        "({xs} || ({i})::int)[2]",
        "(SELECT sum(e) FROM unnest({xs}) AS e WHERE e > {n})",
        "(jsonb_build_object('k', {i}) ->> 'k')::int",
        "(ROW({i}, {i})::pair).q",
    ),
    conditions=(*CONDITIONS, "{i} = ANY ({xs})", "{i} IS DISTINCT FROM {i}", "({n}, {n}) > (1, 2)"),
    aggregates=(
        *AGGREGATES,
        *FILTERED,
        "(array_agg({N} ORDER BY {n}, {N}))[1]",
        "percentile_disc(0.5) WITHIN GROUP (ORDER BY {n})",
    ),
    windows=(*WINDOWS, "sum({i}) FILTER (WHERE {c}) OVER (PARTITION BY {n})"),
    joins=(*JOINS, "NATURAL JOIN"),
    laterals=(
        "CROSS JOIN LATERAL unnest({xs}) AS e",
        "LEFT JOIN LATERAL unnest({xs}) WITH ORDINALITY AS l (o, e) ON true",
        ", generate_series(1, {n}) AS l (e)",
        "CROSS JOIN LATERAL (SELECT {i} AS e WHERE {c}) AS l",
        "CROSS JOIN LATERAL (VALUES ({n}), ({n})) AS l (e)",
    ),
    stars=("*",),
    groupings=(*GROUPINGS, "CUBE ({keys})", "GROUPING SETS (({keys}), ())"),
    set_operators=(*SETS, "INTERSECT ALL", "EXCEPT ALL"),
    wrappers=(
        RECURSIVE,
        NAMED_WINDOW,
        RENAMED,
        "SELECT DISTINCT ON (a) c FROM ({q}) AS o ORDER BY a, b, c",
        "SELECT a, generate_series(1, least(b, 3)) AS x FROM ({q}) AS o",
        "SELECT (to_jsonb(o) ->> 'b')::int AS x, c FROM ({q}) AS o",
        "SELECT a FROM ({q}) AS o ORDER BY b FETCH FIRST 2 ROWS WITH TIES",
        "SELECT (o).* FROM ({q}) AS o",
    ),
)

DATABRICKS = Dialect(
    name="databricks",
    types={"i": "int", "xs": "array<int>", "s": "struct<p: int, q: int>"},
    array="CAST(array({}) AS array<int>)",
    struct="named_struct('p', {}, 'q', {})",
    rows="SELECT * FROM VALUES {rows} AS l ({names})",
    scalars=(
        *SCALARS,
        "{s}.p",
        "{s}.q",
        "get({xs}, 0)",
        "size({xs})",
        "if({c}, {i}, {i})",
        "nvl2({i}, {i}, {i})",
        "array_max(transform({xs}, a -> a + {n}))",
        "size(filter({xs}, (e, b) -> e > {n}))",
        "aggregate({xs}, 0L, (x, e) -> x + e * {n})",
        "named_struct('p', {i}, 'q', {i}).q",
        "map(1, {i}, 2, {i})[1]",
        "decode({i}, 1, {i}, {i})",
    ),
    conditions=(
        *CONDITIONS,
        "array_contains({xs}, {i})",
        "NOT ({i} <=> {i})",
        "exists({xs}, e -> e > {n})",
    ),
    aggregates=(*AGGREGATES, *FILTERED, "count_if({c})", "max_by({N}, {n} * 1000 + {N})"),
    windows=WINDOWS,
    joins=(*JOINS, "NATURAL JOIN", "LEFT SEMI JOIN", "LEFT ANTI JOIN"),
    laterals=(
        "LATERAL VIEW explode({xs}) l AS e",
        "LATERAL VIEW OUTER posexplode({xs}) l AS e, o",
        "LATERAL VIEW stack(2, {n}, {n}) l AS e",
        "LATERAL VIEW inline(array(struct({n}, {n}))) l AS o, e",
        ", LATERAL (SELECT {i} AS e) AS l",
    ),
    stars=("*", "* EXCEPT ({name})"),
    groupings=(*GROUPINGS, "ALL", "{keys} WITH CUBE"),
    set_operators=(*SETS, "EXCEPT ALL", "MINUS"),
    wrappers=(
        NAMED_WINDOW,
        RENAMED,
        "SELECT * FROM ({q}) PIVOT (sum(a) FOR b IN (1 AS x, 2 AS y))",
        "SELECT c, x FROM ({q}) UNPIVOT (x FOR y IN (a, b))",
        "SELECT a, explode(array(b, c)) AS x FROM ({q})",
        "SELECT z.* FROM (SELECT struct(b, c) AS z, a FROM ({q}))",
        "FROM ({q}) |> WHERE a > 0 |> EXTEND b + 1 AS x |> DROP b",
        "FROM ({q}) |> SET a = c + 1 |> AGGREGATE sum(a) AS x GROUP BY b",
        "SELECT hash(*) % 7 AS x FROM ({q})",
    ),
)

CLICKHOUSE = Dialect(
    name="clickhouse",
    types={
        "i": "Nullable(Int64)",
        "xs": "Array(Int64)",
        "s": "Tuple(p Nullable(Int64), q Nullable(Int64))",
    },
    array="[{}]",
    struct="({}, {})",
    rows="SELECT * FROM values('{members}', {rows})",
    scalars=(
        *SCALARS,
        "{s}.p",
        "{s}.2",
        "tupleElement({s}, 'q')",
        "{xs}[1]",
        "toInt64(length({xs}))",
        "({c} ? {i} : {i})",
        "multiIf({c}, {i}, {c}, {i}, {i})",
        "ifNull(({i} AS w), w) + w",
        "arraySum(arrayMap(a -> a + ifNull({n}, 0), {xs}))",
        "toInt64(arrayCount(e -> e > ifNull({n}, 0), {xs}))",
        "arraySum(arrayFilter((e, o) -> o > 1, {xs}, arrayEnumerate({xs})))",
        "({i}, {i}).1",
    ),
    conditions=(*CONDITIONS, "has({xs}, {i})", "isNull({i})"),
    aggregates=(
        *AGGREGATES,
        "sumIf({i}, {c})",
        "countIf({c})",
        "uniqExact({n}, {n})",
        "argMax({N}, ({n}, {N}))",
        "quantileExact(0.5)({n})",
        "sumArray({xs})",
    ),
    windows=WINDOWS,
    joins=(*JOINS, "LEFT ANTI JOIN", "GLOBAL ALL INNER JOIN"),
    laterals=(
        "ARRAY JOIN {xs} AS e",
        "LEFT ARRAY JOIN {XS} AS o, arrayEnumerate({XS}) AS e",
        "ARRAY JOIN [{n}, {n}] AS e",
        "ARRAY JOIN {XS}, {XS} AS e",
    ),
    stars=("*", "* EXCEPT ({name})", "* REPLACE ({i} AS {name})", "COLUMNS('^[ab]$')"),
    groupings=(*GROUPINGS, "ALL", "{keys} WITH ROLLUP"),
    set_operators=SETS,
    wrappers=(
        NAMED_WINDOW,
        "SELECT c FROM ({q}) ORDER BY b, c LIMIT 1 BY a",
        "SELECT a, arrayJoin([b, c]) AS x FROM ({q})",
        "WITH a + 1 AS x SELECT x, c FROM ({q}) WHERE x > b",
        "WITH (SELECT max(b) FROM ({q})) AS x SELECT x + number AS y FROM numbers(2)",
        "SELECT * EXCEPT (c) APPLY (max) FROM ({q})",
        "SELECT x + 1 AS y, b AS x, c AS a FROM ({q}) WHERE a > 0",
        "SELECT DISTINCT ON (a) a, c FROM ({q}) ORDER BY a, b, c",
    ),
    has_qualify=True,
)

TRINO = Dialect(
    name="trino",
    types={"i": "integer", "xs": "array(integer)", "s": "row(p integer, q integer)"},
    array="ARRAY[{}]",
    struct="CAST(ROW({}, {}) AS row(p integer, q integer))",
    rows="SELECT * FROM (VALUES {rows}) AS l ({names})",
    scalars=(
        *SCALARS,
        "{s}.p",
        "{s}.q",
        "{s}[2]",
        "element_at({xs}, 1)",
        "cardinality({xs})",
        "if({c}, {i}, {i})",
        "try({i} / {i})",
        "array_max(transform({xs}, a -> a + {n}))",
        "cardinality(filter({xs}, e -> e > {n}))",
        "reduce({xs}, BIGINT '0', (x, e) -> x + e * {n}, x -> x)",
        "CAST(ROW({i}, {i}) AS row(p bigint, q bigint)).q",
    ),
    conditions=(
        *CONDITIONS,
        "contains({xs}, {i})",
        "{i} IS DISTINCT FROM {i}",
        "any_match({xs}, e -> e > {n})",
    ),
    aggregates=(
        *AGGREGATES,
        *FILTERED,
        "count_if({c})",
        "max_by({N}, {n} * 1000 + {N})",
        "element_at(array_agg({N} ORDER BY {n}, {N}), 1)",
    ),
    windows=WINDOWS,
    joins=JOINS,
    laterals=(
        "CROSS JOIN UNNEST({xs}) AS l (e)",
        "LEFT JOIN UNNEST({xs}) WITH ORDINALITY AS l (o, e) ON true",
        "CROSS JOIN UNNEST({xs}, ARRAY[{n}, {n}]) AS l (o, e)",
        "CROSS JOIN UNNEST(ARRAY[{s}]) AS l (e, o)",
        "CROSS JOIN LATERAL (SELECT {i} AS e) AS l",
    ),
    stars=("*",),
    groupings=(*GROUPINGS, "CUBE ({keys})", "GROUPING SETS (({keys}), ())"),
    set_operators=(*SETS, "INTERSECT ALL"),
    wrappers=(
        NAMED_WINDOW,
        RENAMED,
        "SELECT y, z FROM (SELECT o.* AS (x, y, z) FROM ({q}) AS o)",
        "SELECT y FROM (SELECT ROW(a, b).* AS (x, y) FROM ({q}) AS o)",
        "SELECT a FROM ({q}) ORDER BY b FETCH FIRST 2 ROWS WITH TIES",
        "SELECT x FROM ({q}) MATCH_RECOGNIZE (PARTITION BY a ORDER BY b, c "
        "MEASURES last(up.c) AS x PATTERN (low up+) DEFINE up AS up.b >= prev(up.b))",
        "SELECT x OVER w AS y FROM ({q}) WINDOW w AS (ORDER BY a, b, c MEASURES last(up.c) AS x "
        "ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING PATTERN (up+) DEFINE up AS up.b > 0)",
    ),
)

BIGQUERY = Dialect(
    name="bigquery",
    types={"i": "INT64", "xs": "ARRAY<INT64>", "s": "STRUCT<p INT64, q INT64>"},
    array="[{}]",
    struct="({}, {})",
    rows="SELECT * FROM UNNEST(ARRAY<STRUCT<{members}>>[{rows}])",
    scalars=(
        *SCALARS,
        "{s}.p",
        "{s}.q",
        "{xs}[SAFE_OFFSET(0)]",
        "ARRAY_LENGTH({xs})",
        "IF({c}, {i}, {i})",
        "(SELECT SUM(a) FROM UNNEST({xs}) AS a WHERE a > {n})",
        "(SELECT MAX(o) FROM UNNEST({xs}) AS e WITH OFFSET AS o WHERE e > 1)",
        "STRUCT({i} AS p, {i} AS q).q",
        "(SELECT AS STRUCT {n} AS p, {n} AS q).p",
        "WITH(a AS {i}, a + {n})",
    ),
    conditions=(*CONDITIONS, "{i} IN UNNEST({xs})", "{i} IS DISTINCT FROM {i}"),
    aggregates=(
        *AGGREGATES,
        "COUNTIF({c})",
        "ARRAY_AGG({N} ORDER BY {n}, {N} LIMIT 1)[SAFE_OFFSET(0)]",
        "MAX({i} HAVING MAX {n})",
    ),
    windows=WINDOWS,
    joins=JOINS,
    laterals=(
        ", UNNEST({xs}) AS e",
        "LEFT JOIN UNNEST({xs}) AS o WITH OFFSET AS e",
        "CROSS JOIN UNNEST([STRUCT({n} AS e, {n} AS o)])",
        "JOIN UNNEST({xs}) AS e ON e > {n}",
    ),
    stars=("*", "* EXCEPT ({name})", "* REPLACE ({i} AS {name})"),
    groupings=(*GROUPINGS, "ALL", "CUBE ({keys})"),
    set_operators=(*SETS, "FULL UNION ALL BY NAME", "UNION ALL CORRESPONDING"),
    wrappers=(
        NAMED_WINDOW,
        "SELECT * FROM ({q}) PIVOT (SUM(a) FOR b IN (1 AS x, 2 AS y))",
        "SELECT c, x FROM ({q}) UNPIVOT (x FOR y IN (a, b))",
        "SELECT z.* FROM (SELECT STRUCT(b, c) AS z, a FROM ({q}))",
        "SELECT z.b FROM (SELECT o AS z FROM ({q}) AS o)",
        "SELECT b FROM (SELECT AS VALUE STRUCT(c AS b, a) FROM ({q}))",
        "FROM ({q}) |> WHERE a > 0 |> EXTEND b + 1 AS x |> DROP b",
        "({q}) AS o |> SET a = o.c + 1 |> AGGREGATE SUM(a) AS x GROUP BY b",
        "FROM ({q}) |> RENAME a AS x |> ORDER BY b, x |> LIMIT 2 |> SELECT x",
    ),
    has_qualify=True,
)

DIALECTS = {it.name: it for it in (POSTGRES, CLICKHOUSE, BIGQUERY, DATABRICKS, TRINO)}
