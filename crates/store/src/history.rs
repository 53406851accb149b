//! Removing old snapshots, and checking those that are kept.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;

use jiff::Timestamp;
use lineage_core::usage::Time;

use crate::commit::Commit;
use crate::folder::sync_folder;
use crate::lease::Lease;
use crate::lock::WriteLock;
use crate::logs::is_of_logs;
use crate::{Snapshot, Store, StoreError, Writer};

/// A snapshot goes only if every limit that is given lets it. The newest always stays.
#[derive(Clone, Copy, Debug)]
pub struct Retention {
    pub count: Option<usize>,
    pub since: Option<Timestamp>,
}

#[derive(Debug, Default)]
pub struct Pruned {
    pub snapshots: Vec<u64>,
    /// Those that would have gone, if they were not being read.
    pub in_use: Vec<u64>,
    /// Of the data files that no other snapshot has.
    pub bytes: u64,
}

#[derive(Debug)]
pub struct Verified {
    pub id: u64,
    /// Absent if its commit cannot be read.
    pub snapshot: Option<Snapshot>,
    /// Whole sentences, each of which names a file.
    pub problems: Vec<String>,
}

impl Snapshot {
    /// Of its data files, which other snapshots may share.
    pub fn bytes(&self) -> u64 {
        self.commit.files.iter().map(|it| it.bytes).sum()
    }
}

fn remove(path: PathBuf) -> Result<(), StoreError> {
    fs::remove_file(&path).map_err(StoreError::writing(&path))
}

impl Store {
    /// Publishes an earlier snapshot again, even if the newest is damaged. Gives that one, the
    /// one whose usage it now has, and the new one.
    pub fn restore(&self, moment: &str, keeps_logs: bool) -> Result<[Snapshot; 3], StoreError> {
        if let Err(newer @ StoreError::NewerFormat { .. }) = self.latest() {
            return Err(newer);
        }
        let earlier = self.at(moment)?;
        let lock = WriteLock::acquire(&self.folder)?;
        let ids = self.folder.snapshot_ids()?;
        let is_whole = |it: &Snapshot, is_of: fn(&str) -> bool| {
            let mut files = it.commit.files.iter().filter(|file| is_of(&file.table));
            files.all(|file| self.folder.read_data(file).is_ok())
        };
        let later = || {
            ids.iter()
                .rev()
                .take_while(|&&id| id > earlier.id())
                .filter_map(|&id| self.glance(id).ok())
        };
        let logs =
            later().find(|it| keeps_logs && is_whole(it, is_of_logs)).unwrap_or(earlier.clone());
        let past = later().find_map(|it| Some((it.salvaged_history().ok()?, it.outline().ok()?)));
        let history = match past {
            Some((mut history, outline)) => {
                history.record(&outline, &earlier.outline()?, Time::at(Timestamp::now()));
                history
            }
            None => earlier.salvaged_history()?,
        };
        let snapshot = ids.last().copied().unwrap_or_default();
        let newest = Commit { snapshot, files: Vec::new(), ..earlier.commit.clone() };
        let writer = Writer::new(
            self.folder.clone(),
            lock,
            Some(Snapshot::new(self.folder.clone(), newest)),
        );
        let restored = writer.restore(&earlier, &logs, &history)?;
        Ok([earlier, logs, restored])
    }

    /// Each snapshot's number, and the snapshot unless its commit is damaged. Oldest first.
    pub fn history(&self) -> Result<Vec<(u64, Option<Snapshot>)>, StoreError> {
        let open = |&id: &u64| match self.glance(id) {
            Err(StoreError::Damaged { .. }) => Ok((id, None)),
            other => other.map(|it| (id, Some(it))),
        };
        self.with_ids(|ids| ids.iter().map(open).collect())
    }

    /// Commits go before their data, so that no snapshot is ever left with a part missing.
    pub fn prune(&self, retention: Retention, is_trial: bool) -> Result<Pruned, StoreError> {
        let writer = self.writer()?;
        let ids = self.folder.snapshot_ids()?;
        // An older one may be all that is left whole.
        let newest = self.latest()?.into_iter().flat_map(|it| it.commit.files);
        newest.into_iter().try_for_each(|it| self.folder.read_data(&it).map(drop))?;
        let (mut pruned, mut spare, mut needed) = (Pruned::default(), Vec::new(), BTreeSet::new());
        let files_of =
            |id| self.glance(id).map(|own| own.commit.files.into_iter().map(|it| it.name));
        for (&id, age) in ids.iter().zip((0..ids.len()).rev()) {
            let is_spare = age > 0 && retention.count.is_none_or(|it| age >= it);
            // By count alone, even a snapshot whose commit is damaged can go.
            let is_old = || {
                retention.since.map_or(Ok(true), |it| self.glance(id).map(|own| own.created() < it))
            };
            if is_spare && is_old()? {
                spare.push(id);
            } else {
                needed.extend(files_of(id)?);
            }
        }
        let oldest_kept = ids.iter().find(|id| !spare.contains(id));
        if let Some(&id) = oldest_kept.filter(|_| !is_trial && !spare.is_empty()) {
            writer.add_history_to(&self.glance(id)?)?;
            needed.extend(files_of(id)?);
        }
        for id in spare {
            let path = self.folder.commit_path(id);
            let Some(_lease) = Lease::for_removal(&path).map_err(StoreError::reading(&path))?
            else {
                pruned.in_use.push(id);
                needed.extend(files_of(id)?);
                continue;
            };
            pruned.snapshots.push(id);
            if !is_trial {
                remove(path)?;
            }
        }
        let names = self
            .folder
            .data_names()?
            .into_iter()
            .filter(|it| it.ends_with(".parquet") && !needed.contains(it));
        let unneeded: Vec<_> = names.map(|it| self.folder.data().join(it)).collect();
        pruned.bytes = unneeded.iter().filter_map(|it| it.metadata().ok()).map(|it| it.len()).sum();
        if !is_trial && !ids.is_empty() {
            sync_folder(&self.folder.commits())?;
            unneeded.into_iter().try_for_each(remove)?;
        }
        Ok(pruned)
    }

    /// Checks each file against its checksum, and loads each graph. Oldest first.
    pub fn verify(&self) -> Result<Vec<Verified>, StoreError> {
        let mut files: BTreeMap<String, Option<String>> = BTreeMap::new();
        let mut verified = Vec::new();
        for id in self.folder.snapshot_ids()? {
            let (snapshot, mut problems) = match self.open(id) {
                Ok(snapshot) => (Some(snapshot), Vec::new()),
                Err(newer @ StoreError::NewerFormat { .. }) => return Err(newer),
                Err(error) => (None, vec![error.to_string()]),
            };
            for file in snapshot.iter().flat_map(|it| &it.commit.files) {
                let check = || self.folder.read_data(file).err().map(|it| it.to_string());
                problems.extend(files.entry(file.name.clone()).or_insert_with(check).clone());
            }
            if let Some(whole) = snapshot.as_ref().filter(|_| problems.is_empty()) {
                problems.extend(whole.lineage().err().map(|it| it.to_string()));
            }
            // It may have been pruned meanwhile.
            if self.folder.commit_path(id).exists() {
                verified.push(Verified {
                    id,
                    snapshot: snapshot.map(|it| it.with(None)),
                    problems,
                });
            }
        }
        Ok(verified)
    }
}
