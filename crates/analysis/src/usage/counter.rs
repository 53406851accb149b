//! The reads of one thing.

use lineage_core::usage::{How, Reader, Time};
use rustc_hash::FxHashMap;

#[derive(Clone, Debug, Default)]
pub struct Counter {
    /// Jobs, each once.
    pub reads: u64,
    /// Those of them that read it only through `SELECT *`, a preview or a copy.
    pub star_reads: u64,
    pub last: Option<Time>,
    /// Jobs with no known user are left out.
    pub users: Users,
    /// Reads by position in [`super::Usage::tools`].
    pub tools: Vec<(u32, u64)>,
    /// Reads in each step of the window, newest first. It stops where the rest are zero.
    pub trend: Vec<u64>,
}

/// By position in [`super::Usage::users`].
#[derive(Clone, Debug, Default)]
pub struct Users {
    /// A bit for each.
    seen: Vec<u64>,
    /// Counted only for totals. For every column, they would be most of the memory in use.
    reads: Option<FxHashMap<u32, u64>>,
}

impl Users {
    pub fn count(&self) -> usize {
        self.seen.iter().map(|bits| bits.count_ones() as usize).sum()
    }

    /// Empty, unless this is of a total.
    pub fn reads(&self) -> impl Iterator<Item = (u32, u64)> {
        self.reads.iter().flatten().map(|(&user, &reads)| (user, reads))
    }

    fn add(&mut self, user: u32, jobs: u64) {
        let word = (user / u64::BITS) as usize;
        self.seen.resize(self.seen.len().max(word + 1), 0);
        self.seen[word] |= 1 << (user % u64::BITS);
        if let Some(reads) = &mut self.reads {
            *reads.entry(user).or_default() += jobs;
        }
    }
}

/// Some jobs of one reader.
#[derive(Clone, Copy)]
pub(super) struct Sample {
    /// A user, if one is known, and a tool.
    pub reader: (Option<u32>, u32),
    pub jobs: u32,
    pub last: Time,
    pub step: usize,
}

impl Counter {
    pub(super) fn total() -> Self {
        Self {
            users: Users { seen: Vec::new(), reads: Some(FxHashMap::default()) },
            ..Self::default()
        }
    }

    /// Oldest first, and of so many steps.
    pub fn whole_trend(&self, steps: usize) -> impl Iterator<Item = u64> {
        (0..steps).rev().map(|step| self.trend.get(step).copied().unwrap_or_default())
    }

    pub(super) fn add(&mut self, samples: &[Sample], how: How) {
        for &Sample { reader: (user, tool), jobs, last, step } in samples {
            let jobs = u64::from(jobs);
            user.into_iter().for_each(|user| self.users.add(user, jobs));
            self.reads += jobs;
            self.star_reads += if how == How::Star { jobs } else { 0 };
            self.last = self.last.max(Some(last));
            match self.tools.iter_mut().find(|(own, _)| *own == tool) {
                Some((_, reads)) => *reads += jobs,
                None => self.tools.push((tool, jobs)),
            }
            self.trend.resize(self.trend.len().max(step + 1), 0);
            self.trend[step] += jobs;
        }
    }
}

#[derive(Default)]
pub(super) struct Names {
    pub users: Numbered,
    pub tools: Numbered,
}

impl Names {
    pub fn of(&mut self, reader: &Reader) -> (Option<u32>, u32) {
        (
            (!reader.user.is_empty()).then(|| self.users.of(&reader.user)),
            self.tools.of(&reader.tool),
        )
    }
}

#[derive(Default)]
pub(super) struct Numbered(FxHashMap<String, u32>);

impl Numbered {
    fn of(&mut self, name: &str) -> u32 {
        let next = self.0.len() as u32;
        self.0.get(name).copied().unwrap_or_else(|| *self.0.entry(name.into()).or_insert(next))
    }

    pub fn into_list(self) -> Vec<String> {
        let mut list: Vec<_> = self.0.into_iter().collect();
        list.sort_unstable_by_key(|(_, number)| *number);
        list.into_iter().map(|(name, _)| name).collect()
    }
}
