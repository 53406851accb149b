//! Databricks and Spark SQL.

use sqlparser::ast::BinaryOperator::Divide;
use sqlparser::ast::Expr;
use sqlparser::tokenizer::Token;

use super::prelude::*;
use crate::default_names::{pivot_label, printed};
use crate::name::is_among;
use crate::syntax::marker::MARK;
use crate::syntax::{implicit_name, string_literal};

pub(super) static DATABRICKS: Capabilities = Capabilities {
    id: lineage_core::Dialect::Databricks,
    lexing: Lexing {
        keywords: "ANTI DIV EXCLUDE MINUS QUALIFY REGEXP RLIKE SEMI",
        client_commands: false,
        unquoted_paths: UnquotedPaths::None,
    },
    grammar: Grammar {
        base: &sqlparser::dialect::DatabricksDialect,
        colon_paths: true,
        supports_lambda_functions: true,
        supports_left_associative_joins_without_parens: true,
        supports_struct_literal: false,
        supports_aliased_function_args: true,
        supports_select_wildcard_except: true,
        supports_from_first_select: true,
        supports_pipe_operator: true,
        supports_order_by_all: true,
        supports_empty_projections: false,
        supports_string_escape_constant: false,
        supports_outer_join_operator: false,
        supports_table_inheritance_markers: false,
        supports_insert_table_alias: false,
        supports_in_unparenthesized_expr: false,
        supports_cte_without_as: true,
        require_interval_qualifier: false,
    },
    rewrite: |it| it.databricks() || it.pipe(),
    statements: Statements {
        divide: super::databricks_scripts::divided,
        plainer: super::databricks_scripts::plainer,
        blocks: Blocks::Standard,
        alter_shares_verb: true,
        use_names_database: false,
        create_also_uses: false,
        insert_may_be_short: false,
        variables: Variables::SetVariable,
        files: Files::ByFormat,
        bodies_are_strings: false,
        foreign_code_reads: false,
        local_functions: LocalFunctions::Session,
        names_within: NamesWithin::Session,
    },
    names: Names {
        case_matters: false,
        aliases_in: |clause| match clause {
            Clause::Having => Aliases::AfterGroupedColumns,
            Clause::Where => Aliases::Hidden,
            Clause::OrderBy => Aliases::BeforeColumns,
            _ => Aliases::AfterColumns,
        },
        aliases_reach_everywhere: false,
        aggregates_prefer_columns: true,
        filters_aggregate_aliases: true,
        aliases_stay_in_query: false,
        subqueries_see_earlier_items: false,
        select_settles_ambiguity: false,
        groups_by_primary_key: false,
        ignores_spare_names: false,
        stars_ignore_missing: false,
        recursion_needs_keyword: true,
        row_values: RowValues::None,
        paths_start_at_columns: true,
        nested_data_is_untyped: false,
        structs_pair_by_name: false,
        first_field: 1,
        dollars_are_columns: false,
        columns_hide_keywords: true,
        pseudo_columns: "_metadata _change_type _commit_version _commit_timestamp",
    },
    joins: Joins {
        comma_binds_like_join: false,
        subqueries_are_lateral: false,
        paths_unnest: false,
        see_aliases: false,
        natural_needs_a_column: false,
        using_key: UsingKey::FirstEverywhere,
        qualifies_repeats: false,
    },
    columns: ColumnNames {
        expression: |expr, _| Ident::new(column_name(expr)),
        numbered: |_, earlier| format!("f{earlier}_"),
        values: |at| format!("col{}", at + 1),
        field: |at| format!("col{}", at + 1),
        numbers_repeats: false,
        pivot_value,
        pivot_order: PivotOrder::ValueFirstOrAlone,
    },
    functions: Functions {
        built_ins: BuiltIns::new(&[include_str!("common.txt"), include_str!("databricks.txt")]),
        is_also_built_in: BuiltIns::has_in_any_database,
        bare: "current_user session_user current_role current_schema current_catalog user \
            grouping__id",
        counts: "approx_count_distinct count_if",
        hashes: "md5 sha sha1 sha2 hash xxhash64",
        special: |name, count| match name {
            "identifier" => Some(Identifier),
            "window" | "session_window" => Some(TimeWindow),
            _ => date_arithmetic(name, count),
        },
        strings: |name| match name {
            "identifier" | "table_changes" => Some(Strings::Name),
            _ => (name == "remote_query").then_some(Strings::Sql),
        },
        table_columns: |name| match name {
            "variant_explode" | "variant_explode_outer" => Some("#pos key value"),
            _ => (name == "range").then_some("id"),
        },
        generators: Generators::Explode,
        unnest_spreads_structs: false,
        chains_calls: false,
        call_runs_functions: false,
        counts_whole_rows: false,
        folds_from_first: false,
    },
    typing: Typing {
        read: |it| match (it.name, it.usual) {
            ("byte", _) => Some(Integer(1)),
            (_, Some(Char(_))) => Some(Text(None)),
            ("timestamp", _) => Some(Instant),
            _ => it.usual,
        },
        name: type_name,
        brackets: [("ARRAY<", ">"), ("MAP<", ">"), ("STRUCT<", ">")],
        bare_decimal: BareDecimal::Sized(10, 0),
        bare_text: BareText::Unbounded,
        integer: Integer,
        fraction,
        has_byte_strings: false,
        // Spark makes text of the other side instead.
        adapting_literals: &[],
        calls_drop_sizes: false,
        arrow_keeps_type: false,
        concatenates_arrays: false,
        wider: |a, b| match (a, b) {
            (Float(_), Decimal(_)) | (Decimal(_), Float(_)) => Float(8),
            _ => wider(a, b),
        },
        arithmetic: |it| match it {
            (_, Divide, _, Some(Integer(_) | Float(_))) => Some(Float(8)),
            (.., usual) => usual,
        },
        function: function_type,
    },
};

