"""Datasets, charts and a dashboard over the demo, made through Superset's API."""

# The table of charts reads best with one chart to a line.
# ruff: noqa: E501

import json
from pathlib import Path

from checks.product import Json
from checks.superset.server import Superset

PHYSICAL = ("card_usage", "fraud_alerts", "loan_portfolio", "merchant_spend", "monthly_statements")
TABLES = (*PHYSICAL, "loan_arrears", "customer_overview")
VIRTUAL = {
    "arrears": """select a.loan_id, a.overdue_amount, a.days_overdue as late, c.city, c.handle
        from marts.loan_arrears a join marts.customer_overview c on c.user_id = a.user_id
        where a.missed_payments > {{ url_param('missed', 0) }}""",
    "customers": "select *, total_balance - total_debt as worth from marts.customer_overview",
}
CALCULATED = {
    "card_usage": {"per_purchase": "total_spend / nullif(transaction_count, 0)"},
    "fraud_alerts": {"size": "case when amount > 500 then 'large' else 'small' end"},
    "arrears": {"weeks": "late // 7"},
}
METRICS = {
    "card_usage": {"usable": "count(*) filter (where is_usable)"},
    "loan_portfolio": {"repaid": "1 - sum(total_outstanding) / sum(total_principal)"},
    "customers": {"leverage": "sum(total_debt) / sum(worth)"},
}


def total(column: str, aggregate: str = "SUM") -> Json:
    label = f"{aggregate}({column})"
    return {
        "expressionType": "SIMPLE",
        "aggregate": aggregate,
        "column": {"column_name": column},
        "label": label,
    }


def sql(expression: str, label: str = "custom") -> Json:
    return {"expressionType": "SQL", "sqlExpression": expression, "label": label}


def where(subject: str, operator: str, comparator: object) -> list[Json]:
    simple = {"expressionType": "SIMPLE", "clause": "WHERE"}
    return [simple | {"subject": subject, "operator": operator, "comparator": comparator}]


def when(expression: str, clause: str = "WHERE") -> list[Json]:
    return [{"expressionType": "SQL", "clause": clause, "sqlExpression": expression}]


CARDS, ALERTS, LOANS, SPEND, MONTHS = PHYSICAL
ALWAYS = where("transacted_at", "TEMPORAL_RANGE", "No filter")
RECENT = where("transacted_at", "TEMPORAL_RANGE", "2025-01-01 : 2026-01-01")

# A chart that has no axis keeps one of these, as if it had once been of another type.
OLD_AXES = {
    CARDS: "last_used_at",
    ALERTS: "transaction_id",
    LOANS: "expected_yearly_interest",
    SPEND: "merchant_id",
    MONTHS: "statement_id",
    "arrears": "overdue_amount",
    "customers": "signed_up_on",
}

