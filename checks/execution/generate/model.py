"""The tables that queries are written against, and what the generator knows about names."""

from dataclasses import dataclass, field, replace
from enum import Enum


class Shape(Enum):
    INT = "INTEGER"
    TEXT = "VARCHAR"
    PAIR = "STRUCT(x INTEGER, y INTEGER)"
    NEST = "STRUCT(z INTEGER, p STRUCT(x INTEGER, y INTEGER))"
    INTS = "INTEGER[]"
    PAIRS = "STRUCT(x INTEGER, y INTEGER)[]"
    OTHER = ""
    """Passed on by stars, and never computed with."""


FIELDS = {
    Shape.PAIR: [("x", Shape.INT), ("y", Shape.INT)],
    Shape.NEST: [("z", Shape.INT), ("p", Shape.PAIR)],
}

Column = tuple[str, Shape]

KEY = "id"
# Names are shared on purpose, for USING, NATURAL, BY NAME and rebinding to an outer scope.
TABLES: dict[str, list[Column]] = {
    "t": [
        (KEY, Shape.INT),
        ("k", Shape.INT),
        ("a", Shape.INT),
        ("s", Shape.PAIR),
        ("l", Shape.INTS),
    ],
    "u": [
        ("k", Shape.INT),
        (KEY, Shape.INT),
        ("b", Shape.INT),
        ("v", Shape.TEXT),
        ("r", Shape.PAIRS),
    ],
    "w": [("c", Shape.INT), ("a", Shape.INT), ("n", Shape.NEST), (KEY, Shape.INT)],
}


@dataclass(frozen=True)
class Query:
    sql: str
    columns: list[Column]

    def stored(self) -> list[Column]:
        """The columns as a subquery or CTE has them: DuckDB numbers repeated names."""
        found: dict[str, Shape] = {}
        for name, shape in self.columns:
            spellings = [name, *(f"{name}_{number}" for number in range(1, len(found) + 1))]
            found[next(spelling for spelling in spellings if spelling not in found)] = shape
        return list(found.items())


@dataclass(frozen=True)
class Source:
    """A FROM clause, or a part of one."""

    sql: str
    ranges: dict[str, list[Column]]
    """The columns of each alias."""
    star: list[Column]
    key: list[str] | None = None
    """Expressions that tell all its rows apart, if there are any."""


@dataclass(frozen=True)
class Ref:
    """A way to spell a value that is in scope."""

    sql: str
    shape: Shape


@dataclass(frozen=True)
class Scope:
    refs: list[Ref] = field(default_factory=list)
    outer: list[Ref] = field(default_factory=list)
    aliases: list[str] = field(default_factory=list)
    """Integers from the select list."""
    rows: dict[str, list[Column]] = field(default_factory=dict)
    """The ranges that can be used as whole rows."""
    ungrouped: "Scope | None" = None
    """What an aggregate's arguments see, where one is allowed."""
    windows: bool = False
    window_name: str | None = None
    key: list[str] | None = None
    subqueries: bool = True

    @classmethod
    def of(cls, source: Source, outer: "Scope") -> "Scope":
        names = [name for name, _ in source.star]
        refs = [Ref(name, shape) for name, shape in source.star if names.count(name) == 1]
        for alias, columns in source.ranges.items():
            refs += [Ref(f"{alias}.{name}", shape) for name, shape in columns]
        hidden = {*names, *source.ranges}
        seen = [ref for ref in outer.refs + outer.outer if ref.sql.split(".")[0] not in hidden]
        return cls(refs, seen, rows=source.ranges, key=source.key)

    def plain(self) -> "Scope":
        return replace(self, windows=False)

    def in_lambda(self, parameter: Ref) -> "Scope":
        def visible(refs: list[Ref]) -> list[Ref]:
            return [ref for ref in refs if ref.sql != parameter.sql]

        # Often enough to be picked.
        refs = [parameter] * (1 + len(self.refs) // 2) + visible(self.refs)
        return Scope(refs, visible(self.outer), subqueries=False)


def spellings(refs: list[Ref], shape: Shape) -> list[str]:
    """The values of this shape among `refs` and their fields."""
    found = []
    for ref in refs:
        if ref.shape is shape:
            found.append(ref.sql)
        fields = [Ref(f"{ref.sql}.{name}", of) for name, of in FIELDS.get(ref.shape, [])]
        found += spellings(fields, shape)
    return found
