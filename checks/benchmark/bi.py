"""Time an ingest of a dbt project with and without 500 generated dashboards of each BI tool.

Exits 1 if those of one tool add more than half to the time that the dbt project takes alone.
Looker's come with 34,000 fields of LookML, so they may add as much again.
"""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

from checks.benchmark import dashboards, lookml
from checks.benchmark.timing import Cost, measure, side_by_side
from checks.product import CheckError, CrashError, ask, binary

MOST_ADDED = {"looker": 1.0} | dict.fromkeys(dashboards.TOOLS, 0.5)


def confirm_ingested(store: Path) -> None:
    """An ingest that passed over the dashboards, or could not follow them, would look fast."""
    nodes = ask("export", "--store", store)["nodes"]
    found = sum(it["kind"] == "dashboard" and it["status"] == "resolved" for it in nodes)
    if found != lookml.DASHBOARDS:
        raise CheckError(f"{found} of {lookml.DASHBOARDS} dashboards were resolved")


def added_by(tool: str, target: Path, runs: int, seed: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        content, store = Path(folder, tool), Path(folder, "store")
        if tool == "looker":
            lookml.generate(target, content, seed)
        else:
            dashboards.generate(tool, target, content, seed)

        def ingest(*more: Path) -> Cost:
            shutil.rmtree(store, ignore_errors=True)
            return measure([binary(), "ingest", target / "manifest.json", *more, "--store", store])

        alone, both = (it.seconds for it in side_by_side(runs, ingest, lambda: ingest(content)))
        confirm_ingested(store)
    print(f"{tool:9} {both:5.2f} s against {alone:5.2f} s, which adds {both / alone - 1:.0%}")
    return both / alone - 1


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", type=Path, help="a folder with manifest.json and catalog.json")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if arguments.runs < 1:
        parser.error("--runs must be at least 1")
    try:
        added = {
            it: added_by(it, arguments.target, arguments.runs, arguments.seed) for it in MOST_ADDED
        }
        return int(any(share > MOST_ADDED[tool] for tool, share in added.items()))
    except (CheckError, CrashError) as error:
        print(error, file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
