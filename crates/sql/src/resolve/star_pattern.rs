//! Picking columns by their names: ILIKE after a star, and DuckDB's `COLUMNS(…)`.

use std::rc::Rc;

use lineage_core::DiagnosticCode;
use regex_lite::{Regex, RegexBuilder};
use sqlparser::ast::{BinaryOperator, Expr, Ident, InTarget, UnaryOperator};

use super::call::Given;
use super::{Call, Column, Relation, Resolver, Scope, Step, Value};
use crate::Name;
use crate::syntax::{Marker, descend, string_literal};

/// An item with `COLUMNS(…)` in it is resolved once for each column that it picks.
#[derive(Default)]
pub(super) struct Expansion {
    picked: Option<Rc<Picked>>,
    position: usize,
}

struct Picked {
    columns: Relation,
    pattern: Option<Regex>,
}

impl Expansion {
    pub fn has_started(&self) -> bool {
        self.picked.is_some()
    }

    /// Whether there is another column.
    pub fn advance(&mut self) -> bool {
        self.position += 1;
        self.picked.as_ref().is_some_and(|picked| self.position < picked.columns.columns().len())
    }

    /// The item is named after its column, so to name the item is to name the column.
    pub fn lend_name(&self, value: &mut Value) {
        let column = self.picked.as_ref().and_then(|it| it.columns.columns().get(self.position));
        for own in column.iter().flat_map(|it| &it.value.deps).filter(|dep| dep.nameable) {
            let same = value.deps.iter_mut().filter(|dep| dep.source == own.source);
            same.for_each(|dep| dep.nameable = true);
        }
    }

    /// The column's own name, or the alias with `\1` and the like filled in.
    pub fn name(&self, alias: Option<&Ident>) -> Option<Name> {
        let picked = self.picked.as_ref()?;
        let own = &picked.columns.columns().get(self.position)?.name;
        let Some(alias) = alias else { return Some(own.clone()) };
        let groups = picked.pattern.as_ref().and_then(|pattern| pattern.captures(own.as_str()));
        let mut name = alias.value.replace("\\0", own.as_str());
        for (number, group) in groups.iter().flat_map(|groups| groups.iter().enumerate().skip(1)) {
            name = name.replace(&format!("\\{number}"), group.map_or("", |group| group.as_str()));
        }
        Some(Name::new(&name))
    }
}

impl<'a> Resolver<'a> {
    /// `*COLUMNS(…)` among a struct's fields.
    pub fn unpacked_row(&mut self, expr: &'a Expr, scope: &Scope, step: Step) -> Option<Value> {
        let call = Call::from_expr(expr).filter(|call| call.marker() == Some(Marker::Unpack))?;
        Some(self.pick(&call, scope).columns.as_struct().through(step, Some(call.span.start)))
    }

    /// The column that an item is being resolved for, or else any of them.
    pub fn columns_expression(&mut self, call: &Call<'a>, scope: &Scope, step: Step) -> Value {
        let expansion = self.block.expansion.take();
        let earlier = expansion.as_ref().and_then(|expansion| expansion.picked.clone());
        let picked = earlier.unwrap_or_else(|| Rc::new(self.pick(call, scope)));
        let is_unpacked = call.marker() == Some(Marker::Unpack);
        self.block.expansion = expansion;
        let value = match &mut self.block.expansion {
            Some(expansion) if !is_unpacked => {
                let column = picked.columns.columns().get(expansion.position);
                let value = column.map(|column| column.value.clone()).unwrap_or_default();
                expansion.picked = Some(picked);
                value
            }
            _ => picked.columns.values().fold(Value::default(), |a, b| self.either(a, b.clone())),
        };
        self.track_unnamed(|| value.fingerprint);
        value.through(step, Some(call.span.start))
    }

