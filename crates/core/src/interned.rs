//! One copy of each short text. A million columns have few names and fewer types.

use std::cell::RefCell;
use std::fmt;
use std::sync::Arc;

use rustc_hash::FxHashSet;
use serde::de::{Deserialize, Deserializer, Visitor};

/// A thread forgets its texts at this many, so that a server does not keep them for ever.
const MOST: usize = 1 << 16;

fn interned(text: &str) -> Arc<str> {
    thread_local!(static KNOWN: RefCell<FxHashSet<Arc<str>>> = RefCell::default());
    KNOWN.with_borrow_mut(|known| {
        known.get(text).cloned().unwrap_or_else(|| {
            if known.len() >= MOST {
                known.clear();
            }
            let new = Arc::from(text);
            known.insert(Arc::clone(&new));
            new
        })
    })
}

/// A text that is interned as it is read.
pub struct Interned(pub Arc<str>);

impl<'de> Deserialize<'de> for Interned {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Text;

        impl Visitor<'_> for Text {
            type Value = Interned;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a string")
            }

            fn visit_str<E>(self, text: &str) -> Result<Interned, E> {
                Ok(Interned(interned(text)))
            }
        }

        deserializer.deserialize_str(Text)
    }
}
