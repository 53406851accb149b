//! Applies all of a patch's edits, or none.

use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::{NamedTempFile, TempPath};

use crate::patch::FileChange;

#[derive(Debug, thiserror::Error)]
pub enum WriteError {
    #[error(
        "{path} has changed since it was read, so nothing was edited. Let whatever is writing it finish, and try again"
    )]
    Outdated { path: PathBuf },
    #[error("cannot write {path}: {cause}. No file was changed; check its permissions")]
    Unwritable { path: PathBuf, cause: io::Error },
    #[error("cannot write {path}: {cause}. The edits to {} could not be undone; restore from \
        version control", .lost.join(", "))]
    HalfWritten { path: PathBuf, cause: io::Error, lost: Vec<String> },
}

/// A file's new text and its old, each beside it and ready to take its place.
struct Staged {
    /// Any symbolic link is followed, so that the link stays one.
    path: PathBuf,
    /// It is absent if the file is deleted.
    new: Option<TempPath>,
    old: TempPath,
    /// Another file in its place would lose its owner or its other names, so it is written over.
    is_irreplaceable: bool,
}

/// Every new text is safely on disk before the first file is replaced.
pub fn write(files: &[FileChange]) -> Result<(), WriteError> {
    replace_all(files.iter().map(stage).collect::<Result<_, _>>()?)
}

fn stage(change: &FileChange) -> Result<Staged, WriteError> {
    let unwritable = |cause| WriteError::Unwritable { path: change.path.clone(), cause };
    let path = change.path.canonicalize().map_err(unwritable)?;
    if fs::read(&path).map_err(unwritable)? != change.before.as_bytes() {
        return Err(WriteError::Outdated { path });
    }
    let original = path.metadata().map_err(unwritable)?;
    let permissions = original.permissions();
    // Replacing a file needs permission only on its folder, which would get around this.
    if permissions.readonly() {
        return Err(unwritable(io::Error::new(io::ErrorKind::PermissionDenied, "it is read-only")));
    }
    let mut is_irreplaceable = false;
    let mut beside = |text: &str| {
        let mut file = NamedTempFile::new_in(path.parent().unwrap_or(Path::new(".")))?;
        file.write_all(text.as_bytes())?;
        is_irreplaceable |= !can_stand_in(file.as_file(), &original);
        file.as_file().set_permissions(permissions.clone())?;
        file.as_file().sync_all()?;
        // It is closed, since a patch may have more files than a process can hold open.
        Ok(file.into_temp_path())
    };
    let new = change.after.as_deref().map(&mut beside).transpose().map_err(unwritable)?;
    let old = beside(&change.before).map_err(unwritable)?;
    // Deleting a link leaves what it leads to.
    let path = if new.is_some() { path } else { change.path.clone() };
    if is_irreplaceable {
        File::options().write(true).open(&path).map_err(unwritable)?;
    }
    Ok(Staged { path, new, old, is_irreplaceable })
}

/// Gives it the original's owner and group, where we may.
#[cfg(unix)]
fn can_stand_in(file: &File, original: &Metadata) -> bool {
    use std::os::unix::fs::{MetadataExt, fchown};
    original.nlink() == 1 && fchown(file, Some(original.uid()), Some(original.gid())).is_ok()
}

/// Links and owners cannot be looked at here, and writing over a file keeps both.
#[cfg(not(unix))]
fn can_stand_in(_: &File, _: &Metadata) -> bool {
    false
}

fn put(text: TempPath, path: &Path, is_irreplaceable: bool) -> io::Result<()> {
    match is_irreplaceable {
        true => fs::write(path, fs::read(text)?),
        false => text.persist(path).map_err(Into::into),
    }
}

fn replace_all(staged: Vec<Staged>) -> Result<(), WriteError> {
    let mut touched = Vec::new();
    for Staged { path, new, old, is_irreplaceable } in staged {
        let outcome =
            new.map_or_else(|| fs::remove_file(&path), |it| put(it, &path, is_irreplaceable));
        // Only a replacement either happens whole or not at all.
        if outcome.is_ok() || is_irreplaceable {
            touched.push((path.clone(), old, is_irreplaceable));
        }
        let Err(cause) = outcome else { continue };
        let lost = touched.into_iter().filter_map(|(path, old, is_irreplaceable)| {
            put(old, &path, is_irreplaceable).is_err().then(|| path.display().to_string())
        });
        let lost = Vec::from_iter(lost);
        return Err(match lost.is_empty() {
            true => WriteError::Unwritable { path, cause },
            false => WriteError::HalfWritten { path, cause, lost },
        });
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn staged(path: PathBuf) -> Staged {
        let (root, before, after) =
            (path.parent().unwrap().into(), "old".into(), Some("new".into()));
        stage(&FileChange { path, root, before, after, edits: Vec::new() }).unwrap()
    }

    #[cfg(unix)]
    #[test]
    fn a_file_keeps_its_owner_and_its_other_names() {
        use std::os::unix::fs::{MetadataExt, chown};
        let folder = tempfile::tempdir().unwrap();
        let [linked, link, owned] = ["linked", "link", "owned"].map(|it| folder.path().join(it));
        [&linked, &owned].into_iter().for_each(|it| fs::write(it, "old").unwrap());
        fs::hard_link(&linked, &link).unwrap();
        // Only root can give a file away. For anyone else, the owner to keep is their own.
        let _ = chown(&owned, Some(4321), Some(8765));
        let owner = || owned.metadata().map(|it| (it.uid(), it.gid())).unwrap();
        let before = owner();
        replace_all(vec![staged(linked), staged(owned.clone())]).unwrap();
        assert_eq!([&link, &owned].map(|it| fs::read_to_string(it).unwrap()), ["new", "new"]);
        assert_eq!(owner(), before);
    }

    #[test]
    fn a_failure_after_the_first_file_puts_that_one_back() {
        let folder = tempfile::tempdir().unwrap();
        let staged = ["a", "b"].map(|name| {
            let path = folder.path().join(name);
            fs::write(&path, "old").unwrap();
            staged(path)
        });
        fs::remove_file(&staged[1].path).unwrap();
        fs::create_dir(&staged[1].path).unwrap();
        assert!(matches!(replace_all(staged.into()), Err(WriteError::Unwritable { .. })));
        assert_eq!(fs::read_to_string(folder.path().join("a")).unwrap(), "old");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
    }
}
