//! Stored usage as it bears on one graph: which columns, which readers, which days.

mod audience;
mod bind;
mod column_index;
mod views;
mod window;

use std::error::Error;
use std::sync::mpsc;
use std::thread;

use lineage_core::usage::{Coverage, Day, UsageDay};
use lineage_graph::Graph;

pub(crate) use audience::Audience;
pub(crate) use bind::{Binder, BoundDay, BoundRead, Jobs, Target};
pub(crate) use window::Databases;
pub use window::{Covered, Window};

use crate::AnalysisError;

const MOST_DAYS_AT_ONCE: usize = 6;

pub type LoadError = Box<dyn Error + Send + Sync>;

/// A snapshot's usage. Each day is loaded when it is needed, and dropped again.
pub struct Logs<'a> {
    /// In order of time.
    pub coverage: Vec<Coverage>,
    pub days: Vec<Day>,
    pub load: Box<dyn Fn(Day) -> Result<UsageDay, LoadError> + Sync + 'a>,
}

/// Which reads count.
#[derive(Clone, Debug)]
pub struct LogQuery {
    pub days: u32,
    /// The window's last day. By default, that of the newest logged event.
    pub as_of: Option<Day>,
    /// Patterns for the accounts whose reads do not count.
    pub ignored_users: Vec<String>,
    /// Gives each account a made-up name.
    pub anonymizes: bool,
}

pub(crate) struct Evidence<'a> {
    pub binder: Binder<'a>,
    pub window: Window,
    logs: &'a Logs<'a>,
}

impl<'a> Evidence<'a> {
    pub fn new(
        graph: &'a Graph<'a>,
        logs: &'a Logs<'a>,
        query: &LogQuery,
    ) -> Result<Self, AnalysisError> {
        let window = Window::new(&logs.coverage, query)?;
        Ok(Self { binder: Binder::new(graph, query), window, logs })
    }

    /// Visits each day from `first` to the window's end, in order.
    pub fn visit_days(
        &self,
        first: Day,
        mut visit: impl FnMut(&BoundDay),
    ) -> Result<(), AnalysisError> {
        let days: Vec<Day> = self
            .logs
            .days
            .iter()
            .copied()
            .filter(|day| (first..=self.window.to).contains(day))
            .collect();
        let workers = rayon::current_num_threads().min(MOST_DAYS_AT_ONCE);
        // Threads of their own: they wait for the visitor, which may itself be one of the pool's.
        thread::scope(|scope| {
            let start = |first| {
                let (sender, bound) = mpsc::sync_channel(1);
                let mut own = days.iter().skip(first).step_by(workers);
                let bind = |day| (self.logs.load)(day).map(|it| self.binder.bind(it));
                scope.spawn(move || own.try_for_each(|&day| sender.send(bind(day)).ok()));
                bound
            };
            let queues: Vec<_> = (0..workers).map(start).collect();
            for day in queues.iter().cycle().take(days.len()).flat_map(|it| it.recv()) {
                visit(&day.map_err(AnalysisError::Load)?);
            }
            Ok(())
        })
    }

    pub fn databases(&self) -> Databases<'_> {
        Databases::new(&self.logs.coverage, self.window)
    }
}
