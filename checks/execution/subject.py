"""A query to check, and the database to check it in."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from checks.execution.claims import Claims, Error, spell
from checks.execution.engine import Database, Refusal, Result, Variant
from checks.execution.tables import FieldPath, qualified
from checks.execution.unused import never_bound

Place = tuple[str, FieldPath]


@dataclass(frozen=True)
class Subject:
    sql: str
    database: Database
    tables: frozenset[str]
    """Those that the SQL may read, known without asking the product."""
    only: str | None = None
    """The one source to disturb and remove, while shrinking."""

    @cached_property
    def unused(self) -> list[range]:
        return list(never_bound(self.sql, self.database))

    def binds_at(self, error: Error) -> bool:
        """Whether DuckDB looks at the place of this error."""
        return error.code == "syntax-error" or not any(error.offset in part for part in self.unused)

    def among(self, places: Iterable[Place]) -> list[Place]:
        return [
            place
            for place in places
            if place[0] in self.tables and self.only in (None, spell(*place))
        ]

    def writes(self, claims: Claims, table: str) -> bool:
        return claims.target is not None and claims.target.lower() == table.lower()

    def run(self, claims: Claims, variant: Variant | None = None) -> Result | Refusal:
        """The query's result or, for a write, the written columns of its target afterwards."""
        if claims.target is None:
            return self.database.run(self.sql, variant)
        outcome = self.database.run(f"{self.sql}\n;FROM {qualified(claims.target)}", variant)
        existed = any(self.writes(claims, table.name) for table in self.database.tables)
        if isinstance(outcome, Refusal) or not existed:
            return outcome
        written = {output.name.lower() for output in claims.outputs}
        kept = [at for at, name in enumerate(outcome.names) if name.lower() in written]
        rows = [tuple(row[at] for at in kept) for row in outcome.rows]
        return Result([outcome.names[at] for at in kept], rows)
