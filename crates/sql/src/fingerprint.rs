//! Fingerprints of what a query means, by which two versions of it are compared.
//!
//! Equal fingerprints mean equal results over the same tables. The reverse does not hold. They are
//! compared within one process, and never stored.

use std::hash::{DefaultHasher, Hash, Hasher};

use lineage_core::TableName;

use crate::Name;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Fingerprint {
    /// It also says which table of a join, and which rows of an aggregate, are meant. So it tells
    /// more apart, and is worth comparing only where the rows are the same.
    pub strict: u64,
    pub loose: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fingerprints {
    pub rows: Fingerprint,
    /// In order.
    pub columns: Vec<(Name, Fingerprint)>,
    /// Only the text as a whole could be fingerprinted, so any edit changes every one.
    pub is_coarse: bool,
    /// How many of its diagnostics leave something unknown.
    pub gaps: usize,
}

/// What is the same in both versions, whatever it is called in this one.
pub trait Identities {
    /// The key is the catalog's, if it knows the table.
    fn table(&self, key: Option<usize>, name: &TableName) -> String;
    fn column(&self, key: usize, name: &Name) -> Name;
    /// A string, or a name that is neither a table's nor a column's.
    fn text(&self, text: &str) -> String;
}

/// Nothing is renamed, so everything is what it is called.
pub struct Unchanged;

impl Identities for Unchanged {
    fn table(&self, key: Option<usize>, name: &TableName) -> String {
        key.map_or_else(|| name.to_string(), |it| it.to_string())
    }

    fn column(&self, _: usize, name: &Name) -> Name {
        name.clone()
    }

    fn text(&self, text: &str) -> String {
        text.into()
    }
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

impl Fingerprint {
    pub fn of(value: impl Hash) -> Self {
        let both = hash(value);
        Self { strict: both, loose: both }
    }

    pub fn then(self, next: Self) -> Self {
        Self { strict: hash((self.strict, next.strict)), loose: hash((self.loose, next.loose)) }
    }

    pub(crate) fn and(self, value: impl Hash) -> Self {
        self.then(Self::of(value))
    }

    pub(crate) fn field(self, name: &Name) -> Self {
        self.and(name.as_str().to_lowercase())
    }

    pub(crate) fn within(self, place: impl Hash) -> Self {
        Self { strict: hash((self.strict, place)), ..self }
    }

    /// A single part keeps its own fingerprint.
    pub(crate) fn from_all(parts: impl IntoIterator<Item = Self>) -> Self {
        match &Vec::from_iter(parts)[..] {
            [only] => *only,
            // The count keeps `(a + b) * 2` apart from `a + b * 2`.
            parts => parts.iter().copied().fold(Self::of(parts.len()), Self::then),
        }
    }

    pub(crate) fn from_set(parts: impl IntoIterator<Item = Self>) -> Self {
        let (mut strict, mut loose): (Vec<u64>, Vec<u64>) =
            parts.into_iter().map(|it| (it.strict, it.loose)).unzip();
        for side in [&mut strict, &mut loose] {
            side.sort_unstable();
            side.dedup();
        }
        Self { strict: hash(strict), loose: hash(loose) }
    }

    /// Covers two values that are put together, if fingerprints are being taken.
    pub(crate) fn either(first: Option<Self>, second: Option<Self>) -> Option<Self> {
        let both = || Self::from_all([first, second].map(|it| it.unwrap_or(Self::of(()))));
        first.or(second).map(|_| both())
    }
}
