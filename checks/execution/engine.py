"""A DuckDB database in which a query runs with one table swapped for a variant of it."""

import json
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import duckdb

from checks.execution import disturb
from checks.execution.tables import FieldPath, Table, qualified, quote


@dataclass(frozen=True)
class Result:
    names: list[str]
    rows: list[tuple[Any, ...]]


@dataclass(frozen=True)
class Refusal:
    error: type[duckdb.Error]
    message: str

    def __str__(self) -> str:
        return self.message.splitlines()[0]


@dataclass(eq=False)
class Variant:
    how: str
    table: Table


def connect(table_names: list[str]) -> duckdb.DuckDBPyConnection:
    """An empty database with the catalogs and schemas that these tables need."""
    connection = duckdb.connect(
        config={"threads": 1, "autoinstall_known_extensions": False, "memory_limit": "1GB"}
    )
    for name in table_names:
        parts = name.split(".")
        if len(parts) == 3:
            connection.execute(f"ATTACH IF NOT EXISTS ':memory:' AS {quote(parts[0])}")
        if len(parts) > 1:
            connection.execute(f"CREATE SCHEMA IF NOT EXISTS {qualified('.'.join(parts[:-1]))}")
    return connection


def as_json(value: Any) -> Any:
    return float(value) if isinstance(value, Decimal) else str(value)


class Database:
    def __init__(self, tables: list[Table], other_ddl: str = "") -> None:
        """`other_ddl` makes what is not a table, such as macros."""
        self.tables = tables
        self.other_ddl = other_ddl
        self.disturbed = {
            (table.name, path): [Variant(*found) for found in disturb.of_values(table, path)]
            for table in tables
            for path in table.type.paths()
        } | {
            (table.name, ()): [Variant(*found) for found in disturb.of_rows(table)]
            for table in tables
        }
        """By table and path. The empty path stands for the table's rows."""
        self.reduced: dict[tuple[str, FieldPath], Variant] = {
            (table.name, path): Variant("remove", smaller)
            for table in tables
            for path in table.type.paths()
            if (smaller := table.without(path))
        }
        self.open()

    def open(self) -> None:
        self.connection = connect([table.name for table in self.tables])
        self.swaps: dict[Variant, duckdb.Statement] = {}
        self.parsed: tuple[str, list[duckdb.Statement]] = ("", [])
        for table in self.tables:
            self.load(qualified(table.name), table)
        self.connection.execute(self.other_ddl)
        # The optimizer plans by statistics, so any column's values could change the order of rows.
        self.connection.execute("PRAGMA disable_optimizer")

    def load(self, name: str, table: Table) -> None:
        text = json.dumps(table.rows, default=as_json).replace("'", "''")
        self.connection.execute(
            f"CREATE TABLE {name} AS SELECT _row.* "
            f"FROM (SELECT unnest('{text}'::JSON::{table.type}[]) AS _row)"
        )

    def ddl(self, variant: Variant | None = None) -> str:
        tables = {table.name: table for table in self.tables}
        if variant:
            tables[variant.table.name] = variant.table
        return "\n".join([*(table.ddl() for table in tables.values()), self.other_ddl])

    def swap(self, variant: Variant) -> duckdb.Statement:
        if variant not in self.swaps:
            kept = f"_variant_{len(self.swaps)}"
            self.load(kept, variant.table)
            [self.swaps[variant]] = self.connection.extract_statements(
                f"CREATE OR REPLACE TABLE {qualified(variant.table.name)} AS FROM {kept}"
            )
        return self.swaps[variant]

    def run(self, sql: str, variant: Variant | None = None) -> Result | Refusal:
        """The result of the last statement. Nothing that the statements write is kept."""
        swap = variant and self.swap(variant)
        self.connection.begin()
        if swap:
            self.connection.execute(swap)
        outcome: Result | Refusal
        try:
            if self.parsed[0] != sql:
                self.parsed = (sql, self.connection.extract_statements(sql))
            for statement in self.parsed[1]:
                self.connection.execute(statement)
            names = [column[0] for column in self.connection.description]
            outcome = Result(names, self.connection.fetchall())
        except (duckdb.InternalException, duckdb.FatalException) as error:
            # The database may be unusable now.
            self.open()
            return Refusal(type(error), str(error))
        except duckdb.Error as error:
            outcome = Refusal(type(error), str(error))
        self.connection.rollback()
        return outcome
