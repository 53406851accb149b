//! Structs that keep the keys which they have no field for.
//!
//! `#[serde(flatten)]` would copy every value first, and most of a manifest is known to be
//! irrelevant. Here such a value is skipped where it stands.

use std::borrow::Cow;
use std::fmt;

use lineage_core::ThinVec;
use serde::de::{DeserializeSeed, IgnoredAny, IntoDeserializer, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, forward_to_deserialize_any};

use super::AnyJson;

/// The members that are neither read nor known to be irrelevant, less those that are null.
pub(crate) type Others = ThinVec<(String, AnyJson)>;

/// For a struct with `#[serde(remote = "Self")]` and a skipped field `others`.
macro_rules! keep_others {
    ($name:ident, $is_irrelevant:path) => {
        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(inner: D) -> Result<Self, D::Error> {
                let mut others = Others::new();
                let sieve = super::open::Sieve::new(inner, $is_irrelevant, &mut others);
                let mut known = Self::deserialize(sieve)?;
                known.others = others;
                Ok(known)
            }
        }
    };
}

pub(super) use keep_others;

/// Wraps in turn the deserializer, the struct's visitor and the object's members.
pub(super) struct Sieve<'o, T> {
    inner: T,
    fields: &'static [&'static str],
    is_irrelevant: fn(&str) -> bool,
    others: &'o mut Others,
}

impl<'o, T> Sieve<'o, T> {
    pub fn new(inner: T, is_irrelevant: fn(&str) -> bool, others: &'o mut Others) -> Self {
        Self { inner, fields: &[], is_irrelevant, others }
    }

    fn around<U>(self, inner: U) -> (T, Sieve<'o, U>) {
        let Self { inner: outer, fields, is_irrelevant, others } = self;
        (outer, Sieve { inner, fields, is_irrelevant, others })
    }
}

impl<'de, D: Deserializer<'de>> Deserializer<'de> for Sieve<'_, D> {
    type Error = D::Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
        let (deserializer, visitor) = self.around(visitor);
        deserializer.deserialize_map(visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, D::Error> {
        Self { fields, ..self }.deserialize_any(visitor)
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
        unit_struct newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}

impl<'de, V: Visitor<'de>> Visitor<'de> for Sieve<'_, V> {
    type Value = V::Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<V::Value, A::Error> {
        let (visitor, map) = self.around(map);
        visitor.visit_map(map)
    }
}

#[derive(Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'de, A: MapAccess<'de>> MapAccess<'de> for Sieve<'_, A> {
    type Error = A::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, A::Error> {
        while let Some(Key(key)) = self.inner.next_key()? {
            if (self.is_irrelevant)(&key) {
                self.inner.next_value::<IgnoredAny>()?;
            } else if self.fields.contains(&&*key) {
                return seed.deserialize(key.into_deserializer()).map(Some);
            } else if let Some(value) = self.inner.next_value()? {
                self.others.push((key.into_owned(), value));
            }
        }
        Ok(None)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, A::Error> {
        self.inner.next_value_seed(seed)
    }
}
