//! A project of plain SQL files, and exports of schemas and definitions.

mod definition_export;
mod error;
mod file;
mod model_names;
mod options;
mod routines;
mod rows;
mod schema_export;
mod tables;

use std::path::{Path, PathBuf};

use lineage_core::files::{SQL_ENDINGS, has_ending, opening, unreadable};
use lineage_core::{Dialect, InputFile, Project, ProjectKind, limits, text};
use lineage_sql::outline;
use rayon::prelude::*;

pub use error::SqlFilesError;
use file::SqlFile;
pub use schema_export::export_as_ddl;

#[derive(Default)]
pub struct Files {
    pub root: PathBuf,
    pub sql: Vec<PathBuf>,
    pub exports: Vec<PathBuf>,
}

impl Files {
    /// Files that were named one by one are rooted at the one file, or at the folder around all.
    pub fn rooted(self) -> Option<Self> {
        let mut all =
            self.sql.iter().chain(&self.exports).filter_map(|path| std::path::absolute(path).ok());
        let mut root = all.next()?;
        for path in all {
            while !path.starts_with(&root) && root.pop() {}
        }
        Some(Self { root, ..self })
    }
}

/// It lists a warehouse's columns, or its views and routines.
pub fn is_warehouse_export(path: &Path) -> Result<bool, SqlFilesError> {
    Ok(schema_export::is_schema_export(path)? || definition_export::is_definition_export(path)?)
}

/// A file that is named outright may have any ending, if it starts like SQL.
pub fn is_sql(path: &Path) -> Result<bool, SqlFilesError> {
    if has_ending(path, &SQL_ENDINGS) {
        return Ok(true);
    }
    let start = opening(path)?.trim_start().to_ascii_lowercase();
    Ok(["select", "with", "create", "insert", "merge", "--", "/*"]
        .iter()
        .any(|word| start.starts_with(word)))
}

pub fn read(files: &Files, dialect: Dialect, name: Option<&str>) -> Result<Project, SqlFilesError> {
    let root = files.root.canonicalize().map_err(unreadable(&files.root))?;
    let within = |path: &Path| {
        let absolute = std::path::absolute(path).unwrap_or_default();
        let inner = path.strip_prefix(&files.root).or(absolute.strip_prefix(&files.root)).ok();
        let inner =
            inner.filter(|inner| *inner != Path::new("")).or(path.file_name().map(Path::new));
        inner.unwrap_or(path).to_string_lossy().replace('\\', "/")
    };
    let all = [&root].into_par_iter().chain(&files.sql).chain(&files.exports);
    let inputs = all
        .map(|path| InputFile::hashed(path).map_err(unreadable(path)))
        .collect::<Result<_, _>>()?;
    let sql_files = files.sql.par_iter().map(|path| {
        let text =
            text::decode(limits::read_file(path, limits::LONGEST_CODE).map_err(unreadable(path))?);
        let line_ends = text.match_indices('\n').map(|(at, _)| at).collect();
        let outline = outline(&text, dialect);
        Ok(SqlFile { line_ends, path: within(path), outline, text, exported: None })
    });
    let mut sql_files = sql_files.collect::<Result<Vec<_>, SqlFilesError>>()?;
    let mut columns = Vec::new();
    for path in &files.exports {
        if schema_export::is_schema_export(path)? {
            columns.push((schema_export::read(path)?, within(path)));
            continue;
        }
        let (rows, path) = (definition_export::read(path, dialect)?, within(path));
        sql_files.par_extend(rows.into_par_iter().map(|(object, text)| SqlFile {
            path: path.clone(),
            outline: outline(&text, dialect),
            text,
            line_ends: Vec::new(),
            exported: Some(object),
        }));
    }
    let name = name.map_or_else(
        || root.file_name().unwrap_or("sql".as_ref()).to_string_lossy().into_owned(),
        Into::into,
    );
    let mut tables = tables::Tables::new(&name, dialect, &sql_files);
    for (exported, path) in columns {
        let own = exported.into_iter().filter(|it| !it.name.is_in_system_schema(dialect));
        own.for_each(|table| tables.add_columns(table, &path));
    }
    let definitions = tables.into_definitions();
    Ok(Project {
        name,
        kind: ProjectKind::Sql,
        dialect,
        inputs,
        definitions,
        is_partial: false,
        templates: None,
    })
}
