//! T-SQL: SQL Server, Azure SQL, Fabric and Synapse.

use sqlparser::ast::BinaryOperator::Plus;
use sqlparser::keywords::Keyword as K;
use sqlparser::tokenizer::Token;

use super::prelude::*;
use super::tsql_scripts;
use crate::Family;
use crate::name::is_among;
use crate::scalar::TypeName;

pub(super) static TSQL: Capabilities = Capabilities {
    id: lineage_core::Dialect::TSql,
    lexing: Lexing {
        keywords: "TOP OPENJSON",
        client_commands: false,
        unquoted_paths: UnquotedPaths::None,
    },
    grammar: Grammar {
        base: &sqlparser::dialect::MsSqlDialect {},
        colon_paths: false,
        supports_lambda_functions: false,
        supports_left_associative_joins_without_parens: false,
        supports_struct_literal: false,
        supports_aliased_function_args: false,
        supports_select_wildcard_except: false,
        supports_from_first_select: false,
        supports_pipe_operator: false,
        supports_order_by_all: false,
        supports_empty_projections: false,
        supports_string_escape_constant: false,
        supports_outer_join_operator: false,
        supports_table_inheritance_markers: false,
        supports_insert_table_alias: false,
        supports_in_unparenthesized_expr: false,
        supports_cte_without_as: false,
        require_interval_qualifier: false,
    },
    rewrite: |it| it.json_keyword() || it.tsql_expression() || it.tsql_clause() || it.rowset(),
    statements: Statements {
        divide: tsql_scripts::divided,
        plainer: tsql_scripts::plainer,
        blocks: Blocks::Batches,
        alter_shares_verb: true,
        use_names_database: true,
        create_also_uses: false,
        // An identity, a computed column and a row version take no value.
        insert_may_be_short: true,
        variables: Variables::SetVariable,
        files: Files::None,
        bodies_are_strings: false,
        foreign_code_reads: true,
        local_functions: LocalFunctions::Session,
        names_within: NamesWithin::SchemaOfView,
    },
    names: Names {
        case_matters: false,
        aliases_in: |_| Aliases::Hidden,
        aliases_reach_everywhere: false,
        aggregates_prefer_columns: true,
        filters_aggregate_aliases: true,
        aliases_stay_in_query: false,
        subqueries_see_earlier_items: false,
        select_settles_ambiguity: false,
        groups_by_primary_key: false,
        ignores_spare_names: false,
        stars_ignore_missing: false,
        recursion_needs_keyword: false,
        row_values: RowValues::None,
        paths_start_at_columns: true,
        nested_data_is_untyped: false,
        structs_pair_by_name: false,
        first_field: 1,
        dollars_are_columns: false,
        columns_hide_keywords: false,
        pseudo_columns: "$action $identity $rowguid $node_id $edge_id $from_id $to_id",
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
        expression: |_, _| Ident::new(""),
        numbered: |at, _| format!("_col{at}"),
        values: |at| format!("_col{at}"),
        field: |_| String::new(),
        numbers_repeats: false,
        pivot_value: |_| None,
        pivot_order: PivotOrder::AggregateFirst,
    },
    functions: Functions {
        built_ins: BuiltIns::new(&[include_str!("common.txt"), include_str!("tsql.txt")]),
        is_also_built_in: |all, name| {
            all.has_in_any_database(name) || name.rsplit_once('.').is_some_and(|it| is_method(it.1))
        },
        bare: "current_user session_user system_user user",
        counts: "count_big approx_count_distinct",
        hashes: "hashbytes checksum binary_checksum",
        special: |name, _| match name {
            "dateadd" | "datediff" | "datediff_big" | "datepart" | "datename" | "datetrunc"
            | "date_bucket" => Some(Word(0)),
            "count_big" | "stdev" | "stdevp" | "var" | "varp" => Some(Aggregates),
            "choose" => Some(Behaves(Behaviour::Chooses)),
            _ => None,
        },
        strings: |name| matches!(name, "openquery" | "openrowset").then_some(Strings::Sql),
        table_columns: |name| match name {
            "string_split" => Some("value #ordinal"),
            _ => matches!(name, "generate_series" | "nodes").then_some("value"),
        },
        generators: Generators::None,
        unnest_spreads_structs: false,
        chains_calls: false,
        call_runs_functions: true,
        counts_whole_rows: false,
        folds_from_first: false,
    },
    typing: Typing {
        read: read_type,
        name: type_name,
        brackets: [("", "[]"), ("MAP(", ")"), ("STRUCT(", ")")],
        bare_decimal: BareDecimal::Sized(18, 0),
        bare_text: BareText::Limited,
        integer: Integer,
        fraction,
        has_byte_strings: false,
        adapting_literals: &[Form::TextLiteral],
        calls_drop_sizes: false,
        arrow_keeps_type: false,
        concatenates_arrays: false,
        wider,
        arithmetic: |it| match it {
            (left, Plus, right, _) if [left, right].map(Scalar::family) == [Family::Text; 2] => {
                Some(Text(None))
            }
            (left, _, right, _) if !(left.is_number() && right.is_number()) => None,
            (.., usual) => usual,
        },
        function: function_type,
    },
};

