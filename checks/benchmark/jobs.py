"""Each job of the table, timed beside its peer."""

import json
import shutil
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from checks.benchmark.timing import Command, Cost, measure, side_by_side, typical
from checks.benchmark.workload import Workload
from checks.product import ROOT, CheckError, binary

# The most time that each may take on the deep project, as a share of its ingest.
DEEP_SHARES = {
    "impact -m l29_0 -c m0": 0.1,
    "usage -m l2_0": 0.5,
    "usage -c id": 2,
    "stale --days 28": 0.3,
    "search l2": 1,
    "diff latest target": 1,
    "diff latest edited": 1,
}


@dataclass(frozen=True)
class Row:
    job: str
    own: Cost
    peer: str
    theirs: Cost
    # How many times as fast it must be. Below 1, it may be that much slower.
    times: float
    most_megabytes: float | None = None

    def is_met(self) -> bool:
        is_small = self.most_megabytes is None or self.own.megabytes < self.most_megabytes
        return is_small and self.theirs.seconds / self.own.seconds >= self.times


def data_files(store: Path) -> list[str]:
    """They are named after their content. Those that remember earlier snapshots are left out."""
    newest = json.loads(max((store / "commits").iterdir()).read_text())
    history = ("absences-", "former_tables-", "versions-")
    return [it["name"] for it in newest["files"] if not it["name"].startswith(history)]


def traced(store: Path, model: str, column: str) -> Cost:
    """Like dlin's cache, the store's index is made by the first trace."""
    command: Command = [binary(), "-m", f"{model}+", "-c", column, "--store", store]
    measure(command)
    return measure(command)


def surveyed(project: Path, folder: Path) -> Any:
    """It also writes the project with one model edited, as `edited` in the folder."""
    folder.mkdir(exist_ok=True)
    survey: Command = [sys.executable, "-m", "checks.benchmark.survey", project, folder]
    return json.loads(subprocess.check_output(survey))


