//! Projects of plain SQL files.

use std::sync::Arc;

use arrow_array::{ArrayRef, Int32Array, RecordBatch, StringArray};
use parquet::arrow::ArrowWriter;
use serde_json::json;

use crate::workspace::{Workspace, strings};

fn ingested(files: &[(&str, &str)]) -> Workspace {
    ingested_as("postgres", files)
}

pub fn ingested_as(dialect: &str, files: &[(&str, &str)]) -> Workspace {
    let workspace = Workspace::new();
    for (name, content) in files {
        workspace.write(&format!("sql/{name}"), content);
    }
    workspace.succeed(&format!("ingest sql --dialect {dialect}"));
    workspace
}

#[test]
fn a_store_inside_the_folder_is_no_input() {
    let workspace = Workspace::new();
    workspace.write("sql/t.sql", "create table t as select 1 as a");
    let row = r#"{"time": "2026-03-01T12:00:00Z", "user": "ann", "sql": "select a from t"}"#;
    workspace.write("sql/log.jsonl", row).succeed("ingest sql --dialect duckdb");
    workspace.succeed("ingest sql --dialect duckdb --store sql/other");
    assert_eq!(workspace.json("stale --days 1 --as-of 2026-03-01")["notes"], json!([]));
}

#[test]
fn order_comes_from_the_references() {
    let workspace = ingested(&[
        ("a_report.sql", "select * from marts.totals"),
        ("b.sql", "create view marts.totals as select sum(total) as total from orders"),
        ("orders.sql", "select * from raw.orders"),
        (
            "z_ddl.sql",
            "create table raw.orders (id int, old int); alter table raw.orders rename old to total",
        ),
        ("README.md", "Not SQL."),
    ]);
    assert_eq!(workspace.codes(), [""; 0]);
    let expected = [
        "orders.total -direct-> orders.total",
        "orders.total -direct-> totals.total",
        "totals.total -direct-> a_report.total",
    ];
    assert_eq!(workspace.edges("-m raw.orders+ -c total"), expected);
    assert_eq!(workspace.node("table.raw.orders")["kind"], "table");
    assert_eq!(workspace.node("table.orders")["kind"], "model");
}

#[test]
fn a_table_has_all_that_any_file_writes_to_it() {
    let workspace = ingested(&[
        (
            "ddl.sql",
            "create table s.t (a int, b int, unwritten int); create table src (x int, y int)",
        ),
        (
            "fill.sql",
            "create temp table w as select x from src;\ninsert into t (a) select x from w",
        ),
        (
            "fix.sql",
            "create temp table w as select y as x from src;\nupdate s.t set b = twice(w.x) from w",
        ),
        ("functions.sql", "create function twice(p int) returns int language sql return p * 2"),
    ]);
    assert_eq!(workspace.codes(), [""; 0]);
    assert_eq!(
        workspace.edges("-m src+ -c x -c y"),
        ["src.x -direct-> t.a", "src.y -direct-> t.b"]
    );
    assert_eq!(strings(&workspace.node("table.s.t")["columns"], "name"), ["a", "b", "unwritten"]);
}

#[test]
fn one_script_may_build_several_tables() {
    let script = "create temp table w as select 1 as n;\ncreate table first as select n from w;\n\
        create temp table x as select n from first;\ncreate table second as\n  select nope from x;\nselect n from first";
    let workspace = ingested(&[("load.sql", script)]);
    let found = workspace.json("check")["diagnostics"].clone();
    assert_eq!(strings(&found, "id"), ["table.second"]);
    assert_eq!(
        [&found[0]["file"], &found[0]["line"], &found[0]["column"]],
        [&json!("load.sql"), &json!(5), &json!(10)]
    );
    assert_eq!(
        workspace.node("analysis.sql.load.sql#5")["columns"][0]["direct"][0]["id"],
        "table.first"
    );
}

