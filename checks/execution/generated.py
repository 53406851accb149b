"""Check generated queries, and shrink those that fail."""

import functools
import itertools
import random
from collections import Counter
from dataclasses import replace

import duckdb

from checks.execution.engine import Database, Result
from checks.execution.examine import examine
from checks.execution.findings import Failure, Findings, Report
from checks.execution.generate.model import KEY, TABLES
from checks.execution.generate.queries import Generated, generate
from checks.execution.subject import Subject
from checks.execution.tables import Table, Type

ROWS = 7
DATA_SETS = 4
# Comparing larger results costs time and shows nothing more.
MOST_ROWS = 400
MOST_SHRINKING_RUNS = 400


@functools.cache
def database(seed: int, data_set: int) -> Database:
    rng = random.Random(f"{seed} {data_set}")
    tables = []
    for name, columns in TABLES.items():
        fields = tuple((column, Type.of(duckdb.sqltype(shape.value))) for column, shape in columns)
        tables.append(Table(name, Type(fields=fields), [], KEY).filled(rng, ROWS))
    return Database(tables)


def subject(seed: int, number: int, query: Generated) -> Subject:
    return Subject(query.sql, database(seed, number % DATA_SETS), query.tables)


def accepted(seed: int, number: int) -> tuple[Generated, int]:
    """The first query of a numbered series that DuckDB runs, and how many came before it."""
    for attempt in itertools.count():
        query = generate(f"{seed} {number} {attempt}")
        outcome = subject(seed, number, query).database.run(query.sql)
        if query.tables and isinstance(outcome, Result) and len(outcome.rows) <= MOST_ROWS:
            break
    return query, attempt


def check_generated(seed: int, number: int) -> Report:
    query, discarded = accepted(seed, number)
    findings = examine(subject(seed, number, query))
    findings.counts += Counter(f"construct {construct}" for construct in query.constructs)
    findings.counts["queries discarded"] += discarded
    return Report(f"--seed {seed} --query {number}", query.sql, findings)


def shrink(seed: int, number: int, report: Report) -> Report:
    """A shorter query that shows the report's first failure."""
    best, _ = accepted(seed, number)
    failure = report.findings.failures[0]
    tried = {best.sql}

    def recurrence(query: Generated) -> Failure | None:
        tried.add(query.sql)
        found = examine(replace(subject(seed, number, query), only=failure.source)).failures
        alike = (new for new in found if (new.kind, new.source) == (failure.kind, failure.source))
        return next(alike, None)

    while True:
        for query in map(generate, best.tree.simpler()):
            is_new = len(query.sql) < len(best.sql) and query.sql not in tried
            if is_new and len(tried) < MOST_SHRINKING_RUNS and (again := recurrence(query)):
                best, failure = query, again
                break
        else:
            return Report(report.label, best.sql, Findings([failure]))
