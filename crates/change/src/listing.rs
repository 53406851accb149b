//! A node's code as it is shown, with the place of each of its edges.

use std::ops::Range;

use itertools::Itertools;
use lineage_core::{Declaration, Edge, NodeId, NodeKind, Span};
use lineage_engine::Workspace;
use rustc_hash::FxHashMap;

use crate::ChangeError;

pub struct Listing {
    /// The first declares the node, and any others add to it.
    pub parts: Vec<Excerpt>,
    /// For each edge into the node, in order, with a position in `parts`.
    pub spans: Vec<Option<(usize, Span)>>,
}

pub struct Excerpt {
    pub file: Option<String>,
    pub text: String,
    pub first_line: u32,
}

/// The files of BI tools that people write.
#[derive(Default)]
struct Files<'a> {
    /// By project and path, each with what it declares.
    texts: FxHashMap<(&'a str, &'a str), (&'a str, Vec<&'a Declaration>)>,
    /// The file and line of each `view: +NAME` and the like, by project, keyword and name.
    refinements: FxHashMap<[&'a str; 3], Vec<(&'a str, u32)>>,
}

/// Nothing for a node with no code that we can show, such as a source.
pub fn listings(
    workspace: &Workspace,
    nodes: &[NodeId],
) -> Result<Vec<(NodeId, Option<Listing>)>, ChangeError> {
    workspace.load(nodes.iter().copied())?;
    let lineage = workspace.lineage();
    let is_bi = |node: NodeId| lineage.node(node).info.kind.is_bi();
    let projects =
        if nodes.iter().any(|&it| is_bi(it)) { workspace.bi_projects()? } else { Vec::new() };
    let mut files = Files::default();
    for project in &projects {
        for file in
            project.definitions.iter().filter(|_| !project.kind.bi_file_endings().is_empty())
        {
            // Dashboards and pulled content are kept as JSON of our own, which nobody wrote.
            if let Some(text) = file.document().filter(|it| !it.starts_with('{')) {
                files.add(&project.name, &file.info.id, text);
            }
        }
    }
    for declared in lineage.declarations().filter(|_| !projects.is_empty()) {
        let key = (&*lineage.node(declared.node).project, &*declared.file);
        files.texts.entry(key).and_modify(|(_, all)| all.push(declared));
    }
    let listing = |node| {
        if is_bi(node) { bi_listing(workspace, node, &files) } else { sql_listing(workspace, node) }
    };
    Ok(nodes.iter().map(|&node| (node, listing(node))).collect())
}

impl<'a> Files<'a> {
    fn add(&mut self, project: &'a str, path: &'a str, text: &'a str) {
        self.texts.insert((project, path), (text, Vec::new()));
        for (line, number) in text.lines().zip(1..) {
            let Some((keyword, rest)) = line.split_once(':') else { continue };
            let name =
                rest.trim_start().strip_prefix('+').and_then(|it| it.split([' ', '{']).next());
            if let Some(name) = name {
                self.refinements
                    .entry([project, keyword.trim(), name])
                    .or_default()
                    .push((path, number));
            }
        }
    }
}

fn sql_listing(workspace: &Workspace, node: NodeId) -> Option<Listing> {
    let (sql, lineage) = (&workspace.code(node)?.sql, workspace.lineage());
    let span = |edge: &Edge| (!edge.span.of(sql).is_empty()).then_some((0, edge.span));
    let whole = Excerpt {
        file: lineage.node(node).info.file.clone(),
        text: sql.to_string(),
        first_line: 1,
    };
    Some(Listing { parts: vec![whole], spans: lineage.edges_into(node).iter().map(span).collect() })
}

/// The lines of the outermost block that a line is in.
fn block_around(text: &str, line: u32) -> Range<u32> {
    let starts = text
        .lines()
        .zip(1..)
        .filter(|(it, _)| it.starts_with(|first: char| first.is_alphabetic() || first == '-'));
    let (before, after): (Vec<u32>, Vec<u32>) = starts.map(|it| it.1).partition(|&it| it <= line);
    before.last().copied().unwrap_or(1)..after.first().copied().unwrap_or(u32::MAX)
}

