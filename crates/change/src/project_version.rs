//! One version of a project, resolved by itself.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use lineage_core::{
    DeclaredColumn, Definition, Lineage, LoadError, Logic, NodeId, NodeKind, Project, ProjectKind,
    RenderStatus, Templates,
};
use lineage_dbt::keep_stored_sql;
use lineage_engine::{BuiltTables, Recall, ResolveCache, Workspace, listed_schema};
use lineage_graph::Graph;
use rustc_hash::FxHashMap;

use crate::ChangeError;
use crate::reach::Reach;

pub struct Input {
    /// As the user named it.
    pub name: String,
    pub projects: Vec<Project>,
    /// It is present for a snapshot, which has all of a store's projects. A folder has only its own.
    pub stored: Option<StoredGraph>,
}

pub struct StoredGraph {
    /// Which nodes read which, with no columns.
    pub nodes: Lineage,
    pub load_whole: LoadLineage,
}

type LoadLineage = Box<dyn Fn() -> Result<Lineage, LoadError> + Send + Sync>;

/// How much of two versions is resolved.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    Whole,
    /// What their differences reach, and what that reads.
    Changes,
}

/// Its models have the columns and types that their SQL gives, whatever was last built.
pub struct ProjectVersion {
    pub workspace: Workspace,
    /// What its catalog says of each model's table, by id.
    pub(crate) tables: FxHashMap<String, Arc<[DeclaredColumn]>>,
    /// Its vars are the other version's, or from the same file.
    shares_vars: bool,
    /// It is present if only a part is resolved.
    reach: Option<Arc<Reach>>,
    /// It is present if only a part of a snapshot is resolved.
    whole: Option<(LoadLineage, OnceLock<Lineage>)>,
}

impl Input {
    fn is_snapshot(&self) -> bool {
        self.stored.is_some()
    }

    fn bi_projects(&self) -> impl Iterator<Item = &Project> {
        self.projects.iter().filter(|it| it.kind.is_bi())
    }

    fn dialect(&self) -> Result<lineage_core::Dialect, ChangeError> {
        let first = self.projects.iter().find(|it| !it.kind.is_bi());
        first.map(|it| it.dialect).ok_or_else(|| ChangeError::NoModels { side: self.name.clone() })
    }

    fn take_tables(&mut self) -> FxHashMap<String, Arc<[DeclaredColumn]>> {
        let of_dbt = self.projects.iter_mut().filter(|it| it.kind == ProjectKind::Dbt);
        let built = of_dbt
            .flat_map(|it| &mut it.definitions)
            .filter(|it| matches!(it.info.kind, NodeKind::Model | NodeKind::Snapshot));
        let table = |it: &mut Definition| {
            let columns =
                if it.logic == Logic::Opaque { it.catalog.clone() } else { it.catalog.take() };
            forget_built_types(it);
            Some((it.info.id.clone(), columns?))
        };
        built.filter_map(table).collect()
    }

    /// A pull request's artifacts often lack a catalog, and the SQL of what did not change.
    fn borrow_from(&mut self, others: &[Project], is_snapshot: bool) -> bool {
        let (mut shares_vars, is_folder) = (false, !self.is_snapshot());
        for project in self.projects.iter_mut().filter(|it| it.kind == ProjectKind::Dbt) {
            let Some(theirs) = others.iter().find(|it| it.name == project.name) else {
                continue;
            };
            keep_stored_sql(project, theirs);
            let is_same_file =
                is_folder && !is_snapshot && settings_file(project) == settings_file(theirs);
            shares_vars |= borrow_vars(project, theirs) || is_same_file;
            borrow_target(project, theirs);
            let by_id: FxHashMap<&str, &Definition> =
                theirs.definitions.iter().map(|it| (&*it.info.id, it)).collect();
            for own in &mut project.definitions {
                let same = by_id.get(&*own.info.id).filter(|it| it.checksum == own.checksum);
                own.catalog = match own.logic {
                    Logic::Sql(_) => None,
                    _ => own.catalog.take().or_else(|| same?.catalog.clone()),
                };
                // Production's manifest comes without its seeds' files.
                if let Some(same) = same.filter(|_| own.build.header.is_empty()) {
                    own.build.header.clone_from(&same.build.header);
                }
                forget_built_types(own);
            }
        }
        let is_missing = |theirs: &&Project| {
            is_snapshot
                && is_folder
                && self.projects.iter().all(|own| {
                    own.name != theirs.name
                        && (own.kind == ProjectKind::Dbt || own.kind != theirs.kind)
                })
        };
        let missing: Vec<Project> = others.iter().filter(is_missing).cloned().collect();
        self.projects.extend(missing);
        shares_vars
    }
}

