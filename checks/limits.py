"""Large SQL resolves, and what is past docs/limits.md is refused, within a cap on memory."""

import argparse
import gzip
import json
import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import duckdb

from checks.product import binary, run_in_scratch

MB = 1 << 20
# Resident memory cannot be capped, so it is measured, and data is capped well above it.
MOST_RESIDENT, MOST_DATA = 400 * MB, 4096 * MB
MOST_RESIDENT_FOR_SQL = 1000 * MB
# This only ends a hang. An unoptimised binary on a busy machine must stay far below it.
MOST_CPU_SECONDS = 600
ROW = '{"time": "2026-03-01T12:00:00Z", "user": "analyst", "sql": "select a from t"}\n'


@dataclass(frozen=True)
class Case:
    file: str
    write: Callable[[Path], object]
    # Part of the message. It is a refusal, or a diagnostic that makes the node unknown.
    # Without one, the file must be ingested with no error.
    message: str | None
    most_resident: int = MOST_RESIDENT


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


def joined(count: int, item: Callable[[int], str]) -> str:
    return ", ".join(map(item, range(count)))


def in_list() -> str:
    return "select a from t where a in (" + "1," * 7_500_000 + "1)"


def values() -> str:
    return "select a from (values " + "(1,'a')," * 1_900_000 + "(1,'a')) v (a, b)"


def lateral_aliases() -> str:
    return f"select 0 as a0, {joined(4000, lambda n: f'a{n} + c{n} as a{n + 1}')} from t"


def growing_ctes() -> str:
    ctes = joined(3000, lambda n: f"x{n + 1} as (select *, a{n} + 1 as a{n + 1} from x{n})")
    return f"with x0 as (select 0 as a0), {ctes} select * from x3000"


def deep_names() -> str:
    names = joined(100_000, lambda n: f"c{n}")
    return "select (" * 900 + f"select coalesce({names})" + " from t)" * 900 + " from t"


def wide_window() -> str:
    calls = joined(4000, lambda n: f"rank() over w as r{n}")
    return f"select {calls} from t window w as (order by {joined(4000, lambda n: f'c{n}')})"


def large_sql(file: str, make: Callable[[], str], message: str | None) -> Case:
    return Case(file, text(make), message, MOST_RESIDENT_FOR_SQL)


def as_log(sql: str) -> str:
    return ROW.replace("select a from t", sql)


def eight_files(path: Path) -> None:
    path.mkdir()
    for number in range(8):
        (path / f"m{number}.sql").write_text(lateral_aliases())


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
    large_sql("in.sql", in_list, None),
    large_sql("in/manifest.json", lambda: manifest(in_list()), None),
    large_sql("in.jsonl", lambda: as_log(in_list()), None),
    large_sql("values.sql", values, None),
    large_sql("or.sql", lambda: VIEW + "a = 1 or " * 70_000 + "true as b from t", None),
    large_sql("ors.sql", lambda: VIEW + "a = 1 or " * 1_600_000 + "true", "300000 tokens"),
    large_sql("unions.sql", lambda: VIEW + "1 union select " * 1_000_000 + "1", "300000 tokens"),
    large_sql("statements.sql", lambda: "select 1;" * 1_600_000, "100000 semicolons"),
    large_sql("joins.sql", lambda: VIEW + "1 from t" + " join t" * 10_000, "1000 deep"),
    large_sql("aliases.sql", lateral_aliases, "too complex"),
    large_sql("ctes.sql", growing_ctes, "too complex"),
    large_sql("names.sql", deep_names, "too complex"),
    large_sql("window.sql", wide_window, "too complex"),
    Case("eight", eight_files, "too complex", MOST_RESIDENT_FOR_SQL),
)
# Each takes an unoptimised binary many seconds, and a quicker case meets the same limit.
SLOW = {
    "long.sql",
    "in/manifest.json",
    "in.jsonl",
    "values.sql",
    "ors.sql",
    "names.sql",
    "window.sql",
    "eight",
}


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
    command: list[str | Path] = [binary(), "ingest", case.file, "--dialect=snowflake"]
    if case.message is not None:
        command.append("--strict")
    with (folder / "said").open("w+") as said:
        process = subprocess.Popen(command, cwd=folder, stdout=said, stderr=said, preexec_fn=cap)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    message, resident = (folder / "said").read_text(), usage.ru_maxrss * 1024
    print(
        f"{case.file:26} {usage.ru_utime + usage.ru_stime:5.2f} CPU-seconds {resident // MB:4} MB"
    )
    if case.message is None:
        is_right = process.returncode == 0 and "error[" not in message
    else:
        is_refused = process.returncode in (1, 2) and not (folder / ".lineage").exists()
        is_right = is_refused and case.message in message and len(message) <= 8000
    if not is_right:
        return f"{case.file}: it exited {process.returncode}, and said {message[:1000]}"
    if resident > case.most_resident:
        return f"{case.file}: it took over {case.most_resident // MB} MB"
    return None


def problems(cases: list[Case], folder: Path) -> list[str]:
    def run(case: Case) -> str | None:
        with tempfile.TemporaryDirectory(dir=folder) as own:
            return problem(case, Path(own))

    return [found for case in cases if (found := run(case))]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="leave out the slowest cases")
    left_out = SLOW if parser.parse_args().quick else set()
    check = partial(problems, [case for case in CASES if case.file not in left_out])
    return run_in_scratch("limits", check, "each was resolved or refused within the caps")


if __name__ == "__main__":
    sys.exit(main())
