//! The BI tools' own words for the neutral model, which is all that the reports know.

use itertools::Itertools;
use lineage_core::{BiTool, Lineage, Node, NodeKind};

/// The one tool that a graph has content of, unless it has several or none.
fn only_tool(lineage: &Lineage) -> Option<BiTool> {
    lineage.nodes().filter_map(Node::bi_tool).all_equal_value().ok()
}

/// What a heading calls the graph's tools.
pub fn tools(lineage: &Lineage) -> &'static str {
    only_tool(lineage).map_or("BI tools", BiTool::name)
}

/// Their word for a chart that is saved by itself, outside a dashboard.
pub(crate) fn chart(lineage: &Lineage) -> &'static str {
    only_tool(lineage).map_or("chart", |it| it.noun(NodeKind::Chart))
}

/// What a sentence calls a node of a BI tool, or a part of it such as a dataset's field.
pub(crate) fn noun(node: &Node, is_part: bool) -> &'static str {
    match (node.info.kind, is_part) {
        (NodeKind::Dataset, true) => "field",
        (NodeKind::Dashboard, true) => "tile",
        (kind, _) => node.bi_tool().map_or(kind.into_str(), |it| it.noun(kind)),
    }
}

/// What a list of mixed nodes calls one: "model", or "Tableau sheet".
pub(crate) fn full_noun(node: &Node) -> String {
    let noun = crate::wording::spoken(noun(node, false));
    node.bi_tool().map_or(noun.clone(), |tool| format!("{} {noun}", tool.name()))
}

/// What a count calls a node. A dataset has its tool too, since "view" and "table" mean much else.
pub(crate) fn counted_noun(tool: Option<BiTool>, kind: NodeKind, is_part: bool) -> String {
    match (tool, kind) {
        (Some(tool), NodeKind::Dataset) => {
            format!("{} {}", tool.name(), if is_part { "field" } else { tool.noun(kind) })
        }
        (Some(tool), NodeKind::Chart | NodeKind::DerivedTable) => tool.noun(kind).into(),
        _ => crate::wording::spoken(kind.into_str()),
    }
}

/// The title of the dashboard that a tool's logged query gives this id for.
pub(crate) fn logged_title<'a>(lineage: &'a Lineage, tool: &str, id: &str) -> Option<&'a str> {
    let key = tool.replace([' ', '-'], "_").replace("powerbi", "power_bi");
    let looker =
        (key == BiTool::Looker.key()).then(|| lineage.find_node(&format!("dashboard.{id}")));
    let has_id = |it: &&Node| {
        it.info.kind == NodeKind::Dashboard
            && it.info.aliases.iter().any(|it| it.parts() == [&*key, id])
    };
    let found = || lineage.nodes().find(has_id);
    Some(&looker.flatten().map(|it| lineage.node(it)).or_else(found)?.info.name)
}

/// Whether people open this file. What Looker's API gave has no line that anyone could edit.
pub(crate) fn is_source_file(node: &Node, file: &str) -> bool {
    let file = file.to_lowercase();
    node.bi_tool() != Some(BiTool::Looker) || file.ends_with(".lkml") || file.ends_with(".lookml")
}
