//! What `search` finds, and in which order.

use serde_json::{Value, json};

use crate::logs::{NOON, job};
use crate::workspace::{Dbt, Workspace, finish};

fn shop() -> Workspace {
    let mut project = Dbt::new("shop")
        .model("s.orders", &[], "select 1 as order_id, 2 as status, 3 as status_code")
        .model("s.order_items", &[], r#"select 1 as order_id, 2 as "unitPrice", 3 as größe"#)
        .model("s.refunds", &[], "select 1 as order_id, 2 as status");
    let refunds = &mut project.nodes["model.shop.refunds"];
    refunds["description"] = "Money that was paid back.".into();
    (refunds["tags"], refunds["meta"]) = (json!(["finance"]), json!({"owner": "Risk Team"}));
    refunds["columns"] = json!({"status": {"name": "status", "tags": ["pii"]}});
    let workspace = Workspace::of(&project);
    workspace.write("lineage.toml", "days = 1");
    workspace.log(&[
        job("1", NOON, "select order_id, status_code from db.s.orders"),
        job("2", NOON, "select status_code from db.s.orders"),
        job("3", NOON, "select status from db.s.refunds"),
    ]);
    workspace
}

fn answer(workspace: &Workspace, text: &str) -> Value {
    let run = finish(workspace.command(".", "search --format json --").arg(text), "");
    assert_eq!(run.code, 0, "{text}: {run:?}");
    serde_json::from_str(&run.out).unwrap()
}

fn names(answer: &Value) -> String {
    let name = |it: &Value| {
        Vec::from_iter(["label", "column"].iter().filter_map(|key| it[key].as_str())).join(".")
    };
    Vec::from_iter(answer["hits"].as_array().unwrap().iter().map(name)).join(" ")
}

fn assert_hits(cases: &[(&str, &str)]) {
    let workspace = shop();
    for (text, expected) in cases {
        assert_eq!(names(&answer(&workspace, text)), *expected, "{text}");
    }
}

#[test]
fn exact_names_come_first_and_then_what_is_most_read() {
    assert_hits(&[
        ("status", "refunds.status orders.status orders.status_code"),
        ("orders.status", "orders.status orders.status_code"),
        ("db.s.refunds", "refunds"),
    ]);
}

#[test]
fn descriptions_tags_and_owners_are_searched() {
    assert_hits(&[
        ("paid money", "refunds"),
        ("finance", "refunds"),
        ("risk", "refunds"),
        ("pii", "refunds.status"),
    ]);
}

#[test]
fn filters_narrow_with_or_without_words() {
    assert_hits(&[
        ("order kind:model", "orders order_items"),
        ("status is:unused", "orders.status"),
        ("status -is:unused in:orders", "orders.status_code"),
        ("tag:PII", "refunds.status"),
        (r#"owner:"risk team" kind:model kind:source"#, "refunds"),
        ("kind:column is:unused in:refunds,orders", "orders.status refunds.order_id"),
    ]);
    let demo = Workspace::with_demo();
    assert_eq!(names(&answer(&demo, "deposits kind:dashboard")), "dashboard.deposits");
    assert_eq!(
        names(&answer(&demo, "total is:broken in:loan_arrears")),
        "view.loan_arrears.total_overdue"
    );
}

#[test]
fn without_logs_it_does_not_say_that_nothing_is_unused() {
    let found = answer(&Workspace::of(&crate::logs::shop()), "is:unused");
    assert!(found["notes"][0].as_str().unwrap().contains("no audit logs"), "{found}");
}

#[test]
fn the_text_reads_well() {
    insta::assert_snapshot!(Workspace::with_demo().succeed("search tier is:unused,broken").out);
}

#[test]
fn hits_come_in_pages() {
    let workspace = shop();
    let page = |flags| workspace.json(&format!("search status --limit 2 {flags}"));
    assert_eq!(
        (names(&page("")), &page("")["has_more"]),
        ("refunds.status orders.status".into(), &json!(true))
    );
    assert_eq!(
        (names(&page("--offset 2")), &page("--offset 2")["has_more"]),
        ("orders.status_code".into(), &json!(false))
    );
}

#[test]
fn the_kept_index_is_never_out_of_date_or_misread() {
    let workspace = shop();
    let unused = || names(&answer(&workspace, "status is:unused"));
    assert_eq!(unused(), "orders.status");
    let cache = workspace.path(".lineage/cache/search");
    let written = cache.metadata().unwrap().modified().unwrap();
    assert_eq!(
        (unused(), cache.metadata().unwrap().modified().unwrap()),
        ("orders.status".into(), written)
    );
    let mut bytes = std::fs::read(&cache).unwrap();
    bytes.iter_mut().skip(200).step_by(7).take(100).for_each(|it| *it ^= 1);
    std::fs::write(&cache, bytes).unwrap();
    assert_eq!(unused(), "orders.status");
    workspace.write("lineage.toml", "days = 1\nkeep = ['orders.status']").ask_as_of("2026-03-01");
    assert_eq!(unused(), "");
    workspace.write("lineage.toml", "days = 1").log(&[job(
        "4",
        NOON,
        "select status from db.s.orders",
    )]);
    assert_eq!(unused(), "");
}

#[test]
fn the_kept_index_does_not_outlive_a_pruned_snapshot() {
    let workspace = Workspace::new();
    workspace.write("sql/m.sql", "select 1 as a").succeed("ingest sql --dialect duckdb");
    workspace.succeed("search a");
    workspace.write("sql/m.sql", "select 1 as b").succeed("ingest sql");
    let is_kept = |name: &str| workspace.path(&format!(".lineage/cache/{name}")).exists();
    assert!(is_kept("search"));
    workspace.succeed("snapshots prune --keep 1");
    assert_eq!(["search", "resolved"].map(is_kept), [false, true]);
}
