"""Run each policy and strategy in PostgreSQL and DuckDB, and parse the other engines' SQL."""

import itertools
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
import sqlglot

from checks.artifacts import Artifacts, Columns
from checks.migration.cases import BEFORE, CASES, SEED, Case, project
from checks.postgres import ADMIN, running
from checks.product import ask, run_in_scratch, script

POLICIES = ("relaxed", "strict")
STRATEGIES = ("never", "fail", "alter", "alter-replace", "replace")
# For each column: its type, whether it is NOT NULL, and its values as text.
Contents = dict[str, tuple[str, bool, list[str]]]


@dataclass
class Warehouse:
    place: Artifacts
    run: Callable[[str], list[Any]]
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

    def migrate(self, sides: list[Path], *flags: str) -> tuple[str, int]:
        sql, code = script("migrate", *sides, *flags, "--store", self.folder / "no-store")
        self.run(sql + "select 1")
        return sql, code


def plain(value: object) -> str:
    return str(value).rstrip("0").rstrip(".") if "." in str(value) else str(value)


def expected(case: Case, policy: str, old: Contents, wanted: Contents, loses: bool) -> Contents:
    """What the table must hold once every step that may run has."""
    kept = set(case.tolerated if policy == "relaxed" else ()) | set(() if loses else case.lossy)
    result = {name: old[name] for name in kept}
    for name, (type_, _, values) in wanted.items():
        is_new = name not in old and (case.renamed or ("", ""))[1] != name
        required = policy == "strict" and name in case.not_null
        result.setdefault(name, (type_, required, ["None"] * 3 if is_new else values))
    return result


def trial(house: Warehouse, case: Case, policy: str, strategy: str, loses: bool) -> list[str]:
    sides = house.prepare(case)
    old, wanted = house.contents("m"), house.contents("wanted")
    flags = ["--policy", policy, "--strategy", strategy, *["--allow-data-loss"] * loses]
    sql, code = house.migrate(sides, *flags)
    is_lossy = bool(set(case.lossy) - set(case.tolerated if policy == "relaxed" else ()))
    goal, fails = expected(case, policy, old, wanted, loses), is_lossy and not loses
    if strategy in ("never", "fail"):
        goal, fails = old, strategy == "fail" and expected(case, policy, old, wanted, True) != old
    elif fails and strategy == "replace":
        goal = old
    found = [f"it has {house.contents('m')}, not {goal}"] * (house.contents("m") != goal)
    found += [f"it exits {code}"] * (code != fails)
    found += ["its loss of data is not marked as it should be"] * (("LOSES" in sql) != is_lossy)
    if "DROP VIEW" not in sql or "dbt run" not in sql:
        found += ["the view has lost its rows"] * (len(house.run("select * from w.v")) != 3)
    return [f"{house.place.adapter}, {case.name}, {' '.join(flags)}: {it}" for it in found]


def append_only(house: Warehouse, case: Case) -> list[str]:
    sides = house.prepare(case)
    old, wanted = house.contents("m"), house.contents("wanted")
    sql, code = house.migrate(sides, "--append-only", "--policy", "strict")
    now = house.contents("m")
    found = [f"{it} has changed" for it in old if now[it][::2] != old[it][::2]]
    shown = house.contents("m_current") if "CREATE VIEW" in sql else now
    goal = expected(case, "strict", old, wanted, True)
    found += [f"{it} is {shown.get(it)}" for it in goal if shown.get(it, ())[::2] != goal[it][::2]]
    return [
        f"{house.place.adapter}, {case.name}, --append-only: {it}" for it in found + [sql] * code
    ]


def preview(house: Warehouse, case: Case) -> list[str]:
    sides = house.prepare(case)
    old = house.contents("m")
    house.migrate(sides, "--preview", "trial", "--policy", "strict")
    tried = {name: it[0] for name, it in house.contents("m", "trial").items()}
    is_right = tried == house.types("wanted") and house.contents("m") == old
    return [] if is_right else [f"{house.place.adapter}, {case.name}, --preview: it has {tried}"]


def executed(house: Warehouse) -> list[str]:
    found, count = [], 0
    for case, policy, strategy in itertools.product(CASES, POLICIES, STRATEGIES):
        for loses in {False, bool(case.lossy)}:
            found += trial(house, case, policy, strategy, loses)
            count += 1
    print(f"{house.place.adapter}: ran {count + 2 * len(CASES)} migrations")
    return found + [it for case in CASES for it in append_only(house, case) + preview(house, case)]


def parsed(engine: str, folder: Path) -> list[str]:
    place, seed = Artifacts(engine, "d", "w"), {"id": "int", "amount": "decimal(9,2)"}
    seed["note"] = "varchar(9)" if engine == "redshift" else "string"
    before, statements = project(place, BEFORE, seed, ()), set()
    before.describe("m", seed)
    modes = [["--strategy", "alter-replace"], ["--strategy", "replace"]]
    for case, flags in itertools.product(CASES, [*modes, ["--append-only"], ["--preview", "t"]]):
        items = case.items.replace('"Odd ""name"""', "remark").replace("text", seed["note"])
        after = project(place, items, seed, case.not_null)
        sides = before.write(folder / "before"), after.write(folder / "after")
        flags = [*flags, "--policy", "strict", "--allow-data-loss", "--store", str(folder / "no")]
        statements |= {
            it for step in ask("migrate", *sides, *flags)["steps"] for it in step["statements"]
        }
    print(f"{engine}: parsed {len(statements)} statements, and ran none")
    # sqlglot gives a `Command` for what it cannot read.
    unread = [it for it in statements if sqlglot.parse_one(it, engine).key == "command"]
    return [f"{engine}: cannot parse {it}" for it in unread] + ["no SQL"] * (not statements)


def problems(folder: Path) -> list[str]:
    duck = duckdb.connect()
    house = Warehouse(
        Artifacts("duckdb", "memory", "w"), lambda it: duck.execute(it).fetchall(), folder
    )
    found = executed(house)
    with running(folder, "log_statement=none") as server, server.connect(ADMIN) as postgres:

        def run(sql: str) -> list[Any]:
            cursor = postgres.execute(sql.encode())
            return cursor.fetchall() if cursor.description else []

        found += executed(Warehouse(Artifacts("postgres", "postgres", "w"), run, folder))
    others = ("bigquery", "snowflake", "redshift", "databricks")
    return found + [it for engine in others for it in parsed(engine, folder)]


if __name__ == "__main__":
    sys.exit(run_in_scratch("migration", problems, "each ends at the wanted schema, with its rows"))
