"""Generate a LookML project over the tables of a dbt project."""

import json
import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

from checks.product import CheckError

VIEWS = 800
VIEWS_PER_EXPLORE = 4
VIEWS_PER_DERIVED_TABLE = 10
DASHBOARDS = 500
MODEL = "generated"
TIMEFRAMES = ("date", "week", "month", "quarter", "year")
BACKTICK_ADAPTERS = ("bigquery", "databricks", "spark")


@dataclass(frozen=True)
class Column:
    sql: str
    field: str
    # As LookML has it: number, yesno, time or string.
    type: str


@dataclass(frozen=True)
class Table:
    name: str
    relation: str
    columns: list[Column]


@dataclass
class View:
    name: str
    blocks: list[str] = field(default_factory=list)
    dimensions: list[str] = field(default_factory=list)
    measures: list[str] = field(default_factory=list)

    def declare(self, kind: str, name: str, *parameters: str) -> None:
        self.blocks.append(block(f"{kind}: {name}", *parameters))

    def add_dimension(self, name: str, *parameters: str) -> None:
        self.declare("dimension", name, *parameters)
        self.dimensions.append(name)

    def add_measure(self, name: str, *parameters: str) -> None:
        self.declare("measure", name, *parameters)
        self.measures.append(name)

    @property
    def key(self) -> str:
        return f"{self.name}.{self.dimensions[0]}"


def block(head: str, *parts: str) -> str:
    body = "\n".join(f"  {line}" for part in parts for line in part.splitlines())
    return f"{head} {{\n{body}\n}}\n"


def identifier(name: str) -> str:
    """Never with two underscores in a row, so that generated fields can use those."""
    words = "_".join(re.findall("[a-z0-9]+", name.lower()))
    return words if words[:1].isalpha() else f"c{words}"


def lookml_type(sql_type: str) -> str:
    patterns = {
        "number": r"(big|small|tiny|huge)?int(eger|\d*)\b|(big)?num|decimal|float|double",
        "yesno": "bool",
        "time": "date|timestamp",
    }
    return next((k for k, v in patterns.items() if re.match(v, sql_type.lower())), "string")


def read_tables(target: Path) -> list[Table]:
    """The models that the catalog describes, without the fields of their structs."""
    try:
        manifest = json.loads((target / "manifest.json").read_bytes())
        catalog = json.loads((target / "catalog.json").read_bytes())["nodes"]
    except (OSError, ValueError) as error:
        raise CheckError(f"cannot read the dbt artifacts in {target}: {error}") from error
    quote = "`" if manifest["metadata"]["adapter_type"] in BACKTICK_ADAPTERS else '"'
    tables = []
    for node_id, node in sorted(manifest["nodes"].items()):
        if node["resource_type"] != "model" or node_id not in catalog:
            continue
        columns = {
            identifier(name): Column(quote + name + quote, identifier(name), lookml_type(c["type"]))
            for name, c in catalog[node_id]["columns"].items()
            if "." not in name
        }
        if columns and node["relation_name"]:
            tables.append(
                Table(identifier(node["name"]), node["relation_name"], [*columns.values()])
            )
    if not tables:
        raise CheckError(f"the catalog in {target} describes no model")
    return tables


def derived_table(table: Table) -> str:
    """The table's first row for each key."""
    key, order = table.columns[0].sql, table.columns[-1].sql
    columns = ", ".join(column.sql for column in table.columns)
    return block(
        "derived_table:",
        "sql: with ranked as (",
        f"  select *, row_number() over (partition by {key} order by {order}) as row__number",
        f"  from {table.relation} where {key} is not null",
        f") select {columns} from ranked where row__number = 1 ;;",
    )


