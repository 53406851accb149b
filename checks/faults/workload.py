"""Small projects and logs whose true counts are known, and what a store says of them."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from checks.product import CrashError, ask, run

TABLES, DAYS = 12, 3
# For each column that a model has, its reads.
Counts = dict[str, int]


@dataclass(frozen=True)
class Batch:
    """One version of a project, with logs that add to those of the versions before."""

    project: str
    version: int

    def columns(self) -> list[str]:
        return [f"c{it}" for it in range(self.version + 2)]

    def reads(self) -> list[tuple[int, str]]:
        """Each job's day and column. Every version has the same days, so each rewrites them."""
        tables = [f"{self.project}{it}" for it in range(TABLES)]
        return [
            (day, f"{table}.{column}")
            for day in range(1, DAYS + 1)
            for number, table in enumerate(tables)
            for column in self.columns()[: number % 4]
        ]

    def write(self, folder: Path) -> list[str | Path]:
        """Gives the arguments that ingest it."""
        folder = folder / str(self.version) / self.project
        folder.mkdir(parents=True)
        first = ", ".join(f"1 as {it}" for it in self.columns())
        sources = [first, *(f"* from s.{self.project}{it}" for it in range(TABLES - 1))]
        views = [f"create view s.{self.project}{n} as select {it};" for n, it in enumerate(sources)]
        (folder / "views.sql").write_text("\n".join(views))
        rows = ["id,time,user,sql"]
        for number, (day, read) in enumerate(self.reads()):
            table, column = read.split(".")
            job = f"{self.project}-{self.version}-{number}"
            rows.append(f"{job},2026-03-0{day}T12:00:00Z,analyst,select {column} from s.{table}")
        (folder / "log.csv").write_text("\n".join(rows))
        return ["ingest", folder, "--dialect", "postgres", "--project", self.project]


def expected(project: str, versions: int) -> Counts:
    """After this many versions have been ingested in turn."""
    batches = [Batch(project, it) for it in range(versions)]
    reads = Counter(read for batch in batches for _, read in batch.reads())
    columns = batches[-1].columns() if batches else []
    names = [f"{project}{table}.{column}" for table in range(TABLES) for column in columns]
    return {name: reads[name] for name in names}


def found(store: Path) -> Counts:
    """From the graph and the usage of one snapshot. Empty if the store has none."""
    if "there is no snapshot" in run("check", "--store", store).stderr:
        return {}
    rows = ask("usage", "--store", store)["columns"]
    return {f"{it['id'].split('.')[-1]}.{it['column']}": it["reads"] for it in rows}


def require_whole(store: Path) -> None:
    verified = run("snapshots", "verify", "--store", store)
    if verified.returncode != 0:
        raise CrashError(verified.stdout + verified.stderr)
