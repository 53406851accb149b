//! Reads long SQL a window at a time, because tokens take up to 88 times the memory of their text.

use std::borrow::Cow;
use std::ops::Range;

use lineage_core::{Span, text};
use sqlparser::tokenizer::Token;

use super::abridge::Abridger;
use super::lex::{Lexed, refine, unrefined};
use super::plain_lex::blank_length;
use super::size::{MOST_TOKENS, WINDOW, too_many_tokens};
use super::token::{Tok, TokenExt, TokensExt};
use crate::capabilities::Capabilities;

pub(super) fn lex(sql: &str, part: Span, dialect: &Capabilities) -> Lexed {
    gather(&mut Batches::new(sql, part, dialect))
}

pub(super) fn gather(batches: &mut Batches) -> Lexed {
    let (mut tokens, mut error) = batches.next().unwrap_or_default();
    while tokens.len() <= MOST_TOKENS {
        let Some((more, stop)) = batches.next() else { return (tokens, error) };
        tokens.extend(more);
        error = stop;
    }
    let error = too_many_tokens(tokens.bytes());
    (tokens, Some(error))
}

/// Gives the tokens of some whole statements at a time, and what stopped the last of them.
pub(super) struct Batches<'a> {
    sql: &'a str,
    /// Absent once all is read.
    rest: Option<Range<usize>>,
    dialect: &'a Capabilities,
    is_long: bool,
    pub has_left_out: bool,
}

impl Iterator for Batches<'_> {
    type Item = Lexed;

    fn next(&mut self) -> Option<Self::Item> {
        let (mut tokens, error) = match self.is_long {
            true => self.abridged()?,
            false => self.rest.take().map(|all| self.read(all))?,
        };
        refine(&mut tokens, self.sql, self.dialect);
        Some((tokens, error))
    }
}

impl<'a> Batches<'a> {
    pub fn new(sql: &'a str, part: Span, dialect: &'a Capabilities) -> Self {
        let (start, length) = (part.start as usize, part.of(sql).len());
        let rest = Some(start..start + length);
        Self { sql, rest, dialect, is_long: length > WINDOW, has_left_out: false }
    }

    /// How far it has read.
    pub fn offset(&self) -> usize {
        self.rest.as_ref().map_or(self.sql.len(), |it| it.start)
    }

    fn read(&self, part: Range<usize>) -> Lexed {
        let mut text = Cow::from(self.sql.get(part.clone()).unwrap_or_default());
        if text::lone_returns(&text).next().is_some() {
            text = text::with_line_feeds(text.into()).into();
        }
        unrefined(&text, part.start, self.dialect)
    }

    fn abridged(&mut self) -> Option<Lexed> {
        let mut abridger = Abridger::default();
        loop {
            let (tokens, error) = self.window()?;
            tokens.into_iter().for_each(|token| abridger.push(token));
            if self.rest.is_none() || *abridger.tokens.back(1) == Token::SemiColon {
                self.has_left_out |= abridger.has_left_out;
                return Some((abridger.tokens, error));
            }
        }
    }

    /// The next tokens. The window grows until it has a place at which to go on.
    fn window(&mut self) -> Option<Lexed> {
        let Range { start, end } = self.rest.take()?;
        let (start, mut length) = (start + blank_length(&self.sql.as_bytes()[start..end]), WINDOW);
        while start + length < end {
            let part = start..self.sql.floor_char_boundary(start + length);
            let (mut tokens, _) = self.read(part);
            if let Some((count, offset)) = self.last_break(&tokens) {
                tokens.truncate(count);
                self.rest = Some(offset as usize..end);
                return Some((tokens, None));
            }
            length += WINDOW.max(length / 4);
        }
        Some(self.read(start..end))
    }

    /// How many of a window's tokens stay the same whatever follows, and where the rest starts.
    fn last_break(&self, tokens: &[Tok]) -> Option<(usize, u32)> {
        let before = |count: usize| (count, tokens[count].bytes().start);
        let (_, whole) = tokens.split_last()?;
        if let Some(semicolon) = whole.iter().rposition(|it| matches!(it.token, Token::SemiColon)) {
            return Some(before(semicolon + 1));
        }
        // The rows after `COPY … FROM stdin;` are known for data only together with their header.
        if tokens.iter().rev().take(64).any(|it| it.is("STDIN")) {
            return None;
        }
        let is_closed = |it: &Tok| {
            let after = self.sql.as_bytes().get(it.bytes().end as usize);
            matches!(it.token, Token::Comma) || after.is_some_and(u8::is_ascii_whitespace)
        };
        match tokens.iter().rposition(is_closed) {
            Some(last) => Some((last + 1, tokens[last].bytes().end)),
            None => (!whole.is_empty()).then(|| before(whole.len())),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_give_the_tokens_that_reading_at_once_gives() {
        let long = |unit: &str| unit.repeat(WINDOW / unit.len() + 7);
        let parts = [
            long("select 'it''s; é', a.b /* ; */ from t; -- a; b\r"),
            format!("select '{}', {} c;", long("; "), long(" ")),
            format!("copy t (a, b) from stdin;\n{}\\.\n", long("1, 'x;\n")),
            format!("select {}b; /* {} */ select 'open", long("a_long_name||"), long("x ")),
        ];
        let (sql, dialect) =
            (parts.concat(), crate::dialects::capabilities(lineage_core::Dialect::Postgres));
        let batches = Batches::new(&sql, Span::new(0, sql.len()), dialect);
        let (mut whole, error) = batches.read(0..sql.len());
        refine(&mut whole, &sql, dialect);
        let (tokens, diagnostics): (Vec<_>, Vec<_>) = batches.unzip();
        assert!(tokens.len() > 2 && error.is_some());
        assert!(tokens.concat() == whole);
        assert_eq!(Vec::from_iter(diagnostics.into_iter().flatten()), Vec::from_iter(error));
    }
}
