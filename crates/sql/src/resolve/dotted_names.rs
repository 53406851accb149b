//! ClickHouse's columns with dots in their names, which joins and Nested types make.

use sqlparser::ast::Expr;

use super::{Column, Range, Relation, Resolver, Scope, Tables, Value};
use crate::Name;

impl Resolver<'_> {
    /// A column of a join may be called `t.a`, and one of a Nested type `items.sku`.
    pub fn dotted_column(&self, names: &[Name], scope: &Scope) -> Option<(Value, usize)> {
        let tables = scope
            .own_tables()
            .filter(|_| self.dialect.joins.qualifies_repeats && names.len() > 1)?;
        let whole = tables.find(&joined(names), true).first().map(|it| it.1.clone());
        let within = || {
            let relation = &tables.called(&names[..1], true).filter(|_| names.len() > 2)?.relation;
            Some(relation.columns()[relation.first(&joined(&names[1..]), true)?].value.clone())
        };
        whole.or_else(within).map(|it| (it, names.len()))
    }

    /// `*`, in which a name that is taken has its table's before it.
    pub fn qualified_star(&mut self, tables: &Tables, anchor: u32) -> Relation {
        let mut all = Relation::default();
        for (at, range) in tables.ranges.iter().enumerate() {
            let mut own = Tables { ranges: vec![range.clone()], ..Tables::default() }.star(anchor);
            for column in own.columns_mut() {
                self.qualify(tables, at, column, true);
            }
            all.append(own);
        }
        // The keys of USING come first, and those of the last join before the others.
        let keys = Vec::from_iter(
            tables.ranges.iter().rev().flat_map(|it| &it.merged).filter(|it| it.1.is_none()),
        );
        if !keys.is_empty() && all.open.is_empty() {
            all.columns_mut().sort_by_key(|column| {
                keys.iter().position(|it| it.0 == column.name).unwrap_or(keys.len())
            });
            all.columns_mut()
                .dedup_by(|a, b| a.name == b.name && keys.iter().any(|it| it.0 == a.name));
        }
        all
    }

    /// The `a` of a column that a star has called `t.a`.
    pub fn bare_name<'n>(&self, name: &'n Name) -> Option<&'n str> {
        name.as_str().split_once('.').map(|it| it.1).filter(|_| self.block.qualified.contains(name))
    }

    /// `t.*`, whose columns are called as they are in `*`.
    pub fn qualified_columns(&mut self, range: &Range, anchor: u32, scope: &Scope) -> Relation {
        let mut star = range.star(anchor);
        if let Some(tables) = scope.own_tables()
            && let Some(at) = tables.ranges.iter().position(|it| std::ptr::eq(it, range))
        {
            star.columns_mut().iter_mut().for_each(|it| self.qualify(tables, at, it, false));
        }
        star
    }

    fn qualify(&mut self, tables: &Tables, range: usize, column: &mut Column, is_merged: bool) {
        if let Some(name) = self.qualified_name(tables, range, &column.name, is_merged) {
            self.block.qualified.push(name.clone());
            column.name = name;
        }
    }

    /// What an item that is a path is called: all of the path, less a table that goes without saying.
    pub fn name_of_path(&self, expr: &Expr, scope: &Scope) -> Option<Name> {
        let (Expr::CompoundIdentifier(path), true) = (expr, self.dialect.joins.qualifies_repeats)
        else {
            return None;
        };
        let (names, tables) = (self.names(path), scope.own_tables()?);
        let holder = |length: usize| {
            Some((
                tables.ranges.iter().position(|it| it.is_called(&names[..length], true))?,
                length,
            ))
        };
        let (range, length) = (1..names.len().min(3)).rev().find_map(holder).unzip();
        let own = joined(&names[length.unwrap_or(0)..]);
        range.and_then(|it| self.qualified_name(tables, it, &own, false)).or(Some(own))
    }

    /// The name of a column of the table at `range`, if the bare name could mean another.
    /// With `is_merged`, a key of USING stands for both sides.
    fn qualified_name(
        &self,
        tables: &Tables,
        range: usize,
        name: &Name,
        is_merged: bool,
    ) -> Option<Name> {
        let own = &tables.ranges[range];
        let joined = || {
            tables
                .ranges
                .iter()
                .filter(|it| !it.relation.columns().is_empty() || !it.relation.open.is_empty())
        };
        let is_first_of_two = range == 0 && joined().count() == 2;
        let later =
            tables.ranges[range + 1..].iter().flat_map(|it| &it.merged).filter(|it| it.1.is_none());
        let is_key = is_merged && later.chain(&own.merged).any(|it| it.0 == *name);
        let is_repeated =
            joined().any(|it| !std::ptr::eq(it, own) && it.relation.first(name, true).is_some());
        let is_hidden =
            self.block.aliases.iter().any(|it| !it.may_be_column && it.name.matches(name, true));
        let qualifier = own
            .qualifier
            .last()
            .filter(|_| (is_repeated && !is_first_of_two && !is_key) || is_hidden)?;
        Some(Name::new(&format!("{qualifier}.{name}")))
    }
}

pub(super) fn joined(parts: &[Name]) -> Name {
    Name::new(&Vec::from_iter(parts.iter().map(Name::as_str)).join("."))
}
