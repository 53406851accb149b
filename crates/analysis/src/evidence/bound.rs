//! One day's usage, in terms of the graph's nodes and columns.

use std::collections::BTreeSet;

use lineage_core::usage::{How, Read, Reader, Tally, UsageDay};
use lineage_core::{ColumnId, Dialect, NodeId, key_within};
use lineage_graph::{Graph, Key, Place};

use super::Audience;
use super::names::Referent;

/// Numbers other than ids are positions among the day's tables and columns.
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

pub(crate) struct BoundDay {
    pub usage: UsageDay,
    pub(super) databases: Databases,
    pub(super) audiences: Vec<Audience>,
    pub(super) tables: Vec<LoggedTable>,
    pub(super) reads: Vec<BoundRead>,
    /// There is one entry for each run of tallies that share a set.
    pub(super) sets: Vec<BoundSet>,
}

/// The databases that were read on one day, by their names in lower case.
#[derive(Default)]
pub(super) struct Databases {
    /// The databases that any job read, each with the engine that logged the job.
    pub read: BTreeSet<(String, Dialect)>,
    /// The databases that consumers read.
    pub consumed: BTreeSet<String>,
}

#[derive(Clone, Copy)]
pub(super) struct BoundSet {
    /// Where its reads end.
    pub end: usize,
    pub is_build: bool,
    pub writes: bool,
    pub has_undefined: bool,
}

/// One of the names of a day. The same one could be a table's and a routine's.
pub(super) struct LoggedTable {
    pub referent: Referent,
    pub routines: Vec<NodeId>,
    /// What `lineage.toml` says that it reads.
    pub stated: Option<Vec<Place>>,
}

/// The jobs of one day that made the same reads.
pub(crate) struct Jobs<'a> {
    /// The reads are sorted. A table is there with `Rows` if it is surely read in any way.
    pub reads: &'a [BoundRead],
    tallies: &'a [Tally],
    set: BoundSet,
    day: &'a BoundDay,
}

impl BoundDay {
    pub fn jobs(&self) -> impl Iterator<Item = Jobs<'_>> {
        let mut start = 0;
        let runs = self.usage.tallies.chunk_by(|a, b| a.set == b.set).zip(&self.sets);
        runs.map(move |(tallies, &set)| {
            let reads = &self.reads[std::mem::replace(&mut start, set.end)..set.end];
            Jobs { reads, tallies, set, day: self }
        })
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

    fn audience(&self, tally: &Tally, is_build: bool) -> Audience {
        let is_own = is_build && self.reader(tally).dbt_node.is_empty();
        if is_own { Audience::Own } else { self.audiences[tally.reader as usize] }
    }
}

impl<'a> Jobs<'a> {
    pub fn of(&self, audience: Audience) -> impl Iterator<Item = &'a Tally> + Clone {
        self.all().filter(move |(_, own)| *own == audience).map(|(tally, _)| tally)
    }

    pub(super) fn all(&self) -> impl Iterator<Item = (&'a Tally, Audience)> + Clone {
        self.tallies.iter().map(|tally| (tally, self.day.audience(tally, self.set.is_build)))
    }

    pub fn engine(&self) -> Dialect {
        self.day.reader(&self.tallies[0]).engine
    }

    /// Their reads as they were logged, sorted by table.
    pub(super) fn logged(&self) -> &'a [Read] {
        self.day.usage.sets.get(self.tallies[0].set)
    }

    /// Whether they fill a node's table.
    pub(super) fn writes(&self) -> bool {
        self.set.writes
    }

    /// Each node with the name of a column of it that decides which rows they write.
    pub(super) fn deciding(&self) -> impl Iterator<Item = (NodeId, &'a str)> {
        let (day, sets) = (self.day, &self.day.usage.sets);
        let reads = self.logged().iter().filter(|it| it.how == How::Deciding);
        reads.filter_map(move |it| match *day.nodes_of(it.table) {
            [node] => Some((node, &*sets.columns[it.column? as usize])),
            _ => None,
        })
    }

    /// Whether they name a key inside a column that they read, or one below it. It gives nothing if
    /// they only take a value that has the key.
    pub fn names_key(&self, graph: &Graph, key: &Key) -> Option<bool> {
        let (day, lineage) = (self.day, graph.lineage());
        let (node, holder) = (lineage.column(key.column).node, lineage.column_path(key.column));
        let reads = self
            .logged()
            .iter()
            .filter(|it| it.how == How::Key && day.nodes_of(it.table).contains(&node));
        let named = reads
            .filter_map(|it| key_within(&day.usage.sets.columns[it.column? as usize], &holder));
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
        by_name.filter(|it| self.day.is_undefined(it, self.engine()))
    }
}
