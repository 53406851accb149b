//! Follows a key inside JSON, VARIANT, SUPER or a map, through the columns that hold a parent of it.

use std::collections::BTreeSet;

use itertools::Itertools;
use lineage_core::{
    ColumnId, Edge, KeyFlow, NodeId, Role, joined_key, key_within, text, typed_key,
};

use crate::{ColumnUse, Graph, QueryError};

/// A key that grows past this, as round a cycle, stands for all that is below it.
const DEEPEST_KEY: usize = 32;
const MOST_LISTED: usize = 20;
/// How the names of the types of numbers, times and truth values start.
const WITHOUT_KEYS: &str =
    "int bigint smallint tinyint hugeint num bignum dec float double real bool date time";

/// A dotted key inside a column. With no key, it is the column.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub column: ColumnId,
    pub key: String,
}

/// An edge as it bears on one key.
#[derive(Clone, Debug)]
pub struct KeyUse<'a> {
    pub used: ColumnUse<'a>,
    /// The key at the far end, or nothing if all of that is concerned.
    pub far_key: String,
    /// It takes a value that has the key, and may not read the key at all.
    pub takes_parent: bool,
}

impl<'a> Graph<'a> {
    /// What `-c` names: the columns and struct fields, and the keys inside others.
    pub fn find_columns_and_keys(
        &self,
        nodes: &[NodeId],
        names: &[String],
    ) -> Result<(Vec<ColumnId>, Vec<Key>), QueryError> {
        if let Ok(columns) = self.find_columns(nodes, names) {
            return Ok((columns, Vec::new()));
        }
        let (mut columns, mut keys) = (BTreeSet::new(), BTreeSet::new());
        for name in names {
            let (path, find) = (typed_key(name), |it: &str| self.find_columns(nodes, &[it.into()]));
            let error = match find(name).or_else(|error| find(&path).map_err(|_| error)) {
                Ok(found) => {
                    columns.extend(found);
                    continue;
                }
                Err(error) => error,
            };
            let holder = path
                .rmatch_indices('.')
                .find_map(|(dot, _)| Some((find(&path[..dot]).ok()?, &path[dot + 1..])));
            let (mut holders, key) =
                holder.filter(|(_, key)| !key.is_empty()).ok_or_else(|| error.clone())?;
            holders.retain(|&it| self.may_have_keys(it));
            if holders.is_empty() {
                return Err(error);
            }
            keys.extend(holders.into_iter().map(|column| Key { column, key: key.into() }));
        }
        Ok((columns.into_iter().collect(), keys.into_iter().collect()))
    }

    /// A struct has the fields that it lists, and no others. A text may hold JSON.
    fn may_have_keys(&self, column: ColumnId) -> bool {
        let lineage = self.lineage();
        let name = lineage.column(column).data_type.as_deref().unwrap_or_default().to_lowercase();
        lineage.with_fields(column).skip(1).all(|it| lineage.column(it).inferred)
            && !WITHOUT_KEYS.split(' ').any(|it| name.starts_with(it))
    }

    /// The reads behind an edge, each with its key.
    fn reads_of(&self, edge: &'a Edge) -> Vec<(&'a str, &'a Edge)> {
        let all = self.lineage().key_edges_into(edge.to_node).iter();
        let own = all.filter(|it| (it.edge.from, it.edge.to_column) == (edge.from, edge.to_column));
        let own = Vec::from_iter(own.map(|it| (&*it.key, &it.edge)));
        if own.is_empty() { vec![("", edge)] } else { own }
    }

    fn reads_among(&self, edges: impl Iterator<Item = &'a Edge>) -> Vec<(&'a str, &'a Edge)> {
        let reads = edges.filter(|it| it.role != Role::Mentioned).flat_map(|it| self.reads_of(it));
        reads.unique_by(|(_, edge)| std::ptr::from_ref(*edge)).collect()
    }

    /// The key with the names of its column, and of the structs around that, before it.
    pub fn full_key(&self, column: ColumnId, key: &str) -> String {
        joined_key(&self.lineage().column_path(column), key)
    }

    /// The same place, from the innermost field on the way that the graph has.
    fn narrowed(&self, mut column: ColumnId, key: &str) -> Key {
        let mut parts = key.split('.').filter(|it| !it.is_empty()).take(DEEPEST_KEY).peekable();
        while let Some(field) = parts.peek().and_then(|it| self.field(column, it)) {
            (column, _) = (field, parts.next());
        }
        Key { column, key: parts.join(".") }
    }

