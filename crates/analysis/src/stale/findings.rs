//! One thing that was not marked as in use, with its evidence.

use lineage_core::{NodeId, NodeKind, ThinVec};
use lineage_graph::Place;
use rayon::prelude::*;

use super::bi::{self, Dependent};
use super::marks::{Level, Marks};
use super::sightings::Kind;
use super::{Doubt, Finding, Root, visits};
use crate::Sighting;
use crate::needs::Part;

/// Each table is judged once, and only if a project says what it holds.
pub(super) fn is_judged(marks: &Marks, id: NodeId) -> bool {
    let (graph, lineage) = (marks.needs.graph, marks.needs.lineage);
    let node = lineage.node(id);
    marks.needs.binder.tables.owner(id) == id
        && match node.info.kind {
            NodeKind::Model | NodeKind::Snapshot | NodeKind::Seed => true,
            // A source with a parent is that model's table.
            NodeKind::Source => graph.parents(id).next().is_none(),
            NodeKind::Table => node.columns_complete,
            _ => false,
        }
}

/// The children of a node, and of the others that describe its table.
pub(super) fn users_of<'m>(marks: &'m Marks, node: NodeId) -> impl Iterator<Item = NodeId> + 'm {
    let tables = [node].into_iter().chain(marks.needs.sharers(node));
    let children = tables.flat_map(|it| marks.needs.graph.children(it));
    children.map(|link| link.child).filter(move |&child| child != node)
}

/// The last read of the place itself, of a struct around it, or of one of its fields.
pub(super) fn last(marks: &Marks, kind: Kind, place: Place) -> Option<Sighting> {
    let (needs, lineage) = (&marks.needs, marks.needs.lineage);
    let read = |part| marks.sightings.last(kind, needs.number(part));
    let Some(column) = place.column else { return read(Part::Rows(place.node)) };
    lineage.overlapping(column).filter_map(|it| read(Part::Values(it))).max_by_key(|it| it.time)
}

pub(super) fn is_in_use(marks: &Marks, place: Place) -> bool {
    matches!(marks.level(place), Some(Level::Live | Level::Star))
}

pub(super) fn finding<'g>(marks: &Marks<'_, 'g>, place: Place) -> Option<Finding<'g>> {
    (!is_in_use(marks, place)).then(|| describe(marks, place))
}

/// The findings of places that are not in use, in their order, but with the unknown ones last.
pub(super) fn findings<'g>(marks: &Marks<'_, 'g>, places: &[Place]) -> Vec<Finding<'g>> {
    // Findings are large, so the places are put in order, and each finding is made where it stays.
    let (unused, unknown): (Vec<Place>, Vec<Place>) =
        places.par_iter().partition(|&&it| doubt(marks, it).is_none());
    unused.into_par_iter().chain(unknown).map(|it| describe(marks, it)).collect()
}

fn doubt(marks: &Marks, place: Place) -> Option<Doubt> {
    marks.doubt(place).or_else(|| bi::doubt(marks, place))
}

fn describe<'g>(marks: &Marks<'_, 'g>, place: Place) -> Finding<'g> {
    let (needs, level) = (&marks.needs, marks.level(place));
    let lineage = needs.lineage;
    let ignored_read = match (last(marks, Kind::Ignored, place), marks.root(place)) {
        (Some(read), _) => Some((place, read)),
        (None, Some((at, Root::Read(read)))) if level == Some(Level::Ignored) => {
            Some((at, read.clone()))
        }
        _ => None,
    };
    let mut finding = Finding {
        place,
        doubt: doubt(marks, place),
        is_unreferenced: false,
        line: None,
        blocked_by: Vec::new(),
        last_read: last(marks, Kind::BeforeWindow, place),
        ignored_read,
        feeds: ThinVec::new(),
        tests: ThinVec::new(),
        dead_references: ThinVec::new(),
        declaration: lineage.declaration(place.node, place.column),
        last_visit: visits::last_visit(lineage, place),
        bi_dependents: ThinVec::new(),
        is_among_last: false,
        is_new: None,
    };
    if finding.doubt.is_some() {
        return finding;
    }
    finding.is_unreferenced =
        marks.sightings.is_without_logs && !lineage.node(place.node).info.is_ephemeral();
    let is_bi = |node| lineage.node(node).info.kind.is_bi();
    finding.is_among_last = !is_bi(place.node)
        && marks.stays(Place::whole(place.node))
        && !marks.keeps_a_column[place.node.0 as usize];
    let mut users: Vec<Dependent> = match place.column {
        None => users_of(marks, place.node).map(|child| (Place::whole(child), None)).collect(),
        Some(column) => {
            let uses = needs.same_columns(column).chain([column]).flat_map(|column| {
                // A test of the whole struct outlives one field.
                let is_own = move |from| lineage.with_fields(column).any(|it| it == from);
                let uses = needs.graph.uses_of(column).into_iter();
                uses.filter(move |it| it.to.is_some() || is_own(it.edge.from))
            });
            uses.map(|it| (Place { node: it.edge.to_node, column: it.to }, Some(it.edge))).collect()
        }
    };
    users.retain(|(user, _)| *user != place);
    let in_bi = users.extract_if(.., |(user, _)| is_bi(user.node)).collect();
    bi::add_dependents(marks, &mut finding, in_bi);
    for (user, edge) in users {
        match lineage.node(user.node).info.kind {
            NodeKind::Test => finding.tests.push(user.node),
            NodeKind::Analysis | NodeKind::Function => {
                finding.dead_references.push((user.node, edge))
            }
            _ if marks.stays(user) => finding.dead_references.push((user.node, edge)),
            _ => finding.feeds.extend(is_judged(marks, user.node).then_some(user)),
        }
    }
    finding.feeds.sort_unstable();
    finding.feeds.dedup();
    finding.tests.sort_unstable();
    finding.tests.dedup();
    finding.dead_references.sort_by_key(|(node, edge)| (*node, edge.map(|it| it.span)));
    finding.dead_references.dedup_by_key(|(node, edge)| (*node, edge.map(|it| it.span)));
    finding
}
