//! Records the row sets of a derivation. Whatever has no rule here is opaque over all that it read.

use lineage_core::Span;
use sqlparser::ast::{BinaryOperator, Distinct, Expr, GroupByExpr, Ident, Select, TableFactor};

use super::fingerprints::Mark;
use super::{Deps, Relation, Resolver, Scope, Step, Tables};
use crate::derivation::{Clause, Condition, RowSet, RowSetId, Term, TermId};
use crate::predicate::{Predicate, operands};
use crate::syntax::{Exprs, idents, offset_in, offset_of, query_offset, span_of_path};

impl<'a> Resolver<'a> {
    /// Takes the row sets that have been read since `mark`.
    fn inputs_since(&mut self, mark: Mark) -> Vec<RowSetId> {
        let inputs = self.deriver().map(|it| &mut it.inputs);
        inputs.map(|it| it.split_off(mark.inputs.min(it.len()))).unwrap_or_default()
    }

    /// Puts one row set in the place of those read since `mark`: `own`, or else an opaque one.
    pub fn derive_rows(&mut self, mark: Mark, own: Option<RowSetId>) -> Option<RowSetId> {
        let inputs = self.inputs_since(mark);
        let deriver = self.deriver()?;
        let rows = own.unwrap_or_else(|| deriver.add_rows(RowSet::Opaque(inputs)));
        deriver.inputs.push(rows);
        Some(rows)
    }

    pub fn derive_opaque(&mut self, inputs: [Option<RowSetId>; 2]) -> Option<RowSetId> {
        match inputs {
            [Some(first), Some(second)] => {
                Some(self.deriver()?.add_rows(RowSet::Opaque(vec![first, second])))
            }
            [first, second] => first.or(second),
        }
    }

    /// `is_kept` says that the statement's result has what it read.
    pub fn derive_statement(&mut self, is_kept: bool) {
        let Some(deriver) = self.deriver() else { return };
        let inputs = std::mem::take(&mut deriver.inputs);
        deriver.loose.extend(inputs.into_iter().filter(|_| !is_kept));
        deriver.references.clear();
    }

    /// Adds what a clause's conditions depend on to `deps`, and gives each that AND joins.
    pub fn conditions(
        &mut self,
        clause: Clause,
        exprs: impl Exprs<'a>,
        scope: &Scope,
        deps: &mut Deps,
    ) -> Vec<Condition> {
        let step = if matches!(clause, Clause::Join(..)) { Step::JOIN } else { Step::FILTER };
        if self.deriver().is_none() {
            self.gather(exprs, scope, step, deps);
            return Vec::new();
        }
        let mut found = Vec::new();
        for expr in exprs.into_iter().flat_map(|it| operands(it, &BinaryOperator::And)) {
            let mark = self.mark();
            self.gather([expr], scope, step, deps);
            let alternatives = operands(expr, &BinaryOperator::Or);
            let last = alternatives.last().and_then(|it| operands(it, &BinaryOperator::And).pop());
            let place = |it| self.script.segments.outermost(self.block.anchor, offset_in(it)?);
            let span = [expr].into_iter().chain(last).filter_map(place).reduce(Span::to);
            let (span, subqueries) = (span.unwrap_or(self.block.span()), self.inputs_since(mark));
            let Some(deriver) = self.deriver() else { break };
            let references = deriver.references_since(mark);
            let term = |path: &[Ident]| {
                Some(references.iter().find(|(it, _)| *it == span_of_path(path))?.1)
            };
            found.push(Condition {
                clause,
                span,
                predicate: Predicate::from_expr(expr, &term),
                subqueries,
            });
        }
        found
    }

    pub fn derive_factor(&mut self, mark: Mark, factor: &TableFactor, tables: &mut Tables) {
        if self.deriver().is_none() || matches!(factor, TableFactor::NestedJoin { alias: None, .. })
        {
            return;
        }
        let is_plain = matches!(
            factor,
            TableFactor::Table { args: None, sample: None, .. }
                | TableFactor::Derived { sample: None, .. }
        );
        let own =
            if let ([only], true) = (&tables.row_sets[..], is_plain) { Some(*only) } else { None };
        let input = self.derive_rows(mark, own);
        let rows =
            input.and_then(|it| self.derive_columns(mark, offset_of_table(factor), it, tables));
        self.forget(mark);
        tables.row_sets = Vec::from_iter(self.derive_rows(mark, rows));
    }

    /// What a bracketed join's own tables and conditions are found from.
    pub fn anchor_within(&mut self, join: &TableFactor) -> u32 {
        let first = self.deriver().and_then(|_| offset_of_table(join)?.checked_sub(1));
        first.unwrap_or(self.block.anchor)
    }

    /// Gives the rows of `from` that pass conditions which exclude no row for certain.
    pub fn derive_filtered(
        &mut self,
        from: Vec<RowSetId>,
        mut conditions: Vec<Condition>,
    ) -> Option<RowSetId> {
        conditions.iter_mut().for_each(|it| it.predicate = Predicate::Other);
        Some(self.deriver()?.add_rows(RowSet::Select {
            from,
            conditions,
            subqueries: Vec::new(),
            mixes_rows: false,
        }))
    }

