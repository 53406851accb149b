//! PostgreSQL.

use sqlparser::ast::BinaryOperator::{Minus, Plus};
use sqlparser::ast::{DataType, Expr, SelectItem, SetExpr};
use sqlparser::tokenizer::Token;

use super::prelude::*;
use crate::scalar::TypeName;
use crate::syntax::{descend, idents, implicit_name, type_text};

pub(super) static POSTGRES: Capabilities = Capabilities {
    id: lineage_core::Dialect::Postgres,
    lexing: Lexing {
        keywords: "EXCLUDE ONLY RETURNING USER",
        client_commands: true,
        unquoted_paths: UnquotedPaths::None,
    },
    grammar: Grammar {
        base: &sqlparser::dialect::PostgreSqlDialect {},
        colon_paths: false,
        supports_lambda_functions: false,
        supports_left_associative_joins_without_parens: false,
        supports_struct_literal: false,
        supports_aliased_function_args: true,
        supports_select_wildcard_except: false,
        supports_from_first_select: false,
        supports_pipe_operator: false,
        supports_order_by_all: false,
        supports_empty_projections: true,
        supports_string_escape_constant: true,
        supports_outer_join_operator: false,
        supports_table_inheritance_markers: true,
        supports_insert_table_alias: true,
        supports_in_unparenthesized_expr: false,
        supports_cte_without_as: false,
        require_interval_qualifier: false,
    },
    rewrite: |it| {
        it.json_keyword()
            || it.postgres()
            || it.postgres_sign()
            || it.search_or_cycle()
            || it.postfix_isnull()
    },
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
        foreign_code_reads: true,
        local_functions: LocalFunctions::Session,
        names_within: NamesWithin::Database,
    },
    names: Names {
        case_matters: true,
        aliases_in: |clause| match clause {
            Clause::GroupByName => Aliases::AfterColumns,
            _ => Aliases::Hidden,
        },
        aliases_reach_everywhere: false,
        aggregates_prefer_columns: true,
        filters_aggregate_aliases: true,
        aliases_stay_in_query: false,
        subqueries_see_earlier_items: false,
        select_settles_ambiguity: false,
        groups_by_primary_key: true,
        ignores_spare_names: false,
        stars_ignore_missing: false,
        recursion_needs_keyword: true,
        row_values: RowValues::AfterColumns,
        paths_start_at_columns: false,
        nested_data_is_untyped: false,
        structs_pair_by_name: false,
        first_field: 1,
        dollars_are_columns: false,
        columns_hide_keywords: false,
        pseudo_columns: "ctid xmin xmax cmin cmax tableoid",
    },
    joins: Joins {
        comma_binds_like_join: false,
        subqueries_are_lateral: false,
        paths_unnest: false,
        see_aliases: false,
        natural_needs_a_column: false,
        using_key: UsingKey::First,
        qualifies_repeats: false,
    },
    columns: ColumnNames {
        expression: column_name,
        numbered: |_, earlier| format!("f{earlier}_"),
        values: |at| format!("column{}", at + 1),
        field: |at| format!("f{}", at + 1),
        numbers_repeats: false,
        pivot_value: |_| None,
        pivot_order: PivotOrder::ValueFirst,
    },
    functions: Functions {
        built_ins: BuiltIns::new(&[COMMON, CATALOG, EXTENSIONS]),
        is_also_built_in,
        bare: "current_user session_user current_role current_schema current_catalog system_user",
        counts: "",
        // The last two are pgcrypto's.
        hashes: "md5 sha224 sha256 sha384 sha512 hashtext digest hmac",
        special: |name, _| match name {
            "normalize" | "normalize_and_casefold" => Some(Word(1)),
            "query_to_xml" | "dblink_exec" => Some(RunsSql),
            _ => None,
        },
        strings,
        table_columns: |name| match name {
            "generate_series" | "generate_subscripts" | "regexp_split_to_table" => Some(name),
            "regexp_matches" | "string_to_table" | "jsonb_path_query" => Some(name),
            "json_object_keys" | "jsonb_object_keys" => Some(name),
            "json_each" | "jsonb_each" | "json_each_text" | "jsonb_each_text" | "each" => {
                Some("key value")
            }
            _ => (name.starts_with("json") && name.contains("_array_elements")).then_some("value"),
        },
        generators: Generators::SetReturning,
        unnest_spreads_structs: true,
        chains_calls: false,
        call_runs_functions: false,
        counts_whole_rows: false,
        folds_from_first: false,
    },
    typing: Typing {
        read: read_type,
        name: type_name,
        brackets: [("", "[]"), ("MAP(", ")"), ("STRUCT(", ")")],
        bare_decimal: BareDecimal::Unbounded,
        bare_text: BareText::Unbounded,
        integer: Integer,
        fraction: |_| Some(Decimal(None)),
        has_byte_strings: false,
        adapting_literals: &[Form::TextLiteral],
        calls_drop_sizes: true,
        arrow_keeps_type: true,
        concatenates_arrays: true,
        wider,
        arithmetic,
        function: function_type,
    },
};