def make_view(name: str, table: Table, derived: bool, random: Random) -> View:
    view = View(name, [derived_table(table) if derived else f"sql_table_name: {table.relation} ;;"])
    for column in table.columns:
        sql = f"sql: ${{TABLE}}.{column.sql} ;;"
        key = [] if view.dimensions else ["primary_key: yes"]
        kind = "date_time" if column.type == "time" else column.type
        view.add_dimension(column.field, *key, f"type: {kind}", sql)
        if column.type == "time":
            group, timeframes = f"{column.field}__by", ", ".join(TIMEFRAMES)
            view.declare("dimension_group", group, "type: time", f"timeframes: [{timeframes}]", sql)
            view.dimensions += [f"{group}_{timeframe}" for timeframe in TIMEFRAMES]

    drills = ", ".join(view.dimensions[:4])
    view.add_measure("row__count", "type: count", f"drill_fields: [{drills}]")
    for column in random.sample(table.columns, min(3, len(table.columns))):
        value, state = f"${{{column.field}}}", f"{column.field}__state"
        view.add_dimension(state, f"sql: case when {value} is null then 'empty' else 'set' end ;;")
        view.add_measure(f"{column.field}__set", "type: count", f'filters: [{state}: "set"]')
        view.add_measure(f"{column.field}__distinct", "type: count_distinct", f"sql: {value} ;;")
    numbers = [column.field for column in table.columns if column.type == "number"]
    for number in random.sample(numbers, min(3, len(numbers))):
        view.add_measure(f"{number}__total", "type: sum", f"sql: ${{{number}}} ;;")
        ratio = f"sql: ${{{number}__total}} / nullif(${{row__count}}, 0) ;;"
        view.add_measure(f"{number}__per_row", "type: number", ratio)
    return view


def explore(views: list[View]) -> str:
    base, *joined = views
    joins = (
        block(
            f"join: {view.name}",
            "relationship: many_to_one",
            f"sql_on: ${{{base.key}}} = ${{{view.key}}} ;;",
        )
        for view in joined
    )
    return block(f"explore: {base.name}", *joins)


def tile(number: int, views: list[View], random: Random) -> str:
    first, second, filtered = (
        f"{view.name}.{random.choice(view.dimensions)}" for view in random.choices(views, k=3)
    )
    measures = [f"{view.name}.{random.choice(view.measures)}" for view in random.sample(views, 2)]
    text = f"""\
  - name: tile_{number}
    title: Tile {number}
    type: looker_column
    model: {MODEL}
    explore: {views[0].name}
    fields: [{", ".join(dict.fromkeys([first, second, *measures]))}]
    filters:
      {filtered}: "-NULL"
    sorts: [{measures[0]} desc]
    limit: 500
    listen:
      key: {views[0].key}
    row: {number * 6}
    col: 0
    width: 24
    height: 6
"""
    if random.random() < 0.25:
        text += f"""\
    dynamic_fields:
    - table_calculation: share
      expression: "${{{measures[0]}}} / sum(${{{measures[0]}}})"
"""
    return text


def dashboard(name: str, views: list[View], tiles: int, random: Random) -> str:
    head = f"""\
- dashboard: {name}
  title: {name}
  layout: newspaper
  filters:
  - name: key
    type: field_filter
    model: {MODEL}
    explore: {views[0].name}
    field: {views[0].key}
  elements:
"""
    return head + "".join(tile(number, views, random) for number in range(tiles))


def generate(target: Path, project: Path, seed: int) -> Counter[str]:
    """Write the project and count its parts. Tables are reused if there are fewer than views."""
    random = Random(seed)
    tables = read_tables(target)
    random.shuffle(tables)
    (project / "views").mkdir(parents=True)
    (project / "dashboards").mkdir()
    (project / "manifest.lkml").write_text(f'project_name: "{MODEL}"\n')

    views = []
    for number in range(VIEWS):
        table = tables[number % len(tables)]
        derived = number % VIEWS_PER_DERIVED_TABLE == 0
        view = make_view(f"{table.name}_{number}", table, derived, random)
        path = project / "views" / f"{view.name}.view.lkml"
        path.write_text(block(f"view: {view.name}", *view.blocks))
        views.append(view)

    explores = [views[at : at + VIEWS_PER_EXPLORE] for at in range(0, VIEWS, VIEWS_PER_EXPLORE)]
    head = 'connection: "warehouse"\ninclude: "/views/*.view"\ninclude: "/dashboards/*.dashboard"\n'
    (project / f"{MODEL}.model.lkml").write_text(head + "".join(map(explore, explores)))

    counts = Counter(
        views=len(views),
        fields=sum(len(view.dimensions) + len(view.measures) for view in views),
        explores=len(explores),
        dashboards=DASHBOARDS,
    )
    for number in range(DASHBOARDS):
        name, tiles = f"dashboard_{number}", random.randint(6, 10)
        path = project / "dashboards" / f"{name}.dashboard.lookml"
        path.write_text(dashboard(name, random.choice(explores), tiles, random))
        counts["tiles"] += tiles
    return counts
