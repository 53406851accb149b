//! The commit file: what one snapshot is made of.

use std::path::Path;

use jiff::Timestamp;
use lineage_core::usage::Day;
use lineage_core::{Lineage, Project, StatusCounts};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::StoreError;

pub(crate) const FORMAT: u64 = 1;

/// Starts the last member of a commit file, which is the checksum of all the text before it.
const SEAL: &str = ",\n  \"checksum\": ";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Commit {
    pub format: u64,
    pub snapshot: u64,
    pub created: Timestamp,
    /// The snapshots just before it that had the same content, oldest first. They need no file.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub repeats: Vec<Stamp>,
    /// A schedule may thin the store without being told to. Stores that began without it stay so.
    #[serde(default)]
    pub thins_by_default: bool,
    pub counts: Counts,
    pub projects: Vec<Project>,
    pub files: Vec<DataFile>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Stamp {
    pub snapshot: u64,
    pub created: Timestamp,
}

/// How much a snapshot holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    pub nodes: usize,
    /// Struct fields included.
    pub columns: usize,
    pub edges: usize,
    pub diagnostics: usize,
    pub models: StatusCounts,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct DataFile {
    pub table: String,
    /// Which share of the table it holds, where a table has several files.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub part: Option<String>,
    /// Its name in the data folder.
    pub name: String,
    pub bytes: u64,
    pub xxh3: String,
}

pub(crate) fn checksum(bytes: &[u8]) -> String {
    format!("{:016x}", xxh3_64(bytes))
}

impl Counts {
    pub(crate) fn of(lineage: &Lineage) -> Self {
        Self {
            nodes: lineage.nodes().len(),
            columns: lineage.columns().len(),
            edges: lineage.edges().len(),
            diagnostics: lineage.nodes().map(|node| node.diagnostics.len()).sum(),
            models: lineage.model_counts(),
        }
    }
}

impl DataFile {
    pub fn day(&self) -> Option<Day> {
        Day::of(self.part.as_ref()?.parse().ok()?)
    }

    pub fn describing(table: &str, part: Option<&str>, content: &[u8]) -> Self {
        let xxh3 = checksum(content);
        Self {
            table: table.into(),
            part: part.map(Into::into),
            name: format!("{table}-{xxh3}.parquet"),
            bytes: content.len() as u64,
            xxh3,
        }
    }
}

impl Commit {
    pub fn file(&self, table: &str, part: Option<&str>) -> Option<&DataFile> {
        self.files.iter().find(|file| file.table == table && file.part.as_deref() == part)
    }

    /// Each snapshot that it describes, oldest first.
    pub fn stamps(&self) -> impl DoubleEndedIterator<Item = Stamp> {
        let own = Stamp { snapshot: self.snapshot, created: self.created };
        self.repeats.iter().copied().chain([own])
    }

    /// An input that was saved again, and says the same, is no change.
    pub fn has_content_of(&self, other: &Self) -> bool {
        let outline = |it: &Project| {
            let paths = Vec::from_iter(it.inputs.iter().map(|input| input.path.clone()));
            (it.name.clone(), it.kind, it.dialect, paths)
        };
        self.files == other.files
            && self.projects.iter().map(outline).eq(other.projects.iter().map(outline))
    }

    pub fn to_json(&self) -> Result<String, StoreError> {
        let json = serde_json::to_string_pretty(self).map_err(StoreError::invalid)?;
        Ok(sealed(json.strip_suffix("\n}").unwrap_or(&json)))
    }

    /// `path` and `snapshot` say where the bytes were found.
    pub fn from_json(bytes: &[u8], path: &Path, snapshot: u64) -> Result<Self, StoreError> {
        #[derive(Deserialize)]
        struct Version {
            format: u64,
        }

        // The version comes first, because another format may seal its files differently.
        let Version { format } =
            serde_json::from_slice(bytes).map_err(|error| StoreError::damaged(path, error))?;
        if format > FORMAT {
            return Err(StoreError::NewerFormat {
                path: path.into(),
                found: format,
                known: FORMAT,
            });
        }
        let text = String::from_utf8_lossy(bytes);
        if text.rsplit_once(SEAL).is_none_or(|(body, _)| sealed(body) != text) {
            return Err(StoreError::damaged(path, "its checksum does not match"));
        }
        let commit: Self =
            serde_json::from_slice(bytes).map_err(|error| StoreError::unfamiliar(path, error))?;
        if commit.snapshot != snapshot {
            let cause = format!("it describes snapshot {}", commit.snapshot);
            return Err(StoreError::damaged(path, cause));
        }
        let is_plain = |name: &str| Path::new(name).file_name().is_some_and(|last| last == name);
        if !commit.files.iter().all(|file| is_plain(&file.name)) {
            return Err(StoreError::damaged(path, "it names a file outside the store"));
        }
        Ok(commit)
    }
}

fn sealed(body: &str) -> String {
    format!("{body}{SEAL}\"{}\"\n}}\n", checksum(body.as_bytes()))
}
