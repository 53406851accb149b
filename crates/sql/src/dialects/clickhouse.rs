//! ClickHouse, with the analyzer that has been its default since version 24.3.

use sqlparser::ast::{BinaryOperator, Expr, UnaryOperator};

use super::clickhouse_scripts;
use super::prelude::*;
use crate::default_names::printed;
use crate::name::is_among;
use crate::scalar::TypeName;
use crate::syntax::descend;

pub(super) static CLICKHOUSE: Capabilities = Capabilities {
    id: lineage_core::Dialect::ClickHouse,
    lexing: Lexing {
        keywords: "DIV PREWHERE QUALIFY REGEXP TOP",
        client_commands: false,
        unquoted_paths: UnquotedPaths::None,
    },
    grammar: Grammar {
        base: &sqlparser::dialect::ClickHouseDialect {},
        colon_paths: false,
        supports_lambda_functions: true,
        supports_left_associative_joins_without_parens: true,
        supports_struct_literal: false,
        supports_aliased_function_args: false,
        supports_select_wildcard_except: true,
        supports_from_first_select: true,
        supports_pipe_operator: false,
        supports_order_by_all: true,
        supports_empty_projections: false,
        supports_string_escape_constant: false,
        supports_outer_join_operator: false,
        supports_table_inheritance_markers: false,
        supports_insert_table_alias: false,
        supports_in_unparenthesized_expr: false,
        supports_cte_without_as: false,
        require_interval_qualifier: false,
    },
    rewrite: |it| it.clickhouse_clause() || it.clickhouse_expression(),
    statements: Statements {
        divide: super::clickhouse_scripts::divided,
        plainer: clickhouse_scripts::plainer,
        blocks: Blocks::Standard,
        alter_shares_verb: false,
        // A database is what others call a schema.
        use_names_database: false,
        create_also_uses: false,
        // A MATERIALIZED or ALIAS column takes no value.
        insert_may_be_short: true,
        variables: Variables::SetVariable,
        files: Files::None,
        bodies_are_strings: false,
        foreign_code_reads: false,
        local_functions: LocalFunctions::Session,
        names_within: NamesWithin::Session,
    },
    names: Names {
        case_matters: true,
        // These are the aliases that a subquery sees.
        aliases_in: |_| Aliases::AfterColumns,
        aliases_reach_everywhere: true,
        aggregates_prefer_columns: false,
        filters_aggregate_aliases: true,
        aliases_stay_in_query: false,
        subqueries_see_earlier_items: true,
        select_settles_ambiguity: false,
        groups_by_primary_key: false,
        ignores_spare_names: false,
        stars_ignore_missing: true,
        recursion_needs_keyword: true,
        row_values: RowValues::None,
        paths_start_at_columns: true,
        nested_data_is_untyped: false,
        structs_pair_by_name: false,
        first_field: 1,
        dollars_are_columns: false,
        columns_hide_keywords: true,
        pseudo_columns: "_part* _table _database _path _file _size _time _shard_num _sample_factor _block_* _row_exists \
            _topic _key _offset _timestamp* _raw_message _error inf nan",
    },
    joins: Joins {
        comma_binds_like_join: true,
        subqueries_are_lateral: false,
        paths_unnest: false,
        see_aliases: false,
        natural_needs_a_column: false,
        using_key: UsingKey::InPlace,
        qualifies_repeats: true,
    },
    columns: ColumnNames {
        expression: |expr, _| Ident::with_quote('`', column_name(expr)),
        numbered: |at, _| format!("c{}", at + 1),
        values: |at| format!("c{}", at + 1),
        field: |_| String::new(),
        numbers_repeats: false,
        pivot_value: |_| None,
        pivot_order: PivotOrder::ValueFirst,
    },
    functions: Functions {
        built_ins: BuiltIns::new(&[
            include_str!("common.txt"),
            include_str!("clickhouse.txt"),
            AGGREGATES,
        ]),
        is_also_built_in: |_, name| is_aggregate(name),
        bare: "current_user",
        counts: "uniq uniqexact uniqcombined uniqhll12 countif uniqif uniqexactif sumif avgif",
        hashes: "md5 halfmd5 sha1 sha224 sha256 sha512 siphash64 siphash128 cityhash64 xxhash32 xxhash64 farmhash64",
        special,
        strings: |name| match name {
            "remote" | "remotesecure" | "cluster" | "clusterallreplicas" | "merge"
            | "dictionary" | "executable" => Some(Strings::Wider),
            _ => (name.starts_with("dict") || name.starts_with("joinget")).then_some(Strings::Name),
        },
        table_columns: |name| match name {
            "numbers" | "numbers_mt" => Some("number"),
            "zeros" | "zeros_mt" => Some("zero"),
            _ => matches!(name, "generate_series" | "generateseries").then_some("generate_series"),
        },
        generators: Generators::ArrayJoin,
        unnest_spreads_structs: false,
        chains_calls: false,
        call_runs_functions: false,
        counts_whole_rows: false,
        folds_from_first: false,
    },
    typing: Typing {
        read: read_type,
        name: type_name,
        brackets: [("Array(", ")"), ("Map(", ")"), ("Tuple(", ")")],
        bare_decimal: BareDecimal::Sized(10, 0),
        bare_text: BareText::Unbounded,
        integer: Integer,
        fraction: |_| Some(Float(8)),
        has_byte_strings: false,
        adapting_literals: &[],
        calls_drop_sizes: false,
        arrow_keeps_type: false,
        concatenates_arrays: true,
        wider,
        // Each operator widens its integers, in ways that depend on their signs.
        arithmetic: |(.., usual)| usual.filter(|it| matches!(it, Float(8) | Date | Timestamp)),
        function: |call| match (call.rule, call.name) {
            (Rule::Count, "count" | "countif") | (Rule::Rank, _) => Some(Integer(8)),
            (Rule::Average | Rule::Mathematical, _) => Some(Float(8)),
            (_, "now") => Some(Timestamp),
            (Rule::Reshapes | Rule::Always(Text(_) | Date), _) => {
                call.first.and(call.usual()).or(Some(Date).filter(|_| call.name == "today"))
            }
            _ => None,
        },
    },
};

