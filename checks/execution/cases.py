"""The DuckDB cases of the resolver's own tests. Their expected answers play no part here."""

import random
import re
import tomllib

import duckdb

from checks.execution.binding import agree
from checks.execution.claims import resolve
from checks.execution.engine import Database, Result, connect
from checks.execution.examine import examine
from checks.execution.findings import Findings, Kind, Report
from checks.execution.subject import Subject
from checks.execution.tables import Table
from checks.product import ROOT, CheckError, Json

FOLDER = ROOT / "crates" / "sql" / "tests" / "cases"
RULES = FOLDER.parent / "rules" / "duckdb"
ROWS = 16
CREATE_TABLE = re.compile(r"\s*CREATE\s+TABLE\s+([^(]+?)\s*\(", re.IGNORECASE)


def database(case: Json, seed: int) -> Database:
    statements = [statement.query for statement in duckdb.extract_statements(case["schema"])]
    names = [found[1].replace('"', "") for found in map(CREATE_TABLE.match, statements) if found]
    with connect(names) as connection:
        connection.execute(case["schema"])
        tables = [Table.read(connection, name) for name in names]
    rng = random.Random(f"{seed} {case['name']}")
    others = [f"{statement};" for statement in statements if not CREATE_TABLE.match(statement)]
    return Database([table.filled(rng, ROWS, case["sql"]) for table in tables], "\n".join(others))


def check_case(case: Json, seed: int) -> Findings:
    findings = Findings()
    try:
        found = database(case, seed)
    except duckdb.Error as error:
        findings.fail(Kind.REFUSED, "", f"DuckDB refuses the schema: {error}")
        return findings
    subject = Subject(case["sql"], found, frozenset(table.name for table in found.tables))
    if "error" not in case:
        return examine(subject)
    findings.counts["queries meant to be refused"] += 1
    outcome = found.run(case["sql"])
    if isinstance(outcome, Result):
        findings.fail(Kind.REFUSED, "", f"the case expects {case['error']}, but DuckDB runs it")
    else:
        agree(subject, outcome, resolve(case["sql"], found.ddl()), "", findings)
    return findings


def rules() -> list[Json]:
    """The rules about single queries, in the form of cases."""
    schema = (RULES / "schema.sql").read_text()
    cases = []
    for rule in (RULES / "queries.sql").read_text().strip().split("\n\n"):
        name, *lines = rule.splitlines()
        sql = "\n".join(line for line in lines if not line.startswith("-->"))
        case = {"name": name.removeprefix("-- "), "schema": schema, "sql": sql}
        problems = lines[-1].partition("(problems): ")[2]
        cases.append(case | {"error": problems} if problems else case)
    return cases


def check_cases(seed: int) -> list[Report]:
    cases = [
        case
        for path in sorted(FOLDER.glob("*.toml"))
        for case in tomllib.loads(path.read_text())["case"]
        if case["dialect"] == "duckdb"
    ]
    if not cases:
        raise CheckError(f"no DuckDB cases in {FOLDER}")
    return [Report(case["name"], case["sql"], check_case(case, seed)) for case in cases + rules()]
