"""Put one query through every check."""

from checks.execution.binding import agree, check_removals
from checks.execution.claims import Claims, resolve
from checks.execution.engine import Refusal
from checks.execution.findings import Findings, Kind
from checks.execution.subject import Subject
from checks.execution.values import ValueCheck
from checks.product import CrashError


def examine(subject: Subject, ingested: Claims | None = None) -> Findings:
    """Disturbances are judged by `ingested`, if given, and otherwise by `lineage sql`."""
    findings = Findings()
    try:
        claims = resolve(subject.sql, subject.database.ddl())
        base = subject.run(claims)
        if isinstance(base, Refusal):
            findings.fail(Kind.REFUSED, "", str(base))
            return findings
        findings.counts["queries"] += 1
        findings.counts["queries with no rows"] += not base.rows
        if agree(subject, base, claims, "", findings):
            if ingested is None or agree(subject, base, ingested, "", findings):
                ValueCheck(subject, ingested or claims.filled(base.names), base, findings).run()
            check_removals(subject, claims, base, findings)
    except CrashError as error:
        findings.fail(Kind.CRASH, "", str(error))
    return findings
