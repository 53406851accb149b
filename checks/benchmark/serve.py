"""Load `lineage serve` with traces, searches and panels, while an ingest publishes a snapshot."""

import argparse
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import urlopen

from checks.benchmark.columns import columns_of
from checks.benchmark.timing import Command, measure
from checks.product import CheckError, binary

PATHS = 20_000
MOST_MILLISECONDS = 50
MOST_MEGABYTES = 500


def search_text(rng: random.Random, node: str, column: str) -> str:
    model, cut = node.rsplit(".", 1)[-1], rng.randrange(len(column))
    whole, typed_so_far, typo = column, column[: cut + 1], column[:cut] + column[cut + 1 :]
    words = f"{model.split('_')[0]} {column.split('_')[-1]}"
    qualified, filtered = f"{model}.{column}", f"{typed_so_far} is:unused"
    return rng.choice([whole, typed_so_far, typo, model, words, qualified, filtered])


def paths(store: Path, selector: str) -> dict[str, list[str]]:
    """Traces name the model as a person would."""
    rng = random.Random(1)
    chosen = rng.choices(columns_of(store), k=PATHS)
    models = [(node.rsplit(".", 1)[-1], it) for node, it in chosen if node.startswith("model.")]
    traces = (urlencode({"model": selector.format(model), "column": it}) for model, it in models)
    searches = (urlencode({"q": search_text(rng, *it)}) for it in chosen)
    return {
        "column trace": [f"/api/v1/lineage?{it}" for it in traces],
        "search": [f"/api/v1/search?{it}" for it in searches],
        "node's panel": [f"/api/v1/nodes/{node}" for node, _ in chosen],
    }


def start_load(
    url: str, listing: Path, connections: int, seconds: int, pause: int
) -> subprocess.Popen[str]:
    script = Path(__file__).with_name("load.lua")
    flags = ["-t1", f"-c{connections}", f"-d{seconds}s", "--timeout=10s", f"--script={script}"]
    command: Command = ["wrk", *flags, url, "--", listing, str(pause)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def served_snapshot(url: str) -> int:
    with urlopen(f"{url}/api/v1/status") as answer:
        return int(json.load(answer)["snapshot"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", type=Path, nargs="+", help="a dbt target folder, and any logs")
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--connections", type=int, default=64)
    parser.add_argument(
        "--pause", type=int, default=0, help="mean ms between a connection's requests"
    )
    parser.add_argument("--trace", default="+{}+", help="the selector, with {} for the model")
    arguments = parser.parse_args()
    if not shutil.which("wrk"):
        raise CheckError("this needs wrk; install it with `apt install wrk` or `brew install wrk`")
    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder, "store")
        measure([binary(), "ingest", *arguments.inputs, "--store", store])
        listings = {}
        for name, lines in paths(store, arguments.trace).items():
            listings[name] = Path(folder, name)
            listings[name].write_text("\n".join(lines))
        serve: list[str | Path] = [binary(), "serve", "--port=0", "--format=json", "--store", store]
        server = subprocess.Popen(serve, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        try:
            assert server.stdout
            url = json.loads(server.stdout.readline())["url"]
            each = -(-arguments.connections // len(listings))
            loads = {
                name: start_load(url, it, each, arguments.seconds, arguments.pause)
                for name, it in listings.items()
            }
            time.sleep(arguments.seconds / 4)
            measure([binary(), "ingest", arguments.inputs[0], "--store", store])
            while all(it.poll() is None for it in loads.values()) and served_snapshot(url) == 1:
                time.sleep(0.2)
            has_swapped = all(it.poll() is None for it in loads.values())
            results = {
                name: json.loads(it.communicate()[0].splitlines()[-1]) for name, it in loads.items()
            }
        finally:
            server.terminate()
            megabytes = os.wait4(server.pid, 0)[2].ru_maxrss / 1024
    print(f"{each * len(listings)} connections for {arguments.seconds} s")
    for name, it in results.items():
        times = ", ".join(f"{key} {it[key] / 1000:.1f} ms" for key in ("p50", "p99", "slowest"))
        size = f"{it['bytes'] / max(it['requests'], 1) / 1000:.1f} kB each in gzip"
        print(f"{name:14}{it['requests']:8,} requests, {it['failed']} failed, {times}, {size}")
    print(f"peak memory {megabytes:.0f} MB, {'across a' if has_swapped else 'with NO'} swap")
    is_quick = all(it["p99"] < 1000 * MOST_MILLISECONDS for it in results.values())
    has_failures = any(it["failed"] for it in results.values())
    return 0 if has_swapped and is_quick and not has_failures and megabytes < MOST_MEGABYTES else 1


if __name__ == "__main__":
    sys.exit(main())
