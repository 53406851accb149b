"""Make a run fail, apply the SQL of `lineage rollback`, and see which tables have old data."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb

from checks.artifacts import Artifacts
from checks.postgres import ADMIN, PORT, programs, running
from checks.product import CheckError, Json, ask, run_in_scratch, script
from fixtures.regenerate import BUILD_OUTPUT, PROJECT, RegenerateError, run_dbt

# The first errors, and the second fails a test.
FAULTS = {
    "model.bank.merchants": ("models/core/merchants.sql", "categories.category,", "no_such,"),
    "model.bank.stg_users": ("seeds/raw/raw_users.csv", "\n2,", "\n1,"),
}
MARK = "is_from_blue"


def closure(links: Json, starts: set[str]) -> set[str]:
    reached = starts | {it for start in starts for it in links[start]}
    return starts if reached == starts else closure(links, reached)


def failed_build(project: Path) -> None:
    shutil.copytree(PROJECT, project, ignore=BUILD_OUTPUT)
    for file, old, new in [*FAULTS.values(), ("profiles.yml", "bank.duckdb", "green.duckdb")]:
        (project / file).write_text((project / file).read_text().replace(old, new, 1))
    run_dbt(project, [("seed",)])
    try:
        run_dbt(project, [("build",)])
    except RegenerateError:
        return
    raise CheckError("the build did not fail; update FAULTS")


def with_dbt(folder: Path) -> list[str]:
    shutil.copytree(PROJECT, folder / "blue", ignore=BUILD_OUTPUT)
    run_dbt(folder / "blue", [("seed",), ("build", "--exclude", "resource_type:test")])
    failed_build(folder / "green")
    target = folder / "green" / "target"
    arguments: list[str | Path] = [
        "rollback",
        target / "run_results.json",
        "--store",
        folder / "no",
    ]
    manifest, answer = json.loads((target / "manifest.json").read_bytes()), ask(*arguments)
    tied = closure(manifest["child_map"], closure(manifest["parent_map"], set(FAULTS)))
    nodes = {key: it for key, it in manifest["nodes"].items() if it["relation_name"]}
    found = [f"it rolls back {answer['rollback']}"] * (set(answer["rollback"]) != tied & set(nodes))
    names = {key: f"{it['schema']}.{it['alias']}" for key, it in nodes.items()}
    tables = {key for key, it in nodes.items() if it["config"]["materialized"] != "view"}
    with duckdb.connect() as db:
        db.execute(f"attach '{folder}/blue/bank.duckdb'; attach '{folder}/green/green.duckdb'")
        for key in tables:
            db.execute(f"alter table bank.{names[key]} add column {MARK} boolean")
        db.execute(script(*arguments, "--blue", "bank", "--green", "green")[0])
        for database in ("bank", "green"):
            old = {it for it in tables if MARK in db.sql(f"from {database}.{names[it]}").columns}
            found += [f"{database} has old data in {sorted(old)}"] * (old != tied & tables)
        db.execute("detach green")
        found += [
            f"{it} is empty" for it in names.values() if not db.sql(f"from bank.{it}").fetchall()
        ]
    print(f"DuckDB: {len(answer['rollback'])} rolled back, and {len(answer['deploy'])} deployed")
    return found + ["nothing is deployed"] * (not answer["deploy"])


def in_postgres(folder: Path) -> list[str]:
    project = Artifacts("postgres", "green", "public")
    models = {"a": "select 1", "b": "select * from {a}", "c": "select * from {a}", "d": "select 1"}
    # Blue lacks this one.
    project.add("new", "select 1")
    for name, sql in models.items():
        project.add(name, sql, "view" if name == "c" else "table")
    statuses = [{"unique_id": it, "status": "success"} for it in project.nodes]
    statuses[0]["status"] = statuses[2]["status"] = "error"
    results = project.write(folder / "target") / "run_results.json"
    results.write_text(json.dumps({"args": {"which": "run"}, "results": statuses}))
    setup = "".join(
        f"create database {it};\n\\connect {it}\ncreate table a as select '{it}'::text as x;"
        "create table b as table a; create view c as table a; create table d as table a;"
        for it in ("blue", "green")
    )
    sql = script("rollback", results, "--blue", "blue", "--store", folder / "no")[0]
    query = "\\connect blue\n" + "".join(f"table {it};" for it in models)
    connection = {"PGHOST": str(folder), "PGPORT": str(PORT), "PGUSER": ADMIN}
    env = os.environ | connection | {"PATH": f"{programs()}:{os.environ['PATH']}"}
    with running(folder, "log_statement=none"):
        for text in (setup, sql, query):
            command = ["psql", "--set=ON_ERROR_STOP=1", "-qAt", "--file=-", "postgres"]
            ran = subprocess.run(
                command, input=text, env=env, text=True, capture_output=True, check=False
            )
            if ran.returncode != 0:
                return [f"psql failed: {ran.stderr}"]
    is_right = ran.stdout.split() == ["blue", "blue", "blue", "green"]
    return [] if is_right else [f"in PostgreSQL, the tables have the data of {ran.stdout.split()}"]


def problems(folder: Path) -> list[str]:
    return in_postgres(folder) + with_dbt(folder)


if __name__ == "__main__":
    sys.exit(run_in_scratch("rollback", problems, "old data is in exactly the rolled-back tables"))
