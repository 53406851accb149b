"""Consumers' queries, taken from the logs themselves and run again."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

import duckdb
from duckdb import DuckDBPyConnection

from checks.deletion.report import WINDOW
from checks.product import CheckError, Json
from fixtures.regenerate import AUDIT_LOGS

ENTRIES = """
    SELECT protopayload_auditlog.resourceName, protopayload_auditlog.metadataJson
    FROM read_parquet($files)
    WHERE "timestamp"::DATE BETWEEN $first::DATE AND $last::DATE
"""
# What consumers use and the project does not build.
OUTSIDE_THE_PROJECT = """
    CREATE SCHEMA scoring;
    CREATE SCHEMA uploads;
    CREATE TABLE uploads.branch_targets AS SELECT name AS branch_name, 9000 AS target FROM (
        VALUES ('Harbour'), ('Old Town'), ('University')
    ) AS branches(name);
"""


@dataclass(frozen=True)
class Result:
    names: tuple[str, ...] = ()
    rows: tuple[str, ...] = ()
    error: str = ""


def table_name(resource: str) -> str:
    return ".".join(resource.split("/")[1::2])


def job_sql(job: Json) -> str | None:
    query = job["jobConfig"]["queryConfig"]
    sql: str = query["query"]
    is_own = '"profile_name": "bank"' in sql
    # A script's children run with it.
    if is_own or "errorResult" in job["jobStatus"] or "parentJobName" in job["jobStats"]:
        return None
    if destination := query.get("destinationTable"):
        return f"{sql};\nselect * from {table_name(destination)}"
    return sql


def consumer_queries() -> list[str]:
    bounds = {"files": str(AUDIT_LOGS / "*.parquet"), "first": WINDOW["from"], "last": WINDOW["to"]}
    with duckdb.connect() as db:
        entries = db.execute(ENTRIES, bounds).fetchall()
    queries = set()
    for resource, text in entries:
        match json.loads(text):
            case {"jobChange": {"job": job}} if sql := job_sql(job):
                queries.add(sql)
            case {"tableDataRead": read} if "jobName" not in read:
                fields = "*" if read.get("fieldsTruncated") else ", ".join(read["fields"])
                queries.add(f"select {fields} from {table_name(resource)}")
    return sorted(queries)


def run(db: DuckDBPyConnection, sql: str) -> Result:
    db.begin()
    try:
        rows = db.execute(sql).fetchall()
        return Result(tuple(name for name, *_ in db.description), tuple(sorted(map(repr, rows))))
    except duckdb.Error as error:
        return Result(error=str(error).splitlines()[0])
    finally:
        db.rollback()


class Baseline:
    """The results of some queries on the untouched project."""

    def __init__(self, clean: DuckDBPyConnection, queries: list[str]) -> None:
        self.results = {sql: run(clean, sql) for sql in queries}
        for sql, result in self.results.items():
            if result.error:
                raise CheckError(f"this fails on the untouched project: {result.error}\n{sql}")

    def differences(self, db: DuckDBPyConnection) -> Iterator[str]:
        for sql, expected in self.results.items():
            if (result := run(db, sql)) != expected:
                yield f"{result.error or 'another result'}: {' '.join(sql.split())}"
