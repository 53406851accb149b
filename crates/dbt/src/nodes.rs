//! The manifest's enabled nodes, of the kinds that have lineage.

use itertools::Itertools;
use lineage_core::{Dialect, NodeKind};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::json::{Manifest, RawNode};
use crate::macros::undispatched;
use crate::relation::Relation;

pub(crate) struct Node<'a> {
    pub id: &'a str,
    pub kind: NodeKind,
    pub raw: &'a RawNode,
    pub relation: Option<Relation>,
    /// Sorted. One may be missing from the manifest, if another project has it.
    pub parents: Vec<&'a str>,
    /// It is a generic test whose macro the project has one of its own for.
    pub is_overridden: bool,
}

pub(crate) struct Nodes<'a> {
    pub dialect: Dialect,
    /// Sorted by id.
    all: Vec<Node<'a>>,
    /// For each ephemeral model, the text that some child inlined for it.
    injected: FxHashMap<&'a str, &'a str>,
}

impl<'a> Nodes<'a> {
    pub fn new(manifest: &'a Manifest, dialect: Dialect) -> Self {
        let (enabled, disabled): (Vec<_>, Vec<_>) =
            manifest.sections().partition(|(_, raw)| raw.is_enabled());
        let disabled: FxHashSet<&str> = disabled.iter().map(|(id, _)| id.as_str()).collect();
        let mut all: Vec<Node> =
            enabled.iter().filter_map(|(id, raw)| Node::new(id, raw, dialect, &disabled)).collect();
        all.sort_by_key(|node| node.id);
        all.dedup_by_key(|node| node.id);
        add_functions_called_by_name(&mut all);
        mark_overridden_tests(&mut all, manifest);
        let ctes = all.iter().flat_map(|node| &node.raw.extra_ctes);
        let injected = ctes.filter_map(|cte| cte.id.as_deref().zip(cte.sql.as_deref())).collect();
        Self { dialect, all, injected }
    }

    pub fn all(&self) -> &[Node<'a>] {
        &self.all
    }

    pub fn get(&self, id: &str) -> Option<&Node<'a>> {
        self.all.get(self.all.binary_search_by_key(&id, |node| node.id).ok()?)
    }

    pub fn parents(&self, child: &Node<'a>) -> impl Iterator<Item = &Node<'a>> {
        child.parents.iter().filter_map(|id| self.get(id))
    }

    /// The name and the body of the CTE that stands for an ephemeral model in its children.
    pub fn injected_cte(&self, ephemeral: &Node) -> Option<(&'a str, &'a str)> {
        let (name, body) = self.injected.get(ephemeral.id)?.split_once(" as (")?;
        let body = body.trim_end().strip_suffix(')')?;
        Some((name.trim(), body.strip_prefix('\n').unwrap_or(body)))
    }
}

impl<'a> Node<'a> {
    fn new(
        id: &'a str,
        raw: &'a RawNode,
        dialect: Dialect,
        disabled: &FxHashSet<&str>,
    ) -> Option<Self> {
        let kind = kind_of(id)?;
        let has_table = match kind {
            NodeKind::Model => !raw.is_ephemeral(),
            NodeKind::Source | NodeKind::Seed | NodeKind::Snapshot => true,
            _ => false,
        };
        let parents = raw.depends_on.nodes.iter().map(String::as_str);
        let parents = parents.filter(|&it| kind_of(it).is_some() && !disabled.contains(it));
        let relation = has_table.then(|| Relation::of(raw, dialect));
        let parents = parents.sorted_unstable().dedup().collect();
        Some(Self { id, kind, raw, relation, parents, is_overridden: false })
    }
}

fn mark_overridden_tests(all: &mut [Node], manifest: &Manifest) {
    let Some(project) = &manifest.metadata.project_name else { return };
    let own = format!("macro.{project}.");
    let macros = manifest.macros.iter().filter_map(|(id, _)| id.strip_prefix(&own));
    let tests = macros.filter_map(|it| undispatched(it).strip_prefix("test_"));
    let tests = FxHashSet::from_iter(tests);
    for node in all {
        node.is_overridden =
            node.raw.test_metadata.as_ref().is_some_and(|it| tests.contains(&*it.name));
    }
}

/// dbt knows of a call only if it is written with `function()`.
fn add_functions_called_by_name(all: &mut [Node]) {
    let functions = all.iter().filter(|it| it.kind == NodeKind::Function);
    let name = |raw: &RawNode| raw.alias.as_ref().unwrap_or(&raw.name).to_lowercase();
    let functions: Vec<_> = functions.map(|it| (it.id, name(it.raw))).collect();
    for node in all.iter_mut().filter(|_| !functions.is_empty()) {
        let sql = node.raw.compiled().unwrap_or_default().to_lowercase();
        let is_call = |(at, name): (usize, &str)| {
            !sql[..at].ends_with(|it: char| it.is_alphanumeric() || it == '_')
                && sql[at + name.len()..].trim_start_matches(['"', '`', ' ']).starts_with('(')
        };
        let called = functions
            .iter()
            .filter(|(id, name)| *id != node.id && sql.match_indices(&**name).any(is_call));
        node.parents.extend(called.map(|(id, _)| *id));
        node.parents.sort_unstable();
        node.parents.dedup();
    }
}

/// An id starts with its resource type. `None` for those that are known to need nothing.
fn kind_of(id: &str) -> Option<NodeKind> {
    use NodeKind::*;
    let word = id.split('.').next()?;
    match word.parse() {
        // These are what `dbt show --inline` and the like leave behind.
        _ if ["sql_operation", "sql", "rpc"].contains(&word) => None,
        _ if word == "unit_test" => Some(Test),
        Ok(kind) if kind < Table => Some(kind),
        _ => Some(Other),
    }
}
