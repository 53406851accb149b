"""Projects that are extreme in one way. In each, `first.c0` reaches `last.c0`."""

from collections.abc import Callable
from random import Random

from checks.benchmark.generate.project import Project

WIDTH = 12


def start(width: int) -> Project:
    project = Project()
    columns = {f"c{number}": "INT64" for number in range(width)}
    project.add("raw", None, columns)
    project.add("first", f"select {', '.join(columns)} from {{raw}}", columns)
    return project


def passed_on(project: Project, rng: Random, name: str, parent: str) -> str:
    columns = project.columns[parent]
    listed = ",\n  ".join(rng.choice([it, it, f"{it} + 1 as {it}"]) for it in columns)
    return project.add(name, f"select {rng.choice(['*', listed])}\nfrom {{{parent}}}", columns)


def merged(project: Project, name: str, left: str, right: str) -> str:
    columns = project.columns[left]
    items = ",\n  ".join(f"a.{it} + b.{it} as {it}" for it in columns)
    sql = f"select {items}\nfrom {{{left}}} a join {{{right}}} b on a.c1 = b.c1"
    return project.add(name, sql, columns)


def chain(depth: int, rng: Random) -> Project:
    project, parent = start(WIDTH), "first"
    for number in range(depth - 2):
        parent = passed_on(project, rng, f"link_{number}", parent)
    passed_on(project, rng, "last", parent)
    return project


def hub(children: int, rng: Random) -> Project:
    project = start(WIDTH)
    spokes = [passed_on(project, rng, f"spoke_{it}", "first") for it in range(children)]
    union = "\nunion all ".join(f"select * from {{{it}}}" for it in spokes)
    project.add("last", union, project.columns["first"])
    return project


def diamonds(count: int, rng: Random) -> Project:
    """The number of paths doubles with each."""
    project, top = start(WIDTH), "first"
    for number in range(count):
        left, right = (passed_on(project, rng, f"{it}_{number}", top) for it in ("left", "right"))
        top = merged(project, "last" if number == count - 1 else f"tip_{number}", left, right)
    return project


def wide(width: int, rng: Random) -> Project:
    project = start(width)
    columns = project.columns["first"]
    sides = [passed_on(project, rng, f"side_{it}", "first") for it in range(6)]
    listed = ",\n  ".join(columns)
    keys = ", ".join(str(it + 1) for it in range(width))
    grouped = project.add(
        "grouped", f"select {listed} from {{{sides[0]}}} group by {keys}", columns
    )
    union = f"select distinct * from {{{grouped}}} union all select {listed} from {{{sides[1]}}}"
    merged(project, "last", project.add("united", union, columns), sides[2])
    return project


# Each with its usual size.
SHAPES: dict[str, tuple[Callable[[int, Random], Project], int]] = {
    "chain": (chain, 1000),
    "hub": (hub, 2000),
    "diamonds": (diamonds, 300),
    "wide": (wide, 5000),
}
