"""The inputs of a run, which are made once and kept, and the peers' commands for them."""

import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from checks.benchmark.timing import Command
from checks.product import ROOT, CheckError

SHARED = ROOT.parent / "shared" / "tools"
FOLDER = ROOT / ".tools" / "bench"
GENERATE = [sys.executable, "-m", "checks.benchmark.generate"]
PEERS = [sys.executable, "-m", "checks.benchmark.peers"]
MODELS, COPIES, JOBS = 4807, 11, 1_000_000


def made(name: str, command: Callable[[Path], Command]) -> Path:
    """In a process of its own: a child's peak memory starts from its parent's."""
    folder, unfinished = FOLDER / name, FOLDER / "unfinished"
    if not folder.exists():
        print(f"Making {folder.relative_to(ROOT)}", file=sys.stderr)
        shutil.rmtree(unfinished, ignore_errors=True)
        subprocess.run(command(unfinished), check=True, stdout=subprocess.DEVNULL)
        unfinished.rename(folder)
    return folder


@dataclass(frozen=True)
class Workload:
    # Copies of public projects, from ../shared. Otherwise all is from our own generator.
    is_tiled: bool

    def project(self, times: int = 1) -> Path:
        if not self.is_tiled:
            models = str(MODELS * times)
            return made(f"warehouse-{times}", lambda it: [*GENERATE, "warehouse", models, it])
        tile: Command = [sys.executable, SHARED / "tile_dbt.py", f"--copies={COPIES * times}"]
        return made(f"tiled-{times}", lambda it: [*tile, it])

    def deep(self, is_tenth: bool = False) -> Path:
        """One connected project of 30 layers, with a year of logs."""
        if not self.is_tiled:
            raise CheckError("the deep project comes from ../shared/tools/deep_dbt.py")
        name, sizes = ("deep-tenth", ["--width=16", "--jobs=1000"]) if is_tenth else ("deep", [])
        return made(name, lambda it: [sys.executable, SHARED / "deep_dbt.py", *sizes, it])

    def checkout(self) -> Path:
        project = self.project()
        write: Command = [sys.executable, "-m", "checks.benchmark.checkout", project]
        return made(f"{project.name}-checkout", lambda it: [*write, it])

    def logs(self, times: int = 1, project_times: int = 1) -> Path:
        project, jobs = self.project(project_times), str(JOBS * times)
        name = f"{project.name}-logs-{times}"
        if not self.is_tiled:
            return made(name, lambda it: [*GENERATE, "logs", jobs, it, "--project", project])
        make: Command = [sys.executable, SHARED / "audit_log.py", "make", f"--jobs={jobs}", project]
        return made(name, lambda it: [*make, it]) / "logs"

    def sqlglot(self) -> Command:
        if self.is_tiled:
            return [sys.executable, SHARED / "peer_sqlglot.py", self.project()]
        return [*PEERS, "sqlglot", self.project()]

    def duckdb(self) -> Command:
        if self.is_tiled:
            peer = SHARED / "audit_log.py"
            return [sys.executable, peer, "peer", self.project(), self.logs().parent]
        return [*PEERS, "duckdb", self.logs()]


def usual() -> Workload:
    return Workload(is_tiled=(SHARED / "tile_dbt.py").is_file())


if __name__ == "__main__":
    print(*(it.relative_to(ROOT) for it in (usual().project(), usual().logs(), usual().deep())))
