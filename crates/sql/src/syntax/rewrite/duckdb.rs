use sqlparser::keywords::Keyword as K;
use sqlparser::tokenizer::Token;

use super::{Place, Stream, ends_expression, fill};
use crate::syntax::token::{TokenExt, TokensExt, token_at};

/// Anywhere else, `->` reads JSON.
const TAKE_LAMBDAS: &str = "list_transform array_transform list_apply array_apply apply \
    list_filter array_filter filter list_reduce array_reduce reduce columns";

impl Stream<'_> {
    pub(super) fn duckdb(&mut self) -> bool {
        let (token, next, previous) = (self.peek(0), self.peek(1), self.previous());
        match (&token.token, token.keyword()) {
            (_, K::FROM) => self.query_without_select(),
            (_, K::ASOF) => self.skip(1),
            (_, K::LAMBDA) => {
                let ahead = self.ahead();
                self.pass(ahead.scan(0, |position| ahead[position] == Token::Colon) + 1)
            }
            (_, K::USING) if next.is_keyword("SAMPLE") => {
                let ahead = self.ahead();
                self.skip(ahead.scan(2, |position| ends_expression(ahead, position)))
            }
            (_, K::AT) if *next == Token::LParen && self.level.place == Place::From => {
                self.skip(self.ahead().after_group(1))
            }
            (_, K::PIVOT | K::UNPIVOT) => self.duckdb_pivot(),
            (Token::Word(_), _) if next.keyword() == K::JOIN && token.is("POSITIONAL") => {
                self.skip(1) && self.write("CROSS", [])
            }
            (Token::Word(_), _) if *next == Token::Colon => self.prefix_alias(),
            (_, K::GLOB) => self.glob(),
            // The parser reads `e'…'` only as Postgres.
            (Token::EscapedStringLiteral(text), _) => {
                let string = token_at(Token::SingleQuotedString(text.clone()), token.bytes());
                self.skip(1) && self.put_back(vec![string])
            }
            (Token::CaretAt, _) => self.skip(1) && self.write("LIKE", []),
            (Token::Sharp, _) if let Token::Number(digits, _) = &next.token => {
                let position = token_at(
                    Token::Placeholder(format!("#{digits}")),
                    token.bytes().to(next.bytes()),
                );
                self.skip(2) && self.put_back(vec![position])
            }
            (Token::Word(_), _) if token.is("UNPACK") && self.peek(2).is("COLUMNS") => {
                self.skip(1) && self.pass(1) && self.skip(1) && self.write("#Unpack", [])
            }
            (Token::Word(_), _)
                if token.is("DESCRIBE SUMMARIZE")
                    && *previous == Token::LParen
                    && next.ident().is_some()
                    && self.before_bracket().is_keyword("FROM JOIN AS") =>
            {
                let table = if next.is_keyword("SELECT WITH FROM TABLE") { "" } else { "TABLE" };
                let verb = self.take(1);
                let query = self.take(self.ahead().scan(0, |_| false));
                self.write(&format!("SELECT * FROM $ ( ( {table} $ ) )"), [verb, query])
            }
            (Token::LBracket, _) => self.list_comprehension(),
            (Token::Arrow, _) if !self.is_lambda_arrow() => self.skip(1) && self.write("->>", []),
            (Token::Mul, _)
                if next.is("COLUMNS")
                    && (self.starts_argument() || *previous == Token::LBracket) =>
            {
                self.skip(2) && self.write("#Unpack", [])
            }
            (Token::Mul, _)
                if next.is("LIKE ILIKE GLOB SIMILAR NOT") && *previous != Token::Period =>
            {
                self.star_by_pattern()
            }
            // The power operator, and LIMIT 10%.
            (Token::Mul, _) if *next == Token::Mul && !self.starts_argument() => self.skip(1),
            (Token::Mod, _) if self.done.back(2).is("LIMIT") => self.skip(1),
            _ => false,
        }
    }

    /// The parser lets no clause follow a FROM that has no SELECT.
    fn query_without_select(&mut self) -> bool {
        let starts_query = matches!(self.level.place, Place::QueryStart | Place::Ctes);
        if !starts_query || self.before_bracket().is("TRIM") {
            return false;
        }
        let ahead = self.ahead();
        let stop = ahead.scan(0, |at| ahead[at].is_keyword("SELECT UNION INTERSECT EXCEPT"));
        !ahead.at(stop).is("SELECT") && self.write("SELECT *", [])
    }

    /// `SELECT x: a + 1 FROM u: t`
    fn prefix_alias(&mut self) -> bool {
        let starts_item = self.level.place == Place::SelectList
            && (*self.previous() == Token::Comma || self.previous().is("SELECT DISTINCT ALL"));
        if !starts_item && !self.starts_table() {
            return false;
        }
        let alias = self.take(1);
        self.skip(1);
        let ahead = self.ahead();
        let item = self.take(ahead.scan(0, |position| ends_expression(ahead, position)));
        self.write("$ AS $", [item, alias])
    }

    /// `[x + 1 FOR x IN xs IF x > 0]`
    fn list_comprehension(&mut self) -> bool {
        let ahead = self.ahead();
        let for_at = ahead.scan(1, |at| ahead[at] == Token::Comma || ahead[at].is_keyword("FOR"));
        if !ahead.at(for_at).is("FOR") {
            return false;
        }
        let in_at = ahead.scan(for_at, |at| ahead[at].is_keyword("IN"));
        let if_at = ahead.scan(in_at, |at| at > in_at + 1 && ahead[at].is_keyword("IF"));
        if !ahead.at(in_at).is("IN") || if_at >= ahead.len() {
            return false;
        }
        let inside = self.take_inside();
        let part = |start: usize, end: usize| inside.get(start..end).unwrap_or_default().to_vec();
        let (item, names) = (part(0, for_at - 1), part(for_at, in_at - 1));
        let (mut list, condition) = (part(in_at, if_at - 1), part(if_at, inside.len()));
        if !condition.is_empty() {
            list = fill(
                "list_filter ( $ , LAMBDA $ : $ )",
                [list, names.clone(), condition],
                self.here,
            );
        }
        self.write("list_transform ( $ , LAMBDA $ : $ )", [list, names, item])
    }

    fn is_lambda_arrow(&self) -> bool {
        let Some(opener) = self.level.opener else { return false };
        if !self.before_bracket().is(TAKE_LAMBDAS) {
            return false;
        }
        let last = self.done.len() - 1;
        let parameters =
            if self.done[last] == Token::RParen { self.done.opener_of(last) } else { Some(last) };
        let takes_it_first =
            self.before_bracket().is("COLUMNS") || *self.done[..opener].back(2) == Token::Period;
        match self.done[..parameters.unwrap_or_default()].back(1).token {
            Token::Comma => true,
            Token::LParen => takes_it_first,
            _ => false,
        }
    }

    /// The parser has no GLOB, so a literal pattern becomes a regular expression.
    fn glob(&mut self) -> bool {
        let next = self.peek(1);
        if !next.is_string() && (next.ident().is_none() || next.keyword() != K::NoKeyword) {
            return false;
        }
        self.skip(1);
        if let Some(Token::SingleQuotedString(pattern)) =
            self.tokens.get_mut(self.next).map(|pattern| &mut pattern.token)
        {
            *pattern = pattern
                .replace('.', "\\.")
                .replace('*', ".*")
                .replace('?', ".")
                .replace("[!", "[^");
        }
        self.write("SIMILAR TO", [])
    }

    /// `* LIKE 'a%'` picks columns by name.
    fn star_by_pattern(&mut self) -> bool {
        let ahead = self.ahead();
        let pattern = ahead.iter().take(5).position(TokenExt::is_string);
        let Some(pattern) = pattern.filter(|_| self.level.place == Place::SelectList) else {
            return false;
        };
        self.skip(1);
        let test = self.take(pattern);
        self.write("COLUMNS ( LAMBDA c : c $ )", [test])
    }
}
