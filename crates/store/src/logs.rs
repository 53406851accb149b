//! Reading and writing usage, a day at a time.

use std::collections::BTreeMap;

use lineage_core::cost::DbtBuild;
use lineage_core::usage::{Coverage, Day, LeftOut, LogDay, LogIndex, SeenFile, UsageDay};

use crate::columnar::Table;
use crate::commit::DataFile;
use crate::cost_tables::{Costs, DbtBuilds};
use crate::log_tables::{
    self, Coverages, Entries, LeftOutReads, READ_SETS, Readers, SeenFiles, Tallies,
};
use crate::{Snapshot, StoreError, Writer};

impl Snapshot {
    /// The days that have usage, oldest first.
    pub fn usage_days(&self) -> Vec<Day> {
        self.days_of(Tallies::NAME)
    }

    /// The days on which dbt's run results have builds, oldest first.
    pub fn dbt_build_days(&self) -> Vec<Day> {
        self.days_of(DbtBuilds::NAME)
    }

    pub fn dbt_builds(&self, day: Day) -> Result<Vec<DbtBuild>, StoreError> {
        self.read_part_if_present::<DbtBuilds>(Some(&day.to_string()))
    }

    fn days_of(&self, table: &str) -> Vec<Day> {
        let files = self.commit.files.iter().filter(|file| file.table == table);
        let mut days: Vec<Day> = files.filter_map(DataFile::day).collect();
        days.sort_unstable();
        days
    }

    pub fn usage(&self, day: Day) -> Result<UsageDay, StoreError> {
        let part = day.to_string();
        let usage = UsageDay {
            day,
            readers: self.read::<Readers>(Some(&part))?,
            sets: self.decode(READ_SETS, Some(&part), log_tables::decode_sets)?,
            tallies: self.read::<Tallies>(Some(&part))?,
            costs: self.read_part_if_present::<Costs>(Some(&part))?,
        };
        let mut ids = usage.tallies.iter().map(|tally| (tally.reader, Some(tally.set)));
        if !ids.all(|(reader, set)| has(&usage, reader, set)) {
            return Err(self.damaged(format!("its usage of {day} is loose")));
        }
        Ok(usage)
    }

    pub fn log_day(&self, day: Day) -> Result<LogDay, StoreError> {
        let (usage, entries) = (self.usage(day)?, self.read::<Entries>(Some(&day.to_string()))?);
        if !entries.iter().all(|entry| has(&usage, entry.reader, entry.claim.set())) {
            return Err(self.damaged(format!("its log entries of {day} are loose")));
        }
        Ok(LogDay { usage, entries })
    }

    /// In order of time. Empty if no logs were ingested.
    pub fn coverage(&self) -> Result<Vec<Coverage>, StoreError> {
        self.read_if_present::<Coverages>()
    }

    pub fn seen_files(&self) -> Result<Vec<SeenFile>, StoreError> {
        self.read_if_present::<SeenFiles>()
    }

    pub fn left_out(&self) -> Result<Vec<LeftOut>, StoreError> {
        self.read_if_present::<LeftOutReads>()
    }

    pub fn log_index(&self) -> Result<LogIndex, StoreError> {
        let (coverage, files) = (self.coverage()?, self.seen_files()?);
        Ok(LogIndex { coverage, files, left_out: self.left_out()? })
    }
}

fn has(usage: &UsageDay, reader: u32, set: Option<u32>) -> bool {
    (reader as usize) < usage.readers.len()
        && set.is_none_or(|set| (set as usize) < usage.sets.ends.len())
}

impl Writer {
    /// Replaces that day in the next snapshot. The other days stay as they are.
    pub fn put_log_day(&self, LogDay { usage, entries }: &LogDay) -> Result<(), StoreError> {
        let part = usage.day.to_string();
        self.put::<Entries>(Some(&part), entries)?;
        self.put::<Tallies>(Some(&part), &usage.tallies)?;
        self.put_part_if_any::<Costs>(Some(&part), &usage.costs)?;
        self.put::<Readers>(Some(&part), &usage.readers)?;
        let sets = log_tables::encode_sets(&usage.sets, &part).map_err(StoreError::invalid)?;
        self.put_content(READ_SETS, Some(&part), &sets)
    }

    /// Adds builds to the stored ones, and gives how many of them are new.
    pub fn add_dbt_builds(&self, builds: Vec<DbtBuild>) -> Result<usize, StoreError> {
        let mut by_day: BTreeMap<Day, Vec<DbtBuild>> = BTreeMap::new();
        builds.into_iter().for_each(|it| by_day.entry(it.start.day()).or_default().push(it));
        let mut new = 0;
        for (day, mut builds) in by_day {
            let stored = self.previous().map(|it| it.dbt_builds(day)).transpose()?;
            let known = stored.as_ref().map_or(0, Vec::len);
            builds.extend(stored.into_iter().flatten());
            builds.sort_unstable();
            builds.dedup_by(|a, b| {
                (&a.node, a.start, &a.invocation) == (&b.node, b.start, &b.invocation)
            });
            new += builds.len().saturating_sub(known);
            self.put::<DbtBuilds>(Some(&day.to_string()), &builds)?;
        }
        Ok(new)
    }

    /// Replaces all that the store had.
    pub fn put_log_index(&self, index: &LogIndex) -> Result<(), StoreError> {
        self.put::<Coverages>(None, &index.coverage)?;
        self.put::<SeenFiles>(None, &index.files)?;
        self.put_if_any::<LeftOutReads>(&index.left_out)
    }
}
