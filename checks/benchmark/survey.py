"""Write what the jobs need to know of a manifest, and a copy of it in which one model has changed.

It is a process of its own, because a child's peak memory starts from its parent's.
"""

import json
import shutil
import sys
from pathlib import Path
from random import Random

from checks.product import Json

TRACES = 15


def edit_one_model(nodes: Json, rng: Random) -> str:
    """It gains a column, and has children, so the change does not end there."""
    models = {key for key, it in nodes.items() if it.get("compiled_code") and key[:6] == "model."}
    parents = {parent for key in models for parent in nodes[key]["depends_on"]["nodes"]}
    built = [it for it in models & parents if nodes[it]["config"]["materialized"] != "ephemeral"]
    key = rng.choice(sorted(built))
    for text in ("compiled_code", "raw_code"):
        nodes[key][text] = f"select *, 1 as added from (\n{nodes[key][text]}\n)"
    nodes[key]["checksum"]["checksum"] += "0"
    return key


def survey(project: Path, folder: Path) -> None:
    manifest, rng = json.loads((project / "manifest.json").read_text()), Random(1)
    nodes, tables = manifest["nodes"], json.loads((project / "catalog.json").read_text())["nodes"]
    models = {key: it for key, it in nodes.items() if key.startswith("model.")}
    (folder / "models.txt").write_text("\n".join(it["name"] for it in models.values()))
    queries = (it.get("compiled_code") or "" for it in nodes.values())
    (folder / "queries").write_text("\0".join(filter(None, queries)))
    chosen = rng.sample(sorted(models.keys() & tables.keys()), TRACES)
    traces = [(models[it]["name"], rng.choice(list(tables[it]["columns"]))) for it in chosen]
    edited = edit_one_model(nodes, rng)
    (folder / "edited").mkdir()
    (folder / "edited" / "manifest.json").write_text(json.dumps(manifest))
    shutil.copy(project / "catalog.json", folder / "edited")
    print(json.dumps({"models": len(models), "traces": traces, "edited": edited}))


if __name__ == "__main__":
    survey(Path(sys.argv[1]), Path(sys.argv[2]))
