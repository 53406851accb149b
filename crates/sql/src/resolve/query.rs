//! A query: its CTEs, its body, and what sorts and limits it.

use std::rc::Rc;

use lineage_core::{DiagnosticCode, KeepReason};
use sqlparser::ast::{
    self, Expr, Fetch, LimitClause, Offset, OrderBy, Query, SetExpr, TableAlias, With,
};

use super::free_aliases::named_value;
use super::{Column, Relation, Resolver, Scope, Step, Tables};
use crate::syntax::{byte_span, descend, query_offset};
use crate::{Name, Type};

/// This much fuel bounds the rounds of recursive CTEs within each other.
const QUERY_COST: usize = super::FUEL / 200_000;

type Body<'a, 'f> = &'f mut dyn FnMut(&mut Resolver<'a>, &'a SetExpr, &Scope) -> Relation;

pub(super) struct Cte<'a> {
    name: Name,
    state: State<'a>,
    was_read: bool,
}

enum State<'a> {
    /// Under RECURSIVE, a CTE may be read by one that comes before it.
    Waiting(&'a ast::Cte),
    /// Its name still means a table.
    Resolving,
    Ready(Rc<Relation>),
}

impl<'a> Resolver<'a> {
    pub fn query(&mut self, query: &'a Query, scope: &Scope) -> Relation {
        if !self.spend(QUERY_COST) {
            return Relation::broken();
        }
        let (outer_ctes, mark) = (self.ctes.len(), self.mark());
        let mut relation = descend(|| self.query_clauses(query, scope, &mut Self::body));
        self.ctes.truncate(outer_ctes);
        self.mode.fingerprinter_mut().into_iter().for_each(|it| it.inputs.truncate(mark.inputs));
        // An INSERT's fingerprints are those of what it writes.
        if !matches!(*query.body, SetExpr::Insert(_)) || !relation.columns().is_empty() {
            self.track_table(None, &relation);
        }
        relation.dedup();
        relation
    }

    fn query_clauses(
        &mut self,
        query: &'a Query,
        scope: &Scope,
        resolve_body: Body<'a, '_>,
    ) -> Relation {
        let (mark, outer_aliases) = (self.mark(), self.with_aliases.len());
        self.declare_with_aliases(query);
        let mut relation = self.clauses_in_order(query, scope, resolve_body);
        self.with_aliases.truncate(outer_aliases);
        if query.for_clause.is_some() {
            relation = self.as_document(relation);
        }
        let is_plain = query.limit_clause.is_none()
            && query.fetch.is_none()
            && query.for_clause.is_none()
            && query.pipe_operators.is_empty();
        relation.row_set = self.derive_rows(mark, relation.row_set.filter(|_| is_plain));
        relation
    }

    fn clauses_in_order(
        &mut self,
        query: &'a Query,
        scope: &Scope,
        resolve_body: Body<'a, '_>,
    ) -> Relation {
        let Query {
            with,
            body,
            order_by,
            limit_clause,
            fetch,
            locks: _,
            for_clause: _,
            settings: _,
            format_clause: _,
            pipe_operators,
        } = query;
        if let Some(with) = with {
            self.define_ctes(with, scope);
        }
        if !pipe_operators.is_empty() {
            self.make_coarse();
        }
        let is_limited = limit_clause.is_some() || fetch.is_some();
        let mut relation = match &**body {
            SetExpr::Select(select)
                if !pipe_operators.is_empty() && order_by.is_none() && !is_limited =>
            {
                let input = self.pipe_input(select, scope);
                return self.pipe(input, pipe_operators, query_offset(query), scope);
            }
            SetExpr::Select(select) => self.select(select, order_by.as_ref(), scope),
            other => {
                let relation = resolve_body(self, other, scope);
                self.sorted(relation, order_by.as_ref(), scope)
            }
        };
        if is_limited {
            let mark = self.mark();
            let counts = fetch
                .iter()
                .filter_map(|Fetch { with_ties: _, percent: _, quantity }| quantity.as_ref());
            let counts = counts.chain(limit_clause.iter().flat_map(limit_counts));
            self.gather(counts, scope, Step::FILTER, &mut relation.rows);
            relation.rows.extend_from_slice(&relation.order);
            let limit = limit_clause.iter().map(ToString::to_string);
            let clauses = limit.chain(fetch.iter().map(ToString::to_string));
            self.hash_clauses(mark, &mut relation, || clauses.collect());
        }
        if pipe_operators.is_empty() {
            return relation;
        }
        let input = Tables::of(Vec::new(), Rc::new(relation));
        self.pipe(input, pipe_operators, query_offset(query), scope)
    }

    /// FOR XML and FOR JSON give one text, which has the columns' names and values in order.
    fn as_document(&mut self, relation: Relation) -> Relation {
        let (row, rows) = (relation.as_struct(), [&relation.rows[..], &relation.order].concat());
        self.note_exposed(&row);
        self.make_coarse();
        let document =
            self.steered(row.opaque(Type::some_scalar()), &rows, Step::IDENTITY.aggregated());
        Relation::of([Column::new(Name::new("document"), document)])
    }

