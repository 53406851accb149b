//! Records what a query groups by, and the columns that it fails to group.

use sqlparser::ast::{Expr, GroupByExpr};

use super::fingerprints::Mark;
use super::{Aggregation, Relation, Resolver, Tables};
use crate::derivation::{Term, TermId};
use crate::syntax::{integer_literal, written_keys};

impl Resolver<'_> {
    /// The keys have been resolved since `mark`.
    pub fn derive_groups(
        &mut self,
        mark: Mark,
        by: &GroupByExpr,
        from: &Tables,
        result: &Relation,
    ) {
        if self.deriver().is_some() {
            self.derive_ungrouped(mark, by, from, result);
            self.derive_group_keys(by, result);
        }
    }

    /// It leaves out whatever calls a function, which may be an aggregate that we do not know.
    fn derive_ungrouped(&mut self, mark: Mark, by: &GroupByExpr, from: &Tables, result: &Relation) {
        let (keys, sql, whole) = (written_keys(by), self.sql, self.block.span());
        let by_primary_key = self.dialect.names.groups_by_primary_key && !keys.is_empty();
        let aggregates = self.block.summarizes || !keys.is_empty();
        let is_known = matches!(by, GroupByExpr::Expressions(..)) && result.open.is_empty();
        let Some(deriver) = self.deriver().filter(|_| aggregates && is_known) else { return };
        let made = &deriver.made;
        let named = |term: TermId| match made.term(term) {
            Term::Item(item) => Vec::from_iter(item.references.iter().map(|it| it.1)),
            _ => vec![term],
        };
        let counted = keys.iter().filter_map(|it| {
            result.columns().get(integer_literal(it)?.checked_sub(1)?)?.value.term
        });
        let keyed = deriver.references_since(mark).iter().map(|it| it.1).chain(counted);
        let keyed = rustc_hash::FxHashSet::from_iter(keyed.flat_map(named));
        let own =
            from.ranges.iter().flat_map(|it| it.relation.columns()).filter_map(|it| it.value.term);
        let own = rustc_hash::FxHashSet::from_iter(own);
        let is_ungrouped = |term: &TermId| match made.term(*term) {
            Term::Read { of, .. }
                if by_primary_key && matches!(made.term(*of), Term::Column { .. }) =>
            {
                false
            }
            _ => own.contains(term) && !keyed.contains(term),
        };
        let found = result.columns().iter().filter_map(|column| {
            let term = column.value.term?;
            let span = if let Term::Item(item) = made.term(term) { item.span } else { whole };
            let is_plain = !span.of(sql).contains('(') && column.aggregation == Aggregation::None;
            (is_plain && named(term).iter().any(is_ungrouped)).then(|| (span, column.name.clone()))
        });
        let found = Vec::from_iter(found);
        deriver.made.ungrouped.extend(found);
    }

    fn derive_group_keys(&mut self, group_by: &GroupByExpr, result: &Relation) {
        let columns = result.columns();
        let text = |key: &Expr| match integer_literal(key)
            .and_then(|it| columns.get(it.checked_sub(1)?))
        {
            Some(column) => column.name.to_string(),
            None => key.to_string(),
        };
        let plain = columns.iter().filter(|it| it.aggregation == Aggregation::None);
        let keys: Vec<String> = match group_by {
            GroupByExpr::All(_) => plain.map(|it| it.name.to_string()).collect(),
            _ => written_keys(group_by).into_iter().map(text).collect(),
        };
        let aggregates = columns.iter().filter(|it| it.aggregation != Aggregation::None);
        for term in aggregates.filter_map(|it| it.value.term) {
            let has_fuel = self.spend(keys.len());
            if let Some(Term::Item(item)) =
                self.deriver().filter(|_| has_fuel).map(|it| &mut it.made.terms[term as usize])
            {
                item.group_keys.clone_from(&keys);
            }
        }
    }
}
