//! DuckDB.

use sqlparser::ast::BinaryOperator::{self, Divide, Minus, Multiply, Plus};
use sqlparser::ast::{Expr, UnaryOperator};
use sqlparser::keywords::Keyword as K;
use sqlparser::tokenizer::Token;

use super::prelude::*;
use crate::Family;
use crate::default_names::printed;
use crate::syntax::{count_words, descend, type_text};

pub(super) static DUCKDB: Capabilities = Capabilities {
    id: lineage_core::Dialect::DuckDb,
    lexing: Lexing {
        keywords: "ANTI ASOF EXCLUDE GLOB LAMBDA PIVOT QUALIFY RETURNING SEMI UNPIVOT \
            USING_SAMPLE",
        client_commands: false,
        unquoted_paths: UnquotedPaths::None,
    },
    grammar: Grammar {
        base: &sqlparser::dialect::DuckDbDialect,
        colon_paths: false,
        supports_lambda_functions: true,
        supports_left_associative_joins_without_parens: false,
        supports_struct_literal: false,
        supports_aliased_function_args: false,
        supports_select_wildcard_except: false,
        supports_from_first_select: true,
        supports_pipe_operator: false,
        supports_order_by_all: true,
        supports_empty_projections: false,
        supports_string_escape_constant: true,
        supports_outer_join_operator: false,
        supports_table_inheritance_markers: false,
        supports_insert_table_alias: true,
        supports_in_unparenthesized_expr: true,
        supports_cte_without_as: false,
        require_interval_qualifier: false,
    },
    rewrite: |it| {
        it.duckdb()
            || it.using_key()
            || it.short_merge()
            || it.postfix_isnull()
            || it.absolute_value()
    },
    statements: Statements {
        divide: |tokens, _, _| tokens,
        plainer: overloads,
        blocks: Blocks::Standard,
        alter_shares_verb: false,
        use_names_database: false,
        create_also_uses: false,
        insert_may_be_short: false,
        variables: Variables::SetVariable,
        files: Files::AsTables,
        bodies_are_strings: false,
        foreign_code_reads: false,
        local_functions: LocalFunctions::Session,
        names_within: NamesWithin::SchemaOfView,
    },
    names: Names {
        case_matters: false,
        aliases_in: |clause| match clause {
            Clause::Having => Aliases::AfterGroupedColumns,
            _ => Aliases::AfterColumns,
        },
        aliases_reach_everywhere: false,
        aggregates_prefer_columns: true,
        filters_aggregate_aliases: false,
        aliases_stay_in_query: true,
        subqueries_see_earlier_items: true,
        select_settles_ambiguity: false,
        groups_by_primary_key: false,
        ignores_spare_names: true,
        stars_ignore_missing: false,
        recursion_needs_keyword: true,
        row_values: RowValues::AfterColumns,
        paths_start_at_columns: true,
        nested_data_is_untyped: false,
        structs_pair_by_name: true,
        first_field: 1,
        dollars_are_columns: false,
        columns_hide_keywords: true,
        pseudo_columns: "rowid",
    },
    joins: Joins {
        comma_binds_like_join: false,
        subqueries_are_lateral: true,
        paths_unnest: false,
        see_aliases: false,
        natural_needs_a_column: true,
        using_key: UsingKey::InPlace,
        qualifies_repeats: false,
    },
    columns: ColumnNames {
        expression: |expr, _| Ident::new(column_name(expr)),
        numbered: |_, earlier| format!("f{earlier}_"),
        values: |at| format!("col{at}"),
        field: |_| String::new(),
        numbers_repeats: true,
        pivot_value: |_| None,
        pivot_order: PivotOrder::ValueFirst,
    },
    functions: Functions {
        built_ins: BuiltIns::new(&[include_str!("common.txt"), include_str!("duckdb.txt")]),
        // The `x` of `x.upper()` is an argument.
        is_also_built_in: |all, name| name.rsplit_once('.').is_some_and(|it| all.has(it.1)),
        bare: "current_user session_user current_role current_schema current_catalog user",
        counts: "approx_count_distinct countif count_if",
        hashes: "md5 md5_number sha1 sha256 hash",
        special: |name, _| match name {
            "element_at" => Some(Behaves(Behaviour::Computes)),
            "range" | "generate_series" => Some(Behaves(Behaviour::ComputesArray)),
            "columns" => Some(Columns),
            "getvariable" => Some(Variable),
            _ => None,
        },
        strings: |name| match name {
            "query_table" => Some(Strings::Name),
            "query" | "json_execute_serialized_sql" | "postgres_query" => Some(Strings::Sql),
            _ => None,
        },
        table_columns: |name| match name {
            "range" | "generate_series" | "generate_subscripts" | "regexp_split_to_table" => {
                Some(name)
            }
            "json_each" | "json_tree" => Some("key value type atom id parent fullkey path"),
            _ => None,
        },
        generators: Generators::Unnest,
        unnest_spreads_structs: false,
        chains_calls: true,
        call_runs_functions: true,
        counts_whole_rows: false,
        folds_from_first: true,
    },
    typing: Typing {
        read: |it| it.usual.map(|it| if it.family() == Family::Text { Text(None) } else { it }),
        name: type_name,
        brackets: [("", "[]"), ("MAP(", ")"), ("STRUCT(", ")")],
        bare_decimal: BareDecimal::Sized(18, 3),
        bare_text: BareText::Unbounded,
        integer: Integer,
        fraction: sized_fraction,
        has_byte_strings: false,
        adapting_literals: &[Form::TextLiteral, Form::IntegerLiteral],
        calls_drop_sizes: false,
        arrow_keeps_type: false,
        concatenates_arrays: true,
        wider: wider_decimal,
        arithmetic,
        function: function_type,
    },
};