fn read_type(ty: TypeName) -> Option<Scalar> {
    Some(match ty.name.trim_matches(['[', ']']) {
        "bit" => Boolean,
        "money" => Decimal(Some((19, 4))),
        "smallmoney" => Decimal(Some((10, 4))),
        "datetime2" | "smalldatetime" => Timestamp,
        "datetimeoffset" => Instant,
        "ntext" => Text(None),
        "image" | "timestamp" | "rowversion" => Bytes,
        _ => return super::postgres::read_type(ty),
    })
}

fn type_name(scalar: Scalar) -> String {
    scalar.sized(match scalar {
        Boolean => "bit",
        Integer(4) => "int",
        Float(8) => "float",
        Char(_) => "char",
        Timestamp => "datetime2",
        Instant => "datetimeoffset",
        _ => scalar.usual_word(),
    })
}

fn function_type(call: &TypedCall) -> Option<Scalar> {
    match (call.rule, call.name, call.first) {
        (Rule::Count | Rule::DatePart, ..)
        | (Rule::Sum | Rule::Average, _, Some(Integer(1..=4))) => Some(Integer(4)),
        (Rule::Average, _, Some(Integer(8))) => Some(Integer(8)),
        (_, "current_timestamp", _) => Some(Timestamp),
        (_, "dateadd", _) => call.last_time(),
        (Rule::AtTimeZone, ..) => Some(Instant),
        _ => call.usual(),
    }
}

/// The methods of XML, spatial and hierarchy values.
fn is_method(name: &str) -> bool {
    const METHODS: &str = "value query exist nodes modify write tostring getancestor getdescendant getlevel isdescendantof makevalid";
    is_among(name, METHODS)
        || is_among(
            name,
            "starea stastext stbuffer stcontains stdistance stintersects stintersection stlength stunion stwithin",
        )
}

const TABLE_HINTS: &str = "NOLOCK NOWAIT HOLDLOCK UPDLOCK XLOCK TABLOCK TABLOCKX ROWLOCK PAGLOCK READPAST READCOMMITTED \
    READCOMMITTEDLOCK READUNCOMMITTED REPEATABLEREAD SERIALIZABLE SNAPSHOT INDEX FORCESEEK FORCESCAN NOEXPAND \
    KEEPIDENTITY KEEPDEFAULTS IGNORE_CONSTRAINTS IGNORE_TRIGGERS";

