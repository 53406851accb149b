//! Adds up the jobs of each period.

use std::collections::BTreeMap;

use lineage_core::usage::{Day, How, Tally};
use lineage_core::{ColumnId, NodeId, TableName, cancel, text};

use super::counter::{Counter, Names, Sample, Samples};
use super::downstream::Downstream;
use super::keys::KeyCount;
use super::reach::ReadTogether;
use crate::evidence::{Audience, BoundPeriod, Target};
use crate::needs::{Needs, Part};

/// A model or a column.
#[derive(Debug, Default)]
pub struct Used {
    pub node: NodeId,
    /// The column's dotted path. A model has none.
    pub column: Option<String>,
    /// A column that only the logs name has no id.
    pub column_id: Option<ColumnId>,
    /// The logs name the column, but the node does not have it.
    pub is_gone: bool,
    pub direct: Counter,
    /// The jobs that read something which depends on it. Absent if nothing was selected.
    pub downstream: Option<Counter>,
    /// The jobs that read a model or any descendant, once [`super::Usage::count_reach`] has run.
    pub reach: Option<u64>,
    /// Jobs that may have read it: their columns are not known, or its name was ambiguous.
    pub unknown_reads: u64,
    /// Jobs whose SQL names it, though the warehouse did not have to read it.
    pub mentions: u64,
    pub ignored_reads: u64,
    /// Some job names this very field, and not only the struct around it.
    pub(super) is_named: bool,
}

pub(super) fn is_asked(column: Option<&str>, typed: &str) -> bool {
    column.is_some_and(|it| {
        text::eq_ignore_case(it, typed) || text::eq_ignore_case(it, &typed.replace(['"', '`'], ""))
    })
}

/// With no column asked for, every one is wanted.
fn is_wanted(column: &str, asked: &[String]) -> bool {
    asked.is_empty() || asked.iter().any(|it| is_asked(Some(column), it))
}

pub(super) struct Count<'a> {
    needs: &'a Needs<'a, 'a>,
    asked_columns: &'a [String],
    is_narrowed: bool,
    pub rows: Vec<Used>,
    /// For each part's number, its row.
    row_of: Vec<Option<u32>>,
    downstream: Option<Downstream<'a>>,
    pub keys: Vec<KeyCount>,
    pub gone: BTreeMap<(NodeId, String), Used>,
    pub total: Counter,
    pub total_with_downstream: Counter,
    pub undeclared: BTreeMap<TableName, Counter>,
    pub documents: BTreeMap<(String, String), Counter>,
    pub own_jobs: u64,
    pub ignored_jobs: u64,
    pub unplaced_jobs: u64,
    pub names: Names,
    pub read_together: ReadTogether,
}

impl<'a> Count<'a> {
    pub fn new(
        needs: &'a Needs<'a, 'a>,
        nodes: &[NodeId],
        asked_columns: &'a [String],
        (is_narrowed, goes_downstream): (bool, bool),
    ) -> Self {
        let lineage = needs.lineage;
        let (mut rows, mut row_of) = (Vec::new(), vec![None; needs.count()]);
        for &node in nodes {
            let columns = lineage.columns_of(node).map(|it| (it, lineage.column_path(it)));
            let columns = columns.filter(|(_, path)| is_wanted(path, asked_columns));
            let columns = columns.map(|(id, path)| (Some(id), Some(path)));
            for (column_id, column) in [(None, None)].into_iter().chain(columns) {
                let part = column_id.map_or(Part::Rows(node), Part::Column);
                row_of[needs.number(part)] = Some(rows.len() as u32);
                let downstream = goes_downstream.then(Counter::default);
                rows.push(Used { node, column, column_id, downstream, ..Used::default() });
            }
        }
        let subjects = rows.iter().filter(|it| asked_columns.is_empty() || it.column.is_some());
        Self {
            needs,
            asked_columns,
            is_narrowed,
            downstream: goes_downstream.then(|| Downstream::new(needs, nodes, subjects)),
            rows,
            row_of,
            keys: Vec::new(),
            gone: BTreeMap::new(),
            total: Counter::total(),
            total_with_downstream: Counter::total(),
            undeclared: BTreeMap::new(),
            documents: BTreeMap::new(),
            own_jobs: 0,
            ignored_jobs: 0,
            unplaced_jobs: 0,
            names: Names::default(),
            read_together: ReadTogether::default(),
        }
    }

    fn row(&self, part: Part) -> Option<usize> {
        self.row_of[self.needs.number(part)].map(|row| row as usize)
    }

    /// With columns asked for, their models' other readers are not part of the answer.
    fn is_subject(&self, row: usize) -> bool {
        self.asked_columns.is_empty() || self.rows[row].column.is_some()
    }

    /// A column counts for the structs around it and for its fields.
    fn add_rows_of(&mut self, column: ColumnId, how: How, touched: &mut Vec<(usize, How)>) {
        let overlapping = self.needs.lineage.overlapping(column);
        touched.extend(overlapping.filter_map(|it| Some((self.row(Part::Column(it))?, how))));
        if let Some(row) = self.row(Part::Column(column)) {
            self.rows[row].is_named = true;
        }
    }

    /// Gives each row the reads of what depends on it, as far as they have been gathered.
    pub fn add_downstream(&mut self) {
        self.downstream.iter_mut().for_each(|it| it.hand_out(&mut self.rows));
    }

