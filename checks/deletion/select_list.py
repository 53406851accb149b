"""Cut an output out of a model's text, leaving its Jinja as it is."""

import re
from collections.abc import Iterator

Token = re.Match[str]

TOKEN = re.compile(r"--[^\n]*|\{\{.*?\}\}|\{%.*?%\}|'[^']*'|\w+|\S", re.DOTALL)
OPENING, CLOSING = set("([{"), set(")]}")


def outermost(tokens: list[Token]) -> Iterator[tuple[int, str]]:
    """The position and text of each token that no bracket encloses."""
    depth = 0
    for index, token in enumerate(tokens):
        depth -= token[0] in CLOSING
        if depth == 0:
            yield index, token[0].lower()
        depth += token[0] in OPENING


def items(tokens: list[Token]) -> list[list[Token]]:
    commas = [index for index, text in outermost(tokens) if text == ","]
    return [tokens[a + 1 : b] for a, b in zip([-1, *commas], [*commas, len(tokens)], strict=True)]


def outputs(sql: str) -> list[list[Token]]:
    tokens = [token for token in TOKEN.finditer(sql) if not token[0].startswith("--")]
    start = next(index for index, text in outermost(tokens) if text == "select")
    end = next(index for index, text in outermost(tokens) if text == "from" and index > start)
    return items(tokens[start + 1 : end])


def fields(value: list[Token]) -> list[list[Token]]:
    """The `'name': value` entries of a struct literal, or none for any other expression."""
    if value[0][0] != "{":
        return []
    return items(value[1 : next(index for index, text in outermost(value) if text == "}")])


def without(sql: str, path: str) -> str:
    """What only passes through a star or a whole struct needs no edit: it goes with its source."""
    name, *steps = path.split(".")
    siblings = outputs(sql)
    found = next((item for item in siblings if item[-1][0] == name), None)
    value = found
    for step in steps:
        siblings = fields(value) if value else []
        found = next((item for item in siblings if item[0][0] == f"'{step}'"), None)
        value = found and found[2:]
    if found is None:
        return sql
    place = siblings.index(found)
    if place + 1 < len(siblings):
        return sql[: found[0].start()] + sql[siblings[place + 1][0].start() :]
    start = siblings[place - 1][-1].end() if place else found[0].start()
    return sql[:start] + sql[found[-1].end() :]
