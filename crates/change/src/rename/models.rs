//! Goes down the graph from the column, editing the SQL of each node that reads a renamed one.

use std::collections::BTreeSet;
use std::sync::Arc;

use lineage_core::{BranchKind, ManualReason, NodeId, NodeKind, Span};
use lineage_edit::{FileState, Origin, has_word};
use lineage_engine::WhatIf;
use lineage_graph::Place;
use lineage_sql::{Field, Schema};

use super::job::Job;
use super::manual::Reading;
use super::query::{Doubt, Intent, Plan, Query};
use super::template::{Text, Way};
use crate::origins::origins;
use crate::shape::{self, Path};
use crate::{ChangeError, columns};

const EXPOSURE_MAY_READ: &str =
    "it may read the column, since exposures do not list the columns they use";

impl Job<'_> {
    pub fn edit_models(&mut self, subjects: &[Place]) -> Result<(), ChangeError> {
        let (graph, lineage, levels) =
            (self.workspace.graph(), self.lineage(), self.workspace.graph().levels());
        let rank = |node: NodeId| (levels[node.0 as usize], node);
        let mut waiting: BTreeSet<_> = subjects.iter().map(|it| rank(it.node)).collect();
        let (mut readings, mut seen) = (Vec::new(), BTreeSet::new());
        while let Some((_, node)) = waiting.pop_first() {
            if !seen.insert(node) {
                let reason =
                    "it is in a dependency cycle, and reads a column that is renamed later in \
                     that cycle"
                        .into();
                self.manual.add(node, ManualReason::NoSafeEdit, self.file_of(node), reason);
                continue;
            }
            self.workspace.load([node])?;
            let own = subjects.iter().find(|it| it.node == node).and_then(|it| it.column);
            let renamed =
                self.edit_node(node, own.map(|it| columns::path_of(lineage, it)), &mut readings)?;
            if !renamed.is_empty() {
                self.what_if.schemas.insert(node, self.schema_with(node, &renamed));
                self.renamed.insert(node, renamed);
                let children = graph.children(node).map(|link| link.child);
                let children: Vec<_> = children
                    .filter(|&it| it != node && !lineage.node(it).info.kind.is_bi())
                    .collect();
                self.workspace.load(children.iter().copied())?;
                waiting.extend(children.into_iter().map(rank));
            }
        }
        for (reading, span, text) in self.manual.trace(&readings, self.old.as_str()) {
            let Reading { path: Some(path), origin, .. } = reading else { continue };
            self.patch.edit(path, &origin.file, &origin.text, span, text.into());
        }
        for reading in &readings {
            if !reading.is_proved {
                self.leave_what_was_not_compiled(reading);
                self.leave_other_branches(reading);
            }
            self.leave_what_macros_hide(reading);
            self.edit_config(reading);
        }
        self.leave_unproved_templates();
        self.leave_statements_without_lineage();
        Ok(())
    }

    pub fn schema_with(&self, node: NodeId, renamed: &[Path]) -> Arc<Schema> {
        let name = self.new.stored(self.workspace.dialect(node));
        let change = |field: &Field| Some(Field { name: name.clone(), ty: field.ty.clone() });
        let old = Schema::clone(self.workspace.schema(node));
        let apply = |schema, path: &Path| shape::with_changed(&schema, path, &change);
        Arc::new(renamed.iter().rev().fold(old, apply))
    }

    /// `defined` is the column that was asked for, if this node has it. Gives what it renames.
    fn edit_node(
        &mut self,
        node: NodeId,
        defined: Option<Path>,
        readings: &mut Vec<Reading>,
    ) -> Result<Vec<Path>, ChangeError> {
        let (info, definition) = (&self.lineage().node(node).info, self.workspace.definition(node));
        let is_loaded = matches!(info.kind, NodeKind::Source | NodeKind::Seed | NodeKind::Table);
        if let Some(reason) = self.lineage().node(node).unknown_reason() {
            let unseen =
                || format!("it may use `{}` in ways that lineage cannot see: {reason}", self.old);
            let (kind, reason) = match info.kind {
                NodeKind::Exposure => (ManualReason::Exposure, EXPOSURE_MAY_READ.into()),
                _ => (ManualReason::Unresolved, unseen()),
            };
            self.manual.add(node, kind, self.file_of(node), reason);
        }
        let Some(code) = self.workspace.code(node).filter(|_| !is_loaded) else {
            let parents = self.workspace.graph().parents(node).filter(|_| is_loaded);
            let inherited =
                parents.filter_map(|it| self.renamed.get(&it.parent)).flatten().cloned();
            return Ok(defined.map_or_else(|| inherited.collect(), |path| vec![path]));
        };
        let origins = origins(self.workspace, self.checkout, node);
        origins.iter().try_for_each(|it| self.require_current(it))?;
        let intent = match (&defined, info.kind) {
            (Some(path), _) => Intent::Define(path.clone()),
            (None, NodeKind::Test | NodeKind::Function) => Intent::Ignore,
            (None, kind) if kind.is_consumer() => Intent::Ignore,
            // A snapshot's history is under the old name.
            (None, NodeKind::Model | NodeKind::Analysis) if self.propagates => Intent::Follow,
            (None, _) => Intent::Keep,
        };
        let proved = self.edit_template(node, &intent, &origins)?;
        let clash =
            |doubt: Doubt| self.clash(self.title(node), &origins, doubt, intent == Intent::Follow);
        let text = Text::Stored(&origins);
        let is_proved = proved.is_some();
        let mut plan = match proved {
            Some(plan) => plan,
            None => self.plan_with_own(node, &intent, &text).map_err(clash)?,
        };
        if plan.keeps_names {
            self.notes.push(format!(
                "{} keeps the old name, since the new one cannot be carried through it.",
                self.title(node)
            ));
        }
        if origins.is_empty() && !plan.edits.is_empty() {
            let arguments = definition.and_then(|it| it.build.test_arguments.as_deref());
            if arguments.is_some_and(|it| !has_word(it, self.old.as_str())) {
                let reason = format!(
                    "the macro of the test `{}` hard-codes `{}` instead of taking it as an \
                     argument",
                    info.name, self.old
                );
                self.manual.add(node, ManualReason::Macro, self.file_of(node), reason);
            } else if defined.is_none() {
                self.in_yaml.push(node);
            }
        }
        self.leave_doubts(Some(node), &origins, &plan.doubts);
        for origin in origins {
            let (path, sql, edits) =
                (self.path_of(&origin), code.sql.to_string(), plan.edits.clone());
            readings.push(Reading { node: Some(node), path, origin, sql, edits, is_proved });
        }
        plan.renamed.extend(defined.filter(|it| !plan.renamed.contains(it)));
        Ok(plan.renamed)
    }

    /// An incremental model reads its own columns, which are known only after a first plan.
    pub fn plan_with_own(&self, node: NodeId, intent: &Intent, text: &Text) -> Result<Plan, Doubt> {
        if let Intent::Define(path) = intent {
            return self.plan(node, intent, std::slice::from_ref(path), text);
        }
        let plan = self.plan(node, intent, &[], text)?;
        match !plan.renamed.is_empty() && self.workspace.graph().reads_itself(node) {
            true => self.plan(node, intent, &plan.renamed, text),
            false => Ok(plan),
        }
    }

    /// `own` are the paths that are renamed in the node's own table.
    pub fn plan(
        &self,
        node: NodeId,
        intent: &Intent,
        own: &[Path],
        text: &Text,
    ) -> Result<Plan, Doubt> {
        let (sql, kind) = match text {
            Text::Stored(_) => {
                (self.workspace.code(node).map_or("", |it| &it.sql), BranchKind::Query)
            }
            Text::Rendered(query, _) => (&*query.sql, query.kind),
        };
        let before = self.workspace.resolver(node, &WhatIf::default()).resolve_branch(sql, kind);
        let mut parents = self.workspace.resolver(node, &self.what_if);
        parents.own = self.schema_with(node, own);
        let renamed_in = |key: usize| match NodeId(key as u32) {
            table if table == node => own,
            table => self.renamed.get(&table).map_or(&[][..], Vec::as_slice),
        };
        let generated = |offset| self.generated(node, text, own, offset);
        Query {
            sql,
            dialect: self.workspace.dialect(node),
            old: &self.old,
            new: &self.new,
            intent: intent.clone(),
            before: &before,
            renamed_in: &renamed_in,
            is_written: &|offset| text.is_written(offset),
            generated: (matches!(text, Text::Rendered(..)) && self.templates.way == Way::Strings)
                .then_some(&generated),
            may_write_out: &|star| {
                !self.may_vary(node, text, &before, Some(star), &mut BTreeSet::new())
            },
            resolve: &|sql| parents.resolve_branch(sql, kind),
        }
        .plan()
    }

    pub fn path_of(&self, origin: &Origin) -> Option<std::path::PathBuf> {
        let project = self.workspace.project_called(&origin.file.project)?;
        self.checkout
            .path(project, &origin.file.file)
            .filter(|_| origin.state == FileState::Current)
    }

    pub fn require_current(&self, origin: &Origin) -> Result<(), ChangeError> {
        let (project, file) = (&origin.file.project, &origin.file.file);
        match origin.state {
            FileState::Missing => {
                Err(ChangeError::NoFiles { project: project.clone(), file: file.clone() })
            }
            FileState::Changed => Err(self.outdated(project, file)),
            _ => Ok(()),
        }
    }

    pub fn outdated(&self, project: &str, file: &str) -> ChangeError {
        let project = self.workspace.project_called(project);
        let path = project.and_then(|it| self.checkout.path(it, file)).unwrap_or(file.into());
        let (since, remedy) = match project.map(|it| it.kind) {
            Some(lineage_core::ProjectKind::Dbt) => {
                ("compiled", "Run `dbt compile` and `lineage ingest`")
            }
            _ => ("ingested", "Run `lineage ingest`"),
        };
        ChangeError::Outdated { path, since, remedy }
    }

    fn place(&self, origins: &[Origin], span: Span) -> Option<lineage_edit::Location> {
        let origin = origins.iter().find(|it| it.map.covers(span.start)).or(origins.first())?;
        let is_within = origin.map.covers(span.start);
        Some(if is_within { origin.place(span, self.old.as_str()) } else { origin.file.clone() })
    }

    pub fn clash(
        &self,
        title: String,
        origins: &[Origin],
        doubt: Doubt,
        follows: bool,
    ) -> ChangeError {
        let line = self
            .place(origins, doubt.span)
            .and_then(|it| Some(format!(" ({}:{})", it.file, it.line()?)));
        let remedy = match follows {
            true => "Choose another name, or leave out --propagate",
            false => "Choose another name, or first qualify the column in that SQL",
        };
        let (name, place) = (self.new.typed.clone(), title + &line.unwrap_or_default());
        ChangeError::Clash { name, place, reason: doubt.message, remedy }
    }

    pub fn leave_doubts(&mut self, node: Option<NodeId>, origins: &[Origin], doubts: &[Doubt]) {
        for doubt in doubts {
            let location = self.place(origins, doubt.span).or_else(|| self.file_of(node?));
            let reason = format!("after the rename, {}", doubt.message);
            self.manual.add(node, ManualReason::NoSafeEdit, location, reason);
        }
    }
}
