//! From the names in a period's usage to the graph's nodes and columns.

use std::collections::BTreeMap;

use lineage_core::history::History;
use lineage_core::usage::{Day, How, Read, Reader, UsagePeriod};
use lineage_core::{ColumnId, NodeId, NodeKind, Subtype, TableName, Tables};
use lineage_graph::Graph;
use rustc_hash::{FxHashMap, FxHashSet};

use super::audience::{self, Audience, Audiences};
use super::bound::{BoundPeriod, BoundRead, BoundSet, LoggedTable, Target};
use super::column_index::{ColumnIndex, PathId};
use super::focus::Focus;
use super::names::{Names, Referent};
use super::stated::Stated;
use super::{LogQuery, databases, model_inputs, views};

pub(crate) struct Binder<'a> {
    pub graph: &'a Graph<'a>,
    pub tables: Tables<'a>,
    /// The nodes that have a table in each database, by the database's name in lower case.
    pub databases: BTreeMap<String, Vec<NodeId>>,
    pub stated: Stated,
    names: Names,
    pub(super) audiences: Audiences,
    anonymizes: bool,
    columns: ColumnIndex,
    focus: Option<Focus>,
}

/// One of the column names of a period.
struct LoggedColumn<'a> {
    position: u32,
    name: &'a str,
    path: Option<PathId>,
}

impl<'a> Binder<'a> {
    pub(super) fn new(graph: &'a Graph<'a>, history: &History, query: &LogQuery) -> Self {
        let lineage = graph.lineage();
        let (columns, (tables, audiences)) = rayon::join(
            || ColumnIndex::new(lineage),
            || (Tables::new(lineage), Audiences::new(graph, &query.ignored_users)),
        );
        let mut databases: BTreeMap<String, Vec<NodeId>> = BTreeMap::new();
        for node in lineage.node_ids().filter(|&it| lineage.node(it).info.relation.is_some()) {
            let database = tables.database(node).unwrap_or_default().to_lowercase();
            databases.entry(database).or_default().push(node);
        }
        let (stated, names) =
            (Stated::new(graph, &query.settings.reads), Names::new(lineage, history));
        let anonymizes = query.anonymizes;
        Self {
            graph,
            tables,
            databases,
            stated,
            names,
            audiences,
            anonymizes,
            columns,
            focus: None,
        }
    }

    /// From now on, a job that cannot bear on these nodes has no reads. It still shows which days
    /// the logs cover.
    pub fn narrow_to(&mut self, nodes: &[NodeId]) {
        self.focus = Some(Focus::new(self.graph, &self.tables, nodes));
    }

    /// The node's columns with this path, which is in lower case.
    pub fn columns_called(&self, node: NodeId, path: &str) -> &[ColumnId] {
        self.columns.find(node, self.columns.id(path))
    }

    pub(super) fn column_or_holder(&self, node: NodeId, path: &str) -> &[ColumnId] {
        match self.columns_called(node, path) {
            [] => self.holder_of(node, path),
            found => found,
        }
    }

    pub(super) fn referent(&self, name: &TableName, day: Day) -> Referent {
        self.names.table(&self.tables, name, day)
    }

    pub(super) fn bind(&self, usage: UsagePeriod) -> BoundPeriod {
        let table = |name: &TableName| LoggedTable {
            referent: self.referent(name, *usage.days.start()),
            routines: self.names.routines(name).collect(),
            stated: self.stated.of_object(name),
        };
        let mut period = BoundPeriod {
            databases: Default::default(),
            audiences: usage.readers.iter().map(|reader| self.audiences.of(reader)).collect(),
            tables: usage.sets.tables.iter().map(table).collect(),
            reads: Vec::with_capacity(usage.sets.reads.len() + usage.sets.ends.len()),
            sets: Vec::new(),
            usage,
        };
        let is_stated = |it: &Reader| self.stated.of_user(&it.user).is_some();
        let is_stated = Vec::from_iter(period.usage.readers.iter().map(is_stated));
        separate_stated_users(&mut period.usage, &is_stated);
        let matters = period.usage.sets.tables.iter().zip(&period.tables).map(|(name, table)| {
            name.parts().is_empty() || self.focus.as_ref().is_none_or(|it| it.has(table))
        });
        let matters = Vec::from_iter(matters);
        let columns = period.usage.sets.columns.iter().zip(0..).map(|(name, position)| {
            LoggedColumn { position, name, path: self.columns.id(&name.to_lowercase()) }
        });
        let (columns, mut own): (Vec<LoggedColumn>, _) = (columns.collect(), Vec::new());
        let proves = Vec::from_iter(period.usage.readers.iter().map(audience::proves_coverage));
        let (first_day, mut end) = (*period.usage.days.start(), 0);
        for tallies in period.usage.tallies.chunk_by(|a, b| a.set == b.set) {
            let (set, reader) = (period.usage.sets.get(tallies[0].set), period.reader(&tallies[0]));
            let (mut has_undefined, mut has_other_views) = (false, false);
            // What a job that writes has read says whether it is a build, and so whose job it is.
            let is_needed = is_stated[tallies[0].reader as usize]
                || set.iter().any(|it| matters[it.table as usize] || it.how == How::Written);
            for reads in set.chunk_by(|a, b| a.table == b.table).take_while(|_| is_needed) {
                let position = reads[0].table as usize;
                let (name, table) = (&period.usage.sets.tables[position], &period.tables[position]);
                self.bind_table(name, table, reads, &columns, &reader.user, &mut own);
                let is_undefined = period.is_undefined(reads, reader.engine);
                has_undefined |= is_undefined;
                let may_be_view = reads
                    .iter()
                    .all(|it| !matches!(it.how, How::Stored | How::Behind | How::Written));
                has_other_views |= (is_undefined && may_be_view) || name.parts().is_empty();
            }
            own.sort_unstable();
            own.dedup_by(|later, kept| {
                let is_column = matches!(kept.target, Target::Column(_) | Target::Unlisted(..));
                later == kept || (later.target == kept.target && is_column)
            });
            let is_build = model_inputs::is_build(self.graph, &own);
            let writes = own
                .iter()
                .any(|it| it.how == How::Written && matches!(it.target, Target::Table(_)));
            views::explain(self.graph, &self.tables, reader.engine, has_other_views, &mut own);
            period.reads.extend(own.drain(..).filter(|read| read.how != How::Written));
            let (mut audiences, mut proven_days) = (0, 0);
            for tally in tallies {
                let audience = period.audience(tally, is_build);
                let is_proof = audience == Audience::Consumer && proves[tally.reader as usize];
                audiences |= 1 << audience as u8;
                proven_days |= u32::from(is_proof) << (tally.last.day().0 - first_day.0);
            }
            end += tallies.len();
            let ends = (period.reads.len(), end);
            period.sets.push(BoundSet {
                ends,
                audiences,
                proven_days,
                is_build,
                writes,
                has_undefined,
            });
        }
        period.databases = databases::read_on(&period, self.graph.lineage());
        // Only now, since an account is known to the settings by its real name.
        if self.anonymizes {
            period.usage.readers.iter_mut().for_each(audience::anonymize);
        }
        period
    }

