//! The functions and procedures that each engine provides. Any other is someone's own, and may
//! read tables.
//!
//! The lists are in lower case. `pg_*` stands for every name that starts so, and `snowflake.*` for
//! all that is in a database or schema of that name.

use std::sync::OnceLock;

use lineage_core::Dialect::{self, *};
use rustc_hash::FxHashSet;

struct Names {
    whole: FxHashSet<&'static str>,
    prefixes: Vec<&'static str>,
}

impl Names {
    fn new(lists: &[&'static str]) -> Self {
        let lines = lists.iter().flat_map(|it| it.lines()).filter(|it| !it.starts_with('#'));
        let whole: FxHashSet<_> = lines.flat_map(str::split_whitespace).collect();
        let prefixes = whole.iter().filter_map(|it| it.strip_suffix('*')).collect();
        Self { whole, prefixes }
    }

    fn has(&self, name: &str) -> bool {
        let starts =
            |prefix: &&str| name.starts_with(prefix) && prefix.contains('.') == name.contains('.');
        self.whole.contains(name) || self.prefixes.iter().any(starts)
    }
}

macro_rules! names {
    ($($file:literal),+) => {{
        static NAMES: OnceLock<Names> = OnceLock::new();
        NAMES.get_or_init(|| Names::new(&[$(include_str!(concat!($file, ".txt"))),+]))
    }};
}

fn names(dialect: Dialect) -> &'static Names {
    match dialect {
        BigQuery => names!("bigquery"),
        Databricks => names!("common", "databricks"),
        DuckDb => names!("common", "duckdb"),
        Postgres => names!("common", "postgres", "postgres_extensions"),
        Redshift => names!("common", "postgres", "redshift"),
        Snowflake => names!("common", "snowflake"),
        Trino => names!("common", "trino"),
    }
}

/// `name` is in lower case, with dots between its parts.
pub fn is_built_in(name: &str, dialect: Dialect) -> bool {
    let names = names(dialect);
    let Some((first, rest)) = name.split_once('.') else {
        return dialect == BigQuery || names.has(name);
    };
    names.has(name)
        || match dialect {
            // The `x` of `x.upper()` is an argument.
            DuckDb => name.rsplit('.').next().is_some_and(|last| names.has(last)),
            Postgres if matches!(first, "public" | "extensions") => {
                names!("postgres_extensions").has(rest)
            }
            BigQuery => false,
            // The first part may be a database, as in `db.information_schema.query_history`.
            _ => rest.contains('.') && names.has(rest),
        }
}
