//! Lists a folder's files, and looks at one without reading it all.

use std::path::{Path, PathBuf};

use lineage_core::text;
use walkdir::{DirEntry, WalkDir};

use crate::PipelineError;

/// Folders that hold installed or generated files, not the user's own.
const SKIPPED_FOLDERS: [&str; 4] = ["node_modules", "dbt_packages", "site-packages", "venv"];

/// In order of name, without hidden and installed ones. `enters` is asked of each other folder.
pub(crate) fn files_in(
    root: &Path,
    mut enters: impl FnMut(&DirEntry) -> bool,
) -> Result<Vec<PathBuf>, PipelineError> {
    let is_wanted = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        !name.starts_with('.')
            && !SKIPPED_FOLDERS.contains(&&*name)
            && (!entry.file_type().is_dir() || enters(entry))
    };
    let entries = WalkDir::new(root).min_depth(1).follow_links(true).sort_by_file_name();
    let mut files = Vec::new();
    for entry in entries.into_iter().filter_entry(is_wanted) {
        match entry {
            Ok(entry) => files.extend(entry.file_type().is_file().then(|| entry.into_path())),
            Err(error) if leads_nowhere(&error) => {}
            Err(error) => {
                let path = error.path().unwrap_or(root).to_owned();
                return Err(PipelineError::Unreadable { path, cause: error.into() });
            }
        }
    }
    Ok(files)
}

/// A link to nothing, or to a folder around it.
fn leads_nowhere(error: &walkdir::Error) -> bool {
    error.loop_ancestor().is_some()
        || error.io_error().is_some_and(|cause| cause.kind() == std::io::ErrorKind::NotFound)
}

pub(crate) fn has_ending(path: &Path, endings: &[&str]) -> bool {
    endings
        .iter()
        .any(|own| path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case(own)))
}

/// The first bytes of a file as text, which is enough to tell its kind.
pub(crate) fn opening(path: &Path) -> Result<String, PipelineError> {
    text::opening(path, 1 << 14).map_err(PipelineError::unreadable(path))
}
