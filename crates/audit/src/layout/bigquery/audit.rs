//! Audit log entries: from a sink's table, as LogEntry JSON, or from Log Analytics.

use lineage_core::Dialect;
use lineage_core::usage::How;
use serde::Deserialize;

use super::cost::Statistics;
use super::metadata::{Job, Metadata, TableDataRead, failure, text, texts};
use super::{add_fields, add_tables, dataset_of, job_of, key, legacy, split, table_of};
use crate::cell::{Cell, at, is_true, pairs, strings, text_at};
use crate::event::{Client, job_key};
use crate::layout::{Layout, Output, required};
use crate::row::Field::{self, *};
use crate::row::{Row, RowError};
use crate::{Event, LoggedRead};

/// A path in each of the three envelopes, and then its last part alone.
macro_rules! in_payload {
    ($path:literal, $bare:literal) => {
        concat!(
            "protopayload_auditlog.",
            $path,
            " protoPayload.",
            $path,
            " proto_payload.audit_log.",
            $path,
            " ",
            $bare
        )
    };
}

pub(crate) static LAYOUT: Layout = Layout {
    name: "BigQuery audit logs",
    engine: Some(Dialect::BigQuery),
    fields: &[
        (Time, "timestamp"),
        (Id, "insertId"),
        (Table, in_payload!("resourceName", "resourceName")),
        (User, in_payload!("authenticationInfo.principalEmail", "principalEmail")),
        (OtherId, in_payload!("authenticationInfo.principalSubject", "principalSubject")),
        (
            Application,
            in_payload!("requestMetadata.callerSuppliedUserAgent", "callerSuppliedUserAgent"),
        ),
        (
            Field::Event,
            concat!("protopayload_auditlog.metadataJson ", in_payload!("metadata", "metadataJson")),
        ),
        (
            Legacy,
            concat!(
                "protopayload_auditlog.servicedata_v1_bigquery.jobCompletedEvent ",
                in_payload!("serviceData.jobCompletedEvent", "jobCompletedEvent")
            ),
        ),
        (
            LegacyReads,
            concat!(
                "protopayload_auditlog.servicedata_v1_bigquery.tableDataReadEvents ",
                in_payload!("serviceData.tableDataReadEvents", "tableDataReadEvents")
            ),
        ),
        (Parent, "split.uid"),
        (Sequence, "split.index"),
        (Total, "split.totalSplits"),
    ],
    needs: &[&[Time], &[Field::Event, Legacy]],
    read,
    assemble: |mut pieces, out| {
        if let Some((first, metadata, is_cut)) = split::join(&mut pieces) {
            let _ = read_entry(first, metadata, is_cut, out);
        }
    },
};

fn read(row: &dyn Row, out: &mut dyn Output) -> Result<(), RowError> {
    let group = row.text(Parent);
    if !group.is_empty() && row.text(Total) != "1" {
        out.cover(row.time(Time)?);
        let fields = [Time, Id, Table, User, OtherId, Application, Field::Event, Sequence, Total];
        out.defer(job_key(&[&group]), row.keep(&fields));
        return Ok(());
    }
    read_entry(row, row.cell(Field::Event), false, out)
}

/// `is_cut` says that some of the entry is missing, though it may not say so itself.
fn read_entry(
    row: &dyn Row,
    metadata: Cell,
    is_cut: bool,
    out: &mut dyn Output,
) -> Result<(), RowError> {
    let [email, resource, application] = row.texts([User, Table, Application]);
    let user = if email.is_empty() { row.text(OtherId) } else { email };
    let client = Client { application: &application, ..Client::default() };
    let mut event = Event {
        time: row.time(Time)?,
        user: &user,
        client,
        has_other_rows: true,
        ..Event::default()
    };
    let parsed = match &metadata {
        Cell::Text(json) if !metadata.is_null() => Metadata::parse(json),
        Cell::Json(json) => Metadata::deserialize(&**json),
        _ => return legacy::read(row, event, out),
    };
    let Ok(Metadata { table_data_read, job_change, job_insertion, first_party_app_metadata }) =
        parsed
    else {
        if let Some(table) = table_of(&resource) {
            let reads = vec![LoggedRead::of_table(table, How::Unknown)];
            out.emit(Event { job: key_of_entry(row, &resource)?, reads, ..event });
        } else if let Some((project, id)) = job_of(&resource) {
            out.emit(Event { job: key(project, id), sql: Some(crate::Sql::WITHHELD), ..event });
        }
        return Err("its metadata is not BigQuery's audit JSON".into());
    };
    event.client.document = text_at(&first_party_app_metadata, "sheetsMetadata.docId");
    event.client.tool = if event.client.document.is_empty() { "" } else { "sheets" };
    match (&table_data_read, &job_change.or(job_insertion).and_then(|event| event.job)) {
        (Some(read), _) => table_read(row, read, &resource, is_cut, event, out),
        (None, Some(job)) => job_entry(job, &resource, is_cut, event, out),
        (None, None) => legacy::read(row, event, out),
    }
}