fn column_name(expr: &Expr) -> String {
    match expr {
        Expr::UnaryOp { op, expr }
            if *op != UnaryOperator::Not && !matches!(**expr, Expr::Value(_)) =>
        {
            format!("({op}({}))", descend(|| column_name(expr)))
        }
        Expr::Cast { expr, data_type, .. } if type_text(data_type).to_uppercase() == "INT" => {
            format!("CAST({} AS INTEGER)", descend(|| column_name(expr)))
        }
        _ => printed(expr, column_name, |name, arguments| match (name, arguments) {
            ("count", "*" | "") => Some("count_star()".into()),
            _ => (name == "coalesce").then(|| format!("COALESCE({arguments})")),
        }),
    }
}

fn type_name(scalar: Scalar) -> String {
    let word = match scalar {
        Float(4) => "float",
        Bytes => "blob",
        _ => scalar.usual_word(),
    };
    scalar.sized(word).to_ascii_uppercase()
}

fn sized_fraction(digits: &str) -> Option<Scalar> {
    let Decimal(_) = fraction(digits)? else { return Some(Float(8)) };
    let (whole, part) = digits.split_once('.').filter(|_| digits.len() <= 38)?;
    Some(Decimal(Some(((whole.len() + part.len()) as u32, part.len() as u32))))
}

fn wider_decimal(first: Scalar, second: Scalar) -> Scalar {
    match (wider(first, second), first.digits().zip(second.digits())) {
        (Decimal(_), Some((a, b))) => {
            Decimal(Some(((a.0.max(b.0) + a.1.max(b.1)).min(38), a.1.max(b.1))))
        }
        (other, _) => other,
    }
}

fn arithmetic(it: Arithmetic) -> Option<Scalar> {
    match it {
        (_, Divide, _, Some(Integer(_) | Decimal(_))) => Some(Float(8)),
        (a, operator @ (Plus | Minus | Multiply), b, Some(Decimal(_))) => {
            Some(Decimal(a.digits().zip(b.digits()).map(|(a, b)| result_digits(a, operator, b))))
        }
        (.., Some(Decimal(_))) => None,
        (Date, Minus, Date, _) => Some(Integer(8)),
        (Date, Plus | Minus, Interval, _) | (Interval, Plus, Date, _) => Some(Timestamp),
        (.., usual) => usual,
    }
}

/// It takes the digits before and after each point, and stays within 18 if both sides do.
fn result_digits(left: (u32, u32), operator: &BinaryOperator, right: (u32, u32)) -> (u32, u32) {
    let (whole, scale) = match operator {
        Multiply => (left.0 + right.0, left.1 + right.1),
        _ => (left.0.max(right.0) + 1, left.1.max(right.1)),
    };
    let is_small = (left.0 + left.1).max(right.0 + right.1) <= 18 && scale < 18;
    ((whole + scale).min(if is_small { 18 } else { 38 }), scale)
}

