use std::path::PathBuf;

use lineage_analysis::AnalysisError;
use lineage_core::LoadError;
use lineage_graph::QueryError;

#[derive(Debug, thiserror::Error)]
pub enum ChangeError {
    #[error(transparent)]
    Query(#[from] QueryError),
    #[error(transparent)]
    Load(#[from] LoadError),
    #[error(transparent)]
    Logs(#[from] AnalysisError),
    #[error(
        "`{selector}` selects no model, source, seed, snapshot or table. \
         For any other node, trace what is downstream with `lineage -m NAME+`"
    )]
    NoTable { selector: String },
    #[error("no model belongs to `{owner}`. {known}")]
    NoOwner { owner: String, known: String },
    #[error("say which column to {verb} with -c")]
    NoColumn { verb: &'static str },
    #[error("`rename` takes one column, but the selection matches {}; narrow -m or -c", .found.join(", "))]
    SeveralColumns { found: Vec<String> },
    #[error("`{name}` cannot be a column's name: {reason}")]
    BadName { name: String, reason: &'static str },
    #[error("`{text}` is not a type; write it as the warehouse does, such as 'numeric(12, 2)'")]
    BadType { text: String },
    #[error("{engine} has no type `{name}`{hint}. For a user-defined type, include its schema")]
    UnknownType { engine: &'static str, name: String, hint: String },
    #[error(
        "`{name}` is a JSON key, not a column that SQL defines. `lineage impact` lists what reads \
         it"
    )]
    NotAColumn { name: String },
    #[error(
        "--rows cannot read `{text}`. It takes `column = value` and `column in (value, …)`, \
         joined by AND or OR, with up to 1,000 combinations of values. A value is a string in \
         single quotes, a number, true or false"
    )]
    BadPredicate { text: String },
    #[error("`{holder}` already has `{name}`; choose another name")]
    Collision { holder: String, name: String },
    #[error("`{name}` would not work in {place}: {reason}. {remedy}")]
    Clash { name: String, place: String, reason: String, remedy: &'static str },
    #[error(
        "{path} has changed since it was {since}, so nothing was edited. {remedy}, and try again"
    )]
    Outdated { path: PathBuf, since: &'static str, remedy: &'static str },
    #[error(
        "cannot find {file} of the project `{project}`. Name the project's folder with --project-dir"
    )]
    NoFiles { project: String, file: String },
    #[error(transparent)]
    Dbt(#[from] lineage_dbt::DbtError),
    #[error(
        "the two sides are for different warehouses, {before} and {after}, so their \
             SQL cannot be compared. Compile both for the same one"
    )]
    OtherWarehouse { before: lineage_core::Dialect, after: lineage_core::Dialect },
    #[error(
        "{side} has no dbt project or SQL. Give a dbt target folder, or the number of \
             a snapshot that has one"
    )]
    NoModels { side: String },
    #[error(
        "there is no catalog to say which columns the tables have now. Run `dbt docs generate` \
         against them (on dbt v2, `dbt compile --write-catalog`), or give production's artifacts \
         as BEFORE"
    )]
    NoCatalog,
    #[error(
        "`migrate` cannot write DDL for {0}; it supports BigQuery, Snowflake, PostgreSQL, \
             Redshift, Databricks and DuckDB"
    )]
    NoDdl(lineage_core::Dialect),
    #[error(
        "`rollback` cannot write SQL for {0}; leave out --blue to list what to keep and what to \
         restore"
    )]
    NoRollback(&'static str),
    #[error(
        "--preview would replace {table} itself; name a schema that holds none of the project's tables"
    )]
    PreviewInPlace { table: String },
    #[error(
        "blue and green are both `{name}`. Name production with --blue, and the \
             database that the run built in with --green"
    )]
    OneDatabase { name: String },
    #[error(
        "psql and pg_dump would not read `{name}` as a database name. Choose other databases with \
        --blue and --green"
    )]
    BadDatabase { name: String },
    #[error("psql cannot copy {name:?}, whose name has a control character. Give it another alias")]
    BadTable { name: String },
}
