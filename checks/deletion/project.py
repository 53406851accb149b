"""A copy of the demo with things deleted from its files, as dbt builds it."""

import csv
import json
import shutil
from dataclasses import dataclass
from pathlib import Path

import duckdb
import yaml

from checks.deletion import select_list
from checks.deletion.replay import OUTSIDE_THE_PROJECT
from checks.deletion.report import Column, Plan
from checks.product import Json
from fixtures.regenerate import BUILD_OUTPUT, PROJECT, run_dbt

# These run other SQL once their tables exist.
SECOND_RUN = ("build", "--select", "config.materialized:incremental", "resource_type:snapshot")


@dataclass(frozen=True)
class Built:
    database: Path
    # From the first run, in which incremental models read all their rows.
    manifest: Json

    def connect(self) -> duckdb.DuckDBPyConnection:
        """Opens a copy, since replaying writes and DuckDB opens a file in only one way at once."""
        copy = self.database.parent / "replay" / self.database.name
        copy.parent.mkdir()
        shutil.copy(self.database, copy)
        db = duckdb.connect(copy, config={"threads": 1})
        db.execute(OUTSIDE_THE_PROJECT)
        return db

    def tests(self) -> set[str]:
        return {key for key in self.manifest["nodes"] if key.startswith("test.")}


def delete_column(file: Path, path: str) -> None:
    if file.suffix == ".sql":
        file.write_text(select_list.without(file.read_text(), path))
        return
    rows = list(csv.DictReader(file.read_text().splitlines()))
    with file.open("w", newline="") as out:
        writer = csv.DictWriter(out, [n for n in rows[0] if n != path], extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)


def delete_test(file: Path, test: Json) -> None:
    if "test_metadata" not in test:
        file.unlink()
        return
    properties = yaml.safe_load(file.read_text())
    section, name = test["file_key_name"].split(".")
    [owner] = (entry for entry in properties[section] if entry["name"] == name)
    [column] = (entry for entry in owner["columns"] if entry["name"] == test["column_name"])
    kind = test["test_metadata"]["name"]
    column["data_tests"] = [
        entry
        for entry in column["data_tests"]
        if kind not in ([entry] if isinstance(entry, str) else entry)
    ]
    file.write_text(yaml.safe_dump(properties))


def delete(project: Path, plan: Plan) -> None:
    manifest = json.loads((PROJECT / "target" / "manifest.json").read_bytes())
    nodes = manifest["nodes"]
    files = {key: project / node["original_file_path"] for key, node in nodes.items()}
    # A seed loads each source.
    by_relation = {node["relation_name"]: files[key] for key, node in nodes.items()}
    files |= {key: by_relation[node["relation_name"]] for key, node in manifest["sources"].items()}
    for key in plan.tests:
        delete_test(files[key], nodes[key])
    for key, path in plan.columns:
        if key not in plan.models:
            delete_column(files[key], path)
    for file in {files[key] for key in plan.models}:
        file.unlink()


def build(project: Path, plan: Plan, *, twice: bool = False) -> Built:
    """Raises `RegenerateError` if a model or a test fails."""
    shutil.copytree(PROJECT, project, ignore=BUILD_OUTPUT)
    delete(project, plan)
    run_dbt(project, [("seed",), ("build",)])
    manifest = json.loads((project / "target" / "manifest.json").read_bytes())
    if twice:
        run_dbt(project, [SECOND_RUN])
    return Built(project / "bank.duckdb", manifest)


def rebuild_without(column: Column, clean: Built, project: Path) -> Built:
    """Runs only the column's model and its descendants, which is quicker than `build`."""
    shutil.copytree(PROJECT, project, ignore=BUILD_OUTPUT)
    delete(project, Plan((column,)))
    shutil.copy(clean.database, project)
    run_dbt(project, [("run", "--select", f"{clean.manifest['nodes'][column.node]['name']}+")])
    return Built(project / clean.database.name, clean.manifest)
