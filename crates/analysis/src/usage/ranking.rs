//! Orders models by what they cost, and by how little they are read for that.

use std::cmp::Reverse;

use lineage_core::{Lineage, NodeId, cancel};
use lineage_graph::Graph;
use rustc_hash::FxHashMap;
use strum::{EnumMessage, EnumString, VariantNames};

use super::{Usage, Used};

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, EnumMessage, VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum Order {
    /// The most read first.
    Reads,
    /// The costliest to build first.
    Cost,
    /// The most often built first.
    Builds,
    /// The largest first.
    Size,
    /// The most builds for each read of it or of anything downstream.
    BuildsPerRead,
    /// The highest cost for each read of it or of anything downstream.
    CostPerRead,
}

/// How many consumers' jobs read each combination of tables.
pub(super) type ReadTogether = FxHashMap<Vec<NodeId>, u64>;

impl Usage {
    /// Counts for each model the jobs that read it or a descendant, each once. A model that only
    /// feeds others would otherwise look as if it were built for nobody.
    pub fn count_reach(&mut self, graph: &Graph) {
        let selected = self.models.iter().map(|it| it.node);
        let within =
            Vec::from_iter(graph.descendants(selected.clone()).into_iter().chain(selected));
        // Only these can lead to a selected model, and a plain list is quicker to walk than the graph.
        let mut parents: Vec<Vec<NodeId>> = vec![Vec::new(); graph.lineage().nodes().len()];
        for node in within {
            parents[node.0 as usize] = graph.parents(node).map(|it| it.parent).collect();
        }
        let (mut reach, mut last_visit) = (vec![0; parents.len()], vec![usize::MAX; parents.len()]);
        for (visit, (tables, jobs)) in self.read_together.iter().enumerate() {
            cancel::checkpoint();
            let mut waiting = tables.clone();
            while let Some(node) = waiting.pop().map(|it| it.0 as usize) {
                if std::mem::replace(&mut last_visit[node], visit) != visit {
                    reach[node] += jobs;
                    waiting.extend_from_slice(&parents[node]);
                }
            }
        }
        self.models.iter_mut().for_each(|it| it.reach = Some(reach[it.node.0 as usize]));
    }

    /// Gives the models in this order. Those of which it is not known come last.
    pub fn ranked(&self, lineage: &Lineage, order: Order) -> Vec<&Used> {
        let mut models = Vec::from_iter(&self.models);
        models.sort_by_cached_key(|used| {
            let builds = self.costs.of(used.node).map_or(0, |it| it.builds);
            let cost = self.costs.rank(lineage, used.node).map(u128::from);
            // One more, so that models which nobody reads still differ.
            let per_read = |it: u128| (it << 32) / (u128::from(used.reach.unwrap_or(0)) + 1);
            Reverse(match order {
                Order::Reads => (used.direct.reads.into(), [0; 6]),
                Order::Cost => (0, cost),
                Order::Builds => (builds.into(), cost),
                Order::Size => {
                    (lineage.node(used.node).info.stored_bytes.unwrap_or(0).into(), cost)
                }
                Order::BuildsPerRead => (per_read(builds.into()), cost),
                Order::CostPerRead => (0, cost.map(per_read)),
            })
        });
        models
    }
}
