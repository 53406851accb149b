//! From the names in a day's usage to the graph's nodes and columns.

use std::collections::BTreeSet;

use lineage_core::usage::{How, Read, Reader, Tally, UsageDay};
use lineage_core::{ColumnId, Dialect, Lineage, NodeId, Tables};
use lineage_graph::Graph;
use rustc_hash::FxHashSet;

use super::audience::{self, Audience, Audiences};
use super::column_index::{ColumnIndex, PathId};
use super::{LogQuery, views};

/// Numbers other than ids are positions among the day's tables and columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Target {
    /// With all its fields.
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
    /// Those that any job touched, in lower case.
    pub databases: BTreeSet<(String, Dialect)>,
    audiences: Vec<Audience>,
    reads: Vec<BoundRead>,
    /// For each run of tallies of one set: where its reads end, and whether they are a build's.
    sets: Vec<(usize, bool)>,
}

/// The jobs of one day that made the same reads.
pub(crate) struct Jobs<'a> {
    /// Sorted. A table is there with `Rows` if it is surely read in any way.
    pub reads: &'a [BoundRead],
    tallies: &'a [Tally],
    is_build: bool,
    day: &'a BoundDay,
}

impl BoundDay {
    pub fn jobs(&self) -> impl Iterator<Item = Jobs<'_>> {
        let mut start = 0;
        let runs = self.usage.tallies.chunk_by(|a, b| a.set == b.set).zip(&self.sets);
        runs.map(move |(tallies, &(end, is_build))| {
            let reads = &self.reads[std::mem::replace(&mut start, end)..end];
            Jobs { reads, tallies, is_build, day: self }
        })
    }

    pub fn reader(&self, tally: &Tally) -> &Reader {
        &self.usage.readers[tally.reader as usize]
    }
}

impl<'a> Jobs<'a> {
    pub fn of(&self, audience: Audience) -> impl Iterator<Item = &'a Tally> + Clone {
        self.tallies.iter().filter(move |tally| {
            let is_own = self.is_build && self.day.reader(tally).dbt_node.is_empty();
            audience
                == if is_own { Audience::Own } else { self.day.audiences[tally.reader as usize] }
        })
    }
}

pub(crate) struct Binder<'a> {
    graph: &'a Graph<'a>,
    pub tables: Tables<'a>,
    audiences: Audiences,
    anonymizes: bool,
    columns: ColumnIndex,
}

/// One of the column names of a day.
struct LoggedColumn<'a> {
    position: u32,
    name: &'a str,
    path: Option<PathId>,
}

impl<'a> Binder<'a> {
    pub(super) fn new(graph: &'a Graph<'a>, query: &LogQuery) -> Self {
        let (columns, (tables, audiences)) = rayon::join(
            || ColumnIndex::new(graph.lineage()),
            || (Tables::new(graph.lineage()), Audiences::new(graph, &query.ignored_users)),
        );
        Self { graph, tables, audiences, anonymizes: query.anonymizes, columns }
    }

