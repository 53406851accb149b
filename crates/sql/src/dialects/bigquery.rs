//! BigQuery.

use sqlparser::ast::BinaryOperator::{Divide, Minus, Modulo, Plus};
use sqlparser::ast::Expr;
use sqlparser::keywords::Keyword as K;
use sqlparser::tokenizer::Token;

use super::prelude::*;
use crate::Family;
use crate::scalar::BIGNUMERIC;
use crate::syntax::string_literal;

pub(super) static BIGQUERY: Capabilities = Capabilities {
    id: lineage_core::Dialect::BigQuery,
    lexing: Lexing {
        keywords: "QUALIFY WITH_OFFSET",
        client_commands: false,
        unquoted_paths: UnquotedPaths::Dashed,
    },
    grammar: Grammar {
        base: &sqlparser::dialect::BigQueryDialect,
        colon_paths: false,
        supports_lambda_functions: true,
        supports_left_associative_joins_without_parens: false,
        supports_struct_literal: true,
        supports_aliased_function_args: false,
        supports_select_wildcard_except: true,
        supports_from_first_select: true,
        supports_pipe_operator: true,
        supports_order_by_all: false,
        supports_empty_projections: false,
        supports_string_escape_constant: false,
        supports_outer_join_operator: false,
        supports_table_inheritance_markers: false,
        supports_insert_table_alias: false,
        supports_in_unparenthesized_expr: false,
        supports_cte_without_as: false,
        require_interval_qualifier: true,
    },
    rewrite: |it| it.bigquery() || it.pipe() || it.bigquery_keywords(),
    statements: Statements {
        divide: |tokens, _, _| tokens,
        plainer: |_| None,
        blocks: Blocks::Standard,
        alter_shares_verb: false,
        use_names_database: false,
        create_also_uses: false,
        insert_may_be_short: false,
        variables: Variables::Set,
        files: Files::None,
        bodies_are_strings: true,
        foreign_code_reads: false,
        local_functions: LocalFunctions::Job,
        names_within: NamesWithin::Database,
    },
    names: Names {
        case_matters: false,
        aliases_in: |clause| match clause {
            Clause::Select | Clause::Where => Aliases::Hidden,
            _ => Aliases::BeforeColumns,
        },
        aliases_reach_everywhere: false,
        aggregates_prefer_columns: false,
        filters_aggregate_aliases: true,
        aliases_stay_in_query: false,
        subqueries_see_earlier_items: false,
        select_settles_ambiguity: false,
        groups_by_primary_key: false,
        ignores_spare_names: false,
        stars_ignore_missing: false,
        recursion_needs_keyword: true,
        row_values: RowValues::BeforeColumns,
        paths_start_at_columns: true,
        nested_data_is_untyped: false,
        structs_pair_by_name: false,
        first_field: 0,
        dollars_are_columns: false,
        columns_hide_keywords: true,
        pseudo_columns: "_table_suffix _partitiontime _partitiondate _file_name _change_type \
            _change_timestamp",
    },
    joins: Joins {
        comma_binds_like_join: true,
        subqueries_are_lateral: false,
        paths_unnest: true,
        see_aliases: false,
        natural_needs_a_column: false,
        using_key: UsingKey::First,
        qualifies_repeats: false,
    },
    columns: ColumnNames {
        expression: |_, _| Ident::new(""),
        numbered: |_, earlier| format!("f{earlier}_"),
        values: |at| format!("column{}", at + 1),
        field: |_| String::new(),
        numbers_repeats: false,
        pivot_value,
        pivot_order: PivotOrder::AggregateFirst,
    },
    functions: Functions {
        built_ins: BuiltIns::new(&[include_str!("bigquery.txt")]),
        // A stored function always has its dataset.
        is_also_built_in: |_, name| !name.contains('.'),
        bare: "current_datetime",
        counts: "approx_count_distinct countif",
        hashes: "md5 sha1 sha256 sha512 farm_fingerprint",
        special: |name, _| match name {
            "date_diff" | "datetime_diff" | "time_diff" | "timestamp_diff" => Some(Word(2)),
            "date_trunc" | "datetime_trunc" | "time_trunc" | "timestamp_trunc" => Some(Word(1)),
            "last_day" | "normalize" | "normalize_and_casefold" => Some(Word(1)),
            _ => None,
        },
        strings: |name| (name == "external_query").then_some(Strings::Sql),
        table_columns: |_| None,
        generators: Generators::None,
        unnest_spreads_structs: false,
        chains_calls: false,
        call_runs_functions: false,
        counts_whole_rows: false,
        folds_from_first: false,
    },
    typing: Typing {
        read: |it| match (it.name, it.usual?) {
            (_, Integer(_)) => Some(Integer(8)),
            (_, Float(_)) => Some(Float(8)),
            ("numeric" | "decimal", Decimal(None)) => Some(Decimal(Some(NUMERIC))),
            ("timestamp", _) => Some(Instant),
            _ => it.usual,
        },
        name: type_name,
        brackets: [("ARRAY<", ">"), ("MAP<", ">"), ("STRUCT<", ">")],
        bare_decimal: BareDecimal::Unknown,
        bare_text: BareText::Unbounded,
        integer: |_| Integer(8),
        fraction: |_| Some(Float(8)),
        has_byte_strings: true,
        adapting_literals: &[Form::TextLiteral],
        calls_drop_sizes: false,
        arrow_keeps_type: false,
        concatenates_arrays: false,
        wider: |a, b| match wider(a, b) {
            Decimal(_) => Decimal(Some(if is_big(a) || is_big(b) { BIGNUMERIC } else { NUMERIC })),
            other => other,
        },
        arithmetic: |it| match it {
            (_, Divide, _, Some(Integer(_))) => Some(Float(8)),
            (Date, Plus | Minus, Interval, _) | (Interval, Plus, Date, _) => Some(Timestamp),
            (.., usual) => usual,
        },
        function: function_type,
    },
};