    /// The clause of a join's conditions.
    pub fn join_clause(&mut self, keywords: &'static str, table: &TableFactor) -> Clause {
        let offset = self.deriver().and_then(|_| offset_of_table(table));
        let span = offset.and_then(|it| self.script.segments.outermost(self.block.anchor, it));
        Clause::Join(keywords, span.unwrap_or_default())
    }

    /// `tables` has both sides, of which the right one's row sets start at `boundary`.
    pub fn derive_join(
        &mut self,
        (tables, boundary): (&mut Tables, usize),
        are_optional: Option<[bool; 2]>,
        conditions: Vec<Condition>,
        is_opaque: bool,
    ) {
        let Some(deriver) = self.deriver() else { return };
        let (right, [is_left_optional, is_right_optional]) =
            (tables.row_sets.split_off(boundary), are_optional.unwrap_or([false, true]));
        let sides =
            [(std::mem::take(&mut tables.row_sets), is_left_optional), (right, is_right_optional)];
        let rows =
            deriver.add_rows(RowSet::Join { sides, conditions, is_choosy: are_optional.is_none() });
        let rows = if is_opaque { deriver.add_rows(RowSet::Opaque(vec![rows])) } else { rows };
        deriver.inputs.push(rows);
        tables.row_sets.push(rows);
    }

    /// `marks` are those before its FROM clause and after it.
    pub fn derive_select(
        &mut self,
        marks: [Mark; 2],
        select: &Select,
        (from, mut conditions): (&Tables, Vec<Condition>),
        result: &mut Relation,
    ) {
        if self.deriver().is_none() {
            return;
        }
        let has_totals = match &select.group_by {
            GroupByExpr::All(modifiers) => !modifiers.is_empty(),
            GroupByExpr::Expressions(keys, modifiers) => {
                let is_total = |it: &Expr| {
                    matches!(it, Expr::GroupingSets(_) | Expr::Cube(_) | Expr::Rollup(_))
                };
                let is_called = |it: &Expr| {
                    super::Call::from_expr(it)
                        .is_some_and(|it| ["rollup", "cube"].contains(&&*it.name))
                };
                !modifiers.is_empty() || keys.iter().any(|it| is_total(it) || is_called(it))
            }
        };
        // These see other rows than WHERE does.
        for condition in &mut conditions {
            let is_later = condition.clause == Clause::Qualify
                || (condition.clause == Clause::Having && has_totals);
            if is_later || self.block.is_hierarchical {
                condition.predicate = Predicate::Other;
            }
        }
        let mixes_rows = has_totals
            || self.block.has_window
            || self.block.is_hierarchical
            || select.top.is_some()
            || matches!(select.distinct, Some(Distinct::On(_)));
        let (from, subqueries) = (from.row_sets.clone(), self.inputs_since(marks[1]));
        let rows = self
            .deriver()
            .map(|it| it.add_rows(RowSet::Select { from, conditions, subqueries, mixes_rows }));
        result.row_set = self.derive_rows(marks[0], rows);
    }

    /// What a set operation needs of an operand, before that is taken apart.
    pub fn derive_operand(&mut self, operand: &Relation) -> Option<(RowSetId, Vec<TermId>)> {
        self.deriver()?;
        Some((operand.row_set?, operand.columns().iter().filter_map(|it| it.value.term).collect()))
    }

    pub fn derive_union(
        &mut self,
        operands: [Option<(RowSetId, Vec<TermId>)>; 2],
        result: &mut Relation,
    ) {
        result.row_set = None;
        let (Some(deriver), [Some(left), Some(right)]) = (self.deriver(), operands) else { return };
        let side = |at: usize, (rows, own): (RowSetId, Vec<TermId>)| {
            let pair = |term: TermId| match deriver.made.term(term) {
                Term::Either(both) if both.len() == 2 && own.contains(&both[at]) => {
                    Some((both[at], term))
                }
                _ => None,
            };
            (rows, result.columns().iter().filter_map(|it| pair(it.value.term?)).collect())
        };
        let sides = vec![side(0, left), side(1, right)];
        result.row_set = Some(deriver.add_rows(RowSet::Union(sides)));
    }
}

fn offset_of_table(factor: &TableFactor) -> Option<u32> {
    match factor {
        TableFactor::Table { name, .. } | TableFactor::Function { name, .. } => {
            Some(offset_of(idents(name).first()?.span))
        }
        TableFactor::Derived { subquery, alias, .. } => Some(alias.as_ref().map_or_else(
            || query_offset(subquery) + "select ".len() as u32,
            |it| offset_of(it.name.span),
        )),
        TableFactor::NestedJoin { table_with_joins: it, .. } => offset_of_table(&it.relation),
        TableFactor::UNNEST { array_exprs, .. } => offset_in(array_exprs.first()?),
        TableFactor::TableFunction { expr, .. } => offset_in(expr),
        _ => None,
    }
}
