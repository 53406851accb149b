//! Resolves nodes in waves on all cores, each after the nodes that it reads.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use lineage_core::{Diagnostic, DiagnosticCode, cancel};
use lineage_sql::Schema;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use rayon::prelude::*;

use super::draft::Draft;
use super::universe::Universe;
use super::{Memory, Progress};

/// How often the nodes of a cycle are resolved, at most, for their columns to settle.
const MOST_ROUNDS: usize = 8;
const MOST_NAMES_IN_CYCLE: usize = 5;

struct Schedule<'a> {
    universe: &'a Universe<'a>,
    memory: &'a Memory,
    drafts: Vec<Option<Draft>>,
    schemas: Vec<Option<Arc<Schema>>>,
    /// For each node, how many others it waits for, and which wait for it.
    awaits: Vec<usize>,
    waiting: Vec<Vec<usize>>,
    ready: Vec<usize>,
}

pub(super) fn resolve_all(universe: &Universe, memory: &Memory, progress: Progress) -> Vec<Draft> {
    let count = universe.entries.len();
    let mut schedule = Schedule {
        universe,
        memory,
        drafts: (0..count).map(|_| None).collect(),
        schemas: vec![None; count],
        awaits: vec![0; count],
        waiting: vec![Vec::new(); count],
        ready: Vec::new(),
    };
    for node in 0..count {
        let has_sql = universe.entries[node].code().is_some();
        schedule.wait(
            node,
            universe.parents(node).filter(|&parent| has_sql && parent != node).collect(),
        );
    }
    let total = universe.entries.iter().filter(|entry| entry.code().is_some()).count();
    let done = AtomicUsize::new(0);
    let count_one = |node: usize| {
        cancel::checkpoint();
        if universe.entries[node].code().is_some() {
            progress(done.fetch_add(1, Ordering::Relaxed) + 1, total);
        }
    };
    loop {
        while !schedule.ready.is_empty() {
            schedule.run_wave(&count_one);
        }
        let cycles = schedule.first_cycles();
        if cycles.is_empty() {
            return schedule.drafts.into_iter().map(Option::unwrap_or_default).collect();
        }
        cycles.iter().for_each(|cycle| schedule.run_cycle(cycle));
    }
}

impl Schedule<'_> {
    fn wait(&mut self, node: usize, mut others: Vec<usize>) {
        others.retain(|&other| self.drafts[other].is_none());
        others.iter().for_each(|&other| self.waiting[other].push(node));
        self.awaits[node] += others.len();
        if self.awaits[node] == 0 {
            self.ready.push(node);
        }
    }

    fn finish(&mut self, node: usize, draft: Draft) {
        self.schemas[node] = Some(Arc::clone(&draft.schema));
        self.drafts[node] = Some(draft);
        for child in std::mem::take(&mut self.waiting[node]) {
            self.awaits[child] -= 1;
            if self.awaits[child] == 0 && self.schemas[child].is_none() {
                self.ready.push(child);
            }
        }
    }

    /// SQL may read tables that its project does not declare. It is then tried again after them.
    fn run_wave(&mut self, count_one: &(impl Fn(usize) + Sync)) {
        let attempt = |node: usize| {
            let outcome = Draft::of(self.universe, node, &self.schemas, self.memory);
            (node, outcome.inspect(|_| count_one(node)))
        };
        let outcomes: Vec<_> =
            self.ready.par_iter().with_max_len(16).copied().map(attempt).collect();
        self.ready.clear();
        for (node, outcome) in outcomes {
            match outcome {
                Ok(draft) => self.finish(node, draft),
                Err(awaited) => self.wait(node, awaited),
            }
        }
    }

    /// The groups of nodes that wait for each other and for nothing else.
    fn first_cycles(&self) -> Vec<Vec<usize>> {
        let is_waiting = |node: usize| self.drafts[node].is_none();
        let links = self.waiting.iter().enumerate().flat_map(|(parent, children)| {
            children
                .iter()
                .filter(|&&child| is_waiting(child))
                .map(move |&child| (parent as u32, child as u32))
        });
        let graph = DiGraph::<(), ()>::from_edges(links);
        let is_first = |group: &Vec<NodeIndex>| {
            let mut parents =
                group.iter().flat_map(|&node| graph.neighbors_directed(node, petgraph::Incoming));
            group.len() > 1 && parents.all(|parent| group.binary_search(&parent).is_ok())
        };
        let mut groups = kosaraju_scc(&graph);
        groups.iter_mut().for_each(|group| group.sort_unstable());
        groups
            .into_iter()
            .filter(is_first)
            .map(|group| group.into_iter().map(NodeIndex::index).collect())
            .collect()
    }

    /// Each node starts from what is declared of the others, until their columns stop changing.
    fn run_cycle(&mut self, cycle: &[usize]) {
        for &node in cycle {
            self.schemas[node] = Some(Draft::declared(&self.universe.entries[node]).schema);
        }
        let mut drafts = Vec::new();
        for _ in 0..MOST_ROUNDS {
            let mut has_changed = false;
            drafts.clear();
            for &node in cycle {
                match Draft::of(self.universe, node, &self.schemas, &Memory::default()) {
                    Ok(draft) => {
                        has_changed |=
                            self.schemas[node].replace(Arc::clone(&draft.schema)).as_ref()
                                != Some(&draft.schema);
                        drafts.push(draft);
                    }
                    Err(awaited) => {
                        cycle.iter().for_each(|&node| self.schemas[node] = None);
                        return self.wait(node, awaited);
                    }
                }
            }
            if !has_changed {
                break;
            }
        }
        for (&node, mut draft) in cycle.iter().zip(drafts) {
            draft.diagnostics.push(self.cycle_warning(node, cycle));
            self.finish(node, draft);
        }
    }

    fn cycle_warning(&self, node: usize, cycle: &[usize]) -> Diagnostic {
        let info = |node: usize| &self.universe.entries[node].definition.info;
        let others = cycle.iter().filter(|&&other| other != node).take(MOST_NAMES_IN_CYCLE);
        let mut names: Vec<String> = others.map(|&other| info(other).label.clone()).collect();
        if cycle.len() - 1 > names.len() {
            names.push(format!("{} more", cycle.len() - 1 - names.len()));
        }
        let message = format!(
            "{} is in a cycle with {}: each is built from the other",
            info(node).label,
            names.join(", ")
        );
        Diagnostic {
            code: DiagnosticCode::Cycle,
            message,
            file: info(node).file.clone(),
            excerpt: None,
        }
    }
}
