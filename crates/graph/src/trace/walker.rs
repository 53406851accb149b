//! Takes steps, nearest first, and records each place and hop once.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use indexmap::IndexSet;
use lineage_core::ArcStr;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::plan::{Route, Scope};
use super::request::{Follow, Way};
use super::result::{Hop, Link, Place, Reach, Stop, Trace, TracedNode, Walk};
use super::steps::{Position, Step, Stepper};
use crate::Graph;
use crate::graph::NodeSet;
use crate::selector::UNLIMITED;

/// What a walk noticed besides its answer.
#[derive(Default)]
pub(super) struct Findings {
    /// Starts from which no hop leads.
    pub dead_ends: Vec<(Way, Place, Option<ArcStr>)>,
    pub hidden: NodeSet,
    pub cut_upstream: bool,
    pub cut_downstream: bool,
}

pub(super) struct Walker<'g> {
    graph: &'g Graph<'g>,
    follow: Follow,
    excluded: &'g NodeSet,
    hops: IndexSet<Hop, FxBuildHasher>,
    /// The ends of hops at which the walk has no stop, with their distances.
    off_stops: Vec<(Place, u32)>,
    upstream: WalkBuilder,
    downstream: WalkBuilder,
    findings: Findings,
}

/// One direction of one route.
#[derive(Clone, Copy)]
struct Leg<'r> {
    way: Way,
    depth: u32,
    scope: &'r Scope,
    /// It turns back from the descendants, so hops that are already known would only be repeated.
    turns_back: bool,
}

impl<'g> Walker<'g> {
    pub fn new(graph: &'g Graph<'g>, follow: Follow, excluded: &'g NodeSet) -> Self {
        let (hops, off_stops, upstream, downstream, findings) = Default::default();
        Self { graph, follow, excluded, hops, off_stops, upstream, downstream, findings }
    }

    pub fn travel(&mut self, route: &Route) {
        let leg = |way, depth| Leg { way, depth, scope: &route.scope, turns_back: false };
        let starts: Vec<_> = route.starts.iter().map(|it| (it.clone(), 0)).collect();
        if let Some(depth) = route.operators.descendants {
            let reached = self.walk(leg(Way::Downstream, depth), &starts, starts.len());
            if route.operators.ancestors_of_descendants {
                let back = Leg { turns_back: true, ..leg(Way::Upstream, UNLIMITED) };
                self.walk(back, &reached, starts.len());
                return;
            }
        }
        if let Some(depth) = route.operators.ancestors {
            self.walk(leg(Way::Upstream, depth), &starts, starts.len());
        }
    }

    /// Walks from `seeds`, of which the first `start_count` were asked for, and returns every
    /// position that it went on from, those first.
    fn walk(
        &mut self,
        leg: Leg,
        seeds: &[(Position, u32)],
        start_count: usize,
    ) -> Vec<(Position, u32)> {
        let mut stepper = Stepper::new(self.graph, self.follow, leg.way);
        let mut frontier = Frontier::default();
        for (position, distance) in seeds {
            frontier.offer(position.clone(), *distance);
        }
        while let Some((number, at, distance)) = frontier.take_nearest() {
            let is_start = number < start_count;
            let stop = self.stop(leg, &at, distance);
            if let Some(stop) = stop {
                self.builder(leg.way).stops[stop].is_start |= is_start;
            }
            let steps = stepper.steps(&at, is_start);
            if is_start && !steps.iter().any(|step| matches!(step, Step::Across(..))) {
                self.findings.dead_ends.push((leg.way, at.place, at.key.clone()));
            }
            for step in steps {
                let onwards = self.take(leg, stop, distance, step);
                if let Some((next, distance)) = onwards.filter(|(next, _)| next.followed) {
                    frontier.offer(next, distance);
                }
            }
        }
        frontier.found
    }

    /// Records a step from a stop, which is absent if hidden, and says where to go on from.
    fn take(
        &mut self,
        leg: Leg,
        stop: Option<usize>,
        distance: u32,
        step: Step,
    ) -> Option<(Position, u32)> {
        let (hop, next) = match step {
            Step::Across(hop, next) => (Some(hop), Some(next)),
            Step::Within(next) => (None, Some(next)),
            Step::Implied(hop) => (Some(hop), None),
        };
        let is_self_loop = hop.as_ref().is_some_and(|hop| hop.from.node == hop.to.node);
        if let Scope::Exactly(set) = leg.scope {
            next.as_ref().filter(|next| set.contains(&next.place.node))?;
        } else if distance >= leg.depth && !is_self_loop {
            self.cut_short(leg.way, stop);
            return None;
        }
        let next_distance = distance + u32::from(hop.is_some() && !is_self_loop);
        let next_stop = next.as_ref().and_then(|next| self.stop(leg, next, next_distance));
        let onwards = next.map(|next| (next, next_distance));
        let first_new_hop = self.hops.len();
        let hop = match hop {
            Some(hop) if leg.turns_back && self.hops.contains(&hop) => return onwards,
            Some(hop) if self.shows(leg, hop.from) && self.shows(leg, hop.to) => {
                let ends = [(stop, distance), (next_stop, next_distance)];
                Some(self.record(leg.way, hop, ends))
            }
            _ => None,
        };
        if let (Some(stop), Some(next_stop)) = (stop, next_stop) {
            let (builder, link) = (self.builder(leg.way), Link { hop, stop: next_stop });
            builder.stops[stop].links.push(link);
            if hop != Some(first_new_hop) {
                builder.may_repeat_links.insert(stop);
            }
        }
        onwards
    }

