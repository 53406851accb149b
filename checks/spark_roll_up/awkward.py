"""Entries that a roll-up could get wrong, and what its rows must say about them."""

from dataclasses import dataclass, replace

from checks.product import Json
from checks.spark_roll_up.entries import Entry, job, job_name, legacy_job, read, table

# A day inside the demo's logs. Jobs run across both of its midnights.
DAY = "2025-06-10"
NOON, LATER = f"{DAY}T12:00:00.25Z", f"{DAY}T12:00:07.123456Z"
LONG_AGO = "2025-01-15T12:00:00Z"
WORD, NUMBER = "hunter2", "4111111111111111"
SECRETS = (WORD, NUMBER)

LOANS = "select purpose from bank.core.loans"
VIEW = "select category from bank.core.merchants"
DBT_TEST = '/* {"app": "dbt", "node_id": "test.bank.not_null"} */'
LOOKER = """-- Looker Query Context '{"user_id":6,"history_slug":"%s","instance_slug":"i"}'"""
MODE = '-- {"user":"@u","url":"https://modeanalytics.com/bank/reports/r1/runs/%s/queries/%s"}'


@dataclass(frozen=True)
class Case:
    """Each case has a user of its own, by which its rows are found."""

    name: str
    entries: list[Entry]
    # Some of the columns of each row, in order of `last_start`.
    rows: list[Json]

    @property
    def user(self) -> str:
        return f"case-{self.name}@example.com"

    def logged(self) -> list[Entry]:
        """The entries with their user and ids. Equal entries get equal ids, as repeats do."""
        return [
            replace(entry, user=self.user, insert_id=f"{self.name}-{self.entries.index(entry)}")
            for entry in self.entries
        ]


def loans_job(job_id: str, first: str, second: str) -> list[Entry]:
    return [read(first, job_id, "core.loans", "purpose"), job(second, job_id, LOANS, "core.loans")]


def scrubbed(name: str, sql: str, expected: str) -> Case:
    return Case(name, [job(NOON, name, sql)], [{"sql": expected}])


def marked(name: str, first: str, second: str, expected: str) -> Case:
    entries = [job(NOON, f"{name}1", first), job(LATER, f"{name}2", second)]
    return Case(name, entries, [{"jobs": 2, "sql": VIEW, "comments": expected}])


def piece(entry: Entry, uid: str, index: int) -> Entry:
    return replace(entry, split={"uid": uid, "index": index, "totalSplits": 2})


def reads(name: str, fields: str, truncated: bool = False) -> list[Json]:
    return [
        {"table": table(name), "fields": fields.split(), "truncated": truncated, "reason": "JOB"}
    ]


COUNTING = [
    Case(
        "repeated",
        loans_job("r1", NOON, LATER) * 2 + loans_job("r2", NOON, LATER),
        [{"jobs": 2, "project": "billing-42", "reads": reads("core.loans", "purpose")}],
    ),
    Case(
        "midnight",
        loans_job("m1", "2025-06-09T23:59:59.999Z", f"{DAY}T00:00:01Z")
        + loans_job("m2", "2025-06-11T00:00:00Z", f"{DAY}T23:59:58Z"),
        [{"jobs": 1, "sql": LOANS, "reads": reads("core.loans", "purpose")}] * 2,
    ),
    Case(
        "inserted",
        [
            job(NOON, "i1", VIEW, kind="jobInsertion"),
            job(LATER, "i1", VIEW[:-3], query={"queryTruncated": True}),
        ],
        [{"jobs": 1, "sql": VIEW, "sql_truncated": False}],
    ),
    Case(
        "jobless",
        [
            read(NOON, None, "core.cards", "card_type", reason="TABLEDATA_LIST_REQUEST"),
            read(NOON, None, "core.cards", "card_type", reason="TABLEDATA_LIST_REQUEST"),
            read(LATER, None, "core.cards", "card_type", reason="TABLEDATA_LIST_REQUEST"),
        ],
        [{"jobs": 2, "sql": None, "project": None}],
    ),
    Case(
        "storage",
        [
            read(time, None, "core.cards", "user_id", reason=reason, sessionName="sessions/s1")
            for time, reason in ((NOON, "CREATE_READ_SESSION"), (LATER, "READ_ROWS"))
        ],
        [{"jobs": 1}],
    ),
    Case(
        "redacted",
        [read(time, "redacted", "core.cards", "card_id") for time in (NOON, LATER)],
        [{"jobs": 2}],
    ),
    Case("unmatched", [read(NOON, "u1", "core.users", "handle address.city")], [{"jobs": 1}]),
    Case("undeclared", [read(NOON, "n1", "scratch.events_20240101", "kind")], [{"jobs": 1}]),
    Case(
        "legacy",
        [
            *loans_job("l1", NOON, LATER),
            legacy_job(LATER, "l1", LOANS, "core.loans"),
            legacy_job(
                f"{DAY}T13:00:00Z", "l2", "select is_usable from bank.core.cards", "core.cards"
            ),
        ],
        [
            {"jobs": 1, "sql": LOANS},
            {"jobs": 1, "referenced": [table("core.cards")], "failed": False},
        ],
    ),
]

