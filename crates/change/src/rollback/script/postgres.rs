//! The script for PostgreSQL, which `psql` runs.

use lineage_core::Definition;
use lineage_core::Dialect::Postgres;
use lineage_core::text::shell_quoted;

use super::{Writer, placed};
use crate::ddl::string_literal;

/// A line break ends a command of `psql`, and the others make a connection string, even in quotes.
pub(super) fn is_only_a_name(database: &str) -> bool {
    !database.contains(|it: char| it.is_control() || it == '=') && !database.contains("://")
}

impl Writer {
    /// One database cannot read another, and its views do not name it.
    pub(super) fn by_renaming(&mut self, old: &[&Definition]) {
        let [blue, green, aside] =
            [&self.blue, &self.green, &format!("{}__swap", self.blue)].map(|it| Postgres.quote(it));
        let name = |node: &Definition| placed(node, "").quoted(Postgres);
        let word = |text: &str| shell_quoted(&text.replace(['\n', '\r'], " "));
        let mut restore = Vec::new();
        if !old.is_empty() {
            let names =
                Vec::from_iter(old.iter().map(|it| string_literal(Postgres, &name(it)))).join(", ");
            let count = |item: &str| {
                format!(
                    "SELECT count(to_regclass(name)) {item} FROM unnest(ARRAY[{names}]) AS name \\gset"
                )
            };
            restore.extend([
                format!("\\connect {blue}"),
                count("AS in_blue"),
                format!("\\connect {green}"),
            ]);
            // Without CASCADE, a view that is not the project's stops the script, and is not lost.
            restore.extend(old.iter().rev().map(|it| {
                let kind = match it.info.materialized.as_deref() {
                    Some("view") => "VIEW",
                    Some("materialized_view") => "MATERIALIZED VIEW",
                    _ => "TABLE",
                };
                format!("DROP {kind} IF EXISTS {};", name(it))
            }));
            let tables: String =
                old.iter().map(|it| format!(" --table {}", word(&name(it)))).collect();
            // A shell command's failure does not stop psql, so what it restored is counted.
            restore.push(format!(
                "\\! pg_dump --dbname {}{tables} | psql --quiet --single-transaction --set \
                 ON_ERROR_STOP=1 --dbname {} --file -",
                word(&self.blue),
                word(&self.green)
            ));
            let stop =
                "DO $$ BEGIN RAISE EXCEPTION 'the restore failed, so nothing is swapped'; END $$;";
            restore.extend([
                count("<> :in_blue AS is_short"),
                "\\if :is_short".into(),
                stop.into(),
                "\\endif".into(),
            ]);
        }
        self.stage(
            "restore",
            "Give green the old data and the old views of what is rolled back.",
            restore,
        );
        let renames = [(&blue, &aside), (&green, &blue), (&aside, &green)]
            .map(|(from, to)| format!("ALTER DATABASE {from} RENAME TO {to};"));
        let swap = ["\\connect postgres".into(), "BEGIN;".into()]
            .into_iter()
            .chain(renames)
            .chain(["COMMIT;".into()]);
        self.stage(
            "swap",
            "Make green production. No one may be connected to either.",
            swap.collect(),
        );
        self.stage(
            "clone",
            "Start the next run from production.",
            vec![
                format!("DROP DATABASE {green};"),
                format!("CREATE DATABASE {green} TEMPLATE {blue};"),
            ],
        );
        self.script.notes.push(
            "Run it with `psql --set ON_ERROR_STOP=1`, and with the connection in PGHOST \
             and PGUSER."
                .into(),
        );
    }
}
