//! What each BI tool must be able to do.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use lineage_core::files::{Unreadable, has_ending, unreadable};
use lineage_core::{BiTool, Project, ProjectKind, Span, text};
use lineage_edit::{FileState, Origin};

use crate::model::Model;
use crate::settings::Settings;
use crate::snippet::Snippet;
use crate::warehouse::Context;

pub trait Tool: Sync {
    fn id(&self) -> BiTool;

    /// What a message calls each kind of file that it reads, the main one first.
    fn inputs(&self) -> &'static [&'static str];

    fn recognises(&self, file: &Candidate) -> Result<bool, Unreadable>;

    /// Makes projects of documents, which are all that the store keeps of the files.
    fn read(&self, files: Files, settings: &Settings) -> Result<Vec<Project>, ReadError>;

    /// Makes one model of all the projects that it owns.
    fn lower<'a>(&self, context: &Context<'a>) -> Model<'a> {
        crate::lower::lower(self.id(), context)
    }

    fn owns(&self, kind: ProjectKind) -> bool {
        kind.bi_tool() == Some(self.id())
    }
}

/// A tool whose files people write, and which `rename` and `remove` may edit.
pub trait Editor: Tool {
    /// Leads from a snippet's SQL back to its `region` in the text of its file.
    fn origin(&self, snippet: &Snippet, text: String, region: Span, state: FileState) -> Origin;

    /// The edit that makes a file read `column` where it now reads what is at `span`.
    fn edit(&self, file: &str, span: Span, column: &str) -> (Span, String);

    /// What to delete of a project's file, so that it neither has nor lists these fields. It also
    /// gives the positions of those that it had.
    fn without_fields(
        &self,
        project_and_file: (&str, &str),
        text: &str,
        fields: &[UnusedField],
    ) -> (Vec<Span>, Vec<usize>);

    /// The SQL in a file that may run although no node has it.
    fn loose_sql(&self, file: &str) -> Vec<Span>;

    /// Whether a report may quote this file's lines. It never quotes a dashboard's.
    fn shows_lines_of(&self, file: &str) -> bool;
}

/// A file that may be a tool's.
pub struct Candidate<'a> {
    pub path: &'a Path,
    /// The user named this very file. It was not found in a folder.
    pub is_named: bool,
    opening: OnceCell<String>,
}

impl<'a> Candidate<'a> {
    pub fn new(path: &'a Path, is_named: bool) -> Self {
        Self { path, is_named, opening: OnceCell::new() }
    }

    /// Its first bytes, which are read once for all tools.
    pub(crate) fn opening(&self) -> Result<&str, Unreadable> {
        if let Some(known) = self.opening.get() {
            return Ok(known);
        }
        let text = text::opening(self.path, 1 << 16).map_err(unreadable(self.path))?;
        Ok(self.opening.get_or_init(|| text))
    }

    /// Its opening, if it may be JSON, and otherwise nothing.
    pub(crate) fn json_opening(&self) -> Result<&str, Unreadable> {
        let may_be = self.is_named || has_ending(self.path, &["json", "jsonl", "ndjson"]);
        let start = if may_be { self.opening()?.trim_start() } else { "" };
        Ok(if start.starts_with(['{', '[']) { start } else { "" })
    }

    /// Likewise for YAML.
    pub(crate) fn yaml_opening(&self) -> Result<&str, Unreadable> {
        if has_ending(self.path, &["yaml", "yml"]) { self.opening() } else { Ok("") }
    }
}

#[derive(Clone)]
pub struct UnusedField<'a> {
    pub project: &'a str,
    pub file: &'a str,
    pub line: u32,
    /// Each dataset and field that it makes.
    pub names: Vec<(&'a str, &'a str)>,
}

/// The files that a tool has recognised.
#[derive(Default)]
pub struct Files {
    /// Those under each folder that the user named.
    pub in_folders: BTreeMap<PathBuf, Vec<PathBuf>>,
    pub named: Vec<PathBuf>,
}

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error(transparent)]
    Unreadable(#[from] Unreadable),
    #[error("{path} is not a valid {expected}: {cause}. {remedy}")]
    Corrupt { path: PathBuf, expected: &'static str, cause: String, remedy: &'static str },
    #[error("{path} {}", crate::power_bi::NOT_A_PROJECT)]
    NotAProject { path: PathBuf },
}
