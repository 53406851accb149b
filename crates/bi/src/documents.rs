//! Makes projects of a tool's files, and reads the files within zips.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use lineage_core::files::{Unreadable, has_ending, unreadable};
use lineage_core::limits::{self, LONGEST_CODE};
use lineage_core::{Definition, Dialect, InputFile, Logic, NodeInfo, Project, ProjectKind, text};
use rayon::prelude::*;
use zip::ZipArchive;

use crate::outline::Outline;
use crate::settings::Settings;
use crate::tool::{Files, ReadError};

/// The most that is unpacked from one zip, in bytes.
const LONGEST_UNPACKED: u64 = 4 * LONGEST_CODE;

pub(crate) fn document(path: String, text: String) -> Definition {
    let info = NodeInfo { id: path, ..NodeInfo::default() };
    Definition { info: info.into(), logic: Logic::Document(text), ..Definition::default() }
}

pub(crate) fn within(root: &Path, path: &Path) -> String {
    let inner = path.strip_prefix(root).ok().filter(|it| *it != Path::new(""));
    inner.or(path.file_name().map(Path::new)).unwrap_or(path).to_string_lossy().replace('\\', "/")
}

pub(crate) fn folder_name(folder: &Path) -> String {
    let folder = folder.canonicalize().unwrap_or_else(|_| folder.into());
    folder.file_name().unwrap_or("root".as_ref()).to_string_lossy().into()
}

pub(crate) fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into()
}

pub(crate) fn openable(folder: Option<&Path>) -> &Path {
    folder.filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

pub(crate) fn project(
    name: String,
    kind: ProjectKind,
    root: &Path,
    paths: &[PathBuf],
    definitions: Vec<Definition>,
) -> Result<Project, Unreadable> {
    let all = [root].into_par_iter().chain(paths.par_iter().map(PathBuf::as_path));
    let inputs = all.map(|path| InputFile::hashed(path).map_err(unreadable(path)));
    let (inputs, dialect) = (inputs.collect::<Result<_, _>>()?, Dialect::Postgres);
    Ok(Project { name, kind, dialect, inputs, definitions, is_partial: false, templates: None })
}

/// What one file says. A zip has an outline for each file within it.
pub(crate) type Outlined = (PathBuf, Vec<Outline>);

/// Each folder that was named is a project, and so are the files that were named within one folder.
pub(crate) fn outlined(
    files: Files,
    kind: ProjectKind,
    settings: &Settings,
    read: impl Fn(&Path, &[PathBuf]) -> Result<Vec<Outlined>, ReadError>,
) -> Result<Vec<Project>, ReadError> {
    let mut named: BTreeMap<PathBuf, Vec<PathBuf>> = BTreeMap::new();
    for path in files.named {
        named.entry(openable(path.parent()).into()).or_default().push(path);
    }
    let whole = files.in_folders.into_iter().map(|it| (it, false));
    let one = |((root, paths), is_partial): ((PathBuf, Vec<PathBuf>), bool)| {
        let stored = |(path, outlines): Outlined| {
            let json = serde_json::to_string(&outlines).unwrap_or_default();
            (document(within(&root, &path), json), path)
        };
        let (mut documents, paths): (Vec<_>, Vec<_>) =
            read(&root, &paths)?.into_par_iter().map(stored).unzip();
        documents.push(settings.document());
        documents.sort_by(|a, b| a.info.id.cmp(&b.info.id));
        let name = format!("{kind}:{}", folder_name(&root));
        Ok(Project { is_partial, ..project(name, kind, &root, &paths, documents)? })
    };
    whole.chain(named.into_iter().map(|it| (it, true))).map(one).collect()
}

/// How a tool's messages speak of a file that cannot be parsed.
pub(crate) struct Format {
    pub name: &'static str,
    pub remedy: &'static str,
}

impl Format {
    pub fn corrupt(&self, path: &Path, cause: impl ToString) -> ReadError {
        let (expected, remedy) = (self.name, self.remedy);
        ReadError::Corrupt { path: path.into(), expected, cause: cause.to_string(), remedy }
    }

    /// The name and text of each file in a zip that has one of these endings.
    pub fn unzipped(
        &self,
        path: &Path,
        endings: &[&str],
    ) -> Result<Vec<(String, String)>, ReadError> {
        let file = std::fs::File::open(path).map_err(unreadable(path))?;
        let mut zip =
            ZipArchive::new(std::io::BufReader::new(file)).map_err(|it| self.corrupt(path, it))?;
        let (mut found, mut total) = (Vec::new(), 0);
        for name in names_in(&zip, endings) {
            let entry = zip.by_name(&name).map_err(|it| self.corrupt(path, it))?;
            let bytes = limits::read_stream(entry, LONGEST_CODE)
                .map_err(|it| self.corrupt(&path.join(&name), it))?;
            total += bytes.len() as u64;
            if total > LONGEST_UNPACKED {
                return Err(self.corrupt(
                    path,
                    format!("it unpacks to more than {} MB", LONGEST_UNPACKED >> 20),
                ));
            }
            found.push((name, text::decode(bytes)));
        }
        Ok(found)
    }
}

fn names_in<R: std::io::Read + std::io::Seek>(
    zip: &ZipArchive<R>,
    endings: &[&str],
) -> Vec<String> {
    // macOS adds a file of its own for each that it packs.
    let is_wanted =
        |it: &String| has_ending(Path::new(it), endings) && !it.starts_with("__MACOSX/");
    let mut names = Vec::from_iter(
        zip.file_names().filter_map(|it| Some(it.ok()?.into_owned())).filter(is_wanted),
    );
    names.sort_unstable();
    names
}

pub(crate) fn file_text(path: &Path) -> Result<String, Unreadable> {
    limits::read_file(path, LONGEST_CODE).map(text::decode).map_err(unreadable(path))
}

/// The lines of a text, for finding the one that an offset is on.
pub(crate) struct Lines(Vec<usize>);

impl Lines {
    pub fn new(text: &str) -> Self {
        Self(text.match_indices('\n').map(|(at, _)| at).collect())
    }

    pub fn at(&self, offset: usize) -> u32 {
        self.0.partition_point(|&end| end < offset) as u32 + 1
    }
}
