//! Records the terms of a [`Derivation`], when that is asked for. `derive_rows.rs` records its rows.

use std::rc::Rc;

use lineage_core::Span;
use sqlparser::ast::{self, Expr, Ident};

use super::fingerprints::Mark;
use super::{Mode, Relation, Resolver, Tables, Value};
use crate::Name;
use crate::derivation::{Derivation, Item, RowSet, RowSetId, Term, TermId};
use crate::predicate::Literal;
use crate::syntax::{offset_in, offset_of, span_of_path};

#[derive(Default)]
pub(super) struct Deriver {
    pub made: Derivation,
    /// The names that the pieces being resolved have read so far.
    pub references: Vec<(Span, TermId)>,
    /// Likewise for their row sets, so that a construct with no rule of its own loses none.
    pub inputs: Vec<RowSetId>,
    /// What a script's variables and conditions have read, which may bear on anything after.
    pub loose: Vec<RowSetId>,
}

impl Deriver {
    pub fn add(&mut self, term: Term) -> TermId {
        self.made.terms.push(term);
        self.made.terms.len() as TermId - 1
    }

    pub fn add_rows(&mut self, rows: RowSet) -> RowSetId {
        self.made.row_sets.push(rows);
        self.made.row_sets.len() as RowSetId - 1
    }

    pub fn references_since(&self, mark: Mark) -> &[(Span, TermId)] {
        self.references.get(mark.references..).unwrap_or_default()
    }
}

impl<'a> Resolver<'a> {
    pub fn deriver(&mut self) -> Option<&mut Deriver> {
        if let Mode::Derivation(it) = &mut self.mode { Some(it) } else { None }
    }

    pub fn derive_literal(&mut self, value: &ast::Value) -> Option<TermId> {
        Some(self.deriver()?.add(Term::Literal(Literal::from_value(value)?)))
    }

    pub fn derive_table(&mut self, table: usize, relation: &mut Relation) {
        let Some(deriver) = self.deriver() else { return };
        for column in relation.columns_mut() {
            column.value.term =
                Some(deriver.add(Term::Column { table, name: column.name.clone() }));
        }
        let columns = relation.columns().iter().filter_map(|it| it.value.term).collect();
        relation.row_set = Some(deriver.add_rows(RowSet::Table(table, columns)));
    }

    /// A value that no item made, such as an unlisted column, stands for the columns behind it.
    pub fn term_of(&mut self, value: &Value) -> Option<TermId> {
        self.deriver()?;
        if value.term.is_some() {
            return value.term;
        }
        let mut sources = Vec::from_iter(value.all_deps().iter().map(|it| it.source));
        sources.sort_unstable();
        sources.dedup();
        let column = |&source: &_| {
            Some(Term::Column {
                table: self.sources.table(source),
                name: self.sources.path(source).into_iter().next()?,
            })
        };
        let columns = Vec::from_iter(sources.iter().filter_map(column));
        let deriver = self.deriver()?;
        let terms = columns.into_iter().map(|it| deriver.add(it)).collect();
        Some(deriver.add(Term::Either(terms)))
    }

    pub fn derive_reference(&mut self, path: &[Ident], value: &Value) {
        if let Some((term, deriver)) = self.term_of(value).zip(self.deriver()) {
            deriver.references.push((span_of_path(path), term));
        }
    }

    pub fn derive_either(&mut self, first: &Value, second: &Value) -> Option<TermId> {
        self.deriver()?;
        self.derive_alternatives(first, second);
        match (first.term, second.term) {
            (Some(first), Some(second)) => {
                Some(self.deriver()?.add(Term::Either(vec![first, second])))
            }
            (first, second) => first.or(second),
        }
    }

    /// The term of an expression that has been resolved since `mark`.
    pub fn derive_item(&mut self, mark: Mark, expr: &Expr, span: Option<Span>) -> Option<TermId> {
        let references = self.deriver()?.references_since(mark).to_vec();
        self.spend(references.len());
        let mut inner = expr;
        while let Expr::Nested(within) = inner {
            inner = within;
        }
        let is_copy = match (inner, &references[..]) {
            (Expr::Identifier(_), [_]) => true,
            (Expr::CompoundIdentifier(path), [(own, _)]) => span_of_path(path) == *own,
            _ => false,
        };
        let found = || self.script.segments.outermost(self.block.anchor, offset_in(expr)?);
        let span = span.or_else(found).unwrap_or(self.block.span());
        Some(self.deriver()?.add(Term::Item(Item { span, references, is_copy, ..Item::default() })))
    }

