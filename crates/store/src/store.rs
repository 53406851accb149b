//! Finding a store's snapshots.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use jiff::civil::{Date, DateTime, Time};
use jiff::tz::Offset;

use crate::folder::Folder;
use crate::lease::Lease;
use crate::lock::WriteLock;
use crate::{Snapshot, StoreError, Writer};

#[derive(Clone, Debug)]
pub struct Store {
    pub(crate) folder: Folder,
}

impl Store {
    /// Touches nothing: the folder need not exist.
    pub fn new(dir: impl Into<PathBuf>) -> Self {
        Self { folder: Folder::new(dir.into()) }
    }

    pub fn dir(&self) -> &Path {
        self.folder.root()
    }

    /// `None` until something is published.
    pub fn latest(&self) -> Result<Option<Snapshot>, StoreError> {
        self.with_ids(|ids| ids.last().map(|&id| self.open(id)).transpose())
    }

    /// The snapshot with this number, or the one that was current at a time or at the end of a
    /// date. Without an offset, both are in UTC. `latest` is the newest.
    pub fn at(&self, moment: &str) -> Result<Snapshot, StoreError> {
        self.with_ids(|ids| self.find(ids, moment.trim()))
    }

    fn find(&self, ids: &[u64], moment: &str) -> Result<Snapshot, StoreError> {
        let wanted = if let Ok(id) = moment.parse() {
            if ids.contains(&id) {
                return self.open(id);
            }
            moment.to_owned()
        } else {
            let limit = last_instant_of(moment)
                .or((moment == "latest").then_some(Timestamp::MAX))
                .ok_or_else(|| StoreError::NotAMoment { text: moment.into() })?;
            for &id in ids.iter().rev() {
                let snapshot = self.open(id)?;
                if snapshot.created() <= limit {
                    return Ok(snapshot);
                }
            }
            if moment == "latest" { "yet".into() } else { format!("as early as {moment}") }
        };
        let available = match (ids.first(), ids.last()) {
            (Some(&oldest), Some(newest)) => {
                let created = self.open(oldest)?.created();
                format!("Its oldest is {oldest}, from {created}, and its newest is {newest}")
            }
            _ => "Run `lineage ingest` to make the first".into(),
        };
        Err(StoreError::NoSuchSnapshot { path: self.dir().into(), wanted, available })
    }

    /// The snapshot before this one.
    pub fn before(&self, snapshot: &Snapshot) -> Result<Option<Snapshot>, StoreError> {
        self.with_ids(|ids| {
            ids.iter().rfind(|&&id| id < snapshot.id()).map(|&id| self.open(id)).transpose()
        })
    }

    /// Waits for any other writer. Until it publishes or is dropped, no one else can.
    pub fn writer(&self) -> Result<Writer, StoreError> {
        // A foreign folder or a newer store is refused before a lock is put in it.
        self.latest()?;
        let lock = WriteLock::acquire(&self.folder)?;
        Ok(Writer::new(self.folder.clone(), lock, self.latest()?))
    }

    /// Looks again if one of these snapshots is pruned before it can be opened.
    pub(crate) fn with_ids<T>(
        &self,
        find: impl Fn(&[u64]) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        loop {
            let ids = self.folder.snapshot_ids()?;
            match find(&ids) {
                Err(StoreError::Read { .. }) if self.folder.snapshot_ids()? != ids => {}
                found => return found,
            }
        }
    }

    /// The commit is read after the lease is taken, so a prune that came first is noticed.
    pub(crate) fn open(&self, id: u64) -> Result<Snapshot, StoreError> {
        let path = self.folder.commit_path(id);
        let lease = Lease::for_reading(&path).map_err(StoreError::reading(&path))?;
        Ok(self.glance(id)?.with(Some(lease)))
    }

    /// For what its commit says. Its tables may be pruned at any time.
    pub(crate) fn glance(&self, id: u64) -> Result<Snapshot, StoreError> {
        Ok(Snapshot::new(self.folder.clone(), self.folder.read_commit(id)?))
    }
}

fn last_instant_of(text: &str) -> Option<Timestamp> {
    text.parse().ok().or_else(|| {
        let local: DateTime = if text.contains(['T', 't', ' ']) {
            text.parse().ok()?
        } else {
            text.parse::<Date>().ok()?.to_datetime(Time::MAX)
        };
        Some(Offset::UTC.to_timestamp(local).unwrap_or(Timestamp::MAX))
    })
}
