"""Hold the fields of each Tableau sheet against the list that its workbook keeps for it."""

import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from checks.bi.graph import Field, Graph
from checks.verdict import difference, show


def fields_of(graph: Graph, start: Field) -> set[str]:
    """Without the number that tells apart two names which differ only in case."""
    return {
        re.sub(r" \(\d\)$", "", it[1])
        for it in graph.above(start, lambda it: graph.kind(it) == "view")
    }


def disagreements(workbook: Path, counts: Counter[str]) -> Iterator[str]:
    graph, root = Graph(workbook), ElementTree.parse(workbook)
    sheets = {it["name"]: it["id"] for it in graph.nodes.values() if it["kind"] == "look"}
    # The lists leave out sets, and include the fields of a dashboard's controls for the sheet.
    sets = {it.get("caption") for it in root.iter("group")}
    controls = {
        field
        for it in graph.shown()
        if it[1] == "Controls (filter)"
        for field in fields_of(graph, it)
    }
    for sheet in root.findall("worksheets/worksheet"):
        lists = sheet.findall("table/view/datasource-dependencies")
        columns = [
            column
            for it in lists
            if it.get("datasource") != "Parameters"
            for column in it.findall("column")
        ]
        listed = {it.get("caption") or it.attrib["name"][1:-1] for it in columns}
        name = sheet.attrib["name"]
        given = fields_of(graph, (sheets[name], "query")) - sets
        if root.find(f"dashboards//zone[@name='{name}'][@param]") is not None:
            given |= controls & listed
        counts.update(sheets=1, fields=len(listed))
        if given != listed:
            yield f"{workbook.name}, {name}: {difference(listed, given)}"


def main(folders: list[str]) -> int:
    counts: Counter[str] = Counter()
    books = sorted(book for it in folders for book in Path(it).rglob("*.twb"))
    found = [it for book in books for it in disagreements(book, counts)]
    return int(
        not show(f"{counts['fields']} fields of {counts['sheets']} sheets", found) or not counts
    )


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
