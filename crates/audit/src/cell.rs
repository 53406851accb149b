//! One value of a row, whichever kind of file it is from.

use std::borrow::Cow;

use serde_json::Value;

use crate::time;

#[derive(Clone, Debug, Default)]
pub(crate) enum Cell<'a> {
    #[default]
    Null,
    Text(Cow<'a, str>),
    /// Microseconds since 1970.
    Time(i64),
    Json(Cow<'a, Value>),
}

impl<'a> Cell<'a> {
    pub fn of_json(value: &'a Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::String(text) => Self::Text(text.into()),
            other => Self::Json(Cow::Borrowed(other)),
        }
    }

    pub fn is_null(&self) -> bool {
        match self {
            Self::Text(text) => is_blank(text),
            other => matches!(other, Self::Null),
        }
    }

    /// Gives the text as it was written, which is empty for null.
    pub fn raw_text(self) -> Cow<'a, str> {
        match self {
            _ if self.is_null() => "".into(),
            Self::Null => "".into(),
            Self::Text(text) => text,
            Self::Time(micros) => micros.to_string().into(),
            Self::Json(value) => value.to_string().into(),
        }
    }

    /// Gives the text without the spaces around it.
    #[inline]
    pub fn text(self) -> Cow<'a, str> {
        match self {
            Self::Null => "".into(),
            Self::Text(text) if is_plainly_filled(&text) => text,
            other => other.trimmed(),
        }
    }

    fn trimmed(self) -> Cow<'a, str> {
        match self.raw_text() {
            Cow::Borrowed(text) => text.trim().into(),
            Cow::Owned(text) => text.trim().to_owned().into(),
        }
    }

    pub fn micros(self) -> Result<i64, &'static str> {
        match self {
            Self::Time(micros) => Ok(micros),
            _ if self.is_null() => Err("it has no timestamp"),
            other => time::parse(&other.text()),
        }
    }

    /// Text is read as JSON, as warehouses export arrays and objects.
    pub fn json(self) -> Result<Cow<'a, Value>, serde_json::Error> {
        Ok(match self {
            Self::Json(value) => value,
            _ if self.is_null() => Cow::Owned(Value::Null),
            other => Cow::Owned(serde_json::from_str(&other.text())?),
        })
    }

    /// What lies along a path within it.
    pub fn descend(self, path: &[&str]) -> Self {
        let Some((name, rest)) = path.split_first() else { return self };
        match self.json() {
            Ok(Cow::Borrowed(value)) => Self::of_json(member(value, name)).descend(rest),
            Ok(Cow::Owned(value)) => Cell::of_json(member(&value, name)).descend(rest).into_owned(),
            Err(_) => Self::Null,
        }
    }

    pub fn into_owned(self) -> Cell<'static> {
        match self {
            Self::Null => Cell::Null,
            Self::Text(text) => Cell::Text(text.into_owned().into()),
            Self::Time(micros) => Cell::Time(micros),
            Self::Json(value) => Cell::Json(Cow::Owned(value.into_owned())),
        }
    }
}

/// Whether the text has no padding, and is longer than any spelling of null.
fn is_plainly_filled(text: &str) -> bool {
    matches!(text.as_bytes(), [b'!'..=b'~', _, _, _, .., b'!'..=b'~'])
}

/// Whether the text is empty, or is one of the ways in which CSV spells null.
fn is_blank(text: &str) -> bool {
    !is_plainly_filled(text) && matches!(text.trim(), "" | r"\N" | r"\\N" | "NULL" | "null")
}

/// Names are compared by their letters and digits alone: `userName` is `USER_NAME` and `User name`.
pub(crate) fn letters(name: &str) -> impl Iterator<Item = u8> {
    name.bytes().filter(u8::is_ascii_alphanumeric).map(|byte| byte.to_ascii_lowercase())
}

pub(crate) fn same_name(a: &str, b: &str) -> bool {
    letters(a).eq(letters(b))
}

/// Gives an object's member however its name is spelled, or null if there is none.
pub(crate) fn member<'v>(value: &'v Value, name: &str) -> &'v Value {
    let respelled = || value.as_object()?.iter().find(|(key, _)| same_name(key, name));
    value.get(name).or_else(|| Some(respelled()?.1)).unwrap_or(&Value::Null)
}

/// What lies along a dotted path.
pub(crate) fn at<'v>(value: &'v Value, path: &str) -> &'v Value {
    if value.is_null() { value } else { path.split('.').fold(value, member) }
}

/// Gives the text at a dotted path, which is empty if the value there is not text.
pub(crate) fn text_at<'v>(value: &'v Value, path: &str) -> &'v str {
    at(value, path).as_str().unwrap_or_default()
}

pub(crate) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The items of a list that are text.
pub(crate) fn strings(list: &Value) -> impl Iterator<Item = &str> {
    items(list).iter().filter_map(Value::as_str)
}

pub(crate) fn is_true(value: &Value) -> bool {
    *value == true || value.as_str().is_some_and(|word| word.eq_ignore_ascii_case("true"))
}

/// Reads labels, which may be an object or a list of keys and values.
pub(crate) fn pairs(value: &Value) -> Vec<(&str, &str)> {
    let members = value.as_object().into_iter().flatten();
    let members = members.map(|(key, value)| (key.as_str(), value.as_str().unwrap_or_default()));
    let listed = items(value).iter().map(|item| (text_at(item, "key"), text_at(item, "value")));
    members.chain(listed).collect()
}