fn column_name(expr: &Expr) -> String {
    match expr {
        Expr::Cast { expr, .. } if implicit_name(expr).is_some() => column_name(expr),
        Expr::CompoundIdentifier(path) if let Some(last) = path.last() => last.value.clone(),
        Expr::Value(_) if let Some(text) = string_literal(expr) => text,
        _ => printed(expr, column_name, |name, arguments| {
            ((name, arguments) == ("count", "*")).then(|| "count(1)".into())
        }),
    }
}

fn pivot_value(value: &Expr) -> Option<String> {
    let Expr::Tuple(parts) = value else { return None };
    let labels = Vec::from_iter(parts.iter().map(|it| pivot_label(it, pivot_value)));
    Some(format!("{{{}}}", labels.join(", ")))
}

fn type_name(scalar: Scalar) -> String {
    scalar.sized(match scalar {
        Integer(4) => "int",
        Float(4) => "float",
        Text(None) => "string",
        Bytes => "binary",
        Timestamp => "timestamp_ntz",
        Instant => "timestamp",
        _ => scalar.usual_word(),
    })
}

fn function_type(call: &TypedCall) -> Option<Scalar> {
    let counts_days = call.arguments.len() == 2 && call.word.is_none();
    match (call.rule, call.name, call.first) {
        // These take lists too.
        (_, "concat" | "repeat", None) => None,
        (_, "floor" | "ceil" | "ceiling" | "trunc", Some(Integer(_) | Float(_))) => {
            Some(Integer(8))
        }
        (Rule::DatePart, ..) if matches!(call.part(), "second" | "seconds") => {
            Some(Decimal(Some((8, 6))))
        }
        (Rule::DatePart | Rule::Rank, ..) => Some(Integer(4)),
        (_, "datediff", _) if counts_days => Some(Integer(4)),
        (_, "date_add", _) if counts_days => Some(Date),
        (_, "date_trunc" | "dateadd" | "timestamp", _) => Some(Instant),
        _ => call.usual(),
    }
}

const UNITS: &str = "YEAR YEARS MONTH MONTHS WEEK WEEKS DAY DAYS HOUR HOURS MINUTE MINUTES \
    SECOND SECONDS MILLISECOND MILLISECONDS MICROSECOND MICROSECONDS";

