//! Changes a table as a whole, in the form that keeps most of what belongs to it.
//!
//! A new table lacks all that the artifacts do not tell of, so rows are copied to one only when
//! neither `ALTER`s nor replaced columns will do.

use lineage_core::DdlOptions;

use super::column::{Column, Typed};
use super::rules::{Statements, TableClone, TableCopy, WholeTable};
use super::step::{State, Step};
use super::table::{NOT_IN_PLACE, Table};
use crate::ddl::table_sql::{TableSql, every_row};

const BAD_KEYS: &str =
    "its partition or cluster keys cannot be reproduced in DDL; build it with --full-refresh";

impl Table<'_> {
    /// One step that does what all of these would.
    pub fn rebuilt(&self, in_place: &[Step]) -> Step {
        let refusal = in_place.iter().find_map(|it| match &it.state {
            State::Impossible(why) if why != NOT_IN_PLACE => {
                Some(format!("for `{}`, {why}", it.column.as_deref().unwrap_or_default()))
            }
            _ => None,
        });
        let (sql, old, new) = (self.sql, self.old, self.new);
        let whole = self.rules.rebuilding.as_ref().map(|it| &it.whole);
        let (how, lacked, statements) = match (whole, self.changes(sql, old)) {
            (Some(WholeTable::Clone(statements)), _) => {
                let replaces_columns = !self.replaced().is_empty();
                let changes = &|sql: TableSql, layout: &DdlOptions| self.changes(sql, layout);
                let own =
                    statements(&TableClone { table: sql, old, new, replaces_columns, changes });
                (
                    "recreate it",
                    None,
                    own.map(|it| [self.guards(), it].concat()).ok_or(BAD_KEYS.into()),
                )
            }
            (_, Some(changes)) => {
                ("rebuild it in place", None, Ok([self.guards(), changes].concat()))
            }
            (Some(WholeTable::Copy { forfeits, layout, statements }), None) => {
                ("recreate it", Some(*forfeits), self.copied(layout(new), *statements))
            }
            (None, None) => ("recreate it", None, Err(NOT_IN_PLACE.into())),
        };
        let statements = refusal.map_or(statements, Err);
        let summaries = Vec::from_iter(in_place.iter().map(|it| &*it.summary)).join(", ");
        let all =
            |names: fn(&Step) -> &Vec<String>| in_place.iter().flat_map(names).cloned().collect();
        let step = self.step("recreate-table", None, format!("{how}, to {summaries}"), statements);
        let lacked = lacked.filter(|_| step.state == State::Ready);
        Step {
            loses: all(|it| &it.loses),
            removes: all(|it| &it.removes),
            brings: all(|it| &it.brings),
            forfeits: Vec::from_iter(lacked.map(Into::into)),
            unbinds_views: lacked.is_some()
                || self.columns.iter().any(|it| it.new.is_none() || it.retyping().is_some()),
            ..step
        }
    }

    /// The copy has only what the artifacts say of the table, so it needs `--allow-data-loss`.
    fn copied(
        &self,
        layout: Option<String>,
        write: fn(&TableCopy) -> Statements,
    ) -> Result<Statements, String> {
        let (rules, table, old, name) =
            (self.rules, self.sql, self.old, self.sql.beside("__migrating"));
        let kept =
            Vec::from_iter(self.columns.iter().filter_map(|it| Some((it, it.new.as_ref()?))));
        let (mut declared, mut items, mut not_null, mut comments) =
            (vec![], vec![], vec![], vec![]);
        for (column, Typed { name, ty: wanted, is_not_null }) in &kept {
            let ty =
                wanted.as_deref().and_then(|it| rules.types.writable(it, table.syntax.dialect));
            let ty = ty.ok_or_else(|| {
                format!(
                    "the catalog gives no exact type for `{name}`; build it with --full-refresh"
                )
            })?;
            let value = match &column.old {
                Some(old) if old.ty == *wanted => table.quote(&old.name),
                Some(old) => rules.cast(&table.quote(&old.name), &ty),
                None => rules.cast("NULL", &ty),
            };
            not_null.extend(is_not_null.then_some(&**name));
            comments.extend(column.comment.as_deref().map(|it| (&**name, it)));
            let (name, required) = (table.quote(name), if *is_not_null { " NOT NULL" } else { "" });
            let comment = rules.comment_after_type(table, column.comment.as_deref());
            declared.push(format!("{name} {ty}{required}{comment}"));
            items.push(if value == name { value } else { format!("{value} AS {name}") });
        }
        let (copy, layout) = (table.syntax.table(&name), layout.ok_or(BAD_KEYS)?);
        let create =
            format!("CREATE TABLE {} (\n  {}\n){layout}", copy.name(), declared.join(",\n  "));
        let mut query = format!("SELECT\n  {}\nFROM {}", items.join(",\n  "), table.name());
        query.extend(
            old.required_filter.iter().map(|_| format!(" WHERE {}", every_row(table.syntax, old))),
        );
        query.push(';');
        let read = Vec::from_iter(kept.iter().filter_map(|it| it.0.old.as_ref()));
        let mut statements = vec![rules.require_columns(table, &self.columns)];
        if !read.is_empty() {
            statements.push(rules.require_types(table, &read, None));
            statements.extend(rules.require_no_policy(table, &read));
        }
        let copy = TableCopy {
            rules,
            table,
            copy,
            old,
            layout,
            create,
            query,
            not_null,
            comments: &comments,
        };
        Ok([statements, write(&copy)].concat())
    }

    fn is_replaced(&self, column: &Column) -> bool {
        let (Some(old), Some((from, Some(to)))) = (&column.old, column.retyping()) else {
            return false;
        };
        let rules = self.rules;
        rules.rebuilding.is_some()
            && (rules.retypes_only_outside_transactions
                || (rules.retype)(self.sql, old, from, to).is_none())
    }

    fn replaced(&self) -> Vec<&Column> {
        self.columns.iter().filter(|it| self.is_replaced(it)).collect()
    }

    fn guards(&self) -> Statements {
        let (rules, sql, replaced) = (self.rules, self.sql, self.replaced());
        let mut guards = vec![rules.require_columns(sql, &self.columns)];
        if !replaced.is_empty() {
            guards.extend(rules.require_replaceable(sql, &replaced));
            guards
                .extend((!rules.undoes_ddl).then(|| rules.require_casts(sql, &replaced, self.old)));
        }
        guards
    }

    /// The statements for the table of `sql`, if its layout and the engine allow them all.
    fn changes(&self, sql: TableSql, layout: &DdlOptions) -> Option<Statements> {
        let (rules, replaced) = (self.rules, self.replaced());
        let mut names = replaced.iter().filter_map(|it| Some(&it.old.as_ref()?.name));
        if names.any(|it| rules.pins(layout, it, true)) {
            return None;
        }
        let afterwards = |column: &Column| match (&column.old, &column.new) {
            (Some(old), Some(new)) if self.is_replaced(column) => {
                let old = Typed { name: old.name.clone(), ty: new.ty.clone(), is_not_null: false };
                Column { old: Some(old), ..column.clone() }
            }
            _ => column.clone(),
        };
        let columns = self.columns.iter().map(afterwards).collect();
        let rest = Table { sql, columns, old: layout, ..*self }.in_place();
        if rest.iter().any(|it| it.state != State::Ready) {
            return None;
        }
        let first = (!replaced.is_empty()).then(|| rules.replace_columns(sql, &replaced, layout));
        let mut statements = Vec::new();
        for statement in first.into_iter().chain(rest.into_iter().map(|it| it.statements)).flatten()
        {
            // A feature that is switched on once serves all that follows.
            if !statement.contains(" SET TBLPROPERTIES ") || !statements.contains(&statement) {
                statements.push(statement);
            }
        }
        Some(statements)
    }
}
