//! The standard's JSON functions, whose arguments are divided by keywords. These become commas,
//! or go.

use sqlparser::tokenizer::Token;

use super::stream::Stream;
use crate::syntax::token::{TokenExt, TokensExt};

const SQL_JSON: &str = "json_query json_value json_exists json_object json_array json_objectagg \
    json_arrayagg json_serialize";
/// What may follow ON, WITH, KEEP and the like in those functions, to the end of the argument.
const JSON_OPTIONS: &str = "ON EMPTY ERROR NULL ABSENT TRUE FALSE UNKNOWN ARRAY OBJECT WITH \
    WITHOUT CONDITIONAL UNCONDITIONAL WRAPPER KEEP OMIT QUOTES SCALAR STRING UNIQUE KEYS FORMAT \
    JSON ENCODING UTF8 UTF16 UTF32";

impl Stream<'_> {
    pub fn json_keyword(&mut self) -> bool {
        let token = self.peek(0);
        if (token.word().is_none() && *token != Token::Colon) || !self.is_in_call(SQL_JSON) {
            return false;
        }
        if !self.follows_value() {
            let is_noise = token.is("KEY") && self.starts_argument();
            let ahead = self.ahead();
            let value = ahead.scan(2, |at| ahead[at].is("VALUE") || ahead[at] == Token::Comma);
            return is_noise && ahead.at(value).is("VALUE") && self.skip(1);
        }
        let ahead = self.ahead();
        if *token == Token::Colon || token.is("VALUE PASSING DEFAULT") {
            self.replace(1, ",")
        } else if token.is("AS") {
            self.skip(2)
        } else if token.is("RETURNING") {
            self.skip(ahead.scan(2, |at| ahead[at].is(JSON_OPTIONS) || ahead[at].is("DEFAULT")))
        } else {
            token.is(JSON_OPTIONS) && self.skip(1)
        }
    }
}
