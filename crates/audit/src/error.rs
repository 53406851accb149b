use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

use lineage_core::{Dialect, VariantNames};

use crate::report::{BadRow, MOST_BAD_PERCENT};

#[derive(Debug, thiserror::Error)]
pub enum AuditError {
    #[error("{path} has a zero byte at line 1, so it is not UTF-8 text. Save it as UTF-8")]
    NotUtf8 { path: PathBuf },
    #[error("cannot read {path}: {cause}. Check the path and its permissions")]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("{path} is corrupt: {cause}. Export or copy it again, or move it out of the inputs")]
    Corrupt { path: PathBuf, cause: String },
    #[error("{path} is compressed in a way that cannot be read. Use Snappy, zstd, gzip or LZ4")]
    Codec { path: PathBuf },
    #[error(
        "{path} has no column names, so its kind of log cannot be detected. Export it again with \
         them: HEADER = TRUE in Snowflake's COPY INTO, or header = true in BigQuery's EXPORT \
         DATA"
    )]
    Headerless { path: PathBuf },
    #[error(
        "{bad} of the {rows} rows of {path} cannot be read as {layout}, which is over \
         {MOST_BAD_PERCENT}%: {}. Export it again, or fix those rows",
        BadRow::listed(samples)
    )]
    TooManyBadRows {
        path: PathBuf,
        layout: &'static str,
        bad: u64,
        rows: u64,
        samples: Vec<BadRow>,
    },
    #[error(
        "{path} does not say which SQL dialect its queries are in. Pass --dialect with one of {}",
        Dialect::VARIANTS.join(", ")
    )]
    NeedsDialect { path: PathBuf },
    #[error("cannot write a temporary file: {0}. Free some space, or set TMPDIR to another folder")]
    Scratch(io::Error),
}

impl AuditError {
    pub(crate) fn corrupt(path: &Path, cause: impl Display) -> Self {
        Self::Corrupt { path: path.into(), cause: cause.to_string() }
    }

    /// Only the system's own errors are the fault of anything but the file's content.
    pub(crate) fn reading(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| match cause.raw_os_error() {
            Some(_) => Self::Unreadable { path: path.into(), cause },
            None => Self::corrupt(path, cause),
        }
    }
}