/// Makes a key for a read that belongs to no job. An id is unique only with its time and project.
fn key_of_entry(row: &dyn Row, resource: &str) -> Result<u64, RowError> {
    Ok(job_key(&["bigquery entry", resource, &row.cell(Time).micros()?.to_string(), &row.text(Id)]))
}

fn table_read<'a>(
    row: &dyn Row,
    read: &'a TableDataRead,
    resource: &'a str,
    is_cut: bool,
    mut event: Event<'a>,
    out: &mut dyn Output,
) -> Result<(), RowError> {
    let Some(table) = table_of(resource) else {
        if !resource.contains("/tables/") {
            return Err("its resourceName does not name a table".into());
        }
        out.pass(event.time, "only fetch a query's results");
        return Ok(());
    };
    let fields: Vec<&str> = texts(&read.fields).collect();
    let truncated = is_cut || is_true(&read.fields_truncated);
    add_fields(table, &fields, truncated, text(&read.reason), &mut event.reads);
    event.job = match (job_of(text(&read.job_name)), text(&read.session_name)) {
        (Some((project, id)), _) => {
            event.client.job_id = id;
            key(project, id)
        }
        (None, "") => key_of_entry(row, resource)?,
        (None, session) => job_key(&["bigquery session", session]),
    };
    out.emit(event);
    Ok(())
}

fn job_entry<'a>(
    job: &'a Job,
    resource: &'a str,
    is_cut: bool,
    mut event: Event<'a>,
    out: &mut dyn Output,
) -> Result<(), RowError> {
    let (project, id) = job_of(text(&job.job_name)).or(job_of(resource)).unwrap_or_default();
    (event.job, event.client.job_id) = (key(project, required(id, "jobName")?), id);
    event.failure = job.job_status.as_ref().and_then(|status| failure(&status.error_result));
    if let Some(config) = &job.job_config {
        event.client.labels = pairs(&config.labels);
        let copied = strings(at(&config.table_copy_config, "sourceTables"));
        let copied = copied.chain([text_at(&config.extract_config, "sourceTable")]);
        add_tables(copied.map(table_of), How::Star, &mut event.reads);
        if let Some(query) = &config.query_config {
            let (database, schema) = dataset_of(text(&query.default_dataset), project);
            let truncated = is_cut || is_true(&query.query_truncated);
            event.sql = crate::Sql::new(text(&query.query), database, schema)
                .map(|sql| crate::Sql { truncated, ..sql })
                .or(Some(crate::Sql::WITHHELD));
            add_tables([table_of(text(&query.destination_table))], How::Written, &mut event.reads);
        }
    }
    if let Some(stats) = &job.job_stats {
        event.parent = job_of(text(&stats.parent_job_name)).map(|(project, id)| key(project, id));
        let query = stats.query_stats.as_ref();
        let statistics = Statistics {
            bytes_billed: query.map(|it| it.total_billed_bytes.cell()).unwrap_or_default(),
            slot_ms: stats.total_slot_ms.cell(),
            created: stats.create_time.cell(),
            started: stats.start_time.cell(),
            ended: stats.end_time.cell(),
            scans_nothing: event.sql.is_some()
                && query.is_none_or(|it| texts(&it.referenced_tables).next().is_none()),
        };
        event.statistics = Some(statistics);
        if let Some(stats) = query {
            let listed = texts(&stats.referenced_tables).chain(texts(&stats.referenced_views));
            add_tables(listed.map(table_of), How::Listed, &mut event.reads);
            event.reads.extend(stats.cache_hit.0.then(LoggedRead::cached));
        }
    }
    out.emit(event);
    Ok(())
}
