//! The events that Trino's listeners get when a query completes.

use lineage_core::Dialect;
use lineage_core::usage::How;

use super::{Layout, is_failure, nothing_to_assemble, required};
use crate::LoggedRead;
use crate::cell::{at, items, text_at};
use crate::event::{Client, job_key};
use crate::output::Output;
use crate::row::Field::*;
use crate::row::{Flaw, Row};

pub(super) static LAYOUT: Layout = Layout {
    name: "Trino query events",
    engine: Some(Dialect::Trino),
    fields: &[
        (Time, "createTime"),
        (Id, "metadata.queryId"),
        (Sql, "metadata.query"),
        (Status, "metadata.queryState"),
        (Tables, "metadata.tables"),
        (User, "context.user"),
        (Application, "context.source"),
        (Database, "context.catalog"),
        (Schema, "context.schema"),
    ],
    needs: &[&[Time], &[Id], &[User]],
    read,
    assemble: nothing_to_assemble,
};

fn read(row: &dyn Row, out: &mut dyn Output) -> Result<(), Flaw> {
    let [id, user, sql, database, schema, application] =
        row.texts([Id, User, Sql, Database, Schema, Application]);
    let (tables, failed) = (row.json(Tables, "list of tables")?, is_failure(&row.text(Status)));
    let mut reads = Vec::new();
    for entry in items(&tables).iter().filter(|_| !failed) {
        let table = ["catalog", "schema", "table"].map(|part| text_at(entry, part));
        reads.push(LoggedRead::of_table(table, How::Rows));
        for column in items(at(entry, "columns")) {
            let column = Some(column.as_str().unwrap_or_else(|| text_at(column, "column")));
            reads.push(LoggedRead { table, column, how: How::Named });
        }
    }
    out.emit(crate::Event {
        job: job_key(&["trino", required(&id, "query id")?]),
        time: row.time(Time)?,
        user: &user,
        client: Client { application: &application, ..Client::default() },
        sql: crate::Sql::new(&sql, &database, &schema),
        reads,
        failed,
        ..crate::Event::default()
    });
    Ok(())
}
