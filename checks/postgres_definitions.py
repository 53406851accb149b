"""Export a real server's definitions, and hold what they are said to read against the server."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import psycopg

from checks.postgres import ADMIN, PORT, Server, programs, running
from checks.product import ROOT, CheckError, ask, run_in_scratch

EXPORT = ROOT / "ingest" / "export" / "postgres_definitions.sql"
COLUMNS = "select * from information_schema.columns where table_schema in ('public', 'desk')"
SCHEMA = """
create extension pg_trgm;
create role reader login;
create schema desk;
create table books (id int, title text, pages int, price int, spare int);
create table desk.books (id int, shelf text, spare int);
create table desk."Loans" (book int, fee int, "Clerk Note" text, spare int);
insert into books values (1, 'a', 1, 1, 1);

create view titles as select id, similarity(title, 'it''s, "a"') as score from books;
create view ids as select id from books;
set search_path = desk, public;
create view shelves as select shelf from books join ids using (id);
reset search_path;
create materialized view desk.fees as select book, sum(fee) as fee from desk."Loans" group by 1;
create function thickest(int) returns int language sql
    as 'select max(pages) + $1 from public.books';
create function notes() returns setof text language sql
    begin atomic select "Clerk Note" from desk."Loans"; end;
create function a_shelf() returns text language sql set search_path = desk, public
    as 'select min(shelf) from books where id > 0';
create function plus_price(total int, n int) returns int language sql
    return total + n + (select max(price) from books);
create aggregate priced(int) (sfunc = plus_price, stype = int, initcond = 0);
create procedure count_shelves() language plpgsql
    as $$ begin perform shelf from desk.books; perform thickest(1); end $$;
create procedure run(query text) language plpgsql as $$ begin execute query; end $$;
"""
# What uses each object, and whether its lineage must be exact.
USES = {
    "table.postgres.public.titles": ("select * from titles", True),
    "table.postgres.desk.shelves": ("select * from desk.shelves", True),
    "table.postgres.desk.fees": ("select * from desk.fees", True),
    "function.postgres.public.thickest": ("select thickest(1)", True),
    "function.postgres.public.notes": ("select notes()", True),
    "function.postgres.public.a_shelf": ("select a_shelf()", True),
    "function.postgres.public.priced": ("select priced(1)", True),
    "function.postgres.public.count_shelves": ("call count_shelves()", False),
}
HIDDEN = ["function.postgres.public.run"]


def save(server: Server, file: Path, user: str, *query: str | Path) -> None:
    connection = ["--host", str(server.folder), "--port", str(PORT), "--username", user]
    options = ["--no-psqlrc", "--quiet", "--csv", "--set=ON_ERROR_STOP=1", f"--output={file}"]
    if subprocess.call([programs() / "psql", *connection, *options, *query, "postgres"]):
        raise CheckError(f"psql could not write {file.name}")


def fails_without(db: psycopg.Connection, table: str, column: str, use: str) -> bool:
    with db.transaction(force_rollback=True):
        db.execute(f'alter table {table} drop column "{column}" cascade')
        try:
            with db.transaction():
                db.execute(use)
        except psycopg.Error:
            return True
    return False


def misreads(db: psycopg.Connection, store: Path) -> Iterator[str]:
    tables = [it for it in ask("export", "--store", store)["nodes"] if it["kind"] == "table"]
    if [it["materialized"] for it in tables] != ["table"] * 3:
        yield f"the base tables are {[it['id'] for it in tables]}"
    for table in tables:
        quoted = ".".join(f'"{part}"' for part in table["relation"].split("."))
        for column in (it["name"] for it in table["columns"]):
            trace = ask("-m", f"{table['id']}+", "-c", column, "--follow=rows", "--store", store)
            reached = {edge["to"]["id"] for edge in trace["edges"]}
            for node, (use, is_exact) in USES.items():
                needs = fails_without(db, quoted, column, use)
                if needs != (node in reached) and (needs or is_exact):
                    yield f"{node} {'needs' if needs else 'does not need'} {quoted}.{column}"


def problems(folder: Path) -> list[str]:
    exports, store = folder / "exports", folder / "store"
    exports.mkdir()
    with running(folder, "log_statement=none") as server, server.connect(ADMIN) as db:
        db.execute(SCHEMA)
        save(server, exports / "definitions.csv", "reader", "--file", EXPORT)
        save(server, exports / "columns.csv", ADMIN, "--command", COLUMNS)
        ask("ingest", exports, "--dialect", "postgres", "--store", store)
        found = list(misreads(db, store))
    diagnostics = ask("check", "--store", store)["diagnostics"]
    hidden = [it["id"] for it in diagnostics if it["code"] == "hidden-reads"]
    return found + ([] if hidden == HIDDEN else [f"these have hidden reads: {hidden}"])


if __name__ == "__main__":
    sys.exit(run_in_scratch("definitions", problems, f"{len(USES)} views and routines"))
