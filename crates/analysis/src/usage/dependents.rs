//! What depends on each part of some nodes and their descendants, laid out for many walks at once.

use lineage_core::{NodeId, cancel};

use crate::needs::{Link, Needs, Part};

const OUTSIDE: u32 = u32::MAX;

/// Parts are known by their positions, in which what is needed comes first, but for cycles.
pub(super) struct Dependents {
    pub parts: Vec<Part>,
    /// It is indexed by a part's number.
    positions: Vec<u32>,
    /// Each link from a part to one that needs it, sorted, and where each part's links start.
    links: Vec<(u32, u32)>,
    starts: Vec<u32>,
}

/// What has reached a part. A column's values leave out what decides rows: its table, which a job
/// reads too, has that.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Reached<Mark> {
    by_values: Mark,
    in_any_way: Mark,
}

impl<Mark: Copy> Reached<Mark> {
    /// What a job depends on by reading this part.
    pub fn of(&self, part: Part) -> Mark {
        if let Part::Rows(_) = part { self.in_any_way } else { self.by_values }
    }
}

impl Dependents {
    pub fn new(needs: &Needs, selected: &[NodeId]) -> Self {
        let (lineage, levels) = (needs.lineage, needs.graph.levels());
        let (mut waiting, mut nodes) = (selected.to_vec(), Vec::new());
        let mut is_within = vec![false; lineage.nodes().len()];
        while let Some(node) = waiting.pop() {
            if !std::mem::replace(&mut is_within[node.0 as usize], true) {
                nodes.push(node);
                waiting.extend(needs.graph.children(node).map(|link| link.child));
                waiting.extend(needs.binder.tables.sharers(node));
            }
        }
        nodes.sort_by_key(|it| levels[it.0 as usize]);
        let mut parts = Vec::new();
        for node in nodes {
            parts.push(Part::Rows(node));
            parts.extend(lineage.columns_of(node).map(Part::Column));
            parts.extend(lineage.columns_of(node).map(Part::Values));
        }
        let mut positions = vec![OUTSIDE; needs.count()];
        parts.iter().zip(0..).for_each(|(&part, at)| positions[needs.number(part)] = at);
        let mut links = Vec::new();
        for (&part, at) in parts.iter().zip(0..) {
            needs.each(part, |needed, link| {
                let needed = positions[needs.number(needed)];
                if needed != OUTSIDE && link.is_sure() && !matches!(link, Link::Kept(_)) {
                    links.push((needed, at));
                }
            });
        }
        links.sort_unstable();
        let mut starts = vec![0; parts.len() + 1];
        links.iter().for_each(|it| starts[it.0 as usize + 1] += 1);
        (1..starts.len()).for_each(|at| starts[at] += starts[at - 1]);
        Self { parts, positions, links, starts }
    }

    pub fn position(&self, needs: &Needs, part: Part) -> Option<usize> {
        Some(self.positions[needs.number(part)]).filter(|&it| it != OUTSIDE).map(|it| it as usize)
    }

    /// Carries each seed's mark to all that depends on it, and gives the positions that were reached.
    /// `marks` has an entry for each position, and must be blank.
    pub fn spread<Mark: Copy + Default + Eq>(
        &self,
        marks: &mut [Reached<Mark>],
        seeds: impl Iterator<Item = (usize, Mark)>,
        join: impl Fn(Mark, Mark) -> Mark,
    ) -> Vec<usize> {
        cancel::checkpoint();
        // There is a bit for each position whose mark has grown since it was passed on.
        let (mut waiting, mut reached) = (vec![0_u64; self.parts.len().div_ceil(64)], Vec::new());
        let mut add =
            |marks: &mut [Reached<Mark>], waiting: &mut [u64], at: usize, more: Reached<Mark>| {
                let old = marks[at];
                let new = Reached {
                    by_values: join(old.by_values, more.by_values),
                    in_any_way: join(old.in_any_way, more.in_any_way),
                };
                if new != old {
                    reached.extend((old == Reached::default()).then_some(at));
                    marks[at] = new;
                    waiting[at / 64] |= 1 << (at % 64);
                }
            };
        for (at, mark) in seeds {
            add(marks, &mut waiting, at, Reached { by_values: mark, in_any_way: mark });
        }
        // Only a cycle leaves anything for another sweep.
        while let Some(first) = waiting.iter().position(|&it| it != 0) {
            for word in first..waiting.len() {
                while waiting[word] != 0 {
                    let at = 64 * word + waiting[word].trailing_zeros() as usize;
                    waiting[word] &= waiting[word] - 1;
                    for &(_, next) in
                        &self.links[self.starts[at] as usize..self.starts[at + 1] as usize]
                    {
                        let mut more = marks[at];
                        if let Part::Rows(_) = self.parts[next as usize] {
                            more.by_values = Mark::default();
                        }
                        add(marks, &mut waiting, next as usize, more);
                    }
                }
            }
        }
        reached
    }
}
