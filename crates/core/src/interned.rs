//! One copy of each short text. A million columns have few names and fewer types.

use std::borrow::Borrow;
use std::cell::RefCell;
use std::fmt;
use std::hash::Hash;

use rustc_hash::FxHashSet;
use serde::de::{Deserialize, Deserializer, Visitor};

use crate::ArcStr;

const MOST_TEXTS: usize = 1 << 16;

/// Shared values. It forgets them when it is full, so that a server does not keep them for ever.
pub struct Pool<T> {
    known: FxHashSet<T>,
    capacity: usize,
}

impl<T: Clone + Eq + Hash> Pool<T> {
    pub fn new(capacity: usize) -> Self {
        Self { known: FxHashSet::default(), capacity }
    }

    pub fn get<Q: Eq + Hash + ?Sized>(&self, value: &Q) -> Option<T>
    where
        T: Borrow<Q>,
    {
        self.known.get(value).cloned()
    }

    pub fn add(&mut self, value: T) -> T {
        if self.known.len() >= self.capacity {
            self.known.clear();
        }
        self.known.insert(value.clone());
        value
    }
}

fn interned(text: &str) -> ArcStr {
    thread_local!(static KNOWN: RefCell<Pool<ArcStr>> = Pool::new(MOST_TEXTS).into());
    KNOWN.with_borrow_mut(|pool| pool.get(text).unwrap_or_else(|| pool.add(text.into())))
}

/// A text that is interned as it is read.
pub struct Interned(pub ArcStr);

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

pub(crate) fn text<'de, D: Deserializer<'de>>(deserializer: D) -> Result<ArcStr, D::Error> {
    Ok(Interned::deserialize(deserializer)?.0)
}

pub(crate) fn optional_text<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<ArcStr>, D::Error> {
    Ok(Option::<Interned>::deserialize(deserializer)?.map(|it| it.0))
}
