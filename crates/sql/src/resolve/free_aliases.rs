//! ClickHouse's aliases. Any clause may use one, before or after its definition, and it hides a
//! column of its name everywhere but in that definition.

use sqlparser::ast::{Expr, Ident, Query, SelectItem, SetExpr};

use super::{Aggregation, Call, Dep, Relation, Resolver, Scope, Step, Value};
use crate::Name;
use crate::syntax::{Marker, descend, first_offset, path_of};

pub(super) struct FreeAlias<'a> {
    pub name: Name,
    pub ident: &'a Ident,
    pub state: State<'a>,
    /// It is from `* REPLACE`, which only newer versions apply to the other clauses.
    pub may_be_column: bool,
}

pub(super) enum State<'a> {
    Waiting(&'a Expr),
    Resolving,
    Ready(Value, Aggregation),
}

/// The value of a CTE that stands for `WITH x + 1 AS a`.
pub(super) fn named_value(query: &Query) -> Option<&Expr> {
    let SetExpr::Select(select) = &*query.body else { return None };
    let [SelectItem::UnnamedExpr(expr)] = &select.projection[..] else { return None };
    hidden(expr)
}

/// The expression of an item that only defines an alias.
pub(super) fn hidden(expr: &Expr) -> Option<&Expr> {
    (Marker::from_expr(expr)? == Marker::Named)
        .then(|| Call::from_expr(expr)?.arguments.first()?.expr())?
}

impl<'a> Resolver<'a> {
    pub fn declare_with_aliases(&mut self, query: &'a Query) {
        for cte in query.with.iter().flat_map(|it| &it.cte_tables) {
            let (ident, Some(expr)) = (&cte.alias.name, named_value(&cte.query)) else { continue };
            let alias = FreeAlias {
                name: self.name(ident),
                ident,
                state: State::Waiting(expr),
                may_be_column: false,
            };
            self.with_aliases.push((alias, first_offset(&query.body)));
        }
    }

    pub fn declare_aliases(&mut self, items: &'a [SelectItem]) {
        for item in items.iter().filter(|_| self.dialect.names.aliases_reach_everywhere) {
            if let SelectItem::ExprWithAlias { expr, alias } = item {
                let state = State::Waiting(hidden(expr).unwrap_or(expr));
                self.block.aliases.push(FreeAlias {
                    name: self.name(alias),
                    ident: alias,
                    state,
                    may_be_column: false,
                });
            } else if let SelectItem::Wildcard(options)
            | SelectItem::QualifiedWildcard(_, options) = item
            {
                for replacement in options.opt_replace.iter().flat_map(|it| &it.items) {
                    let (ident, state) =
                        (&replacement.column_name, State::Waiting(&replacement.expr));
                    self.block.aliases.insert(
                        0,
                        FreeAlias { name: self.name(ident), ident, state, may_be_column: true },
                    );
                }
            }
        }
    }

    /// Resolves the definition of an alias, within which its name means a column.
    pub fn defining<T>(
        &mut self,
        alias: Option<&Ident>,
        resolve: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let name =
            alias.filter(|_| self.dialect.names.aliases_reach_everywhere).map(|it| self.name(it));
        let count = self.block.defining.len();
        self.block.defining.extend(name);
        let result = resolve(self);
        self.block.defining.truncate(count);
        result
    }

