//! Loads the logged periods on all cores, and visits them in order.

use std::ops::RangeInclusive;
use std::sync::mpsc;
use std::thread;

use itertools::Itertools;
use lineage_core::usage::Day;
use lineage_core::{LoadError, cancel};
use lineage_graph::Graph;

use super::{Binder, BoundPeriod, LogQuery, Logs, Window};
use crate::AnalysisError;

const MOST_PERIODS_AT_ONCE: usize = 6;
/// A week's pattern is told from at least so many days, even for a shorter window.
const PATTERN_DAYS: u32 = 28;

pub(crate) struct Evidence<'a> {
    pub binder: Binder<'a>,
    pub window: Window,
    pub logs: &'a Logs<'a>,
    pub query: &'a LogQuery,
}

impl<'a> Evidence<'a> {
    pub fn new(
        graph: &'a Graph<'a>,
        logs: &'a Logs<'a>,
        query: &'a LogQuery,
    ) -> Result<Self, AnalysisError> {
        let window = Window::new(logs, query)?;
        Ok(Self { binder: Binder::new(graph, &logs.history, query), window, logs, query })
    }

    /// The days whose reads count for a verdict. A row that is dated in the future was run at some
    /// time before now, so it counts unless the window's end was chosen for this question.
    pub fn counted_days(&self) -> RangeInclusive<Day> {
        let chosen = self.query.as_of.filter(|_| !self.query.is_as_of_standing);
        self.window.from..=chosen.unwrap_or(Day(u32::MAX))
    }

    /// The first day that shows how the logs cover the window. A week's pattern takes some weeks.
    pub fn pattern_start(&self) -> Day {
        self.window.from.min(Day((self.window.to.0 + 1).saturating_sub(PATTERN_DAYS)))
    }

    /// Cuts days wherever they start to count differently, or a table's name changes its meaning.
    fn cut(&self, days: RangeInclusive<Day>) -> Vec<RangeInclusive<Day>> {
        let former = self.logs.history.former_tables.iter().map(|it| it.until.day());
        let ends = former.chain([self.window.to]).map(|it| Day(it.0 + 1));
        let cuts = ends.chain([self.pattern_start(), self.window.from, *days.start()]);
        let cuts = cuts.filter(|it| days.contains(it)).sorted_unstable().dedup();
        let bounds = cuts.chain([Day(days.end().0 + 1)]).tuple_windows();
        bounds.map(|(first, next)| first..=Day(next.0 - 1)).collect()
    }

    /// Visits the usage of these days, oldest first. Each period is wholly inside or outside the window.
    pub fn visit_periods(
        &self,
        wanted: RangeInclusive<Day>,
        mut visit: impl FnMut(&BoundPeriod),
    ) -> Result<(), AnalysisError> {
        let with_pieces = |all: &RangeInclusive<Day>| {
            let own = *all.start().max(wanted.start())..=*all.end().min(wanted.end());
            (!own.is_empty()).then(|| (all.clone(), self.cut(own)))
        };
        let periods = Vec::from_iter(self.logs.periods.iter().filter_map(with_pieces));
        let workers = rayon::current_num_threads().min(MOST_PERIODS_AT_ONCE);
        // These are not the pool's threads, since they wait for a visitor that may be running on one.
        thread::scope(|scope| {
            let start = |first| {
                let (sender, bound) = mpsc::sync_channel(1);
                let mut own = periods.iter().skip(first).step_by(workers);
                scope.spawn(move || {
                    own.try_for_each(|(all, pieces)| self.bind(all, pieces, &sender))
                });
                bound
            };
            let queues: Vec<_> = (0..workers.min(periods.len())).map(start).collect();
            for ((_, pieces), queue) in periods.iter().zip(queues.iter().cycle()) {
                for piece in queue.iter().take(pieces.len()) {
                    cancel::checkpoint();
                    visit(&piece.map_err(AnalysisError::Load)?);
                }
            }
            Ok(())
        })
    }

    /// It gives nothing once nobody waits for more.
    fn bind(
        &self,
        all: &RangeInclusive<Day>,
        pieces: &[RangeInclusive<Day>],
        sender: &mpsc::SyncSender<Result<BoundPeriod, LoadError>>,
    ) -> Option<()> {
        let usage = match (self.logs.load)(all.clone()) {
            Ok(usage) => usage,
            Err(error) => return sender.send(Err(error)).ok(),
        };
        std::iter::repeat_n(usage, pieces.len()).zip(pieces).try_for_each(|(mut usage, days)| {
            usage.narrow(days.clone());
            sender.send(Ok(self.binder.bind(usage))).ok()
        })
    }
}
