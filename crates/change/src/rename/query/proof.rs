//! Resolves an edited query, to show that it means what it did.

use lineage_core::{DiagnosticCode, Span};
use lineage_edit::applied;
use lineage_sql::{Name, Namer, Naming, Output, Resolution};

use super::planner::{Doubt, Intent, Planner, SqlEdit};
use crate::resolution_diff::{self, Synonyms};
use crate::shape::{self, Path, dotted};

/// A query after its edits.
struct Edited<'a> {
    sql: String,
    edits: &'a [SqlEdit],
    /// Where each edit's text is now.
    spans: Vec<Span>,
}

impl<'a> Edited<'a> {
    fn new(sql: &str, edits: &'a [SqlEdit]) -> Self {
        let mut growth = 0_isize;
        let moved = |edit: &SqlEdit| {
            let start = (edit.span.start as usize).saturating_add_signed(growth);
            growth += edit.text.len() as isize - (edit.span.end - edit.span.start) as isize;
            Span::new(start, start + edit.text.len())
        };
        let spans = edits.iter().map(moved).collect();
        Self { sql: applied(sql, edits.iter().map(|it| (it.span, &*it.text))), edits, spans }
    }

    fn edit_at(&self, offset: u32) -> Option<&SqlEdit> {
        let last = self.spans.partition_point(|it| it.start <= offset).checked_sub(1)?;
        (offset < self.spans[last].end).then(|| &self.edits[last])
    }

    fn earlier_offset(&self, offset: u32) -> u32 {
        match self.spans.partition_point(|it| it.start <= offset).checked_sub(1) {
            Some(last) if offset < self.spans[last].end => self.edits[last].span.start,
            Some(last) => self.edits[last].span.end + offset - self.spans[last].end,
            None => offset,
        }
    }
}

impl Planner<'_, '_> {
    /// Gives the outputs that have taken the new name.
    pub(super) fn prove(&self, edits: &[SqlEdit], follows: bool) -> Result<Vec<Path>, Doubt> {
        let edited = Edited::new(self.query.sql, edits);
        let (after, naming) = (self.query.resolve)(&edited.sql);
        let doubt = |offset: u32, message: String, is_clash| {
            let token = self.token_at(offset).map(|it| self.tokens[it].span);
            Doubt { span: token.unwrap_or(Span { start: offset, end: offset }), message, is_clash }
        };
        if let Some(diagnostic) =
            resolution_diff::new_failures(self.resolution, &after, |it| edited.earlier_offset(it))
                .first()
        {
            let is_clash = matches!(
                diagnostic.code,
                DiagnosticCode::AmbiguousColumn | DiagnosticCode::DuplicateColumn
            ) && lineage_edit::has_word(&diagnostic.message, &self.query.new.typed);
            let message = resolution_diff::without_hint(&diagnostic.message);
            return Err(doubt(edited.earlier_offset(diagnostic.span.start), message, is_clash));
        }
        if let Some(offset) = self.captured(&edited, &after, &naming) {
            let message =
                format!("`{}` here would refer to a different column", self.query.new.typed);
            return Err(doubt(offset, message, true));
        }
        if let Some(offset) = self.rejoined(&edited, &naming) {
            return Err(doubt(offset, "this would join or match different columns".into(), false));
        }
        let (Some(was), Some(is)) = (&self.resolution.output, &after.output) else {
            return Ok(Vec::new());
        };
        let renamed = match self.query.intent {
            Intent::Ignore => Vec::new(),
            _ => self.renamed_outputs(was, is, follows)?,
        };
        let holds_in = &|key: usize| !(self.query.renamed_in)(key).is_empty();
        let synonyms = Synonyms { old: self.query.old, new: &self.new, holds_in };
        let difference = resolution_diff::difference(self.resolution, &after, Some(synonyms));
        let (span, message) = match (difference.columns.first(), difference.rows) {
            (Some((path, span)), _) => {
                (*span, format!("`{}` would be computed from different columns", dotted(path)))
            }
            (None, Some(span)) => (span, "different columns would decide its rows".into()),
            (None, None) => return Ok(renamed),
        };
        Err(doubt(span.start, message, false))
    }

    /// A USING key, or a union by name, that no longer brings the same columns together.
    fn rejoined(&self, edited: &Edited, naming: &Naming) -> Option<u32> {
        let earlier = |namer: &Option<Namer>| match namer.clone()? {
            Namer::Written(offset) => Some(Namer::Written(edited.earlier_offset(offset))),
            Namer::Column { table, path } => {
                Some(Namer::Column { table, path: self.under_old_name(&path) })
            }
        };
        let mut keys = naming.keys.iter().map(|key| (edited.earlier_offset(key.span.start), key));
        let moved = keys.find(|(offset, key)| {
            let mut same = self.naming.keys.iter().filter(|it| it.span.start == *offset);
            let was = key.columns.each_ref().map(earlier);
            !same.any(|it| it.columns == key.columns || it.columns == was)
        });
        let unpaired =
            edited.edits.first().filter(|_| naming.pairs.len() != self.naming.pairs.len());
        moved.map(|(offset, _)| offset).or(unpaired.map(|it| it.span.start))
    }