    /// Binds one job's reads of the table with this name.
    fn bind_table(
        &self,
        name: &TableName,
        table: &LoggedTable,
        reads: &[Read],
        columns: &[LoggedColumn],
        user: &str,
        bound: &mut Vec<BoundRead>,
    ) {
        let (Referent { nodes, earlier, .. }, is_nameless) =
            (&table.referent, name.parts().is_empty());
        let is_vague = is_nameless || reads.iter().any(|it| it.how == How::Unknown);
        let of_user = is_vague.then(|| self.stated.of_user(user)).flatten();
        let is_used =
            reads.iter().any(|it| !matches!(it.how, How::Written | How::Stored | How::Defined));
        for place in of_user.iter().chain(&table.stated).flatten().filter(|_| is_used) {
            let target = place.column.map_or(Target::Table(place.node), Target::Column);
            bound.push(BoundRead { target, how: How::Mentioned });
        }
        let tables = nodes.iter().filter(|_| of_user.is_some()).map(|&it| Target::Table(it));
        bound.extend(tables.map(|target| BoundRead { target, how: How::Mentioned }));
        let is_in_doubt = nodes.len() > 1 && !name.table().ends_with('*');
        let is_answered = |it: &Read| of_user.is_some() && (is_nameless || it.how == How::Unknown);
        for read in reads.iter().filter(|it| !it.how.is_remark() && !is_answered(it)) {
            if read.how == How::Called {
                let routines = table.routines.iter().map(|&it| Target::Table(it));
                bound.extend(routines.map(|target| BoundRead { target, how: How::Called }));
                self.bind_routines(table.routines.clone(), bound);
                continue;
            }
            let column = read.column.map(|it| &columns[it as usize]);
            nodes.iter().for_each(|&it| self.bind_read(it, column, read.how, is_in_doubt, bound));
            earlier.iter().for_each(|&it| self.bind_read(it, column, read.how, true, bound));
            bound.extend(nodes.is_empty().then(|| unbound(read, is_nameless)));
        }
    }

    /// A call reads what its routine reads, and what the routines that it calls do.
    fn bind_routines(&self, mut waiting: Vec<NodeId>, bound: &mut Vec<BoundRead>) {
        let (lineage, mut seen) = (self.graph.lineage(), FxHashSet::default());
        while let Some(routine) = waiting.pop() {
            let parents = self.graph.parents(routine).map(|it| it.parent);
            waiting.extend(
                parents.filter(|&it| {
                    lineage.node(it).info.kind == NodeKind::Function && seen.insert(it)
                }),
            );
            for edge in lineage
                .edges_into(routine)
                .iter()
                .filter(|it| it.subtype == Some(Subtype::Filter) && !it.uncertain)
            {
                let table = Target::Table(lineage.column(edge.from).node);
                bound.push(BoundRead { target: table, how: How::Rows });
                bound.push(BoundRead { target: Target::Column(edge.from), how: How::Named });
            }
        }
    }

    fn bind_read(
        &self,
        node: NodeId,
        column: Option<&LoggedColumn>,
        how: How,
        is_in_doubt: bool,
        reads: &mut Vec<BoundRead>,
    ) {
        let lineage = self.graph.lineage();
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
                How::Unknown | How::Listed | How::Behind | How::Untraced => {
                    add(Target::Table(node), how)
                }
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
        let lineage = self.graph.lineage();
        let is_open = |&it: &ColumnId| {
            lineage.with_fields(it).skip(1).all(|inner| lineage.column(inner).inferred)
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

/// What a hidden job reads depends on who ran it, so such an account gets sets of its own.
fn separate_stated_users(UsagePeriod { sets, tallies, .. }: &mut UsagePeriod, is_stated: &[bool]) {
    if !is_stated.contains(&true) {
        return;
    }
    let mut copies = FxHashMap::default();
    for tally in tallies.iter_mut().filter(|it| is_stated[it.reader as usize]) {
        tally.set = *copies.entry((tally.set, tally.reader)).or_insert_with(|| {
            let reads = sets.get(tally.set).to_vec();
            sets.reads.extend(reads);
            sets.ends.push(sets.reads.len() as u32);
            sets.ends.len() as u32 - 1
        });
    }
    tallies.sort_by_key(|it| it.set);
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
