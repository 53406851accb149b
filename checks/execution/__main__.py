"""Run queries in DuckDB, and fail where they behave as their lineage says they cannot."""

import argparse
import multiprocessing
import os
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from checks import product
from checks.execution import summary
from checks.execution.cases import check_cases
from checks.execution.demo import check_demo
from checks.execution.findings import Kind, Report
from checks.execution.generated import check_generated, shrink

SUITES = ("demo", "cases", "generated")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m checks.execution", description=__doc__)
    add = parser.add_argument
    add("--suite", action="append", choices=SUITES, help="run only this; can be repeated")
    add("--seed", type=int, default=1, help="for queries and rows (default: 1)")
    add("--count", type=int, default=2000, help="how many queries to generate (default: 2000)")
    add("--query", type=int, action="append", help="check only this generated query")
    add("--shrink", type=int, default=3, help="failures of each kind to shrink (default: 3)")
    add("--jobs", type=int, default=os.cpu_count(), help="processes (default: one for each core)")
    return parser.parse_args()


def run(args: argparse.Namespace, pool: ProcessPoolExecutor) -> dict[str, list[Report]]:
    wanted = ["generated"] if args.query else args.suite or SUITES
    whole = {"demo": partial(check_demo), "cases": partial(check_cases, args.seed)}
    started = {suite: pool.submit(check) for suite, check in whole.items() if suite in wanted}
    numbers = args.query or range(args.count if "generated" in wanted else 0)
    pending = pool.map(partial(check_generated, args.seed), numbers, chunksize=10)
    suites = {suite: future.result() for suite, future in started.items()}
    generated = dict(zip(numbers, pending, strict=True))

    seen: Counter[Kind] = Counter()
    shrinking = {}
    for number, report in generated.items():
        for failure in report.findings.failures[:1]:
            seen[failure.kind] += 1
            if seen[failure.kind] <= args.shrink:
                shrinking[number] = pool.submit(shrink, args.seed, number, report)
    for number, future in shrinking.items():
        small = future.result()
        small.findings.counts = generated[number].findings.counts
        generated[number] = small
    if "generated" in wanted:
        suites["generated"] = list(generated.values())
    return suites


def main() -> int:
    args = parse_arguments()
    try:
        product.binary()
        # DuckDB's threads do not survive a fork.
        with ProcessPoolExecutor(args.jobs, multiprocessing.get_context("spawn")) as pool:
            try:
                suites = run(args, pool)
            finally:
                pool.shutdown(cancel_futures=True)
    except (product.CheckError, product.CrashError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    passed = [summary.show(suite, reports) for suite, reports in suites.items()]
    print("passed" if all(passed) else "FAILED")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
