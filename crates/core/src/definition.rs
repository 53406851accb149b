//! What was read from a project, before any SQL is resolved.
//!
//! The store keeps definitions beside the graph, so that a project can be resolved again when
//! another one changes, without its files.

use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use serde::{Deserialize, Serialize};

use crate::words::word_enum;
use crate::{Diagnostic, DiagnosticCode, Dialect, HoldReason, NodeInfo, Span, TableName, text};

word_enum! {
    ProjectKind {
        Dbt = "dbt",
        Sql = "sql",
        LookMl = "lookml",
        /// Dashboards, Looks and history from Looker's API.
        LookerContent = "looker_content",
    }
}

impl ProjectKind {
    pub fn is_looker(self) -> bool {
        matches!(self, Self::LookMl | Self::LookerContent)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Project {
    /// A project replaces the earlier one of the same name.
    pub name: String,
    pub kind: ProjectKind,
    pub dialect: Dialect,
    /// The files that it was read from.
    pub inputs: Vec<InputFile>,
    /// Stored apart, because queries do not need them.
    #[serde(skip)]
    pub definitions: Vec<Definition>,
    /// Only some of its files were named, so that those which the store has of the rest stay.
    #[serde(skip)]
    pub is_partial: bool,
}

/// A file as it was when it was read.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct InputFile {
    pub path: PathBuf,
    pub bytes: u64,
    /// Milliseconds since 1970.
    pub modified: u64,
}

impl InputFile {
    pub fn of(path: &Path) -> std::io::Result<Self> {
        let metadata = path.metadata()?;
        let modified = metadata.modified()?.duration_since(UNIX_EPOCH).unwrap_or_default();
        Ok(Self {
            // Lossy, because JSON cannot hold a path that is not Unicode.
            path: std::path::absolute(path)?.to_string_lossy().into_owned().into(),
            bytes: metadata.len(),
            modified: modified.as_millis() as u64,
        })
    }

    /// A file that is gone has not changed: stores are copied between machines. Nor has a folder,
    /// whose time moves whenever anything is written into it.
    pub fn has_changed(&self) -> bool {
        self.path.is_file() && Self::of(&self.path).is_ok_and(|now| now != *self)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Definition {
    pub info: NodeInfo,
    pub logic: Logic,
    /// The ids of the parents that the project declares.
    pub parents: Vec<String>,
    /// What the warehouse or the DDL says the table holds, in order.
    pub catalog: Option<Vec<DeclaredColumn>>,
    /// What the docs say. They may be incomplete, out of date or in another order.
    pub documented: Vec<DeclaredColumn>,
    /// Changes when the file that the author edits does.
    pub checksum: Option<String>,
    /// What went wrong while reading it.
    pub diagnostics: Vec<Diagnostic>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub holds: Vec<NamedHold>,
    #[serde(default, skip_serializing_if = "BuildSettings::is_default")]
    pub build: BuildSettings,
}

/// What dbt is told about a node that bears on changing its columns.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct BuildSettings {
    /// Of an incremental model.
    pub on_schema_change: Option<String>,
    pub has_contract: bool,
    /// How an incremental model or a snapshot takes new rows.
    pub strategy: Option<String>,
    /// Its `meta` says that changes are not to be backfilled.
    pub is_forward_only: bool,
    /// The columns that have a `not_null` constraint.
    pub not_null: Vec<String>,
    /// The YAML file that describes it.
    pub properties: Option<String>,
    /// Of that file's content, if it was there to be read.
    pub properties_digest: Option<String>,
    /// Of a generic test: the text of all its arguments.
    pub test_arguments: Option<String>,
    /// The project's own macros that it calls, and whose SQL may not show in what was compiled.
    pub macros: Vec<Macro>,
    pub unit_tests: Vec<UnitTestRows>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Macro {
    pub name: String,
    pub file: String,
    /// It may hold secrets, so it is never stored. An ingest turns it into the marks below.
    #[serde(skip)]
    pub template: String,
    pub mark: u32,
    /// Of each word, and each branch, that the node's compiled SQL does not show.
    pub words: Vec<u32>,
    pub branches: Vec<u32>,
}

impl Macro {
    /// FNV-1a, in lower case. It is too short to give a text back.
    pub fn mark_of(text: &str) -> u32 {
        text.to_lowercase()
            .bytes()
            .fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
    }

    pub fn may_name(&self, column: &str) -> bool {
        self.words.binary_search(&Self::mark_of(column)).is_ok()
    }
}

/// Rows that a unit test gives for a node's table, or expects of it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct UnitTestRows {
    pub test: String,
    pub file: String,
    pub columns: Vec<String>,
}

impl BuildSettings {
    fn is_default(&self) -> bool {
        *self == Self::default()
    }
}

/// A setting that needs some of the node's own columns.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct NamedHold {
    pub reason: HoldReason,
    /// A column, or SQL that names some.
    pub names: String,
}

impl NamedHold {
    pub const EVERY_COLUMN: &str = "*";
}

/// How a node gets its data.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Logic {
    /// Nothing to resolve: a source, a seed or an exposure.
    #[default]
    None,
    Sql(Code),
    /// Code that we cannot read. The definition's diagnostics say why.
    Opaque,
    /// One file of a Looker project. Its nodes are known only once all files are resolved together.
    Document(String),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct DeclaredColumn {
    /// As the warehouse stores it, except in docs, where it is as typed unless `quoted`.
    pub name: String,
    pub quoted: bool,
    pub data_type: Option<String>,
    pub description: Option<String>,
    pub tags: Vec<String>,
}

/// The SQL that builds one node.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Code {
    pub sql: String,
    /// The template that `sql` was compiled from.
    pub source: Option<String>,
    /// Where each part of `sql` came from, in order.
    pub pieces: Vec<Piece>,
    /// The names by which this SQL calls other nodes.
    pub bindings: Vec<Binding>,
}

