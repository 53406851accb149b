//! Which nodes may differ between two versions of a project, told without resolving them.
//!
//! A node is the same if its definition is, and those of all that it reads. The earlier version's
//! graph says what it reads, also where its SQL names a table without a `ref`.

use std::collections::BTreeSet;

use lineage_core::{
    BuildSettings, Code, Definition, MacroDefinition, NodeId, NodeInfo, Project, Status, Template,
    Templates, Var,
};
use lineage_dbt::undispatched;
use lineage_graph::Graph;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) struct Reach {
    /// The ids of the changed nodes and of all that is downstream of them.
    reached: FxHashSet<String>,
    /// The ids of all that is upstream of those.
    read: FxHashSet<String>,
}

/// A node's definition in the earlier version and in the later one.
type Pair<'a> = [Option<&'a Definition>; 2];

impl Reach {
    /// `graph` is that of `old`, which has been rendered. It gives nothing if any node may differ.
    pub fn new(old: &[Project], new: &[Project], graph: &Graph) -> Option<Self> {
        let of_warehouse = |it: &&Project| !it.kind.is_bi();
        let count = |all: &[Project]| all.iter().filter(of_warehouse).count();
        (count(old) == count(new)).then_some(())?;
        let mut changed = Vec::new();
        for own in new.iter().filter(of_warehouse) {
            changed.extend(differing(old.iter().find(|it| it.name == own.name)?, own)?);
        }
        let mut reached =
            FxHashSet::from_iter(changed.iter().flatten().flatten().map(|it| it.info.id.clone()));
        // A parent may have been missing until now, and a template may look beyond its parents.
        let is_stirred = |it: &&Definition| {
            it.parents.iter().any(|it| reached.contains(it))
                || (!reached.is_empty() && looks_beyond_parents(it))
        };
        let stirred = old.iter().chain(new).flat_map(|it| &it.definitions).filter(is_stirred);
        reached.extend(Vec::from_iter(stirred.map(|it| it.info.id.clone())));

        let (lineage, tables) = (graph.lineage(), ChangedTables::new(&changed));
        let id = |node: NodeId| plain_id(&lineage.node(node).info.id);
        let is_start = |&it: &NodeId| reached.contains(id(it)) || tables.concern(graph, it);
        let mut nodes = FxHashSet::from_iter(lineage.node_ids().filter(is_start));
        nodes.extend(graph.descendants(nodes.clone()));
        reached.extend(nodes.iter().map(|&it| id(it).to_owned()));
        // dbt may have compiled an edited model against the earlier tables of its new parents.
        let parents = changed.iter().flatten().flatten().flat_map(|it| it.parents.iter().cloned());
        let ancestors = graph.ancestors(nodes).into_iter().map(|it| id(it).to_owned());
        let read = ancestors.chain(parents).collect();
        Some(Self { reached, read })
    }

    pub fn may_differ(&self, id: &str) -> bool {
        self.reached.contains(plain_id(id))
    }

    pub fn needs(&self, id: &str) -> bool {
        self.may_differ(id) || self.read.contains(plain_id(id))
    }
}

/// The table that it asks about may change only with an ancestor, so any change may reach it.
fn looks_beyond_parents(definition: &Definition) -> bool {
    let rendering = definition.code().and_then(|it| it.rendering.as_deref());
    definition.template.as_ref().is_some_and(|it| it.reads_graph)
        || rendering.is_some_and(|it| !it.asked_tables.is_empty())
}

/// Without the `@project` that tells two projects' nodes of one id apart.
fn plain_id(id: &str) -> &str {
    id.split_once('@').map_or(id, |it| it.0)
}

/// The tables of the changed nodes, which other nodes may know only by name.
struct ChangedTables {
    /// The last part of each name, in lower case.
    names: FxHashSet<String>,
    /// Some name has come or gone, so a name in unchanged SQL may mean another table.
    has_other_names: bool,
}

impl ChangedTables {
    fn new(changed: &[Pair]) -> Self {
        let names = |it: Option<&Definition>| {
            Vec::from_iter(it.into_iter().flat_map(|it| it.info.table_names()).cloned())
        };
        let all = changed.iter().flatten().flat_map(|&it| names(it));
        Self {
            names: all.map(|it| it.table().to_lowercase()).collect(),
            has_other_names: changed.iter().any(|&[old, new]| names(old) != names(new)),
        }
    }

    fn concern(&self, graph: &Graph, id: NodeId) -> bool {
        let node = graph.lineage().node(id);
        let reads_by_name = || {
            node.status != Status::Resolved
                || graph.parents(id).any(|it| !it.is_declared && it.parent != id)
        };
        node.info.table_names().any(|it| self.names.contains(&it.table().to_lowercase()))
            || (self.has_other_names && !node.info.kind.is_bi() && reads_by_name())
    }
}

