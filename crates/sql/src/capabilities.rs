//! Everything in which the dialects differ. Each file in `dialects` gives every field a value.
//!
//! No field has a default, so the compiler lists what a new dialect must decide. A list of names
//! is a string with spaces between them.

use std::borrow::Cow;

use lineage_core::{Dialect, Span, TableName};
use sqlparser::ast::{Expr, Ident};

use crate::Name;
use crate::built_ins::BuiltIns;
use crate::function_kinds::{Generators, Special, Strings};
use crate::syntax::grammar::Grammar;
use crate::syntax::rewrite::stream::Stream;
use crate::syntax::token::Tok;
use crate::typing::Typing;

pub(crate) struct Capabilities {
    pub id: Dialect,
    pub lexing: Lexing,
    pub grammar: Grammar,
    /// Applies one of the dialect's own rewrites to the tokens ahead, and says whether it did.
    pub rewrite: fn(&mut Stream) -> bool,
    pub statements: Statements,
    pub names: Names,
    pub joins: Joins,
    pub columns: ColumnNames,
    pub functions: Functions,
    pub typing: Typing,
}

pub(crate) struct Lexing {
    /// The words that are keywords here and names in some other dialect. `syntax/keywords.rs` has
    /// the candidates, among them the phrases USING_SAMPLE and WITH_OFFSET.
    pub keywords: &'static str,
    /// A script may have psql's commands, such as `\set x 1`.
    pub client_commands: bool,
    pub unquoted_paths: UnquotedPaths,
}

/// The names of tables that need no quotes, although they have signs in them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum UnquotedPaths {
    None,
    /// `my-project.d.events_*`
    Dashed,
    /// `@stage/a/b.csv`
    Stages,
}

pub(crate) struct Statements {
    /// Puts semicolons where statements end without them. It is given the script, and the part of
    /// that which the tokens are from.
    pub divide: fn(Vec<Tok>, &str, Span) -> Vec<Tok>,
    /// Spells one of the dialect's own statements as others that have the same lineage.
    pub plainer: Plainer,
    pub blocks: Blocks,
    /// `DROP COLUMN a, b` drops both.
    pub alter_shares_verb: bool,
    /// `USE x` chooses a database, not a schema.
    pub use_names_database: bool,
    /// `CREATE SCHEMA x` also makes that the current one.
    pub create_also_uses: bool,
    /// An INSERT with no list of columns may leave the last ones to their defaults.
    pub insert_may_be_short: bool,
    pub variables: Variables,
    pub files: Files,
    /// In `CREATE FUNCTION f() AS 'x'`, the string is code and not the function's value.
    pub bodies_are_strings: bool,
    /// A function in another language, such as Python, can read tables.
    pub foreign_code_reads: bool,
    pub local_functions: LocalFunctions,
    pub names_within: NamesWithin,
}

type Plainer = fn(&[Tok]) -> Option<Vec<Vec<Tok>>>;

/// How procedural code is laid out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Blocks {
    /// Each declaration starts with DECLARE.
    Standard,
    /// One DECLARE covers all up to BEGIN, and `SELECT … INTO a` sets a variable.
    Declaring,
    /// A routine lasts until GO.
    Batches,
}

/// How a script gives a variable its value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Variables {
    /// It takes `SET VARIABLE x = 1`, because a plain SET changes a setting.
    SetVariable,
    /// It takes `SET x = 1`.
    Set,
    /// Likewise, and one DECLARE covers several statements, as in `DECLARE x INT; y INT;`.
    SetOrDeclareBlock,
}

/// How a query reads a file as a table.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Files {
    None,
    /// It calls `read_csv('a.csv')`, and `COPY t TO 'a.csv'` makes such a table.
    AsTables,
    /// It calls `read_files('/a')`, or names a format and a path, as in ``csv.`/a` ``.
    ByFormat,
}

/// How long a function that is not stored lasts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum LocalFunctions {
    /// A later job may call it.
    Session,
    Job,
    /// It comes before one query, as in `WITH FUNCTION f() … SELECT f()`.
    Inline,
}

