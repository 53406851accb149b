//! Rules that several dialects share.

use sqlparser::keywords::Keyword as K;
use sqlparser::tokenizer::Token;

use super::stream::{Place, Stream, ends_expression, fill, joined};
use crate::syntax::starts_ctes;
use crate::syntax::token::{Tok, TokenExt, TokensExt};

impl Stream<'_> {
    pub fn common(&mut self) -> bool {
        let (token, next) = (self.peek(0), self.peek(1));
        match token.keyword() {
            K::STRUCT | K::ARRAY | K::MAP | K::RANGE | K::ROW | K::OBJECT => {
                self.composite_type(false)
            }
            K::UNION | K::INTERSECT | K::EXCEPT | K::MINUS => {
                self.composite_type(false) || self.set_operator(false)
            }
            K::FULL | K::LEFT | K::INNER | K::OUTER => self.set_operator(false),
            K::AS if matches!(next.token, Token::Number(..)) && self.before_bracket().is("IN") => {
                self.skip(2)
            }
            K::AS => self.cast_type(),
            K::CONFLICT if *next == Token::LParen && self.previous().is("ON") => {
                self.conflict_target()
            }
            K::TABLE => self.table_as_query(),
            K::MATCH_RECOGNIZE => self.match_recognize_on_subquery(),
            K::PATTERN if *next == Token::LParen && self.before_bracket().is("MATCH_RECOGNIZE") => {
                self.row_pattern()
            }
            K::INSERT if matches!(self.level.place, Place::QueryStart | Place::Ctes) => {
                self.insert_header()
            }
            K::WHERE if next.is("CURRENT") && self.peek(2).is("OF") => self.skip(4),
            K::FOR if next.is("SHARE UPDATE NO KEY") && self.level.place != Place::Arguments => {
                let ahead = self.ahead();
                self.skip(ahead.scan(2, |at| ahead[at].is_keyword("LIMIT OFFSET FETCH UNION")))
            }
            K::ROWS if self.ahead().starts_with_words(&["ROWS", "FROM"]) && self.starts_table() => {
                self.replace(2, "#RowsFrom")
            }
            K::FOR if next.is("VERSION TIMESTAMP") && self.peek(2).is("AS") => {
                self.replace(2, "FOR SYSTEM_TIME")
            }
            // It lists names for a table function, whose lineage is unknown anyway.
            _ if *next == Token::LParen && token.is("DESCRIPTOR") => {
                self.replace(self.ahead().after_group(1), "NULL")
            }
            K::ANY | K::SOME | K::ALL if *next == Token::LParen && self.is_unusual_subquery() => {
                self.pass(1);
                let query = self.take_inside();
                self.write("( SELECT * FROM ( $ ) )", [query])
            }
            K::FILTER
                if *self.previous() == Token::RParen
                    && *next == Token::LParen
                    && !self.peek(2).is("WHERE") =>
            {
                self.pass(2) && self.write("WHERE", [])
            }
            _ if let count @ 1.. = self.words_without_lineage() => self.skip(count),
            // 'a' 'b' is one string.
            _ if token.is_string()
                && (self.previous().is_string() || has_prefix(self.previous())) =>
            {
                self.skip(1)
            }
            _ => self.starts_argument() && self.star_with_modifiers(),
        }
    }

    /// Whether the brackets after `= ANY` hold a query that does not start with SELECT or WITH.
    fn is_unusual_subquery(&self) -> bool {
        let inside = self.ahead().rest(2);
        let is_union = *inside.at(0) == Token::LParen
            && inside.at(inside.after_group(0)).is_keyword("UNION INTERSECT EXCEPT");
        self.previous().ident().is_none()
            && self.previous().nesting() == 0
            && (is_union || inside.at(0).is_keyword("FROM PIVOT UNPIVOT"))
    }

    /// How many of the next words the parser does not know, and lineage does not need.
    fn words_without_lineage(&self) -> usize {
        let (token, next, previous) = (self.peek(0), self.peek(1), self.previous());
        match token.keyword() {
            K::EXCLUDE if previous.is("PRECEDING FOLLOWING ROW") && next.is("GROUP TIES") => 2,
            K::EXCLUDE if previous.is("PRECEDING FOLLOWING ROW") && next.is("CURRENT NO") => 3,
            K::FROM if next.is("FIRST LAST") && self.peek(2).is("OVER IGNORE RESPECT") => 2,
            K::SYMMETRIC | K::ASYMMETRIC if previous.is("BETWEEN") => 1,
            K::VARIADIC
                if self.starts_argument() && (next.ident().is_some() || next.is_string()) =>
            {
                1
            }
            K::IGNORE | K::RESPECT if next.is("NULLS") => 2,
            K::PERCENT if self.done.back(2).is("LIMIT") => 1,
            K::TABLESAMPLE | K::SAMPLE
                if self.level.place == Place::From && !previous.is("USING") =>
            {
                self.constant_sample()
            }
            K::DISTINCT if previous.is("BY") => 1,
            _ if *self.peek(2) == Token::LParen && token.is("FINAL RUNNING") => {
                usize::from(next.is("FIRST LAST COUNT SUM AVG MIN MAX ARRAY_AGG"))
            }
            _ if next.keyword() == K::JOIN && token.is("DIRECTED") => {
                usize::from(!previous.is("FROM JOIN AS"))
            }
            _ if next.is_string() && token.is("UESCAPE") => 2,
            _ => 0,
        }
    }

    /// The length of `TABLESAMPLE method (10 ROWS) REPEATABLE (1)`, which may follow any table.
    fn constant_sample(&self) -> usize {
        let ahead = self.ahead();
        let open = 1 + usize::from(ahead.at(1).word().is_some());
        let is_number = |at: usize| matches!(ahead.at(at).token, Token::Number(..));
        if is_number(1) && (*ahead.at(2) == Token::Mod || ahead.at(2).is("PERCENT ROWS")) {
            return if *ahead.at(3) == Token::LParen { ahead.after_group(3) } else { 3 };
        }
        let is_bucket = ahead.at(open + 1).is("BUCKET") && *ahead.at(open + 6) == Token::RParen;
        if *ahead.at(open) != Token::LParen || !(is_number(open + 1) || is_bucket) {
            return 0;
        }
        let end = ahead.after_group(open);
        if ahead.at(end).is("REPEATABLE SEED") { ahead.after_group(end + 1) } else { end }
    }

    /// Puts what is between INSERT and its query in the one order that the parser takes.
    fn insert_header(&mut self) -> bool {
        let ahead = self.ahead();
        let opens_query = |at: usize| {
            let first = ahead.rest(at).iter().find(|it| **it != Token::LParen);
            first.is_some_and(|it| it.is_keyword("SELECT VALUES FROM"))
                || starts_ctes(ahead.rest(at + 1))
        };
        let end = ahead.scan(2, |at| match ahead[at].token {
            Token::LParen => opens_query(at),
            _ => ahead[at].is_keyword("SELECT WITH VALUES DEFAULT FROM"),
        });
        let (has_brackets, is_default) = (
            *ahead.at(end) == Token::LParen && ahead.at(end + 1).is("WITH"),
            ahead.at(end).is("DEFAULT"),
        );
        let mut header = self.take(end);
        if header.back(2).is("BY") && header.back(1).is("POSITION") {
            header.truncate(end - 2);
        }
        let list = (*header.back(1) == Token::RParen)
            .then(|| header.opener_of(header.len() - 1))
            .flatten();
        let partition = header.scan(0, |at| header[at].is_keyword("PARTITION"));
        match list {
            Some(list) if is_default && partition > list => header.truncate(list),
            Some(list) if list > partition + 1 => header[partition..].rotate_left(list - partition),
            _ => {}
        }
        // The parser would take `(WITH …)` for a list of columns.
        if has_brackets {
            let query = self.take(self.ahead().after_group(0));
            self.write("SELECT * FROM $", [query]);
        }
        self.put_back(header) && self.pass(1)
    }

    /// `VALUES 1, 2` has one column.
    pub fn bare_values(&mut self) -> bool {
        let (token, next) = (self.peek(0), self.peek(1));
        if !token.is_keyword("VALUES")
            || *next == Token::LParen
            || next.is("ROW")
            || self.previous().is("DEFAULT")
        {
            return false;
        }
        self.pass(1);
        let ahead = self.ahead();
        let is_alias = |at: usize| {
            let follows_literal = at > 0
                && ahead[at - 1].bytes().end < ahead[at].bytes().start
                && (ahead[at - 1].is_string() || matches!(ahead[at - 1].token, Token::Number(..)));
            ahead[at].is("AS")
                || (follows_literal
                    && ahead[at].ident().is_some()
                    && ahead[at].keyword() == K::NoKeyword)
        };
        let ends = |at: usize| match ahead[at].token {
            Token::Comma => ahead.at(at + 1).is("VALUES"),
            _ => ends_expression(ahead, at) || is_alias(at),
        };
        let list = self.take(ahead.scan(0, ends));
        self.put_back(joined(
            list.split_list().into_iter().map(|row| fill("( $ )", [row.to_vec()], self.here)),
        ))
    }

    /// `ON CONFLICT (a, lower(b))`: the parser takes only names.
    fn conflict_target(&mut self) -> bool {
        let inside = self.ahead().inside(1);
        let is_column = |&at: &usize| {
            inside[at].ident().is_some()
                && *inside.at(at + 1) != Token::LParen
                && matches!(inside[..at].back(1).token, Token::EOF | Token::Comma | Token::LParen)
        };
        let names = joined((0..inside.len()).filter(is_column).map(|at| vec![inside[at].clone()]));
        self.pass(1);
        self.take_inside();
        self.write("( $ )", [names])
    }

    /// PostgreSQL's `x ISNULL`, for the dialects that have it.
    pub fn postfix_isnull(&mut self) -> bool {
        let previous = self.previous();
        let is_name = || previous.ident().is_some() && previous.keyword() == K::NoKeyword;
        self.peek(0).is("ISNULL")
            && *self.peek(1) != Token::LParen
            && (previous.nesting() < 0 || is_name())
            && self.level.place != Place::From
            && self.skip(1)
    }

    /// `@x` is an absolute value, which the parser would take for a parameter.
    pub fn absolute_value(&mut self) -> bool {
        *self.peek(0) == Token::AtSign && self.replace(1, "+")
    }

    /// How many tokens make up `*` or `t.*` at this place, if one is there.
    pub fn star_length(&self, start: usize) -> usize {
        let path = self.ahead().after_path(start);
        let star = if path > start && *self.peek(path) == Token::Period { path + 1 } else { start };
        if *self.peek(star) == Token::Mul { star + 1 - start } else { 0 }
    }

    /// `hash(t.* EXCLUDE a)`
    fn star_with_modifiers(&mut self) -> bool {
        let length = self.star_length(0);
        if length == 0 || !self.peek(length).is("EXCLUDE EXCEPT REPLACE RENAME ILIKE") {
            return false;
        }
        let ahead = self.ahead();
        let star = self.take(ahead.scan(0, |position| ahead[position] == Token::Comma));
        self.write("#Star ( ( SELECT $ ) )", [star])
    }

    /// `TABLE t` as a query or an argument, and `TABLE(t)` as an argument.
    fn table_as_query(&mut self) -> bool {
        let is_argument = self.starts_argument() && !self.before_bracket().is_keyword("FROM JOIN");
        if *self.peek(1) == Token::LParen && is_argument {
            let is_name = *self.peek(self.ahead().after_path(2)) == Token::RParen;
            self.skip(1);
            return !is_name || {
                let name = self.take_inside();
                self.write("( SELECT * FROM $ )", [name])
            };
        }
        let end = self.ahead().after_path(1);
        if end == 1 || !(is_argument || self.level.place == Place::QueryStart) {
            return false;
        }
        self.skip(1);
        let name = self.take(end - 1);
        self.write("( SELECT * FROM $ )", [name])
    }
}

/// `U&'a'`, `x'61'` and `b'01'`.
fn has_prefix(token: &Tok) -> bool {
    matches!(
        token.token,
        Token::UnicodeStringLiteral(_)
            | Token::HexStringLiteral(_)
            | Token::SingleQuotedByteStringLiteral(_)
    )
}
