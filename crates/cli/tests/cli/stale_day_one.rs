//! `stale` before there are logs: what it lists, where each finding is written, and long reports.

use serde_json::{Value, json};

use crate::logs::{name, shop};
use crate::workspace::{Dbt, Workspace};

/// Each finding with this key's value, as in `orders.a=unused`.
fn found(workspace: &Workspace, key: &str) -> String {
    let stale = workspace.json("stale --without-logs");
    let all = ["models", "columns"].into_iter().flat_map(|it| stale[it].as_array().unwrap());
    let entry = |it: &Value| format!("{}={}", name(it), it[key].to_string().replace('"', ""));
    let mut all = Vec::from_iter(all.map(entry));
    all.sort();
    all.join(" ")
}

#[test]
fn plain_stale_points_to_the_flag() {
    assert!(Workspace::of(&shop()).refuse("stale").contains("`lineage stale --without-logs`"));
}

#[test]
fn only_what_nobody_can_query_is_unused() {
    let inner = "select a, b from db.s.orders";
    let outer = format!("with __dbt__cte__inner as ({inner}) select a from __dbt__cte__inner");
    let mut project =
        shop().model("s.inner", &["orders"], inner).model("s.outer", &["inner"], &outer);
    project.nodes.remove("model.shop.report");
    let node = &mut project.nodes["model.shop.inner"];
    (node["config"]["materialized"], node["relation_name"]) = ("ephemeral".into(), Value::Null);
    let workspace = Workspace::of(&project);
    assert_eq!(
        found(&workspace, "state"),
        "inner.b=unused orders.b=unreferenced orders.c=unreferenced outer.a=unreferenced outer=unreferenced"
    );
    assert_eq!(workspace.json("stale --without-logs")["window"], Value::Null);
    let why = workspace.json("stale --without-logs --why -m orders -c a");
    assert_eq!(why["why"][0]["reason"], "`inner.a` needs it: needed by `outer.a`.");
    assert_eq!(workspace.json("stale --without-logs --keep outer+ -m outer")["models"], json!([]));
    insta::assert_snapshot!(workspace.succeed("stale --without-logs").out);
}

#[test]
fn what_an_opaque_model_may_read_is_unknown() {
    let workspace = Workspace::of(&shop().model("s.odd", &["orders"], "not sql at all"));
    assert!(found(&workspace, "state").contains("orders.c=unknown"));
}

#[test]
fn what_looker_reads_is_referenced_and_logs_are_not_looked_at() {
    let states = found(&Workspace::with_demo(), "state");
    assert!(states.contains("balances_export=unreferenced"), "{states}");
    assert!(!states.contains("legacy_tier") && !states.contains("=unused"), "{states}");
}

#[test]
fn a_newly_unreferenced_column_can_fail_a_gate() {
    let workspace = Workspace::of(&shop());
    shop()
        .model("s.report", &["orders"], "select a as x from db.s.orders")
        .write(&workspace, "target");
    workspace.succeed("ingest target");
    let run = workspace.run("stale --without-logs --fail-on-new --since 1");
    assert!(run.code == 1 && run.out.starts_with("1 column is newly unreferenced"), "{run:?}");
}

#[test]
fn a_line_is_that_of_the_name_or_else_of_the_star_or_tag() {
    let template = "{{ config(tags=['x']) }}\nwith base as (\n  select\n    *,\n    1 as one\n  \
                    from {{ ref('orders') }}\n)\nselect\n  base.*,\n  {{ pair() }},\n  a\n    + 1 as next\nfrom base";
    let compiled = template
        .replace("{{ config(tags=['x']) }}", "")
        .replace("{{ ref('orders') }}", "db.s.orders")
        .replace("{{ pair() }}", "a as left_one,\n\n\n b as right_one");
    let mut project = shop().model("s.report", &["orders"], &compiled);
    project.nodes["model.shop.report"]["raw_code"] = template.into();
    project = project.columns("feed", "p q r s t");
    project.sources["source.shop.feed"]["original_file_path"] = "models/sources.yml".into();
    let sources = "sources:\n  - name: other\n    tables: [{name: feed}]\n  - name: raw\n    tables:\n      \
                   - name: feed\n        columns:\n          - name: S\n";
    let workspace = Workspace::new();
    workspace.write("models/report.sql", format!("\n\n{template}\n").replace('\n', "\r\n"));
    project.write(workspace.write("models/sources.yml", sources), "target");
    workspace.succeed("ingest target");
    assert_eq!(
        found(&workspace, "line"),
        "feed.s=8 feed.t=6 report.a=6 report.b=6 report.c=6 report.left_one=12 report.next=14 \
         report.one=7 report.right_one=12 report=3"
    );
    workspace.write("models/report.sql", "select 1 as one");
    assert!(found(&workspace, "line").ends_with("report.right_one=null report=null"));
}

#[test]
fn plain_sql_has_the_lines_of_its_statements_and_columns() {
    let workspace = Workspace::new();
    let sql = "-- Two tables.\ncreate table s.a (\n  id int,\n  spare int\n);\n\ncreate view s.b as\nselect\n  id\nfrom s.a;";
    workspace.write("sql/all.sql", sql).succeed("ingest sql --dialect postgres");
    assert_eq!(found(&workspace, "line"), "a.spare=4 b.id=9 b=7");
}

#[test]
fn a_long_report_opens_with_totals_and_shows_its_top() {
    let columns = |count| Vec::from_iter((0..count).map(|it| format!("{it} as c{it}"))).join(",\n");
    let mut project = Dbt::new("shop")
        .model("s.wide", &[], &format!("select {}", columns(45)))
        .model("s.narrow", &[], &format!("select {}", columns(4)))
        .model("s.top", &["wide", "narrow"], "select w.c0, n.c1 from db.s.wide w, db.s.narrow n");
    project.nodes["model.shop.wide"]["meta"] = json!({"owner": "finance"});
    let workspace = Workspace::of(&project);
    insta::assert_snapshot!(workspace.succeed("stale --without-logs").out);
    let whole = workspace.succeed("stale --without-logs --all").out;
    assert!(whole.contains("c44  models/wide.sql:45") && !whole.contains("more;"), "{whole}");
    let owners = &workspace.json("stale --without-logs")["owners"];
    assert_eq!((&owners[1]["owner"], &owners[1]["columns"]), (&json!("finance"), &json!(44)));
}
