"""The columns that a benchmark asks about."""

import json
import subprocess
import sys
from pathlib import Path

from checks.product import binary


def columns_of(store: Path) -> list[list[str]]:
    """In a process of its own: a child's peak memory starts from its parent's."""
    program = (
        "import json, sys; nodes = json.load(sys.stdin)['nodes'];"
        "print(json.dumps([[n['id'], c['name']] for n in nodes"
        " if n['kind'] in ('model', 'source') for c in n['columns']]))"
    )
    export: list[str | Path] = [binary(), "export", "--format", "json", "--store", store]
    with subprocess.Popen(export, stdout=subprocess.PIPE) as graph:
        listing = subprocess.check_output([sys.executable, "-c", program], stdin=graph.stdout)
    columns: list[list[str]] = json.loads(listing)
    return columns