/// A run of SQL that lasts until the next piece.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Piece {
    /// Where it starts in [`Code::sql`], in bytes.
    pub offset: u32,
    /// Absent when the SQL was made up, to say what a project's settings do.
    pub file: Option<String>,
    /// The lines of `file` that come before it.
    pub lines_before: u32,
    /// The characters that come before it on its first line.
    pub characters_before: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Binding {
    pub name: TableName,
    pub node: String,
    /// The node has no table: its SQL is pasted into this one as a CTE of that name.
    pub inlined: bool,
}

impl Code {
    /// For a node that is another one's table under a second name.
    pub fn of_same_table(node: String) -> Self {
        let bindings = vec![Binding { name: TableName::new(["same_table"]), node, inlined: false }];
        let sql = "select same_table.* from same_table".into();
        Self { sql, source: None, pieces: vec![Piece::default()], bindings }
    }

    /// All of one file.
    pub fn of_file(file: impl Into<String>, sql: impl Into<String>) -> Self {
        let pieces = vec![Piece { file: Some(file.into()), ..Piece::default() }];
        Self { sql: sql.into(), pieces, ..Self::default() }
    }

    pub fn append(&mut self, sql: &str, piece: Piece) {
        self.pieces.push(Piece { offset: Span::new(self.sql.len(), 0).start, ..piece });
        self.sql.push_str(sql);
    }

    /// Places a problem in `source_file` where the template has the same line, and otherwise in
    /// the file that the SQL came from.
    pub fn diagnostic(
        &self,
        code: DiagnosticCode,
        message: String,
        span: Span,
        source_file: Option<&str>,
    ) -> Diagnostic {
        let piece = self.pieces.iter().rfind(|piece| piece.offset <= span.start);
        let Some((piece, file)) = piece.and_then(|piece| Some((piece, piece.file.as_deref()?)))
        else {
            return Diagnostic { code, message, file: source_file.map(Into::into), excerpt: None };
        };
        let sql = self.sql.get(piece.offset as usize..).unwrap_or_default();
        let within = |offset: u32| offset.saturating_sub(piece.offset);
        let mut excerpt =
            text::excerpt(sql, Span { start: within(span.start), end: within(span.end) });
        if excerpt.line == 1 {
            excerpt.column += piece.characters_before;
        }
        excerpt.line += piece.lines_before;
        let mut file = file;
        if let (Some(source_file), Some(line)) = (source_file, self.source_line(&excerpt.text)) {
            (file, excerpt.line) = (source_file, line);
        }
        Diagnostic { code, message, file: Some(file.into()), excerpt: Some(excerpt) }
    }

    /// The number of the template's line with this text, if neither it nor the SQL has another.
    fn source_line(&self, text: &str) -> Option<u32> {
        let only_line = |haystack: &str| {
            let mut found = (1..).zip(haystack.lines()).filter(|(_, line)| *line == text);
            found.next().filter(|_| found.next().is_none()).map(|(number, _)| number)
        };
        only_line(&self.sql).and(only_line(self.source.as_deref()?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn place(code: &Code, word: &str) -> (String, u32, u32) {
        let start = code.sql.find(word).unwrap();
        let span = Span::new(start, start + word.len());
        let found =
            code.diagnostic(DiagnosticCode::UnknownColumn, String::new(), span, Some("m.sql"));
        let excerpt = found.excerpt.unwrap();
        assert_eq!(excerpt.highlight.of(&excerpt.text), word);
        (found.file.unwrap(), excerpt.line, excerpt.column)
    }

    #[test]
    fn a_problem_is_placed_in_the_template_only_where_the_line_survived_compiling() {
        let mut code = Code::of_file("compiled.sql", "select\n  é, oops\nfrom db.t");
        code.source = Some("{{ config() }}\n\nselect\n  é, oops\nfrom {{ ref('t') }}".into());
        assert_eq!(place(&code, "oops"), ("m.sql".into(), 4, 6));
        assert_eq!(place(&code, "db.t"), ("compiled.sql".into(), 3, 6));
    }

    #[test]
    fn pieces_keep_their_own_files_and_lines() {
        let mut code = Code::of_file("a.sql", "select 1;\n");
        let later =
            Piece { file: Some("b.sql".into()), lines_before: 9, characters_before: 4, offset: 0 };
        code.append("select x,\ny", later);
        assert_eq!(place(&code, "x"), ("b.sql".into(), 10, 12));
        assert_eq!(place(&code, "y"), ("b.sql".into(), 11, 1));
    }
}
