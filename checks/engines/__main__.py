"""Run generated queries in each dialect's engine, and fail where lineage misses a dependency."""

import argparse
import sys
import tempfile
from collections import Counter
from dataclasses import astuple
from pathlib import Path

from checks import product
from checks.engines.dialects import DIALECTS, Dialect
from checks.engines.examine import examine
from checks.engines.runners import ENGINES
from checks.execution.summary import ENOUGH_QUERIES, show_failures

# The least share of claims that changing the source must bear out.
FLOOR = 0.5


def check(dialect: Dialect, seed: int, numbers: list[int]) -> bool:
    counts, failed = Counter[str](), 0
    with tempfile.TemporaryDirectory() as folder, ENGINES[dialect.name](Path(folder)) as engine:
        for number in numbers:
            report = examine(dialect, engine, seed, number)
            counts += report.findings.counts
            if report.findings.failures:
                failed += 1
                show_failures(report)
    share = counts["claims witnessed"] / max(counts["claims tried"], 1)
    print(
        f"{dialect.name}: {failed} of {len(numbers)} queries failed, in {counts['runs']} runs; "
        f"{counts['independences tested']} independences tested; {share:.0%} of claims witnessed"
    )
    forms = [form for it in astuple(dialect) if isinstance(it, tuple) for form in it]
    shortfalls = [f"no query used {it}" for it in forms if not counts[f"form {it}"]]
    shortfalls += [f"under {FLOOR:.0%} of claims were witnessed"] * (share < FLOOR)
    if len(numbers) < ENOUGH_QUERIES:
        return not failed
    print("".join(f"FAIL {dialect.name}: {it}\n" for it in shortfalls), end="")
    return not failed and not shortfalls


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m checks.engines", description=__doc__)
    add = parser.add_argument
    add("--dialect", action="append", choices=DIALECTS, help="check only this; can be repeated")
    add("--seed", type=int, default=1, help="for queries and rows (default: 1)")
    add("--count", type=int, default=ENOUGH_QUERIES, help="queries for each engine (default: 1000)")
    add("--query", type=int, action="append", help="check only this query")
    args = parser.parse_args()
    numbers = args.query or list(range(args.count))
    try:
        passed = [check(DIALECTS[it], args.seed, numbers) for it in args.dialect or DIALECTS]
    except (product.CheckError, product.CrashError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    print("passed" if all(passed) else "FAILED")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
