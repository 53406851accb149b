//! Turns what the resolver found in a query into the reads that are stored.

use lineage_audit::without_literals;
use lineage_core::usage::{How, Quality, Read};
use lineage_core::{DiagnosticCode, Dialect, NodeId, NodeKind, TableName};
use lineage_sql::{Certainty, Name, Reads, Use, is_built_in};
use rustc_hash::FxHashSet;

use super::lookup::Lookup;

/// In bytes. A longer one may be a token or a hash.
const LONGEST_KEY: usize = 30;

impl Lookup<'_> {
    /// In PostgreSQL, `round(x)` may be someone's overload, and `o.label` may mean `label(o)`.
    pub fn disguised_calls(&self, found: &Reads) -> Vec<Read> {
        if self.dialect != Dialect::Postgres || self.queries.routines.is_empty() {
            return Vec::new();
        }
        let database = self.sql.database;
        let calls_of = |name: &str| {
            let routines = self.queries.routines.get(&name.to_lowercase()).into_iter().flatten();
            let is_local = |own: &str| database.is_empty() || own.eq_ignore_ascii_case(database);
            let local = routines.filter(|it| it.database().is_none_or(is_local));
            Vec::from_iter(local.map(|it| self.dictionary.read(it, None, How::Called)))
        };
        let code = without_literals(self.sql.text, self.dialect);
        let called = code.split_inclusive('(').filter_map(|it| {
            let before = it.strip_suffix('(')?.trim_end();
            before.rsplit(|it: char| !it.is_alphanumeric() && it != '_').next()
        });
        let built_in = called.filter(|it| is_built_in(&it.to_lowercase(), self.dialect));
        let mut all: Vec<Read> = built_in.flat_map(calls_of).collect();
        for source in found.named.iter().filter(|_| self.is_open) {
            let ([name], Some(key)) = (&source.path[..], found.tables[source.table].key) else {
                continue;
            };
            let (calls, table) = (calls_of(name.as_str()), self.name_of(NodeId(key as u32)));
            if !calls.is_empty() && self.columns_among(&table, name.as_str()).is_empty() {
                // The function is given the whole row.
                all.push(self.dictionary.read(&table, None, How::Unknown));
                all.extend(calls);
            }
        }
        all
    }

    /// What a query does beyond reading columns: what it calls, makes, or hides.
    pub fn remarks(&self, found: &Reads) -> Vec<Read> {
        let undefined =
            found.tables.iter().filter(|it| it.takes_rows && !self.is_storage(&it.name));
        let undefined = undefined.filter_map(|it| match it.key.map(|key| NodeId(key as u32)) {
            Some(node) => self.queries.tables.is_undefined(node).then(|| self.name_of(node)),
            None => Some(self.qualified(&it.name)),
        });
        let refreshed = found
            .refreshed
            .iter()
            .filter(|it| self.nodes(it).iter().all(|&node| self.queries.tables.is_undefined(node)));
        let undefined = undefined.chain(refreshed.map(|it| self.qualified(it)));
        let is_local = self.dialect.traits().stays_in_database && !self.sql.database.is_empty();
        let routine = |name: &TableName| match is_local {
            true => self.within("", name),
            false => name.clone(),
        };
        let made = |names: &[TableName], how| {
            Vec::from_iter(names.iter().map(|it| (self.qualified(it), how)))
        };
        let calls = found.calls.iter().map(routine);
        let all = calls
            .flat_map(|it| [(it.clone(), How::Called), (it, How::Unlogged)])
            .chain(undefined.map(|it| (it, How::Unlogged)))
            .chain(made(&found.stored, How::Stored))
            .chain(made(&found.defined, How::Defined))
            .chain(found.has_hidden_reads.then(|| (TableName::default(), How::Unknown)));
        all.map(|(name, how)| self.dictionary.read(&name, None, how)).collect()
    }

    /// A key that is not written as a name may be someone's data, and stands for what holds it.
    pub fn keys(&self, found: &Reads) -> impl Iterator<Item = Read> {
        let is_name = |key: &&str| {
            let letters = key.strip_prefix('$').unwrap_or(key);
            key.len() <= LONGEST_KEY
                && letters.starts_with(|it: char| it.is_alphabetic() || it == '_')
                && letters.chars().all(|it| it.is_alphanumeric() || it == '_')
        };
        found.keys.iter().filter_map(move |(key, source)| {
            let table = self.name_of(NodeId(found.tables[source.table].key? as u32));
            let path =
                source.path.iter().map(Name::as_str).chain(key.split('.').take_while(is_name));
            Some(self.dictionary.read(&table, Some(&Vec::from_iter(path).join(".")), How::Key))
        })
    }

    fn has_project(&self) -> bool {
        !self.queries.lineage.is_empty()
    }

    /// In BigQuery, a bare name with no default dataset is most likely a script's temporary table.
    fn is_no_table(&self, name: &TableName) -> bool {
        let is_bare = name.parts().len() == 1 && self.sql.schema.is_empty();
        self.is_storage(name)
            || (self.dialect == Dialect::BigQuery && is_bare && self.has_project())
    }

    pub fn reads(&self, found: &Reads, quality: Quality) -> Vec<Read> {
        let has_unlisted =
            found.diagnostics.iter().any(|it| it.code == DiagnosticCode::UnknownSchema);
        let mut all = Vec::new();
        for (position, table) in found.tables.iter().enumerate() {
            let node = table.key.map(|key| NodeId(key as u32));
            if node.is_none() && self.is_no_table(&table.name) {
                continue;
            }
            let name = node.map_or_else(|| self.qualified(&table.name), |node| self.name_of(node));
            let id = self.dictionary.tables.id(&name);
            let read = |how, source: &Use| {
                let path: Vec<&str> = source.path.iter().map(Name::as_str).collect();
                let column =
                    (!path.is_empty()).then(|| self.dictionary.columns.id(&path.join(".")));
                let is_sure = source.certainty == Certainty::Sure || column.is_none();
                Read { table: id, column, how: if is_sure { how } else { How::Possible } }
            };
            let is_own = |source: &&Use| source.table == position;
            let named: Vec<&Use> = found.named.iter().filter(is_own).collect();
            let is_unnamed = |source: &&Use| {
                let holds = |it: &&Use| !it.path.is_empty() && source.path.starts_with(&it.path);
                !named.iter().any(holds)
            };
            let mut reads: Vec<Read> =
                named.iter().map(|source| read(How::Named, source)).collect();
            // `SELECT * FROM t ORDER BY 2` breaks without its first two columns, as if it named them.
            let positional: Vec<&Use> = found.positional.iter().filter(is_own).collect();
            let counted: FxHashSet<&[Name]> = positional.iter().map(|it| &it.path[..]).collect();
            let through_star = |source: &Use| {
                let is_counted =
                    (1..=source.path.len()).any(|it| counted.contains(&source.path[..it]));
                read(if is_counted { How::Named } else { How::Star }, source)
            };
            reads.extend(found.used.iter().filter(is_own).filter(is_unnamed).map(through_star));
            reads.extend(positional.iter().map(|it| read(How::Mentioned, it)));
            let deciding =
                found.deciding.iter().filter(is_own).filter(|_| !found.filled.is_empty());
            let deciding = deciding.map(|it| read(How::Deciding, it));
            all.extend(deciding.filter(|it| it.column.is_some() && it.how == How::Deciding));
            let written = found.written.iter().find(|(table, _)| *table == position);
            let is_written = written.is_some();
            // A source is written by whatever loads it, which would keep all its columns for ever.
            let is_loaded = |it| {
                self.queries.lineage.node(it).info.kind == NodeKind::Source
                    || self.queries.tables.is_undefined(it)
            };
            if let Some((_, needed)) = written.filter(|_| !node.is_none_or(is_loaded)) {
                let mention =
                    |it: &Name| self.dictionary.read(&name, Some(it.as_str()), How::Mentioned);
                reads.extend(needed.iter().map(mention));
            }
            let is_listed = node.is_some_and(|it| self.queries.schema(it, self.is_open).complete);
            let has_star = reads.iter().any(|read| read.column.is_none());
            let of_table = match table.takes_rows {
                false if is_written => None,
                _ if quality == Quality::Unreadable => Some(How::Unknown),
                true if has_unlisted && !is_listed && !has_star => Some(How::Unknown),
                true => Some(How::Rows),
                false => Some(How::Mentioned),
            };
            let filled = found.filled.contains(&position).then_some(How::Written);
            let hows = of_table.into_iter().chain(filled);
            reads.extend(hows.map(|how| Read { table: id, column: None, how }));
            // The search path is not logged, so a bare name may have meant a table elsewhere.
            for other in self.queries.tables.namesakes(&self.qualified(&table.name)) {
                let table = self.dictionary.tables.id(&self.name_of(other));
                let possible = reads.iter().filter(|read| table != id && read.how != How::Written);
                all.extend(possible.map(|read| match read.column {
                    None if read.how != How::Rows => {
                        Read { table, column: None, how: How::Unknown }
                    }
                    column => Read { table, column, how: How::Possible },
                }));
            }
            all.append(&mut reads);
        }
        all
    }
}
