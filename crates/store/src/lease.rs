//! Keeps a prune from removing a snapshot while it is being read.
//!
//! A reader shares a lock on the commit file. Writers never ask for it, and a prune never waits for it.

use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;

#[derive(Debug)]
pub(crate) struct Lease(File);

impl Lease {
    /// Where files cannot be locked, it protects nothing, and reading goes on all the same.
    pub fn for_reading(commit: &Path) -> io::Result<Self> {
        let file = File::open(commit)?;
        let _ = file.lock_shared();
        Ok(Self(file))
    }

    /// Nothing, while someone reads it.
    pub fn for_removal(commit: &Path) -> io::Result<Option<Self>> {
        // NFS gives this lock only to one who may write.
        let file = File::options().write(true).open(commit).or_else(|_| File::open(commit))?;
        let is_read = matches!(file.try_lock(), Err(TryLockError::WouldBlock));
        Ok((!is_read).then_some(Self(file)))
    }

    /// If this fails, the commit only stays until later.
    pub fn end(&self) {
        let _ = self.0.unlock();
    }
}
