//! Resolves one node of a snapshot again, over parents that may have been altered.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use lineage_core::{
    Bindings, Code, Definition, Dialect, Logic, NodeId, NodeKind, Project, ProjectKind, TableIndex,
    TableName,
};
use lineage_graph::Graph;
use lineage_pipeline::{Altered, Relinked, relink, schema_of};
use lineage_sql::{
    Answer, Catalog, Goal, Identities, Naming, Prints, Schema, Table, resolve_names, resolve_prints,
};
use lineage_store::{Shelf, Snapshot, StoreError};

/// It loads only the definitions that it is asked for.
pub struct Compiler<'a> {
    pub(crate) graph: &'a Graph<'a>,
    projects: &'a [Project],
    /// Absent if the projects have their definitions with them.
    snapshot: Option<&'a Snapshot>,
    /// By project.
    shelves: Vec<OnceLock<Shelf>>,
    /// These two are by node.
    definitions: Vec<OnceLock<Box<Definition>>>,
    schemas: Vec<OnceLock<Arc<Schema>>>,
}

/// The tables that one node's SQL can mean: its parents in the graph, and itself.
pub(crate) struct Parents<'a> {
    compiler: &'a Compiler<'a>,
    node: NodeId,
    bindings: Bindings<'a>,
    by_name: TableIndex,
    altered: &'a Altered,
    /// What it sees of its own table.
    pub own: Arc<Schema>,
}

impl<'a> Compiler<'a> {
    pub fn new(graph: &'a Graph<'a>, snapshot: &'a Snapshot) -> Self {
        Self { snapshot: Some(snapshot), ..Self::empty(graph, snapshot.projects()) }
    }

    fn empty(graph: &'a Graph<'a>, projects: &'a [Project]) -> Self {
        fn empty<T>(count: usize) -> Vec<OnceLock<T>> {
            (0..count).map(|_| OnceLock::new()).collect()
        }
        let (nodes, shelves) = (graph.lineage().nodes.len(), empty(projects.len()));
        Self {
            graph,
            projects,
            snapshot: None,
            shelves,
            definitions: empty(nodes),
            schemas: empty(nodes),
        }
    }

    /// For a graph that was just built from these. Its tables have only the columns that their SQL
    /// or a catalog gives them, and none that are merely documented or asked for.
    pub(crate) fn of_projects(graph: &'a Graph<'a>, projects: &'a [Project]) -> Self {
        let (compiler, lineage) = (Self::empty(graph, projects), graph.lineage());
        for project in projects.iter().filter(|it| !it.kind.is_looker()) {
            for definition in &project.definitions {
                let own = format!("{}@{}", definition.info.id, project.name);
                let node =
                    lineage.find_node(&own).or_else(|| lineage.find_node(&definition.info.id));
                node.filter(|&it| lineage.node(it).project == project.name)
                    .into_iter()
                    .for_each(|it| compiler.keep(it, definition.clone()));
            }
        }
        for node in lineage.node_ids().filter(|&it| !lineage.node(it).columns_complete) {
            let (mut schema, mut columns) =
                (schema_of(lineage, node), lineage.members(node, None).into_iter());
            schema.columns.retain(|_| {
                columns
                    .next()
                    .is_some_and(|it| !lineage.column(it).inferred && compiler.code(node).is_some())
            });
            compiler.schemas[node.0 as usize].get_or_init(|| schema.into());
        }
        compiler
    }

    fn keep(&self, node: NodeId, mut definition: Definition) {
        if let Some(code) = self.code_of_same_table(node) {
            definition.logic = Logic::Sql(code);
        }
        self.definitions[node.0 as usize].get_or_init(|| definition.into());
    }

