"""Infer the types of many expressions, and ask PostgreSQL and DuckDB what they really are."""

import itertools
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import duckdb
import psycopg

from checks.postgres import ADMIN, running
from checks.product import ask, run_in_scratch

TABLE = """
create table t (s smallint, i integer, b bigint, n numeric(9,2), w numeric(28,6), r real,
f double precision, v varchar(10), x text, d date, ts timestamp, tz timestamptz,
o boolean, c char(3))
"""
NUMBERS = ["s", "i", "b", "n", "w", "r", "f", "1", "1.50"]
TIMES = ["d", "ts", "tz", "interval '1 day'", "i"]
OF_NUMBERS = "sum avg min abs round floor ceil trunc sqrt ln stddev median count"
OTHERS = """
x || v; v || 'a'; upper(v); length(x); md5(x); concat(x, i); trim(v); left(x, 1);
c; c || c; upper(c); max(c); coalesce(c, c); case when o then c end; cast(x as char(2));
coalesce(v, x); case when o then v end; case when o then null else n end;
coalesce(v, 'a'); coalesce(d, '2020-01-01'); nullif(n, 0); greatest(i, b);
i > 1; not o; i in (1, 2); x like 'a'; i is null; i between 1 and 2; exists (select 1);
true; 'a'; 3000000000; 1e3; -n; -i; row_number() over (); ntile(2) over (); lag(n) over ();
percent_rank() over (); extract(year from d); extract(epoch from ts); date_part('year', d);
date_trunc('day', ts); date_trunc('month', d); date_trunc('day', tz); current_date; now();
current_timestamp; age(ts, ts); ts at time zone 'UTC'; tz at time zone 'UTC'; round(n, 1);
round(i, 1); round(f, 1); power(n, 2); cast(i as numeric); cast(i as float); x::date;
bool_or(o); to_timestamp(f); (select max(b) from t)
"""
LEAST_TYPED = 0.9
SYNONYMS = {"character varying": "varchar", "timestamp without time zone": "timestamp"}
SYNONYMS |= {"numeric": "decimal", "double precision": "double", "timestamptz": "instant"}
SYNONYMS |= {"timestamp with time zone": "instant", "text": "varchar", "character": "char"}


def expressions() -> Iterator[str]:
    for left, right in itertools.product(NUMBERS, NUMBERS):
        yield from (f"{left} {operator} {right}" for operator in "+*/")
        yield f"case when o then {left} else {right} end"
    for left, right in itertools.product(TIMES, TIMES):
        yield from (f"{left} + {right}", f"{left} - {right}", f"coalesce({left}, {right})")
    yield from (f"{name}({each})" for name in OF_NUMBERS.split() for each in NUMBERS)
    yield from (each.strip() for each in OTHERS.split(";"))


def plain(type_: str, dialect: str) -> str:
    name, size = re.findall(r"([^(]*)(.*)", type_.lower())[0]
    name = SYNONYMS.get(name, name)
    if (dialect, name) == ("duckdb", "char"):
        name = "varchar"
    if name == "float":
        name = "real" if dialect == "duckdb" else "double"
    return f"{name}{'' if (dialect, name) == ('duckdb', 'varchar') else size.replace(' ', '')}"


def compare(dialect: str, type_of: Callable[[str], str | None], folder: Path) -> list[str]:
    actual = {each: type_ for each in expressions() if (type_ := type_of(each))}
    views = [f"create view v{at} as select {each} as c from t" for at, each in enumerate(actual)]
    (script := folder / f"{dialect}.sql").write_text(";\n".join([TABLE, *views]))
    ask("ingest", script, "--dialect", dialect, "--store", folder / dialect)
    nodes = {each["name"]: each for each in ask("export", "--store", folder / dialect)["nodes"]}
    problems, typed = [], 0
    for at, (expression, type_) in enumerate(actual.items()):
        if inferred := nodes[f"v{at}"]["columns"][0]["type"]:
            typed += 1
            ours, theirs = plain(inferred, dialect), plain(type_, dialect)
            # A bare DECIMAL says that its size is not known.
            is_vague = (dialect, ours) == ("duckdb", "decimal") and theirs.startswith(ours)
            if ours != theirs and not is_vague:
                problems.append(f"{dialect}: {expression} is {type_}, not {inferred}")
    print(f"{dialect}: {typed} of {len(actual)} expressions have a type")
    return problems + [f"{dialect}: too few have a type"] * (typed < LEAST_TYPED * len(actual))


def problems(folder: Path) -> list[str]:
    duck = duckdb.connect()
    duck.execute(TABLE)

    def in_duckdb(expression: str) -> str | None:
        try:
            return str(duck.execute(f"describe select {expression} from t").fetchall()[0][1])
        except duckdb.Error:
            return None

    with running(folder, "log_statement=none") as server, server.connect(ADMIN) as postgres:
        postgres.execute(TABLE)

        def in_postgres(expression: str) -> str | None:
            try:
                postgres.execute("drop view if exists v")
                postgres.execute(f"create view v as select {expression} as c from t".encode())
            except psycopg.Error:
                return None
            found = postgres.execute(
                "select format_type(atttypid, atttypmod) from pg_attribute"
                " where attrelid = 'v'::regclass"
            )
            return str(found.fetchall()[0][0])

        return compare("duckdb", in_duckdb, folder) + compare("postgres", in_postgres, folder)


if __name__ == "__main__":
    sys.exit(run_in_scratch("types", problems, "every inferred type is the engine's own"))
