"""Compare keys, grants, indexes and untouched tables before and after a migration."""

import itertools
from dataclasses import replace
from pathlib import Path

from checks.migration.cases import BEFORE, CASES, SEED, Case, project
from checks.migration.warehouse import Warehouse
from checks.protection import Description, describe, differences, rows

# No case changes the column `k`, and none renames or drops `id`.
COMMON = f"""
drop schema if exists w cascade; create schema w;
create table w.s as select {SEED}, cast(i as integer) as k from generate_series(1, 3) as g(i);
create table w.m (
  k integer primary key default 7 check (k > 0), id integer, amount decimal(9, 2), note text);
insert into w.m select k, {BEFORE} from w.s;
create table w.other as select * from w.s; create index of_other on w.other (id);
create view w.v as select id from w.m;
comment on table w.m is 'Orders'; comment on column w.m.id is 'It''s the number';
comment on view w.v is '100% of them';
"""
ROLES = 'create role reader; create role "Odd ""owner"""; create role everyone'
POSTGRES = '''
create index of_m on w.m (id); alter table w.other add foreign key (k) references w.m;
alter table w.m enable row level security; create policy own on w.m using (k > 1);
grant select on w.m, w.v to reader with grant option; grant update (id) on w.m, w.v to public;
alter view w.v set (security_barrier); alter view w.v alter id set default 1;
comment on column w.v.id is 'Unique'; create rule idle as on delete to w.v do instead nothing;
create materialized view w.total as select sum(id) as n from w.v;
create unique index of_total on w.total (n); comment on materialized view w.total is 'Slow';
alter materialized view w.total owner to "Odd ""owner""";
grant select on w.v to "Odd ""owner""";
alter default privileges in schema w grant select on tables to everyone;
'''
LATE_COLUMN = "alter table w.m add column late integer default 42"
NAMED = {it.name: it for it in CASES}
# What has happened since the catalog was written, and must stop the script of that case.
OBSTACLES = [
    ("widen", "alter table w.m alter amount type decimal(12, 6)", "different column types"),
    ("add", "alter table w.m add column is_late boolean", "already exists"),
    ("all at once", "alter table w.m drop column note", "note"),
]


def prepare(house: Warehouse, case: Case, schema: str = "w") -> list[Path]:
    """Build the tables with their protection. The later side's models are in `schema`."""
    is_postgres = house.place.adapter == "postgres"
    house.run(COMMON + POSTGRES * is_postgres)
    sides: list[Path] = []
    for items, not_null in ((BEFORE, ()), (case.items, case.not_null)):
        place = replace(house.place, schema=schema) if sides else house.place
        side = project(place, f"k, {items}", house.types("s"), not_null)
        if is_postgres:
            side.add("total", "select sum(id) as n from {v}", "materialized_view")
        if not sides:
            side.describe("m", house.types("m"))
        sides.append(side.write(house.folder / f"protected-{len(sides)}"))
    return sides


def state(house: Warehouse) -> tuple[Description, Description]:
    return describe(house.run, house.place.adapter, ["w"]), rows(house.run, ["w"])


def migrated(house: Warehouse, sides: list[Path], strategy: str) -> str:
    flags = ["--policy", "strict", "--allow-data-loss", "--strategy", strategy]
    return house.attempt(house.script(sides, *flags)[0])


def kept(house: Warehouse, case: Case, sides: list[Path], strategy: str) -> list[str]:
    (facts, contents), old = state(house), house.contents("m")
    error = migrated(house, sides, strategy)
    (later_facts, later_contents), new = state(house), house.contents("m")
    facts["w.m"] += [f"not null: {it}" for it in case.not_null]
    del contents["w.m"]
    found = [error] * bool(error) + ["nothing has changed"] * (new == old)
    found += ["it has lost a column that the catalog lacks"] * (new.get("late") != old.get("late"))
    return found + differences(facts, later_facts) + differences(contents, later_contents)


def stopped(house: Warehouse, sides: list[Path], strategy: str, reason: str) -> list[str]:
    before = state(house), house.contents("m")
    error = migrated(house, sides, strategy)
    found = [f"it does not stop for `{reason}`, but for `{error}`"] * (reason not in error)
    return found + ["it has changed something"] * ((state(house), house.contents("m")) != before)


def views_of_versions(house: Warehouse) -> list[str]:
    """A second `--append-only` replaces the view that the first has made."""
    sides = prepare(house, NAMED["to text"])
    house.run(
        "create view w.m_current as select k from w.m; grant select (k) on w.m_current to reader"
    )
    facts = state(house)[0]
    house.migrate(sides, "--append-only")
    return differences(facts, state(house)[0])


def as_owner(house: Warehouse) -> list[str]:
    """The role may not create a schema, and has given up a privilege on its own view."""
    sides = prepare(house, NAMED["widen"])
    house.run(
        "create role builder; drop schema if exists trial cascade;"
        "create schema trial authorization builder; grant all on schema w to builder;"
        "drop materialized view w.total; create materialized view w.total as select 1 as n;"
        "alter table w.m owner to builder; alter view w.v owner to builder;"
        "alter materialized view w.total owner to builder;"
        "revoke delete on w.v from builder"
    )
    scripts = [house.script(sides, *it)[0] for it in (["--preview", "trial"], [])]
    errors = [house.attempt(f"set role builder;\n{it}") for it in scripts]
    rights = [f"has_table_privilege('builder', 'w.v', '{it}')" for it in ("insert", "delete")]
    is_kept = house.run(f"select {', '.join(rights)}") == [(True, False)]
    return [it for it in errors if it] + ["the view's owner has other privileges"] * (not is_kept)


def protected(house: Warehouse) -> list[str]:
    is_postgres = house.place.adapter == "postgres"
    if is_postgres:
        house.run(ROLES)
    results: dict[str, list[str]] = {}
    for case, strategy in itertools.product(CASES, ("alter", "replace")):
        name = f"{case.name}, {strategy}"
        # A pull request's models are often built in a schema of their own.
        sides = prepare(house, case, "w" if strategy == "alter" else "ci")
        if strategy == "replace":
            house.run(LATE_COLUMN)
            reason = "different columns than the catalog"
            results[f"{name}, an old catalog"] = stopped(house, sides, strategy, reason)
            house.run("alter table w.m drop column late")
        results[name] = kept(house, case, sides, strategy)
    for name, change, reason in OBSTACLES:
        sides = prepare(house, NAMED[name])
        house.run(LATE_COLUMN)
        results[f"{name}, a late column"] = kept(house, NAMED[name], sides, "alter")
        prepare(house, NAMED[name])
        house.run(change)
        results[f"{name}, {change}"] = stopped(house, sides, "alter", reason)
    sides = prepare(house, NAMED["widen"])
    if is_postgres:
        house.run("create view w.by_hand as select * from w.v")
        results["a view that dbt lacks"] = stopped(house, sides, "replace", "depend on it")
        results["--append-only"] = views_of_versions(house)
        results["a role without CREATE"] = as_owner(house)
    else:
        house.run("create index of_m on w.m (id)")
        results["an index in the way"] = stopped(house, sides, "replace", "index depends on it")
    print(f"{house.place.adapter}: compared keys, grants and indexes in {len(results)} more")
    return [f"{house.place.adapter}, {name}: {it}" for name in results for it in results[name]]
