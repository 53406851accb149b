"""Hold the lineage of a Superset export against the queries that a real Superset makes."""

import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import duckdb
import sqlglot
from sqlglot import exp
from sqlglot.optimizer.pushdown_projections import pushdown_projections
from sqlglot.optimizer.qualify import qualify
from sqlglot.optimizer.scope import traverse_scope

from checks.deletion.project import build
from checks.product import CheckError, Json, ask, run_in_scratch
from checks.superset import content, server
from checks.verdict import difference
from fixtures.regenerate import PROJECT

DASHBOARD = "dashboard.superset.bank"


def columns_in(query: str, schema: Json) -> set[str]:
    """The tables' columns that bear on a query's result, as sqlglot finds them."""
    tree = qualify(
        sqlglot.parse_one(query, "duckdb"), "duckdb", db="marts", catalog="bank", schema=schema
    )
    return {
        f"{source.name}.{column.name}"
        for scope in traverse_scope(pushdown_projections(tree))
        for column in scope.columns
        if isinstance(source := scope.sources.get(column.table), exp.Table)
    }


def wrong_columns(
    superset: server.Superset, requests: dict[str, Json], schema: Json, store: Path
) -> Iterator[str]:
    for title, request in requests.items():
        queries = superset.api("chart/data", request | {"result_type": "query"})["result"]
        expected = {it for query in queries for it in columns_in(query["query"], schema)}
        nodes = ask("-m", f"+{DASHBOARD}", "-c", title, "--store", store)["nodes"]
        given = {
            f"{it['name']}.{column['name']}"
            for it in nodes
            if it["kind"] == "model" and it["name"] in content.TABLES
            for column in it["columns"]
        }
        if given != expected:
            yield f"{title}: {difference(expected, given)}"


def failing(superset: server.Superset, requests: dict[str, Json]) -> set[str]:
    def fails(request: Json) -> bool:
        return superset.send("/api/v1/chart/data", request | {"force": True})[0] != 200

    return {title for title, request in requests.items() if fails(request)}


def wrong_breaks(
    superset: server.Superset, requests: dict[str, Json], table: str, column: str, store: Path
) -> Iterator[str]:
    expected = failing(superset, requests)
    affected = ask("impact", "-m", table, "-c", column, "--store", store)["affected"]
    tiles = {
        tile
        for it in affected
        if (it["id"], it["effect"]) == (DASHBOARD, "breaks")
        for tile in it["columns"]
    }
    if (given := tiles & set(requests)) != expected:
        yield f"dropping {table}.{column}: {difference(expected, given)}"


def problems(scratch: Path) -> list[str]:
    built, store = build(scratch / "project").database, scratch / "store"
    warehouse = Path(shutil.copy(built, scratch))
    with duckdb.connect(built) as db:
        tables = {
            it: {row[0]: "text" for row in db.execute(f"describe marts.{it}").fetchall()}
            for it in content.TABLES
        }
    with server.start(scratch / "superset") as superset:
        dashboard, titles = content.create(superset, warehouse)
        requests = {
            titles[chart]: it for chart, it in superset.browse(dashboard, set(titles)).items()
        }
        if failed := failing(superset, requests):
            raise CheckError(f"these charts fail before any change: {sorted(failed)}")
        export = scratch / "export.zip"
        export.write_bytes(superset.send(f"/api/v1/dashboard/export/?q=!({dashboard})")[1])
        ask("ingest", PROJECT / "target", export, "--store", store)
        found = list(wrong_columns(superset, requests, {"bank": {"marts": tables}}, store))
        for table, columns in tables.items():
            for column in columns:
                with duckdb.connect(shutil.copy(built, warehouse)) as db:
                    db.execute(f"alter table marts.{table} drop column {column}")
                found += wrong_breaks(superset, requests, table, column, store)
    kinds, drops = len({it[0] for it in content.CHARTS}), sum(map(len, tables.values()))
    print(f"{len(requests)} charts of {kinds} types, and {drops} dropped columns")
    return found


if __name__ == "__main__":
    sys.exit(run_in_scratch("superset", problems, "columns and breaks are those of Superset"))
