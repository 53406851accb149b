//! Turns each event into entries of a few numbers.

use std::collections::BTreeMap;
use std::io;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use lineage_audit::{Collector, Job, LoggedRead, RolledUp, Sql};
use lineage_core::usage::{Claim, Coverage, Day, Entry, How, Quality, Reader, Time};
use lineage_core::{Builds, Dialect, Lineage, TableName};
use xxhash_rust::xxh3::xxh3_128;

use super::buckets::Buckets;
use super::dictionary::Dictionary;
use super::memo::Memo;
use super::queries::{Queries, Resolved};
use super::settle;

/// Neither is ever in UTF-8.
const END_OF_PART: u8 = 0xff;
const END_OF_TABLE: u8 = 0xfe;
const QUALITIES: [Quality; 3] = [Quality::Unreadable, Quality::Guessed, Quality::Exact];
/// The bits that are remembered beside a query's reads. The first two are a position in `QUALITIES`.
const QUALITY: u8 = 3;
const READS_ANY: u8 = 4;
const TURNS_ON_STRINGS: u8 = 8;

pub(super) struct Collect<'a> {
    dictionary: Dictionary,
    queries: Queries<'a>,
    builds: Builds,
    readers: Memo,
    logged: Memo,
    resolved: Memo,
    resolved_count: AtomicU64,
    unreadable_count: AtomicU64,
    collected: Mutex<(Buckets, Vec<Coverage>)>,
}

#[derive(Default)]
pub(super) struct Batch {
    entries: Vec<Entry>,
    coverage: BTreeMap<(Day, Dialect), Coverage>,
    /// Room to lay out what is hashed.
    key: Vec<u8>,
}

impl Batch {
    fn add(&mut self, part: &[u8]) {
        self.key.extend_from_slice(part);
        self.key.push(END_OF_PART);
    }

    fn hash(&mut self, parts: &[&[u8]]) -> u128 {
        self.key.clear();
        parts.iter().for_each(|part| self.add(part));
        xxh3_128(&self.key)
    }
}

impl<'a> Collect<'a> {
    pub fn new(lineage: &'a Lineage) -> Self {
        Self {
            dictionary: Dictionary::default(),
            queries: Queries::new(lineage),
            builds: Builds::new(lineage),
            readers: Memo::default(),
            logged: Memo::default(),
            resolved: Memo::default(),
            resolved_count: AtomicU64::default(),
            unreadable_count: AtomicU64::default(),
            collected: Mutex::default(),
        }
    }

    /// How many queries were resolved, and how many of those could not be read.
    pub fn query_counts(&self) -> (u64, u64) {
        (self.resolved_count.load(Relaxed), self.unreadable_count.load(Relaxed))
    }

    pub fn into_parts(self) -> (Dictionary, Buckets, Vec<Coverage>) {
        let (buckets, coverage) =
            self.collected.into_inner().unwrap_or_else(PoisonError::into_inner);
        (self.dictionary, buckets, coverage)
    }

    fn reader(&self, batch: &mut Batch, Job { event, engine, attribution, .. }: &Job) -> u32 {
        let (tool, document, dbt_node) =
            (&*attribution.tool, attribution.document, attribution.dbt_node);
        let flags = [*engine as u8, attribution.is_marked.into()];
        let texts = [
            event.user.as_bytes(),
            tool.as_bytes(),
            document.as_bytes(),
            dbt_node.as_bytes(),
            &flags,
        ];
        self.readers.number(batch.hash(&texts), || {
            self.dictionary.readers.id(&Reader {
                engine: *engine,
                user: event.user.into(),
                tool: tool.into(),
                is_marked: attribution.is_marked,
                document: document.into(),
                dbt_node: dbt_node.into(),
                was_ingested: self.builds.node(dbt_node).is_some(),
            })
        })
    }

