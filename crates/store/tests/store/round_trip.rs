use std::fs;

use lineage_core::{Definition, Edge, Lineage, Span};

use crate::sample::*;

#[test]
fn everything_published_is_read_back() {
    let (_scratch, store) = new_store();
    publish(&store);
    let snapshot = store.latest().unwrap().unwrap();
    assert_eq!(snapshot.id(), 1);
    assert_eq!(snapshot.lineage().unwrap(), lineage());
    assert_eq!(snapshot.project("shop").unwrap(), project("shop"));
    assert!(snapshot.projects()[0].definitions.is_empty());
    let counts = snapshot.counts();
    assert_eq!((counts.edges, counts.diagnostics, counts.models.partial), (2, 2, 1));
    assert!(snapshot.project("other").unwrap_err().to_string().contains("no project named"));
    assert_eq!(fs::read_to_string(store.dir().join(".gitignore")).unwrap(), "*\n");
}

#[test]
fn an_empty_graph_and_empty_projects_are_read_back() {
    let (_scratch, store) = new_store();
    let mut projects = [project("one"), project("two")];
    projects.iter_mut().for_each(|project| project.definitions.clear());
    let snapshot = store.writer().unwrap().publish(&Lineage::default(), &projects).unwrap();
    assert_eq!(snapshot.lineage().unwrap(), Lineage::default());
    assert_eq!(snapshot.project("two").unwrap(), projects[1]);
}

#[test]
fn tables_of_several_row_groups_keep_their_order_and_share_expressions() {
    let (_scratch, store) = new_store();
    let mut large = rows();
    let mention = large.edges[1].clone();
    let numbered = |n| Edge {
        span: Span::new(n, n + 1),
        expression: format!("f({})", n / 2).into(),
        ..mention.clone()
    };
    large.edges = (0..70_000).map(numbered).collect();
    let large = Lineage::from(large);
    let mut shop = project("shop");
    let numbered = |n: u32| Definition { checksum: Some(n.to_string()), ..Definition::default() };
    shop.definitions = (0..2500).map(numbered).collect();

    let snapshot = store.writer().unwrap().publish(&large, std::slice::from_ref(&shop)).unwrap();
    let read = snapshot.lineage().unwrap();
    assert!(read == large);
    assert!(lineage_core::ArcStr::ptr_eq(
        &read.edge(lineage_core::EdgeId(69_998)).expression,
        &read.edge(lineage_core::EdgeId(69_999)).expression
    ));
    assert!(snapshot.project("shop").unwrap() == shop);
}

#[test]
fn the_graph_is_read_without_the_definitions() {
    let (_scratch, store) = new_store();
    let snapshot = publish(&store);
    fs::remove_file(&table_files(&store, "definitions")[0]).unwrap();
    assert_eq!(snapshot.lineage().unwrap(), lineage());
    assert!(snapshot.project("shop").unwrap_err().to_string().contains("missing"));
}
