use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter, EnumString, IntoEnumIterator, IntoStaticStr, VariantNames};

use crate::system_tables::{is_postgres_catalog, is_redshift_log};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize, Display, EnumIter, EnumString, IntoStaticStr, VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", const_into_str)]
pub enum Dialect {
    BigQuery,
    Snowflake,
    Postgres,
    Redshift,
    DuckDb,
    Databricks,
    Trino,
    ClickHouse,
    TSql,
}

/// What the crates that parse no SQL need to know about a dialect. The resolver's own
/// capabilities are in the `dialects` folder of the `sql` crate.
pub struct DialectTraits {
    /// What its engine, and that engine's close relatives, are also called.
    other_names: &'static [&'static str],
    folding: Folding,
    /// Quotes do not preserve letter case, so the engine stores `"Orders"` as `orders`.
    pub folds_quoted_tables: bool,
    /// The quote around a name, and the character that escapes it there.
    quote: (char, char),
    /// One pair of quotes may hold a whole path, as in `` `project.dataset.t` ``.
    pub quotes_whole_paths: bool,
    pub strings: StringSyntax,
    /// What starts a comment to the end of the line, besides `--`.
    pub line_comment: Option<&'static str>,
    /// `/* a /* b */ c */` is one comment.
    pub nests_comments: bool,
    /// `@stage/a/b.csv` names files.
    pub has_stages: bool,
    /// A job can read only the database that it runs in.
    pub stays_in_database: bool,
    /// A catalog may have two tables whose names differ only in letter case.
    pub table_case_matters: bool,
    /// dbt quotes the names of tables unless a project says otherwise.
    pub is_quoted_by_dbt: bool,
    /// The query log lists the tables that a query reads through a view.
    pub logs_reads_of_views: bool,
    /// The query log lists the tables that a query reads through a function or procedure.
    pub logs_reads_of_routines: bool,
    /// Whether a database and schema, in lower case, belong to the engine.
    pub(crate) is_system_schema: fn(&str, &str) -> bool,
    /// Whether a table, in lower case, belongs to the engine wherever it seems to be. The flag
    /// says that the SQL gave it no schema.
    pub(crate) is_system_table: fn(&str, bool) -> bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum StringSyntax {
    /// A backslash escapes only in `E'a\n'`, and `$$a$$` is a string.
    Standard,
    /// A backslash always escapes, and `$$a$$` is a string.
    Escaped,
    /// A backslash escapes, and `"a"` and `'''a'''` are strings.
    TripleQuoted,
    /// A backslash escapes except in `r'a\'`, and `"a"` is a string.
    Raw,
}

/// What an engine does to a name that has no quotes.
enum Folding {
    None,
    Upper,
    Lower,
    AsciiLower,
}

static BIGQUERY: DialectTraits = DialectTraits {
    other_names: &["googlesql"],
    folding: Folding::None,
    folds_quoted_tables: false,
    quote: ('`', '\\'),
    quotes_whole_paths: true,
    strings: StringSyntax::TripleQuoted,
    line_comment: Some("#"),
    nests_comments: false,
    has_stages: false,
    stays_in_database: false,
    table_case_matters: true,
    is_quoted_by_dbt: true,
    logs_reads_of_views: true,
    logs_reads_of_routines: true,
    is_system_schema: |_, _| false,
    is_system_table: |table, _| table.starts_with("__tables"),
};

static SNOWFLAKE: DialectTraits = DialectTraits {
    other_names: &[],
    folding: Folding::Upper,
    folds_quoted_tables: false,
    quote: ('"', '"'),
    quotes_whole_paths: false,
    strings: StringSyntax::Escaped,
    line_comment: Some("//"),
    nests_comments: false,
    has_stages: true,
    stays_in_database: false,
    table_case_matters: true,
    is_quoted_by_dbt: false,
    logs_reads_of_views: true,
    // Its manual does not promise the tables that a function reads.
    logs_reads_of_routines: false,
    is_system_schema: |db, schema| matches!((db, schema), ("snowflake", _) | ("", "account_usage")),
    is_system_table: |_, _| false,
};

static POSTGRES: DialectTraits = DialectTraits {
    other_names: &["postgresql", "alloydb", "greenplum", "timescaledb"],
    folding: Folding::AsciiLower,
    folds_quoted_tables: false,
    quote: ('"', '"'),
    quotes_whole_paths: false,
    strings: StringSyntax::Standard,
    line_comment: None,
    nests_comments: true,
    has_stages: false,
    stays_in_database: true,
    table_case_matters: true,
    is_quoted_by_dbt: true,
    logs_reads_of_views: false,
    logs_reads_of_routines: false,
    is_system_schema: |_, schema| schema.starts_with("pg_"),
    is_system_table: |table, _| is_postgres_catalog(table),
};

