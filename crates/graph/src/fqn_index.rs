//! Finds nodes by the words of their names.

use lineage_core::{Lineage, NodeId, NodeInfo, NodeKind};
use rustc_hash::FxHashMap;

/// For each word in lower case, every node outside the BI tools that has it in a name.
pub(crate) struct NodesByWord(pub FxHashMap<String, Vec<NodeId>>);

impl NodesByWord {
    pub fn new(lineage: &Lineage) -> Self {
        let mut nodes: FxHashMap<String, Vec<NodeId>> = FxHashMap::default();
        for id in lineage.node_ids().filter(|&it| !lineage.node(it).info.kind.is_bi()) {
            for word in lineage.node(id).info.words() {
                nodes.entry(word).or_default().push(id);
            }
        }
        Self(nodes)
    }
}

/// A versioned model's qualified name ends in its name and then its version, as does its id.
pub(crate) fn is_versioned(info: &NodeInfo) -> bool {
    let [.., name, version] = &info.fqn[..] else { return false };
    info.kind == NodeKind::Model && *name == info.name && *version != info.name
}
