//! Tells names from keywords. The parser treats every dialect's keywords as keywords in all.

use sqlparser::keywords::Keyword as K;
use sqlparser::tokenizer::Token;

use super::token::{Tok, TokenExt, TokensExt};
use crate::capabilities::Capabilities;
use crate::name::is_among;

/// Clears the keyword of each word that can only be a name where it stands.
pub(super) fn clear_names(tokens: &mut [Tok], dialect: &Capabilities) {
    for position in 0..tokens.len() {
        let (before, from_here) = tokens.split_at(position);
        if from_here[0].keyword() != K::NoKeyword
            && !acts_as_keyword(before, from_here, dialect)
            && let Token::Word(word) = &mut tokens[position].token
        {
            word.keyword = K::NoKeyword;
        }
    }
}

fn acts_as_keyword(before: &[Tok], from_here: &[Tok], dialect: &Capabilities) -> bool {
    let (previous, keyword, next) = (before.back(1), from_here[0].keyword(), from_here.at(1));
    let is_path_key = *previous == Token::Colon
        && dialect.grammar.colon_paths
        && touches(previous, &from_here[0]);
    if *previous == Token::Period
        || is_path_key
        || (*next == Token::Period && !matches!(keyword, K::END | K::FROM))
    {
        return false;
    }
    let opens = *next == Token::LParen;
    let is_number = matches!(next.token, Token::Number(..) | Token::Placeholder(_));
    let starts_item = matches!(previous.token, Token::Comma | Token::LParen)
        || previous.is_keyword("SELECT AS BY FROM JOIN WHERE AND OR ON");
    let is_alias = previous.is_keyword("AS") && !opens;
    let is_own = || from_here[0].is(dialect.lexing.keywords);
    let has = |phrase| is_among(phrase, dialect.lexing.keywords);
    match keyword {
        K::TOP => is_own() && (is_number || (opens && previous.is("SELECT DISTINCT ALL"))),
        K::OPENJSON | K::PREWHERE => is_own(),
        K::SAMPLE if has("USING_SAMPLE") => previous.is("USING"),
        K::SAMPLE => is_own() && !starts_item && (opens || next.is("BERNOULLI ROW SYSTEM BLOCK")),
        K::CHANGES | K::BEFORE => is_own() && opens,
        K::SORT | K::CLUSTER | K::DISTRIBUTE | K::CONNECT => next.is("BY"),
        K::START => next.is("WITH TRANSACTION"),
        K::SEMI | K::ANTI => next.is("JOIN") && is_own(),
        K::ASOF => is_own() && next.is("JOIN LEFT RIGHT FULL INNER SEMI ANTI"),
        K::MINUS => is_own() && !starts_item && !is_alias,
        K::VIEW => previous.is("LATERAL CREATE REPLACE TEMP TEMPORARY MATERIALIZED DROP ALTER"),
        K::EXCLUDE => !starts_item && (is_own() || next.is("NULLS")),
        K::OFFSET if has("WITH_OFFSET") => {
            previous.is("WITH") || before.back(2).is("LIMIT") || *previous == Token::LBracket
        }
        K::OFFSET | K::LIMIT => !is_alias && (!starts_item || is_number),
        K::FETCH => next.is("FIRST NEXT") || is_number,
        K::VALUES => {
            opens
                || previous.is("DEFAULT FROM")
                || is_literal(next)
                || next.is("ROW ARRAY MAP DATE TIMESTAMP CAST TRUE FALSE NULL")
        }
        K::TABLE if previous.is_keyword("FROM JOIN TO") => {
            opens || (next.ident().is_some() && next.keyword() == K::NoKeyword)
        }
        K::RETURNING => is_own() && !starts_item,
        K::QUALIFY => is_own() && !is_alias,
        K::WINDOW => from_here.at(2).is("AS") || *previous == Token::VerticalBarRightAngleBracket,
        K::PIVOT | K::UNPIVOT if is_own() => true,
        K::PIVOT | K::UNPIVOT => opens || next.is("INCLUDE EXCLUDE"),
        K::PARTITION => opens || next.is("BY"),
        K::FORMAT => next.is_string(),
        K::ONLY => is_own() || previous.is("ROW ROWS"),
        K::LAMBDA => is_own() && starts_item && next.ident().is_some(),
        K::TRIM | K::EXTRACT | K::CONVERT | K::FLOOR | K::CEIL | K::OVERLAY | K::OPERATOR => opens,
        K::SUBSTR | K::SUBSTRING => opens,
        K::STRUCT => opens || previous.is("AS") || matches!(next.token, Token::Lt | Token::Neq),
        K::MEMBER => next.is("OF"),
        K::DIV | K::REGEXP | K::RLIKE | K::GLOB | K::USER => is_own(),
        K::GLOBAL | K::MATCH if !previous.is("PER AFTER") => false,
        K::OUTPUT | K::SETTINGS | K::OPEN | K::EXPLAIN | K::ANALYZE | K::XOR => false,
        K::STRAIGHT_JOIN | K::DIRECTORY | K::LOCAL => false,
        _ => true,
    }
}

fn is_literal(token: &Tok) -> bool {
    token.is_string() || matches!(token.token, Token::Number(..))
}

fn touches(first: &Tok, second: &Tok) -> bool {
    first.bytes().end == second.bytes().start
}