static REDSHIFT: DialectTraits = DialectTraits {
    other_names: &[],
    folding: Folding::Lower,
    folds_quoted_tables: false,
    quote: ('"', '"'),
    quotes_whole_paths: false,
    strings: StringSyntax::Escaped,
    line_comment: None,
    nests_comments: false,
    has_stages: false,
    stays_in_database: false,
    table_case_matters: false,
    is_quoted_by_dbt: true,
    logs_reads_of_views: false,
    logs_reads_of_routines: false,
    is_system_schema: |_, schema| schema.starts_with("pg_"),
    is_system_table: |table, is_bare| {
        is_postgres_catalog(table) || (is_bare && is_redshift_log(table))
    },
};

static DUCKDB: DialectTraits = DialectTraits {
    other_names: &["motherduck"],
    folding: Folding::None,
    folds_quoted_tables: false,
    quote: ('"', '"'),
    quotes_whole_paths: false,
    strings: StringSyntax::Standard,
    line_comment: None,
    nests_comments: true,
    has_stages: false,
    stays_in_database: false,
    table_case_matters: false,
    is_quoted_by_dbt: true,
    logs_reads_of_views: false,
    logs_reads_of_routines: false,
    is_system_schema: |db, schema| db == "system" || schema == "pg_catalog",
    is_system_table: |table, _| is_postgres_catalog(table),
};

static DATABRICKS: DialectTraits = DialectTraits {
    other_names: &["spark", "sparksql", "glue", "fabricspark"],
    folding: Folding::None,
    folds_quoted_tables: true,
    quote: ('`', '`'),
    quotes_whole_paths: false,
    strings: StringSyntax::Raw,
    line_comment: None,
    nests_comments: true,
    has_stages: false,
    stays_in_database: false,
    table_case_matters: false,
    is_quoted_by_dbt: true,
    logs_reads_of_views: false,
    logs_reads_of_routines: false,
    is_system_schema: |db, _| db == "system",
    is_system_table: |_, _| false,
};

static TRINO: DialectTraits = DialectTraits {
    other_names: &["presto", "athena", "starburst"],
    folding: Folding::Lower,
    folds_quoted_tables: true,
    quote: ('"', '"'),
    quotes_whole_paths: false,
    strings: StringSyntax::Standard,
    line_comment: None,
    nests_comments: false,
    has_stages: false,
    stays_in_database: false,
    table_case_matters: false,
    is_quoted_by_dbt: true,
    logs_reads_of_views: true,
    logs_reads_of_routines: true,
    is_system_schema: |db, _| db == "system",
    is_system_table: |_, _| false,
};

static CLICKHOUSE: DialectTraits = DialectTraits {
    other_names: &["chdb"],
    folding: Folding::None,
    folds_quoted_tables: false,
    quote: ('`', '\\'),
    quotes_whole_paths: false,
    strings: StringSyntax::Escaped,
    line_comment: Some("#"),
    nests_comments: true,
    has_stages: false,
    stays_in_database: false,
    table_case_matters: true,
    is_quoted_by_dbt: true,
    logs_reads_of_views: true,
    logs_reads_of_routines: true,
    is_system_schema: |_, schema| matches!(schema, "system" | "_table_function"),
    is_system_table: |_, _| false,
};

static TSQL: DialectTraits = DialectTraits {
    other_names: &["sqlserver", "mssql", "fabric", "synapse"],
    folding: Folding::None,
    folds_quoted_tables: false,
    quote: ('"', '"'),
    quotes_whole_paths: false,
    strings: StringSyntax::Standard,
    line_comment: None,
    nests_comments: true,
    has_stages: false,
    stays_in_database: false,
    table_case_matters: false,
    is_quoted_by_dbt: true,
    logs_reads_of_views: false,
    logs_reads_of_routines: false,
    is_system_schema: |db, schema| {
        matches!(db, "master" | "msdb" | "tempdb") || matches!(schema, "sys" | "queryinsights")
    },
    is_system_table: |table, _| {
        matches!(table, "sysobjects" | "syscolumns" | "sysindexes" | "systypes")
    },
};

/// Words that one of the dialects does not take for a column's name.
const RESERVED: &str = "all and any array as asc at between both by case cast check collate \
    column constraint create cross cube current current_date current_time current_timestamp \
    current_user default define desc distinct else end except exclude exists extract false fetch \
    following for foreign from full group grouping groups hash having if in inner intersect \
    interval into is join lateral leading left like limit lookup match merge minus natural new no \
    not null of offset on or order outer over partition pivot primary qualify range references \
    returning right rollup row rows sample select session_user set some start struct table then to \
    top trailing true union unique unnest unpivot user using values view when where window with";