/// Where the body of a view or a routine looks for a table whose name is not whole.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum NamesWithin {
    Session,
    /// `s.t` is in the object's own database. A bare name goes by the session.
    Database,
    /// A view looks in its own schema first. A routine goes by the session.
    SchemaOfView,
    /// `CREATE VIEW mart.v AS SELECT * FROM trips` reads `mart.trips`, whichever schema is in use.
    SchemaOnly,
}

pub(crate) struct Names {
    /// Two stored names that differ only in letter case are different columns.
    pub case_matters: bool,
    /// Whether a name in this clause may mean an item of the select list.
    pub aliases_in: fn(Clause) -> Aliases,
    /// An alias hides a column of its name in every clause, even before it is defined.
    pub aliases_reach_everywhere: bool,
    /// `SELECT sum(x) AS x … ORDER BY sum(x)` sums the column, not the alias.
    pub aggregates_prefer_columns: bool,
    /// In HAVING and QUALIFY, an aggregate may take an alias, or be reached through one that does.
    pub filters_aggregate_aliases: bool,
    /// `SELECT x + 1 AS x` cannot take `x` from an outer query, nor can a subquery in HAVING take
    /// an alias.
    pub aliases_stay_in_query: bool,
    /// `SELECT a AS x, (SELECT x)` is allowed.
    pub subqueries_see_earlier_items: bool,
    /// `SELECT a.id FROM a, b GROUP BY id` is not ambiguous.
    pub select_settles_ambiguity: bool,
    /// GROUP BY a table's primary key covers its other columns.
    pub groups_by_primary_key: bool,
    /// RENAME of a column that is not there does nothing, and a CTE may list too many names.
    pub ignores_spare_names: bool,
    /// EXCEPT, REPLACE and COLUMNS may match no column.
    pub stars_ignore_missing: bool,
    /// A CTE may read itself only under WITH RECURSIVE.
    pub recursion_needs_keyword: bool,
    pub row_values: RowValues,
    /// In `a.b`, `a` may be a column. Otherwise a field is spelled `(a).b` or `a:b`.
    pub paths_start_at_columns: bool,
    /// Objects and arrays are semi-structured data, such as VARIANT, so a path stops at the column.
    pub nested_data_is_untyped: bool,
    /// UNION, CASE and CAST pair the fields of structs by name, not by position.
    pub structs_pair_by_name: bool,
    /// The subscript of a struct's first field.
    pub first_field: usize,
    /// `$1` is the first column, not a function's first parameter.
    pub dollars_are_columns: bool,
    /// `SELECT current_date FROM t` is the column, if `t` has one of that name.
    pub columns_hide_keywords: bool,
    /// The names that every table answers to. `a*` stands for all that start with `a`.
    pub pseudo_columns: &'static str,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Clause {
    Select,
    Where,
    GroupBy,
    /// A key that is only a name, as in `GROUP BY x`.
    GroupByName,
    Having,
    Qualify,
    /// A key that is more than a name. In `ORDER BY x`, an alias comes first in every dialect.
    OrderBy,
}

/// Whether a name may mean an item of the select list, and whether a column comes first.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Aliases {
    #[default]
    Hidden,
    AfterColumns,
    AfterGroupedColumns,
    BeforeColumns,
}

/// Whether `SELECT t FROM t` gives the whole row, and whether a column `t` comes first.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum RowValues {
    None,
    AfterColumns,
    BeforeColumns,
}

pub(crate) struct Joins {
    /// `FROM a, b JOIN c USING (k)` joins `c` to both, not to `b` alone.
    pub comma_binds_like_join: bool,
    /// A subquery in FROM sees the tables before it without LATERAL.
    pub subqueries_are_lateral: bool,
    /// `FROM t, t.items AS item` unnests the array.
    pub paths_unnest: bool,
    /// `SELECT a.x + 1 AS y FROM a JOIN b ON y = b.id` is allowed.
    pub see_aliases: bool,
    /// A NATURAL JOIN with no column in common is an error.
    pub natural_needs_a_column: bool,
    pub using_key: UsingKey,
    /// A name that both sides have means the left one's, and `*` calls the other `b.x`.
    pub qualifies_repeats: bool,
}

/// Where `*` lists the `k` of `USING (k)`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum UsingKey {
    First,
    /// It comes first in `t.*` too, and a side that has two of that name gives its first.
    FirstEverywhere,
    /// It comes first, and there is no `t.k` any more.
    FirstAndOnly,
    /// It stays where the left table has it.
    InPlace,
}