/// From the node's first line to where the next node of its kind starts, and then each other block
/// that refines it, or has one of its fields or faults.
fn bi_listing(workspace: &Workspace, id: NodeId, files: &Files) -> Option<Listing> {
    let (lineage, node) = (workspace.lineage(), workspace.lineage().node(id));
    let (file, kind) = (node.info.file.as_deref()?, node.info.kind);
    let text_of = |file| files.texts.get(&(&*node.project, file));
    let first_line =
        lineage.declaration(id, None).filter(|it| it.file == file).map_or(1, |it| it.line);
    let follows = |it: &&&Declaration| {
        it.column.is_none() && it.line > first_line && lineage.node(it.node).info.kind == kind
    };
    let next_line =
        text_of(file)?.1.iter().filter(follows).map(|it| it.line).min().unwrap_or(u32::MAX);
    let keyword = if kind == NodeKind::DerivedTable { NodeKind::Dataset } else { kind }.into_str();
    let refinements =
        files.refinements.get(&[&*node.project, keyword, &*node.info.name]).into_iter().flatten();
    let fields = lineage.columns_of(id).filter_map(|it| lineage.declaration(id, Some(it)));
    let fields = fields.filter(|_| kind == NodeKind::Dataset).map(|it| (&*it.file, it.line));
    let faults = lineage.breakages().filter(|it| it.node == id).map(|it| (&*it.file, it.line));
    let mut blocks = vec![(file, first_line..next_line)];
    let holding = |blocks: &[(&str, Range<u32>)], file: &str, line| {
        blocks.iter().position(|it| it.0 == file && it.1.contains(&line))
    };
    for (file, line) in refinements.copied().chain(fields).chain(faults).collect_vec() {
        if holding(&blocks, file, line).is_none() {
            blocks.extend(text_of(file).map(|it| (file, block_around(it.0, line))));
        }
    }
    let excerpt = |(file, lines): &(&str, Range<u32>)| {
        let text = files.texts[&(&*node.project, *file)].0;
        let text = text[start_of(text, lines.start)..start_of(text, lines.end)].trim_end().into();
        Excerpt { file: Some((*file).into()), text, first_line: lines.start }
    };
    let parts = Vec::from_iter(blocks.iter().map(excerpt));
    let span = |edge: &Edge| {
        let declared = lineage.declaration(id, edge.to_column);
        let own = declared.and_then(|it| Some((holding(&blocks, &it.file, it.line)?, it.line)));
        let (part, line) = own.unwrap_or((0, first_line));
        let Excerpt { text, first_line, .. } = &parts[part];
        // A refinement may replace the SQL of a field that is declared elsewhere.
        let refined = |(at, it): (usize, &Excerpt)| {
            let start =
                it.text.find(&*edge.expression).filter(|_| !text.contains(&*edge.expression))?;
            Some((at, Span::new(start, start + edge.expression.len())))
        };
        let in_place =
            || Some((part, locate(text, start_of(text, line - first_line + 1), &edge.expression)?));
        parts.iter().enumerate().rev().find_map(refined).or_else(in_place)
    };
    let spans = lineage.edges_into(id).iter().map(span).collect();
    Some(Listing { parts, spans })
}

/// The end of the text, if it has no such line.
fn start_of(text: &str, line: u32) -> usize {
    text.split_inclusive('\n').take(line.saturating_sub(1) as usize).map(str::len).sum()
}

/// An edge has its expression on one line, or with constants filled in. Failing that, the line at
/// `from` declares the field.
fn locate(text: &str, from: usize, expression: &str) -> Option<Span> {
    let rest = &text[from..];
    let indent = |line: &str| line.len() - line.trim_start().len();
    let mut lines = rest.split_inclusive('\n');
    let line = lines.next()?;
    let inside = lines.take_while(|it| it.trim().is_empty() || indent(it) > indent(line));
    let block = &rest[..line.len() + inside.map(str::len).sum::<usize>()];
    let named = expression.rsplit(": ").next().unwrap_or(expression);
    let mut spellings =
        [expression.trim_end_matches('…'), named].into_iter().filter(|it| !it.is_empty());
    let found = spellings.find_map(|it| Some((block.find(it)?, it.len())));
    let (start, length) = found.unwrap_or((indent(line), line.trim().len()));
    Some(Span::new(from + start, from + start + length))
}
