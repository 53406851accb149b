//! `broken` needs proof that no file or project which is out of sight supplies the name.

use super::ORDERS;
use crate::workspace::Workspace;

fn board(tile: &str) -> String {
    format!("- dashboard: d\n  elements:\n  - {{name: t, {tile}}}")
}

fn with_board(model: &str, tile: &str) -> Workspace {
    Workspace::with_files(&[("m.model.lkml", model), ("d.dashboard.lookml", &board(tile))])
}

#[test]
fn a_tile_is_broken_only_in_a_model_that_includes_its_dashboard() {
    let model = format!("{ORDERS} view: +orders {{ dimension: z {{}} }} explore: orders {{}}");
    for (tile, cause) in [
        ("explore: gone", "missing-explore"),
        ("explore: orders, fields: [orders.gone]", "missing-field"),
        ("explore: orders, fields: [orders.z]", "broken-reference"),
    ] {
        assert_eq!(with_board(&model, tile).faults(), ["z:missing-column", "t:missing-input"]);
        let included = with_board(&format!("include: \"d.dashboard\" {model}"), tile);
        assert_eq!(included.faults(), [&format!("z:missing-column t:{cause}"), ""]);
    }
}

#[test]
fn a_tile_that_no_model_includes_still_uses_the_fields_that_it_may_mean() {
    let model = format!("{ORDERS} explore: orders {{}}");
    let workspace = with_board(&model, "explore: orders, fields: [orders.a]");
    assert_eq!(workspace.inputs("dashboard.d"), "orders.orders.a direct t");
}

#[test]
fn a_dashboard_runs_in_the_project_that_imports_it_and_with_its_constants() {
    let workspace = Workspace::with_files(&[
        ("hub.model.lkml", "connection: \"c\""),
        ("manifest.lkml", "constant: e { value: \"none\" }"),
        ("orders.view.lkml", ORDERS),
        ("d.dashboard.lookml", &board("explore: '@{e}', fields: [orders.a]")),
    ]);
    assert_eq!(workspace.faults(), ["", "t:missing-input"]);
    let manifest = "constant: hub { value: \"p\" }
        local_dependency: { project: \"@{hub}\" override_constant: e { value: \"orders\" } }";
    let model = "include: \"//@{hub}/[!0-9]*\" explore: orders {}";
    workspace.write("q/manifest.lkml", manifest).write("q/m.model.lkml", model).succeed("ingest q");
    assert_eq!(workspace.faults(), ["", ""]);
    assert_eq!(workspace.inputs("dashboard.d"), "orders.orders.a direct t");
}

#[test]
fn any_missing_include_may_supply_a_field_a_join_or_an_explore() {
    let model = format!("{ORDERS} explore: orders {{ fields: [orders.a] }}");
    for tile in [
        "explore: gone",
        "explore: orders, fields: [orders.gone]",
        "explore: orders, fields: [orders.b]",
        "explore: orders, fields: [gone.a]",
    ] {
        let tile = format!("model: m, {tile}");
        assert!(with_board(&model, &tile).faults()[0].starts_with("t:missing-"), "{tile}");
        for include in ["other.view", "//hub/other.view"] {
            let workspace = with_board(&format!("include: \"{include}\" {model}"), &tile);
            assert_eq!(workspace.faults(), ["", "m.model.lkml:missing-input t:missing-input"]);
        }
    }
}

#[test]
fn a_tile_may_work_in_the_one_of_its_models_that_is_not_whole() {
    for tile in ["explore: gone", "explore: orders, fields: [orders.gone]"] {
        let workspace = Workspace::with_files(&[
            ("a.model.lkml", &format!("include: \"d.dashboard\" {ORDERS} explore: orders {{}}")),
            ("b.model.lkml", "include: \"d.dashboard\" include: \"//hub/*\""),
            ("d.dashboard.lookml", &board(tile)),
        ]);
        assert_eq!(workspace.faults()[0], "", "{tile}");
    }
}

#[test]
fn a_view_may_be_completed_by_its_parent_its_child_or_its_importer() {
    let lacking = "view: v { sql_table_name: s.orders ;; dimension: f { sql: ${g} ;; } }";
    let extended = format!("{lacking} view: w {{ extends: [v] dimension: g {{ sql: 1 ;; }} }}");
    let orphan = "include: \"//hub/base.view\"
        view: v { extends: [base] sql_table_name: s.orders ;; dimension: f { hidden: yes } }";
    assert_eq!(Workspace::with_model(lacking).faults()[0], "f:missing-field");
    for file in [("v.view.lkml", lacking), ("m.model.lkml", &extended), ("m.model.lkml", orphan)] {
        let [broken, unknown] = Workspace::with_files(&[file]).faults();
        assert!(broken.is_empty() && unknown.contains("f:missing-input"), "{file:?}: {broken}");
    }
}

#[test]
fn a_column_that_another_field_reads_is_no_new_name() {
    for (other, suggestion) in [("", Some("amount_usd")), ("dimension: amount_usd {}", None)] {
        let workspace = Workspace::with_model(&format!(
            "view: d {{ derived_table: {{ sql: select 1 as amount_usd ;; }} dimension: amount {{}} {other} }}"
        ));
        let report = workspace.broken();
        assert_eq!(report["broken"][0]["field"], "amount");
        assert_eq!(report["broken"][0]["suggestion"].as_str(), suggestion);
    }
}

#[test]
fn a_dashboard_that_names_another_projects_model_is_broken_only_once_it_is_imported() {
    let workspace =
        Workspace::with_files(&[("d.dashboard.lookml", &board("model: m, explore: gone"))]);
    workspace.write("q/m.model.lkml", "connection: \"c\"").succeed("ingest q");
    assert_eq!(workspace.faults(), ["", "t:missing-input"]);
    workspace.write("q/m.model.lkml", "include: \"//p/d.dashboard\"").succeed("ingest q");
    assert_eq!(workspace.faults(), ["t:missing-explore", ""]);
}