#[test]
fn a_cycle_is_reported_and_still_resolved() {
    let workspace = ingested(&[
        ("a.sql", "select n + 1 as n from b"),
        ("b.sql", "select * from a"),
        ("c.sql", "select * from b"),
    ]);
    assert_eq!(workspace.codes(), ["cycle", "cycle"]);
    assert_eq!(
        workspace.edges("-m a+ -c n"),
        ["a.n -direct-> b.n", "b.n -direct-> a.n", "b.n -direct-> c.n"]
    );
}

#[test]
fn a_file_that_cannot_be_parsed_may_read_any_table_that_it_names() {
    let workspace = ingested(&[
        ("base.sql", "select 1 as n"),
        ("typo.sql", "selec n from base"),
        ("template.sql", "select * from {{ ref('base') }}"),
    ]);
    assert_eq!(workspace.codes(), ["unrendered-jinja", "syntax-error"]);
    assert_eq!(
        workspace.edges("-m base+ -c n"),
        ["base.n -unknown-> template", "base.n -unknown-> typo"]
    );
}

#[test]
fn a_name_that_could_be_in_two_unknown_tables_is_uncertain_on_each() {
    let workspace = ingested(&[
        ("m.sql", "select amount from s.x join db.s.y using (k)"),
        ("n.sql", "select other from s.y"),
    ]);
    let edges = workspace.edges("-m +m -c amount --follow direct");
    assert!(
        ["x.amount -direct?-> m.amount", "y.amount -direct?-> m.amount"]
            .iter()
            .all(|edge| edges.contains(&(*edge).into())),
        "{edges:?}"
    );
    assert_eq!(
        strings(&workspace.node("table.db.s.y")["columns"], "name"),
        ["amount", "k", "other"]
    );
}

fn parquet_export() -> Vec<u8> {
    let text = |cells: [&str; 2]| Arc::new(StringArray::from(cells.to_vec())) as ArrayRef;
    let batch = RecordBatch::try_from_iter([
        ("table_schema", text(["raw", "raw"])),
        ("table_name", text(["t", "t"])),
        ("column_name", text(["b é", "a"])),
        ("ordinal_position", Arc::new(Int32Array::from(vec![2, 1]))),
    ])
    .unwrap();
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}

#[test]
fn schemas_come_from_an_export_in_any_layout() {
    let row = |name: &str, position: u8| json!({"TABLE_CATALOG": "db", "TABLE_SCHEMA": "raw", "TABLE_NAME": "t", "COLUMN_NAME": name, "ORDINAL_POSITION": position});
    let utf16: Vec<u8> =
        "\u{feff}table_schema\ttable_name\tcolumn_name\r\nraw\tt\ta\r\n\r\nraw\tt\tb é\r\n"
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect();
    for (name, content) in [
        (
            "c.csv",
            "Columns of raw\n\nTABLE_SCHEMA;TABLE_NAME;COLUMN_NAME;ORDINAL_POSITION\nraw;t;b é;2\nraw;t;a;1\n".into(),
        ),
        (
            "titled_with_its_query.csv",
            "select table_name,column_name from columns\r\n\r\ntable_name,column_name\r\nt,a\r\nt,b é\r\n".into(),
        ),
        ("c.txt", utf16),
        ("c.parquet", parquet_export()),
        ("c.json", json!([row("b é", 2), row("a", 1)]).to_string().into()),
        ("c.jsonl", format!("{}\n{}\n", row("a", 1), row("b é", 2)).into()),
    ] {
        let workspace = Workspace::new();
        workspace.write("sql/m.sql", "select * from raw.t").write(name, content);
        workspace.succeed(&format!("ingest sql {name} --dialect postgres"));
        assert_eq!(strings(&workspace.node("table.m")["columns"], "name"), ["a", "b é"], "{name}");
    }
}

