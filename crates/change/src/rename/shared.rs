//! Edits to macros and vars. One is made only if all else that uses the text stays as it was.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use lineage_core::{NodeId, Project, Span, Templates, text};
use lineage_dbt::{PROJECT_FILE, var_in};
use lineage_edit::{Location, applied, occurrences, shifted};
use lineage_engine::WhatIf;
use lineage_template::Source;

use super::job::Job;
use super::template::{Edits, Wanted, edited_text};
use crate::ChangeError;
use crate::origins::in_file;
use crate::own_files::OwnFiles;

impl Job<'_> {
    /// Gives the texts, each with its project, that may not be edited after all.
    pub fn edit_shared_texts(&mut self) -> Result<Vec<(String, Source)>, ChangeError> {
        let mut by_project: BTreeMap<&str, (NodeId, Edits)> = BTreeMap::new();
        for (&node, (edits, _)) in &self.templates.proved {
            for (place, text) in edits.iter().filter(|((source, _), _)| *source != Source::Node) {
                let project = &*self.lineage().node(node).project;
                by_project
                    .entry(project)
                    .or_insert((node, Edits::new()))
                    .1
                    .insert(*place, text.clone());
            }
        }
        let mut refused = Vec::new();
        for (name, (node, edits)) in by_project {
            let (Some(project), Some(templates)) =
                (self.workspace.project(node), self.workspace.templates(node)?)
            else {
                continue;
            };
            let nodes = Vec::from_iter(
                self.lineage().node_ids().filter(|&it| self.lineage().node(it).project == name),
            );
            self.workspace.load(nodes.iter().copied())?;
            let files = OwnFiles::read(project, self.checkout.root(project, PROJECT_FILE));
            for source in BTreeSet::from_iter(edits.keys().map(|it| it.0)) {
                let is_safe = files.has_only_rendered_users(self.workspace, source, templates)
                    && self.leaves_users_alone(&nodes, source, &edits)?
                    && self.edit_file(project, source, &edits, templates).is_some();
                refused.extend((!is_safe).then(|| (name.to_owned(), source)));
            }
        }
        Ok(refused)
    }

    /// Whether each node that uses the text still gives the SQL that it should.
    fn leaves_users_alone(
        &self,
        nodes: &[NodeId],
        source: Source,
        shared: &Edits,
    ) -> Result<bool, ChangeError> {
        let uses_it = |&&node: &&NodeId| {
            let rendering = self.workspace.code(node).and_then(|it| it.rendering.as_deref());
            rendering.is_some_and(|it| match source {
                Source::Macro(at) => it.macros.contains(&at),
                Source::Var(at) => it.vars.contains(&at),
                Source::Node | Source::Setting => false,
            })
        };
        for &node in nodes.iter().filter(uses_it) {
            let (mut edits, wanted) = match self.templates.proved.get(&node) {
                Some(proved) => proved.clone(),
                None => match self.workspace.resolver(node, &WhatIf::default()).render(&[])? {
                    Some(before) => {
                        let queries = before.queries.into_iter().map(|it| it.sql).collect();
                        (Edits::new(), Wanted::from([(None, queries)]))
                    }
                    None => return Ok(false),
                },
            };
            edits.extend(shared.clone());
            if !self.renders_as(
                node,
                self.renamed.get(&node).map_or(&[], |it| it),
                &edits,
                &wanted,
            )? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// It gives nothing if the file does not have the text as it was ingested.
    fn edit_file(
        &mut self,
        project: &Project,
        source: Source,
        all: &Edits,
        templates: &Templates,
    ) -> Option<()> {
        let file = if let Source::Macro(at) = source {
            &templates.macros[at as usize].file
        } else {
            PROJECT_FILE
        };
        let path = self.checkout.path(project, file)?;
        let text = text::with_line_feeds(fs::read_to_string(&path).ok()?);
        let own =
            all.iter().filter(|((it, _), _)| *it == source).map(|((_, span), new)| (*span, &**new));
        let edits: Vec<(Span, &str)> = match source {
            Source::Macro(at) => own
                .map(|(span, new)| {
                    Some((in_file(&templates.macros[at as usize].text, span, &text)?, new))
                })
                .collect::<Option<_>>()?,
            Source::Var(at) => {
                let (var, old) = (&templates.vars[at as usize], self.old.as_str());
                let (value, scalars) = var_in(&text, var)?;
                // The value has its strings in the order in which the file does.
                let in_scalar = |span: Span| {
                    occurrences(span.of(&text), old)
                        .into_iter()
                        .map(move |it| shifted(it, span.start))
                };
                let (ours, theirs) = (
                    occurrences(&value, old),
                    Vec::from_iter(scalars.into_iter().flatten().flat_map(in_scalar)),
                );
                let edits = own.map(|(span, new)| {
                    Some((*theirs.get(ours.iter().position(|it| *it == span)?)?, new))
                });
                let edits: Vec<_> = edits.collect::<Option<_>>()?;
                let (edited, _) = var_in(&applied(&text, edits.iter().copied()), var)?;
                (Some(&value) == var.value.as_ref() && edited == edited_text(&value, source, all))
                    .then_some(edits)?
            }
            Source::Node | Source::Setting => return None,
        };
        for (span, new) in edits {
            self.patch.edit(
                &path,
                &Location::from_file(&project.name, file),
                &text,
                span,
                new.into(),
            );
        }
        Some(())
    }
}
