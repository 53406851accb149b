//! The manifest's enabled nodes, of the kinds that have lineage.

use lineage_core::{Dialect, NodeKind};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::json::{Manifest, RawNode};
use crate::relation::Relation;

pub(crate) struct Node<'a> {
    pub id: &'a str,
    pub kind: NodeKind,
    pub raw: &'a RawNode,
    pub relation: Option<Relation>,
    /// Sorted. One may be missing from the manifest, if another project has it.
    pub parents: Vec<&'a str>,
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
        let Manifest { nodes, sources, exposures, semantic_models, metrics, .. } = manifest;
        let (enabled, disabled): (Vec<_>, Vec<_>) =
            [nodes, sources, exposures, semantic_models, metrics]
                .into_iter()
                .flatten()
                .partition(|(_, raw)| raw.is_enabled());
        let disabled: FxHashSet<&str> = disabled.iter().map(|(id, _)| id.as_str()).collect();
        let mut all: Vec<Node> =
            enabled.iter().filter_map(|(id, raw)| Node::new(id, raw, dialect, &disabled)).collect();
        all.sort_by_key(|node| node.id);
        all.dedup_by_key(|node| node.id);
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
        let mut parents: Vec<&str> = raw.depends_on.nodes.iter().map(String::as_str).collect();
        parents.retain(|&parent| kind_of(parent).is_some() && !disabled.contains(parent));
        parents.sort_unstable();
        parents.dedup();
        Some(Self {
            id,
            kind,
            raw,
            relation: has_table.then(|| Relation::of(raw, dialect)),
            parents,
        })
    }
}

/// An id starts with its resource type.
fn kind_of(id: &str) -> Option<NodeKind> {
    id.split('.').next()?.parse().ok().filter(|&kind| kind != NodeKind::Table)
}
