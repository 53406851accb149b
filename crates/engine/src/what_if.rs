//! Resolves one node again, over parents whose columns have been changed.

use std::sync::Arc;

use lineage_core::{
    Bindings, BranchKind, Dialect, LoadError, NodeId, ProjectKind, RenderStatus, TableIndex,
    TableName,
};
use lineage_sql::derivation::Derivation;
use lineage_sql::{
    Catalog, Fingerprints, Goal, Identities, Naming, Resolution, Schema, resolve_derivation,
    resolve_fingerprints, resolve_names,
};
use lineage_template::{RenderError, Scenario, Source};
use rustc_hash::FxHashMap;

use crate::Workspace;
use crate::catalog::{NodeCatalog, VisibleNodes, goal};
use crate::render::{self, Exploration, Inferred};

/// How the warehouse would differ from the graph.
#[derive(Clone, Default)]
pub struct WhatIf {
    pub schemas: FxHashMap<NodeId, Arc<Schema>>,
    pub dropped: Vec<NodeId>,
}

/// Resolves SQL in the place of one node's. It sees that node's parents, and the node itself.
pub struct NodeResolver<'a> {
    workspace: &'a Workspace,
    node: NodeId,
    what_if: &'a WhatIf,
    by_table: TableIndex,
    /// What the node sees of its own table.
    pub own: Arc<Schema>,
}

impl Workspace {
    /// The node's definition must have been loaded.
    pub fn resolver<'a>(&'a self, node: NodeId, what_if: &'a WhatIf) -> NodeResolver<'a> {
        let parents = self.graph().parents(node).map(|it| it.parent).filter(|&it| it != node);
        let visible = Vec::from_iter(parents.chain([node]));
        let visible = visible.iter().map(|&it| (it.0 as usize, &*self.lineage().node(it).info));
        let by_table = crate::registry::table_index(visible);
        NodeResolver {
            workspace: self,
            node,
            what_if,
            by_table,
            own: Arc::clone(self.schema(node)),
        }
    }
}

impl NodeResolver<'_> {
    /// A table's key is its node's number.
    pub fn resolve(&self, sql: &str) -> (Resolution, Naming) {
        self.with_catalog(|dialect, catalog, goal| resolve_names(sql, dialect, catalog, goal))
    }

    /// Resolves one of the node's branches, which need not give the node's own columns.
    pub fn resolve_branch(&self, sql: &str, kind: BranchKind) -> (Resolution, Naming) {
        self.with_catalog(|dialect, catalog, goal| {
            resolve_names(
                sql,
                dialect,
                catalog,
                if kind == BranchKind::Query { goal } else { Goal::Last },
            )
        })
    }

    /// Renders the node's template over these tables, with `edited` in place of some texts. It
    /// gives nothing unless that gives what dbt would. Each error's message names its macros.
    pub fn render(&self, edited: &[(Source, String)]) -> Result<Option<Exploration>, LoadError> {
        self.render_turned(edited, None)
    }

    /// As `render`, with the conditions of one [`lineage_template::condition_key`] turned.
    pub fn render_turned(
        &self,
        edited: &[(Source, String)],
        turned: Option<String>,
    ) -> Result<Option<Exploration>, LoadError> {
        let Some(rendering) = self.workspace.code(self.node).and_then(|it| it.trusted()) else {
            return Ok(None);
        };
        let is_compiled = rendering.status != RenderStatus::Uncompiled;
        self.explore(edited, Scenario { is_compiled, turned, ..Scenario::default() })
    }

    /// Why the node's template fails, with no help from what dbt compiled. Each error comes with
    /// whether it is of a full build, and not of a later run.
    pub fn render_errors(&self) -> Result<Vec<(bool, RenderError)>, LoadError> {
        let errors = self.explore(&[], Scenario::default())?.into_iter().flat_map(|it| it.errors);
        let counted = errors.filter(|(scenario, is_base, _)| *is_base || scenario.has_own_table);
        Ok(counted.map(|(_, is_base, error)| (is_base, error)).collect())
    }

    fn explore(
        &self,
        edited: &[(Source, String)],
        scenario: Scenario,
    ) -> Result<Option<Exploration>, LoadError> {
        let Self { workspace, node, .. } = *self;
        let Some((frame, subject)) = workspace.definition(node).and_then(render::subject) else {
            return Ok(None);
        };
        let Some((renderer, has_catalog)) = workspace.renderer(node)? else { return Ok(None) };
        let catalog = NodeCatalog { bindings: &Bindings::new(&frame.bindings), nodes: self };
        let warehouse =
            Inferred { catalog, dialect: workspace.dialect(node), has_catalog: *has_catalog };
        let job = renderer.job(subject, edited);
        let base = Scenario { target: renderer.templates().target.clone(), ..scenario };
        let mut all = render::explore(
            &job,
            (Some(frame), warehouse.dialect),
            base,
            subject.is_incremental,
            &warehouse,
        );
        for (.., error) in &mut all.errors {
            error.message = render::described(error, &job, renderer.templates());
        }
        Ok(Some(all))
    }

    pub fn derive(&self, sql: &str, kind: BranchKind) -> (Resolution, Option<Derivation>) {
        self.with_catalog(|dialect, catalog, goal| {
            resolve_derivation(
                sql,
                dialect,
                catalog,
                if kind == BranchKind::Query { goal } else { Goal::Last },
            )
        })
    }

    pub fn fingerprints(&self, sql: &str, identities: &dyn Identities) -> Option<Fingerprints> {
        self.with_catalog(|dialect, catalog, goal| {
            resolve_fingerprints(sql, dialect, catalog, goal, identities)
        })
    }

    fn with_catalog<T>(&self, resolve: impl FnOnce(Dialect, &dyn Catalog, Goal) -> T) -> T {
        let Self { workspace, node, .. } = *self;
        let bindings = &Bindings::new(workspace.code(node).map_or(&[][..], |it| &it.bindings));
        let project = workspace.project(node).map_or(ProjectKind::Dbt, |it| it.kind);
        let goal = goal(project, &workspace.lineage().node(node).info);
        resolve(workspace.dialect(node), &NodeCatalog { bindings, nodes: self }, goal)
    }
}

impl VisibleNodes for NodeResolver<'_> {
    fn with_id(&self, id: &str) -> Option<usize> {
        let project = &self.workspace.lineage().node(self.node).project;
        Some(self.workspace.node_in_project(project, id)?.0 as usize)
    }

    fn with_table(&self, name: &TableName) -> Vec<usize> {
        self.by_table.find(name)
    }

    fn schema(&self, node: usize) -> Arc<Schema> {
        let node = NodeId(node as u32);
        Arc::clone(match self.what_if.schemas.get(&node) {
            _ if node == self.node => &self.own,
            Some(schema) => schema,
            None => self.workspace.schema(node),
        })
    }
}
