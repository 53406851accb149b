"""Print what a suite found, and judge whether it tested enough."""

import textwrap
from collections import Counter

from checks.execution.findings import Report
from checks.execution.generate.constructs import CONSTRUCTS

# The least share of claims that a disturbance must bear out. Without it, a resolver that claimed
# everything would pass. checks/README.md has the measured shares.
FLOORS = {
    "demo": {"output": 0.95, "auxiliary": 0.8, "rows_from": 0.95},
    "cases": {"output": 0.75, "auxiliary": 0.6, "rows_from": 0.75},
    "generated": {"output": 0.7, "auxiliary": 0.35, "rows_from": 0.65},
}
# Fewer generated queries say too little about shares and constructs.
ENOUGH_QUERIES = 1000
MOST_FAILURES_OF_A_QUERY = 3


def show_failures(report: Report) -> None:
    print(f"FAIL {report.label}\n{textwrap.indent(report.sql.strip(), '    ')}")
    for failure in report.findings.failures[:MOST_FAILURES_OF_A_QUERY]:
        print(f"  {' '.join([failure.kind, failure.source]).strip()}: {failure.detail}")


def show(suite: str, reports: list[Report]) -> bool:
    """Whether the suite passed."""
    failed = [report for report in reports if report.findings.failures]
    for report in failed:
        show_failures(report)
    counts = sum((report.findings.counts for report in reports), Counter[str]())
    kinds = Counter(report.findings.failures[0].kind for report in failed)
    by_kind = "".join(f", {count} {kind}" for kind, count in kinds.most_common())
    print(f"{suite}: {len(failed)} of {len(reports)} queries failed{by_kind}")
    for name in sorted(counts):
        if name.startswith(("queries ", "disturbances", "removals")):
            print(f"  {counts[name]:>7} {name}")

    shortfalls = []
    for role, floor in FLOORS[suite].items():
        witnessed, claimed = counts[f"{role} witnessed"], counts[f"{role} claimed"]
        share = witnessed / max(claimed, 1)
        print(f"  {witnessed:>7} of {claimed} {role} claims witnessed ({share:.1%})")
        if share < floor:
            shortfalls.append(f"under {floor:.0%} of {role} claims were witnessed")
    if suite == "generated":
        used = {name: counts[f"construct {name}"] for name in CONSTRUCTS}
        listed = ", ".join(f"{name.replace(' ', '~')}~{count}" for name, count in used.items())
        wrapped = textwrap.fill(listed, 100, initial_indent="    ", subsequent_indent="    ")
        print(f"  queries by construct:\n{wrapped.replace('~', ' ')}")
        shortfalls += [f"no query used {name}" for name, count in used.items() if not count]
        if len(reports) < ENOUGH_QUERIES:
            print(f"  shares and constructs are judged only from {ENOUGH_QUERIES} queries up")
            shortfalls = []
    for shortfall in shortfalls:
        print(f"FAIL {suite}: {shortfall}")
    return not failed and not shortfalls
