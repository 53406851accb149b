//! What Looker keeps alive, and what can go there.

use serde_json::{Value, json};

use crate::logs::{NOON, job, lines, name, shop};
use crate::workspace::Workspace;

const MODEL: &str = "view: r { sql_table_name: s.report ;;
  dimension: x {}
  dimension_group: y { type: time }
  measure: top { type: max sql: ${y_date} ;; } }
explore: r {}";

/// The only logged read is of `orders.c`, so that all of `report` depends on Looker.
fn with(model: &str, records: &[Value]) -> Workspace {
    let workspace =
        Workspace::with_files(&[("m.model.lkml", model), ("pull.jsonl", &lines(records))]);
    workspace.log(&[job("1", NOON, "select c from s.orders")]);
    workspace
}

fn look(field: &str, last_viewed: Option<&str>) -> Value {
    json!({"id": "5", "title": "L", "last_viewed_at": last_viewed, "query": {"model": "m", "view": "r", "fields": [field]}})
}

fn pull(since: &str, until: &str) -> Value {
    json!({"looker_pull": {"history_since": format!("{since}T00:00:00Z"), "pulled_at": format!("{until}T00:00:00Z")}})
}

fn run(field: &str) -> Value {
    json!({"history.created_time": NOON, "query.model": "m", "query.view": "r", "query.formatted_fields": json!([field]).to_string()})
}

/// The columns of `report`, and then what is Looker's. An unknown one has its cause after it.
fn findings(workspace: &Workspace) -> String {
    let report = workspace.json("stale --days 1");
    let columns =
        report["columns"].as_array().unwrap().iter().filter(|it| it["id"] == "model.shop.report");
    let finding = |it: &Value| {
        name(it) + &it["cause"].as_str().map(|it| format!("?{it}")).unwrap_or_default()
    };
    Vec::from_iter(columns.chain(report["looker"].as_array().unwrap()).map(finding)).join(" ")
}

#[test]
fn a_look_keeps_a_column_and_a_field_alone_does_not() {
    let workspace = with(MODEL, &[look("r.x", None)]);
    assert_eq!(findings(&workspace), "report.y r.y r.top");
    let report = workspace.json("stale --days 1 -m report");
    let declared = |field, line| json!({"id": "view.p.r", "field": field, "file": "m.model.lkml", "line": line});
    assert_eq!(report["columns"][0]["lookml"], json!([declared("y", 3), declared("top", 4)]));
    assert!(
        workspace
            .succeed("stale --days 1 --why -m orders -c a")
            .out
            .contains("look.5.query  saved in Looker")
    );
}

#[test]
fn a_look_counts_unless_view_data_for_the_whole_window_shows_it_unopened() {
    let (old, new) = (Some("2026-01-05T10:00:00Z"), Some(NOON));
    for (viewed, pulled, expected) in [
        (new, "2026-03-02", "report.x r.x"),
        (old, "2026-03-02", "report.x report.y 5 r r.x r.y r.top"),
        (old, "2026-02-28", "report.x r.x"),
    ] {
        assert_eq!(
            findings(&with(MODEL, &[pull("2026-01-01", pulled), look("r.top", viewed)])),
            expected
        );
    }
}

#[test]
fn only_history_can_clear_a_field_whose_column_others_read() {
    let with_read = |records: &[Value]| {
        findings(with(MODEL, records).log(&[job("2", NOON, "select x, y from s.report")]))
    };
    let unknown = "r.y?no-looker-history r.top?no-looker-history";
    assert_eq!(with_read(&[look("r.x", None)]), unknown);
    assert_eq!(with_read(&[pull("2026-03-02", "2026-03-03"), look("r.x", None)]), unknown);
    assert_eq!(with_read(&[pull("2026-01-01", "2026-03-02"), run("r.y_week")]), "r.x r.top");
}

#[test]
fn a_field_is_in_use_if_it_is_in_a_view_that_extends_its_own() {
    let model = "view: base { dimension: x {} dimension: y {} } view: r { extends: [base] sql_table_name: s.report ;; } explore: r {}";
    assert_eq!(
        findings(&with(model, &[pull("2026-01-01", "2026-03-02"), run("r.x")])),
        "report.y base.y"
    );
}

#[test]
fn a_file_that_cannot_be_parsed_leaves_what_it_may_use_unknown() {
    let workspace = with("include: \"r.view\" explore: r {}", &[look("r.x", None)]);
    workspace
        .write("p/r.view.lkml", "view: r { sql_table_name: s.report ;; dimension: x {")
        .succeed("ingest p");
    assert!(
        findings(&workspace).starts_with("report.x?unknown-descendant report.y?unknown-descendant"),
        "{}",
        findings(&workspace)
    );
}

#[test]
fn a_table_that_lookml_names_in_another_schema_still_casts_doubt() {
    let workspace =
        Workspace::with_model("view: r { sql_table_name: db.prod.report ;; dimension: x {} }");
    workspace.log(&[job("1", NOON, "select x from db.prod.report")]);
    assert!(findings(&workspace).starts_with("report.x?other-schema"), "{}", findings(&workspace));
}

#[test]
fn a_refinement_that_is_missing_or_cannot_be_parsed_may_use_any_column() {
    let workspace = with(&format!("include: \"more.lkml\" {MODEL}"), &[look("r.x", None)]);
    assert!(findings(&workspace).starts_with("report.y?unknown-descendant"));
    workspace.write("p/more.lkml", "view: +r { label: \"").succeed("ingest p");
    assert!(findings(&workspace).starts_with("report.y?unknown-descendant"));
    workspace.write("p/more.lkml", "view: +r {}").succeed("ingest p");
    assert_eq!(findings(&workspace), "report.y r.y r.top");
}

