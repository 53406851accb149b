"""Take a key or an event out of seeded projects in DuckDB, and hold `impact` to what changes."""

import argparse
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from random import Random

import duckdb

from checks import product
from checks.events.projects import (
    KEYS,
    LABELS,
    MAP_KEYS,
    SOURCES,
    Generator,
    Row,
    event_rows,
    inserts,
)
from checks.product import CheckError, CrashError
from checks.verdict import show

# An answer that left nothing out would miss nothing, so it must be at most this share of the whole.
LARGEST_SHARE = {"keys": 0.85, "rows": 0.96}

Tables = dict[str, Counter[str]]


def build(database: duckdb.DuckDBPyConnection, models: dict[str, str], events: list[Row]) -> Tables:
    database.execute("delete from events; delete from users;" + inserts(events))
    for name, sql in models.items():
        database.execute(f"create or replace table {name} as {sql}")
    return {
        name: Counter(map(repr, database.execute(f"from {name}").fetchall())) for name in models
    }


def without(value: object, path: list[str]) -> object:
    if isinstance(value, list):
        return [without(it, path) for it in value]
    if not isinstance(value, dict):
        return value
    return {
        key: without(it, path[1:]) if key == path[0] else it
        for key, it in value.items()
        if [key] != path
    }


def changes(random: Random, events: list[Row]) -> list[tuple[str, list[str], list[str], list[Row]]]:
    """Each change's kind, its flags, those of a change to the whole, and the rows after it."""
    found = []
    for key in random.sample(KEYS, 2):
        rows: list[Row] = []
        for id, name, channel, payload, tags in events:
            left = without(payload, key.split("."))
            assert isinstance(left, dict)
            rows.append((id, name, channel, left, tags))
        found.append(("keys", ["-c", f"payload.{key}"], ["-c", "payload", "--redefine"], rows))
    key = random.choice(MAP_KEYS)
    rows = [(*it[:4], {k: v for k, v in it[4].items() if k != key}) for it in events]
    found.append(("keys", ["-c", f"tags.{key}"], ["-c", "tags", "--redefine"], rows))
    one, two, three = random.sample(LABELS, 3)
    predicates = {
        f"name = '{one}'": [it for it in events if it[1] != one],
        f"name in ('{two}', '{three}') and channel = '{one}'": [
            it for it in events if not (it[1] in (two, three) and it[2] == one)
        ],
        f"name = '{two}' or channel = '{two}'": [it for it in events if two not in it[1:3]],
    }
    chosen = [next(iter(predicates)), random.choice(list(predicates)[1:])]
    return found + [("rows", ["--rows", it], ["--redefine"], predicates[it]) for it in chosen]


def affected(store: Path, flags: list[str]) -> set[str]:
    try:
        answer = product.ask("impact", "-m", "events", *flags, "--store", store)
    except CrashError as error:
        # This refusal says that nothing can be reading the key.
        if "names the key" not in str(error):
            raise
        return set()
    return {it["id"].rpartition(".")[2] for it in answer["affected"]}


def trial(seed: int) -> tuple[Counter[str], list[str]]:
    random = Random(seed)
    models, events = Generator(random).project(), event_rows(random)
    counts: Counter[str] = Counter()
    problems = []
    with (
        tempfile.TemporaryDirectory(prefix="events-") as directory,
        duckdb.connect(config={"threads": 1}) as database,
    ):
        script, store = Path(directory, "project.sql"), Path(directory, "store")
        script.write_text(
            SOURCES + "".join(f"create table {name} as {sql};\n" for name, sql in models.items())
        )
        database.execute(SOURCES + "pragma disable_optimizer")
        try:
            before = build(database, models, events)
        except duckdb.Error as error:
            raise CheckError(f"--seed {seed} makes SQL that DuckDB refuses: {error}") from error
        if (
            product.run(
                "ingest", script, "--dialect", "duckdb", "--strict", "--store", store
            ).returncode
            != 0
        ):
            problems.append(f"--seed {seed}: some of its SQL is not resolved")
        wholes: dict[str, set[str]] = {}
        for kind, flags, whole, rows in changes(random, events):
            listed, after = affected(store, flags), build(database, models, rows)
            changed = {name for name in models if before[name] != after[name]}
            if " ".join(whole) not in wholes:
                wholes[" ".join(whole)] = affected(store, whole)
            counts.update(
                {
                    f"{kind} asked": 1,
                    f"{kind} listed": len(listed),
                    f"{kind} changed": len(changed),
                    f"{kind} whole": len(wholes[" ".join(whole)]),
                }
            )
            problems += [
                f"--seed {seed}: {' '.join(flags)} leaves out {name}, which changes: {models[name]}"
                for name in sorted(changed - listed)[:1]
            ]
    return counts, problems


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=1000, help="how many projects")
    parser.add_argument("--seed", type=int, default=0, help="the first project's seed")
    options = parser.parse_args()
    try:
        with ProcessPoolExecutor() as pool:
            results = list(pool.map(trial, range(options.seed, options.seed + options.count)))
    except (CheckError, CrashError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    counts = sum((it for it, _ in results), Counter[str]())
    passed = [
        show(
            f"{options.count} projects: no table that `impact` left out changes",
            (it for _, own in results for it in own),
        )
    ]
    for kind, largest in LARGEST_SHARE.items():
        asked, listed, changed, whole = (
            counts[f"{kind} {it}"] for it in ("asked", "listed", "changed", "whole")
        )
        title = f"{asked} changes to {kind} list {listed} tables, of which {changed} change"
        title += f"; those to the whole list {whole}"
        is_too_large = options.count >= 30 and listed > largest * whole
        passed.append(show(title, [f"that is more than {largest:.0%}"] if is_too_large else []))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
