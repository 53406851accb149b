//! What the last ingest worked out, so that the next works out only what has changed.
//!
//! An answer is used again only if the SQL is the same and the catalog says the same to all that
//! the resolver asked of it. So the graph is the one that resolving everything would give.
//! `render/memo.rs` does the same for templates.

use std::cell::RefCell;
use std::hash::Hash;

use lineage_core::{Dialect, TableName, digest};
use lineage_sql::{Catalog, Goal, Resolution, Table, resolve};
use rustc_hash::FxHashMap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

/// Gives what this very build of the program kept under a key.
pub type Recall<'a> = &'a (dyn Fn(u128) -> Option<Vec<u8>> + Sync);
pub type Keep<'a> = &'a (dyn Fn(u128, &[u8]) + Sync);

#[derive(Default)]
pub struct ResolveCache<'a> {
    pub earlier: Option<Recall<'a>>,
    /// It is given all that this build needs, whether that is recalled or new.
    pub keep: Option<Keep<'a>>,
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

impl ResolveCache<'_> {
    pub(crate) fn is_off(&self) -> bool {
        self.earlier.is_none() && self.keep.is_none()
    }

    /// What was stored under this key, if it still `holds`.
    pub(crate) fn recall<T>(&self, key: u128, holds: impl FnOnce(&T) -> bool) -> Option<T>
    where
        T: DeserializeOwned,
    {
        let content = self.earlier?(key)?;
        let value = postcard::from_bytes(&content).ok().filter(holds)?;
        self.keep.inspect(|keep| keep(key, &content));
        Some(value)
    }

    pub(crate) fn store(&self, key: u128, value: &impl Serialize) {
        let Some(keep) = self.keep else { return };
        let mut content = Vec::with_capacity(1 << 12);
        append(&mut content, value);
        keep(key, &content);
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
    use std::sync::{Arc, Mutex};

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

    type Kept = FxHashMap<u128, Vec<u8>>;

    /// Gives the output's columns and its table's key, and what the build kept.
    fn build(earlier: &Kept, sql: &str, table: OneTable) -> ((String, Option<usize>), Kept) {
        let kept = Mutex::new(Kept::default());
        let cache = ResolveCache {
            earlier: Some(&|key| earlier.get(&key).cloned()),
            keep: Some(&|key, content| drop(kept.lock().unwrap().insert(key, content.into()))),
        };
        let resolution = cache.resolve((), (sql, Dialect::Postgres, Goal::Model), &table, || true);
        let names = resolution.output.unwrap().columns.into_iter().map(|it| it.name.to_string());
        ((Vec::from_iter(names).join(" "), resolution.tables[0].key), kept.into_inner().unwrap())
    }

    /// What comes from it can be told from what is worked out again.
    fn doctored() -> Kept {
        let (outcome, mut kept) = build(&Kept::default(), SQL, OneTable(4, "a"));
        assert_eq!(outcome, ("a worked".into(), Some(4)));
        for bytes in kept.values_mut() {
            let at = memchr::memmem::find(bytes, b"worked").unwrap();
            bytes[at..at + 6].copy_from_slice(b"reused");
        }
        kept
    }

    #[test]
    fn an_answer_is_used_again_and_again_with_todays_keys() {
        let (second, kept) = build(&doctored(), SQL, OneTable(9, "a"));
        assert_eq!(second, ("a reused".into(), Some(9)));
        assert_eq!(build(&kept, SQL, OneTable(2, "a")).0, ("a reused".into(), Some(2)));
    }

    #[test]
    fn other_sql_or_other_columns_are_resolved_anew() {
        assert_eq!(build(&doctored(), &format!("{SQL} "), OneTable(4, "a")).0.0, "a worked");
        assert_eq!(build(&doctored(), SQL, OneTable(4, "A")).0.0, "A worked");
    }

    #[test]
    fn what_is_no_longer_needed_is_forgotten() {
        let (_, kept) = build(&doctored(), "select 2 as other from t", OneTable(4, "a"));
        assert_eq!(build(&kept, SQL, OneTable(4, "a")).0.0, "a worked");
    }
}
