//! Types. The parser knows each spelling in only some dialects and places, and reads
//! `ARRAY<INT64>[1]` as comparisons, so each becomes one word that we read ourselves.

use sqlparser::tokenizer::Token;

use super::stream::Stream;
use crate::syntax::marker::MARK;
use crate::syntax::token::{Tok, TokenExt, TokensExt, token_at};

impl Stream<'_> {
    /// Whatever follows AS in a cast, up to any FORMAT.
    pub fn cast_type(&mut self) -> bool {
        // A typed literal has become a cast already.
        if !self.is_in_call("CAST TRY_CAST SAFE_CAST")
            || self.peek(1).word().is_some_and(|word| word.starts_with(MARK))
            || self.peek(1).ident().is_none()
        {
            return false;
        }
        let ahead = self.ahead();
        let is_composite = *ahead.at(2) == Token::Lt;
        let length = ahead
            .scan(2, |at| !is_composite && (ahead[at].is("FORMAT") || ahead[at] == Token::Comma))
            - 1;
        self.pass(1);
        let word = self.take_as_word(length);
        self.put_back(word)
    }

    pub fn take_as_word(&mut self, length: usize) -> Vec<Tok> {
        let tokens = self.take(length);
        let text = format!("{MARK}{}", tokens_text(&tokens, self.sql));
        vec![token_at(Token::make_word(&text, None), tokens.bytes())]
    }

    /// With `is_literal`, the type may also come before a value, as in `ARRAY<INT64>[1]`.
    pub fn composite_type(&mut self, is_literal: bool) -> bool {
        let in_cast = *self.previous() == Token::DoubleColon;
        let length = match self.peek(1).token {
            Token::LParen if in_cast => Some(self.ahead().after_group(1)),
            Token::Neq if in_cast || is_literal => Some(2),
            Token::Lt if in_cast || is_literal => angle_bracketed_length(self.ahead()),
            // The parser wants at least one field.
            Token::LParen if self.peek(0).is("STRUCT") && *self.peek(2) == Token::RParen => {
                return self.replace(3, "NULL");
            }
            _ => None,
        };
        let Some(length) = length else { return false };
        let is_struct = self.peek(0).is("STRUCT");
        let word = self.take_as_word(length);
        if in_cast {
            return self.put_back(word);
        }
        let template = match self.peek(0).token {
            Token::LParen if is_struct => "CAST ( STRUCT $ AS $ )",
            Token::LBracket => "CAST ( $ AS $ )",
            Token::LParen => "CAST ( ARRAY $ AS $ )",
            _ if self.peek(0).is_string() => return true,
            _ => return self.put_back(word),
        };
        let value = self.take(self.ahead().after_group(0));
        self.write(template, [value, word])
    }
}

/// The tokens as they were written, less any comments between them.
pub(crate) fn tokens_text(tokens: &[Tok], sql: &str) -> String {
    let mut text = String::new();
    for (position, token) in tokens.iter().enumerate() {
        if position > 0 && tokens[position - 1].bytes().end < token.bytes().start {
            text.push(' ');
        }
        text.push_str(token.bytes().of(sql));
    }
    text
}

fn angle_bracketed_length(tokens: &[Tok]) -> Option<usize> {
    let mut depth = 0;
    let last = tokens.scan(1, |position| {
        depth += tokens[position].angle_nesting();
        depth <= 0
    });
    (depth == 0).then_some(last + 1)
}
