"""Time an ingest of a dbt project beside dlin tracing the same models, and give peak memory."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from checks.benchmark.timing import Cost, measure, median_seconds
from checks.product import binary


def list_models(manifest: Path, listing: Path) -> int:
    """In a process of its own: a child's peak memory starts from its parent's."""
    program = (
        "import json, sys; nodes = json.load(open(sys.argv[1]))['nodes'].values();"
        "print(json.dumps([n['name'] for n in nodes if n['resource_type'] == 'model']))"
    )
    names = json.loads(subprocess.check_output([sys.executable, "-c", program, manifest]))
    listing.write_text("\n".join(names))
    return len(names)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", type=Path, help="a folder with manifest.json and catalog.json")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    manifest = arguments.target / "manifest.json"
    costs: dict[str, list[Cost]] = {"lineage ingest": [], "dlin column upstream": []}
    with tempfile.TemporaryDirectory() as folder:
        models = Path(folder, "models.txt")
        print(f"{list_models(manifest, models)} models, median of {arguments.runs} runs")
        for run in range(arguments.runs):
            store = Path(folder, f"store-{run}")
            ingest: list[str | Path] = [binary(), "ingest", manifest, "--store", store]
            costs["lineage ingest"].append(measure(ingest))
            # dlin exits 1 when it cannot trace some column.
            trace: list[str | Path] = ["dlin", "column", "upstream", "--no-cache"]
            trace += ["--manifest-path", manifest, "--project-dir", folder]
            costs["dlin column upstream"].append(measure(trace, stdin=models, accepted=(0, 1)))
    for name, runs in costs.items():
        seconds = median_seconds(runs)
        print(f"{name:22}{seconds:7.2f} s{max(cost.megabytes for cost in runs):7.0f} MB")


if __name__ == "__main__":
    main()
