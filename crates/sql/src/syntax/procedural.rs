//! The statements of procedural code: declarations, cursors, and what sets or returns a value.

use sqlparser::ast::Ident;
use sqlparser::tokenizer::Token;

use super::effects::AFTER_VARIABLES;
use super::parse::{Reader, not_followed};
use super::rewrite::stream::fill;
use super::statement::{Call, Declared, Parsed, count_words, unreadable};
use super::token::{Tok, TokenExt, TokensExt};
use super::{Action, Subject};
use crate::capabilities::Blocks;

/// The queries in these run as they stand.
const EVALUATES: &str =
    "RETURN RAISE RAISERROR PRINT THROW EXIT CONTINUE SIGNAL WAITFOR OPEN SET SUMMARIZE";
/// SELECT is a privilege or a subject here, and nothing is read.
const ONLY_MENTIONS: &str = "GRANT REVOKE DENY EXPLAIN DESC DESCRIBE SHOW COMMENT";

/// The statement of Snowflake's `rows := (CALL p())`, which runs whatever becomes of its result.
pub(super) fn assigned_statement(tokens: &[Tok]) -> Option<Vec<Tok>> {
    let sign = tokens.iter().take(4).position(|it| *it == Token::Assignment || it.is("DEFAULT"))?;
    let open = sign + 1 + usize::from(tokens.at(sign + 1).is("ASYNC"));
    let is_statement =
        tokens.at(open + 1).is("EXECUTE CALL INSERT UPDATE DELETE MERGE CREATE SHOW DESCRIBE DESC")
            && *tokens.at(open + 2) != Token::LParen;
    (*tokens.at(open) == Token::LParen && is_statement && tokens.after_group(open) == tokens.len())
        .then(|| tokens.inside(open).to_vec())
}

/// Each outermost query within a statement.
pub(super) fn subqueries(tokens: &[Tok]) -> Vec<Vec<Tok>> {
    let (mut found, mut at) = (Vec::new(), 0);
    while at < tokens.len() {
        let previous = tokens[..at].back(1);
        let is_query = match tokens[at].is_keyword("WITH") {
            true => super::create::starts_ctes(tokens.rest(at)),
            false => {
                tokens[at].is_keyword("SELECT")
                    && !previous.is("FOR ON GRANT REVOKE")
                    && *previous != Token::Comma
            }
        };
        let end = if is_query { tokens.scan(at, |_| false) } else { at };
        found.extend(is_query.then(|| tokens[at..end].to_vec()));
        at = end + 1;
    }
    found
}

