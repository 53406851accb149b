//! Publishing a snapshot: data first, then the commit that makes it visible.

use std::collections::BTreeSet;
use std::fs;
use std::sync::{Mutex, MutexGuard, PoisonError};

use jiff::Timestamp;
use lineage_core::history::History;
use lineage_core::usage::Time;
use lineage_core::{Lineage, Project};
use rayon::prelude::*;

use crate::bi_tables::{Breakages, Declarations, Visits};
use crate::columnar::{self, Table};
use crate::commit::{Commit, Counts, DataFile, FORMAT};
use crate::folder::{Folder, sync_folder, write_whole};
use crate::history_tables::is_of_history;
use crate::key_tables::{FilterValues, KeyEdges};
use crate::lease::Lease;
use crate::lock::WriteLock;
use crate::log_tables::is_of_logs;
use crate::tables::{
    Columns, Definitions, Dependencies, Diagnostics, Edges, KeptColumns, Nodes, ProjectTemplates,
};
use crate::{Answers, Snapshot, StoreError};

/// The sole right to publish the next snapshot. Dropping it leaves the store as it was.
#[derive(Debug)]
pub struct Writer {
    folder: Folder,
    previous: Option<Snapshot>,
    staged: Mutex<Staged>,
    _lock: WriteLock,
}

/// The data files that are in place for the commit.
#[derive(Debug, Default)]
struct Staged {
    folder_is_ready: bool,
    files: Vec<DataFile>,
    /// Those that no earlier snapshot has.
    new: Vec<DataFile>,
}

type Job<'a> = Box<dyn FnOnce() -> Result<(), StoreError> + Send + 'a>;

impl Writer {
    pub(crate) fn new(folder: Folder, lock: WriteLock, previous: Option<Snapshot>) -> Self {
        Self { folder, previous, staged: Mutex::default(), _lock: lock }
    }

    /// The snapshot that the next one will follow.
    pub fn previous(&self) -> Option<&Snapshot> {
        self.previous.as_ref()
    }

    pub fn answers(&self) -> Answers {
        Answers::new(&self.folder)
    }

    /// `projects` are all those of the new snapshot. One that is passed just as
    /// [`Snapshot::projects`] gave it keeps its stored definitions.
    pub fn publish(self, lineage: &Lineage, projects: &[Project]) -> Result<Snapshot, StoreError> {
        lineage.validate().map_err(StoreError::invalid)?;
        let mut names = BTreeSet::new();
        if let Some(twin) = projects.iter().find(|project| !names.insert(&project.name)) {
            return Err(StoreError::invalid(format!("two projects are named `{}`", twin.name)));
        }
        self.put_graph(lineage, projects)?;
        let (mut history, now) = (self.history()?, Time::at(Timestamp::now()));
        if let Some(previous) = self.previous().filter(|it| self.changes_outline_of(it)) {
            history.record(&previous.outline()?, lineage, now);
        }
        history.record_versions(projects, now);
        self.put_history(&history)?;
        self.commit(Counts::of(lineage), projects)
    }

    /// Publishes the usage that was put, with the graph of the previous snapshot.
    pub fn publish_usage(self) -> Result<Snapshot, StoreError> {
        match self.previous.clone() {
            Some(previous) => {
                if !previous.has_history() {
                    self.put_history(&previous.salvaged_history()?)?;
                }
                self.commit(previous.counts(), previous.projects())
            }
            None => self.publish(&Lineage::default(), &[]),
        }
    }

    /// Publishes one snapshot's graph again, with another's usage.
    pub(crate) fn restore(
        self,
        graph: &Snapshot,
        logs: &Snapshot,
        history: &History,
    ) -> Result<Snapshot, StoreError> {
        let is_of_graph = |it: &&DataFile| !is_of_logs(&it.table) && !is_of_history(&it.table);
        let of_graph = graph.commit.files.iter().filter(is_of_graph);
        let of_logs = logs.commit.files.iter().filter(|it| is_of_logs(&it.table));
        let files: Vec<DataFile> = of_graph.chain(of_logs).cloned().collect();
        files.par_iter().try_for_each(|it| self.folder.read_data(it).map(drop))?;
        self.staged().files = files;
        self.put_history(history)?;
        self.commit(graph.counts(), graph.projects())
    }

