//! The days that are asked about, and how much of them the logs cover.

use std::collections::{BTreeMap, BTreeSet};

use lineage_core::Dialect;
use lineage_core::usage::{Coverage, Day, Time};

use super::{BoundDay, LogQuery};
use crate::AnalysisError;

/// Whole days in UTC, both ends included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window {
    pub from: Day,
    pub to: Day,
}

/// What the logs have of a window.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Covered {
    /// The first day that has logs, which may lie before the window.
    pub since: Day,
    pub newest_event: Time,
    pub missing_days: Vec<Day>,
}

impl Window {
    pub(super) fn new(coverage: &[Coverage], query: &LogQuery) -> Result<Self, AnalysisError> {
        let (first, last) = coverage.first().zip(coverage.last()).ok_or(AnalysisError::NoLogs)?;
        let (first, last) = (first.first.day(), last.last.day());
        let to = query.as_of.unwrap_or(last);
        let window = Self { from: Day((to.0 + 1).saturating_sub(query.days.max(1))), to };
        match coverage.iter().any(|span| window.has(span.first.day())) {
            true => Ok(window),
            false => Err(AnalysisError::EmptyWindow { from: window.from, to, first, last }),
        }
    }

    pub fn days(self) -> u32 {
        self.to.0 + 1 - self.from.0
    }

    pub fn has(self, day: Day) -> bool {
        (self.from..=self.to).contains(&day)
    }

    pub fn is_within(self, since: Time, until: Time) -> bool {
        since.day() <= self.from && self.to <= until.day()
    }
}

/// Which engines' logs show each database. One warehouse's logs say nothing of another's days.
pub(crate) struct Databases<'a> {
    coverage: &'a [Coverage],
    window: Window,
    /// By name in lower case, which is empty for tables that have none.
    engines: BTreeMap<String, BTreeSet<Dialect>>,
}

impl<'a> Databases<'a> {
    pub(super) fn new(coverage: &'a [Coverage], window: Window) -> Self {
        Self { coverage, window, engines: BTreeMap::new() }
    }

    pub fn add(&mut self, day: &BoundDay) {
        for (database, engine) in day.databases.iter().filter(|_| self.window.has(day.usage.day)) {
            self.engines.entry(database.clone()).or_default().insert(*engine);
        }
    }

    pub fn overall(&self) -> Covered {
        self.of_engines(|_| true)
    }

    /// Nothing, if no job in the window touches it.
    pub fn covered(&self, database: &str) -> Option<Covered> {
        let engines = self.engines.get(&database.to_lowercase())?;
        Some(self.of_engines(|engine| engines.contains(&engine)))
    }

    fn of_engines(&self, counts: impl Fn(Dialect) -> bool) -> Covered {
        let Window { from, to } = self.window;
        let spans =
            self.coverage.iter().filter(|span| counts(span.engine) && span.first.day() <= to);
        let days: BTreeSet<Day> = spans.clone().map(|span| span.first.day()).collect();
        Covered {
            since: days.first().copied().unwrap_or(to),
            newest_event: spans.map(|span| span.last).max().unwrap_or_default(),
            missing_days: (from.0..=to.0).map(Day).filter(|day| !days.contains(day)).collect(),
        }
    }
}
