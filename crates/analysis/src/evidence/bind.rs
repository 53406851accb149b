//! From the names in a day's usage to the graph's nodes and columns.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use lineage_core::usage::{How, Read, Reader, Tally, UsageDay};
use lineage_core::{ColumnId, Dialect, Lineage, NodeId, Tables};
use lineage_graph::Graph;
use rustc_hash::{FxHashMap, FxHashSet};

use super::audience::{self, Audience, Audiences};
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
    /// For each node, its columns by their paths in lower case.
    columns: Vec<OnceLock<FxHashMap<String, Vec<ColumnId>>>>,
}

impl<'a> Binder<'a> {
    pub(super) fn new(graph: &'a Graph<'a>, query: &LogQuery) -> Self {
        let lineage = graph.lineage();
        let columns = lineage.nodes.iter().map(|_| OnceLock::new()).collect();
        Self {
            graph,
            tables: Tables::new(lineage),
            audiences: Audiences::new(graph, &query.ignored_users),
            anonymizes: query.anonymizes,
            columns,
        }
    }

    fn lineage(&self) -> &'a Lineage {
        self.graph.lineage()
    }

    /// The node's columns with this path, which is in lower case.
    pub fn columns_called(&self, node: NodeId, path: &str) -> &[ColumnId] {
        let index = self.columns[node.0 as usize].get_or_init(|| {
            let mut index: FxHashMap<String, Vec<ColumnId>> = FxHashMap::default();
            for column in self.lineage().columns_of(node) {
                index
                    .entry(self.lineage().column_path(column).to_lowercase())
                    .or_default()
                    .push(column);
            }
            index
        });
        index.get(path).map_or(&[], Vec::as_slice)
    }

    pub(super) fn bind(&self, mut usage: UsageDay) -> BoundDay {
        let names = &usage.sets;
        let find = |name: &lineage_core::TableName| {
            if name.parts().is_empty() { Vec::new() } else { self.tables.find(name) }
        };
        let nodes: Vec<Vec<NodeId>> = names.tables.iter().map(find).collect();
        let folded: Vec<String> = names.columns.iter().map(|name| name.to_lowercase()).collect();
        let (mut reads, mut sets, mut own) = (Vec::new(), Vec::new(), Vec::new());
        let mut touched: FxHashSet<(u32, Dialect)> = FxHashSet::default();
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
                touched.extend(engines.filter(|_| is_read).map(|engine| (table, engine)));
                let (name, nodes) = (&names.tables[table as usize], &nodes[table as usize]);
                let is_in_doubt = nodes.len() > 1 && !name.table().ends_with('*');
                for read in of_table {
                    let column = read
                        .column
                        .map(|it| (it, &*names.columns[it as usize], &*folded[it as usize]));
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
        let mut databases = BTreeSet::new();
        for (table, engine) in touched {
            let of_nodes = nodes[table as usize]
                .iter()
                .map(|&node| self.tables.database(node).unwrap_or_default());
            let all = of_nodes.chain(names.tables[table as usize].database());
            databases.extend(all.map(|database| (database.to_lowercase(), engine)));
        }
        let audiences = usage.readers.iter().map(|reader| self.audiences.of(reader)).collect();
        // Only now, since an ignored account is known by its real name.
        if self.anonymizes {
            usage.readers.iter_mut().for_each(audience::anonymize);
        }
        BoundDay { usage, databases, audiences, reads, sets }
    }

    /// `column` is its position among the day's, its name, and that in lower case.
    fn bind_read(
        &self,
        node: NodeId,
        column: Option<(u32, &str, &str)>,
        how: How,
        is_in_doubt: bool,
        reads: &mut Vec<BoundRead>,
    ) {
        let lineage = self.lineage();
        let mut add = |target, how| reads.push(BoundRead { target, how });
        let weakened = if is_in_doubt && how != How::Written { How::Possible } else { how };
        if matches!(weakened, How::Named | How::Star | How::Unknown) {
            add(Target::Table(node), How::Rows);
        }
        let Some((position, name, folded)) = column else {
            let top = lineage.columns_of(node).filter(|&it| lineage.column(it).parent.is_none());
            match how {
                How::Star => top.for_each(|column| add(Target::Column(column), weakened)),
                How::Unknown | How::Behind | How::Untraced => add(Target::Table(node), how),
                _ => add(Target::Table(node), weakened),
            }
            return;
        };
        let mut found = self.columns_called(node, folded);
        // A path may go on into a value whose fields are not known.
        for (dot, _) in folded.rmatch_indices('.') {
            let outer = self.columns_called(node, &folded[..dot]);
            if found.is_empty()
                && outer.iter().all(|&it| {
                    self.graph
                        .with_fields(it)
                        .all(|inner| inner == it || lineage.column(inner).inferred)
                })
            {
                found = outer;
            }
        }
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
