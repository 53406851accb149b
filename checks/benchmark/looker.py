"""Time an ingest of a dbt project with and without a generated LookML project on top of it.

Exits 1 unless the LookML adds less time than the dbt project takes alone.
"""

import argparse
import sys
import tempfile
from collections import Counter
from pathlib import Path

from checks.benchmark.lookml import generate
from checks.benchmark.timing import Cost, measure, median_seconds
from checks.product import CheckError, CrashError, ask, binary


def confirm_ingested(store: Path, generated: Counter[str]) -> None:
    """An ingest that passed over the LookML would look fast."""
    kinds = Counter(node["kind"] for node in ask("export", "--store", store)["nodes"])
    for kind in ("view", "explore", "dashboard"):
        if kinds[kind] != generated[f"{kind}s"]:
            raise CheckError(f"{kinds[kind]} of {generated[f'{kind}s']} {kind}s were ingested")


def compare(target: Path, runs: int, seed: int) -> bool:
    sql: list[Cost] = []
    both: list[Cost] = []
    ingest: list[str | Path] = [binary(), "ingest", target / "manifest.json"]
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder, "looker")
        generated = generate(target, project, seed)
        parts = ", ".join(f"{count:,} {name}" for name, count in generated.items())
        print(f"{parts}; median of {runs} runs")
        for run in range(runs):
            sql.append(measure([*ingest, "--store", Path(folder, f"sql-{run}")]))
            both.append(measure([*ingest, project, "--store", Path(folder, f"both-{run}")]))
        confirm_ingested(Path(folder, "both-0"), generated)
    alone, together = median_seconds(sql), median_seconds(both)
    added = together - alone
    print(f"SQL alone   {alone:7.2f} s")
    print(f"With Looker {together:7.2f} s")
    print(f"Looker adds {added:7.2f} s, {added / alone:.0%} of the SQL's time")
    return added < alone


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", type=Path, help="a folder with manifest.json and catalog.json")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if arguments.runs < 1:
        parser.error("--runs must be at least 1")
    try:
        return 0 if compare(arguments.target, arguments.runs, arguments.seed) else 1
    except (CheckError, CrashError) as error:
        print(error, file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