KINDS = [
    Case(
        "cached",
        [
            job(
                NOON,
                "c1",
                "select principal from loans",
                query={"defaultDataset": "projects/bank/datasets/core"},
                stats={"queryStats": {"cacheHit": True}},
            )
        ],
        [{"reads": [], "default_dataset": "projects/bank/datasets/core"}],
    ),
    Case(
        "failed",
        [
            job(
                NOON,
                "f1",
                "select legacy_tier, nope from bank.marts.customer_overview",
                failed=True,
            )
        ],
        [{"failed": True, "refused": True}],
    ),
    Case(
        "script",
        [
            job(NOON, "script_job_1", LOANS, "core.loans", stats={"parentJobName": job_name("s1")}),
            read(NOON, "script_job_1", "core.loans", "purpose"),
            job(
                LATER,
                "s1",
                f"{DBT_TEST} begin {LOANS}; end",
                "core.loans",
                config={"labels": {"app": "dbt"}},
            ),
        ],
        [
            {"sql": LOANS, "comments": DBT_TEST, "labels": '{"app":"dbt"}'},
            {"sql": None, "referenced": []},
        ],
    ),
    Case(
        "anonymous",
        [
            *(
                job(NOON, key, LOANS, query={"destinationTable": table(f"_9f.anon{key}")})
                for key in ("a1", "a2")
            ),
            read(LATER, "a1", "_9f.anona1", "purpose", reason="GET_QUERY_RESULTS_REQUEST"),
        ],
        [{"jobs": 2, "destination": None, "reads": []}],
    ),
    Case(
        "extract",
        [
            job(
                NOON,
                "e1",
                None,
                config={"type": "EXPORT", "extractConfig": {"sourceTable": table("core.cards")}},
            )
        ],
        [{"copied": [table("core.cards")]}],
    ),
    Case(
        "truncated",
        [
            job(
                NOON,
                "t1",
                f"{LOANS} where purpose = 'a {WORD}",
                "core.loans",
                query={"queryTruncated": True},
            ),
            read(NOON, "t1", "core.loans", "purpose", fieldsTruncated=True),
        ],
        [
            {
                "sql": f"{LOANS} where purpose = ''",
                "sql_truncated": True,
                "reads": reads("core.loans", "purpose", truncated=True),
            }
        ],
    ),
    # The roll-up marks a split entry as truncated, where `lineage ingest` joins its pieces. So
    # this one lies outside the windows that are compared.
    Case(
        "split",
        [
            piece(read(LONG_AGO, "p1", "core.loans", "loan_id pur"), "one", 0),
            piece(read(LONG_AGO, None, "core.loans", "pose"), "one", 1),
            piece(job(LONG_AGO, "p1", f"{LOANS} where purpose = '"), "two", 0),
            piece(job(LONG_AGO, "p1", f"{WORD}' and {' true and' * 9} true"), "two", 1),
        ],
        [{"jobs": 1, "sql_truncated": True, "reads": reads("core.loans", "", truncated=True)}],
    ),
]

MARKERS = [
    marked("looker", f"{LOOKER % 'a1'}\n{VIEW}", f"{VIEW}\n{LOOKER % 'b2'}", LOOKER % ""),
    marked("mode", f"{VIEW}\n{MODE % (1, 'a')}", f"{VIEW}\n{MODE % (2, 'b')}", MODE % ("", "")),
    marked(
        "metabase",
        f"-- Metabase:: userID: 1 queryHash: 0a1b\n-- {WORD}\n{VIEW}",
        f"# {WORD}\n-- Metabase:: userID: 1 queryHash: 2c3d\n{VIEW}",
        "-- Metabase:: userID: 1 queryHash: ",
    ),
    marked(
        "sqlmesh",
        f"/* SQLMESH_RUN: 0a1b */ {VIEW}",
        f"/* SQLMESH_RUN: 2c3d */ {VIEW}",
        "/* SQLMESH_RUN:  */",
    ),
    Case(
        "quoted-marker",
        [job(NOON, "q1", f"{VIEW} {DBT_TEST} where category = '{DBT_TEST}'")],
        [{"comments": None}],
    ),
    Case(
        "sheets",
        [
            job(
                NOON,
                f"sheets_dataconnector_{key}",
                VIEW,
                document="doc1",
                config={
                    "labels": {"sheets_trigger": "user", "note": WORD, "dbt_invocation_id": key}
                },
            )
            for key in ("a", "b")
        ],
        [
            {
                "jobs": 2,
                "job_prefix": "sheets_dataconnector",
                "document": "doc1",
                "labels": '{"dbt_invocation_id":"","sheets_trigger":"user"}',
            }
        ],
    ),
]

LITERALS = [
    scrubbed(
        "strings",
        rf"""{VIEW} where category in ('it\'s {WORD}', "-- {WORD}", r'\\', b"{WORD}`", '')""",
        f"{VIEW} where category in ('', '', r'', b'', '')",
    ),
    scrubbed(
        "triple-quotes",
        f"{VIEW} where category in ('''a'{WORD}''\n{WORD}''', \"\"\"a\"{WORD}\\\"\"\"\", '''''')",
        f"{VIEW} where category in ('', '', '')",
    ),
    scrubbed(
        "comments",
        f"select/* it's\n{WORD} */category # \"{WORD}\nfrom `bank.core.merchants` -- `{WORD}",
        "select category  \nfrom `bank.core.merchants`",
    ),
    scrubbed(
        "numbers",
        f"select a1, 0xFF, 2.5e3, -{NUMBER} from proj-123.ds.events_20240101, `p-4.d.5` "
        f"where b in (77, .{NUMBER}, {NUMBER}) group by 1, 2 order by 3 limit 50",
        "select a1, 1, 1, -1 from proj-123.ds.events_20240101, `p-4.d.5` "
        "where b in (1, 1, 1) group by 1, 2 order by 3 limit 1",
    ),
    scrubbed(
        "long",
        "-- note\n" * 2000 + f"{DBT_TEST} {VIEW} where category = '" + r"a\n" * 10_000 + "'",
        f"{VIEW} where category = ''",
    ),
]

CASES = COUNTING + KINDS + MARKERS + LITERALS