impl Stream<'_> {
    fn databricks(&mut self) -> bool {
        let (token, next) = (self.peek(0), self.peek(1));
        let is_suffix = |text: &str| is_among(text, "l s y d f bd");
        let is_in_number = |letter: char| letter.is_ascii_digit() || letter == '.';
        let is_typed_number = |word: &str| {
            word.starts_with(is_in_number) && is_suffix(word.trim_start_matches(is_in_number))
        };
        let follows_number =
            matches!(self.previous().token, Token::Number(..)) && self.touches_previous();
        let is_literal = token.is_string() || matches!(token.token, Token::Number(..));
        match (&token.token, token.word()) {
            _ if token.is("STREAM") && self.starts_table() => self.stream_table(),
            (_, Some(word)) if is_typed_number(word) && *self.previous() != Token::Period => {
                let number = token_at(Token::Number(word.into(), false), token.bytes());
                self.skip(1) && self.put_back(vec![number])
            }
            (_, Some(word)) if follows_number && is_suffix(word) => self.skip(1),
            // A raw string.
            (_, Some("r" | "R")) if next.is_string() && token.bytes().end == next.bytes().start => {
                self.skip(1)
            }
            _ if token.is_keyword("DIV")
                && !self.starts_argument()
                && next.nesting() >= 0
                && !self.previous().is_keyword("SELECT AS BY")
                && *self.previous() != Token::Comma =>
            {
                self.replace(1, "%")
            }
            (Token::ExclamationMark, _) if next.is("IN LIKE BETWEEN") => self.replace(1, "NOT"),
            _ if token.is_keyword("VALUES") && self.level.place == Place::QueryStart => {
                self.write("SELECT * FROM", [])
            }
            _ if token.is_keyword("VALUES") => self.bare_values(),
            _ if token.is("TIMESTAMP_LTZ TIMESTAMP_NTZ") && next.is_string() => {
                self.replace(1, "TIMESTAMP")
            }
            _ if token.is("CROSS") && self.previous().is("NATURAL") => self.skip(1),
            _ if token.is_keyword("HAVING QUALIFY WINDOW") => self.distribution_first(),
            _ if token.is("TRANSFORM") && self.previous().is_keyword("SELECT") => {
                self.script_transform()
            }
            _ if token.is("FOR")
                && self.before_bracket().is("PIVOT")
                && *self.peek(2) == Token::Comma =>
            {
                let ahead = self.ahead();
                let keys = self.take(ahead.scan(0, |at| ahead[at].is_keyword("IN"))).split_off(1);
                self.write("FOR ( $ )", [keys])
            }
            (Token::Mul, _) if next.is("EXCEPT") && self.previous().is_keyword("SET INSERT") => {
                let template = if self.previous().is("SET") {
                    "( #Except , $ ) = NULL"
                } else {
                    "( #Except , $ ) VALUES ( NULL )"
                };
                self.skip(2);
                let names = self.take_inside();
                self.write(template, [names])
            }
            _ if token.is("AS") && *next == Token::LParen && self.level.place == Place::From => {
                self.pass(1) && self.write("generated", [])
            }
            // `x?::int`, and `t@v3`.
            (Token::Placeholder(mark), _)
                if mark == "?" && *next == Token::DoubleColon && self.touches_previous() =>
            {
                self.skip(1)
            }
            (Token::AtSign, _) if self.level.place == Place::From && self.touches_previous() => {
                self.skip(2)
            }
            // The later parts of INTERVAL 1 DAY 2 HOURS.
            _ if is_literal && self.previous().is(UNITS) && next.is(UNITS) => self.skip(2),
            _ => self.excepted_field(),
        }
    }

    /// `STREAM t` and `STREAM(t)` read the table.
    fn stream_table(&mut self) -> bool {
        let next = self.peek(1);
        if *next != Token::LParen {
            return next.ident().is_some() && !next.is_keyword(AFTER_TABLE) && self.skip(1);
        }
        self.skip(1);
        let table = self.take_inside();
        self.put_back(table)
    }

    /// The parser wants DISTRIBUTE BY and its kin before HAVING.
    fn distribution_first(&mut self) -> bool {
        let ahead = self.ahead();
        let end = ahead.scan(0, |at| ahead[at].is_keyword("ORDER LIMIT UNION INTERSECT EXCEPT"));
        let start =
            ahead.scan(0, |at| at == end || ahead[at].is_keyword("CLUSTER DISTRIBUTE SORT"));
        self.tokens[self.next..self.next + end].rotate_left(start);
        start < end
    }

    /// `TRANSFORM (a, b) USING 'script' AS (x, y)` makes its rows and columns from all of its inputs.
    fn script_transform(&mut self) -> bool {
        let (ahead, here) = (self.ahead(), self.here);
        let end = ahead.scan(0, |at| ahead[at].is_keyword("FROM"));
        let using = ahead
            .scan(0, |at| at == end || (ahead[at].is("USING") && ahead.at(at + 1).is_string()));
        if using == end {
            return false;
        }
        let usual = fill("key , value", [], here);
        let list = match ahead.at(using + 3).token {
            _ if !ahead.at(using + 2).is("AS") => &usual,
            Token::LParen => ahead.inside(using + 3),
            _ => ahead.get(using + 3..end).unwrap_or_default(),
        };
        let item = |it: &[Tok]| {
            fill(
                "explode ( script ( $ ) ) AS $",
                [ahead.inside(1).to_vec(), vec![it.at(0).clone()]],
                here,
            )
        };
        let items = joined(list.split_list().into_iter().map(item));
        self.skip(end) && self.put_back(items)
    }

    /// `* EXCEPT (s.a)`
    fn excepted_field(&mut self) -> bool {
        let in_list = self.before_bracket().is("EXCEPT") && self.starts_argument();
        let end = if in_list { self.ahead().after_path(0) } else { 0 };
        if end < 2 {
            return false;
        }
        let path = self.take(end);
        let parts: Vec<String> = path.iter().filter_map(|part| Some(part.ident()?.value)).collect();
        let name = Token::make_word(&parts.join(MARK.encode_utf8(&mut [0; 4])), Some('`'));
        self.put_back(vec![token_at(name, path.bytes())])
    }
}

/// Words after which `stream` was a table's own name.
const AFTER_TABLE: &str =
    "AS WHERE JOIN LEFT RIGHT FULL INNER CROSS GROUP ORDER LIMIT UNION ON USING LATERAL";
