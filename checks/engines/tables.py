"""Three small tables, written into each query as CTEs, so that a run can change any column."""

import random
from collections.abc import Set

from checks.engines.dialects import Dialect

# The names overlap, so that which table or alias a name means is often in question.
TABLES = {
    "t": ("k", "a", "b", "c", "xs", "s"),
    "u": ("k", "b", "x", "y", "xs"),
    "v": ("a", "k", "z", "s"),
}
ROWS = 6
NULL_SHARE = 0.1


def kind(column: str) -> str:
    return column if column in ("xs", "s") else "i"


def sources(tables: Set[str]) -> list[str]:
    """The columns and fields that can be changed one by one."""
    columns = [f"{table}.{column}" for table in sorted(tables) for column in TABLES[table]]
    return [it + field for it in columns for field in ((".p", ".q") if it[-2:] == ".s" else ("",))]


def members(dialect: Dialect, table: str, removed: Set[str]) -> dict[str, str]:
    kept = (it for it in TABLES[table] if f"{table}.{it}" not in removed)
    return {it: dialect.types[kind(it)] for it in kept}


def ddl(dialect: Dialect, removed: Set[str] = frozenset()) -> str:
    def create(table: str) -> str:
        columns = (f"{name} {of}" for name, of in members(dialect, table, removed).items())
        return f"CREATE TABLE {table} ({', '.join(columns)});"

    pair = ["CREATE TYPE pair AS (p int, q int);"] if "pair" in dialect.types.values() else []
    return "\n".join([*pair, *map(create, TABLES)])


def literals(dialect: Dialect, seed: str, source: str, changed: Set[str]) -> list[str]:
    """One column's values. The first row has no NULL, and so gives each column its type."""
    if source.endswith(".s"):
        fields = (literals(dialect, seed, source + it, changed) for it in (".p", ".q"))
        return [dialect.struct.format(*it) for it in zip(*fields, strict=True)]
    rng = random.Random(f"{seed} {source} {source in changed}")

    def number(may_be_null: bool) -> str:
        return "NULL" if may_be_null and rng.random() < NULL_SHARE else str(rng.randrange(5))

    if source.endswith(".xs"):
        lengths = [rng.randrange(row == 0, 4) for row in range(ROWS)]
        return [dialect.array.format(", ".join(number(False) for _ in range(n))) for n in lengths]
    return [number(row > 0) for row in range(ROWS)]


def cte(dialect: Dialect, table: str, seed: str, changed: Set[str], removed: Set[str]) -> str:
    types = members(dialect, table, removed)
    columns = (literals(dialect, seed, f"{table}.{it}", changed) for it in types)
    rows = ", ".join(f"({', '.join(row)})" for row in zip(*columns, strict=True))
    declared = ", ".join(f"{name} {of}" for name, of in types.items())
    query = dialect.rows.format(rows=rows, names=", ".join(types), members=declared)
    return f"{table} AS ({query})"


def with_ctes(sql: str, ctes: list[str]) -> str:
    for start in ("WITH RECURSIVE ", "WITH "):
        if sql.startswith(start):
            return f"{start}{', '.join(ctes)}, {sql.removeprefix(start)}"
    return f"WITH {', '.join(ctes)} {sql}"
