"""Edit the demo, build it again with dbt, and look for changed data outside `rebuild`."""

import argparse
import json
import random
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from checks.diff.edits import EDITS, Edit
from checks.product import CheckError, ask, run_in_scratch
from checks.rename.trial import DATABASE, Tables, read_tables
from fixtures.regenerate import BUILD_OUTPUT, PROJECT, RegenerateError, run_dbt

BUILD = ("build", "--exclude", "resource_type:test", "path:seeds/raw")


def built(project: Path, seeded: Path, edit: Edit | None) -> Tables:
    shutil.copytree(PROJECT, project, ignore=BUILD_OUTPUT)
    shutil.copy(seeded, project / DATABASE)
    if edit:
        edit.apply(project)
    try:
        run_dbt(project, [BUILD])
    except RegenerateError as error:
        raise CheckError(f"{edit}: {error}") from error
    shutil.copy(PROJECT / "target" / "catalog.json", project / "target")
    return read_tables(project / DATABASE)


def trial(folder: Path, before: Tables, edit: Edit) -> tuple[list[str], int, int, int]:
    """The problems, and how many tables changed, are in `rebuild`, and dbt would run."""
    project = folder / str(EDITS.index(edit))
    after = built(project, folder / "seeded" / DATABASE, edit)
    answer = ask("diff", folder / "before" / "target", project / "target", "--store", folder / "no")
    nodes = json.loads((project / "target" / "manifest.json").read_bytes())["nodes"]
    ids = {f"{it['schema']}.{it['alias']}": key for key, it in nodes.items()}
    changed = {ids[table] for table in after if after[table] != before.get(table)}
    found = [f"{it} changed outside `rebuild`" for it in sorted(changed - set(answer["rebuild"]))]
    category = next((it["category"] for it in answer["models"] if it["name"] == edit.node), None)
    if category != edit.category:
        found.append(f"it is {category}, not {edit.category}")
    if edit.category == "cosmetic" and answer["rebuild"]:
        found.append(f"it rebuilds {answer['rebuild']}")
    counts = len(changed), len(answer["rebuild"]), answer["state_modified"]
    return [f"{edit}: {it}" for it in found], *counts


def problems(edits: list[Edit], folder: Path) -> list[str]:
    shutil.copytree(PROJECT, folder / "seeded", ignore=BUILD_OUTPUT)
    run_dbt(folder / "seeded", [("seed", "--select", "path:seeds/raw")])
    before = built(folder / "before", folder / "seeded" / DATABASE, None)
    with ThreadPoolExecutor(2) as pool:
        trials = list(pool.map(partial(trial, folder, before), edits))
    print(
        f"{len(edits)} edits changed {sum(it[1] for it in trials)} tables; "
        f"`rebuild` has {sum(it[2] for it in trials)}, "
        f"and `state:modified+` {sum(it[3] for it in trials)}"
    )
    idle = [] if any(it[1] for it in trials) else ["no edit changed any data"]
    return [problem for it in trials for problem in it[0]] + idle


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sample", type=int, default=len(EDITS), help="how many edits to build")
    edits = random.Random(1).sample(EDITS, parser.parse_args().sample)
    return run_in_scratch("diff", partial(problems, edits), "no data changed outside `rebuild`")


if __name__ == "__main__":
    sys.exit(main())
