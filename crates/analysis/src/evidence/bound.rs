//! One period's usage, in terms of the graph's nodes and columns.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use lineage_core::usage::{Day, How, Read, Reader, Tally, UsagePeriod};
use lineage_core::{ColumnId, Dialect, NodeId, key_within};
use lineage_graph::{Graph, Key, Place};

use super::Audience;
use super::names::Referent;

/// Numbers other than ids are positions among the period's tables and columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Target {
    /// A column, with all its fields.
    Column(ColumnId),
    Table(NodeId),
    /// A column that the node does not have, or no longer has.
    Unlisted(NodeId, u32),
    /// A table that no project declares.
    Undeclared(u32),
    /// A table that could not be told, and perhaps the name of a column of it.
    AnyTable(Option<u32>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct BoundRead {
    pub target: Target,
    pub how: How,
}

pub(crate) struct BoundPeriod {
    pub usage: UsagePeriod,
    pub(super) databases: Databases,
    pub(super) audiences: Vec<Audience>,
    pub(super) tables: Vec<LoggedTable>,
    pub(super) reads: Vec<BoundRead>,
    /// There is one entry for each run of tallies that share a set.
    pub(super) sets: Vec<BoundSet>,
}

/// The databases that were read in one period, by their names in lower case.
#[derive(Default)]
pub(super) struct Databases {
    /// The databases that any job read, each with the engine that logged the job.
    pub read: BTreeSet<(String, Dialect)>,
    /// The databases that consumers read, with the days on which they did.
    pub consumed: BTreeMap<String, DayBits>,
}

/// There is a bit for each day of a period, from its first.
pub(super) type DayBits = u32;

#[derive(Clone, Copy)]
pub(super) struct BoundSet {
    /// Where its reads end, and where its tallies do.
    pub ends: (usize, usize),
    /// There is a bit for each audience that ran it.
    pub audiences: u8,
    /// The days on which it shows that consumers' reads are logged.
    pub proven_days: DayBits,
    pub is_build: bool,
    pub writes: bool,
    pub has_undefined: bool,
}

/// One of the names of a period. The same one could be a table's and a routine's.
pub(super) struct LoggedTable {
    pub referent: Referent,
    pub routines: Vec<NodeId>,
    /// What `lineage.toml` says that it reads.
    pub stated: Option<Vec<Place>>,
}

/// The jobs of one period that made the same reads.
pub(crate) struct Jobs<'a> {
    /// The reads are sorted. A table is there with `Rows` if it is surely read in any way.
    pub reads: &'a [BoundRead],
    tallies: &'a [Tally],
    set: BoundSet,
    period: &'a BoundPeriod,
}

impl BoundPeriod {
    pub fn jobs(&self) -> impl Iterator<Item = Jobs<'_>> {
        let mut starts = (0, 0);
        self.sets.iter().map(move |&set| {
            let (reads, tallies) = std::mem::replace(&mut starts, set.ends);
            let (reads, tallies) =
                (&self.reads[reads..set.ends.0], &self.usage.tallies[tallies..set.ends.1]);
            Jobs { reads, tallies, set, period: self }
        })
    }

    /// No period that is visited lies across a bound of the window.
    pub fn is_within(&self, days: &RangeInclusive<Day>) -> bool {
        days.contains(self.usage.days.start())
    }

    pub(super) fn days_in(&self, bits: DayBits) -> impl Iterator<Item = Day> {
        let first = self.usage.days.start().0;
        (0..DayBits::BITS).filter(move |it| bits >> it & 1 == 1).map(move |it| Day(first + it))
    }

    pub fn reader(&self, tally: &Tally) -> &Reader {
        &self.usage.readers[tally.reader as usize]
    }

    /// The nodes that the table at this position stands for.
    pub(super) fn nodes_of(&self, table: u32) -> &[NodeId] {
        &self.tables[table as usize].referent.nodes
    }

    /// Whether nothing defines the name that these reads, all of one job and one name, are about.
    pub(super) fn is_undefined(&self, reads: &[Read], engine: Dialect) -> bool {
        let position = reads[0].table as usize;
        let (name, table) = (&self.usage.sets.tables[position], &self.tables[position]);
        table.stated.is_none()
            && match reads.iter().any(|it| it.how == How::Called) {
                true => table.routines.is_empty(),
                false => table.referent.is_undefined && !name.is_system_table(engine),
            }
    }

    pub(super) fn audience(&self, tally: &Tally, is_build: bool) -> Audience {
        let is_own = is_build && self.reader(tally).dbt_node.is_empty();
        if is_own { Audience::Own } else { self.audiences[tally.reader as usize] }
    }
}

impl<'a> Jobs<'a> {
    pub fn of(&self, audience: Audience) -> impl Iterator<Item = &'a Tally> + Clone {
        let (period, set, bit) = (self.period, self.set, 1 << audience as u8);
        let tallies = if set.audiences & bit == 0 { &[] } else { self.tallies };
        tallies
            .iter()
            .filter(move |it| set.audiences == bit || period.audience(it, set.is_build) == audience)
    }

    pub(super) fn all(&self) -> impl Iterator<Item = (&'a Tally, Audience)> + Clone {
        self.tallies.iter().map(|tally| (tally, self.period.audience(tally, self.set.is_build)))
    }

    pub(super) fn proven_days(&self) -> DayBits {
        self.set.proven_days
    }

    pub fn engine(&self) -> Dialect {
        self.period.reader(&self.tallies[0]).engine
    }

    /// Their reads as they were logged, sorted by table.
    pub(super) fn logged(&self) -> &'a [Read] {
        self.period.usage.sets.get(self.tallies[0].set)
    }

    /// Whether they fill a node's table.
    pub(super) fn writes(&self) -> bool {
        self.set.writes
    }

    /// Each node with the name of a column of it that decides which rows they write.
    pub(super) fn deciding(&self) -> impl Iterator<Item = (NodeId, &'a str)> {
        let (period, sets) = (self.period, &self.period.usage.sets);
        let reads = self.logged().iter().filter(|it| it.how == How::Deciding);
        reads.filter_map(move |it| match *period.nodes_of(it.table) {
            [node] => Some((node, &*sets.columns[it.column? as usize])),
            _ => None,
        })
    }

    /// Whether they name a key inside a column that they read, or one below it. It gives nothing if
    /// they only take a value that has the key.
    pub fn names_key(&self, graph: &Graph, key: &Key) -> Option<bool> {
        let (period, lineage) = (self.period, graph.lineage());
        let (node, holder) = (lineage.column(key.column).node, lineage.column_path(key.column));
        let reads = self
            .logged()
            .iter()
            .filter(|it| it.how == How::Key && period.nodes_of(it.table).contains(&node));
        let named = reads
            .filter_map(|it| key_within(&period.usage.sets.columns[it.column? as usize], &holder));
        let named = Vec::from_iter(named);
        match named.iter().any(|it| key_within(it, &key.key).is_some()) {
            false
                if named.is_empty()
                    || named.iter().any(|it| key_within(&key.key, it).is_some()) =>
            {
                None
            }
            is_named => Some(is_named),
        }
    }

    /// What they say of each name that nothing defines, as it was logged.
    pub(super) fn undefined(&self) -> impl Iterator<Item = &'a [Read]> {
        let all = if self.set.has_undefined { self.logged() } else { &[] };
        let by_name = all.chunk_by(|a, b| a.table == b.table);
        by_name.filter(|it| self.period.is_undefined(it, self.engine()))
    }
}
