"""Generate dashboards of Superset, Metabase, Tableau and Power BI over a dbt project's tables.

Each dashboard has a dataset of its own with one calculation, and eight charts.
"""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random

import yaml

from checks.benchmark.lookml import DASHBOARDS, read_tables
from checks.product import Json

CHARTS = 8
Files = Iterator[tuple[str, str]]


@dataclass(frozen=True)
class Board:
    number: int
    database: str
    schema: str
    table: str
    columns: list[str]
    # Each chart groups by one column, counts another and filters on a third.
    charts: list[list[str]]


def superset(it: Board) -> Files:
    own = f"{it.number}"
    yield "metadata.yaml", "version: 1.0.0\ntype: Dashboard\n"
    database = {
        "database_name": it.database,
        "sqlalchemy_uri": f"postgresql:///{it.database}",
        "uuid": it.database,
    }
    yield f"databases/{it.database}.yaml", yaml.safe_dump(database)
    dataset = {
        "table_name": it.table,
        "schema": it.schema,
        "uuid": f"set-{own}",
        "database_uuid": it.database,
        "columns": [
            {"column_name": column, "is_active": True, "expression": None} for column in it.columns
        ],
        "metrics": [{"metric_name": "kinds", "expression": f"count(distinct {it.columns[0]})"}],
    }
    yield f"datasets/{own}.yaml", yaml.safe_dump(dataset)
    position: Json = {}
    for at, (group, counted, filtered) in enumerate(it.charts):
        params = {
            "groupby": [group],
            "metrics": [
                "kinds",
                {
                    "expressionType": "SIMPLE",
                    "aggregate": "COUNT",
                    "column": {"column_name": counted},
                },
            ],
            "adhoc_filters": [
                {"expressionType": "SIMPLE", "subject": filtered, "operator": "IS NOT NULL"}
            ],
        }
        key = f"{own}-{at}"
        chart = {
            "slice_name": f"Chart {key}",
            "viz_type": "table",
            "params": params,
            "uuid": key,
            "dataset_uuid": f"set-{own}",
        }
        yield f"charts/{key}.yaml", yaml.safe_dump(chart)
        position[f"CHART-{at}"] = {
            "type": "CHART",
            "meta": {"uuid": key, "sliceName": f"Chart {key}"},
        }
    yield (
        f"dashboards/{own}.yaml",
        yaml.safe_dump(
            {"dashboard_title": f"Board {own}", "uuid": f"board-{own}", "position": position}
        ),
    )


def metabase(it: Board) -> Files:
    own = it.number + 1
    ids = {column: own * 10_000 + at for at, column in enumerate(it.columns)}
    fields = [{"id": number, "table_id": own, "name": name} for name, number in ids.items()]
    table = {"id": own, "db_id": own, "schema": it.schema, "name": it.table, "fields": fields}
    records: list[Json] = [
        {
            "id": own,
            "name": it.database,
            "engine": "postgres",
            "details": {"dbname": it.database},
            "tables": [table],
        }
    ]
    for at, chart in enumerate(it.charts):
        group, counted, filtered = (["field", ids[column], None] for column in chart)
        query = {
            "source-table": own,
            "breakout": [group],
            "aggregation": [["distinct", counted]],
            "filter": ["not-null", filtered],
        }
        question = {"database": own, "type": "query", "query": query}
        records.append(
            {
                "id": own * CHARTS + at,
                "name": f"Chart {own} {at}",
                "display": "bar",
                "dataset_query": question,
            }
        )
    cards = [{"id": at, "card_id": own * CHARTS + at} for at in range(CHARTS)]
    records.append({"id": own, "name": f"Board {own}", "dashcards": cards})
    yield f"{own}.jsonl", "\n".join(map(json.dumps, records))


