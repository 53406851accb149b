"""Patch one project, build it, and judge what comes of it."""

from collections.abc import Iterable, Iterator

from checks.deletion.replay import Result
from checks.product import CheckError, Json
from checks.removal import findings
from checks.removal.consumers import quoted
from checks.removal.engines import FailedError
from checks.removal.findings import Findings, Item, items
from checks.removal.subject import Subject
from checks.verdict import show

AUTOMATIC_SHARE = 0.9


def dotted(name: str) -> str:
    return ".".join(map(quoted, name.split(".")))


def in_order(found: Iterable[Item]) -> list[Item]:
    return sorted(found, key=str)


def model_columns(found: set[Item]) -> set[Item]:
    return {it for it in found if it.column and it.node.startswith("model.")}


class Trial:
    """Made once the patch is written, while the warehouse is still as it was."""

    def __init__(self, subject: Subject, before: Findings, answer: Json) -> None:
        self.subject, self.before, self.answer = subject, before, answer
        self.removed, self.manual = items(answer["removed"]), items(answer["manual"])
        self.consumers = self.baseline(subject.queries)
        self.rest = self.baseline(self.survivors())
        self.probes = {self.probe(it): it for it in self.removed if it.node in before.relations}
        self.baseline(self.probes)

    def baseline(self, queries: Iterable[str]) -> dict[str, Result]:
        results = self.subject.engine.results(queries)
        for sql, result in results.items():
            if result.error:
                raise CheckError(f"this fails on the untouched project: {result.error}\n{sql}")
        if results and not any(it.rows for it in results.values()):
            raise CheckError(f"no query returns a row, not even: {next(iter(results))}")
        return results

    def survivors(self) -> Iterator[str]:
        """Queries of all that stays. Keys and kept columns have no consumer to notice a change."""
        for node, relation in self.before.relations.items():
            own = [it for it in in_order(self.before.present) if it.node == node and it.column]
            leaves = [it for it in own if not any(o != it and o.is_in([it]) for o in own)]
            if left := [dotted(str(it.column)) for it in leaves if not it.is_in(self.removed)]:
                yield f"select {', '.join(left)} from {dotted(relation)}"

    def probe(self, item: Item) -> str:
        """A query that runs only while the warehouse has it."""
        counted = f"probed.{dotted(item.column)}" if item.column else "*"
        return f"select count({counted}) from {dotted(self.before.relations[item.node])} as probed"

    def differences(self, expected: dict[str, Result]) -> Iterator[str]:
        for sql, result in self.subject.engine.results(expected).items():
            if result != expected[sql]:
                yield f"{result.error or 'another result'}: {' '.join(sql.split())[:300]}"

    def misreported(self) -> Iterator[str]:
        for it in in_order(self.before.unused):
            if not it.is_in(self.removed | self.manual):
                yield f"{it} is unused, but is neither removed nor manual"
        for it in in_order(self.removed):
            if not it.is_in(self.before.unused | self.before.unused_in_bi):
                yield f"{it} is removed, but is not unused"

    def failed_statements(self) -> Iterator[str]:
        for statement in self.answer["statements"]:
            try:
                self.subject.engine.execute(statement["sql"])
            except FailedError as error:
                yield str(error)

    def left_behind(self, after: Findings) -> Iterator[str]:
        for it in in_order(self.removed & after.present):
            yield f"{it} is said to be removed, but the project has it"
        for sql, result in sorted(self.subject.engine.results(self.probes).items()):
            if not result.error:
                yield f"{self.probes[sql]} is said to be removed, but the warehouse has it"

    def too_manual(self, after: Findings) -> Iterator[str]:
        unused = model_columns(self.before.unused)
        gone = [it for it in unused - after.present if not it.is_in(self.manual)]
        # `remove` does not change a star whose column has to stay where it is made.
        starred = items([it for it in self.answer["manual"] if it["kind"] in ("source", "star")])
        own = len(unused - starred)
        share = len(gone) / own
        overall = len(gone) / len(unused)
        print(f"{len(gone)} of {len(unused)} unused model columns went ({overall:.1%})")
        print(f"{len(gone)} of the {own} that no star brings from elsewhere went ({share:.1%})")
        if share < AUTOMATIC_SHARE:
            yield f"only {share:.1%} did"

    def passes(self) -> bool:
        passed = [
            show("each unused finding is removed or manual, and nothing else", self.misreported()),
            show(f"the {len(self.answer['statements'])} statements run", self.failed_statements()),
        ]
        try:
            tests = self.subject.rebuild()
        except FailedError as error:
            return show("dbt builds", [str(error)])
        lost = self.subject.tests - tests - self.before.tests
        after = findings.ingest(self.subject.folder)
        unused = [it for it in in_order(after.unused) if not it.is_in(self.manual)]
        unknown = in_order(after.unknown - self.before.unknown)
        verdicts: dict[str, Iterable[str]] = {
            f"dbt builds, and {len(tests)} of {len(self.subject.tests)} tests remain and pass": (
                f"{it} is lost, though no finding names it" for it in sorted(lost)
            ),
            f"{len(self.consumers)} logged queries give the same results": self.differences(
                self.consumers
            ),
            "every other column keeps its data": self.differences(self.rest),
            "what is removed is gone": self.left_behind(after),
            "all that is still unused is manual": map(str, unused),
            # Doubt would hide what is still unused.
            "nothing has become unknown": map(str, unknown),
            "`broken` gains nothing": sorted(after.broken - self.before.broken),
            f"at least {AUTOMATIC_SHARE:.0%} need no manual work": self.too_manual(after),
        }
        return all([*passed, *(show(title, found) for title, found in verdicts.items())])