# Some charts keep settings that their type or mode ignores, as real ones do.
CHARTS: list[tuple[str, str, Json]] = [
    ("table", CARDS, {"query_mode": "raw", "all_columns": ["card_id", "per_purchase"], "order_by_cols": ['["last_used_at", false]'], "groupby": ["user_id"]}),
    ("table", CARDS, {"query_mode": "aggregate", "groupby": ["user_id"], "metrics": ["usable"], "all_columns": ["card_id"]}),
    ("table", SPEND, {"query_mode": "aggregate", "groupby": [sql("upper(category)")], "percent_metrics": [total("card_count")], "timeseries_limit_metric": total("total_spend")}),
    ("table", "arrears", {"query_mode": "raw", "all_columns": ["handle", "weeks"]}),
    ("table", "customers", {"query_mode": "aggregate", "groupby": ["legacy_tier"], "metrics": ["leverage"], "adhoc_filters": when("max(account_count) > 0", "HAVING")}),
    ("pie", SPEND, {"groupby": ["category"], "metric": total("total_spend"), "adhoc_filters": where("rank_in_category", "<", 4)}),
    ("pie", ALERTS, {"groupby": ["size"], "metric": "count", "adhoc_filters": ALWAYS}),
    ("pie", "arrears", {"groupby": ["city"], "metric": total("overdue_amount"), "adhoc_filters": where("gone", "==", 1)}),
    ("big_number_total", LOANS, {"metric": "repaid"}),
    ("big_number_total", ALERTS, {"metric": sql("count(distinct card_id)"), "adhoc_filters": RECENT}),
    ("big_number_total", MONTHS, {"metric": "count"}),
    ("big_number", MONTHS, {"x_axis": "statement_month", "time_grain_sqla": "P1M", "metric": total("net_change")}),
    ("echarts_timeseries_line", ALERTS, {"x_axis": "transacted_at", "time_grain_sqla": "P1W", "metrics": [total("amount")], "groupby": ["reason"], "adhoc_filters": ALWAYS}),
    ("echarts_timeseries_line", MONTHS, {"x_axis": "statement_month", "metrics": [total("closing_balance", "AVG")], "groupby": ["account_id"], "limit": 3, "timeseries_limit_metric": total("net_change")}),
    ("echarts_timeseries_bar", LOANS, {"x_axis": "purpose", "metrics": ["repaid", total("loan_count")], "adhoc_filters": when("expected_yearly_interest > 0")}),
    ("echarts_timeseries_bar", "customers", {"x_axis": sql("year(signed_up_on)"), "metrics": [total("worth")]}),
    ("echarts_area", LOANS, {"x_axis": "issue_quarter", "metrics": [total("total_principal")], "groupby": ["purpose"]}),
    ("echarts_timeseries_scatter", CARDS, {"x_axis": "transaction_count", "metrics": [total("per_purchase", "MAX")]}),
    ("mixed_timeseries", ALERTS, {"x_axis": "transacted_at", "metrics": ["count"], "metrics_b": [total("amount")], "groupby_b": ["reason"], "adhoc_filters_b": where("card_id", ">", 0)}),
    ("pivot_table_v2", LOANS, {"groupbyRows": ["purpose"], "groupbyColumns": ["issue_quarter"], "metrics": [total("total_outstanding")], "series_limit_metric": total("loan_count")}),
    ("pivot_table_v2", "arrears", {"groupbyRows": ["city"], "groupbyColumns": ["weeks"], "metrics": ["count"]}),
    ("treemap_v2", SPEND, {"groupby": ["category", "merchant_name"], "metric": total("card_count")}),
    ("sunburst_v2", SPEND, {"columns": ["category", "merchant_id"], "metric": total("total_spend"), "secondary_metric": total("card_count")}),
    ("funnel", ALERTS, {"groupby": ["reason"], "metric": total("transaction_id", "COUNT_DISTINCT")}),
    ("gauge_chart", CARDS, {"metric": "usable", "groupby": []}),
    ("heatmap_v2", ALERTS, {"x_axis": "reason", "groupby": "merchant_name", "metric": total("amount")}),
    ("histogram_v2", CARDS, {"column": "total_spend", "groupby": ["is_usable"], "bins": 5}),
    ("box_plot", "customers", {"columns": ["user_id"], "groupby": ["city"], "metrics": [total("total_balance")], "whiskerOptions": "Tukey"}),
    ("bubble_v2", SPEND, {"entity": "merchant_name", "series": "category", "x": total("card_count"), "y": total("total_spend"), "size": "count", "orderby": total("rank_in_category")}),
    ("radar", LOANS, {"groupby": ["purpose"], "metrics": [total("loan_count"), "repaid"]}),
    ("sankey_v2", ALERTS, {"source": "reason", "target": "size", "metric": "count"}),
    ("graph_chart", ALERTS, {"source": "card_id", "target": "merchant_name", "source_category": "reason", "metric": "count"}),
    ("tree_chart", "customers", {"id": "user_id", "parent": "first_account_id", "name": "handle"}),
    ("waterfall", MONTHS, {"x_axis": "statement_month", "metric": total("net_change")}),
    ("word_cloud", SPEND, {"series": "merchant_name", "metric": total("total_spend")}),
    ("pie", CARDS, {"groupby": ["is_usable"], "metric": "count", "all_columns": ["card_id"], "metrics": [total("total_spend")]}),
    ("big_number_total", SPEND, {"metric": "count", "groupby": ["category"]}),
]  # fmt: skip


