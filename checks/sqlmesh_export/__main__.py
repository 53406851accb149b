"""Export a small SQLMesh project, ingest it, and compare the graph with what the project says."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from checks import product
from checks.product import ROOT, CheckError, Json

PROJECT = Path(__file__).resolve().parent / "project"

EXPECTED = {
    "raw.loans": {
        "status": "resolved",
        "parents": [],
        "columns": [("loan_id", []), ("book_id", []), ("days", []), ("lent_on", [])],
    },
    "desk.books": {
        "status": "resolved",
        "parents": [],
        "columns": [("book_id", []), ("title", [])],
    },
    "desk.loans": {
        "status": "resolved",
        "parents": ["desk.books", "raw.loans"],
        "columns": [
            ("loan_id", ["raw.loans.loan_id"]),
            ("title", ["desk.books.title"]),
            ("fee", ["raw.loans.days"]),
            ("lent_on", ["raw.loans.lent_on"]),
        ],
    },
    "desk.loan_history": {
        "status": "resolved",
        "parents": ["desk.loans"],
        "columns": [
            ("loan_id", ["desk.loans.loan_id"]),
            ("title", ["desk.loans.title"]),
            ("fee", ["desk.loans.fee"]),
            ("valid_from", ["desk.loans.fee", "desk.loans.loan_id"]),
            ("valid_to", ["desk.loans.fee", "desk.loans.loan_id"]),
        ],
    },
    "desk.scores": {
        "status": "opaque",
        "parents": ["desk.loans"],
        "columns": [("title", []), ("score", [])],
    },
    "desk.ranking": {
        "status": "resolved",
        "parents": ["desk.scores"],
        "columns": [("title", ["desk.scores.title"]), ("score", ["desk.scores.score"])],
    },
}


def short(node_id: str) -> str:
    return node_id.removeprefix("table.library.")


def outline(node: Json) -> Json:
    def direct(column: Json) -> list[str]:
        return sorted(f"{short(ref['id'])}.{ref['column']}" for ref in column["direct"])

    return {
        "status": node["status"],
        "parents": sorted(map(short, node["parents"])),
        "columns": [(column["name"], direct(column)) for column in node["columns"]],
    }


def problems(folder: Path) -> list[str]:
    project, output, store = folder / "project", folder / "sql", folder / "store"
    shutil.copytree(PROJECT, project)
    quiet = {"DO_NOT_TRACK": "1", "SQLMESH__DISABLE_ANONYMIZED_ANALYTICS": "true"}
    exported = subprocess.run(
        [sys.executable, ROOT / "ingest" / "export_sqlmesh.py", project, output],
        cwd=folder,
        env=os.environ | quiet | {"SQLMESH_HOME": str(folder / "home")},
        capture_output=True,
        text=True,
        check=False,
    )
    if exported.returncode != 0:
        raise CheckError(f"the exporter failed:\n{exported.stderr}")
    product.ask("ingest", output, "--dialect", "duckdb", "--store", store)
    nodes = product.ask("export", "--store", store)["nodes"]
    actual = {short(node["id"]): outline(node) for node in nodes}
    found = [
        f"{name}: expected {EXPECTED.get(name)}, got {actual.get(name)}"
        for name in sorted(EXPECTED.keys() | actual.keys())
        if EXPECTED.get(name) != actual.get(name)
    ]
    if "desk.scores has no SQL" not in exported.stderr:
        found.append("the exporter gave no warning about the Python model")
    if "*" not in (output / "library.desk.ranking.sql").read_text():
        found.append("the star of desk.ranking was expanded")
    return found


def main() -> int:
    return product.run_in_scratch("sqlmesh", problems, f"{len(EXPECTED)} models")


if __name__ == "__main__":
    sys.exit(main())
