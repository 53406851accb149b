//! All that is known of one node, with its code.

use std::collections::BTreeMap;
use std::io::{self, Write};

use lineage_change::Listing;
use lineage_core::{Dependency, Edge, NodeId};
use lineage_graph::Place;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Card, ExplorerContext, ReadFigures};
use crate::export::WireNode;
use crate::json::{self, Reference};
use crate::{Format, Report, Writer};

pub struct NodeReport<'a> {
    pub context: ExplorerContext<'a>,
    pub id: NodeId,
    pub listing: Option<&'a Listing>,
}

#[derive(Serialize, JsonSchema)]
struct NodeAnswer<'a> {
    #[serde(flatten)]
    node: WireNode<'a>,
    #[serde(flatten)]
    entry: Entry<'a>,
}

#[derive(Serialize, JsonSchema)]
struct Entry<'a> {
    card: Card<'a>,
    detail: Detail<'a>,
}

#[derive(Serialize, JsonSchema)]
struct Detail<'a> {
    description: Option<&'a str>,
    project: &'a str,
    package: &'a str,
    relation: Option<String>,
    file: Option<&'a str>,
    /// Why it may read any column of its parents.
    unknown_reason: Option<&'a str>,
    /// Absent if no job read it.
    usage: Option<ReadFigures<'a>>,
    /// By column.
    descriptions: BTreeMap<String, &'a str>,
    column_usage: BTreeMap<String, ReadFigures<'a>>,
    /// Why the node is in use, and why each column is. What is unused or unknown has no entry.
    kept: Option<String>,
    column_kept: BTreeMap<String, String>,
    code: Option<Code<'a>>,
    /// The refinements and other places that add to a LookML node.
    more_code: Vec<Code<'a>>,
    parents: Vec<Parent<'a>>,
    /// The ids of the nodes that read it, without tests.
    children: Vec<&'a str>,
    /// Every use that it makes of a column.
    uses: Vec<Use<'a>>,
    diagnostics: Vec<json::Diagnostic<'a>>,
}

/// Compiled SQL, or the part of a BI project's file that declares the node.
#[derive(Serialize, JsonSchema)]
struct Code<'a> {
    file: Option<&'a str>,
    text: &'a str,
    first_line: u32,
}

#[derive(Serialize, JsonSchema)]
struct Parent<'a> {
    id: &'a str,
    role: &'static str,
    takes_rows: bool,
}

#[derive(Serialize, JsonSchema)]
struct Use<'a> {
    from: Reference<'a>,
    /// The node's own column. Null for an auxiliary use or a mention.
    to: Option<String>,
    role: &'static str,
    subtype: Option<&'static str>,
    expression: &'a str,
    /// When it holds, if a full build does not have it.
    #[serde(skip_serializing_if = "Option::is_none")]
    condition: Option<&'a str>,
    uncertain: bool,
    /// A struct passes through whole, and each field feeds its namesake.
    fieldwise: bool,
    /// Where the expression starts and ends in the code, in bytes of UTF-8.
    span: Option<[u32; 2]>,
    /// The span is in this one of `more_code`, and not in `code`.
    #[serde(skip_serializing_if = "Option::is_none")]
    in_more_code: Option<usize>,
}

fn entry<'a>(context: ExplorerContext<'a>, id: NodeId, listing: Option<&'a Listing>) -> Entry<'a> {
    let (lineage, node) = (context.lineage(), context.lineage().node(id));
    let columns = || lineage.columns_of(id);
    let described =
        |it| Some((lineage.column_path(it), lineage.column(it).description.as_deref()?));
    let read = |it| {
        Some((lineage.column_path(it), context.reads(Place { node: id, column: Some(it) })?.into()))
    };
    let parent = |it: &Dependency| Parent {
        id: &lineage.node(it.parent).info.id,
        role: it.role.map_or("unknown", <&str>::from),
        takes_rows: it.takes_rows,
    };
    let kept = |column| {
        let (digest, place) = (context.digest?, Place { node: id, column });
        Some(crate::stale::keeper(
            lineage,
            Some(digest.window),
            place,
            digest.keepers.of(lineage, place)?,
        ))
    };
    let mut codes = listing.iter().flat_map(|it| &it.parts).map(|it| Code {
        file: it.file.as_deref(),
        text: &it.text,
        first_line: it.first_line,
    });
    let span = |at: usize| *listing?.spans.get(at)?;
    let used = |(at, edge): (usize, &'a Edge)| Use {
        from: Reference::new(lineage, Place::of_column(lineage, edge.from)),
        to: edge.to_column.map(|it| lineage.column_path(it)),
        role: edge.role.into_str(),
        subtype: edge.subtype.map(<&str>::from),
        expression: &edge.expression,
        condition: edge.condition.as_deref(),
        uncertain: edge.uncertain,
        fieldwise: edge.fieldwise,
        span: span(at).map(|(_, it)| [it.start, it.end]),
        in_more_code: span(at).and_then(|(part, _)| part.checked_sub(1)),
    };
    let children = context.graph.children(id).map(|it| it.child);
    let children = children.filter(|&it| it != id && !lineage.is_test(it));
    let detail = Detail {
        description: node.info.description.as_deref(),
        project: &node.project,
        package: &node.info.package,
        relation: node.info.relation.as_ref().map(ToString::to_string),
        file: node.info.file.as_deref(),
        unknown_reason: node.unknown_reason(),
        usage: context.reads(Place::whole(id)).map(Into::into),
        descriptions: columns().filter_map(described).collect(),
        column_usage: columns().filter_map(read).collect(),
        kept: kept(None),
        column_kept: columns()
            .filter_map(|it| Some((lineage.column_path(it), kept(Some(it))?)))
            .collect(),
        code: codes.next(),
        more_code: codes.collect(),
        parents: context.graph.parents(id).map(parent).collect(),
        children: children.map(|it| &*lineage.node(it).info.id).collect(),
        uses: context.graph.lineage().edges_into(id).iter().enumerate().map(used).collect(),
        diagnostics: node.diagnostics.iter().map(Into::into).collect(),
    };
    Entry { card: context.card(id), detail }
}

impl Report for NodeReport<'_> {
    const NAME: &'static str = "`nodes`";
    const SCHEMAS: &'static [json::Describe] = &[json::describe::<NodeAnswer>];

    fn writers() -> Vec<(Format, Writer<Self>)> {
        vec![(Format::Json, Self::write_json)]
    }

    fn json(&self) -> impl Serialize {
        let Self { context, id, listing } = *self;
        NodeAnswer { node: WireNode::new(context.graph, id), entry: entry(context, id, listing) }
    }
}

/// Writes the `card` and `detail` of each node under `nodes`, for the static site.
pub fn many(
    out: &mut dyn Write,
    context: ExplorerContext,
    nodes: &[(NodeId, Option<Listing>)],
) -> io::Result<()> {
    let entries: Vec<Entry> =
        nodes.iter().map(|(id, listing)| entry(context, *id, listing.as_ref())).collect();
    json::write_compact(out, &BTreeMap::from([("nodes", entries)]))
}
