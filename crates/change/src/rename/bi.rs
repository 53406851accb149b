//! Edits the SQL in BI tools' files. Fields keep their names, so that no dashboard has to change.

use std::sync::Arc;

use lineage_bi::{Editor, Snippet, editor_of};
use lineage_core::{Definition, Logic, ManualReason, NodeId, NodeKind, Project, TableName, text};
use lineage_edit::{FileState, Location, Origin, has_word, occurrences, shifted};
use lineage_sql::{Catalog, Goal, Schema, Table, resolve_names};

use super::job::Job;
use super::manual::Reading;
use super::query::{Intent, Plan, Query};
use crate::ChangeError;
use crate::breakages::{location_of, new_breakages};

/// A snippet's tables. A key is a position among them.
struct Tables<'a>(Vec<(&'a TableName, Arc<Schema>)>);

impl Catalog for Tables<'_> {
    fn tables(&self, name: &TableName) -> Vec<Table> {
        let called = self.0.iter().enumerate().filter(|(_, (own, _))| own.may_be(name));
        let exact: Vec<_> = called.clone().filter(|(_, (own, _))| *own == name).collect();
        let found = if exact.is_empty() { called.collect() } else { exact };
        found.into_iter().map(|(key, it)| Table { key, schema: Arc::clone(&it.1) }).collect()
    }
}