const NUMERIC: (u32, u32) = (38, 9);

fn pivot_value(value: &Expr) -> Option<String> {
    if let Expr::TypedString(date) = value {
        let date = date.value.value.clone().into_string().unwrap_or_default();
        return Some(format!("_{}", date.replace('-', "_")));
    }
    (!matches!(value, Expr::Tuple(_)) && string_literal(value).is_none()).then(|| {
        let text = value.to_string().replace('-', "minus_").replace('.', "_point_");
        if text.starts_with(|first: char| first.is_ascii_digit()) {
            format!("_{text}")
        } else {
            text
        }
    })
}

fn is_big(scalar: Scalar) -> bool {
    matches!(scalar, Decimal(Some((all, scale))) if scale > 9 || all > scale + 29)
}

fn type_name(scalar: Scalar) -> String {
    let word = match scalar {
        Decimal(Some(NUMERIC)) => return "NUMERIC".into(),
        Decimal(Some(BIGNUMERIC)) => return "BIGNUMERIC".into(),
        Boolean => "bool",
        Integer(_) => "int64",
        Decimal(_) if is_big(scalar) => "bignumeric",
        Decimal(_) => "numeric",
        Float(_) => "float64",
        Text(_) => "string",
        Bytes => "bytes",
        Timestamp => "datetime",
        Instant => "timestamp",
        _ => scalar.usual_word(),
    };
    scalar.sized(word).to_ascii_uppercase()
}

fn function_type(call: &TypedCall) -> Option<Scalar> {
    let exact = |like| Decimal(Some(if is_big(like) { BIGNUMERIC } else { NUMERIC }));
    match (call.rule, call.name, call.first) {
        (Rule::Sum | Rule::Average | Rule::Rounds, _, Some(of @ Decimal(_))) => Some(exact(of)),
        (Rule::Rounds, _, Some(Integer(_))) => Some(Float(8)),
        (Rule::Mathematical, ..) => {
            call.widest().map(|it| if let Decimal(_) = it { exact(it) } else { Float(8) })
        }
        (Rule::Statistic, ..) => call.widest().and(Some(Float(8))),
        (Rule::Digest, ..) => Some(Bytes),
        (Rule::DatePart, ..) if call.part() == "date" => Some(Date),
        (Rule::DatePart, ..) if call.part() == "time" => Some(Time),
        (Rule::DatePart, ..) if call.part() == "datetime" => Some(Timestamp),
        (_, "date_trunc" | "date_add" | "timestamp_add", first) => {
            first.filter(|it| it.family() == Family::Time)
        }
        (_, "date_sub", first) | (_, "percentile_cont", first @ Some(Decimal(_))) => first,
        (_, "percentile_cont", Some(_)) => Some(Float(8)),
        (_, "div", _) => call.calculated(&Modulo),
        (_, "timestamp", _) => Some(Instant),
        _ => call.usual(),
    }
}