/// It gives nothing if the two differ in something that any node may depend on.
fn differing<'a>(old: &'a Project, new: &'a Project) -> Option<Vec<Pair<'a>>> {
    (old.kind == new.kind).then_some(())?;
    let none = Templates::default();
    let [was, is] = [old, new].map(|it| it.templates.as_deref().unwrap_or(&none));
    has_same_settings(was, is).then_some(())?;
    let edited = edited_macros(was, is);
    let calls_edited = |it: &Definition| match it.code().and_then(|it| it.rendering.as_deref()) {
        Some(rendering) if rendering.is_trusted() => {
            let mut called = rendering.macros.iter().filter_map(|&at| was.macros.get(at as usize));
            called.any(|it| edited.contains(undispatched(&it.name)))
        }
        // A render that failed may now go further.
        _ if it.template.is_some() => !edited.is_empty(),
        _ => ["ref", "source"].iter().any(|it| edited.contains(it)),
    };
    let by_id =
        |it: &'a Project| FxHashMap::from_iter(it.definitions.iter().map(|it| (&it.info.id, it)));
    let (earlier, later) = rayon::join(|| by_id(old), || by_id(new));
    let kept = new.definitions.par_iter().map(|it| [earlier.get(&it.info.id).copied(), Some(it)]);
    let gone = old.definitions.par_iter().filter(|it| !later.contains_key(&it.info.id));
    let differs = |pair: &Pair| match pair {
        [Some(old), Some(new)] => !is_same(old, new) || calls_edited(old),
        _ => true,
    };
    Some(kept.chain(gone.map(|it| [Some(it), None])).filter(differs).collect())
}

fn has_same_settings(old: &Templates, new: &Templates) -> bool {
    fn plain(templates: &Templates) -> impl PartialEq {
        let Templates {
            adapter,
            dbt_version,
            project,
            target,
            target_settings,
            dispatch,
            configured,
            vars: _,
            // These are compared node by node, or else without resolving anything.
            macros: _,
            relations: _,
            run_hooks: _,
        } = templates;
        (adapter, dbt_version, project, target, target_settings, dispatch, configured)
    }
    // The store has no value for a var that no node read.
    let is_same_var = |(old, new): (&Var, &Var)| {
        (&old.name, &old.scope, &old.set_by) == (&new.name, &new.scope, &new.set_by)
            && (old.value.is_none() || old.value == new.value)
    };
    plain(old) == plain(new)
        && old.vars.len() == new.vars.len()
        && old.vars.iter().zip(&new.vars).all(is_same_var)
}

/// The names by which templates call the macros that have changed, come or gone. One that only
/// hooks call is not stored, and shows in the marks of their nodes.
fn edited_macros<'a>(old: &'a Templates, new: &'a Templates) -> FxHashSet<&'a str> {
    let is_for_queries = |it: &&MacroDefinition| !it.is_for_hooks && !it.text.is_empty();
    let [old, new] = [old, new].map(|library| {
        let all = library.macros.iter().filter(is_for_queries);
        BTreeSet::from_iter(all.map(|it| (&it.name, &it.package, &it.text)))
    });
    old.symmetric_difference(&new).map(|(name, ..)| undispatched(name)).collect()
}

/// Whether both were read from the same, though either may have been rendered since.
fn is_same(old: &Definition, new: &Definition) -> bool {
    fn plain(definition: &Definition) -> impl PartialEq {
        let Definition {
            parents,
            catalog,
            documented,
            checksum,
            keep_settings,
            mentions,
            info: _,
            build: _,
            diagnostics: _,
            logic: _,
            template: _,
        } = definition;
        (parents, catalog, documented, checksum, keep_settings, mentions)
    }
    // A table grows, and a YAML file is edited for its other models, without any effect here.
    let settled = |Definition { info, build, .. }: &Definition| {
        let info = NodeInfo { stored_bytes: None, ..NodeInfo::clone(info) };
        (info, BuildSettings { properties_digest: None, ..build.clone() })
    };
    let has_same_code = match (&old.template, &new.template) {
        (None, None) => old.logic == new.logic && old.diagnostics == new.diagnostics,
        (Some(was), Some(is)) => template_input(old, was) == template_input(new, is),
        // A plain template needs no render once dbt has compiled it.
        (None, Some(is)) => is.has_borrowed_sql && old.logic == new.logic,
        (Some(_), None) => false,
    };
    has_same_code
        && plain(old) == plain(new)
        && ((&old.info, &old.build) == (&new.info, &new.build) || settled(old) == settled(new))
}

/// What a render starts from. A hook's text is among the node's settings.
fn template_input<'a>(definition: &'a Definition, template: &'a Template) -> impl PartialEq + 'a {
    let Template {
        config,
        model,
        arguments,
        may_read_environment,
        reads_graph,
        has_hidden_values,
        frame: _,
        has_borrowed_sql: _,
        hooks: _,
    } = template;
    let frame = definition.code_or_frame().map(|it| it.with_query(""));
    let compiled = definition.code().and_then(Code::compiled);
    let flags = (may_read_environment, reads_graph, has_hidden_values);
    (config, model, arguments, frame, compiled, flags)
}