const AGGREGATES: &str = include_str!("clickhouse_aggregates.txt");
const COMBINATORS: [&str; 13] = [
    "if",
    "array",
    "map",
    "simplestate",
    "state",
    "merge",
    "foreach",
    "distinct",
    "ordefault",
    "ornull",
    "resample",
    "argmin",
    "argmax",
];

/// Any number of combinators may follow an aggregate's name, as in `sumArrayIf`.
fn is_aggregate(mut name: &str) -> bool {
    static PLAIN: BuiltIns = BuiltIns::new(&[AGGREGATES]);
    while !PLAIN.has(name) {
        let Some(shorter) = COMBINATORS.iter().find_map(|it| name.strip_suffix(it)) else {
            return false;
        };
        name = shorter;
    }
    true
}

fn special(name: &str, count: usize) -> Option<crate::function_kinds::Special> {
    Some(match name {
        "columns" => Columns,
        "multiif" => Behaves(Behaviour::Cases),
        "tuple" => Behaves(Behaviour::Row),
        "tupleelement" | "arrayelement" if count == 2 => Behaves(Behaviour::Extracts),
        "arraymap" if count > 1 => Behaves(Behaviour::Maps),
        "arrayfilter" => Behaves(Behaviour::Filters),
        "arrayconcat" | "assumenotnull" | "tonullable" => Behaves(Behaviour::PicksAny),
        "splitbychar" | "splitbystring" | "splitbyregexp" | "range" => {
            Behaves(Behaviour::ComputesArray)
        }
        // These take other arguments than their namesakes do elsewhere.
        "isnull" | "transform" | "exists" => Behaves(Behaviour::Computes),
        "dateadd" | "datesub" | "datediff" | "date_add" | "date_sub" | "date_diff"
        | "timestampadd" | "timestampsub" | "timestampdiff" | "timestamp_add"
        | "timestamp_diff"
            if count > 2 =>
        {
            Word(0)
        }
        _ if name.ends_with("if") && count > 1 && is_aggregate(name) => AggregatesIf,
        _ => return is_aggregate(name).then_some(Aggregates),
    })
}

/// An operator is called what its function is.
fn column_name(expr: &Expr) -> String {
    use BinaryOperator::*;
    let part = |it: &Expr| descend(|| column_name(it));
    match expr {
        Expr::CompoundIdentifier(path) if let Some(last) = path.last() => last.value.clone(),
        Expr::Identifier(name) => name.value.clone(),
        Expr::UnaryOp { op: UnaryOperator::Not, expr } => format!("not({})", part(expr)),
        Expr::BinaryOp { left, op, right } => {
            let names = [
                (Plus, "plus"),
                (Minus, "minus"),
                (Multiply, "multiply"),
                (Divide, "divide"),
                (Modulo, "modulo"),
                (Eq, "equals"),
                (NotEq, "notEquals"),
                (Lt, "less"),
                (Gt, "greater"),
                (LtEq, "lessOrEquals"),
                (GtEq, "greaterOrEquals"),
                (And, "and"),
                (Or, "or"),
                (StringConcat, "concat"),
            ];
            let name = names.iter().find(|it| it.0 == *op).map_or("", |it| it.1);
            format!("{name}({}, {})", part(left), part(right))
        }
        Expr::Function(call) => {
            let (name, text) = (
                call.name.to_string(),
                printed(expr, column_name, |name, all| {
                    (name == "count" && all == "*").then(|| "count()".into())
                }),
            );
            let is_standard = is_among(&name, "count sum avg min max coalesce lower upper");
            text.get(name.len()..).filter(|_| !is_standard).map_or(text.clone(), |rest| name + rest)
        }
        _ => printed(expr, column_name, |_, _| None),
    }
}

fn read_type(ty: TypeName) -> Option<Scalar> {
    Some(match ty.name {
        "int8" => Integer(1),
        "int16" | "uint8" => Integer(2),
        "int32" | "uint16" => Integer(4),
        "int64" | "uint32" | "uint64" => Integer(8),
        "int128" | "uint128" | "int256" | "uint256" => Integer(16),
        "float32" => Float(4),
        "decimal32" | "decimal64" | "decimal128" | "decimal256" => Decimal(None),
        "fixedstring" => Char(ty.size),
        "date32" => Date,
        "datetime64" | "timestamp" => Timestamp,
        "char" | "varchar" => Text(None),
        _ => return ty.usual,
    })
}

fn type_name(scalar: Scalar) -> String {
    match scalar {
        Boolean => "Bool".into(),
        Integer(bytes) => format!("Int{}", u32::from(bytes) * 8),
        Float(bytes) => format!("Float{}", bytes * 8),
        Decimal(_) => scalar.sized("Decimal"),
        Text(_) | Char(None) | Bytes => "String".into(),
        Char(_) => scalar.sized("FixedString"),
        Date => "Date".into(),
        Timestamp | Instant => "DateTime".into(),
        Time | Interval => scalar.usual_word().into(),
    }
}
