//! A resolved graph together with the definitions that it was made from.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use itertools::Itertools;
use lineage_core::{
    Code, Definition, Dialect, Lineage, LoadError, Logic, NodeId, NodeKind, Progress, Project,
    Templates,
};
use lineage_graph::Graph;
use lineage_sql::Schema;
use lineage_template::Renderer;
use once_cell::sync::OnceCell;
use rayon::prelude::*;

use crate::link::link;
use crate::registry::NodeRegistry;
use crate::resolve_node::{Build, ProjectRenderer};
use crate::{BuiltTables, ResolveCache, rendered, schedule};

/// Where the definitions of a stored graph are. Most questions need only a few of them.
pub trait DefinitionStore: Send + Sync {
    /// An id that the project lacks is left out.
    fn definitions(&self, project: &str, ids: &[&str]) -> Result<Vec<Definition>, LoadError>;
    fn whole_project(&self, name: &str) -> Result<Project, LoadError>;
    fn templates(&self, project: &str) -> Result<Option<Templates>, LoadError>;
}

self_cell::self_cell!(
    struct Indexed {
        owner: Lineage,
        #[covariant]
        dependent: Graph,
    }
);

pub struct Workspace {
    graph: Indexed,
    projects: Vec<Project>,
    /// Absent if the projects have their definitions with them.
    store: Option<Box<dyn DefinitionStore>>,
    /// This and the next have an entry for each node.
    definitions: Vec<OnceLock<Slot>>,
    schemas: Vec<OnceLock<Arc<Schema>>>,
    /// For each project, its renderer if it has templates, and whether it has a catalog.
    renderers: Vec<OnceCell<Option<(Renderer, bool)>>>,
}

enum Slot {
    Loaded(Box<Definition>),
    /// Positions among the projects, and among that one's definitions.
    InProject(u32, u32),
}

impl Workspace {
    /// Resolves all these projects together. What `cache` has from an earlier version of them is
    /// used again, so only changed definitions and the nodes that those reach are resolved.
    pub fn resolve(projects: Vec<Project>, cache: &ResolveCache, progress: Progress) -> Self {
        Self::resolve_part(projects, &|_| true, &[], cache, progress)
    }

    /// Resolves only the nodes with wanted ids, and all that they read. Any other is in the graph
    /// with its declared parents, and has no columns.
    ///
    /// `built` are the ways in which the tables may have stood when dbt compiled, of which the
    /// first is the project's own catalog. Without any, they stood as that says.
    pub fn resolve_part(
        mut projects: Vec<Project>,
        is_wanted: &dyn Fn(&str) -> bool,
        built: &[BuiltTables],
        cache: &ResolveCache,
        progress: Progress,
    ) -> Self {
        let mut registry = NodeRegistry::new(&projects);
        let renderers = Vec::from_iter(projects.iter().filter_map(ProjectRenderer::new));
        let build = Build { registry: &registry, cache, renderers: &renderers, built };
        let wanted = registry.nodes.iter().positions(|it| is_wanted(&it.definition.info.id));
        let outcomes = schedule::resolve(build, wanted.collect(), progress).into_iter();
        let (resolved, rendered): (Vec<_>, Vec<_>) =
            outcomes.map(|it| (it.node, it.rendered)).unzip();
        let positions = rendered::positions(&registry, &projects);
        for (entry, own) in registry.nodes.iter_mut().zip(&rendered) {
            entry.rendered = own.as_ref().map(|(logic, _)| logic);
        }
        let lineage = link(&projects, registry, resolved, &Default::default(), cache).lineage;
        drop(renderers);
        rendered::keep(&mut projects, &positions, rendered);
        let workspace = Self::new(lineage, projects, None);
        workspace.place_definitions();
        workspace
    }

    /// For a graph that was resolved earlier. `projects` need not have their definitions.
    pub fn open(lineage: Lineage, projects: Vec<Project>, store: Box<dyn DefinitionStore>) -> Self {
        Self::new(lineage, projects, Some(store))
    }

    fn new(
        lineage: Lineage,
        projects: Vec<Project>,
        store: Option<Box<dyn DefinitionStore>>,
    ) -> Self {
        let definitions = lineage.nodes().map(|_| OnceLock::new()).collect();
        let schemas = lineage.nodes().map(|_| OnceLock::new()).collect();
        let graph = Indexed::new(lineage, |it| Graph::new(it));
        let renderers = projects.iter().map(|_| OnceCell::new()).collect();
        Self { graph, projects, store, definitions, schemas, renderers }
    }

    pub fn into_parts(self) -> (Lineage, Vec<Project>) {
        (self.graph.into_owner(), self.projects)
    }

    pub fn lineage(&self) -> &Lineage {
        self.graph.borrow_owner()
    }