    /// What the first name of a path means, if it is such an alias.
    pub fn free_alias(&mut self, path: &[Ident], names: &[Name], scope: &Scope) -> Option<Value> {
        let name = names.first().filter(|_| self.dialect.names.aliases_reach_everywhere)?;
        let is_it = |it: &Name| it.matches(name, true);
        let is_parameter = scope
            .levels()
            .take_while(|it| it.tables.is_none())
            .any(|it| it.aliases.is_some_and(|it| it.first(name, true).is_some()));
        let is_table = names.len() > 1
            && scope.own_tables().is_some_and(|it| it.called(&names[..1], true).is_some());
        if is_parameter || is_table || self.block.defining.iter().any(is_it) {
            return None;
        }
        let own = self.block.aliases.iter().rposition(|it| is_it(&it.name));
        let outer = self.with_aliases.iter().rposition(|(it, _)| is_it(&it.name));
        // In FROM, and in the subqueries of the query that has the WITH, a column comes first.
        let is_own =
            own.is_some() || outer.is_some_and(|it| self.with_aliases[it].1 == self.block.anchor);
        if (own.is_none() && outer.is_none())
            || (!(is_own && (self.block.has_tables || self.block.is_in_array_join))
                && self.is_in_scope(path, scope))
        {
            return None;
        }
        let alias = match own {
            Some(at) => &mut self.block.aliases[at],
            None => &mut self.with_aliases[outer?].0,
        };
        let (ident, may_be_column, earlier) =
            (alias.ident, alias.may_be_column, self.block.aggregation);
        let (value, aggregation) = match alias.state {
            State::Ready(ref value, aggregation) => (value.clone(), aggregation),
            State::Resolving => return None,
            State::Waiting(expr) => {
                alias.state = State::Resolving;
                let (mark, expansion) = (self.mark(), self.block.expansion.take());
                let value = descend(|| self.item_value(expr, scope)).named_by(ident);
                self.derive_name(&value, name, None);
                self.forget(mark);
                self.block.expansion = expansion;
                // What WITH defines may be read over other tables in each subquery.
                let state = match own.is_some() && self.block.has_tables {
                    true => State::Ready(value.clone(), self.block.aggregation),
                    false => State::Waiting(expr),
                };
                match own {
                    Some(at) => self.block.aliases[at].state = state,
                    None => self.with_aliases[outer?].0.state = state,
                }
                (value, self.block.aggregation)
            }
        };
        self.block.aggregation = earlier.max(aggregation);
        if may_be_column {
            let column =
                self.defining(Some(ident), |it| it.column(&path[..1], scope, Step::IDENTITY));
            return Some(self.either(column, value));
        }
        self.aliases_read.extend(own.map(|_| name.clone()));
        Some(value)
    }

    /// Of aliases that name each other, the first to be read settles what they all mean.
    pub fn with_settled_meaning(&self, alias: &Ident, mut item: Relation) -> Relation {
        let own = self.block.aliases.iter().find(|it| std::ptr::eq(it.ident, alias));
        if let (Some(State::Ready(settled, _)), [only]) =
            (own.map(|it| &it.state), &mut item.columns_mut()[..])
        {
            let is_new =
                |dep: &&Dep| only.value.all_deps().iter().all(|it| it.source != dep.source);
            let others = Vec::from_iter(settled.deps.iter().filter(is_new).copied());
            only.value.deps.extend(others);
        }
        item
    }

    /// What follows IN without brackets is a value if there is one of that name, and otherwise a table.
    pub fn named_set(&mut self, call: &Call<'a>, scope: &Scope, step: Step) -> Option<Value> {
        let mut expr = call.arguments.first()?.expr()?;
        while let Expr::Nested(inner) = expr {
            expr = inner;
        }
        let path @ [_, ..] = path_of(expr) else { return Some(self.expr(expr, scope, step)) };
        let names = self.names(path);
        let is_alias = self
            .block
            .aliases
            .iter()
            .chain(self.with_aliases.iter().map(|it| &it.0))
            .any(|it| it.name == names[0]);
        let is_table = self.cte(&names[0]).is_some()
            || !self.catalog.tables(&self.dialect.table_name(path)).is_empty();
        if is_alias
            || self.is_in_scope(path, scope)
            || (!is_table
                && scope.own_tables().is_some_and(|it| !it.open_for(&names[0]).is_empty()))
        {
            return Some(self.expr(expr, scope, step));
        }
        let table: Relation = self.relation_named(path).anchored(call.span.start);
        let rows = self.relation_named(path).rows.clone();
        Some(self.steered(table.as_value(), &rows, step))
    }
}
