//! What a question is, and where its answer goes.

use std::io::{self, Write};
use std::ops::Range;

use lineage_report::json::Versioned;
use lineage_report::{Format, Report};
use lineage_store::{Snapshot, Store};

use crate::error::Error;
use crate::paging::{PagedText, PagedValues};
use crate::session::{Options, Session};

pub trait Question: clap::Args + clap::FromArgMatches {
    /// The report that answers it, which has the command's name and its formats.
    type Report: Report;

    /// Its answer says that something is unused or safe, and has its own notes on outdated inputs.
    const IS_VERDICT: bool = false;

    /// Whether it was asked to decide an exit code, which outdated inputs must not pass.
    fn is_gate(&self) -> bool {
        false
    }

    /// Opens the newest snapshot for this question alone.
    fn load(&self, store: &Store, latest: Snapshot, options: &Options) -> Result<Session, Error> {
        Session::load(store, latest, options)
    }

    fn answer(self, session: &Session, reply: &mut Reply) -> Result<(), Error>;
}

pub enum Destination<'a> {
    Stream(Format, &'a mut dyn Write),
    /// JSON, kept so that its pages can be written later.
    PagedText(&'a mut PagedText),
    /// One page of JSON, as values that the caller can still change.
    PagedValues(&'a mut PagedValues),
}

pub struct Reply<'a, 'd> {
    pub destination: Destination<'d>,
    /// It is filled in before the report is written, and so holds even if writing fails.
    pub status: &'a mut ReplyStatus,
}

/// What a front end is told beside the answer itself.
#[derive(Debug, Default)]
pub struct ReplyStatus {
    /// Whole sentences that the format has no room for.
    pub notes: Vec<String>,
    pub warnings: Vec<String>,
    /// The question found something that it was asked to fail on.
    pub has_findings: bool,
    /// The message for a Slack-style webhook, if that was asked for.
    pub summary: Option<String>,
}

impl Reply<'_, '_> {
    pub fn format(&self) -> Format {
        match self.destination {
            Destination::Stream(format, _) => format,
            Destination::PagedText(_) | Destination::PagedValues(_) => Format::Json,
        }
    }

    /// The positions, in each list of the answer, of the items that will be shown.
    pub(crate) fn wanted(&self) -> Range<usize> {
        match &self.destination {
            Destination::Stream(..) => 0..usize::MAX,
            Destination::PagedText(pages) => pages.wanted.clone(),
            Destination::PagedValues(page) => page.wanted.clone(),
        }
    }

    pub fn send(&mut self, report: &impl Report) -> Result<(), Error> {
        if !self.format().shows_notes() {
            self.status.notes = report.side_notes();
        }
        let filled = match &mut self.destination {
            Destination::Stream(format, out) => return Ok(report.write(*format, out)?),
            Destination::PagedText(pages) => pages.fill(&Versioned::new(report.json())),
            Destination::PagedValues(page) => page.fill(&Versioned::new(report.json())),
        };
        Ok(filled.map_err(io::Error::from)?)
    }
}
