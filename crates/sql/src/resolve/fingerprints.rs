//! Gives each column and each query's rows a fingerprint, when that is asked for.
//!
//! A column's fingerprint covers its expression, and that of the rows covers the query without its
//! select list. The `track_` methods record what a piece of SQL uses, for a `hash_` method to digest.

use std::fmt::Display;
use std::rc::Rc;

use rustc_hash::FxHashSet;
use sqlparser::ast::{
    Distinct, Expr, GroupByExpr, Ident, OrderBy, OrderByKind, Select, SelectItem, TableAlias,
    TableFactor, TableWithJoins,
};

use super::fingerprinter::{Input, SelectShape};
use super::{
    Aggregation, Call, Column, Fingerprinter, Mode, Relation, Resolver, Scope, Tables, Value,
};
use crate::Fingerprint;
use crate::function_kinds::{Behaviour, behaviour, writes_argument_names};
use crate::function_types::rule_of;
use crate::syntax::{implicit_name, integer_literal, written_keys};

/// Two calls of one of these give two values.
const VOLATILE: [&str; 5] = ["random(", "rand(", "uuid", "nextval", "normal("];

/// How many inputs there were when a piece of SQL began.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    pub inputs: usize,
    pub references: usize,
    aliases_read: usize,
}

impl Resolver<'_> {
    pub fn select_shape(&mut self) -> Option<&mut SelectShape> {
        self.mode.fingerprinter_mut().map(|it| &mut it.select)
    }

    pub fn mark(&self) -> Mark {
        let (inputs, references) = match &self.mode {
            Mode::Fingerprints(it) => (it.inputs.len(), 0),
            Mode::Derivation(it) => (it.inputs.len(), it.references.len()),
            Mode::Lineage | Mode::Naming(_) => (0, 0),
        };
        Mark { inputs, references, aliases_read: self.aliases_read.len() }
    }

    pub fn forget(&mut self, mark: Mark) {
        match &mut self.mode {
            Mode::Fingerprints(it) => it.inputs.truncate(mark.inputs),
            Mode::Derivation(it) => {
                it.inputs.truncate(mark.inputs);
                it.references.truncate(mark.references);
            }
            Mode::Lineage | Mode::Naming(_) => {}
        }
    }

    /// What this looks at is no input, and need not have a fingerprint yet.
    pub fn untracked<T>(&mut self, look: impl FnOnce(&mut Self) -> T) -> T {
        let (mark, was_coarse) =
            (self.mark(), self.mode.fingerprinter().is_some_and(|it| it.is_coarse));
        let found = look(self);
        self.forget(mark);
        self.mode.fingerprinter_mut().into_iter().for_each(|it| it.is_coarse = was_coarse);
        found
    }

    pub fn make_coarse(&mut self) {
        self.mode.fingerprinter_mut().into_iter().for_each(|it| it.is_coarse = true);
    }

    /// If `input` gives nothing, something has no fingerprint.
    fn track(&mut self, input: impl FnOnce(&Fingerprinter) -> Option<Input>) {
        let Some(fingerprinter) = self.mode.fingerprinter_mut() else { return };
        match input(fingerprinter) {
            Some(input) => fingerprinter.inputs.push(input),
            None => fingerprinter.is_coarse = true,
        }
    }

    /// What has no fingerprint is a parameter or the like, which its name or position tells apart.
    pub fn track_column(&mut self, path: &[Ident], value: &Value) {
        if let Some(fingerprint) = value.fingerprint {
            self.track(|fingerprinter| Some(Input::Named(fingerprinter.path(path), fingerprint)));
        }
    }

    /// A name that the SQL gives to a window or a lambda's parameter counts by its position.
    pub fn track_local(&mut self, name: &Ident, position: (&str, usize)) {
        self.track(|it| {
            Some(Input::Named(it.path(std::slice::from_ref(name)), Fingerprint::of(position)))
        });
    }

    pub fn track_unnamed(&mut self, fingerprint: impl FnOnce() -> Option<Fingerprint>) {
        self.track(|_| fingerprint().map(Input::Unnamed));
    }

    pub fn track_from(&mut self, from: &[TableWithJoins]) {
        let Some(shape) = self.select_shape() else { return };
        let is_nested = |it: &TableWithJoins| matches!(it.relation, TableFactor::NestedJoin { .. });
        shape.is_joined = !matches!(from, [only] if only.joins.is_empty() && !is_nested(only));
    }

    /// `item` is the fingerprint of the select item, if the key is its number.
    pub fn track_group_key(&mut self, mark: Mark, key: &Expr, item: Option<Option<Fingerprint>>) {
        let written = self.hash_since(mark, || key.to_string());
        self.select_shape().into_iter().for_each(|it| it.group_keys.push(item.unwrap_or(written)));
    }

    pub fn track_call(&mut self, call: &Call) {
        let dialect = self.dialect;
        let Some(shape) = self.select_shape() else { return };
        let is_known = rule_of(&call.name).is_some()
            || behaviour(call.special(dialect), &call.name, call.arguments.len())
                != Behaviour::Computes;
        if !(is_known && call.is_builtin(dialect)) {
            shape.calls_unknown = true;
            shape.possible_aggregates.push(Fingerprint::of(&call.name));
        }
        if writes_argument_names(&call.name) {
            let names = call.arguments.iter().filter_map(|it| implicit_name(it.expr()?));
            self.track_unnamed(|| Some(Fingerprint::of(Vec::from_iter(names.map(|it| &it.value)))));
        }
    }

    /// A subquery has no path.
    pub fn track_table(&mut self, path: Option<&[Ident]>, table: &Relation) {
        self.track(|fingerprinter| {
            let path = path.map(|it| fingerprinter.path(it));
            Some(Input::Table { path, rows: table.fingerprint?, whole: table.whole_hash()? })
        });
    }

    pub fn track_stored_table(&mut self, path: &[Ident], table: &Relation) {
        if let Some((it, fingerprint)) = self.mode.fingerprinter_mut().zip(table.fingerprint) {
            it.tables.push(Input::Named(it.path(path), fingerprint));
        }
    }

    /// The fingerprint of the SQL that has been resolved since `mark`.
    pub fn hash_since(&mut self, mark: Mark, sql: impl FnOnce() -> String) -> Option<Fingerprint> {
        let fingerprint = self.mode.fingerprinter()?.fingerprint_since(mark.inputs, &sql());
        self.forget(mark);
        Some(fingerprint)
    }

    pub fn hash_item(&mut self, mark: Mark, expr: &Expr) -> Option<Fingerprint> {
        let mut inputs = self.mode.fingerprinter()?.inputs.iter().skip(mark.inputs);
        let (sql, reads_column) =
            (expr.to_string(), inputs.any(|it| matches!(it, Input::Named(..))));
        let mut fingerprint = self.hash_since(mark, || sql.clone())?;
        let shape = &mut self.mode.fingerprinter_mut()?.select;
        let may_aggregate = std::mem::take(&mut shape.calls_unknown);
        shape.has_row_item |= reads_column && !may_aggregate;
        if VOLATILE.iter().any(|it| sql.to_lowercase().contains(it)) {
            let earlier = shape.volatile.iter().filter(|it| it.loose == fingerprint.loose).count();
            fingerprint = fingerprint.within(earlier);
            shape.volatile.push(fingerprint);
        }
        if self.block.aggregation != Aggregation::None
            || (self.aliases_read.len() > mark.aliases_read && !shape.over_rows.is_empty())
        {
            shape.over_rows.push(fingerprint);
        }
        if self.block.makes_rows {
            self.track_unnamed(|| Some(fingerprint));
        }
        Some(fingerprint)
    }

    /// Gives a table of the warehouse, and each of its columns, its identity.
    pub fn hash_table(&self, position: usize, relation: &mut Relation) {
        let Some(Fingerprinter { identities, .. }) = self.mode.fingerprinter() else { return };
        let read = &self.tables.reads[position];
        let table = Fingerprint::of(identities.table(read.key, &read.name));
        relation.fingerprint = Some(table);
        relation.open.iter_mut().for_each(|it| it.row.fingerprint = Some(table));
        for column in relation.columns_mut() {
            let name =
                read.key.map_or(column.name.clone(), |key| identities.column(key, &column.name));
            column.value.fingerprint = Some(table.field(&name));
        }
    }

    /// The columns of the tables read since `mark` do not count. Says whether there were any.
    pub fn count_by_rows(&mut self, mark: Mark) -> bool {
        let mut has_table = false;
        let Some(fingerprinter) = self.mode.fingerprinter_mut() else { return false };
        for input in fingerprinter.inputs.iter_mut().skip(mark.inputs) {
            if let Input::Table { rows, whole, .. } = input {
                (*whole, has_table) = (*rows, true);
            }
        }
        has_table
    }

    /// A table in FROM counts by its rows, and its columns only where they are named.
    pub fn hash_factor(
        &mut self,
        mark: Mark,
        item: &TableFactor,
        tables: &mut Tables,
        outer: &Scope,
    ) {
        let Some(fingerprinter) = self.mode.fingerprinter_mut() else { return };
        let (is_plain, alias) = match item {
            TableFactor::NestedJoin { alias: None, .. } => return,
            TableFactor::Table { alias, args: None, .. }
            | TableFactor::Derived { alias, .. }
            | TableFactor::NestedJoin { alias, .. } => (true, alias),
            TableFactor::UNNEST { alias, .. }
            | TableFactor::Function { alias, .. }
            | TableFactor::Table { alias, .. } => (false, alias),
            _ => (false, &None),
        };
        let name =
            |it: &TableAlias| Input::Alias(fingerprinter.path(std::slice::from_ref(&it.name)));
        let alias = alias.as_ref().map(name);
        fingerprinter.inputs.extend(alias);
        if !(is_plain && self.count_by_rows(mark)) {
            self.hash_generated(mark, item, tables);
        }
        let depth =
            outer.levels().filter(|it| it.tables.is_some_and(|it| !it.ranges.is_empty())).count();
        let Some(shape) = self.select_shape().filter(|it| it.is_joined || depth > 0) else {
            return;
        };
        for range in &mut tables.ranges {
            shape.ranges += 1;
            Rc::make_mut(&mut range.relation)
                .rehash(|_, own| Some(own?.within((depth, shape.ranges))));
        }
    }

    /// Fingerprints the tables that a function, an UNNEST or a PIVOT makes.
    pub fn hash_generated(&mut self, mark: Mark, sql: &dyn Display, tables: &mut Tables) {
        let Some(fingerprinter) = self.mode.fingerprinter() else { return };
        let fingerprint = fingerprinter.fingerprint_since(mark.inputs, &sql.to_string());
        for (at, range) in tables.ranges.iter_mut().enumerate() {
            Rc::make_mut(&mut range.relation).spread_hash(Some(fingerprint.and(at)));
        }
    }

    pub fn hash_select(
        &mut self,
        mark: Mark,
        select: &Select,
        order_by: Option<&OrderBy>,
        result: &mut Relation,
    ) {
        let Some(shape) = self.select_shape().map(std::mem::take) else { return };
        let groups_by_all = matches!(select.group_by, GroupByExpr::All(_));
        let compares_all =
            select.distinct.as_ref().is_some_and(|it| !matches!(it, Distinct::On(_)))
                || select.value_table_mode.is_some();
        if groups_by_all || compares_all {
            let is_key = |it: &&Column| compares_all || it.aggregation == Aggregation::None;
            let keys = result.columns().iter().filter(is_key).map(|it| it.value.fingerprint);
            let keys = keys.chain(result.open.iter().map(|it| it.row.fingerprint));
            self.track_unnamed(|| keys.collect::<Option<Vec<_>>>().map(Fingerprint::from_set));
        }
        if order_by.is_some_and(|it| matches!(it.kind, OrderByKind::All(_))) {
            self.track_unnamed(|| result.columns_hash());
        }
        self.track_single_group(select, &shape);
        // Plain keys count by what they mean, whether they are given by number or by name.
        let grouping = format!(" {}", select.group_by);
        let capitals = grouping.to_uppercase();
        let has_totals = ["ROLLUP", "CUBE", "GROUPING SETS"].iter().any(|it| capitals.contains(it));
        let keys = shape.group_keys;
        // A total leaves out one key and keeps its copy, and their fingerprints are the same.
        let spellings = written_keys(&select.group_by).into_iter().map(ToString::to_string);
        if has_totals && FxHashSet::from_iter(&keys).len() < FxHashSet::from_iter(spellings).len() {
            self.make_coarse();
        }
        let has_plain_keys = !keys.is_empty() && !has_totals;
        if !keys.is_empty() {
            let whole = if has_totals { Fingerprint::from_all } else { Fingerprint::from_set };
            self.track_unnamed(|| keys.into_iter().collect::<Option<Vec<_>>>().map(whole));
        }
        let rows = self.hash_since(mark, || {
            let items =
                Vec::from_iter(select.projection.iter().map(ToString::to_string)).join(", ");
            let order = order_by.map(|it| order_text(it, result)).unwrap_or_default();
            let count = usize::from(!items.is_empty());
            let mut sql = select.to_string().replacen(&format!(" {items}"), "", count);
            for (at, window) in select.named_window.iter().enumerate() {
                let (text, name) = (window.to_string(), window.0.to_string());
                sql = sql.replacen(
                    &format!(" {text}"),
                    &format!(" window_{at}{}", &text[name.len()..]),
                    1,
                );
            }
            if let Some(at) = sql.rfind(&grouping).filter(|_| has_plain_keys) {
                sql.replace_range(at..at + grouping.len(), " GROUP BY");
            }
            sql + &order
        });
        let over_rows: FxHashSet<&Fingerprint> = shape.over_rows.iter().collect();
        result.rehash(|_, own| {
            own.zip(rows).map(|(own, rows)| {
                if has_totals || over_rows.contains(&own) { own.within(rows) } else { own }
            })
        });
        let left_out = result.open.iter().flat_map(|it| &it.except);
        result.fingerprint = rows.map(|rows| left_out.fold(rows, Fingerprint::field));
    }

    /// An aggregate without a GROUP BY leaves one row.
    fn track_single_group(&mut self, select: &Select, shape: &SelectShape) {
        if !written_keys(&select.group_by).is_empty() {
            return;
        }
        let is_star = |it: &SelectItem| {
            matches!(it, SelectItem::Wildcard(_) | SelectItem::QualifiedWildcard(..))
        };
        let is_by_row =
            shape.has_row_item || select.from.is_empty() || select.projection.iter().any(is_star);
        let possible = &shape.possible_aggregates;
        if shape.has_aggregate {
            self.track_unnamed(|| Some(Fingerprint::of("one group")));
        } else if !is_by_row && !possible.is_empty() {
            self.track_unnamed(|| Some(Fingerprint::from_set(possible.clone())));
        }
    }

    /// Adds clauses that come after a query's body to the fingerprint of its rows.
    pub fn hash_clauses(&mut self, mark: Mark, of: &mut Relation, sql: impl FnOnce() -> String) {
        let clauses = self.hash_since(mark, sql);
        of.fingerprint = of.fingerprint.zip(clauses).map(|(rows, clauses)| rows.then(clauses));
    }
}

/// A key that is given by number counts by what it means, and not by that number.
pub(super) fn order_text(order_by: &OrderBy, items: &Relation) -> String {
    let mut order_by = order_by.clone();
    if let OrderByKind::Expressions(keys) = &mut order_by.kind {
        for key in keys.iter_mut().filter(|_| items.open.is_empty()) {
            let item = integer_literal(&key.expr)
                .and_then(|it| items.columns().get(it.checked_sub(1)?)?.value.fingerprint);
            item.into_iter().for_each(|it| {
                key.expr = Expr::Identifier(Ident::new(format!("item_{}", it.strict)))
            });
        }
    }
    format!(" {order_by}")
}