#[test]
fn a_damaged_export_is_refused_even_inside_a_folder() {
    for (name, content) in [
        ("c.csv", "table_name,column_name,data_type\nt,a,int\nt"),
        ("c.json", r#"[{"table_name": "t", "column_name": "a"}, {"tab"#),
        ("c.parquet", "PAR1 and no more"),
    ] {
        let workspace = Workspace::new();
        workspace.write("sql/m.sql", "select 1").write(&format!("sql/{name}"), content);
        assert!(workspace.refuse("ingest sql --dialect postgres").contains(name));
    }
}

#[test]
fn the_dialect_is_needed_once() {
    let workspace = Workspace::new();
    workspace.write("sql/m.sql", "select 1 as one");
    assert!(workspace.refuse("ingest sql").contains("--dialect"));
    workspace.succeed("ingest sql --dialect snowflake");
    workspace.succeed("ingest sql");
    assert_eq!(strings(&workspace.node("table.M")["columns"], "name"), ["ONE"]);
}

#[test]
fn a_function_that_cannot_be_read_makes_only_its_callers_partial() {
    let dump = "create table t (n int); create table s (m int);
        create function f() returns int language plpgsql as $$ begin return (select m from s); end $$;
        create view calls as select f() as x; create view other as select n from t";
    let workspace = ingested(&[("dump.sql", dump)]);
    let edges = workspace.edges("-m s+ -c m");
    assert!(
        ["s.m -unknown-> calls", "s.m -unknown-> f"].iter().all(|it| edges.contains(&(*it).into()))
    );
    assert_eq!(workspace.node("table.other")["status"], "resolved");
}

#[test]
fn what_is_written_to_a_partition_reaches_its_table() {
    let workspace = ingested(&[
        (
            "ddl.sql",
            "create table t (n int) partition by list (n); create table t1 partition of t default",
        ),
        ("fill.sql", "insert into t1 select m from s"),
    ]);
    assert_eq!(workspace.edges("-m s+ -c m"), ["s.m -direct-> t1.n", "t1.n -direct-> t.n"]);
}

#[test]
fn a_name_that_fits_two_tables_is_uncertain_on_both_unless_one_is_the_default() {
    let ddl = "create table a.t (n int); create table b.t (n int); create table a.u (n int); create table public.u (n int)";
    let workspace =
        ingested(&[("ddl.sql", ddl), ("m.sql", "select n from t"), ("k.sql", "select n from u")]);
    assert_eq!(workspace.codes(), ["uncertain-column"]);
    let sources = |id| strings(&workspace.node(id)["columns"][0]["direct"], "id");
    assert_eq!(sources("table.m"), ["table.a.t", "table.b.t"]);
    assert_eq!(sources("table.k"), ["table.public.u"]);
}

#[test]
fn a_column_with_no_position_among_others_that_have_one_is_refused() {
    let workspace = Workspace::new();
    workspace.write("c.csv", "table_name,column_name,ordinal_position\nt,b,n/a\nt,a,1\n");
    assert!(workspace.refuse("ingest c.csv --dialect postgres").contains("position of record 1"));
}

#[test]
fn a_short_name_in_a_view_is_looked_up_where_its_engine_does() {
    let ddl = "create table d.public.t (n int); create table d.main.t (n int);
        create table d.mart.t (n int); create table e.mart.t (n int); create table d.main.u (n int)";
    for (dialect, table, expected) in [
        ("snowflake", "t", "d.mart.t"),
        ("snowflake", "mart.t", "d.mart.t"),
        ("snowflake", "u", "d.mart.u"),
        ("duckdb", "t", "d.mart.t"),
        ("duckdb", "u", "d.main.u"),
        ("bigquery", "mart.t", "d.mart.t"),
        ("postgres", "mart.t", "d.mart.t"),
        ("postgres", "t", "d.public.t"),
    ] {
        let view = format!("create view d.mart.v as select n from {table}");
        let workspace = ingested_as(dialect, &[("ddl.sql", ddl), ("v.sql", &view)]);
        let id = if dialect == "snowflake" { "table.D.MART.V" } else { "table.d.mart.v" };
        let sources = strings(&workspace.node(id)["columns"][0]["direct"], "id").join(" ");
        assert_eq!(sources.to_lowercase(), format!("table.{expected}"), "{dialect}: {table}");
    }
}
