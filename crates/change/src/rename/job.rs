//! The state of one rename, to which the other files add their steps.

use std::collections::{BTreeMap, BTreeSet};

use lineage_core::{ColumnId, KeepReason, Lineage, NodeId};
use lineage_edit::{Location, Patch};
use lineage_engine::{WhatIf, Workspace};
use lineage_graph::Place;
use lineage_sql::Name;
use rustc_hash::FxHashSet;

use super::manual::ManualList;
use super::template::TemplateEdits;
use crate::new_name::NewName;
use crate::shape::Path;
use crate::{Checkout, columns};

/// One rename, being worked out.
pub(super) struct Job<'a> {
    pub workspace: &'a Workspace,
    pub checkout: &'a Checkout,
    /// The column's own name, without the structs around it.
    pub old: Name,
    pub new: NewName,
    pub propagates: bool,
    /// The paths that take the new name in each node, under their old names.
    pub renamed: BTreeMap<NodeId, Vec<Path>>,
    /// The nodes that have the column, and all that are downstream of them.
    pub reach: FxHashSet<NodeId>,
    pub what_if: WhatIf,
    pub patch: Patch,
    pub manual: ManualList,
    /// The kinds of setting that have been edited, or left to a person.
    pub settings_seen: BTreeSet<(NodeId, KeepReason)>,
    /// Nodes that are written in YAML and read a renamed column.
    pub in_yaml: Vec<NodeId>,
    pub templates: TemplateEdits,
    pub notes: Vec<String>,
}

impl<'a> Job<'a> {
    pub fn lineage(&self) -> &'a Lineage {
        self.workspace.lineage()
    }

    pub fn columns(&self) -> impl Iterator<Item = ColumnId> {
        let paths =
            self.renamed.iter().flat_map(|(&node, paths)| paths.iter().map(move |it| (node, it)));
        paths.filter_map(|(node, path)| columns::column_at(self.workspace.graph(), node, path))
    }

    /// Whether something is left to a person on this line or, with no line, the file is seen to.
    pub fn is_seen_to(&self, place: &Location) -> bool {
        self.manual.has(place) || (place.line().is_none() && self.patch.edits_at(place))
    }

    pub fn title(&self, node: NodeId) -> String {
        columns::title(self.lineage(), Place::whole(node))
    }

    /// The file that defines a node, with no line.
    pub fn file_of(&self, node: NodeId) -> Option<Location> {
        let node = self.lineage().node(node);
        Some(Location::from_file(&node.project, node.info.file.as_ref()?))
    }
}
