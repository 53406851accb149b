//! Reading one published snapshot.

use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;
use lineage_core::{Definition, Lineage, LineageRows, Project, Templates, cancel};

use crate::StoreError;
use crate::bi_tables::{Breakages, Declarations, Visits};
use crate::columnar::{self, DecodeError, Keyed, Table};
use crate::commit::{Commit, Counts, Stamp, checksum};
use crate::folder::Folder;
use crate::key_tables::{FilterValues, KeyEdges};
use crate::lease::Lease;
use crate::tables::{
    Columns, Definitions, Dependencies, Diagnostics, Edges, KeptColumns, Nodes, ProjectTemplates,
};

/// Holds only the commit. Each table is read, and checked, when it is asked for, and no prune
/// removes it meanwhile.
#[derive(Clone, Debug)]
pub struct Snapshot {
    pub(crate) folder: Folder,
    pub(crate) commit: Commit,
    /// Absent where only the commit is looked at.
    lease: Option<Arc<Lease>>,
}

impl Snapshot {
    pub(crate) fn new(folder: Folder, commit: Commit) -> Self {
        Self { folder, commit, lease: None }
    }

    pub(crate) fn with(self, lease: Option<Lease>) -> Self {
        Self { lease: lease.map(Arc::new), ..self }
    }

    /// For a writer, whose own lock keeps a prune away.
    pub(crate) fn end_lease(&self) {
        self.lease.iter().for_each(|it| it.end());
    }

    /// One of those that its commit describes.
    pub(crate) fn stamped(&self, Stamp { snapshot, created }: Stamp) -> Self {
        let Commit { ref projects, ref files, .. } = self.commit;
        let (repeats, projects, files) = (Vec::new(), projects.clone(), files.clone());
        let commit = Commit { snapshot, created, repeats, projects, files, ..self.commit };
        Self { folder: self.folder.clone(), commit, lease: self.lease.clone() }
    }

    /// Whether a schedule may remove old snapshots of this store without being told to.
    pub fn thins_by_default(&self) -> bool {
        self.commit.thins_by_default
    }

    /// Counted from 1.
    pub fn id(&self) -> u64 {
        self.commit.snapshot
    }

    pub fn created(&self) -> Timestamp {
        self.commit.created
    }

    /// Tells it from a snapshot of the same number in a store that was made anew.
    pub fn fingerprint(&self) -> String {
        let files: String = self.commit.files.iter().map(|it| &*it.xxh3).collect();
        checksum(format!("{} {} {files}", self.id(), self.created()).as_bytes())
    }

    pub fn counts(&self) -> Counts {
        self.commit.counts
    }

    /// The projects without their definitions, in the order in which they were published.
    pub fn projects(&self) -> &[Project] {
        &self.commit.projects
    }

    /// Gives a project with its definitions.
    pub fn project(&self, name: &str) -> Result<Project, StoreError> {
        cancel::checkpoint();
        let header = self.projects().iter().find(|project| project.name == name);
        let header = header
            .ok_or_else(|| StoreError::NoSuchProject { snapshot: self.id(), name: name.into() })?;
        let decode = columnar::decode_on_all_cores::<Definitions>;
        let (definitions, templates) =
            (self.decode(Definitions::NAME, Some(name), decode)?, self.templates(name)?);
        Ok(Project { definitions, templates: templates.map(Arc::new), ..header.clone() })
    }

    /// A project's macros and vars, if it has any Jinja to render.
    pub fn templates(&self, project: &str) -> Result<Option<Templates>, StoreError> {
        match self.commit.file(ProjectTemplates::NAME, Some(project)) {
            Some(_) => Ok(self.read::<ProjectTemplates>(Some(project))?.pop()),
            None => Ok(None),
        }
    }

    /// Gives all the projects with their definitions.
    pub fn whole_projects(&self) -> Result<Vec<Project>, StoreError> {
        self.projects().iter().map(|it| self.project(&it.name)).collect()
    }

    /// For asking after a few of a project's definitions.
    pub fn definition_reader(&self, project: &str) -> Result<DefinitionReader, StoreError> {
        let file =
            self.decode(Definitions::NAME, Some(project), |it| Keyed::new(it, "unique_id"))?;
        Ok(DefinitionReader { commit: self.folder.commit_path(self.id()), file })
    }

