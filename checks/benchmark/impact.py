"""Time impact checks beside traces of the same columns, each in a process of its own."""

import argparse
import random
import tempfile
from pathlib import Path

from checks.benchmark.columns import columns_of
from checks.benchmark.timing import Cost, measure, median_seconds
from checks.product import binary

CHANGES = {
    "--drop": ["--drop"],
    "--rename": ["--rename", "renamed_column"],
    "--retype": ["--retype", "other_type"],
    "--redefine": ["--redefine"],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", type=Path, nargs="+", help="a dbt target folder, and any others")
    parser.add_argument("--columns", type=int, default=100)
    arguments = parser.parse_args()
    costs: dict[str, list[Cost]] = {name: [] for name in ("trace", *CHANGES)}
    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder, "store")
        measure([binary(), "ingest", *arguments.inputs, "--store", store])
        columns = columns_of(store)
        for node, column in random.Random(1).sample(columns, min(arguments.columns, len(columns))):
            rest: list[str | Path] = [f"--column={column}", "--store", store]
            costs["trace"].append(measure([binary(), "-m", f"{node}+", *rest]))
            for name, change in CHANGES.items():
                costs[name].append(measure([binary(), "impact", "-m", node, *change, *rest]))
    trace = median_seconds(costs["trace"])
    print(f"{len(costs['trace'])} random columns{'median':>14}{'slowest':>10}  median to a trace's")
    for name, runs in costs.items():
        median, slowest = median_seconds(runs), max(cost.seconds for cost in runs)
        label = name if name == "trace" else f"impact {name}"
        print(f"{label:22}{1000 * median:7.0f} ms{1000 * slowest:7.0f} ms{median / trace:7.2f}")


if __name__ == "__main__":
    main()
