//! The control flow that comes before a statement, as blocks and conditions.
//!
//! A project keeps the statements that write one table together with the control flow around them.
//! So each piece of that must read the same by itself: a header with no body opens a block.

use sqlparser::tokenizer::Token;

use super::create::MODIFIERS;
use super::parse::Fallible;
use super::rewrite::stream::fill;
use super::script::Splitter;
use super::statement::Declared;
use super::statement::{Parsed, count_words, first_schema, unreadable};
use super::token::{Tok, TokenExt, TokensExt};
use super::{Action, Statement, Subject};
use crate::capabilities::Blocks;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Block {
    /// A BEGIN, which changes nothing and so is not announced.
    Plain,
    /// Only here is what follows WHEN a condition, and not the name of an exception.
    Case,
    /// A routine whose declarations come before its BEGIN.
    Declarations,
    Other,
}

impl Splitter<'_> {
    /// Reads the control flow that comes before a statement, and gives its length in tokens.
    pub fn control_flow(&mut self, chunk: &[Tok]) -> usize {
        let mut position = 0;
        while let Some(length) = self.control_word(chunk.rest(position)) {
            position = chunk.len().min(position + length);
        }
        self.reader.is_in_block = !self.blocks.is_empty();
        position
    }

    fn control_word(&mut self, tokens: &[Tok]) -> Option<usize> {
        if *tokens.first()? == Token::ShiftLeft && *tokens.at(2) == Token::ShiftRight {
            return Some(3);
        }
        let word = tokens[0].word()?.to_ascii_uppercase();
        let until = |words: &str| end_of_condition(tokens, words);
        let mut actions: Vec<Parsed> = Vec::new();
        let length = match word.as_str() {
            _ if *tokens.at(1) == Token::Colon
                && tokens.at(2).is("BEGIN LOOP WHILE REPEAT FOR") =>
            {
                2
            }
            "BEGIN"
                if tokens.len() == 1
                    || tokens[1].is("TRANSACTION TRAN DISTRIBUTED WORK ISOLATION READ NAME") =>
            {
                tokens.len()
            }
            "BEGIN" => {
                match self.blocks.last_mut() {
                    Some(block @ Block::Declarations) => *block = Block::Other,
                    _ => self.blocks.push(Block::Plain),
                }
                self.reader.is_declaring = false;
                1 + count_words(tokens.rest(1), "NOT ATOMIC")
            }
            "DECLARE" if tokens.at(1).is("BEGIN") => 1,
            "DECLARE" if tokens.at(2).is("HANDLER") => tokens
                .scan(4, |at| tokens[at].is("BEGIN SET INSERT UPDATE SELECT CALL RESIGNAL SIGNAL")),
            "END" => {
                let closed = self.blocks.pop().filter(|&it| it != Block::Plain);
                actions.extend(closed.map(|_| (None, Ok(Action::Close))));
                tokens.len()
            }
            "ELSE" => 1,
            "WHEN" if self.blocks.last() != Some(&Block::Case) => until("THEN") + 1,
            "EXCEPTION" => until("THEN") + 1,
            "LOOP" | "REPEAT" => {
                actions.push(self.open(Block::Other, true));
                1
            }
            "IF" | "WHILE" | "CASE" | "ELSEIF" | "ELSIF" | "WHEN" | "UNTIL" => {
                let end = until("THEN DO LOOP WHEN END");
                if matches!(word.as_str(), "IF" | "WHILE" | "CASE") {
                    actions.push(self.open(
                        if word == "CASE" { Block::Case } else { Block::Other },
                        word == "WHILE",
                    ));
                }
                if end > 1 {
                    actions.push((None, self.reader.expr(&tokens[1..end]).map(Action::Condition)));
                }
                end + usize::from(!tokens.at(end).is("WHEN END"))
            }
            "FOR" | "FOREACH" => {
                let end = until("DO LOOP");
                actions.push(self.open(Block::Other, true));
                actions.extend(self.loop_over(tokens.get(1..end)?));
                end + 1
            }
            "DO" | "EXECUTE" | "EXEC"
                if self.reader.follows_code
                    && tokens.len() == 1 + usize::from(tokens.at(1).is("IMMEDIATE")) =>
            {
                actions.push(self.open(Block::Other, false));
                tokens.len()
            }
            "CREATE" | "ALTER" if let Some(length) = scheduled(tokens) => length,
            "CREATE" | "ALTER" => {
                let (parameters, length) = self.procedure_header(tokens)?;
                let block = if tokens.at(length).is("DECLARE") && tokens[length - 1].is("AS") {
                    Block::Declarations
                } else {
                    Block::Other
                };
                actions.extend([self.open(block, false), (None, Ok(parameters))]);
                length
            }
            _ => return None,
        };
        let span = tokens[..length.min(tokens.len())].bytes();
        for (subject, action) in actions {
            self.statements.push(Statement { span, subject, action });
        }
        Some(length)
    }

    fn open(&mut self, block: Block, repeats: bool) -> Parsed {
        self.blocks.push(block);
        (None, Ok(Action::Open { repeats }))
    }

    /// What is between FOR and LOOP: `r IN SELECT …`, `r IN a_cursor`, or `i IN 1 TO n`.
    fn loop_over(&mut self, tokens: &[Tok]) -> Vec<Parsed> {
        let keyword = tokens.scan(0, |at| tokens[at].is("IN AS SLICE SELECT WITH VALUES"));
        let names = Vec::from_iter(tokens[..keyword].iter().filter_map(TokenExt::ident));
        let start = if names.is_empty() {
            0
        } else {
            tokens.scan(keyword, |at| tokens[at].is("IN AS")) + 1
        };
        let (over, here) = (
            tokens.rest(start + count_words(tokens.rest(start), "REVERSE ARRAY")),
            tokens.bytes().start,
        );
        let is_range = over.scan(0, |at| {
            over[at].is("TO")
                || over[at].to_string().ends_with('.')
                    && over.at(at + 1).to_string().starts_with('.')
        }) < over.len();
        let is_query = over
            .iter()
            .find(|it| **it != Token::LParen)
            .is_some_and(|it| it.is("SELECT WITH VALUES TABLE INSERT UPDATE DELETE"));
        let values: Fallible<_> = match (&names[..], is_query && !is_range) {
            _ if over.at(0).is("EXECUTE") => Err(unreadable(&over[0])),
            ([name], true) => {
                let rows = self.reader.query(over.to_vec());
                return vec![(None, rows.map(|rows| Action::ForEach { name: name.clone(), rows }))];
            }
            (_, true) => Ok(fill("( $ )", [over.to_vec()], here)),
            _ if is_range => {
                // Only the variables and subqueries of its bounds matter.
                let mut parts = super::procedural::subqueries(over);
                let is_variable = |at: &usize| {
                    over[*at].keyword() == sqlparser::keywords::Keyword::NoKeyword
                        && over[*at].ident().is_some()
                        && *over.at(at + 1) != Token::LParen
                };
                parts.extend(
                    (0..over.len())
                        .filter(|it| parts.is_empty() && is_variable(it))
                        .map(|it| vec![over[it].clone()])
                        .collect::<Vec<_>>(),
                );
                Ok(parts
                    .into_iter()
                    .fold(fill("NULL", [], here), |all, it| fill("$ + ( $ )", [all, it], here)))
            }
            // A cursor's arguments are among its conditions, where they name no column.
            _ if over.at(0).ident().is_some()
                && over.after_group(1) == over.len()
                && tokens.at(start).ident() == over.at(0).ident() =>
            {
                Ok(over[..1].to_vec())
            }
            _ => Ok(over.to_vec()),
        };
        let mut value = || values.clone().and_then(|it| self.reader.expr(&it));
        let assignment =
            value().map(|it| Action::Assign { declared: Declared::No, value: Some(it) });
        vec![(Some(Subject::Variables(names)), assignment), (None, value().map(Action::Condition))]
    }

    /// The parameters of a routine whose body is a block, and the header's length.
    fn procedure_header(&mut self, tokens: &[Tok]) -> Option<(Action, usize)> {
        let kind = 1 + count_words(tokens.rest(1), MODIFIERS);
        let is_procedure = tokens.at(kind).is("PROCEDURE PROC");
        let has_batches = self.reader.dialect.statements.blocks == Blocks::Batches;
        (is_procedure || (tokens.at(kind).is("FUNCTION") && !has_batches)).then_some(())?;
        let (routine, name) = self
            .reader
            .path(tokens, kind + 1 + count_words(tokens.rest(kind + 1), "IF NOT EXISTS"));
        let begin = tokens.scan(name, |at| tokens[at].is("BEGIN DECLARE"));
        let length = match tokens.at(begin + 1).is("ATOMIC") {
            _ if tokens.back(1).is("AS") => tokens.len(),
            _ if tokens.at(begin).is("DECLARE") => {
                Some(begin).filter(|_| self.reader.follows_code)?
            }
            // A function of one statement is resolved where it is called.
            true if is_procedure => begin + 2,
            false if begin < tokens.len() && tokens[0].is("CREATE") => begin + 1,
            _ => return None,
        };
        let list = match tokens.at(name).token {
            Token::LParen => tokens.inside(name),
            _ => tokens
                .get(name..tokens.scan(name, |at| at + 1 == length || tokens[at].is("WITH FOR")))?,
        };
        let schema =
            first_schema(tokens.rest(tokens.scan(name, |at| tokens[at].is("search_path")) + 2));
        Some((
            Action::Parameters { routine, schema, parameters: self.reader.parameters(list) },
            length,
        ))
    }
}

/// The length of the header of a task, a pipe or a flow, which only says when its statement runs.
fn scheduled(tokens: &[Tok]) -> Option<usize> {
    let kind = 1 + count_words(tokens.rest(1), MODIFIERS);
    tokens.at(kind).is("TASK FLOW PIPE").then_some(())?;
    let start = tokens.scan(kind, |at| tokens[at].is("AS") && !tokens[at - 1].is("EXECUTE")) + 1;
    (start < tokens.len()).then(|| start + usize::from(tokens[start].is("ONCE")))
}

/// Where one of `words` follows the first token, outside any CASE expression.
fn end_of_condition(tokens: &[Tok], words: &str) -> usize {
    let mut cases = 0;
    tokens.scan(1, |position| {
        let token = &tokens[position];
        let stops = cases == 0 && token.is(words);
        cases += i32::from(token.is_keyword("CASE")) - i32::from(token.is_keyword("END"));
        stops
    })
}
