//! The indexes in the store's cache change no answer, whatever happens to them.

use std::fs;
use std::path::PathBuf;

use crate::logs::job;
use crate::workspace::{Dbt, Workspace};

const TRACE: &str = "-m m3+ -c a";

/// It has enough nodes for the graph to be indexed, in chains of ten.
fn project() -> Dbt {
    (0..600).fold(Dbt::new("shop"), |project, number| {
        let (name, parent) = (format!("s.m{number}"), format!("m{}", number - 1));
        match number % 10 {
            0 => project.model(&name, &[], "select 1 as a, 2 as b"),
            _ => project.model(&name, &[&parent], &format!("select a, b from db.s.{parent}")),
        }
    })
}

fn file(workspace: &Workspace, folder: &str, start: &str) -> PathBuf {
    let files = fs::read_dir(workspace.path(".lineage").join(folder)).unwrap().map(Result::unwrap);
    let files = files.filter(|it| it.file_name().to_str().unwrap().starts_with(start));
    files.map(|it| it.path()).max().unwrap()
}

fn survives_damage(workspace: &Workspace, command: &str, index: &str) {
    let answer = workspace.succeed(command).out;
    let path = file(workspace, "cache", index);
    let (whole, written) = (fs::read(&path).unwrap(), path.metadata().unwrap().modified().unwrap());
    assert_eq!(workspace.succeed(command).out, answer);
    assert_eq!(path.metadata().unwrap().modified().unwrap(), written);
    let flipped = |from: usize| {
        let mut bytes = whole.clone();
        bytes.iter_mut().skip(from).step_by(5).for_each(|it| *it ^= 1);
        bytes
    };
    for damaged in [flipped(0), flipped(whole.len() / 2), whole[..whole.len() / 2].into(), vec![]] {
        fs::write(&path, damaged).unwrap();
        assert_eq!(workspace.succeed(command).out, answer);
        assert!(fs::read(&path).unwrap() == whole, "it was not made again");
    }
    // Where nothing can be kept, the answer is worked out each time.
    fs::remove_dir_all(workspace.path(".lineage/cache")).unwrap();
    workspace.write(".lineage/cache", "");
    assert_eq!(workspace.succeed(command).out, answer);
}

#[test]
fn a_damaged_index_of_the_graph_is_made_again() {
    survives_damage(&Workspace::of(&project()), TRACE, "graph");
}

#[test]
fn a_damaged_index_of_usage_is_made_again() {
    survives_damage(&Workspace::with_demo(), "usage -m accounts --format json", "usage-");
}

#[test]
fn an_index_hides_neither_damage_nor_a_new_snapshot() {
    let workspace = Workspace::of(&project());
    assert_eq!(workspace.edges(TRACE).len(), 6);
    assert!(workspace.refuse("-m m3x+ -c a").contains("`m3`"));
    project().model("s.extra", &["m9"], "select a from db.s.m9").write(&workspace, "target");
    workspace.succeed("ingest target");
    assert_eq!(workspace.edges(TRACE).len(), 7);
    for edges in fs::read_dir(workspace.path(".lineage/data")).unwrap().map(Result::unwrap) {
        if edges.file_name().to_str().unwrap().starts_with("edges") {
            fs::write(edges.path(), "lost").unwrap();
        }
    }
    assert!(workspace.refuse(TRACE).contains("damaged"));
}

#[test]
fn counts_are_exact_across_periods_and_as_days_arrive() {
    let workspace = Workspace::of(&project());
    let read = |id, day: &str| job(id, &format!("2026-{day}T12:00:00Z"), "select a from db.s.m5");
    let reads = |flags: &str| {
        let column = &workspace.json(&format!("usage -m m3 -c a {flags}"))["columns"][0];
        column["downstream"]["reads"].as_u64().unwrap()
    };
    workspace.log(&[
        read("1", "01-10"),
        read("2", "02-20"),
        read("3", "02-21"),
        read("4", "03-30"),
    ]);
    assert_eq!(reads("--as-of 2026-03-30"), 4);
    assert_eq!(reads("--as-of 2026-03-30 --days 38"), 2);
    assert_eq!(reads("--as-of 2026-02-20 --days 1"), 1);
    workspace.log(&[read("5", "02-20")]);
    assert_eq!(reads("--as-of 2026-02-20 --days 1"), 2);
}
