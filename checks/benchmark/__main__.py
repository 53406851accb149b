"""Time each job beside its peer, and print the tables of docs/performance.md.

Exits 1 if a target is missed.
"""

import argparse
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

from checks.benchmark.jobs import Jobs, Row
from checks.benchmark.timing import Cost
from checks.benchmark.workload import Workload, usual

JOBS = (
    "first_ingest",
    "trace",
    "second_ingest",
    "logs",
    "removal",
    "more_models",
    "more_jobs",
)
DEEP, FLOOR = "deep", "parser_floor"
WIDTHS = (30, 18, 34, 14, 28)


def line(*cells: str) -> str:
    return "| " + " | ".join(it.ljust(own) for it, own in zip(cells, WIDTHS, strict=True)) + " |"


def cost(it: Cost) -> str:
    time = f"{it.seconds:.2f} s" if it.seconds >= 0.1 else f"{1000 * it.seconds:.0f} ms"
    return f"{time}, {it.megabytes:,.0f} MB"


def cells(row: Row, is_share: bool) -> tuple[str, ...]:
    ratio = row.theirs.seconds / row.own.seconds
    result, target = f"{ratio:.1f}x as fast", f"{row.times:g}x"
    if is_share or row.times < 1:
        result, target = f"{1 / ratio:.2f}x as long", f"{1 / row.times:g}x at most"
    if row.most_megabytes:
        target += f", under {row.most_megabytes:,.0f} MB"
    verdict = f"{target}: {'met' if row.is_met() else 'MISSED'}"
    return row.job, cost(row.own), f"{row.peer}: {cost(row.theirs)}", result, verdict


def table(rows: Iterable[Row], is_share: bool) -> bool:
    """It says whether every target is met."""
    print(line("Job", "lineage", "Beside", "Result", "Target"))
    print(line(*("-" * width for width in WIDTHS)))
    is_met = True
    for row in rows:
        print(line(*cells(row, is_share)), flush=True)
        is_met &= row.is_met()
    return is_met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--only", nargs="+", choices=(*JOBS, DEEP, FLOOR), default=(*JOBS, DEEP, FLOOR)
    )
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--generated", action="store_true", help="leave ../shared alone")
    given = parser.parse_args()
    workload = Workload(is_tiled=False) if given.generated else usual()
    with tempfile.TemporaryDirectory() as folder:
        jobs = Jobs(workload, Path(folder), given.runs)
        print(f"{jobs.survey['models']:,} {'tiled' if workload.is_tiled else 'generated'} models\n")
        rows = (row for name in JOBS if name in given.only for row in getattr(jobs, name)())
        is_met = table(rows, is_share=False)
        if DEEP in given.only and workload.is_tiled:
            print("\nThe deep project, with a year of logs\n")
            is_met &= table(jobs.deep(), is_share=True)
        elif DEEP in given.only:
            print("\nThe deep project is not timed, since it comes from ../shared.")
        if FLOOR in given.only:
            floor, own = jobs.parser_floor(), jobs.full_ingest().cpu_seconds
            print(f"\nAn ingest takes {own:.2f} CPU-seconds, and sqlparser alone {floor:.2f}.")
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