    pub fn graph(&self) -> &Graph<'_> {
        self.graph.borrow_dependent()
    }

    pub fn projects(&self) -> &[Project] {
        &self.projects
    }

    pub fn project_called(&self, name: &str) -> Option<&Project> {
        self.projects.iter().find(|project| project.name == name)
    }

    pub fn project(&self, node: NodeId) -> Option<&Project> {
        self.project_called(&self.lineage().node(node).project)
    }

    pub fn dialect(&self, node: NodeId) -> Dialect {
        self.project(node).map_or(Dialect::Postgres, |project| project.dialect)
    }

    /// Where two projects have different nodes with one id, the later has `@project` after it.
    pub(crate) fn node_in_project(&self, project: &str, id: &str) -> Option<NodeId> {
        let lineage = self.lineage();
        lineage.find_node(&format!("{id}@{project}")).or_else(|| lineage.find_node(id))
    }

    fn place_definitions(&self) {
        let projects = self.projects.iter().zip(0..).filter(|(it, _)| !it.kind.is_bi());
        for (project, number) in projects {
            let node_of = |definition: &Definition| {
                let node = self.node_in_project(&project.name, &definition.info.id);
                node.filter(|&it| self.lineage().node(it).project == project.name)
            };
            let nodes: Vec<_> = project.definitions.par_iter().map(node_of).collect();
            for ((definition, node), position) in project.definitions.iter().zip(nodes).zip(0..) {
                if let Some(node) = node {
                    self.place(node, definition, || Slot::InProject(number, position));
                }
            }
        }
    }

    /// Makes their definitions available. A BI tool's nodes, and tables that are only read, have none.
    pub fn load(&self, nodes: impl IntoIterator<Item = NodeId>) -> Result<(), LoadError> {
        let Some(store) = &self.store else { return Ok(()) };
        let mut wanted: BTreeMap<&str, BTreeMap<&str, NodeId>> = BTreeMap::new();
        for id in nodes.into_iter().filter(|&it| self.definition(it).is_none()) {
            let node = self.lineage().node(id);
            if self.project(id).is_some() && !node.info.kind.is_bi() {
                let stored_id = node.info.id.strip_suffix(&format!("@{}", node.project));
                let of_project = wanted.entry(&node.project).or_default();
                of_project.insert(stored_id.unwrap_or(&node.info.id), id);
            }
        }
        for (project, nodes) in wanted {
            for definition in store.definitions(project, &Vec::from_iter(nodes.keys().copied()))? {
                if let Some(&node) = nodes.get(&*definition.info.id) {
                    self.place(node, &definition, || Slot::Loaded(definition.clone().into()));
                }
            }
        }
        Ok(())
    }

    /// The renderer of a node's project, whose macros are loaded on first use. It comes with
    /// whether the project has a catalog.
    pub(crate) fn renderer(&self, node: NodeId) -> Result<Option<&(Renderer, bool)>, LoadError> {
        let name = &self.lineage().node(node).project;
        let Some(at) = self.projects.iter().position(|it| it.name == *name) else {
            return Ok(None);
        };
        let load = || {
            let templates = match &self.store {
                Some(store) => store.templates(name)?.map(Arc::new),
                None => self.projects[at].templates.clone(),
            };
            let is_loaded = |kind| matches!(kind, NodeKind::Source | NodeKind::Seed);
            let has_catalog = self
                .lineage()
                .nodes()
                .any(|it| it.columns_complete && is_loaded(it.info.kind) && it.project == *name);
            Ok::<_, LoadError>(
                templates.map(|it| (Renderer::new(it, self.projects[at].dialect), has_catalog)),
            )
        };
        Ok(self.renderers[at].get_or_try_init(load)?.as_ref())
    }

    /// The macros and vars of a node's project.
    pub fn templates(&self, node: NodeId) -> Result<Option<&Templates>, LoadError> {
        Ok(self.renderer(node)?.map(|(renderer, _)| &**renderer.templates()))
    }

    /// A source that is another project's model passes that model's columns on.
    fn place(&self, node: NodeId, definition: &Definition, as_it_is: impl FnOnce() -> Slot) {
        let is_source = definition.info.kind == NodeKind::Source;
        self.definitions[node.0 as usize].get_or_init(|| {
            let Some(link) = self.graph().parents(node).find(|_| is_source) else {
                return as_it_is();
            };
            let code = Code::from_same_table(self.lineage().node(link.parent).info.id.clone());
            Slot::Loaded(Definition { logic: Logic::Sql(code), ..definition.clone() }.into())
        });
    }

    pub fn definition(&self, node: NodeId) -> Option<&Definition> {
        Some(match *self.definitions[node.0 as usize].get()? {
            Slot::Loaded(ref definition) => definition,
            Slot::InProject(project, at) => {
                &self.projects[project as usize].definitions[at as usize]
            }
        })
    }

    pub fn code(&self, node: NodeId) -> Option<&Code> {
        self.definition(node)?.code()
    }

    /// A graph that is not stored is there to be compared, so its tables have only the columns that
    /// their SQL or a catalog gives them, and none that are merely documented or asked for.
    pub fn schema(&self, node: NodeId) -> &Arc<Schema> {
        self.schemas[node.0 as usize].get_or_init(|| {
            let (lineage, mut schema) = (self.lineage(), Schema::from_node(self.lineage(), node));
            if self.store.is_none() && !schema.complete {
                let mut columns = lineage.members(node, None).into_iter();
                let is_given = |it| !lineage.column(it).inferred && self.code(node).is_some();
                schema.columns.retain(|_| columns.next().is_some_and(is_given));
            }
            schema.into()
        })
    }

    /// Every project, of which only a BI tool's have their definitions.
    pub fn bi_projects(&self) -> Result<Vec<Project>, LoadError> {
        let whole = |project: &Project| match &self.store {
            _ if !project.kind.is_bi() => Ok(project.header()),
            Some(store) => store.whole_project(&project.name),
            None => Ok(project.clone()),
        };
        self.projects.iter().map(whole).collect()
    }
}
