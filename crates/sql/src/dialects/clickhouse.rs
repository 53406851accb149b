//! ClickHouse, with the analyzer that has been its default since version 24.3.

use sqlparser::ast::{BinaryOperator, Expr, UnaryOperator};
use sqlparser::keywords::Keyword as K;
use sqlparser::tokenizer::Token;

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

const UNITS: &str = "YEAR YEARS YYYY YY QUARTER QUARTERS QQ MONTH MONTHS MM WEEK WEEKS WK WW DAY DAYS DD \
    HOUR HOURS HH MINUTE MINUTES MI SECOND SECONDS SS MILLISECOND MILLISECONDS MICROSECOND MICROSECONDS NANOSECOND NANOSECONDS";
const JOIN_WORDS: &str =
    "GLOBAL LOCAL ANY ALL ASOF SEMI ANTI PASTE INNER LEFT RIGHT FULL OUTER CROSS";

/// Whether a clause of a SELECT starts here.
pub(super) fn starts_clause(tokens: &[Tok], at: usize) -> bool {
    let (token, next) = (&tokens[at], tokens.at(at + 1));
    let words = tokens.rest(at).iter().take_while(|it| it.is(JOIN_WORDS) || it.is("ARRAY")).count();
    (ends_expression(tokens, at) && *token != Token::Comma)
        || tokens.at(at + words).is_keyword("JOIN")
        || token.is_keyword("PREWHERE")
        || (token.is("SETTINGS") && *tokens.at(at + 2) == Token::Eq)
        || (token.is("FORMAT")
            && next.word().is_some()
            && (at + 2 == tokens.len() || tokens.at(at + 2).is("SETTINGS"))
            && !next.is_keyword("DESC ASC")
            && !tokens[..at].back(1).is("AS BY FROM SELECT")
            && *tokens[..at].back(1) != Token::Comma)
}

