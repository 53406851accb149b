//! Whose logged queries a change would reach.

use std::collections::{BTreeMap, BTreeSet};

use lineage_core::usage::{How, Time};
use lineage_core::{Effect, NodeId, TableName};
use lineage_graph::{Graph, Place};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::evidence::{Audience, BoundRead, Evidence, Target};
use crate::{AnalysisError, Covered, LogQuery, Logs, Window};

/// What would happen to a query that reads a column, or any of a node. `Breaks` is for what is gone.
pub type Exposed = FxHashMap<Place, Effect>;

#[derive(Debug)]
pub struct Readers {
    pub window: Window,
    pub covered: Covered,
    /// The worst off first, and then those who read the most.
    pub users: Vec<User>,
    /// The schemas in which the logs show any job read a table, in lower case.
    pub schemas: BTreeSet<TableName>,
    /// Consumers' jobs that may have read tables which could not be told.
    pub unplaced_jobs: u64,
}

/// One account with one tool. What is not known is empty.
#[derive(Debug)]
pub struct User {
    pub user: String,
    pub tool: String,
    /// The first that applies to any of their queries.
    pub effect: Effect,
    /// Jobs that read something affected, each once.
    pub reads: u64,
    pub last: Time,
    /// What they read, with what happens to a query that reads it.
    pub places: BTreeMap<Place, Effect>,
    pub documents: BTreeSet<String>,
}

/// Nothing, if there are no logs to say.
pub fn readers(
    graph: &Graph,
    logs: &Logs,
    query: &LogQuery,
    exposed: &Exposed,
) -> Result<Option<Readers>, AnalysisError> {
    match Evidence::new(graph, logs, query) {
        Err(AnalysisError::NoLogs) => Ok(None),
        evidence => readers_in(graph, &evidence?, exposed).map(Some),
    }
}

fn readers_in(
    graph: &Graph,
    evidence: &Evidence,
    exposed: &Exposed,
) -> Result<Readers, AnalysisError> {
    let lineage = graph.lineage();
    let nodes: FxHashSet<NodeId> = exposed.keys().map(|place| place.node).collect();
    let mut users: BTreeMap<(String, String), User> = BTreeMap::new();
    let (mut databases, mut unplaced_jobs) = (evidence.databases(), 0);
    let (mut read_nodes, mut schemas) = (FxHashSet::default(), BTreeSet::new());
    evidence.visit_days(evidence.window.from, |day| {
        databases.add(day);
        for jobs in day.jobs() {
            let consumers = jobs.of(Audience::Consumer).filter(|tally| tally.jobs > 0);
            for read in jobs.reads {
                match (read.target, read.how) {
                    (Target::Table(node), How::Rows) => drop(read_nodes.insert(node)),
                    (Target::Undeclared(table), How::Rows) => {
                        schemas.insert(schema_of(&day.usage.sets.tables[table as usize]));
                    }
                    (Target::AnyTable(None), _) => {
                        unplaced_jobs += consumers.clone().map(|it| u64::from(it.jobs)).sum::<u64>()
                    }
                    _ => {}
                }
            }
            let hits = jobs.reads.iter().filter_map(|read| hit(graph, exposed, &nodes, read));
            let hits: Vec<(Place, Effect)> = hits.collect();
            let Some(effect) = hits.iter().map(|&(_, effect)| effect).min() else { continue };
            for tally in consumers {
                let reader = day.reader(tally);
                let key = (reader.user.clone(), reader.tool.clone());
                let user = users.entry(key).or_insert_with_key(|(user, tool)| {
                    let (user, tool, places, documents) =
                        (user.clone(), tool.clone(), BTreeMap::new(), BTreeSet::new());
                    User { user, tool, effect, reads: 0, last: tally.last, places, documents }
                });
                (user.effect, user.last) = (user.effect.min(effect), user.last.max(tally.last));
                user.reads += u64::from(tally.jobs);
                user.documents.extend(Some(&reader.document).filter(|it| !it.is_empty()).cloned());
                for &(place, effect) in &hits {
                    let worst = user.places.entry(place).or_insert(effect);
                    *worst = effect.min(*worst);
                }
            }
        }
    })?;
    let tables = read_nodes.iter().filter_map(|&it| lineage.node(it).info.relation.as_ref());
    schemas.extend(tables.map(schema_of));
    let mut users: Vec<User> = users.into_values().collect();
    users.sort_by_key(|user| (user.effect, std::cmp::Reverse(user.reads)));
    Ok(Readers {
        window: evidence.window,
        covered: databases.overall(),
        users,
        schemas,
        unplaced_jobs,
    })
}

/// All but the last part of a table's name, in lower case.
pub fn schema_of(table: &TableName) -> TableName {
    TableName::new(table.qualifiers().iter().map(|part| part.to_lowercase()))
}

fn hit(
    graph: &Graph,
    exposed: &Exposed,
    nodes: &FxHashSet<NodeId>,
    read: &BoundRead,
) -> Option<(Place, Effect)> {
    let lineage = graph.lineage();
    match read.target {
        Target::Table(node) if nodes.contains(&node) => {
            let place = Place::whole(node);
            match (read.how, exposed.get(&place)) {
                (How::Rows | How::Mentioned, effect) => Some((place, *effect?)),
                _ => Some((place, Effect::Unknown)),
            }
        }
        Target::Column(column) if nodes.contains(&lineage.column(column).node) => {
            let node = lineage.column(column).node;
            let found = lineage.overlapping(column).filter_map(|other| {
                let place = Place { node, column: Some(other) };
                let is_named = other <= column && matches!(read.how, How::Named | How::Mentioned);
                match (*exposed.get(&place)?, read.how) {
                    (_, How::Possible | How::Unknown) => Some((place, Effect::Unknown)),
                    // A star, or a read of the struct around it, only gets other columns.
                    (Effect::Breaks, _) if !is_named => Some((place, Effect::Reshaped)),
                    (effect, How::Mentioned) if effect != Effect::Breaks => None,
                    (effect, _) => Some((place, effect)),
                }
            });
            found.min_by_key(|&(_, effect)| effect)
        }
        _ => None,
    }
}
