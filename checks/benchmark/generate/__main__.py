"""Write a generated project, or audit logs over a project."""

import argparse
from pathlib import Path
from random import Random

from checks.benchmark.generate.logs import write_logs
from checks.benchmark.generate.shapes import SHAPES
from checks.benchmark.generate.warehouse import warehouse

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("kind", choices=["warehouse", "logs", *SHAPES])
parser.add_argument("size", type=int, help="in models, jobs, diamonds or columns")
parser.add_argument("folder", type=Path)
parser.add_argument("--project", type=Path, help="the target folder that logs are about")
parser.add_argument("--seed", type=int, default=0)
given = parser.parse_args()
if given.kind == "logs":
    if not given.project:
        parser.error("logs need --project")
    write_logs(given.project, given.folder, given.size, given.seed)
elif given.kind == "warehouse":
    warehouse(given.size, given.seed).write(given.folder)
else:
    SHAPES[given.kind][0](given.size, Random(given.seed)).write(given.folder)
