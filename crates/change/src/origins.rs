//! The files that one node's SQL came from.

use std::collections::BTreeMap;

use lineage_core::{
    Code, DiagnosticCode, Dialect, Node, NodeId, NodeKind, Project, ProjectKind, Span, text,
};
use lineage_edit::{FileState, Location, Origin, SourceMap, occurrences, shifted};
use lineage_engine::{Workspace, own_parts};
use lineage_sql::lexemes;
use lineage_template::{Kind, Language};

use crate::checkout::Checkout;

/// SQL that is made from settings has none. The node must have been loaded.
pub fn origins(workspace: &Workspace, checkout: &Checkout, node: NodeId) -> Vec<Origin> {
    let (Some(project), Some(code)) = (workspace.project(node), workspace.code(node)) else {
        return Vec::new();
    };
    if project.kind != ProjectKind::Dbt {
        return from_plain_sql(checkout, project, code);
    }
    let own = workspace.lineage().node(node);
    let file = own.info.file.as_deref().filter(|it| !lineage_dbt::is_yaml(it));
    let (Some(file), Some(template)) = (file, &code.source) else { return Vec::new() };
    let file = own.path_in_project(file);
    let found = checkout.read(project, &file).map(|bytes| {
        let text = text::with_line_feeds(String::from_utf8(bytes).ok()?);
        Some((region_of(template, &text, own.info.kind == NodeKind::Snapshot)?, text))
    });
    let state = match &found {
        _ if own.is_installed() => FileState::Installed,
        None => FileState::Missing,
        Some(None) => FileState::Changed,
        Some(Some(_)) => FileState::Current,
    };
    let (region, text) =
        found.flatten().unwrap_or_else(|| (Span::new(0, template.len()), template.to_string()));
    let own = own_parts(code, project.dialect);
    let map = SourceMap::from_template(&text, region, Language::Jinja, &code.sql, own);
    vec![Origin::new(
        Location::from_file(&project.name, &file),
        text,
        region,
        Language::Jinja,
        state,
        map,
    )]
}

/// Where a part of a node's SQL is written, in its own file if that is at hand. A generic test's
/// SQL is not worth showing.
pub(crate) fn located(
    node: &Node,
    origins: &[Origin],
    code: &Code,
    span: Span,
) -> Option<Location> {
    let (origin, file) =
        (origins.iter().find(|it| it.map.covers(span.start)), node.info.file.as_deref());
    let own = origin
        .map(|it| it.place(span, last_name(span.of(&code.sql))))
        .filter(|it| it.line().is_some());
    if own.is_some() || file.is_some_and(lineage_dbt::is_yaml) {
        return own;
    }
    let found = code.diagnostic(DiagnosticCode::UnknownColumn, String::new(), span, file);
    Some(Location { project: node.project.clone(), file: found.file?, excerpt: found.excerpt })
}

pub(crate) fn last_name(path: &str) -> &str {
    path.rsplit('.').next().unwrap_or_default().trim_matches(['"', '`'])
}

/// dbt trims a file, and keeps only the inside of a snapshot's block. Git may change line ends.
fn region_of(template: &str, file: &str, is_snapshot: bool) -> Option<Span> {
    let is_blank = |letter: char| letter.is_whitespace() || letter == '\u{feff}';
    let template = template.trim_matches(is_blank);
    let unix = template.replace("\r\n", "\n");
    [template.to_owned(), unix.replace('\n', "\r\n"), unix].into_iter().find_map(|template| {
        file.match_indices(&template).map(|(at, _)| (at, at + template.len())).find_map(
            |(start, end)| {
                let (before, after) =
                    (file[..start].trim_matches(is_blank), file[end..].trim_matches(is_blank));
                let is_block = is_snapshot && before.ends_with("%}") && after.starts_with("{%");
                (is_block || (before.is_empty() && after.is_empty())).then(|| Span::new(start, end))
            },
        )
    })
}

/// Each piece of the SQL, with where it ends.
fn spans(code: &Code) -> impl Iterator<Item = (&lineage_core::Piece, Span)> {
    let ends = code.pieces.iter().skip(1).map(|it| it.offset).chain([code.sql.len() as u32]);
    code.pieces.iter().zip(ends).map(|(piece, end)| (piece, Span { start: piece.offset, end }))
}

