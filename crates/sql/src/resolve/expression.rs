//! Operators, conditions, casts and constructors.

use lineage_core::Subtype;
use sqlparser::ast::{
    self, BinaryOperator, CaseWhen, DataType, DictionaryField, Expr, InTarget, Interval, MapEntry,
    MemberOf, TypedString, UnaryOperator, ValueWithSpan,
};

use super::function::Before;
use super::keys::{path_of_operator, presence_of};
use super::unlisted::position_of;
use super::{Deps, Resolver, Scope, Step, Value};
use crate::function_types::Rule;
use crate::syntax::{Exprs, byte_span, descend, idents, offset_of, span_of_path, type_text};
use crate::typing::Form;
use crate::{Name, Scalar, Type};

impl<'a> Resolver<'a> {
    pub fn expr(&mut self, expr: &'a Expr, scope: &Scope, step: Step) -> Value {
        if !self.spend(1) {
            return Value::default();
        }
        match expr {
            Expr::Identifier(ident) => self.column(std::slice::from_ref(ident), scope, step),
            Expr::CompoundIdentifier(path) => self.column(path, scope, step),
            Expr::Value(literal) => self.literal(literal, scope, step),
            _ => descend(|| self.compound(expr, scope, step)),
        }
    }

    /// Adds all that these expressions depend on to `deps`.
    pub fn gather(&mut self, exprs: impl Exprs<'a>, scope: &Scope, step: Step, deps: &mut Deps) {
        for expr in exprs {
            self.expr(expr, scope, step).add_to(deps);
        }
    }

    pub fn deps_of(&mut self, exprs: impl Exprs<'a>, scope: &Scope, step: Step) -> Deps {
        let mut deps = Deps::new();
        self.gather(exprs, scope, step, &mut deps);
        deps
    }

    /// A scalar that is computed from all of its operands.
    pub fn computed(&mut self, operands: impl Exprs<'a>, scope: &Scope, step: Step) -> Value {
        Value::scalar(self.deps_of(operands, scope, step.transformed()))
    }

    /// A value that is one of several.
    pub fn one_of(&mut self, exprs: impl Exprs<'a>, scope: &Scope, step: Step) -> Value {
        exprs.into_iter().fold(Value::default(), |so_far, expr| {
            let next = self.expr(expr, scope, step);
            self.either(so_far, next)
        })
    }

