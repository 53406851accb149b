//! Renames what a macro or a loop gives, where no edit to a string would do. The lists behind it
//! stay free to change.

use lineage_core::{NodeId, Span};
use lineage_edit::{Origin as FileOrigin, applied};
use lineage_engine::{RenderedQuery, WhatIf};
use lineage_sql::lexemes;
use lineage_template::{Kind, Language, Origin, Piece, Source, pieces};

use super::job::Job;
use super::query::{Generated, Intent, SqlEdit};
use super::template::{Edits, Proof, Text, Way, edited_text};
use super::unrendered::Branches;
use crate::ChangeError;

/// A longer expression is not worth reading twice.
const LONGEST_REPEATED: usize = 60;

impl Job<'_> {
    pub fn rewrite_template(
        &mut self,
        node: NodeId,
        intent: &Intent,
        before: &Branches,
        origin: &FileOrigin,
    ) -> Result<Option<Proof>, ChangeError> {
        self.templates.way = Way::Tags;
        let proof = match self.prove_template(node, intent, before, origin)? {
            Ok(proof) => Some(proof),
            Err(_) => self.in_outer_query(node, intent, origin)?,
        };
        self.templates.way = Way::Strings;
        if proof.is_some() {
            self.notes.push(format!(
                "The edit to {} renames a column that a macro or a loop generates. It was checked \
                 only with the project's current vars.",
                self.title(node)
            ));
        }
        Ok(proof)
    }

    /// The edit to the template's own text, or to the tag that gives this name.
    pub fn in_tag(
        &self,
        node: NodeId,
        text: &Text,
        edit: &SqlEdit,
    ) -> Option<((Source, Span), String)> {
        let Text::Rendered(query, _) = text else { return None };
        let is_text = |at| matches!(query.origin_at(at), Origin::Text(Source::Node, _));
        let Some(made) = (edit.span.start..edit.span.end).find(|&it| !is_text(it)) else {
            return self.traced(query, edit);
        };
        let (output, tag) = self.tag_at(node, query, made)?;
        let (code, mut old, new) = (tag.code(), edit.span.of(&query.sql), &*edit.text);
        let is_quoted = old.starts_with(['"', '`']);
        // Once its table is renamed, a macro lists the column under the new name.
        if self.generated(node, text, &[], edit.span.start + u32::from(is_quoted))
            == Some(Generated::Listed)
        {
            old = new.split_once(' ')?.0;
        }
        if [old, new].iter().any(|it| it.contains(['\'', '\\', '\n'])) {
            return None;
        }
        let sql = |start: u32, end: u32| &query.sql[start as usize..end as usize];
        if output == edit.span && code.len() <= LONGEST_REPEATED {
            let rewritten = format!("'{new}' if {code} == '{old}' else {code}");
            return Some(((Source::Node, code_span(&tag)?), rewritten));
        }
        if edit.span.to(output) == edit.span && code.len() <= LONGEST_REPEATED {
            // The tag gives a part of the name, as in `sum_of_{{ measure }}`.
            let (head, tail) = (sql(edit.span.start, output.start), sql(output.end, edit.span.end));
            let start = tag.span.start.checked_sub(2 + head.len() as u32)?;
            let span = Span { start, end: tag.span.end + 2 + tail.len() as u32 };
            let is_plain = code.chars().all(|it| it.is_alphanumeric() || "_.".contains(it));
            let own = if is_plain { code.into() } else { format!("({code})") };
            let quoted = |it: &str| (!it.is_empty()).then(|| format!("'{it}'"));
            let name =
                Vec::from_iter([quoted(head), Some(own), quoted(tail)].into_iter().flatten());
            let (part, name) = (sql(output.start, output.end), name.join(" ~ "));
            return Some((
                (Source::Node, span),
                format!("{{{{ '{new}' if {code} == '{part}' else {name} }}}}"),
            ));
        }
        // What is around the name keeps it from matching a part of a longer one.
        let (head, tail) = (
            query.sql.get(output.start as usize..edit.span.start as usize)?,
            query.sql.get(edit.span.end as usize..output.end as usize)?,
        );
        let head = ["as ", "AS ", " "]
            .into_iter()
            .find(|it| head.ends_with(it) && (!is_quoted || *it != " "));
        let tail = [",", " "].into_iter().find(|it| !is_quoted && tail.starts_with(it));
        let (head, tail) = match (head, tail) {
            (None, _) | (_, None) if !is_quoted => return None,
            (head, tail) => (head.unwrap_or_default(), tail.unwrap_or_default()),
        };
        let rewritten = format!("{code} | replace('{head}{old}{tail}', '{head}{new}{tail}')");
        Some(((Source::Node, code_span(&tag)?), rewritten))
    }

    /// A macro such as `unpivot` writes the columns' names into the rows. These edits keep the old one there.
    pub fn keep_labels(&self, node: NodeId, text: &Text) -> Vec<((Source, Span), String)> {
        let Text::Rendered(query, _) = text else { return Vec::new() };
        let dialect = self.workspace.dialect(node);
        let edit = |span: Span| {
            let old = span.of(&query.sql).strip_prefix('\'')?.strip_suffix('\'')?;
            let is_label = self.generated(node, text, &[], span.start + 1)
                == Some(Generated::Listed)
                && old.eq_ignore_ascii_case(self.old.as_str());
            let (_, tag) = self.tag_at(node, query, span.start + 1).filter(|_| is_label)?;
            let (code, new) = (tag.code(), self.new.stored(dialect));
            Some((
                (Source::Node, code_span(&tag)?),
                format!("{code} | replace(\"'{new}'\", \"'{old}'\")"),
            ))
        };
        lexemes(&query.sql, dialect).into_iter().filter_map(|it| edit(it.span)).collect()
    }

    /// The `{{ … }}` of the node's template that gave the SQL at an offset, and all the SQL that it gave.
    fn tag_at(
        &self,
        node: NodeId,
        query: &RenderedQuery,
        offset: u32,
    ) -> Option<(Span, Piece<'_>)> {
        let (output, place) = query.write_around(offset)?;
        let template = self.text_of(node, Source::Node, self.workspace.templates(node).ok()??);
        let is_it = |it: &Piece| {
            it.kind == Kind::Expression
                && it.span.start <= place.start + 2
                && place.start < it.span.end
        };
        Some((output, pieces(template, Language::Jinja).into_iter().find(is_it)?))
    }

    /// For a model whose whole query is one macro's.
    fn in_outer_query(
        &mut self,
        node: NodeId,
        intent: &Intent,
        origin: &FileOrigin,
    ) -> Result<Option<Proof>, ChangeError> {
        let template =
            self.workspace.code(node).and_then(|it| it.source.as_deref()).unwrap_or_default();
        let mut all = pieces(template, Language::Jinja);
        all.retain(|it| !it.is_plain_call() && !it.text.trim().is_empty());
        let [Piece { kind: Kind::Expression, span, .. }] = all[..] else { return Ok(None) };
        if !matches!(intent, Intent::Define(_)) || self.workspace.graph().reads_itself(node) {
            return Ok(None);
        }
        let tag = Span { start: span.start - 2, end: (span.end + 2).min(template.len() as u32) };
        let query = format!(
            "select\n    *\nfrom (\n    {}\n) as generated",
            tag.of(template).replace('\n', "\n    ")
        );
        let outer = applied(template, [(tag, &*query)]);
        let before = self
            .workspace
            .resolver(node, &WhatIf::default())
            .render(&[(Source::Node, outer.clone())])?;
        let Some(before) = before.filter(|it| it.base().is_some()) else { return Ok(None) };
        self.templates.way = Way::Outer(node, outer.clone());
        let Ok((plan, edits, wanted)) =
            self.prove_template(node, intent, &Branches::new(before), origin)?
        else {
            return Ok(None);
        };
        let edited = edited_text(&outer, Source::Node, &edits);
        let (head, tail) = (&template[..tag.start as usize], &template[tag.end as usize..]);
        let query = edited.strip_prefix(head).and_then(|it| it.strip_suffix(tail));
        let query = query.filter(|_| edits.keys().all(|(source, _)| *source == Source::Node));
        Ok(query.map(|it| (plan, Edits::from([((Source::Node, tag), it.into())]), wanted)))
    }
}

fn code_span(tag: &Piece) -> Option<Span> {
    let start = tag.span.start as usize + tag.text.find(tag.code())?;
    Some(Span::new(start, start + tag.code().len()))
}
