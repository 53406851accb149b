//! Follows a key inside JSON, VARIANT, SUPER or a map to the first values that are made from it.

use std::collections::BTreeSet;

use itertools::Itertools;
use lineage_core::{ColumnId, Effect};
use lineage_graph::{Key, KeyUse, Place};

use super::findings::{Change, ImpactAnalysis, Spot};
use super::spread::Starts;
use crate::columns::with_sharers;

impl ImpactAnalysis<'_> {
    pub fn change_keys(&mut self, keys: &[Key]) {
        let graph = self.workspace.graph();
        keys.iter().for_each(|it| self.heed_keep_reasons(it.column));
        let note = match self.change {
            Change::Retype(_) => {
                "A key's type is not checked. A cast of it may fail, or give NULL."
            }
            Change::Redefine => "",
            _ => {
                "A missing key reads as NULL, so the values change silently unless a test catches \
                 them."
            }
        };
        self.notes.extend((!keys.is_empty() && !note.is_empty()).then(|| note.into()));
        let same = keys.iter().flat_map(|Key { column, key }| {
            let places = with_sharers(graph, &[Place::of_column(graph.lineage(), *column)]);
            places.into_iter().filter_map(|it| Some(Key { column: it.column?, key: key.clone() }))
        });
        self.holders = same.flat_map(|it| graph.holders_downstream(&it)).sorted().dedup().collect();
    }

    pub fn follow_keys(&mut self, waiting: &mut BTreeSet<ColumnId>, starts: &mut Starts) {
        let (graph, lineage) = (self.workspace.graph(), self.lineage());
        for holder in self.holders.clone() {
            let parent = lineage.column(holder.column).node;
            let source = format!(
                "`{}.{}`",
                lineage.node(parent).info.label,
                graph.full_key(holder.column, &holder.key)
            );
            for KeyUse { used, far_key, takes_parent } in graph.uses_of_key(&holder) {
                let node = used.edge.to_node;
                if far_key.is_empty() {
                    let source = if takes_parent {
                        format!("a value that contains {source}")
                    } else {
                        source.clone()
                    };
                    self.follow_from(used, Effect::Values, &source, waiting, starts);
                } else if !self.is_stopped(node) {
                    // Only the key changes in this column, so what reads its other keys is not reached.
                    let effect = if used.uncertain { Effect::Unknown } else { Effect::Values };
                    if let Some(finding) =
                        self.note(node, effect, [parent], format!("it passes on {source}"))
                    {
                        finding.spots.push(Spot::Edge(used.edge.clone()));
                        finding.columns.extend(used.to);
                    }
                }
            }
        }
    }

    pub fn holds_key(&self, column: ColumnId) -> bool {
        self.holders.binary_search_by_key(&column, |it| it.column).is_ok()
    }
}
