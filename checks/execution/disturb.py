"""Copies of a table that differ from it in one column or field, or in which rows there are."""

import copy
import datetime
import random
from collections.abc import Callable, Iterator
from dataclasses import replace
from decimal import Decimal
from typing import Any

from checks.execution.tables import FieldPath, Row, Table

# Takes all the values at a path, and gives as many.
Change = Callable[[list[Any], random.Random], list[Any]]


def bumped(value: Any) -> Any:
    """Another value of the same type."""
    match value:
        case bool():
            return not value
        case int() | float() | Decimal():
            return value + 2
        case str():
            return "z" + value
        case datetime.date():
            return value + datetime.timedelta(days=400)
        case dict():
            return {name: bumped(member) for name, member in value.items()}
    return value


def rotate(values: list[Any], _: random.Random) -> list[Any]:
    return values[1:] + values[:1]


def bump_all(values: list[Any], _: random.Random) -> list[Any]:
    return [bumped(value) for value in values]


def scramble(values: list[Any], rng: random.Random) -> list[Any]:
    """Breaks ties, makes others, and fills in NULLs."""
    known = [value for value in values if value is not None] or [None]
    return [bumped(rng.choice(known)) if rng.random() < 0.5 else rng.choice(known) for _ in values]


def blank(values: list[Any], _: random.Random) -> list[Any]:
    return [None] * len(values)


def resize(values: list[Any], rng: random.Random) -> list[Any]:
    return [value and (value[1:] if rng.random() < 0.5 else value + value[:1]) for value in values]


def holders(value: Any, path: FieldPath) -> Iterator[Row]:
    """The rows or structs that have the path's last field."""
    if isinstance(value, list):
        for item in value:
            yield from holders(item, path)
    elif value is not None:
        yield from [value] if len(path) == 1 else holders(value[path[0]], path[1:])


def changes(table: Table, path: FieldPath) -> list[Change]:
    """The one likeliest to show comes first."""
    found = table.type.at(path)
    if path == (table.key,):
        return [bump_all, rotate]
    if found.element:
        return [blank, resize] if found.element.fields else [blank, resize, rotate]
    # A struct's fields are disturbed one by one, which leaves only whether it is NULL.
    return [blank] if found.fields else [blank, scramble, rotate]


def of_values(table: Table, path: FieldPath) -> Iterator[tuple[str, Table]]:
    for change in changes(table, path):
        rows = copy.deepcopy(table.rows)
        places = list(holders(rows, path))
        rng = random.Random(f"{table.name} {path}")
        for place, value in zip(
            places, change([place[path[-1]] for place in places], rng), strict=True
        ):
            place[path[-1]] = value
        yield change.__name__, replace(table, rows=rows)


def of_rows(table: Table) -> Iterator[tuple[str, Table]]:
    yield "empty", replace(table, rows=[])
    yield "halve", replace(table, rows=table.rows[::2])
    yield "double", replace(table, rows=table.rows * 2)