fn function_type(call: &TypedCall) -> Option<Scalar> {
    match (call.rule, call.name, call.first) {
        // These take lists too.
        (_, "concat" | "repeat", None) => None,
        (Rule::Small, ..) => Some(Integer(8)),
        (Rule::Sum, _, Some(Integer(_) | Boolean)) | (_, "count_if", _) => Some(Integer(16)),
        (Rule::Sum, _, Some(Decimal(Some((_, scale))))) => Some(Decimal(Some((38, scale)))),
        (Rule::Average, _, Some(Decimal(_)))
        | (_, "floor" | "ceil" | "ceiling" | "median", Some(Integer(_))) => Some(Float(8)),
        (Rule::Rounds, _, Some(Decimal(Some((all, _))))) if call.arguments.len() == 1 => {
            Some(Decimal(Some((all, 0))))
        }
        (_, "median", Some(Decimal(_) | Float(_))) => call.first,
        (_, "date_trunc" | "dateadd", _) => call.last_time_or(Timestamp),
        (_, "date_add", _) if let [time, more, ..] = call.arguments => {
            call.typing.scalar(&call.typing.operator(*time, &Plus, *more))
        }
        (Rule::DatePart, ..) if matches!(call.part(), "epoch" | "julian") => Some(Float(8)),
        (Rule::DatePart, ..) if call.part().is_empty() => None,
        (Rule::AtTimeZone, _, Some(Timestamp)) => Some(Instant),
        (Rule::AtTimeZone, _, Some(Instant)) => Some(Timestamp),
        _ => call.usual(),
    }
}

/// Anywhere else, `->` reads JSON.
const TAKE_LAMBDAS: &str = "list_transform array_transform list_apply array_apply apply \
    list_filter array_filter filter list_reduce array_reduce reduce columns";

