//! What `lineage.toml` says is read by objects that nothing defines, and by jobs that are hidden.

use std::collections::BTreeMap;

use lineage_core::TableName;
use lineage_graph::{Graph, Place};

use crate::keep::{Wildcard, places_of};

/// Starts a pattern that is of accounts, and not of objects.
const USER: &str = "user:";

#[derive(Default)]
pub(crate) struct Stated {
    objects: Vec<(Wildcard, Vec<Place>)>,
    users: Vec<(Wildcard, Vec<Place>)>,
    /// Entries that match nothing. A statement with one clears no doubt.
    pub unmatched: Vec<String>,
}

impl Stated {
    pub fn new(graph: &Graph, reads: &BTreeMap<String, Vec<String>>) -> Self {
        let mut stated = Self::default();
        for (pattern, entries) in reads {
            let places: Vec<Vec<Place>> = entries.iter().map(|it| places_of(graph, it)).collect();
            let unmatched = entries.iter().zip(&places).filter(|(_, it)| it.is_empty());
            stated.unmatched.extend(unmatched.map(|(entry, _)| entry.clone()));
            if places.iter().all(|it| !it.is_empty()) {
                let (list, pattern) = match pattern.strip_prefix(USER) {
                    Some(user) => (&mut stated.users, user),
                    None => (&mut stated.objects, &**pattern),
                };
                list.push((Wildcard::new(pattern), places.concat()));
            }
        }
        stated
    }

    /// A pattern may leave out the database, or the schema too.
    pub fn of_object(&self, name: &TableName) -> Option<Vec<Place>> {
        let parts = name.parts();
        let tails = || (0..parts.len()).map(|start| parts[start..].join("."));
        all_that_match(&self.objects, |pattern| tails().any(|it| pattern.matches(&it)))
    }

    pub fn of_user(&self, user: &str) -> Option<Vec<Place>> {
        all_that_match(&self.users, |pattern| pattern.matches(user))
    }
}

fn all_that_match(
    statements: &[(Wildcard, Vec<Place>)],
    is_match: impl Fn(&Wildcard) -> bool,
) -> Option<Vec<Place>> {
    let mut found = statements.iter().filter(|(pattern, _)| is_match(pattern)).peekable();
    found.peek().is_some().then(|| found.flat_map(|(_, places)| places).copied().collect())
}