    fn under_old_name(&self, path: &[Name]) -> Path {
        path.iter().map(|it| if self.is_new(it) { self.query.old } else { it }.clone()).collect()
    }

    /// A use of the new name that means the renamed column and did not, or the reverse.
    fn captured(&self, edited: &Edited, after: &Resolution, naming: &Naming) -> Option<u32> {
        // With `a as b`, and `a` renamed to `b`, both meanings are one.
        let simple =
            edited.edits.iter().filter_map(|it| self.alias_of_copy(self.token_at(it.span.start)?));
        let copies: Vec<u32> = simple.map(|it| self.tokens[it].span.start).collect();
        let was_copy = |offset: u32| {
            let mut earlier = self.naming.references.iter().filter(|it| it.span.start == offset);
            earlier.any(|it| matches!(it.to, Namer::Written(alias) if copies.contains(&alias)))
        };
        let means_it = |namer: &Namer| match namer {
            Namer::Written(offset) => {
                edited.edit_at(*offset).is_some()
                    || copies.contains(&edited.earlier_offset(*offset))
            }
            Namer::Column { table, path } => {
                let old = self.under_old_name(path);
                after.tables[*table].key.is_some_and(|key| self.query.is_renamed(key, &old))
            }
        };
        let of_new_name = naming.references.iter().filter(|it| {
            it.is_sure
                && Name::new(it.span.of(&edited.sql).trim_matches(['"', '`', '\''])) == self.new
        });
        let mut differing = of_new_name.filter(|it| match edited.edit_at(it.span.start) {
            Some(edit) => edit.is_of_a_name && !means_it(&it.to),
            None => means_it(&it.to) && !was_copy(edited.earlier_offset(it.span.start)),
        });
        differing.next().map(|it| edited.earlier_offset(it.span.start))
    }

    fn renamed_outputs(
        &self,
        was: &Output,
        is: &Output,
        follows: bool,
    ) -> Result<Vec<Path>, Doubt> {
        let (earlier, later) =
            (shape::paths(&shape::fields_of(was)), shape::paths(&shape::fields_of(is)));
        let doubt = |path: &[Name], message: String, is_clash| {
            let column = was.columns.iter().find(|it| Some(&it.name) == path.first());
            let span = column.and_then(|it| Some(it.all_uses().first()?.span));
            Doubt { span: span.unwrap_or_default(), message, is_clash }
        };
        let is_wanted = |path: &Path| {
            let own = self.naming.outputs.iter().filter(|(own, _)| own == path);
            let written = Vec::from_iter(super::offsets(own.map(|(_, namer)| namer)));
            let is_generated = written.iter().any(|&it| self.generated(it).is_some());
            // A struct that is passed on whole cannot keep the old name of a field.
            self.query.intent == Intent::Define(path.clone())
                || (follows && (is_generated || self.only_passes_on(path)))
                || (path.len() > 1 && written.is_empty())
        };
        let mut renamed = Vec::new();
        for (position, old) in earlier.iter().enumerate() {
            let (name, now) = (&old[old.len() - 1], later.get(position).and_then(|it| it.last()));
            let sibling: Path = old[..old.len() - 1].iter().chain([&self.new]).cloned().collect();
            let may_change = self.is_old(name) && is_wanted(old);
            let is_taken =
                |it: &Path| *it == sibling && it.last().is_some_and(|it| self.is_new(it));
            if now.is_some_and(|it| it.as_str() == name.as_str()) {
                continue;
            } else if may_change && earlier.iter().any(is_taken) {
                let message = format!("it has a column `{}` already", dotted(&sibling));
                return Err(doubt(old, message, true));
            } else if !may_change || now.is_none_or(|it| *it != self.new) {
                let message =
                    format!("its column `{}` would change its name or position", dotted(old));
                return Err(doubt(old, message, false));
            }
            renamed.push(old.clone());
        }
        if let Some(extra) = later.get(earlier.len()) {
            let message = format!("it would gain a column `{}`", dotted(extra));
            return Err(doubt(std::slice::from_ref(self.query.old), message, false));
        }
        let path = match &self.query.intent {
            Intent::Define(path) if !renamed.contains(path) => path,
            _ => return Ok(renamed),
        };
        let message = match &path[..] {
            [holder @ .., _] if !holder.is_empty() => format!(
                "`{}` would keep the old field name, since the struct is not built here; rename \
                 the field where the struct is built",
                dotted(holder)
            ),
            _ if self.naming.stars.is_empty() => {
                format!(
                    "`{}` would keep its name, since it has no alias here to edit",
                    dotted(path)
                )
            }
            _ => format!(
                "`{}` would keep its name, since it comes through a star that cannot be expanded; \
                 rename it in the model that defines it, with --propagate",
                dotted(path)
            ),
        };
        Err(doubt(path, message, false))
    }
}
