//! Text that may depend on the column, although no resolved query shows it.

use lineage_core::ManualReason::{Macro, UncompiledBranch, Unresolved};
use lineage_core::{Project, ProjectKind, Span, text};
use lineage_edit::{Location, has_word, occurrences, shifted};
use lineage_sql::{Name, lexemes, outline};
use lineage_template::{ANY, Kind, uncompiled_words};

use super::job::Job;
use super::manual::Reading;
use crate::origins::uncompiled;

impl Job<'_> {
    /// Branches that were left out, and macros that take the name and leave no trace of it.
    pub fn leave_what_was_not_compiled(&mut self, Reading { node, origin, sql, .. }: &Reading) {
        let (old, Some(id)) = (self.old.as_str(), node) else { return };
        for span in uncompiled(origin, old, self.workspace.dialect(*id)) {
            let reason = format!(
                "this text does not appear in the compiled SQL; check whether this `{old}` is the \
                 renamed column"
            );
            self.manual.add(*node, UncompiledBranch, origin.at(span), reason);
        }
        let mut generated = occurrences(sql, old);
        generated.retain(|it| origin.map.covers(it.start) && origin.map.source(*it).is_none());
        for tag in origin.tags_with(old) {
            let may_query =
                ["ref", "source", "this", "select"].iter().any(|it| has_word(tag.text, it));
            let is_explained = match tag.kind {
                Kind::Expression => generated
                    .iter()
                    .any(|it| origin.maker(it.start, old).is_some_and(|it| it.span == tag.span)),
                _ => !generated.is_empty() && !may_query,
            };
            let within = occurrences(tag.text, old)
                .first()
                .map_or(tag.span, |&it| shifted(it, tag.span.start));
            if !is_explained && !self.is_seen_to(&origin.at(within)) {
                let reason = format!(
                    "a macro is given `{old}` here, and may look the column up while compiling"
                );
                self.manual.add(*node, Macro, origin.at(within), reason);
            }
        }
    }

    /// The text of the project's macros, and branches that may use a column without naming it.
    pub fn leave_what_macros_hide(
        &mut self,
        Reading { node, origin, sql, is_proved, .. }: &Reading,
    ) {
        let Some((id, definition)) = node.and_then(|it| Some((it, self.workspace.definition(it)?)))
        else {
            return;
        };
        let old = self.old.as_str();
        let code = self.workspace.code(id);
        let is_whole = *is_proved && code.is_some_and(|it| it.is_whole());
        let hidden = definition.build.macros.iter().filter(|it| it.runs_beside || !is_whole);
        for called in hidden.filter(|it| it.may_name(old)) {
            let reason = format!(
                "it calls `{}`, which names `{old}` in SQL that dbt did not compile",
                called.name
            );
            let location = self.checkout.in_macro(self.workspace.project(id), called, old);
            self.manual.add(*node, Macro, location, reason);
        }
        let reads_itself = self.workspace.graph().reads_itself(id);
        let unseen = uncompiled_words(origin.region.of(&origin.text), sql, reads_itself);
        let may_name_any =
            code.and_then(|it| it.rendering.as_ref()).is_some_and(|it| it.may_name_any);
        if may_name_any || (!is_whole && unseen.contains(&Name::new(ANY))) {
            let reason =
                format!("a Jinja branch that was not compiled may use `{old}` without naming it");
            self.manual.add(*node, UncompiledBranch, origin.file.clone(), reason);
        }
    }

    /// An edit holds for the table that one branch reads, and not for another in its place.
    pub fn leave_other_tables(
        &mut self,
        node: Option<lineage_core::NodeId>,
        origin: &lineage_edit::Origin,
    ) {
        // For each open block: whether it has alternatives, and the renamed table that it reads.
        let mut open = Vec::new();
        for piece in origin.pieces() {
            match (piece.keyword(), open.last_mut()) {
                ("if", _) => open.push((false, None)),
                ("elif" | "else", Some((has_others, _))) => *has_others = true,
                ("endif", _) => {
                    if let Some((true, Some(span))) = open.pop() {
                        let reason = "another branch of this `if` may read a different table, \
                            where the column is not renamed; check the edits against that branch"
                            .into();
                        self.manual.add(node, UncompiledBranch, origin.at(span), reason);
                    }
                }
                (_, Some((_, table)))
                    if piece.is_plain_call() && self.names_a_table(piece.text) =>
                {
                    *table = Some(piece.span)
                }
                _ => {}
            }
        }
    }

    /// An edit holds for the SQL as compiled. Another branch may give the same text other columns.
    pub fn leave_other_branches(&mut self, Reading { node, origin, sql, edits, .. }: &Reading) {
        let pieces = origin.pieces();
        if !edits.is_empty() {
            self.leave_other_tables(*node, origin);
        }
        let is_left_out = |it: &&lineage_template::Piece| {
            let first =
                it.text.find(|it: char| !it.is_whitespace()).filter(|_| it.kind == Kind::Text);
            first.is_some_and(|at| origin.map.copies(it.span.start + at as u32).next().is_none())
        };
        let written_out =
            edits.iter().find(|it| it.span.of(sql).contains('*') && !it.text.contains('*'));
        if let Some((edit, _)) = written_out.zip(pieces.iter().find(is_left_out)) {
            let reason = "the patch expands this star into a column list, which may miss columns \
                from a Jinja branch that was not compiled"
                .into();
            self.manual.add(*node, UncompiledBranch, origin.place(edit.span, "*"), reason);
        }
    }

    pub fn names_a_table(&self, text: &str) -> bool {
        self.renamed.keys().map(|&it| &self.lineage().node(it).info).any(|info| {
            has_word(text, &info.name)
                || info.relation.as_ref().is_some_and(|it| has_word(text, it.table()))
        })
    }

    /// In plain SQL files: indexes, comments, DDL, and the options before a statement's query.
    pub fn leave_statements_without_lineage(&mut self) {
        for project in self.workspace.projects().iter().filter(|it| it.kind == ProjectKind::Sql) {
            let root = project.inputs.first().map(|it| it.path.as_path()).unwrap_or("".as_ref());
            let files =
                project.inputs.iter().filter_map(|it| it.path.strip_prefix(root).ok()?.to_str());
            for file in files.filter(|it| it.to_lowercase().ends_with("sql")) {
                let sql = self.checkout.read(project, file).map(text::decode).unwrap_or_default();
                if !has_word(&sql, self.old.as_str()) {
                    continue;
                }
                for part in outline(&sql, project.dialect).parts {
                    let statement = part.span.of(&sql);
                    let tokens = lexemes(statement, project.dialect);
                    let head = tokens.iter().take_while(|it| {
                        !["select", "set", "merge"]
                            .contains(&&*it.span.of(statement).to_lowercase())
                    });
                    let (head, old): (Vec<_>, _) = (head.collect(), self.old.clone());
                    let is_of_it = head
                        .iter()
                        .any(|it| it.name.is_some() && self.names_a_table(it.span.of(statement)));
                    for token in head.iter().filter(|it| is_of_it && it.name.as_ref() == Some(&old))
                    {
                        let span = shifted(token.span, part.span.start);
                        self.leave_unless_edited(project, file, &sql, span);
                    }
                }
            }
        }
    }

    pub fn leave_unless_edited(&mut self, project: &Project, file: &str, text: &str, span: Span) {
        let location = Location::from_file(&project.name, file).at(text, span);
        if !self.patch.edits_at(&location) {
            let reason = format!(
                "this statement names `{}` and its table outside a resolved query, so it was not \
                 edited",
                self.old
            );
            self.manual.add(None, Unresolved, location, reason);
        }
    }
}
