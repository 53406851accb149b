use std::thread;

use lineage_store::Store;

use crate::sample::*;

fn add_project(store: &Store, name: &str) {
    let writer = store.writer().unwrap();
    let mut projects = writer.previous().map_or(Vec::new(), |last| last.projects().to_vec());
    projects.push(project(name));
    writer.publish(&lineage(), &projects).unwrap();
}

#[test]
fn writers_that_start_together_lose_nothing_even_when_others_give_up() {
    let names = ["a", "b", "c", "d"];
    for _ in 0..10 {
        let (_scratch, store) = new_store();
        thread::scope(|scope| {
            for name in names {
                scope.spawn(|| drop(store.writer().unwrap()));
                scope.spawn(|| add_project(&store, name));
                scope.spawn(|| {
                    if let Some(snapshot) = store.latest().unwrap() {
                        assert_eq!(snapshot.lineage().unwrap(), lineage());
                    }
                });
            }
        });
        let latest = store.latest().unwrap().unwrap();
        assert_eq!(latest.id(), 4);
        for name in names {
            assert_eq!(latest.project(name).unwrap(), project(name));
        }
    }
}

#[test]
fn a_reader_does_not_wait_for_a_writer() {
    let (_scratch, store) = new_store();
    publish(&store);
    let _writer = store.writer().unwrap();
    assert_eq!(store.latest().unwrap().unwrap().lineage().unwrap(), lineage());
}