    fn cut_short(&mut self, way: Way, stop: Option<usize>) {
        match way {
            Way::Upstream => self.findings.cut_upstream = true,
            Way::Downstream => self.findings.cut_downstream = true,
        }
        if let Some(stop) = stop {
            self.builder(way).stops[stop].cut_short = true;
        }
    }

    fn shows(&self, leg: Leg, place: Place) -> bool {
        !self.excluded.contains(&place.node)
            && match leg.scope {
                Scope::Everything => true,
                Scope::Showing(set) | Scope::Exactly(set) => set.contains(&place.node),
            }
    }

    fn builder(&mut self, way: Way) -> &mut WalkBuilder {
        match way {
            Way::Upstream => &mut self.upstream,
            Way::Downstream => &mut self.downstream,
        }
    }

    fn stop(&mut self, leg: Leg, position: &Position, distance: u32) -> Option<usize> {
        if !self.shows(leg, position.place) {
            self.findings.hidden.insert(position.place.node);
            return None;
        }
        Some(self.builder(leg.way).stop(position, distance))
    }

    /// `ends` are the near and the far stop, with their distances.
    fn record(&mut self, way: Way, hop: Hop, ends: [(Option<usize>, u32); 2]) -> usize {
        let places = if way == Way::Downstream { [hop.from, hop.to] } else { [hop.to, hop.from] };
        for (place, (stop, distance)) in places.into_iter().zip(ends) {
            // Either end may be a field of the struct at which the walk stopped.
            if stop.is_none_or(|it| self.builder(way).stops[it].place != place) {
                self.off_stops.push((place, distance));
            }
        }
        self.hops.insert_full(hop).0
    }

    pub fn finish(mut self) -> (Trace, Findings) {
        let stops = self.upstream.stops.iter().chain(&self.downstream.stops);
        let unknown: NodeSet =
            stops.clone().filter(|it| it.reach == Reach::Unknown).map(|it| it.place.node).collect();
        let mut places =
            Vec::from_iter(stops.map(|it| (it.place, it.distance)).chain(self.off_stops));
        places.sort_unstable();
        places.dedup_by_key(|(place, _)| *place);
        let mut nodes = Vec::new();
        for places in places.chunk_by(|(a, _), (b, _)| a.node == b.node) {
            let node = places[0].0.node;
            self.findings.hidden.remove(&node);
            nodes.push(TracedNode {
                node,
                distance: places.iter().map(|&(_, distance)| distance).min().unwrap_or_default(),
                unknown: unknown.contains(&node),
                columns: places.iter().filter_map(|&(it, far)| Some((it.column?, far))).collect(),
            });
        }
        nodes.sort_by_key(|traced| traced.distance);
        let (upstream, downstream) = (self.upstream.finish(), self.downstream.finish());
        let hops = self.hops.into_iter().collect();
        (Trace { nodes, hops, upstream, downstream, ..Trace::default() }, self.findings)
    }
}

#[derive(Default)]
struct WalkBuilder {
    stops: Vec<Stop>,
    numbers: FxHashMap<Position, usize>,
    /// The stops with a link that is not by a new hop.
    may_repeat_links: FxHashSet<usize>,
}

impl WalkBuilder {
    fn stop(&mut self, position: &Position, distance: u32) -> usize {
        let number = *self.numbers.entry(position.clone()).or_insert_with(|| {
            let Position { place, key, reach, followed: is_followed } = position.clone();
            let (is_start, cut_short, links, folded) = Default::default();
            self.stops.push(Stop {
                place,
                key,
                reach,
                distance,
                is_start,
                is_followed,
                cut_short,
                links,
                folded,
            });
            self.stops.len() - 1
        });
        self.stops[number].distance = distance.min(self.stops[number].distance);
        number
    }

    fn finish(mut self) -> Walk {
        for stop in self.may_repeat_links {
            let (links, mut seen) = (&mut self.stops[stop].links, FxHashSet::default());
            links.retain(|&link| seen.insert(link));
        }
        Walk { stops: self.stops }
    }
}

/// Positions still to step from. A plain queue will not do: a step within a node costs nothing.
#[derive(Default)]
struct Frontier {
    /// Each position with the shortest distance to it, in the order found.
    found: Vec<(Position, u32)>,
    numbers: FxHashMap<Position, usize>,
    waiting: BinaryHeap<Reverse<(u32, usize)>>,
}

impl Frontier {
    fn offer(&mut self, position: Position, distance: u32) {
        let number = *self.numbers.entry(position.clone()).or_insert_with(|| {
            self.found.push((position, u32::MAX));
            self.found.len() - 1
        });
        if distance < self.found[number].1 {
            self.found[number].1 = distance;
            self.waiting.push(Reverse((distance, number)));
        }
    }

    fn take_nearest(&mut self) -> Option<(usize, Position, u32)> {
        loop {
            let Reverse((distance, number)) = self.waiting.pop()?;
            let (position, shortest) = &self.found[number];
            if distance == *shortest {
                return Some((number, position.clone(), distance));
            }
        }
    }
}
