//! A table between two steps of a query, whose sources' columns are not known yet.

use std::rc::Rc;

use itertools::Itertools;
use lineage_core::{Subtype, text};

use super::{Need, Read, Source, Term};

#[derive(Clone, Debug, Default)]
pub(crate) struct Column {
    pub name: String,
    /// Other names that later steps may give it.
    pub aliases: Vec<String>,
    pub terms: Vec<Term>,
    /// It is there only because no step has chosen among the columns.
    pub is_listed: bool,
    /// Each of its values is such a table.
    pub nested: Option<Rc<Shape>>,
}

impl Column {
    pub fn new(name: &str, terms: Vec<Term>) -> Self {
        Self { name: name.into(), terms: distinct(terms), ..Self::default() }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Shape {
    pub columns: Vec<Column>,
    /// Any other column may be one of these sources', under its own name.
    pub open: Vec<Source>,
    /// Any other column is made of these too.
    pub rest: Vec<Term>,
    /// The names that are surely not among those others.
    pub absent: Vec<String>,
    /// What its rows come from, and what decides them.
    pub inputs: Vec<Source>,
    pub rows: Vec<Term>,
    /// What the steps have named, whatever became of it.
    pub checks: Vec<Term>,
    /// A step is not known, so a name may no longer mean what it did.
    pub is_unsure: bool,
}

fn distinct<T: Ord>(mut all: Vec<T>) -> Vec<T> {
    all.sort_unstable();
    all.dedup();
    all
}

impl Shape {
    pub fn of(source: Source) -> Self {
        Self { open: vec![source.clone()], inputs: vec![source], ..Self::default() }
    }

    /// The column that is spelled like this, or else any that differs only in case.
    pub fn position(&self, name: &str) -> Option<usize> {
        let find = |fits: &dyn Fn(&Column) -> bool| self.columns.iter().position(fits);
        find(&|it| it.name == name)
            .or_else(|| find(&|it| it.aliases.iter().any(|it| it == name)))
            .or_else(|| find(&|it| text::eq_ignore_case(&it.name, name)))
    }

    /// Nothing, if it surely has no such column.
    pub fn find(&self, name: &str) -> Option<Column> {
        if let Some(position) = self.position(name) {
            return Some(self.columns[position].clone());
        }
        let is_absent = self.absent.iter().any(|it| text::eq_ignore_case(it, name));
        let need = if self.is_unsure { Need::Unsure } else { Need::Required };
        let own = (!self.open.is_empty() && !is_absent)
            .then(|| Term(Subtype::Identity, Read::Column(self.open.clone(), name.into(), need)));
        (own.is_some() || !self.rest.is_empty())
            .then(|| Column::new(name, own.into_iter().chain(self.rest.clone()).collect()))
    }

    pub fn column(&self, name: &str) -> Column {
        let missing =
            || Term::unknown(format!("it names `{name}`, which its earlier steps do not produce"));
        self.find(name).unwrap_or_else(|| Column::new(name, vec![missing()]))
    }

    pub fn terms(&self, name: &str, how: Subtype) -> Vec<Term> {
        self.column(name).terms.into_iter().map(|it| it.through(how)).collect()
    }

    /// What all its columns are made of.
    pub fn all_terms(&self, how: Subtype, need: Need) -> Vec<Term> {
        let own = self.columns.iter().flat_map(|it| &it.terms).chain(&self.rest).cloned();
        let open = self.open.iter().map(|it| Term(Subtype::Identity, Read::All(it.clone(), need)));
        distinct(own.chain(open).map(|it| it.through(how).at_most(need)).collect())
    }

    /// Puts a column in the place of any that has its name.
    pub fn set(&mut self, column: Column) {
        match self.columns.iter().position(|it| it.name == column.name) {
            Some(position) => self.columns[position] = column,
            None => self.columns.push(column),
        }
    }

    pub fn remove(&mut self, name: &str) {
        self.position(name).map(|it| self.columns.remove(it));
        self.absent.push(name.into());
    }

    /// Keeps these columns and no others.
    pub fn select(&mut self, columns: Vec<Column>) {
        (self.columns, self.open, self.rest, self.absent) =
            (columns, Vec::new(), Vec::new(), Vec::new());
    }

    pub fn check(&mut self, terms: impl IntoIterator<Item = Term>) {
        let is_needed = |it: &Term| matches!(it.1, Read::Column(_, _, Need::Required));
        let needed = terms.into_iter().filter(is_needed).map(|it| Term(Subtype::Identity, it.1));
        self.checks = distinct(needed.chain(std::mem::take(&mut self.checks)).collect());
    }

    pub fn decide_rows(&mut self, how: Subtype, terms: impl IntoIterator<Item = Term>) {
        let terms = terms.into_iter().map(|it| it.through(how));
        self.rows = distinct(terms.chain(std::mem::take(&mut self.rows)).collect());
    }

    /// Takes on what another table's rows come from, as a join or a union does.
    pub fn take_rows(&mut self, other: &Self) {
        self.inputs = self.inputs.iter().chain(&other.inputs).unique().cloned().collect();
        self.rows = distinct([&self.rows[..], &other.rows].concat());
        self.check(other.checks.clone());
    }

    /// After a step that is not known, anything may be made of anything.
    pub fn doubt(&mut self, reason: String) {
        if self.inputs.iter().all(|it| *it == Source::Outside) {
            return self.open.push(Source::Outside);
        }
        let all = self.all_terms(Subtype::Filter, Need::Unsure);
        self.decide_rows(Subtype::Filter, all.into_iter().chain([Term::unknown(reason.clone())]));
        for column in &mut self.columns {
            column.terms = column.terms.drain(..).map(|it| it.at_most(Need::Unsure)).collect();
        }
        (self.is_unsure, self.rest) = (true, vec![Term::unknown(reason)]);
    }
}
