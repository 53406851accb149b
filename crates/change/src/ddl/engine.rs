//! What an engine's file must state.

use super::table_sql::Syntax;
use crate::migrate::rules::MigrationRules;
use crate::rollback::plan::RollbackRules;

pub(crate) struct Engine {
    pub syntax: &'static Syntax,
    /// Without these, `migrate` refuses the engine.
    pub migration: Option<&'static MigrationRules>,
    /// Without these, `rollback` prints no SQL for it.
    pub rollback: Option<RollbackRules>,
    /// dbt's adapter acts on `partition_by`.
    pub has_partitions: bool,
    /// What sentences call it.
    pub title: &'static str,
    /// The first word of each of its types, with those of common extensions.
    pub types: &'static str,
    pub strictness: Strictness,
    /// The most bytes of a name that it keeps, if it silently cuts the rest, and what to say then.
    pub longest_name: Option<(usize, &'static str)>,
    /// A label in `UNPIVOT (… IN (a AS 'a'))` is a string, and not a name.
    pub has_string_labels: bool,
    pub star_renaming: StarRenaming,
}

/// How a star can give a column another name without being written out.
pub(crate) enum StarRenaming {
    /// `* RENAME (a AS b)`
    Rename,
    /// `* EXCEPT (a), a AS b`
    Except,
    Impossible,
}

/// Where an engine refuses a value of another kind, rather than casting it. Each has those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Strictness {
    Loose,
    /// As in `lower(1)`.
    Arguments,
    /// Between a number and a text.
    Comparisons,
    /// As in `1 = '1'`.
    Literals,
}
