//! Spreads use upstream, surest first, and remembers the way.

use std::collections::VecDeque;

use lineage_graph::Place;

use super::roots::{DoubtedParts, Roots};
use super::sightings::Sightings;
use super::visits::BiEvidence;
use super::{Doubt, Keepers, Root};
use crate::evidence::Rank;
use crate::needs::{Needs, Part};
use crate::{Cause, Link};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Level {
    Live,
    /// In use, but only through `SELECT *`.
    Star,
    Unknown,
    /// Unused, but for accounts that are ignored.
    Ignored,
}

#[derive(Clone, Copy)]
enum Source<'g> {
    /// A position in [`Marks::roots`].
    Root(u32),
    Need(Part, Link<'g>),
}

pub(super) struct Marks<'a, 'g> {
    pub needs: Needs<'a, 'g>,
    pub sightings: Sightings,
    pub unmatched_keeps: Vec<String>,
    pub bi: BiEvidence,
    /// For each node, this says whether any of its columns stays.
    pub keeps_a_column: Vec<bool>,
    /// Every doubt that was spread, those about a link from something in use too.
    pub doubts: Vec<DoubtedParts>,
    marks: Vec<Option<(Level, Source<'g>)>>,
    roots: Vec<Root>,
}

impl<'a, 'g> Marks<'a, 'g> {
    pub fn spread(needs: Needs<'a, 'g>, sightings: Sightings, roots: Roots) -> Self {
        let Roots { live, star, doubtful, ignored, unmatched_keeps, bi } = roots;
        let mut marks = Self {
            marks: vec![None; needs.count()],
            needs,
            sightings,
            unmatched_keeps,
            bi,
            keeps_a_column: Vec::new(),
            doubts: doubtful,
            roots: Vec::new(),
        };
        // Links that are not sure wait until all that is surely in use has been marked.
        let mut unsure = Vec::new();
        for (level, roots) in [(Level::Live, live), (Level::Star, star)] {
            let starts = marks.add_roots(roots);
            marks.spread_from(starts, level, &mut unsure);
        }
        unsure.retain(|&(part, _)| marks.marks[marks.needs.number(part)].is_none());
        for rank in [Rank::Coverage, Rank::Narrow, Rank::Wide] {
            let mut starts = Vec::new();
            for DoubtedParts { parts, causes } in
                marks.doubts.iter().filter(|it| it.causes[0].rank() == rank)
            {
                let root = Source::Root(marks.roots.len() as u32);
                starts.extend(parts.iter().map(|&part| (part, root)));
                marks.roots.push(Root::Doubt(causes[0].clone()));
            }
            starts.extend(unsure.iter().filter(|_| rank == Rank::Narrow));
            marks.spread_from(starts, Level::Unknown, &mut Vec::new());
        }
        for (part, source) in std::mem::take(&mut unsure) {
            let causes = Vec::from_iter(marks.cause(source));
            marks.doubts.push(DoubtedParts { parts: vec![part], causes });
        }
        let starts = marks.add_roots(ignored);
        marks.spread_from(starts, Level::Ignored, &mut unsure);
        let lineage = marks.needs.lineage;
        let keeps_a_column =
            |node| lineage.columns_of(node).any(|it| marks.stays(Place { node, column: Some(it) }));
        marks.keeps_a_column = lineage.node_ids().map(keeps_a_column).collect();
        marks
    }

    fn add_roots(&mut self, roots: Vec<(Part, Root)>) -> Vec<(Part, Source<'g>)> {
        let numbered = roots.iter().zip(self.roots.len() as u32..);
        let starts = numbered.map(|((part, _), at)| (*part, Source::Root(at))).collect();
        self.roots.extend(roots.into_iter().map(|(_, root)| root));
        starts
    }

    fn spread_from(
        &mut self,
        starts: Vec<(Part, Source<'g>)>,
        level: Level,
        unsure: &mut Vec<(Part, Source<'g>)>,
    ) {
        let (needs, marks) = (&self.needs, &mut self.marks);
        let mut mark = |part, source, waiting: &mut VecDeque<Part>| {
            if let mark @ None = &mut marks[needs.number(part)] {
                *mark = Some((level, source));
                waiting.push_back(part);
            }
        };
        let mut waiting = VecDeque::new();
        starts.into_iter().for_each(|(part, source)| mark(part, source, &mut waiting));
        while let Some(part) = waiting.pop_front() {
            needs.each(part, |next, link| match link.is_sure() || level >= Level::Unknown {
                true => mark(next, Source::Need(part, link), &mut waiting),
                false => unsure.push((next, Source::Need(part, link))),
            });
        }
    }

    /// A struct is in use if any field is.
    pub fn part_of(place: Place) -> Part {
        place.column.map_or(Part::Rows(place.node), Part::Column)
    }

    pub fn level(&self, place: Place) -> Option<Level> {
        Some(self.marks[self.needs.number(Self::part_of(place))]?.0)
    }

    pub fn is_unknown(&self, part: Part) -> bool {
        matches!(self.marks[self.needs.number(part)], Some((Level::Unknown, _)))
    }

    /// Whether the place is in use, or may be.
    pub fn stays(&self, place: Place) -> bool {
        self.level(place).is_some_and(|level| level != Level::Ignored)
    }

    /// Lists the parts from this place back to a root, each with why the next one needs it.
    fn trail(&self, place: Place) -> impl Iterator<Item = (Part, Source<'g>)> {
        let step = |part| Some((part, self.marks[self.needs.number(part)]?.1));
        std::iter::successors(step(Self::part_of(place)), move |(_, source)| match source {
            Source::Root(_) => None,
            Source::Need(next, _) => step(*next),
        })
    }

    /// Gives the root that marked a place, and where that root is.
    pub fn root(&self, place: Place) -> Option<(Place, &Root)> {
        self.root_number(place).map(|(start, root)| (start, &self.roots[root as usize]))
    }

    fn root_number(&self, place: Place) -> Option<(Place, u32)> {
        match self.trail(place).last()? {
            (part, Source::Root(root)) => Some((self.needs.place(part), root)),
            (_, Source::Need(..)) => None,
        }
    }

    pub fn keepers(&self) -> Keepers {
        let keeper = |place| {
            self.level(place).filter(|&it| it <= Level::Star).and_then(|_| self.root_number(place))
        };
        Keepers {
            roots: self.roots.clone(),
            by_place: Place::all(self.needs.lineage).map(keeper).collect(),
        }
    }

    /// Gives the path from the root to this place.
    pub fn path(&self, place: Place) -> Vec<(Place, Option<Link<'g>>)> {
        let link = |source| match source {
            Source::Root(_) => None,
            Source::Need(_, link) => Some(link),
        };
        let mut path: Vec<_> = self
            .trail(place)
            .map(|(part, source)| (self.needs.place(part), link(source)))
            .collect();
        path.reverse();
        path.dedup_by_key(|(place, _)| *place);
        path
    }

    /// The nearest reason why it may be in use, if it is neither surely so nor unused.
    pub fn doubt(&self, place: Place) -> Option<Doubt> {
        self.level(place).filter(|&level| level == Level::Unknown)?;
        self.trail(place).find_map(|(part, source)| {
            Some(Doubt { place: self.needs.place(part), cause: self.cause(source)? })
        })
    }

    fn cause(&self, source: Source) -> Option<Cause> {
        match source {
            Source::Root(root) => match &self.roots[root as usize] {
                Root::Doubt(cause) => Some(cause.clone()),
                _ => None,
            },
            Source::Need(part, link) => link.doubt(self.needs.place(part).node),
        }
    }
}
