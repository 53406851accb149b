//! Removing old snapshots.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;

use jiff::Timestamp;

use crate::folder::{sync_folder, write_whole};
use crate::lease::Lease;
use crate::{Snapshot, Store, StoreError};

/// A snapshot goes only if every limit that is given lets it. The newest always stays.
#[derive(Clone, Copy, Debug, Default)]
pub struct Retention {
    pub count: Option<usize>,
    pub since: Option<Timestamp>,
    /// The last of each month stays too, and so does the one that was current at `since`.
    pub thins: bool,
}

#[derive(Debug, Default)]
pub struct Pruned {
    pub snapshots: Vec<u64>,
    /// Those that would have gone, if they were not being read.
    pub in_use: Vec<u64>,
    /// Of the data files that no other snapshot has.
    pub bytes: u64,
}

impl Retention {
    /// `times` has each snapshot's, unless its commit is damaged.
    fn spare(self, times: &BTreeMap<u64, Option<Timestamp>>) -> BTreeSet<u64> {
        let month = |time: &Option<Timestamp>| time.map(|it| it.strftime("%Y-%m").to_string());
        let is_old = |time: &Option<Timestamp>| self.since.is_none_or(|it| *time < Some(it));
        let with_next = times.iter().zip(times.values().skip(1));
        let beyond_count = with_next.take(times.len().saturating_sub(self.count.unwrap_or(0)));
        let spare = beyond_count.filter(|((_, time), next)| {
            is_old(time) && (!self.thins || (is_old(next) && month(time) == month(next)))
        });
        spare.map(|((&id, _), _)| id).collect()
    }
}

fn remove(path: PathBuf) -> Result<(), StoreError> {
    fs::remove_file(&path).map_err(StoreError::writing(&path))
}

impl Store {
    /// Commits go before their data, so that no snapshot is ever left with a part missing.
    pub fn prune(&self, retention: Retention, is_trial: bool) -> Result<Pruned, StoreError> {
        let writer = self.writer()?;
        writer.previous().into_iter().for_each(Snapshot::end_lease);
        // An older one may be all that is left whole.
        let mut newest = writer.previous().into_iter().flat_map(|it| &it.commit.files);
        newest.try_for_each(|it| self.folder.read_data(it).map(drop))?;
        let (held, spare) = self.held_and_spare(retention)?;
        let is_kept = |ids: &[u64]| ids.iter().any(|it| !spare.contains(it));
        let (mut needed, mut gone, mut in_use) =
            (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
        let files_of =
            |id| self.folder.read_commit(id).map(|own| own.files.into_iter().map(|it| it.name));
        for (&id, _) in held.iter().filter(|(_, ids)| is_kept(ids)) {
            if needed.is_empty() && !is_trial && !spare.is_empty() {
                writer.add_history_to(&self.open_unleased(id)?)?;
            }
            needed.extend(files_of(id)?);
        }
        for (&id, ids) in &held {
            // A commit's own snapshot stays for as long as one that it repeats does.
            let going =
                ids.iter().filter(|&&it| spare.contains(&it) && (it != id || !is_kept(ids)));
            let (going, path) = (Vec::from_iter(going.copied()), self.folder.commit_path(id));
            if going.is_empty() {
                continue;
            }
            let Some(_lease) = Lease::for_removal(&path).map_err(StoreError::reading(&path))?
            else {
                in_use.extend(going);
                needed.extend(files_of(id)?);
                continue;
            };
            gone.extend(going);
            if !is_trial && is_kept(ids) {
                let mut commit = self.folder.read_commit(id)?;
                commit.repeats.retain(|it| !spare.contains(&it.snapshot));
                write_whole(&path, commit.to_json()?.as_bytes())?;
            } else if !is_trial {
                remove(path)?;
            }
        }
        let names = self.folder.data_names()?.into_iter();
        let names = names.filter(|it| it.ends_with(".parquet") && !needed.contains(it));
        let unneeded: Vec<_> = names.map(|it| self.folder.data().join(it)).collect();
        let bytes = unneeded.iter().filter_map(|it| it.metadata().ok()).map(|it| it.len()).sum();
        if !is_trial && !held.is_empty() {
            sync_folder(&self.folder.commits())?;
            // What was worked out from the pruned files must not outlive them.
            if !unneeded.is_empty() {
                self.forget_indexes();
            }
            unneeded.into_iter().try_for_each(remove)?;
        }
        let snapshots = gone.difference(&in_use).copied().collect();
        Ok(Pruned { snapshots, in_use: in_use.into_iter().collect(), bytes })
    }

    /// The snapshots that each commit describes, and those of them that may go.
    fn held_and_spare(&self, retention: Retention) -> Result<(Held, BTreeSet<u64>), StoreError> {
        let (mut held, mut times) = (Held::new(), BTreeMap::new());
        for id in self.folder.snapshot_ids()? {
            let own: Vec<_> = match self.folder.read_commit(id) {
                Ok(commit) => commit.stamps().map(|it| (it.snapshot, Some(it.created))).collect(),
                // By count alone, even a snapshot whose commit is damaged can go.
                Err(_) if retention.since.is_none() => vec![(id, None)],
                Err(error) => return Err(error),
            };
            held.insert(id, own.iter().map(|it| it.0).collect());
            times.extend(own);
        }
        Ok((held, retention.spare(&times)))
    }
}

type Held = BTreeMap<u64, Vec<u64>>;
