use std::fs;

use lineage_core::Lineage;
use serde_json::json;

use crate::sample::*;

#[test]
fn a_snapshot_is_found_by_number_date_or_time() {
    let (_scratch, store) = new_store();
    assert!(store.at("1").unwrap_err().to_string().contains("lineage ingest"));
    for created in ["2026-03-01T08:00:00Z", "2026-03-01T23:00:00Z", "2026-03-05T12:00:00Z"] {
        edit_commit(&store, publish(&store).id(), |commit| commit["created"] = json!(created));
    }
    for (moment, id) in [
        ("1", 1),
        ("000002", 2),
        ("2026-03-01", 2),
        ("2026-03-04", 2),
        ("9999-12-31", 3),
        ("2026-03-01T08:00:00Z", 1),
        ("2026-03-01 22:59", 1),
        ("2026-03-01T22:00:00-02:00", 2),
    ] {
        assert_eq!(store.at(moment).unwrap().id(), id, "{moment}");
    }
    let refusal = |moment| store.at(moment).unwrap_err().to_string();
    assert!(refusal("4").contains("its newest is 3"));
    assert!(refusal("2026-02-28").contains("Its oldest is 1, from 2026-03-01T08:00:00Z"));
    assert!(refusal("yesterday").contains("Give its number"));
    let ids: Vec<u64> = store.history().unwrap().iter().map(|(id, _)| *id).collect();
    assert_eq!(ids, [1, 2, 3]);
}

#[test]
fn an_earlier_snapshot_stays_as_it_was() {
    let (_scratch, store) = new_store();
    let first = publish(&store);
    store.writer().unwrap().publish(&Lineage::default(), &[]).unwrap();
    assert_eq!(first.lineage().unwrap(), lineage());
    assert!(store.latest().unwrap().unwrap().projects().is_empty());
}

#[test]
fn unchanged_files_are_shared_and_not_rewritten() {
    let (_scratch, store) = new_store();
    publish(&store);
    let definitions = &table_files(&store, "definitions")[0];
    let modified = || definitions.metadata().unwrap().modified().unwrap();
    let (before, written) = (files(&store.dir().join("data")), modified());
    publish(&store);
    assert_eq!(files(&store.dir().join("data")), before);
    assert_eq!(modified(), written);
}

#[test]
fn a_project_passed_as_its_header_keeps_its_definitions() {
    let (_scratch, store) = new_store();
    let projects = [publish(&store).projects()[0].clone(), project("other")];
    let second = store.writer().unwrap().publish(&lineage(), &projects).unwrap();
    assert_eq!(second.project("shop").unwrap(), project("shop"));
    assert_eq!(second.project("other").unwrap(), project("other"));
}

#[test]
fn a_table_from_a_later_version_is_ignored_and_carried_forward() {
    let (_scratch, store) = new_store();
    publish(&store);
    let usage = json!({
        "table": "costs", "part": "2026-03-01", "name": "costs-1.parquet", "bytes": 1, "xxh3": "1"
    });
    edit_commit(&store, 1, |commit| {
        commit["files"].as_array_mut().unwrap().push(usage.clone());
        commit["counts"]["reads"] = json!(7);
    });
    assert_eq!(store.at("1").unwrap().lineage().unwrap(), lineage());
    publish(&store);
    let second = fs::read(store.dir().join("commits/000002.json")).unwrap();
    let second: serde_json::Value = serde_json::from_slice(&second).unwrap();
    assert!(second["files"].as_array().unwrap().contains(&usage));
}

#[test]
fn a_snapshot_is_not_pruned_while_it_is_read() {
    let (_scratch, store) = new_store();
    publish(&store);
    let first = store.latest().unwrap().unwrap();
    for _ in 0..2 {
        store.writer().unwrap().publish(&Lineage::default(), &[]).unwrap();
    }
    let prune = || {
        store
            .prune(lineage_store::Retention { count: Some(1), ..Default::default() }, false)
            .unwrap()
    };
    let pruned = prune();
    assert_eq!((pruned.snapshots, pruned.in_use), (vec![2], vec![1]));
    assert_eq!(first.lineage().unwrap(), lineage());
    drop(first);
    assert_eq!(prune().snapshots, [1]);
}

/// Each differs from the one before.
fn publish_at(store: &lineage_store::Store, created: &str) {
    let id = store.writer().unwrap().publish(&lineage(), &[project(created)]).unwrap().id();
    edit_commit(store, id, |commit| commit["created"] = json!(format!("2026-{created}T08:00:00Z")));
}

#[test]
fn thinning_keeps_each_month_s_last_and_all_that_the_window_needs() {
    let (_scratch, store) = new_store();
    for created in ["01-05", "01-20", "02-01", "02-03", "02-05", "02-11", "02-12", "03-01"] {
        publish_at(&store, created);
    }
    let since = "2026-02-10T00:00:00Z".parse().ok();
    let retention = lineage_store::Retention { count: None, since, thins: true };
    assert_eq!(store.prune(retention, false).unwrap().snapshots, [1, 3, 4]);
    assert_eq!(["2026-01-31", "2026-02-10"].map(|it| store.at(it).unwrap().id()), [2, 5]);
}

#[test]
fn a_repeated_commit_that_is_being_read_goes_with_a_later_ingest() {
    let (_scratch, store) = new_store();
    let commits = || files(&store.dir().join("commits")).len();
    let read = publish(&store);
    let second = publish(&store);
    assert_eq!((commits(), store.history().unwrap().len()), (2, 2));
    assert_eq!(store.before(&second).unwrap().unwrap().id(), 1);
    drop((read, second));
    publish_at(&store, "01-05");
    assert_eq!((commits(), store.history().unwrap().len()), (2, 3));
    assert_eq!(store.at("1").unwrap().lineage().unwrap(), lineage());
}