impl ProjectVersion {
    pub fn alone(mut input: Input) -> Result<Self, ChangeError> {
        input.dialect()?;
        let tables = input.take_tables();
        Ok(Self::build(input, tables, None, (false, None), &ResolveCache::default()))
    }

    /// `resolved` is what an ingest kept, which may be of much the same SQL.
    pub fn pair(
        mut base: Input,
        mut head: Input,
        extent: Extent,
        resolved: Recall,
    ) -> Result<[Self; 2], ChangeError> {
        let (earlier, later) = (base.dialect()?, head.dialect()?);
        let namesakes = head.projects.iter().filter(|it| !it.kind.is_bi()).filter_map(|own| {
            Some((base.projects.iter().find(|it| it.name == own.name)?.dialect, own.dialect))
        });
        let mut dialects: Vec<_> = namesakes.collect();
        dialects.extend(dialects.is_empty().then_some((earlier, later)));
        if let Some(&(before, after)) = dialects.iter().find(|it| it.0 != it.1) {
            return Err(ChangeError::OtherWarehouse { before, after });
        }
        let (old_tables, new_tables) = (base.take_tables(), head.take_tables());
        let (shares_vars, is_snapshot) =
            (base.borrow_from(&head.projects, head.is_snapshot()), base.is_snapshot());
        // An edited BI file may name any table, so all the earlier ones are then needed.
        let is_in_base =
            |own: &Project| base.bi_projects().any(|it| it.definitions == own.definitions);
        let has_same_bi = head.bi_projects().all(is_in_base);
        if base.bi_projects().next().is_none() {
            base.projects.extend(head.bi_projects().cloned());
        }
        let mut prepare_head = |earlier: &[Project], graph: &Graph| {
            let shares_vars = head.borrow_from(earlier, is_snapshot);
            let reach =
                (extent == Extent::Changes).then(|| Reach::new(earlier, &head.projects, graph));
            (shares_vars, reach.flatten().map(Arc::new))
        };
        // Without a stored graph, only resolving all of the base shows what its nodes read.
        let stored = base.stored.as_ref().filter(|_| has_same_bi);
        let prepared = stored.map(|it| prepare_head(&base.projects, &Graph::new(&it.nodes)));
        let reach = prepared.as_ref().and_then(|(_, reach)| reach.clone());
        let of_base = Mutex::new(FxHashMap::default());
        let keep = |key, answer: &[u8]| {
            of_base.lock().unwrap_or_else(PoisonError::into_inner).insert(key, answer.to_vec());
        };
        let cache = ResolveCache { earlier: Some(resolved), keep: Some(&keep) };
        let base = Self::build(base, old_tables, None, (shares_vars, reach), &cache);
        let prepared = prepared
            .unwrap_or_else(|| prepare_head(base.workspace.projects(), base.workspace.graph()));
        let of_base = of_base.into_inner().unwrap_or_else(PoisonError::into_inner);
        let recall = |key| of_base.get(&key).cloned().or_else(|| resolved(key));
        let cache = ResolveCache { earlier: Some(&recall), keep: None };
        let head = Self::build(head, new_tables, Some(&base), prepared, &cache);
        Ok([base, head])
    }

    /// dbt may have compiled it against its own catalog's tables, or against those of `base`.
    fn build(
        Input { projects, stored, .. }: Input,
        tables: FxHashMap<String, Arc<[DeclaredColumn]>>,
        base: Option<&Self>,
        (shares_vars, reach): (bool, Option<Arc<Reach>>),
        cache: &ResolveCache,
    ) -> Self {
        let own = |id: &str| tables.get(id).map(|it| listed_schema(it));
        let earlier = |id: &str| {
            let workspace = &base?.workspace;
            Some(Arc::clone(workspace.schema(workspace.lineage().find_node(id)?)))
        };
        let built: [BuiltTables; 2] = [&own, &earlier];
        let whole = stored.filter(|_| reach.is_some()).map(|it| (it.load_whole, OnceLock::new()));
        let is_wanted = |id: &str| reach.as_ref().is_none_or(|it| it.needs(id));
        let workspace = Workspace::resolve_part(projects, &is_wanted, &built, cache, &|_, _| {});
        Self { workspace, tables, shares_vars, reach, whole }
    }