impl Stream<'_> {
    fn clickhouse_clause(&mut self) -> bool {
        let (token, next, ahead) = (self.peek(0), self.peek(1), self.ahead());
        let end_of_clause = |start| ahead.scan(start, |at| starts_clause(ahead, at));
        let is_in_from = self.level.place == Place::From;
        let words =
            if is_in_from { ahead.iter().take_while(|it| it.is(JOIN_WORDS)).count() } else { 0 };
        match token.keyword() {
            _ if self.level.place != Place::Arguments
                && ahead.rest(words).starts_with_words(&["ARRAY", "JOIN"]) =>
            {
                let list = self.take(end_of_clause(words + 2)).split_off(words + 2);
                let pair = |item: &[Tok]| match item.back(2).is_keyword("AS") {
                    true => fill(
                        "$ , $",
                        [item[..item.len() - 2].to_vec(), item[item.len() - 1..].to_vec()],
                        self.here,
                    ),
                    false if item.len() == 2 && item[1].ident().is_some() => {
                        fill("$ , $", [item[..1].to_vec(), item[1..].to_vec()], self.here)
                    }
                    false => fill("$ , NULL", [item.to_vec()], self.here),
                };
                let pairs = joined(list.split_list().into_iter().map(pair));
                self.write("CROSS JOIN #ArrayJoin ( $ )", [pairs])
            }
            _ if words > 0 && ahead.at(words).is_keyword("JOIN") => {
                let all = self.take(words);
                let has = |words| all.iter().any(|it| it.is(words));
                let side = Vec::from_iter(
                    all.iter().filter(|it| it.is("INNER LEFT RIGHT FULL CROSS")).cloned(),
                );
                let template = format!(
                    "{} {} $ JOIN",
                    if has("ANY ASOF SEMI ANTI PASTE") { "GLOBAL" } else { "" },
                    if has("PASTE") { "CROSS" } else { "" }
                );
                let tokens = fill(&template, [side], self.here);
                let count = tokens.len();
                self.skip(1) && self.put_back(tokens) && self.pass(count)
            }
            _ if token.is("FINAL")
                && is_in_from
                && !self.starts_table()
                && !self.previous().is("AS")
                && !matches!(next.token, Token::Period | Token::Eq)
                && (self.previous().ident().is_some() || *self.previous() == Token::RParen)
                && !self.previous().is_keyword("ON AND OR") =>
            {
                self.skip(1)
            }
            _ if token.is("SAMPLE") && is_in_from && matches!(next.token, Token::Number(..)) => {
                let is_part = |it: &&Tok| {
                    matches!(it.token, Token::Number(..) | Token::Div) || it.is("OFFSET")
                };
                self.skip(1 + ahead[1..].iter().take_while(is_part).count())
            }
            K::USING if is_in_from && *next != Token::LParen => {
                let names = self.take(end_of_clause(1)).split_off(1);
                self.write("USING ( $ )", [names])
            }
            _ if token.is("SETTINGS FORMAT")
                && self.level.place != Place::Arguments
                && !self.done.is_empty()
                && starts_clause(ahead, 0) =>
            {
                self.skip(ahead.scan(1, |at| {
                    ahead[at].is_keyword("UNION INTERSECT EXCEPT SELECT WITH VALUES")
                }))
            }
            K::WITH if next.is("FILL") => self.skip(ahead.scan(2, |at| {
                ahead[at] == Token::Comma || ahead[at].is("LIMIT UNION SETTINGS INTERPOLATE")
            })),
            _ if token.is("INTERPOLATE") && self.level.place == Place::OtherClause => {
                self.skip(if *next == Token::LParen { ahead.after_group(1) } else { 1 })
            }
            K::LIMIT => self.limit_by(),
            K::SELECT if *self.previous() != Token::Comma => self.sorted_member(),
            _ if *token == Token::Comma
                && self.level.place == Place::SelectList
                && next.is_keyword("FROM") =>
            {
                self.skip(1)
            }
            // `WITH 1 AS a` names a value.
            _ if self.level.place == Place::Ctes
                && (self.previous().is_keyword("WITH RECURSIVE")
                    || *self.previous() == Token::Comma)
                && !token.is("RECURSIVE") =>
            {
                let end = ahead
                    .scan(0, |at| ahead[at] == Token::Comma || ahead[at].is_keyword("SELECT FROM"));
                if token.is_keyword("SELECT") {
                    return self.done.pop().is_some();
                }
                if end < 3 || !ahead[end - 2].is("AS") || ahead[end - 1].ident().is_none() {
                    return false;
                }
                let mut value = self.take(end);
                let name = value.split_off(end - 2).split_off(1);
                self.write("$ AS ( SELECT #Named ( $ ) )", [name, value]) && self.pass(1)
            }
            _ => false,
        }
    }

    /// ORDER BY and LIMIT belong to one SELECT of a union, even to the last.
    fn sorted_member(&mut self) -> bool {
        let ahead = self.ahead();
        let end = ahead.scan(0, |at| {
            ahead[at].is_keyword("UNION INTERSECT")
                || (ahead[at].is_keyword("EXCEPT")
                    && ahead.rest(at + 1).iter().take(2).any(|it| it.is_keyword("SELECT")))
        });
        let is_member = ahead.at(end).ident().is_some()
            || self.previous().is_keyword("UNION ALL DISTINCT INTERSECT EXCEPT");
        if !is_member || ahead.scan(0, |at| at == end || ahead[at].is_keyword("ORDER LIMIT")) == end
        {
            return false;
        }
        let member = self.take(end);
        self.write("( $ )", [member])
    }

    /// The keys of `LIMIT 1 BY a` pick rows as those of ORDER BY do under a limit.
    fn limit_by(&mut self) -> bool {
        let ahead = self.ahead();
        let by = ahead.scan(1, |at| ahead[at].is_keyword("BY") || starts_clause(ahead, at));
        if !ahead.at(by).is("BY") {
            return false;
        }
        let end = ahead.scan(by, |at| starts_clause(ahead, at));
        let own = self.done.rest(self.level.opener.map_or(0, |it| it + 1));
        let mut is_sorted = false;
        own.scan(0, |at| {
            is_sorted = own[at].is_keyword("ORDER") || (is_sorted && !own[at].is_keyword("SELECT"));
            false
        });
        let template = format!(
            "{} $ {}",
            if is_sorted { "," } else { "ORDER BY" },
            if ahead.at(end).is("LIMIT") { "" } else { "LIMIT 1" }
        );
        let keys = self.take(end).split_off(by + 1);
        self.write(&template, [keys])
    }

    fn clickhouse_expression(&mut self) -> bool {
        let (token, next, previous, ahead) =
            (self.peek(0), self.peek(1), self.previous(), self.ahead());
        let is_call = *next == Token::LParen;
        match &token.token {
            Token::Word(_) if *previous == Token::DoubleColon && is_call => {
                self.composite_type(false)
            }
            Token::Word(_)
                if *previous == Token::DoubleColon && token.keyword() != K::NoKeyword =>
            {
                let name = self.take_as_word(1);
                self.put_back(name)
            }
            // Any expression may come before the unit.
            Token::Word(_)
                if token.is_keyword("INTERVAL")
                    && !self.peek(2).is("YEAR MONTH WEEK DAY HOUR MINUTE SECOND") =>
            {
                let unit = ahead
                    .scan(1, |at| (at > 1 && ahead[at].is(UNITS)) || ends_expression(ahead, at));
                ahead.at(unit).is(UNITS) && {
                    let count = self.take(unit).split_off(1);
                    self.skip(1) && self.write("toIntervalDay ( $ )", [count])
                }
            }
            Token::Word(_) if token.is("GLOBAL") && next.is("IN NOT") => self.skip(1),
            Token::Word(_)
                if token.is("DIV MOD")
                    && !is_call
                    && !self.starts_argument()
                    && (previous.nesting() < 0
                        || previous.keyword() == K::NoKeyword
                            && !matches!(
                                previous.token,
                                Token::Comma | Token::Period | Token::Eq
                            ))
                    && !ends_expression(ahead, 1.min(ahead.len() - 1))
                    && next.nesting() >= 0
                    && !next.is("AS") =>
            {
                self.replace(1, "%")
            }
            // Only its `AS` form is syntax, and the same goes for these others.
            Token::Word(word)
                if is_call
                    && token.is_keyword(
                        "CAST EXTRACT POSITION TRIM FLOOR CEIL LEFT RIGHT ANY ARRAY MAP EXISTS",
                    )
                    && !ahead.at(2).is_keyword("SELECT WITH")
                    && !{
                        let inside = ahead.inside(1);
                        inside.scan(0, |at| inside[at].is("AS FROM IN")) < inside.len()
                            && token.is("CAST EXTRACT POSITION TRIM")
                    } =>
            {
                let name = token_at(Token::make_word(&word.value, Some('`')), token.bytes());
                self.skip(1) && self.put_back(vec![name])
            }
            Token::Word(word)
                if is_call
                    && (word.value.starts_with("dictGet") || word.value.starts_with("joinGet")) =>
            {
                self.dictionary()
            }
            Token::Word(_) if token.is_keyword("IN") && !self.is_in_call("position") => {
                let start = 1 + usize::from(is_call);
                let end = ahead.after_path(start);
                let is_name = end > start
                    && if is_call {
                        *ahead.at(end) == Token::RParen
                    } else {
                        *ahead.at(end) != Token::LParen
                    };
                if !is_name && is_call {
                    return false;
                }
                let end = match *ahead.at(end) {
                    _ if is_name => end + usize::from(is_call),
                    ref it if it.nesting() > 0 => ahead.after_group(end),
                    _ => end + 1,
                };
                let set = self.take(end).split_off(1);
                self.write(if is_name { "IN ( #Set ( $ ) )" } else { "IN ( $ )" }, [set])
                    && self.pass(1)
            }
            // `t.1` is the first field of a tuple.
            Token::Number(digits, _)
                if digits.starts_with('.') && self.touches_previous() && self.follows_value() =>
            {
                self.tuple_fields()
            }
            Token::Period if matches!(next.token, Token::Number(..)) => self.tuple_fields(),
            // A query's parameter, as in `{day:Date}`.
            Token::LBrace if next.ident().is_some() && *self.peek(2) == Token::Colon => {
                self.replace(ahead.after_group(0), "NULL")
            }
            Token::Word(_)
                if token.is("EXCEPT")
                    && (*previous == Token::Mul || previous.is("STRICT"))
                    && !is_call =>
            {
                match next.is("STRICT") {
                    true => self.replace(2, "EXCEPT"),
                    false => {
                        self.pass(1) && {
                            let name = self.take(1);
                            self.write("( $ )", [name])
                        }
                    }
                }
            }
            _ => self.level.place == Place::SelectList && self.applied(),
        }
    }

    fn tuple_fields(&mut self) -> bool {
        let ahead = self.ahead();
        let is_part = |at: &usize| match ahead[*at].token {
            Token::Period => matches!(ahead.at(at + 1).token, Token::Number(..)),
            Token::Number(..) => {
                *at == 0
                    || ahead[at - 1].bytes().end == ahead[*at].bytes().start
                    || ahead[at - 1] == Token::Period
            }
            _ => false,
        };
        let length = (0..ahead.len()).take_while(is_part).count();
        let text = String::from_iter(ahead[..length].iter().map(ToString::to_string));
        let subscripts = text.split('.').filter(|it| !it.is_empty()).map(|it| format!("[ {it} ] "));
        self.replace(length, &String::from_iter(subscripts))
    }

    /// `dictGet('db.d', 'name', key)` reads a column of that dictionary.
    fn dictionary(&mut self) -> bool {
        let arguments = self.ahead().inside(1).split_list();
        let name = |it: &Tok, text: &str| token_at(Token::make_word(text, Some('`')), it.bytes());
        let [table, columns, others @ ..] = &arguments[..] else { return false };
        let mut table = match table {
            [only] if let Some(text) = only.string() => Vec::from_iter(
                text.split('.').flat_map(|it| fill("$ .", [vec![name(only, it)]], self.here)),
            ),
            _ if table.after_path(0) == table.len() => fill("$ .", [table.to_vec()], self.here),
            _ => return false,
        };
        table.pop();
        let columns = Vec::from_iter(
            columns.iter().map(|it| it.string().map_or(it.clone(), |text| name(it, text))),
        );
        let (key, default) = (
            others.first().map_or(Vec::new(), |it| it.to_vec()),
            others.get(1).map_or(fill("NULL", [], self.here), |it| it.to_vec()),
        );
        self.skip(self.ahead().after_group(1));
        self.write("if ( $ , ( SELECT $ FROM $ ) , $ )", [key, columns, table, default])
    }

    /// `COLUMNS('a') APPLY (max)` gives `max(a)` for each column.
    fn applied(&mut self) -> bool {
        let ahead = self.ahead();
        let is_star = self.star_length(0) > 0;
        let starts_item =
            *self.previous() == Token::Comma || self.previous().is_keyword("SELECT DISTINCT");
        if !starts_item || !(is_star || ahead[0].is("COLUMNS")) {
            return false;
        }
        let end = ahead.scan(0, |at| ahead[at] == Token::Comma || ahead[at].is_keyword("FROM"));
        let first = ahead.scan(0, |at| at == end || ahead[at].is("APPLY"));
        if first == end {
            return false;
        }
        let (item, here) = (self.take(end), self.here);
        let (mut value, mut name) = (
            fill(if is_star { "COLUMNS ( $ )" } else { "$" }, [item[..first].to_vec()], here),
            "\\0".to_owned(),
        );
        for function in item[first + 1..].split(|it| it.is("APPLY")) {
            let function =
                if *function.at(0) == Token::LParen { function.inside(0) } else { function };
            let is_lambda = *function.at(1) == Token::Arrow;
            name = format!("{}({name})", function.at(if is_lambda { 2 } else { 0 }));
            value = fill(
                if is_lambda { "arrayMap ( $ , [ $ ] ) [ 1 ]" } else { "$ ( $ )" },
                [function.to_vec(), value],
                here,
            );
        }
        let alias = token_at(Token::make_word(&name, Some('`')), item.back(1).bytes());
        self.write("$ AS $", [value, vec![alias]])
    }
}
