"""The Parquet and OpenLineage exports, against the JSON export, `usage`, and the docs."""

import argparse
import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import duckdb
from jsonschema import Draft202012Validator
from referencing import Registry, Resource

from checks.product import ROOT, CheckError, Json, ask, demo_store, run, run_in_scratch

# From a node's id and column to another's.
Flow = tuple[str, str, str, str]


def export(store: Path, kind: str, to: Path) -> None:
    if (ended := run("export", "--store", store, "--format", kind, "-o", to)).returncode:
        raise CheckError(ended.stderr)


def direct_flows(graph: Json) -> set[Flow]:
    """Of the columns that are not structs, which every format gives alike."""
    columns = ((node, it) for node in graph["nodes"] for it in node["columns"])
    plain = ((node, it) for node, it in columns if not it.get("fields"))
    return {
        (source["id"], source["column"], node["id"], it["name"])
        for node, it in plain
        for source in it["direct"]
    }


def parquet_problems(store: Path, folder: Path) -> Iterator[str]:
    export(store, "parquet", folder)
    database, manual = duckdb.connect(), (ROOT / "docs" / "export.md").read_text()
    for table in ("nodes", "columns", "edges", "usage"):
        database.execute(f"create view {table} as from '{folder / table}.parquet'")
        described = re.search(rf"### `{table}`\n(.*?)\n#", manual, re.DOTALL)
        for name, kind, *_ in database.execute(f"describe {table}").fetchall():
            if not described or f"`{name}`" not in described[1] or re.search(r"STRUCT|\[", kind):
                yield f"{table}.{name} is not in docs/export.md, or is not flat"

    def rows(sql: str) -> set[tuple[object, ...]]:
        return set(database.execute(sql).fetchall())

    graph, usage = ask("export", "--store", store), ask("usage", "--days=999", "--store", store)
    keys = ("id", "kind", "relation", "status")
    if rows(f"select {', '.join(keys)} from nodes") != {
        tuple(it[key] for key in keys) for it in graph["nodes"]
    }:
        yield "`nodes` is not the JSON's"
    flows = rows("select from_id, from_column, to_id, to_column from edges where role = 'direct'")
    if not direct_flows(graph) <= flows:
        yield "`edges` lacks some of the JSON's"
    counted = rows(
        "select id, column_name, sum(reads), count(distinct user_name) from usage "
        "where column_name is not null group by all"
    )
    known = rows("select id, column_name from columns")
    read = (it for it in usage["columns"] if it["reads"] and (it["id"], it["column"]) in known)
    listed = {(it["id"], it["column"], it["reads"], it["users"]) for it in read}
    # `usage` lists a struct's field only if some job names it.
    if not listed or not listed <= counted or any("." not in str(it[1]) for it in counted - listed):
        yield "`usage` does not add up to what `lineage usage` counts"
    for query in re.findall(r"```sql\n(.*?)```", manual, re.DOTALL):
        if not rows(query):
            yield f"this query of docs/export.md gives no rows: {query}"


def objects(value: object) -> Iterator[Json]:
    if isinstance(value, dict):
        yield value
    for inner in (
        value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    ):
        yield from objects(inner)


def schema_problems(events: list[Json], folder: Path) -> Iterator[str]:
    """Each event and facet, against the schema that it names."""
    schemas = [
        it for path in folder.glob("*.json") if "$id" in (it := json.loads(path.read_text()))
    ]
    registry: Registry[Any] = Registry().with_resources(
        (it["$id"], Resource.from_contents(it)) for it in schemas
    )
    named = [(it, it.get("schemaURL") or it.get("_schemaURL")) for it in objects(events)]
    whole = [(it, it["schemaURL"].split("#")[0]) for it in events]
    for value, url in [it for it in named if it[1]] + whole:
        formats = Draft202012Validator.FORMAT_CHECKER
        validator = Draft202012Validator({"$ref": url}, registry=registry, format_checker=formats)
        yield from (f"{url}: {it.message[:200]}" for it in validator.iter_errors(value))
    print(f"{len(events)} events were held against OpenLineage's schemas")


def openlineage_problems(store: Path, file: Path, schemas: Path | None) -> Iterator[str]:
    export(store, "openlineage", file)
    events = [json.loads(it) for it in file.read_text().splitlines()]
    flows = {
        (source["name"], source["field"], output["name"], column)
        for event in events
        for output in event.get("outputs", [])
        for column, sources in output["facets"]["columnLineage"]["fields"].items()
        for source in sources["inputFields"]
        if any(it["type"] == "DIRECT" for it in source["transformations"])
    }
    graph = ask("export", "--store", store)
    tables = {
        it["id"]: it["relation"] for it in graph["nodes"] if it["kind"] in ("model", "source")
    }
    between = [it for it in direct_flows(graph) if tables.get(it[0]) and tables.get(it[2])]
    if not between or not {(tables[a], x, tables[b], y) for a, x, b, y in between} <= flows:
        yield "the events lack some of the JSON's edges"
    if schemas:
        yield from schema_problems(events, schemas)
    else:
        print("Without --schemas, the events were not held against OpenLineage's schemas.")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--schemas", type=Path, help="a folder with OpenLineage's JSON schemas")
    schemas = parser.parse_args().schemas

    def problems(folder: Path) -> list[str]:
        store = demo_store(folder)
        in_events = openlineage_problems(store, folder / "events.jsonl", schemas)
        return [*parquet_problems(store, folder / "tables"), *in_events]

    return run_in_scratch("exports", problems, "both say what the JSON says")


if __name__ == "__main__":
    sys.exit(main())
