"""Time each command on projects of extreme shapes, at their usual size and at four times that.

Work that is quadratic would grow sixteen times. Exits 1 if time or output grows eight times.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from checks.benchmark.generate.shapes import SHAPES
from checks.benchmark.timing import Command, measure, side_by_side
from checks.benchmark.workload import GENERATE
from checks.product import binary

LARGER = 4
MOST_GROWTH = 8
LOGGED_JOBS = 3000
QUESTIONS = (
    "-m first+ -c c0",
    "-m +last -c c0",
    "-m +last -c c0 --follow rows",
    "-m first+ -c c0 --format json",
    "-m first+",
    "impact -m first -c c0",
    "impact -m first -c c0 --redefine",
    "impact -m first -c c0 --rename other",
    "impact -m first",
    "usage -m first",
    "stale --days 28",
    "stale --days 28 --format json",
    "stale --days 28 --why -m first -c c0",
    "check",
    "export --format json",
)


def costs(shape: str, size: int, folder: Path) -> dict[str, tuple[float, int]]:
    """Each command's seconds, and the bytes that it writes."""
    project, other, logs, store = (folder / it for it in ("project", "other", "logs", "store"))
    subprocess.run([*GENERATE, shape, str(size), project], check=True)
    subprocess.run([*GENERATE, shape, str(size), other, "--seed=1"], check=True)
    subprocess.run([*GENERATE, "logs", str(LOGGED_JOBS), logs, "--project", project], check=True)

    def first_ingest() -> float:
        shutil.rmtree(store, ignore_errors=True)
        return measure([binary(), "ingest", project, "--store", store]).seconds

    found = {"ingest": (min(first_ingest() for _ in range(3)), 1)}
    measure([binary(), "ingest", logs, "--store", store])
    commands: dict[str, Command] = {it: [*it.split()] for it in QUESTIONS}
    commands["diff"] = ["diff", project, other]
    for name, words in commands.items():
        command: Command = [binary(), *words, "--store", store, "-o", folder / "answer"]
        [cost] = side_by_side(3, partial(measure, command))
        found[name] = (cost.seconds, (folder / "answer").stat().st_size)
    return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SHAPES, default=SHAPES)
    is_linear = True
    for shape in parser.parse_args().only:
        size = SHAPES[shape][1]
        with tempfile.TemporaryDirectory() as folder:
            usual, larger = (
                costs(shape, it, Path(folder, str(it))) for it in (size, LARGER * size)
            )
        print(f"\n{f'{shape} of {size:,}':40}{'time':>9}{'its growth':>12}{'output growth':>15}")
        for name, (seconds, length) in usual.items():
            growth = (larger[name][0] / seconds, larger[name][1] / length)
            verdict = "" if max(growth) < MOST_GROWTH else "  TOO MUCH"
            print(f"{name:40}{1000 * seconds:6.0f} ms{growth[0]:11.1f}x{growth[1]:14.1f}x{verdict}")
            is_linear &= not verdict
    return 0 if is_linear else 1


if __name__ == "__main__":
    sys.exit(main())
