//! The select list.

use lineage_core::KeepReason;
use sqlparser::ast::{Expr, Ident, SelectItem};

use super::free_aliases::hidden;
use super::star_pattern::Expansion;
use super::{Aggregation, Column, Dep, Relation, Resolver, Scope, Step, Value};
use crate::Name;
use crate::capabilities::Clause;
use crate::syntax::{implicit_name, offset_in};

impl<'a> Resolver<'a> {
    pub fn projection(&mut self, items: &'a [SelectItem], scope: &Scope) -> Relation {
        let precedence = (self.dialect.names.aliases_in)(Clause::Select);
        let (mut result, mut anonymous) = (Relation::default(), 0);
        let declared = items
            .iter()
            .filter(|_| self.dialect.names.aliases_stay_in_query)
            .filter_map(|item| match item {
                SelectItem::ExprWithAlias { expr: _, alias } => Some(self.name(alias)),
                _ => None,
            });
        let declared: Vec<_> = declared.collect();
        for item in items {
            let scope = Scope { declared: &declared, ..scope.with_aliases(&result, precedence) };
            let mut columns = match item {
                SelectItem::UnnamedExpr(expr) if let Some(star) = self.all_fields(expr, &scope) => {
                    star
                }
                SelectItem::UnnamedExpr(expr) => self.item(expr, &[], &scope),
                SelectItem::ExprWithAlias { expr, alias: _ } if hidden(expr).is_some() => continue,
                SelectItem::ExprWithAlias { expr, alias } => {
                    let item = self.defining(Some(alias), |it| {
                        it.item(expr, std::slice::from_ref(alias), &scope)
                    });
                    self.with_settled_meaning(alias, item)
                }
                SelectItem::ExprWithAliases { expr, aliases } => self.item(expr, aliases, &scope),
                SelectItem::Wildcard(options) => self.star(None, options, &scope),
                SelectItem::QualifiedWildcard(of, options) => self.star(Some(of), options, &scope),
            };
            if let [only] = &mut columns.columns_mut()[..]
                && only.name.as_str().is_empty()
            {
                only.name =
                    Name::new(&(self.dialect.columns.numbered)(result.columns().len(), anonymous));
                anonymous += 1;
            }
            // The docs of a table whose columns are not known may claim one that it lacks.
            let is_of_docs = !columns.open.is_empty() && !self.dialect.columns.numbers_repeats;
            if is_of_docs {
                columns.columns_mut().iter_mut().for_each(|it| it.is_guess |= it.is_starred);
            }
            result.append(columns);
        }
        // `SELECT *, x FROM UNNEST(xs) AS x` shows that the star has no `x`.
        let guesses = result.columns().iter().filter(|it| it.is_guess).map(|it| it.name.clone());
        let is_sure = |at: usize| !result.columns()[at].is_guess;
        for name in guesses
            .filter(|name| result.find(name, false).into_iter().any(is_sure))
            .collect::<Vec<_>>()
        {
            result.retain(|column| !(column.is_guess && column.name == name));
        }
        result
    }

    pub fn item_value(&mut self, expr: &'a Expr, scope: &Scope) -> Value {
        self.block.aggregation = Aggregation::None;
        let mark = self.mark();
        self.formula(expr, scope).hashed(self.hash_item(mark, expr))
    }

    /// The value of an expression that is all of a column's formula.
    pub fn formula(&mut self, expr: &'a Expr, scope: &Scope) -> Value {
        let (mark, earlier) = (self.mark(), self.first_read.take());
        let mut value = self.expr(expr, scope, Step::IDENTITY);
        let (first, segments) = (self.first_read, &self.script.segments);
        self.first_read = earlier.or(first);
        let span = first
            .and_then(|it| segments.outermost(self.block.anchor, offset_in(expr).unwrap_or(it)));
        if let Some(formula) = span.map(|it| it.start).filter(|_| implicit_name(expr).is_none()) {
            match value.members() {
                Some(_) => value = value.map(&mut |dep| Dep { formula, ..dep }),
                None => value.deps.iter_mut().for_each(|dep| dep.formula = formula),
            }
        }
        value.with_term(self.derive_item(mark, expr, span))
    }

    /// One item, which `COLUMNS(…)` or a generator may spread into several columns.
    pub fn item(&mut self, expr: &'a Expr, aliases: &[Ident], scope: &Scope) -> Relation {
        let outer = self.block.expansion.replace(Expansion::default());
        let mut columns = Relation::default();
        self.block.makes_rows = false;
        loop {
            let mut value = self.item_value(expr, scope);
            let generated =
                self.block.generated_columns.take().filter(|_| self.is_generator_call(expr));
            if let Some(mut generated) = generated {
                let has_name_each = aliases.len() == generated.columns().len() && aliases.len() > 1;
                for (column, alias) in
                    generated.columns_mut().iter_mut().zip(aliases).filter(|_| has_name_each)
                {
                    column.name = self.name(alias);
                }
                generated.spread_hash(value.fingerprint);
                generated.values_mut().for_each(|it| it.term = value.term);
                columns.append(generated);
                break;
            }
            let expansion = self.block.expansion.as_ref().filter(|it| it.has_started());
            let name = match (expansion, aliases.first()) {
                (Some(expansion), alias) => {
                    if alias.is_none_or(|alias| alias.value.contains('\\')) {
                        expansion.lend_name(&mut value);
                    }
                    expansion.name(alias)
                }
                (None, Some(alias)) => Some(self.name(alias)),
                (None, None) => self.name_of_path(expr, scope).or_else(|| Some(self.name_of(expr))),
            };
            let value = self.name_item(value, aliases.first(), implicit_name(expr));
            name.iter().for_each(|it| self.derive_name(&value, it, aliases.first()));
            let aggregation = self.block.aggregation;
            columns
                .columns_mut()
                .extend(name.map(|name| Column { aggregation, ..Column::new(name, value) }));
            if !self.block.expansion.as_mut().is_some_and(Expansion::advance) {
                break;
            }
        }
        self.block.expansion = outer;
        if std::mem::take(&mut self.block.makes_rows) {
            columns.keep_all(KeepReason::RowCount);
        }
        columns
    }
}
