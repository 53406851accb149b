"""Put one generated query through every check."""

import itertools
import random
import re
from collections import Counter
from collections.abc import Iterable, Set
from dataclasses import dataclass
from typing import Any

from checks.engines import tables
from checks.engines.dialects import Dialect
from checks.engines.generate import DeadEndError, Generator
from checks.engines.runners import Engine, RefusedError, Result
from checks.execution.claims import Claims, covering, resolve, within
from checks.execution.findings import Findings, Kind, Report

LONGEST_QUERY = 700


def project(result: Result, positions: Iterable[int]) -> Counter[str]:
    kept = list(positions)
    return Counter(repr([row[at] for at in kept]) for row in result.rows)


@dataclass
class Subject:
    dialect: Dialect
    engine: Engine
    seed: str
    sql: str
    tables: Set[str]
    findings: Findings

    def run(self, changed: Set[str] = frozenset(), removed: Set[str] = frozenset()) -> Result:
        self.findings.counts["runs"] += 1
        ctes = [tables.cte(self.dialect, it, self.seed, changed, removed) for it in self.tables]
        return self.engine.run(tables.with_ctes(self.sql, sorted(ctes)))

    def attempt(self, **changes: Any) -> Result | RefusedError:
        try:
            return self.run(**changes)
        except RefusedError as error:
            return error

    def claims(self, removed: Set[str] = frozenset()) -> Claims:
        return resolve(self.sql, tables.ddl(self.dialect, removed), self.dialect.name)

    def agrees(self, claims: Claims, outcome: Result | RefusedError, source: str = "") -> bool:
        """On whether the names bind and, if they do, on what the outputs are called."""
        names = [it.name for it in claims.outputs]
        if isinstance(outcome, RefusedError):
            if not claims.errors and re.search(self.engine.unbound, str(outcome)):
                self.findings.fail(Kind.MISSED_ERROR, source, str(outcome)[:200])
        elif claims.errors and source and self.engine.prunes:
            self.findings.counts["errors that the engine never gets to"] += 1
        elif claims.errors:
            self.findings.fail(Kind.FALSE_ERROR, source, str(claims.errors[0]))
        elif names != outcome.names:
            self.findings.fail(Kind.OUTPUT_NAMES, source, f"{names}, not {outcome.names}")
        else:
            return True
        return False

    def check_values(self, claims: Claims, base: Result) -> None:
        """Changes at once all that some outputs are said not to depend on."""
        every = tables.sources(self.tables)
        free = [
            frozenset(it for it in every if not covering(output.sources | claims.auxiliary, it))
            for output in claims.outputs
        ]
        for changed in sorted(filter(None, set(free)), key=sorted):
            positions = [at for at, own in enumerate(free) if changed <= own]
            self.findings.counts["independences tested"] += len(changed) * free.count(changed)
            if self.differs(base, changed, positions):
                alone = (it for it in sorted(changed) if self.differs(base, {it}, positions))
                names = [base.names[at] for at in positions]
                self.findings.fail(Kind.MISSED_VALUES, " ".join(alone), f"it changes {names}")
        # A resolver that claimed everything would miss nothing, so one claim is tried too.
        claimed = [(at, it) for at, own in enumerate(free) for it in every if it not in own]
        if claimed:
            position, source = random.Random(self.seed).choice(claimed)
            self.findings.counts["claims tried"] += 1
            self.findings.counts["claims witnessed"] += self.differs(base, {source}, [position])

    def differs(self, base: Result, changed: Set[str], positions: list[int]) -> bool:
        outcome = self.attempt(changed=changed)
        return isinstance(outcome, Result) and project(outcome, positions) != project(
            base, positions
        )

    def check_removal(self, claims: Claims) -> None:
        columns = [f"{table}.{it}" for table in sorted(self.tables) for it in tables.TABLES[table]]
        with_a_role = [it for it in columns if within(claims.with_a_role(), it)]
        if with_a_role:
            removed = {random.Random(self.seed).choice(with_a_role)}
            self.agrees(self.claims(removed), self.attempt(removed=removed), f"without {removed}")
        if self.engine.referenced:
            theirs = self.engine.referenced(self.sql)
            # The analyser also counts the columns of a star that nothing takes.
            missed = (
                set() if re.search(r"\*(?!\))|\|>|PIVOT", self.sql) else theirs - {*with_a_role}
            )
            for source in sorted(missed):
                self.findings.fail(Kind.MISSED_ROLE, source, "only the analyser finds it")
            claimed = claims.auxiliary.union(*(it.sources for it in claims.outputs))
            for source in sorted({it for it in columns if within(claimed, it)} - theirs):
                self.findings.fail(Kind.FALSE_NAME, source, "the analyser does not find it")


def examine(dialect: Dialect, engine: Engine, seed: int, number: int) -> Report:
    """Checks the first query of a numbered series that the engine runs, and that gives rows."""
    findings = Findings()
    for attempt in itertools.count():
        generator = Generator(dialect, f"{seed} {number} {attempt}")
        try:
            sql = generator.statement()
        except DeadEndError:
            continue
        subject = Subject(dialect, engine, f"{seed} {number}", sql, generator.tables, findings)
        if (
            len(sql) <= LONGEST_QUERY
            and isinstance(base := subject.attempt(), Result)
            and base.rows
        ):
            break
    findings.counts.update(f"form {it}" for it in generator.forms)
    claims = subject.claims()
    if subject.agrees(claims, base) and isinstance(base, Result):
        subject.check_values(claims, base)
        subject.check_removal(claims)
    return Report(f"{dialect.name} --seed {seed} --query {number}", sql, findings)