impl Stream<'_> {
    fn bigquery(&mut self) -> bool {
        let (token, next) = (self.peek(0), self.peek(1));
        match token.keyword() {
            K::FOR if next.is("SYSTEM") => self.replace(3, "FOR SYSTEM_TIME"),
            K::FOR if next.is("SYSTEM_TIME") => self.time_travel(),
            K::WITH if *next == Token::LParen => self.with_expression(),
            K::WITH if next.is("OFFSET") => self.offset_of_path(),
            K::WITH if self.previous().is("SELECT") && self.peek(2).is("OPTIONS") => {
                self.skip(self.ahead().after_group(3))
            }
            _ if self.starts_argument() && token.is("MODEL CONNECTION") && self.names_object() => {
                self.replace(self.ahead().after_path(1), "NULL")
            }
            _ => false,
        }
    }

    /// These come after the pipe's rules, and before the shared ones for the same words.
    fn bigquery_keywords(&mut self) -> bool {
        let token = self.peek(0);
        match token.keyword() {
            // The format of a cast may be a column.
            _ if token.is("FORMAT") && self.is_in_call("CAST SAFE_CAST") => {
                self.done.back(2).is("AS") && self.replace(1, ") || (")
            }
            // In `avg(sum(x) GROUP BY k)`, the key steers the result.
            K::GROUP if self.is_in_arguments() && !self.starts_argument() => {
                self.replace(1, "ORDER")
            }
            K::STRUCT | K::ARRAY | K::RANGE => self.composite_type(true),
            K::UNION | K::INTERSECT | K::EXCEPT => {
                self.composite_type(false) || self.set_operator(true)
            }
            _ => false,
        }
    }

    /// Whether a name follows the next word and ends the argument, as in `MODEL d.m`.
    fn names_object(&self) -> bool {
        let end = self.ahead().after_path(1);
        end > 1
            && self.peek(1).keyword() == K::NoKeyword
            && matches!(self.peek(end).token, Token::Comma | Token::RParen)
            && !self.before_bracket().is_keyword("FROM JOIN")
    }

    /// After an alias, the parser takes an expression only as a table hint.
    fn time_travel(&mut self) -> bool {
        let before_last = self.done.back(2);
        if before_last.ident().is_none() || before_last.is_keyword("FROM JOIN USING") {
            return false;
        }
        self.skip(4);
        let ahead = self.ahead();
        let time = self.take(ahead.scan(0, |position| ends_expression(ahead, position)));
        self.write("WITH ( $ )", [time]) && self.pass(1)
    }

    /// `WITH(a AS x + 1, a * a)`
    fn with_expression(&mut self) -> bool {
        self.skip(1);
        let mut inside = self.take_inside();
        let mut position = 0;
        while position < inside.len() {
            if inside.at(position + 1).is("AS") {
                inside[position + 1].token = Token::Comma;
            }
            position = inside.scan(position + 2, |at| inside[at] == Token::Comma) + 1;
        }
        self.write("#Let ( $ )", [inside])
    }

    /// `FROM t, t.items AS item WITH OFFSET`: the parser wants the UNNEST spelled out.
    fn offset_of_path(&mut self) -> bool {
        let is_name = |at: &usize| {
            let token = &self.done[*at];
            *token == Token::Period || (token.ident().is_some() && !token.is_keyword("FROM JOIN"))
        };
        let start = (0..self.done.len()).rev().take_while(is_name).last();
        if let Some(start) = start.filter(|&start| {
            self.done.after_path(start) > start + 1 || self.done[..start].back(1).is_keyword("FROM")
        }) && self.level.place == Place::From
        {
            let alias = self.done.split_off(self.done.after_path(start));
            let path = self.done.split_off(start);
            self.done.extend(fill("UNNEST ( $ ) $", [path, alias], self.here));
        }
        self.pass(1)
    }
}
