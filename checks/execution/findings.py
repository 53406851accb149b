"""What checking a query turns up."""

from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum


class Kind(StrEnum):
    CRASH = "crash"
    REFUSED = "refused"
    """DuckDB cannot run a query that is meant to run, or runs one that is not."""
    FALSE_ERROR = "false-error"
    MISSED_ERROR = "missed-error"
    OUTPUT_NAMES = "output-names"
    MISSED_VALUES = "missed-values"
    MISSED_ROWS = "missed-rows"
    MISSED_TABLE = "missed-table"
    MISSED_ROLE = "missed-role"
    MISSED_NAME = "missed-name"
    FALSE_NAME = "false-name"


@dataclass(frozen=True)
class Failure:
    kind: Kind
    source: str
    """The table, column or field that was disturbed or removed, if any."""
    detail: str


@dataclass
class Findings:
    failures: list[Failure] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)

    def fail(self, kind: Kind, source: str, detail: str) -> None:
        self.failures.append(Failure(kind, source, detail))


@dataclass(frozen=True)
class Report:
    """The findings on one query."""

    label: str
    sql: str
    findings: Findings
