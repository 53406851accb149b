use lineage_core::Project;
use serde_json::{Value, json};

use crate::sample::*;

const ORDERS: &str = "semantic_model.shop.orders";
const USERS: &str = "semantic_model.shop.users";
const METRIC: &str = "metric.shop.m";

fn target(adapter: &str) -> Target {
    let orders = json!({
        "parents": ["model.shop.o"],
        "defaults": { "agg_time_dimension": "day" },
        "entities": [
            { "name": "order", "type": "primary", "expr": "id" },
            { "name": "buyer", "type": "foreign", "expr": null },
        ],
        "dimensions": [{ "name": "day", "expr": "date(ts)" }],
        "measures": [{ "name": "total", "agg": "sum", "expr": 1 }],
    });
    let users = json!({
        "parents": ["model.shop.o"],
        "entities": [{ "name": "buyer", "type": "primary" }],
        "dimensions": [{ "name": "region" }],
    });
    let revenue = json!({ "parents": [ORDERS], "type_params": { "measure": { "name": "total" } } });
    Target::new(adapter)
        .with("model.shop.o", json!({ "relation_name": "main.o" }))
        .with(ORDERS, orders)
        .with(USERS, users)
        .with("metric.shop.revenue", revenue)
}

fn with_metric(fields: Value) -> Project {
    target("duckdb").with(METRIC, fields).read()
}

fn filtered(template: &str) -> Project {
    let filter = json!({ "where_filters": [{ "where_sql_template": template }] });
    with_metric(
        json!({ "parents": [ORDERS], "type_params": { "measure": "total" }, "filter": filter }),
    )
}

#[test]
fn a_semantic_model_selects_its_elements_quoted_for_the_dialect() {
    for (adapter, order) in
        [("duckdb", "\"order\""), ("snowflake", "\"ORDER\""), ("bigquery", "`order`")]
    {
        let expected =
            format!("select id as {order}, buyer, date(ts) as day, 1 as total from main.o");
        assert_eq!(sql(&target(adapter).read(), ORDERS), expected);
    }
}

#[test]
fn a_filter_joins_the_semantic_model_that_has_its_dimension() {
    let project = filtered("{{ Dimension('buyer__region') }} = 'x' and {{ Entity('order') }} > 0");
    assert_eq!(
        sql(&project, METRIC),
        "select sum(orders.total) as m from semantic_model__orders as orders \
         cross join semantic_model__users as users where metric_time(orders.day) \
         and join_on(orders.buyer, users.buyer) and metric_filter(users.region) \
         and metric_filter(orders.\"order\")"
    );
    assert_eq!(node(&project, METRIC).parents, [ORDERS, USERS]);
    assert_eq!(bindings(&project, METRIC)[1], format!("semantic_model__users = {USERS}"));
}

#[test]
fn a_filter_that_cannot_be_followed_leaves_the_metric_opaque_below_what_it_names() {
    let project = filtered("{{ Dimension('order__shop__region') }} = 'x'");
    assert!(gap(&project, METRIC).1.contains("order__shop__region"));
    assert_eq!(node(&project, METRIC).parents, [ORDERS, USERS]);
}

#[test]
fn a_derived_metric_reads_its_inputs_and_their_filters() {
    let input = json!({ "name": "revenue", "filter": "{{ TimeDimension('order__day', 'day') }}" });
    let project = with_metric(json!({
        "parents": ["metric.shop.revenue"], "type_params": { "metrics": ["revenue", input] },
    }));
    assert_eq!(
        sql(&project, METRIC),
        "select derived(revenue.revenue) as m from metric__revenue as revenue \
         cross join semantic_model__orders as orders where metric_filter(orders.day)"
    );
}

#[test]
fn a_conversion_reads_both_measures_and_the_entity() {
    let conversion =
        json!({ "base_measure": "total", "conversion_measure": "total", "entity": "buyer" });
    let project = with_metric(json!({
        "parents": [ORDERS], "type_params": { "conversion_type_params": conversion },
    }));
    let sql = sql(&project, METRIC);
    assert!(sql.starts_with("select conversion(sum(orders.total), sum(orders.total))"), "{sql}");
    assert!(sql.ends_with("join_on(orders.buyer)"), "{sql}");
}

#[test]
fn a_metric_that_is_its_own_measure_adds_it_to_the_semantic_model() {
    let own = json!({ "semantic_model": "orders", "agg": "average" });
    let project = with_metric(json!({
        "parents": [ORDERS], "type_params": { "expr": "tax", "metric_aggregation_params": own },
    }));
    assert!(sql(&project, ORDERS).contains("tax as m from"));
    assert!(sql(&project, METRIC).starts_with("select avg(orders.m) as m"));
}

#[test]
fn an_old_metric_reads_its_model() {
    let project = with_metric(json!({
        "parents": ["model.shop.o"], "calculation_method": "count_distinct", "expression": "id",
        "timestamp": "ts", "dimensions": ["a", "b"],
        "filters": [{ "field": "spend", "operator": ">", "value": "0" }],
    }));
    assert_eq!(
        sql(&project, METRIC),
        "select count(distinct id) as m from main.o \
         where metric_time(ts) and dimensions(a, b) and metric_filter(spend > 0)"
    );
}
