"""Make a change in PostgreSQL, rebuild what is below it, and see what happened."""

from dataclasses import dataclass

import psycopg

from checks.impact.models import MODELS, SOURCES


@dataclass(frozen=True)
class Change:
    table: str
    column: str
    # None drops it.
    new_name: str | None

    def __str__(self) -> str:
        what = f"{self.table}.{self.column}"
        return f"rename {what} to {self.new_name}" if self.new_name else f"drop {what}"


@dataclass(frozen=True)
class Content:
    columns: tuple[str, ...]
    rows: tuple[str, ...]


class Warehouse:
    def __init__(self, connection: psycopg.Connection) -> None:
        self.db = connection
        for name, (columns, rows) in SOURCES.items():
            self.db.execute(f"create table {name} ({columns}); insert into {name} values {rows}")
        for model in MODELS:
            self.db.execute(f"create table {model.name} as {model.sql}")
        names = [*SOURCES, *(model.name for model in MODELS)]
        self.before = {name: self.content(name) for name in names}

    def content(self, table: str) -> Content:
        cursor = self.db.execute(f"select * from {table}")
        columns = tuple(column.name for column in cursor.description or ())
        return Content(columns, tuple(sorted(map(repr, cursor.fetchall()))))

    def effects(self, change: Change) -> dict[str, str]:
        """`breaks`, `reshaped` or `data`. A model that fails keeps its old table."""
        found: dict[str, str] = {}
        verb = f"rename {change.column} to {change.new_name}"
        with self.db.transaction(force_rollback=True):
            action = verb if change.new_name else f"drop {change.column}"
            self.db.execute(f"alter table {change.table} {action}")
            for model in MODELS:
                if not {change.table, *found} & {*model.parents}:
                    continue
                try:
                    with self.db.transaction():
                        self.db.execute(f"drop table {model.name}")
                        self.db.execute(f"create table {model.name} as {model.sql}")
                except (psycopg.ProgrammingError, psycopg.DataError):
                    found[model.name] = "breaks"
                    continue
                old, new = self.before[model.name], self.content(model.name)
                if old != new:
                    found[model.name] = "data" if old.columns == new.columns else "reshaped"
        return found
