//! Consumers' reads of each table and column, by day, user and tool.

use std::collections::BTreeMap;
use std::sync::Arc;

use lineage_core::usage::{Day, How, Time};
use lineage_graph::{Graph, Place};

use crate::evidence::{Audience, BoundPeriod, Evidence, Target};
use crate::{AnalysisError, LogQuery, Logs};

#[derive(Debug)]
pub struct DailyReads {
    pub day: Day,
    pub place: Place,
    /// These two are empty where they are not known.
    pub user: Arc<str>,
    pub tool: Arc<str>,
    pub reads: u64,
    pub last: Time,
}

/// Gives the rows of some days at a time, in order, whatever the query's window.
pub fn daily_reads(
    graph: &Graph,
    logs: &Logs,
    query: &LogQuery,
    mut take: impl FnMut(&[DailyReads]),
) -> Result<(), AnalysisError> {
    let evidence = Evidence::new(graph, logs, query)?;
    evidence.visit_periods(Day(0)..=evidence.window.to, |period| take(&rows_of(graph, period)))
}

fn rows_of(graph: &Graph, period: &BoundPeriod) -> Vec<DailyReads> {
    let lineage = graph.lineage();
    let shared = |it: &lineage_core::usage::Reader| {
        (Arc::<str>::from(&*it.user), Arc::<str>::from(&*it.tool))
    };
    let readers = Vec::from_iter(period.usage.readers.iter().map(shared));
    let (mut sums, mut places) = (BTreeMap::new(), Vec::new());
    for jobs in period.jobs() {
        for read in
            jobs.reads.iter().filter(|it| matches!(it.how, How::Named | How::Star | How::Rows))
        {
            match read.target {
                Target::Table(node) => places.push(Place::whole(node)),
                // A column counts for the structs around it and for its fields.
                Target::Column(column) => {
                    let node = lineage.column(column).node;
                    places.extend(
                        lineage.overlapping(column).map(|it| Place { node, column: Some(it) }),
                    );
                }
                _ => {}
            }
        }
        places.sort_unstable();
        places.dedup();
        for place in places.drain(..) {
            for tally in jobs.of(Audience::Consumer).filter(|it| it.jobs > 0) {
                let (reads, last): &mut (u64, Time) = sums
                    .entry((tally.last.day(), place, &readers[tally.reader as usize]))
                    .or_default();
                (*reads, *last) = (*reads + u64::from(tally.jobs), tally.last.max(*last));
            }
        }
    }
    let rows = sums.into_iter().map(|((day, place, (user, tool)), (reads, last))| DailyReads {
        day,
        place,
        user: Arc::clone(user),
        tool: Arc::clone(tool),
        reads,
        last,
    });
    rows.collect()
}
