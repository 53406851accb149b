//! `snapshots`, `--at`, and an export that is ingested again.

use std::fs;

use serde_json::json;

use crate::logs::{NOON, job};
use crate::workspace::{Dbt, Workspace};

/// Snapshots 1 and 2 have the column `a` and then `b`, and 3 has logs too.
fn with_history() -> Workspace {
    let workspace = Workspace::new();
    for column in ["a", "b"] {
        Dbt::new("p")
            .model("s.m", &[], &format!("select 1 as id, 2 as {column}"))
            .write(&workspace, "target");
        workspace.succeed("ingest target");
    }
    workspace.log(&[job("1", NOON, "select id from db.s.m")]);
    workspace
}

fn ids(workspace: &Workspace) -> Vec<u64> {
    let answer = workspace.json("snapshots");
    answer["snapshots"].as_array().unwrap().iter().map(|it| it["id"].as_u64().unwrap()).collect()
}

#[test]
fn a_restored_snapshot_is_published_as_the_newest() {
    let workspace = with_history();
    assert_eq!(workspace.json("snapshots restore 1 --keep-logs")["snapshot"], 4);
    assert_eq!(
        (workspace.json("export"), workspace.reads()),
        (workspace.json("export --at 1"), "m.id=1".into())
    );
    assert_eq!(workspace.json("snapshots restore 2")["snapshots"][4]["log_days"], 1);
    assert_eq!(
        workspace.json("snapshots restore 2 --keep-logs=false")["snapshots"][5]["log_days"],
        0
    );
    assert!(workspace.refuse("snapshots restore 9").contains("no snapshot 9"));
}

#[test]
fn pruning_keeps_the_newest_and_all_that_it_needs() {
    let workspace = with_history();
    let (files, export) = (
        || fs::read_dir(workspace.path(".lineage/data")).unwrap().count(),
        workspace.json("export"),
    );
    let before = files();
    assert_eq!(workspace.json("snapshots prune --keep 2 --dry-run")["pruned"], json!([1]));
    workspace.succeed("snapshots prune --keep 1 --older-than 30");
    assert_eq!((ids(&workspace), files()), (vec![1, 2, 3], before));
    workspace.succeed("snapshots prune --older-than 9000-01-01");
    assert_eq!((ids(&workspace), workspace.json("export")), (vec![3], export));
    assert!(
        files() < before
            && workspace.succeed("snapshots verify").out.contains("Nothing is damaged")
    );
    assert_eq!(workspace.json("ingest target")["snapshot"], 4);
    assert!(workspace.refuse("snapshots prune").contains("--keep"));
}

#[test]
fn a_damaged_file_is_named_and_never_restored() {
    let workspace = with_history();
    let commit: serde_json::Value =
        serde_json::from_slice(&fs::read(workspace.path(".lineage/commits/000001.json")).unwrap())
            .unwrap();
    let name = commit["files"][1]["name"].as_str().unwrap();
    workspace
        .write(&format!(".lineage/data/{name}"), "x")
        .write(".lineage/commits/000002.json", "{");
    let run = workspace.run("snapshots verify");
    assert!(
        run.code == 1
            && run.out.contains(name)
            && run.out.contains("000002.json")
            && run.out.contains("2 of 3"),
        "{run:?}"
    );
    assert!(workspace.refuse("snapshots restore 1").contains(name));
    workspace.succeed("snapshots prune --keep 1");
    workspace.succeed("snapshots verify");
}

#[test]
fn a_damaged_newest_snapshot_can_be_left_behind() {
    let workspace = with_history();
    let usage = fs::read_dir(workspace.path(".lineage/data"))
        .unwrap()
        .flatten()
        .find(|it| it.file_name().to_string_lossy().starts_with("usage"));
    fs::write(usage.unwrap().path(), "x").unwrap();
    assert!(workspace.refuse("snapshots prune --keep 1").contains("is damaged"));
    workspace.write(".lineage/commits/000003.json", "{");
    assert!(workspace.succeed("snapshots").out.contains("damaged"));
    assert_eq!(workspace.json("snapshots restore 2")["snapshot"], 4);
    workspace.succeed("-m m -c b");
}

#[test]
fn every_query_answers_from_an_earlier_snapshot() {
    let workspace = with_history();
    for query in ["-m m -c a", "impact -m m -c a"] {
        workspace.succeed(&format!("{query} --at 1"));
        workspace.refuse(query);
    }
    for query in ["usage", "stale"] {
        assert_ne!(workspace.run(&format!("{query} --at 2")).out, workspace.succeed(query).out);
    }
    assert_ne!(workspace.json("export --at 1"), workspace.json("export"));
    ["check", "broken", "snapshots", "diff 1 2"]
        .iter()
        .for_each(|it| _ = workspace.succeed(&format!("{it} --at 1")));
}

#[test]
fn an_export_makes_the_same_graph_in_another_store() {
    let workspace = Workspace::with_demo();
    workspace.succeed("export -o graph.json");
    workspace.succeed("ingest graph.json --store other");
    for query in ["export", "-m users+ -c address.city"] {
        assert!(
            workspace.json(query) == workspace.json(&format!("{query} --store other")),
            "{query}"
        );
    }
    assert_eq!(workspace.run("broken --store other").code, 1);
    workspace.write("cut.json", &fs::read(workspace.path("graph.json")).unwrap()[..999]);
    assert!(
        workspace.refuse("ingest cut.json").contains("cut.json is an export that cannot be read")
    );
}

#[test]
fn an_ingest_that_changes_nothing_adds_no_file_and_is_still_a_snapshot() {
    let workspace = with_history();
    let files = || walkdir::WalkDir::new(workspace.path(".lineage")).into_iter().count();
    let export = workspace.json("export");
    workspace.succeed("ingest target");
    let before = files();
    for snapshot in 5..=7 {
        assert_eq!(workspace.json("ingest target")["snapshot"], snapshot);
    }
    assert_eq!((files(), ids(&workspace)), (before, Vec::from_iter(1..=7)));
    assert_eq!(workspace.json("export --at 5"), export);
    assert_eq!(workspace.json("snapshots verify")["snapshots"].as_array().unwrap().len(), 7);
    assert_eq!(workspace.json("snapshots prune --keep 2")["pruned"], json!([1, 2, 3, 4, 5]));
    assert!(workspace.refuse("export --at 5").contains("Its oldest is 6"));
    assert_eq!(workspace.json("snapshots restore 6")["snapshot"], 8);
    assert_eq!((ids(&workspace), workspace.json("export")), (vec![6, 7, 8], export));
}

#[cfg(unix)]
#[test]
fn a_new_store_is_private_and_an_existing_folder_keeps_its_mode() {
    use std::os::unix::fs::PermissionsExt;
    let workspace = with_history();
    let mode = |name| workspace.path(name).metadata().unwrap().permissions().mode() & 0o777;
    fs::create_dir(workspace.path("shared")).unwrap();
    fs::set_permissions(workspace.path("shared"), fs::Permissions::from_mode(0o750)).unwrap();
    for store in ["shared", "above/store"] {
        workspace.succeed(&format!("ingest target --store {store}"));
    }
    assert_eq!([".lineage", "above/store", "shared"].map(mode), [0o700, 0o700, 0o750]);
    assert_eq!(mode("above"), mode("target"));
}
