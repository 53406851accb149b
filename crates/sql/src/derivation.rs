//! How a query makes each of its values and its rows, step by step.
//!
//! Terms and row sets refer only to earlier ones, so one pass through either list sees each after
//! all that it is made from.

use lineage_core::Span;

use crate::predicate::{Literal, Predicate};
use crate::{Name, Scalar};

/// A position in [`Derivation::terms`].
pub type TermId = u32;
/// A position in [`Derivation::row_sets`].
pub type RowSetId = u32;

#[derive(Debug, Default)]
pub struct Derivation {
    pub terms: Vec<Term>,
    pub row_sets: Vec<RowSet>,
    /// The result's columns. One that is only declared has no term.
    pub columns: Vec<(Name, Option<TermId>)>,
    pub rows: RowSetId,
    pub mismatches: Vec<Mismatch>,
    /// Each column that a query which aggregates selects, and does not group by.
    pub ungrouped: Vec<(Span, Name)>,
}

#[derive(Debug)]
pub enum Term {
    /// `table` is a position in [`crate::Resolution::tables`].
    Column {
        table: usize,
        name: Name,
    },
    /// A column of one of a FROM clause's tables. Each side of a self-join has its own.
    Read {
        of: TermId,
        rows: RowSetId,
    },
    Item(Item),
    /// It is one of these, as in a union.
    Either(Vec<TermId>),
    Literal(Literal),
}

/// A select item, or a column that a table function makes.
#[derive(Debug, Default)]
pub struct Item {
    pub name: Name,
    /// Without its alias.
    pub span: Span,
    /// Each name in it, with what that means.
    pub references: Vec<(Span, TermId)>,
    /// It is its one reference and nothing more.
    pub is_copy: bool,
    /// What its query groups by, if it aggregates.
    pub group_keys: Vec<String>,
}

#[derive(Debug)]
pub enum RowSet {
    /// It has a position in [`crate::Resolution::tables`], and the terms of that table's columns.
    Table(usize, Vec<TermId>),
    /// The rows of each of these. Each pair has a term there, and the term that it becomes.
    Union(Vec<(RowSetId, Vec<(TermId, TermId)>)>),
    Join {
        /// Each side's tables, and whether a row of the other side stays without any of them.
        sides: [(Vec<RowSetId>, bool); 2],
        conditions: Vec<Condition>,
        /// A row's partner depends on the other rows too, as in an ASOF or an anti join.
        is_choosy: bool,
    },
    Select {
        from: Vec<RowSetId>,
        conditions: Vec<Condition>,
        /// Those outside `from` and `conditions`.
        subqueries: Vec<RowSetId>,
        /// One row may change others that have other values, as under a window or a limit.
        mixes_rows: bool,
    },
    /// Any change to one of these may change any row.
    Opaque(Vec<RowSetId>),
}

/// One of the predicates that a clause joins with AND.
#[derive(Debug)]
pub struct Condition {
    pub clause: Clause,
    pub span: Span,
    pub predicate: Predicate<TermId>,
    pub subqueries: Vec<RowSetId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Clause {
    Where,
    Having,
    Qualify,
    /// A condition stands for its right side.
    Except,
    Intersect,
    /// Its keywords, such as `left join`, and the place of the table that it joins.
    Join(&'static str, Span),
}

/// A value that is used as one of another kind, which some engines refuse.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mismatch {
    /// The item or predicate around it.
    pub span: Span,
    pub own: Scalar,
    pub used: UsedAs,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum UsedAs {
    /// It is compared with this string, or is an alternative to it.
    LikeString(String),
    ComparedWith(Scalar),
    /// As in CASE, COALESCE or UNION.
    AlternativeTo(Scalar),
    /// This function or operator takes it for a text.
    Text(String),
    Number(String),
}

impl Condition {
    /// It may hold for any row.
    pub(crate) fn unread(clause: Clause, span: Span) -> Self {
        Self { clause, span, predicate: Predicate::Other, subqueries: Vec::new() }
    }
}

impl Clause {
    pub fn keyword(self) -> &'static str {
        match self {
            Self::Where => "where",
            Self::Having => "having",
            Self::Qualify => "qualify",
            Self::Except => "except",
            Self::Intersect => "intersect",
            Self::Join(keywords, _) => keywords,
        }
    }
}

impl RowSet {
    pub fn conditions(&self) -> &[Condition] {
        match self {
            Self::Join { conditions, .. } | Self::Select { conditions, .. } => conditions,
            _ => &[],
        }
    }

    /// Each input, and whether a row of the result needs one of its rows.
    pub fn inputs(&self) -> Vec<(RowSetId, bool)> {
        let all =
            |sets: &[RowSetId], is_needed| Vec::from_iter(sets.iter().map(|&it| (it, is_needed)));
        let mut found = match self {
            Self::Table(..) => Vec::new(),
            Self::Union(sides) => sides.iter().map(|(it, _)| (*it, true)).collect(),
            Self::Join { sides, .. } => {
                sides.iter().flat_map(|(it, is_optional)| all(it, !is_optional)).collect()
            }
            Self::Select { from, subqueries, .. } => {
                [all(from, true), all(subqueries, false)].concat()
            }
            Self::Opaque(inputs) => all(inputs, true),
        };
        found.extend(self.conditions().iter().flat_map(|it| all(&it.subqueries, false)));
        found
    }
}

impl Derivation {
    pub fn term(&self, id: TermId) -> &Term {
        &self.terms[id as usize]
    }

    /// These row sets, and all that they are made from. With `only_needed`, that leaves out subqueries
    /// and the optional sides of outer joins.
    pub fn row_sets_behind(
        &self,
        starts: impl IntoIterator<Item = RowSetId>,
        only_needed: bool,
    ) -> Vec<&RowSet> {
        let mut is_behind = vec![false; self.row_sets.len()];
        starts.into_iter().for_each(|it| is_behind[it as usize] = true);
        for (at, set) in self.row_sets.iter().enumerate().rev() {
            if is_behind[at] {
                for (input, is_needed) in set.inputs() {
                    is_behind[input as usize] |= is_needed || !only_needed;
                }
            }
        }
        self.row_sets
            .iter()
            .zip(is_behind)
            .filter_map(|(it, is_behind)| is_behind.then_some(it))
            .collect()
    }
}