impl Stream<'_> {
    fn tsql_expression(&mut self) -> bool {
        let (token, next, previous) = (self.peek(0), self.peek(1), self.previous());
        let (is_call, ahead) = (*next == Token::LParen, self.ahead());
        match &token.token {
            Token::Word(_) | Token::SingleQuotedString(_)
                if *next == Token::Eq && self.starts_item() =>
            {
                let name = token.string().map_or(token.clone(), |it| {
                    token_at(Token::make_word(it, Some('"')), token.bytes())
                });
                let length = ahead.scan(2, |at| {
                    ends_expression(ahead, at)
                        || ahead[at].is_keyword("INTO")
                        || ahead[at].is("FOR OPTION") && !ahead[at - 1].is("VALUE")
                });
                let item = self.take(length).split_off(2);
                self.write("$ AS $", [item, vec![name]])
            }
            _ if is_call && token.is("CONVERT TRY_CONVERT") => {
                let cast = if token.is("CONVERT") { "CAST" } else { "TRY_CAST" };
                self.skip(1);
                let inside = self.take_inside();
                let [ty, value] = [0, 1]
                    .map(|at| inside.split_list().get(at).map_or(Vec::new(), |it| it.to_vec()));
                self.write(&format!("{cast} ( $ AS $ )"), [value, ty])
            }
            _ if is_call && token.is("PARSE TRY_PARSE") => self.replace(1, "TRY_CAST"),
            _ if is_call && token.is("IDENTITY") => self.replace(ahead.after_group(1), "NULL"),
            _ if ahead.starts_with_words(&["NEXT", "VALUE", "FOR"]) => {
                let end = ahead.after_path(3);
                self.replace(
                    if ahead.at(end).is("OVER") { ahead.after_group(end + 1) } else { end },
                    "NULL",
                )
            }
            Token::Period if previous.is("FROM JOIN") => self.skip(1),
            Token::Number(zero, _)
                if zero == "0" && next.word().is_some_and(|it| it.starts_with('X')) =>
            {
                self.pass(1) && self.skip(1)
            }
            Token::Period if *next == Token::Period => self.replace(1, ". dbo"),
            Token::DoubleColon => self.replace(1, "."),
            Token::ExclamationMark if matches!(next.token, Token::Lt | Token::Gt | Token::Eq) => {
                self.skip(1)
            }
            Token::Lt | Token::Gt if matches!(next.token, Token::Gt | Token::Eq) => {
                self.pass(1) && self.skip(1)
            }
            Token::Word(_) if *previous != Token::Period && self.calls_method() => {
                let mut path = self.take(ahead.after_path(0));
                let method = path.split_off(path.len() - 2).split_off(1);
                let arguments = self.take_inside();
                self.write(
                    if arguments.is_empty() { "$ ( $ $ )" } else { "$ ( $ , $ )" },
                    [method, path, arguments],
                )
            }
            // `SET t.a += 1`
            Token::Word(_)
                if self.level.place == Place::OtherClause
                    && (previous.is_keyword("SET") || *previous == Token::Comma) =>
            {
                let end = ahead.after_path(0);
                let is_compound = matches!(
                    ahead.at(end).token,
                    Token::Plus
                        | Token::Minus
                        | Token::Mul
                        | Token::Div
                        | Token::Mod
                        | Token::Ampersand
                        | Token::Pipe
                        | Token::Caret
                ) && *ahead.at(end + 1) == Token::Eq;
                if !is_compound && (end == 1 || *ahead.at(end) != Token::Eq) {
                    return false;
                }
                let path = self.take(end);
                let (name, own) = (
                    path[end - 1..].to_vec(),
                    if is_compound { fill("$ +", [path], self.here) } else { Vec::new() },
                );
                self.skip(1 + usize::from(is_compound)) && self.write("$ = $", [name, own])
            }
            _ => false,
        }
    }

    /// OPENROWSET reads a file, and the others make the columns after WITH from their arguments.
    fn rowset(&mut self) -> bool {
        let (ahead, here) = (self.ahead(), self.here);
        if *ahead.at(1) != Token::LParen || !ahead[0].is("OPENROWSET OPENXML OPENJSON PREDICT") {
            return false;
        }
        let (inside, end) = (ahead.inside(1), ahead.after_group(1));
        if inside.at(0).is("BULK")
            && let Some(file) = inside.iter().find(|it| it.is_string())
        {
            let name = token_at(
                Token::make_word(file.string().unwrap_or_default(), Some('"')),
                file.bytes(),
            );
            let end = if ahead.at(end).is("WITH") { ahead.after_group(end + 1) } else { end };
            return self.skip(end) && self.put_back(vec![name]);
        }
        if ahead[0].is("PREDICT") {
            let Some(data) = inside.split_list().into_iter().find(|it| it.at(0).is("DATA")) else {
                return false;
            };
            let parts = [data.rest(2).to_vec(), vec![data.back(1).clone()]];
            return self.skip(end)
                && self.write("$ CROSS APPLY OPENJSON ( predicted ( $ . * ) )", parts);
        }
        let call = fill("OPENJSON ( concat ( $ ) )", [inside.to_vec()], here);
        let is_usual = ahead[0].is("OPENJSON")
            && inside.split_list().get(1).is_none_or(|it| it.len() == 1 && it[0].is_string());
        !is_usual && !ahead[0].is("OPENROWSET") && self.skip(end) && self.put_back(call)
    }

    fn calls_method(&self) -> bool {
        let end = self.ahead().after_path(0);
        end > 2
            && *self.peek(end) == Token::LParen
            && self.peek(end - 1).word().is_some_and(is_method)
    }

    fn starts_item(&self) -> bool {
        let (previous, last) = (self.previous(), self.done.len().saturating_sub(1));
        let count = if *previous == Token::RParen { self.done.opener_of(last) } else { Some(last) };
        self.level.place == Place::SelectList
            && (*previous == Token::Comma
                || previous.is("SELECT DISTINCT ALL PERCENT TIES")
                || count.is_some_and(|it| self.done[..it].back(1).is_keyword("TOP")))
    }

    fn tsql_clause(&mut self) -> bool {
        let (token, next, ahead) = (self.peek(0), self.peek(1), self.ahead());
        match token.keyword() {
            K::WITH if *next == Token::LParen && self.peek(2).is(TABLE_HINTS) => {
                self.skip(ahead.after_group(1))
            }
            K::WITH if next.is("XMLNAMESPACES") => {
                let end = ahead.after_group(2);
                if *ahead.at(end) == Token::Comma {
                    self.replace(end + 1, "WITH")
                } else {
                    self.skip(end)
                }
            }
            _ if *token == Token::LParen
                && next.is(TABLE_HINTS)
                && self.level.place == Place::From
                && self.previous().ident().is_some()
                && matches!(self.peek(2).token, Token::RParen | Token::Comma) =>
            {
                self.skip(ahead.after_group(0))
            }
            _ if token.is("OPTION") && *next == Token::LParen => self.skip(ahead.after_group(1)),
            _ if token.is("LOOP HASH MERGE REMOTE REDUCE REPLICATE REDISTRIBUTE")
                && next.is("JOIN")
                && self.previous().is("INNER LEFT RIGHT FULL OUTER") =>
            {
                self.skip(1)
            }
            K::FOR if next.is("BROWSE") => self.skip(2),
            // Whatever the options, the rows become one document.
            K::FOR if next.is("XML JSON") && !self.peek(2).is("IN") => {
                self.replace(ahead.scan(0, |at| ahead[at].is_keyword("UNION")), "FOR JSON AUTO")
                    && self.pass(3)
            }
            K::FOR if next.is("SYSTEM_TIME") => {
                let start = if self.peek(2).is("ALL") {
                    2
                } else {
                    ahead.scan(2, |at| ahead[at].is("OF TO AND IN")) + 1
                };
                let end = if *ahead.at(start) == Token::LParen {
                    ahead.after_group(start)
                } else {
                    start + 1
                };
                self.skip(end)
            }
            K::IN if *next == Token::LParen && self.before_bracket().is("PIVOT") => {
                self.pass(1);
                let value = |it: Tok| {
                    it.ident().map_or(it.clone(), |name| {
                        token_at(Token::SingleQuotedString(name.value), it.bytes())
                    })
                };
                let values = self.take_inside().into_iter().map(value).collect();
                self.write("( $ )", [values])
            }
            K::ALL if self.previous().is("BY") => self.skip(1),
            _ => false,
        }
    }
}
