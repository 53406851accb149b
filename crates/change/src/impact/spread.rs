//! Follows changed data, failures and doubt down the graph.

use std::collections::BTreeSet;

use lineage_core::{
    Caveat, ColumnId, Dependency, Edge, Effect, KeepReason, NodeId, NodeKind, Role, Subtype,
};
use lineage_graph::{ColumnUse, Place};
use rustc_hash::{FxHashMap, FxHashSet};

use super::findings::{Change, ImpactAnalysis, Spot};
use crate::ChangeError;
use crate::columns::title;

/// Something that has happened to all of a node, and whether only its joins are concerned.
type Wave = BTreeSet<(NodeId, bool)>;

/// For a parent and a child, the changed columns that only Jinja which was not compiled names.
type Unseen = FxHashMap<(NodeId, NodeId), Vec<ColumnId>>;

pub(super) struct Starts {
    rows: Wave,
    unknown: Wave,
}

impl ImpactAnalysis<'_> {
    pub fn spread(&mut self) -> Result<(), ChangeError> {
        let lineage = self.lineage();
        self.heed_keep_reasons_of_others();
        let [rows, unknown] =
            [&self.rows, &self.doubted].map(|all| all.iter().map(|&it| (it, false)).collect());
        let mut starts = Starts { rows, unknown };
        let mut waiting: BTreeSet<ColumnId> = self.values.keys().copied().collect();
        for column in self.lost.clone() {
            self.follow_lost(column, &mut waiting, &mut starts);
        }
        self.follow_keys(&mut waiting, &mut starts);
        while let Some(column) = waiting.pop_first() {
            for used in self.workspace.graph().uses_of(column) {
                self.follow(used, self.values[&column], &mut waiting, &mut starts);
            }
        }
        self.rows = self.flood(Effect::Rows, starts.rows);
        let broken = self.findings.keys().filter(|&&it| self.is_stopped(it));
        self.blocked = self.flood(Effect::Blocked, broken.map(|&it| (it, false)).collect());
        let changed = self
            .lost
            .iter()
            .chain(self.values.keys())
            .chain(self.holders.iter().map(|it| &it.column))
            .map(|&it| lineage.column(it).node);
        let touched: BTreeSet<NodeId> =
            changed.chain(self.rows.iter().chain(self.what_if.schemas.keys()).copied()).collect();
        let unseen = self.unseen_changes();
        for parent in touched {
            self.doubt_children(parent, &unseen, &mut starts.unknown);
        }
        self.doubted = self.flood(Effect::Unknown, starts.unknown);
        self.heed_build_settings()
    }

    /// What resolving again cannot see of a column that goes.
    fn follow_lost(
        &mut self,
        column: ColumnId,
        waiting: &mut BTreeSet<ColumnId>,
        starts: &mut Starts,
    ) {
        let lineage = self.lineage();
        for used in self.workspace.graph().uses_of(column) {
            let (edge, node) = (used.edge, used.edge.to_node);
            let is_of_struct = edge.from < column && !edge.fieldwise;
            let is_copy = edge.subtype == Some(Subtype::Identity);
            let is_accounted_for = used.to.is_some_and(|to| {
                self.lost.contains(&to)
                    || self.findings.get(&node).is_some_and(|it| it.columns.contains(&to))
            });
            let is_broken = self.findings.get(&node).is_some_and(|it| it.effect == Effect::Breaks);
            let is_unproven =
                lineage.column(column).inferred && lineage.column(column).parent.is_some();
            if self.is_stopped(node) {
                self.findings.entry(node).and_modify(|it| it.columns.extend(used.to));
            } else if is_accounted_for || node == lineage.column(column).node {
                continue;
            } else if is_unproven && edge.from >= column {
                // Nothing lists this struct's fields, so the resolver cannot miss one.
                let reason =
                    format!("it names {}", title(lineage, Place::of_column(lineage, column)));
                let finding =
                    self.note(node, Effect::Breaks, [lineage.column(column).node], reason);
                finding.into_iter().for_each(|it| it.spots.push(Spot::Sql(edge.span, None)));
            } else if is_of_struct && edge.role == Role::Direct {
                let effect = if is_copy { Effect::Unknown } else { Effect::Values };
                self.follow(used, effect, waiting, starts);
            } else if is_of_struct
                && edge.subtype == Some(Subtype::GroupBy)
                && *self.change == Change::Drop
            {
                self.follow(used, Effect::Values, waiting, starts);
            } else if lineage.node(node).info.kind.is_bi()
                && !is_of_struct
                && (used.to.is_some() || !is_broken)
            {
                self.follow(used, Effect::Unknown, waiting, starts);
            }
        }
    }

    /// One step from a column whose values change or, if `effect` is unknown, may.
    fn follow(
        &mut self,
        used: ColumnUse,
        effect: Effect,
        waiting: &mut BTreeSet<ColumnId>,
        starts: &mut Starts,
    ) {
        let source = title(self.lineage(), Place::of_column(self.lineage(), used.from));
        self.follow_from(used, effect, &source, waiting, starts);
    }

    /// `source` is what the reason calls the changed value.
    pub fn follow_from(
        &mut self,
        used: ColumnUse,
        effect: Effect,
        source: &str,
        waiting: &mut BTreeSet<ColumnId>,
        starts: &mut Starts,
    ) {
        let (lineage, edge, node) = (self.lineage(), used.edge, used.edge.to_node);
        // Unnesting an array makes the same rows, whatever is in its elements.
        let only_unnests = edge.from != used.from
            && edge.subtype == Some(Subtype::Join)
            && lineage.column(edge.from).array_depth > 0;
        if edge.role == Role::Mentioned || only_unnests || self.is_stopped(node) {
            return;
        }
        let is_sure = effect == Effect::Values && !used.uncertain;
        let effect = match (is_sure, used.to) {
            (false, _) => Effect::Unknown,
            (true, Some(_)) => Effect::Values,
            (true, None) => Effect::Rows,
        };
        let parent = lineage.column(used.from).node;
        let reason = match effect {
            Effect::Values => format!("it takes values from {source}"),
            Effect::Rows if lineage.is_test(node) => {
                format!("it tests {source}")
            }
            Effect::Rows => format!("{source} decides its rows"),
            _ => format!("it may depend on {source}"),
        };
        if let Some(finding) = self.note(node, effect, [parent], reason) {
            finding.spots.push(Spot::Edge(edge.clone()));
        }
        if lineage.overlapping(used.from).any(|it| self.retyped.contains(&it)) {
            let has_one_source =
                used.to.is_some_and(|to| self.workspace.graph().sources_of(to).len() == 1);
            match used.to.filter(|_| edge.subtype == Some(Subtype::Identity)) {
                Some(to) if has_one_source => waiting.extend(self.retyped.insert(to).then_some(to)),
                _ if lineage.node(node).info.kind.is_chart_or_dashboard() => {}
                _ => self.add_caveat(node, Caveat::UncheckedType),
            }
        }
        match used.to {
            Some(to) if self.values.get(&to).is_none_or(|&known| effect < known) => {
                self.values.insert(to, effect);
                waiting.insert(to);
            }
            Some(_) => {}
            None => {
                let is_join = lineage.node(node).info.kind == NodeKind::Explore
                    && edge.subtype == Some(Subtype::Join);
                if is_sure { &mut starts.rows } else { &mut starts.unknown }
                    .insert((node, is_join));
            }
        }
    }

    /// Gives every node that the effect reaches, `starts` included.
    fn flood(&mut self, effect: Effect, starts: Wave) -> FxHashSet<NodeId> {
        let (graph, lineage) = (self.workspace.graph(), self.lineage());
        let (mut waiting, mut seen) =
            (std::collections::VecDeque::from_iter(starts.clone()), starts);
        while let Some((parent, only_joins)) = waiting.pop_front() {
            for link in graph.children(parent).filter(|it| it.child != parent) {
                let child = lineage.node(link.child);
                let passes = match effect {
                    Effect::Rows => {
                        link.takes_rows
                            && child.unknown_reason().is_none()
                            && !self.excluded.contains_key(&link.child)
                    }
                    Effect::Unknown => link.role != Some(Role::Mentioned),
                    _ => true,
                };
                let (edges, is_explore) =
                    (lineage.edges_into(link.child), child.info.kind == NodeKind::Explore);
                let is_from_parent = |edge: &Edge| lineage.column(edge.from).node == parent;
                // An explore stands on its views, and on a table only where its own SQL names a column.
                let is_by_way_of_view = is_explore
                    && !lineage.node(parent).info.kind.is_bi()
                    && !edges.iter().any(is_from_parent)
                    && graph
                        .parents(link.child)
                        .any(|view| graph.parents(view.parent).any(|it| it.parent == parent));
                if !passes
                    || is_by_way_of_view
                    || self.is_stopped(link.child)
                    || (only_joins && !self.uses_a_join(link))
                {
                    continue;
                }
                let reason = match (effect, self.title(parent)) {
                    (Effect::Rows, parent) => format!("the rows of {parent} change"),
                    (Effect::Blocked, name) if self.is_stopped(parent) => {
                        format!("it depends on {name}, which breaks")
                    }
                    (Effect::Blocked, parent) => {
                        format!("it depends on {parent}, which is blocked by a failure upstream")
                    }
                    (_, parent) => format!("it depends on {parent}, where the effect is unknown"),
                };
                self.note(link.child, effect, [parent], reason);
                let mut filters = edges.iter().filter(|it| it.subtype == Some(Subtype::Filter));
                let is_join = is_explore
                    && self.base_view(link.child).is_some_and(|base| base != parent)
                    && !filters.any(is_from_parent);
                waiting.extend(seen.insert((link.child, is_join)).then_some((link.child, is_join)));
            }
        }
        seen.into_iter().map(|(node, _)| node).collect()
    }

    /// The view of an explore's first column, if that has the explore's own name.
    fn base_view(&self, explore: NodeId) -> Option<NodeId> {
        let lineage = self.lineage();
        let first = lineage.columns_of(explore).next().filter(|&it| self.is_of_base(it))?;
        Some(lineage.column(self.workspace.graph().sources_of(first).first()?.from).node)
    }

    fn is_of_base(&self, column: ColumnId) -> bool {
        let column = self.lineage().column(column);
        column.name.split('.').next() == Some(&self.lineage().node(column.node).info.name)
    }

    /// A BI tool leaves out the joins that a query does not need.
    fn uses_a_join(&self, link: &Dependency) -> bool {
        let lineage = self.lineage();
        let mut fields = self.workspace.lineage().edges_into(link.child).iter().map(|it| it.from);
        link.role.is_none()
            || fields.any(|it| lineage.column(it).node == link.parent && !self.is_of_base(it))
    }

    fn unseen_changes(&self) -> Unseen {
        let (lineage, mut unseen) = (self.lineage(), Unseen::default());
        for kept in lineage.kept_columns().filter(|it| it.reason == KeepReason::UncompiledJinja) {
            let Some(column) = kept.column else { continue };
            let parent = lineage.column(column).node;
            // A node's own values are part of the effect that it has already.
            let has_other_values = parent != kept.node
                && (self.values.contains_key(&column) || self.holds_key(column));
            if has_other_values || self.lost.contains(&column) {
                unseen.entry((parent, kept.node)).or_default().push(column);
            }
        }
        unseen
    }

    /// The children that may use what changed in `parent`, without any edge to show it.
    fn doubt_children(&mut self, parent: NodeId, unseen: &Unseen, unknown: &mut Wave) {
        let lineage = self.lineage();
        let children = self.workspace.graph().children(parent).map(|link| link.child);
        for child in children.chain([parent]).filter(|&it| !self.is_stopped(it)).collect::<Vec<_>>()
        {
            let unseen = unseen.get(&(parent, child)).map_or(&[][..], Vec::as_slice);
            let unresolved = lineage.node(child).unknown_reason().filter(|_| child != parent);
            let reason = match (unresolved, unseen.first()) {
                (Some(reason), _) => reason.into(),
                (None, Some(&it)) => format!(
                    "its Jinja may use {} where the compiled SQL does not",
                    title(lineage, Place::of_column(lineage, it))
                ),
                (None, None) => continue,
            };
            self.note(child, Effect::Unknown, [parent], reason);
            let names = unseen.iter().map(|&it| lineage.column(it).name.to_string());
            self.findings.entry(child).and_modify(|it| it.unseen.extend(names));
            unknown.extend((!self.is_origin(child)).then_some((child, false)));
        }
    }
}
