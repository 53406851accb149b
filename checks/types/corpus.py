"""Hide the models' catalog entries and docs in dbt projects, and compare the inferred types."""

import json
import re
import sys
import tempfile
from collections import Counter
from pathlib import Path

from checks.product import CrashError, Json, ask

LEAST_TYPED, LEAST_RIGHT = 0.90, 0.99
FAMILIES = {
    "array": r".*\[\]|array|list",
    "struct": r"struct|record|row\b|map",
    "interval": r"interval",
    "number": r"u?(tiny|small|big|huge)?int|long|(big)?numeric|decimal|number|float|double|real",
    "text": r"text|string|n?varchar|char|bpchar",
    "boolean": r"bool",
    "timestamp": r"timestamp|datetime",
    "date": r"date",
    "time": r"time",
    "bytes": r"byte|blob|binary|varbinary",
    "json": r"json|variant|super|object",
}


def family(type_: str) -> str:
    text = type_.lower()
    return next((name for name, start in FAMILIES.items() if re.match(start, text)), text)


def hide_models(manifest: Json, catalog: Json) -> dict[str, dict[str, str]]:
    """Remove what is said of each SQL model's columns, and give the catalog's types."""
    truth = {}
    for key, node in manifest["nodes"].items():
        has_sql = node.get("compiled_code") or node.get("compiled_sql")
        if key.startswith("model.") and has_sql and node.get("language", "sql") == "sql":
            node["columns"] = {}
            columns = catalog["nodes"].pop(key, {}).get("columns", {})
            truth[key] = {name.lower(): each["type"] for name, each in columns.items()}
    return truth


def score(project: Path, folder: Path) -> Counter[str]:
    manifest, catalog = (
        json.loads((project / name).read_text()) for name in ("manifest.json", "catalog.json")
    )
    truth = hide_models(manifest, catalog)
    (folder / "manifest.json").write_text(json.dumps(manifest))
    (folder / "catalog.json").write_text(json.dumps(catalog))
    counts: Counter[str] = Counter()
    if not truth:
        return counts
    ask("ingest", folder / "manifest.json", "--store", folder / "store")
    nodes = {each["id"]: each for each in ask("export", "--store", folder / "store")["nodes"]}
    for key, types in truth.items():
        inferred = {each["name"].lower(): each["type"] for each in nodes[key]["columns"]}
        for name, actual in types.items():
            if "." in name:
                continue
            counts["columns"] += 1
            if type_ := inferred.get(name):
                counts["typed"] += 1
                counts["right"] += family(type_) == family(actual)
                if family(type_) != family(actual):
                    print(f"  {key}.{name}: {type_}, and the catalog has {actual}")
    return counts


def main(projects: list[Path]) -> int:
    total: Counter[str] = Counter()
    for project in projects:
        if not (project / "catalog.json").is_file():
            print(f"{project.name}: no catalog to compare with")
            continue
        with tempfile.TemporaryDirectory() as folder:
            try:
                counts = score(project, Path(folder))
            except CrashError as error:
                print(f"error: {project.name}: {error}", file=sys.stderr)
                return 2
        print(f"{project.name}: {counts['typed']} of {counts['columns']} typed")
        total += counts
    typed, right = (
        total["typed"] / max(total["columns"], 1),
        total["right"] / max(total["typed"], 1),
    )
    print(
        f"{total['typed']} of {total['columns']} columns have a type ({typed:.1%}), "
        f"and {total['right']} of those are in the catalog's family ({right:.2%})"
    )
    return 0 if typed >= LEAST_TYPED and right >= LEAST_RIGHT else 1


if __name__ == "__main__":
    sys.exit(main([Path(each) for each in sys.argv[1:]]))
