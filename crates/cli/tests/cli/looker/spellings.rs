//! The less usual ways in which LookML and Looker's API name a field.

use serde_json::json;

use super::ORDERS;
use crate::workspace::{Workspace, strings};

fn with_file(name: &str, text: &str) -> Workspace {
    Workspace::with_files(&[
        ("m.model.lkml", &format!("include: \"*.dashboard\" {ORDERS} explore: orders {{}}")),
        (name, text),
    ])
}

#[test]
fn a_field_is_left_out_however_the_minus_is_laid_out() {
    for item in
        ["-orders.b", "- orders.b", "-\n  b", "\"- orders.b\"", "-ORDERS.B", "- orders.few*"]
    {
        let workspace = Workspace::with_model(&format!(
            "{ORDERS} view: + orders {{ set: few {{ fields: [b] }} }}
            explore: orders {{ fields: [ALL_FIELDS*, {item}] }}"
        ));
        let columns = strings(&workspace.node("explore.m.orders")["columns"], "name");
        assert_eq!(columns, ["orders.a", "orders.c"], "{item}");
    }
}

#[test]
fn a_field_reads_its_column_however_it_says_so() {
    for (fields, expected) in [
        ("dimension: f { sql: ${ TABLE }.a ;; }", "orders.a direct f"),
        ("measure: a { type: sum }", "orders.a direct a"),
        ("dimension: f { sql_novel: ${TABLE}.a ;; }", "orders.a direct f"),
        ("dimension: a { type: time timeframes: [week] }", "orders.a direct a_week"),
        (
            "dimension: a {} dimension: f { expression: ${a} + 1 ;; }",
            "orders.a direct a, orders.a direct f",
        ),
        (
            "dimension: a { type: tier } dimension: f { sql: ${a__sort_} ;; }",
            "orders.a direct a, orders.a direct f",
        ),
    ] {
        let workspace =
            Workspace::with_model(&format!("view: orders {{ {fields} }} explore: orders {{}}"));
        workspace
            .write("lineage.toml", "[looker.connections.c]\nschema = \"s\"")
            .succeed("ingest p");
        assert_eq!(workspace.inputs("view.p.orders"), expected, "{fields}");
        assert_eq!(workspace.faults(), ["", ""], "{fields}");
    }
}

#[test]
fn an_explore_mentions_the_fields_in_any_other_parameter() {
    for setting in [
        "query: start { dimensions: [b] }",
        "aggregate_table: t { query: { filters: [orders.b: \"1\"] } }",
        "novel: { field: orders.b }",
        "sql_novel: ${orders.b} > 0 ;;",
    ] {
        let workspace = Workspace::with_model(&format!("{ORDERS} explore: orders {{ {setting} }}"));
        assert!(workspace.inputs("explore.m.orders").contains("orders.b mentioned"), "{setting}");
    }
}

#[test]
fn any_key_of_a_tile_may_name_a_field_and_none_that_is_unknown_breaks_it() {
    for (more, expected) in [
        ("novel: [{deep: orders.a}, orders.gone]", "orders.orders.a indirect t"),
        ("sorts: [a desc, gone]", "orders.orders.a indirect t"),
        ("filters: {<<: {orders.a: orders.b}}", "orders.orders.a indirect t"),
        ("listen: {F: [orders.a]}", "orders.orders.a indirect t"),
        (
            "filter_expression: '${orders.a::date} # or ${orders.gone}'",
            "orders.orders.a indirect t",
        ),
        ("hidden_fields: [orders.a], series_labels: {orders.b: B}, note_text: orders.c", ""),
    ] {
        let board =
            format!("- dashboard: d\n  elements:\n  - {{name: t, explore: orders, {more}}}");
        let workspace = with_file("d.dashboard.lookml", &board);
        assert_eq!(workspace.inputs("dashboard.d"), expected, "{more}");
        assert_eq!(workspace.faults(), ["", ""], "{more}");
    }
}

#[test]
fn what_an_export_holds_is_followed_or_unknown() {
    let query = json!({"id": "1", "model": "m", "view": "orders", "fields": ["orders.a"]});
    let records = json!([
        {"id": "9", "dashboard_elements": [
            {"title": "T", "query": query, "result_maker": {"novel": "${orders.c}"}},
            {"title": "Bare", "type": "vis"},
        ], "dashboard_filters": [{"name": "F", "model": "m", "explore": "orders", "field": {"name": "orders.b"}}]},
        query,
        {"id": "5", "title": "Found", "query_id": "1"},
        {"id": "6", "title": "Lost", "query_id": "2"},
        {"novel": ["orders.c"]},
    ]);
    let workspace = with_file("export.json", &records.to_string());
    assert_eq!(
        workspace.inputs("dashboard.9"),
        "orders.orders.a direct T, orders.orders.b direct F (filter), orders.orders.c indirect T"
    );
    assert_eq!(workspace.inputs("look.5"), "orders.orders.a direct query");
    assert_eq!(
        workspace.faults(),
        ["", "export.json:missing-input Bare:missing-input Lost:missing-input"]
    );
}

#[test]
fn a_path_from_the_root_may_start_with_the_name_of_its_project() {
    for (include, unknown) in [
        ("/p/v/orders.view", ""),
        ("/q/v/orders.view", "m.model.lkml:missing-input orders:missing-input"),
    ] {
        let model = format!("include: \"{include}\" explore: orders {{}}");
        let workspace =
            Workspace::with_files(&[("m.model.lkml", &model), ("v/orders.view.lkml", ORDERS)]);
        assert_eq!(workspace.faults(), ["", unknown]);
    }
}
