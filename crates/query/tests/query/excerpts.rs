//! A trace of the part of a graph that the index gives is the trace of all of it.

use lineage_core::Lineage;
use lineage_graph::{Follow, Graph, TraceRequest};
use lineage_report::trace::TraceReport;
use lineage_report::{Format, Graphviz, Report};
use lineage_store::Excerpt;

use crate::shop::Shop;

fn traced(graph: &Graph, request: &TraceRequest) -> Option<String> {
    let (trace, graphviz, mut out) =
        (&graph.trace(request).ok()?, &Graphviz::default(), Vec::new());
    let report = TraceReport { lineage: graph.lineage(), trace, graphviz, is_whole: false };
    [Format::Text, Format::Json].into_iter().for_each(|it| report.write(it, &mut out).unwrap());
    String::from_utf8(out).ok()
}

/// Each node is asked for by one of its names, in one of the ways to trace.
fn requests(lineage: &Lineage) -> impl Iterator<Item = TraceRequest> {
    let asked = lineage.node_ids().flat_map(|node| [(node, false), (node, true)]);
    asked.enumerate().map(|(turn, (node, has_column))| {
        let info = &lineage.node(node).info;
        let table = info.relation.as_ref().map_or(info.name.to_uppercase(), |it| it.to_string());
        let name =
            [&info.name, &info.label, &info.id, &table, &info.fqn.join(".")][turn % 5].clone();
        let column = lineage.columns_of(node).nth(turn % 2 + turn % 3).filter(|_| has_column);
        TraceRequest {
            select: vec![
                ["_", "_+", "+_", "+_+", "1+_+2", "_+0", "_+1"][turn % 7].replace('_', &name),
            ],
            columns: Vec::from_iter(column.map(|it| lineage.column_path(it))),
            follow: [Follow::Indirect, Follow::Rows, Follow::Direct][turn % 3],
            ..TraceRequest::default()
        }
    })
}

/// It gives how many traces the index answered.
fn compare(shop: &Shop) -> usize {
    let snapshot = shop.store.latest().unwrap().unwrap();
    let whole = snapshot.lineage().unwrap();
    snapshot.index_graph(&whole);
    let (graph, mut answered) = (Graph::new(&whole), 0);
    for request in requests(&whole) {
        let Some(parts) = request.neighbourhoods() else { continue };
        let Excerpt::Found(part) = snapshot.excerpt(&parts, usize::MAX) else {
            panic!("{request:?}")
        };
        let own = traced(&Graph::new(&part), &request);
        assert_eq!(own, traced(&graph, &request), "{request:?}");
        answered += usize::from(own.is_some());
    }
    answered
}

#[test]
fn the_demo_s_traces_are_the_same() {
    assert!(compare(&Shop::demo()) > 100);
}

#[test]
fn only_what_has_no_parents_at_all_may_read_any_table() {
    let shop = Shop::new(
        "create table a (x int); create table b (x int); create table c (x int);
        create view unread as select x from a join b on ) nonsense;
        create view lost as select ) nonsense;
        create view later as select x from unread;
        create view clean as select x from c;",
    );
    assert!(compare(&shop) > 8);
}