    fn logged(&self, batch: &mut Batch, reads: &[LoggedRead]) -> u32 {
        batch.key.clear();
        for of_table in reads.chunk_by(|a, b| a.table == b.table) {
            of_table[0].table.iter().for_each(|part| batch.add(part.as_bytes()));
            for LoggedRead { table: _, column, how } in of_table {
                batch.add(column.unwrap_or_default().as_bytes());
                batch.key.push(*how as u8);
            }
            batch.key.push(END_OF_TABLE);
        }
        self.logged.number(xxh3_128(&batch.key), || {
            let read = |it: &LoggedRead| {
                self.dictionary.read(&TableName::new(it.table), it.column, it.how)
            };
            self.dictionary.set(reads.iter().map(read).collect())
        })
    }

    /// With whether it reads any table.
    fn resolved(&self, batch: &mut Batch, job: &Job, sql: Sql) -> (u32, Quality, bool) {
        let (print, flags) =
            (job.fingerprint.to_le_bytes(), [job.engine as u8, sql.truncated.into()]);
        let key = batch.hash(&[&print[..], &flags, sql.database.as_bytes(), sql.schema.as_bytes()]);
        let resolve = || {
            let Resolved { reads, quality, turns_on_strings } =
                self.queries.resolve(sql, job.engine, &self.dictionary);
            let reads_any = reads.iter().any(|read| read.how != How::Written);
            let position = QUALITIES.iter().position(|it| *it == quality).unwrap_or_default();
            let flags =
                u8::from(reads_any) * READS_ANY + u8::from(turns_on_strings) * TURNS_ON_STRINGS;
            (self.dictionary.set(reads), position as u8 | flags)
        };
        let quality = |flags: u8| QUALITIES[usize::from(flags & QUALITY)];
        let (mut set, mut flags) = self.resolved.get(key, resolve, |(_, flags)| {
            self.resolved_count.fetch_add(1, Relaxed);
            self.unreadable_count
                .fetch_add((quality(flags) == Quality::Unreadable).into(), Relaxed);
        });
        if flags & TURNS_ON_STRINGS != 0 {
            let exact = batch.hash(&[&key.to_le_bytes(), sql.text.as_bytes()]);
            (set, flags) = self.resolved.get(exact, resolve, |_| ());
        }
        (set, quality(flags), flags & READS_ANY != 0)
    }
}

impl Collector for Collect<'_> {
    type Batch = Batch;

    fn add(&self, batch: &mut Batch, job: &Job) -> bool {
        let event = job.event;
        let sql = event.sql.filter(|_| !event.failed).map(|sql| self.resolved(batch, job, sql));
        let reads_any = !event.failed
            && (sql.is_some_and(|(_, _, reads_any)| reads_any)
                || event.reads.iter().any(|read| read.how != How::Written));
        if !reads_any && !event.failed && !event.has_other_rows && event.rolled_up.is_none() {
            return false;
        }
        // A row with nothing else still says who ran the job.
        let has_logged = !event.reads.is_empty() || (sql.is_none() && !event.failed);
        let mut claims = [
            sql.map(|(set, quality, _)| Claim::Sql { set, quality }),
            has_logged.then(|| Claim::Logged { set: self.logged(batch, &event.reads) }),
            event.failed.then_some(Claim::Failed),
            event.parent.map(|parent| Claim::ChildOf { parent }),
        ];
        if let Some(RolledUp { jobs, made, source }) = event.rolled_up {
            let set =
                settle::reads_of(&Vec::from_iter(claims.into_iter().flatten()), &self.dictionary);
            claims = [Some(Claim::RolledUp { set, jobs, made, source }), None, None, None];
        }
        let reader = self.reader(batch, job);
        let entry = |claim| Entry { job: event.job, claim, reader, time: event.time };
        claims.into_iter().flatten().for_each(|claim| batch.entries.push(entry(claim)));
        reads_any
    }

    fn cover(&self, batch: &mut Batch, engine: Dialect, time: Time) {
        let first = Coverage { first: time, last: time, engine };
        let span = batch.coverage.entry((time.day(), engine)).or_insert(first);
        (span.first, span.last) = (span.first.min(time), span.last.max(time));
    }

    fn finish(&self, mut batch: Batch) -> io::Result<()> {
        batch.entries.sort_unstable_by_key(|entry| entry.time.day());
        let (buckets, coverage) =
            &mut *self.collected.lock().unwrap_or_else(PoisonError::into_inner);
        coverage.extend(batch.coverage.into_values());
        buckets.add(&batch.entries)
    }
}
