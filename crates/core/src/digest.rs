//! A hash that is wide enough to stand for what it was taken of.

use std::hash::{Hash, Hasher};

use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

/// A text of this many bytes is hashed where it is, since copying it would take longer.
const LONG: usize = 256;

/// A digest may differ between builds and machines, so it only decides whether work can be saved.
pub fn digest(value: &impl Hash) -> u128 {
    let mut bytes = Bytes(Vec::with_capacity(1 << 12));
    value.hash(&mut bytes);
    xxh3_128(&bytes.0)
}

/// Hashing many small writes at once is quicker than taking each as it comes.
struct Bytes(Vec<u8>);

impl Hasher for Bytes {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        match bytes.len() {
            ..LONG => self.0.extend_from_slice(bytes),
            _ => self.0.extend_from_slice(&xxh3_128(bytes).to_le_bytes()),
        }
    }

    fn finish(&self) -> u64 {
        xxh3_64(&self.0)
    }
}
