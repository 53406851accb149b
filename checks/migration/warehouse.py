"""A real warehouse in which a case's tables are built and migrated."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from checks.artifacts import Artifacts, Columns
from checks.migration.cases import BEFORE, SEED, Case, project
from checks.product import script

# For each column: its type, whether it is NOT NULL, and its values as text.
Contents = dict[str, tuple[str, bool, list[str]]]


@dataclass
class Warehouse:
    place: Artifacts
    run: Callable[[str], list[Any]]
    # Runs a script that may fail, and gives the error.
    attempt: Callable[[str], str]
    folder: Path

    def contents(self, table: str, schema: str = "w") -> Contents:
        if self.place.adapter == "duckdb":
            rows = [(*it[:2], it[2] == "NO") for it in self.run(f"describe {schema}.{table}")]
        else:
            rows = self.run(
                "select attname, format_type(atttypid, atttypmod), attnotnull from pg_attribute "
                f"where attrelid = '{schema}.{table}'::regclass and attnum > 0 and not attisdropped"
            )
        values = self.run(f"select * from {schema}.{table} order by 1")
        return {
            name: (type_, required, [plain(row[at]) for row in values])
            for at, (name, type_, required) in enumerate(rows)
        }

    def types(self, table: str) -> Columns:
        return {name: it[0] for name, it in self.contents(table).items()}

    def prepare(self, case: Case) -> list[Path]:
        """Build the tables as they were, and write the artifacts of both sides."""
        self.run(
            "drop schema if exists w cascade; drop schema if exists trial cascade; create schema w;"
            f"create table w.s as select {SEED} from generate_series(1, 3) as g(i);"
            f"create table w.m as select {BEFORE} from w.s; create view w.v as select id from w.m;"
            f"create table w.wanted as select {case.items} from w.s"
        )
        before = project(self.place, BEFORE, self.types("s"), ())
        before.describe("m", self.types("m"))
        after = project(self.place, case.items, self.types("s"), case.not_null)
        return [before.write(self.folder / "before"), after.write(self.folder / "after")]

    def script(self, sides: list[Path], *flags: str) -> tuple[str, int]:
        return script("migrate", *sides, *flags, "--store", self.folder / "no-store")

    def migrate(self, sides: list[Path], *flags: str) -> tuple[str, int]:
        sql, code = self.script(sides, *flags)
        self.run(sql + "select 1")
        return sql, code


def plain(value: object) -> str:
    return str(value).rstrip("0").rstrip(".") if "." in str(value) else str(value)
