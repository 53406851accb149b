//! Microsoft Fabric's `queryinsights.exec_requests_history`.

use lineage_core::Dialect;

use super::{Layout, Output, failure, nothing_to_assemble, required};
use crate::event::{Client, job_key};
use crate::row::Field::*;
use crate::row::{MILLISECONDS, Row, RowError};

/// Fabric has cut commands at this many bytes, and so do some clients.
const CUT_LENGTH: usize = 8000;

pub(super) static LAYOUT: Layout = Layout {
    name: "Fabric query insights",
    engine: Some(Dialect::TSql),
    fields: &[
        (Id, "distributed_statement_id"),
        (Time, "start_time submit_time"),
        (User, "login_name"),
        (Sql, "command"),
        (Database, "database_name"),
        (Status, "status"),
        (Tag, "label"),
        (Application, "program_name"),
        (RunTime, "total_elapsed_time_ms"),
    ],
    needs: &[&[Id], &[Time], &[Sql]],
    read,
    assemble: nothing_to_assemble,
};

fn read(row: &dyn Row, out: &mut dyn Output) -> Result<(), RowError> {
    let [id, user, text, database, tag, application] =
        row.texts([Id, User, Sql, Database, Tag, Application]);
    let truncated = (CUT_LENGTH - 3..=CUT_LENGTH).contains(&row.cell(Sql).raw_text().len());
    let sql = crate::Sql::new(&text, &database, "").map(|sql| crate::Sql { truncated, ..sql });
    out.emit(crate::Event {
        job: job_key(&["fabric", &required(&id, "distributed_statement_id")?.to_lowercase()]),
        time: row.time(Time)?,
        user: &user,
        client: Client { tag: &tag, application: &application, ..Client::default() },
        sql: sql.or(Some(crate::Sql::WITHHELD)),
        failure: failure(&row.text(Status), ""),
        cost: row.cost(MILLISECONDS),
        ..crate::Event::default()
    });
    Ok(())
}
