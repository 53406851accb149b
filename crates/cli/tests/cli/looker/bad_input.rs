//! LookML that is damaged, circular or incomplete.

use serde_json::json;

use super::ORDERS;
use crate::workspace::Workspace;

#[test]
fn a_syntax_error_has_its_place_and_costs_only_its_own_file() {
    let workspace = Workspace::with_files(&[
        ("m.model.lkml", "include: \"*.view\" explore: orders {} explore: r {}"),
        ("orders.view.lkml", ORDERS),
        ("r.view.lkml", "view: r {\n  dimension x {}\n}"),
        ("d.dashboard.lookml", "- dashboard: d\n  elements: [a, b\n  title: x"),
    ]);
    let report = workspace.json("check");
    let places = report["diagnostics"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| json!([it["code"], it["file"], it["line"], it["column"]]));
    assert_eq!(
        json!(Vec::from_iter(places)),
        json!([
            ["syntax-error", "d.dashboard.lookml", 3, 8],
            ["syntax-error", "r.view.lkml", 2, 3]
        ])
    );
    assert!(workspace.inputs("view.p.orders").starts_with("orders.a direct a"));
    assert_eq!(workspace.faults()[0], "");
    assert!(workspace.faults()[1].contains("r:missing-input"));
}

#[test]
fn circles_are_reported() {
    for (model, faults) in [
        (
            "view: v { dimension: f { sql: ${g} ;; } dimension: g { sql: ${f} ;; } }",
            "f:circular g:circular",
        ),
        ("view: v { extends: [v] }", "v:circular"),
        ("view: v { sql_table_name: ${v.SQL_TABLE_NAME} ;; dimension: f {} }", "f:circular"),
        ("view: v { derived_table: { sql: select * from ${v.SQL_TABLE_NAME} ;; } }", "v:circular"),
        (&format!("{ORDERS} explore: e {{ from: orders extends: [e] }}"), "e:circular"),
    ] {
        let workspace = Workspace::with_model(model);
        assert_eq!(workspace.faults()[0], faults, "{model}");
        assert!(workspace.codes().contains(&"cycle".into()), "{model}");
    }
}

#[test]
fn what_a_missing_include_may_hold_is_unknown() {
    let explore = format!(
        "{ORDERS} explore: orders {{ join: users {{ sql_on: ${{users.id}} = ${{orders.a}} ;; }} }}"
    );
    assert_eq!(Workspace::with_model(&explore).faults(), ["users:missing-view", ""]);
    for include in ["users.view", "/views/*.view", "//hub/users.view"] {
        let workspace = Workspace::with_model(&format!("include: \"{include}\" {explore}"));
        assert_eq!(workspace.faults(), ["", "m.model.lkml:missing-input users:missing-input"]);
        assert_eq!(workspace.codes(), ["missing-include"]);
    }
}

#[test]
fn an_export_that_is_cut_short_is_refused() {
    let workspace = Workspace::with_model(ORDERS);
    let error = workspace
        .write("cut.json", r#"[{"id": "1", "dashboard_elements": [{"ti"#)
        .refuse("ingest cut.json");
    assert!(error.contains("cut.json is not a valid Looker export"), "{error}");
}
