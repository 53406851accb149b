//! The steps that alter one table in place.

use lineage_core::{DdlOptions, NodeInfo};

use super::column::{Column, Typed};
use super::rules::MigrationRules;
use super::step::{State, Step};
use crate::ddl::table_sql::TableSql;

const NO_TYPE: &str =
    "its exact type is unknown; cast it in the model, or declare it in a contract";
pub(super) const NOT_IN_PLACE: &str =
    "this warehouse cannot do that in place; use --strategy alter-replace";
const ODD_TYPE: &str = "its type in the catalog is not valid; run `dbt docs generate` (on dbt v2, \
    `dbt compile --write-catalog`), or build it with --full-refresh";
const NO_CAST: &str =
    "this warehouse cannot cast the old type to the new one; build it with --full-refresh";

pub(super) struct Table<'a> {
    pub info: &'a NodeInfo,
    pub rules: &'a MigrationRules,
    pub sql: TableSql<'a>,
    pub columns: Vec<Column>,
    pub renamed: &'a [(String, String)],
    /// The options that it was built with, and those that its model has now.
    pub old: &'a DdlOptions,
    pub new: &'a DdlOptions,
    /// No view is tied to it and it keeps its name, so it can be altered before any other step.
    pub can_go_first: bool,
}

impl Table<'_> {
    pub fn step(
        &self,
        action: &'static str,
        column: Option<&str>,
        summary: String,
        statements: Result<Vec<String>, impl Into<String>>,
    ) -> Step {
        let (state, statements) = match statements {
            Ok(statements) => (State::Ready, statements),
            Err(why) => (State::Impossible(why.into()), Vec::new()),
        };
        let step = Step::new(self.info, self.sql.table, action, summary, statements);
        Step { column: column.map(Into::into), state, ..step }
    }

    /// Renames come first, so that their old names are free, and drops last.
    pub fn in_place(&self) -> Vec<Step> {
        const ORDER: &str =
            "rename-column add-column retype-column drop-not-null set-not-null drop-column";
        let mut steps: Vec<Step> = self.columns.iter().flat_map(|it| self.steps_for(it)).collect();
        let turn =
            |step: &Step| self.renamed.iter().position(|it| Some(&it.1) == step.column.as_ref());
        steps.sort_by_key(|step| (ORDER.split(' ').position(|it| it == step.action), turn(step)));
        steps
    }

    fn steps_for(&self, column: &Column) -> Vec<Step> {
        let (rules, table) = (self.rules, self.sql);
        let unpinned = |name, drops, sql| {
            if rules.pins(self.old, name, drops) { Err(NOT_IN_PLACE) } else { Ok(sql) }
        };
        let (old, new) = match (&column.old, &column.new) {
            (Some(old), Some(new)) => (old, new),
            (None, Some(Typed { name, ty, .. })) => {
                let as_type = ty.as_ref().map(|it| format!(" as {it}")).unwrap_or_default();
                let sql = ty.as_ref().map(|it| rules.add(table, name, it, None)).ok_or(NO_TYPE);
                let step =
                    self.step("add-column", Some(name), format!("add `{name}`{as_type}"), sql);
                return vec![Step { brings: vec![name.clone()], ..step }];
            }
            (Some(Typed { name, .. }), None) => {
                let sql = unpinned(name, true, rules.drop(table, name));
                let step = self.step("drop-column", Some(name), format!("drop `{name}`"), sql);
                let (loses, removes) = (vec![name.clone()], vec![name.clone()]);
                return vec![Step { loses, removes, unbinds_views: true, ..step }];
            }
            (None, None) => return Vec::new(),
        };
        let (name, mut steps) = (&new.name, Vec::new());
        if old.name != *name {
            let sql = unpinned(&old.name, false, rules.rename(table, &old.name, name));
            let summary = format!("rename `{}` to `{name}`", old.name);
            let step = self.step("rename-column", Some(name), summary, sql);
            let (removes, brings) = (vec![old.name.clone()], vec![name.clone()]);
            steps.push(Step { removes, brings, ..step });
        }
        // What follows uses the new name.
        let can_follow = steps.iter().all(|it| it.state == State::Ready);
        steps.extend(self.retype(column, [old, new]));
        if old.is_not_null != new.is_not_null {
            let (action, verb) = if new.is_not_null {
                ("set-not-null", "forbid")
            } else {
                ("drop-not-null", "allow")
            };
            let sql = rules
                .set_not_null(table, name, new.is_not_null)
                .filter(|_| can_follow)
                .ok_or(NOT_IN_PLACE);
            steps.push(self.step(action, Some(name), format!("{verb} nulls in `{name}`"), sql));
        }
        steps
    }

    fn retype(&self, column: &Column, [old, new]: [&Typed; 2]) -> Option<Step> {
        let ((from, to), rules, table, name) =
            (column.retyping()?, self.rules, self.sql, &new.name);
        let current = Typed { name: name.clone(), ..old.clone() };
        // What cannot be done in a transaction goes before it if it can. Otherwise the column is replaced.
        let is_apart = rules.retypes_only_outside_transactions;
        let goes_first = is_apart && self.can_go_first && old.name == *name;
        let is_replaced = is_apart && !goes_first;
        let is_stuck =
            rules.pins(self.old, &old.name, is_replaced) || (is_replaced && new.is_not_null);
        let sql = match to {
            None => Err(NO_TYPE),
            _ if !rules.types.is_only_a_type(from) => Err(ODD_TYPE),
            Some(to) if !rules.can_cast(table, from, to) => Err(NO_CAST),
            Some(_) if is_stuck => Err(NOT_IN_PLACE),
            Some(to) => (rules.retype)(table, &current, from, to).ok_or(NOT_IN_PLACE),
        };
        let sql = sql.map(|alter| {
            if is_replaced {
                let column = [&Column { old: Some(current), ..column.clone() }];
                let guards = rules.require_replaceable(table, &column);
                return [guards, rules.replace_columns(table, &column, self.old)].concat();
            }
            let guard =
                rules.retypes_by_cast.then(|| rules.require_types(table, &[&current], None));
            guard.into_iter().chain(alter).collect()
        });
        let summary = format!("change `{name}` from {from} to {}", to.unwrap_or("another type"));
        let failed = Some("was not widened by the statement before this transaction.");
        Some(Step {
            loses: Vec::from_iter(column.loss(table.syntax.dialect).cloned()),
            unbinds_views: true,
            confirmation: (goes_first && sql.is_ok())
                .then(|| rules.require_types(table, &[new], failed)),
            ..self.step("retype-column", Some(name), summary, sql)
        })
    }
}