    /// A snapshot of the first release has its history only in those before it. Before they are
    /// pruned, its commit gains those tables.
    pub(crate) fn add_history_to(&self, snapshot: &Snapshot) -> Result<(), StoreError> {
        if snapshot.has_history() {
            return Ok(());
        }
        self.put_history(&snapshot.salvaged_history()?)?;
        let mut commit = snapshot.commit.clone();
        commit.files.append(&mut self.staged().files);
        sync_folder(&self.folder.data())?;
        write_whole(&self.folder.commit_path(commit.snapshot), commit.to_json()?.as_bytes())?;
        self.staged().new.clear();
        sync_folder(&self.folder.commits())
    }

    fn history(&self) -> Result<History, StoreError> {
        self.previous().map_or_else(|| Ok(History::default()), Snapshot::salvaged_history)
    }

    fn changes_outline_of(&self, previous: &Snapshot) -> bool {
        let is_outline = |it: &&DataFile| [Nodes::NAME, Columns::NAME].contains(&&*it.table);
        let is_new = |it: &DataFile| previous.commit.files.iter().all(|old| old.name != it.name);
        self.staged().files.iter().filter(is_outline).any(is_new)
    }

    fn put_graph(&self, lineage: &Lineage, projects: &[Project]) -> Result<(), StoreError> {
        let diagnostics = Diagnostics::rows_of(lineage);
        let is_stored = |project: &&Project| {
            self.previous().is_some_and(|previous| previous.projects().contains(project))
        };
        // The largest start first.
        let changed = projects.iter().filter(|project| !is_stored(project));
        let mut jobs: Vec<Job> =
            changed.map(|it| Box::new(|| self.put_definitions(it)) as Job).collect();
        jobs.extend([
            self.job::<Edges>(&lineage.rows().edges),
            self.job::<Columns>(&lineage.rows().columns),
            self.job::<Nodes>(&lineage.rows().nodes),
            self.job::<Dependencies>(&lineage.rows().dependencies),
            self.job::<KeptColumns>(&lineage.rows().kept_columns),
            self.job::<Diagnostics>(&diagnostics),
            Box::new(|| self.put_if_any::<Breakages>(&lineage.rows().breakages)),
            Box::new(|| self.put_if_any::<Declarations>(&lineage.rows().declarations)),
            Box::new(|| {
                self.put_if_any::<KeyEdges>(&Vec::from_iter(
                    lineage.key_edges().cloned().map(Into::into),
                ))
            }),
            Box::new(|| self.put_if_any::<FilterValues>(&lineage.rows().filter_values)),
            Box::new(|| self.put_if_any::<Visits>(&lineage.rows().visits)),
        ]);
        jobs.into_par_iter().with_max_len(1).try_for_each(|job| job())
    }

    fn put_definitions(&self, project: &Project) -> Result<(), StoreError> {
        let Project { name, definitions, templates, .. } = project;
        if let Some(templates) = templates.as_deref() {
            self.put::<ProjectTemplates>(Some(name), std::slice::from_ref(templates))?;
        }
        let earlier = self.previous().and_then(|it| it.commit.file(Definitions::NAME, Some(name)));
        let earlier = earlier.and_then(|it| self.folder.read_data(it).ok());
        let content =
            columnar::encode_again::<Definitions>(definitions, name, |it| &it.info.id, earlier);
        self.put_content(Definitions::NAME, Some(name), &content.map_err(StoreError::invalid)?)
    }

    fn job<'a, T: Table>(&'a self, rows: &'a [T::Row]) -> Job<'a> {
        Box::new(move || self.put::<T>(None, rows))
    }

    /// An empty table is written only to replace one that would otherwise be carried over.
    pub(crate) fn put_if_any<T: Table>(&self, rows: &[T::Row]) -> Result<(), StoreError> {
        self.put_part_if_any::<T>(None, rows)
    }

    pub(crate) fn put_part_if_any<T: Table>(
        &self,
        part: Option<&str>,
        rows: &[T::Row],
    ) -> Result<(), StoreError> {
        let replaces = self.previous().is_some_and(|it| it.commit.file(T::NAME, part).is_some());
        if replaces || !rows.is_empty() { self.put::<T>(part, rows) } else { Ok(()) }
    }

    pub(crate) fn put<T: Table>(
        &self,
        part: Option<&str>,
        rows: &[T::Row],
    ) -> Result<(), StoreError> {
        let content = columnar::encode::<T>(rows, part).map_err(StoreError::invalid)?;
        self.put_content(T::NAME, part, &content)
    }

