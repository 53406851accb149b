"""Print one verdict of a check, with the first of its problems."""

from collections.abc import Iterable

SHOWN = 10


def show(title: str, problems: Iterable[str]) -> bool:
    found = list(problems)
    print(f"{'FAILED' if found else 'ok':6}  {title}", flush=True)
    for problem in found[:SHOWN]:
        print(f"        {problem}")
    if len(found) > SHOWN:
        print(f"        and {len(found) - SHOWN} more")
    return not found


def difference(expected: set[str], given: set[str]) -> str:
    return f"missed {sorted(expected - given)}, and added {sorted(given - expected)}"
