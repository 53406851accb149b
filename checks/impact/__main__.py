"""Drop and rename every column of a small warehouse, in PostgreSQL and in `lineage impact`."""

import sys
from pathlib import Path

from checks import postgres
from checks.impact.models import MODELS, NEW_NAMES, SOURCES, WITNESSES
from checks.impact.warehouse import Change, Warehouse
from checks.product import ask, run_in_scratch

# A name means another column. Whether that one's type fits is left open, and said to be.
REBINDS = "data, or breaks"
# What else may happen, for each claim. A few rows cannot bear out every true one about data.
ALSO_FITS: dict[str | None, tuple[str | None, ...]] = {
    "data": (None,),
    "blocked": (None,),
    REBINDS: (None, "data", "breaks"),
}


def ingest(folder: Path) -> Path:
    project, store = folder / "project", folder / "store"
    project.mkdir()
    tables = [f"create table {name} ({columns});" for name, (columns, _) in SOURCES.items()]
    models = [f"create table {model.name} as {model.sql};" for model in MODELS]
    (project / "warehouse.sql").write_text("\n".join(tables + models))
    ask("ingest", project, "--dialect", "postgres", "--store", store)
    return store


def claims(change: Change, store: Path) -> dict[str, str]:
    how = ["--rename", change.new_name] if change.new_name else ["--drop"]
    answer = ask("impact", "-m", change.table, "-c", change.column, *how, "--store", store)
    plain = {"values": "data", "rows": "data"}
    return {
        it["name"]: REBINDS
        if it["caveats"] == ["unchecked-type"] and it["effect"] in plain
        else plain.get(it["effect"], it["effect"])
        for it in answer["affected"]
    }


def disagreements(change: Change, real: dict[str, str], claimed: dict[str, str]) -> list[str]:
    found = []
    for model in sorted({*real, *claimed}):
        happened, said = real.get(model), claimed.get(model)
        if happened != said and happened not in ALSO_FITS.get(said, ()):
            found.append(f"{change}: {model} is {happened} in PostgreSQL, and {said} in lineage")
    return found


def problems(folder: Path) -> list[str]:
    server_folder = folder / "server"
    server_folder.mkdir()
    folder.chmod(0o755)
    store = ingest(folder)
    with (
        postgres.running(server_folder, "log_statement=none") as server,
        server.connect(postgres.ADMIN) as connection,
    ):
        warehouse = Warehouse(connection)
        parents = {parent for model in MODELS for parent in model.parents}
        changes = [
            Change(table, column, new_name)
            for table in sorted(parents)
            for column in warehouse.before[table].columns
            for new_name in (None, *NEW_NAMES)
            if new_name not in warehouse.before[table].columns
        ]
        real = {change: warehouse.effects(change) for change in changes}
    claimed = {change: claims(change, store) for change in changes}
    found = [line for it in changes for line in disagreements(it, real[it], claimed[it])]
    for kind, (column, new_name, model, effect) in WITNESSES.items():
        table, name = column.split(".")
        if real[Change(table, name, new_name)].get(model) != effect:
            found.append(f"nothing shows {kind}: {model} is not {effect} in PostgreSQL")
    of_data = [
        real[change].get(model) == "data"
        for change in changes
        for model, effect in claimed[change].items()
        if effect in ("data", REBINDS)
    ]
    effects = sum(map(len, real.values()))
    print(f"{len(changes)} changes had {effects} effects on {len(MODELS)} models")
    print(f"the rows bore out {sum(of_data)} of {len(of_data)} claims that data changes")
    if sum(of_data) < len(of_data) / 2:
        found.append("too few claims that data changes were borne out")
    return found


if __name__ == "__main__":
    sys.exit(run_in_scratch("impact", problems, "every effect in PostgreSQL was foretold"))
