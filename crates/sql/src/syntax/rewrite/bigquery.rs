use sqlparser::keywords::Keyword as K;
use sqlparser::tokenizer::Token;

use super::{Place, Stream, ends_expression, fill};
use crate::syntax::token::{TokenExt, TokensExt};

impl Stream<'_> {
    pub(super) fn bigquery(&mut self) -> bool {
        let (token, next) = (self.peek(0), self.peek(1));
        match token.keyword() {
            K::FOR if next.is("SYSTEM_TIME SYSTEM") => self.time_travel(),
            K::WITH if *next == Token::LParen => self.with_expression(),
            K::WITH if next.is("OFFSET") => self.offset_of_path(),
            K::WITH if self.previous().is("SELECT") && self.peek(2).is("OPTIONS") => {
                self.skip(self.ahead().after_group(3))
            }
            _ if self.starts_argument() && token.is("MODEL CONNECTION") && self.names_object() => {
                self.skip(self.ahead().after_path(1)) && self.write("NULL", [])
            }
            _ => false,
        }
    }

    /// Whether a name follows the next word and ends the argument, as in `MODEL d.m`.
    fn names_object(&self) -> bool {
        let end = self.ahead().after_path(1);
        end > 1
            && self.peek(1).keyword() == K::NoKeyword
            && matches!(self.peek(end).token, Token::Comma | Token::RParen)
            && !self.before_bracket().is_keyword("FROM JOIN")
    }

    /// After an alias, the parser takes an expression only as a table hint.
    fn time_travel(&mut self) -> bool {
        let before_last = self.done.back(2);
        if before_last.ident().is_none() || before_last.is_keyword("FROM JOIN USING") {
            return false;
        }
        self.skip(if self.peek(1).is("SYSTEM") { 5 } else { 4 });
        let ahead = self.ahead();
        let time = self.take(ahead.scan(0, |position| ends_expression(ahead, position)));
        self.write("WITH ( $ )", [time]) && self.pass(1)
    }

    /// `WITH(a AS x + 1, a * a)`
    fn with_expression(&mut self) -> bool {
        self.skip(1);
        let mut inside = self.take_inside();
        let mut position = 0;
        while position < inside.len() {
            if inside.at(position + 1).is("AS") {
                inside[position + 1].token = Token::Comma;
            }
            position = inside.scan(position + 2, |at| inside[at] == Token::Comma) + 1;
        }
        self.write("#Let ( $ )", [inside])
    }

    /// `FROM t, t.items AS item WITH OFFSET`: the parser wants the UNNEST spelled out.
    fn offset_of_path(&mut self) -> bool {
        let is_name = |at: &usize| {
            let token = &self.done[*at];
            *token == Token::Period || (token.ident().is_some() && !token.is_keyword("FROM JOIN"))
        };
        let start = (0..self.done.len()).rev().take_while(is_name).last();
        if let Some(start) = start.filter(|&start| self.done.after_path(start) > start + 1)
            && self.level.place == Place::From
        {
            let alias = self.done.split_off(self.done.after_path(start));
            let path = self.done.split_off(start);
            self.done.extend(fill("UNNEST ( $ ) $", [path, alias], self.here));
        }
        self.pass(1)
    }
}
