//! The reads of one thing.

use indexmap::IndexSet;
use lineage_core::usage::{How, Reader, Time};
use rustc_hash::{FxBuildHasher, FxHashMap};

#[derive(Clone, Debug, Default)]
pub struct Counter {
    /// How many jobs read it. Each job counts once.
    pub reads: u64,
    /// How many of those jobs read it only through `SELECT *`, a preview or a copy.
    pub star_reads: u64,
    pub last: Option<Time>,
    /// Jobs with no known user are left out.
    pub users: Users,
    /// Reads by position in [`super::Usage::tools`].
    pub tools: Vec<(u32, u64)>,
    /// Reads in each step of the window, newest first. It stops where the rest are zero.
    pub trend: Vec<u64>,
}

/// A set of users, each known by its position in [`super::Usage::users`].
#[derive(Clone, Debug, Default)]
pub struct Users {
    /// There is one bit for each user.
    seen: Vec<u64>,
    /// Reads by user are kept only for totals. For every column, they would take most memory.
    reads: Option<FxHashMap<u32, (u64, Time)>>,
}

impl Users {
    pub fn count(&self) -> usize {
        self.seen.iter().map(|bits| bits.count_ones() as usize).sum()
    }

    /// Gives each user's reads, which only a total has.
    pub fn reads(&self) -> impl Iterator<Item = (u32, u64)> {
        self.reads.iter().flatten().map(|(&user, &(reads, _))| (user, reads))
    }

    /// Likewise for the time of each user's last read.
    pub fn last_reads(&self) -> impl Iterator<Item = (u32, Time)> {
        self.reads.iter().flatten().map(|(&user, &(_, last))| (user, last))
    }

    fn add(&mut self, user: u32) {
        let word = (user / u64::BITS) as usize;
        self.seen.resize(self.seen.len().max(word + 1), 0);
        self.seen[word] |= 1 << (user % u64::BITS);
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

    /// Gives the trend oldest first, filled up with zeros to so many steps.
    pub fn whole_trend(&self, steps: usize) -> impl Iterator<Item = u64> {
        (0..steps).rev().map(|step| self.trend.get(step).copied().unwrap_or_default())
    }

    pub(super) fn add(&mut self, samples: &Samples, how: How) {
        self.merge(&samples.sum);
        self.star_reads += if how == How::Star { samples.sum.reads } else { 0 };
        if let Some(reads) = &mut self.users.reads {
            for &Sample { reader: (user, _), jobs, last, .. } in &samples.each {
                let Some(user) = user else { continue };
                let known = reads.entry(user).or_insert((0, last));
                *known = (known.0 + u64::from(jobs), known.1.max(last));
            }
        }
    }

    /// Adds other jobs than its own. It leaves out the reads of each user.
    pub(super) fn merge(&mut self, other: &Self) {
        self.reads += other.reads;
        self.last = self.last.max(other.last);
        combine(&mut self.users.seen, &other.users.seen, |own, bits| own | bits);
        combine(&mut self.trend, &other.trend, |own, reads| own + reads);
        other.tools.iter().for_each(|&(tool, reads)| self.add_to_tool(tool, reads));
    }

    pub(super) fn add_one(&mut self, Sample { reader: (user, tool), jobs, last, step }: Sample) {
        user.into_iter().for_each(|user| self.users.add(user));
        self.reads += u64::from(jobs);
        self.last = self.last.max(Some(last));
        self.add_to_tool(tool, jobs.into());
        self.trend.resize(self.trend.len().max(step + 1), 0);
        self.trend[step] += u64::from(jobs);
    }

    fn add_to_tool(&mut self, tool: u32, jobs: u64) {
        match self.tools.iter_mut().find(|(own, _)| *own == tool) {
            Some((_, reads)) => *reads += jobs,
            None => self.tools.push((tool, jobs)),
        }
    }
}

fn combine(own: &mut Vec<u64>, other: &[u64], both: impl Fn(u64, u64) -> u64) {
    own.resize(own.len().max(other.len()), 0);
    own.iter_mut().zip(other).for_each(|(own, &other)| *own = both(*own, other));
}

/// The jobs that made one set of reads. They are added up once, however many things they read.
#[derive(Default)]
pub(super) struct Samples {
    pub each: Vec<Sample>,
    pub sum: Counter,
}

impl Samples {
    pub fn refill(&mut self, samples: impl Iterator<Item = Sample>) {
        self.each.clear();
        self.each.extend(samples);
        self.sum = Counter::default();
        self.each.iter().for_each(|&it| self.sum.add_one(it));
    }
}

#[derive(Default)]
pub(super) struct Names {
    pub users: IndexSet<String, FxBuildHasher>,
    pub tools: IndexSet<String, FxBuildHasher>,
}

impl Names {
    pub fn of(&mut self, reader: &Reader) -> (Option<u32>, u32) {
        let user = (!reader.user.is_empty()).then(|| number(&mut self.users, &reader.user));
        (user, number(&mut self.tools, &reader.tool))
    }
}

/// The position of a name, which is added if it is new.
fn number(names: &mut IndexSet<String, FxBuildHasher>, name: &str) -> u32 {
    names.get_index_of(name).unwrap_or_else(|| names.insert_full(name.into()).0) as u32
}
