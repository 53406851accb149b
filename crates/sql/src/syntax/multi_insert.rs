//! Snowflake's INSERT ALL and INSERT FIRST, as one INSERT for each table.

use sqlparser::tokenizer::Token;

use super::rewrite::fill;
use super::token::{Tok, TokenExt, TokensExt};

pub(super) fn split(statement: Vec<Tok>) -> Vec<Vec<Tok>> {
    let tokens = &statement[..];
    let mode = 1 + usize::from(tokens.at(1).is("OVERWRITE"));
    let is_multiple = tokens.at(0).is("INSERT")
        && tokens.rest(mode).starts_with_words(&["ALL FIRST", "INTO WHEN"]);
    if !is_multiple {
        return vec![statement];
    }
    let here = tokens.bytes().start;
    let query = tokens.scan(mode, |at| tokens[at].is_keyword("SELECT WITH"));
    let (mut inserts, mut position) = (Vec::new(), mode + 1);
    let mut conditions = fill("TRUE", [], here);
    while position < query {
        let in_condition = tokens[position].is("WHEN");
        let ends = if in_condition { "INTO" } else { "INTO WHEN ELSE" };
        let end = tokens.scan(position + 1, |at| at == query || tokens[at].is_keyword(ends));
        let clause = &tokens[position..end];
        if in_condition {
            // Under FIRST and ELSE, a row goes here only if no earlier condition took it.
            let condition = clause[1..clause.len().max(2) - 1].to_vec();
            let is_independent =
                tokens[mode].is("ALL") && !tokens[..query].iter().any(|t| t.is("ELSE"));
            conditions = match is_independent {
                true => condition,
                false => fill("$ AND ( $ )", [conditions, condition], here),
            };
        } else if clause[0].is("INTO") {
            let values = clause.scan(0, |at| clause[at].is_keyword("VALUES"));
            let items = match clause.at(values + 1).token {
                Token::LParen => clause.inside(values + 1).to_vec(),
                _ => fill("*", [], here),
            };
            let parts =
                [clause[..values].to_vec(), items, tokens[query..].to_vec(), conditions.clone()];
            inserts.push(fill("INSERT $ SELECT $ FROM ( $ ) WHERE $", parts, here));
        }
        position = end;
    }
    if inserts.is_empty() { vec![statement] } else { inserts }
}