impl Stream<'_> {
    fn duckdb(&mut self) -> bool {
        let (token, next, previous) = (self.peek(0), self.peek(1), self.previous());
        match (&token.token, token.keyword()) {
            (_, K::FROM) => self.query_without_select(),
            // GLOBAL tells the resolver that a row's partner depends on the other rows.
            (_, K::ASOF) => self.replace(1, "GLOBAL"),
            (_, K::LAMBDA) => {
                let ahead = self.ahead();
                self.pass(ahead.scan(0, |position| ahead[position] == Token::Colon) + 1)
            }
            (_, K::USING) if next.is_keyword("SAMPLE") => {
                let ahead = self.ahead();
                self.skip(ahead.scan(2, |position| ends_expression(ahead, position)))
            }
            (_, K::AT) if *next == Token::LParen && self.level.place == Place::From => {
                self.skip(self.ahead().after_group(1))
            }
            (_, K::PIVOT | K::UNPIVOT) => self.duckdb_pivot(),
            (Token::Word(_), _) if next.keyword() == K::JOIN && token.is("POSITIONAL") => {
                self.replace(1, "GLOBAL CROSS")
            }
            (Token::Word(_), _) if *next == Token::Colon => self.prefix_alias(),
            (_, K::GLOB) => self.glob(),
            // The parser reads `e'…'` only as Postgres.
            (Token::EscapedStringLiteral(text), _) => {
                let string = token_at(Token::SingleQuotedString(text.clone()), token.bytes());
                self.skip(1) && self.put_back(vec![string])
            }
            (Token::Word(_), _)
                if token.is("recurring") && *next == Token::Period && self.starts_table() =>
            {
                self.skip(2)
            }
            // The factorial.
            (Token::ExclamationMark, _) if self.follows_value() => self.replace(1, "+ 0"),
            (Token::Mul, _)
                if self.level.place == Place::SelectList
                    && let Some(words) = like_operator(next, self.peek(2)) =>
            {
                self.replace(2 + usize::from(words == "GLOB"), &format!("* {words}"))
            }
            (Token::CaretAt, _) => self.replace(1, "LIKE"),
            (Token::Sharp, _) if let Token::Number(digits, _) = &next.token => {
                let span = token.bytes().to(next.bytes());
                let position = token_at(Token::Placeholder(format!("#{digits}")), span);
                self.skip(2) && self.put_back(vec![position])
            }
            (Token::Word(_), _) if token.is("UNPACK") && self.peek(2).is("COLUMNS") => {
                self.skip(1) && self.pass(1) && self.replace(1, "#Unpack")
            }
            (Token::Word(_), _)
                if token.is("DESCRIBE SUMMARIZE")
                    && *previous == Token::LParen
                    && next.ident().is_some()
                    && self.before_bracket().is_keyword("FROM JOIN AS") =>
            {
                let table = if next.is_keyword("SELECT WITH FROM TABLE") { "" } else { "TABLE" };
                let verb = self.take(1);
                let query = self.take(self.ahead().scan(0, |_| false));
                self.write(&format!("SELECT * FROM $ ( ( {table} $ ) )"), [verb, query])
            }
            (Token::LBracket, _) => self.list_comprehension(),
            (Token::Arrow, _) if !self.is_lambda_arrow() => self.replace(1, "->>"),
            (Token::Mul, _)
                if next.is("COLUMNS")
                    && (self.starts_argument() || *previous == Token::LBracket) =>
            {
                self.replace(2, "#Unpack")
            }
            (Token::Mul, _)
                if next.is("LIKE ILIKE GLOB SIMILAR NOT") && *previous != Token::Period =>
            {
                self.star_by_pattern()
            }
            // The power operator, and LIMIT 10%.
            (Token::Mul, _) if *next == Token::Mul && !self.starts_argument() => self.skip(1),
            (Token::Mod, _) if self.done.back(2).is("LIMIT") => self.skip(1),
            _ => false,
        }
    }

    /// `MERGE … USING (k) WHEN MATCHED THEN UPDATE`, with no condition and no columns.
    fn short_merge(&mut self) -> bool {
        let (token, ahead) = (self.peek(0), self.ahead());
        if token.is_keyword("USING")
            && *ahead.at(1) == Token::LParen
            && ahead.rest(ahead.after_group(1)).starts_with_words(&["WHEN", "MATCHED NOT"])
        {
            return self.replace(1, "ON #Using");
        }
        if !token.is_keyword("UPDATE INSERT") || !self.previous().is("THEN") {
            return false;
        }
        let length = if ahead.at(1).is("BY") { 3 } else { 1 };
        let template = match (token.is("UPDATE"), ahead.at(2).is("NAME")) {
            _ if !(*ahead.at(length) == Token::EOF || ahead.at(length).is("WHEN RETURNING")) => {
                return false;
            }
            (true, true) => "UPDATE SET *",
            (false, true) => "INSERT *",
            (true, false) => "UPDATE SET ( #AllFields ) = NULL",
            (false, false) => "INSERT ( #AllFields ) VALUES ( NULL )",
        };
        self.replace(length, template)
    }

    /// The parser lets no clause follow a FROM that has no SELECT.
    fn query_without_select(&mut self) -> bool {
        let starts_query = matches!(self.level.place, Place::QueryStart | Place::Ctes);
        if !starts_query || self.before_bracket().is("TRIM") {
            return false;
        }
        let ahead = self.ahead();
        let stop = ahead.scan(0, |at| ahead[at].is_keyword("SELECT UNION INTERSECT EXCEPT"));
        !ahead.at(stop).is("SELECT") && self.write("SELECT *", [])
    }

    /// `SELECT x: a + 1 FROM u: t`
    fn prefix_alias(&mut self) -> bool {
        let starts_item = self.level.place == Place::SelectList
            && (*self.previous() == Token::Comma || self.previous().is("SELECT DISTINCT ALL"));
        if !starts_item && !self.starts_table() {
            return false;
        }
        let alias = self.take(1);
        self.skip(1);
        let ahead = self.ahead();
        let item = self.take(ahead.scan(0, |position| ends_expression(ahead, position)));
        self.write("$ AS $", [item, alias])
    }

    /// `[x + 1 FOR x IN xs IF x > 0]`
    fn list_comprehension(&mut self) -> bool {
        let ahead = self.ahead();
        let for_at = ahead.scan(1, |at| ahead[at] == Token::Comma || ahead[at].is_keyword("FOR"));
        if !ahead.at(for_at).is("FOR") {
            return false;
        }
        let in_at = ahead.scan(for_at, |at| ahead[at].is_keyword("IN"));
        let if_at = ahead.scan(in_at, |at| at > in_at + 1 && ahead[at].is_keyword("IF"));
        if !ahead.at(in_at).is("IN") || if_at >= ahead.len() {
            return false;
        }
        let inside = self.take_inside();
        let part = |start: usize, end: usize| inside.get(start..end).unwrap_or_default().to_vec();
        let (item, names) = (part(0, for_at - 1), part(for_at, in_at - 1));
        let (mut list, condition) = (part(in_at, if_at - 1), part(if_at, inside.len()));
        if !condition.is_empty() {
            let parts = [list, names.clone(), condition];
            list = fill("list_filter ( $ , LAMBDA $ : $ )", parts, self.here);
        }
        self.write("list_transform ( $ , LAMBDA $ : $ )", [list, names, item])
    }

    fn is_lambda_arrow(&self) -> bool {
        let Some(opener) = self.level.opener else { return false };
        if !self.before_bracket().is(TAKE_LAMBDAS) {
            return false;
        }
        let last = self.done.len() - 1;
        let parameters =
            if self.done[last] == Token::RParen { self.done.opener_of(last) } else { Some(last) };
        let takes_it_first =
            self.before_bracket().is("COLUMNS") || *self.done[..opener].back(2) == Token::Period;
        match self.done[..parameters.unwrap_or_default()].back(1).token {
            Token::Comma => true,
            Token::LParen => takes_it_first,
            _ => false,
        }
    }

    /// The parser has no GLOB, so a literal pattern becomes a regular expression.
    fn glob(&mut self) -> bool {
        let next = self.peek(1);
        if !next.is_string() && (next.ident().is_none() || next.keyword() != K::NoKeyword) {
            return false;
        }
        self.skip(1);
        if let Some(Token::SingleQuotedString(pattern)) =
            self.tokens.get_mut(self.next).map(|pattern| &mut pattern.token)
        {
            let escaped = pattern.replace('.', "\\.");
            *pattern = escaped.replace('*', ".*").replace('?', ".").replace("[!", "[^");
        }
        self.write("SIMILAR TO", [])
    }

    /// `* LIKE 'a%'` picks columns by name.
    fn star_by_pattern(&mut self) -> bool {
        let ahead = self.ahead();
        let pattern = ahead.iter().take(5).position(TokenExt::is_string);
        let Some(pattern) = pattern.filter(|_| self.level.place == Place::SelectList) else {
            return false;
        };
        self.skip(1);
        let test = self.take(pattern);
        self.write("COLUMNS ( LAMBDA c : c $ )", [test])
    }
}

