//! Finds a statement that follows another with no semicolon between them.
//!
//! The parser reports that after a query. But a header's unknown options are skipped, and a whole
//! statement must not be skipped with them.

use sqlparser::tokenizer::Token;

use super::create::MODIFIERS;
use super::statement::count_words;
use super::token::{Tok, TokenExt, TokensExt};

/// These hold no query, so a SELECT after one of them starts a statement too.
const SIMPLE: &str = "USE DROP TRUNCATE COMMIT ROLLBACK VACUUM OPTIMIZE REFRESH UNDROP";
const OBJECTS: &str =
    "TABLE VIEW DATABASE SCHEMA CATALOG INDEX STAGE STREAM WAREHOUSE DICTIONARY SEQUENCE SESSION";

pub(super) fn divided(mut tokens: Vec<Tok>) -> Vec<Vec<Tok>> {
    let mut starts = vec![0];
    while let Some(next) = starts.last().and_then(|&at| Some(at + next_start(tokens.rest(at))?)) {
        starts.push(next);
    }
    let mut all = Vec::from_iter(starts[1..].iter().rev().map(|&at| tokens.split_off(at)));
    all.push(tokens);
    all.reverse();
    all
}

fn kind(tokens: &[Tok]) -> &Tok {
    tokens.at(1 + count_words(tokens.rest(1), MODIFIERS))
}

fn next_start(tokens: &[Tok]) -> Option<usize> {
    let verb = tokens.first()?;
    let start = match verb.is("GRANT REVOKE") {
        true => tokens.scan(1, |at| tokens[at].is("TO FROM")),
        false if verb.is(SIMPLE) || verb.is("SET COMMENT COPY") => 1,
        false if verb.is("CREATE ALTER") && kind(tokens).is(OBJECTS) => 2,
        false => return None,
    };
    let starts = |at: usize| {
        let (rest, previous) = (tokens.rest(at), &tokens[at - 1]);
        let is_start = match rest[0].word().map(str::to_ascii_uppercase).as_deref() {
            Some("CREATE") => kind(rest).is(OBJECTS) || kind(rest).is("FUNCTION PROCEDURE TASK"),
            Some("INSERT") => rest.at(1).is("INTO OVERWRITE"),
            Some("MERGE" | "COPY") => rest.at(1).is("INTO"),
            Some("DELETE") => rest.at(1).is("FROM"),
            Some("UPDATE") => rest.at(rest.after_path(1)).is("SET") && !previous.is("ON"),
            Some("SELECT" | "WITH") => {
                (verb.is(SIMPLE) || tokens.at(1).is("search_path"))
                    && (rest[0].is("SELECT") || super::starts_ctes(rest))
            }
            _ => false,
        };
        is_start && !previous.is("AS FLOW ONCE FOR") && *previous != Token::Period
    };
    Some(tokens.scan(start, starts)).filter(|&at| at < tokens.len() && tokens[at].nesting() == 0)
}
