//! Exports of a warehouse's views and routines.

use serde_json::{Value, json};

use crate::routines::{hiders, reads_of};
use crate::sql_projects::ingested_as;
use crate::workspace::{Dbt, Workspace, strings};

const HEADINGS: &str = "object_catalog,object_schema,object_name,object_type,definition\n";
const COLUMNS: &str = "table_catalog,table_schema,table_name,column_name\ndb,s,t,a\ndb,s,t,b\n";

fn export(rows: &[(&str, &str, &str)]) -> String {
    let line = |(name, kind, definition): &(&str, &str, &str)| {
        format!("db,{},{kind},\"{}\"\n", name.replace('.', ","), definition.replace('"', "\"\""))
    };
    rows.iter().map(line).fold(HEADINGS.into(), |all, line| all + &line)
}

fn sources(workspace: &Workspace, id: &str) -> Vec<String> {
    strings(&workspace.node(id)["columns"][0]["direct"], "id")
}

#[test]
fn each_object_becomes_a_node_of_its_kind() {
    let rows = export(&[
        ("s.t", "BASE TABLE", ""),
        ("s.plain", "VIEW", " SELECT t.a\n FROM s.t;"),
        (
            "s.whole",
            "MATERIALIZED VIEW",
            "-- Renamed.\ncreate materialized view old (z) as select b from s.t",
        ),
        ("s.far", "FOREIGN", ""),
        (
            "s.f",
            "FUNCTION",
            "CREATE FUNCTION s.f() RETURNS int LANGUAGE sql AS $x$select b from s.t$x$",
        ),
    ]);
    let workspace = ingested_as("postgres", &[("all.csv", &rows), ("columns.csv", COLUMNS)]);
    assert_eq!(workspace.codes(), [""; 0]);
    let kinds = ["t", "plain", "whole", "far"].map(|name| {
        let node = workspace.node(&format!("table.db.s.{name}"));
        format!("{} {}", node["kind"], node["materialized"]).replace('"', "")
    });
    assert_eq!(kinds, ["table table", "model view", "model materialized_view", "table relation"]);
    assert_eq!(sources(&workspace, "table.db.s.whole"), ["table.db.s.t"]);
    assert_eq!(reads_of(&workspace, "f"), "t.b");
}

#[test]
fn the_views_of_information_schema_are_read_as_they_are() {
    let json = |rows: &[Value]| rows.iter().map(Value::to_string).collect::<Vec<_>>().join("\n");
    let named = |subject: &str, name: &str, mut row: Value| {
        for (part, value) in [("catalog", "DB"), ("schema", "S"), ("name", name)] {
            row[format!("{subject}_{part}")] = value.into();
        }
        row
    };
    let body = "select {'k': a + n} from t";
    let files = [
        (
            "tables.json",
            json(&[
                named("table", "T", json!({"table_type": "BASE TABLE"})),
                named("table", "V", json!({"table_type": "VIEW"})),
                named("table", "GONE", json!({"table_type": "VIEW", "deleted": "2026-01-01"})),
            ]),
        ),
        (
            "views.json",
            json(&[named(
                "table",
                "V",
                json!({"view_definition": "create view v as select b from t"}),
            )]),
        ),
        (
            "functions.json",
            json(&[named(
                "function",
                "F",
                json!({
                    "function_definition": body, "argument_signature": "(N NUMBER)", "function_language": "SQL",
                }),
            )]),
        ),
        (
            "procedures.json",
            json(&[named(
                "procedure",
                "P",
                json!({
                    "procedure_definition": "begin select '$$' from t; end", "procedure_language": "SQL",
                }),
            )]),
        ),
        ("columns.csv", COLUMNS.to_uppercase()),
    ];
    let workspace =
        ingested_as("snowflake", &files.each_ref().map(|(name, text)| (*name, &**text)));
    assert_eq!(hiders(&workspace), [""; 0]);
    assert_eq!(sources(&workspace, "table.DB.S.V"), ["table.DB.S.T"]);
    assert_eq!([reads_of(&workspace, "f"), reads_of(&workspace, "p")], ["t.a", ""]);
    assert_eq!(workspace.json("export")["nodes"].as_array().unwrap().len(), 4);
}

#[test]
fn a_definition_that_is_withheld_or_cannot_be_read_may_read_anything() {
    let rows = export(&[
        ("s.f", "PROCEDURE", ""),
        ("s.broken", "VIEW", "select a frm from from s.t"),
        ("s.secure", "VIEW", "NULL"),
    ]);
    let workspace = ingested_as("postgres", &[("all.csv", &rows), ("columns.csv", COLUMNS)]);
    let mut hiders = hiders(&workspace);
    hiders.sort();
    assert_eq!(hiders, ["broken", "f", "secure"]);
    assert_eq!(workspace.node("table.db.s.secure")["status"], "opaque");
    assert_eq!(reads_of(&workspace, "broken"), "t.a? t.b?");
}

