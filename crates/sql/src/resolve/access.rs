//! Fields, subscripts and JSON paths after a value.

use lineage_core::KeyPath;
use sqlparser::ast::{AccessExpr, Expr, Ident, JsonPath, JsonPathElem, Subscript};

use super::function::Before;
use super::{Call, Dep, Resolver, Scope, Step, Value};
use crate::syntax::{Marker, field_of, integer_literal, offset_of, string_literal};
use crate::{Fingerprint, Type};

impl<'a> Resolver<'a> {
    pub fn access(
        &mut self,
        root: &'a Expr,
        chain: &'a [AccessExpr],
        scope: &Scope,
        step: Step,
    ) -> Value {
        let only_fields = chain.iter().all(|access| field_of(access).is_some());
        let step = if only_fields { step } else { step.transformed() };
        // In `t.a.b[0].c`, only scope can tell how much of `t.a.b` is the table.
        let (mut value, chain) = match root {
            Expr::Identifier(first) => {
                let path: Vec<Ident> =
                    [first].into_iter().chain(chain.iter().map_while(field_of)).cloned().collect();
                match &chain[path.len() - 1..] {
                    [AccessExpr::Dot(Expr::Function(call)), rest @ ..] => {
                        (self.function(call, Before::Path(path), scope, step), rest)
                    }
                    rest => (self.column(&path, scope, step), rest),
                }
            }
            _ => (self.expr(root, scope, step), chain),
        };
        for access in chain {
            value = match access {
                AccessExpr::Dot(Expr::Identifier(field)) if Marker::from_ident(field).is_some() => {
                    value
                }
                AccessExpr::Dot(Expr::Identifier(field)) => self.named_field(&value, field),
                AccessExpr::Dot(Expr::Function(call)) => {
                    self.function(call, Before::Value(value), scope, step)
                }
                AccessExpr::Dot(key) | AccessExpr::Subscript(Subscript::Index { index: key }) => {
                    self.subscript(value, key, scope, step)
                }
                AccessExpr::Subscript(Subscript::Slice { lower_bound, upper_bound, stride }) => {
                    let bounds = [lower_bound, upper_bound, stride].into_iter().flatten();
                    self.gather(bounds, scope, step, &mut value.deps);
                    value
                }
            };
        }
        value.with_term(None)
    }

    pub fn named_field(&mut self, value: &Value, field: &Ident) -> Value {
        let value = self.field_or_report(value, field);
        self.read(&value, Step::IDENTITY, offset_of(field.span))
    }

    /// An array's element, a map's value, or a struct's field by name or number.
    pub fn subscript(&mut self, value: Value, key: &'a Expr, scope: &Scope, step: Step) -> Value {
        let name = string_literal(key);
        let path = KeyPath::from_parts([name.clone().filter(|_| matches!(key, Expr::Value(_)))]);
        let mut found = match (&value.ty, key) {
            (Type::Struct(_), Expr::Value(literal)) if let Some(name) = &name => {
                return self
                    .named_field(&value, &Ident::with_quote_and_span('"', literal.span, name));
            }
            (Type::Struct(fields), _) => {
                let first = self.dialect.names.first_field;
                let position = integer_literal(key).and_then(|number| number.checked_sub(first));
                match position.filter(|&at| at < fields.len()) {
                    Some(position) => {
                        let fields = self.fields_as_columns(&value, "", 0);
                        self.column_at(&fields, position)
                    }
                    None => value.opaque(Type::Unknown),
                }
            }
            (Type::Map(_, ty), _) => Value::new(self.deps_at(&value, &path), Type::clone(ty)),
            (Type::Unknown, _) if name.is_some() => {
                Value::new(self.deps_at(&value, &path), Type::Unknown)
            }
            (Type::Scalar(_), _) if name.is_some() => Value::scalar(self.deps_at(&value, &path)),
            (Type::Array(_), _) => value.element(),
            _ if is_position(key) => value.element(),
            // A computed subscript may be any key.
            _ => value.map(&mut Dep::mixed).element(),
        };
        self.gather([key], scope, step, &mut found.deps);
        found
    }

    /// A path into JSON, VARIANT or SUPER stops at the column.
    pub fn json(&mut self, root: &'a Expr, path: &'a JsonPath, scope: &Scope, step: Step) -> Value {
        let keys = path.path.iter().filter_map(|it| match it {
            JsonPathElem::Dot { key, .. } => Some(Fingerprint::of(key)),
            _ => None,
        });
        self.track_unnamed(|| Some(Fingerprint::from_all(keys)));
        let parts = path.path.iter().filter_map(|it| match it {
            JsonPathElem::Dot { key, quoted: _ } => Some(Some(key.clone())),
            JsonPathElem::Bracket { key } | JsonPathElem::ColonBracket { key } => {
                (!is_position(key))
                    .then(|| string_literal(key).filter(|_| matches!(key, Expr::Value(_))))
            }
        });
        let whole = self.expr(root, scope, step.transformed());
        let mut deps = self.deps_at(&whole, &KeyPath::from_parts(parts));
        self.gather(json_keys(path), scope, step.transformed(), &mut deps);
        Value::scalar(deps)
    }
}

/// `0`, `OFFSET(i)`, or the `*` of every element.
fn is_position(key: &Expr) -> bool {
    let is_offset = |call: Call| call.name.ends_with("offset") || call.name.ends_with("ordinal");
    integer_literal(key).is_some()
        || matches!(key, Expr::Wildcard(_))
        || Call::from_expr(key).is_some_and(is_offset)
}

/// The expressions in a path's brackets.
pub(super) fn json_keys(JsonPath { path }: &JsonPath) -> impl Iterator<Item = &Expr> {
    let keys = path.iter().filter_map(|element| match element {
        JsonPathElem::Dot { key: _, quoted: _ } => None,
        JsonPathElem::Bracket { key } | JsonPathElem::ColonBracket { key } => Some(key),
    });
    keys.filter(|key| !matches!(key, Expr::Wildcard(_)))
}
