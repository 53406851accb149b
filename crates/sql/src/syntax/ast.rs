//! Small questions about the parser's trees.

use lineage_core::Span;
use sqlparser::ast::{
    self, AccessExpr, Expr, GroupByExpr, GroupByWithModifier, Ident, ObjectName, OrderByExpr,
    Query, SetExpr, TableAlias, ValueWithSpan,
};

use super::size::descend;
use super::token::{byte_span, offset_of};

pub(crate) type Alias<'a> = Option<&'a TableAlias>;

/// Any list of a tree's expressions.
pub(crate) trait Exprs<'a>: IntoIterator<Item = &'a Expr> {}
impl<'a, T: IntoIterator<Item = &'a Expr>> Exprs<'a> for T {}

pub(crate) fn idents(name: &ObjectName) -> Vec<Ident> {
    name.0.iter().filter_map(|part| part.as_ident().cloned()).collect()
}

/// The last name of a path, which every engine passes on.
pub(crate) fn implicit_name(mut expr: &Expr) -> Option<&Ident> {
    while let Expr::Nested(inner) = expr {
        expr = inner;
    }
    match expr {
        Expr::Identifier(name) if !name.value.starts_with('@') => Some(name),
        Expr::CompoundIdentifier(path) => path.last(),
        Expr::CompoundFieldAccess { root: _, access_chain } => field_of(access_chain.last()?),
        _ => None,
    }
}

pub(crate) fn string_literal(expr: &Expr) -> Option<String> {
    match expr {
        Expr::Value(literal) => literal.value.clone().into_string(),
        Expr::Nested(inner) => string_literal(inner),
        _ => None,
    }
}

pub(crate) fn integer_literal(expr: &Expr) -> Option<usize> {
    let Expr::Value(ValueWithSpan { value, span: _ }) = expr else { return None };
    if let ast::Value::Number(digits, _) = value { digits.parse().ok() } else { None }
}

pub(crate) fn sort_keys(keys: &[OrderByExpr]) -> impl Iterator<Item = &Expr> {
    keys.iter().map(|OrderByExpr { expr, options: _, with_fill: _ }| expr)
}

/// The last name of a column or a field that stands alone.
pub(crate) fn last_name(expr: &Expr) -> Option<&Ident> {
    match expr {
        Expr::Identifier(name) => Some(name),
        Expr::CompoundIdentifier(path) => path.last(),
        _ => None,
    }
}

/// Every key that GROUP BY spells out.
pub(crate) fn written_keys(group_by: &GroupByExpr) -> Vec<&Expr> {
    let (keys, modifiers) = match group_by {
        GroupByExpr::Expressions(keys, modifiers) => (&keys[..], modifiers),
        GroupByExpr::All(modifiers) => (&[][..], modifiers),
    };
    let sets = modifiers.iter().filter_map(|modifier| match modifier {
        GroupByWithModifier::GroupingSets(sets) => Some(sets),
        GroupByWithModifier::Rollup | GroupByWithModifier::Cube | GroupByWithModifier::Totals => {
            None
        }
    });
    keys.iter().chain(sets).flat_map(grouping_keys).collect()
}

/// The keys within ROLLUP, CUBE, GROUPING SETS and parentheses.
pub(crate) fn grouping_keys(key: &Expr) -> Vec<&Expr> {
    let (mut keys, mut waiting) = (Vec::new(), vec![key]);
    while let Some(key) = waiting.pop() {
        match key {
            Expr::GroupingSets(sets) | Expr::Cube(sets) | Expr::Rollup(sets) => {
                waiting.extend(sets.iter().flatten())
            }
            Expr::Tuple(members) => waiting.extend(members),
            _ => keys.push(key),
        }
    }
    keys
}

/// The offset of a query's first keyword.
pub(crate) fn query_offset(query: &Query) -> u32 {
    match &query.with {
        Some(with) => offset_of(with.with_token.0.span),
        None => descend(|| first_offset(&query.body)),
    }
}

