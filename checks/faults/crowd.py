"""Four ingests at once, with readers and a prune."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from checks.faults.workload import Batch, expected, found, require_whole
from checks.product import CrashError, ask

PROJECTS, VERSIONS = "abcd", 10


def require_some_versions(store: Path) -> None:
    counts = found(store)
    for project in PROJECTS:
        own = {name: reads for name, reads in counts.items() if name.startswith(project)}
        if not any(own == expected(project, versions) for versions in range(VERSIONS + 1)):
            raise CrashError(f"a reader saw `{project}` as it never was")


def problems(folder: Path) -> list[str]:
    store, is_over, pruned = folder / "store", threading.Event(), []
    ask(*Batch(PROJECTS[0], 0).write(folder / "first"), "--store", store)

    def write(project: str) -> None:
        for version in range(VERSIONS):
            ask(*Batch(project, version).write(folder), "--store", store)

    def repeat(*steps: Callable[[], object]) -> int:
        count = 0
        while not is_over.is_set():
            steps[count % len(steps)]()
            count += 1
        return count

    def asking(*arguments: str) -> Callable[[], object]:
        return lambda: ask(*arguments, "--store", store)

    def prune() -> None:
        pruned.extend(ask("snapshots", "prune", "--keep", "1", "--store", store)["pruned"])

    others = [asking("export"), asking("stale"), asking("snapshots"), asking("search", "c1")]
    with ThreadPoolExecutor(max_workers=8) as pool:
        readers = [
            pool.submit(repeat, lambda: require_some_versions(store)),
            pool.submit(repeat, *others, lambda: require_whole(store)),
        ]
        pruner = pool.submit(repeat, prune)
        errors = [it.exception() for it in [pool.submit(write, it) for it in PROJECTS]]
        is_over.set()
    errors += [it.exception() for it in (*readers, pruner)]
    if any(errors):
        return [f"at once: {it}" for it in errors if it]
    require_whole(store)
    ingests, reads = len(PROJECTS) * VERSIONS, sum(it.result() for it in readers)
    print(
        f"{ingests} ingests, four at once, beside {reads} reads and {len(pruned)} snapshots pruned"
    )
    truth = {name: n for it in PROJECTS for name, n in expected(it, VERSIONS).items()}
    is_exact = found(store) == truth and pruned
    return [] if is_exact else ["at once: the counts are wrong, or nothing was pruned"]
