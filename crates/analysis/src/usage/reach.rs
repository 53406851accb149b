//! Counts for each model the jobs that read it or a descendant, each once.

use std::collections::BinaryHeap;

use lineage_core::{NodeId, cancel};
use lineage_graph::Graph;
use rustc_hash::FxHashMap;

use super::Usage;

/// How many consumers' jobs read each combination of tables.
pub(super) type ReadTogether = FxHashMap<Vec<NodeId>, u64>;

impl Usage {
    /// A model that only feeds others would otherwise look as if it were built for nobody.
    pub fn count_reach(&mut self, graph: &Graph) {
        let selected = self.models.iter().map(|it| it.node);
        let within = graph.descendants(selected.clone()).into_iter().chain(selected);
        // Only these can lead to a selected model, and a plain list is quicker to walk than the graph.
        let mut parents: Vec<Vec<NodeId>> = vec![Vec::new(); graph.lineage().nodes().len()];
        for node in within {
            parents[node.0 as usize] = graph.parents(node).map(|it| it.parent).collect();
        }
        let (mut reach, mut walk) = (vec![0; parents.len()], Walk::new(graph));
        for batch in Vec::from_iter(&self.read_together).chunks(u64::BITS as usize) {
            cancel::checkpoint();
            batch.iter().zip(0..).for_each(|((tables, _), bit)| walk.mark(tables, 1 << bit));
            while let Some(node) = walk.next() {
                walk.mark(&parents[node], walk.bits[node]);
            }
            for node in walk.marked.drain(..) {
                let bits = &mut walk.bits[node];
                while *bits != 0 {
                    reach[node] += batch[bits.trailing_zeros() as usize].1;
                    *bits &= *bits - 1;
                }
            }
        }
        self.models.iter_mut().for_each(|it| it.reach = Some(reach[it.node.0 as usize]));
    }
}

/// One walk upstream for many combinations of tables, each as a bit. Children go first, so that a
/// node outside a cycle is visited once.
struct Walk {
    levels: Vec<u32>,
    bits: Vec<u64>,
    marked: Vec<usize>,
    waiting: BinaryHeap<(u32, usize)>,
    is_waiting: Vec<bool>,
}

impl Walk {
    fn new(graph: &Graph) -> Self {
        let (levels, (marked, waiting)) = (graph.levels(), Default::default());
        let (bits, is_waiting) = (vec![0; levels.len()], vec![false; levels.len()]);
        Self { levels, bits, marked, waiting, is_waiting }
    }

    fn mark(&mut self, nodes: &[NodeId], bits: u64) {
        for node in nodes.iter().map(|it| it.0 as usize) {
            self.marked.extend((self.bits[node] == 0).then_some(node));
            let gains = bits & !self.bits[node] != 0;
            if gains && !std::mem::replace(&mut self.is_waiting[node], true) {
                self.waiting.push((self.levels[node], node));
            }
            self.bits[node] |= bits;
        }
    }

    fn next(&mut self) -> Option<usize> {
        let (_, node) = self.waiting.pop()?;
        self.is_waiting[node] = false;
        Some(node)
    }
}
