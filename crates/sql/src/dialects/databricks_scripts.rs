//! Databricks's notebooks and pipelines, and the statements that only Spark has.

use lineage_core::Span;
use sqlparser::tokenizer::Token;

use super::prelude::*;
use crate::syntax::count_words;

const CELL_BREAK: &str = "-- COMMAND ----------";
const OTHER_LANGUAGES: [&str; 4] =
    ["-- MAGIC %py", "-- MAGIC %scala", "-- MAGIC %r\n", "-- MAGIC %sql"];

/// Ends a statement with its cell, and makes one word of each `${parameter}`. `part` is what the tokens were read from.
pub(super) fn divided(tokens: Vec<Tok>, sql: &str, part: Span) -> Vec<Tok> {
    let (mut done, mut at, mut end) = (Vec::with_capacity(tokens.len()), 0, part.start);
    loop {
        let start = tokens.get(at).map_or(part.end, |it| it.bytes().start);
        add_cells(&mut done, sql, Span { start: end, end: start.max(end) });
        let Some(token) = tokens.get(at) else { return done };
        let length = parameter_length(tokens.rest(at), sql);
        let span = tokens[at..at + length.max(1)].bytes();
        let previous = done.back(1);
        let is_in_live = token.is("LIVE")
            && *tokens.at(at + 1) == Token::Period
            && *previous != Token::Period
            && !previous.is("SELECT");
        if length > 0 {
            let is_name = *previous == Token::Period
                || *tokens.at(at + length) == Token::Period
                || previous
                    .is("FROM JOIN INTO TABLE VIEW EXISTS USE CATALOG SCHEMA DATABASE UPDATE")
                || !span.of(sql).starts_with('$');
            let text = span.of(sql);
            done.push(token_at(
                if is_name {
                    Token::make_word(text, Some('`'))
                } else {
                    Token::Placeholder(text.into())
                },
                span,
            ));
        } else if is_in_live && (previous.is("FROM JOIN INTO STREAM") || done.back(2).is("STREAM"))
        {
            // A pipeline's own tables are known by their bare names.
            at += 1;
        } else {
            done.push(token.clone());
        }
        at += length.max(1);
        end = tokens[at - 1].bytes().end;
    }
}

/// A cell in another language is a statement that cannot be read, if it may use tables.
fn add_cells(done: &mut Vec<Tok>, sql: &str, gap: Span) {
    let (text, mut start) = (gap.of(sql), gap.start as usize);
    for (number, cell) in
        text.split(CELL_BREAK).enumerate().filter(|_| text.len() >= OTHER_LANGUAGES[0].len())
    {
        done.extend(fill(if number > 0 { ";" } else { "" }, [], start as u32));
        let code = OTHER_LANGUAGES
            .iter()
            .find_map(|it| cell.find(it))
            .filter(|_| cell.contains("spark") || cell.contains("%sql") || cell.contains("dlt."));
        if let Some(offset) = code {
            let span = Span::new(start + offset, start + cell.trim_end().len());
            let word =
                Tok { span: crate::syntax::parser_span(span), ..fill("#Foreign", [], 0).remove(0) };
            done.extend(fill("; $ ;", [vec![word]], span.start));
        }
        start += cell.len() + CELL_BREAK.len();
    }
}

/// How many tokens make up a word with a parameter in it, such as `events_${env}`.
fn parameter_length(tokens: &[Tok], sql: &str) -> usize {
    let is_in_word =
        |it: &Tok| matches!(it.token, Token::Word(_) | Token::Number(..) | Token::Placeholder(_));
    if !is_in_word(&tokens[0]) || !tokens.iter().take(3).any(|it| *it == Token::LBrace) {
        return 0;
    }
    let (mut length, mut has_parameter) = (0, false);
    while let Some(token) = tokens
        .get(length)
        .filter(|it| length == 0 || tokens[length - 1].bytes().end == it.bytes().start)
    {
        match token.token {
            Token::LBrace if length > 0 && tokens[length - 1].bytes().of(sql).ends_with('$') => {
                (length, has_parameter) = (tokens.after_group(length), true)
            }
            _ if is_in_word(token) => length += 1,
            _ => break,
        }
    }
    if has_parameter { length } else { 0 }
}

