//! The lock that makes writers take turns.
//!
//! It is a file in the store, so the first writer has to make the folder before it knows whether it
//! will publish anything. If it does not, the lock takes the folder away again.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use crate::StoreError;
use crate::folder::Folder;

/// Each retry means that another first writer gave up, so this is never reached in ordinary use.
const ATTEMPTS: usize = 1000;

#[derive(Debug)]
pub(crate) struct WriteLock {
    file: File,
    folder: Folder,
    /// The folders that did not exist before, innermost first.
    made: Vec<PathBuf>,
}

impl WriteLock {
    /// Waits for the writer before it.
    pub fn acquire(folder: &Folder) -> Result<Self, StoreError> {
        let path = folder.lock();
        let mut made = Vec::new();
        let mut failure = io::Error::other("other writers keep removing it");
        for _ in 0..ATTEMPTS {
            let missing = missing_folders(folder.root());
            if missing.len() > made.len() {
                made = missing;
            }
            match create_private(folder.root()).and_then(|()| lock_file(&path)) {
                Ok(Some(file)) => return Ok(Self { file, folder: folder.clone(), made }),
                Ok(None) => {}
                Err(error) => {
                    let folder_vanished =
                        matches!(error.kind(), ErrorKind::NotFound | ErrorKind::AlreadyExists);
                    failure = error;
                    if !folder_vanished {
                        break;
                    }
                }
            }
        }
        remove_if_empty(&made);
        Err(StoreError::writing(&path)(failure))
    }
}

impl Drop for WriteLock {
    fn drop(&mut self) {
        if !self.folder.snapshot_ids().is_ok_and(|ids| ids.is_empty()) {
            return;
        }
        remove_if_empty(&[self.folder.data(), self.folder.commits()]);
        if self.folder.data().exists() || self.folder.commits().exists() {
            // A killed writer left files, and the lock is what marks them as a store's.
            return;
        }
        let _ = fs::remove_file(self.folder.gitignore());
        if fs::remove_file(self.folder.lock()).is_ok() {
            // Tells those who wait on this file that it is no longer the store's lock.
            let _ = self.file.metadata().and_then(|now| self.file.set_len(now.len() + 1));
        }
        remove_if_empty(&self.made);
    }
}

/// A store has people's names and all the SQL. A folder that exists already is left as it is.
fn create_private(root: &Path) -> io::Result<()> {
    root.parent().map_or(Ok(()), fs::create_dir_all)?;
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(root)
}

/// `None` if the file was withdrawn while we waited, which makes it longer than its successor.
fn lock_file(path: &Path) -> io::Result<Option<File>> {
    let file = File::options().write(true).create(true).truncate(false).open(path)?;
    file.lock()?;
    Ok((file.metadata()?.len() == path.metadata()?.len()).then_some(file))
}

fn missing_folders(path: &Path) -> Vec<PathBuf> {
    let is_missing = |folder: &&Path| !folder.as_os_str().is_empty() && !folder.exists();
    path.ancestors().take_while(is_missing).map(Into::into).collect()
}

fn remove_if_empty(folders: &[PathBuf]) {
    for folder in folders {
        let _ = fs::remove_dir(folder);
    }
}
