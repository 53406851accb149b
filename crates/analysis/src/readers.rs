//! Whose logged queries a change would reach.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use lineage_core::usage::{How, Time};
use lineage_core::{Effect, NodeId};
use lineage_graph::{Graph, Key, Place};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::evidence::{Audience, Audit, BoundRead, Doubts, Evidence, Scope, Target};
use crate::{AnalysisError, Cause, Covered, LogQuery, Logs, Sighting, Window};

/// What would happen to a query that reads a column, or any of a node. `Breaks` is for what is gone.
pub type Exposed = FxHashMap<Place, Effect>;

#[derive(Debug)]
pub struct Readers {
    pub window: Window,
    pub covered: Covered,
    /// The users who are worst off come first, and then those who read the most.
    pub users: Vec<User>,
    /// Why there may be other readers, by the code of the causes.
    pub doubts: Vec<Doubt>,
    /// Each model whose logged build reads something exposed, though its SQL does not.
    pub builds: Vec<(NodeId, Place, Effect, Sighting)>,
}

#[derive(Debug, Default)]
pub struct Doubt {
    /// The causes all have one code, and there is at least one.
    pub causes: Vec<Cause>,
    pub nodes: BTreeSet<NodeId>,
    /// What would happen to the queries that it may hide.
    pub effects: BTreeSet<Effect>,
}

/// Of the nodes that a change reaches, those that may have readers whom the logs do not show.
pub fn unknown_readers(
    graph: &Graph,
    readers: Option<&Readers>,
    reached: impl Iterator<Item = NodeId>,
) -> BTreeSet<NodeId> {
    match readers {
        Some(readers) => readers.doubts.iter().flat_map(|it| &it.nodes).copied().collect(),
        None => reached.filter(|&it| graph.lineage().node(it).info.relation.is_some()).collect(),
    }
}

/// One account with one tool. What is not known is empty.
#[derive(Debug)]
pub struct User {
    pub user: String,
    pub tool: String,
    /// The worst effect on any of this user's queries.
    pub effect: Effect,
    /// Jobs that read something affected, each once.
    pub reads: u64,
    pub last: Time,
    /// What they read, with what happens to a query that reads it.
    pub places: BTreeMap<Place, Effect>,
    pub documents: BTreeSet<String>,
}

/// Finds whose logged queries read what is exposed. Of a column with some of `keys`, only those are.
/// It gives `None` if the store has no logs.
pub fn readers(
    graph: &Graph,
    logs: &Logs,
    query: &LogQuery,
    (exposed, keys): (&Exposed, &[Key]),
) -> Result<Option<Readers>, AnalysisError> {
    let evidence = &match Evidence::new(graph, logs, query) {
        Err(AnalysisError::NoLogs) => return Ok(None),
        evidence => evidence?,
    };
    let nodes: FxHashSet<NodeId> = exposed.keys().map(|place| place.node).collect();
    let mut users: BTreeMap<(String, String), User> = BTreeMap::new();
    let mut audit = Audit::new(evidence);
    evidence.visit_periods(audit.days(), |period| {
        audit.add_period(period);
        for jobs in period.jobs().filter(|_| period.is_within(&evidence.counted_days())) {
            let hits = jobs.reads.iter().filter_map(|read| hit(graph, exposed, &nodes, read));
            let is_spared = |place: &Place| {
                let mut own = keys.iter().filter(|it| place.column == Some(it.column)).peekable();
                own.peek().is_some() && own.all(|it| jobs.names_key(graph, it) == Some(false))
            };
            let hits: Vec<(Place, Effect)> = hits.filter(|(place, _)| !is_spared(place)).collect();
            let Some(effect) = hits.iter().map(|&(_, effect)| effect).min() else { continue };
            for tally in jobs.of(Audience::Consumer) {
                let reader = period.reader(tally);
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
    let (mut users, found) = (Vec::from_iter(users.into_values()), audit.finish());
    users.sort_by_key(|user| (user.effect, std::cmp::Reverse(user.reads)));
    let builds = found.read_in_builds.into_iter().filter_map(|(model, place, job)| {
        let target = place.column.map_or(Target::Table(place.node), Target::Column);
        let (place, effect) = hit(graph, exposed, &nodes, &BoundRead { target, how: job.how })?;
        Some((model, place, effect, job))
    });
    Ok(Some(Readers {
        window: evidence.window,
        covered: found.covered,
        users,
        doubts: reaching(evidence, &found.doubts, exposed),
        builds: builds.collect(),
    }))
}

/// The doubts that reach anything exposed.
fn reaching(evidence: &Evidence, doubts: &Doubts, exposed: &Exposed) -> Vec<Doubt> {
    let lineage = evidence.binder.graph.lineage();
    let by_node = exposed.iter().map(|(&it, &effect)| (it.node, (it, effect))).into_group_map();
    let mut by_code: BTreeMap<&str, Doubt> = BTreeMap::new();
    // What a build reads is known, and is told of its model.
    for (scope, causes) in doubts.iter().filter(|(_, it)| !matches!(it[0], Cause::ReadInBuild(_))) {
        let nodes = match scope {
            Scope::Column(column) => &[lineage.column(*column).node][..],
            Scope::Rows(node) | Scope::Table(node) => &[*node],
            Scope::Database(name) => &evidence.binder.databases[name],
        };
        let is_reached = |(place, _): &&(Place, Effect)| match (scope, place.column) {
            (Scope::Column(column), Some(own)) => lineage.overlapping(*column).any(|it| it == own),
            (Scope::Rows(_), Some(_)) => false,
            _ => true,
        };
        let mut reached =
            nodes.iter().filter_map(|it| by_node.get(it)).flatten().filter(is_reached).peekable();
        if reached.peek().is_none() {
            continue;
        }
        let doubt = by_code.entry(causes[0].code()).or_default();
        doubt.causes.extend_from_slice(causes);
        for (place, effect) in reached {
            doubt.nodes.insert(place.node);
            doubt.effects.insert(*effect);
        }
    }
    let mut doubts = Vec::from_iter(by_code.into_values());
    for Doubt { causes, .. } in &mut doubts {
        let mut seen = BTreeSet::new();
        causes.retain(|it| seen.insert(it.clone()));
    }
    doubts.sort_by_cached_key(|it| it.causes[0].clone());
    doubts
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
                (How::Rows | How::Mentioned | How::Called, effect) => Some((place, *effect?)),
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
