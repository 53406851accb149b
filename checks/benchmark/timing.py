"""Measure whole processes."""

import os
import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from checks.product import CheckError

Command = list[str | Path]


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float
    cpu_seconds: float


def measure(command: Command, stdin: Path | None = None, accepted: tuple[int, ...] = (0,)) -> Cost:
    with (stdin or Path(os.devnull)).open() as given:
        start = time.perf_counter()
        process = subprocess.Popen(
            command, stdin=given, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in accepted:
        raise CheckError(f"`{' '.join(map(str, command))}` exited {process.returncode}")
    return Cost(seconds, usage.ru_maxrss / 1024, usage.ru_utime + usage.ru_stime)


def median_seconds(costs: list[Cost]) -> float:
    return statistics.median(cost.seconds for cost in costs)


def typical(costs: list[Cost]) -> Cost:
    """The median times, and the most memory."""
    cpu_seconds = statistics.median(cost.cpu_seconds for cost in costs)
    return Cost(median_seconds(costs), max(cost.megabytes for cost in costs), cpu_seconds)


def side_by_side(runs: int, *jobs: Callable[[], Cost]) -> list[Cost]:
    """The jobs take turns, so that a slow minute of the machine slows them all."""
    rounds = [[job() for job in jobs] for _ in range(runs)]
    return [typical(list(costs)) for costs in zip(*rounds, strict=True)]
