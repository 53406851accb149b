//! Statements that stop a script when the warehouse is not as the artifacts say.
//!
//! A catalog may be out of date, and says nothing of keys, defaults or policies.

use super::column::{Column, Typed, is_among};
use super::rules::MigrationRules;
use crate::ddl::table_sql::{TableSql, none_in};

const REFRESH: &str = "Run dbt docs generate, then run lineage migrate again.";

impl MigrationRules {
    /// The table has these columns and no others.
    pub(super) fn require_columns(&self, table: TableSql, columns: &[Column]) -> String {
        let old = Vec::from_iter(columns.iter().filter_map(|it| it.old.as_ref()));
        let Some(rows) = (self.column_rows)(table) else {
            // A union fails if its sides differ in width, as does a name that is gone.
            let names = Vec::from_iter(old.iter().map(|it| table.quote(&it.name))).join(", ");
            let rows = format!("FROM {} WHERE FALSE", table.name());
            return format!("SELECT * {rows}\nUNION ALL SELECT {names} {rows};");
        };
        let (is_old, count) = (is_among(table, self.column_name, &old), old.len());
        let condition = format!(
            "(SELECT COUNT(*) = {count} AND COUNT(CASE WHEN {is_old} THEN 1 END) = {count}\n  FROM {rows})"
        );
        table.require(
            &[condition],
            &format!("has different columns than the catalog lists. {REFRESH}"),
        )
    }

    /// A cast that keeps every value of the catalog's type may round those of another. The caller
    /// has checked each type's text.
    pub(super) fn require_types(
        &self,
        table: TableSql,
        columns: &[&Typed],
        message: Option<&str>,
    ) -> String {
        let condition = |column: &&Typed| {
            let has_type = (self.has_type)(table, &column.name, column.ty.as_deref()?);
            let Some(rows) = (self.column_rows)(table) else { return Some(has_type) };
            let is_it = is_among(table, self.column_name, &[column]);
            Some(format!("(SELECT COUNT(*) FROM {rows}\n    AND {is_it} AND {has_type}) = 1"))
        };
        let conditions = Vec::from_iter(columns.iter().filter_map(condition));
        let stale = format!("has different column types than the catalog lists. {REFRESH}");
        table.require(&conditions, message.unwrap_or(&stale))
    }

    /// No policy hides rows or values from the statement that copies these columns.
    pub(super) fn require_no_policy(&self, table: TableSql, columns: &[&Typed]) -> Option<String> {
        (self.column_rows)(table)?;
        let rows = (self.rebuilding.as_ref()?.policies)(table, columns);
        Some(table.require(
            &Vec::from_iter(rows.iter().map(|it| none_in(it))),
            "has a policy that would be lost, or would hide data, when its values are copied. \
             Detach the policy first, and attach it again afterwards.",
        ))
    }

    /// Nothing is attached to these columns that a new column would lack. Of those that are
    /// `nullable`, that includes NOT NULL.
    pub(super) fn require_bare(
        &self,
        table: TableSql,
        columns: &[&Typed],
        nullable: &[&Typed],
    ) -> Vec<String> {
        let Some((rules, rows)) = self.rebuilding.as_ref().zip((self.column_rows)(table)) else {
            return Vec::new();
        };
        let own = [(columns, rules.is_adorned), (nullable, rules.is_required)];
        let own = own.iter().filter(|it| !it.0.is_empty()).map(|(columns, condition)| {
            let is_one = is_among(table, self.column_name, columns);
            none_in(&format!("{rows}\n    AND {is_one} AND ({condition})"))
        });
        let is_copied = is_among(table, "column_name", columns);
        let attached = (rules.attachments)(table).into_iter();
        let attached = attached.map(|rows| none_in(&format!("{rows} AND {is_copied}")));
        let message = "would lose a key, default, collation, NOT NULL, tag or grant of a column that \
                     is to be replaced. Remove it first, and add it again afterwards.";
        // These are two statements, as Redshift cannot read its `pg_` and `svv_` tables in one.
        [Vec::from_iter(own), Vec::from_iter(attached)].map(|it| table.require(&it, message)).into()
    }
}
