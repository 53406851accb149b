"""Hold what `impact --retype` says will fail against PostgreSQL and DuckDB."""

import sys
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import duckdb
import psycopg

from checks import postgres, product

# Each type, with a value of it that every other type here can spell as a text.
TYPES = {
    "text": "'1'",
    "integer": "1",
    "numeric(9, 2)": "1",
    "date": "'2026-01-01'",
    "boolean": "true",
}
USES = (
    "x = 'open'",
    "x in ('open', 'closed')",
    "x = '1'",
    "x > 0",
    "x = n",
    "x = s",
    "x = d",
    "x >= '2026-01-01'",
    "x between 'a' and 'z'",
    "x like 'o%'",
    "lower(x)",
    "length(x)",
    "trim(x)",
    "x + 1",
    "x * 2",
    "sum(x)",
    "round(x)",
    "coalesce(x, 'none')",
    "coalesce(x, 0)",
    "case when n > 0 then x else s end",
    "case x when 'open' then 1 end",
    "nullif(x, 'open')",
    "concat(x, 'a')",
    "cast(x as text) = 'open'",
    "max(x)",
)
# The rest keep the caveat `unchecked-type`.
LEAST_FOUND = 0.6

Runs = Callable[[str], bool]


def table(type: str) -> str:
    return f"create table t (x {type}, n integer, s text, d date);"


def works(runs: Runs, type: str, use: str) -> bool:
    row = f"insert into t values ({TYPES[type]}, 1, '1', '2026-01-01'), (null, 0, '1', null);"
    return runs(f"drop table if exists t; {table(type)} {row} select {use} from t")


def judge(folder: Path, dialect: str, runs: Runs) -> list[str]:
    real = {(type, use): works(runs, type, use) for type in TYPES for use in USES}
    found, counts = [], Counter[str]()
    for old in TYPES:
        uses = {f"m{at}": use for at, use in enumerate(USES) if real[old, use]}
        script, store = folder / "project.sql", folder / f"{dialect}-{old}"
        # The new type has to pass through a view first.
        models = (f"create table {name} as select {use} as y from v;" for name, use in uses.items())
        script.write_text("\n".join([table(old), "create view v as select * from t;", *models]))
        product.ask("ingest", script, "--dialect", dialect, "--store", store)
        for new in (it for it in TYPES if it != old):
            answer = product.ask("impact", "-m", "t", "-c", "x", "--retype", new, "--store", store)
            for it in (it for it in answer["affected"] if it["name"] in uses):
                use, breaks = uses[it["name"]], it["effect"] == "breaks"
                counts.update(failures=not real[new, use], found=breaks)
                if breaks and real[new, use]:
                    found.append(f"{dialect} runs `{use}` on {new}, though: {it['reason']}")
                elif not (breaks or real[new, use] or "unchecked-type" in it["caveats"]):
                    found.append(
                        f"{dialect} refuses `{use}` on {new}, and nothing says that it may"
                    )
    print(f"{dialect}: {counts['found']} of {counts['failures']} failures are `breaks`")
    return found + [f"{dialect}: that is too few"] * (
        counts["found"] < LEAST_FOUND * counts["failures"]
    )


def succeeds(execute: Callable[[str], object]) -> Runs:
    def runs(sql: str) -> bool:
        try:
            execute(sql)
        except (duckdb.Error, psycopg.Error):
            return False
        return True

    return runs


def problems(folder: Path) -> list[str]:
    database = duckdb.connect()
    found = judge(folder, "duckdb", succeeds(lambda sql: database.execute(sql).fetchall()))
    with (
        postgres.running(folder, "log_statement=none") as server,
        server.connect(postgres.ADMIN) as connection,
    ):
        return found + judge(
            folder, "postgres", succeeds(lambda sql: connection.execute(sql.encode()))
        )


if __name__ == "__main__":
    sys.exit(product.run_in_scratch("retypes", problems, "nothing that runs is said to break"))
