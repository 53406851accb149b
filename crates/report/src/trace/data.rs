//! A trace for programs and spreadsheets.

use std::io::{self, Write};

use lineage_core::Lineage;
use lineage_graph::{Hop, Place, Trace, TracedNode};
use rustc_hash::{FxHashMap, FxHashSet};
use schemars::JsonSchema;
use serde::Serialize;

use crate::json::Reference;
use crate::table::Csv;

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Trace")]
pub(super) struct WireTrace<'a> {
    nodes: Vec<WireNode<'a>>,
    edges: Vec<WireEdge<'a>>,
    notes: &'a [String],
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "TracedNode")]
struct WireNode<'a> {
    id: &'a str,
    kind: &'static str,
    name: &'a str,
    label: &'a str,
    status: &'static str,
    distance: u32,
    unknown: bool,
    columns: Vec<WireColumn>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "TracedColumn")]
struct WireColumn {
    name: String,
    distance: u32,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Edge")]
pub(crate) struct WireEdge<'a> {
    from: Reference<'a>,
    to: Reference<'a>,
    /// In a trace of a key, these are the keys inside the two columns.
    #[serde(skip_serializing_if = "Option::is_none")]
    from_key: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    to_key: Option<&'a str>,
    role: &'static str,
    subtype: Option<&'static str>,
    expression: Option<&'a str>,
    /// When it holds, such as `is_incremental()`, if a full build does not have it.
    #[serde(skip_serializing_if = "Option::is_none")]
    condition: Option<&'a str>,
    uncertain: bool,
    distance: u32,
    reason: Option<&'a str>,
}

impl<'a> WireNode<'a> {
    fn new(lineage: &'a Lineage, traced: &TracedNode) -> Self {
        let node = lineage.node(traced.node);
        let column = |&(id, distance)| WireColumn { name: lineage.column_path(id), distance };
        Self {
            id: &node.info.id,
            kind: node.info.kind.into_str(),
            name: &node.info.name,
            label: &node.info.label,
            status: node.status.into_str(),
            distance: traced.distance,
            unknown: traced.unknown,
            columns: traced.columns.iter().map(column).collect(),
        }
    }
}

/// The node and each of its traced columns, with their distances.
fn places(
    &TracedNode { node, distance, ref columns, .. }: &TracedNode,
) -> impl Iterator<Item = (Place, u32)> {
    let columns = columns.iter().map(move |&(id, far)| (Place { node, column: Some(id) }, far));
    [(Place::whole(node), distance)].into_iter().chain(columns)
}

pub(crate) fn edges<'a>(
    lineage: &'a Lineage,
    trace: &'a Trace,
) -> impl Iterator<Item = WireEdge<'a>> {
    let distances = FxHashMap::from_iter(trace.nodes.iter().flat_map(places));
    trace.hops.iter().map(move |hop: &Hop| WireEdge {
        from: Reference::new(lineage, hop.from),
        to: Reference::new(lineage, hop.to),
        from_key: hop.key(0),
        to_key: hop.key(1),
        role: hop.role_name(),
        subtype: hop.subtype.map(<&str>::from),
        expression: hop.expression.as_deref(),
        condition: hop.condition.as_deref(),
        uncertain: hop.uncertain,
        distance: distances.get(&hop.from).max(distances.get(&hop.to)).copied().unwrap_or_default(),
        reason: hop.unknown_reason(lineage),
    })
}

pub(super) fn json<'a>(lineage: &'a Lineage, trace: &'a Trace) -> WireTrace<'a> {
    let nodes = trace.nodes.iter().map(|traced| WireNode::new(lineage, traced)).collect();
    WireTrace { nodes, edges: edges(lineage, trace).collect(), notes: &trace.notes }
}

/// A row for each edge, then one for each column or node that no edge touches.
pub(super) fn csv(out: &mut dyn Write, lineage: &Lineage, trace: &Trace) -> io::Result<()> {
    let headings = "from_id from_column to_id to_column role subtype expression uncertain distance reason condition from_key to_key";
    let mut csv = Csv::new(out, headings)?;
    for edge in edges(lineage, trace) {
        csv.row(&[
            edge.from.id,
            edge.from.column.as_deref().unwrap_or_default(),
            edge.to.id,
            edge.to.column.as_deref().unwrap_or_default(),
            edge.role,
            edge.subtype.unwrap_or_default(),
            edge.expression.unwrap_or_default(),
            &edge.uncertain.to_string(),
            &edge.distance.to_string(),
            edge.reason.unwrap_or_default(),
            edge.condition.unwrap_or_default(),
            edge.from_key.unwrap_or_default(),
            edge.to_key.unwrap_or_default(),
        ])?;
    }
    let touched = FxHashSet::from_iter(trace.hops.iter().flat_map(|hop| [hop.from, hop.to]));
    // A node that has traced columns is listed by those, and not as a whole.
    let listed =
        trace.nodes.iter().flat_map(|it| places(it).skip(usize::from(!it.columns.is_empty())));
    for (place, distance) in listed.filter(|(place, _)| !touched.contains(place)) {
        let Reference { id, column } = Reference::new(lineage, place);
        let (column, distance) = (column.unwrap_or_default(), distance.to_string());
        csv.row(&["", "", id, &column, "", "", "", "", &distance])?;
    }
    csv.finish()
}
