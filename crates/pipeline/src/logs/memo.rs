//! Remembers results by a hash of what they came from. It forgets, to stay within a fixed size.

use std::sync::{Mutex, MutexGuard, PoisonError};

use rustc_hash::FxHashMap;

const SHARDS: usize = 64;
const MOST_IN_SHARD: usize = 28_000;
const MOST_RECENT: usize = 56_000;

pub(super) struct Memo<V> {
    shards: Vec<Shelf<V>>,
    /// One for each thread, since taking a lock that another core had last is slow.
    recent: Vec<Shelf<V>>,
}

/// No two share a line of the processor's cache.
#[repr(align(128))]
struct Shelf<V>(Mutex<FxHashMap<u128, V>>);

impl<V> Default for Memo<V> {
    fn default() -> Self {
        let shelves = |count| (0..count).map(|_| Shelf(Mutex::default())).collect();
        Self { shards: shelves(SHARDS), recent: shelves(rayon::current_num_threads()) }
    }
}

impl<V: Copy> Memo<V> {
    pub fn get(&self, key: u128, make: impl FnOnce() -> V) -> V {
        self.get_noting(key, make, |_| ())
    }

    /// Two threads may make a value at once, but `note` is told of it once.
    pub fn get_noting(&self, key: u128, make: impl FnOnce() -> V, note: impl FnOnce(V)) -> V {
        let own = &self.recent[rayon::current_thread_index().unwrap_or(0) % self.recent.len()];
        let shard = &self.shards[(key >> 64) as usize % SHARDS];
        own.get(key, MOST_RECENT, || shard.get(key, MOST_IN_SHARD, make, note), |_| ())
    }
}

impl<V: Copy> Shelf<V> {
    fn get(&self, key: u128, most: usize, make: impl FnOnce() -> V, note: impl FnOnce(V)) -> V {
        if let Some(&value) = self.lock().get(&key) {
            return value;
        }
        let value = make();
        let mut values = self.lock();
        if values.len() >= most {
            values.clear();
        }
        if values.insert(key, value).is_none() {
            note(value);
        }
        value
    }

    fn lock(&self) -> MutexGuard<'_, FxHashMap<u128, V>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