impl Job<'_> {
    /// Gives the names of the tools whose files it edited.
    pub fn edit_bi_files(&mut self) -> Result<Vec<&'static str>, ChangeError> {
        let (graph, lineage) = (self.workspace.graph(), self.lineage());
        let children = self.renamed.keys().flat_map(|&it| graph.children(it)).map(|it| it.child);
        let children = Vec::from_iter(children.filter(|&it| lineage.node(it).info.kind.is_bi()));
        let (mut projects, mut edited) = (self.workspace.bi_projects()?, Vec::new());
        if children.is_empty() {
            self.leave_loose_sql(&projects);
            return Ok(edited);
        }
        let linked = self.workspace.relink(&projects, &Default::default(), Some(self.old.as_str()));
        let readings = self.read_snippets(&linked.snippets, &projects)?;
        for (Reading { path, origin, .. }, span, text) in
            self.manual.trace(&readings, self.old.as_str())
        {
            let Some((_, tool)) = owner(&projects, &origin.file.project) else { continue };
            edited.push(tool.id().name());
            if let Some(path) = path {
                let (span, text) = tool.edit(&origin.text, span, text);
                self.patch.edit(path, &origin.file, &origin.text, span, text);
            }
        }
        self.leave_unclear_uses(&children);
        self.leave_loose_sql(&projects);
        self.leave_new_breakages(&mut projects);
        self.leave_listed_fields();
        Ok(edited)
    }

    fn node_of(&self, id: &Option<String>) -> Option<NodeId> {
        self.lineage().find_node(id.as_ref()?).filter(|it| self.renamed.contains_key(it))
    }

    fn read_snippets(
        &mut self,
        snippets: &[Snippet],
        projects: &[Project],
    ) -> Result<Vec<Reading>, ChangeError> {
        let mut readings = Vec::new();
        // The readings of one piece of SQL are together, and matter if any reads a renamed table.
        let is_alike = |a: &Snippet, b: &Snippet| {
            (&a.project, &a.file, a.source) == (&b.project, &b.file, b.source)
        };
        for alike in snippets.chunk_by(is_alike) {
            let Some((project, tool)) = owner(projects, &alike[0].project) else { continue };
            if alike.iter().flat_map(|it| &it.tables).all(|(_, id, _)| self.node_of(id).is_none()) {
                continue;
            }
            for snippet in alike {
                let origins = [self.origin_of(snippet, project, tool)];
                let clash = |doubt| self.clash(tool.inputs()[0].into(), &origins, doubt, false);
                let plan = self.plan_snippet(snippet).map_err(clash)?;
                if !plan.edits.is_empty() {
                    self.require_current(&origins[0])?;
                }
                self.leave_doubts(None, &origins, &plan.doubts);
                let [origin] = origins;
                let (path, sql) = (self.path_of(&origin), snippet.sql.clone());
                readings.push(Reading {
                    node: None,
                    path,
                    origin,
                    sql,
                    edits: plan.edits,
                    is_proved: false,
                });
            }
        }
        Ok(readings)
    }

    fn plan_snippet(&self, snippet: &Snippet) -> Result<Plan, super::query::Doubt> {
        let nodes = Vec::from_iter(snippet.tables.iter().map(|(_, id, _)| self.node_of(id)));
        let earlier = Tables(snippet.tables.iter().map(|it| (&it.0, Arc::clone(&it.2))).collect());
        let later = earlier.0.iter().zip(&nodes).map(|((name, schema), node)| {
            (*name, Arc::clone(node.and_then(|it| self.what_if.schemas.get(&it)).unwrap_or(schema)))
        });
        let later = Tables(later.collect());
        let renamed_in = |key: usize| nodes[key].map_or(&[][..], |node| &self.renamed[&node]);
        Query {
            sql: &snippet.sql,
            dialect: snippet.dialect,
            old: &self.old,
            new: &self.new,
            intent: if snippet.is_table { Intent::Keep } else { Intent::Ignore },
            before: &resolve_names(&snippet.sql, snippet.dialect, &earlier, Goal::Last),
            renamed_in: &renamed_in,
            is_written: &|offset| (snippet.own.start..snippet.own.end).contains(&offset),
            generated: None,
            may_write_out: &|_| true,
            resolve: &|sql| resolve_names(sql, snippet.dialect, &later, Goal::Last),
        }
        .plan()
    }

    fn origin_of(&self, snippet: &Snippet, project: &Project, tool: &dyn Editor) -> Origin {
        let stored = project.definitions.iter().find(|it| it.info.id == snippet.file);
        let stored = stored.and_then(Definition::document).unwrap_or_default();
        let (state, text) = match self.checkout.read(project, &snippet.file) {
            None => (FileState::Missing, stored.into()),
            Some(bytes) if text::decode(bytes.clone()) != stored => {
                (FileState::Changed, stored.into())
            }
            Some(bytes) => match String::from_utf8(bytes).map(text::with_line_feeds) {
                Ok(text) if text.ends_with(stored) => (FileState::Current, text),
                _ => (FileState::OtherEncoding, stored.into()),
            },
        };
        // The store's text has no byte order mark.
        let region = shifted(snippet.source, (text.len() - stored.len()) as u32);
        tool.origin(snippet, text, region, state)
    }

    fn leave_unclear_uses(&mut self, children: &[NodeId]) {
        let (lineage, graph) = (self.lineage(), self.workspace.graph());
        let uses = self.columns().flat_map(|it| graph.uses_of(it));
        let uses = uses.filter(|it| it.edge.uncertain && children.contains(&it.edge.to_node));
        let unsure = uses.map(|it| {
            (
                it.edge.to_node,
                it.to,
                format!("`{}` may refer to the renamed column", it.edge.expression),
            )
        });
        let unseen = children.iter().filter_map(|&child| {
            let why = lineage.node(child).unknown_reason()?;
            Some((
                child,
                None,
                format!("it may use `{}` in ways that lineage cannot see: {why}", self.old),
            ))
        });
        for (node, column, reason) in Vec::from_iter(unsure.chain(unseen)) {
            let declared = lineage.declaration(node, column).or(lineage.declaration(node, None));
            let project = &lineage.node(node).project;
            let line =
                declared.map(|it| Location::from_file(project, &it.file).on_line(it.line, ""));
            let location = line.or_else(|| self.file_of(node));
            self.manual.add(Some(node), ManualReason::Unresolved, location, reason);
        }
    }

    /// A dataset that only lists the column does not fail, but it offers the old name.
    fn leave_listed_fields(&mut self) {
        let (lineage, graph) = (self.lineage(), self.workspace.graph());
        for used in Vec::from_iter(self.columns().flat_map(|it| graph.uses_of(it))) {
            let (node, own) = (used.edge.to_node, lineage.node(used.edge.to_node));
            let is_listed = own.info.kind == NodeKind::Dataset
                && used.to.is_some()
                && lineage.declaration(node, used.to).is_none();
            if let Some((tool, declared)) =
                own.bi_tool().zip(lineage.declaration(node, None)).filter(|_| is_listed)
            {
                let location =
                    Location::from_file(&own.project, &declared.file).on_line(declared.line, "");
                let (noun, name) = (tool.noun(own.info.kind), tool.name());
                let reason = format!(
                    "the {noun} `{}` lists `{}`; update its columns in {name}",
                    own.info.name, self.old
                );
                self.manual.add(Some(node), ManualReason::NoSafeEdit, Some(location), reason);
            }
        }
    }

    fn leave_loose_sql(&mut self, projects: &[Project]) {
        for project in projects.iter().filter(|it| !it.kind.bi_file_endings().is_empty()) {
            let Some(tool) = editor_of(project.kind) else { continue };
            for file in &project.definitions {
                let text = file.document().unwrap_or_default();
                let mut spans = tool.loose_sql(text);
                spans.retain(|sql| self.names_a_table(sql.of(text)));
                for sql in spans {
                    for word in occurrences(sql.of(text), self.old.as_str()) {
                        self.leave_unless_edited(
                            project,
                            &file.info.id,
                            text,
                            shifted(word, sql.start),
                        );
                    }
                }
            }
        }
    }

    /// Lists whatever still breaks when the edited files are linked to the renamed tables.
    fn leave_new_breakages(&mut self, projects: &mut [Project]) {
        for Project { name, definitions, .. } in projects.iter_mut() {
            for file in definitions {
                if let Some(text) = self.patch.text_of(name, &file.info.id) {
                    file.logic = Logic::Document(text.trim_start_matches('\u{feff}').into());
                }
            }
        }
        let after = self.workspace.relink(projects, &self.what_if, None).lineage;
        for (node, breakage) in new_breakages(self.lineage(), &after) {
            let location = location_of(projects, breakage);
            if has_word(&breakage.reason, self.old.as_str())
                && !breakage.reason.starts_with("it uses ")
                && !self.is_seen_to(&location)
            {
                let reason = format!("after the rename, {}", breakage.reason);
                self.manual.add(Some(node), ManualReason::NoSafeEdit, Some(location), reason);
            }
        }
    }
}

fn owner<'a>(projects: &'a [Project], name: &str) -> Option<(&'a Project, &'static dyn Editor)> {
    let project = projects.iter().find(|it| it.name == name)?;
    Some((project, editor_of(project.kind)?))
}
