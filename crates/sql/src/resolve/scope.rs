//! What names can mean at one place in a query.

use std::rc::Rc;

use super::relation::{Column, Open, Relation};
use super::value::{Deps, Step, Value};
use crate::Name;
use crate::capabilities::Aliases;

/// One table of a FROM clause.
#[derive(Clone)]
pub(super) struct Range {
    /// Its alias, or else the parts of its name. Empty if it has neither.
    pub qualifier: Vec<Name>,
    pub relation: Rc<Relation>,
    /// Columns that USING merged: a bare name and `*` find this value instead, or nothing.
    pub merged: Vec<(Name, Option<Value>)>,
    /// A bare name and `*` do not look here.
    pub needs_qualifier: bool,
}

impl Range {
    pub fn new(qualifier: Vec<Name>, relation: Rc<Relation>) -> Self {
        Self { qualifier, relation, merged: Vec::new(), needs_qualifier: false }
    }

    pub fn is_called(&self, names: &[Name], case_matters: bool) -> bool {
        let pairs = self.qualifier.iter().rev().zip(names.iter().rev());
        // `db.t.x` may be written where FROM has only `t`, but not where it has an alias.
        !self.qualifier.is_empty() && { pairs }
            .all(|(ours, theirs)| ours.matches(theirs, case_matters))
    }

    pub fn label(&self) -> &str {
        self.qualifier.last().map_or("a subquery", Name::as_str)
    }

    /// A whole row.
    pub fn row(&self) -> Value {
        self.relation.row_value.clone().unwrap_or_else(|| self.relation.as_struct())
    }

    fn merged(&self, name: &Name) -> Option<Option<&Value>> {
        self.merged.iter().rfind(|(merged, _)| merged == name).map(|(_, value)| value.as_ref())
    }

    /// What `t.*` gives.
    pub fn star(&self, anchor: u32) -> Relation {
        let mut star = self.relation.anchored(anchor);
        if let Some(value) = &self.relation.row_value
            && star.columns().is_empty()
            && (star.open.is_empty() || !self.qualifier.is_empty())
        {
            let name = self.qualifier.last().cloned().unwrap_or_else(|| Name::new("f0_"));
            let column = Column::new(name, value.through(Step::IDENTITY, Some(anchor)));
            star.push(Column { is_guess: !star.open.is_empty(), ..column });
        }
        star
    }
}

/// The tables of a FROM clause, or of the part of it that has been read.
#[derive(Clone, Default)]
pub(super) struct Tables {
    pub ranges: Vec<Range>,
    pub rows: Deps,
    pub order: Deps,
    /// Each row has one of each of these, if a derivation is being made.
    pub row_sets: Vec<crate::derivation::RowSetId>,
}

impl Tables {
    pub fn of(qualifier: Vec<Name>, relation: Rc<Relation>) -> Self {
        let (rows, order) = (relation.rows.clone(), relation.order.clone());
        let row_sets = Vec::from_iter(relation.row_set);
        Self { ranges: vec![Range::new(qualifier, relation)], rows, order, row_sets }
    }

    pub fn append(&mut self, other: Self) {
        self.ranges.extend(other.ranges);
        self.rows.extend(other.rows);
        self.order.extend(other.order);
        self.row_sets.extend(other.row_sets);
    }

    fn unqualified(&self) -> impl Iterator<Item = (usize, &Range)> {
        self.ranges.iter().enumerate().filter(|(_, range)| !range.needs_qualifier)
    }

    /// Each column that a bare name could mean, with its range.
    pub fn find(&self, name: &Name, case_matters: bool) -> Vec<(usize, &Value)> {
        let mut found = Vec::new();
        for (number, range) in self.unqualified() {
            if let Some(merged) = range.merged(name) {
                found.extend(merged.map(|value| (number, value)));
                continue;
            }
            let positions = range.relation.find(name, case_matters).into_iter();
            found.extend(positions.map(|at| (number, &range.relation.columns()[at].value)));
        }
        found
    }

    /// The unlisted columns that a bare name could be among, with their ranges.
    pub fn open_for(&self, name: &Name) -> Vec<(usize, &Open)> {
        let ranges = self.unqualified().filter(|(_, range)| range.merged(name).is_none());
        let open = ranges.flat_map(|(number, range)| {
            range.relation.open_for(name).map(move |open| (number, open))
        });
        open.collect()
    }

    pub fn called(&self, names: &[Name], case_matters: bool) -> Option<&Range> {
        let mut called = self.ranges.iter().filter(|range| range.is_called(names, case_matters));
        // `t` is the table aliased `t`, before one that is called `s.t`.
        let exact = called.clone().find(|range| range.qualifier.len() == names.len());
        exact.or_else(|| called.next())
    }

    /// What `*` gives.
    pub fn star(&self, anchor: u32) -> Relation {
        let mut all = Relation::default();
        for (_, range) in self.unqualified() {
            let mut star = range.star(anchor);
            if !range.merged.is_empty() {
                star.retain(|column| range.merged(&column.name).is_none_or(|kept| kept.is_some()));
                for column in star.columns_mut() {
                    if let Some(Some(value)) = range.merged(&column.name) {
                        column.value = value.clone();
                    }
                }
                let merged = range.merged.iter().map(|(name, _)| name.clone());
                star.open.iter_mut().for_each(|open| open.except.extend(merged.clone()));
            }
            all.append(star);
        }
        all
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Scope<'s> {
    pub outer: Option<&'s Scope<'s>>,
    pub tables: Option<&'s Tables>,
    /// The select list so far, or the parameters of a lambda or function.
    pub aliases: Option<&'s Relation>,
    pub precedence: Aliases,
    /// The bare names in GROUP BY.
    pub grouped: &'s [Name],
    /// Aliases of the select list that hide outer columns even before they are defined.
    pub declared: &'s [Name],
    pub in_aggregate: bool,
    /// A subquery in FROM sees these tables, though it does not say LATERAL.
    pub is_implied: bool,
}

impl<'s> Scope<'s> {
    pub fn with_tables(&'s self, tables: &'s Tables) -> Self {
        Self { outer: Some(self), tables: Some(tables), ..Self::default() }
    }

    pub fn with_parameters(&'s self, parameters: &'s Relation) -> Self {
        let precedence = Aliases::BeforeColumns;
        Self { outer: Some(self), aliases: Some(parameters), precedence, ..Self::default() }
    }

    pub fn with_aliases(self, aliases: &'s Relation, precedence: Aliases) -> Self {
        Self { aliases: Some(aliases), precedence, ..self }
    }

    /// This scope and those around it, innermost first.
    pub fn levels(&self) -> impl Iterator<Item = &Scope<'s>> + Clone {
        std::iter::successors(Some(self), |scope| scope.outer)
    }

    /// The tables of the innermost query.
    pub fn own_tables(&self) -> Option<&'s Tables> {
        self.levels().find_map(|level| level.tables)
    }
}