    /// Every use that the key can bear on, one step downstream.
    pub fn uses_of_key(&self, Key { column, key }: &Key) -> Vec<KeyUse<'a>> {
        let own = self.full_key(*column, key);
        let edges = self.lineage().overlapping(*column).flat_map(|it| self.edges_from(it));
        let step = |(read, edge): (&str, &'a Edge)| {
            let (read, mut used) = (
                self.full_key(edge.from, read),
                ColumnUse { from: *column, ..ColumnUse::whole(edge) },
            );
            let rest = key_within(&own, &read).or(key_within(&read, &own).map(|_| ""))?;
            let mut far_key = String::new();
            match (edge.key_flow, edge.to_column) {
                _ if rest.is_empty() => {}
                (KeyFlow::Ignored, _) => return None,
                (KeyFlow::Kept, Some(to)) => {
                    let Key { column, key } = self.narrowed(to, rest);
                    (used.to, far_key) = (Some(column), key);
                }
                _ => return Some(KeyUse { used, far_key, takes_parent: true }),
            }
            Some(KeyUse { used, far_key, takes_parent: false })
        };
        self.reads_among(edges).into_iter().filter_map(step).collect()
    }

    /// The direct and indirect sources of a key, or of a column, one step upstream.
    pub fn sources_of_key(&self, Key { column, key }: &Key) -> Vec<KeyUse<'a>> {
        let (lineage, own) = (self.lineage(), self.full_key(*column, key));
        let edges = lineage.overlapping(*column).flat_map(|it| self.edges_to(it));
        let step = |(read, edge): (&str, &'a Edge)| {
            let written = lineage.column_path(edge.to_column?);
            let rest = key_within(&own, &written).or(key_within(&written, &own).map(|_| ""))?;
            let rest = if edge.key_flow == KeyFlow::Kept { rest } else { "" };
            let far = self.narrowed(edge.from, &joined_key(read, rest));
            let used = ColumnUse {
                from: far.column,
                to: edge.to_column.max(Some(*column)),
                ..ColumnUse::whole(edge)
            };
            Some(KeyUse { used, far_key: far.key, takes_parent: false })
        };
        self.reads_among(edges).into_iter().filter_map(step).collect()
    }

    /// The key itself, and then each place upstream that it is passed on from as it is.
    pub fn copies_upstream(&self, key: &Key) -> Vec<Key> {
        self.closure(key, |key| {
            let kept = self
                .sources_of_key(key)
                .into_iter()
                .filter(|it| it.used.edge.key_flow == KeyFlow::Kept);
            kept.map(|it| Key { column: it.used.from, key: it.far_key }).collect()
        })
    }

    /// The key itself, and then each place downstream that still has it inside a column.
    pub fn holders_downstream(&self, key: &Key) -> Vec<Key> {
        self.closure(key, |key| {
            let inside = self.uses_of_key(key).into_iter().filter(|it| !it.far_key.is_empty());
            inside.filter_map(|it| Some(Key { column: it.used.to?, key: it.far_key })).collect()
        })
    }

    fn closure(&self, start: &Key, next: impl Fn(&Key) -> Vec<Key>) -> Vec<Key> {
        let mut found = indexmap::IndexSet::from([start.clone()]);
        for at in 0.. {
            let Some(key) = found.get_index(at) else { break };
            found.extend(next(key));
        }
        found.into_iter().collect()
    }

    /// The keys inside a column that any SQL names, in it or in what it is passed on to.
    pub fn named_keys(&self, column: ColumnId) -> Vec<String> {
        // Here a key says which part of the first column a column holds.
        let reads = |Key { column, key }: &Key| {
            let reads = self.reads_among(self.edges_from(*column)).into_iter();
            Vec::from_iter(reads.map(|(read, edge)| (joined_key(key, read), edge)))
        };
        let holders = self.closure(&Key { column, key: String::new() }, |it| {
            let kept = reads(it).into_iter().filter(|(key, edge)| {
                edge.key_flow == KeyFlow::Kept && key.split('.').count() < DEEPEST_KEY
            });
            kept.filter_map(|(key, edge)| Some(Key { column: edge.to_column?, key })).collect()
        });
        let keys = holders.iter().flat_map(reads).map(|(key, _)| key).filter(|it| !it.is_empty());
        keys.sorted_by_key(|it| it.to_lowercase())
            .dedup_by(|a, b| text::eq_ignore_case(a, b))
            .collect()
    }

    /// If no SQL names a key, this says so. The flag is whether any SQL may read it all the same.
    fn unnamed(&self, key: &Key) -> Option<(QueryError, bool)> {
        let names = |it: &Key| {
            it.key.is_empty()
                || self
                    .named_keys(it.column)
                    .iter()
                    .any(|named| key_within(named, &it.key).is_some())
        };
        if self.copies_upstream(key).iter().any(names) {
            return None;
        }
        let (named, lineage) = (self.named_keys(key.column), self.lineage());
        let mut listed = Vec::from_iter(named.iter().take(MOST_LISTED).map(|it| format!("`{it}`")));
        listed.extend(
            (named.len() > MOST_LISTED).then(|| format!("{} more", named.len() - MOST_LISTED)),
        );
        let hint = match &listed[..] {
            [] => ", nor any other key in it".into(),
            all => format!("; it names {}", text::joined(all, "and")),
        };
        let holder = format!(
            "{}.{}",
            self.label(lineage.column(key.column).node),
            lineage.column_path(key.column)
        );
        let near = named.iter().take(MOST_LISTED).map(|it| self.full_key(key.column, it)).collect();
        let may_be_read = !self.uses_of_key(key).is_empty();
        Some((QueryError::UnnamedKey { key: key.key.clone(), holder, hint, near }, may_be_read))
    }

    /// A sentence for each key that no SQL names. It fails on one that nothing can be reading,
    /// which is most likely a slip, unless `is_logged`.
    pub fn notes_on_keys(&self, keys: &[Key], is_logged: bool) -> Result<Vec<String>, QueryError> {
        let unnamed = Vec::from_iter(keys.iter().filter_map(|it| self.unnamed(it)));
        match unnamed.first() {
            Some((error, _))
                if !is_logged && unnamed.len() == keys.len() && unnamed.iter().all(|it| !it.1) =>
            {
                Err(error.clone())
            }
            _ => Ok(unnamed
                .iter()
                .map(|(error, _)| {
                    format!(
                        "N{}. Anything that selects the whole value may still read it.",
                        &error.to_string()[1..]
                    )
                })
                .collect()),
        }
    }
}
