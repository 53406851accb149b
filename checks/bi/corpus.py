"""Ingest published BI content, and count the fields that lead to a table's column or a constant."""

import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from checks.bi.graph import Field, Graph
from checks.product import Json, run
from checks.verdict import show

NEEDED = 0.98
# These read files, or have placeholders where their ids belong.
NOT_ON_A_DATABASE = ("sales",)
REFUSED = "faros-"


def lost_fields(graph: Graph) -> tuple[int, Counter[str]]:
    """How many fields the charts use, and why each that leads nowhere does."""
    # Nothing describes these warehouses, which leaves a column's name known all the same.
    found = [
        it for it in graph.findings if it["cause"] not in ("undescribed-table", "unlisted-column")
    ]
    causes = {(it["id"], it["field"]): it["reason"] for it in found}
    used = {
        it for start in graph.shown() for it in graph.parents[start] if graph.kind(it) != "look"
    }

    def cause(field: Field) -> str | None:
        return next(
            (causes[it] for it in sorted({field} | graph.above(field)) if it in causes), None
        )

    lost = [reason for it in used if (reason := cause(it))]
    of_charts = [
        it["reason"] for it in found if graph.nodes[it["id"]]["kind"] in ("look", "dashboard")
    ]
    return len(used) + len(of_charts), Counter(lost + of_charts)


def lineage_by_title(graph: Graph) -> Json:
    def columns(start: Field) -> list[Field]:
        return sorted(it for it in graph.above(start) if graph.kind(it) == "model")

    return {f"{graph.nodes[it[0]]['name']}: {it[1]}": columns(it) for it in graph.shown()}


def main(corpus: Path) -> int:
    folders = sorted(it for it in corpus.glob("*/*") if it.is_dir() and it.name != "jaffle-dbt")
    total, lost, problems = 0, Counter[str](), []
    for folder in folders:
        if folder.name.startswith(REFUSED):
            with TemporaryDirectory() as store:
                if run("ingest", folder, "--store", store).returncode != 2:
                    problems.append(f"{folder.name} is not refused")
            continue
        count, causes = lost_fields(Graph(folder))
        print(f"{folder.parent.name}/{folder.name}: {count - causes.total()} of {count}")
        if folder.name not in NOT_ON_A_DATABASE:
            total, lost = total + count, lost + causes
    for cause, count in lost.most_common():
        print(f"{count:4} {cause}")
    if lost.total() > total * (1 - NEEDED):
        problems.append(f"fewer than {NEEDED:.0%} do")
    is_good = show(
        f"{total - lost.total()} of {total} fields lead to a column or a constant", problems
    )
    jaffle = corpus / "metabase"
    old, new = (
        lineage_by_title(Graph(jaffle / "jaffle-dbt", jaffle / it))
        for it in ("jaffle-mbql4", "jaffle-mbql5")
    )
    different = [it for it in old | new if old.get(it) != new.get(it)]
    return int(
        not (
            show(f"{len(old)} questions and tiles are the same in MBQL 4 and 5", different)
            and is_good
            and old
        )
    )


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
