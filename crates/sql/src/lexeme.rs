//! SQL as a list of words and signs, for those who edit its text.

use lineage_core::{Dialect, Span};
use sqlparser::tokenizer::Token;

use crate::Name;
use crate::rules::stored_name;
use crate::syntax::{byte_span, tokens};

#[derive(Clone, Debug)]
pub struct Lexeme {
    pub span: Span,
    /// What the warehouse would store, if it is a name or a keyword.
    pub name: Option<Name>,
}

/// Without white space and comments, and as far as the text can be read.
pub fn lexemes(sql: &str, dialect: Dialect) -> Vec<Lexeme> {
    let name = |token: &Token| match token {
        Token::Word(word) => {
            Some(Name::new(&stored_name(dialect, &word.value, word.quote_style.is_some())))
        }
        _ => None,
    };
    let tokens = tokens(sql, dialect);
    tokens.iter().map(|it| Lexeme { span: byte_span(it.span), name: name(&it.token) }).collect()
}
