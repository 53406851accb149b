"""Run the examples of the README and of each page of the manual, in a fresh copy of the demo.

Each line of an `sh` block must succeed, or exit as its comment says. A `console` block must also
print what it shows, where `…` stands for any text. A block that starts with a file's name in a
comment is added to that file. A `shell` block needs a warehouse or a service, and is only counted.
"""

import argparse
import contextlib
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from checks.manual import links, tables
from checks.manual.services import services
from checks.product import ROOT, binary, run_in_scratch

# They are for the checkout. CI runs `make demo` and `make test`, and `checks.install` the rest.
FOR_THE_CHECKOUT = ("make ", "cargo install ", "pip install ")
RUNS_DBT = re.compile(r"^```sh\n[^`]*^dbt |^\$ dbt ", re.MULTILINE)


def is_shown(out: str, shown: str) -> bool:
    pattern = ".*".join(map(re.escape, shown.rstrip().split("…")))
    return re.fullmatch(pattern, out.rstrip(), re.DOTALL) is not None


class Shell:
    def __init__(
        self, folder: Path, variables: dict[str, str], servers: contextlib.ExitStack
    ) -> None:
        path = f"{binary().parent}{os.pathsep}{os.environ['PATH']}"
        self.environment = {**os.environ, **variables, "PATH": path, "no_proxy": "*"}
        self.folder, self.servers = folder, servers

    def run(self, line: str, shown: str | None = None) -> Iterator[str]:
        if exported := re.match(r"export (\w+)=", line):
            line += f'\nprintf %s "${exported[1]}"'
        is_server = line.startswith("lineage serve")
        process = subprocess.Popen(
            ["bash", "-o", "pipefail", "-c", f"exec {line.rstrip(' &')}" if is_server else line],
            cwd=self.folder,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        if is_server and process.stdout and "http://127.0.0.1" in process.stdout.readline():
            self.servers.callback(process.communicate)
            self.servers.callback(process.terminate)
            return
        out, errors = process.communicate(timeout=600)
        if moved := re.search(r"&& cd (\S+)", line):
            self.folder /= moved[1]
        if exported:
            self.environment[exported[1]] = out
        code = re.search(r"#.*exits (\d)", line)
        if process.returncode != int(code[1] if code else 0):
            yield f"`{line}` exited {process.returncode}: {errors or out[-1000:]}"
        elif shown and not is_shown(errors if process.returncode == 2 else out, shown):
            yield f"`{line}` prints\n{errors if process.returncode == 2 else out}"

    def run_block(self, language: str, block: str) -> Iterator[str]:
        if language == "sh":
            for line in block.splitlines():
                yield from () if line.startswith(FOR_THE_CHECKOUT) else self.run(line)
        elif language == "console":
            for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
                yield from self.run(*step.split("\n", 1))
        elif name := re.match(r"(?:#|--) ([\w/]+\.(?:toml|sql|lkml))\n", block):
            (self.folder / name[1]).parent.mkdir(parents=True, exist_ok=True)
            with (self.folder / name[1]).open("a") as file:
                file.write(block[name.end() :])


def problems(pages: list[Path], folder: Path) -> list[str]:
    found, not_run = [*links.problems(), *tables.problems(pages)], 0
    for page in pages:
        (folder / page.stem).mkdir()
        with services() as variables, contextlib.ExitStack() as servers:
            shell = Shell(folder / page.stem, variables, servers)
            if page.parent != ROOT:
                found += shell.run("lineage demo && cd lineage-demo")
            blocks = re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
            found += [f"{page.name}: {it}" for block in blocks for it in shell.run_block(*block)]
            not_run += sum(language == "shell" for language, _ in blocks)
    print(f"{len(pages)} pages; {not_run} examples need a warehouse or a service")
    return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="leave out the pages that run dbt")
    parser.add_argument("pages", nargs="*", type=Path, help="by default, all")
    given, every = parser.parse_args(), [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
    pages = [it.resolve() for it in given.pages] or every
    if given.quick:
        pages = [page for page in pages if not RUNS_DBT.search(page.read_text())]
    check = partial(problems, pages)
    return run_in_scratch("manual", check, "every command does what its page says")


if __name__ == "__main__":
    sys.exit(main())
