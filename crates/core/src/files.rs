//! Lists a folder's files, and looks at one without reading it all.

use std::io;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::{limits, text};

pub const SQL_ENDINGS: [&str; 2] = ["sql", "ddl"];
/// A file with one of these endings may have been meant as a log.
pub const DATA_ENDINGS: [&str; 8] =
    ["parquet", "json", "jsonl", "ndjson", "csv", "tsv", "gz", "zst"];

/// Every store has this file.
pub const STORE_LOCK: &str = "writer.lock";

/// Folders that hold installed or generated files, not the user's own.
const SKIPPED_FOLDERS: [&str; 4] = ["node_modules", "dbt_packages", "site-packages", "venv"];

#[derive(Debug, thiserror::Error)]
#[error("cannot read {path}: {cause}. {}", limits::remedy(cause))]
pub struct Unreadable {
    pub path: PathBuf,
    pub cause: io::Error,
}

pub fn unreadable(path: &Path) -> impl Fn(io::Error) -> Unreadable {
    move |cause| Unreadable { path: path.into(), cause }
}

/// Lists files by name, except hidden and installed ones, and a store's. `enters` picks among the other folders.
pub fn files_in(
    root: &Path,
    mut enters: impl FnMut(&DirEntry) -> bool,
) -> Result<Vec<PathBuf>, Unreadable> {
    let is_wanted = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        !name.starts_with('.')
            && !SKIPPED_FOLDERS.contains(&&*name)
            && (!entry.file_type().is_dir()
                || (!entry.path().join(STORE_LOCK).exists() && enters(entry)))
    };
    let entries = WalkDir::new(root).min_depth(1).follow_links(true).sort_by_file_name();
    let mut files = Vec::new();
    for entry in entries.into_iter().filter_entry(is_wanted) {
        match entry {
            Ok(entry) => files.extend(entry.file_type().is_file().then(|| entry.into_path())),
            Err(error) if leads_nowhere(&error) => {}
            Err(error) => {
                let path = error.path().unwrap_or(root).to_owned();
                return Err(Unreadable { path, cause: error.into() });
            }
        }
    }
    Ok(files)
}

/// Whether the error is about a link to nothing, or to a folder around that link.
fn leads_nowhere(error: &walkdir::Error) -> bool {
    error.loop_ancestor().is_some()
        || error.io_error().is_some_and(|cause| cause.kind() == io::ErrorKind::NotFound)
}

pub fn has_ending(path: &Path, endings: &[&str]) -> bool {
    path.extension().is_some_and(|own| endings.iter().any(|it| own.eq_ignore_ascii_case(it)))
}

/// The first bytes of a file as text, which is enough to tell its kind.
pub fn opening(path: &Path) -> Result<String, Unreadable> {
    text::opening(path, 1 << 14).map_err(unreadable(path))
}
