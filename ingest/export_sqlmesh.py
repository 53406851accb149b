#!/usr/bin/env python3
"""Write a SQLMesh project as a folder of SQL files that `lineage ingest` reads."""

import argparse
import os
import re
import shlex
import sys
from pathlib import Path

# SQLMesh reads this as it is imported.
os.environ.setdefault("SQLMESH__DISABLE_ANONYMIZED_ANALYTICS", "true")

from sqlglot import exp
from sqlmesh import Context
from sqlmesh.core.model import Model
from sqlmesh.utils.errors import SQLMeshError

HEADER = "-- Exported from SQLMesh"
# SQLMesh's names for dialects, and lineage's.
DIALECTS = {
    name: name
    for name in (
        "bigquery",
        "snowflake",
        "postgres",
        "redshift",
        "duckdb",
        "databricks",
        "trino",
        "clickhouse",
        "tsql",
    )
} | {"spark": "databricks", "athena": "trino"}


def warn(model: Model, message: str) -> None:
    print(f"warning: {model.name} {message}", file=sys.stderr)


def table_name(fqn: str, dialect: str) -> str:
    return str(exp.to_table(fqn).sql(dialect, identify=True))


def declaration(model: Model, dialect: str) -> list[str]:
    columns = [
        f"{exp.to_identifier(name).sql(dialect, identify=True)} {data_type.sql(dialect)}"
        for name, data_type in (model.columns_to_types or {}).items()
    ]
    if not columns:
        warn(model, "has no known columns")
        return []
    return [f"CREATE TABLE {table_name(model.fqn, dialect)} ({', '.join(columns)})"]


def with_history(model: Model, query: exp.Query) -> exp.Query:
    """Adds the columns that SQLMesh keeps for a slowly changing dimension."""
    watched = getattr(model.kind, "columns", None) or []
    updated_at = getattr(model.kind, "updated_at_name", None)
    inputs = [*model.unique_key, *(watched if isinstance(watched, list) else [watched])]
    inputs += [updated_at] if updated_at else []
    history = exp.Anonymous(this="sqlmesh_history", expressions=inputs)
    added = [exp.alias_(history, name, quoted=True) for name in model.managed_columns]
    return exp.select("*", *added).from_(query.subquery("snapshot"))


def statements(model: Model, dialect: str) -> list[str]:
    name = table_name(model.fqn, dialect)
    if model.is_seed or model.kind.is_external:
        return declaration(model, dialect)
    if model.pre_statements or model.post_statements:
        warn(model, "has pre- or post-statements, which are not exported")
    # Optimizing would expand stars, and drop columns that the SQL names to no effect.
    # Giving a time keeps SQLMesh from answering with the optimized query that it has cached.
    query = model.render_query(needs_optimization=False, execution_time="1970-01-01")
    # For a Python model, SQLMesh renders a query of NULLs.
    if query is None or not model.is_sql:
        warn(model, "has no SQL to export, so lineage will report it as opaque")
        # Not SQL, on purpose. A statement that cannot be read makes its table opaque, and the
        # tables that it names become parents, any column of which it may use.
        parents = ", ".join(table_name(parent, dialect) for parent in sorted(model.depends_on))
        unreadable = f"CREATE TABLE {name} AS PYTHON MODEL READING ({parents})"
        return [*declaration(model, dialect), unreadable]
    if model.managed_columns:
        query = with_history(model, query)
    kind = "VIEW" if model.kind.is_view or model.kind.is_embedded else "TABLE"
    return [f"CREATE {kind} {name} AS\n{query.sql(dialect, pretty=True, comments=False)}"]


def export(context: Context, dialect: str) -> dict[str, str]:
    """The text of each file, by its name."""
    files = {}
    for model in context.models.values():
        stem = re.sub(r"[^\w.-]", "_", model.fqn.replace('"', ""))
        while f"{stem}.sql".lower() in files:
            stem += "_"
        body = "".join(f"{statement};\n" for statement in statements(model, dialect))
        title = " ".join(model.name.split())
        files[f"{stem}.sql".lower()] = f"{HEADER}: {title}, {model.kind.name}\n{body}"
        for parent in sorted(model.depends_on - context.models.keys()):
            warn(
                model, f"reads {parent}, which is undescribed: run `sqlmesh create_external_models`"
            )
    return files


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path, help="the folder with SQLMesh's config")
    parser.add_argument("output", type=Path, help="a new folder, or that of an earlier export")
    parser.add_argument("--gateway", help="the gateway whose catalog and variables to use")
    args = parser.parse_args()

    earlier = list(args.output.rglob("*.sql"))
    if foreign := [path for path in earlier if not path.read_bytes().startswith(HEADER.encode())]:
        parser.error(f"{foreign[0]} is not from an export; choose another folder")
    try:
        context = Context(paths=args.project, gateway=args.gateway)
        dialect = context.default_dialect or ""
        if dialect not in DIALECTS:
            parser.error(f"lineage does not read the project's dialect, `{dialect}`")
        files = export(context, dialect)
    except SQLMeshError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2

    for path in earlier:
        path.unlink()
    args.output.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (args.output / name).write_text(text, encoding="utf-8")
    print(f"Exported {len(files)} models. Next:")
    print(f"lineage ingest {shlex.quote(str(args.output))} --dialect {DIALECTS[dialect]}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
