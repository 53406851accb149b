//! `sqlparser`'s dialects, with the flags that the real engines call for.

use std::any::TypeId;
use std::iter::Peekable;
use std::str::Chars;

use lineage_core::text::is_garbled;
use sqlparser::ast::{Expr, Ident, ObjectNamePart};
use sqlparser::dialect::{self as parser, Precedence};
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::Token;

use super::token::TokenExt;

/// Delegates what bears on queries and writes. Other statements never reach the parser.
///
/// Each flag but the first answers the parser's question of the same name. DuckDB's `f(a = 1)` is
/// left a comparison: as a named argument it would lose the column.
#[derive(Debug)]
pub(crate) struct Grammar {
    /// The nearest of `sqlparser`'s dialects.
    pub base: &'static (dyn parser::Dialect + Sync),
    /// `a:b.c` is a path into semi-structured data.
    pub colon_paths: bool,
    /// `f(xs, x -> x + 1)`
    pub supports_lambda_functions: bool,
    /// In `a JOIN b JOIN c ON p`, the condition joins `c` to both others.
    pub supports_left_associative_joins_without_parens: bool,
    /// `STRUCT(1 AS a)` is syntax, not a call.
    pub supports_struct_literal: bool,
    /// `f(x AS a)`
    pub supports_aliased_function_args: bool,
    /// `SELECT * EXCEPT (a)`
    pub supports_select_wildcard_except: bool,
    /// A query may start with FROM.
    pub supports_from_first_select: bool,
    /// `FROM t |> WHERE a`
    pub supports_pipe_operator: bool,
    /// `ORDER BY ALL`
    pub supports_order_by_all: bool,
    /// `SELECT FROM t`
    pub supports_empty_projections: bool,
    /// `E'a\n'`
    pub supports_string_escape_constant: bool,
    /// `WHERE a.k = b.k(+)`
    pub supports_outer_join_operator: bool,
    /// `FROM ONLY t`
    pub supports_table_inheritance_markers: bool,
    /// `INSERT INTO t AS old`
    pub supports_insert_table_alias: bool,
    /// `x IN xs`
    pub supports_in_unparenthesized_expr: bool,
    /// `WITH t (SELECT 1)`
    pub supports_cte_without_as: bool,
    /// `INTERVAL '1 day'` is an error, since the unit must follow.
    pub require_interval_qualifier: bool,
}

/// A no-break space comes from pasting, and invalid bytes must stay in their name to be reported.
fn is_in_name(letter: char, in_base: bool) -> bool {
    (in_base && !letter.is_whitespace()) || letter.is_alphabetic() || is_garbled(letter)
}

/// Answers the parser as the base does, from a field, or always with yes.
macro_rules! flags {
    (base: $($flag:ident)+) => { $(fn $flag(&self) -> bool { self.base.$flag() })+ };
    (own: $($flag:ident)+) => { $(fn $flag(&self) -> bool { self.$flag })+ };
    (always: $($flag:ident)+) => { $(fn $flag(&self) -> bool { true })+ };
}

/// Passes these methods on to the base.
macro_rules! as_in_base {
    ($(fn $method:ident($($name:ident: $ty:ty),*) -> $result:ty;)+) => {$(
        fn $method(&self, $($name: $ty),*) -> $result {
            self.base.$method($($name),*)
        }
    )+};
}

impl parser::Dialect for Grammar {
    flags! { base:
        supports_string_literal_backslash_escape supports_unicode_string_literal
        supports_triple_quoted_string supports_numeric_prefix
        supports_numeric_literal_underscores supports_non_decimal_integer_literals
        supports_nested_comments supports_hash_comment supports_within_after_array_aggregation
        supports_copy_from_stdin_data supports_connect_by
        supports_named_fn_args_with_colon_operator supports_named_fn_args_with_expr_name
        supports_named_fn_args_with_assignment_operator supports_dictionary_syntax
        support_map_literal_syntax convert_type_before_value supports_approximate_percentile_disc
        supports_trailing_commas supports_projection_trailing_commas supports_from_trailing_commas
        supports_object_name_double_dot_notation supports_select_wildcard_exclude
        supports_select_exclude supports_comparison_in_between_low_bound
        supports_extract_comma_syntax supports_subquery_as_function_arg
        supports_data_type_collation supports_array_typedef_without_element_type
        supports_factorial_operator supports_bang_not_operator supports_top_before_distinct
        supports_partiql supports_unpivot_expr supports_array_typedef_with_brackets
        supports_geometric_types supports_tilde_like_match_operator supports_order_by_using_operator
        supports_notnull_operator supports_interval_options supports_semantic_view_table_factor
        supports_select_wildcard_ilike supports_select_wildcard_with_alias
        supports_select_item_multi_column_alias supports_xml_expressions
        supports_aggregate_order_by_with_empty_args supports_prewhere supports_limit_comma
        requires_hash_comment_space
    }

