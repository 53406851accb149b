//! Resolves nodes in waves on all cores, each after the nodes that it reads.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use lineage_core::{Diagnostic, DiagnosticCode, Progress, cancel};
use lineage_sql::Schema;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use rayon::prelude::*;

use crate::ResolveCache;
use crate::registry::NodeRegistry;
use crate::resolve_node::{Build, Outcome, declared, resolve_node};

/// How often the nodes of a cycle are resolved, at most, for their columns to settle.
const MOST_ROUNDS: usize = 8;
const MOST_NAMES_IN_CYCLE: usize = 5;

struct Schedule<'a> {
    build: Build<'a>,
    registry: &'a NodeRegistry<'a>,
    resolved_nodes: Vec<Option<Outcome>>,
    schemas: Vec<Option<Arc<Schema>>>,
    /// The nodes that are wanted, or that a wanted one has turned out to need.
    is_started: Vec<bool>,
    /// For each node, how many others it waits for, and which wait for it.
    awaits: Vec<usize>,
    waiting: Vec<Vec<usize>>,
    ready: Vec<usize>,
}

/// Resolves the `wanted` nodes and all that they read. Any other is left with no columns.
pub(crate) fn resolve(build: Build, wanted: Vec<usize>, progress: Progress) -> Vec<Outcome> {
    let registry = build.registry;
    let count = registry.nodes.len();
    let mut schedule = Schedule {
        registry,
        build,
        resolved_nodes: (0..count).map(|_| None).collect(),
        schemas: vec![None; count],
        is_started: vec![false; count],
        awaits: vec![0; count],
        waiting: vec![Vec::new(); count],
        ready: Vec::new(),
    };
    schedule.start(wanted);
    let total = registry.nodes.iter().filter(|entry| entry.has_query()).count();
    let done = AtomicUsize::new(0);
    let count_one = |node: usize| {
        cancel::checkpoint();
        if registry.nodes[node].has_query() {
            progress(done.fetch_add(1, Ordering::Relaxed) + 1, total);
        }
    };
    loop {
        while !schedule.ready.is_empty() {
            schedule.run_wave(&count_one);
        }
        let cycles = schedule.first_cycles();
        if cycles.is_empty() {
            return schedule.resolved_nodes.into_iter().map(Option::unwrap_or_default).collect();
        }
        cycles.iter().for_each(|cycle| schedule.run_cycle(cycle));
    }
}

impl Schedule<'_> {
    fn start(&mut self, nodes: Vec<usize>) {
        let mut nodes = VecDeque::from(nodes);
        while let Some(node) = nodes.pop_front() {
            if std::mem::replace(&mut self.is_started[node], true) {
                continue;
            }
            let mut parents = Vec::from_iter(self.registry.parents(node).filter(|&it| it != node));
            nodes.extend(parents.iter().filter(|&&it| !self.is_started[it]));
            parents.retain(|_| self.registry.nodes[node].has_query());
            self.wait(node, parents);
        }
    }

    /// For a node that has turned out to read others than its parents.
    fn retry_after(&mut self, node: usize, others: Vec<usize>) {
        self.start(others.clone());
        self.wait(node, others);
    }

    fn wait(&mut self, node: usize, mut others: Vec<usize>) {
        others.retain(|&other| self.resolved_nodes[other].is_none());
        others.iter().for_each(|&other| self.waiting[other].push(node));
        self.awaits[node] += others.len();
        if self.awaits[node] == 0 {
            self.ready.push(node);
        }
    }

    fn finish(&mut self, node: usize, resolved: Outcome) {
        self.schemas[node] = Some(Arc::clone(&resolved.node.schema));
        self.resolved_nodes[node] = Some(resolved);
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
            let outcome = resolve_node(self.build, node, &self.schemas);
            (node, outcome.inspect(|_| count_one(node)))
        };
        let outcomes: Vec<_> =
            self.ready.par_iter().with_max_len(16).copied().map(attempt).collect();
        self.ready.clear();
        for (node, outcome) in outcomes {
            match outcome {
                Ok(resolved) => self.finish(node, resolved),
                Err(awaited) => self.retry_after(node, awaited),
            }
        }
    }

    /// The groups of nodes that wait for each other and for nothing else.
    fn first_cycles(&self) -> Vec<Vec<usize>> {
        let is_waiting = |node: usize| self.resolved_nodes[node].is_none();
        let links = self.waiting.iter().enumerate().flat_map(|(parent, children)| {
            let children = children.iter().filter(|&&child| is_waiting(child));
            children.map(move |&child| (parent as u32, child as u32))
        });
        let graph = DiGraph::<(), ()>::from_edges(links);
        let is_first = |group: &Vec<NodeIndex>| {
            let mut parents =
                group.iter().flat_map(|&node| graph.neighbors_directed(node, petgraph::Incoming));
            group.len() > 1 && parents.all(|parent| group.binary_search(&parent).is_ok())
        };
        let mut groups = kosaraju_scc(&graph);
        groups.iter_mut().for_each(|group| group.sort_unstable());
        groups.retain(is_first);
        groups.into_iter().map(|group| group.into_iter().map(NodeIndex::index).collect()).collect()
    }

    /// Each node starts from what is declared of the others, until their columns stop changing.
    fn run_cycle(&mut self, cycle: &[usize]) {
        for &node in cycle {
            self.schemas[node] = Some(declared(&self.registry.nodes[node]).schema);
        }
        let mut resolved_nodes = Vec::new();
        for _ in 0..MOST_ROUNDS {
            let mut has_changed = false;
            resolved_nodes.clear();
            for &node in cycle {
                match resolve_node(
                    Build { cache: &ResolveCache::default(), ..self.build },
                    node,
                    &self.schemas,
                ) {
                    Ok(resolved) => {
                        has_changed |=
                            self.schemas[node].replace(Arc::clone(&resolved.node.schema)).as_ref()
                                != Some(&resolved.node.schema);
                        resolved_nodes.push(resolved);
                    }
                    Err(awaited) => {
                        cycle.iter().for_each(|&node| self.schemas[node] = None);
                        return self.retry_after(node, awaited);
                    }
                }
            }
            if !has_changed {
                break;
            }
        }
        for (&node, mut resolved) in cycle.iter().zip(resolved_nodes) {
            resolved.node.diagnostics.push(self.cycle_warning(node, cycle));
            self.finish(node, resolved);
        }
    }

    fn cycle_warning(&self, node: usize, cycle: &[usize]) -> Diagnostic {
        let info = |node: usize| &self.registry.nodes[node].definition.info;
        let others = cycle.iter().filter(|&&other| other != node).take(MOST_NAMES_IN_CYCLE);
        let mut names: Vec<String> = others.map(|&other| info(other).label.clone()).collect();
        if cycle.len() - 1 > names.len() {
            names.push(format!("{} more", cycle.len() - 1 - names.len()));
        }
        let (label, names, file) = (&info(node).label, names.join(", "), info(node).file.clone());
        let message = format!("{label} is in a cycle with {names}: each is built from the other");
        Diagnostic { code: DiagnosticCode::Cycle, message, file, excerpt: None }
    }
}
