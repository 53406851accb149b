"""Put together the steps that `show` gives for each column of the demo, and run them in DuckDB."""

import re
import sys
from collections import Counter
from pathlib import Path

import duckdb

from checks import product
from checks.execution.demo import build
from checks.product import Json
from fixtures.regenerate import PROJECT

# Fewer would mean that `show` has stopped giving steps that can be run.
FEWEST_SCALAR = 130
STRING_OR_NAME = r"""'(?:[^']|'')*'|(?<![\w."])(?:{})(?![\w"(])"""


class NotScalarError(Exception):
    """Its value is not made from one row of each source."""


class Formula:
    def __init__(self, answer: Json, of_many_rows: re.Pattern[str]) -> None:
        self.steps, self.of_many_rows = answer["steps"], of_many_rows
        self.sources: dict[str, set[str]] = {}
        self.alternatives = self.expand(answer["result"])

    def expand(self, operands: Json) -> list[str]:
        """A union gives one expression for each of its branches."""
        found = []
        for source in operands["sources"]:
            column = source["column"].partition(".")[0]
            self.sources.setdefault(source["id"], set()).add(column)
            found.append(f'"{source["id"]}"."{column}"')
        for step in (self.steps[at] for at in operands["steps"]):
            # A snapshot's own columns are made from its earlier runs too.
            is_of_history = step["id"].startswith("snapshot.") and step["column"].startswith("dbt_")
            if is_of_history or step["group_by"] or self.of_many_rows.search(step["expression"]):
                raise NotScalarError
            texts = [step["expression"]]
            for given in sorted(step["inputs"], key=lambda it: -len(it["name"])):
                texts = [
                    replaced(text, given["name"], it) for text in texts for it in self.expand(given)
                ]
            found += [f"({it})" for it in texts]
        return found


def replaced(text: str, name: str, value: str) -> str:
    pattern = STRING_OR_NAME.format(re.escape(name))
    return re.sub(pattern, lambda it: value if it[0] == name else it[0], text)


def values(database: duckdb.DuckDBPyConnection, sql: str) -> Counter[str]:
    return Counter(repr(it) for (it,) in database.execute(sql).fetchall())


def problems(folder: Path) -> list[str]:
    store, found, counts = folder / "store", [], Counter[str]()
    product.ask("ingest", PROJECT, "--store", store)
    nodes = {it["id"]: it for it in product.ask("export", "--store", store)["nodes"]}
    database = duckdb.connect(str(build(folder)), read_only=True)
    aggregates = database.sql(
        "select distinct function_name from duckdb_functions() where function_type = 'aggregate'"
    )
    names = "|".join([*(name for (name,) in aggregates.fetchall()), "unnest"])
    of_many_rows = re.compile(rf"\b({names})\s*\(|\b(over|select)\b", re.IGNORECASE)
    for node in (it for it in nodes.values() if it["kind"] == "model" and it["relation"]):
        for column in node["columns"]:
            answer = product.ask("show", "-m", node["id"], "-c", column["name"], "--store", store)
            try:
                formula = Formula(answer, of_many_rows)
            except NotScalarError:
                counts["not scalar"] += 1
                continue
            # An outer join makes NULLs, and the rows of two sources may be paired in any way.
            rows = {
                id: f"(select {', '.join(sorted(columns))} from {nodes[id]['relation']})"
                for id, columns in formula.sources.items()
            }
            pad = "union all by name select null as padding"
            made: Counter[str] = Counter()
            for expression in formula.alternatives:
                tables = ", ".join(
                    f'({sql} {pad}) as "{id}"'
                    for id, sql in rows.items()
                    if f'"{id}"' in expression
                )
                made += values(
                    database,
                    f"select cast({expression} as {column['type']}) {tables and 'from'} {tables}",
                )
            real = values(database, f'select "{column["name"]}" from {node["relation"]}')
            counts["scalar"] += 1
            counts["with the very same values"] += set(real) | {"None"} == set(made) | {"None"}
            if missing := set(real) - set(made) - {"None"}:
                name = f"{node['id']}.{column['name']}"
                found.append(f"{name} has {min(missing)}, unlike {formula.alternatives}")
    print(", ".join(f"{count} {what}" for what, count in counts.items()))
    return found + [f"only {counts['scalar']} are scalar"] * (counts["scalar"] < FEWEST_SCALAR)


if __name__ == "__main__":
    sys.exit(
        product.run_in_scratch(
            "formulas", problems, "each scalar formula gives its column's values"
        )
    )
