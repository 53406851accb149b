"""Past each limit of docs/limits.md, the refusal is clear, under a cap on memory and CPU time."""

import gzip
import json
import multiprocessing
import os
import resource
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import duckdb

from checks.product import binary, run_in_scratch

MB = 1 << 20
# Resident memory cannot be capped, so it is measured, and data is capped well above it.
MOST_RESIDENT, MOST_DATA, MOST_CPU_SECONDS = 400 * MB, 4096 * MB, 30
ROW = '{"time": "2026-03-01T12:00:00Z", "user": "analyst", "sql": "select a from t"}\n'


@dataclass(frozen=True)
class Case:
    file: str
    write: Callable[[Path], object]
    # Part of the message. It is a refusal, or a diagnostic that makes the node unknown.
    message: str


def text(make: Callable[[], str]) -> Callable[[Path], object]:
    return lambda path: path.write_text(make())


def sparse(start: str, length: int) -> Callable[[Path], object]:
    def write(path: Path) -> None:
        path.write_text(start)
        os.truncate(path, length)

    return write


def manifest(sql: str) -> str:
    node = {"resource_type": "model", "name": "m", "compiled_code": sql}
    return json.dumps(
        {"metadata": {"dbt_schema_version": "dbt/manifest/v12.json"}, "nodes": {"model.p.m": node}}
    )


def aliases() -> str:
    levels = (f"  a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 10)}]" for n in range(12))
    return "\n".join(["- dashboard: d", "  a0: &a0 x", *levels])


def gzip_bomb(path: Path) -> None:
    path.write_bytes(gzip.compress(ROW.encode()) + gzip.compress(b" " * MB + b"\n") * 10_000)


def parquet_bomb(path: Path) -> None:
    rows = f"select now() as time, 'a' as user, i || repeat(' ', {MB}) as sql from range(120) r(i)"
    duckdb.execute(f"copy ({rows}) to '{path}' (compression zstd, dictionary_size_limit 1)")


VIEW = "create view v as select "
CASES = (
    Case("huge.sql", sparse("select 1", 100_000 * MB), "longer than 64 MB"),
    Case("long.sql", text(lambda: VIEW + "1," * (9 * MB) + "1"), "longer than 16 MB"),
    Case("long/manifest.json", text(lambda: manifest("select " + "1," * (9 * MB))), "than 16 MB"),
    Case("deep.sql", text(lambda: VIEW + "(" * 100_000 + "1" + ")" * 100_000), "deep"),
    Case("huge.view.lkml", sparse("view: v {}", 100_000 * MB), "longer than 64 MB"),
    Case("deep.view.lkml", text(lambda: "view: v {" * 1_000_000), "64 deep"),
    Case("deep.dashboard.lookml", text(lambda: "- " * 1_000_000 + "x"), "64 deep"),
    Case("aliases.dashboard.lookml", text(aliases), "aliases expand"),
    Case("huge/manifest.json", sparse(manifest(""), 100_000 * MB), "longer than 4 GB"),
    Case("line.jsonl", sparse(ROW * 1000, 100_000 * MB), "longer than 64 MB"),
    Case("line.csv", sparse("time,user,sql\n", 1000 * MB), "longer than 64 MB"),
    Case("bomb.jsonl.gz", gzip_bomb, "500 times its size"),
    Case("bomb.parquet", parquet_bomb, "500 times its size"),
)


def cap() -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_DATA, MOST_DATA))
    resource.setrlimit(resource.RLIMIT_CPU, (MOST_CPU_SECONDS, MOST_CPU_SECONDS))


def problem(case: Case, folder: Path) -> str | None:
    (folder / case.file).parent.mkdir(exist_ok=True)
    # In a process of its own, since a child's peak memory starts from its parent's.
    writer = multiprocessing.get_context("fork").Process(
        target=case.write, args=[folder / case.file]
    )
    writer.start()
    writer.join()
    command: list[str | Path] = [binary(), "ingest", case.file, "--dialect=postgres", "--strict"]
    with (folder / "said").open("w+") as said:
        process = subprocess.Popen(command, cwd=folder, stdout=said, stderr=said, preexec_fn=cap)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    (folder / case.file).unlink()
    message, resident = (folder / "said").read_text(), usage.ru_maxrss * 1024
    print(
        f"{case.file:26} {usage.ru_utime + usage.ru_stime:5.2f} CPU-seconds {resident // MB:4} MB"
    )
    if process.returncode not in (1, 2) or case.message not in message or len(message) > 4000:
        return f"{case.file}: it exited {process.returncode}, and said {message[:1000]}"
    if (folder / ".lineage").exists() or resident > MOST_RESIDENT:
        return f"{case.file}: it published something, or took over {MOST_RESIDENT // MB} MB"
    return None


def problems(folder: Path) -> list[str]:
    return [found for case in CASES if (found := problem(case, folder))]


if __name__ == "__main__":
    sys.exit(run_in_scratch("limits", problems, "each was refused within the caps"))
