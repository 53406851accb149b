//! Publishing a snapshot: data first, then the commit that makes it visible.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use jiff::Timestamp;
use lineage_core::{Lineage, Project};
use rayon::prelude::*;

use crate::columnar::{self, Table};
use crate::commit::{Commit, Counts, DataFile, FORMAT};
use crate::folder::{Folder, sync_folder, write_whole};
use crate::lock::WriteLock;
use crate::tables::{self, Columns, Definitions, Dependencies, Diagnostics, Edges, Nodes};
use crate::{Snapshot, StoreError};

/// The sole right to publish the next snapshot. Dropping it leaves the store as it was.
#[derive(Debug)]
pub struct Writer {
    folder: Folder,
    previous: Option<Snapshot>,
    _lock: WriteLock,
}

/// A data file that is in place for the commit.
struct Placed {
    file: DataFile,
    /// No earlier snapshot has it.
    is_new: bool,
}

type Job<'a> = Box<dyn FnOnce() -> Result<Placed, StoreError> + Send + 'a>;

impl Writer {
    pub(crate) fn new(folder: Folder, lock: WriteLock, previous: Option<Snapshot>) -> Self {
        Self { folder, previous, _lock: lock }
    }

    /// The snapshot that the next one will follow.
    pub fn previous(&self) -> Option<&Snapshot> {
        self.previous.as_ref()
    }

    /// `projects` are all those of the new snapshot. One that is passed just as
    /// [`Snapshot::projects`] gave it keeps its stored definitions.
    pub fn publish(self, lineage: &Lineage, projects: &[Project]) -> Result<Snapshot, StoreError> {
        lineage.validate().map_err(StoreError::invalid)?;
        let mut names = BTreeSet::new();
        if let Some(twin) = projects.iter().find(|project| !names.insert(&project.name)) {
            return Err(StoreError::invalid(format!("two projects are named `{}`", twin.name)));
        }
        self.prepare_folder()?;

        let outcomes = self.write_tables(lineage, projects);
        let new_files = outcomes.iter().flatten().filter(|placed| placed.is_new);
        let new_files: Vec<PathBuf> =
            new_files.map(|placed| self.folder.data_path(&placed.file)).collect();
        let files = outcomes.into_iter().map(|placed| Ok(placed?.file)).collect::<Result<_, _>>();
        let commit = files.and_then(|files| self.commit(Counts::of(lineage), projects, files));
        let commit = commit.inspect_err(|_| {
            for path in new_files {
                let _ = fs::remove_file(path);
            }
        })?;
        // Readers may already hold the snapshot, so from here on nothing is taken back.
        sync_folder(&self.folder.commits())?;
        Ok(Snapshot::new(self.folder.clone(), commit))
    }

    fn prepare_folder(&self) -> Result<(), StoreError> {
        self.folder.remove_unfinished_files();
        for path in [self.folder.data(), self.folder.commits()] {
            fs::create_dir_all(&path).map_err(StoreError::writing(&path))?;
        }
        if self.previous.is_none() {
            write_whole(&self.folder.gitignore(), b"*\n")?;
            sync_folder(self.folder.root())?;
        }
        Ok(())
    }

    fn write_tables(
        &self,
        lineage: &Lineage,
        projects: &[Project],
    ) -> Vec<Result<Placed, StoreError>> {
        let diagnostics = Diagnostics::rows_of(lineage);
        // The largest start first.
        let mut jobs: Vec<Job> =
            projects.iter().map(|project| self.definitions_job(project)).collect();
        jobs.extend([
            self.job::<Edges>(None, &lineage.edges),
            self.job::<Columns>(None, &lineage.columns),
            self.job::<Nodes>(None, &lineage.nodes),
            self.job::<Dependencies>(None, &lineage.dependencies),
            self.job::<Diagnostics>(None, &diagnostics),
        ]);
        jobs.into_par_iter().with_max_len(1).map(|job| job()).collect()
    }

    fn definitions_job<'a>(&'a self, project: &'a Project) -> Job<'a> {
        let part = Some(project.name.as_str());
        let unchanged = self.previous().filter(|previous| previous.projects().contains(project));
        match unchanged.and_then(|previous| previous.commit.file(Definitions::NAME, part)) {
            Some(file) => Box::new(|| Ok(Placed { file: file.clone(), is_new: false })),
            None => self.job::<Definitions>(part, &project.definitions),
        }
    }

    fn job<'a, T: Table>(&'a self, part: Option<&'a str>, rows: &'a [T::Row]) -> Job<'a> {
        Box::new(move || {
            let content = columnar::encode::<T>(rows, part).map_err(StoreError::invalid)?;
            let file = DataFile::describing(T::NAME, part, &content);
            let path = self.folder.data_path(&file);
            let is_new = !path.exists();
            // A file of this name has this content, unless it was damaged; then this mends it.
            if is_new || self.folder.read_data(&file).is_err() {
                write_whole(&path, &content)?;
            }
            Ok(Placed { file, is_new })
        })
    }

    fn commit(
        &self,
        counts: Counts,
        projects: &[Project],
        mut files: Vec<DataFile>,
    ) -> Result<Commit, StoreError> {
        // Tables that a later version added outlive an ingest by this one.
        let earlier_files = self.previous().into_iter().flat_map(|previous| &previous.commit.files);
        files.extend(earlier_files.filter(|file| !tables::is_known(&file.table)).cloned());
        let snapshot = self.previous().map_or(Some(1), |previous| previous.id().checked_add(1));
        let now = Timestamp::now();
        let commit = Commit {
            format: FORMAT,
            snapshot: snapshot.ok_or_else(|| StoreError::invalid("no snapshot number is left"))?,
            // Whole seconds, so that `--at` finds a snapshot by the time that is shown for it.
            created: Timestamp::from_second(now.as_second()).unwrap_or(now),
            counts,
            projects: projects.iter().map(header).collect(),
            files,
        };
        sync_folder(&self.folder.data())?;
        write_whole(&self.folder.commit_path(commit.snapshot), commit.to_json()?.as_bytes())?;
        Ok(commit)
    }
}

fn header(project: &Project) -> Project {
    let Project { name, kind, dialect, inputs, definitions: _ } = project;
    Project {
        name: name.clone(),
        kind: *kind,
        dialect: *dialect,
        inputs: inputs.clone(),
        definitions: Vec::new(),
    }
}
