//! What a removal leaves to a person, and why.

use lineage_core::ManualReason::{self, *};
use lineage_core::{NodeKind, Role};
use lineage_edit::{Location, occurrences};
use lineage_graph::Place;

use super::job::{Job, Round};

#[derive(Clone, Debug)]
pub struct Left {
    pub kind: ManualReason,
    /// A clause, such as "`orders` still names it".
    pub reason: String,
    pub location: Option<Location>,
}

impl Job<'_> {
    pub fn block_what_is_out_of_reach(&mut self) {
        let lineage = self.lineage();
        let workspace = self.workspace;
        let has_unit_tests = |it: Place| {
            workspace.definition(it.node).is_some_and(|it| !it.build.unit_tests.is_empty())
        };
        for place in self.scope.wanted.clone() {
            let info = self.info(place.node);
            let (kind, reason) = match () {
                _ if info.kind == NodeKind::Source || info.is_of_warehouse() => {
                    (Warehouse, "no dbt model builds its table".into())
                }
                _ if self.files_of(place.node).is_none() => {
                    (Package, format!("it is in the installed package `{}`", info.package))
                }
                _ if place.column.is_some_and(|it| lineage.column(it).parent.is_some())
                    && (info.keeps_rows() || has_unit_tests(place)) =>
                {
                    (
                        NoSafeEdit,
                        "it is a struct field that also exists in the table's stored rows or in a \
                         unit test's fixture"
                            .into(),
                    )
                }
                _ => continue,
            };
            self.block(place, kind, reason, None);
        }
        for finding in self.scope.in_bi.clone().into_iter().filter(|it| it.place.column.is_none()) {
            self.block(
                finding.place,
                Reader,
                "`remove` deletes only fields from BI content, so delete this in the BI tool"
                    .into(),
                None,
            );
        }
    }

    pub fn left(&self, round: &Round) -> Vec<(Place, Left)> {
        let in_bi =
            self.scope.in_bi.iter().map(|it| it.place).filter(|it| self.blocked.contains_key(it));
        let places =
            self.scope.wanted.iter().copied().filter(|it| !round.gone.contains(it)).chain(in_bi);
        let with_reason = |place: Place| {
            let left = self.why_left(place, round);
            (place, Left { location: left.location.or_else(|| self.place_of(place)), ..left })
        };
        let further = |place: Place| self.by_hand.iter().filter(move |it| it.0 == place).cloned();
        places.flat_map(|it| [with_reason(it)].into_iter().chain(further(it))).collect()
    }

    fn why_left(&self, place: Place, round: &Round) -> Left {
        let (lineage, whole) = (self.lineage(), Place::whole(place.node));
        let left = |kind, reason: String| Left { kind, reason, location: None };
        let planned = round
            .plans
            .get(&place.node)
            .and_then(|it| it.left.iter().find(|(own, _)| *own == place));
        if let Some(known) = self.blocked.get(&place).or(planned.map(|(_, it)| it)) {
            return known.clone();
        }
        if let Some(source) = self.source_of(place, round) {
            return left(
                Source,
                format!("it comes through a star from the source column {}", self.title(source)),
            );
        }
        if let Some(&child) = round.pins.get(&place) {
            let (title, owner) = (self.title(Place::whole(child)), &self.info(child).owner);
            let feeds = self.scope.unused.get(&place).map_or(&[][..], |it| &it.feeds);
            let is_foreign = self.scope.own_nodes.as_ref().is_some_and(|it| !it.contains(&child));
            return match feeds.iter().find(|it| it.node == child && !round.gone.contains(it)) {
                _ if is_foreign => left(
                    Waits,
                    format!(
                        "first remove its use in {title}, which belongs to {}",
                        owner.as_deref().unwrap_or("nobody")
                    ),
                ),
                Some(fed) if !self.scope.wanted.contains(fed) => left(
                    Waits,
                    format!(
                        "first remove {}, which it feeds and which is outside the selection",
                        self.title(*fed)
                    ),
                ),
                Some(fed) => left(
                    Needed,
                    format!(
                        "it feeds {}, which the patch does not remove either",
                        self.title(*fed)
                    ),
                ),
                None => left(Needed, format!("{title} still needs it")),
            };
        }
        if self.frozen.contains(&place.node) {
            return left(
                NoSafeEdit,
                "lineage found no edit that is sure to leave the model's rows and other columns \
                 unchanged"
                    .into(),
            );
        }
        if place.column.is_some() && self.scope.wanted.contains(&whole) {
            return left(
                self.why_left(whole, round).kind,
                "it would be removed with its model, which the patch does not remove".into(),
            );
        }
        let sources = place.column.into_iter().flat_map(|it| self.workspace.graph().sources_of(it));
        let mut sources = sources
            .filter(|it| it.edge.role == Role::Direct)
            .map(|it| Place::of_column(lineage, it.from));
        match sources.find(|it| !round.gone.contains(it)) {
            Some(source) => {
                let why = match () {
                    _ if self.scope.wanted.contains(&source) => "is not removed either",
                    _ if self.scope.unused.contains_key(&source) => "is outside this patch",
                    _ if self.scope.unknown.contains(&source) => "may be in use",
                    _ => "is in use",
                };
                left(
                    Star,
                    format!("it comes through a star from {}, which {why}", self.title(source)),
                )
            }
            None => left(NoSafeEdit, "the SQL that defines it was not found".into()),
        }
    }

    /// The source's column that it is, if no model between them makes it.
    fn source_of(&self, mut place: Place, round: &Round) -> Option<Place> {
        // A cycle of stars leads to no source.
        for _ in 0..self.levels.len() {
            if self.info(place.node).kind == NodeKind::Source {
                return Some(place);
            }
            round.plans.get(&place.node).filter(|it| it.passed_on.contains(&self.path(place)))?;
            let sources = self.workspace.graph().sources_of(place.column?);
            let source = sources.iter().find(|it| it.edge.role == Role::Direct)?.from;
            place = Some(Place::of_column(self.lineage(), source)).filter(|it| {
                self.scope.unused.contains_key(it) || self.info(it.node).kind == NodeKind::Source
            })?;
        }
        None
    }

    /// Where its file last has its name.
    fn place_of(&self, place: Place) -> Option<Location> {
        if let Some(declared) = self.lineage().declaration(place.node, place.column) {
            return Some(
                Location::from_file(self.project_of(place.node), &declared.file)
                    .on_line(declared.line, ""),
            );
        }
        let file = self.file_of(place.node)?;
        let text = self
            .files_of(place.node)
            .and_then(|it| it.all.get(&file.file))
            .map_or("", |it| &it.text);
        let word = place.column.and_then(|_| occurrences(text, self.name(place)).pop());
        Some(word.map_or(file.clone(), |it| file.at(text, it)))
    }
}
