//! What an ingest worked out, for the next one and for `diff`. It stays on disk, since it is nearly
//! as large as the graph.
//!
//! Each answer is a block of a cache file, and the last block lists their keys.

use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};
use std::sync::{Mutex, PoisonError};

use rustc_hash::FxHashMap;

use crate::Store;
use crate::cache::{BUFFER_BYTES, BlockSum, Cache};
use crate::folder::Folder;

pub(crate) const FILE: &str = "resolved";

fn cache(folder: &Folder) -> Cache {
    Cache::new(folder, FILE, &())
}

impl Store {
    /// Gives a function from a key to the answer that the last ingest kept under it.
    pub fn last_resolved(&self) -> impl Fn(u128) -> Option<Vec<u8>> + Sync + use<> {
        let mut blocks = cache(&self.folder).open();
        let keys = blocks.as_mut().and_then(|it| it.last()).unwrap_or_default();
        let keys = keys.as_chunks().0.iter().copied().map(u128::from_le_bytes);
        let (numbers, blocks) = (FxHashMap::from_iter(keys.zip(0..)), blocks.map(Mutex::new));
        move |key| {
            let number = *numbers.get(&key)?;
            blocks.as_ref()?.lock().unwrap_or_else(PoisonError::into_inner).get(number)
        }
    }
}

/// An ingest's answers. They are in a file with no name until they are kept.
pub struct Answers {
    cache: Cache,
    /// It is absent once a write has failed.
    added: Mutex<Option<Added>>,
}

struct Added {
    file: BufWriter<File>,
    sums: Vec<BlockSum>,
    keys: Vec<u8>,
}

impl Answers {
    pub(crate) fn new(folder: &Folder) -> Self {
        let added = tempfile::tempfile_in(folder.root()).ok().map(|file| Added {
            file: BufWriter::with_capacity(BUFFER_BYTES, file),
            sums: Vec::new(),
            keys: Vec::new(),
        });
        Self { cache: cache(folder), added: added.into() }
    }

    pub fn add(&self, key: u128, answer: &[u8]) {
        let mut added = self.added.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(Added { file, sums, keys }) = &mut *added else { return };
        sums.push(self.cache.sum_of(sums.len(), answer));
        keys.extend(key.to_le_bytes());
        if file.write_all(answer).is_err() {
            *added = None;
        }
    }

    /// Replaces the last ingest's answers.
    pub fn keep(self) {
        let Ok(Some(Added { file, mut sums, keys })) = self.added.into_inner() else { return };
        sums.push(self.cache.sum_of(sums.len(), &keys));
        self.cache.write(&sums, |target| {
            let mut answers = file.into_inner()?;
            answers.rewind()?;
            io::copy(&mut answers, target)?;
            target.write_all(&keys)
        });
    }
}
