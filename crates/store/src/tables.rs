//! The columns of the graph's tables. Once released, a column is never renamed, retyped or removed.

use lineage_core::{
    Column, Definition, Dependency, Diagnostic, Edge, Excerpt, KeptColumn, Lineage, Node, NodeId,
    NodeInfo, Span, TableName, Templates,
};
use parquet::basic::{Compression, ZstdLevel};
use rayon::prelude::*;

use crate::columnar::{Batch, BatchBuilder, DecodeError, Table, table};

pub(crate) struct Nodes;
pub(crate) struct Diagnostics;
pub(crate) struct Definitions;

impl Table for Nodes {
    const NAME: &'static str = "nodes";
    type Row = Node;

    fn encode(batch: &mut BatchBuilder<'_, Node>) -> Result<(), DecodeError> {
        batch.position("node_id");
        batch.text("unique_id", |node| &node.info.id);
        batch.shared_text("kind", |node| Some(node.info.kind.into_str()));
        batch.text("name", |node| &node.info.name);
        batch.text("label", |node| &node.info.label);
        batch.shared_text("project", |node| Some(&node.project));
        batch.shared_text("package", |node| Some(&node.info.package));
        batch.list("fqn", |node| Some(&node.info.fqn));
        batch.list("relation", |node| node.info.relation.as_ref().map(TableName::parts));
        batch.list("aliases", |node| Some(node.info.aliases.iter().map(TableName::dotted)));
        batch.shared_text("file", |node| node.info.file.as_ref());
        batch.shared_text("materialized", |node| node.info.materialized.as_ref());
        batch.shared_text("description", |node| node.info.description.as_ref());
        batch.shared_text("owner", |node| node.info.owner.as_ref());
        batch.shared_text("group_name", |node| node.info.group.as_ref());
        batch.list("tags", |node| Some(&node.info.tags));
        batch.big_number("stored_bytes", |node| node.info.stored_bytes);
        batch.shared_text("status", |node| Some(node.status.into_str()));
        batch.number("columns_start", |node| node.columns.start);
        batch.number("columns_end", |node| node.columns.end);
        batch.flag("columns_complete", |node| node.columns_complete);
        batch.shared_text("render_status", |node| node.render_status.map(<&str>::from));
        batch.shared_text("render_difference", |node| node.render_difference.as_ref());
        Ok(())
    }

    fn decode(batch: &Batch, nodes: &mut Vec<Node>) -> Result<(), DecodeError> {
        let id = batch.text("unique_id")?;
        let kind = batch.word("kind")?;
        let name = batch.text("name")?;
        let label = batch.text("label")?;
        let project = batch.shared_text("project")?;
        let package = batch.shared_text("package")?;
        let fqn = batch.list("fqn")?;
        let relation = batch.list("relation")?;
        let aliases = batch.has("aliases").then(|| batch.list("aliases")).transpose()?;
        let aliases = |row| aliases.iter().filter_map(move |list| list(row)).flatten();
        let file = batch.shared_text("file")?;
        let materialized = batch.shared_text("materialized")?;
        let description = batch.shared_text("description")?;
        let owner = batch.shared_text("owner")?;
        let group = batch.shared_text("group_name")?;
        let tags = batch.list("tags")?;
        let stored_bytes = batch.big_number("stored_bytes")?;
        let status = batch.word("status")?;
        let columns_start = batch.number("columns_start")?;
        let columns_end = batch.number("columns_end")?;
        let columns_complete = batch.flag("columns_complete")?;
        let is_rendered = batch.has("render_status");
        let render_status =
            is_rendered.then(|| batch.optional_word("render_status")).transpose()?;
        let difference = is_rendered.then(|| batch.shared_text("render_difference")).transpose()?;
        for row in batch.rows() {
            nodes.push(Node {
                info: NodeInfo {
                    id: id(row).into(),
                    kind: kind(row)?,
                    name: name(row).into(),
                    label: label(row).into(),
                    package: package(row).unwrap_or_default(),
                    fqn: fqn(row).unwrap_or_default(),
                    relation: relation(row).map(TableName::new),
                    aliases: aliases(row).map(|it| TableName::from_dotted(&it)).collect(),
                    file: file(row),
                    materialized: materialized(row),
                    description: description(row),
                    owner: owner(row),
                    group: group(row),
                    tags: tags(row).unwrap_or_default(),
                    stored_bytes: stored_bytes(row),
                }
                .into(),
                project: project(row).unwrap_or_default(),
                status: status(row)?,
                columns: columns_start(row)..columns_end(row),
                columns_complete: columns_complete(row),
                render_status: render_status.as_ref().and_then(|it| it(row)),
                render_difference: difference.as_ref().and_then(|it| it(row)),
                diagnostics: Vec::new(),
            });
        }
        Ok(())
    }
}

table!(Columns = "columns" of Column numbered as "column_id" {
    node: Number("node_id"),
    parent: Number("parent_column_id"),
    name: Shared("name"),
    data_type: Shared("data_type"),
    description: Shared("description"),
    tags: List("tags"),
    inferred: Flag("inferred"),
    array_depth: Number("array_depth"),
    is_scalar: Flag("is_scalar"),
});

