//! Any file of a BI tool is ingested to a valid graph, or is refused by its name. Any formula
//! within a sound file is ingested.

use serde_json::{Value, json};

use crate::files::{WAREHOUSE, valid_graph, with_files};

const ORDERS: &str = r#"Sql.Database("h", "db"){[Schema = "s", Item = "orders"]}[Data]"#;

/// Says whether they were taken.
fn ingest(files: &[(&str, &[u8])]) -> bool {
    let projects = with_files(files, |inputs| inputs.ok().map(|it| it.projects));
    projects.map(|own| valid_graph(&[&WAREHOUSE[..], &own].concat())).is_some()
}

fn model(query: &str, formula: &str) {
    let table = |name: &str, source: Value| {
        let columns = json!([{"name": "a"}, {"name": "b", "sourceColumn": "[b]"}, {"name": "c", "expression": formula}]);
        json!({"name": name, "columns": columns, "partitions": [{"source": source}]})
    };
    let tables = [
        table("T", json!({"type": "m", "expression": query})),
        table("U", json!({"type": "calculated", "expression": formula})),
    ];
    let file = json!({"model": {"tables": tables, "expressions": [{"name": "Orders", "expression": ORDERS}]}});
    assert!(ingest(&[("model.bim", file.to_string().as_bytes())]));
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes)
        .replace(|it: char| it == '\u{fffd}' || (it.is_control() && it != '\n'), " ")
}

pub fn power_query(bytes: &[u8]) {
    model(&text(bytes), "1");
}

pub fn dax(bytes: &[u8]) {
    model("Orders", &text(bytes));
}

pub fn tmdl(bytes: &[u8]) {
    ingest(&[("t.tmdl", bytes)]);
}

pub fn tableau_formula(bytes: &[u8]) {
    let formula = text(bytes)
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('\'', "&apos;")
        .replace(['\u{fffe}', '\u{ffff}'], " ");
    let file = format!(
        "<datasource name='d'><connection class='postgres'><relation type='table' name='o' table='[s].[orders]'/></connection>\
         <column name='[c]'><calculation class='tableau' formula='{formula}'/></column></datasource>"
    );
    assert!(ingest(&[("d.tds", file.as_bytes())]));
}

pub fn tableau(bytes: &[u8]) {
    ingest(&[("w.twb", bytes)]);
}

/// Form feeds divide the files.
pub fn superset(bytes: &[u8]) {
    let names = ["a.yaml", "b.yaml", "c.yaml", "d.yaml", "e.yaml"];
    ingest(&Vec::from_iter(names.into_iter().zip(bytes.split(|&it| it == b'\x0c'))));
}

pub fn metabase(bytes: &[u8]) {
    ingest(&[("metabase.jsonl", bytes)]);
}