pub(super) fn plainer(tokens: &[Tok]) -> Option<Vec<Vec<Tok>>> {
    let here = tokens.bytes().start;
    if tokens.starts_with_words(&["APPLY AUTO", "CHANGES CDC"]) {
        return Some(vec![changes(tokens)?]);
    }
    // A flow that runs once has the lineage of any other.
    let once =
        tokens.iter().take(3).position(|it| it.is("ONCE")).filter(|_| tokens[0].is("INSERT"));
    if let Some(at) = once.filter(|&at| {
        tokens.at(at + 1).ident().is_some() && !tokens.at(at + 1).is("BY SELECT VALUES")
    }) {
        return Some(vec![[&tokens[..at], &tokens[at + 1..]].concat()]);
    }
    let verb = tokens.scan(0, |at| tokens[at].is_keyword("INSERT SELECT"));
    let from = tokens.scan(0, |at| at == verb || tokens[at].is_keyword("FROM"));
    if from < verb && tokens.at(verb).is("INSERT") && tokens[0].is("FROM WITH") {
        return Some(inserts(tokens, from, verb));
    }
    let query = tokens.scan(verb + 1, |at| {
        tokens[at].is_keyword("SELECT FROM VALUES TABLE")
            || crate::syntax::starts_ctes(tokens.rest(at))
            || (tokens[at] == Token::LParen && tokens.at(at + 1).is_keyword("SELECT WITH"))
    });
    let is_export = tokens.rest(verb).starts_with_words(&["INSERT", "OVERWRITE"])
        && tokens.at(verb + 2 + count_words(tokens.rest(verb + 2), "LOCAL")).is("DIRECTORY")
        && *tokens.at(verb + 3) != Token::Period;
    (is_export && query < tokens.len())
        .then(|| vec![fill("$ $", [tokens[..verb].to_vec(), tokens[query..].to_vec()], here)])
}

/// `FROM t INSERT INTO a SELECT … INSERT INTO b SELECT …`
fn inserts(tokens: &[Tok], from: usize, first: usize) -> Vec<Vec<Tok>> {
    let (mut found, mut start) = (Vec::new(), first);
    while start < tokens.len() {
        let end = tokens.scan(start + 1, |at| tokens[at].is_keyword("INSERT"));
        let clauses = tokens.scan(start, |at| {
            at == end
                || tokens[at]
                    .is_keyword("WHERE GROUP HAVING ORDER LIMIT LATERAL SORT CLUSTER DISTRIBUTE")
        });
        found.push(
            [&tokens[..from], &tokens[start..clauses], &tokens[from..first], &tokens[clauses..end]]
                .concat(),
        );
        start = end;
    }
    found
}

/// `APPLY CHANGES INTO` keeps the latest row for each key.
fn changes(tokens: &[Tok]) -> Option<Vec<Tok>> {
    const CLAUSES: &str = "FROM KEYS WHERE IGNORE APPLY SEQUENCE COLUMNS STORED TRACK";
    let (here, into) = (tokens.bytes().start, tokens.scan(0, |at| tokens[at].is("INTO")));
    let is_clause = |at: usize| {
        tokens[at].is(CLAUSES)
            && tokens[at - 1] != Token::Period
            && !tokens[at - 1].is("DISTINCT BY FROM WHEN")
    };
    let (mut clauses, mut start) = (Vec::new(), tokens.scan(into + 2, is_clause));
    let target = tokens.get(into + 1..start)?.to_vec();
    while start < tokens.len() {
        let end = tokens.scan(start + 1, is_clause);
        clauses.push(&tokens[start..end]);
        start = end;
    }
    let clause = |word: &str, skipped: usize| {
        clauses.iter().find(|it| it[0].is(word)).map(|it| it.rest(skipped).to_vec())
    };
    let (keys, sequence) = (clause("KEYS", 1)?.inside(0).to_vec(), clause("SEQUENCE", 2)?);
    let mut columns = clause("COLUMNS", 1).unwrap_or_else(|| fill("*", [], here));
    if *columns.at(0) == Token::LParen {
        columns = columns.inside(0).to_vec();
    }
    if clause("STORED", 1).is_some_and(|it| it.back(1).to_string() == "2") {
        columns = fill(
            "$ , ( $ ) AS __START_AT , ( $ ) AS __END_AT",
            [columns, sequence.clone(), sequence.clone()],
            here,
        );
    }
    let conditions = clauses
        .iter()
        .filter(|it| it[0].is("WHERE APPLY"))
        .map(|it| it.rest(if it[0].is("WHERE") { 1 } else { 4 }).to_vec());
    let condition =
        conditions.fold(fill("TRUE", [], here), |all, it| fill("$ OR ( $ )", [all, it], here));
    let template = "INSERT INTO $ BY NAME SELECT $ FROM $ WHERE $ QUALIFY row_number ( ) OVER ( PARTITION BY $ ORDER BY $ ) = 1";
    Some(fill(template, [target, columns, clause("FROM", 1)?, condition, keys, sequence], here))
}
