//! Several projects in one store.

use serde_json::json;

use crate::workspace::{Dbt, Workspace, strings};

fn core(columns: &str) -> Dbt {
    Dbt::new("core").model("core.people", &[], &format!("select {columns}"))
}

fn finance() -> Dbt {
    Dbt::new("finance").source("core.people").model(
        "finance.payroll",
        &["people"],
        "select * from db.core.people",
    )
}

#[test]
fn a_source_is_joined_to_the_model_that_builds_it_whichever_comes_first() {
    let exports = [["core", "finance"], ["finance", "core"]].map(|order| {
        let workspace = Workspace::new();
        core("1 as id").write(&workspace, "core");
        finance().write(&workspace, "finance");
        order.iter().for_each(|project| drop(workspace.succeed(&format!("ingest {project}"))));
        let edges = workspace.edges("-m model.core.people+ -c id");
        assert_eq!(edges, ["people.id -direct-> payroll.id", "people.id -direct-> people.id"]);
        workspace.json("export")["nodes"].clone()
    });
    assert_eq!(exports[0], exports[1]);
}

#[test]
fn a_project_replaces_its_earlier_self_wherever_it_lies_and_the_others_follow() {
    let workspace = Workspace::new();
    core("1 as id").write(&workspace, "all/core/target");
    finance().write(&workspace, "all/finance/target");
    workspace.succeed("ingest all");
    std::fs::remove_dir_all(workspace.path("all/finance")).unwrap();
    core("1 as id, 2 as age").write(&workspace, "elsewhere");
    assert_eq!(workspace.json("ingest elsewhere")["projects"], json!(["core", "finance"]));
    assert_eq!(strings(&workspace.node("model.finance.payroll")["columns"], "name"), ["id", "age"]);
    assert!(workspace.refuse("ingest all elsewhere").contains("both the project `core`"));
}

#[test]
fn a_package_that_two_projects_build_in_different_places_is_two_nodes() {
    let workspace = Workspace::new();
    for name in ["east", "west"] {
        let package = Dbt::new("package").model(
            &format!("{name}.shared"),
            &[],
            &format!("select 1 as {name}"),
        );
        let mut project = Dbt::new(name);
        project.nodes = package.nodes;
        project
            .model(&format!("{name}.own"), &["shared"], &format!("select * from db.{name}.shared"))
            .write(&workspace, name);
    }
    workspace.succeed("ingest east west");
    assert_eq!(workspace.codes(), ["duplicate-node"]);
    assert!(workspace.succeed("-m +own -c west").out.contains("west.shared.west"));
    let source = json!([{"id": "model.package.shared@west", "column": "west"}]);
    assert_eq!(workspace.node("model.west.own")["columns"][0]["direct"], source);
}

#[test]
fn folders_of_one_name_are_different_projects_and_read_dbt_s_tables() {
    let workspace = Workspace::new();
    core("1 as id").write(&workspace, "core");
    workspace
        .write("a/sql/first.sql", "select * from core.people")
        .write("b/sql/second.sql", "select * from first");
    for path in ["core", "a/sql", "b/sql", "b/sql"] {
        workspace.succeed(&format!("ingest {path}"));
    }
    assert_eq!(workspace.json("ingest a/sql")["projects"], json!(["core", "sql", "b/sql"]));
    assert_eq!(
        workspace.edges("-m people+ -c id"),
        ["first.id -direct-> second.id", "people.id -direct-> first.id"]
    );
}

#[test]
fn a_chosen_name_replaces_its_project_even_if_it_is_the_folders_too() {
    let workspace = Workspace::new();
    for folder in ["old/sql", "new/sql"] {
        workspace.write(&format!("{folder}/a.sql"), "select 1 as a");
        let ingested = workspace.json(&format!("ingest {folder} --dialect postgres --project sql"));
        assert_eq!(ingested["projects"], serde_json::json!(["sql"]));
    }
}

#[test]
fn a_forgotten_project_leaves_the_graph_as_if_it_had_never_come_and_stays_in_history() {
    let workspace = Workspace::new();
    core("1 as id").write(&workspace, "core");
    finance().write(&workspace, "finance");
    workspace.write("lineage.toml", "inputs = ['core', 'finance']");
    workspace.succeed("ingest finance");
    let alone = workspace.json("export")["nodes"].clone();
    workspace.succeed("ingest");
    assert_ne!(workspace.json("export")["nodes"], alone);

    assert_eq!(workspace.json("ingest --forget core")["projects"], json!(["finance"]));
    assert_eq!(workspace.json("export")["nodes"], alone);
    assert_eq!(workspace.edges("--at 2 -m model.core.people+ -c id").len(), 2);
    assert_eq!(workspace.json("ingest --forget finance")["nodes"], 0);
    workspace.succeed("snapshots verify");
}

#[test]
fn a_renamed_project_takes_the_place_of_its_old_name_in_one_snapshot() {
    let workspace = Workspace::new();
    core("1 as id").write(&workspace, "target");
    workspace.succeed("ingest target");
    Dbt::new("base").model("core.people", &[], "select 1 as id").write(&workspace, "target");
    let ingested = workspace.json("ingest target --forget core");
    assert_eq!((&ingested["snapshot"], &ingested["projects"]), (&json!(2), &json!(["base"])));
}

#[test]
fn forgetting_an_unknown_project_names_the_known_and_changes_nothing() {
    let workspace = Workspace::new();
    assert!(workspace.refuse("ingest --forget core").contains("`core` to forget. It has none"));
    assert!(!workspace.path(".lineage").exists());
    core("1 as id").write(&workspace, "core");
    workspace.succeed("ingest core");
    let message = workspace.refuse("ingest --forget core --forget cor");
    assert!(message.contains("`cor` to forget. It has core"), "{message}");
    assert_eq!(workspace.json("snapshots")["snapshots"].as_array().unwrap().len(), 1);
}

#[test]
fn usage_outlives_a_forgotten_project() {
    let workspace = Workspace::with_demo();
    let before = workspace.json("usage")["columns"].clone();
    let projects = workspace.json("ingest lineage-demo")["projects"].clone();
    let flag = |name: &serde_json::Value| format!(" --forget {}", name.as_str().unwrap());
    let flags: String = projects.as_array().unwrap().iter().map(flag).collect();
    assert_eq!(workspace.json(&format!("ingest{flags}"))["nodes"], 0);
    assert_eq!(workspace.json("ingest lineage-demo")["logs"]["new_jobs"], 0);
    assert_eq!(workspace.json("usage")["columns"], before);
}

#[test]
fn a_folder_keeps_its_longer_name_when_its_namesake_is_forgotten() {
    let workspace = Workspace::new();
    for team in ["a", "b"] {
        workspace.write(&format!("{team}/sql/{team}.sql"), "select 1 as x");
        workspace.write(&format!("{team}/looker/{team}.view.lkml"), format!("view: {team} {{}}"));
        workspace.succeed(&format!("ingest {team}/sql {team}/looker --dialect postgres"));
    }
    let forgotten = workspace.succeed("ingest --forget sql --forget lookml:looker");
    assert!(forgotten.err.contains("Forgot sql, lookml:looker."), "{forgotten:?}");
    let projects = &workspace.json("ingest b/sql b/looker")["projects"];
    assert_eq!(*projects, json!(["b/sql", "lookml:b/looker"]));
}
