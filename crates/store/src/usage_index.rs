//! Usage by period: the days of about a month as one, with each distinct reader and set once.
//!
//! A period is merged from its days when it is first asked for, and then kept in the cache. It
//! names tables as the logs do, so it holds until one of its own days changes.

use std::collections::BTreeMap;
use std::fs;
use std::hash::Hash;
use std::ops::RangeInclusive;

use indexmap::IndexSet;
use lineage_core::cost::Spent;
use lineage_core::usage::{Day, Read, ReadSets, Reader, Tally, UsageDay, UsagePeriod};
use lineage_core::{Dialect, TableName};
use rustc_hash::FxBuildHasher;

use crate::cache::Cache;
use crate::columnar::{self, DecodeError, Table};
use crate::commit::DataFile;
use crate::cost_tables::Costs;
use crate::log_tables::{self, READ_SETS, Readers, Tallies};
use crate::{Snapshot, StoreError};

const PREFIX: &str = "usage-";
/// A period is held in memory whole, so it ends early where its days' files are larger than this.
const MOST_BYTES: u64 = 4 << 20;
/// Each period names most tables again, so a large graph gets longer ones, at this much for a node.
const BYTES_PER_NODE: u64 = 256;

impl Snapshot {
    fn usage_files(&self) -> impl Iterator<Item = (Day, &DataFile)> {
        let tables = [Tallies::NAME, Readers::NAME, READ_SETS, Costs::NAME];
        let files = self.commit.files.iter().filter(move |it| tables.contains(&&*it.table));
        files.filter_map(|it| Some((it.day()?, it)))
    }

    /// The periods that have usage, oldest first.
    pub fn usage_periods(&self) -> Vec<RangeInclusive<Day>> {
        let mut sizes: BTreeMap<Day, u64> = BTreeMap::new();
        self.usage_files().for_each(|(day, file)| *sizes.entry(day).or_default() += file.bytes);
        // Rounding keeps the bounds, and so the cache, as the project gains a few models.
        let most = MOST_BYTES.max(BYTES_PER_NODE * self.counts().nodes.next_power_of_two() as u64);
        let (mut periods, mut size) = (Vec::<RangeInclusive<Day>>::new(), 0);
        for (day, bytes) in sizes {
            // The bounds do not move as days are added, so that older periods stay in the cache.
            let stretch = |day: &Day| day.0 / UsagePeriod::MOST_DAYS;
            size += bytes;
            match periods.last_mut() {
                Some(last) if stretch(last.start()) == stretch(&day) && size <= most => {
                    *last = *last.start()..=day;
                }
                _ => {
                    periods.push(day..=day);
                    size = bytes;
                }
            }
        }
        periods
    }

    /// Takes one of [`Self::usage_periods`].
    pub fn usage_period(&self, days: RangeInclusive<Day>) -> Result<UsagePeriod, StoreError> {
        let files = Vec::from_iter(self.usage_files().filter(|(day, _)| days.contains(day)));
        let name = format!("{PREFIX}{}", days.start());
        let cache = Cache::of(&self.folder, &name, files.iter().map(|it| it.1));
        let blocks =
            cache.open().and_then(|mut it| Some([it.get(0)?, it.get(1)?, it.get(2)?, it.get(3)?]));
        if let Some(period) = blocks.and_then(|it| decode(days.clone(), it).ok()) {
            return Ok(period);
        }
        let mut merger = Merger::default();
        for &(day, _) in files.iter().filter(|(_, it)| it.table == Tallies::NAME) {
            merger.add(self.usage(day)?);
        }
        // Shorter periods may have started on its later days.
        for day in days.start().0 + 1..=days.end().0 {
            let _ = fs::remove_file(self.folder.cache().join(format!("{PREFIX}{}", Day(day))));
        }
        let period = merger.finish(days);
        cache.keep(&encode(&period).map_err(StoreError::invalid)?);
        Ok(period)
    }
}

fn encode(period: &UsagePeriod) -> Result<[Vec<u8>; 4], DecodeError> {
    Ok([
        columnar::encode::<Readers>(&period.readers, None)?,
        log_tables::encode_sets(&period.sets, "")?,
        columnar::encode::<Tallies>(&period.tallies, None)?,
        columnar::encode::<Costs>(&period.costs, None)?,
    ])
}

fn decode(days: RangeInclusive<Day>, blocks: [Vec<u8>; 4]) -> Result<UsagePeriod, DecodeError> {
    let [readers, sets, tallies, costs] = blocks;
    Ok(UsagePeriod {
        days,
        readers: columnar::decode::<Readers>(readers)?,
        sets: log_tables::decode_sets(sets)?,
        tallies: columnar::decode::<Tallies>(tallies)?,
        costs: columnar::decode::<Costs>(costs)?,
    })
}

type Distinct<T> = IndexSet<T, FxBuildHasher>;

#[derive(Default)]
struct Merger {
    readers: Distinct<Reader>,
    tables: Distinct<TableName>,
    columns: Distinct<String>,
    sets: Distinct<(Dialect, Vec<Read>)>,
    /// The tallies of each set.
    tallies: Vec<Vec<Tally>>,
    costs: Vec<Spent>,
}

fn numbered<T: Hash + Eq>(known: &mut Distinct<T>, items: Vec<T>) -> Vec<u32> {
    items.into_iter().map(|it| known.insert_full(it).0 as u32).collect()
}

impl Merger {
    fn add(&mut self, UsageDay { day, readers, mut sets, tallies, costs }: UsageDay) {
        let readers = numbered(&mut self.readers, readers);
        let tables = numbered(&mut self.tables, std::mem::take(&mut sets.tables));
        let columns = numbered(&mut self.columns, std::mem::take(&mut sets.columns));
        for Read { table, column, .. } in &mut sets.reads {
            (*table, *column) = (tables[*table as usize], column.map(|it| columns[it as usize]));
        }
        let engine = |it: &Tally| self.readers[readers[it.reader as usize] as usize].engine;
        let mut reads = Vec::new();
        for run in tallies.chunk_by(|a, b| a.set == b.set && engine(a) == engine(b)) {
            sets.get(run[0].set).clone_into(&mut reads);
            let key = (engine(&run[0]), reads);
            let set = self.sets.get_index_of(&key).unwrap_or_else(|| {
                self.tallies.push(Vec::new());
                self.sets.insert_full(key.clone()).0
            });
            reads = key.1;
            self.tallies[set].extend(run.iter().map(|it| Tally {
                set: set as u32,
                reader: readers[it.reader as usize],
                jobs: it.jobs,
                last: it.last.within(day),
                cost: match (1..=costs.len()).contains(&(it.cost as usize)) {
                    true => it.cost + self.costs.len() as u32,
                    false => 0,
                },
            }));
        }
        self.costs.extend(costs);
    }

    fn finish(self, days: RangeInclusive<Day>) -> UsagePeriod {
        let (tables, columns) = (Vec::from_iter(self.tables), Vec::from_iter(self.columns));
        let mut sets = ReadSets { tables, columns, ..ReadSets::default() };
        for (_, reads) in self.sets {
            sets.reads.extend(reads);
            sets.ends.push(sets.reads.len() as u32);
        }
        let (readers, tallies) = (Vec::from_iter(self.readers), self.tallies.concat());
        UsagePeriod { days, readers, sets, tallies, costs: self.costs }
    }
}
