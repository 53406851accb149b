//! Superset, Metabase, Tableau and Power BI, each over the same small warehouse.

mod metabase;
mod power_bi;
mod superset;
mod tableau;

use std::io::{Cursor, Write};

pub use metabase::serve as serve_metabase;
use serde_json::Value;

use crate::workspace::{Workspace, strings};

const TABLES: &str = "create table db.shop.orders (id int, user_id int, amount int, status text, day date, note text);
    create table db.shop.users (id int, name text, country text)";
const COLUMNS: [(&str, &str); 9] = [
    ("orders", "id"),
    ("orders", "user_id"),
    ("orders", "amount"),
    ("orders", "status"),
    ("orders", "day"),
    ("orders", "note"),
    ("users", "id"),
    ("users", "name"),
    ("users", "country"),
];

fn warehouse() -> Workspace {
    let workspace = Workspace::new();
    workspace.write("sql/tables.sql", TABLES).succeed("ingest sql --dialect postgres");
    workspace
}

fn ingested(files: &[(&str, impl AsRef<[u8]>)]) -> Workspace {
    let workspace = warehouse();
    files.iter().for_each(|(name, content)| _ = workspace.write(&format!("bi/{name}"), content));
    workspace.succeed("ingest bi");
    workspace
}

fn zipped(files: &[(&str, impl AsRef<[u8]>)]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in files {
        zip.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(content.as_ref()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// The columns for which a question's answer passes a test. Those of `users` have its name.
fn columns_where(workspace: &Workspace, question: &str, holds: impl Fn(Value) -> bool) -> String {
    let is_so =
        |(table, column): &&(&str, &str)| {
            holds(workspace.json(&format!(
                "{} -c {column}",
                question.replace("TABLE", &format!("shop.{table}"))
            )))
        };
    let name = |(table, column): &(&str, &str)| {
        if *table == "users" { format!("users.{column}") } else { column.to_string() }
    };
    Vec::from_iter(COLUMNS.iter().filter(is_so).map(name)).join(" ")
}

/// The columns from which a trace reaches a node.
fn feeding(workspace: &Workspace, id: &str) -> String {
    columns_where(workspace, "-m TABLE+", |it| strings(&it["nodes"], "id").contains(&id.into()))
}

/// The columns whose drop has this effect on a node.
fn with_effect(workspace: &Workspace, effect: &str, id: &str) -> String {
    let is_it = |it: &Value| it["id"] == id && it["effect"] == effect;
    columns_where(workspace, "impact -m TABLE", |it| {
        it["affected"].as_array().unwrap().iter().any(is_it)
    })
}

fn unreferenced(workspace: &Workspace) -> String {
    let columns = workspace.json("stale --without-logs")["columns"].clone();
    let found = columns.as_array().unwrap().iter().filter(|it| it["state"] != "unknown");
    let name = |it: &Value| {
        format!(
            "{}{}",
            if it["id"] == "table.db.shop.users" { "users." } else { "" },
            it["column"].as_str().unwrap()
        )
    };
    let mut names = Vec::from_iter(found.map(name));
    names.sort();
    names.join(" ")
}

fn reasons(workspace: &Workspace, state: &str) -> Vec<String> {
    let answer: Value = serde_json::from_str(&workspace.run("broken --format json").out).unwrap();
    strings(&answer[state], "reason")
}

/// No file of the store has this text, even when it is unpacked.
fn assert_not_stored(workspace: &Workspace, secret: &str) {
    workspace.succeed("export -o all.json");
    assert!(!std::fs::read_to_string(workspace.path("all.json")).unwrap().contains(secret));
    let files = walkdir::WalkDir::new(workspace.path(".lineage")).into_iter().map(Result::unwrap);
    for file in files.filter(|it| it.path().extension().is_some_and(|it| it == "parquet")) {
        let reader = parquet::file::reader::SerializedFileReader::new(
            std::fs::File::open(file.path()).unwrap(),
        )
        .unwrap();
        assert!(
            reader.into_iter().all(|row| !row.unwrap().to_string().contains(secret)),
            "{file:?}"
        );
    }
}

#[test]
fn the_demo_has_a_dashboard_of_each_tool() {
    let workspace = Workspace::with_demo();
    for (model, column, title) in [
        ("merchant_spend", "total_spend", "Merchants"),
        ("loan_portfolio", "issue_quarter", "Loan book"),
        ("card_usage", "transaction_count", "Card spend"),
        ("loan_arrears", "overdue_amount", "Arrears"),
    ] {
        let nodes = workspace.json(&format!("-m {model}+ -c {column}"))["nodes"].clone();
        assert!(
            nodes
                .as_array()
                .unwrap()
                .iter()
                .any(|it| it["kind"] == "dashboard" && it["name"] == title),
            "{title}"
        );
    }
}

#[test]
fn a_corrupt_file_is_refused_by_its_name() {
    let deep = format!("<workbook>{}", "<a>".repeat(100_000));
    let entities = "<!DOCTYPE w [<!ENTITY a 'aaaa'>]><workbook>&a;</workbook>";
    for (name, content, cause) in [
        ("w.twb", "<workbook><datasources>".as_bytes(), "root node"),
        ("w.twb", deep.as_bytes(), "256 deep"),
        ("w.twb", entities.as_bytes(), "DTD"),
        ("w.twbx", b"PK\x03\x04 cut short", "Tableau"),
        ("w.twbx", &zipped(&[("w.twb", vec![b' '; 65 << 20])]), "longer than 64 MB"),
        ("c.yaml", b"slice_name: [x", "line"),
        ("c.yaml", b"slice_name: x\nuuid: u\n", "no `viz_type`"),
        ("1.json", br#"{"dataset_query": {"#, "Metabase"),
        ("model.bim", br#"{"model": ["#, "Power BI"),
        ("t.tmdl", b"table T\n\tmeasure M = ```\n\t\t1", "never ends"),
        ("tables/t.tmdl", b"", "empty"),
        ("r.pbix", b"PK", "Save as"),
    ] {
        let workspace = Workspace::new();
        workspace.write(&format!("bi/{name}"), content);
        for path in ["bi".to_owned(), format!("bi/{name}")] {
            let message = workspace.refuse(&format!("ingest {path}"));
            assert!(message.contains(name) && message.contains(cause), "{message}");
        }
    }
}
