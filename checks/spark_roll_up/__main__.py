# mypy: disable-error-code="import-not-found"
"""Roll the demo's logs and some awkward entries up, and require the answers of the raw logs."""

import json
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from pyspark.sql import SparkSession

from checks import product
from checks.product import ROOT, CheckError, Json
from checks.spark_roll_up import answers, awkward, cluster
from checks.spark_roll_up.entries import Entry, as_analytics_row, as_log_entry, as_sink_row
from ingest import roll_up_spark

DEMO = ROOT / "fixtures" / "bank"


def write_lines(path: Path, envelope: Callable[[Entry], Json], entries: list[Entry]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(envelope(entry)) + "\n" for entry in entries))


def write_awkward(spark: SparkSession, folder: Path) -> list[Path]:
    """Deal the entries out to the three envelopes, so that a job's entries lie in several."""
    entries = [entry for case in awkward.CASES for entry in case.logged()]
    write_lines(folder / "json" / "12:00:00_12:59:59_S0.json", as_log_entry, entries[0::3])
    write_lines(folder / "json" / "analytics.jsonl", as_analytics_row, entries[1::3])
    write_lines(folder / "sink.jsonl", as_sink_row, entries[2::3])
    rows = spark.read.json(str(folder / "sink.jsonl"))
    rows = rows.withColumn("timestamp", rows["timestamp"].cast("timestamp"))
    rows.write.parquet(str(folder / "sink"))
    return [folder / "json", folder / "sink"]


def roll_up(logs: list[Path], first: str, last: str, output: Path) -> None:
    days = ["--first-day", first, "--last-day", last]
    if roll_up_spark.main([*map(str, logs), *days, "-o", str(output)]) != 0:
        raise CheckError("the Spark job failed")


def wrong_rows(rows: list[Json]) -> list[str]:
    text = json.dumps(rows, default=str)
    found = [f"{secret} reached the roll-up" for secret in awkward.SECRETS if secret in text]
    for case in awkward.CASES:
        own = sorted((r for r in rows if r["user"] == case.user), key=lambda r: r["last_start"])
        if len(own) != len(case.rows):
            found.append(f"{case.name}: expected {len(case.rows)} rows, got {own}")
            continue
        for row, expected in zip(own, case.rows, strict=True):
            if (actual := {key: row[key] for key in expected}) != expected:
                found.append(f"{case.name}: expected {expected}, got {actual}")
    return found


def wrong_answers(folder: Path, logs: list[Path], whole: Path, day: Path) -> list[str]:
    target, store = DEMO / "target", folder / "rolled-store"
    raw = answers.after_ingesting(folder / "raw-store", target, *logs)
    # Two empty answers would agree.
    found = [f"raw logs: {key} is empty" for key in raw if not raw[key]]
    first = answers.after_ingesting(store, target, whole)
    found += answers.differences("rolled up", raw, first)
    copy = shutil.copytree(whole, folder / "copy")
    for what, path in (("again", whole), ("a newer roll-up", day), ("then the older", copy)):
        found += answers.differences(what, first, answers.after_ingesting(store, path))
    product.ask("ingest", target, day, "--store", folder / "day-store")
    alone = answers.ask(folder / "day-store", answers.ONE_DAY)
    return found + answers.differences("one day alone", {key: raw[key] for key in alone}, alone)


def problems(folder: Path) -> list[str]:
    product.binary()
    whole, day = folder / "whole", folder / "day"
    with cluster.two_executors(folder) as spark:
        logs = [DEMO / "audit_logs", *write_awkward(spark, folder / "awkward")]
        roll_up(logs, "2025-01-01", "2025-12-31", whole)
        roll_up(logs, awkward.DAY, awkward.DAY, day)
        rows = [row.asDict(recursive=True) for row in spark.read.parquet(str(whole)).collect()]
    executors = cluster.executors_that_wrote(folder)
    if len(executors) != 2:
        raise CheckError(f"two executors should have written the roll-up, not {sorted(executors)}")
    return wrong_rows(rows) + wrong_answers(folder, logs, whole, day)


def main() -> int:
    passed = f"the demo's logs and {len(awkward.CASES)} awkward cases, on two executors"
    return product.run_in_scratch("spark-roll-up", problems, passed)


if __name__ == "__main__":
    sys.exit(main())
