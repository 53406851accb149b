//! Reads follow a model through its tables' names, and what is known of it outlives snapshots.

use super::*;
use crate::workspace::Dbt;

fn project(table: &str, sql: &str) -> Dbt {
    let mut project = Dbt::new("p").model("marts.t", &[], "select 1 as id, 2 as x");
    project = project.model("marts.orders", &["t"], sql);
    project.nodes["model.p.orders"]["relation_name"] = table.into();
    project
}

fn ingested(table: &str) -> Workspace {
    let workspace = Workspace::of(&project(table, "select id, id as a, id as b from db.marts.t"));
    workspace.configure("postgres", "");
    workspace
}

fn build(sql: &str, days: Range<i32>) -> Vec<String> {
    daily("dbt", &format!(r#"/* {{"app": "dbt", "node_id": "model.p.orders"}} */ {sql}"#), days)
}

#[test]
fn reads_of_an_earlier_table_keep_the_model_even_after_a_prune() {
    let workspace = ingested("db.marts.orders");
    workspace.with_rows(&[usual(), once("select id, a from db.marts.orders")]);
    project("db.marts.fct_orders", "select id, id as a, id as b from db.marts.t")
        .write(&workspace, "target");
    workspace.succeed("ingest target");
    workspace.succeed("snapshots prune --keep 1");
    assert_eq!(workspace.verdicts("-m orders"), "orders.b");
    assert_eq!(workspace.run("impact -m orders -c a --fail-on breaks --allow-unknown").code, 1);
}

#[test]
fn the_same_model_in_another_schema_puts_the_columns_read_there_in_doubt() {
    let workspace = ingested("db.green.orders");
    let made =
        build("create table db.blue.orders__dbt_tmp as select id, id as a from db.marts.t", 0..1);
    workspace.with_rows(&[
        usual(),
        made,
        once("select id from db.green.orders"),
        once("select a from db.blue.orders"),
    ]);
    assert_eq!(workspace.verdicts("-m orders"), "orders.a?other-schema orders.b");
    assert_eq!(workspace.run("impact -m orders -c a --fail-on breaks").code, 1);
    assert_eq!(workspace.run("impact -m orders -c b --fail-on breaks").code, 0);
}

#[test]
fn a_logged_build_wins_over_the_manifest_until_the_model_is_edited_and_built() {
    let workspace = ingested("db.marts.orders");
    let filtered =
        build("create table db.marts.orders as select id from db.marts.t where x > 0", 2..4);
    workspace.with_rows(&[usual(), filtered]);
    assert_eq!(workspace.verdicts("-m t"), "t.x?read-in-build");
    let impact = workspace.json("impact -m t -c x");
    assert_eq!(
        [strings(&impact["affected"], "id"), strings(&impact["affected"], "effect")],
        [["model.p.orders"], ["breaks"]]
    );

    project("db.marts.orders", "select id from db.marts.t").write(&workspace, "target");
    workspace.succeed("ingest target");
    assert_eq!(workspace.verdicts("-m t"), "t.x?read-in-build");
    workspace
        .with_rows(&[build("create table db.marts.orders as select id from db.marts.t", -2..-1)]);
    assert_eq!(workspace.verdicts("-m t"), "t.x");
}

#[test]
fn ages_and_usage_outlive_restore_and_prune() {
    let workspace = Workspace::of_tables("postgres");
    workspace.with_rows(&[usual()]);
    workspace.write("sql/tables.sql", TABLES.replace("x int", "z int")).succeed("ingest sql");
    workspace.with_rows(&[once("select y from db.marts.u")]);
    workspace.succeed("snapshots restore 1");
    assert_eq!(workspace.verdicts(""), "t.x", "it was there when the window began");
    workspace.succeed("snapshots restore 3");
    workspace.succeed("snapshots prune --keep 1");
    assert_eq!(workspace.verdicts(""), "t.z?newer-than-window");
}