pub(super) const COMMON: &str = include_str!("common.txt");
pub(super) const CATALOG: &str = include_str!("postgres.txt");
const EXTENSIONS: &str = include_str!("postgres_extensions.txt");

fn is_also_built_in(all: &BuiltIns, name: &str) -> bool {
    static IN_EXTENSIONS: BuiltIns = BuiltIns::new(&[EXTENSIONS]);
    match name.split_once('.') {
        Some(("public" | "extensions", rest)) => IN_EXTENSIONS.has(rest),
        _ => all.has_in_any_database(name),
    }
}

fn strings(name: &str) -> Option<Strings> {
    let starts = |prefixes: &[&str]| prefixes.iter().any(|it| name.starts_with(it));
    match name {
        "dblink" | "dblink_exec" | "dblink_open" | "dblink_send_query" => Some(Strings::Sql),
        "connectby" | "ts_stat" | "xpath_table" => Some(Strings::Sql),
        _ if starts(&["query_to_xml", "table_to_xml", "crosstab"]) => Some(Strings::Sql),
        _ => starts(&["schema_to_xml", "database_to_xml"]).then_some(Strings::Wider),
    }
}

pub(super) fn column_name(expr: &Expr, _: ItemText) -> Ident {
    derived_name(expr).map_or_else(|| Ident::new("?column?"), |(name, _)| name)
}

/// The name, and whether it is strong enough to outlast a cast or a CASE around it.
fn derived_name(expr: &Expr) -> Option<(Ident, bool)> {
    let strong = |name: &str| Some((Ident::new(name), true));
    let or_weak = |inner: Option<&Expr>, name: &str| {
        let inner = inner.and_then(|inner| descend(|| derived_name(inner)));
        inner.filter(|&(_, is_strong)| is_strong).or(Some((Ident::new(name), false)))
    };
    match expr {
        _ if let Some(name) = implicit_name(expr) => Some((name.clone(), true)),
        Expr::Nested(inner)
        | Expr::Collate { expr: inner, .. }
        | Expr::CompoundFieldAccess { root: inner, .. } => descend(|| derived_name(inner)),
        Expr::Function(function) => Some((idents(&function.name).pop()?, true)),
        Expr::Cast { expr, data_type, .. } => or_weak(Some(expr), &internal_name(data_type)),
        Expr::TypedString(literal) => or_weak(None, &internal_name(&literal.data_type)),
        Expr::Interval(_) => or_weak(None, "interval"),
        Expr::Case { else_result, .. } => or_weak(else_result.as_deref(), "case"),
        Expr::Subquery(query) => match &*query.body {
            SetExpr::Select(select) => match select.projection.first()? {
                SelectItem::ExprWithAlias { expr: _, alias } => Some((alias.clone(), true)),
                SelectItem::UnnamedExpr(inner) => Some((descend(|| derived_name(inner))?.0, true)),
                _ => None,
            },
            _ => None,
        },
        Expr::Exists { negated: false, .. } => strong("exists"),
        Expr::Array(_) => strong("array"),
        Expr::Tuple(_) => strong("row"),
        Expr::Extract { .. } => strong("extract"),
        Expr::AtTimeZone { .. } => strong("timezone"),
        Expr::Position { .. } => strong("position"),
        Expr::Overlay { .. } => strong("overlay"),
        Expr::Ceil { .. } => strong("ceil"),
        Expr::Floor { .. } => strong("floor"),
        Expr::Substring { shorthand, .. } => {
            strong(if *shorthand { "substr" } else { "substring" })
        }
        Expr::Trim { trim_where, .. } => match trim_where.map(|side| side.to_string()).as_deref() {
            Some("LEADING") => strong("ltrim"),
            Some("TRAILING") => strong("rtrim"),
            _ => strong("btrim"),
        },
        _ => None,
    }
}

