"""Disturb one source at a time: only what the lineage ties to it may change."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sized
from dataclasses import dataclass
from typing import Any

from checks.execution.claims import Claims, Output, Sources, covering, spell
from checks.execution.engine import Refusal, Result
from checks.execution.findings import Findings, Kind
from checks.execution.subject import Subject
from checks.execution.tables import FieldPath


@dataclass(frozen=True)
class Part:
    """An output column, or a field of a struct that the query builds."""

    label: str
    position: int
    steps: tuple[tuple[int, str], ...]
    """Each field's position and name."""
    sources: Sources
    is_leaf: bool


def parts(output: Output, position: int, parent: Part | None = None, at: int = 0) -> Iterator[Part]:
    label = f"{parent.label}.{output.name}" if parent else output.name
    steps = (*parent.steps, (at, output.name)) if parent else ()
    part = Part(label, position, steps, output.sources, not output.fields)
    yield part
    for number, field in enumerate(output.fields):
        yield from parts(field, position, part, number)


class NoSuchFieldError(Exception):
    """The lineage lists a field that DuckDB's value lacks."""


def narrow(value: Any, steps: tuple[tuple[int, str], ...]) -> Any:
    if not steps or value is None:
        return value
    position, name = steps[0]
    if isinstance(value, list):
        return [narrow(item, steps) for item in value]
    if isinstance(value, tuple) and position < len(value):
        return narrow(value[position], steps[1:])
    if isinstance(value, dict):
        for key, member in value.items():
            if key.lower() == name.lower():
                return narrow(member, steps[1:])
    raise NoSuchFieldError(f"lineage lists a field `{name}`, but DuckDB gives {value}")


def comparable(value: Any) -> Hashable:
    # The last digits of a float depend on the order of summing.
    return f"{value:.9g}" if isinstance(value, float) else repr(value)


def project(result: Result, onto: list[Part]) -> Counter[tuple[Hashable, ...]]:
    return Counter(
        tuple(comparable(narrow(row[part.position], part.steps)) for part in onto)
        for row in result.rows
    )


def same_rows(before: Result, after: Result) -> bool:
    columns = [Part("", position, (), Sources(), True) for position in range(len(before.names))]
    return before.names == after.names and project(before, columns) == project(after, columns)


def describe(before: Result, after: Result, free: list[Part]) -> tuple[Kind, str]:
    if len(before.rows) != len(after.rows):
        return Kind.MISSED_ROWS, f"{len(before.rows)} rows became {len(after.rows)}"
    changed = [part for part in free if project(before, [part]) != project(after, [part])] or free
    old, new = project(before, changed), project(after, changed)
    lost, gained = (", ".join(map(str, next(iter(rows)))) for rows in (old - new, new - old))
    labels = ", ".join(part.label for part in changed)
    return Kind.MISSED_VALUES, f"({labels}) lost the row ({lost}) and gained ({gained})"


class ValueCheck:
    def __init__(self, subject: Subject, claims: Claims, base: Result, findings: Findings) -> None:
        self.subject, self.claims, self.base, self.findings = subject, claims, base, findings
        self.parts = [
            part
            for position, output in enumerate(claims.outputs)
            for part in parts(output, position)
        ]
        # A claim is witnessed when a disturbance that it covers changes what it is about.
        self.unseen_values = {
            (part, claim)
            for part in self.parts
            for claim in part.sources
            # A change of rows would pass for a witness.
            if part.is_leaf and not covering(claims.auxiliary, claim)
        }
        self.unseen_rows = set(claims.auxiliary)
        self.unseen_tables = set(claims.rows_from)

    def run(self) -> None:
        unseen: dict[str, Sized] = {
            "output": self.unseen_values,
            "auxiliary": self.unseen_rows,
            "rows_from": self.unseen_tables,
        }
        claimed = {role: len(claims) for role, claims in unseen.items()}
        try:
            project(self.base, self.parts)
            for table, path in self.subject.among(self.subject.database.disturbed):
                outcomes = self.outcomes(table, path)
                (self.column if path else self.table)(spell(table, path), outcomes)
        except NoSuchFieldError as error:
            self.findings.fail(Kind.OUTPUT_NAMES, "", str(error))
        for role, claims in unseen.items():
            self.findings.counts[f"{role} claimed"] += claimed[role]
            self.findings.counts[f"{role} witnessed"] += claimed[role] - len(claims)

    def one_way_will_do(self, table: str, path: FieldPath) -> bool:
        """Saves time where there is little to find.

        A source that may change anything is disturbed only for a witness. One with no role is also
        removed, which must leave the result as it is.
        """
        source = spell(table, path)
        if not path:
            return source in self.claims.rows_from
        has_role = covering(self.claims.with_a_role(), source)
        return not has_role or bool(covering(self.claims.auxiliary, source))

    def outcomes(self, table: str, path: FieldPath) -> Iterator[tuple[str, Result]]:
        variants = self.subject.database.disturbed[table, path]
        for variant in variants[:1] if self.one_way_will_do(table, path) else variants:
            outcome = self.subject.run(self.claims, variant)
            self.findings.counts["disturbances"] += 1
            if isinstance(outcome, Refusal) or outcome.names != self.base.names:
                # Such as a failed cast, or a PIVOT that takes its columns from the data.
                self.findings.counts["disturbances with no comparable result"] += 1
            else:
                yield variant.how, outcome

    def table(self, table: str, outcomes: Iterator[tuple[str, Result]]) -> None:
        if self.subject.writes(self.claims, table):
            self.unseen_tables.discard(table)
            return
        for how, result in outcomes:
            if not same_rows(self.base, result):
                self.unseen_tables.discard(table)
                if table not in self.claims.rows_from:
                    detail = f"`{how}` on its rows changed the result, but it is not in rows_from"
                    self.findings.fail(Kind.MISSED_TABLE, table, detail)
                return

    def column(self, source: str, outcomes: Iterator[tuple[str, Result]]) -> None:
        auxiliary = covering(self.claims.auxiliary, source)
        if auxiliary and not auxiliary & self.unseen_rows:
            return
        free = [
            part
            for part in self.parts
            if not covering(part.sources, source) and not self.keeps(part, source)
        ]
        expected = project(self.base, free)
        for how, result in outcomes:
            if project(result, free) != expected:
                if auxiliary:
                    self.unseen_rows -= auxiliary
                else:
                    kind, change = describe(self.base, result, free)
                    self.findings.fail(kind, source, f"after `{how}`, {change}")
                return
            if not auxiliary:
                self.witness(source, result, free)

    def keeps(self, part: Part, source: str) -> bool:
        """Rows that a write leaves alone keep their values, which is not lineage."""
        target = self.claims.target
        column = self.claims.outputs[part.position].name
        return bool(target and covering(Sources([spell(target, (column,))]), source))

    def witness(self, source: str, result: Result, free: list[Part]) -> None:
        for part in {part for part, _ in self.unseen_values}:
            claims = covering(part.sources, source)
            if claims and project(result, [*free, part]) != project(self.base, [*free, part]):
                self.unseen_values -= {(part, claim) for claim in claims}
