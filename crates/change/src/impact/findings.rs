//! What is known so far of one change.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use lineage_core::{Caveat, ColumnId, Edge, Effect, Lineage, NodeId, Span};
use lineage_edit::Location;
use lineage_engine::{WhatIf, Workspace};
use lineage_graph::{Key, Place};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::new_name::NewName;
use crate::{ChangeError, columns, type_names};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    Drop,
    Rename(String),
    Retype(String),
    Redefine,
    /// The rows that pass this predicate stop arriving.
    Rows(String),
}

pub(super) struct ImpactAnalysis<'a> {
    pub workspace: &'a Workspace,
    pub change: &'a Change,
    pub new_name: Option<NewName>,
    /// What is changed, in every node that describes its table. Sorted.
    pub origins: Vec<Place>,
    pub levels: Vec<u32>,
    pub what_if: WhatIf,
    pub findings: FxHashMap<NodeId, Finding>,
    /// The columns that are no longer there under their names.
    pub lost: BTreeSet<ColumnId>,
    /// The columns whose values change, or may.
    pub values: FxHashMap<ColumnId, Effect>,
    /// Each place that has a changed key inside a column. Sorted.
    pub holders: Vec<Key>,
    /// The nodes that never had the rows that stop, each with the filters that keep those out.
    pub excluded: BTreeMap<NodeId, Vec<String>>,
    pub retyped: FxHashSet<ColumnId>,
    pub rows: FxHashSet<NodeId>,
    pub blocked: FxHashSet<NodeId>,
    /// Anything about these may change.
    pub doubted: FxHashSet<NodeId>,
    pub notes: Vec<String>,
}

pub(super) struct Finding {
    pub effect: Effect,
    pub reason: String,
    pub causes: BTreeSet<NodeId>,
    pub spots: Vec<Spot>,
    pub columns: BTreeSet<ColumnId>,
    pub added: Vec<String>,
    /// These two hold whatever the effect.
    pub caveats: BTreeSet<Caveat>,
    /// The names of changed columns that its template has where its SQL does not.
    pub unseen: BTreeSet<String>,
}

impl Finding {
    fn new(effect: Effect, reason: String) -> Self {
        let (causes, spots, columns, added, caveats, unseen) = Default::default();
        Self { effect, reason, causes, spots, columns, added, caveats, unseen }
    }
}

/// Where to look, before any file is opened.
pub(super) enum Spot {
    /// In the node's compiled SQL, with what is wrong there.
    Sql(Span, Option<String>),
    /// In its template, if the place is known.
    Template(Option<Span>, Option<String>),
    Edge(Edge),
    /// Where the SQL names this parent.
    Table(NodeId),
    Known(Location, Option<String>),
}

impl<'a> ImpactAnalysis<'a> {
    pub fn new(
        workspace: &'a Workspace,
        change: &'a Change,
        (subjects, keys): (&[Place], &[Key]),
    ) -> Result<Self, ChangeError> {
        let lineage = workspace.lineage();
        let columns: Vec<ColumnId> = subjects.iter().filter_map(|it| it.column).collect();
        let mut new_name = None;
        match change {
            Change::Rename(_) if columns.is_empty() && keys.is_empty() => {
                return Err(ChangeError::NoColumn { verb: "rename" });
            }
            Change::Retype(_) if columns.is_empty() && keys.is_empty() => {
                return Err(ChangeError::NoColumn { verb: "retype" });
            }
            Change::Retype(ty) => {
                for &column in &columns {
                    type_names::check(ty, lineage, workspace.dialect(lineage.column(column).node))?;
                }
            }
            Change::Rename(name) => {
                let path = |&it: &ColumnId| columns::path_of(lineage, it);
                if columns.iter().any(|it| path(it) != path(&columns[0])) {
                    let found = subjects.iter().map(|&it| columns::title(lineage, it)).collect();
                    return Err(ChangeError::SeveralColumns { found });
                }
                for &column in &columns {
                    let dialect = workspace.dialect(lineage.column(column).node);
                    new_name = Some(NewName::parse(name, lineage, column, dialect)?);
                }
            }
            _ => {}
        }
        let (what_if, findings, lost, values, retyped, rows, blocked, doubted, notes) =
            Default::default();
        let (origins, levels) =
            (columns::with_sharers(workspace.graph(), subjects), workspace.graph().levels());
        Ok(Self {
            workspace,
            change,
            new_name,
            origins,
            levels,
            what_if,
            findings,
            lost,
            values,
            holders: Vec::new(),
            excluded: BTreeMap::new(),
            retyped,
            rows,
            blocked,
            doubted,
            notes,
        })
    }

    pub fn lineage(&self) -> &'a Lineage {
        self.workspace.lineage()
    }

    pub fn is_origin(&self, node: NodeId) -> bool {
        self.origins.binary_search_by_key(&node, |it| it.node).is_ok()
    }

    /// A broken node keeps its old table, so nothing passes through it. A BI node breaks only in some fields.
    pub fn is_stopped(&self, node: NodeId) -> bool {
        self.findings.get(&node).is_some_and(|it| it.effect == Effect::Breaks)
            && !self.lineage().node(node).info.kind.is_bi()
            && !self.is_origin(node)
    }

    pub fn title(&self, node: NodeId) -> String {
        columns::title(self.lineage(), Place::whole(node))
    }

    /// Gives the node's finding, unless it has an effect that comes first.
    pub fn note(
        &mut self,
        node: NodeId,
        effect: Effect,
        causes: impl IntoIterator<Item = NodeId>,
        reason: String,
    ) -> Option<&mut Finding> {
        let fresh = Finding::new(effect, reason);
        let finding = match self.findings.entry(node) {
            Entry::Vacant(room) => room.insert(fresh),
            Entry::Occupied(known) => {
                let known = known.into_mut();
                if effect < known.effect {
                    let Finding { caveats, unseen, .. } = std::mem::replace(known, fresh);
                    (known.caveats, known.unseen) = (caveats, unseen);
                }
                known
            }
        };
        (finding.effect == effect).then(|| {
            finding.causes.extend(causes.into_iter().filter(|&it| it != node));
            finding
        })
    }

    pub fn add_caveat(&mut self, node: NodeId, caveat: Caveat) {
        self.findings.entry(node).and_modify(|it| _ = it.caveats.insert(caveat));
    }
}
