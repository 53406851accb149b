use crate::words::word_enum;

word_enum! {
    Dialect {
        BigQuery = "bigquery",
        Snowflake = "snowflake",
        Postgres = "postgres",
        Redshift = "redshift",
        DuckDb = "duckdb",
        Databricks = "databricks",
        Trino = "trino",
    }
}

impl Dialect {
    /// A name as SQL, whatever is in it.
    pub fn quote(self, name: &str) -> String {
        match self {
            Self::BigQuery => format!("`{}`", name.replace('\\', "\\\\").replace('`', "\\`")),
            Self::Databricks => format!("`{}`", name.replace('`', "``")),
            _ => format!("\"{}\"", name.replace('"', "\"\"")),
        }
    }

    /// The dialect that an engine speaks, by its own name or that of a close relative.
    pub fn of_engine(engine: &str) -> Option<Self> {
        match engine.to_ascii_lowercase().as_str() {
            "googlesql" => Some(Self::BigQuery),
            "postgresql" | "alloydb" | "greenplum" | "timescaledb" => Some(Self::Postgres),
            "motherduck" => Some(Self::DuckDb),
            "spark" | "sparksql" | "glue" | "fabricspark" => Some(Self::Databricks),
            "presto" | "athena" | "starburst" => Some(Self::Trino),
            other => other.parse().ok(),
        }
    }
}
