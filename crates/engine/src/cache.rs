//! What the last ingest worked out, so that the next works out only what has changed.
//!
//! An answer is used again only if the SQL is the same and the catalog says the same to all that
//! the resolver asked of it. So the graph is the one that resolving everything would give.
//! `render/memo.rs` does the same for templates.

use std::cell::RefCell;
use std::hash::Hash;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use lineage_core::{Dialect, TableName, digest};
use lineage_sql::{Catalog, Goal, Resolution, Table, resolve};
use rustc_hash::FxHashMap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

#[derive(Default)]
pub struct ResolveCache {
    earlier: Vec<u8>,
    places: FxHashMap<u128, Range<usize>>,
    /// What this build has needed. Absent if none will follow it.
    kept: Option<Mutex<Vec<u8>>>,
    /// The next build gets all of `earlier` too, so only what is new is kept.
    forgets_nothing: bool,
}

#[derive(Serialize, Deserialize)]
enum Lookup {
    Tables(TableName),
    Inlined(String),
}

/// Its tables' keys are positions among the [`Replies`], since nodes are numbered anew each time.
#[derive(Serialize, Deserialize)]
struct Resolved {
    /// Each with a digest of the reply.
    lookups: Vec<(Lookup, u128)>,
    resolution: Resolution,
}

/// The tables that a catalog has named, in order.
#[derive(Default)]
struct Replies {
    keys: Vec<usize>,
    positions: FxHashMap<usize, usize>,
    /// Room to lay out what is hashed.
    reply: Vec<u8>,
}

struct Recorder<'a> {
    catalog: &'a dyn Catalog,
    recorded: RefCell<(Vec<(Lookup, u128)>, Replies)>,
}

impl ResolveCache {
    /// `earlier` is what [`Self::into_bytes`] gave in this very build of the program, or nothing.
    pub fn from_bytes(earlier: Vec<u8>) -> Self {
        let (mut places, mut rest) = (FxHashMap::default(), &earlier[..]);
        while let Ok(((key, content), after)) = postcard::take_from_bytes::<(u128, &[u8])>(rest) {
            let end = earlier.len() - after.len();
            places.insert(key, end - content.len()..end);
            rest = after;
        }
        Self { kept: Some(Mutex::default()), earlier, places, forgets_nothing: false }
    }

    /// For the first of two builds in a row.
    pub fn for_two_builds(earlier: Vec<u8>) -> Self {
        Self { forgets_nothing: true, ..Self::from_bytes(earlier) }
    }

    /// The second can use all that the first was given and all that it added. Nothing is kept of it.
    pub fn for_second_build(mut self) -> Self {
        let mut both = std::mem::take(&mut self.earlier);
        both.extend(self.into_bytes());
        Self { kept: None, ..Self::from_bytes(both) }
    }

    pub(crate) fn is_off(&self) -> bool {
        self.kept.is_none() && self.places.is_empty()
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.kept.unwrap_or_default().into_inner().unwrap_or_else(PoisonError::into_inner)
    }

    /// What was stored under this key, if it still `holds`.
    pub(crate) fn recall<T>(&self, key: u128, holds: impl FnOnce(&T) -> bool) -> Option<T>
    where
        T: DeserializeOwned,
    {
        let content = &self.earlier[self.places.get(&key)?.clone()];
        let value = postcard::from_bytes(content).ok().filter(holds)?;
        if !self.forgets_nothing {
            self.keep(key, content);
        }
        Some(value)
    }

    fn keep(&self, key: u128, content: &[u8]) {
        let Some(kept) = &self.kept else { return };
        let kept = &mut *kept.lock().unwrap_or_else(PoisonError::into_inner);
        append(kept, &(key, content.len()));
        kept.extend_from_slice(content);
    }

    pub(crate) fn store(&self, key: u128, value: &impl Serialize) {
        if self.kept.is_none() {
            return;
        }
        let mut content = Vec::with_capacity(1 << 12);
        append(&mut content, value);
        self.keep(key, &content);
    }

    /// For work that depends on nothing but its `inputs`.
    pub(crate) fn get<T>(&self, inputs: &impl Hash, work: impl FnOnce() -> T) -> T
    where
        T: Serialize + DeserializeOwned,
    {
        if self.is_off() {
            return work();
        }
        let key = digest(inputs);
        self.recall(key, |_| true).unwrap_or_else(|| {
            let value = work();
            self.store(key, &value);
            value
        })
    }

    /// `occasion` tells apart the times that one text is resolved in a build. The answer is kept
    /// only if it `is_final`.
    pub(crate) fn resolve(
        &self,
        occasion: impl Hash,
        (sql, dialect, goal): (&str, Dialect, Goal),
        catalog: &dyn Catalog,
        is_final: impl Fn() -> bool,
    ) -> Resolution {
        if self.is_off() {
            return resolve(sql, dialect, catalog, goal);
        }
        let key = digest(&(occasion, sql, dialect, goal));
        let mut replies = Replies::default();
        // It stops where the resolver would first have got another reply.
        let is_same =
            |(lookup, reply): &(Lookup, u128)| replies.add(&lookup.run(catalog)) == *reply;
        if let Some(earlier) = self.recall(key, |it: &Resolved| it.lookups.iter().all(is_same)) {
            return renumbered(earlier.resolution, |it| replies.keys.get(it).copied());
        }
        let recorder = Recorder { catalog, recorded: RefCell::default() };
        let resolution = resolve(sql, dialect, &recorder, goal);
        let (lookups, replies) = recorder.recorded.into_inner();
        let resolution = renumbered(resolution, |it| replies.positions.get(&it).copied());
        let resolved = Resolved { lookups, resolution };
        if is_final() {
            self.store(key, &resolved);
        }
        renumbered(resolved.resolution, |it| replies.keys.get(it).copied())
    }
}