    fn lineage(&self) -> &'a Lineage {
        self.graph.lineage()
    }

    /// The node's columns with this path, which is in lower case.
    pub fn columns_called(&self, node: NodeId, path: &str) -> &[ColumnId] {
        self.columns.find(node, self.columns.id(path))
    }

    pub(super) fn bind(&self, mut usage: UsageDay) -> BoundDay {
        let names = &usage.sets;
        let find = |name: &lineage_core::TableName| {
            if name.parts().is_empty() { Vec::new() } else { self.tables.find(name) }
        };
        let nodes: Vec<Vec<NodeId>> = names.tables.iter().map(find).collect();
        let columns = names.columns.iter().zip(0..).map(|(name, position)| LoggedColumn {
            position,
            name,
            path: self.columns.id(&name.to_lowercase()),
        });
        let columns: Vec<LoggedColumn> = columns.collect();
        let (mut sets, mut own) = (Vec::new(), Vec::new());
        let mut reads = Vec::with_capacity(names.reads.len() + names.ends.len());
        // For each table, the engines that read it.
        let mut touched: Vec<Vec<Dialect>> = vec![Vec::new(); nodes.len()];
        for tallies in usage.tallies.chunk_by(|a, b| a.set == b.set) {
            let set = names.get(tallies[0].set);
            for of_table in set.chunk_by(|a, b| a.table == b.table) {
                let (table, engines) = (
                    of_table[0].table,
                    tallies.iter().map(|it| usage.readers[it.reader as usize].engine),
                );
                // A write says nothing of whether reads there are logged.
                let is_read =
                    of_table.iter().any(|read| !matches!(read.how, How::Written | How::Possible));
                for engine in engines.filter(|_| is_read) {
                    let known = &mut touched[table as usize];
                    known.extend((!known.contains(&engine)).then_some(engine));
                }
                let (name, nodes) = (&names.tables[table as usize], &nodes[table as usize]);
                let is_in_doubt = nodes.len() > 1 && !name.table().ends_with('*');
                for read in of_table {
                    let column = read.column.map(|it| &columns[it as usize]);
                    nodes.iter().for_each(|&node| {
                        self.bind_read(node, column, read.how, is_in_doubt, &mut own)
                    });
                    own.extend(nodes.is_empty().then(|| unbound(read, name.parts().is_empty())));
                }
            }
            own.sort_unstable();
            own.dedup_by(|later, kept| {
                later == kept
                    || (later.target == kept.target
                        && !matches!(kept.target, Target::Table(_) | Target::Undeclared(_)))
            });
            let is_build = audience::is_build(self.graph, &own);
            let is_snowflake =
                usage.readers[tallies[0].reader as usize].engine == Dialect::Snowflake;
            views::explain(self.graph, &self.tables, is_snowflake, &mut own);
            reads.extend(own.drain(..).filter(|read| read.how != How::Written));
            sets.push((reads.len(), is_build));
        }
        let mut spelled = FxHashSet::default();
        for ((engines, nodes), name) in touched.iter().zip(&nodes).zip(&names.tables) {
            let of_nodes = nodes.iter().map(|&node| self.tables.database(node).unwrap_or_default());
            for database in of_nodes.chain(name.database()) {
                spelled.extend(engines.iter().map(|&engine| (database, engine)));
            }
        }
        let databases =
            spelled.into_iter().map(|(it, engine)| (it.to_lowercase(), engine)).collect();
        let audiences = usage.readers.iter().map(|reader| self.audiences.of(reader)).collect();
        // Only now, since an ignored account is known by its real name.
        if self.anonymizes {
            usage.readers.iter_mut().for_each(audience::anonymize);
        }
        BoundDay { usage, databases, audiences, reads, sets }
    }

    fn bind_read(
        &self,
        node: NodeId,
        column: Option<&LoggedColumn>,
        how: How,
        is_in_doubt: bool,
        reads: &mut Vec<BoundRead>,
    ) {
        let lineage = self.lineage();
        let weakened = if is_in_doubt && how != How::Written { How::Possible } else { how };
        let rows = BoundRead { target: Target::Table(node), how: How::Rows };
        let has_rows = reads.first() == Some(&rows);
        let mut add = |target, how| reads.push(BoundRead { target, how });
        if matches!(weakened, How::Named | How::Star | How::Unknown) && !has_rows {
            add(rows.target, rows.how);
        }
        let Some(&LoggedColumn { position, name, path }) = column else {
            let top = lineage.columns_of(node).filter(|&it| lineage.column(it).parent.is_none());
            match how {
                How::Star => top.for_each(|column| add(Target::Column(column), weakened)),
                How::Unknown | How::Behind | How::Untraced => add(Target::Table(node), how),
                _ => add(Target::Table(node), weakened),
            }
            return;
        };
        let found = match self.columns.find(node, path) {
            [] => self.holder_of(node, &name.to_lowercase()),
            found => found,
        };
        let is_exact = |&column: &ColumnId| lineage.column_path(column) == name;
        let has_exact = found.len() > 1 && found.iter().any(is_exact);
        found
            .iter()
            .filter(|it| !has_exact || is_exact(it))
            .for_each(|&column| add(Target::Column(column), weakened));
        match weakened {
            _ if !found.is_empty() => {}
            How::Named | How::Star => add(Target::Unlisted(node, position), weakened),
            // The name may be another table's, but this one's unlisted columns may have it.
            _ if !lineage.node(node).columns_complete => add(Target::Table(node), weakened),
            _ => {}
        }
    }

    /// A path may go on into a value whose fields are not known.
    fn holder_of(&self, node: NodeId, path: &str) -> &[ColumnId] {
        let is_open = |&it: &ColumnId| {
            self.graph.with_fields(it).skip(1).all(|inner| self.lineage().column(inner).inferred)
        };
        let mut outer =
            path.rmatch_indices('.').map(|(dot, _)| self.columns_called(node, &path[..dot]));
        outer.find(|it| !it.is_empty() && it.iter().all(is_open)).unwrap_or_default()
    }

    /// The node that a dbt job built, if the graph has it.
    pub fn built_by(&self, reader: &Reader) -> Option<NodeId> {
        self.audiences.builds.node(&reader.dbt_node)
    }
}

fn unbound(read: &Read, is_nameless: bool) -> BoundRead {
    match read.how {
        how if is_nameless => BoundRead { target: Target::AnyTable(read.column), how },
        How::Named | How::Star | How::Unknown => {
            BoundRead { target: Target::Undeclared(read.table), how: How::Rows }
        }
        how => BoundRead { target: Target::Undeclared(read.table), how },
    }
}
