//! Snowflake.

use sqlparser::ast::BinaryOperator::Minus;
use sqlparser::ast::Expr;
use sqlparser::tokenizer::Token;

use super::prelude::*;
use crate::syntax::{idents, implicit_name, offset_of, string_literal};

pub(super) static SNOWFLAKE: Capabilities = Capabilities {
    id: lineage_core::Dialect::Snowflake,
    lexing: Lexing {
        keywords: "ASOF BEFORE CHANGES DIV EXCLUDE MINUS QUALIFY REGEXP RLIKE SAMPLE TOP",
        client_commands: false,
        unquoted_paths: UnquotedPaths::Stages,
    },
    grammar: Grammar {
        base: &sqlparser::dialect::SnowflakeDialect,
        colon_paths: true,
        supports_lambda_functions: true,
        supports_left_associative_joins_without_parens: false,
        supports_struct_literal: false,
        supports_aliased_function_args: false,
        supports_select_wildcard_except: false,
        supports_from_first_select: false,
        supports_pipe_operator: false,
        supports_order_by_all: true,
        supports_empty_projections: false,
        supports_string_escape_constant: false,
        supports_outer_join_operator: true,
        supports_table_inheritance_markers: false,
        supports_insert_table_alias: false,
        supports_in_unparenthesized_expr: false,
        supports_cte_without_as: false,
        require_interval_qualifier: false,
    },
    rewrite: |it| it.snowflake(),
    statements: Statements {
        divide: |tokens, _, _| tokens,
        plainer: chained,
        blocks: Blocks::Declaring,
        alter_shares_verb: true,
        use_names_database: true,
        create_also_uses: true,
        insert_may_be_short: false,
        variables: Variables::SetOrDeclareBlock,
        files: Files::None,
        bodies_are_strings: true,
        foreign_code_reads: false,
        local_functions: LocalFunctions::Session,
        names_within: NamesWithin::SchemaOnly,
    },
    names: Names {
        case_matters: true,
        aliases_in: |clause| match clause {
            Clause::Having => Aliases::AfterGroupedColumns,
            Clause::OrderBy => Aliases::BeforeColumns,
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
        recursion_needs_keyword: false,
        row_values: RowValues::None,
        paths_start_at_columns: false,
        nested_data_is_untyped: true,
        structs_pair_by_name: true,
        first_field: 1,
        dollars_are_columns: true,
        columns_hide_keywords: false,
        pseudo_columns: "metadata$*",
    },
    joins: Joins {
        comma_binds_like_join: true,
        subqueries_are_lateral: true,
        paths_unnest: false,
        see_aliases: true,
        natural_needs_a_column: false,
        using_key: UsingKey::First,
        qualifies_repeats: false,
    },
    columns: ColumnNames {
        expression: column_name,
        numbered: |_, earlier| format!("f{earlier}_"),
        values: |at| format!("column{}", at + 1),
        field: |_| String::new(),
        numbers_repeats: false,
        pivot_value: |value| Some(format!("'{}'", string_literal(value)?)),
        pivot_order: PivotOrder::ValueFirst,
    },
    functions: Functions {
        built_ins: BuiltIns::new(&[include_str!("common.txt"), include_str!("snowflake.txt")]),
        is_also_built_in: BuiltIns::has_in_any_database,
        bare: "current_user session_user current_role current_schema current_catalog \
            current_database",
        counts: "approx_count_distinct count_if",
        hashes: "md5 md5_hex md5_binary md5_number_lower64 md5_number_upper64 sha1 sha1_hex \
            sha1_binary sha2 sha2_hex sha2_binary hash hash_agg",
        special: |name, count| match name {
            "array_agg" | "list" | "collect_list" | "collect_set" => {
                Some(Behaves(Behaviour::Computes))
            }
            "last_day" | "trunc" | "truncate" => Some(Word(1)),
            "date_trunc" | "date_part" | "pgdate_part" => Some(Word(0)),
            "getvariable" => Some(Variable),
            "identifier" => Some(Identifier),
            _ => date_arithmetic(name, count),
        },
        strings: |name| match name {
            "identifier" => Some(Strings::Name),
            "to_query" | "system$query_reference" | "system$reference" => Some(Strings::Sql),
            _ => None,
        },
        table_columns: |name| match name {
            "flatten" => Some("#seq key path #index value this"),
            "split_to_table" | "strtok_split_to_table" => Some("#seq #index value"),
            _ => (name == "generator").then_some(""),
        },
        generators: Generators::None,
        unnest_spreads_structs: false,
        chains_calls: false,
        call_runs_functions: false,
        counts_whole_rows: true,
        folds_from_first: false,
    },
    typing: Typing {
        read: |it| match (it.name, it.usual?) {
            (_, Integer(_)) => Some(Decimal(Some((38, 0)))),
            (_, Float(_)) => Some(Float(8)),
            ("char" | "character" | "nchar", _) => Some(Text(it.size.or(Some(1)))),
            ("timestamptz" | "timestamp with time zone", _) => None,
            _ => it.usual,
        },
        name: type_name,
        brackets: [("ARRAY(", ")"), ("MAP(", ")"), ("STRUCT(", ")")],
        bare_decimal: BareDecimal::Sized(38, 0),
        bare_text: BareText::Longest,
        // There is one exact type, whose precision depends on more than we follow.
        integer: |_| Decimal(None),
        fraction: |digits| digits.contains('.').then_some(Decimal(None)),
        has_byte_strings: false,
        adapting_literals: &[Form::TextLiteral],
        calls_drop_sizes: false,
        arrow_keeps_type: false,
        concatenates_arrays: false,
        wider,
        arithmetic: |it| if let (Date, Minus, Date, _) = it { Some(Decimal(None)) } else { it.3 },
        function: function_type,
    },
};

/// A column is called what was typed, in capitals.
fn column_name(expr: &Expr, item_text: ItemText) -> Ident {
    let typed = offset_within(expr).map(item_text).filter(|text| !text.is_empty());
    Ident::with_quote('"', typed.map_or_else(|| expr.to_string(), Into::into).to_uppercase())
}

/// The offset of some token of an expression, outside any subquery.
fn offset_within(mut expr: &Expr) -> Option<u32> {
    loop {
        expr = match expr {
            Expr::BinaryOp { left: inner, .. }
            | Expr::Nested(inner)
            | Expr::Cast { expr: inner, .. }
            | Expr::UnaryOp { expr: inner, .. }
            | Expr::JsonAccess { value: inner, .. } => inner,
            Expr::Function(function) => {
                return Some(offset_of(idents(&function.name).first()?.span));
            }
            Expr::Case { case_token, .. } => return Some(offset_of(case_token.0.span)),
            _ => return Some(offset_of(implicit_name(expr)?.span)).filter(|&offset| offset > 0),
        };
    }
}

fn type_name(scalar: Scalar) -> String {
    let word = match scalar {
        Integer(_) | Decimal(_) => "number",
        Float(_) => "float",
        Text(None) => "text",
        Bytes => "binary",
        Timestamp => "timestamp_ntz",
        Instant => "timestamp_ltz",
        _ => scalar.usual_word(),
    };
    scalar.sized(word).to_ascii_uppercase()
}

fn function_type(call: &TypedCall) -> Option<Scalar> {
    let is_whole_days = |unit: &str| {
        matches!(unit.trim_end_matches('s'), "day" | "week" | "month" | "quarter" | "year")
    };
    match call.name {
        "count" => Some(Decimal(Some((18, 0)))),
        "dateadd" if call.word.is_some_and(is_whole_days) => call.last_time(),
        "dateadd" => call.last_time_or(Timestamp),
        "to_timestamp" => Some(Timestamp),
        _ => call.usual(),
    }
}

impl Stream<'_> {
    fn snowflake(&mut self) -> bool {
        let (token, next) = (self.peek(0), self.peek(1));
        match token.token {
            Token::LBrace if self.star_length(1) > 0 => {
                let star = self.take_inside();
                self.write("OBJECT_CONSTRUCT ( $ )", [star])
            }
            // The spread operator, and the method of a model in `m!predict(x)`.
            Token::Mul if *next == Token::Mul && self.starts_argument() => self.skip(2),
            Token::ExclamationMark if *self.peek(2) == Token::LParen => self.replace(1, "."),
            _ if self.previous().is_keyword("UPDATE INSERT")
                && self.ahead().starts_with_words(&["ALL", "BY", "NAME"]) =>
            {
                let star = if self.previous().is("UPDATE") { "SET *" } else { "*" };
                self.replace(3, star)
            }
            // The label of a column in UNPIVOT needs no AS.
            Token::Word(_)
                if self.before_bracket().is("IN")
                    && self.level.place == Place::Arguments
                    && self.follows_value()
                    && matches!(next.token, Token::Comma | Token::RParen)
                    && token.keyword() == sqlparser::keywords::Keyword::NoKeyword
                    && !self.done.back(2).is("INTERVAL") =>
            {
                self.write("AS", []) && self.pass(2)
            }
            _ if token.is("FROM") && self.is_in_call("date_part") => self.replace(1, ","),
            _ => false,
        }
    }
}

