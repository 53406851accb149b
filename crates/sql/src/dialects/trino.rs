//! Trino, Presto and Athena.

use sqlparser::tokenizer::Token;

use super::prelude::*;

pub(super) static TRINO: Capabilities = Capabilities {
    id: lineage_core::Dialect::Trino,
    lexing: Lexing {
        keywords: "EXCLUDE RETURNING",
        client_commands: false,
        unquoted_paths: UnquotedPaths::None,
    },
    grammar: Grammar {
        base: &sqlparser::dialect::GenericDialect,
        colon_paths: false,
        supports_lambda_functions: true,
        supports_left_associative_joins_without_parens: false,
        supports_struct_literal: false,
        supports_aliased_function_args: true,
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
    rewrite: |it| {
        it.json_keyword()
            || it.bare_values()
            || it.window_pattern()
            || group_by_auto(it)
            || grouped_digits(it)
            || named_fields(it)
    },
    statements: Statements {
        divide: |tokens, _, _| without_blocks(tokens),
        plainer: |_| None,
        blocks: Blocks::Standard,
        alter_shares_verb: false,
        use_names_database: false,
        create_also_uses: false,
        insert_may_be_short: false,
        variables: Variables::SetVariable,
        files: Files::None,
        bodies_are_strings: true,
        foreign_code_reads: false,
        local_functions: LocalFunctions::Inline,
        names_within: NamesWithin::Session,
    },
    names: Names {
        case_matters: false,
        aliases_in: |clause| match clause {
            Clause::OrderBy => Aliases::BeforeColumns,
            _ => Aliases::Hidden,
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
        columns_hide_keywords: false,
        pseudo_columns: "$path $file_size $file_modified_time $partition $bucket",
    },
    joins: Joins {
        comma_binds_like_join: false,
        subqueries_are_lateral: false,
        paths_unnest: false,
        see_aliases: false,
        natural_needs_a_column: false,
        using_key: UsingKey::FirstAndOnly,
        qualifies_repeats: false,
    },
    columns: ColumnNames {
        expression: |_, _| Ident::new(""),
        numbered: |at, _| format!("_col{at}"),
        values: |at| format!("_col{at}"),
        field: |_| String::new(),
        numbers_repeats: false,
        pivot_value: |_| None,
        pivot_order: PivotOrder::ValueFirst,
    },
    functions: Functions {
        built_ins: BuiltIns::new(&[include_str!("common.txt"), include_str!("trino.txt")]),
        is_also_built_in: BuiltIns::has_in_any_database,
        bare: "current_user session_user current_role current_schema current_catalog \
            current_path",
        counts: "approx_distinct count_if",
        hashes: "md5 sha1 sha256 sha512 xxhash64 murmur3 hmac_md5 hmac_sha1 hmac_sha256 \
            hmac_sha512",
        special: |it, _| matches!(it, "normalize" | "normalize_and_casefold").then_some(Word(1)),
        strings: |it| matches!(it, "query" | "execute" | "table_changes").then_some(Strings::Sql),
        table_columns: |name| (name == "sequence").then_some("sequential_number"),
        generators: Generators::None,
        unnest_spreads_structs: true,
        chains_calls: false,
        call_runs_functions: false,
        counts_whole_rows: false,
        folds_from_first: false,
    },
    typing: Typing {
        read: |it| it.usual,
        name: |it| it.sized(it.usual_word()),
        brackets: [("ARRAY(", ")"), ("MAP(", ")"), ("ROW(", ")")],
        bare_decimal: BareDecimal::Sized(38, 0),
        bare_text: BareText::Unbounded,
        integer: Integer,
        fraction,
        has_byte_strings: false,
        adapting_literals: &[Form::TextLiteral],
        calls_drop_sizes: false,
        arrow_keeps_type: false,
        concatenates_arrays: true,
        wider,
        arithmetic: |(.., usual)| usual,
        function: function_type,
    },
};

fn function_type(call: &TypedCall) -> Option<Scalar> {
    match (call.rule, call.name, call.first) {
        // These take lists too.
        (_, "concat" | "repeat", None) => None,
        (Rule::Small, ..) => Some(Integer(8)),
        (Rule::Sum, _, Some(Decimal(Some((_, scale))))) => Some(Decimal(Some((38, scale)))),
        (Rule::Sum | Rule::Average, _, Some(Float(4))) => Some(Float(4)),
        (Rule::Digest, ..) => Some(Bytes),
        (_, "date_add", _) => call.last_time(),
        (Rule::AtTimeZone, _, Some(Timestamp | Instant)) => Some(Instant),
        _ => call.usual(),
    }
}

fn group_by_auto(stream: &mut Stream) -> bool {
    let is_auto = stream.peek(0).is("AUTO") && stream.done.back(2).is("GROUP");
    is_auto && stream.replace(1, "ALL")
}

/// The rest of `1_000`.
fn grouped_digits(stream: &mut Stream) -> bool {
    let follows_number =
        matches!(stream.previous().token, Token::Number(..)) && stream.touches_previous();
    follows_number && stream.peek(0).word().is_some_and(|it| it.starts_with('_')) && stream.skip(1)
}

/// `r.* AS (a, b)` names the fields by their positions.
fn named_fields(stream: &mut Stream) -> bool {
    let (ahead, here) = (stream.ahead(), stream.here);
    if stream.level.place != Place::SelectList
        || ahead[0].is_keyword("DISTINCT ALL")
        || !(*stream.previous() == Token::Comma
            || stream.previous().is_keyword("SELECT DISTINCT ALL"))
    {
        return false;
    }
    let end = ahead.scan(0, |at| ahead[at].is_keyword("AS") || ends_expression(ahead, at));
    if *ahead[..end].back(1) != Token::Mul || *ahead[..end].back(2) != Token::Period {
        return false;
    }
    let is_path = ahead.after_path(0) + 2 == end;
    if !ahead.at(end).is("AS") || *ahead.at(end + 1) != Token::LParen {
        let row = ahead[..end - 2].to_vec();
        return !is_path && stream.skip(end) && stream.write("( $ ) . #AllFields", [row]);
    }
    let row = match is_path {
        true => fill("#Star ( ( SELECT $ ) )", [ahead[..end].to_vec()], here),
        false => fill("( $ )", [ahead[..end - 2].to_vec()], here),
    };
    let field = |(at, name): (usize, &[Tok])| {
        fill(&format!("$ [ {} ] AS $", at + 1), [row.clone(), name.to_vec()], here)
    };
    let fields = joined(ahead.inside(end + 1).split_list().into_iter().enumerate().map(field));
    stream.skip(ahead.after_group(end + 1)) && stream.put_back(fields)
}

/// A function cannot read tables, so one with a BEGIN block is a function of its arguments alone.
fn without_blocks(mut tokens: Vec<Tok>) -> Vec<Tok> {
    let (mut done, mut depth, mut is_in_header) = (Vec::new(), 0, false);
    if !tokens.iter().any(|it| it.is_keyword("BEGIN")) {
        return tokens;
    }
    for at in 0..tokens.len() {
        let (token, previous) = (&tokens[at], tokens[..at].back(1));
        is_in_header = token.is("RETURNS")
            || (is_in_header && !token.is("RETURN") && *token != Token::SemiColon);
        if depth == 0 && !(is_in_header && token.is("BEGIN")) {
            done.push(token.clone());
            continue;
        }
        depth += i32::from(token.is("BEGIN") || (token.is("CASE") && !previous.is("END")));
        depth -= i32::from(token.is("END") && !tokens.at(at + 1).is("IF LOOP WHILE REPEAT"));
        if depth == 0 {
            let span = token.span;
            done.extend(fill("LANGUAGE block", [], 0).into_iter().map(|it| Tok { span, ..it }));
        }
    }
    // A block that never ends is left to be reported.
    if depth == 0 {
        tokens = done;
    }
    tokens
}
