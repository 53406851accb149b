//! Dashboards and Looks, from LookML and from Looker's API.

use serde_json::{Value, json};

use super::ORDERS;
use crate::workspace::Workspace;

fn with_file(name: &str, text: &str) -> Workspace {
    Workspace::with_files(&[
        ("m.model.lkml", &format!("include: \"*.dashboard\" {ORDERS} explore: orders {{}}")),
        (name, text),
    ])
}

fn query(more: Value) -> Value {
    let mut query = json!({"id": "1", "model": "m", "view": "orders", "fields": []});
    query.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    query
}

#[test]
fn every_place_in_a_query_that_names_a_field_counts() {
    let custom =
        |field: Value| json!({"fields": ["own"], "dynamic_fields": json!([field]).to_string()});
    for (more, role) in [
        (json!({"fields": ["orders.a"]}), "direct"),
        (json!({"pivots": ["orders.a"]}), "direct"),
        (json!({"sorts": ["orders.a desc 0", "__UNSORTED__"]}), "indirect"),
        (json!({"filters": {"orders.a": "orders.b"}}), "indirect"),
        (json!({"filter_expression": "${orders.a} > 1"}), "indirect"),
        (custom(json!({"measure": "own", "based_on": "orders.a"})), "direct"),
        (custom(json!({"table_calculation": "own", "expression": "${orders.a} * 2"})), "direct"),
        (custom(json!({"measure": "own", "filters": {"orders.a": "1"}})), "indirect"),
    ] {
        let look = json!({"id": "5", "title": "L", "query": query(more)});
        let workspace = with_file("look.json", &look.to_string());
        assert_eq!(workspace.inputs("look.5"), format!("orders.orders.a {role} query"), "{look}");
        assert_eq!(workspace.faults(), ["", ""], "{look}");
    }
}

#[test]
fn a_tile_is_followed_to_its_query_wherever_that_is() {
    let of = |field: &str| query(json!({"fields": [format!("orders.{field}")]}));
    let listens = json!([{"listen": [{"field": "orders.b"}]}]);
    let records = json!([
        {"id": "9", "title": "D", "dashboard_elements": [
            {"title": "Made", "query": null, "result_maker": {"query": of("a"), "filterables": listens}},
            {"title": "Merged", "merge_result_id": "7"},
            {"title": "Raw", "result_maker": {"sql_query_id": "x"}},
            {"type": "text"},
        ], "dashboard_filters": [{"name": "F", "model": "m", "explore": "orders", "dimension": "orders.b"}]},
        {"id": "7", "source_queries": [{"query_id": "1"}]},
        of("c"),
    ]);
    let workspace = with_file("export.json", &format!("{records:#}"));
    assert_eq!(
        workspace.inputs("dashboard.9"),
        "orders.orders.a direct Made, orders.orders.b direct F (filter), orders.orders.b indirect Made, orders.orders.c direct Merged"
    );
    assert_eq!(workspace.faults(), ["", "Raw:missing-input"]);
}

#[test]
fn a_dashboard_has_the_tiles_of_one_that_it_extends() {
    let workspace = with_file(
        "d.dashboard.lookml",
        "- dashboard: base
  extension: required\0
  elements:
  - {name: one, explore: orders, fields: [orders.a], sorts: [orders.c]}
  - name: two
    explore: orders
    filters: !ruby/hash:ActiveSupport::HashWithIndifferentAccess
      orders.c: '1'
- dashboard: child
  extends: base
  elements:
  - {name: one, fields: [orders.b]}",
    );
    assert_eq!(
        workspace.inputs("dashboard.child"),
        "orders.orders.b direct one, orders.orders.c indirect one, orders.orders.c indirect two"
    );
}

#[test]
fn the_demo_runs_from_a_source_column_to_a_dashboard_and_back() {
    let workspace = Workspace::with_demo();
    let down = workspace.edges("-m source:raw.users+ -c city");
    assert!(
        down.contains(&"customers.customers.city -direct-> customers.Holdings by city".into()),
        "{down:?}"
    );
    assert!(
        workspace
            .edges("-m +explore:customers -c customers.city")
            .contains(&"users.city -direct-> stg_users.address.city".into())
    );
    let diagram = workspace.succeed("-m source:raw.users+ -c city --format dot").out;
    let frame = |label: &str| {
        diagram
            .split("subgraph")
            .find(|it| it.contains(label))
            .unwrap()
            .split("fillcolor=")
            .nth(1)
            .unwrap()[..9]
            .to_owned()
    };
    for colour in ["#bae6fd", "#c7d2fe", "#f5d0fe"] {
        assert!(
            diagram.lines().any(|it| it.contains("city") && it.contains(colour)),
            "{colour}: {diagram}"
        );
    }
    let frames =
        ["stg_users", "view.customers", "explore.customers", "dashboard.customers"].map(frame);
    assert_eq!(std::collections::BTreeSet::from(frames).len(), 4, "{diagram}");
}

#[test]
fn a_lookml_dashboard_has_filters_listeners_and_merged_queries() {
    let workspace = with_file(
        "d.dashboard.lookml",
        "- dashboard: d
  filters:
  - {name: F, model: m, explore: orders, field: orders.b}
  elements:
  - {name: t, explore: orders, fields: [orders.a], listen: {F: orders.c}}
  - name: both
    merged_queries:
    - {explore: orders, fields: [orders.b]}
    - {explore: orders, fields: [orders.c]}",
    );
    assert_eq!(
        workspace.inputs("dashboard.d"),
        "orders.orders.a direct t, orders.orders.b direct F (filter), orders.orders.b direct both, \
         orders.orders.c direct both, orders.orders.c indirect t"
    );
    assert!(workspace.edges("-m +dashboard:d -c t").contains(&"feed.p -direct-> orders.a".into()));
}

#[test]
fn a_dashboard_extends_the_one_in_its_own_project_and_keeps_its_titles() {
    let base = |field: &str| {
        format!(
            "- dashboard: base\n  elements:\n  - {{name: one, title: Sales, model: m, explore: orders, fields: [orders.{field}]}}\n"
        )
    };
    let workspace = with_file("d.dashboard.lookml", &base("a"));
    let child = base("b")
        + "- dashboard: child\n  extends: base\n  elements:\n  - {name: one, sorts: [orders.c]}";
    workspace.write("q/e.dashboard.lookml", child).succeed("ingest q");
    assert_eq!(
        workspace.inputs("dashboard.child"),
        "orders.orders.b direct Sales, orders.orders.c indirect Sales"
    );
}

#[test]
fn a_fault_in_a_list_of_dashboards_is_on_a_line_of_its_own_dashboard() {
    let board = |id| json!({"id": id, "dashboard_elements": [{"title": "T", "query": query(json!({"fields": ["orders.gone"]}))}]});
    let text = format!("{:#}", json!([board("1"), board("2")]));
    let lines = text
        .lines()
        .zip(1..)
        .filter(|(line, _)| line.contains("orders.gone"))
        .map(|(_, number)| number);
    let report = with_file("export.json", &text).broken();
    assert_eq!(
        json!([report["broken"][0]["line"], report["broken"][1]["line"]]),
        json!(Vec::from_iter(lines))
    );
}
