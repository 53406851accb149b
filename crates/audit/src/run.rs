//! Passes what a layout reads to the collector, and accounts for each bad row.

use std::io;

use lineage_core::usage::Time;
use lineage_core::{Dialect, text};

use crate::cell::Cell;
use crate::fingerprint::Scanner;
use crate::layout::{Layout, Output, SearchPaths};
use crate::report::{MOST_BAD_PERCENT, MOST_SAMPLES};
use crate::row::{Field, KeptRow, Row, RowError};
use crate::{AuditError, BadRow, Collector, Event, FileReport, Job, tools};

/// What all the runs of one file share.
pub(crate) struct Source<'a, C> {
    /// The file's position among those that are read.
    pub number: usize,
    pub layout: &'static Layout,
    pub engine: Dialect,
    pub collector: &'a C,
    pub search_paths: &'a SearchPaths,
}

/// One thread's work on a run of rows.
pub(crate) struct Run<'a, C: Collector> {
    source: &'a Source<'a, C>,
    batch: C::Batch,
    scanner: Scanner,
    report: FileReport,
    deferred: Vec<(u64, KeptRow)>,
    /// The row is a bad one, which is read only to learn what it could have needed.
    is_salvaging: bool,
    /// Something of that row could be told.
    has_salvaged: bool,
    /// The row in hand has invalid bytes, and whether they were found in a name.
    has_garbled_name: Option<bool>,
}

/// A bad row with a stand-in for its time, which is what most often cannot be read.
struct Redated<'a>(&'a dyn Row);

impl Row for Redated<'_> {
    fn cell(&self, field: Field) -> Cell<'_> {
        match field {
            Field::Time => Cell::Text("2000-01-01T00:00:00Z".into()),
            _ => self.0.cell(field),
        }
    }
}

impl<'a, C: Collector> Run<'a, C> {
    pub fn new(source: &'a Source<'a, C>) -> Self {
        let (batch, scanner, report, deferred) = Default::default();
        Self {
            source,
            batch,
            scanner,
            report,
            deferred,
            is_salvaging: false,
            has_salvaged: false,
            has_garbled_name: None,
        }
    }

    pub fn read(&mut self, unit: &'static str, number: u64, row: Result<&dyn Row, RowError>) {
        self.report.rows += 1;
        let (read, whole) = (self.source.layout.read, row.as_ref().ok().copied());
        self.has_garbled_name = whole.is_some_and(Row::has_invalid_bytes).then_some(false);
        let Err(cause) = row.and_then(|row| read(row, self)) else {
            if self.has_garbled_name == Some(true) {
                self.report.garbled += 1;
                self.note_bad(unit, number, text::GARBLED_NAME.into());
            }
            return;
        };
        self.note_bad(unit, number, cause);
        (self.is_salvaging, self.has_salvaged) = (true, false);
        if whole.is_none_or(|row| read(&Redated(row), self).is_err()) && !self.has_salvaged {
            self.source.collector.leave_out(self.source.number, None);
        }
        self.is_salvaging = false;
    }

    fn note_bad(&mut self, unit: &'static str, number: u64, cause: RowError) {
        self.report.bad += 1;
        if self.report.samples.len() < MOST_SAMPLES {
            self.report.samples.push(BadRow { number, unit, cause: cause.into() });
        }
    }

    pub fn finish(self) -> io::Result<(FileReport, Vec<(u64, KeptRow)>)> {
        self.source.collector.finish(self.batch)?;
        Ok((self.report, self.deferred))
    }

    fn count(&mut self, why: &'static str) {
        *self.report.passed.entry(why).or_default() += 1;
    }
}

impl<C: Collector> Output for Run<'_, C> {
    fn emit(&mut self, event: Event) {
        let Source { number, engine, collector, .. } = *self.source;
        let scan = event.sql.map(|sql| self.scanner.scan(sql.text, engine)).unwrap_or_default();
        let attribution = tools::attribute(&event.client, scan.comments);
        let job = Job { event: &event, engine, attribution, fingerprint: scan.fingerprint };
        if self.is_salvaging {
            self.has_salvaged = true;
            return collector.leave_out(number, Some(&job));
        }
        self.cover(event.time);
        if self.has_garbled_name.is_some() && event.has_garbled_name(engine) {
            self.has_garbled_name = Some(true);
            return collector.leave_out(number, Some(&job));
        }
        match collector.add(&mut self.batch, &job) {
            true => self.report.reads += 1,
            false if event.failure.is_some() => self.count("record failed queries"),
            false if event.sql.is_some() => self.count("have SQL that reads no table"),
            false => self.count("have neither SQL nor a list of tables"),
        }
    }

    fn pass(&mut self, time: Time, why: &'static str) {
        if !self.is_salvaging {
            self.cover(time);
            self.count(why);
        }
    }

    fn cover(&mut self, time: Time) {
        if !self.is_salvaging {
            self.report.cover(time);
            self.source.collector.cover(&mut self.batch, self.source.engine, time);
        }
    }

    fn defer(&mut self, group: u64, row: KeptRow) {
        match self.is_salvaging {
            true => self.source.collector.leave_out(self.source.number, None),
            false => self.deferred.push((group, row)),
        }
    }

    fn search_paths(&self) -> &SearchPaths {
        self.source.search_paths
    }
}

impl FileReport {
    pub(crate) fn accepted(self) -> Result<Self, AuditError> {
        let damaged = self.bad - self.garbled;
        let is_few =
            damaged * 100 <= self.rows * MOST_BAD_PERCENT || (damaged == 1 && self.rows > 1);
        let Self { path, layout, rows, bad, samples, .. } = self.clone();
        match is_few {
            true => Ok(self),
            false => Err(AuditError::TooManyBadRows { path, layout, bad, rows, samples }),
        }
    }
}
