//! Reading one published snapshot.

use jiff::Timestamp;
use lineage_core::{Lineage, Project};

use crate::StoreError;
use crate::columnar::{self, Table};
use crate::commit::{Commit, Counts};
use crate::folder::Folder;
use crate::tables::{Columns, Definitions, Dependencies, Diagnostics, Edges, Nodes};

/// Holds only the commit. Each table is read, and checked, when it is asked for.
#[derive(Clone, Debug)]
pub struct Snapshot {
    folder: Folder,
    pub(crate) commit: Commit,
}

impl Snapshot {
    pub(crate) fn new(folder: Folder, commit: Commit) -> Self {
        Self { folder, commit }
    }

    /// Counted from 1.
    pub fn id(&self) -> u64 {
        self.commit.snapshot
    }

    pub fn created(&self) -> Timestamp {
        self.commit.created
    }

    pub fn counts(&self) -> Counts {
        self.commit.counts
    }

    /// Without their definitions, in the order in which they were published.
    pub fn projects(&self) -> &[Project] {
        &self.commit.projects
    }

    /// With its definitions.
    pub fn project(&self, name: &str) -> Result<Project, StoreError> {
        let header = self.projects().iter().find(|project| project.name == name);
        let header = header
            .ok_or_else(|| StoreError::NoSuchProject { snapshot: self.id(), name: name.into() })?;
        Ok(Project { definitions: self.read::<Definitions>(Some(name))?, ..header.clone() })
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
        let mut lineage = Lineage {
            nodes: nodes?,
            columns: columns?,
            edges: edges?,
            dependencies: dependencies?,
        };
        for (node, diagnostic) in diagnostics? {
            let node = lineage.nodes.get_mut(node.0 as usize);
            let node = node.ok_or_else(|| self.damaged("a diagnostic has no node"))?;
            node.diagnostics.push(diagnostic);
        }
        lineage.validate().map_err(|fault| self.damaged(fault))?;
        if Counts::of(&lineage) != self.counts() {
            return Err(self.damaged("its counts are not those of its tables"));
        }
        Ok(lineage)
    }

    fn read<T: Table>(&self, part: Option<&str>) -> Result<Vec<T::Row>, StoreError> {
        let file = self.commit.file(T::NAME, part);
        let file = file.ok_or_else(|| self.damaged(format!("it lists no {} file", T::NAME)))?;
        columnar::decode::<T>(self.folder.read_data(file)?)
            .map_err(|fault| StoreError::unfamiliar(&self.folder.data_path(file), fault))
    }

    fn damaged(&self, cause: impl std::fmt::Display) -> StoreError {
        StoreError::damaged(&self.folder.commit_path(self.id()), cause)
    }
}
