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

/// The file under a comment, if its format has them.
fn commented(name: &str, text: &str, comment: &[u8]) -> Vec<u8> {
    match name.rsplit('.').next() {
        Some("sql") => [b"-- ", comment, b"\n", text.as_bytes()].concat(),
        Some("lkml" | "lookml" | "toml") => [b"# ", comment, b"\n", text.as_bytes()].concat(),
        _ => text.into(),
    }
}

fn in_latin_1(text: &str) -> Vec<u8> {
    text.chars().map(|it| it as u8).collect()
}

#[test]
fn all_give_the_same_answers() {
    let plain = answers("project", |_, text| text.into());
    assert!(plain.0.iter().any(|it| it.ends_with("d.Größe")), "{plain:?}");
    assert_eq!(plain.1.as_array().unwrap().iter().filter(|it| it["reads"] == 1).count(), 2);
    let ways: [(&str, Save); 11] = [
        ("BOM", |_, text| format!("\u{feff}{text}").into()),
        ("UTF-16", |_, text| {
            format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
        }),
        ("UTF-16, big end first", |_, text| {
            format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect()
        }),
        ("CR", |name, text| {
            commented(name, text, b"a note")
                .iter()
                .map(|&it| if it == b'\n' { b'\r' } else { it })
                .collect()
        }),
        ("a stray byte in a comment", |name, text| commented(name, text, b"caf\xe9")),
        ("no-break spaces", |_, text| text.replace("select ", "select\u{a0}").into()),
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

#[test]
fn invalid_bytes_in_a_name_are_reported_with_their_file_and_line() {
    let lines = [":2:", "line 2", ":5:", ":3:", "line 2", "line 1"];
    let mut files = Vec::from_iter(FILES.into_iter().zip(lines));
    files[3].0.1 = "- dashboard: d\n  elements:\n  - {model: m, explore: v, fields: [v.größe]}\n";
    files.push((("lineage.toml", "\nkeep = ['m.größe'] # größe\n"), "line 2"));
    let manifest = "{\"metadata\": {},\n\"nodes\": {\"model.p.größe\": {}}}";
    files.push((("sql/target/manifest.json", manifest), "line 2"));
    for ((name, text), line) in files {
        let workspace = Workspace::new();
        for (name, text) in FILES {
            workspace.write(name, text);
        }
        workspace.write(name, in_latin_1(text));
        let artifact = if name.ends_with("manifest.json") { name } else { "" };
        let runs = [&format!("ingest sql looker logs {artifact} --dialect postgres"), "check"];
        let said = runs.map(|it| workspace.run(it)).map(|it| it.out + &it.err).concat();
        let file = name.rsplit('/').next().unwrap();
        for part in [file, line, "not UTF-8; save the file as UTF-8"] {
            assert!(said.contains(part), "{name} lacks {part}: {said}");
        }
    }
}

#[test]
fn utf_16_without_its_mark_is_not_guessed_at() {
    for (name, text) in FILES {
        let workspace = Workspace::new();
        workspace.write(name, Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes)));
        let runs = [&format!("ingest {name} --dialect postgres"), "check"];
        let said = runs.map(|it| workspace.run(it)).map(|it| it.out + &it.err).concat();
        assert!(said.contains("as UTF-8"), "{name}: {said}");
    }
}

/// The columns that are unused after a day's log with this SQL, and one sound job.
fn unused_after(sql: &[u8]) -> Vec<String> {
    let workspace = Workspace::new();
    let model =
        |name| format!("create table db.s.{name} as select 1 as id, 2 as größe, 3 as spare;");
    workspace.write("sql/m.sql", model("m") + &model("maß"));
    let sound = "time,user,sql\n2026-03-01T00:00:00Z,ann,select m.id from db.s.m join db.s.maß using (id)\n";
    workspace.write(
        "log.csv",
        [sound.as_bytes(), b"2026-03-01T23:00:00Z,bob,\"", sql, b"\"\n"].concat(),
    );
    workspace.succeed("ingest sql log.csv --dialect snowflake");
    let stale = workspace.json("stale --days 1 --as-of 2026-03-01");
    let unused = stale["columns"].as_array().unwrap().iter().filter(|it| it["state"] == "unused");
    let name =
        |it: &Value| format!("{}.{}", it["id"].as_str().unwrap(), it["column"].as_str().unwrap());
    let mut names =
        Vec::from_iter(unused.map(|it| name(it).to_lowercase().replace("table.db.s.", "")));
    names.retain(|it| it.ends_with("spare"));
    names.sort();
    names
}

#[test]
fn a_logged_job_is_in_doubt_only_for_invalid_bytes_in_a_name() {
    let unused = |sql| unused_after(&in_latin_1(sql));
    assert_eq!(unused("select id from db.s.m where id = 'é' -- é").len(), 2);
    assert_eq!(unused("-- a note\rselect spare from db.s.m").len(), 1);
    assert_eq!(unused("select größe from db.s.m").len(), 1);
    assert_eq!(unused("select 1 from db.s.m, db.s.maß").len(), 0);
}

#[test]
fn a_logged_job_that_is_too_complex_leaves_its_table_in_doubt() {
    let sql = format!("select 1 from db.s.m where {}true", "id = (select 1) or ".repeat(20_000));
    assert_eq!(unused_after(sql.as_bytes()).len(), 1);
}

#[test]
fn a_rename_keeps_line_ends_and_leaves_a_file_with_invalid_bytes_alone() {
    let workspace = Workspace::new();
    let returns = "-- a note\rcreate table db.s.m as\rselect 1 as id;\r-- id\n";
    let stray = b"-- caf\xe9\ncreate view db.s.v as select id + 1 as next from db.s.m;";
    workspace.write("sql/m.sql", returns);
    workspace.write("sql/v.sql", stray);
    workspace.succeed("ingest sql --dialect bigquery");
    let run = workspace.run("rename -m db.s.m -c id --to code --write");
    assert!(run.out.contains("not UTF-8") || run.err.contains("not UTF-8"), "{run:?}");
    assert_eq!(fs::read(workspace.path("sql/v.sql")).unwrap(), stray);

    workspace.write("sql/m.sql", returns);
    fs::remove_file(workspace.path("sql/v.sql")).unwrap();
    workspace.succeed("ingest sql --dialect bigquery");
    workspace.succeed("rename -m db.s.m -c id --to code --write");
    let saved = fs::read_to_string(workspace.path("sql/m.sql")).unwrap();
    assert_eq!(saved, returns.replace("as id", "as code"));
}
