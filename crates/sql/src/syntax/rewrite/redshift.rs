use sqlparser::tokenizer::Token;

use super::Stream;
use crate::syntax::token::{TokenExt, TokensExt, token_at};

impl Stream<'_> {
    pub(super) fn redshift(&mut self) -> bool {
        let token = self.peek(0);
        match &token.token {
            // `j[i]` is a subscript, where `[i]` alone is a quoted name.
            Token::Word(word)
                if word.quote_style == Some('[')
                    && self.touches_previous()
                    && self.previous().nesting() <= 0
                    && !matches!(self.previous().token, Token::Period | Token::Comma) =>
            {
                let index = token_at(Token::make_word(word.value.trim(), None), token.bytes());
                self.skip(1) && self.write("[ $ ]", [vec![index]])
            }
            _ if token.is("APPROXIMATE") && *self.peek(2) == Token::LParen => self.skip(1),
            _ if self.ahead().starts_with_words(&["REMOVE", "DUPLICATES"]) => {
                self.skip(2)
                    && self.write("WHEN NOT MATCHED THEN INSERT ( #AllFields ) VALUES ( NULL )", [])
            }
            _ => false,
        }
    }
}
