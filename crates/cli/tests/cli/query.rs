//! `lineage sql`

use serde_json::{Value, json};

use crate::workspace::{Workspace, finish};

const QUERY: &str = "SELECT IF(paid, total, 0) AS due, STRUCT(id AS key) AS ref FROM shop.Orders WHERE id > 0 ORDER BY note";

fn with_query() -> Workspace {
    let workspace = Workspace::new();
    workspace
        .write("q.sql", QUERY)
        .write("s.sql", "CREATE TABLE shop.Orders (Id INT64, total INT64, paid BOOL, note STRING)");
    workspace
}

#[test]
fn sources_are_spelled_as_in_the_ddl() {
    let workspace = with_query();
    let answer = workspace.json("sql q.sql --schema s.sql --dialect bigquery");
    assert_eq!(
        answer["columns"][0],
        json!({"name": "due", "direct": ["shop.Orders.total"], "indirect": ["shop.Orders.paid"]})
    );
    assert_eq!(
        (&answer["auxiliary"], &answer["mentioned"]),
        (&json!(["shop.Orders.Id"]), &json!(["shop.Orders.note"]))
    );
    insta::assert_snapshot!(workspace.succeed("sql q.sql --schema s.sql --dialect bigquery").out);
    assert!(!workspace.path(".lineage").exists());
}

#[test]
fn an_error_has_its_line_and_column_and_exits_1() {
    let workspace = with_query();
    let run = finish(
        &mut workspace.command(".", "sql - --schema s.sql --dialect bigquery --format json"),
        "SELECT id,\n  'é', totl FROM shop.Orders",
    );
    let answer: Value = serde_json::from_str(&run.out).unwrap();
    let expected = json!([{
        "code": "unknown-column", "severity": "error", "file": "<stdin>", "line": 2, "column": 8,
        "message": "Orders has no column `totl`; did you mean `total`?",
    }]);
    assert_eq!((run.code, &answer["diagnostics"]), (1, &expected));
}

#[test]
fn the_schema_may_be_an_export_or_absent_but_the_dialect_may_not() {
    let workspace = with_query();
    workspace
        .write("all.sql", "SELECT * FROM shop.t")
        .write("s.csv", "table_schema,table_name,column_name\nshop,t,only\n");
    assert_eq!(
        workspace.json("sql all.sql --schema s.csv --dialect postgres")["columns"][0]["direct"],
        json!(["shop.t.only"])
    );
    assert_eq!(workspace.json("sql q.sql --dialect bigquery")["diagnostics"], json!([]));
    assert!(workspace.refuse("sql q.sql").contains("--dialect"));
    assert!(workspace.refuse("sql nope.sql --dialect trino").contains("nope.sql"));
}
