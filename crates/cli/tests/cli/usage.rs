use serde_json::{Value, json};

use crate::logs::*;
use crate::workspace::{Dbt, Workspace};

fn queries(project: &Dbt, queries: &[(u32, &str, &str)]) -> Workspace {
    let record = |&(day, user, sql): &(u32, &str, &str)| json!({"time": format!("2026-03-{day:02}T12:00:00Z"), "user": user, "sql": sql});
    let workspace = Workspace::of(project);
    workspace.log(&Vec::from_iter(queries.iter().map(record)));
    workspace
}

fn busy_shop() -> Workspace {
    let all = [
        (1, "ann", "select a from s.orders"),
        (3, "bob", "select a, x from s.orders, s.report"),
        (3, "eve", "select x from s.report join other.rates on true"),
        (4, "bot@x", "select a, y from s.orders, s.report, information_schema.tables"),
    ];
    queries(&shop(), &all)
}

#[test]
fn a_column_has_direct_reads_and_reads_through_its_descendants() {
    let usage = busy_shop().json("usage -m orders -c A --days 4 --ignore-user BOT@*");
    let [column] = &usage["columns"].as_array().unwrap()[..] else { panic!("{usage}") };
    assert_eq!([&column["reads"], &column["users"], &column["ignored_reads"]], [2, 2, 1]);
    assert_eq!(
        (&column["last_read"], &column["trend"]),
        (&json!("2026-03-03T12:00:00Z"), &json!([1, 0, 1, 0]))
    );
    assert_eq!([&column["downstream"]["reads"], &usage["total_with_downstream"]["reads"]], [2, 3]);
    assert_eq!(
        usage["users"][2],
        json!({"user": "eve", "reads": 0, "reads_with_downstream": 1, "last_read": null, "last_read_with_downstream": "2026-03-03T12:00:00Z"})
    );
    assert_eq!(usage["window"]["missing_days"], json!(["2026-03-02"]));
}

#[test]
fn the_window_ends_at_the_newest_event_or_where_it_is_told() {
    let workspace = busy_shop();
    let reads = |flags: &str| {
        workspace.json(&format!("usage -m orders {flags}"))["models"][0]["reads"].clone()
    };
    assert_eq!([reads(""), reads("--days 2"), reads("--days 2 --as-of 2026-03-02")], [3, 2, 1]);
    workspace.write("lineage.toml", "days = 2\nignore_users = ['bob']");
    assert_eq!([reads(""), reads("--days 9")], [1, 2]);
    assert!(workspace.refuse("usage --as-of 2025-01-01").contains("from 2026-03-01 to 2026-03-04"));
    assert!(workspace.refuse("usage -m orders -c aa").contains("no column `aa`"));
}

#[test]
fn undeclared_tables_are_listed_but_not_the_warehouses_own() {
    let usage = busy_shop().json("usage");
    let tables: Vec<&Value> =
        usage["undeclared"].as_array().unwrap().iter().map(|it| &it["table"]).collect();
    assert_eq!(tables, ["other.rates"]);
}

#[test]
fn a_column_that_the_sql_no_longer_has_keeps_its_reads() {
    let workspace = queries(&shop(), &[(1, "ann", "select a, old from s.orders")]);
    let column = &workspace.json("usage -m orders -c old")["columns"][0];
    assert_eq!((&column["reads"], &column["gone"]), (&json!(1), &json!(true)));
}

#[test]
fn the_demo_reads_well() {
    let workspace = Workspace::with_demo();
    insta::assert_snapshot!(
        workspace.succeed("usage --top 3").out
            + &workspace.succeed("usage -m users -c email -c address.city --top 3").out
    );
}

#[test]
fn a_models_counts_are_the_same_alone_as_among_all() {
    let workspace = Workspace::with_demo();
    let all = workspace.json("usage -m fqn:* source:* --days 14");
    let rows = |answer: &Value, id: &Value| {
        let lists = ["models", "columns"].map(|it| answer[it].as_array().unwrap().clone());
        let mut rows = Vec::from_iter(lists.concat().into_iter().filter(|it| it["id"] == *id));
        rows.sort_by_key(|it| it["column"].to_string());
        rows
    };
    for model in all["models"].as_array().unwrap().iter().step_by(3) {
        let alone =
            workspace.json(&format!("usage -m {} --days 14", model["id"].as_str().unwrap()));
        assert_eq!(rows(&alone, &model["id"]), rows(&all, &model["id"]));
        assert_eq!(alone["window"], all["window"]);
    }
}

#[test]
fn a_view_may_be_read_by_a_job_that_names_only_a_table_far_behind_it() {
    let mut project = Dbt::new("p").model("s.t", &[], "select 1 as a");
    for (view, parent) in [("near", "t"), ("far", "near")] {
        let sql = format!("select a from db.s.{parent}");
        project = project.model(&format!("s.{view}"), &[parent], &sql);
        project.nodes[&format!("model.p.{view}")]["config"]["materialized"] = "view".into();
    }
    let workspace = Workspace::of(&project);
    workspace.log(&[read("1", NOON, "db.s.t", &["a"])]);
    assert_eq!(workspace.json("usage -m far")["columns"][0]["unknown_reads"], 1);
}