fn internal_name(data_type: &DataType) -> String {
    let text = type_text(data_type).to_lowercase();
    let own = match text.split(['(', '[']).next().unwrap_or_default().trim() {
        "int" | "integer" => "int4",
        "bigint" => "int8",
        "smallint" => "int2",
        "boolean" => "bool",
        "real" => "float4",
        "float" | "double precision" => "float8",
        "decimal" => "numeric",
        "char" | "character" => "bpchar",
        "character varying" => "varchar",
        "timestamp with time zone" => "timestamptz",
        "timestamp without time zone" => "timestamp",
        other => other,
    };
    own.to_owned()
}

pub(super) fn read_type(ty: TypeName) -> Option<Scalar> {
    let is_double = ty.name == "float" && ty.size.is_none_or(|bits| bits > 24);
    if is_double { Some(Float(8)) } else { ty.usual }
}

fn type_name(scalar: Scalar) -> String {
    scalar.sized(match scalar {
        Decimal(_) => "numeric",
        Float(8) => "double precision",
        Text(None) => "text",
        Bytes => "bytea",
        _ => scalar.usual_word(),
    })
}

pub(super) fn arithmetic(it: Arithmetic) -> Option<Scalar> {
    match it {
        (left, _, right, Some(Float(4))) if left != right => Some(Float(8)),
        (Date, Minus, Date, _) => Some(Integer(4)),
        (Date, Plus | Minus, Interval, _) | (Interval, Plus, Date, _) => Some(Timestamp),
        (.., usual) => usual,
    }
}

fn function_type(call: &TypedCall) -> Option<Scalar> {
    match (call.rule, call.name, call.first) {
        (_, "abs", Some(Decimal(_))) | (Rule::Sum, _, Some(Integer(8))) => Some(Decimal(None)),
        (Rule::Sum, _, Some(Float(4))) => Some(Float(4)),
        (Rule::Average, _, Some(Integer(_))) => Some(Decimal(None)),
        (Rule::Rounds, _, Some(Integer(_))) if call.arguments.len() > 1 => Some(Decimal(None)),
        (Rule::Rounds, _, Some(Integer(_) | Float(_))) => Some(Float(8)),
        (Rule::Mathematical | Rule::Statistic, ..) => match (call.rule, call.widest()?) {
            (_, Decimal(_)) | (Rule::Statistic, Integer(_)) => Some(Decimal(None)),
            _ => Some(Float(8)),
        },
        (_, "ntile", _) => Some(Integer(4)),
        (_, "sha256", _) => Some(Bytes),
        (_, "date_trunc", _) => call.last_time_or(Instant),
        (_, "extract", _) => Some(Decimal(None)),
        (_, "date_part", _) => Some(Float(8)),
        (Rule::AtTimeZone, _, Some(Timestamp)) => Some(Instant),
        (Rule::AtTimeZone, _, Some(Instant)) => Some(Timestamp),
        _ => call.usual(),
    }
}