/// `~~` and its kin, as words.
fn like_operator(first: &Tok, second: &Tok) -> Option<&'static str> {
    Some(match first.token {
        Token::DoubleTilde if *second == Token::Tilde => "GLOB",
        Token::DoubleTilde => "LIKE",
        Token::DoubleTildeAsterisk => "ILIKE",
        Token::ExclamationMarkDoubleTilde => "NOT LIKE",
        Token::ExclamationMarkDoubleTildeAsterisk => "NOT ILIKE",
        _ => return None,
    })
}

/// `CREATE MACRO f (a) AS a, (a, b) AS a + b` defines two.
fn overloads(tokens: &[Tok]) -> Option<Vec<Vec<Tok>>> {
    let kind = 1 + count_words(tokens.rest(1), "OR REPLACE TEMP TEMPORARY");
    (tokens.at(0).is("CREATE") && tokens.at(kind).is("MACRO FUNCTION")).then_some(())?;
    let name = tokens.scan(kind, |at| tokens[at] == Token::LParen);
    let (mut all, mut start) = (Vec::new(), name);
    while start < tokens.len() {
        let end = tokens.scan(start, |at| {
            let list = tokens.rest(at + 1);
            tokens[at] == Token::Comma
                && *list.at(0) == Token::LParen
                && list.at(list.after_group(0)).is("AS")
                && list
                    .inside(0)
                    .split_list()
                    .iter()
                    .all(|it| it.at(0).ident().is_some() && !it[0].is_keyword("SELECT"))
        });
        all.push([&tokens[..name], &tokens[start..end]].concat());
        start = end + 1;
    }
    (all.len() > 1).then_some(all)
}
