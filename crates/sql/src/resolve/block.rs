//! The state of the SELECT that is being resolved.

use lineage_core::Span;
use sqlparser::ast::{Ident, NamedWindowDefinition};

use super::free_aliases::FreeAlias;
use super::star_pattern::Expansion;
use super::{Aggregation, Deps, Relation, Step};
use crate::Name;

/// What the expressions of one SELECT share and leave behind.
#[derive(Default)]
pub(super) struct Block<'a> {
    /// The offset of its first keyword.
    pub anchor: u32,
    pub windows: &'a [NamedWindowDefinition],
    pub is_hierarchical: bool,
    /// The aliases that any of its clauses may use, and those whose definitions are being resolved.
    pub aliases: Vec<FreeAlias<'a>>,
    pub defining: Vec<Name>,
    /// Its FROM clause has been resolved.
    pub has_tables: bool,
    /// An alias comes before a column, though its FROM clause is still being resolved.
    pub is_in_array_join: bool,
    /// The names that its stars have given a table's name to.
    pub qualified: Vec<Name>,
    /// The strongest aggregation since this was last cleared.
    pub aggregation: Aggregation,
    pub has_window: bool,
    /// It calls `sum` or another function that is an aggregate in every engine.
    pub summarizes: bool,
    /// HAVING or QUALIFY is being resolved.
    pub filters_groups: bool,
    /// What decides the rows that functions such as `unnest` in the select list make.
    pub generated_rows: Deps,
    /// Such a function has been called since this was last cleared.
    pub makes_rows: bool,
    /// How many items of the select list, from the first on, a key counts through.
    pub counted_items: usize,
    /// The columns that the last such function spreads into, if it is a whole item.
    pub generated_columns: Option<Relation>,
    /// Present while an item is resolved that may hold `COLUMNS(…)`.
    pub expansion: Option<Expansion>,
    /// Present while a PIVOT, an UNPIVOT or the ORDER BY of a set operation notes what it names.
    pub names_read: Option<Vec<Name>>,
    /// Present while unknown names may yet turn out to be items of the select list.
    pub deferred: Option<Vec<(Vec<Ident>, Step)>>,
}

impl Block<'_> {
    pub fn span(&self) -> Span {
        Span { start: self.anchor, end: self.anchor + 1 }
    }
}
