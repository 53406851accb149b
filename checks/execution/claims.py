"""What the product says about a query."""

import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

from checks import product
from checks.execution.tables import FieldPath
from checks.product import Json

Sources = frozenset[str]


def spell(table: str, path: FieldPath) -> str:
    return ".".join([table, *path]).lower()


def sources(names: Iterable[str]) -> Sources:
    return frozenset(name.lower() for name in names)


def within(claimed: Sources, source: str) -> Sources:
    """The claims on `source` or on a field of it."""
    return frozenset(claim for claim in claimed if f"{claim}.".startswith(f"{source}."))


def covering(claimed: Sources, source: str) -> Sources:
    """A struct covers its fields. A field covers the length and NULLs of what it lies in."""
    return within(claimed, source) | {claim for claim in claimed if source.startswith(f"{claim}.")}


@dataclass(frozen=True)
class Output:
    name: str
    sources: Sources
    """Direct and indirect."""
    fields: tuple["Output", ...]

    @classmethod
    def of(cls, column: Json) -> Self:
        fields = tuple(map(cls.of, column.get("fields", [])))
        return cls(column["name"], sources(column["direct"] + column["indirect"]), fields)


@dataclass(frozen=True)
class Error:
    code: str
    message: str
    offset: int = 0

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"


@dataclass(frozen=True)
class Claims:
    outputs: tuple[Output, ...]
    auxiliary: Sources
    mentioned: Sources
    named: Sources
    rows_from: Sources
    target: str | None
    errors: list[Error]
    warnings: list[Error]

    def filled(self, names: list[str]) -> Self:
        """Where the data decides a PIVOT's columns, the product's `*` stands for all of them."""
        listed = [output.name for output in self.outputs]
        if "*" not in listed or all(warning.code != "dynamic-columns" for warning in self.warnings):
            return self
        at = listed.index("*")
        covered = names[at : len(names) - len(listed[at + 1 :])]
        made = [replace(self.outputs[at], name=name) for name in covered]
        return replace(self, outputs=(*self.outputs[:at], *made, *self.outputs[at + 1 :]))

    def with_a_role(self) -> Sources:
        return self.auxiliary.union(self.mentioned, *(output.sources for output in self.outputs))


def resolve(sql: str, ddl: str, dialect: str = "duckdb") -> Claims:
    with tempfile.NamedTemporaryFile("w", suffix=".sql") as schema:
        schema.write(ddl)
        schema.flush()
        answer = product.ask("sql", "-", "--schema", schema.name, "--dialect", dialect, stdin=sql)

    def offset(item: Json) -> int:
        before = sql.splitlines(keepends=True)[: (item["line"] or 1) - 1]
        return sum(map(len, before)) + int(item["column"] or 1) - 1

    def messages(severity: str) -> list[Error]:
        found = (item for item in answer["diagnostics"] if item["severity"] == severity)
        return [Error(item["code"], item["message"], offset(item)) for item in found]

    return Claims(
        outputs=tuple(map(Output.of, answer["columns"])),
        auxiliary=sources(answer["auxiliary"]),
        mentioned=sources(answer["mentioned"]),
        named=sources(answer["named"]),
        rows_from=sources(answer["rows_from"]),
        target=answer["target"],
        errors=messages("error"),
        warnings=messages("warning"),
    )