def tableau(it: Board) -> Files:
    records = "".join(
        f"<metadata-record class='column'><remote-name>{column}</remote-name>"
        f"<local-name>[{column}]</local-name><parent-name>[{it.table}]</parent-name>"
        "</metadata-record>\n"
        for column in it.columns
    )
    sheets = "".join(
        f"<worksheet name='Chart {it.number} {at}'><table><view>"
        "<datasources><datasource name='s'/></datasources>"
        f"<filter class='categorical' column='[s].[none:{filtered}:nk]'/></view>"
        f"<rows>[s].[cnt:{counted}:qk] + [s].[usr:Kinds:qk]</rows>"
        f"<cols>[s].[none:{group}:nk]</cols></table></worksheet>\n"
        for at, (group, counted, filtered) in enumerate(it.charts)
    )
    zones = "".join(f"<zone name='Chart {it.number} {at}'/>" for at in range(CHARTS))
    yield (
        f"{it.number}.twb",
        f"""<?xml version='1.0' encoding='utf-8' ?>
<workbook version='18.1'><datasources><datasource caption='Source {it.number}' name='s'>
<connection class='postgres' dbname='{it.database}'>
<relation name='{it.table}' table='[{it.schema}].[{it.table}]' type='table'/>
<metadata-records>{records}</metadata-records></connection>
<column name='[Kinds]'><calculation class='tableau' formula='COUNTD([{it.columns[0]}])'/></column>
</datasource></datasources><worksheets>{sheets}</worksheets>
<dashboards><dashboard name='Board {it.number}'><zones>{zones}</zones></dashboard>
</dashboards></workbook>""",
    )


def power_bi(it: Board) -> Files:
    own = f"Board {it.number}"
    columns = "".join(f"\tcolumn {column}\n\t\tsourceColumn: {column}\n\n" for column in it.columns)
    key = f'[Schema = "{it.schema}", Item = "{it.table}"]'
    source = f'PostgreSQL.Database("localhost", "{it.database}"){{{key}}}[Data]'
    model = f"table Facts\n\n\tmeasure Kinds = DISTINCTCOUNT(Facts[{it.columns[0]}])\n\n{columns}"
    yield (
        f"{own}.SemanticModel/definition/tables/Facts.tmdl",
        f"{model}\tpartition Facts = m\n\t\tmode: import\n\t\tsource = {source}\n",
    )
    yield (
        f"{own}.Report/definition.pbir",
        json.dumps({"datasetReference": {"byPath": {"path": f"../{own}.SemanticModel"}}}),
    )
    yield f"{own}.Report/definition/report.json", json.dumps({"themeCollection": {}})
    page = f"{own}.Report/definition/pages/first"
    yield f"{page}/page.json", json.dumps({"name": "first", "displayName": "First"})

    def field(kind: str, name: str) -> Json:
        return {
            "field": {kind: {"Expression": {"SourceRef": {"Entity": "Facts"}}, "Property": name}}
        }

    for at, (group, counted, filtered) in enumerate(it.charts):
        shown = {
            "Values": {
                "projections": [
                    field("Column", group),
                    field("Column", counted),
                    field("Measure", "Kinds"),
                ]
            }
        }
        visual = {"visualType": "tableEx", "query": {"queryState": shown}}
        whole = {
            "name": f"v{at}",
            "visual": visual,
            "filterConfig": {"filters": [field("Column", filtered)]},
        }
        yield f"{page}/visuals/v{at}/visual.json", json.dumps(whole)


TOOLS: dict[str, Callable[[Board], Files]] = {
    it.__name__: it for it in (superset, metabase, tableau, power_bi)
}


def generate(tool: str, target: Path, folder: Path, seed: int) -> None:
    random = Random(seed)
    tables = read_tables(target)
    for number, table in enumerate(random.choices(tables, k=DASHBOARDS)):
        database, schema, name = re.sub('["`]', "", table.relation).split(".")
        columns = [it.sql[1:-1] for it in table.columns if it.sql[1:-1].isidentifier()]
        charts = [random.choices(columns, k=3) for _ in range(CHARTS)]
        for path, text in TOOLS[tool](Board(number, database, schema, name, columns, charts)):
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(text)
