//! What a table or a query gives: columns, and what decides its rows.

use std::cell::RefCell;
use std::rc::Rc;

use lineage_core::KeepReason;
use rustc_hash::FxHashMap;

use super::value::{COLUMN_COST, Dep, Deps, Step, Value, dedup};
use crate::derivation::RowSetId;
use crate::typing::Form;
use crate::{Field, Fingerprint, Name, Schema, Type};

/// Fewer columns than this are searched without an index.
const INDEXED_FROM: usize = 48;

/// Whether an item of a select list holds an aggregate or a window function.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Aggregation {
    #[default]
    None,
    OfColumns,
    /// An aggregate has another item among its arguments.
    OfAlias,
}

#[derive(Clone)]
pub(super) struct Column {
    pub name: Name,
    pub value: Value,
    pub aggregation: Aggregation,
    /// It exists only if an array of unknown type holds no structs.
    pub is_guess: bool,
    /// A star gives it, so no select list here can leave it out alone.
    pub is_starred: bool,
    pub keep_reason: Option<KeepReason>,
}

impl Column {
    pub fn new(name: Name, mut value: Value) -> Self {
        dedup(&mut value.deps);
        if matches!(value.form, Form::TextLiteral | Form::IntegerLiteral) {
            value.form = Form::Other;
        }
        let aggregation = Aggregation::None;
        Self { name, value, aggregation, is_guess: false, is_starred: false, keep_reason: None }
    }

    /// The column with no data in it.
    pub fn emptied(&self) -> Self {
        let value = Value::new(Deps::new(), self.value.ty.clone());
        Self { is_starred: self.is_starred, ..Self::new(self.name.clone(), value) }
    }
}

/// Columns that we cannot list, such as those of a table with no schema.
#[derive(Clone, Default)]
pub(super) struct Open {
    /// They are this value's fields.
    pub row: Value,
    pub except: Vec<Name>,
    /// How many known columns come before them.
    pub position: usize,
    /// Whose they are, for a message. Absent where a diagnostic has been given already.
    pub owner: Option<Rc<str>>,
    /// The offset of the last star that passed them on.
    pub anchor: u32,
}

#[derive(Clone, Default)]
pub(super) struct Relation {
    columns: Vec<Column>,
    pub open: Vec<Open>,
    /// What decides which rows exist.
    pub rows: Deps,
    /// What the rows are sorted by. It counts only if something depends on their order.
    pub order: Deps,
    /// Present if each row is one value, as from UNNEST or SELECT AS VALUE.
    pub row_value: Option<Value>,
    /// It covers the rows, and is present if fingerprints are being taken.
    pub fingerprint: Option<Fingerprint>,
    /// It is present if a derivation is being made.
    pub row_set: Option<RowSetId>,
    /// How many columns, from the first on, a set operation has already paired by position.
    pub paired: usize,
    index: RefCell<Index>,
}

/// Catches up with new columns when it is next used.
#[derive(Clone, Default)]
struct Index {
    /// The first and the last column with each hash.
    ends: FxHashMap<u32, (usize, usize)>,
    /// For each column, the next one with its hash.
    next: Vec<Option<usize>>,
}

impl Relation {
    pub fn of(columns: impl IntoIterator<Item = Column>) -> Self {
        Self { columns: columns.into_iter().collect(), ..Self::default() }
    }

    /// It has no columns.
    pub fn from_rows(rows: Deps) -> Self {
        Self { rows, ..Self::default() }
    }

    /// Stands in for a relation that has been reported as wrong. It has any column.
    pub fn broken() -> Self {
        Self { open: vec![Open::default()], ..Self::default() }
    }

    /// Any column of it depends on all of `deps`.
    pub fn unlisted(deps: Deps, owner: &str, anchor: u32) -> Self {
        let row = Value::new(deps, Type::Unknown);
        let open = Open { row, owner: Some(owner.into()), anchor, ..Open::default() };
        Self { open: vec![open], ..Self::default() }
    }

    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    pub fn columns_mut(&mut self) -> &mut Vec<Column> {
        self.index.take();
        self.paired = 0;
        &mut self.columns
    }

