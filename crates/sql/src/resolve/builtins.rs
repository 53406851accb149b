//! What we know of the engines' functions. Any other is direct on all its arguments.

use lineage_core::Dialect::{self, *};

/// How a function's result depends on its arguments.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Behaviour {
    /// It is computed from all of them.
    Computes,
    /// Likewise, and it is an array of scalars.
    ComputesArray,
    /// It is one of its arguments, or is made of their elements, chosen without looking inside.
    PicksAny,
    /// It is its first argument, or some elements of it. Any others say which.
    PicksFirst,
    /// It is one of the first argument's values, chosen by comparing them whole.
    Compares,
    /// `lag(value, distance, default)`
    Shifts,
    /// The first argument chooses among the others.
    Chooses,
    /// `decode(x, match, result, …, default)`
    Decodes,
    /// An array of its arguments.
    Lists,
    /// An array of the first argument's values in a group.
    Collects,
    /// `element_at(array, index)` or `struct_extract(struct, 'name')`
    Extracts,
    /// A struct whose fields are named after its arguments.
    Struct,
    /// A struct whose fields have no names.
    Row,
    /// `named_struct('a', x, …)`
    NamedStruct,
    /// `struct_insert(s, a := x)`
    ExtendsStruct,
    /// Takes arrays and a lambda over their elements.
    Maps,
    Filters,
    Tests,
    Folds,
}

pub(super) fn behaviour(dialect: Dialect, name: &str, arguments: usize) -> Behaviour {
    use Behaviour::*;
    match name {
        "coalesce" | "ifnull" | "nvl" | "isnull" | "iferror" | "array_concat" | "array_cat"
        | "list_concat" | "list_cat" => PicksAny,
        "any_value" | "arbitrary" | "first" | "last" | "first_value" | "last_value"
        | "nth_value" | "min_by" | "max_by" | "arg_min" | "arg_max" | "argmin" | "argmax"
        | "array_concat_agg" | "array_reverse" | "list_reverse" | "array_slice" | "list_slice"
        | "slice" | "try"
            if arguments < 3 || !name.contains("min") && !name.contains("max") =>
        {
            PicksFirst
        }
        "min" | "max" if arguments == 1 => Compares,
        "nullif" | "mode" | "array_distinct" | "list_distinct" | "array_sort" | "list_sort"
        | "sort_array" => Compares,
        "lag" | "lead" => Shifts,
        "if" | "iff" | "iif" | "nvl2" => Chooses,
        "decode" if arguments > 2 => Decodes,
        "array" | "list_value" | "list_pack" | "array_value" => Lists,
        "array_agg" | "list" | "collect_list" | "collect_set" if dialect != Snowflake => Collects,
        "element_at" | "try_element_at" | "list_extract" | "list_element" | "array_extract"
        | "struct_extract" | "array_first" | "array_last"
            if dialect != DuckDb || name != "element_at" =>
        {
            Extracts
        }
        "struct" | "struct_pack" => Struct,
        "row" => Row,
        "named_struct" => NamedStruct,
        "struct_insert" | "struct_update" => ExtendsStruct,
        "transform" | "list_transform" | "array_transform" | "list_apply" | "array_apply"
        | "apply" | "zip_with" => Maps,
        "filter" | "list_filter" | "array_filter" => Filters,
        "exists" | "forall" | "any_match" | "all_match" | "none_match" => Tests,
        "aggregate" | "reduce" | "list_reduce" | "array_reduce" => Folds,

        "split"
        | "generate_array"
        | "generate_date_array"
        | "generate_timestamp_array"
        | "regexp_extract_all"
        | "json_query_array"
        | "json_extract_array"
        | "json_value_array"
        | "json_extract_string_array"
        | "json_keys"
        | "to_code_points"
        | "string_to_array"
        | "string_split"
        | "str_split"
        | "regexp_split_to_array"
        | "split_to_array"
        | "sequence"
        | "approx_quantiles"
        | "string_array"
        | "int64_array"
        | "float64_array"
        | "bool_array" => ComputesArray,
        "range" | "generate_series" if dialect == DuckDb => ComputesArray,
        _ => Computes,
    }
}

/// The position of an argument that is a word such as DAY, and not a column.
pub(super) fn keyword_argument(dialect: Dialect, name: &str, arguments: usize) -> Option<usize> {
    match (dialect, name) {
        (BigQuery, "date_diff" | "datetime_diff" | "time_diff" | "timestamp_diff") => Some(2),
        (BigQuery, "date_trunc" | "datetime_trunc" | "time_trunc" | "timestamp_trunc") => Some(1),
        (BigQuery | Snowflake, "last_day") | (Snowflake, "trunc" | "truncate") => Some(1),
        (BigQuery | Postgres | Trino, "normalize" | "normalize_and_casefold") => Some(1),
        (Snowflake, "date_trunc") | (Snowflake | Redshift, "date_part" | "pgdate_part") => Some(0),
        (
            Snowflake | Redshift | Databricks,
            "dateadd" | "datediff" | "date_add" | "date_diff" | "timeadd" | "timediff"
            | "timestampadd" | "timestampdiff",
        ) if arguments == 3 => Some(0),
        _ => None,
    }
}

/// An aggregate whose result depends on the order of its rows.
pub(super) fn follows_order(name: &str) -> bool {
    matches!(
        name,
        "array_agg"
            | "arrayagg"
            | "array_concat_agg"
            | "list"
            | "collect_list"
            | "string_agg"
            | "listagg"
            | "group_concat"
            | "json_agg"
            | "jsonb_agg"
            | "json_group_array"
            | "xmlagg"
            | "first"
            | "last"
            | "any_value"
            | "arbitrary"
    )
}

pub(super) fn is_aggregate(name: &str) -> bool {
    const PREFIXES: [&str; 7] =
        ["approx_", "regr_", "stddev", "covar_", "percentile", "quantile", "arg_m"];
    follows_order(name)
        || name.ends_with("_agg")
        || PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        || matches!(
            name,
            "count"
                | "count_star"
                | "countif"
                | "count_if"
                | "sum"
                | "sumif"
                | "fsum"
                | "kahan_sum"
                | "sumkahan"
                | "sem"
                | "wavg"
                | "weighted_avg"
                | "reservoir_quantile"
                | "kurtosis_pop"
                | "avg"
                | "mean"
                | "favg"
                | "min"
                | "max"
                | "min_by"
                | "max_by"
                | "argmin"
                | "argmax"
                | "median"
                | "mode"
                | "product"
                | "geomean"
                | "geometric_mean"
                | "variance"
                | "var_pop"
                | "var_samp"
                | "variance_pop"
                | "variance_samp"
                | "corr"
                | "mad"
                | "skew"
                | "skewness"
                | "kurtosis"
                | "entropy"
                | "histogram"
                | "bool_and"
                | "bool_or"
                | "every"
                | "logical_and"
                | "logical_or"
                | "bit_and"
                | "bit_or"
                | "bit_xor"
                | "collect_set"
                | "json_group_object"
                | "hll"
                | "checksum"
                | "try_sum"
                | "try_avg"
                | "ratio_to_report"
                | "grouping"
                | "grouping_id"
        )
}

/// Given rows or structs, it gives the same whatever their fields are called.
pub(super) fn ignores_names(name: &str) -> bool {
    matches!(name, "count" | "array_length" | "cardinality" | "size" | "len" | "hash" | "hash_agg")
}

/// What its arguments are called is part of its result.
pub(super) fn writes_argument_names(name: &str) -> bool {
    matches!(name, "xmlforest" | "xmlattributes" | "alias")
}
