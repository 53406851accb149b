//! Exports of INFORMATION_SCHEMA.COLUMNS, as CSV, JSON, JSON Lines or Parquet.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;

use lineage_audit::decode_parquet;
use lineage_core::{DeclaredColumn, Dialect, TableName, csv_headings, limits, text};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use rustc_hash::FxHashSet;
use serde_json::{Map, Value};

use crate::PipelineError;
use crate::files::{has_ending, opening};

pub(super) struct ExportedTable {
    pub name: TableName,
    pub columns: Vec<DeclaredColumn>,
}

/// A record's cells by their headings, which are in lower case.
type Row = BTreeMap<String, String>;

const POSITION: [&str; 2] = ["ordinal_position", "column_index"];

fn heading(text: &str) -> String {
    text.trim().trim_matches('"').to_ascii_lowercase().replace(' ', "_")
}

fn has_headings(headings: impl Iterator<Item = String>) -> bool {
    let headings: Vec<String> = headings.collect();
    ["table_name", "column_name"]
        .iter()
        .all(|wanted| headings.iter().any(|heading| heading == wanted))
}

/// The separator that gives a line the right headings, and that line's offset.
fn csv_layout(text: &str, path: &Path) -> Option<(u8, usize)> {
    let is_named_like_a_table = has_ending(path, &csv_headings::ENDINGS);
    csv_headings::candidates(text, is_named_like_a_table).find_map(|(number, line)| {
        let fits = |&separator: &u8| has_headings(line.split(char::from(separator)).map(heading));
        let separator = csv_headings::SEPARATORS.into_iter().find(fits)?;
        Some((separator, text.split_inclusive('\n').take(number).map(str::len).sum()))
    })
}

pub(crate) fn is_schema_export(path: &Path) -> Result<bool, PipelineError> {
    let start = opening(path)?;
    if start.starts_with("PAR1") {
        let schema = parquet_reader(path)?.metadata().file_metadata().schema_descr_ptr();
        return Ok(has_headings(schema.columns().iter().map(|column| heading(column.name()))));
    }
    let records = start.trim_start().trim_start_matches('[').trim_start();
    if records.starts_with('{') {
        let first = records.split('}').next().unwrap_or_default();
        return Ok(has_headings(first.split('"').map(heading)));
    }
    Ok(csv_layout(&start, path).is_some())
}

pub(super) fn read(path: &Path) -> Result<Vec<ExportedTable>, PipelineError> {
    let damaged = |cause: String| PipelineError::BadExport { path: path.into(), cause };
    let bytes = limits::read_file(path, limits::LONGEST_ARTIFACT)
        .map_err(PipelineError::unreadable(path))?;
    let rows = if bytes.starts_with(b"PAR1") {
        let reader = parquet_reader(path)?;
        Ok(decode_parquet(path, || parquet_rows(&reader))?)
    } else {
        let text = text::decode(bytes);
        match csv_layout(&text, path).filter(|_| !text.trim_start().starts_with(['[', '{'])) {
            Some((separator, start)) => csv_rows(&text[start..], separator),
            None => json_rows(&text),
        }
    };
    tables(rows.map_err(damaged)?).map_err(damaged)
}

fn tables(rows: Vec<Row>) -> Result<Vec<ExportedTable>, String> {
    let mut tables: BTreeMap<TableName, Vec<(usize, DeclaredColumn)>> = BTreeMap::new();
    let has_position = |row: &Row| {
        POSITION.iter().any(|&it| row.get(it).is_some_and(|own| !own.trim().is_empty()))
    };
    let has_positions = rows.iter().any(has_position);
    for (number, row) in rows.iter().enumerate() {
        let cell = |headings: &[&str]| {
            headings
                .iter()
                .filter_map(|&heading| row.get(heading))
                .map(|cell| cell.trim())
                .find(|cell| !cell.is_empty())
        };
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
        let position =
            cell(&POSITION).and_then(|position| position.split(['.', ',']).next()?.parse().ok());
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
            tags: Vec::new(),
        };
        let columns = tables
            .entry(TableName::new(qualifiers.into_iter().flatten().chain([table])))
            .or_default();
        columns.push((position.unwrap_or(columns.len()), column));
    }
    if tables.is_empty() {
        return Err("it lists no columns".into());
    }
    let table = |(name, mut columns): (TableName, Vec<(usize, DeclaredColumn)>)| {
        columns.sort_by_key(|&(position, _)| position);
        let mut seen = FxHashSet::default();
        ExportedTable {
            name,
            columns: columns
                .into_iter()
                .map(|(_, column)| column)
                .filter(|column| seen.insert(column.name.clone()))
                .collect(),
        }
    };
    Ok(tables.into_iter().map(table).collect())
}