impl Stream<'_> {
    fn postgres(&mut self) -> bool {
        let token = self.peek(0);
        if token.is("NAME") && self.is_in_call("xmlelement xmlpi") {
            self.starts_argument() && self.replace(2, "NULL")
        } else if token.is("CONTENT DOCUMENT") && self.is_in_call("xmlserialize") {
            self.starts_argument() && self.skip(1)
        } else if token.is("FROM FOR SIMILAR ESCAPE") && self.is_in_call("substring") {
            // The parser knows these words only where the call is a value.
            self.level.opener.is_some_and(|it| self.done[..it].back(2).is_keyword("FROM JOIN"))
                && self.replace(1, ",")
        } else if self.is_bare_label() {
            self.write("AS", []) && self.pass(2)
        } else if token.ident().is_some() && *self.peek(1) == Token::LBracket {
            self.element_assignment()
        } else {
            // `(x).*` gives all the fields of `x`.
            let is_star = *token == Token::Period && *self.peek(1) == Token::Mul;
            is_star && self.previous().nesting() < 0 && self.replace(2, ". #AllFields")
        }
    }

    /// Nearly any keyword is an alias without AS.
    fn is_bare_label(&self) -> bool {
        let (token, next) = (self.peek(0), self.peek(1));
        let closes_case = || {
            let mut open = 0;
            self.done.iter().rev().any(|it| {
                open += i32::from(it.is_keyword("CASE")) - i32::from(it.is_keyword("END"));
                open > 0
            })
        };
        self.level.place == Place::SelectList
            && (matches!(next.token, Token::Comma | Token::EOF | Token::RParen)
                || next.is_keyword("FROM"))
            && token.is_keyword("END AND OR IN IS LIKE ILIKE BETWEEN LATERAL COLLATE")
            && self.follows_value()
            && !(token.is("END") && closes_case())
    }

    /// `SET a[i] = x` keeps the rest of `a`.
    fn element_assignment(&mut self) -> bool {
        let (ahead, mut end) = (self.ahead(), 1);
        while *ahead.at(end) == Token::LBracket {
            end = ahead.after_group(end);
        }
        let is_in_set = || {
            self.done
                .iter()
                .rfind(|it| it.is_keyword("SET BY RETURNING"))
                .is_some_and(|it| it.is("SET"))
        };
        let starts_item = self.previous().is_keyword("SET")
            || (*self.previous() == Token::Comma && self.level.place == Place::OtherClause);
        if *ahead.at(end) != Token::Eq || !starts_item || !is_in_set() {
            return false;
        }
        let element = self.take(end);
        self.skip(1) && self.write("$ = $ ||", [element[..1].to_vec(), element])
    }

    /// psql's `:'name'`, `U&"name"`, and operators such as pgvector's `<+>`.
    fn postgres_sign(&mut self) -> bool {
        let run = &self.ahead()[..self.ahead().len().min(3)];
        let touch = |count: usize| {
            run.len() >= count
                && run[..count].windows(2).all(|it| it[0].bytes().end == it[1].bytes().start)
        };
        let is_quoted = |it: &Tok| {
            it.ident().is_some_and(|it| it.quote_style.is_some() && !it.value.contains('\\'))
        };
        match run[0].token {
            Token::Colon
                if touch(2)
                    && (run[1].is_string() || is_quoted(&run[1]))
                    && !self.follows_value() =>
            {
                self.replace(2, "NULL")
            }
            Token::Lt if *run.at(1) == Token::Plus && *run.at(2) == Token::Gt && touch(3) => {
                let operator = token_at(Token::CustomBinaryOperator("<+>".into()), run.bytes());
                self.skip(3) && self.put_back(vec![operator])
            }
            _ => {
                *run.at(1) == Token::Ampersand
                    && run[0].is("U")
                    && touch(3)
                    && is_quoted(&run[2])
                    && self.skip(2)
            }
        }
    }
}
