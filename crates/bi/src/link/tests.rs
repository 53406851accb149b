//! Links models that are built by hand, with no tool.

use lineage_core::usage::Time;
use lineage_core::{
    BreakageCause, Dialect, NodeInfo, NodeKind, Project, ProjectKind, Role, Span, Status, Subtype,
    TableName,
};
use lineage_sql::{Name, ResolvedNode};

use super::{Findings, LinkedNode, link};
use crate::link_error::Line;
use crate::model::*;
use crate::warehouse::{Context, LinkOptions, Warehouse};

/// The node of the table `orders`, and those of the first two datasets.
const TABLE: usize = 0;
const ORDERS: usize = 1;
const SALES: usize = 2;

struct OneTable(NodeInfo, [ResolvedNode; 1]);

impl Warehouse for OneTable {
    fn nodes(&self) -> &[ResolvedNode] {
        &self.1
    }

    fn info(&self, _: usize) -> &NodeInfo {
        &self.0
    }

    fn dialect(&self, _: usize) -> Dialect {
        Dialect::Postgres
    }

    fn tables_called(&self, name: &TableName) -> Vec<usize> {
        Vec::from_iter((name.table() == "orders").then_some(TABLE))
    }

    fn tables_named_in(&self, _: &str) -> Vec<usize> {
        Vec::new()
    }
}

fn line(number: u32) -> Line {
    Line { file: 0, number }
}

fn node(kind: NodeKind, name: &str) -> Node {
    let info = NodeInfo { id: name.into(), kind, name: name.into(), ..NodeInfo::default() };
    let parts = vec![Part { title: format!("`{name}`"), ..Part::default() }];
    Node { parts, ..Node::new(info, name, line(1)) }
}

/// Each field is the table's column of the same name.
fn orders() -> Dataset {
    let mut node = node(NodeKind::Dataset, "orders");
    let fields = ["amount", "region"].map(|name| {
        let (part, uses) =
            (node.parts.len(), vec![node.use_of(TABLE, Name::new(name), Span::default())]);
        node.parts.push(Part { title: format!("`orders.{name}`"), ..Part::default() });
        Field { name: name.into(), uses, part, ..Field::default() }
    });
    Dataset { node, fields: fields.into(), joins: Vec::new(), is_complete: true }
}

/// It offers the fields of `orders`, but for `region`.
fn sales() -> Dataset {
    let left_out = std::sync::Arc::new(["region".to_owned()].into_iter().collect());
    let joins = vec![Join { alias: "o".into(), dataset: Some(0), left_out, part: 0 }];
    Dataset { node: node(NodeKind::Explore, "sales"), fields: Vec::new(), joins, is_complete: true }
}

fn chart(title: &str, dataset: usize, join: Option<usize>, field: &str) -> Chart {
    let target =
        Target { field: Some(FieldName { dataset, join, name: field.into() }), error: None };
    let used = FieldUse {
        name: format!("orders.{field}"),
        key: "metrics".into(),
        role: Role::Direct,
        subtype: Subtype::Filter,
        line: line(7),
        is_sure: true,
        targets: vec![target],
    };
    let query = Query { datasets: vec![dataset], fields: vec![used], ..Query::default() };
    Chart { title: title.into(), queries: vec![query], ..Chart::default() }
}

fn linked(datasets: Vec<Dataset>, charts: Vec<Chart>) -> (Vec<LinkedNode>, Findings) {
    let dashboards = vec![Dashboard { node: node(NodeKind::Dashboard, "sales"), charts }];
    let files =
        vec![File { project: 0, package: "shop".into(), path: "shop.yaml".into(), text: "" }];
    let model = Model { files, datasets, dashboards, file_nodes: Vec::new() };
    let (inputs, definitions) = Default::default();
    let (name, kind, dialect) = ("bi".into(), ProjectKind::Sql, Dialect::Postgres);
    let projects =
        [Project { name, kind, dialect, inputs, definitions, is_partial: false, templates: None }];
    let (warehouse, options) =
        (OneTable(NodeInfo::default(), Default::default()), LinkOptions::default());
    let mut findings = Findings::default();
    (link(model, &Context::new(&warehouse, &projects, &options), &mut findings), findings)
}

