//! Orders models by what they cost, and by how little they are read for that.

use std::cmp::Reverse;

use lineage_core::Lineage;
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

impl Usage {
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
