"""Find the CTEs and named windows that DuckDB never binds.

DuckDB does not look inside one that nothing uses, so it runs whatever names are there. Other
engines do, and the product counts such names as mentioned, in every dialect. Its errors there, and
only there, are not held against it.
"""

import re
from collections.abc import Iterator

from checks.execution.engine import Database, Result

DEFINITION = re.compile(
    r"(WITH|RECURSIVE|WINDOW|,)\s*\w+\s*(\([\w\s,]*\))?\s+AS\s+((NOT\s+)?MATERIALIZED\s*)?\(",
    re.IGNORECASE,
)


def closing(sql: str, start: int) -> int:
    """Where the parenthesis that is open at `start` closes."""
    depth = 1
    for token in re.finditer(r"'[^']*'|[()]", sql[start:]):
        depth += {"(": 1, ")": -1}.get(token[0], 0)
        if depth == 0:
            return start + token.start()
    return len(sql)


def never_bound(sql: str, database: Database) -> Iterator[range]:
    """The definitions that DuckDB still accepts with a made-up column for a body."""
    for found in DEFINITION.finditer(sql):
        end = closing(sql, found.end())
        for body in ("SELECT no_such_column", "ORDER BY no_such_column"):
            if isinstance(database.run(sql[: found.end()] + body + sql[end:]), Result):
                yield range(found.start(), end)