table!(Edges = "edges" of Edge {
    from: Number("from_column_id"),
    to_node: Number("to_node_id"),
    to_column: Number("to_column_id"),
    role: Word("role"),
    subtype: OptionalWord("subtype"),
    mask: Word("mask"),
    fieldwise: Flag("fieldwise"),
    key_flow: AddedWord("key_flow"),
    uncertain: Flag("uncertain"),
    span: Bounds("span_start", "span_end"),
    expression: Shared("expression"),
    condition: AddedText("condition"),
});

table!(Dependencies = "dependencies" of Dependency {
    parent: Number("parent_node_id"),
    child: Number("child_node_id"),
    role: OptionalWord("role"),
    takes_rows: Flag("takes_rows"),
    is_declared: Flag("declared"),
});

table!(KeptColumns = "holds" of KeptColumn {
    node: Number("node_id"),
    column: Number("column_id"),
    reason: Word("reason"),
});

impl Diagnostics {
    pub fn rows_of(lineage: &Lineage) -> Vec<(NodeId, Diagnostic)> {
        let of_node = |id| lineage.node(id).diagnostics.iter().map(move |each| (id, each.clone()));
        lineage.node_ids().flat_map(of_node).collect()
    }
}

impl Table for Diagnostics {
    const NAME: &'static str = "diagnostics";
    type Row = (NodeId, Diagnostic);

    fn encode(batch: &mut BatchBuilder<'_, Self::Row>) -> Result<(), DecodeError> {
        fn excerpt((_, diagnostic): &(NodeId, Diagnostic)) -> Option<&Excerpt> {
            diagnostic.excerpt.as_ref()
        }
        batch.number("node_id", |(node, _)| node.0);
        batch.shared_text("code", |(_, diagnostic)| Some(diagnostic.code.into_str()));
        batch
            .shared_text("severity", |(_, diagnostic)| Some(diagnostic.code.severity().into_str()));
        batch.shared_text("message", |(_, diagnostic)| Some(&diagnostic.message));
        batch.shared_text("file", |(_, diagnostic)| diagnostic.file.as_ref());
        batch.optional_number("line_number", |row| Some(excerpt(row)?.line));
        batch.optional_number("column_number", |row| Some(excerpt(row)?.column));
        batch.shared_text("excerpt", |row| Some(&excerpt(row)?.text));
        batch.optional_number("highlight_start", |row| Some(excerpt(row)?.highlight.start));
        batch.optional_number("highlight_end", |row| Some(excerpt(row)?.highlight.end));
        Ok(())
    }

    fn decode(batch: &Batch, diagnostics: &mut Vec<Self::Row>) -> Result<(), DecodeError> {
        let node = batch.number("node_id")?;
        let code = batch.word("code")?;
        let message = batch.shared_text("message")?;
        let file = batch.shared_text("file")?;
        let line = batch.optional_number("line_number")?;
        let column = batch.optional_number("column_number")?;
        let text = batch.shared_text("excerpt")?;
        let start = batch.optional_number("highlight_start")?;
        let end = batch.optional_number("highlight_end")?;
        let excerpt = |row| {
            let highlight = Span { start: start(row)?, end: end(row)? };
            Some(Excerpt { line: line(row)?, column: column(row)?, text: text(row)?, highlight })
        };
        for row in batch.rows() {
            let diagnostic = Diagnostic {
                code: code(row)?,
                message: message(row).unwrap_or_default(),
                file: file(row),
                excerpt: excerpt(row),
            };
            diagnostics.push((NodeId(node(row)), diagnostic));
        }
        Ok(())
    }
}

/// A definition is deeply nested and only ever read whole, so it is one JSON value.
impl Table for Definitions {
    const NAME: &'static str = "definitions";
    /// Few, since a query that wants one definition unpacks its whole group.
    const ROWS_PER_GROUP: usize = 128;
    type Row = Definition;

    /// These are most of a store's bytes.
    fn compression() -> Compression {
        Compression::ZSTD(ZstdLevel::default())
    }

    fn encode(batch: &mut BatchBuilder<'_, Definition>) -> Result<(), DecodeError> {
        let json: Result<Vec<_>, _> = batch.rows().iter().map(serde_json::to_string).collect();
        batch.text("unique_id", |definition| &definition.info.id);
        batch.texts("definition", json?);
        Ok(())
    }

    fn decode(batch: &Batch, definitions: &mut Vec<Definition>) -> Result<(), DecodeError> {
        let json = batch.text("definition")?;
        let parsed = batch.rows().into_par_iter().map(|row| serde_json::from_str(json(row)));
        definitions.append(&mut parsed.collect::<Result<_, _>>()?);
        Ok(())
    }
}

/// A project's macros and vars, as one JSON value.
pub(crate) struct ProjectTemplates;

impl Table for ProjectTemplates {
    const NAME: &'static str = "templates";
    type Row = Templates;

    fn compression() -> Compression {
        Definitions::compression()
    }

    fn encode(batch: &mut BatchBuilder<'_, Templates>) -> Result<(), DecodeError> {
        let json: Result<Vec<_>, _> = batch.rows().iter().map(serde_json::to_string).collect();
        batch.texts("templates", json?);
        Ok(())
    }

    fn decode(batch: &Batch, all: &mut Vec<Templates>) -> Result<(), DecodeError> {
        let json = batch.text("templates")?;
        for row in batch.rows() {
            all.push(serde_json::from_str(json(row))?);
        }
        Ok(())
    }
}
