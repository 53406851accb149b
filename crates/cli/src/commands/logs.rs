//! What an ingest says of the logs that it read.

use lineage_core::usage::Day;
use lineage_ingest::{BadRow, FileReport, LogSummary};
use lineage_report::counted;
use lineage_report::ingest::LogCounts;

use crate::terminal;

/// Each kind of warning stops here, so that a folder of hourly files does not bury the summary.
const MOST_WARNINGS: usize = 5;

pub fn counts(summary: &LogSummary) -> LogCounts {
    let sum = |count: fn(&FileReport) -> u64| summary.files.iter().map(count).sum();
    let mut days: Vec<Day> = summary.coverage.iter().map(|span| span.first.day()).collect();
    days.dedup();
    LogCounts {
        files: summary.files.len(),
        skipped_files: summary.skipped_files,
        rows: sum(|file| file.rows),
        bad_rows: sum(|file| file.bad),
        new_jobs: summary.new_jobs,
        queries: summary.queries,
        unreadable_queries: summary.unreadable_queries,
        days: days.len(),
        from: days.first().map(Day::to_string),
        to: days.last().map(Day::to_string),
    }
}

pub fn warn(summary: &LogSummary) {
    let bad_rows = |file: &FileReport| {
        let (rows, path) = (counted(file.bad as usize, "bad row"), file.path.display());
        let samples = BadRow::listed(&file.samples);
        (file.bad > 0).then(|| format!("left out {rows} of {} in {path}: {samples}.", file.rows))
    };
    let no_reads = |file: &FileReport| {
        let reasons = file.passed.iter().map(|(why, rows)| format!("rows that {why}: {rows}"));
        let reasons = match reasons.collect::<Vec<_>>().join("; ") {
            _ if file.rows == 0 => "it has no rows".into(),
            none if none.is_empty() => "its rows are only fragments of log entries".into(),
            reasons => reasons,
        };
        let (path, layout) = (file.path.display(), &file.layout);
        (file.reads == 0)
            .then(|| format!("{path} was read as {layout}, and yields no reads ({reasons})."))
    };
    warn_of_each(summary.files.iter().filter_map(bad_rows).collect());
    warn_of_each(summary.files.iter().filter_map(no_reads).collect());
}

pub fn warn_of_each(messages: Vec<String>) {
    messages.iter().take(MOST_WARNINGS).for_each(|message| terminal::warning(message));
    if messages.len() > MOST_WARNINGS {
        let rest = counted(messages.len() - MOST_WARNINGS, "more file");
        terminal::warning(&format!("the same goes for {rest}."));
    }
}
