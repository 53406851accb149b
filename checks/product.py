"""Run the binary under test."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

Json = dict[str, Any]

ROOT = Path(__file__).resolve().parent.parent


class CheckError(Exception):
    """The check could not run, which says nothing about the product."""


class CrashError(Exception):
    """The binary gave no answer."""


def binary() -> Path:
    path = Path(os.environ.get("LINEAGE", ROOT / "target" / "release" / "lineage"))
    if not path.is_file():
        raise CheckError(f"no binary at {path}; run `cargo build --release`, or set LINEAGE")
    return path.absolute()


def run(*arguments: str | Path, **options: Any) -> "subprocess.CompletedProcess[str]":
    """Run a command, whatever comes of it. The options are those of `subprocess.run`."""
    command = [binary(), *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def demo_store(folder: Path) -> Path:
    ask("demo", folder / "demo", "--store", folder / "store")
    return folder / "store"


def script(*arguments: str | Path) -> tuple[str, int]:
    """Run a command and return the SQL that it prints, with its exit code."""
    result = run(*arguments, "--format", "sql")
    if result.returncode not in (0, 1):
        raise CrashError(f"`lineage {arguments[0]}` exited {result.returncode}: {result.stderr}")
    return result.stdout, result.returncode


def ask(*arguments: str | Path, stdin: str = "") -> Json:
    """Run a command and return its JSON. Exit code 1 stands for findings, so it is an answer."""
    result = run(*arguments, "--format", "json", input=stdin)
    if result.returncode not in (0, 1) or not result.stdout:
        raise CrashError(f"`lineage {arguments[0]}` exited {result.returncode}: {result.stderr}")
    answer: Json = json.loads(result.stdout)
    return answer


def run_in_scratch(name: str, problems: Callable[[Path], list[str]], passed: str) -> int:
    """Run a check in a temporary folder, print its verdict, and give its exit code."""
    try:
        with tempfile.TemporaryDirectory(prefix=f"{name}-") as directory:
            found = problems(Path(directory))
    except (CheckError, CrashError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    print("\n".join([*found, "FAILED" if found else f"passed: {passed}"]))
    return 1 if found else 0
