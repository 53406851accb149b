use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Dialect;

/// One part of a dotted name, as it was written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NamePart<'a> {
    /// What is between the quotes, where a quote is still doubled.
    pub text: &'a str,
    /// The one that closes it.
    pub quote: Option<char>,
}

impl<'a> NamePart<'a> {
    /// The parts of a name such as `db."my.schema".t`. Only double quotes, backticks or square brackets that
    /// enclose a whole part count as quotes, so `a"b.c` has the parts `a"b` and `c`.
    pub fn split(name: &'a str) -> impl Iterator<Item = Self> {
        let mut unread = Some(name);
        std::iter::from_fn(move || {
            let name = unread?;
            let quoted = Self::enclosed(name, &['"', '`', '['])
                .filter(|(_, rest)| rest.is_empty() || rest.starts_with('.'));
            let (part, rest) = quoted.unwrap_or_else(|| {
                let (text, rest) = name.split_at(name.find('.').unwrap_or(name.len()));
                (Self { text, quote: None }, rest)
            });
            unread = rest.strip_prefix('.');
            Some(part)
        })
    }

    /// If `text` starts with one of these ASCII quotes: what it encloses, and what follows.
    pub fn enclosed(text: &'a str, quotes: &[char]) -> Option<(Self, &'a str)> {
        let quote = text.chars().next().filter(|first| quotes.contains(first))?;
        let quote = if quote == '[' { ']' } else { quote };
        let mut rest = text.get(1..)?.split_once(quote)?.1;
        while let Some(after_doubled) = rest.strip_prefix(quote) {
            rest = after_doubled.split_once(quote)?.1;
        }
        Some((Self { text: &text[1..text.len() - rest.len() - 1], quote: Some(quote) }, rest))
    }

    pub fn unescaped(self) -> Cow<'a, str> {
        match self.quote.filter(|&quote| self.text.contains(quote)).map(String::from) {
            Some(quote) => self.text.replace(&quote.repeat(2), &quote).into(),
            None => self.text.into(),
        }
    }
}

/// A table's physical name, unquoted: up to a database, a schema and the table itself.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(from = "Vec<String>")]
pub struct TableName(Arc<[String]>);

impl From<Vec<String>> for TableName {
    /// A BigQuery project may have a domain, as in `example.com:shop`. Its dots divide no parts.
    fn from(mut parts: Vec<String>) -> Self {
        if let [_, .., project, _, _] = &parts[..]
            && project.contains(':')
        {
            let project = Vec::from_iter(parts.drain(..parts.len() - 2)).join(".");
            parts.insert(0, project);
        }
        Self(parts.into())
    }
}

impl TableName {
    /// Empty parts, such as a database that the engine does not have, are left out.
    pub fn new(parts: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Vec::from_iter(parts.into_iter().map(Into::into).filter(|part| !part.is_empty())).into()
    }

    pub fn parts(&self) -> &[String] {
        &self.0
    }

    /// Writes the name as SQL, with each part quoted.
    pub fn quoted(&self, dialect: Dialect) -> String {
        self.0.iter().map(|part| dialect.quote(part)).collect::<Vec<_>>().join(".")
    }

    /// The parts joined by dots, with double quotes around any that has a dot or a quote.
    pub fn dotted(&self) -> String {
        let part = |part: &String| match part.contains(['.', '"', '`', '[']) {
            true => Dialect::Postgres.quote(part),
            false => part.clone(),
        };
        self.0.iter().map(part).collect::<Vec<_>>().join(".")
    }

    /// The reverse of [`Self::dotted`].
    pub fn from_dotted(text: &str) -> Self {
        Self::new(NamePart::split(text).map(NamePart::unescaped))
    }

    pub fn to_lowercase(&self) -> Self {
        Self(self.0.iter().map(|part| part.to_lowercase()).collect())
    }

    pub fn database(&self) -> Option<&str> {
        self.0.iter().rev().nth(2).map(String::as_str)
    }

    /// The database and the schema, which are all the parts but the last.
    pub fn qualifiers(&self) -> &[String] {
        &self.0[..self.0.len().saturating_sub(1)]
    }

    /// The table's own name, which is the last part.
    pub fn table(&self) -> &str {
        self.0.last().map_or("", String::as_str)
    }

    /// Whether the parts that both names have are equal, ignoring case: `s.t` may be `d.s.t`.
    pub fn may_be(&self, other: &Self) -> bool {
        self.pairs(other).all(|(ours, theirs)| crate::text::eq_ignore_case(ours, theirs))
    }

    /// Like [`Self::may_be`], but letter case counts.
    pub fn is_spelled_like(&self, other: &Self) -> bool {
        self.pairs(other).all(|(ours, theirs)| ours == theirs)
    }

    pub fn is_in_system_schema(&self, dialect: Dialect) -> bool {
        let name = self.to_lowercase();
        let Some(schema) = name.qualifiers().last() else { return false };
        schema == "information_schema"
            || (dialect.traits().is_system_schema)(name.database().unwrap_or_default(), schema)
    }

    fn pairs<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = (&'a String, &'a String)> {
        self.0.iter().rev().zip(other.0.iter().rev())
    }
}

impl fmt::Display for TableName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.join("."))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dotted_name_keeps_its_parts() {
        let name = TableName::new(["example.com:p", "say \"hi\"", "`t`"]);
        assert_eq!(TableName::from_dotted(&name.dotted()), name);
    }

    #[test]
    fn quotes_count_only_around_a_whole_part() {
        for (text, parts) in [
            (r#"db."my.schema".`t.1`"#, &["db", "my.schema", "t.1"][..]),
            (r#""a"".b".`c``d`.`e"f`"#, &["a\".b", "c`d", "e\"f"]),
            (r#"a"b.c`d.e"#, &["a\"b", "c`d", "e"]),
            (r#""a"b."open.é"#, &["\"a\"b", "\"open", "é"]),
            (r#"db.."""#, &["db", "", ""]),
            ("", &[""]),
        ] {
            assert_eq!(Vec::from_iter(NamePart::split(text).map(NamePart::unescaped)), parts);
        }
    }

    #[test]
    fn a_shorter_name_may_be_a_longer_one() {
        let full = TableName::new(["db", "Sales", "orders"]);
        assert!(TableName::new(["sales", "ORDERS"]).may_be(&full));
        assert!(!TableName::new(["sales", "ORDERS"]).is_spelled_like(&full));
        assert!(!TableName::new(["other", "orders"]).may_be(&full));
    }
}
