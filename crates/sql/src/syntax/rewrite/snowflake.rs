use sqlparser::tokenizer::Token;

use super::Stream;
use crate::syntax::token::{TokenExt, TokensExt};

impl Stream<'_> {
    pub(super) fn snowflake(&mut self) -> bool {
        let (token, next) = (self.peek(0), self.peek(1));
        match token.token {
            Token::LBrace if self.star_length(1) > 0 => {
                let star = self.take_inside();
                self.write("OBJECT_CONSTRUCT ( $ )", [star])
            }
            // The spread operator, and the method of a model in `m!predict(x)`.
            Token::Mul if *next == Token::Mul && self.starts_argument() => self.skip(2),
            Token::ExclamationMark if *self.peek(2) == Token::LParen => {
                self.skip(1) && self.write(".", [])
            }
            _ if self.previous().is_keyword("UPDATE INSERT")
                && self.ahead().starts_with_words(&["ALL", "BY", "NAME"]) =>
            {
                let star = if self.previous().is("UPDATE") { "SET *" } else { "*" };
                self.skip(3) && self.write(star, [])
            }
            _ => false,
        }
    }
}