#[test]
fn a_tile_whose_view_is_out_of_sight_may_read_the_table_of_that_name() {
    let workspace = with(
        "include: \"//hub/*.view\" explore: r { view_name: report }",
        &[look("report.x", None)],
    );
    assert_eq!(findings(&workspace), "report.x?unknown-descendant report.y?unknown-descendant");
    assert!(
        workspace
            .succeed("stale --days 1")
            .out
            .contains("1 of the dashboards and Looks in use could not be followed")
    );
}

#[test]
fn a_persistent_table_needs_its_keys_and_its_trigger() {
    let model = |settings: &str| {
        format!(
            "datagroup: g {{ sql_trigger: select max(y) from s.report ;; }} explore: r {{}}
            view: r {{ derived_table: {{ sql: select x, y from s.report ;; {settings} }} dimension: x {{}} }}"
        )
    };
    for (settings, expected) in [
        ("", "report.y"),
        ("partition_keys: [\"y\"]", ""),
        ("datagroup_trigger: g", ""),
        ("sql_trigger_value: select min(y) from s.report ;;", ""),
    ] {
        assert_eq!(findings(&with(&model(settings), &[look("r.x", None)])), expected, "{settings}");
    }
}

#[test]
fn a_dashboard_that_nobody_opened_is_unused_with_its_columns() {
    for (viewed, expected) in [
        (NOON, "report.y r.y r.top"),
        ("2026-01-05T10:00:00Z", "report.x report.y 9 r r.x r.y r.top"),
    ] {
        let board = json!({"id": "9", "last_viewed_at": viewed, "dashboard_elements": [{"query": look("r.x", None)["query"]}]});
        assert_eq!(findings(&with(MODEL, &[pull("2026-01-01", "2026-03-02"), board])), expected);
    }
}

#[test]
fn a_name_that_several_liquid_choices_make_may_be_any_mix_of_them() {
    let [first, second] =
        ["{% if p %}a{% else %}b{% endif %}", "{% if q %}x{% else %}y{% endif %}"];
    let assigned = |name, one, other| {
        format!(
            "{{% if {name} %}}{{% assign {name} = '{one}' %}}{{% else %}}{{% assign {name} = '{other}' %}}{{% endif %}}"
        )
    };
    for sql in [
        format!("${{TABLE}}.{first}_{second}"),
        assigned("i", "a", "b") + &assigned("j", "_x", "_y") + "${TABLE}.{{ i | append: j }}",
    ] {
        let model = format!(
            "view: r {{ sql_table_name: s.report ;; dimension: f {{ sql: {sql} ;; }} }} explore: r {{}}"
        );
        let workspace = with(&model, &[look("r.f", None)]);
        shop()
            .model("s.report", &[], "select 1 as a_x, 1 as a_y, 1 as b_x, 1 as b_y, 1 as other")
            .write(&workspace, "target");
        std::fs::remove_dir_all(workspace.path(".lineage")).unwrap();
        workspace.succeed("ingest target p log.jsonl");
        assert_eq!(
            findings(&workspace),
            "report.other report.a_y?uncertain-name report.b_x?uncertain-name",
            "{sql}"
        );
    }
}

#[test]
fn any_column_of_a_history_row_may_name_a_field() {
    let (used, unused) = ("", "report.y r.y r.top");
    for (key, value, expected) in [
        ("query.filter_expression", "${r.x} = 1 OR ${r.top} > 5", used),
        ("query.sorts", r#"["r.top desc 0"]"#, used),
        ("query.formatted_pivots", "r.x, r.top", used),
        ("query.dynamic_fields", r#"[{"expression": "${r.x}"}, {"based_on": "r.top", "la"#, used),
        ("query.novel", r#"{"deep": [{"r.top": 1}]}"#, used),
        ("query.filters", r#"{"r.x": "r.top"}"#, unused),
        ("query.filter_expression", r#"${r.x} = "r.top""#, unused),
    ] {
        let mut row = run("r.x");
        row[key] = value.into();
        assert_eq!(
            findings(&with(MODEL, &[pull("2026-01-01", "2026-03-02"), row])),
            expected,
            "{key}"
        );
    }
}

#[test]
fn a_run_counts_though_it_lacks_its_time_its_model_or_its_explore() {
    for key in ["history.created_time", "query.model", "query.view"] {
        let mut row = run("r.x");
        row[key] = Value::Null;
        let workspace = with(MODEL, &[pull("2026-01-01", "2026-03-02"), row]);
        assert_eq!(findings(&workspace), "report.y r.y r.top", "{key}");
    }
}

#[test]
fn view_data_with_no_date_clears_nothing() {
    let unopened = look("r.top", Some("2026-01-05T10:00:00Z"));
    assert_eq!(findings(&with(MODEL, std::slice::from_ref(&unopened))), "report.x r.x");
    assert_eq!(findings(&with(MODEL, &[json!({"looker_pull": {}}), unopened])), "report.x r.x");
}

#[test]
fn history_covers_only_what_headers_say_without_a_gap() {
    let files = |first: &[Value], second: &[Value]| {
        let workspace = with(MODEL, first);
        workspace.write("p/second.jsonl", lines(second)).succeed("ingest p");
        findings(workspace.log(&[job("2", NOON, "select x, y from s.report")]))
    };
    let (unknown, later) = (
        "r.y?no-looker-history r.top?no-looker-history",
        [pull("2026-03-05", "2026-03-09"), run("r.x")],
    );
    assert_eq!(files(&[run("r.x")], &[run("r.x")]), unknown);
    assert_eq!(files(&[pull("2026-01-01", "2026-02-01")], &later), unknown);
    assert_eq!(files(&[pull("2026-01-01", "2026-03-05")], &later), "r.y r.top");
}
