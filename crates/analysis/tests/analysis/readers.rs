use lineage_analysis::readers::{Exposed, Readers, readers};
use lineage_core::Effect;
use lineage_graph::Graph;

use crate::warehouse::{Warehouse, daily_and};

fn dropping_email(warehouse: &Warehouse) -> Option<Readers> {
    let exposed = Exposed::from_iter([(warehouse.place("mart.users.email"), Effect::Breaks)]);
    readers(&Graph::new(&warehouse.lineage), &warehouse.logs(), &warehouse.query, (&exposed, &[]))
        .unwrap()
}

#[test]
fn a_query_that_names_a_dropped_column_breaks_and_a_star_is_reshaped() {
    let found = dropping_email(&daily_and(&[
        (2, "bob", "select * from db.mart.users"),
        (3, "eve", "select email from db.mart.users"),
    ]))
    .unwrap();
    let users = Vec::from_iter(found.users.iter().map(|it| (&*it.user, it.effect)));
    assert_eq!(users, [("eve", Effect::Breaks), ("bob", Effect::Reshaped)]);
    assert!(found.doubts.is_empty());
}

#[test]
fn a_procedure_that_nothing_defines_may_be_a_reader() {
    let found = dropping_email(&daily_and(&[(2, "bob", "call export_all()")])).unwrap();
    let codes = Vec::from_iter(found.doubts.iter().map(|it| it.causes[0].code()));
    assert_eq!((found.users.len(), codes), (0, vec!["undefined-routine"]));
}

#[test]
fn without_logs_readers_are_unknown_and_not_none() {
    assert!(dropping_email(&Warehouse::new(&[])).is_none());
}
