use std::io;

use itertools::Itertools;
use lineage_analysis::AnalysisError;
use lineage_change::ChangeError;
use lineage_graph::QueryError;
use lineage_report::ReportError;
use lineage_search::SearchError;
use lineage_store::StoreError;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Query(#[from] QueryError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Search(#[from] SearchError),
    /// This is only ever a failure of the output itself.
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Analysis(AnalysisError),
    #[error(transparent)]
    Change(ChangeError),
    #[error(transparent)]
    Report(ReportError),
    #[error("{0}")]
    BadParameter(String),
}

/// What an error is about, from which a server chooses its status code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    Parameter,
    /// A model, a column or a snapshot that does not exist.
    Name,
    /// The store lacks what the question needs, such as logs.
    MissingInput,
    /// The answer is too large to draw.
    Size,
    Store,
    Other,
}

impl From<AnalysisError> for Error {
    fn from(error: AnalysisError) -> Self {
        match error {
            AnalysisError::Query(cause) => Self::Query(cause),
            other => Self::Analysis(other),
        }
    }
}

impl From<ChangeError> for Error {
    fn from(error: ChangeError) -> Self {
        match error {
            ChangeError::Query(cause) => Self::Query(cause),
            ChangeError::Logs(cause) => cause.into(),
            other => Self::Change(other),
        }
    }
}

impl From<ReportError> for Error {
    fn from(error: ReportError) -> Self {
        match error {
            ReportError::Io(cause) => Self::Io(cause),
            other => Self::Report(other),
        }
    }
}

impl Error {
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::Query(cause) if cause.near_names().is_some() => ErrorKind::Name,
            Self::Store(StoreError::NoSuchSnapshot { .. }) => ErrorKind::Name,
            Self::Analysis(
                AnalysisError::NoLogs | AnalysisError::NoLogsForStale | AnalysisError::NoProject,
            )
            | Self::Change(ChangeError::NoModels { .. }) => ErrorKind::MissingInput,
            Self::Change(ChangeError::Load(_)) => ErrorKind::Store,
            Self::Store(StoreError::NotAMoment { .. })
            | Self::Analysis(AnalysisError::EmptyWindow { .. })
            | Self::Query(_)
            | Self::Change(_)
            | Self::Report(ReportError::NoFormat { .. })
            | Self::BadParameter(_) => ErrorKind::Parameter,
            Self::Store(_) | Self::Analysis(_) => ErrorKind::Store,
            Self::Report(
                ReportError::GraphvizMissing { .. } | ReportError::GraphvizFailed { .. },
            )
            | Self::Search(_)
            | Self::Io(_) => ErrorKind::Other,
            Self::Report(_) => ErrorKind::Size,
        }
    }

    /// The message for those who give parameters, and no flags. A whole command stays as it is.
    pub fn in_parameters(&self) -> String {
        let message = self.to_string();
        let piece = |(at, text): (usize, &str)| match at % 2 == 1 {
            true if !text.starts_with('-') => format!("`{text}`"),
            true => format!("`{}`", as_query(text)),
            false => text.split(' ').map(as_parameter).join(" "),
        };
        message.split('`').enumerate().map(piece).collect()
    }

    /// The names that may have been meant.
    pub fn suggestions(&self) -> &[String] {
        match self {
            Self::Query(cause) => cause.near_names().unwrap_or_default(),
            _ => &[],
        }
    }
}

fn parameter_of(flag: &str) -> Option<&str> {
    let long = flag.strip_prefix("--").filter(|it| !it.is_empty());
    long.or((flag == "-m").then_some("model")).or((flag == "-c").then_some("column"))
}

/// `-m a -c b` is `model=a&column=b`.
fn as_query(flags: &str) -> String {
    let word = |it: &str| parameter_of(it).map_or(format!("={it}"), |name| format!("&{name}"));
    String::from_iter(flags.split(' ').map(word)).trim_start_matches(['&', '=']).into()
}

fn as_parameter(word: &str) -> String {
    let flag = word.trim_end_matches([',', '.', ';']);
    parameter_of(flag).map_or(word.into(), |name| format!("`{name}`{}", &word[flag.len()..]))
}