    fn compound(&mut self, expr: &'a Expr, scope: &Scope, step: Step) -> Value {
        let inner = |expr: &'a Option<Box<Expr>>| expr.as_deref();
        let operands: Vec<&Expr> = match expr {
            Expr::Identifier(_) | Expr::CompoundIdentifier(_) | Expr::Value(_) => vec![expr],
            Expr::Nested(expr)
            | Expr::OuterJoin(expr)
            | Expr::Prior(expr)
            | Expr::Collate { expr, collation: _ }
            | Expr::Named { expr, name: _ }
            | Expr::Prefixed { prefix: _, value: expr } => return self.expr(expr, scope, step),
            Expr::Function(function) => {
                return self.function(function, Before::Path(Vec::new()), scope, step);
            }
            Expr::BinaryOp { left: _, op: _, right: _ } => {
                return self.operators(expr, scope, step);
            }
            Expr::CompoundFieldAccess { root, access_chain } => {
                return self.access(root, access_chain, scope, step);
            }
            Expr::JsonAccess { value, path } => return self.json(value, path, scope, step),
            Expr::Case { case_token: _, end_token: _, operand, conditions, else_result } => {
                let results = conditions.iter().map(|CaseWhen { condition: _, result }| result);
                let mut value =
                    self.one_of(results.chain(inner(else_result)), scope, step.transformed());
                if else_result.is_none() {
                    value = self.either(value, Value::null());
                }
                let step = step.steering(Subtype::Conditional);
                let own = inner(operand).map(|it| self.expr(it, scope, step)).unwrap_or_default();
                own.add_to(&mut value.deps);
                for CaseWhen { condition, result: _ } in conditions {
                    let test = self.expr(condition, scope, step);
                    self.derive_operator((&own.ty, own.term), &BinaryOperator::Eq, &test);
                    self.note_filter_value(&own, condition, step);
                    test.add_to(&mut value.deps);
                }
                return value.with_term(None);
            }
            Expr::Cast { kind: _, expr, data_type, format: _ } => {
                return self.cast(expr, Some(data_type), scope, step);
            }
            Expr::Convert {
                is_try: _,
                expr,
                data_type,
                charset: _,
                target_before_value: _,
                styles,
            } => {
                let mut value = self.cast(expr, data_type.as_ref(), scope, step);
                self.gather(styles, scope, step.transformed(), &mut value.deps);
                return value;
            }
            Expr::TypedString(TypedString { data_type, value: _, uses_odbc_syntax: _ }) => {
                return Value::new(Deps::new(), Type::parse(&type_text(data_type)));
            }
            Expr::Subquery(query) => return self.scalar_subquery(query, scope, step),
            Expr::Exists { subquery, negated: _ } => return self.exists(subquery, scope, step),
            Expr::In { expr, target, negated: _, global: _ } => {
                return self.is_in(expr, target, scope, step);
            }
            Expr::Tuple(values) | Expr::Struct { values, fields: _ } => {
                let names_fields = !matches!(expr, Expr::Tuple(_));
                let fields = Vec::from_iter(values.iter().map(Into::into));
                let members = self.members(&fields, names_fields, scope, step);
                return self.build_struct(members);
            }
            Expr::Dictionary(fields) => return self.dictionary(fields, scope, step),
            Expr::Array(ast::Array { elem, named: _ }) => {
                return self.one_of(elem, scope, step.transformed()).into_array();
            }
            Expr::Map(ast::Map { entries }) => {
                let parts = entries.iter().flat_map(|MapEntry { key, value }| [&**key, value]);
                return self.computed(parts, scope, step).with_type(Type::Unknown);
            }
            Expr::Lambda(lambda) => return self.lambda(lambda, &[], scope, step.transformed()),
            Expr::Wildcard(star) => {
                return self.star_value(None, offset_of(star.0.span), scope, step);
            }
            Expr::QualifiedWildcard(table, star) => {
                return self.star_value(Some(table), offset_of(star.0.span), scope, step);
            }
            Expr::MatchAgainst { columns: _, match_value, opt_search_modifier: _ } => {
                self.unsupported("MATCH … AGAINST", byte_span(match_value.span));
                Vec::new()
            }
            Expr::UnaryOp { op, expr } => {
                let own = self.expr(expr, scope, step.transformed());
                let mut value = Value::scalar(own.all_deps());
                match (op, &own.ty) {
                    (UnaryOperator::Not, _) => value.ty = self.typing().of(Scalar::Boolean),
                    (UnaryOperator::Minus | UnaryOperator::Plus, Type::Scalar(_)) => {
                        value.ty =
                            self.typing().call("abs", None, &[own.operand()]).unwrap_or(value.ty);
                        value.form = own.form;
                    }
                    _ => {}
                }
                return value;
            }
            Expr::Ceil { expr, field: _ } | Expr::Floor { expr, field: _ } => {
                let own = self.expr(expr, scope, step.transformed());
                let ty = self.typing().call("floor", None, &[own.operand()]);
                return own.opaque(ty.unwrap_or_else(Type::some_scalar));
            }
            Expr::AtTimeZone { timestamp, time_zone } => {
                let own = self.expr(timestamp, scope, step.transformed());
                let mut deps = own.all_deps();
                self.gather([&**time_zone], scope, step.transformed(), &mut deps);
                let ty = self.typing().by_rule(Rule::AtTimeZone, "", None, &[own.operand()]);
                return Value::new(deps, self.typing().of(ty));
            }
            Expr::IsNull(operand) | Expr::IsNotNull(operand) => {
                let value = self.expr(operand, scope, step.transformed());
                return Value::new(presence_of(&value), self.type_of_syntax(expr));
            }
            Expr::IsFalse(expr)
            | Expr::IsNotFalse(expr)
            | Expr::IsTrue(expr)
            | Expr::IsNotTrue(expr)
            | Expr::IsUnknown(expr)
            | Expr::IsNotUnknown(expr)
            | Expr::IsJson { expr, kind: _, unique_keys: _, negated: _ }
            | Expr::IsNormalized { expr, form: _, negated: _ }
            | Expr::Extract { field: _, syntax: _, expr }
            | Expr::Interval(Interval {
                value: expr,
                leading_field: _,
                leading_precision: _,
                last_field: _,
                fractional_seconds_precision: _,
            }) => vec![expr],
            Expr::IsDistinctFrom(left, right)
            | Expr::IsNotDistinctFrom(left, right)
            | Expr::RLike { negated: _, expr: left, pattern: right, regexp: _ }
            | Expr::AnyOp { left, compare_op: _, right, is_some: _ }
            | Expr::AllOp { left, compare_op: _, right }
            | Expr::Position { expr: left, r#in: right }
            | Expr::MemberOf(MemberOf { value: left, array: right }) => vec![left, right],
            Expr::Between { expr, negated: _, low, high } => vec![expr, low, high],
            Expr::Like { negated: _, any: _, expr, pattern, escape_char }
            | Expr::ILike { negated: _, any: _, expr, pattern, escape_char }
            | Expr::SimilarTo { negated: _, expr, pattern, escape_char } => {
                [&**expr, pattern].into_iter().chain(inner(escape_char)).collect()
            }
            Expr::Substring { expr, substring_from, substring_for, special: _, shorthand: _ } => {
                let bounds = [substring_from, substring_for].into_iter().filter_map(inner);
                std::iter::once(&**expr).chain(bounds).collect()
            }
            Expr::Trim { trim_where: _, trim_what, expr, trim_characters } => {
                let characters =
                    inner(trim_what).into_iter().chain(trim_characters.iter().flatten());
                characters.chain([&**expr]).collect()
            }
            Expr::Overlay { expr, overlay_what, overlay_from, overlay_for } => {
                let required = [&**expr, overlay_what, overlay_from];
                required.into_iter().chain(inner(overlay_for)).collect()
            }
            Expr::GroupingSets(sets) | Expr::Cube(sets) | Expr::Rollup(sets) => {
                sets.iter().flatten().collect()
            }
        };
        let operands =
            Vec::from_iter(operands.into_iter().map(|it| self.expr(it, scope, step.transformed())));
        self.derive_syntax(expr, &operands);
        let mut deps = Deps::new();
        operands.iter().for_each(|it| it.add_to(&mut deps));
        Value::new(deps, self.type_of_syntax(expr))
    }

    /// The types of the forms that do not depend on their operands.
    fn type_of_syntax(&self, expr: &Expr) -> Type {
        let typing = self.typing();
        match expr {
            Expr::Extract { field, .. } => {
                let part = field.to_string().to_ascii_lowercase();
                typing.of(typing.by_rule(Rule::DatePart, "extract", Some(&part), &[]))
            }
            Expr::Interval(_) => typing.of(Scalar::Interval),
            Expr::Position { .. } => typing.call("position", None, &[]).unwrap_or_default(),
            Expr::Substring { .. } | Expr::Trim { .. } | Expr::Overlay { .. } => {
                typing.of(Scalar::Text(None))
            }
            Expr::GroupingSets(_) | Expr::Cube(_) | Expr::Rollup(_) => Type::some_scalar(),
            _ => typing.of(Scalar::Boolean),
        }
    }

    /// A chain such as `a OR b OR c` is as deep as it is long, so it is walked in a loop.
    fn operators(&mut self, chain: &'a Expr, scope: &Scope, step: Step) -> Value {
        let (mut rest, mut first, mut concatenates) = (Vec::new(), chain, true);
        while let Expr::BinaryOp { left, op, right } = first {
            concatenates &= *op == BinaryOperator::StringConcat;
            rest.push((op, &**right));
            first = left;
        }
        let mut whole = self.expr(first, scope, step.transformed());
        let (mut ty, mut form) = (whole.ty.clone(), whole.form);
        // Until then, it is the first operand or a key inside that.
        let mut is_computed = false;
        for (position, (operator, operand)) in rest.into_iter().rev().enumerate() {
            let value = self.expr(operand, scope, step.transformed());
            self.derive_operator((&ty, whole.term), operator, &value);
            (ty, form) =
                (self.typing().operator((&ty, form), operator, value.operand()), Form::Other);
            if concatenates {
                whole = self.either(whole, value);
                continue;
            }
            if self.dialect.names.structs_pair_by_name {
                [&whole, &value]
                    .into_iter()
                    .skip(position.min(1))
                    .for_each(|it| self.note_exposed(it));
            }
            if !is_computed {
                if let Some(path) = path_of_operator(operator, operand) {
                    whole = Value::scalar(self.deps_at(&whole, &path));
                    continue;
                }
                if matches!(operator, BinaryOperator::Eq | BinaryOperator::NotEq) {
                    self.note_filter_value(&whole, operand, step);
                    self.note_filter_value(&value, if position == 0 { first } else { chain }, step);
                }
                (whole, is_computed) = (whole.opaque(Type::Unknown), true);
            }
            value.add_to(&mut whole.deps);
        }
        match whole.ty {
            _ if !concatenates => Value::new(whole.deps, ty),
            Type::Array(_) => whole.with_term(None),
            Type::Unknown => whole.opaque(Type::Unknown),
            _ => whole.opaque(ty),
        }
    }

    fn literal(&mut self, literal: &ValueWithSpan, scope: &Scope, step: Step) -> Value {
        let placeholder = match &literal.value {
            ast::Value::Null => return Value::null(),
            ast::Value::Placeholder(text) => ast::Ident::with_span(literal.span, text),
            other => {
                let mut value = Value::default();
                (value.ty, value.form) = self.typing().literal(other);
                return value.with_term(self.derive_literal(other));
            }
        };
        let anchor = offset_of(literal.span);
        let is_column =
            self.dialect.names.dollars_are_columns || placeholder.value.starts_with('#');
        let value = match position_of(&placeholder) {
            Some(position) if is_column => scope.own_tables().map(|tables| {
                let columns = self.star_of(tables, anchor);
                self.keep_before(&columns, position);
                self.column_at(&columns, position)
            }),
            // A function's parameter, by its number.
            Some(position) => {
                let functions = scope.levels().filter(|level| level.tables.is_none());
                let parameters = functions.filter_map(|level| level.aliases).last();
                parameters.and_then(|all| all.columns().get(position)).map(|one| one.value.clone())
            }
            None => {
                let name =
                    self.dialect.builtin_name(placeholder.value.trim_start_matches(['$', ':']));
                self.session.variable(&name).cloned()
            }
        };
        self.read(&value.unwrap_or_default(), step, anchor)
    }

    fn cast(&mut self, expr: &'a Expr, to: Option<&DataType>, scope: &Scope, step: Step) -> Value {
        let value = self.expr(expr, scope, step.transformed());
        let ty = to.map(|it| self.typing().cast(&type_text(it)));
        if ty.as_ref().is_none_or(|it| it.fields().is_none()) {
            self.note_exposed(&value);
        }
        self.convert(value, ty.unwrap_or_default()).with_term(None)
    }

    fn is_in(&mut self, expr: &'a Expr, target: &'a InTarget, scope: &Scope, step: Step) -> Value {
        let step = step.transformed();
        let own = self.expr(expr, scope, step);
        let mut value = own.opaque(self.typing().of(Scalar::Boolean));
        match target {
            InTarget::List(items) => {
                for item in items {
                    let other = self.expr(item, scope, step);
                    self.derive_operator((&own.ty, own.term), &BinaryOperator::Eq, &other);
                    self.note_filter_value(&own, item, step);
                    other.add_to(&mut value.deps);
                }
            }
            InTarget::Unnest(array) => self.gather([&**array], scope, step, &mut value.deps),
            InTarget::Subquery(query) => {
                self.scalar_subquery(query, scope, step).add_to(&mut value.deps);
            }
            InTarget::Table { name, args: _ } => {
                self.unsupported("IN with a table", span_of_path(&idents(name)));
            }
        }
        value
    }

    /// `{'a': x}` is a struct, or else semi-structured data.
    fn dictionary(&mut self, fields: &'a [DictionaryField], scope: &Scope, step: Step) -> Value {
        if self.dialect.names.nested_data_is_untyped {
            return self.computed(fields.iter().map(|field| &*field.value), scope, step);
        }
        let members = fields.iter().map(|DictionaryField { key, value }| {
            (Name::new(&key.value), self.expr(value, scope, step).named_by(key))
        });
        let members = members.collect();
        self.build_struct(members)
    }
}