    pub fn lineage(&self) -> Result<Lineage, StoreError> {
        let ((edges, dependencies), (columns, (nodes, diagnostics))) = rayon::join(
            || rayon::join(|| self.read::<Edges>(None), || self.read::<Dependencies>(None)),
            || {
                rayon::join(
                    || self.read::<Columns>(None),
                    || (self.read::<Nodes>(None), self.read::<Diagnostics>(None)),
                )
            },
        );
        let mut rows = LineageRows {
            nodes: nodes?,
            columns: columns?,
            edges: edges?,
            key_edges: self.read_if_present::<KeyEdges>()?.into_iter().map(Into::into).collect(),
            filter_values: self.read_if_present::<FilterValues>()?,
            dependencies: dependencies?,
            kept_columns: self.read::<KeptColumns>(None)?,
            breakages: self.read_if_present::<Breakages>()?,
            declarations: self.read_if_present::<Declarations>()?,
            visits: self.read_if_present::<Visits>()?,
        };
        for (node, diagnostic) in diagnostics? {
            let node = rows.nodes.get_mut(node.0 as usize);
            let node = node.ok_or_else(|| self.damaged("a diagnostic has no node"))?;
            node.diagnostics.push(diagnostic);
        }
        let lineage = Lineage::from(rows);
        lineage.validate().map_err(|error| self.damaged(error))?;
        if Counts::of(&lineage) != self.counts() {
            return Err(self.damaged("its counts are not those of its tables"));
        }
        Ok(lineage)
    }

    /// The nodes and columns alone, which is quicker.
    pub fn outline(&self) -> Result<Lineage, StoreError> {
        let (nodes, columns) =
            rayon::join(|| self.read::<Nodes>(None), || self.read::<Columns>(None));
        let outline =
            Lineage::from(LineageRows { nodes: nodes?, columns: columns?, ..Default::default() });
        outline.validate().map_err(|error| self.damaged(error))?;
        Ok(outline)
    }

    /// The nodes and which of them read which, with no columns.
    pub fn node_graph(&self) -> Result<Lineage, StoreError> {
        let (mut nodes, dependencies) =
            (self.read::<Nodes>(None)?, self.read::<Dependencies>(None)?);
        nodes.iter_mut().for_each(|it| it.columns = 0..0);
        let graph = Lineage::from(LineageRows { nodes, dependencies, ..Default::default() });
        graph.validate().map_err(|error| self.damaged(error))?;
        Ok(graph)
    }

    /// Whether both have the very same nodes and columns.
    pub(crate) fn has_outline_of(&self, other: &Self) -> bool {
        [Nodes::NAME, Columns::NAME].into_iter().all(|table| {
            let hash = |snapshot: &Self| Some(snapshot.commit.file(table, None)?.xxh3.clone());
            hash(self) == hash(other)
        })
    }

    pub(crate) fn read<T: Table>(&self, part: Option<&str>) -> Result<Vec<T::Row>, StoreError> {
        self.decode(T::NAME, part, columnar::decode::<T>)
    }

    pub(crate) fn read_if_present<T: Table>(&self) -> Result<Vec<T::Row>, StoreError> {
        self.read_part_if_present::<T>(None)
    }

    pub(crate) fn read_part_if_present<T: Table>(
        &self,
        part: Option<&str>,
    ) -> Result<Vec<T::Row>, StoreError> {
        self.commit.file(T::NAME, part).map_or(Ok(Vec::new()), |_| self.read::<T>(part))
    }

    pub(crate) fn decode<T>(
        &self,
        table: &str,
        part: Option<&str>,
        decode: impl FnOnce(Vec<u8>) -> Result<T, DecodeError>,
    ) -> Result<T, StoreError> {
        let file = self.commit.file(table, part);
        let file = file.ok_or_else(|| self.damaged(format!("it lists no {table} file")))?;
        decode(self.folder.read_data(file)?)
            .map_err(|error| StoreError::unfamiliar(&self.folder.data_path(file), error))
    }

    pub(crate) fn damaged(&self, cause: impl std::fmt::Display) -> StoreError {
        StoreError::damaged(&self.folder.commit_path(self.id()), cause)
    }
}

/// One project's definitions, of which only those that are asked for are unpacked.
pub struct DefinitionReader {
    commit: PathBuf,
    file: Keyed,
}

impl DefinitionReader {
    /// An id that the project lacks is left out.
    pub fn get(&self, ids: &[&str]) -> Result<Vec<Definition>, StoreError> {
        self.file.rows::<Definitions>(ids).map_err(|error| StoreError::damaged(&self.commit, error))
    }
}