    /// The base's graph with every node resolved, which it takes to judge logged queries.
    pub fn whole_lineage(&self) -> Result<&Lineage, ChangeError> {
        let Some((load, loaded)) = &self.whole else { return Ok(self.workspace.lineage()) };
        match loaded.get() {
            Some(lineage) => Ok(lineage),
            None => Ok(load().map(|it| loaded.get_or_init(|| it))?),
        }
    }

    /// The nodes that may differ from the other version's, in order of id.
    pub(crate) fn reached(&self) -> Vec<NodeId> {
        let lineage = self.workspace.lineage();
        let may_differ = |&node: &NodeId| {
            self.reach.as_ref().is_none_or(|it| it.may_differ(&lineage.node(node).info.id))
        };
        lineage.node_ids().filter(may_differ).collect()
    }

    /// The labels of its models that have the other version's SQL, and not our render of their own template.
    pub(crate) fn borrowed_sql(&self) -> Vec<&str> {
        let is_borrowed =
            |it: &&Definition| it.info.kind == NodeKind::Model && has_borrowed_sql(it);
        let all = self.workspace.projects().iter().flat_map(|it| &it.definitions);
        all.filter(is_borrowed).map(|it| &*it.info.label).collect()
    }

    /// Whether some model was rendered with vars that may be only the other version's.
    pub(crate) fn may_hide_edited_vars(both: &[Self; 2]) -> bool {
        let all = both.iter().flat_map(|it| it.workspace.projects()).flat_map(|it| &it.definitions);
        let mut renderings = all.filter_map(|it| it.code()?.trusted());
        both.iter().any(|it| it.shares_vars)
            && renderings.any(|it| it.status == RenderStatus::Uncompiled && !it.vars.is_empty())
    }
}

/// Whether it has the other version's SQL, and not our render of its own template.
pub(crate) fn has_borrowed_sql(definition: &Definition) -> bool {
    definition.code().is_none_or(|it| it.rendering.as_ref().is_some_and(|it| !it.is_trusted()))
        && definition.template.as_ref().is_some_and(|it| it.has_borrowed_sql)
}

/// A model that is yet to be rendered has its table's columns only in case that fails. The types
/// would hide those that its SQL now gives.
fn forget_built_types(definition: &mut Definition) {
    if let (Some(_), Some(columns)) = (&definition.template, &mut definition.catalog) {
        Arc::make_mut(columns).iter_mut().for_each(|it| it.data_type = None);
    }
}

fn settings_file(project: &Project) -> Option<&std::path::Path> {
    project.inputs.iter().map(|it| &*it.path).find(|it| it.ends_with(lineage_dbt::PROJECT_FILE))
}

/// Production's manifest is often fetched without its dbt_project.yml. It says whether it borrowed.
fn borrow_vars(project: &mut Project, other: &Project) -> bool {
    let own = project.templates.as_mut().filter(|it| it.configured.is_empty());
    let theirs = other.templates.as_deref().filter(|it| !it.configured.is_empty());
    let Some((own, theirs)) = own.zip(theirs) else { return false };
    let own = Arc::make_mut(own);
    let Templates { vars, dispatch, configured, .. } = theirs;
    own.vars.splice(0..0, vars.iter().cloned());
    (own.dispatch, own.configured) = (dispatch.clone(), configured.clone());
    true
}

/// Only one side may have a profiles.yml.
fn borrow_target(project: &mut Project, other: &Project) {
    let own = project.templates.as_mut().filter(|it| it.target_settings.is_empty());
    let Some((own, theirs)) = own.zip(other.templates.as_deref()) else { return };
    if own.target.is_none() || own.target == theirs.target {
        let own = Arc::make_mut(own);
        (own.target, own.target_settings) = (theirs.target.clone(), theirs.target_settings.clone());
    }
}
