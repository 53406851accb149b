//! The functions that hide their arguments' values. Any other is taken to give them away.

use lineage_core::Mask;

pub(super) fn of(function: &str) -> Mask {
    match function {
        "md5" | "md5_hex" | "md5_binary" | "md5_number" | "md5_number_lower64"
        | "md5_number_upper64" | "sha" | "sha1" | "sha1_hex" | "sha1_binary" | "func_sha1"
        | "sha2" | "sha2_hex" | "sha2_binary" | "sha224" | "sha256" | "sha384" | "sha512"
        | "digest" | "hmac" | "hmac_md5" | "hmac_sha1" | "hmac_sha256" | "hmac_sha512"
        | "farm_fingerprint" | "farmfingerprint64" | "hash" | "hash_agg" | "hashtext"
        | "fnv_hash" | "xxhash64" | "murmur3" | "murmur3_32_hash" => Mask::Hashed,
        "count"
        | "countif"
        | "count_if"
        | "approx_count_distinct"
        | "approx_distinct"
        | "sum"
        | "avg"
        | "mean"
        | "stddev"
        | "stddev_pop"
        | "stddev_samp"
        | "variance"
        | "var_pop"
        | "var_samp"
        | "corr"
        | "covar_pop"
        | "covar_samp" => Mask::Aggregated,
        _ => Mask::Plain,
    }
}