def add_dataset(superset: Superset, database: int, name: str) -> int:
    body = {"database": database, "schema": "marts", "table_name": name, "sql": VIRTUAL.get(name)}
    dataset: int = superset.api("dataset/", body)["id"]
    found = superset.api(f"dataset/{dataset}")["result"]
    columns = [{key: it[key] for key in ("id", "column_name")} for it in found["columns"]]
    columns += [{"column_name": n, "expression": e} for n, e in CALCULATED.get(name, {}).items()]
    metrics = [
        {key: it[key] for key in ("id", "metric_name", "expression")} for it in found["metrics"]
    ]
    metrics += [{"metric_name": n, "expression": e} for n, e in METRICS.get(name, {}).items()]
    superset.api(f"dataset/{dataset}", {"columns": columns, "metrics": metrics}, "PUT")
    return dataset


def native_filter(dataset: int, column: str, value: str, excluded: list[int]) -> Json:
    chosen = {"filters": [{"col": column, "op": "IN", "val": [value]}]}
    return {
        "id": f"NATIVE_FILTER-{column}",
        "name": column,
        "type": "NATIVE_FILTER",
        "filterType": "filter_select",
        "targets": [{"datasetId": dataset, "column": {"name": column}}],
        "defaultDataMask": {"extraFormData": chosen, "filterState": {"value": [value]}},
        "controlValues": {},
        "cascadeParentIds": [],
        "scope": {"rootPath": ["ROOT_ID"], "excluded": excluded},
    }


def layout(titles: dict[int, str]) -> Json:
    above = ["ROOT_ID", "GRID_ID"]
    found: Json = {
        "DASHBOARD_VERSION_KEY": "v2",
        "ROOT_ID": {"id": "ROOT_ID", "type": "ROOT", "children": ["GRID_ID"]},
        "GRID_ID": {"id": "GRID_ID", "type": "GRID", "children": [], "parents": above[:1]},
    }
    for chart, title in titles.items():
        row, place = f"ROW-{chart // 6}", f"CHART-{chart}"
        if row not in found:
            found["GRID_ID"]["children"].append(row)
            found[row] = {
                "id": row,
                "type": "ROW",
                "children": [],
                "parents": above,
                "meta": {"background": "BACKGROUND_TRANSPARENT"},
            }
        found[row]["children"].append(place)
        meta = {"chartId": chart, "sliceName": title, "width": 2, "height": 20}
        found[place] = {
            "id": place,
            "type": "CHART",
            "children": [],
            "parents": [*above, row],
            "meta": meta,
        }
    return found


def create(superset: Superset, warehouse: Path) -> tuple[int, dict[int, str]]:
    """The dashboard's id, and each chart's title by its id."""
    body = {"database_name": "bank", "sqlalchemy_uri": f"duckdb:///{warehouse}"}
    database = superset.api("database/", body)["id"]
    datasets = {name: add_dataset(superset, database, name) for name in (*PHYSICAL, *VIRTUAL)}
    dashboard = superset.api("dashboard/", {"dashboard_title": "Bank", "published": True})["id"]
    titles = {}
    for number, (kind, dataset, settings) in enumerate(CHARTS):
        params = {
            "viz_type": kind,
            "datasource": f"{datasets[dataset]}__table",
            "x_axis": OLD_AXES[dataset],
        } | settings
        chart = {
            "slice_name": f"{kind} {number}",
            "viz_type": kind,
            "datasource_id": datasets[dataset],
            "datasource_type": "table",
            "params": json.dumps(params),
            "dashboards": [dashboard],
        }
        titles[superset.api("chart/", chart)["id"]] = f"{kind} {number}"
    filters = [
        native_filter(datasets[CARDS], "card_type", "debit", list(titles)[:1]),
        # Two datasets have this column.
        native_filter(datasets[SPEND], "merchant_name", "Bakery", list(titles)[6:10]),
    ]
    # The page saves a layout in this way, and Superset then adds each chart's UUID to it.
    saved = {"positions": layout(titles), "native_filter_configuration": filters}
    superset.api(f"dashboard/{dashboard}", {"json_metadata": json.dumps(saved)}, "PUT")
    return dashboard, titles