/// Where a part of a stored template is in the text of its file, whose line ends may be others.
pub(crate) fn in_file(template: &str, span: Span, file: &str) -> Option<Span> {
    let plain = |text: &str| text.replace('\r', "");
    let lead = template.len() - template.trim_start().len();
    let start = plain(file).find(&plain(template.trim()))?;
    let moved = |offset: u32| {
        let before = plain(template.get(lead..(offset as usize).max(lead))?).len();
        let kept = file.bytes().enumerate().filter(|(_, it)| *it != b'\r').map(|(at, _)| at);
        Some((start + before).checked_sub(1).and_then(|it| { kept }.nth(it)).map_or(0, |at| at + 1))
    };
    Some(Span::new(moved(span.start)?, moved(span.end)?))
}

/// Likewise for a node's own template.
pub(crate) fn in_origin(code: &Code, span: Span, origin: &Origin) -> Option<Span> {
    let within = in_file(code.source.as_deref()?, span, origin.region.of(&origin.text))?;
    Some(shifted(within, origin.region.start))
}

fn from_plain_sql(checkout: &Checkout, project: &Project, code: &Code) -> Vec<Origin> {
    let mut by_file: BTreeMap<&str, Vec<_>> = BTreeMap::new();
    for (piece, span) in spans(code) {
        // Each statement is given a semicolon of its own.
        let statement =
            span.of(&code.sql).trim_end_matches(|it: char| it == ';' || it.is_whitespace());
        let span = Span { end: span.start + statement.len() as u32, ..span };
        piece.file.iter().for_each(|file| by_file.entry(file).or_default().push((piece, span)));
    }
    let origin = |(file, pieces): (&str, Vec<(&lineage_core::Piece, Span)>)| {
        let bytes = checkout.read(project, file);
        let mut state = if bytes.is_some() { FileState::Current } else { FileState::Missing };
        let text = String::from_utf8(bytes.unwrap_or_default()).map(text::with_line_feeds);
        let text = text.unwrap_or_else(|error| {
            state = FileState::OtherEncoding;
            text::decode(error.into_bytes())
        });
        let copy = |&(piece, span): &(&lineage_core::Piece, Span)| {
            let body = text.trim_start_matches('\u{feff}');
            let lines: usize =
                body.split_inclusive('\n').take(piece.lines_before as usize).map(str::len).sum();
            let (within, _) = body[lines..].char_indices().nth(piece.characters_before as usize)?;
            let start = text.len() - body.len() + lines + within;
            text[start..].starts_with(span.of(&code.sql)).then_some((span, start as u32))
        };
        let copies: Option<Vec<_>> = pieces.iter().map(copy).collect();
        let is_touched = project
            .inputs
            .iter()
            .filter(|it| it.path.ends_with(file))
            // A deeper folder may have a file of the same name.
            .min_by_key(|it| it.path.components().count())
            .is_some_and(|it| it.bytes != text.len() as u64);
        if state == FileState::Current && (copies.is_none() || is_touched) {
            state = FileState::Changed;
        }
        let map = SourceMap::from_copies(&copies.unwrap_or_default());
        let file = Location::from_file(&project.name, file);
        Origin::new(file, text, Span::default(), Language::Jinja, state, map)
    };
    by_file.into_iter().map(origin).collect()
}

/// Where `word` is written as a name in text that was not compiled.
pub(crate) fn uncompiled(origin: &Origin, word: &str, dialect: Dialect) -> Vec<Span> {
    let mut found = Vec::new();
    for piece in origin.pieces().iter().filter(|it| it.kind == Kind::Text && origin.map.is_known())
    {
        let mut places = occurrences(piece.text, word);
        places.retain(|it| origin.map.copies(piece.span.start + it.start).next().is_none());
        // A branch may start within a string, and then its quotes say nothing.
        if !places.is_empty() && piece.text.matches('\'').count() % 2 == 0 {
            let tokens = lexemes(piece.text, dialect);
            let is_name = |it: &Span| {
                tokens.iter().any(|own| own.name.is_some() && own.span.to(*it) == own.span)
            };
            places.retain(is_name);
        }
        found.extend(places.into_iter().map(|it| shifted(it, piece.span.start)));
    }
    found
}
