"""Diff projects that have a `before` and an `after`, and hold the result against their catalogs."""

import json
import re
import sys
from functools import partial
from pathlib import Path

from checks.product import Json, ask, run_in_scratch

TOKENS = re.compile(r"--[^\n]*|/\*.*?\*/|'(?:[^'\\]|\\.)*'|\"[^\"]*\"|`[^`]*`|\w+|\s+", re.DOTALL)
KEYWORDS = {"select", "from", "where", "join", "on", "as", "case", "when", "then", "end", "and"}


def columns(target: Path) -> dict[str, set[str]]:
    nodes = json.loads((target / "catalog.json").read_bytes())["nodes"]
    models = {key: it["columns"] for key, it in nodes.items() if key.startswith("model.")}
    return {key: {name.lower() for name in it if "." not in name} for key, it in models.items()}


def unaccounted(pair: Path, store: Path) -> list[str]:
    before, after = columns(pair / "before"), columns(pair / "after")
    answer = ask("diff", pair / "before", pair / "after", "--store", store)
    entries = {it["id"]: it for it in answer["models"]}
    found, differences = [], 0
    for key in sorted(before.keys() & after.keys()):
        entry = entries.get(key, {"added": [], "removed": [], "renamed": []})
        for word, side, actual in (
            ("added", "to", after[key] - before[key]),
            ("removed", "from", before[key] - after[key]),
        ):
            told = {it.lower() for it in entry[word] + [it[side] for it in entry["renamed"]]}
            differences += len(actual)
            if told != actual:
                found.append(f"{key}: {word} {sorted(actual - told)}, not {sorted(told - actual)}")
    print(f"{pair.name}: {differences} differences in columns. {answer['verdict']}")
    return found


def reformatted(sql: str) -> str:
    def token(match: re.Match[str]) -> str:
        text = match[0]
        if text.startswith(("--", "/*")) or text.isspace():
            return "\n /* here */ " if "\n" in text or not text.isspace() else "  "
        return text.swapcase() if text.lower() in KEYWORDS else text

    return TOKENS.sub(token, sql)


def moved_copy(target: Path, copy: Path) -> Path:
    """The same project in other schemas, with other layout, comments and keyword case."""
    copy.mkdir()
    manifest: Json = json.loads((target / "manifest.json").read_bytes())
    for node in manifest["nodes"].values():
        if node.get("compiled_code") and node.get("language", "sql") == "sql":
            node["compiled_code"] = reformatted(node["compiled_code"])
            node["checksum"]["checksum"] += "0"
    built = (it for it in manifest["nodes"].values() if it["resource_type"] == "model")
    schemas = "|".join(re.escape(it) for it in {it["schema"] for it in built})
    texts = {"manifest": json.dumps(manifest), "catalog": (target / "catalog.json").read_text()}
    for name, text in texts.items():
        in_names = rf'(?:(?<=\.[`"])|(?<=\.\\")|(?<="schema": "))({schemas})(?=[`"\\])'
        (copy / f"{name}.json").write_text(re.sub(in_names, r"\1_copy", text))
    return copy


def problems(pairs: list[Path], folder: Path) -> list[str]:
    found = []
    for pair in pairs:
        found += unaccounted(pair, folder / "no-store")
        copy = moved_copy(pair / "after", folder / pair.name)
        answer = ask("diff", pair / "after", copy, "--store", folder / "no-store")
        if answer["rebuild"] or not answer["models"]:
            found.append(f"{pair.name} against its copy: {answer['verdict']}")
    return found if pairs else ["no pairs were given"]


if __name__ == "__main__":
    check = partial(problems, [Path(it) for it in sys.argv[1:]])
    sys.exit(run_in_scratch("releases", check, "every difference is accounted for"))
