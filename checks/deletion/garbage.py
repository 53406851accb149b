"""Overwrite columns with garbage as each table, view or ephemeral model is built."""

from duckdb import DuckDBPyConnection
from duckdb.sqltypes import DuckDBPyType

from checks.deletion.report import Column
from checks.deletion.warehouse import Warehouse, covers, struct_fields
from checks.product import Json

ROW = "(row_number() over ())::int"


def garbage(path: str, kind: DuckDBPyType) -> str:
    """It varies by row, so that it also upsets grouping and joins."""
    match kind.id:
        case "boolean":
            return f"not coalesce({path}, false)"
        case "varchar":
            return f"'garbage ' || {ROW}"
        case "date" | "timestamp":
            return f"(date '1900-01-01' + {ROW})::{kind}"
    # The narrowest decimal has two whole digits.
    return f"(-1 - {ROW} % 97)::{kind}"


def expression(path: str, kind: DuckDBPyType, spoiled: list[str]) -> str:
    if fields := struct_fields(kind):
        parts = (f"'{name}': {expression(f'{path}.{name}', of, spoiled)}" for name, of in fields)
        return f"{{{', '.join(parts)}}}"
    return garbage(path, kind) if any(covers(each, path) for each in spoiled) else path


def build(warehouse: Warehouse, columns: tuple[Column, ...]) -> DuckDBPyConnection:
    def spoil(db: DuckDBPyConnection, node: Json, sql: str) -> str:
        spoiled = warehouse.paths(columns, node)
        if not spoiled:
            return sql
        query = db.sql(sql)
        outputs = zip(query.columns, query.types, strict=True)
        items = (f"{expression(name, kind, spoiled)} as {name}" for name, kind in outputs)
        return f"select {', '.join(items)} from ({sql})"

    return warehouse.build(spoil)