    /// A day's `step` counts back from the end of the window.
    pub fn add_period(&mut self, period: &BoundPeriod, step: impl Fn(Day) -> usize) {
        let lineage = self.needs.lineage;
        let readers: Vec<_> =
            period.usage.readers.iter().map(|reader| self.names.of(reader)).collect();
        let (mut touched, mut samples, mut tables) = (Vec::new(), Samples::default(), Vec::new());
        for jobs in period.jobs().filter(|jobs| !jobs.reads.is_empty()) {
            cancel::checkpoint();
            tables.clear();
            tables.extend(jobs.reads.iter().filter_map(|it| match (it.target, it.how) {
                (Target::Table(node), How::Rows) => Some(node),
                _ => None,
            }));
            let sum = |audience| jobs.of(audience).map(|tally| u64::from(tally.jobs)).sum::<u64>();
            let (consumers, ignored) =
                (sum(Audience::Consumer), sum(Audience::Ignored) + sum(Audience::Backup));
            let counted = jobs.of(Audience::Consumer).filter(|tally| tally.jobs > 0);
            let sample = |tally: &Tally| Sample {
                reader: readers[tally.reader as usize],
                jobs: tally.jobs,
                last: tally.last,
                step: step(tally.last.day()),
            };
            samples.refill(counted.clone().map(sample));
            match self.read_together.get_mut(&tables) {
                Some(jobs) => *jobs += consumers,
                None if consumers > 0 => drop(self.read_together.insert(tables.clone(), consumers)),
                None => {}
            }
            let (mut is_read, mut is_behind_key) = (false, false);
            for key in &mut self.keys {
                let (is_named, is_behind) = key.add(self.needs.graph, &jobs, &samples);
                (is_read, is_behind_key) = (is_read || is_named, is_behind_key || is_behind);
            }
            for read in jobs.reads {
                match read.target {
                    Target::Column(column) => self.add_rows_of(column, read.how, &mut touched),
                    Target::Table(node) => {
                        let columns =
                            lineage.columns_of(node).take_while(|_| read.how == How::Unknown);
                        let parts =
                            std::iter::once(Part::Rows(node)).chain(columns.map(Part::Column));
                        touched.extend(parts.filter_map(|part| Some((self.row(part)?, read.how))));
                    }
                    Target::Unlisted(node, column)
                        if self.row(Part::Rows(node)).is_some() && consumers > 0 =>
                    {
                        let name = &period.usage.sets.columns[column as usize];
                        if is_wanted(name, self.asked_columns) {
                            let is_gone = lineage.node(node).columns_complete;
                            let new = || Used {
                                node,
                                column: Some(name.clone()),
                                is_gone,
                                ..Used::default()
                            };
                            let used =
                                self.gone.entry((node, name.to_lowercase())).or_insert_with(new);
                            used.direct.add(&samples, read.how);
                            is_read = true;
                        }
                    }
                    Target::Undeclared(table) if !self.is_narrowed && consumers > 0 => {
                        let name = &period.usage.sets.tables[table as usize];
                        if matches!(read.how, How::Rows | How::Behind)
                            && !name.is_system_table(jobs.engine())
                        {
                            let counter = self.undeclared.entry(name.clone()).or_default();
                            counter.add(&samples, How::Named);
                            is_read = true;
                        }
                    }
                    Target::AnyTable(None) => self.unplaced_jobs += consumers,
                    _ => {}
                }
            }
            touched.sort_unstable();
            touched.dedup_by(|later, kept| {
                later.0 == kept.0 && (later.1 != How::Unknown || kept.1 != How::Rows)
            });
            let (mut is_named, mut is_touched) = (is_read, is_read);
            for (row, how) in touched.drain(..) {
                let (is_subject, used) = (self.is_subject(row), &mut self.rows[row]);
                is_touched |= is_subject;
                match how {
                    How::Named | How::Star | How::Rows => {
                        used.direct.add(&samples, how);
                        used.ignored_reads += ignored;
                        is_read |= is_subject;
                        is_named |= is_subject && how == How::Named;
                    }
                    How::Mentioned => used.mentions += consumers,
                    _ => used.unknown_reads += consumers,
                }
            }
            if is_touched || !self.is_narrowed {
                self.own_jobs += sum(Audience::Own);
                self.ignored_jobs += ignored;
            }
            let downstream = self.downstream.as_mut().filter(|_| consumers > 0);
            let is_behind = downstream.is_some_and(|it| it.add(jobs.reads, &samples.sum));
            let is_reached = is_read || is_behind_key || is_behind;
            if is_read {
                let has_star = jobs.reads.iter().any(|read| read.how == How::Star);
                self.total
                    .add(&samples, if has_star && !is_named { How::Star } else { How::Named });
            }
            if is_reached {
                self.total_with_downstream.add(&samples, How::Named);
                let readers = counted.map(|it| period.reader(it));
                for (reader, &sample) in
                    readers.zip(&samples.each).filter(|it| !it.0.document.is_empty())
                {
                    let key = (reader.tool.clone(), reader.document.clone());
                    self.documents.entry(key).or_default().add_one(sample);
                }
            }
        }
        if self.downstream.as_ref().is_some_and(Downstream::is_full) {
            self.add_downstream();
        }
    }
}