#[test]
fn a_relation_with_only_columns_may_be_a_view_until_something_says() {
    let materialized =
        |workspace: &Workspace| workspace.node("table.db.s.t")["materialized"].clone();
    let workspace = ingested_as("postgres", &[("columns.csv", COLUMNS)]);
    assert_eq!(materialized(&workspace), "relation");
    workspace.write("all.csv", export(&[("s.t", "BASE TABLE", "")])).succeed("ingest all.csv");
    assert_eq!(materialized(&workspace), "table");

    let typed =
        "table_catalog,table_schema,table_name,table_type,column_name\ndb,s,t,BASE TABLE,a\n";
    assert_eq!(materialized(&ingested_as("postgres", &[("columns.csv", typed)])), "table");
    let declared = [("columns.csv", COLUMNS), ("ddl.sql", "create table db.s.t (a int)")];
    assert_eq!(materialized(&ingested_as("postgres", &declared)), Value::Null);
}

#[test]
fn a_view_that_a_project_builds_stays_that_projects() {
    let rows = export(&[
        ("raw.t", "BASE TABLE", ""),
        ("raw.shared", "VIEW", ""),
        ("marts.m", "VIEW", "select old from raw.t"),
        ("marts.secure", "VIEW", ""),
        ("bi.v", "VIEW", "select a from marts.m"),
    ]);
    for order in [["all.csv", "target"], ["target", "all.csv"]] {
        let workspace = Workspace::new();
        let dbt = Dbt::new("shop").source("raw.t").source("raw.shared").columns("t", "a");
        let dbt = dbt.model("marts.m", &["t"], "select a from db.raw.t");
        dbt.model("marts.secure", &["t"], "select a from db.raw.t").write(&workspace, "target");
        workspace.write("all.csv", &rows);
        for path in order {
            workspace.succeed(&format!("ingest {path} --dialect postgres"));
        }
        let ids = strings(&workspace.json("export")["nodes"], "id");
        assert_eq!(Vec::from_iter(ids.iter().filter(|id| !id.contains("shop"))), ["table.db.bi.v"]);
        assert_eq!(sources(&workspace, "table.db.bi.v"), ["model.shop.m"]);
        assert_eq!(workspace.codes(), [""; 0]);
    }
}

#[test]
fn a_source_that_is_a_view_leads_on_to_what_the_view_reads() {
    let workspace = Workspace::new();
    Dbt::new("shop").source("raw.v").columns("v", "a").write(&workspace, "target");
    workspace.write("sql/all.csv", export(&[("raw.v", "VIEW", "select a from s.t")]));
    workspace.write("sql/columns.csv", COLUMNS).succeed("ingest target sql");
    assert_eq!(workspace.edges("-m db.s.t+ -c a"), ["t.a -direct-> v.a", "v.a -direct-> v.a"]);
}

#[test]
fn a_damaged_export_is_refused() {
    for (row, cause) in [("db,s,,VIEW,x", "record 1 has no name"), ("db,s,v", "3 cells")] {
        let workspace = Workspace::new();
        workspace.write("all.csv", format!("{HEADINGS}{row}\n"));
        assert!(workspace.refuse("ingest all.csv --dialect postgres").contains(cause), "{row}");
    }
}

#[test]
fn an_engine_s_own_schemas_do_not_become_nodes() {
    for (dialect, own, users) in [
        ("postgres", "db,pg_toast", "system,s"),
        ("snowflake", "SNOWFLAKE,ACCOUNT_USAGE", "db,pg_copy"),
        ("trino", "system,runtime", "db,system"),
    ] {
        let columns = format!("{COLUMNS}db,INFORMATION_SCHEMA,x,a\n{own},y,a\n{users},z,a\n");
        let views = format!("{HEADINGS}{own},v,VIEW,select 1 as a\n");
        let workspace = ingested_as(dialect, &[("columns.csv", &columns), ("views.csv", &views)]);
        let export = workspace.json("export");
        let definitions = export["projects"][0]["definitions"].as_array().unwrap();
        let names = Vec::from_iter(
            definitions.iter().map(|it| it["info"]["name"].to_string().to_lowercase()),
        );
        assert_eq!(
            std::collections::BTreeSet::from_iter(names),
            ["\"t\"".into(), "\"z\"".into()].into()
        );
    }
}
