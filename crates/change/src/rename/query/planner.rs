//! What one query is asked to become, and what is known of its tokens and names.

use lineage_core::{Dialect, Role, Span, Subtype};
use lineage_sql::{Lexeme, Name, Namer, Naming, OutputColumn, Resolution, Star, case_matters};
use rustc_hash::FxHashSet;

use crate::new_name::NewName;
use crate::shape::Path;

/// What is to become of the names of the query's own columns.
#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Intent {
    /// This one is renamed, and the others stay.
    Define(Path),
    Keep,
    /// Those that only pass a renamed column on take its name.
    Follow,
    /// Nothing reads them by name.
    Ignore,
}

pub(crate) struct Query<'a> {
    pub sql: &'a str,
    pub dialect: Dialect,
    pub old: &'a Name,
    pub new: &'a NewName,
    pub intent: Intent,
    pub before: &'a (Resolution, Naming),
    /// The paths that are renamed in the table of a key, under their old names.
    pub renamed_in: &'a dyn Fn(usize) -> &'a [Path],
    /// Whether someone wrote the SQL at an offset, or it was made from settings.
    pub is_written: &'a dyn Fn(u32) -> bool,
    /// It is absent where each name in the SQL can be edited by itself.
    pub generated: Option<&'a dyn Fn(u32) -> Option<Generated>>,
    /// Whether a star's columns can be written out, without losing those that a template may add.
    pub may_write_out: &'a dyn Fn(&Star) -> bool,
    /// Resolves a text over the renamed tables.
    pub resolve: &'a dyn Fn(&str) -> (Resolution, Naming),
}

/// A name that a template makes. It cannot be given an alias, and all its copies change together.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Generated {
    /// It is a renamed column's, as the warehouse lists it.
    Listed,
    /// It is the string at this place.
    String(lineage_template::Source, u32),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct SqlEdit {
    pub span: Span,
    pub text: String,
    /// It changes one name, and no star or clause.
    pub is_of_a_name: bool,
}

#[derive(Default)]
pub(crate) struct Plan {
    pub edits: Vec<SqlEdit>,
    /// Its columns and fields that take the new name, under the old.
    pub renamed: Vec<Path>,
    /// What the edits do not settle.
    pub doubts: Vec<Doubt>,
    /// It was to follow, and cannot.
    pub keeps_names: bool,
}

#[derive(Clone)]
pub(crate) struct Doubt {
    /// In the query as it was.
    pub span: Span,
    pub message: String,
    /// The new name is to blame, and another would do.
    pub is_clash: bool,
}

pub(super) struct Planner<'a, 'q> {
    pub(super) query: &'a Query<'q>,
    pub(super) resolution: &'a Resolution,
    pub(super) naming: &'a Naming,
    pub(super) tokens: Vec<Lexeme>,
    /// As the warehouse stores it.
    pub(super) new: Name,
    /// The offsets of the items whose names something in the query uses.
    pub(super) used: FxHashSet<u32>,
    /// Those of the items whose names may end up in data.
    pub(super) exposed: FxHashSet<u32>,
    pub(super) unaliased: FxHashSet<u32>,
}

impl Query<'_> {
    pub(super) fn is_renamed(&self, key: usize, path: &[Name]) -> bool {
        let is_it = |it: &Path| it == path && it[0].matches(&path[0], case_matters(self.dialect));
        (self.renamed_in)(key).iter().any(is_it)
    }
}

impl Planner<'_, '_> {
    pub(super) fn is_renamed_column(&self, namer: &Namer) -> bool {
        let Namer::Column { table, path } = namer else { return false };
        self.resolution.tables[*table].key.is_some_and(|key| self.query.is_renamed(key, path))
    }

    pub(super) fn is_old(&self, name: &Name) -> bool {
        name == self.query.old
    }

    pub(super) fn is_new(&self, name: &Name) -> bool {
        name.matches(&self.new, case_matters(self.query.dialect))
    }

    /// Whether an output is nothing but a copy of renamed columns.
    pub(super) fn only_passes_on(&self, path: &[Name]) -> bool {
        let top = self.resolution.output.as_ref().map_or(&[][..], |it| &it.columns);
        let column = path.iter().try_fold((None::<&OutputColumn>, top), |(_, among), name| {
            among.iter().find(|it| it.name == *name).map(|it| (Some(it), &it.fields[..]))
        });
        let is_copy = |it: &lineage_sql::Use| {
            (it.role, it.subtype) == (Role::Direct, Some(Subtype::Identity))
                && self
                    .is_renamed_column(&Namer::Column { table: it.table, path: it.path.to_vec() })
        };
        column
            .and_then(|(it, _)| it)
            .is_some_and(|it| !it.uses.is_empty() && it.uses.iter().all(is_copy))
    }

    pub(super) fn generated(&self, offset: u32) -> Option<Generated> {
        let is_quoted = self.query.sql.get(offset as usize..)?.starts_with(['"', '`', '\'']);
        self.query.generated?(offset + u32::from(is_quoted))
    }

    /// The number of the token that starts at an offset.
    pub(super) fn token_at(&self, offset: u32) -> Option<usize> {
        self.tokens.binary_search_by_key(&offset, |it| it.span.start).ok()
    }

    /// Empty beyond either end.
    pub(super) fn text(&self, token: usize) -> &str {
        self.tokens.get(token).map_or("", |it| it.span.of(self.query.sql))
    }

    pub(super) fn is(&self, token: usize, words: &[&str]) -> bool {
        words.iter().any(|word| self.text(token).eq_ignore_ascii_case(word))
    }

    /// In the case that the query writes its own in.
    pub(super) fn keyword(&self, word: &str) -> String {
        let mut selects = (0..self.tokens.len()).filter(|&it| self.is(it, &["select"]));
        match selects.next_back().map(|it| self.text(it)) {
            Some("SELECT") => word.to_uppercase(),
            _ => word.into(),
        }
    }

    /// The token that closes the bracket at `open`.
    pub(super) fn closer(&self, open: usize) -> Option<usize> {
        lineage_engine::closer(&self.tokens, self.query.sql, open)
    }
}
