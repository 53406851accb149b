//! Every kind of input, as editors and spreadsheets save it and in folders that people name.

use std::fs;

use serde_json::Value;

use crate::workspace::{Dbt, Workspace, finish};

const FILES: [(&str, &str); 6] = [
    ("sql/größe.sql", "create view db.s.sizes as\nselect größe\nfrom db.raw.feed;\n"),
    (
        "sql/columns.csv",
        "table_catalog,table_schema,table_name,column_name\ndb,raw,feed,größe\ndb,raw,feed,id\n",
    ),
    (
        "looker/m.model.lkml",
        "include: \"*.dashboard\"\nexplore: v {}\nview: v {\n sql_table_name: db.s.sizes ;;\n dimension: size { sql: ${TABLE}.größe ;; }\n}\n",
    ),
    (
        "looker/d.dashboard.lookml",
        "- dashboard: d\n  elements:\n  - {name: Größe, model: m, explore: v, fields: [v.size]}\n",
    ),
    ("logs/a.csv", "time,user,sql\n2026-03-01T12:00:00Z,büro,select größe from db.s.sizes\n"),
    (
        "logs/b.jsonl",
        "{\"time\": \"2026-03-02T12:00:00Z\", \"user\": \"büro\", \"sql\": \"select größe from db.s.m\"}\n",
    ),
];

type Save = fn(&str, &str) -> Vec<u8>;

/// The trace and the usage of a project whose files are saved so.
fn answers(folder: &str, save: Save) -> (Vec<String>, Value) {
    let workspace = Workspace::new();
    let project =
        Dbt::new("p").model("s.m", &[], "select größe from db.s.sizes").columns("m", "größe");
    project.write(&workspace, "plain");
    let artifact = |name| {
        (format!("target/{name}"), fs::read_to_string(workspace.path("plain").join(name)).unwrap())
    };
    let settings =
        ("lineage.toml", "inputs = ['target', 'sql', 'looker', 'logs']\nkeep = ['m.größe']\n");
    let texts = FILES.into_iter().chain([settings]).map(|(name, text)| (name.into(), text.into()));
    for (name, text) in texts.chain(["manifest.json", "catalog.json"].map(artifact)) {
        workspace.write(&format!("{folder}/{name}"), save(&name, &text));
    }
    let run =
        finish(workspace.command(folder, "ingest --store").arg(workspace.path(".lineage")), "");
    assert_eq!(run.code, 0, "{run:?}");
    (workspace.edges("-m db.raw.feed+ -c größe"), workspace.json("usage")["columns"].take())
}

fn in_csv(name: &str, text: &str, change: impl Fn(&str) -> String) -> Vec<u8> {
    if name.ends_with(".csv") { change(text).into() } else { text.into() }
}

#[test]
fn all_give_the_same_answers() {
    let plain = answers("project", |_, text| text.into());
    assert!(plain.0.iter().any(|it| it.ends_with("d.Größe")), "{plain:?}");
    assert_eq!(plain.1.as_array().unwrap().iter().filter(|it| it["reads"] == 1).count(), 2);
    let ways: [(&str, Save); 9] = [
        ("BOM", |_, text| format!("\u{feff}{text}").into()),
        ("UTF-16", |_, text| {
            format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
        }),
        ("UTF-16, big end first", |_, text| {
            text.encode_utf16().flat_map(u16::to_be_bytes).collect()
        }),
        ("Windows-1252", |_, text| text.chars().map(|it| it as u8).collect()),
        ("CRLF", |_, text| text.replace('\n', "\r\n").into()),
        ("blank rows", |_, text| format!("\n{}", text.replace('\n', "\n\n")).into()),
        ("semicolons", |name, text| in_csv(name, text, |it| it.replace(',', ";"))),
        ("tabs", |name, text| in_csv(name, text, |it| it.replace(',', "\t"))),
        ("capital headings", |name, text| {
            in_csv(name, text, |it| {
                it.split_once('\n').map(|(a, b)| format!("{}\n{b}", a.to_uppercase())).unwrap()
            })
        }),
    ];
    for (way, save) in ways {
        assert_eq!(answers("My Files [2026] 日本", save), plain, "{way}");
    }
}