    fn pick(&mut self, call: &Call<'a>, scope: &Scope) -> Picked {
        let tables = scope.own_tables();
        let mut columns = tables.map(|it| self.star_of(it, call.span.start)).unwrap_or_default();
        let mut pattern = None;
        let mut is_understood = true;
        match call.arguments.first().map(|first| &first.given) {
            Some(Given::Star(None)) => {}
            Some(Given::Star(table)) => {
                let row = self.star_value(*table, call.span.start, scope, Step::IDENTITY);
                columns = self.fields_as_columns(&row, "a table", call.span.start);
            }
            Some(Given::Expr(star))
                if let Some(star) = Call::from_expr(star)
                    && star.marker() == Some(Marker::Star) =>
            {
                columns = self.star_argument(&star, scope);
            }
            Some(Given::Expr(Expr::Array(names))) => {
                let listed = names.elem.iter().map(|name| {
                    let Expr::Value(literal) = name else { return None };
                    let name = Ident::with_quote_and_span('"', literal.span, string_literal(name)?);
                    let (own, scope) =
                        (Name::new(&name.value), Scope { tables, ..Scope::default() });
                    Some(Column::new(own, self.column(&[name], &scope, Step::IDENTITY)))
                });
                let listed: Option<Vec<Column>> = listed.collect();
                is_understood = listed.is_some();
                let mut listed = listed.unwrap_or_default();
                listed.sort_by_cached_key(|column| columns.first(&column.name, false));
                columns = Relation::of(listed);
            }
            Some(Given::Expr(Expr::Lambda(test))) => columns.retain(|column| {
                let verdict = holds(&test.body, column.name.as_str());
                is_understood &= verdict.is_some();
                verdict.unwrap_or(true)
            }),
            _ => {
                pattern = call.arguments.first().and_then(|it| Regex::new(&it.string()?).ok());
                is_understood = pattern.is_some();
                columns.retain(|column| {
                    let names = [Some(column.name.as_str()), self.bare_name(&column.name)];
                    pattern
                        .as_ref()
                        .is_none_or(|pattern| names.iter().flatten().any(|it| pattern.is_match(it)))
                });
            }
        }
        if !is_understood {
            self.unsupported("this argument of COLUMNS", call.span);
        } else if columns.columns().is_empty()
            && columns.open.is_empty()
            && !self.dialect.names.stars_ignore_missing
        {
            self.report(DiagnosticCode::UnknownColumn, "no column matches this", call.span);
        }
        columns.open.iter().for_each(|open| self.report_unlisted(open));
        Picked { columns, pattern }
    }
}

/// Whether a lambda's test holds for a name, if we can tell.
fn holds(test: &Expr, name: &str) -> Option<bool> {
    use BinaryOperator::*;
    let pattern_for = |subject: &Expr, pattern: &Expr| {
        string_literal(pattern).filter(|_| matches!(subject, Expr::Identifier(_)))
    };
    let whole =
        |pattern: String| Some(Regex::new(&format!("^(?:{pattern})$")).ok()?.is_match(name));
    descend(|| match test {
        Expr::Nested(inner) => holds(inner, name),
        Expr::UnaryOp { op: UnaryOperator::Not, expr } => Some(!holds(expr, name)?),
        Expr::BinaryOp { left, op: And, right } => Some(holds(left, name)? & holds(right, name)?),
        Expr::BinaryOp { left, op: Or, right } => Some(holds(left, name)? | holds(right, name)?),
        Expr::BinaryOp { left, op: op @ (Eq | NotEq), right } => {
            Some((pattern_for(left, right)? == name) == (*op == Eq))
        }
        Expr::Like { negated, any: false, expr, pattern, escape_char: None }
        | Expr::ILike { negated, any: false, expr, pattern, escape_char: None } => {
            let pattern =
                like_pattern(&pattern_for(expr, pattern)?, !matches!(test, Expr::Like { .. }))?;
            Some(pattern.is_match(name) != *negated)
        }
        Expr::SimilarTo { negated, expr, pattern, escape_char: None } => {
            Some(whole(pattern_for(expr, pattern)?)? != *negated)
        }
        Expr::In { expr, target: InTarget::List(names), negated, global: _ } => {
            let names = names.iter().map(|it| pattern_for(expr, it)).collect::<Option<Vec<_>>>()?;
            Some(names.iter().any(|it| it == name) != *negated)
        }
        _ => None,
    })
}

pub(super) fn like_pattern(pattern: &str, ignores_case: bool) -> Option<Regex> {
    let pattern = regex_lite::escape(pattern).replace('%', ".*").replace('_', ".");
    RegexBuilder::new(&format!("^{pattern}$")).case_insensitive(ignores_case).build().ok()
}