/// Gives the text of the select item around an offset.
pub(crate) type ItemText<'a> = &'a dyn Fn(u32) -> &'a str;

/// What the engine calls a column that the SQL does not name, or names twice.
pub(crate) struct ColumnNames {
    /// The name of an item such as `a + 1`. It is empty where the engine numbers such items.
    pub expression: fn(&Expr, ItemText) -> Ident,
    /// The name of a numbered item, from its position and the count of those before it.
    pub numbered: fn(usize, usize) -> String,
    /// The name of the column of VALUES at this position, from 0.
    pub values: fn(usize) -> String,
    /// The name of a struct's anonymous field at this position, from 0.
    pub field: fn(usize) -> String,
    /// A subquery's second `x` is called `x_1`.
    pub numbers_repeats: bool,
    /// The name that PIVOT makes of a value, where it is not just the value's text.
    pub pivot_value: fn(&Expr) -> Option<String>,
    pub pivot_order: PivotOrder,
}

/// How PIVOT names the column for `sum(x) AS total` and the value `a`, and UNPIVOT's order.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum PivotOrder {
    /// It is `a_total`, and UNPIVOT gives the name before the values.
    ValueFirst,
    /// Likewise, but it is only `a` if there is one aggregate.
    ValueFirstOrAlone,
    /// It is `total_a`, and UNPIVOT gives the name after the values.
    AggregateFirst,
}

/// Names are in lower case.
pub(crate) struct Functions {
    pub built_ins: BuiltIns,
    /// Whether a name is built in although it is not listed as it stands.
    pub is_also_built_in: fn(&BuiltIns, &str) -> bool,
    /// The functions that need no parentheses.
    pub bare: &'static str,
    /// The aggregates that hide their values, apart from those that every dialect has.
    pub counts: &'static str,
    pub hashes: &'static str,
    /// How a call with so many arguments differs from the rules in `function_kinds.rs`.
    pub special: fn(&str, usize) -> Option<Special>,
    /// What a built-in function does with its strings, if they are more than values.
    pub strings: fn(&str) -> Option<Strings>,
    /// The columns of a table function that makes them all from its arguments. `#` marks a position.
    pub table_columns: fn(&str) -> Option<&str>,
    pub generators: Generators,
    /// UNNEST of an array of structs gives a column for each field.
    pub unnest_spreads_structs: bool,
    /// `x.lower()` is `lower(x)`.
    pub chains_calls: bool,
    /// `CALL f()` may run a built-in table function.
    pub call_runs_functions: bool,
    /// `count(t.*)` leaves out rows with a null in any column.
    pub counts_whole_rows: bool,
    /// `reduce` with no first value starts from the first element.
    pub folds_from_first: bool,
}

impl Capabilities {
    pub fn stored_name<'a>(&self, typed: &'a str, quoted: bool) -> Cow<'a, str> {
        if quoted && self.names.case_matters { typed.into() } else { self.id.folded(typed) }
    }

    pub fn name(&self, ident: &Ident) -> Name {
        Name::new(&self.stored_name(&ident.value, ident.quote_style.is_some()))
    }

    /// A name that the engine gives, such as FLATTEN's `value`.
    pub fn builtin_name(&self, name: &str) -> Name {
        Name::new(&self.stored_name(name, false))
    }

    pub fn table_name(&self, parts: &[Ident]) -> TableName {
        TableName::new(parts.iter().map(|it| self.stored_name(&it.value, it.quote_style.is_some())))
    }

    pub fn is_pseudo_column(&self, name: &str) -> bool {
        self.names.pseudo_columns.split(' ').any(|own| match own.strip_suffix('*') {
            Some(start) => name.get(..start.len()).is_some_and(|it| it.eq_ignore_ascii_case(start)),
            None => own.eq_ignore_ascii_case(name),
        })
    }

    /// `name` is in lower case, with dots between its parts.
    pub fn is_built_in(&self, name: &str) -> bool {
        let Functions { built_ins, is_also_built_in, .. } = &self.functions;
        is_also_built_in(built_ins, name) || built_ins.has(name)
    }
}
