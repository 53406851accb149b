//! The file of JSON lines that a pull writes. It replaces the last one only when it is whole.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write as _};
use std::path::Path;

use anyhow::anyhow;
use serde_json::Value;

pub(crate) type Write<'a> = &'a mut dyn FnMut(&Value) -> anyhow::Result<()>;

pub(crate) fn replace<T>(
    path: &Path,
    fill: impl FnOnce(Write) -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    let unwritable = |cause: io::Error| {
        anyhow!("cannot write {}: {cause}. Check its folder and permissions", path.display())
    };
    let attempt = || {
        let folder = path.parent().unwrap_or(path);
        fs::create_dir_all(folder).map_err(unwritable)?;
        let draft = tempfile::Builder::new().make_in(folder, |path| File::create_new(path));
        let draft = draft.map_err(unwritable)?;
        let mut lines = BufWriter::new(draft.as_file());
        let summary = fill(&mut |record| writeln!(lines, "{record}").map_err(unwritable))?;
        let file = lines.into_inner().map_err(|it| unwritable(it.into_error()))?;
        file.sync_all().map_err(unwritable)?;
        draft.persist(path).map_err(|it| unwritable(it.error))?;
        Ok(summary)
    };
    attempt().map_err(|it| failure(path, it))
}

pub(crate) fn failure(path: &Path, error: anyhow::Error) -> anyhow::Error {
    if path.exists() { anyhow!("{error:#}. The last pull is unchanged") } else { error }
}
