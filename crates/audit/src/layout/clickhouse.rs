//! `system.query_log`.
//!
//! Its list of columns is left aside. That has whichever column was cheapest for `count()`, has
//! those that an INSERT fills, and lacks those that are aliases.

use lineage_core::Dialect;
use lineage_core::usage::How;

use super::failure::because;
use super::{Layout, Output, nothing_to_assemble, required, split_name};
use crate::LoggedRead;
use crate::cell::strings;
use crate::event::{Client, job_key};
use crate::row::Field::*;
use crate::row::{MILLISECONDS, Row, RowError};

/// The default of `log_queries_cut_to_length`, in bytes.
const LONGEST_QUERY: usize = 100_000;

pub(super) static LAYOUT: Layout = Layout {
    name: "ClickHouse query log",
    engine: Some(Dialect::ClickHouse),
    fields: &[
        (Id, "query_id"),
        (Parent, "initial_query_id"),
        (Time, "query_start_time_microseconds query_start_time event_time"),
        (User, "initial_user user"),
        (Sql, "query"),
        (Status, "type"),
        (Error, "exception"),
        (Kind, "query_kind"),
        (Tables, "tables"),
        (Schema, "current_database"),
        (Tag, "log_comment"),
        (Application, "http_user_agent"),
        (Tool, "client_name"),
        (RunTime, "query_duration_ms"),
        (Telltale, "query_duration_ms query_kind initial_query_id current_database"),
    ],
    needs: &[&[Id], &[Time], &[Sql], &[Status], &[Telltale]],
    read,
    assemble: nothing_to_assemble,
};

fn read(row: &dyn Row, out: &mut dyn Output) -> Result<(), RowError> {
    let [id, parent, user, text, schema] = row.texts([Id, Parent, User, Sql, Schema]);
    let [tag, agent, client, list] = row.texts([Tag, Application, Tool, Tables]);
    let time = row.time(Time)?;
    // Parquet has the numbers of these names.
    let failure = match &*row.text(Status) {
        "QueryStart" | "1" => {
            out.pass(time, "the start of a query");
            return Ok(());
        }
        "QueryFinish" | "2" => None,
        _ => Some(because(&row.text(Error))),
    };
    // CSV has an array as `['a','b']`.
    let parsed = row.json(Tables, "list of tables").unwrap_or_default();
    let quoted = list.split('\'').skip(1).step_by(2).filter(|_| parsed.is_null());
    // The tables of a write include its target.
    let only_reads = failure.is_none() && row.text(Kind) == "Select";
    let tables = strings(&parsed)
        .chain(quoted)
        .filter(|it| only_reads && !it.starts_with("_table_function."));
    let truncated = row.cell(Sql).raw_text().len() >= LONGEST_QUERY - 4;
    let sql = crate::Sql::new(&text, "", &schema).map(|sql| crate::Sql { truncated, ..sql });
    // A client may choose its own ids, and use one again.
    let key = |id: &str| job_key(&["clickhouse", id, &time.0.to_string()]);
    out.emit(crate::Event {
        job: key(required(&id, "query_id")?),
        time,
        user: &user,
        client: Client {
            tag: &tag,
            application: if agent.is_empty() { &client } else { &agent },
            ..Client::default()
        },
        sql: sql.or(Some(crate::Sql::WITHHELD)),
        reads: tables.map(|it| LoggedRead::of_table(split_name(it), How::Listed)).collect(),
        failure,
        parent: (!parent.is_empty() && parent != id).then(|| key(&parent)),
        cost: row.cost(MILLISECONDS),
        ..crate::Event::default()
    });
    Ok(())
}
