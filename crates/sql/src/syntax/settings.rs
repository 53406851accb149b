//! Statements that give a table a policy or a key, and so need some of its columns.

use sqlparser::tokenizer::Token;

use super::parse::Reader;
use super::rewrite::stream::fill;
use super::statement::{Parsed, count_words};
use super::token::{Tok, TokenExt, TokensExt};
use super::{Action, Subject};

/// A table's name, and a list of expressions over its columns.
type Need<'t> = (&'t [Tok], &'t [Tok]);

impl Reader<'_> {
    /// Reads one as an assertion about those columns. A log's reader has no use for that.
    pub fn setting(&mut self, tokens: &[Tok]) -> Option<Parsed> {
        let needs = if self.follows_code { needs(tokens) } else { Vec::new() };
        let here = tokens.bytes().start;
        let check = |(table, list): Need| {
            let parts = [table.to_vec(), list.to_vec()];
            fill("EXISTS ( SELECT NULL FROM $ WHERE COALESCE ( $ ) IS NULL )", parts, here)
        };
        let checks =
            needs.into_iter().filter(|(table, list)| !table.is_empty() && !list.is_empty());
        let all = checks.map(check).reduce(|all, it| fill("$ AND $", [all, it], here))?;
        Some((Some(Subject::Setting), self.expr(&all).map(Action::Assert)))
    }
}

fn needs(tokens: &[Tok]) -> Vec<Need<'_>> {
    let name = |start: usize| tokens.get(start..tokens.after_path(start)).unwrap_or_default();
    let find = |start: usize, words: &str| tokens.scan(start, |at| tokens[at].is(words));
    let each = |words: &'static str| {
        let next = move |&at: &usize| Some(find(at + 1, words));
        std::iter::successors(Some(find(0, words)), next).take_while(|&at| at < tokens.len())
    };
    let kind = 1 + count_words(tokens.rest(1), "OR REPLACE");
    let is = |words: &[&str]| {
        tokens.at(0).is("CREATE ALTER") && tokens.rest(kind).starts_with_words(words)
    };
    if is(&["TABLE VIEW"]) {
        let table = name(2 + count_words(tokens.rest(2), "IF EXISTS ONLY"));
        let lists = each("ON USING CLUSTER SORTKEY DISTKEY TTL ORDER")
            .filter_map(|at| list_after(tokens, at));
        lists.map(|list| (table, list)).collect()
    } else if is(&["POLICY"]) || is(&["ROW", "POLICY"]) || is(&["ROW", "ACCESS", "POLICY"]) {
        let on = each("ON").find(|&at| !tokens.at(at + 1).is("CLUSTER"));
        let table = on.map(|at| name(at + 1)).unwrap_or_default();
        let condition =
            |at: usize| tokens.get(at + 1..find(at + 1, "WITH TO AS")).unwrap_or_default();
        each("USING CHECK").map(|at| (table, condition(at))).collect()
    } else if is(&["SECURITY", "POLICY"]) {
        let arguments = |at: usize| tokens.inside(tokens.after_path(at + 1));
        each("PREDICATE").map(|at| (name(find(at, "ON") + 1), arguments(at))).collect()
    } else if is(&["PUBLICATION"]) {
        let start = |item: &[Tok]| count_words(item, "TABLE ONLY");
        let items =
            tokens.rest(find(0, "TABLE")).split_list().into_iter().map(|it| it.rest(start(it)));
        items.flat_map(published).collect()
    } else {
        Vec::new()
    }
}

/// What follows one of the words by which ALTER TABLE starts a policy's columns, or a key.
fn list_after(tokens: &[Tok], at: usize) -> Option<&[Tok]> {
    let start = at + 1 + count_words(tokens.rest(at + 1), "BY COLUMNS LINEAR");
    let is_bracketed = *tokens.at(start) == Token::LParen;
    let counts = match tokens[at].word()?.to_ascii_uppercase().as_str() {
        "ON" | "USING" => is_bracketed && tokens[..at].iter().any(|it| it.is("POLICY FILTER MASK")),
        "CLUSTER" | "ORDER" => tokens.at(at + 1).is("BY") && !tokens.at(start).is("NONE AUTO"),
        _ => {
            !tokens.at(start).is("NONE AUTO")
                && tokens[..at].back(1).is("ALTER MODIFY KEY COMPOUND")
        }
    };
    let end = tokens.scan(start, |at| tokens[at].is("DELETE TO RECOMPRESS SETTINGS"));
    counts.then(|| {
        if is_bracketed { tokens.inside(start) } else { tokens.get(start..end).unwrap_or_default() }
    })
}

/// `t (a, b) WHERE (c > 0)`
fn published(item: &[Tok]) -> impl Iterator<Item = Need<'_>> {
    let (end, filter) = (item.after_path(0), item.scan(0, |at| item[at].is("WHERE")));
    let lists = [end, filter + 1].into_iter().filter(move |&at| *item.at(at) == Token::LParen);
    lists.map(move |at| (&item[..end], item.inside(at)))
}
