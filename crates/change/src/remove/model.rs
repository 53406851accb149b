//! Plans the edits to one node's SQL, over its parents as they are now.

use std::collections::{BTreeMap, BTreeSet};

use lineage_core::{BranchKind, Code, NodeId, Span};
use lineage_edit::{FileState, Origin as FileOrigin};
use lineage_engine::{Exploration, NodeResolver, WhatIf};
use lineage_graph::Place;
use lineage_sql::Name;
use lineage_template::{Source, uncompiled_words};

use super::blocks::Blocks;
use super::cuts::{Cutter, Map};
use super::job::{Job, of_node};
use super::left::Left;
use super::liveness::Liveness;
use super::outline::Outline;
use super::planner::{Planner, Query};
use super::proof::Meaning;
use crate::ChangeError;
use crate::origins::origins;
use crate::shape::Path;

pub(super) type Entries = BTreeMap<Source, BTreeSet<Span>>;

#[derive(Default)]
pub(super) struct Plan {
    /// The columns that it was asked to lose.
    pub asked: Vec<Path>,
    /// Those that it can lose: at once, or when its parents do.
    pub removed: Vec<Path>,
    /// All its wanted columns that it only passes on, and so can lose only with its parents.
    pub passed_on: Vec<Path>,
    pub left: Vec<(Place, Left)>,
    /// The wanted models and columns that it still needs.
    pub needs: Vec<Place>,
    /// Its file, and its template as that has it.
    pub origin: Option<FileOrigin>,
    pub draft: Draft,
    /// It is absent if the node has no SQL.
    pub before: Option<Meaning>,
}

#[derive(Default)]
pub(super) struct Draft {
    /// In order, and within the template.
    pub edits: Vec<(Span, String)>,
    pub entries: Entries,
    /// The edited template, if we render it.
    pub template: Option<String>,
    /// Otherwise these are its queries, with the same edits.
    pub queries: Vec<(BranchKind, String)>,
}

impl Job<'_> {
    pub fn plan(&self, node: NodeId, asked: Vec<Path>) -> Result<Plan, ChangeError> {
        let Some(code) = self.workspace.code(node) else {
            return Ok(Plan { removed: asked.clone(), asked, ..Plan::default() });
        };
        let (unchanged, dialect) = (WhatIf::default(), self.workspace.dialect(node));
        let (resolver, origin) =
            (self.workspace.resolver(node, &unchanged), self.editable_file(node)?);
        let template = origin
            .as_ref()
            .map_or(code.source.as_deref().unwrap_or_default(), |it| it.region.of(&it.text));
        let rendered =
            resolver.render(&[(Source::Node, template.into())])?.filter(|it| it.base().is_some());
        let sqls = queries_of(code, rendered.as_ref());
        let before = Meaning::new(&resolver, sqls.iter().cloned());
        let read =
            Vec::from_iter(sqls.iter().map(|(kind, sql)| {
                (resolver.resolve_branch(sql, *kind), Outline::new(sql, dialect))
            }));
        let (blocks, templates) = (Blocks::new(template), self.workspace.templates(node)?);
        let editable = |source| {
            if source == Source::Node {
                Some(template)
            } else {
                self.shared_text(node, source, templates?)
            }
        };
        let mut queries = Vec::new();
        for (at, ((resolution, naming), outline)) in read.iter().enumerate() {
            let map = match (&origin, &rendered) {
                (_, Some(all)) => Map::Rendered(&all.queries[at]),
                (Some(origin), None) if at == 0 => Map::Aligned(&origin.map, origin.region.start),
                _ => Map::None,
            };
            let (cutter, cuts) = (
                Cutter { outline, blocks: &blocks, map, editable: &editable },
                vec![Default::default(); outline.items.len()],
            );
            queries.push(Query {
                kind: sqls[at].0,
                resolution,
                naming,
                liveness: Liveness::new(outline, naming),
                cutter,
                cuts,
            });
        }
        let unseen = uncompiled_words(if code.is_whole() { "" } else { template }, &code.sql, true);
        let hidden = self.workspace.definition(node).map_or(&[][..], |it| &it.build.macros);
        let is_in_doubt = |word: &str| {
            unseen.contains(&Name::new(word))
                || code.rendering.as_ref().is_some_and(|it| it.may_name(word))
                || (!code.is_whole() && hidden.iter().any(|it| it.may_name(word)))
        };
        let is_rendered = rendered.is_some();
        let planner = Planner {
            job: self,
            node,
            resolver: &resolver,
            blocks: &blocks,
            queries,
            is_rendered,
            before: &before,
            is_in_doubt: &is_in_doubt,
        };
        let (removed, left, draft) = planner.best(&asked, origin.is_some())?;
        let needs = planner.needs(&draft, &removed)?;
        let wanted = of_node(&self.scope.wanted, node).filter(|it| it.column.is_some());
        let passed_on = wanted
            .map(|it| self.path(it))
            .chain(asked.iter().cloned())
            .filter(|it| planner.is_passed_on(it))
            .collect();
        drop(planner);
        Ok(Plan { asked, removed, passed_on, left, needs, origin, draft, before: Some(before) })
    }

    /// It gives nothing for a file that is not this patch's to edit.
    pub fn editable_file(&self, node: NodeId) -> Result<Option<FileOrigin>, ChangeError> {
        let is_own = self.files_of(node).is_some()
            && self.scope.own_nodes.as_ref().is_none_or(|it| it.contains(&node));
        match is_own.then(|| origins(self.workspace, self.checkout, node).pop()).flatten() {
            Some(it) if it.state != FileState::Current => {
                Err(self.outdated(&it.file.project, &it.file.file))
            }
            origin => Ok(origin),
        }
    }

    /// A draft's queries, with these entries gone from macros and vars. It gives nothing if they fail.
    pub fn queries(
        &self,
        node: NodeId,
        resolver: &NodeResolver,
        draft: &Draft,
        entries: &Entries,
    ) -> Result<Option<Exploration>, ChangeError> {
        let Some(template) = &draft.template else {
            return Ok(Some(Exploration::from_queries(&draft.queries)));
        };
        let mut texts = self.without_shared_entries(node, entries)?;
        texts.push((Source::Node, template.clone()));
        Ok(resolver.render(&texts)?.filter(|it| it.base().is_some()))
    }
}

pub(super) fn meaning(resolver: &NodeResolver, all: &Exploration) -> Meaning {
    Meaning::new(resolver, all.queries.iter().map(|it| (it.kind, it.sql.clone())))
}

fn queries_of(code: &Code, rendered: Option<&Exploration>) -> Vec<(BranchKind, String)> {
    match rendered {
        Some(all) => all.queries.iter().map(|it| (it.kind, it.sql.clone())).collect(),
        None => {
            let others = code.branches().map(|(_, it)| it).filter(|it| it.kind != BranchKind::Hook);
            [(BranchKind::Query, code.sql.to_string())]
                .into_iter()
                .chain(others.map(|it| (it.kind, it.sql.clone())))
                .collect()
        }
    }
}
