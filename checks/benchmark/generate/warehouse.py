"""A layered warehouse: seeds, staging models, joins, unions and aggregates. No two are alike."""

from random import Random

from checks.artifacts import Columns
from checks.benchmark.generate.project import Project

SUBJECTS = ("account", "order", "invoice", "ticket", "visit", "shipment", "refund", "campaign")
QUALITIES = {
    "STRING": ("status", "channel", "region", "owner", "currency", "label"),
    "INT64": ("count", "rank", "attempts", "days"),
    "NUMERIC": ("amount", "discount", "tax", "balance"),
    "TIMESTAMP": ("opened_at", "closed_at", "seen_at"),
}
EXPRESSIONS = {
    "STRING": ("lower(trim({0}))", "coalesce({0}, 'none')", "nullif({0}, '')"),
    "INT64": ("coalesce({0}, 0)", "case when {0} < 0 then null else {0} end"),
    "NUMERIC": ("round({0} / 100, 2)", "sum({0}) over (partition by {1})"),
    "TIMESTAMP": ("timestamp_trunc({0}, day)", "lag({0}) over (order by {1})"),
}
WIDEST = 60
# Models read those that were written shortly before them, as a team's do.
NEIGHBOURS = 80


def select(items: list[str]) -> str:
    return "select\n    " + ",\n    ".join(items)


def item(rng: Random, table: str, name: str, kind: str) -> str:
    if rng.random() < 0.7:
        return f"{table}.{name}"
    return f"{rng.choice(EXPRESSIONS[kind]).format(f'{table}.{name}', f'{table}.id')} as {name}"


def staged(project: Project, rng: Random, name: str) -> None:
    columns = {"id": "INT64"}
    for _ in range(rng.randint(6, 40)):
        kind = rng.choice(list(QUALITIES))
        columns[f"{rng.choice(SUBJECTS)}_{rng.choice(QUALITIES[kind])}"] = kind
    seed = project.add(f"raw_{name}", None, columns)
    items = [item(rng, "source", *it) for it in columns.items()]
    sql = f"with source as (\n  select * from {{{seed}}}\n),\n\n"
    sql += f"cleaned as (\n  {select(items)}\n  from source\n)\n\nselect * from cleaned"
    project.add(name, sql, columns)


def joined(project: Project, rng: Random, name: str, parents: list[str]) -> None:
    columns: Columns = {}
    items = []
    for number, parent in enumerate(parents):
        for column, kind in project.columns[parent].items():
            is_wanted = column == "id" or (len(columns) < WIDEST and rng.random() < 0.7)
            if is_wanted and column not in columns:
                columns[column] = kind
                items.append(item(rng, f"t{number}", column, kind))
    ctes = ",\n\n".join(f"t{at} as (\n  select * from {{{it}}}\n)" for at, it in enumerate(parents))
    joins = "".join(f"\nleft join t{at} on t{at}.id = t0.id" for at in range(1, len(parents)))
    project.add(name, f"with {ctes}\n\n{select(items)}\nfrom t0{joins}\nwhere t0.id > 0", columns)


def summed(project: Project, name: str, parent: str) -> None:
    columns = project.columns[parent]
    items = [it if it == "id" else f"max({it}) as {it}" for it in columns]
    project.add(name, f"{select(items)}\nfrom {{{parent}}}\ngroup by 1", columns)


def united(project: Project, name: str, parents: list[str]) -> None:
    columns = project.columns[parents[0]]

    def branch(parent: str) -> str:
        has = project.columns[parent]
        items = [it if it in has else f"cast(null as {columns[it]}) as {it}" for it in columns]
        return f"{select(items)}\nfrom {{{parent}}}"

    project.add(name, "\n\nunion all\n\n".join(map(branch, parents)), columns)


def warehouse(models: int, seed: int = 0) -> Project:
    project, rng = Project(), Random(seed)
    written: list[str] = []
    for number in range(models):
        name, draw = f"{rng.choice(SUBJECTS)}s_{number}", rng.random()
        # Every so often a new subject area starts, which reads nothing before it.
        near = written[number - number % (5 * NEIGHBOURS) :][-NEIGHBOURS:]
        parents = rng.sample(near, min(len(near), rng.randint(2, 4)))
        if draw < 0.45 or not parents:
            staged(project, rng, name)
        elif draw < 0.8:
            joined(project, rng, name, parents)
        elif draw < 0.92:
            summed(project, name, parents[0])
        else:
            united(project, name, parents)
        written.append(name)
    return project
