"""Run a known workload on PostgreSQL, ingest its logs, and compare `lineage usage` with it."""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import duckdb

from checks import product
from checks.postgres import running
from checks.postgres_logs import client, workload
from checks.postgres_logs.workload import PROJECT, SECRET, Counts
from checks.product import CheckError, CrashError

# Each setting, with what shows that it logged the extended protocol in its own way.
SETTINGS = {
    "log_statement=all": ('"execute <unnamed>: ', '"execute _pg'),
    "log_min_duration_statement=0": ("ms  parse <unnamed>: ", "ms  bind _pg", "ms  execute _pg"),
}


def miscounts(store: Path) -> Iterator[str]:
    expected = workload.expected()
    actual = {
        f"{row['id'].rpartition('.')[2]}.{row['column']}": counts
        for row in product.ask("usage", "--store", store)["columns"]
        if any(counts := Counts(row["reads"], row["star_reads"], row["users"]))
    }
    for column in sorted(expected.keys() | actual.keys()):
        if expected.get(column) != actual.get(column):
            yield f"{column}: expected {expected.get(column)}, got {actual.get(column)}"


def decoded(file: Path) -> str:
    """Compression would hide a value from a search of the bytes alone."""
    content = file.read_bytes()
    text = content.decode(errors="replace")
    if content.startswith(b"PAR1"):
        with duckdb.connect() as db:
            text += repr(db.execute("from read_parquet(?)", [str(file)]).fetchall())
    return text


def leaks(store: Path) -> Iterator[str]:
    texts = {file: decoded(file) for file in sorted(store.rglob("*")) if file.is_file()}
    if not any("exporter" in text for text in texts.values()):
        raise CheckError("no user's name is found in the store, so a secret would not be either")
    for file, text in texts.items():
        if SECRET in text:
            yield f"the secret is in {file.relative_to(store)}"


def check(folder: Path, setting: str) -> bool:
    with running(folder, setting) as postgres:
        client.run(postgres)
    for log in postgres.logs:
        for sign in (SECRET, *SETTINGS[setting]):
            if sign not in log.read_text():
                raise CheckError(f"with {setting}, {log.name} lacks `{sign}`")
    csv, json = postgres.logs
    # The files of each run of `lineage ingest`.
    trials = {
        "csvlog": [[csv]],
        "jsonlog": [[json]],
        "both at once": [[csv, json]],
        "one after the other": [[json], [csv]],
    }
    passed = True
    for number, (title, runs) in enumerate(trials.items()):
        store = folder / f"store-{number}"
        product.ask("ingest", PROJECT, "--dialect", "postgres", "--store", store)
        for files in runs:
            product.ask("ingest", *files, "--store", store)
        problems = [*miscounts(store), *leaks(store)]
        print(f"{'FAILED' if problems else 'ok':6}  {setting}, {title}")
        for problem in problems:
            print(f"        {problem}")
        passed &= not problems
    return passed


def main() -> int:
    passed = True
    try:
        product.binary()
        for setting in SETTINGS:
            with tempfile.TemporaryDirectory(prefix="postgres-") as directory:
                passed &= check(Path(directory), setting)
    except (CheckError, CrashError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    print(f"passed: {len(workload.expected())} columns read" if passed else "FAILED")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
