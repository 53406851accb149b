//! What the commands that edit files have in common.

use std::path::{Path, PathBuf};

use lineage_edit::FileChange;
use lineage_query::Session;
use lineage_report::{Format, Report};

use crate::outcome::Outcome;
use crate::output::Output;
use crate::terminal;

/// Writes the files if asked to. It gives the folder from which the diff applies: this one, or else
/// the nearest around all its projects.
pub fn apply(
    files: &[FileChange],
    writes: bool,
    session: &mut Session,
    output: &Output,
) -> anyhow::Result<PathBuf> {
    if writes {
        output.require_writable()?;
    }
    let here = std::env::current_dir().unwrap_or_default();
    let holds_all = |folder: &&Path| files.iter().all(|it| it.path.starts_with(folder));
    let around = files.first().into_iter().flat_map(|it| it.root.ancestors());
    let base: PathBuf = [&*here].into_iter().chain(around).find(holds_all).unwrap_or(&here).into();
    session.options.bases = vec![base.clone()];
    if writes {
        lineage_edit::write(files)?;
    }
    Ok(base)
}

pub fn next_step(files: &[FileChange], is_written: bool, base: &Path) -> String {
    match is_written {
        _ if files.is_empty() => String::new(),
        true => " Build the project, and then run `lineage ingest`.".into(),
        false if std::env::current_dir().is_ok_and(|it| it == base) => {
            " --write applies it.".into()
        }
        false => format!(" Its paths are relative to {}; --write applies it.", base.display()),
    }
}

pub fn send(
    report: &impl Report,
    notes: &[String],
    summary: String,
    output: &Output,
) -> anyhow::Result<Outcome> {
    let format = output.format()?;
    // Text is a patch in colour, which only a terminal can use.
    let is_patch = format == Format::Text && !output.is_on_terminal();
    output.in_format(if is_patch { Format::Diff } else { format }).send(report)?;
    if format != Format::Json {
        notes.iter().chain([&summary]).for_each(|note| terminal::note(note));
    }
    Ok(Outcome::Done)
}
