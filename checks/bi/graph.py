"""The exported graph of some BI content, as fields and what each is made from."""

from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from checks.product import Json, ask

Field = tuple[str, str]


class Graph:
    def __init__(self, *inputs: Path) -> None:
        with TemporaryDirectory() as store:
            ask("ingest", *inputs, "--store", store)
            self.nodes: dict[str, Json] = {
                it["id"]: it for it in ask("export", "--store", store)["nodes"]
            }
            broken = ask("broken", "--store", store)
        self.findings: list[Json] = broken["broken"] + broken["unknown"]
        self.parents: dict[Field, list[Field]] = {
            (node["id"], column["name"]): [
                (it["id"], it["column"]) for it in column["direct"] + column["indirect"]
            ]
            for node in self.nodes.values()
            for column in node["columns"]
        }

    def kind(self, field: Field) -> str:
        return str(self.nodes[field[0]]["kind"])

    def shown(self) -> Iterator[Field]:
        """The query of each chart, and each tile."""
        return (it for it in self.parents if self.kind(it) in ("look", "dashboard"))

    def above(
        self, start: Field, is_passed: Callable[[Field], bool] = lambda _: True
    ) -> set[Field]:
        found: set[Field] = set()
        waiting = [start]
        while waiting:
            new = {it for it in self.parents.get(waiting.pop(), []) if is_passed(it)} - found
            found |= new
            waiting += new
        return found