    /// An alias also shows where its item is, and where that ends.
    pub fn derive_name(&mut self, value: &Value, name: &Name, alias: Option<&Ident>) {
        let (sql, query, segments) = (self.sql, self.block.anchor, &self.script.segments);
        let term =
            self.deriver().zip(value.term).map(|(it, term)| &mut it.made.terms[term as usize]);
        let Some(Term::Item(item)) =
            term.filter(|it| matches!(it, Term::Item(it) if it.name.as_str().is_empty()))
        else {
            return;
        };
        item.name = name.clone();
        if let Some(end) = alias.map(|it| offset_of(it.span))
            && let Some(span) = segments.outermost(query, end).filter(|it| it.start < end)
        {
            let text = Span { end: end.min(span.end), ..span }.of(sql).trim_end();
            item.span = Span { end: span.start + text.len() as u32, ..span };
        }
    }

    /// In `SET a = x`, the item starts after the name that ends at `offset`, and its sign.
    pub fn derive_assigned(&mut self, value: &Value, offset: u32) {
        let sql = self.sql;
        if let Some((deriver, term)) = self.deriver().zip(value.term)
            && let Term::Item(Item { span, .. }) = &mut deriver.made.terms[term as usize]
            && let Some(rest) =
                (Span { start: offset, ..*span }).of(sql).trim_start().strip_prefix('=')
        {
            span.start = span.end - rest.trim_start().len() as u32;
        }
    }

    /// Gives each column of a FROM item a term of its own, and gives the item's rows. `offset` is
    /// within its text.
    pub fn derive_columns(
        &mut self,
        mark: Mark,
        offset: Option<u32>,
        input: RowSetId,
        tables: &mut Tables,
    ) -> Option<RowSetId> {
        let references = self.deriver()?.references_since(mark).to_vec();
        let offset = offset.or(references.first().map(|(it, _)| it.start));
        let span = offset.and_then(|it| self.script.segments.outermost(self.block.anchor, it));
        let mut pairs = Vec::new();
        for range in &mut tables.ranges {
            let (own_name, relation) = (range.qualifier.last(), Rc::make_mut(&mut range.relation));
            self.spend(relation.weight() * (1 + references.len()));
            let names = Vec::from_iter(relation.columns().iter().map(|it| Some(it.name.clone())));
            let names = names
                .into_iter()
                .chain(relation.open.iter().map(|_| None))
                .chain([own_name.cloned()]);
            for (name, value) in Vec::from_iter(names).into_iter().zip(relation.values_mut()) {
                let (Some(name), deriver) = (name, self.deriver()?) else { continue };
                let of = value.term.unwrap_or_else(|| {
                    let (span, references) = (span.unwrap_or_default(), references.clone());
                    deriver.add(Term::Item(Item { name, span, references, ..Item::default() }))
                });
                let own = deriver.add(Term::Read { of, rows: input });
                pairs.push((of, own));
                value.term = Some(own);
            }
        }
        Some(self.deriver()?.add_rows(RowSet::Union(vec![(input, pairs)])))
    }

    pub fn into_derivation(mut self, result: &Relation, takes_rows: &[bool]) -> Option<Derivation> {
        let columns = result.columns().iter().map(|it| (it.name.clone(), it.value.term)).collect();
        let deriver = self.deriver()?;
        let own = result.row_set.unwrap_or_else(|| deriver.add_rows(RowSet::Opaque(Vec::new())));
        let mut loose = std::mem::take(&mut deriver.loose);
        // Whatever has no rule here must still not lose a table that the result takes rows from.
        let mut is_lost = takes_rows.to_vec();
        for set in deriver.made.row_sets_behind([own], false) {
            if let RowSet::Table(table, _) = set {
                is_lost[*table] = false;
            }
        }
        let sets = deriver.made.row_sets.iter().zip(0..);
        loose.extend(sets.filter_map(|(it, id)| {
            matches!(it, RowSet::Table(table, _) if is_lost[*table]).then_some(id)
        }));
        let rows = match loose.is_empty() {
            true => own,
            false => deriver.add_rows(RowSet::Select {
                from: vec![own],
                conditions: Vec::new(),
                subqueries: loose,
                mixes_rows: false,
            }),
        };
        Some(Derivation { columns, rows, ..std::mem::take(&mut deriver.made) })
    }
}
