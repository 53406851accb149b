//! Gives each selected model and column the jobs that read what depends on it.
//!
//! Jobs are gathered by the parts that they read. One walk downstream then serves hundreds of the
//! answer's rows, each as a bit.

use std::array;

use lineage_core::NodeId;
use lineage_core::usage::How;
use rustc_hash::FxHashMap;

use super::count::Used;
use super::counter::Counter;
use super::dependents::{Dependents, Reached};
use crate::evidence::{BoundRead, Target};
use crate::needs::{Needs, Part};

/// This bounds the memory that logs take whose jobs all differ.
const MOST_GROUPS: usize = 1 << 17;
const ROWS_PER_WALK: usize = 256;

type RowBits = [u64; ROWS_PER_WALK / 64];

/// The nodes that have something which the question is about.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Subjects {
    #[default]
    None,
    One(NodeId),
    Several,
}

pub(super) struct Downstream<'a> {
    needs: &'a Needs<'a, 'a>,
    dependents: Dependents,
    subjects: Vec<Reached<Subjects>>,
    /// The jobs that read the parts at each list of positions.
    groups: FxHashMap<Vec<usize>, Counter>,
}

fn part_of(row: &Used) -> Part {
    row.column_id.map_or(Part::Rows(row.node), Part::Column)
}

fn union(a: RowBits, b: RowBits) -> RowBits {
    array::from_fn(|word| a[word] | b[word])
}

fn bits(rows: impl IntoIterator<Item = usize>) -> RowBits {
    let mut bits = RowBits::default();
    rows.into_iter().for_each(|row| bits[row / 64] |= 1 << (row % 64));
    bits
}

impl<'a> Downstream<'a> {
    /// `subjects` are those rows of the answer that the question is about.
    pub fn new<'r>(
        needs: &'a Needs<'a, 'a>,
        selected: &[NodeId],
        subjects: impl Iterator<Item = &'r Used>,
    ) -> Self {
        let dependents = Dependents::new(needs, selected);
        let seeds = subjects.filter_map(|it| {
            Some((dependents.position(needs, part_of(it))?, Subjects::One(it.node)))
        });
        let mut subjects = vec![Reached::default(); dependents.parts.len()];
        dependents.spread(&mut subjects, seeds, |a, b| match (a, b) {
            (Subjects::None, only) | (only, Subjects::None) => only,
            _ if a == b => a,
            _ => Subjects::Several,
        });
        Self { needs, dependents, subjects, groups: FxHashMap::default() }
    }

    /// Notes some jobs, and says whether they read another node that depends on a subject.
    pub fn add(&mut self, reads: &[BoundRead], jobs: &Counter) -> bool {
        let parts = reads.iter().filter_map(|read| match (read.target, read.how) {
            (Target::Column(column), How::Named | How::Star) => Some(Part::Values(column)),
            (Target::Table(node), How::Rows) => Some(Part::Rows(node)),
            _ => None,
        });
        let positions =
            Vec::from_iter(parts.filter_map(|it| self.dependents.position(self.needs, it)));
        let has_subject = positions.iter().any(|&at| {
            let part = self.dependents.parts[at];
            let own = Subjects::One(self.needs.place(part).node);
            ![Subjects::None, own].contains(&self.subjects[at].of(part))
        });
        if !positions.is_empty() {
            self.groups.entry(positions).or_default().merge(jobs);
        }
        has_subject
    }

    pub fn is_full(&self) -> bool {
        self.groups.len() > MOST_GROUPS
    }

    /// Adds each job that was noted to each row that it depends on, once. The rows are sorted by node.
    pub fn hand_out(&mut self, rows: &mut [Used]) {
        let Self { needs, ref dependents, .. } = *self;
        let (groups, mut groups_at) =
            (Vec::from_iter(self.groups.drain()), vec![Vec::new(); dependents.parts.len()]);
        for (number, (positions, _)) in groups.iter().enumerate() {
            positions.iter().for_each(|&at| groups_at[at].push(number));
        }
        let mut marks = vec![Reached::<RowBits>::default(); dependents.parts.len()];
        let mut behind: FxHashMap<usize, RowBits> = FxHashMap::default();
        for rows in rows.chunks_mut(ROWS_PER_WALK).filter(|_| !groups.is_empty()) {
            let seeds = rows.iter().enumerate();
            let seeds = seeds.filter_map(|(row, it)| {
                Some((dependents.position(needs, part_of(it))?, bits([row])))
            });
            for at in dependents.spread(&mut marks, seeds, union) {
                let (part, reached) = (dependents.parts[at], std::mem::take(&mut marks[at]));
                if groups_at[at].is_empty() {
                    continue;
                }
                // A read of a row's own node is no read of what is downstream of it.
                let node = needs.place(part).node;
                let own = bits(
                    rows.partition_point(|it| it.node < node)
                        ..rows.partition_point(|it| it.node <= node),
                );
                let others = array::from_fn(|word| reached.of(part)[word] & !own[word]);
                for &group in &groups_at[at] {
                    let known = behind.entry(group).or_default();
                    *known = union(*known, others);
                }
            }
            for (group, words) in behind.drain() {
                for (rows, mut word) in rows.chunks_mut(64).zip(words) {
                    while word != 0 {
                        let row = &mut rows[word.trailing_zeros() as usize];
                        row.downstream.get_or_insert_default().merge(&groups[group].1);
                        word &= word - 1;
                    }
                }
            }
        }
    }
}
