//! BigQuery's logs. A job has the same key in all of them, so they can be ingested together.

pub(super) mod audit;
pub(super) mod jobs;
mod legacy;
mod metadata;
pub(super) mod roll_up;
mod split;

use lineage_core::usage::How;
use serde_json::Value;

use crate::LoggedRead;
use crate::cell::text_at;
use crate::event::job_key;

const PSEUDO_COLUMNS: [&str; 4] =
    ["_PARTITIONDATE", "_PARTITIONTIME", "_TABLE_SUFFIX", "_FILE_NAME"];
/// Reads that take whatever the table has, with no SQL to name it.
const WHOLE_ROW_REASONS: [&str; 2] = ["TABLEDATA_LIST_REQUEST", "GET_QUERY_RESULTS_REQUEST"];

fn key(project: &str, job_id: &str) -> u64 {
    job_key(&["bigquery", project, job_id])
}

/// The project and the id in `projects/P/jobs/J`.
fn job_of(name: &str) -> Option<(&str, &str)> {
    let (project, id) = name.strip_prefix("projects/")?.split_once("/jobs/")?;
    Some((project.split('/').next()?, id)).filter(|_| !id.is_empty() && !id.contains("redacted"))
}

/// The project and the dataset in `projects/P/datasets/D`, `P:D`, `P.D` or `D`.
fn dataset_of<'a>(name: &'a str, project: &'a str) -> (&'a str, &'a str) {
    let as_resource = name.strip_prefix("projects/").and_then(|rest| rest.split_once("/datasets/"));
    as_resource.or(name.rsplit_once(['.', ':'])).unwrap_or((project, name))
}

/// `projects/P/datasets/D/tables/T`
fn table_of(name: &str) -> Option<[&str; 3]> {
    let (project, rest) = name.strip_prefix("projects/")?.split_once("/datasets/")?;
    let (dataset, table) = rest.split_once("/tables/")?;
    table_in(project, dataset, table)
}

/// An object with `projectId`, `datasetId` and `tableId`.
fn table_of_object(object: &Value) -> Option<[&str; 3]> {
    table_in(text_at(object, "projectId"), text_at(object, "datasetId"), text_at(object, "tableId"))
}

/// Without any partition or time after its name. Nothing, if it only holds a query's results or
/// is a script's temporary table.
fn table_in<'a>(project: &'a str, dataset: &'a str, table: &'a str) -> Option<[&'a str; 3]> {
    let table = table.split(['$', '@']).next()?;
    let is_hash = dataset.len() == 40 && dataset.bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_results = dataset.starts_with("_script")
        || (table.starts_with("anon") && (dataset.starts_with('_') || is_hash));
    (!table.is_empty() && !is_results).then_some([project, dataset, table])
}

/// One table's read, from its list of fields.
fn add_fields<'a>(
    table: [&'a str; 3],
    fields: &[&'a str],
    truncated: bool,
    reason: &str,
    reads: &mut Vec<LoggedRead<'a>>,
) {
    let how = if WHOLE_ROW_REASONS.contains(&reason) { How::Star } else { How::Named };
    let has_structs = fields.iter().any(|field| field.contains('.'));
    let before = reads.len();
    for &field in fields.iter().filter(|it| !it.is_empty() && !PSEUDO_COLUMNS.contains(it)) {
        let is_within =
            |other: &&str| other.strip_prefix(field).is_some_and(|it| it.starts_with('.'));
        let encloses = has_structs && how == How::Named && fields.iter().any(is_within);
        reads.push(LoggedRead {
            table,
            column: Some(field),
            how: if encloses { How::Enclosing } else { how },
        });
    }
    if truncated {
        reads.push(LoggedRead::of_table(table, How::Unknown));
    } else if reads.len() == before {
        reads.push(LoggedRead::of_table(
            table,
            if fields.is_empty() { How::Listed } else { How::Rows },
        ));
    }
}

fn add_tables<'a>(
    tables: impl IntoIterator<Item = Option<[&'a str; 3]>>,
    how: How,
    reads: &mut Vec<LoggedRead<'a>>,
) {
    reads.extend(tables.into_iter().flatten().map(|table| LoggedRead::of_table(table, how)));
}