/// In `a ->> b`, the table `$1` of `b` is the result of `a`.
fn chained(tokens: &[Tok]) -> Option<Vec<Vec<Tok>>> {
    (tokens.scan(0, |at| tokens[at] == Token::LongArrow) < tokens.len()).then_some(())?;
    let (here, mut all) = (tokens.bytes().start, Vec::new());
    let result = |number: usize| fill(&format!("result${number}"), [], here);
    let mut links = tokens.split(|it| *it == Token::LongArrow).enumerate().peekable();
    while let Some((number, link)) = links.next() {
        let resolved = |at: usize| match &link[at].token {
            Token::Placeholder(name)
                if link[..at].back(1).is("FROM JOIN")
                    && let Ok(back) = name.trim_start_matches('$').parse() =>
            {
                result(number.saturating_sub(back))
            }
            _ => vec![link[at].clone()],
        };
        let own = Vec::from_iter((0..link.len()).flat_map(resolved));
        match links.peek() {
            None => all.push(own),
            Some(_) if link.at(0).is("SELECT WITH") => {
                all.push(fill("CREATE TEMP TABLE $ AS $", [result(number), own], here))
            }
            Some(_) => all.extend([own, fill("CREATE TEMP TABLE $", [result(number)], here)]),
        }
    }
    Some(all)
}
