"""Ask a store about usage, and tell two stores' answers apart."""

import json
from pathlib import Path

from checks import product
from checks.product import Json
from checks.spark_roll_up.awkward import DAY

USAGE = ("columns", "models", "users", "tools", "documents", "undeclared")
# Jobs run across both ends of this window.
ONE_DAY = f"usage --days 1 --as-of {DAY}"
QUESTIONS = {"usage --days 120": USAGE, ONE_DAY: USAGE, "stale --days 90": ("columns", "models")}


def ask(store: Path, question: str) -> Json:
    answer = product.ask(*question.split(), "--store", store)
    return {f"{question}: {section}": answer[section] for section in QUESTIONS[question]}


def after_ingesting(store: Path, *paths: Path) -> Json:
    product.ask("ingest", *paths, "--store", store)
    return {key: rows for question in QUESTIONS for key, rows in ask(store, question).items()}


def differences(what: str, expected: Json, actual: Json) -> list[str]:
    found = []
    for section, wanted in expected.items():
        if wanted != actual[section]:
            missing = [json.dumps(row) for row in wanted if row not in actual[section]]
            extra = [json.dumps(row) for row in actual[section] if row not in wanted]
            lines = [f"  - {row}" for row in missing[:3]] + [f"  + {row}" for row in extra[:3]]
            found.append("\n".join([f"{what}: {section} differs", *(lines or ["  in order"])]))
    return found