    pub fn value_mut(&mut self, position: usize) -> &mut Value {
        &mut self.columns[position].value
    }

    /// The first reason that is given stays.
    pub fn keep(&mut self, position: usize, reason: KeepReason) {
        self.columns[position].keep_reason.get_or_insert(reason);
    }

    pub fn keep_all(&mut self, reason: KeepReason) {
        (0..self.columns.len()).for_each(|position| self.keep(position, reason));
    }

    pub fn push(&mut self, column: Column) {
        self.columns.push(column);
    }

    /// Adds another relation's columns after these.
    pub fn append(&mut self, other: Self) {
        let before = self.columns.len();
        let shifted = |open: Open| Open { position: open.position + before, ..open };
        self.open.extend(other.open.into_iter().map(shifted));
        self.columns.extend(other.columns);
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&Column) -> bool) {
        let kept: Vec<bool> = self.columns.iter().map(&mut keep).collect();
        for open in &mut self.open {
            open.position = kept.iter().take(open.position).filter(|&&kept| kept).count();
        }
        let mut kept = kept.into_iter();
        self.columns_mut().retain(|_| kept.next().unwrap_or(true));
    }

    /// The positions of the columns of this name, in order.
    pub fn find(&self, name: &Name, case_matters: bool) -> Vec<usize> {
        self.positions(name, case_matters).collect()
    }

    pub fn first(&self, name: &Name, case_matters: bool) -> Option<usize> {
        self.positions(name, case_matters).next()
    }

    fn positions(&self, name: &Name, case_matters: bool) -> impl Iterator<Item = usize> {
        let count = self.columns.len();
        let is_indexed = count >= INDEXED_FROM;
        let first = if is_indexed { self.first_with_hash(name) } else { (count > 0).then_some(0) };
        let next = move |&position: &usize| match is_indexed {
            true => self.index.borrow().next[position],
            false => Some(position + 1).filter(|&next| next < count),
        };
        let is_it =
            move |&position: &usize| self.columns[position].name.matches(name, case_matters);
        std::iter::successors(first, next).filter(is_it)
    }

    fn first_with_hash(&self, name: &Name) -> Option<usize> {
        let Index { ends, next } = &mut *self.index.borrow_mut();
        for position in next.len()..self.columns.len() {
            let hash = self.columns[position].name.caseless_hash();
            let (_, last) = ends.entry(hash).or_insert((position, position));
            next.push(None);
            if *last < position {
                next[std::mem::replace(last, position)] = Some(position);
            }
        }
        ends.get(&name.caseless_hash()).map(|&(first, _)| first)
    }

    /// The unlisted columns that could include this name.
    pub fn open_for<'a>(&'a self, name: &Name) -> impl Iterator<Item = &'a Open> {
        self.open.iter().filter(move |open| !open.except.contains(name))
    }

    /// How many columns, from the first on, are at known positions.
    pub fn known_prefix(&self) -> usize {
        self.open.first().map_or(self.columns.len(), |open| open.position)
    }

    pub fn values(&self) -> impl Iterator<Item = &Value> {
        let columns = self.columns.iter().map(|column| &column.value);
        columns.chain(self.open.iter().map(|open| &open.row)).chain(&self.row_value)
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        let columns = self.columns.iter_mut().map(|column| &mut column.value);
        columns.chain(self.open.iter_mut().map(|open| &mut open.row)).chain(&mut self.row_value)
    }

    /// Everything that any column depends on.
    pub fn deps_as(&self, step: Step) -> Deps {
        let mut deps = Deps::new();
        self.values().for_each(|value| value.add_as(step, &mut deps));
        deps
    }

    pub fn all_deps(&self) -> Deps {
        self.deps_as(Step::IDENTITY)
    }

    /// The columns alone, with every dependency changed.
    pub fn map(&self, change: &mut impl FnMut(Dep) -> Dep) -> Self {
        let column = |column: &Column| Column {
            name: column.name.clone(),
            value: column.value.map(change),
            aggregation: Aggregation::None,
            is_guess: false,
            ..*column
        };
        let mut mapped = Self::of(self.columns.iter().map(column));
        let open = |open: &Open| Open { row: open.row.map(change), ..open.clone() };
        mapped.open = self.open.iter().map(open).collect();
        mapped
    }

    /// The columns, as a star at this offset passes them on.
    pub fn anchored(&self, anchor: u32) -> Self {
        let mut columns = self.map(&mut |dep| dep.through(Step::IDENTITY, Some(anchor)));
        columns.open.iter_mut().for_each(|open| open.anchor = anchor);
        columns.columns.iter_mut().for_each(|column| column.is_starred = true);
        columns
    }

    /// A row as a struct.
    pub fn as_struct(&self) -> Value {
        let members = self.columns.iter().map(|c| (c.name.clone(), c.value.clone())).collect();
        if self.open.is_empty() {
            return Value::from_struct(members).hashed(self.row_hash());
        }
        let deps = self.open.iter().flat_map(|open| open.row.deps.iter().copied()).collect();
        Value::new(deps, Type::Unknown).with_members(members).hashed(self.row_hash())
    }

    /// What a subquery in an expression gives: its only column, or else all as a struct.
    pub fn as_value(&self) -> Value {
        match (&self.row_value, &self.columns[..], &self.open[..]) {
            (Some(value), _, _) => value.clone(),
            (None, [only], []) => only.value.clone(),
            (None, [], _) => Value::new(self.all_deps(), Type::Unknown),
            _ => self.as_struct(),
        }
    }

    pub fn dedup(&mut self) {
        self.values_mut().for_each(|value| dedup(&mut value.deps));
        dedup(&mut self.rows);
        dedup(&mut self.order);
    }

    /// How much work it is to copy it.
    pub fn weight(&self) -> usize {
        self.size().saturating_add(COLUMN_COST * self.columns.len() + self.order.len())
    }

    /// About how many columns and links it would add to the graph.
    pub fn size(&self) -> usize {
        self.values().fold(self.rows.len(), |sum, value| sum.saturating_add(value.weight()))
    }

    /// See [`Value::progress`].
    pub fn progress(&self) -> usize {
        self.values().map(Value::progress).sum::<usize>() + self.rows.len()
    }

    pub fn schema(&self) -> Schema {
        let field =
            |column: &Column| Field { name: column.name.clone(), ty: column.value.ty.clone() };
        Schema::new(self.columns.iter().map(field).collect(), self.open.is_empty())
    }

    /// The fingerprint of its columns, in order and without their names.
    pub fn columns_hash(&self) -> Option<Fingerprint> {
        let each: Option<Vec<_>> = self.values().map(|it| it.fingerprint).collect();
        each.map(Fingerprint::from_all)
    }

    pub fn whole_hash(&self) -> Option<Fingerprint> {
        Some(self.fingerprint?.then(self.columns_hash()?))
    }

    /// The fingerprint of a row as a struct.
    pub fn row_hash(&self) -> Option<Fingerprint> {
        let named =
            |row: Fingerprint| self.columns.iter().fold(row, |row, it| row.and(it.name.as_str()));
        self.values().next()?.fingerprint.and_then(|_| self.columns_hash()).map(named)
    }

    pub fn rehash(&mut self, new: impl Fn(usize, Option<Fingerprint>) -> Option<Fingerprint>) {
        self.values_mut().enumerate().for_each(|(at, it)| it.fingerprint = new(at, it.fingerprint));
    }

    /// For columns that one expression makes together.
    pub fn spread_hash(&mut self, from: Option<Fingerprint>) {
        self.rehash(|at, _| Some(from?.and(at)));
    }
}
