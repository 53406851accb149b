//! What the index finds, and in which order.
#![cfg(test)]

use lineage_core::usage::UseState;
use lineage_core::{Column, Lineage, LineageRows, Node, NodeId, NodeInfo, NodeKind};
use lineage_graph::Place;
use lineage_search::{Found, Index, Match, UsageFacts};

fn shop() -> Lineage {
    let mut rows = LineageRows::default();
    for (kind, name, columns) in [
        (NodeKind::Model, "order_items", "order_id unitPrice größe"),
        (NodeKind::Model, "orders", "order_id status status_code"),
        (NodeKind::Model, "refunds", "order_id status"),
        (NodeKind::Test, "unique_refunds", ""),
    ] {
        let (node, start) = (NodeId(rows.nodes.len() as u32), rows.columns.len() as u32);
        let column = |name: &str| Column { node, name: name.into(), ..Column::default() };
        rows.columns.extend(columns.split_whitespace().map(column));
        let (id, label) = (format!("{kind}.shop.{name}"), name.into());
        let info = NodeInfo { id, kind, name: name.into(), label, ..NodeInfo::default() };
        let columns = start..rows.columns.len() as u32;
        rows.nodes.push(Node { info: info.into(), columns, ..Node::default() });
    }
    rows.into()
}

fn name(lineage: &Lineage, place: Place) -> String {
    let column = place.column.map(|it| format!(".{}", lineage.column_path(it)));
    format!("{}{}", lineage.node(place.node).info.label, column.unwrap_or_default())
}

fn index() -> Index {
    let lineage = shop();
    let usage = |place| match &*name(&lineage, place) {
        "orders" | "orders.status_code" => UsageFacts { reads: 9, state: None },
        "refunds.status" => UsageFacts { reads: 1, state: None },
        "orders.status" => UsageFacts { reads: 0, state: Some(UseState::Unused) },
        _ => UsageFacts::default(),
    };
    Index::build(&lineage_graph::Graph::new(&lineage), &usage).unwrap()
}

fn names(found: &Found) -> String {
    Vec::from_iter(found.hits.iter().map(|it| name(&shop(), it.place))).join(" ")
}

fn assert_hits(cases: &[(&str, &str)]) {
    let index = index();
    for (text, expected) in cases {
        assert_eq!(names(&index.search(&shop(), text, 20).unwrap()), *expected, "{text}");
    }
}

#[test]
fn an_exact_name_comes_before_one_that_is_read_more() {
    let found = index().search(&shop(), "status", 20).unwrap();
    assert_eq!(names(&found), "refunds.status orders.status orders.status_code");
    let matches = Vec::from_iter(found.hits.iter().map(|it| it.matched));
    assert_eq!(matches, [Match::Exact, Match::Exact, Match::Name]);
}

#[test]
fn names_are_split_and_matched_by_prefix_or_with_a_typo() {
    assert_hits(&[
        ("items", "order_items"),
        ("code stat", "orders.status_code"),
        ("UNIT_PRICE", "order_items.unitPrice"),
        ("grö", "order_items.größe"),
        ("refund stat", "refunds.status"),
        ("refudns", "refunds"),
        ("statos cod", "orders.status_code"),
        ("zebra", ""),
    ]);
}

#[test]
fn tests_are_found_only_when_their_kind_is_asked_for() {
    assert_hits(&[("refunds", "refunds"), ("refunds kind:test", "unique_refunds")]);
}

#[test]
fn a_filter_on_use_says_that_it_needs_logs() {
    let unused = index().search(&shop(), "is:unused", 20).unwrap();
    assert_eq!((&*names(&unused), unused.needs_logs), ("orders.status", true));
    assert!(!index().search(&shop(), "kind:model", 20).unwrap().needs_logs);
    assert!(index().search(&shop(), "is:usued", 20).unwrap().notes[0].contains("takes unused"));
}

#[test]
fn the_limit_says_whether_there_is_more() {
    let has_more = |limit| index().search(&shop(), "status", limit).unwrap().has_more;
    assert_eq!([0, 2, 3, usize::MAX].map(has_more), [true, true, false, false]);
}

#[test]
fn any_text_is_valid() {
    let (words, word) = ("é ".repeat(5000), "x".repeat(70_000));
    let odd = ["\"", "a:b:", "(*", "-", "AND XOR \\", "\u{10ffff}\u{202e}", &words, &word];
    assert_hits(&odd.map(|it| (it, "")));
    for empty in ["", "kind:"] {
        assert!(names(&index().search(&shop(), empty, 20).unwrap()).starts_with("orders "));
    }
}

#[test]
fn a_typo_in_a_models_column_finds_that_one_first() {
    for text in ["refunds.statsu", "refnds.status"] {
        assert!(
            names(&index().search(&shop(), text, 20).unwrap()).starts_with("refunds.status"),
            "{text}"
        );
    }
}

#[test]
fn the_plural_of_a_kind_lists_it() {
    assert_hits(&[("Models", "orders refunds order_items")]);
}
