"""Measure whole processes."""

import os
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from checks.product import CheckError


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float


def measure(
    command: list[str | Path], stdin: Path = Path(os.devnull), accepted: tuple[int, ...] = (0,)
) -> Cost:
    with stdin.open() as given:
        start = time.perf_counter()
        process = subprocess.Popen(
            command, stdin=given, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in accepted:
        raise CheckError(f"{command[0]} exited {process.returncode}")
    return Cost(seconds, usage.ru_maxrss / 1024)


def median_seconds(costs: list[Cost]) -> float:
    return statistics.median(cost.seconds for cost in costs)