    pub(crate) fn projects(&self) -> &'a [Project] {
        self.projects
    }

    pub(crate) fn project_called(&self, name: &str) -> Option<&'a Project> {
        self.projects().iter().find(|project| project.name == name)
    }

    pub(crate) fn project(&self, node: NodeId) -> Option<&'a Project> {
        self.project_called(&self.graph.lineage().node(node).project)
    }

    pub(crate) fn dialect(&self, node: NodeId) -> Dialect {
        self.project(node).map_or(Dialect::Postgres, |project| project.dialect)
    }

    /// Makes their definitions available. Looker's nodes, and tables that are only read, have none.
    pub(crate) fn load(&self, nodes: impl IntoIterator<Item = NodeId>) -> Result<(), StoreError> {
        let (lineage, Some(snapshot)) = (self.graph.lineage(), self.snapshot) else {
            return Ok(());
        };
        let mut wanted: BTreeMap<usize, BTreeMap<&str, NodeId>> = BTreeMap::new();
        for id in nodes.into_iter().filter(|&it| self.definition(it).is_none()) {
            let node = lineage.node(id);
            let project = self.projects().iter().position(|it| it.name == node.project);
            let Some(project) = project.filter(|_| !node.info.kind.is_looker()) else { continue };
            let stored_id = node.info.id.strip_suffix(&format!("@{}", node.project));
            wanted.entry(project).or_default().insert(stored_id.unwrap_or(&node.info.id), id);
        }
        for (project, nodes) in wanted {
            let shelf = match self.shelves[project].get() {
                Some(shelf) => shelf,
                None => {
                    let shelf = snapshot.shelf(&self.projects()[project].name)?;
                    self.shelves[project].get_or_init(|| shelf)
                }
            };
            for definition in shelf.get(&Vec::from_iter(nodes.keys().copied()))? {
                let Some(&node) = nodes.get(&*definition.info.id) else { continue };
                self.keep(node, definition);
            }
        }
        Ok(())
    }

    /// A source that is another project's model passes that model's columns on.
    fn code_of_same_table(&self, node: NodeId) -> Option<Code> {
        let lineage = self.graph.lineage();
        let is_source = lineage.node(node).info.kind == NodeKind::Source;
        let parent = self.graph.parents(node).find(|_| is_source)?.parent;
        Some(Code::of_same_table(lineage.node(parent).info.id.clone()))
    }

    pub(crate) fn definition(&self, node: NodeId) -> Option<&Definition> {
        self.definitions[node.0 as usize].get().map(|it| &**it)
    }

    pub(crate) fn code(&self, node: NodeId) -> Option<&Code> {
        match &self.definition(node)?.logic {
            Logic::Sql(code) => Some(code),
            _ => None,
        }
    }

    /// As it is in the snapshot.
    pub(crate) fn schema(&self, node: NodeId) -> &Arc<Schema> {
        self.schemas[node.0 as usize].get_or_init(|| schema_of(self.graph.lineage(), node).into())
    }

    pub(crate) fn parents<'c>(&'c self, node: NodeId, altered: &'c Altered) -> Parents<'c> {
        let mut by_name = TableIndex::default();
        let others = self.graph.parents(node).map(|link| link.parent).filter(|&it| it != node);
        for table in others.chain([node]) {
            if let Some(name) = &self.graph.lineage().node(table).info.relation {
                by_name.insert(name.clone(), table.0 as usize);
            }
        }
        let bindings = Bindings::new(self.code(node).map_or(&[][..], |code| &code.bindings));
        let own = Arc::clone(self.schema(node));
        Parents { compiler: self, node, bindings, by_name, altered, own }
    }

    /// Every project, and the files of those that are Looker's.
    pub(crate) fn looker_files(&self) -> Result<Vec<Project>, StoreError> {
        let whole = |project: &Project| match self.snapshot {
            Some(snapshot) if project.kind.is_looker() => snapshot.project(&project.name),
            _ if project.kind.is_looker() => Ok(project.clone()),
            _ => Ok(Project {
                definitions: Vec::new(),
                name: project.name.clone(),
                inputs: project.inputs.clone(),
                ..*project
            }),
        };
        self.projects().iter().map(whole).collect()
    }

    pub(crate) fn relink(
        &self,
        projects: &[Project],
        altered: &Altered,
        word: Option<&str>,
    ) -> Relinked {
        relink(self.graph.lineage(), projects, altered, word)
    }

    pub(crate) fn is_ephemeral(&self, node: NodeId) -> bool {
        self.graph.lineage().node(node).info.materialized.as_deref() == Some("ephemeral")
    }
}

impl Parents<'_> {
    /// A table's key is its node's number.
    pub fn resolve(&self, sql: &str) -> (Answer, Naming) {
        resolve_names(sql, self.compiler.dialect(self.node), self, self.goal())
    }

    pub fn prints(&self, sql: &str, identities: &dyn Identities) -> Option<Prints> {
        resolve_prints(sql, self.compiler.dialect(self.node), self, self.goal(), identities)
    }

    fn goal(&self) -> Goal<'_> {
        let (compiler, info) = (self.compiler, &self.compiler.graph.lineage().node(self.node).info);
        let is_plain = compiler.project(self.node).is_some_and(|it| it.kind == ProjectKind::Sql);
        match (&info.materialized, &info.relation) {
            (Some(_), Some(table)) if is_plain => Goal::Table(table),
            (_, None) if is_plain && let [name] = &info.aliases[..] => Goal::Routine(name),
            // These are not stored, so two of their columns may share a name.
            _ if info.kind == NodeKind::Test || compiler.is_ephemeral(self.node) => Goal::Last,
            _ => Goal::Model,
        }
    }

    fn table(&self, node: NodeId) -> Table {
        let schema = match self.altered.schemas.get(&node) {
            _ if node == self.node => &self.own,
            Some(schema) => schema,
            None => self.compiler.schema(node),
        };
        Table { key: node.0 as usize, schema: Arc::clone(schema) }
    }

    fn bound(&self, name: &TableName, inlined: bool) -> Option<NodeId> {
        let (lineage, id) =
            (self.compiler.graph.lineage(), &self.bindings.best(name, inlined)?.node);
        let in_own_project = format!("{id}@{}", lineage.node(self.node).project);
        lineage.find_node(&in_own_project).or_else(|| lineage.find_node(id))
    }
}

impl Catalog for Parents<'_> {
    fn tables(&self, name: &TableName) -> Vec<Table> {
        let by_name = || self.by_name.find(name).into_iter().map(|it| NodeId(it as u32)).collect();
        let nodes: Vec<NodeId> = self.bound(name, false).map_or_else(by_name, |node| vec![node]);
        nodes.into_iter().map(|node| self.table(node)).collect()
    }

    fn inlined(&self, cte: &str) -> Option<Table> {
        Some(self.table(self.bound(&TableName::new([cte]), true)?))
    }
}
