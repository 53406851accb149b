//! Exports of INFORMATION_SCHEMA.COLUMNS.

use std::collections::BTreeMap;
use std::path::Path;

use itertools::Itertools;
use lineage_core::files::has_ending;
use lineage_core::{DeclaredColumn, Dialect, TableName};
use rustc_hash::FxHashSet;

use super::definition_export::is_stored;
use super::rows::{self, Row};
use crate::SqlFilesError;

pub(super) struct ExportedTable {
    pub name: TableName,
    pub columns: Vec<DeclaredColumn>,
    /// Its `table_type` says that it is no view.
    pub is_stored: bool,
}

const POSITION: [&str; 2] = ["ordinal_position", "column_index"];

fn has_headings(headings: &[String]) -> bool {
    rows::has_all(headings, &["table_name", "column_name"])
}

pub(super) fn is_schema_export(path: &Path) -> Result<bool, SqlFilesError> {
    rows::has_headings(path, has_headings)
}

pub(super) fn read(path: &Path) -> Result<Vec<ExportedTable>, SqlFilesError> {
    let damaged = |cause: String| SqlFilesError::BadExport { path: path.into(), cause };
    rows::read(path, has_headings)?.and_then(tables).map_err(damaged)
}

/// A spreadsheet may write 2 as `2.0`, `2,00` or `2E+00`.
fn whole_number(cell: &str) -> Option<usize> {
    let number: f64 = cell.replace(',', ".").parse().ok()?;
    (number >= 0.0 && number.fract() == 0.0).then_some(number as usize)
}

fn tables(rows: Vec<Row>) -> Result<Vec<ExportedTable>, String> {
    let mut tables: BTreeMap<TableName, Vec<(usize, DeclaredColumn)>> = BTreeMap::new();
    let mut stored = FxHashSet::default();
    let has_positions = rows.iter().any(|row| rows::cell(row, &POSITION).is_some());
    for (number, row) in rows.iter().enumerate() {
        let cell = |headings: &[&str]| rows::cell(row, headings);
        let (Some(table), Some(name)) = (cell(&["table_name"]), cell(&["column_name"])) else {
            return Err(format!("record {} has no table_name or no column_name", number + 1));
        };
        let qualifiers =
            [cell(&["table_catalog", "database_name"]), cell(&["table_schema", "schema_name"])];
        // BigQuery lists its pseudo-columns too, which `*` leaves out.
        let is_hidden = cell(&["is_hidden"]).is_some_and(|flag| flag.eq_ignore_ascii_case("yes"));
        if is_hidden || cell(&["field_path"]).is_some_and(|path| path != name) {
            continue;
        }
        let position = cell(&POSITION).and_then(whole_number);
        if position.is_none() && has_positions {
            return Err(format!(
                "the ordinal_position of record {} is not a whole number",
                number + 1
            ));
        }
        let column = DeclaredColumn {
            name: name.into(),
            quoted: true,
            data_type: cell(&["full_data_type", "data_type"]).map(Into::into),
            description: cell(&["comment", "description", "column_comment"]).map(Into::into),
            tags: Default::default(),
        };
        let table = TableName::new(qualifiers.into_iter().flatten().chain([table]));
        stored.extend(cell(&["table_type"]).filter(|it| is_stored(it)).map(|_| table.clone()));
        let columns = tables.entry(table).or_default();
        columns.push((position.unwrap_or(columns.len()), column));
    }
    if tables.is_empty() {
        return Err("it lists no columns".into());
    }
    let table = |(name, mut columns): (TableName, Vec<(usize, DeclaredColumn)>)| {
        columns.sort_by_key(|&(position, _)| position);
        let columns = columns.into_iter().map(|(_, it)| it);
        let columns = columns.unique_by(|it| it.name.clone()).collect();
        ExportedTable { is_stored: stored.contains(&name), name, columns }
    };
    Ok(tables.into_iter().map(table).collect())
}

/// The tables of a schema export as CREATE TABLE statements, or None if the file is not one.
pub fn export_as_ddl(path: &Path, dialect: Dialect) -> Result<Option<String>, SqlFilesError> {
    if !path.is_file() {
        return Ok(None);
    }
    if !is_schema_export(path)? {
        let cause = match has_ending(path, &["gz"]) {
            true => "it is compressed; unpack it",
            false => "it does not have the headings table_name and column_name",
        }
        .into();
        let is_data = has_ending(path, &["csv", "tsv", "json", "jsonl", "parquet", "gz"]);
        let error = SqlFilesError::BadExport { path: path.into(), cause };
        return if is_data { Err(error) } else { Ok(None) };
    }
    let statement = |table: ExportedTable| {
        let mut columns = table.columns.iter().map(|column| {
            let ty = column.data_type.as_deref().unwrap_or_default();
            format!("{} {ty}", dialect.quote(&column.name))
        });
        format!("CREATE TABLE {} ({});\n", table.name.quoted(dialect), columns.join(", "))
    };
    Ok(Some(read(path)?.into_iter().map(statement).collect()))
}
