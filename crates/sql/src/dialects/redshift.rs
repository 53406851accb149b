//! Redshift, which shares some rules with PostgreSQL.

use sqlparser::tokenizer::Token;

use super::postgres::{self, CATALOG, COMMON};
use super::prelude::*;
use crate::syntax::string_literal;

pub(super) static REDSHIFT: Capabilities = Capabilities {
    id: lineage_core::Dialect::Redshift,
    lexing: Lexing {
        keywords: "EXCLUDE MINUS PIVOT QUALIFY TOP UNPIVOT",
        client_commands: true,
        unquoted_paths: UnquotedPaths::None,
    },
    grammar: Grammar {
        base: &sqlparser::dialect::RedshiftSqlDialect {},
        colon_paths: false,
        supports_lambda_functions: false,
        supports_left_associative_joins_without_parens: false,
        supports_struct_literal: false,
        supports_aliased_function_args: false,
        supports_select_wildcard_except: false,
        supports_from_first_select: false,
        supports_pipe_operator: false,
        supports_order_by_all: true,
        supports_empty_projections: false,
        supports_string_escape_constant: true,
        supports_outer_join_operator: true,
        supports_table_inheritance_markers: false,
        supports_insert_table_alias: false,
        supports_in_unparenthesized_expr: false,
        supports_cte_without_as: false,
        require_interval_qualifier: false,
    },
    rewrite: |it| it.redshift() || it.postfix_isnull() || it.absolute_value(),
    statements: Statements {
        divide: |tokens, _, _| tokens,
        plainer: |_| None,
        blocks: Blocks::Declaring,
        alter_shares_verb: false,
        use_names_database: false,
        create_also_uses: false,
        insert_may_be_short: true,
        variables: Variables::SetVariable,
        files: Files::None,
        bodies_are_strings: true,
        foreign_code_reads: false,
        local_functions: LocalFunctions::Session,
        names_within: NamesWithin::Database,
    },
    names: Names {
        case_matters: false,
        aliases_in: |clause| match clause {
            Clause::Having => Aliases::AfterGroupedColumns,
            _ => Aliases::AfterColumns,
        },
        aliases_reach_everywhere: false,
        aggregates_prefer_columns: true,
        filters_aggregate_aliases: true,
        aliases_stay_in_query: false,
        subqueries_see_earlier_items: true,
        select_settles_ambiguity: true,
        groups_by_primary_key: false,
        ignores_spare_names: false,
        stars_ignore_missing: false,
        recursion_needs_keyword: true,
        row_values: RowValues::None,
        paths_start_at_columns: true,
        nested_data_is_untyped: true,
        structs_pair_by_name: false,
        first_field: 1,
        dollars_are_columns: false,
        columns_hide_keywords: false,
        pseudo_columns: "oid $path $size",
    },
    joins: Joins {
        comma_binds_like_join: false,
        subqueries_are_lateral: false,
        paths_unnest: true,
        see_aliases: false,
        natural_needs_a_column: false,
        using_key: UsingKey::First,
        qualifies_repeats: false,
    },
    columns: ColumnNames {
        expression: postgres::column_name,
        numbered: |_, earlier| format!("f{earlier}_"),
        values: |at| format!("column{}", at + 1),
        field: |_| String::new(),
        numbers_repeats: false,
        pivot_value: |value| Some(string_literal(value)?.to_lowercase()),
        pivot_order: PivotOrder::ValueFirst,
    },
    functions: Functions {
        built_ins: BuiltIns::new(&[COMMON, CATALOG, include_str!("redshift.txt")]),
        is_also_built_in: BuiltIns::has_in_any_database,
        bare: "current_user session_user current_role current_schema current_catalog user \
            sysdate current_user_id",
        counts: "",
        hashes: "md5 sha sha1 func_sha1 sha2 fnv_hash farmfingerprint64 murmur3_32_hash",
        special: |name, count| match name {
            "date_part" | "pgdate_part" => Some(Word(0)),
            _ => date_arithmetic(name, count),
        },
        strings: |_| None,
        table_columns: |name| (name == "generate_series").then_some(name),
        generators: Generators::SetReturning,
        unnest_spreads_structs: false,
        chains_calls: false,
        call_runs_functions: false,
        counts_whole_rows: false,
        folds_from_first: false,
    },
    typing: Typing {
        read: postgres::read_type,
        name: type_name,
        brackets: [("ARRAY(", ")"), ("MAP(", ")"), ("STRUCT(", ")")],
        bare_decimal: BareDecimal::Sized(18, 0),
        bare_text: BareText::Limited,
        integer: Integer,
        fraction: |digits| digits.contains('.').then_some(Decimal(None)),
        has_byte_strings: false,
        adapting_literals: &[Form::TextLiteral],
        calls_drop_sizes: false,
        arrow_keeps_type: false,
        concatenates_arrays: false,
        wider,
        arithmetic: postgres::arithmetic,
        function: function_type,
    },
};

fn type_name(scalar: Scalar) -> String {
    scalar.sized(match scalar {
        Decimal(_) => "numeric",
        Float(8) => "double precision",
        _ => scalar.usual_word(),
    })
}

fn function_type(call: &TypedCall) -> Option<Scalar> {
    match (call.rule, call.name, call.first) {
        (Rule::Sum, _, Some(Decimal(Some((_, scale))))) => Some(Decimal(Some((38, scale)))),
        (Rule::Average, _, Some(Integer(_))) => Some(Integer(8)),
        (Rule::Rounds, _, Some(Integer(_))) => None,
        (Rule::Mathematical | Rule::Statistic, ..) => match (call.rule, call.widest()?) {
            (Rule::Mathematical, Decimal(_)) => Some(Decimal(None)),
            _ => Some(Float(8)),
        },
        (_, "date_trunc" | "dateadd", _) => call.last_time_or(Timestamp),
        (_, "extract", _) => Some(Integer(4)),
        (_, "date_part", _) => Some(Float(8)),
        (Rule::AtTimeZone, _, Some(Timestamp)) => Some(Instant),
        (Rule::AtTimeZone, _, Some(Instant)) => Some(Timestamp),
        _ => call.usual(),
    }
}

impl Stream<'_> {
    fn redshift(&mut self) -> bool {
        let token = self.peek(0);
        match &token.token {
            // `j[i]` is a subscript, where `[i]` alone is a quoted name.
            Token::Word(word)
                if word.quote_style == Some('[')
                    && self.touches_previous()
                    && self.previous().nesting() <= 0
                    && !matches!(self.previous().token, Token::Period | Token::Comma) =>
            {
                let index = token_at(Token::make_word(word.value.trim(), None), token.bytes());
                self.skip(1) && self.write("[ $ ]", [vec![index]])
            }
            _ if token.is("APPROXIMATE") && *self.peek(2) == Token::LParen => self.skip(1),
            _ if self.ahead().starts_with_words(&["REMOVE", "DUPLICATES"]) => {
                self.replace(2, "WHEN NOT MATCHED THEN INSERT ( #AllFields ) VALUES ( NULL )")
            }
            _ if token.is("KEEP SET") && self.is_in_call("object_transform") => {
                self.replace(1, ",")
            }
            _ => false,
        }
    }
}