class Jobs:
    def __init__(self, workload: Workload, folder: Path, runs: int) -> None:
        self.workload, self.folder, self.runs = workload, folder, runs
        self.project, self.store = workload.project(), folder / "store"
        self.survey = surveyed(self.project, folder)
        self.with_project = folder / "with-project"
        measure([binary(), "ingest", self.project, "--store", self.with_project])

    def ingest(self, path: Path, onto: Path | None = None) -> Cost:
        shutil.rmtree(self.store, ignore_errors=True)
        if onto:
            shutil.copytree(onto, self.store)
        return measure([binary(), "ingest", path, "--store", self.store])

    def full_ingest(self) -> Cost:
        return self.ingest(self.project)

    def log_ingest(self, times: int = 1) -> Cost:
        return self.ingest(self.workload.logs(times), self.with_project)

    def dlin_command(self, *arguments: str) -> Command:
        place: Command = ["--manifest-path", self.project / "manifest.json"]
        return ["dlin", "column", *arguments, *place, "--project-dir", self.folder]

    def dlin(self, *arguments: str, stdin: Path | None = None) -> Cost:
        """It exits 1 when it cannot trace some column."""
        return measure(self.dlin_command(*arguments), stdin, accepted=(0, 1))

    def require_dlin_traces(self) -> None:
        """It also exits 1 when it cannot read the project, and that must not be timed."""
        models = [model for model, _ in self.survey["traces"]]
        command = self.dlin_command("upstream", "--no-cache", *models)
        ran = subprocess.run(command, capture_output=True, text=True, check=False)
        columns = (
            column for model in json.loads(ran.stdout or "[]") for column in model["columns"]
        )
        if not any(column["sources"] for column in columns):
            raise CheckError(f"dlin traces no column of {self.project}: {ran.stderr.strip()[:500]}")

    def first_ingest(self) -> Iterator[Row]:
        self.require_dlin_traces()
        own, dlin = side_by_side(
            self.runs,
            self.full_ingest,
            lambda: self.dlin("upstream", "--no-cache", stdin=self.folder / "models.txt"),
        )
        yield Row("Ingest into an empty store", own, "dlin", dlin, 16, dlin.megabytes)
        yield Row("The same", own, "sqlglot", measure(self.workload.sqlglot()), 40)

    def trace(self) -> Iterator[Row]:
        self.require_dlin_traces()
        own, theirs = [], []
        for model, column in self.survey["traces"]:
            asked = ("downstream", model, "--column", column)
            self.dlin(*asked)
            theirs.append(self.dlin(*asked))
            own.append(traced(self.with_project, model, column))
        yield Row("One column trace, cold", typical(own), "dlin, cached", typical(theirs), 25)

    def second_ingest(self) -> Iterator[Row]:
        edited = self.folder / "edited"
        self.ingest(edited)
        expected = data_files(self.store)
        full, own = side_by_side(
            2 * self.runs - 1, self.full_ingest, lambda: self.ingest(edited, self.with_project)
        )
        if data_files(self.store) != expected or expected == data_files(self.with_project):
            raise CheckError(f"after {self.survey['edited']} changed, the graph is not a new one's")
        yield Row("Ingest after one model changed", own, "a full ingest", full, 4)

    def logs(self) -> Iterator[Row]:
        own, peer = side_by_side(
            self.runs, self.log_ingest, lambda: measure(self.workload.duckdb())
        )
        yield Row("Audit logs", own, "DuckDB", peer, 2, peer.megabytes / 4)

    def removal(self) -> Iterator[Row]:
        checkout, store = self.workload.checkout(), self.folder / "with-files"
        measure([binary(), "ingest", checkout, self.workload.logs(), "--store", store])
        window = ("--days", "28", "--as-of", "2026-03-30")
        patch = self.folder / "stale.patch"
        remove: Command = [binary(), "remove", "--stale", *window, "--store", store, "-o", patch]
        full, own = side_by_side(self.runs, lambda: self.ingest(checkout), lambda: measure(remove))
        if "\n+++ b/" not in patch.read_text():
            raise CheckError("the patch edits no file")
        yield Row("remove --stale", own, "a full ingest", full, 1 / 3)

    def more_models(self) -> Iterator[Row]:
        larger = self.workload.project(10)
        usual, own = side_by_side(self.runs, self.full_ingest, lambda: self.ingest(larger))
        yield Row("Ten times the models", own, "the usual size", usual, 1 / 12, 1200)
        # The larger project has each model of the usual one.
        smaller, large = (
            typical([traced(store, *it) for it in self.survey["traces"]])
            for store in (self.with_project, self.store)
        )
        yield Row("One trace among them", large, "the usual size", smaller, 1 / 2)
        usual, own = (
            measure([binary(), "diff", "latest", project, "--store", store])
            for project, store in ((self.project, self.with_project), (larger, self.store))
        )
        yield Row("diff of them", own, "the usual size", usual, 1 / 12, 1500)

    def more_jobs(self) -> Iterator[Row]:
        usual, own = side_by_side(self.runs, self.log_ingest, lambda: self.log_ingest(10))
        yield Row("Ten times the jobs", own, "the usual size", usual, 1 / 12)

    def deep(self) -> Iterator[Row]:
        """Each as a share of the ingest. The first run of a question also indexes its logs."""
        project, store = self.workload.deep(), self.folder / "deep"
        measure([binary(), "ingest", project / "target", project / "logs", "--store", store])
        surveyed(project / "target", self.folder / "of-deep")
        folders = {"target": project / "target", "edited": self.folder / "of-deep" / "edited"}
        for question, share in DEEP_SHARES.items():
            words = [folders.get(it, it) for it in question.split()]

            def ask(words: Command = words) -> Cost:
                if words[0] == "search":
                    shutil.rmtree(store / "cache")
                    return measure([binary(), *words, "--store", store])
                return measure([binary(), *words, "--as-of=2026-03-30", "--store", store])

            ingest = partial(self.ingest, project / "target")
            full, own = side_by_side(2 * self.runs - 1, ingest, ask)
            yield Row(question, own, "its ingest", full, 1 / share)

    def parser_floor(self) -> float:
        """The CPU-seconds that sqlparser alone takes over the same SQL."""
        bench = ["cargo", "bench", "--quiet", "--locked", "--bench", "parser_floor"]
        with (self.folder / "queries").open() as queries:
            return float(subprocess.check_output(bench, stdin=queries, cwd=ROOT).split()[0])
