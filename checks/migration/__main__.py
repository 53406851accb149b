"""Run each policy and strategy in PostgreSQL and DuckDB, and parse the other engines' SQL."""

import itertools
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import duckdb
import sqlglot

from checks.artifacts import Artifacts
from checks.migration.cases import BEFORE, CASES, Case, project
from checks.migration.protected import protected
from checks.migration.warehouse import Contents, Warehouse
from checks.postgres import ADMIN, PORT, programs, running
from checks.product import ask, run_in_scratch

POLICIES = ("relaxed", "strict")
STRATEGIES = ("never", "fail", "alter", "alter-replace", "replace")
# The forms that sqlglot lacks, each with the nearest that it has.
BEYOND_SQLGLOT = {
    r"(?s)^ASSERT (.*)\nAS '.*": r"SELECT \1",
    r",\n  RENAME COLUMN": "; ALTER TABLE t RENAME COLUMN",
    r"( CLONE .*) COPY GRANTS": r"\1",
}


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
    found += ["the view has lost its rows"] * (len(house.run("select * from w.v")) != 3)
    return [f"{house.place.adapter}, {case.name}, {' '.join(flags)}: {it}" for it in found]


def append_only(house: Warehouse, case: Case) -> list[str]:
    sides = house.prepare(case)
    old, wanted = house.contents("m"), house.contents("wanted")
    sql, code = house.migrate(sides, "--append-only", "--policy", "strict")
    now = house.contents("m")
    found = [f"{it} has changed" for it in old if now[it][::2] != old[it][::2]]
    shown = house.contents("m_current") if "m_current" in sql else now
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
    found += [it for case in CASES for it in append_only(house, case) + preview(house, case)]
    return found + protected(house)


def is_read(statement: str, engine: str) -> bool:
    for unknown, known in BEYOND_SQLGLOT.items():
        statement = re.sub(unknown, known, statement)
    # sqlglot gives a `Command` for what it cannot read.
    return all(it.key != "command" for it in sqlglot.parse(statement, engine))


def parsed(engine: str, folder: Path) -> list[str]:
    place, seed = Artifacts(engine, "d", "w"), {"id": "int", "amount": "decimal(9,2)"}
    seed["note"] = text = "varchar(9)" if engine == "redshift" else "string"
    if engine == "snowflake":
        seed = {name.upper(): it for name, it in seed.items()}
    before, statements = project(place, BEFORE, seed, ()), set()
    before.describe("m", seed)
    modes = [["--strategy", "alter-replace"], ["--strategy", "replace"]]
    for case, flags in itertools.product(CASES, [*modes, ["--append-only"], ["--preview", "t"]]):
        items = case.items.replace('"Odd ""name"""', "remark").replace("text", text)
        after = project(place, items, seed, case.not_null)
        sides = before.write(folder / "before"), after.write(folder / "after")
        flags = [*flags, "--policy", "strict", "--allow-data-loss", "--store", str(folder / "no")]
        statements |= {
            it for step in ask("migrate", *sides, *flags)["steps"] for it in step["statements"]
        }
    print(f"{engine}: parsed {len(statements)} statements, and ran none")
    unread = [it for it in statements if not is_read(it, engine)]
    return [f"{engine}: cannot parse {it}" for it in unread] + ["no SQL"] * (not statements)


def in_duckdb(folder: Path) -> list[str]:
    duck = duckdb.connect()

    def attempt(sql: str) -> str:
        """Go on after an error, as DuckDB's shell does with a script on its standard input."""
        errors = []
        for statement in duck.extract_statements(sql):
            try:
                duck.execute(statement)
            except duckdb.Error as error:
                errors.append(str(error))
        return "".join(errors[:1])

    place = Artifacts("duckdb", "memory", "w")
    return executed(Warehouse(place, lambda it: duck.execute(it).fetchall(), attempt, folder))


def in_postgres(folder: Path) -> list[str]:
    psql = [str(programs() / "psql"), "-Xq", "-h", str(folder), "-p", str(PORT), "postgres", ADMIN]
    with running(folder, "log_statement=none") as server, server.connect(ADMIN) as postgres:

        def run(sql: str) -> list[Any]:
            cursor = postgres.execute(sql.encode())
            return cursor.fetchall() if cursor.description else []

        def attempt(sql: str) -> str:
            """Without ON_ERROR_STOP, psql goes on after an error."""
            ran = subprocess.run(psql, input=sql, text=True, capture_output=True, check=True)
            return "".join(re.findall("ERROR.*", ran.stderr)[:1])

        return executed(Warehouse(Artifacts("postgres", "postgres", "w"), run, attempt, folder))


def problems(folder: Path) -> list[str]:
    with ThreadPoolExecutor() as pool:
        postgres = pool.submit(in_postgres, folder)
        found = in_duckdb(folder / "duckdb")
        for engine in ("bigquery", "snowflake", "redshift", "databricks"):
            found += parsed(engine, folder / engine)
        return found + postgres.result()


if __name__ == "__main__":
    PASSED = "each ends at the wanted schema with its rows, keys and grants, or changes nothing"
    sys.exit(run_in_scratch("migration", problems, PASSED))