/// Each as `column <- parent's number.column`.
fn edges(LinkedNode { resolved, .. }: &LinkedNode) -> Vec<String> {
    let uses = resolved.tree.columns.iter().flat_map(|it| it.uses.iter().map(move |own| (it, own)));
    let parent = |table: usize| resolved.tables[table].key.unwrap();
    uses.map(|(to, from)| format!("{} <- {}.{}", to.name, parent(from.table), from.path[0]))
        .collect()
}

fn reasons(findings: &Findings) -> Vec<&str> {
    findings.breakages.iter().map(|it| &*it.reason).collect()
}

#[test]
fn a_column_reaches_charts_through_a_field_and_a_join() {
    let charts = vec![chart("Total", 1, Some(0), "amount"), chart("Total", 0, None, "region")];
    let (nodes, findings) = linked(vec![orders(), sales()], charts);
    assert_eq!(edges(&nodes[0]), ["amount <- 0.amount", "region <- 0.region"]);
    assert_eq!(edges(&nodes[1]), ["o.amount <- 1.amount"]);
    assert_eq!(edges(&nodes[2]), ["Total <- 2.o.amount", "Total (2) <- 1.region"]);
    let ids = Vec::from_iter(nodes.iter().map(|it| &it.definition.info.id));
    assert_eq!(ids, ["orders", "sales", "sales@shop"]);
    assert!(findings.breakages.is_empty());
}

#[test]
fn a_broken_field_breaks_only_the_charts_that_use_it() {
    let mut orders = orders();
    orders.node.parts[1].note(line(3).error(BreakageCause::MissingColumn, "its column is gone"));
    let charts = vec![chart("Total", 1, Some(0), "amount"), chart("Map", 0, None, "region")];
    let (_, findings) = linked(vec![orders, sales()], charts);
    assert_eq!(
        reasons(&findings),
        ["its column is gone", "it uses `orders.amount`, which is broken"]
    );
    let chart = &findings.breakages[1];
    assert_eq!((chart.part.as_deref(), &*chart.file, chart.line), (Some("Total"), "shop.yaml", 7));
}

#[test]
fn a_missing_field_breaks_a_chart_only_if_all_fields_are_known() {
    let (_, findings) = linked(vec![orders()], vec![chart("Total", 0, None, "amounts")]);
    assert_eq!(reasons(&findings), ["`orders` has no field `amounts`"]);
    assert_eq!(findings.breakages[0].suggestion.as_deref(), Some("amount"));

    let incomplete = Dataset { is_complete: false, ..orders() };
    let (nodes, findings) = linked(vec![incomplete], vec![chart("Total", 0, None, "amounts")]);
    assert!(findings.breakages[0].cause.is_unknown());
    let dashboard = &nodes[1].resolved;
    assert_eq!((dashboard.status, &dashboard.guessed_parents[..]), (Status::Partial, &[TABLE][..]));
}

#[test]
fn fields_that_are_made_of_each_other_are_circular() {
    let mut orders = orders();
    for (own, part) in [(1, 2), (2, 1)] {
        orders.node.parts[own].needs.push(Need {
            node: ORDERS,
            part,
            line: line(2),
            is_pasted: true,
        });
    }
    let (nodes, findings) = linked(vec![orders], Vec::new());
    assert_eq!(reasons(&findings)[0], "it refers to itself, through `orders.region`");
    assert_eq!(nodes[0].resolved.diagnostics.len(), 2);
}

#[test]
fn visits_are_recorded_for_a_node_and_for_the_fields_that_it_offers() {
    let mut sales = sales();
    let fields = vec![("o.amount".into(), Time(20)), ("o.region".into(), Time(30))];
    sales.node.visits = Some(Visits { last: Some(Time(30)), fields, span: (Time(10), Time(40)) });
    let (_, findings) = linked(vec![orders(), sales], Vec::new());
    let visits =
        findings.visits.iter().map(|it| (it.node.0 as usize, it.column.map(|it| it.0), it.last));
    assert_eq!(
        Vec::from_iter(visits),
        [(SALES, None, Some(Time(30))), (SALES, Some(0), Some(Time(20)))]
    );
}
