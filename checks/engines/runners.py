"""The engines. Each is started on loopback or in this process, and runs one query at a time."""

import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from checks import postgres
from checks.engines import trino_server
from checks.engines.tables import TABLES, kind


@dataclass(frozen=True)
class Result:
    names: list[str]
    rows: list[list[Any]]


class RefusedError(Exception):
    """The engine does not run the query."""


@dataclass(frozen=True)
class Engine:
    run: Callable[[str], Result]
    unbound: str
    """A pattern for the errors that say that a name leads nowhere."""
    referenced: Callable[[str], set[str]] | None = None
    """The columns of the tables that its analyser finds in a query."""
    prunes: bool = False
    """It does not bind the items of a subquery that nothing takes."""


@contextmanager
def refusals(*errors: type[Exception]) -> Iterator[None]:
    try:
        yield
    except errors as error:
        raise RefusedError(str(error)) from None


@contextmanager
def postgresql(folder: Path) -> Iterator[Engine]:
    import psycopg

    def run(sql: str) -> Result:
        with refusals(psycopg.DatabaseError):
            cursor = connection.execute(sql.encode())
        return Result([it.name for it in cursor.description or []], [*map(list, cursor)])

    with (
        postgres.running(folder, "jit=off") as server,
        server.connect(postgres.ADMIN) as connection,
    ):
        connection.execute("CREATE TYPE pair AS (p int, q int)")
        yield Engine(run, r"^column [\w.\"]+ does not exist|specified in USING clause")


@contextmanager
def clickhouse(folder: Path) -> Iterator[Engine]:
    from chdb.session import Session

    def run(sql: str) -> Result:
        with refusals(RuntimeError):
            answer = json.loads(session.query(sql, "JSONCompact").bytes())
        return Result([it["name"] for it in answer["meta"]], answer["data"])

    with Session(str(folder)) as session:
        session.query("SET max_threads = 1")
        yield Engine(run, r"Unknown expression (or function )?identifier", prunes=True)


@contextmanager
def spark(folder: Path) -> Iterator[Engine]:
    from py4j.protocol import Py4JJavaError
    from pyspark.errors import PySparkException
    from pyspark.logger import PySparkLogger
    from pyspark.sql import SparkSession

    def run(sql: str) -> Result:
        with refusals(PySparkException, Py4JJavaError):
            frame = session.sql(sql)
            return Result(frame.columns, [*map(list, frame.collect())])

    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", SPARK_LOCAL_DIRS=str(folder))
    PySparkLogger.getLogger("SQLQueryContextLogger").disabled = True
    # Planning and compiling are all of the work on six rows.
    settings = {
        "spark.master": "local[1]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.memory": "2g",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC "
        "-XX:ReservedCodeCacheSize=256m",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "OFF",
        "spark.sql.adaptive.enabled": "false",
        "spark.sql.autoBroadcastJoinThreshold": "-1",
        "spark.sql.codegen.factoryMode": "NO_CODEGEN",
        "spark.sql.codegen.wholeStage": "false",
        "spark.sql.leafNodeDefaultParallelism": "1",
        "spark.sql.shuffle.partitions": "1",
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
    }
    session = SparkSession.builder.config(map=dict(settings)).getOrCreate()
    try:
        yield Engine(run, r"UNRESOLVED_(COLUMN|USING_COLUMN)")
    finally:
        session.stop()


@contextmanager
def trino(folder: Path) -> Iterator[Engine]:
    from trino.exceptions import TrinoQueryError

    def run(sql: str) -> Result:
        with refusals(TrinoQueryError):
            cursor = connection.cursor().execute(sql)
            rows = cursor.fetchall()
        return Result([it[0] for it in cursor.description], rows)

    with trino_server.running(folder) as connect:
        connection = connect("analyst")
        yield Engine(run, "COLUMN_NOT_FOUND")


@contextmanager
def zetasql(_: Path) -> Iterator[Engine]:
    """Google's analyser for BigQuery's SQL, with its reference evaluator."""
    from zetasql import api, types
    from zetasql.core import ZetaSqlLocalService
    from zetasql.core.exceptions import ZetaSQLError

    language = types.LanguageOptions.maximum_features()
    language.reserved_keywords = ["QUALIFY"]
    options = types.AnalyzerOptions(language_options=language, prune_unused_columns=True)
    integer = api.TypeFactory.create_simple_type(types.TypeKind.TYPE_INT64)
    of_kind = {
        "i": integer,
        "xs": api.TypeFactory.create_array_type(integer),
        "s": api.TypeFactory.create_struct_type([("p", integer), ("q", integer)]),
    }
    catalog = api.CatalogBuilder("tables")
    for name, columns in TABLES.items():
        table = api.TableBuilder(name)
        for column in columns:
            table.add_column(column, of_kind[kind(column)])
        catalog.add_table(table.build())
    catalog.with_builtin_functions(types.ZetaSQLBuiltinFunctionOptions(language_options=language))
    service = ZetaSqlLocalService.get_instance()
    registered = service.register_catalog(simple_catalog=catalog.build()).registered_id
    context = {"options": options, "registered_catalog_id": registered}

    def run(sql: str) -> Result:
        with refusals(ZetaSQLError):
            answer = service.evaluate_query(sql=sql, **context)
        data = answer.content.table_data
        rows = [[str(it.to_proto()) for it in row.cell] for row in (data.row if data else [])]
        return Result([it.name for it in answer.prepared.columns], rows)

    def referenced(sql: str) -> set[str]:
        with refusals(ZetaSQLError):
            tree = str(service.analyze(sql_statement=sql, **context).to_proto())
        scans = re.findall(r"resolved_table_scan_node \{(.*?)\btable \{", tree, re.DOTALL)
        found = re.findall(r'table_name: "(\w+)"\s+name: "(\w+)"', "".join(scans))
        return {f"{table}.{column}" for table, column in found}

    yield Engine(
        run, r"Unrecognized name|Name \w+ not found inside|in USING clause not", referenced
    )


ENGINES: dict[str, Callable[[Path], AbstractContextManager[Engine]]] = {
    "postgres": postgresql,
    "clickhouse": clickhouse,
    "bigquery": zetasql,
    "databricks": spark,
    "trino": trino,
}