impl Reader<'_> {
    /// It gives nothing for any other statement.
    pub fn procedural(&mut self, tokens: &[Tok]) -> Option<Parsed> {
        let (first, second, here) = (tokens.at(0), tokens.at(1), tokens.bytes().start);
        let declares = self.dialect.statements.blocks == Blocks::Declaring;
        let start = usize::from(first.is("DECLARE LET OPEN SET"));
        let keyword = tokens.scan(start, |at| tokens[at].is("FOR IS"));
        let is_cursor = first.is("OPEN")
            || tokens[..keyword].iter().take(start + 5).skip(start + 1).any(|it| it.is("CURSOR"));
        self.is_declaring |= declares && first.is("DECLARE") && !is_cursor;
        let names = |list: &[Tok]| {
            Vec::from_iter(
                list.split_list().iter().filter_map(|it| it.iter().find_map(TokenExt::ident)),
            )
        };
        let into = tokens.scan(0, |at| tokens[at].is_keyword("INTO"));
        Some(match first.word()?.to_ascii_uppercase().as_str() {
            _ if is_cursor && keyword + 1 < tokens.len() && !first.is("SELECT") => {
                let end = tokens.scan(keyword + 1, |at| {
                    tokens[at].is("FOR") && tokens.at(at + 1).is("READ UPDATE")
                });
                self.assign_query(vec![tokens[start].ident()?], tokens[keyword + 1..end].to_vec())
            }
            "FETCH" if into < tokens.len() => {
                self.assign_query(names(tokens.rest(into + 1)), vec![tokens[into - 1].clone()])
            }
            "PERFORM" => (
                None,
                self.query(fill("SELECT $", [tokens[1..].to_vec()], here)).map(Action::Query),
            ),
            "RETURN" if second.is("QUERY") && tokens.at(2).is("EXECUTE") => {
                (None, Err(unreadable(&tokens[2])))
            }
            "RETURN" if second.is("QUERY") => {
                (None, self.query(tokens[2..].to_vec()).map(Action::Query))
            }
            "RETURN" | "EXIT" | "CONTINUE" | "BREAK" | "LEAVE" | "ITERATE"
                if self.is_in_block && !second.is("NEXT") && subqueries(tokens).is_empty() =>
            {
                let when = tokens.iter().take(3).position(|it| it.is("WHEN"));
                let when = when.filter(|_| !first.is("RETURN"));
                let condition = when.map(|at| self.expr(tokens.rest(at + 1))).transpose();
                let leaves_loop = !first.is("RETURN");
                (None, condition.map(|condition| Action::Exit { leaves_loop, condition }))
            }
            _ if !declares => return None,
            "SELECT" | "WITH"
                if into < tokens.len()
                    && self.is_in_block
                    && !tokens[into - 1].is("INSERT MERGE")
                    && !tokens.at(into + 1).is("TEMP TEMPORARY TABLE") =>
            {
                let (list, end) = variables_after(tokens, into);
                self.assign_query(names(list), [&tokens[..into], tokens.rest(end)].concat())
            }
            _ if first.is(super::effects::NAMES_ITS_READS)
                || first.is(super::statement::READS_NOTHING) =>
            {
                return None;
            }
            _ if self.is_declaring || is_declaration(tokens) => self.assign(tokens),
            _ if self.is_in_block
                && tokens
                    .scan(0, |at| matches!(tokens[at].token, Token::Eq | Token::Assignment))
                    < tokens.len()
                && matches!(second.token, Token::Eq | Token::Period | Token::LBracket) =>
            {
                let sign =
                    tokens.scan(0, |at| matches!(tokens[at].token, Token::Eq | Token::Assignment));
                self.assign_query(
                    vec![first.ident()?],
                    fill("SELECT $", [tokens[sign + 1..].to_vec()], here),
                )
            }
            _ => return None,
        })
    }

    /// `CALL p(a, n => b)` or `EXEC p @a, @n = @b`
    pub fn call(&mut self, tokens: &[Tok]) -> Call {
        let (name, end) = self.path(tokens, 1);
        let list = if tokens[0].is("CALL") { tokens.inside(end) } else { tokens.rest(end) };
        let mut arguments = Vec::new();
        for (position, item) in list.split_list().into_iter().enumerate() {
            let is_named = matches!(item.at(1).token, Token::RArrow | Token::Assignment)
                || (*item.at(1) == Token::Eq && !tokens[0].is("CALL"));
            let value = item.rest(2 * usize::from(is_named));
            let value = &value[..value.len() - usize::from(value.back(1).is("OUT OUTPUT"))];
            let is_name = |it: &Tok| it.ident().is_some() && !it.is("NULL TRUE FALSE DEFAULT");
            let value = (self.follows_code && value.iter().any(is_name)).then(|| self.expr(value));
            let name = item.at(0).ident().filter(|_| is_named);
            arguments.extend(value.and_then(Result::ok).map(|it| (position, name, it)));
        }
        Call { name, arguments, has_strings: list.iter().any(Tok::is_string) }
    }

    /// Gives the variables the query's columns, or one variable all of them.
    pub fn assign_query(&mut self, names: Vec<Ident>, query: Vec<Tok>) -> Parsed {
        let here = query.bytes().start;
        let value = match query.at(0).is("EXECUTE") {
            true => Err(unreadable(&query[0])),
            false => self.expr(&fill("( $ )", [query], here)),
        };
        (
            Some(Subject::Variables(names)),
            value.map(|it| Action::Assign { declared: Declared::No, value: Some(it) }),
        )
    }

    /// A statement with no lineage of its own may still hold a query, which must not go unseen.
    pub fn inert(&mut self, tokens: &[Tok]) -> Parsed {
        if let Some(setting) = self.setting(tokens) {
            return setting;
        }
        let queries = if self.follows_code && !tokens.at(0).is(ONLY_MENTIONS) {
            subqueries(tokens)
        } else {
            Vec::new()
        };
        let Some(place) = queries.first().map(|it| it.bytes()) else {
            return (None, Ok(Action::Inert));
        };
        if !tokens[0].is(EVALUATES) {
            return (Some(Subject::Other), Err(not_followed(place)));
        }
        let all = queries.into_iter().fold(fill("NULL", [], place.start), |all, it| {
            fill("$ || ( $ )", [all, it], place.start)
        });
        (None, self.expr(&all).map(Action::Assert))
    }
}

/// The list after INTO, and the position after it.
fn variables_after(tokens: &[Tok], into: usize) -> (&[Tok], usize) {
    let start = into + 1 + usize::from(tokens.at(into + 1).is("STRICT"));
    let mut end = start;
    loop {
        end = tokens.after_path(end + usize::from(*tokens.at(end) == Token::Colon));
        if *tokens.at(end) != Token::Comma {
            return (tokens.get(start..end).unwrap_or_default(), end);
        }
        end += 1;
    }
}

/// A declaration that has been taken out of its section, such as `total int := 0`.
fn is_declaration(tokens: &[Tok]) -> bool {
    let has_value = tokens
        .scan(0, |at| tokens[at] == Token::Assignment || tokens[at].is("DEFAULT"))
        < tokens.len();
    let has_clause = tokens.scan(0, |at| tokens[at].is_keyword("FROM INTO")) < tokens.len();
    let ty = 1 + count_words(tokens.rest(1), "CONSTANT");
    let is_type = tokens.at(ty).is(AFTER_VARIABLES)
        || tokens.back(1).is("TYPE ROWTYPE")
        || tokens.after_path(ty) == tokens.len();
    tokens.at(1).ident().is_some() && !has_clause && (has_value || is_type)
}
