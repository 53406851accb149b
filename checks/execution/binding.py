"""Remove one column or field at a time: the query must stop binding where the lineage says."""

import re
from enum import Enum, auto

import duckdb

from checks.execution.claims import Claims, covering, resolve, spell, within
from checks.execution.engine import Refusal, Result
from checks.execution.findings import Findings, Kind
from checks.execution.subject import Place, Subject
from checks.execution.values import same_rows


class Verdict(Enum):
    BINDS = auto()
    UNBOUND = auto()
    """A name or a position leads nowhere, or to two places."""
    OTHER = auto()
    """Refused on grounds that lineage does not judge."""


# Removing a column can shift another into its position, or rebind its name. The query may then fail
# on types or on grouping rules, which lineage does not judge. Any other binder error counts.
NOT_ABOUT_NAMES = re.compile(
    "|".join(
        [
            r"No function matches",
            r"Could not choose a best candidate",
            r"Cannot (compare|mix|deduce|combine|create a list of|concatenate)",
            r"STRUCT to STRUCT cast must have",
            r"UNNEST requires a single list",
            r"UNNEST\(\) can only be applied to",
            r"UNNEST not supported here",
            r"Invalid LIST argument",
            r"because it is not a struct",
            r"must appear in the GROUP BY clause",
            r"cannot contain (aggregates|window functions)",
            r"function calls cannot (be nested|contain)",
        ]
    )
)

# These take whichever columns there are, so `named` leaves out what only they ask for.
TAKES_WHAT_THERE_IS = re.compile(r"\bNATURAL\b|\bCOLUMNS\s*\(|\bBY\s+NAME\b", re.IGNORECASE)


def is_field_of_shifted_column(sql: str, refusal: Refusal) -> bool:
    """In a subquery, DuckDB takes `m.x` for a table's column if `m` has become no struct."""
    missing = re.search(r'Referenced table "([\w.]+)" not found', str(refusal))
    lists = re.findall(r"\bAS \w+\(([\w, ]+)\)", sql)
    aliases = {name for names in lists for name in names.split(", ")}
    return bool(missing and aliases.intersection(missing[1].split(".")))


def judge(sql: str, outcome: Result | Refusal) -> Verdict:
    if isinstance(outcome, Result):
        return Verdict.BINDS
    if is_field_of_shifted_column(sql, outcome):
        return Verdict.OTHER
    if outcome.error is duckdb.BinderException and not NOT_ABOUT_NAMES.search(str(outcome)):
        return Verdict.UNBOUND
    return Verdict.UNBOUND if outcome.error is duckdb.CatalogException else Verdict.OTHER


def agree(
    subject: Subject, outcome: Result | Refusal, claims: Claims, source: str, findings: Findings
) -> bool:
    """Whether the product and DuckDB agree on binding and, if it binds, on the outputs' names."""
    when = "without it, " if source else ""
    if isinstance(outcome, Refusal):
        if judge(subject.sql, outcome) is Verdict.OTHER or claims.errors:
            return True
        findings.fail(Kind.MISSED_ERROR, source, f"{when}only DuckDB refuses: {outcome}")
    elif error := next(filter(subject.binds_at, claims.errors), None):
        findings.fail(Kind.FALSE_ERROR, source, f"{when}only lineage refuses: {error}")
    elif (
        names := [output.name for output in claims.filled(outcome.names).outputs]
    ) != outcome.names:
        detail = f"{when}DuckDB gives {outcome.names}, and lineage {names}"
        findings.fail(Kind.OUTPUT_NAMES, source, "; ".join([detail, *map(str, claims.warnings)]))
    else:
        return True
    return False


def can_rebind(subject: Subject, place: Place) -> bool:
    """Whether the SQL spells the name, and something other than this column can have it."""
    name = place[1][-1].lower()
    spelled = len(re.findall(rf"\b{re.escape(name)}\b", subject.sql.lower()))
    has_namesake = any(
        table in subject.tables and path and path[-1].lower() == name and (table, path) != place
        for table, path in subject.database.disturbed
    )
    # An alias takes a second mention to define.
    return spelled >= (1 if has_namesake else 2)


def is_missed_by_name(subject: Subject, place: Place, refusal: Refusal) -> bool:
    name = re.escape(place[1][-1])
    return not TAKES_WHAT_THERE_IS.search(subject.sql) and bool(
        re.search(rf'"{name}".*(not found|does not exist)|(named|find key) "{name}"', str(refusal))
    )


def check_removals(subject: Subject, claims: Claims, base: Result, findings: Findings) -> None:
    for place in subject.among(subject.database.reduced):
        source, variant = spell(*place), subject.database.reduced[place]
        outcome = subject.run(claims, variant)
        verdict = judge(subject.sql, outcome)
        findings.counts["removals"] += 1
        findings.counts["removals refused"] += verdict is Verdict.UNBOUND
        findings.counts["removals refused on other grounds"] += verdict is Verdict.OTHER
        reduced = resolve(subject.sql, subject.database.ddl(variant))
        if not agree(subject, outcome, reduced, source, findings):
            continue
        if subject.writes(claims, place[0]):
            # Being written is not a role, so agreeing on the error is all that can be asked.
            continue
        if within(claims.named, source):
            if verdict is Verdict.BINDS and reduced.errors:
                findings.counts["removals that only an unused CTE or window names"] += 1
            elif verdict is Verdict.BINDS:
                findings.counts["removals that rebind"] += 1
                if source in claims.named and not can_rebind(subject, place):
                    findings.fail(
                        Kind.FALSE_NAME, source, "it is named, yet DuckDB binds without it"
                    )
        elif isinstance(outcome, Refusal) and is_missed_by_name(subject, place, outcome):
            findings.fail(Kind.MISSED_NAME, source, f"it is not in `named`, yet: {outcome}")
            continue
        if not covering(claims.with_a_role(), source):
            findings.counts["removals with no role"] += 1
            if isinstance(outcome, Refusal):
                findings.fail(Kind.MISSED_ROLE, source, f"it has no role, yet: {outcome}")
            elif not same_rows(base, outcome):
                detail = "it has no role, yet the result differs without it"
                findings.fail(Kind.MISSED_ROLE, source, detail)
