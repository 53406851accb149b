//! Where a store's files lie, and how they are read and durably written.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use lineage_core::files::STORE_LOCK;

use crate::StoreError;
use crate::commit::{Commit, DataFile, checksum};

const UNFINISHED: &str = "tmp";
/// What a folder may hold and still count as empty.
const CLUTTER: [&str; 4] = [".DS_Store", ".gitkeep", "lost+found", STORE_LOCK];

#[derive(Clone, Debug)]
pub(crate) struct Folder(PathBuf);

impl Folder {
    pub fn new(root: PathBuf) -> Self {
        Self(if root.as_os_str().is_empty() { ".".into() } else { root })
    }

    pub fn root(&self) -> &Path {
        &self.0
    }

    pub fn lock(&self) -> PathBuf {
        self.0.join(STORE_LOCK)
    }

    pub fn gitignore(&self) -> PathBuf {
        self.0.join(".gitignore")
    }

    pub fn data(&self) -> PathBuf {
        self.0.join("data")
    }

    pub fn cache(&self) -> PathBuf {
        self.0.join("cache")
    }

    pub fn commits(&self) -> PathBuf {
        self.0.join("commits")
    }

    pub fn commit_path(&self, snapshot: u64) -> PathBuf {
        self.commits().join(commit_name(snapshot))
    }

    pub fn data_path(&self, file: &DataFile) -> PathBuf {
        self.data().join(&file.name)
    }

    /// In ascending order. Fails if the folder is something other than a store or room for one.
    pub fn snapshot_ids(&self) -> Result<Vec<u64>, StoreError> {
        let id_of = |name: &String| {
            let id = name.strip_suffix(".json")?.parse().ok()?;
            (commit_name(id) == *name).then_some(id)
        };
        let mut ids: Vec<u64> = names_in(&self.commits())?.iter().filter_map(id_of).collect();
        ids.sort_unstable();
        if ids.is_empty() && self.is_foreign()? {
            return Err(StoreError::NotAStore { path: self.0.clone() });
        }
        Ok(ids)
    }

    /// A first writer makes the lock before anything else and removes it last, so the lock marks a
    /// store that has no snapshot yet.
    fn is_foreign(&self) -> Result<bool, StoreError> {
        let was_marked = self.lock().exists();
        let is_occupied = names_in(&self.0)?.iter().any(|name| !CLUTTER.contains(&name.as_str()));
        Ok(self.0.is_file() || (is_occupied && !was_marked && !self.lock().exists()))
    }

    pub fn read_commit(&self, snapshot: u64) -> Result<Commit, StoreError> {
        let path = self.commit_path(snapshot);
        Commit::from_json(&fs::read(&path).map_err(StoreError::reading(&path))?, &path, snapshot)
    }

    /// The file's content, if it is what the commit recorded.
    pub fn read_data(&self, file: &DataFile) -> Result<Vec<u8>, StoreError> {
        let path = self.data_path(file);
        let content = fs::read(&path).map_err(|error| match error.kind() {
            ErrorKind::NotFound => StoreError::damaged(&path, "the file is missing"),
            _ => StoreError::reading(&path)(error),
        })?;
        if content.len() as u64 != file.bytes {
            let cause = format!("it has {} bytes instead of {}", content.len(), file.bytes);
            return Err(StoreError::damaged(&path, cause));
        }
        if checksum(&content) != file.xxh3 {
            return Err(StoreError::damaged(&path, "its checksum does not match"));
        }
        Ok(content)
    }

    pub fn data_names(&self) -> Result<Vec<String>, StoreError> {
        names_in(&self.data())
    }

    /// Removes what a killed writer had begun. Only the holder of the lock may call it.
    pub fn remove_unfinished_files(&self) {
        for folder in [self.data(), self.commits()] {
            let paths = names_in(&folder).into_iter().flatten().map(|name| folder.join(name));
            for path in paths.filter(|path| path.extension().is_some_and(|end| end == UNFINISHED)) {
                // A leftover wastes space and nothing else.
                let _ = fs::remove_file(path);
            }
        }
    }
}

fn commit_name(snapshot: u64) -> String {
    format!("{snapshot:06}.json")
}

/// Empty if there is no such folder.
fn names_in(folder: &Path) -> Result<Vec<String>, StoreError> {
    let names = fs::read_dir(folder).and_then(|entries| {
        entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
    });
    match names {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(Vec::new())
        }
        names => names.map_err(StoreError::reading(folder)),
    }
}

/// Makes `path` appear whole or not at all. Its name is durable once its folder is synced.
pub(crate) fn write_whole(path: &Path, content: &[u8]) -> Result<(), StoreError> {
    let unfinished = path.with_added_extension(UNFINISHED);
    let write = || -> io::Result<()> {
        let mut file = File::create(&unfinished)?;
        file.write_all(content)?;
        file.sync_all()?;
        drop(file);
        if fs::read(&unfinished)? != content {
            return Err(io::Error::other("it reads back differently"));
        }
        fs::rename(&unfinished, path)
    };
    write().map_err(|error| {
        let _ = fs::remove_file(&unfinished);
        StoreError::writing(path)(error)
    })
}

pub(crate) fn sync_folder(path: &Path) -> Result<(), StoreError> {
    if cfg!(windows) {
        return Ok(());
    }
    match File::open(path).and_then(|folder| folder.sync_all()) {
        // Some network and container file systems cannot sync a folder.
        Err(error) if matches!(error.kind(), ErrorKind::Unsupported | ErrorKind::InvalidInput) => {
            Ok(())
        }
        outcome => outcome.map_err(StoreError::writing(path)),
    }
}
