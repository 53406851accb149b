//! The branches of a template that only other vars would reach. Those that bear on the column are
//! rendered with their condition turned, and what that does not reach is left to a person.

use std::collections::{BTreeMap, BTreeSet};

use lineage_core::DiagnosticCode::{UncertainColumn, UnknownColumn, UnknownSchema, UnknownTable};
use lineage_core::{BranchKind, ManualReason, NodeId, NodeInfo, Span};
use lineage_edit::{Origin as FileOrigin, has_word, occurrences, shifted};
use lineage_engine::{Exploration, RenderedQuery, WhatIf};
use lineage_sql::{SqlDiagnostic, TableRead};
use lineage_template::{Source, condition_key, written_text};

use super::job::Job;
use super::query::SqlEdit;
use crate::ChangeError;
use crate::origins::in_origin;

const MOST_CONDITIONS_TURNED: usize = 16;

/// The renders for which a template's edits have to hold.
pub(super) struct Branches {
    /// With the project's vars.
    pub own: Exploration,
    others: Vec<Exploration>,
}

impl Branches {
    pub fn new(own: Exploration) -> Self {
        Self { own, others: Vec::new() }
    }

    /// Gives whether there were any.
    pub fn forget_others(&mut self) -> bool {
        !std::mem::take(&mut self.others).is_empty()
    }

    fn all(&self) -> impl Iterator<Item = &Exploration> {
        [&self.own].into_iter().chain(&self.others)
    }

    pub fn queries(&self) -> impl Iterator<Item = (&RenderedQuery, &Exploration)> {
        self.all().flat_map(|all| all.queries.iter().map(move |it| (it, all)))
    }

    /// The blocks that no render ran.
    fn unrendered(&self) -> impl Iterator<Item = (Source, Span)> {
        let mut bodies = BTreeMap::<_, bool>::new();
        for (&body, was_run) in self.all().flat_map(|it| &it.bodies) {
            *bodies.entry(body).or_default() |= was_run;
        }
        bodies.into_iter().filter(|(_, was_run)| !was_run).map(|(body, _)| body)
    }
}

fn reads_a_table(source: Source, body: &str) -> bool {
    source == Source::Node && ["ref(", "source("].iter().any(|it| body.contains(it))
}

impl Job<'_> {
    pub fn add_other_branches(&self, node: NodeId, all: &mut Branches) -> Result<(), ChangeError> {
        let Some(templates) = self.workspace.templates(node)? else { return Ok(()) };
        let text = |source, span: Span| span.of(self.text_of(node, source, templates));
        let keys = all.unrendered().filter_map(|(source, span)| {
            let body = text(source, span);
            let matters =
                reads_a_table(source, body) || has_word(&written_text(body), self.old.as_str());
            let condition = all.own.conditions.get(&(source, span)).filter(|_| matters)?;
            Some(condition_key(text(source, *condition)))
        });
        let unchanged = WhatIf::default();
        let resolver = self.workspace.resolver(node, &unchanged);
        // The parents keep the columns that the project's vars give them, so other names may be missing.
        let is_understood = |query: &RenderedQuery| {
            let (resolution, _) = resolver.resolve_branch(&query.sql, query.kind);
            let is_harmless = |it: &SqlDiagnostic| match it.code {
                UnknownColumn => !has_word(it.span.of(&query.sql), self.old.as_str()),
                code => matches!(code, UnknownTable | UnknownSchema | UncertainColumn),
            };
            // dbt lists no parent that only such a branch reads, and that one may be renamed later.
            let may_be_renamed = |table: &TableRead| {
                let name = table.name.table().to_lowercase();
                let is_it = |it: &NodeInfo| match &it.relation {
                    Some(relation) if !it.is_ephemeral() => {
                        relation.table().eq_ignore_ascii_case(&name)
                    }
                    _ => name.ends_with(&it.name.to_lowercase()),
                };
                table.key.is_none()
                    && self.reach.iter().any(|&it| is_it(&self.lineage().node(it).info))
            };
            query.unknown_name.is_none()
                && resolution.diagnostics.iter().all(is_harmless)
                && !resolution.tables.iter().any(may_be_renamed)
        };
        for key in BTreeSet::from_iter(keys).into_iter().take(MOST_CONDITIONS_TURNED) {
            let other = resolver.render_turned(&[], Some(key))?;
            all.others.extend(
                other.filter(|it| it.base().is_some() && it.queries.iter().all(is_understood)),
            );
        }
        Ok(())
    }

    pub fn gives_old_name(&self, node: NodeId, sql: &str) -> bool {
        let unchanged = WhatIf::default();
        let (_, naming) =
            self.workspace.resolver(node, &unchanged).resolve_branch(sql, BranchKind::Query);
        naming.outputs.iter().any(|(path, _)| path.last() == Some(&self.old))
    }

    pub fn leave_unrendered(
        &mut self,
        node: NodeId,
        before: &Branches,
        origin: &FileOrigin,
        edits: &[SqlEdit],
    ) -> Result<(), ChangeError> {
        let (Some(code), Some(templates)) =
            (self.workspace.code(node), self.workspace.templates(node)?)
        else {
            return Ok(());
        };
        let old = self.old.to_string();
        let is_in_doubt = !code.is_whole() || code.trusted().is_some_and(|it| it.may_name(&old));
        let hidden = self.workspace.definition(node).map_or(&[][..], |it| &it.build.macros);
        let is_listed = |name: &str| {
            !code.is_whole() && hidden.iter().any(|it| it.name == name && it.may_name(&old))
        };
        let mut reads_another_table = false;
        for (source, span) in before.unrendered() {
            let body = span.of(self.text_of(node, source, templates));
            reads_another_table |= reads_a_table(source, body);
            let first = occurrences(body, &old).first().map(|&it| shifted(it, span.start));
            let Some(first) = first.filter(|_| is_in_doubt && has_word(&written_text(body), &old))
            else {
                continue;
            };
            let location = match source {
                Source::Node => in_origin(code, first, origin).map(|it| origin.at(it)),
                Source::Macro(at)
                    if templates.macros[at as usize].package == templates.project
                        && !is_listed(&templates.macros[at as usize].name) =>
                {
                    Some(lineage_edit::Location::from_file(
                        &origin.file.project,
                        &templates.macros[at as usize].file,
                    ))
                }
                _ => continue,
            };
            let reason = format!(
                "this Jinja branch does not run with the current vars and target; check whether \
                 this `{old}` is the renamed column"
            );
            self.manual.add(node, ManualReason::UncompiledBranch, location, reason);
        }
        if reads_another_table && !edits.is_empty() {
            self.leave_other_tables(Some(node), origin);
        }
        Ok(())
    }
}
