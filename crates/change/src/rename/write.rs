//! Applies all of a rename's edits, or none.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::{FileChange, Rename};
use crate::ChangeError;

/// A file's new text and its old, each beside it and ready to take its place.
struct Staged {
    /// With any link followed, so that the link stays one.
    path: PathBuf,
    new: NamedTempFile,
    old: NamedTempFile,
}

impl Rename {
    pub fn write(&self) -> Result<(), ChangeError> {
        let staged = self.files.iter().map(stage).collect::<Result<Vec<_>, _>>()?;
        replace_all(staged)
    }
}

fn stage(change: &FileChange) -> Result<Staged, ChangeError> {
    let unwritable = |cause| ChangeError::Unwritable { path: change.path.clone(), cause };
    let path = change.path.canonicalize().map_err(unwritable)?;
    if fs::read(&path).map_err(unwritable)? != change.before.as_bytes() {
        return Err(ChangeError::Outdated {
            path,
            since: "read",
            remedy: "Let whatever is writing it finish",
        });
    }
    let permissions = path.metadata().map_err(unwritable)?.permissions();
    // Replacing a file needs only its folder's leave, which would get around this.
    if permissions.readonly() {
        return Err(unwritable(io::Error::new(io::ErrorKind::PermissionDenied, "it is read-only")));
    }
    let beside = |text: &str| {
        let mut file = NamedTempFile::new_in(path.parent().unwrap_or(Path::new(".")))?;
        file.write_all(text.as_bytes())?;
        file.as_file().set_permissions(permissions.clone())?;
        file.as_file().sync_all()?;
        Ok(file)
    };
    let (new, old) =
        (beside(&change.after).map_err(unwritable)?, beside(&change.before).map_err(unwritable)?);
    Ok(Staged { path, new, old })
}

fn replace_all(staged: Vec<Staged>) -> Result<(), ChangeError> {
    let mut done: Vec<(PathBuf, NamedTempFile)> = Vec::new();
    for Staged { path, new, old } in staged {
        let Err(failure) = new.persist(&path) else {
            done.push((path, old));
            continue;
        };
        let lost = done.into_iter().filter_map(|(path, old)| {
            old.persist(&path).is_err().then(|| path.display().to_string())
        });
        let (lost, cause): (Vec<String>, _) = (lost.collect(), failure.error);
        return Err(match lost.is_empty() {
            true => ChangeError::Unwritable { path, cause },
            false => ChangeError::HalfWritten { path, cause, lost },
        });
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_after_the_first_file_puts_that_one_back() {
        let folder = tempfile::tempdir().unwrap();
        let staged = ["a", "b"].map(|name| {
            let path = folder.path().join(name);
            fs::write(&path, "old").unwrap();
            let (root, before, after) = (folder.path().into(), "old".into(), "new".into());
            stage(&FileChange { path, root, before, after, edits: Vec::new() }).unwrap()
        });
        fs::remove_file(&staged[1].path).unwrap();
        fs::create_dir(&staged[1].path).unwrap();
        assert!(matches!(replace_all(staged.into()), Err(ChangeError::Unwritable { .. })));
        assert_eq!(fs::read_to_string(folder.path().join("a")).unwrap(), "old");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
    }
}
