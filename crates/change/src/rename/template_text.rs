//! Leads a name in rendered SQL back to the text, the string or the var that it came from.

use lineage_core::{ManualReason, NodeId, Span, Templates};
use lineage_edit::{FileState, Origin as FileOrigin, occurrences, shifted};
use lineage_engine::{Exploration, RenderedQuery};
use lineage_template::{Kind, Language, Origin, Source, pieces};

use super::job::Job;
use super::query::{Generated, SqlEdit};
use super::template::{Edits, Text};
use crate::shape::Path;

impl Job<'_> {
    /// What made the name at this offset of a rendered query, unless it is plain text.
    pub fn generated(
        &self,
        node: NodeId,
        text: &Text,
        own: &[Path],
        offset: u32,
    ) -> Option<Generated> {
        let Text::Rendered(query, _) = text else { return None };
        match query.origin_at(offset) {
            Origin::String(source, at) | Origin::Text(source @ Source::Var(_), at) => {
                Some(Generated::String(source, at))
            }
            Origin::Column(relation) => {
                let id =
                    &self.workspace.templates(node).ok()??.relations.get(relation as usize)?.id;
                let table = self.lineage().find_node(id)?;
                let paths = if table == node { own } else { self.renamed.get(&table)? };
                paths.contains(&vec![self.old.clone()]).then_some(Generated::Listed)
            }
            _ => None,
        }
    }

    /// The edit to the text that this part of the SQL is a copy of, if it is one.
    pub fn traced(
        &self,
        query: &RenderedQuery,
        edit: &SqlEdit,
    ) -> Option<((Source, Span), String)> {
        let (mut span, mut text) = (edit.span, &*edit.text);
        let old = span.of(&query.sql);
        // A macro often adds the quotes.
        let inside = |it: &str| {
            it.len() > 2
                && it.starts_with(['"', '`'])
                && it[1..].find(&it[..1]) == Some(it.len() - 2)
        };
        if inside(old) && inside(text) {
            (span, text) =
                (Span { start: span.start + 1, end: span.end - 1 }, &text[1..text.len() - 1]);
        }
        let (source, start, is_string) = match query.origin_at(span.start) {
            Origin::Text(source, start) => (source, start, matches!(source, Source::Var(_))),
            Origin::String(source, start) => (source, start, true),
            _ => return None,
        };
        // A star in a macro is there for any table.
        if source != Source::Node && old.contains('*') {
            return None;
        }
        let length = span.end - span.start;
        let is_one_piece = matches!(query.origin_at(span.end - 1), Origin::Text(own, at) | Origin::String(own, at) if (own, at + 1) == (source, start + length));
        let is_name = text.eq_ignore_ascii_case(&self.new.typed);
        let text = if is_string && is_name { &self.new.typed } else { text };
        (is_one_piece && (is_name || !is_string))
            .then(|| ((source, Span { start, end: start + length }), text.into()))
    }

    /// Why a text cannot be edited, if it cannot.
    pub fn why_fixed(
        &self,
        source: Source,
        origin: &FileOrigin,
        templates: &Templates,
    ) -> Option<(ManualReason, String)> {
        let (what, package) = match source {
            Source::Node if origin.state == FileState::Current => return None,
            Source::Node | Source::Setting => ("its file".into(), None),
            Source::Macro(at) => templates
                .macros
                .get(at as usize)
                .map(|it| (format!("the macro `{}`", it.name), Some(&it.package)))?,
            Source::Var(at) => templates
                .vars
                .get(at as usize)
                .map(|it| (format!("the var `{}`", it.name), it.set_by.as_ref()))?,
        };
        let old = &self.old;
        if package != Some(&templates.project) {
            return Some((
                ManualReason::Package,
                format!("`{old}` is written in {what}, which is defined outside this project"),
            ));
        }
        let is_frozen = self.templates.frozen.contains(&(origin.file.project.clone(), source));
        is_frozen.then(|| {
            (
                ManualReason::SharedText,
                format!("`{old}` is written in {what}, which may also be used for something else"),
            )
        })
    }

    /// An edit for each string that spells the old name and is not in the SQL, as in `except=['ssn']`.
    pub fn untraced_strings(
        &self,
        node: NodeId,
        before: &Exploration,
        origin: &FileOrigin,
        traced: &Edits,
        templates: &Templates,
    ) -> Vec<((Source, Span), String)> {
        let sources = [Source::Node]
            .into_iter()
            .chain(before.sources.iter().copied().filter(|it| *it != Source::Node));
        let mut found = Vec::new();
        for source in sources.filter(|&it| self.why_fixed(it, origin, templates).is_none()) {
            let text = self.text_of(node, source, templates);
            let is_value = |it: &lineage_template::Piece| match it.kind {
                Kind::Text => matches!(source, Source::Var(_)),
                _ => !it.is_plain_call(),
            };
            for piece in pieces(text, Language::Jinja).into_iter().filter(is_value) {
                let is_whole_string = |it: &Span| {
                    let (before, after) =
                        (&piece.text[..it.start as usize], &piece.text[it.end as usize..]);
                    (before.ends_with(['\'', '"']) && after.starts_with(['\'', '"']))
                        || piece.kind == Kind::Text
                };
                for span in
                    occurrences(piece.text, self.old.as_str()).into_iter().filter(is_whole_string)
                {
                    let (span, old) = (shifted(span, piece.span.start), span.of(piece.text));
                    // Snowflake lists names in upper case, and a macro may compare them as they are.
                    let is_upper = old == old.to_uppercase() && old != old.to_lowercase();
                    let new = if is_upper {
                        self.new.typed.to_uppercase()
                    } else {
                        self.new.typed.clone()
                    };
                    found.extend(
                        (!traced.contains_key(&(source, span))).then_some(((source, span), new)),
                    );
                }
            }
        }
        found
    }
}
