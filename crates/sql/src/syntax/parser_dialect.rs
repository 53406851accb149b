//! `sqlparser`'s dialects, with the flags that the real engines call for.

use std::any::TypeId;
use std::iter::Peekable;
use std::str::Chars;

use lineage_core::Dialect::{self, *};
use lineage_core::text::is_garbled;
use sqlparser::ast::{Expr, Ident, ObjectNamePart};
use sqlparser::dialect::{self as parser, Precedence};
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::Token;

use super::token::TokenExt;

/// Delegates what bears on queries and writes. Other statements never reach the parser.
///
/// DuckDB's `f(a = 1)` is left a comparison: as a named argument it would lose the column.
#[derive(Debug)]
pub(super) struct ParserDialect {
    dialect: Dialect,
    base: &'static dyn parser::Dialect,
}

impl ParserDialect {
    pub fn new(dialect: Dialect) -> Self {
        let base: &dyn parser::Dialect = match dialect {
            BigQuery => &parser::BigQueryDialect,
            Snowflake => &parser::SnowflakeDialect,
            Postgres => &parser::PostgreSqlDialect {},
            Redshift => &parser::RedshiftSqlDialect {},
            DuckDb => &parser::DuckDbDialect,
            Databricks => &parser::DatabricksDialect,
            Trino => &parser::GenericDialect,
        };
        Self { dialect, base }
    }
}

/// A no-break space comes from pasting, and invalid bytes must stay in their name to be reported.
fn is_in_name(letter: char, in_base: bool) -> bool {
    (in_base && !letter.is_whitespace()) || letter.is_alphabetic() || is_garbled(letter)
}

macro_rules! as_in_base {
    ($($flag:ident)+) => {$(
        fn $flag(&self) -> bool {
            self.base.$flag()
        }
    )+};
}

macro_rules! only_in {
    ($($flag:ident: $dialects:pat,)+) => {$(
        fn $flag(&self) -> bool {
            matches!(self.dialect, $dialects)
        }
    )+};
}

/// Syntax that means the same wherever it is allowed.
macro_rules! everywhere {
    ($($flag:ident)+) => {$(
        fn $flag(&self) -> bool {
            true
        }
    )+};
}

impl parser::Dialect for ParserDialect {
    as_in_base! {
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
        supports_aggregate_order_by_with_empty_args
    }

    everywhere! {
        supports_filter_during_aggregation supports_window_clause_named_window_reference
        supports_cte_materialization supports_group_by_expr supports_group_by_with_modifier
        supports_match_recognize supports_window_function_null_treatment_arg
        supports_select_expr_star supports_parens_around_table_factor supports_in_empty_list
        supports_values_as_table_factor supports_bitwise_shift_operators supports_table_versioning
        supports_select_wildcard_replace supports_select_wildcard_rename
        supports_comma_separated_trim allow_extract_custom allow_extract_single_quotes
    }

    only_in! {
        supports_lambda_functions: BigQuery | Snowflake | DuckDb | Databricks | Trino,
        supports_lambda_keyword_syntax: DuckDb,
        supports_left_associative_joins_without_parens: Databricks,
        supports_struct_literal: BigQuery,
        supports_aliased_function_args: Postgres | Databricks | Trino,
        supports_select_wildcard_except: BigQuery | Databricks,
        supports_from_first_select: BigQuery | DuckDb | Databricks,
        supports_pipe_operator: BigQuery | Databricks,
        supports_order_by_all: Snowflake | DuckDb | Databricks | Redshift,
        supports_empty_projections: Postgres,
        supports_string_escape_constant: Postgres | Redshift | DuckDb,
        supports_outer_join_operator: Snowflake | Redshift,
        supports_table_inheritance_markers: Postgres,
        supports_insert_table_alias: Postgres | DuckDb,
        supports_in_unparenthesized_expr: DuckDb,
        supports_cte_without_as: Databricks,
        require_interval_qualifier: BigQuery,
    }

    fn dialect(&self) -> TypeId {
        self.base.dialect()
    }

    fn is_identifier_start(&self, letter: char) -> bool {
        is_in_name(letter, self.base.is_identifier_start(letter))
    }

    fn is_identifier_part(&self, letter: char) -> bool {
        is_in_name(letter, self.base.is_identifier_part(letter))
    }

    fn is_delimited_identifier_start(&self, letter: char) -> bool {
        self.base.is_delimited_identifier_start(letter)
    }

    fn is_nested_delimited_identifier_start(&self, letter: char) -> bool {
        self.base.is_nested_delimited_identifier_start(letter)
    }

    fn peek_nested_delimited_identifier_quotes(
        &self,
        letters: Peekable<Chars<'_>>,
    ) -> Option<(char, Option<char>)> {
        self.base.peek_nested_delimited_identifier_quotes(letters)
    }

    fn is_custom_operator_part(&self, letter: char) -> bool {
        self.base.is_custom_operator_part(letter)
    }

    fn get_next_precedence(&self, parser: &Parser) -> Option<Result<u8, ParserError>> {
        let has_paths = matches!(self.dialect, Snowflake | Databricks);
        if *parser.peek_token_ref() == Token::Colon && !has_paths {
            return Some(Ok(self.prec_unknown()));
        }
        self.base.get_next_precedence(parser)
    }

    fn prec_value(&self, precedence: Precedence) -> u8 {
        self.base.prec_value(precedence)
    }

    fn is_interval_qualifier(&self, keyword: Keyword) -> bool {
        self.base.is_interval_qualifier(keyword)
    }

    /// Falling back to a column called `case` would put an error far from its cause.
    fn is_reserved_for_identifier(&self, keyword: Keyword) -> bool {
        keyword == Keyword::CASE || self.base.is_reserved_for_identifier(keyword)
    }

    fn get_reserved_keywords_for_select_item_operator(&self) -> &[Keyword] {
        self.base.get_reserved_keywords_for_select_item_operator()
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

    fn supports_string_literal_column_alias(&self, explicit: bool) -> bool {
        self.base.supports_string_literal_column_alias(explicit)
    }

    fn supports_string_literal_table_alias(&self, explicit: bool) -> bool {
        self.base.supports_string_literal_table_alias(explicit)
    }

    fn is_identifier_generating_function_name(
        &self,
        ident: &Ident,
        before: &[ObjectNamePart],
    ) -> bool {
        self.base.is_identifier_generating_function_name(ident, before)
    }

    fn is_custom_type_typed_string(&self, first_keyword: Keyword, qualified: bool) -> bool {
        self.base.is_custom_type_typed_string(first_keyword, qualified)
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