fn csv_rows(text: &str, separator: u8) -> Result<Vec<Row>, String> {
    let mut reader =
        csv::ReaderBuilder::new().delimiter(separator).flexible(true).from_reader(text.as_bytes());
    let headings: Vec<String> =
        reader.headers().map_err(|error| error.to_string())?.iter().map(heading).collect();
    let needed = headings.iter().rposition(|heading| !heading.is_empty()).unwrap_or_default() + 1;
    let mut rows = Vec::new();
    for record in reader.records() {
        let record = record.map_err(|error| error.to_string())?;
        if record.iter().all(|cell| cell.trim().is_empty()) {
            continue;
        }
        if record.len() < needed || record.iter().skip(headings.len()).any(|cell| !cell.is_empty())
        {
            let line = record.position().map_or(0, csv::Position::line);
            return Err(format!(
                "line {line} has {} cells, and the heading has {needed}",
                record.len()
            ));
        }
        rows.push(headings.iter().cloned().zip(record.iter().map(Into::into)).collect());
    }
    Ok(rows)
}

fn json_rows(text: &str) -> Result<Vec<Row>, String> {
    let row = |record: Map<String, Value>| {
        let cells = record.into_iter().filter(|(_, cell)| !cell.is_null());
        cells
            .map(|(key, cell)| {
                (heading(&key), cell.as_str().map_or_else(|| cell.to_string(), Into::into))
            })
            .collect()
    };
    let records = match text.trim_start().starts_with('[') {
        true => serde_json::from_str::<Vec<Map<String, Value>>>(text),
        false => serde_json::Deserializer::from_str(text).into_iter().collect(),
    };
    Ok(records.map_err(|error| error.to_string())?.into_iter().map(row).collect())
}

fn parquet_reader(path: &Path) -> Result<SerializedFileReader<File>, PipelineError> {
    let file = File::open(path).map_err(PipelineError::unreadable(path))?;
    Ok(decode_parquet(path, || SerializedFileReader::new(file))?)
}

fn parquet_rows(reader: &SerializedFileReader<File>) -> Result<Vec<Row>, String> {
    let cell = |(key, field): (&String, &Field)| match field {
        Field::Null => None,
        Field::Str(text) => Some((heading(key), text.clone())),
        other => Some((heading(key), other.to_string())),
    };
    let rows = reader.get_row_iter(None).map_err(|error| error.to_string())?;
    rows.map(|row| {
        Ok(row.map_err(|error| error.to_string())?.get_column_iter().filter_map(cell).collect())
    })
    .collect()
}

/// The tables of a schema export as CREATE TABLE statements, or None if the file is not one.
pub fn export_as_ddl(path: &Path, dialect: Dialect) -> Result<Option<String>, PipelineError> {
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
        return if is_data {
            Err(PipelineError::BadExport { path: path.into(), cause })
        } else {
            Ok(None)
        };
    }
    let statement = |table: ExportedTable| {
        let columns = table.columns.iter().map(|column| {
            format!(
                "{} {}",
                dialect.quote(&column.name),
                column.data_type.as_deref().unwrap_or_default()
            )
        });

        format!(
            "CREATE TABLE {} ({});\n",
            table.name.quoted(dialect),
            columns.collect::<Vec<_>>().join(", ")
        )
    };
    Ok(Some(read(path)?.into_iter().map(statement).collect()))
}