/// Writing plain data to memory cannot fail.
pub(crate) fn append(bytes: &mut Vec<u8>, value: &impl Serialize) {
    *bytes = postcard::to_extend(value, std::mem::take(bytes)).unwrap_or_default();
}

fn renumbered(mut resolution: Resolution, key: impl Fn(usize) -> Option<usize>) -> Resolution {
    resolution.tables.iter_mut().for_each(|table| table.key = table.key.and_then(&key));
    resolution
}

impl Lookup {
    fn run(&self, catalog: &dyn Catalog) -> Vec<Table> {
        match self {
            Self::Tables(name) => catalog.tables(name),
            Self::Inlined(cte) => Vec::from_iter(catalog.inlined(cte)),
        }
    }
}

impl Replies {
    /// Gives a digest of their columns, and of which are the same as earlier ones.
    fn add(&mut self, tables: &[Table]) -> u128 {
        self.reply.clear();
        for Table { key, schema } in tables {
            let position = *self.positions.entry(*key).or_insert_with(|| {
                self.keys.push(*key);
                self.keys.len() - 1
            });
            append(&mut self.reply, &(position, schema));
        }
        xxh3_128(&self.reply)
    }
}

impl Recorder<'_> {
    fn ask(&self, lookup: Lookup) -> Vec<Table> {
        let tables = lookup.run(self.catalog);
        let (lookups, replies) = &mut *self.recorded.borrow_mut();
        lookups.push((lookup, replies.add(&tables)));
        tables
    }
}

impl Catalog for Recorder<'_> {
    fn tables(&self, name: &TableName) -> Vec<Table> {
        self.ask(Lookup::Tables(name.clone()))
    }

    fn inlined(&self, cte: &str) -> Option<Table> {
        self.ask(Lookup::Inlined(cte.into())).pop()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use lineage_sql::{Field, Name, Schema, Type};

    use super::*;

    /// Every name is one table, with this key and this column.
    struct OneTable(usize, &'static str);

    impl Catalog for OneTable {
        fn tables(&self, _: &TableName) -> Vec<Table> {
            let column = Field { name: Name::new(self.1), ty: Type::Unknown };
            vec![Table { key: self.0, schema: Arc::new(Schema::new(vec![column], true)) }]
        }
    }

    const SQL: &str = "select *, 1 as worked from t";

    fn outcome(cache: &ResolveCache, sql: &str, table: OneTable) -> (String, Option<usize>) {
        let resolution = cache.resolve((), (sql, Dialect::Postgres, Goal::Model), &table, || true);
        let names = resolution.output.unwrap().columns.into_iter().map(|it| it.name.to_string());
        (Vec::from_iter(names).join(" "), resolution.tables[0].key)
    }

    /// What comes from it can be told from what is worked out again.
    fn doctored() -> ResolveCache {
        let first = ResolveCache::from_bytes(Vec::new());
        assert_eq!(outcome(&first, SQL, OneTable(4, "a")), ("a worked".into(), Some(4)));
        let mut bytes = first.into_bytes();
        let at = memchr::memmem::find(&bytes, b"worked").unwrap();
        bytes[at..at + 6].copy_from_slice(b"reused");
        ResolveCache::from_bytes(bytes)
    }

    #[test]
    fn an_answer_is_used_again_and_again_with_todays_keys() {
        let second = doctored();
        assert_eq!(outcome(&second, SQL, OneTable(9, "a")), ("a reused".into(), Some(9)));
        let third = ResolveCache::from_bytes(second.into_bytes());
        assert_eq!(outcome(&third, SQL, OneTable(2, "a")), ("a reused".into(), Some(2)));
    }

    #[test]
    fn other_sql_or_other_columns_are_resolved_anew() {
        assert_eq!(outcome(&doctored(), &format!("{SQL} "), OneTable(4, "a")).0, "a worked");
        assert_eq!(outcome(&doctored(), SQL, OneTable(4, "A")).0, "A worked");
    }

    #[test]
    fn a_second_build_has_what_the_first_added_and_what_it_did_not_need() {
        let other = "select 2 as added from t";
        let cache = ResolveCache::for_two_builds(doctored().earlier);
        outcome(&cache, other, OneTable(4, "a"));
        let cache = cache.for_second_build();
        assert_eq!(outcome(&cache, SQL, OneTable(4, "a")).0, "a reused");
        assert_eq!(cache.places.len(), 2);
    }

    #[test]
    fn what_is_no_longer_needed_is_forgotten() {
        assert!(doctored().into_bytes().is_empty());
    }
}