pub(crate) fn first_offset(mut body: &SetExpr) -> u32 {
    loop {
        body = match body {
            SetExpr::Select(select) => return offset_of(select.select_token.0.span),
            SetExpr::Query(query) => return query_offset(query),
            SetExpr::SetOperation { left, op: _, set_quantifier: _, right: _ } => left,
            SetExpr::Values(values) => {
                return values.rows.first().map_or(0, |row| offset_of(row.opening_token.0.span));
            }
            _ => return 0,
        };
    }
}

/// The bytes that these names cover together.
pub(crate) fn span_of_path(path: &[Ident]) -> Span {
    path.iter().map(|part| byte_span(part.span)).reduce(Span::to).unwrap_or_default()
}

/// A column of an alias's list, with no type.
pub(crate) fn alias_column(name: &Ident) -> ast::TableAliasColumnDef {
    ast::TableAliasColumnDef { name: name.clone(), data_type: None }
}

pub(crate) fn field_of(access: &AccessExpr) -> Option<&Ident> {
    if let AccessExpr::Dot(Expr::Identifier(field)) = access { Some(field) } else { None }
}

/// An offset within an expression, near its start.
pub(crate) fn offset_in(mut expr: &Expr) -> Option<u32> {
    loop {
        expr = match expr {
            Expr::Identifier(name) => return Some(offset_of(name.span)),
            Expr::CompoundIdentifier(path) => return Some(span_of_path(path).start),
            Expr::Function(call) => return Some(span_of_path(&idents(&call.name)).start),
            Expr::Value(literal) => return Some(offset_of(literal.span)),
            Expr::TypedString(typed) => return Some(offset_of(typed.value.span)),
            Expr::Case { case_token, .. } => return Some(offset_of(case_token.0.span)),
            // The bracket before the query is part of the expression around it.
            Expr::Subquery(query) | Expr::Exists { subquery: query, .. } => {
                return query_offset(query).checked_sub(1);
            }
            Expr::Array(ast::Array { elem: values, .. })
            | Expr::Tuple(values)
            | Expr::Struct { values, .. } => values.first()?,
            Expr::Dictionary(fields) => &fields.first()?.value,
            Expr::Nested(expr)
            | Expr::Named { expr, .. }
            | Expr::BinaryOp { left: expr, .. }
            | Expr::AnyOp { left: expr, .. }
            | Expr::AllOp { left: expr, .. }
            | Expr::IsDistinctFrom(expr, _)
            | Expr::IsNotDistinctFrom(expr, _)
            | Expr::UnaryOp { expr, .. }
            | Expr::Cast { expr, .. }
            | Expr::In { expr, .. }
            | Expr::Between { expr, .. }
            | Expr::Like { expr, .. }
            | Expr::ILike { expr, .. }
            | Expr::RLike { expr, .. }
            | Expr::SimilarTo { expr, .. }
            | Expr::IsNull(expr)
            | Expr::IsNotNull(expr)
            | Expr::IsTrue(expr)
            | Expr::IsNotTrue(expr)
            | Expr::IsFalse(expr)
            | Expr::IsNotFalse(expr)
            | Expr::Extract { expr, .. }
            | Expr::Substring { expr, .. }
            | Expr::Trim { expr, .. }
            | Expr::Ceil { expr, .. }
            | Expr::Floor { expr, .. }
            | Expr::Position { expr, .. }
            | Expr::Collate { expr, .. }
            | Expr::AtTimeZone { timestamp: expr, .. }
            | Expr::JsonAccess { value: expr, .. }
            | Expr::CompoundFieldAccess { root: expr, .. }
            | Expr::Interval(ast::Interval { value: expr, .. }) => expr,
            _ => return None,
        };
    }
}

/// Empty for anything but a name.
pub(crate) fn path_of(expr: &Expr) -> &[Ident] {
    match expr {
        Expr::Identifier(name) => std::slice::from_ref(name),
        Expr::CompoundIdentifier(path) => path,
        _ => &[],
    }
}
