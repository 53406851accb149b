"""Time every command, route and MCP tool, on the demo and on two shapes of project at two sizes.

Exits 1 if a time or a peak of memory grows more than 12 times with ten times the models and logs.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import urlopen

from checks.benchmark.timing import Command, Cost, measure, side_by_side, typical
from checks.benchmark.workload import usual
from checks.product import ROOT, CheckError, binary

MOST_GROWTH = 12
# Each with the project that is a tenth of its size.
SMALLER = {"48,070": "4,807", "deep": "deep/10"}
COMMANDS = (
    "-m {model}+ -c {column}",
    "-m +{model}+",
    "show -m {model} -c {column}",
    "impact -m {model} -c {column}",
    "rename -m {model} -c {column} --to other",
    "remove -m {model} -c {column}",
    "usage",
    "usage -m {model}",
    "stale",
    "stale --why -m {model} -c {column}",
    "search {column}",
    "broken",
    "tags pii",
    "check",
    "snapshots",
    "snapshots verify",
    "diff latest {target}",
    "migrate {target}",
    "export --format json",
)
COLUMN = {"model": "{model}", "column": "{column}"}
ROUTES: dict[str, dict[str, str]] = {
    "lineage": {"model": "{model}+", "column": "{column}"},
    "canvas": {"model": "+{model}+", "column": "{column}"},
    "nodes/{id}": {},
    "show": COLUMN,
    "impact": COLUMN,
    "usage": {"model": "{model}"},
    "stale": {},
    "search": {"q": "{column}"},
    "broken": {},
    "tags": {"tag": "pii"},
    "check": {},
    "snapshots": {},
    "overview": {},
    "catalog": {},
    "diff": {"before": "1"},
}
TOOLS = {"trace": ROUTES["lineage"]} | {
    it: ROUTES[it] for it in ("search", "show", "impact", "usage", "stale")
}


@dataclass(frozen=True)
class Project:
    target: Path
    logs: Path
    id: str
    column: str
    has_tags: bool = False

    def allows(self, job: str) -> bool:
        return self.has_tags or not job.startswith("tags")

    def filled(self, text: str) -> str:
        model = self.id.rsplit(".", 1)[-1]
        return text.format(model=model, column=self.column, id=self.id, target=self.target)

    def arguments(self, given: dict[str, str]) -> dict[str, str]:
        return {key: self.filled(it) for key, it in given.items()}


def project_called(name: str) -> Project:
    workload = usual()
    if name == "demo":
        bank = ROOT / "fixtures" / "bank"
        return Project(
            bank / "target", bank / "audit_logs", "model.bank.accounts", "status", has_tags=True
        )
    if name.startswith("deep"):
        deep = workload.deep(is_tenth=name != "deep")
        return Project(deep / "target", deep / "logs", "model.deep.l15_0", "m0")
    # The logs grow with the project, or nine models in ten would be unread.
    times = 10 if name == "48,070" else 1
    target, logs = workload.project(times), workload.logs(times, times)
    return Project(target, logs, "model.zendesk_source_c3.stg_zendesk__ticket_c3", "ticket_id")


def commands(project: Project, store: Path, runs: int) -> Iterator[tuple[str, Cost]]:
    for text in filter(project.allows, COMMANDS):
        command: Command = [binary(), *map(project.filled, text.split()), "--store", store]
        # `remove` refuses a column that is in use, once it has worked that out.
        accepted = (0, 1, 2) if text.startswith("remove") else (0, 1)
        yield text, side_by_side(runs, partial(measure, command, accepted=accepted))[0]


def routes(project: Project, store: Path) -> Iterator[tuple[str, Cost]]:
    """Each is asked once of a new server, since a server remembers slow answers."""
    serve: Command = [binary(), "serve", "--port=0", "--format=json", "--store", store]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            assert server.stdout
            url = json.loads(server.stdout.readline())["url"]
            for route in filter(project.allows, ROUTES):
                path = f"{project.filled(route)}?{urlencode(project.arguments(ROUTES[route]))}"
                start = time.perf_counter()
                with urlopen(f"{url}/api/v1/{path}") as answer:
                    answer.read()
                yield f"GET {route}", Cost(time.perf_counter() - start, 0, 0)
        finally:
            server.terminate()


def tools(project: Project, store: Path) -> Iterator[tuple[str, Cost]]:
    """The first call also loads the graph."""
    command: Command = [binary(), "mcp", "--store", store]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as server:

        def call(method: str, **params: object) -> float:
            assert server.stdin
            assert server.stdout
            start = time.perf_counter()
            message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
            print(json.dumps(message), file=server.stdin, flush=True)
            answer = json.loads(server.stdout.readline())
            if "result" not in answer or answer["result"].get("isError"):
                raise CheckError(f"{message} gave {answer}")
            return time.perf_counter() - start

        client = {"name": "benchmark", "version": "1"}
        call("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        for tool, given in TOOLS.items():
            seconds = call("tools/call", name=tool, arguments=project.arguments(given))
            yield f"MCP {tool}", Cost(seconds, 0, 0)


def ingests(project: Project, store: Path) -> Iterator[tuple[str, Cost]]:
    shutil.rmtree(store, ignore_errors=True)
    yield "ingest TARGET", measure([binary(), "ingest", project.target, "--store", store])
    yield "ingest LOGS", measure([binary(), "ingest", project.logs, "--store", store])


def costs(project: Project, runs: int) -> dict[str, Cost]:
    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder, "store")

        def medians(jobs: Callable[[Project, Path], Iterator[tuple[str, Cost]]]) -> dict[str, Cost]:
            rounds = [dict(jobs(project, store)) for _ in range(runs)]
            return {job: typical([it[job] for it in rounds]) for job in rounds[0]}

        found = medians(ingests) | dict(commands(project, store, runs))
        return found | medians(routes) | medians(tools)


def growth(small: Cost, large: Cost) -> float:
    return max(large.seconds / small.seconds, large.megabytes / max(small.megabytes, 1))


def shown(cost: Cost | None) -> str:
    if not cost:
        return "no tags"
    memory = f", {cost.megabytes:,.0f} MB" if cost.megabytes else ""
    return f"{1000 * cost.seconds:,.0f} ms{memory}"


def main() -> int:
    names = ("demo", "4,807", "48,070", "deep/10", "deep")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    parser.add_argument("--runs", type=int, default=3)
    given = parser.parse_args()
    if not usual().is_tiled:
        raise CheckError("the large projects come from ../shared/tools")
    found = {name: costs(project_called(name), given.runs) for name in given.only}
    print(f"{'':44}" + "".join(f"{name:>20}" for name in found))
    is_linear = True
    for job in next(iter(found.values())):
        line = "".join(shown(it.get(job)).rjust(20) for it in found.values())
        for large, small in SMALLER.items():
            if job in found.get(large, {}) and small in found:
                times = growth(found[small][job], found[large][job])
                line += f"{times:8.1f}x" + "  TOO MUCH" * (times > MOST_GROWTH)
                is_linear &= times <= MOST_GROWTH
        print(f"{job:44}{line}")
    return 0 if is_linear else 1


if __name__ == "__main__":
    sys.exit(main())
