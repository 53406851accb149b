//! Tolerance for the ways in which dbt's versions and engines write the same thing.

use std::fmt;
use std::marker::PhantomData;

use lineage_core::{ArcStr, ThinVec};
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// Reads null as the default.
pub(super) fn nullable<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de> + Default,
{
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}

/// Reads null and the default as nothing, which takes little room.
pub(super) fn unless_empty<'de, D, T>(deserializer: D) -> Result<Option<Box<T>>, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de> + Default + PartialEq,
{
    Ok(Option::deserialize(deserializer)?.filter(|it| *it != T::default()).map(Box::new))
}

/// Reads [`scalars`].
pub(super) fn texts<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<ThinVec<String>, D::Error> {
    Value::deserialize(deserializer).map(|it| scalars(&it).into())
}

/// dbt keeps a file's line ends, and those may be carriage returns.
pub(super) fn code<'de, D, T>(deserializer: D) -> Result<Option<T>, D::Error>
where
    D: Deserializer<'de>,
    T: From<String>,
{
    Ok(Option::deserialize(deserializer)?.map(|it| lineage_core::text::with_line_feeds(it).into()))
}

/// Reads an object's members in the order written, and null as none.
pub(super) fn members<'de, D, K, T>(deserializer: D) -> Result<Vec<(K, T)>, D::Error>
where
    D: Deserializer<'de>,
    K: Deserialize<'de>,
    T: Deserialize<'de>,
{
    struct Members<K, T>(PhantomData<(K, T)>);

    impl<'de, K: Deserialize<'de>, T: Deserialize<'de>> Visitor<'de> for Members<K, T> {
        type Value = Vec<(K, T)>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("an object")
        }

        fn visit_unit<E>(self) -> Result<Self::Value, E> {
            Ok(Vec::new())
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
            let mut members = Vec::new();
            while let Some(member) = map.next_entry()? {
                members.push(member);
            }
            members.shrink_to_fit();
            Ok(members)
        }
    }

    deserializer.deserialize_any(Members(PhantomData))
}

/// A string that is not blank, or a number as text.
pub(crate) fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) if !text.trim().is_empty() => Some(text.trim().into()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

/// The items of a list, or none if the value is no list.
pub(crate) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// One scalar, or a list of them.
pub(crate) fn scalars(value: &Value) -> Vec<String> {
    match value {
        Value::Array(items) => items.iter().filter_map(scalar).collect(),
        one => scalar(one).into_iter().collect(),
    }
}

/// Shares the text, unless it has white space to trim.
pub(crate) fn trimmed(text: Option<&ArcStr>) -> Option<ArcStr> {
    let (text, trimmed) = text.map(|it| (it, it.trim())).filter(|it| !it.1.is_empty())?;
    Some(if trimmed.len() == text.len() { text.clone() } else { trimmed.into() })
}