impl Dialect {
    #[inline]
    pub fn traits(self) -> &'static DialectTraits {
        match self {
            Self::BigQuery => &BIGQUERY,
            Self::Snowflake => &SNOWFLAKE,
            Self::Postgres => &POSTGRES,
            Self::Redshift => &REDSHIFT,
            Self::DuckDb => &DUCKDB,
            Self::Databricks => &DATABRICKS,
            Self::Trino => &TRINO,
            Self::ClickHouse => &CLICKHOUSE,
            Self::TSql => &TSQL,
        }
    }

    /// Whether the name has only characters that need no quotes.
    pub fn is_word(name: &str) -> bool {
        name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
            && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
    }

    /// Whether every dialect takes it for a column's name without quotes.
    pub fn is_plain_name(name: &str) -> bool {
        Self::is_word(name) && !RESERVED.split(' ').any(|word| word.eq_ignore_ascii_case(name))
    }

    /// The name that the engine stores for one that was typed without quotes.
    pub fn folded(self, typed: &str) -> Cow<'_, str> {
        let has = |is_other_case: fn(char) -> bool| typed.chars().any(is_other_case);
        match self.traits().folding {
            Folding::Upper if has(char::is_lowercase) => typed.to_uppercase().into(),
            Folding::Lower if has(char::is_uppercase) => typed.to_lowercase().into(),
            Folding::AsciiLower => typed.to_ascii_lowercase().into(),
            Folding::None | Folding::Upper | Folding::Lower => typed.into(),
        }
    }

    /// Quotes a name for use in SQL, and escapes any quotes in it.
    pub fn quote(self, name: &str) -> String {
        let (quote, escape) = self.traits().quote;
        format!("{quote}{}{quote}", escaped(name, quote, escape))
    }

    /// The parts of a path that one name, without its quotes, stands for.
    pub fn parts_within(self, name: &str) -> impl Iterator<Item = &str> {
        let has_parts = self.traits().quotes_whole_paths;
        name.split(move |letter| has_parts && letter == '.')
    }

    /// The dialect that an engine speaks, by its own name or that of a close relative.
    pub fn from_engine(engine: &str) -> Option<Self> {
        let engine = engine.to_ascii_lowercase();
        let is_other_name = |it: &Self| it.traits().other_names.contains(&&*engine);
        engine.parse().ok().or_else(|| Self::iter().find(is_other_name))
    }
}

fn escaped(name: &str, quote: char, escape: char) -> String {
    let mark = |letter| (letter == quote || letter == escape).then_some(escape);
    name.chars().flat_map(|letter| mark(letter).into_iter().chain([letter])).collect()
}

#[cfg(test)]
mod tests {
    use super::Dialect::*;

    #[test]
    fn each_engine_folds_a_bare_name_in_its_own_way() {
        let folded = [Snowflake, Postgres, Redshift, BigQuery].map(|it| it.folded("ÉtéTotal"));
        assert_eq!(folded, ["ÉTÉTOTAL", "Ététotal", "ététotal", "ÉtéTotal"]);
    }

    #[test]
    fn each_engine_escapes_its_own_quote() {
        let quoted = [BigQuery, Databricks, Postgres].map(|it| it.quote(r#"a`\""#));
        assert_eq!(quoted, [r#"`a\`\\"`"#, r#"`a``\"`"#, r#""a`\""""#]);
    }

    #[test]
    fn a_name_is_the_engine_s_own_only_on_that_engine_and_in_that_position() {
        for (name, dialect, expected) in [
            ("SNOWFLAKE.ACCOUNT_USAGE.TABLES", Snowflake, true),
            ("snowflake.account_usage.tables", Trino, false),
            ("db.account_usage.v", Snowflake, false),
            ("system.access.audit", Databricks, true),
            ("db.system.v", Databricks, false),
            ("system.s.v", Postgres, false),
            ("db.public.pg_class", Postgres, true),
            ("db.public.pg_stat_statements", Postgres, true),
            ("db.public.pg_orders", Redshift, false),
            ("db.raw.pg_user", Snowflake, false),
            ("db.?.stl_query", Redshift, true),
            ("db.?.sys_users", Postgres, false),
            ("p.d.__TABLES__", BigQuery, true),
        ] {
            assert_eq!(
                crate::TableName::from_dotted(name).is_system_table(dialect),
                expected,
                "{name}"
            );
        }
    }
}
