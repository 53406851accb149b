"""The demo project: each compiled model, against its parents as dbt builds them."""

import json
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import duckdb

from checks import product
from checks.execution.claims import Claims, Error, Output, Sources, sources
from checks.execution.engine import Database
from checks.execution.examine import examine
from checks.execution.findings import Kind, Report
from checks.execution.subject import Subject
from checks.execution.tables import Table, qualified
from checks.product import CheckError, Json
from fixtures.regenerate import BUILD_OUTPUT, PROJECT, RegenerateError, run_dbt

# dbt adds these around a snapshot's SQL.
SNAPSHOT_COLUMNS = {"dbt_scd_id", "dbt_updated_at", "dbt_valid_from", "dbt_valid_to"}


class Graph:
    """The exported graph, in terms of tables. An ephemeral model is none, so it is seen through."""

    def __init__(self, export: Json) -> None:
        self.nodes: dict[str, Json] = {node["id"]: node for node in export["nodes"]}

    def sources(self, refs: list[Json]) -> Sources:
        found: set[str] = set()
        for ref in refs:
            node = self.nodes[ref["id"]]
            if node["relation"]:
                found.add(f"{node['relation']}.{ref['column']}")
            else:
                name = ref["column"].partition(".")[0]
                [column] = (column for column in node["columns"] if column["name"] == name)
                found |= self.output(column).sources
        return sources(found)

    def output(self, column: Json) -> Output:
        fields = tuple(map(self.output, column.get("fields", [])))
        return Output(column["name"], self.sources(column["direct"] + column["indirect"]), fields)

    def claims(self, node_id: str) -> Claims:
        node = self.nodes[node_id]
        parents = [self.nodes[parent] for parent in node["parents"]]
        inlined = [self.claims(parent["id"]) for parent in parents if not parent["relation"]]
        tables = sources(parent["relation"] for parent in parents if parent["relation"])
        added = SNAPSHOT_COLUMNS if node["kind"] == "snapshot" else set()
        return Claims(
            outputs=tuple(self.output(c) for c in node["columns"] if c["name"] not in added),
            auxiliary=self.sources(node["auxiliary"]).union(*(c.auxiliary for c in inlined)),
            mentioned=Sources(),
            named=Sources(),
            rows_from=tables.union(*(claims.rows_from for claims in inlined)),
            target=None,
            errors=[] if node["status"] == "resolved" else [Error(node["status"], node_id)],
            warnings=[],
        )


def build(folder: Path) -> Path:
    project = folder / PROJECT.name
    shutil.copytree(PROJECT, project, ignore=BUILD_OUTPUT)
    # The dbt that is installed beside this DuckDB.
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    try:
        run_dbt(project)
    except RegenerateError as error:
        raise CheckError(str(error)) from error
    return project / "bank.duckdb"


def check_models(graph: Graph, built: duckdb.DuckDBPyConnection) -> Iterator[Report]:
    manifest = json.loads((PROJECT / "target" / "manifest.json").read_bytes())
    listed = built.sql(
        "SELECT concat_ws('.', table_catalog, table_schema, table_name) "
        "FROM information_schema.tables ORDER BY 1"
    )
    tables = {name: Table.read(built, name) for (name,) in listed.fetchall()}
    for node_id, node in manifest["nodes"].items():
        if node["resource_type"] not in ("model", "snapshot"):
            continue
        sql = node["compiled_code"]
        parents = [table for name, table in tables.items() if qualified(name) in sql]
        subject = Subject(sql, Database(parents), frozenset(table.name for table in parents))
        findings = examine(subject, graph.claims(node_id))
        if node["relation_name"]:
            table = tables[node["relation_name"].replace('"', "")]
            real = [name for name, _ in table.type.fields]
            exported = [column["name"] for column in graph.nodes[node_id]["columns"]]
            if exported != real:
                findings.fail(Kind.OUTPUT_NAMES, "", f"dbt builds {real}, not {exported}")
        yield Report(node_id, sql, findings)


def check_demo() -> list[Report]:
    with tempfile.TemporaryDirectory(prefix="execution-") as directory:
        store = Path(directory) / "store"
        product.ask("ingest", PROJECT, "--store", store)
        graph = Graph(product.ask("export", "--store", store))
        with duckdb.connect(build(Path(directory)), read_only=True, config={"threads": 1}) as built:
            return list(check_models(graph, built))
