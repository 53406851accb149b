"""Statements, each with the columns that it reads."""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

PROJECT = Path(__file__).resolve().parent / "project"
SECRET = "swordfish-4417-0093"

ROWS = """
    insert into members values (1, 'member one', 'C1', '2025-01-05', '0000');
    insert into books values (1, 'Tides', 'A', 200, 9.5), (2, 'Moss', 'B', 0, 12);
    insert into branches values (1, 'Harbour');
    insert into desk.loans values (1, 1, 1, '2025-02-01', null, 0.5, 'torn cover');
"""


class Via(Enum):
    SIMPLE = auto()
    # The extended protocol, with an unnamed statement or a named one.
    UNNAMED = auto()
    NAMED = auto()
    COPY_OUT = auto()
    COPY_IN = auto()


@dataclass(frozen=True)
class Step:
    sql: str
    # `table.column`, apart by commas.
    reads: str = ""
    stars: str = ""
    via: Via = Via.SIMPLE
    parameters: tuple[object, ...] = ()
    times: int = 1
    fails: bool = False


def dbt(node_id: str, sql: str) -> str:
    return f"/* {json.dumps({'app': 'dbt', 'dbt_version': '1.9.4', 'node_id': node_id})} */\n{sql}"


# A user and the steps of one connection. Nothing reads `members.pin` or `books.price`.
CONNECTIONS: list[tuple[str, list[Step]]] = [
    (
        "analyst",
        [
            # Alike, and often within one millisecond.
            Step("select title from books", "books.title", times=20),
            Step(
                'select m.name, -- who, "really"\n    l."Clerk Note"\n'
                "from desk.loans l\r\njoin public.members m using (member_id)\n"
                "where m.name <> 'a \"quoted\", two-line\nnäme; select pin from members'",
                "members.name, members.member_id, loans.member_id, loans.Clerk Note",
            ),
            Step(
                "begin; select shelf from books; select joined_on from members; commit",
                "books.shelf, members.joined_on",
            ),
            Step("select * from branches", stars="branches.branch_id, branches.town", times=2),
            Step("SELECT Town FROM Branches", "branches.town"),
            Step("select lent_on from desk.open_loans", "open_loans.lent_on", times=3),
            Step("create temp table fees as select fee from desk.loans", "loans.fee"),
            Step("select fee from fees"),
        ],
    ),
    (
        "website",
        [
            Step(
                "select title from books where book_id = %s",
                "books.title, books.book_id",
                via=Via.UNNAMED,
                parameters=(1,),
                times=4,
            ),
            Step(
                "select name\nfrom members\nwhere card_number = %s",
                "members.name, members.card_number",
                via=Via.NAMED,
                parameters=(SECRET,),
                times=5,
            ),
            # One fails as it is parsed, and the other as it runs.
            Step(
                "select pin, nothing from members where 1 = %s",
                via=Via.UNNAMED,
                parameters=(1,),
                fails=True,
            ),
            Step(
                "select price / (pages * %s) from books",
                via=Via.UNNAMED,
                parameters=(1,),
                fails=True,
            ),
        ],
    ),
    (
        "clerk",
        [
            Step("prepare by_shelf(text) as select pages from books where shelf = $1"),
            Step("execute by_shelf('A')", "books.pages, books.shelf", times=3),
            Step("prepare never_run as select pin from members"),
            Step("begin"),
            Step("declare walk cursor for select loan_id from desk.loans", "loans.loan_id"),
            Step("fetch 1 from walk", times=2),
            Step("close walk"),
            Step("commit"),
        ],
    ),
    # The same name stands for another statement on another connection.
    (
        "analyst",
        [
            Step("prepare by_shelf as select returned_on from desk.loans"),
            Step("execute by_shelf", "loans.returned_on", times=2),
        ],
    ),
    (
        "exporter",
        [
            Step("copy (select fee from desk.loans) to stdout", "loans.fee", via=Via.COPY_OUT),
            Step("copy books (title) to stdout", "books.title", via=Via.COPY_OUT),
            Step(
                "copy branches to stdout",
                stars="branches.branch_id, branches.town",
                via=Via.COPY_OUT,
            ),
            Step("copy books (book_id, price) from stdin", via=Via.COPY_IN, parameters=(3, 7)),
        ],
    ),
    (
        "clerk",
        [
            Step("select price / pages from books", fails=True),
            Step("select pin, nothing from members", fails=True),
            # A syntax error is not logged as a statement, so the error follows one that worked.
            Step("select joined_on from members", "members.joined_on"),
            Step("select pin from members where", fails=True),
            Step(f"select name from members where name = '{SECRET}'", "members.name"),
            Step(f"select name from members where name = $x${SECRET}$x$", "members.name"),
            Step(f"select name from members where name = E'\\t{SECRET}'", "members.name"),
            Step(f"select pin from members where member_id = '{SECRET}'", fails=True),
            Step(f"select '{SECRET}' from from", fails=True),
            Step(f"alter role clerk password '{SECRET}'"),
            Step(f"do $$ begin perform '{SECRET}'; end $$"),
        ],
    ),
    (
        "dbt",
        [
            Step(dbt("test.library.not_null_members_pin.1f", "select pin from members")),
            Step(
                dbt(
                    "model.reports.lent", "create temp table lent as select book_id from desk.loans"
                ),
                "loans.book_id",
            ),
        ],
    ),
]


class Counts(NamedTuple):
    reads: int
    star_reads: int
    users: int


def expected() -> dict[str, Counts]:
    named: Counter[str] = Counter()
    stars: Counter[str] = Counter()
    users = defaultdict(set)
    for user, steps in CONNECTIONS:
        for step in steps:
            for counter, columns in ((named, step.reads), (stars, step.stars)):
                for column in filter(None, columns.split(", ")):
                    counter[column] += step.times
                    users[column].add(user)
    return {c: Counts(named[c] + stars[c], stars[c], len(users[c])) for c in users}
