//! What is known of the engines' functions. Any other is direct on all its arguments.

use std::sync::LazyLock;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::name::is_among;
use Behaviour::*;

/// How a function's result depends on its arguments.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Behaviour {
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
    /// `multiIf(condition, result, …, default)`
    Cases,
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

/// How one dialect's function differs from the rules in this file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Special {
    Behaves(Behaviour),
    Aggregates,
    /// It aggregates the rows for which its last argument holds.
    AggregatesIf,
    /// The argument at this position is a word such as DAY, and not a column.
    Word(usize),
    /// It picks columns by a pattern, as `COLUMNS('a.*')` does.
    Columns,
    /// It runs the SQL in a string.
    RunsSql,
    /// Its string is the name of a variable.
    Variable,
    /// Its string is the name of a column.
    Identifier,
    /// `GROUP BY window(ts, '1 hour')` makes a column `window`.
    TimeWindow,
}

/// What a built-in function does with its strings.
pub(crate) enum Strings {
    /// The first is the name of a table or a column, which the resolver follows.
    Name,
    /// They are SQL, or name tables.
    Sql,
    /// It reads tables that they do not name.
    Wider,
}

/// The functions that make rows in a select list too.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Generators {
    None,
    /// Any table function does. In FROM, `generate_series(1, 3) AS n` calls its one column `n`.
    SetReturning,
    /// `unnest` does, and it also spreads a struct into columns.
    Unnest,
    /// Hive's `explode`, `inline` and `stack` do, and may give several columns.
    Explode,
    /// Only `arrayJoin` does.
    ArrayJoin,
}

const BEHAVIOURS: &[(Behaviour, &str)] = &[
    (PicksAny, "coalesce ifnull nvl isnull iferror array_concat array_cat list_concat list_cat"),
    (
        PicksFirst,
        "any_value arbitrary first last first_value last_value nth_value min_by max_by arg_min \
         arg_max argmin argmax array_concat_agg array_reverse list_reverse array_slice list_slice \
         slice try",
    ),
    (Compares, "min max nullif mode array_distinct list_distinct array_sort list_sort sort_array"),
    (Shifts, "lag lead"),
    (Chooses, "if iff iif nvl2"),
    (Decodes, "decode"),
    (Lists, "array list_value list_pack array_value"),
    (Collects, "array_agg list collect_list collect_set"),
    (
        Extracts,
        "element_at try_element_at list_extract list_element array_extract struct_extract \
         array_first array_last",
    ),
    (Struct, "struct struct_pack"),
    (Row, "row"),
    (NamedStruct, "named_struct"),
    (ExtendsStruct, "struct_insert struct_update"),
    (Maps, "transform list_transform array_transform list_apply array_apply apply zip_with"),
    (Filters, "filter list_filter array_filter"),
    (Tests, "exists forall any_match all_match none_match"),
    (Folds, "aggregate reduce list_reduce array_reduce"),
    (
        ComputesArray,
        "split generate_array generate_date_array generate_timestamp_array regexp_extract_all \
         json_query_array json_extract_array json_value_array json_extract_string_array \
         json_keys to_code_points string_to_array string_split str_split regexp_split_to_array \
         split_to_array sequence approx_quantiles string_array int64_array float64_array \
         bool_array",
    ),
];

pub(crate) fn behaviour(special: Option<Special>, name: &str, arguments: usize) -> Behaviour {
    static BY_NAME: LazyLock<FxHashMap<&str, Behaviour>> = LazyLock::new(|| by_name(BEHAVIOURS));
    match (special, name) {
        (Some(Special::Behaves(own)), _) => own,
        // A further argument makes these give the n least or greatest.
        (_, "min_by" | "max_by" | "arg_min" | "arg_max" | "argmin" | "argmax") if arguments > 2 => {
            Computes
        }
        (_, "min" | "max") if arguments != 1 => Computes,
        (_, "decode") if arguments < 3 => Computes,
        _ => BY_NAME.get(name).copied().unwrap_or(Computes),
    }
}

/// An index of a table whose rows each list some names.
pub(crate) fn by_name<T: Copy>(rows: &[(T, &'static str)]) -> FxHashMap<&'static str, T> {
    rows.iter().flat_map(|&(row, names)| names.split(' ').map(move |it| (it, row))).collect()
}

/// The aggregates whose results depend on the order of their rows.
pub(crate) const FOLLOW_ORDER: &str = "array_agg arrayagg array_concat_agg list collect_list \
    string_agg listagg group_concat json_agg jsonb_agg json_group_array xmlagg first last \
    any_value arbitrary grouparray any anylast";
const OTHER_AGGREGATES: &str = "count count_star countif count_if sum sumif fsum kahan_sum \
    sumkahan sem wavg weighted_avg reservoir_quantile kurtosis_pop avg mean favg min max min_by \
    max_by argmin argmax median mode product geomean geometric_mean variance var_pop var_samp \
    variance_pop variance_samp corr mad skew skewness kurtosis entropy histogram bool_and \
    bool_or every logical_and logical_or bit_and bit_or bit_xor collect_set json_group_object \
    hll checksum try_sum try_avg ratio_to_report grouping grouping_id";

pub(crate) fn is_aggregate(name: &str) -> bool {
    const PREFIXES: [&str; 7] =
        ["approx_", "regr_", "stddev", "covar_", "percentile", "quantile", "arg_m"];
    static NAMES: LazyLock<FxHashSet<&str>> =
        LazyLock::new(|| FOLLOW_ORDER.split(' ').chain(OTHER_AGGREGATES.split(' ')).collect());
    NAMES.contains(name) || name.ends_with("_agg") || PREFIXES.iter().any(|it| name.starts_with(it))
}

/// The aggregates that hide their arguments' values in every dialect.
pub(crate) const SUMMARIES: &str = "count sum avg stddev stddev_pop stddev_samp variance var_pop \
    var_samp corr covar_pop covar_samp";

/// `dateadd(day, 1, d)` and its kin start with a word, where a dialect has them in that form.
pub(crate) fn date_arithmetic(name: &str, arguments: usize) -> Option<Special> {
    let names = "dateadd datediff date_add date_diff timeadd timediff timestampadd timestampdiff";
    (arguments == 3 && is_among(name, names)).then_some(Special::Word(0))
}

/// Given rows or structs, it gives the same whatever their fields are called.
pub(crate) fn ignores_names(name: &str) -> bool {
    matches!(name, "count" | "array_length" | "cardinality" | "size" | "len" | "hash" | "hash_agg")
}

/// What its arguments are called is part of its result.
pub(crate) fn writes_argument_names(name: &str) -> bool {
    matches!(name, "xmlforest" | "xmlattributes" | "alias")
}
