"""Tables are for short facts."""

import re
from collections.abc import Iterator
from pathlib import Path

MOST_WORDS = 30


def problems(pages: list[Path]) -> Iterator[str]:
    for page in pages:
        for row in re.findall(r"^\|.*", page.read_text(), re.MULTILINE):
            for cell in re.split(r"(?<!\\)\|", row):
                if len(cell.split()) > MOST_WORDS:
                    yield f"{page.name} has a cell of over {MOST_WORDS} words: {cell[:60]}"
