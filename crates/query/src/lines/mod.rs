//! The line of its own file that defines each finding. It is found when asked for, so that it is
//! a line of the file as it is now, and no line is given where that cannot be told.

mod declared;
mod outputs;

use std::cell::LazyCell;
use std::collections::BTreeMap;

use lineage_analysis::stale::Finding;
use lineage_change::origins;
use lineage_core::{
    Code, ColumnId, InputFile, Lineage, NodeId, NodeKind, ProjectKind, Span, cancel, text,
};
use lineage_edit::FileState;
use lineage_graph::Place;
use rayon::prelude::*;

use crate::{Error, Session};
use outputs::Outputs;

pub(crate) fn add_lines<'f, 'g: 'f>(
    session: &Session,
    findings: impl Iterator<Item = &'f mut Finding<'g>>,
) -> Result<(), Error> {
    let mut by_file: BTreeMap<_, Vec<&mut Finding>> = BTreeMap::new();
    for finding in findings.filter(|it| it.declaration.is_none()) {
        let node = session.lineage().node(finding.place.node);
        if let Some(file) = node.info.file.as_deref() {
            by_file.entry((&node.project, file)).or_default().push(finding);
        }
    }
    let nodes = by_file.values().flatten().map(|it| it.place.node);
    let nodes = nodes.filter(|&it| session.lineage().node(it).info.kind != NodeKind::Source);
    session.workspace.load(nodes).map_err(lineage_analysis::AnalysisError::Load)?;
    cancel::checkpoint();
    by_file.into_par_iter().for_each(|((_, file), mut findings)| {
        findings.sort_by_key(|it| it.place.node);
        in_file(session, file, &mut findings);
    });
    Ok(())
}

/// The findings are of one project's file, and those of a node follow each other.
fn in_file(session: &Session, file: &str, findings: &mut [&mut Finding]) {
    let (lineage, workspace) = (session.lineage(), &session.workspace);
    let Some(project) = findings.first().and_then(|it| workspace.project(it.place.node)) else {
        return;
    };
    let read = |node: NodeId| {
        let file = lineage.node(node).path_in_project(file);
        let bytes = std::fs::read(session.options.checkout.path(project, &file)?).ok()?;
        Some(text::with_line_feeds(text::decode(bytes)))
    };
    let is_dbt = project.kind == ProjectKind::Dbt;
    // A deeper folder may have a file of the same name.
    let inputs = project.inputs.iter().filter(|it| !is_dbt && it.path.ends_with(file));
    let has_changed =
        inputs.min_by_key(|it| it.path.iter().count()).is_some_and(InputFile::has_changed);
    let mut declared = None;
    for own in findings.chunk_by_mut(|a, b| a.place.node == b.place.node) {
        let node = own[0].place.node;
        let origin = is_dbt.then(|| origins(workspace, &session.options.checkout, node).pop());
        match (workspace.code(node), origin.flatten()) {
            (_, Some(origin)) if origin.state == FileState::Changed => {}
            (Some(code), Some(origin)) => {
                let line_of = |span: Span, name: &str| {
                    origin.map.covers(span.start).then(|| origin.place(span, name).line())?
                };
                in_sql(session, code, origin.at(origin.region).line(), line_of, own);
            }
            (Some(code), None) if !is_dbt && !has_changed => {
                let first = code.pieces.iter().find(|it| it.file.as_deref() == Some(file));
                let line_of = |span: Span, _: &str| line_in_plain_sql(code, file, span);
                in_sql(session, code, first.map(|it| it.lines_before + 1), line_of, own);
            }
            // A seed's columns are named in its first row.
            _ if lineage.node(node).info.kind == NodeKind::Seed => {
                own.iter_mut().for_each(|it| it.line = Some(1));
            }
            _ => {
                let open = || Some(declared::File::new(file, read(node)?, project.dialect));
                if let Some(declared) = declared.get_or_insert_with(open) {
                    declared.add_lines(lineage, own);
                }
            }
        }
    }
}

/// The findings are of one node. `line_of` leads a name in its SQL back to its file.
fn in_sql(
    session: &Session,
    code: &Code,
    first_line: Option<u32>,
    line_of: impl Fn(Span, &str) -> Option<u32>,
    findings: &mut [&mut Finding],
) {
    let (lineage, node) = (session.lineage(), findings[0].place.node);
    let pasted =
        Vec::from_iter(code.bindings.iter().filter(|it| it.inlined).map(|it| it.name.table()));
    let table = lineage.node(node).info.relation.as_ref().map_or("", |it| it.table());
    let outputs =
        LazyCell::new(|| Outputs::new(&code.sql, session.workspace.dialect(node), table, &pasted));
    let line = |column: ColumnId| {
        let comes_from = |table: &str| feeds(session, code, table, column);
        line_of(outputs.find(&path_of(lineage, column), comes_from)?, &lineage.column(column).name)
    };
    for finding in findings {
        finding.line = finding.place.column.and_then(line).or(first_line);
    }
}

/// It does not open the file, which may be a dump of thousands of tables.
fn line_in_plain_sql(code: &Code, file: &str, span: Span) -> Option<u32> {
    let piece = code.pieces.iter().rfind(|it| it.offset <= span.start)?;
    let before = code.sql.get(piece.offset as usize..span.start as usize)?;
    let line = piece.lines_before + before.matches('\n').count() as u32 + 1;
    (piece.file.as_deref() == Some(file)).then_some(line)
}

/// Whether the table that the SQL calls by this name is a source of the column.
fn feeds(session: &Session, code: &Code, table: &str, column: ColumnId) -> bool {
    let lineage = session.lineage();
    session.graph().sources_of(column).iter().any(|source| {
        let info = &lineage.node(Place::of_column(lineage, source.from).node).info;
        let bound = code.bindings.iter().filter(|it| it.node == info.id).map(|it| &it.name);
        bound.chain(&info.relation).any(|it| text::eq_ignore_case(it.table(), table))
    })
}

/// The names from the outermost struct to the column itself.
fn path_of(lineage: &Lineage, column: ColumnId) -> Vec<&str> {
    let outwards = std::iter::successors(Some(column), |&it| lineage.column(it).parent);
    let mut path = Vec::from_iter(outwards.map(|it| &*lineage.column(it).name));
    path.reverse();
    path
}
