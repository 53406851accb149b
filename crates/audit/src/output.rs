//! Where layouts put what they read, and the count of what became of each row.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;

use lineage_core::Dialect;
use lineage_core::usage::Time;

use crate::fingerprint::Scanner;
use crate::layout::Layout;
use crate::row::{Flaw, KeptRow, Row};
use crate::{AuditError, Collector, Event, Job, tools};

/// A file with more bad rows than this is refused. A single one is always borne, among others.
pub(crate) const MOST_BAD_PERCENT: u64 = 10;
const MOST_SAMPLES: usize = 3;

#[derive(Clone, Debug, Default)]
pub struct FileReport {
    pub path: PathBuf,
    pub layout: &'static str,
    pub rows: u64,
    /// The rows that read some table.
    pub reads: u64,
    pub bad: u64,
    /// The first few bad rows.
    pub samples: Vec<BadRow>,
    /// Why other rows read nothing, as the end of "rows that …", and how many.
    pub passed: BTreeMap<&'static str, u64>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct BadRow {
    /// Counted from 1.
    pub number: u64,
    /// "line" or "row".
    pub unit: &'static str,
    pub cause: String,
}

impl BadRow {
    pub fn listed(rows: &[Self]) -> String {
        let sample = |row: &Self| format!("{} {}: {}", row.unit, row.number, row.cause);
        rows.iter().map(sample).collect::<Vec<_>>().join("; ")
    }
}

impl FileReport {
    pub(crate) fn absorb(&mut self, other: Self) {
        self.rows += other.rows;
        self.reads += other.reads;
        self.bad += other.bad;
        self.samples.extend(other.samples);
        self.samples.sort();
        self.samples.truncate(MOST_SAMPLES);
        other.passed.into_iter().for_each(|(why, n)| *self.passed.entry(why).or_default() += n);
    }

    pub(crate) fn accepted(self) -> Result<Self, AuditError> {
        let is_few =
            self.bad * 100 <= self.rows * MOST_BAD_PERCENT || (self.bad == 1 && self.rows > 1);
        let Self { path, layout, rows, bad, samples, .. } = self.clone();
        match is_few {
            true => Ok(self),
            false => Err(AuditError::TooManyBadRows { path, layout, bad, rows, samples }),
        }
    }
}

pub(crate) trait Output {
    fn emit(&mut self, event: Event);

    /// The row reads nothing, but shows that there are logs of that time.
    fn pass(&mut self, time: Time, why: &'static str);

    fn cover(&mut self, time: Time);

    /// The row is one piece of a job. [`Layout::assemble`] gets the group when all files are read.
    fn defer(&mut self, group: u64, row: KeptRow);
}

/// One thread's work on a run of rows.
pub(crate) struct Run<'a, C: Collector> {
    layout: &'static Layout,
    engine: Dialect,
    collector: &'a C,
    batch: C::Batch,
    scanner: Scanner,
    report: FileReport,
    deferred: Vec<(u64, KeptRow)>,
}

impl<'a, C: Collector> Run<'a, C> {
    pub fn new(layout: &'static Layout, engine: Dialect, collector: &'a C) -> Self {
        let (batch, scanner, report, deferred) = Default::default();
        Self { layout, engine, collector, batch, scanner, report, deferred }
    }

    pub fn read(&mut self, unit: &'static str, number: u64, row: Result<&dyn Row, Flaw>) {
        self.report.rows += 1;
        if let Err(cause) = row.and_then(|row| (self.layout.read)(row, self)) {
            self.report.bad += 1;
            if self.report.samples.len() < MOST_SAMPLES {
                self.report.samples.push(BadRow { number, unit, cause: cause.into() });
            }
        }
    }

    pub fn finish(self) -> io::Result<(FileReport, Vec<(u64, KeptRow)>)> {
        self.collector.finish(self.batch)?;
        Ok((self.report, self.deferred))
    }

    fn count(&mut self, why: &'static str) {
        *self.report.passed.entry(why).or_default() += 1;
    }
}

impl<C: Collector> Output for Run<'_, C> {
    fn emit(&mut self, event: Event) {
        let scan =
            event.sql.map(|sql| self.scanner.scan(sql.text, self.engine)).unwrap_or_default();
        let attribution = tools::attribute(&event.client, scan.comments);
        let job =
            Job { event: &event, engine: self.engine, attribution, fingerprint: scan.fingerprint };
        self.cover(event.time);
        match self.collector.add(&mut self.batch, &job) {
            true => self.report.reads += 1,
            false if event.failed => self.count("are of failed queries"),
            false if event.sql.is_some() => self.count("have SQL that reads no table"),
            false => self.count("have neither SQL nor a list of tables"),
        }
    }

    fn pass(&mut self, time: Time, why: &'static str) {
        self.cover(time);
        self.count(why);
    }

    fn cover(&mut self, time: Time) {
        self.collector.cover(&mut self.batch, self.engine, time);
    }

    fn defer(&mut self, group: u64, row: KeptRow) {
        self.deferred.push((group, row));
    }
}