    // This syntax means the same wherever it is allowed.
    flags! { always:
        supports_filter_during_aggregation supports_window_clause_named_window_reference
        supports_cte_materialization supports_group_by_expr supports_group_by_with_modifier
        supports_match_recognize supports_window_function_null_treatment_arg
        supports_select_expr_star supports_parens_around_table_factor supports_in_empty_list
        supports_values_as_table_factor supports_bitwise_shift_operators supports_table_versioning
        supports_select_wildcard_replace supports_select_wildcard_rename
        supports_comma_separated_trim allow_extract_custom allow_extract_single_quotes
    }

    flags! { own:
        supports_lambda_functions supports_left_associative_joins_without_parens
        supports_struct_literal supports_aliased_function_args supports_select_wildcard_except
        supports_from_first_select supports_pipe_operator supports_order_by_all
        supports_empty_projections supports_string_escape_constant supports_outer_join_operator
        supports_table_inheritance_markers supports_insert_table_alias
        supports_in_unparenthesized_expr supports_cte_without_as require_interval_qualifier
    }

    as_in_base! {
        fn dialect() -> TypeId;
        fn is_delimited_identifier_start(letter: char) -> bool;
        fn is_nested_delimited_identifier_start(letter: char) -> bool;
        fn peek_nested_delimited_identifier_quotes(letters: Peekable<Chars<'_>>)
            -> Option<(char, Option<char>)>;
        fn is_custom_operator_part(letter: char) -> bool;
        fn prec_value(precedence: Precedence) -> u8;
        fn is_interval_qualifier(keyword: Keyword) -> bool;
        fn get_reserved_keywords_for_select_item_operator() -> &[Keyword];
        fn supports_string_literal_column_alias(explicit: bool) -> bool;
        fn supports_string_literal_table_alias(explicit: bool) -> bool;
        fn is_identifier_generating_function_name(ident: &Ident, before: &[ObjectNamePart])
            -> bool;
        fn is_custom_type_typed_string(first_keyword: Keyword, qualified: bool) -> bool;
    }

    fn is_identifier_start(&self, letter: char) -> bool {
        is_in_name(letter, self.base.is_identifier_start(letter))
    }

    fn is_identifier_part(&self, letter: char) -> bool {
        is_in_name(letter, self.base.is_identifier_part(letter))
    }

    fn get_next_precedence(&self, parser: &Parser) -> Option<Result<u8, ParserError>> {
        if *parser.peek_token_ref() == Token::Colon && !self.colon_paths {
            return Some(Ok(self.prec_unknown()));
        }
        self.base.get_next_precedence(parser)
    }

    /// Falling back to a column called `case` would put an error far from its cause.
    fn is_reserved_for_identifier(&self, keyword: Keyword) -> bool {
        keyword == Keyword::CASE || self.base.is_reserved_for_identifier(keyword)
    }

    fn is_column_alias(&self, keyword: &Keyword, parser: &mut Parser) -> bool {
        !matches!(keyword, Keyword::QUALIFY | Keyword::WINDOW | Keyword::ON)
            && self.base.is_column_alias(keyword, parser)
    }

    fn is_table_factor(&self, keyword: &Keyword, parser: &mut Parser) -> bool {
        *keyword != Keyword::SELECT && self.base.is_table_factor(keyword, parser)
    }

    fn is_table_alias(&self, keyword: &Keyword, parser: &mut Parser) -> bool {
        !matches!(keyword, Keyword::WINDOW | Keyword::AT)
            && self.base.is_table_alias(keyword, parser)
    }

    /// Takes a plain name at once. The parser would first try it as a type, which is slow.
    fn parse_prefix(&self, parser: &mut Parser) -> Option<Result<Expr, ParserError>> {
        let [first, second, third] = parser.peek_tokens_ref();
        let is_plain = first.keyword() == Keyword::NoKeyword
            && !matches!(second.token, Token::LParen | Token::Arrow)
            && !second.is_string()
            && third.token != Token::Arrow;
        let name = if is_plain { first.ident()? } else { return None };
        parser.advance_token();
        Some(Ok(Expr::Identifier(name)))
    }
}