    /// ORDER BY after anything but a SELECT, which sees only the result's columns.
    fn sorted(&mut self, relation: Relation, by: Option<&'a OrderBy>, scope: &Scope) -> Relation {
        let Some(by) = by else { return relation };
        let (result, mark) = (Rc::new(relation), self.mark());
        let tables = Tables::of(Vec::new(), Rc::clone(&result));
        let (outer_count, earlier) =
            (std::mem::take(&mut self.block.counted_items), self.aliases_read.len());
        let outer_names = self.block.names_read.replace(Vec::new());
        let order = self.order_by(by, &result, &scope.with_tables(&tables));
        let names = std::mem::replace(&mut self.block.names_read, outer_names).unwrap_or_default();
        let count = std::mem::replace(&mut self.block.counted_items, outer_count);
        self.aliases_read.truncate(earlier);
        drop(tables);
        let mut relation = Rc::unwrap_or_clone(result);
        for position in 0..relation.columns().len() {
            if names.contains(&relation.columns()[position].name) {
                relation.keep(position, KeepReason::Alias);
            } else if position < count {
                relation.keep(position, KeepReason::Position);
            }
        }
        relation.order = order;
        if matches!(by.kind, ast::OrderByKind::All(_)) {
            self.track_unnamed(|| relation.whole_hash());
        }
        let text =
            self.mode.fingerprinter().map(|_| super::fingerprints::order_text(by, &relation));
        self.hash_clauses(mark, &mut relation, || text.unwrap_or_default());
        relation
    }

    pub fn define_ctes(&mut self, with: &'a With, scope: &Scope) {
        let With { with_token: _, recursive, cte_tables } = with;
        let cte_tables = cte_tables.iter().filter(|it| named_value(&it.query).is_none());
        let first = self.ctes.len();
        let dialect = self.dialect;
        let waiting = |cte: &'a ast::Cte| Cte {
            name: dialect.name(&cte.alias.name),
            state: State::Waiting(cte),
            was_read: false,
        };
        if *recursive {
            self.ctes.extend(cte_tables.clone().map(waiting));
        }
        for (position, cte) in (first..).zip(cte_tables) {
            if !*recursive {
                self.ctes.push(waiting(cte));
            }
            self.resolve_cte(position, *recursive || !dialect.names.recursion_needs_keyword, scope);
        }
    }

    /// The innermost CTE of this name.
    pub fn cte(&mut self, name: &Name) -> Option<Rc<Relation>> {
        let case_matters = self.case_matters();
        let position = self.ctes.iter().rposition(|cte| {
            cte.name.matches(name, case_matters) && !matches!(cte.state, State::Resolving)
        });
        self.spend_on_search(self.ctes.len() - position.unwrap_or(0));
        let position = position?;
        self.resolve_cte(position, true, &Scope::default());
        let cte = &mut self.ctes[position];
        cte.was_read = true;
        if let State::Ready(relation) = &cte.state { Some(Rc::clone(relation)) } else { None }
    }

    fn resolve_cte(&mut self, position: usize, may_recur: bool, scope: &Scope) {
        let State::Waiting(cte) = self.ctes[position].state else { return };
        let ast::Cte { alias, query, from: _, materialized: _, closing_paren_token: _ } = cte;
        self.ctes[position].state = State::Resolving;
        let mark = self.mark();
        let relation = match self.inlined_table(&alias.name) {
            Some(table) => table,
            None => {
                let relation = match may_recur {
                    true => self.recursive(position, alias, query, scope),
                    false => self.query(query, scope),
                };
                Rc::new(self.as_cte(relation, &alias.columns))
            }
        };
        self.forget(mark);
        self.ctes[position].state = State::Ready(relation);
    }

    /// Starts from the first branch, and resolves the whole again until it learns nothing new.
    fn recursive(
        &mut self,
        position: usize,
        alias: &'a TableAlias,
        query: &'a Query,
        scope: &Scope,
    ) -> Relation {
        if let Query { with: None, body, order_by: None, limit_clause: None, .. } = query
            && let SetExpr::Query(inner) = &**body
            && query.pipe_operators.is_empty()
            && query.fetch.is_none()
        {
            return descend(|| self.recursive(position, alias, inner, scope));
        }
        let outer_ctes = self.ctes.len();
        let mut relation = descend(|| {
            self.query_clauses(query, scope, &mut |resolver, body, scope| {
                resolver.fixed_point(position, alias, body, scope)
            })
        });
        self.ctes.truncate(outer_ctes);
        relation.dedup();
        relation
    }

    fn fixed_point(
        &mut self,
        position: usize,
        alias: &'a TableAlias,
        body: &'a SetExpr,
        scope: &Scope,
    ) -> Relation {
        let publish = |resolver: &mut Self, relation: &Relation| {
            let relation = Rc::new(resolver.as_cte(relation.clone(), &alias.columns));
            (resolver.ctes[position].state, resolver.ctes[position].was_read) =
                (State::Ready(relation), false);
        };
        let mut relation =
            self.set_operation(body, scope, &mut |resolver, first| publish(resolver, first));
        // A value can move one column a round, and a path can grow one field a round.
        for _ in 0..relation.weight().min(1000) + 64 {
            relation.dedup();
            if !self.ctes[position].was_read {
                return relation;
            }
            self.make_coarse();
            publish(self, &relation);
            let mut next = self.body(body, scope);
            next.row_set = None;
            next.dedup();
            if next.progress() == relation.progress() {
                return next;
            }
            relation = next;
        }
        let message =
            "this recursive CTE is too complex to resolve: its columns change with every pass";
        self.report(DiagnosticCode::TooComplex, message, byte_span(alias.name.span));
        relation
    }
}

fn limit_counts(limit: &LimitClause) -> Vec<&Expr> {
    match limit {
        LimitClause::LimitOffset { limit, offset, limit_by } => {
            let offset = offset.iter().map(|Offset { value, rows: _ }| value);
            limit.iter().chain(offset).chain(limit_by).collect()
        }
        LimitClause::OffsetCommaLimit { offset, limit } => vec![offset, limit],
    }
}
