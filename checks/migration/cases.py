"""Changes to one model, `m`, which reads the seed `s` and has the view `v` on top."""

from dataclasses import dataclass

from checks.artifacts import Artifacts, Columns

SEED = "cast(i as integer) as id, cast(i * 1.25 as decimal(9, 2)) as amount, concat('n', i) as note"
BEFORE = "id, amount, note"


@dataclass(frozen=True)
class Case:
    name: str
    items: str
    # What `relaxed` leaves as it was, and what loses data under `strict`.
    tolerated: tuple[str, ...] = ()
    lossy: tuple[str, ...] = ()
    not_null: tuple[str, ...] = ()
    renamed: tuple[str, str] | None = None


CASES = [
    Case("add", "id, amount, note, amount * id as total, id > 1 as is_late"),
    Case("rename", 'id, amount, note as "Odd ""name"""', renamed=("note", 'Odd "name"')),
    Case("widen", "cast(id as bigint) as id, cast(amount as decimal(14, 4)) as amount, note"),
    Case("to text", "id, cast(amount as text) as amount, note"),
    Case("narrow", "cast(id as smallint) as id, amount, note", ("id",), ("id",)),
    Case("round", "id, cast(amount as decimal(12, 0)) as amount, note", lossy=("amount",)),
    Case("drop", "id, amount", ("note",), ("note",)),
    Case("not null", BEFORE, not_null=("id",)),
    Case(
        "all at once",
        "cast(id as bigint) as id, amount as price, current_date as seen_on",
        tolerated=("note",),
        lossy=("note",),
        renamed=("amount", "price"),
    ),
]


def project(empty: Artifacts, items: str, seed: Columns, not_null: tuple[str, ...]) -> Artifacts:
    artifacts = Artifacts(empty.adapter, empty.database, empty.schema)
    artifacts.add("s", None)
    artifacts.describe("s", seed)
    model = artifacts.add("m", f"select {items} from {{s}}", "incremental")
    model["columns"] = {it: {"constraints": [{"type": "not_null"}]} for it in not_null}
    artifacts.add("v", "select id from {m}", "view")
    return artifacts
