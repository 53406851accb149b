use lineage_core::usage::Day;
use lineage_graph::QueryError;

use lineage_core::LoadError;

#[derive(Debug, thiserror::Error)]
pub enum AnalysisError {
    #[error(transparent)]
    Query(#[from] QueryError),
    #[error(transparent)]
    Load(LoadError),
    #[error(
        "the store has no audit logs, so usage is unknown. Export your warehouse's query log, and \
         add it with `lineage ingest PATH`"
    )]
    NoLogs,
    #[error(
        "{}. `lineage stale --without-logs` lists what nothing in the projects reads",
        Self::NoLogs
    )]
    NoLogsForStale,
    #[error(
        "the logs have nothing from {from} to {to}; they run from {first} to {last}. \
         Choose another --as-of, or more --days"
    )]
    EmptyWindow { from: Day, to: Day, first: Day, last: Day },
    #[error("the store has logs but no project. Add one with `lineage ingest PATH`")]
    NoProject,
}
