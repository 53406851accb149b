"""Tables as plain data: their types, their rows, and paths into both."""

import datetime
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import duckdb
from duckdb.sqltypes import DuckDBPyType

from checks.product import CheckError

# A column and the struct fields below it. As in the product, a list adds no step.
FieldPath = tuple[str, ...]
Row = dict[str, Any]

NULL_SHARE = 0.12


def quote(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


@dataclass(frozen=True)
class Type:
    """A scalar, or a struct if it has fields, or a list if it has an element."""

    scalar: str = ""
    fields: tuple[tuple[str, "Type"], ...] = ()
    element: "Type | None" = None

    @classmethod
    def of(cls, native: DuckDBPyType) -> "Type":
        children: list[tuple[str, Any]] = native.children if native.id in ("struct", "list") else []
        if native.id == "struct":
            return cls(fields=tuple((name, cls.of(child)) for name, child in children))
        if native.id == "list":
            return cls(element=cls.of(children[0][1]))
        return cls(scalar=str(native))

    def __str__(self) -> str:
        if self.element:
            return f"{self.element}[]"
        return f"STRUCT({self.members()})" if self.fields else self.scalar

    def members(self) -> str:
        return ", ".join(f"{quote(name)} {child}" for name, child in self.fields)

    def paths(self) -> Iterator[FieldPath]:
        """Every field below this type, outermost first."""
        if self.element:
            yield from self.element.paths()
        for name, child in self.fields:
            yield (name,)
            yield from ((name, *path) for path in child.paths())

    def at(self, path: FieldPath) -> "Type":
        if not path:
            return self
        return self.element.at(path) if self.element else dict(self.fields)[path[0]].at(path[1:])

    def without(self, path: FieldPath) -> "Type | None":
        """None if that would leave a struct or table empty, which DuckDB does not allow."""
        if self.element:
            element = self.element.without(path)
            return element and Type(element=element)
        fields = dict(self.fields)
        if len(path) == 1:
            del fields[path[0]]
        elif child := fields[path[0]].without(path[1:]):
            fields[path[0]] = child
        else:
            return None
        return Type(fields=tuple(fields.items())) if fields else None

    def fit(self, value: Any) -> Any:
        """`value` less the fields that this type lacks."""
        if value is None or self.scalar:
            return value
        if self.element:
            return [self.element.fit(item) for item in value]
        return {name: child.fit(value[name]) for name, child in self.fields}


@dataclass(frozen=True)
class Table:
    name: str
    """Dotted and unquoted, as the product spells it."""
    type: Type
    rows: list[Row]
    key: str | None = None
    """A column that queries break ties by, so it must stay unique and never NULL."""

    @classmethod
    def read(cls, connection: duckdb.DuckDBPyConnection, name: str) -> Self:
        relation = connection.sql(f"FROM {qualified(name)}")
        fields = tuple(zip(relation.columns, map(Type.of, relation.types), strict=True))
        rows = [dict(zip(relation.columns, row, strict=True)) for row in relation.fetchall()]
        return cls(name, Type(fields=fields), rows)

    def ddl(self) -> str:
        return f"CREATE TABLE {qualified(self.name)} ({self.type.members()});"

    def without(self, path: FieldPath) -> Self | None:
        reduced = self.type.without(path)
        if reduced is None:
            return None
        return replace(self, type=reduced, rows=[reduced.fit(row) for row in self.rows])

    def filled(self, rng: random.Random, count: int, literals_of: str = "") -> Self:
        """With random rows, in which the literals of a query occur so that its filters match."""
        domains = Domains(rng, literals_of)
        rows = [
            {name: domains.draw(child) for name, child in self.type.fields} for _ in range(count)
        ]
        if self.key:
            for row, number in zip(rows, rng.sample(range(count), count), strict=True):
                row[self.key] = number
        return replace(self, rows=rows)


def qualified(name: str) -> str:
    return ".".join(map(quote, name.split(".")))


class Domains:
    """Few values for each type, so that joins match and groups collide."""

    def __init__(self, rng: random.Random, sql: str) -> None:
        self.rng = rng
        texts = sorted(set(re.findall(r"'([^']*)'", sql)))
        numbers = sorted({int(digits) for digits in re.findall(r"\b\d{1,2}\b", sql)} | {0, 1, 2, 3})
        days = [datetime.datetime(2024, month, day) for month in (1, 2) for day in (1, 15)]
        self.by_type: dict[str, list[Any]] = {
            r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER": numbers,
            r"DOUBLE|FLOAT|DECIMAL.*": [*numbers, 0.5, 2.5],
            r"VARCHAR|BLOB": ["p", "q", "rr", *texts],
            r"BOOLEAN": [False, True],
            r"DATE": [day.date() for day in days],
            r"TIMESTAMP.*": days,
            r"JSON|MAP\(VARCHAR, .*": [dict.fromkeys(["p", *texts], n) for n in range(3)],
        }

    def draw(self, of: Type) -> Any:
        if self.rng.random() < NULL_SHARE:
            return None
        if of.element:
            return [self.draw(of.element) for _ in range(self.rng.choice([0, 1, 2, 2, 3]))]
        if of.fields:
            return {name: self.draw(child) for name, child in of.fields}
        for pattern, values in self.by_type.items():
            if re.fullmatch(pattern, of.scalar):
                return self.rng.choice(values)
        raise CheckError(f"no random values for the type {of}; add some to `Domains`")
