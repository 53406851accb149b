"""Break rules of the resolver on purpose, and demand that the execution check notices.

One build holds every broken rule, each switched on by an environment variable. With none on, it is
the control: the query that catches a rule must pass there.
"""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from checks.execution.findings import Kind
from checks.execution.generated import check_generated
from checks.product import ROOT, CheckError

COPY = ROOT / ".tools" / "broken-rules"
BINARY = "lineage-with-broken-rules"
SWITCH = "LINEAGE_BROKEN_RULE"
SEED = 1
MOST_QUERIES = 300


@dataclass(frozen=True)
class Mutation:
    name: str
    file: str
    old: str
    new: str
    """`IS_ON` stands for whether this mutation is switched on."""
    kind: Kind
    construct: str
    """What the shrunk query must still have."""


MUTATIONS = (
    Mutation(
        "a window forgets PARTITION BY",
        "window.rs",
        "partition_by.iter()",
        "partition_by.iter().filter(|_| !IS_ON)",
        Kind.MISSED_VALUES,
        "PARTITION BY",
    ),
    Mutation(
        "join keys do not decide rows",
        "join.rs",
        "left.rows.extend(rows);",
        "if !IS_ON { left.rows.extend(rows); }",
        Kind.MISSED_ROWS,
        "JOIN",
    ),
    Mutation(
        "filters and keys name no column",
        "identifier.rs",
        "self.named.push(*dep);",
        "if !(IS_ON && step.role == lineage_core::Role::Auxiliary) { self.named.push(*dep); }",
        Kind.MISSED_NAME,
        "WHERE|JOIN|GROUP BY|HAVING|QUALIFY|ORDER BY",
    ),
)


def replace_once(path: Path, old: str, new: str) -> None:
    text = path.read_text()
    if text.count(old) != 1:
        where = path.relative_to(COPY)
        raise CheckError(f"{where} has `{old}` {text.count(old)} times; update {__file__}")
    path.write_text(text.replace(old, new))


def build() -> Path:
    shutil.rmtree(COPY, ignore_errors=True)
    shutil.copytree(ROOT / "crates", COPY / "crates")
    for name in ("Cargo.toml", "Cargo.lock"):
        shutil.copy2(ROOT / name, COPY / name)
    # Build scripts embed files from outside the crates.
    for entry in ROOT.iterdir():
        if entry.name != "target" and entry.name[0] != "." and not (COPY / entry.name).exists():
            (COPY / entry.name).symlink_to(entry)

    for mutation in MUTATIONS:
        is_on = f'std::env::var("{SWITCH}").is_ok_and(|rule| rule == "{mutation.name}")'
        path = COPY / "crates" / "sql" / "src" / "resolve" / mutation.file
        replace_once(path, mutation.old, mutation.new.replace("IS_ON", is_on))
    # Under another version and name, nothing built here can pass for the real thing.
    replace_once(COPY / "Cargo.toml", '\nversion = "', '\nversion = "0.0.0-broken.')
    replace_once(COPY / "crates" / "cli" / "Cargo.toml", 'name = "lineage"', f'name = "{BINARY}"')

    target = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")).absolute()
    command = ["cargo", "build", "--quiet", "--bin", BINARY, "--target-dir", str(target)]
    if subprocess.run(command, cwd=COPY, check=False).returncode != 0:
        raise CheckError("the mutated sources do not build")
    return target / "debug" / BINARY


def run_check(number: int) -> subprocess.CompletedProcess[str]:
    options = ["--seed", str(SEED), "--query", str(number), "--jobs", "1"]
    command = [sys.executable, "-m", "checks.execution", *options]
    return subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=False)


def is_caught(mutation: Mutation) -> bool:
    for number in range(MOST_QUERIES):
        os.environ[SWITCH] = mutation.name
        failures = check_generated(SEED, number).findings.failures
        if not failures or failures[0].kind is not mutation.kind:
            continue
        broken = run_check(number)
        del os.environ[SWITCH]
        shown = broken.stdout.partition("\ngenerated:")[0]
        is_for_the_reason = mutation.kind in shown and re.search(mutation.construct, shown)
        if broken.returncode == 1 and is_for_the_reason and run_check(number).returncode == 0:
            print(f"caught: {mutation.name}\n{shown}\n")
            return True
    print(f"NOT CAUGHT as {mutation.kind} in {MOST_QUERIES} queries: {mutation.name}")
    return False


def main() -> int:
    try:
        os.environ["LINEAGE"] = str(build())
        caught = [is_caught(mutation) for mutation in MUTATIONS]
    except CheckError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    return 0 if all(caught) else 1


if __name__ == "__main__":
    sys.exit(main())
