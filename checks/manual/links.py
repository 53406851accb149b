"""Each link between the project's pages leads to a file, and to a heading in it."""

import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

from checks.product import ROOT


def anchors(page: Path) -> list[str]:
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", it.lower()).replace(" ", "-") for it in headings]


def problems() -> Iterator[str]:
    for name in subprocess.check_output(["git", "ls-files", "*.md"], cwd=ROOT, text=True).split():
        page = ROOT / name
        for file, anchor in re.findall(r"]\(([^)#:]*)(?:#([^)]*))?\)", page.read_text()):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                yield f"{name} links to {file}#{anchor}, which is not there"
