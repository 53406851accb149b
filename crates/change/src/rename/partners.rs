//! Finds the columns that a macro such as `union_relations` pairs with the renamed one by name.

use lineage_core::{ManualReason, NodeId, NodeKind, Role};
use lineage_graph::Place;

use super::job::Job;
use crate::columns;

impl Job<'_> {
    /// Each model that pairs a renamed column with others that keep the name, and those others.
    /// Unless they take the new name too, the model gets two columns that are each partly null.
    pub fn partners(&self) -> Vec<(NodeId, Vec<Place>)> {
        let (graph, lineage) = (self.workspace.graph(), self.lineage());
        let path = std::slice::from_ref(&self.old);
        let of_model = |node: NodeId| {
            self.workspace.code(node)?.trusted().filter(|it| it.adapts)?;
            let sources = graph.sources_of(columns::column_at(graph, node, path)?).into_iter();
            let values = sources.filter(|it| it.edge.role == Role::Direct).map(|it| it.edge.from);
            let (renamed, mut others): (Vec<_>, Vec<_>) = values
                .map(|it| Place::of_column(lineage, it))
                .filter(|it| it.node != node)
                .partition(|it| self.renamed.contains_key(&it.node));
            others.sort_unstable();
            others.dedup();
            let can_follow = |it: &Place| {
                let kind = lineage.node(it.node).info.kind;
                matches!(kind, NodeKind::Model | NodeKind::Seed)
                    && it.column == columns::column_at(graph, it.node, path)
            };
            (!renamed.is_empty() && !others.is_empty() && others.iter().all(can_follow))
                .then_some((node, others))
        };
        let unproved = self.templates.unproved.iter().filter(|it| it.1 != ManualReason::SharedText);
        unproved.filter_map(|it| of_model(it.0)).collect()
    }

    pub fn note_partners(&mut self, model: NodeId, partners: &[Place]) {
        let titles = Vec::from_iter(partners.iter().map(|&it| columns::title(self.lineage(), it)));
        let (model, titles) = (self.title(model), titles.join(" and "));
        self.notes.push(match self.propagates {
            true => format!(
                "{model} matches the column by name with {titles}, so the patch \
                renames them together."
            ),
            false => format!(
                "{model} matches the column by name with {titles}. Pass --propagate \
                to rename them together."
            ),
        });
    }
}
