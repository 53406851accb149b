//! The built-in functions that hide their arguments' values. Any other is taken to give them away,
//! and so is one with a schema, or one that this dialect lacks, since those are someone's own.

use lineage_core::Dialect::{self, *};
use lineage_core::Mask;

use super::call::Call;

pub(super) fn of(call: &Call, dialect: Dialect) -> Mask {
    match call.name.as_str() {
        _ if call.path.len() > 1 => Mask::Plain,
        "count" | "sum" | "avg" | "stddev" | "stddev_pop" | "stddev_samp" | "variance"
        | "var_pop" | "var_samp" | "corr" | "covar_pop" | "covar_samp" => Mask::Aggregated,
        "approx_count_distinct" if !matches!(dialect, Postgres | Redshift | Trino) => {
            Mask::Aggregated
        }
        "approx_distinct" if dialect == Trino => Mask::Aggregated,
        "countif" if matches!(dialect, BigQuery | DuckDb) => Mask::Aggregated,
        "count_if" if matches!(dialect, Snowflake | DuckDb | Databricks | Trino) => {
            Mask::Aggregated
        }
        name if hashes(dialect).contains(&name) => Mask::Hashed,
        _ => Mask::Plain,
    }
}

fn hashes(dialect: Dialect) -> &'static [&'static str] {
    match dialect {
        BigQuery => &["md5", "sha1", "sha256", "sha512", "farm_fingerprint"],
        Snowflake => &[
            "md5",
            "md5_hex",
            "md5_binary",
            "md5_number_lower64",
            "md5_number_upper64",
            "sha1",
            "sha1_hex",
            "sha1_binary",
            "sha2",
            "sha2_hex",
            "sha2_binary",
            "hash",
            "hash_agg",
        ],
        // The last two are pgcrypto's.
        Postgres => &["md5", "sha224", "sha256", "sha384", "sha512", "hashtext", "digest", "hmac"],
        Redshift => &[
            "md5",
            "sha",
            "sha1",
            "func_sha1",
            "sha2",
            "fnv_hash",
            "farmfingerprint64",
            "murmur3_32_hash",
        ],
        DuckDb => &["md5", "md5_number", "sha1", "sha256", "hash"],
        Databricks => &["md5", "sha", "sha1", "sha2", "hash", "xxhash64"],
        Trino => &[
            "md5",
            "sha1",
            "sha256",
            "sha512",
            "xxhash64",
            "murmur3",
            "hmac_md5",
            "hmac_sha1",
            "hmac_sha256",
            "hmac_sha512",
        ],
    }
}
