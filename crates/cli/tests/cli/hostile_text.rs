//! Names that try to be something other than text, through every command that shows them.
//! `crates/report/tests` looks closer at diagrams.

use std::process::Command;

use serde_json::json;

use crate::logs::NOON;
use crate::workspace::{Dbt, Workspace};

const TEXT: &str = "=1\u{1b}[2J\u{202e}<script>|[a](http://b) @all'; $(touch run) `x`";

fn project(column: &str) -> Dbt {
    let mut project = Dbt::new("p")
        .model(
            "s.a",
            &[],
            &format!("select 1 as id, 2 as \"{TEXT}\", 3 as \"{TEXT}2\", 4 as {column}"),
        )
        .model("s.b", &["a"], &format!("select id + \"{TEXT}\" as \"{TEXT}\" from db.s.a"));
    for node in project.nodes.values_mut() {
        (node["description"], node["config"]["meta"]) = (TEXT.into(), json!({"owner": TEXT}));
        node["original_file_path"] = format!("{TEXT}.sql").into();
    }
    project.nodes["model.p.a"]["columns"]["id"] = json!({"name": "id", "tags": ["pii"]});
    project.nodes["model.p.b"]["name"] = TEXT.into();
    project
}

fn hostile() -> Workspace {
    let workspace = Workspace::of(&project("old"));
    project(&format!("\"{TEXT}3\"")).write(&workspace, "after");
    let view = format!(
        "view: v {{ sql_table_name: db.s.a ;; dimension: d {{ sql: ${{TABLE}}.\"{TEXT}9\" ;; }} }}"
    );
    workspace.write("looker/v.model.lkml", view).succeed("ingest looker");
    workspace.log(&[json!({"time": NOON, "user": TEXT, "tool": TEXT, "document": TEXT, "sql": "select * from db.s.b"})]);
    workspace
}

fn without_colour(text: &str) -> String {
    regex_lite::Regex::new("\u{1b}\\[[0-9;]*m").unwrap().replace_all(text, "").into()
}

fn is_only_text(output: &str, format: &str) -> bool {
    let outside_code = |line: &str| line.split('`').step_by(2).collect::<String>();
    let is_inert = match format {
        "html" | "svg" | "mermaid" => !output.contains("<script"),
        "markdown" => {
            output.split("```").step_by(2).flat_map(str::lines).map(outside_code).all(|it| {
                !it.replace("\\<", "").contains("<script")
                    && !it.contains("://")
                    && !it.contains("@all")
            })
        }
        "csv" => {
            let mut rows = csv::Reader::from_reader(output.as_bytes()).into_records();
            rows.all(|row| row.unwrap().iter().all(|it| !it.starts_with('=')))
        }
        _ => true,
    };
    is_inert && !output.contains(['\u{1b}', '\u{202e}'])
}

#[test]
fn it_stays_text_in_every_format() {
    let workspace = hostile();
    for (command, formats) in [
        ("-m a+ -c id", "text csv dot svg mermaid html"),
        ("impact -m a -c id", "text csv markdown html dot svg mermaid"),
        ("stale --days 1", "text csv markdown html"),
        ("stale --days 1 --why -m a -c id", "text"),
        ("diff target after", "text markdown html"),
        ("broken", "text csv markdown github"),
        ("tags pii", "text csv"),
        ("usage", "text"),
        ("search script", "text"),
        ("export", "text"),
    ] {
        for format in formats.split(' ') {
            // Otherwise a pipe would have its escapes taken out, which a terminal does not.
            let mut asked = workspace.command(".", &format!("{command} --format {format}"));
            let run = crate::workspace::finish(
                asked.env("CLICOLOR_FORCE", "1").env_remove("NO_COLOR"),
                "",
            );
            let output = without_colour(&run.out);
            assert!(run.code < 2 && output.contains("script"), "{command} {format}: {run:?}");
            assert!(is_only_text(&output, format), "{command} {format}: {output}");
        }
    }
}

#[test]
fn a_printed_command_passes_it_as_one_word() {
    let workspace = hostile();
    let report = workspace.succeed("impact -m a -c id").out;
    let printed = report.lines().find(|it| it.trim_start().starts_with("dbt build")).unwrap();
    let script = format!("dbt() {{ echo \"$#\"; }}\n{printed}");
    let run =
        Command::new("sh").args(["-c", &script]).current_dir(workspace.path(".")).output().unwrap();
    assert_eq!(
        (String::from_utf8(run.stdout).unwrap().trim(), &run.stderr[..]),
        ("3", &[][..]),
        "{printed}"
    );
    assert!(!workspace.path("run").exists());
}
