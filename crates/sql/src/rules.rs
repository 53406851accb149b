//! How the dialects differ in what a name means, as named capabilities.

use std::borrow::Cow;

use lineage_core::Dialect::{self, *};
use lineage_core::TableName;
use sqlparser::ast::Ident;

use crate::Name;

/// The name that the warehouse stores for one that was typed like this.
pub fn stored_name(dialect: Dialect, typed: &str, quoted: bool) -> Cow<'_, str> {
    if quoted && case_matters(dialect) { typed.into() } else { dialect.folded(typed) }
}

/// Whether two stored names that differ only in letter case are different columns.
pub fn case_matters(dialect: Dialect) -> bool {
    matches!(dialect, Snowflake | Postgres)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Clause {
    Select,
    Where,
    GroupBy,
    Having,
    Qualify,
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

/// Where the body of a view or a routine looks for a table whose name is not whole.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum NamesWithin {
    /// `s.t` is in the object's own database. A bare name goes by the session.
    Database,
    SchemaFirst,
    SchemaOnly,
}

#[derive(Clone, Copy)]
pub(crate) struct Rules(pub Dialect);

impl Rules {
    pub fn name(self, ident: &Ident) -> Name {
        Name::new(&stored_name(self.0, &ident.value, ident.quote_style.is_some()))
    }

    /// A name that the engine gives, such as FLATTEN's `value`.
    pub fn builtin_name(self, name: &str) -> Name {
        Name::new(&stored_name(self.0, name, false))
    }

    pub fn table_name<'a>(self, parts: impl IntoIterator<Item = &'a Ident>) -> TableName {
        let stored = |part: &'a Ident| stored_name(self.0, &part.value, part.quote_style.is_some());
        TableName::new(parts.into_iter().map(stored))
    }

    /// None where the session decides. In Snowflake, `CREATE VIEW mart.v AS SELECT * FROM trips`
    /// reads `mart.trips`, whichever schema is in use.
    pub fn names_within(self, is_view: bool) -> Option<NamesWithin> {
        match self.0 {
            Snowflake => Some(NamesWithin::SchemaOnly),
            DuckDb => is_view.then_some(NamesWithin::SchemaFirst),
            BigQuery | Postgres | Redshift => Some(NamesWithin::Database),
            Databricks | Trino => None,
        }
    }

    pub fn case_matters(self) -> bool {
        case_matters(self.0)
    }

    /// `bare` is for a name that is a whole item of the clause, as in `ORDER BY x`.
    pub fn aliases_in(self, clause: Clause, bare: bool) -> Aliases {
        match (clause, self.0) {
            (Clause::OrderBy, _) if bare => Aliases::BeforeColumns,
            (Clause::GroupBy, Postgres) if bare => Aliases::AfterColumns,
            (_, Postgres) | (Clause::Select, BigQuery | Trino) => Aliases::Hidden,
            (Clause::Where, BigQuery | Databricks | Trino) => Aliases::Hidden,
            (_, BigQuery) | (Clause::OrderBy, Snowflake | Databricks | Trino) => {
                Aliases::BeforeColumns
            }
            (_, Trino) => Aliases::Hidden,
            (Clause::Having, _) => Aliases::AfterGroupedColumns,
            _ => Aliases::AfterColumns,
        }
    }

    /// `SELECT sum(x) AS x … ORDER BY sum(x)` sums the column, where BigQuery would refuse.
    pub fn aliases_in_aggregate(self, around: Aliases) -> Aliases {
        if self.0 == BigQuery || around == Aliases::Hidden { around } else { Aliases::AfterColumns }
    }

    /// In HAVING and QUALIFY, an aggregate may take an alias, or be reached through one that does.
    pub fn filters_aggregate_aliases(self) -> bool {
        self.0 != DuckDb
    }

    /// `SELECT x + 1 AS x` cannot take `x` from an outer query, nor can a subquery in HAVING take
    /// an alias.
    pub fn aliases_stay_in_their_query(self) -> bool {
        self.0 == DuckDb
    }

    /// `count(t.*)` leaves out rows with a null in any column.
    pub fn counts_whole_rows(self) -> bool {
        self.0 == Snowflake
    }

    /// RENAME of a column that is not there does nothing, and a CTE may list too many names.
    pub fn ignores_spare_names(self) -> bool {
        self.0 == DuckDb
    }

    pub fn natural_join_needs_a_column(self) -> bool {
        self.0 == DuckDb
    }

    /// `SELECT a.id FROM a, b GROUP BY id`
    pub fn select_list_settles_ambiguity(self) -> bool {
        matches!(self.0, Snowflake | Redshift)
    }

    /// `SELECT a.x + 1 AS y FROM a JOIN b ON y = b.id`
    pub fn joins_see_aliases(self) -> bool {
        self.0 == Snowflake
    }

    /// `SELECT t FROM t` is the row, even if it has a column `t`.
    pub fn table_hides_column(self) -> bool {
        self.0 == BigQuery
    }

    pub fn tables_are_row_values(self) -> bool {
        matches!(self.0, BigQuery | Postgres | DuckDb)
    }

    /// `FROM t, t.items AS item`
    pub fn paths_unnest(self) -> bool {
        matches!(self.0, BigQuery | Redshift)
    }

    /// `FROM a, b JOIN c USING (k)` joins `c` to both, not to `b` alone.
    pub fn comma_binds_like_join(self) -> bool {
        matches!(self.0, BigQuery | Snowflake)
    }

    /// A subquery in FROM sees the tables before it without LATERAL.
    pub fn subqueries_are_lateral(self) -> bool {
        matches!(self.0, DuckDb | Snowflake)
    }

    /// `*` lists USING columns first, not in the left table's order.
    pub fn using_columns_lead(self) -> bool {
        self.0 != DuckDb
    }

    /// After `USING (k)` there is no `t.k`.
    pub fn using_hides_both_sides(self) -> bool {
        self.0 == Trino
    }

    pub fn recursion_needs_keyword(self) -> bool {
        self.0 != Snowflake
    }

    /// UNION, CASE and CAST pair the fields of structs by name, not by position.
    pub fn structs_pair_by_name(self) -> bool {
        matches!(self.0, DuckDb | Snowflake)
    }

    /// `a.b` on a column of unknown type is a field, not a path into semi-structured data.
    pub fn dots_reach_fields(self) -> bool {
        !matches!(self.0, Snowflake | Redshift)
    }

    /// A subquery's second `x` is called `x_1`.
    pub fn numbers_repeated_columns(self) -> bool {
        self.0 == DuckDb
    }

    /// `x.lower()` is `lower(x)`.
    pub fn chains_functions(self) -> bool {
        self.0 == DuckDb
    }

    /// In `a.b`, `a` may be a column. Postgres wants `(a).b`, and Snowflake `a:b`.
    pub fn paths_start_at_columns(self) -> bool {
        !matches!(self.0, Postgres | Snowflake)
    }

    /// A name that every table answers to.
    pub fn is_pseudo_column(self, name: &str) -> bool {
        let names = match self.0 {
            BigQuery => {
                "_table_suffix _partitiontime _partitiondate _file_name _change_type \
                 _change_timestamp"
            }
            Snowflake => {
                return name.get(..9).is_some_and(|start| start.eq_ignore_ascii_case("metadata$"));
            }
            Postgres => "ctid xmin xmax cmin cmax tableoid",
            Redshift => "oid $path $size",
            DuckDb => "rowid",
            Databricks => "_metadata _change_type _commit_version _commit_timestamp",
            Trino => "$path $file_size $file_modified_time $partition $bucket",
        };
        is_among(name, names)
    }

    /// `select current_date from t` is the column, if `t` has one of that name.
    pub fn columns_hide_keywords(self) -> bool {
        matches!(self.0, BigQuery | DuckDb | Databricks)
    }

    /// A function that needs no parentheses.
    pub fn is_bare_function(self, name: &str) -> bool {
        let own = match self.0 {
            BigQuery => return is_among(name, "current_datetime"),
            Snowflake => "current_database",
            Postgres => "system_user",
            Redshift => "user sysdate current_user_id",
            DuckDb => "user",
            Databricks => "user grouping__id",
            Trino => "current_path",
        };
        is_among(name, own)
            || is_among(
                name,
                "current_user session_user current_role current_schema current_catalog",
            )
    }
}

fn is_among(name: &str, names: &str) -> bool {
    names.split(' ').any(|other| other.eq_ignore_ascii_case(name))
}