    pub(crate) fn put_content(
        &self,
        table: &str,
        part: Option<&str>,
        content: &[u8],
    ) -> Result<(), StoreError> {
        self.prepare_folder()?;
        let file = DataFile::describing(table, part, content);
        let path = self.folder.data_path(&file);
        let is_new = !path.exists();
        // A file of this name has this content, unless it was damaged; then this mends it.
        if is_new || self.folder.read_data(&file).is_err() {
            write_whole(&path, content)?;
        }
        let mut staged = self.staged();
        staged.new.extend(is_new.then(|| file.clone()));
        staged.files.push(file);
        Ok(())
    }

    fn prepare_folder(&self) -> Result<(), StoreError> {
        let mut staged = self.staged();
        if staged.folder_is_ready {
            return Ok(());
        }
        self.folder.remove_unfinished_files();
        for path in [self.folder.data(), self.folder.commits()] {
            fs::create_dir_all(&path).map_err(StoreError::writing(&path))?;
        }
        if self.previous.is_none() {
            write_whole(&self.folder.gitignore(), b"*\n")?;
            sync_folder(self.folder.root())?;
        }
        staged.folder_is_ready = true;
        Ok(())
    }

    fn commit(self, counts: Counts, projects: &[Project]) -> Result<Snapshot, StoreError> {
        let mut files = self.staged().files.clone();
        let rewritten = files.iter().filter(|it| it.table == Definitions::NAME);
        let rewritten = Vec::from_iter(rewritten.map(|it| it.part.clone()));
        // What was not replaced stays: other days' usage, and tables that a later version added.
        let is_current = |file: &&DataFile| {
            let has_project = projects.iter().any(|it| Some(&it.name) == file.part.as_ref());
            match &*file.table {
                Definitions::NAME => has_project,
                ProjectTemplates::NAME => has_project && !rewritten.contains(&file.part),
                _ => true,
            }
        };
        let earlier = self.previous().into_iter().flat_map(|previous| &previous.commit.files);
        files.extend(earlier.filter(is_current).cloned());
        files.sort_by(|a, b| (&a.table, &a.part).cmp(&(&b.table, &b.part)));
        files
            .dedup_by(|earlier, kept| (&earlier.table, &earlier.part) == (&kept.table, &kept.part));
        let snapshot = self.previous().map_or(Some(1), |previous| previous.id().checked_add(1));
        let now = Timestamp::now();
        let mut commit = Commit {
            format: FORMAT,
            snapshot: snapshot.ok_or_else(|| StoreError::invalid("no snapshot number is left"))?,
            // Whole seconds, so that `--at` finds a snapshot by the time that is shown for it.
            created: Timestamp::from_second(now.as_second()).unwrap_or(now),
            repeats: Vec::new(),
            thins_by_default: self.previous().is_none_or(Snapshot::thins_by_default),
            counts,
            projects: projects.iter().map(Project::header).collect(),
            files,
        };
        let repeated = self.previous().filter(|it| it.commit.has_content_of(&commit));
        commit.repeats.extend(repeated.into_iter().flat_map(|it| it.commit.stamps()));
        sync_folder(&self.folder.data())?;
        write_whole(&self.folder.commit_path(commit.snapshot), commit.to_json()?.as_bytes())?;
        // Readers may already hold the snapshot, so from here on nothing is taken back.
        self.staged().new.clear();
        sync_folder(&self.folder.commits())?;
        let lease = Lease::for_reading(&self.folder.commit_path(commit.snapshot)).ok();
        self.remove_repeated_commits(&commit);
        Ok(Snapshot::new(self.folder.clone(), commit).with(lease))
    }

    /// A later commit says all that these do. One that is being read is left for the next writer.
    fn remove_repeated_commits(&self, newest: &Commit) {
        let Some(previous) = self.previous() else { return };
        let latest = if newest.repeats.is_empty() { &previous.commit } else { newest };
        if !newest.repeats.is_empty() {
            previous.end_lease();
        }
        for path in latest.repeats.iter().map(|it| self.folder.commit_path(it.snapshot)) {
            if let Ok(Some(_lease)) = Lease::for_removal(&path) {
                let _ = fs::remove_file(path);
            }
        }
    }

    fn staged(&self) -> MutexGuard<'_, Staged> {
        self.staged.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        for file in &self.staged().new {
            let _ = fs::remove_file(self.folder.data_path(file));
        }
    }
}
