//! Functions whose arguments are divided by keywords. The keywords become commas, or go.

use lineage_core::Dialect;
use sqlparser::tokenizer::Token;

use super::{Place, Stream};
use crate::syntax::token::{TokenExt, TokensExt};

const SQL_JSON: &str = "json_query json_value json_exists json_object json_array json_objectagg \
    json_arrayagg json_serialize";
/// What may follow ON, WITH, KEEP and the like in those functions, to the end of the argument.
const JSON_OPTIONS: &str = "ON EMPTY ERROR NULL ABSENT TRUE FALSE UNKNOWN ARRAY OBJECT WITH \
    WITHOUT CONDITIONAL UNCONDITIONAL WRAPPER KEEP OMIT QUOTES SCALAR STRING UNIQUE KEYS FORMAT \
    JSON ENCODING UTF8 UTF16 UTF32";

impl Stream<'_> {
    pub(super) fn keyword_arguments(&mut self) -> bool {
        let is_candidate = self.peek(0).word().is_some() || *self.peek(0) == Token::Colon;
        if !is_candidate || !matches!(self.level.place, Place::Arguments | Place::QueryStart) {
            return false;
        }
        let (function, token) = (self.before_bracket(), self.peek(0));
        let starts = self.starts_argument();
        match self.dialect {
            Dialect::Postgres | Dialect::Trino if function.is(SQL_JSON) => self.json_keyword(),
            Dialect::Postgres if starts && function.is("xmlelement xmlpi") && token.is("NAME") => {
                self.skip(2) && self.write("NULL", [])
            }
            Dialect::Postgres if starts && function.is("xmlserialize") => {
                token.is("CONTENT DOCUMENT") && self.skip(1)
            }
            Dialect::Snowflake if function.is("date_part") && token.is("FROM") => {
                self.skip(1) && self.write(",", [])
            }
            Dialect::Redshift if function.is("object_transform") && token.is("KEEP SET") => {
                self.skip(1) && self.write(",", [])
            }
            // The format of a cast may be a column.
            Dialect::BigQuery if function.is("CAST SAFE_CAST") && token.is("FORMAT") => {
                self.done.back(2).is("AS") && self.skip(1) && self.write(") || (", [])
            }
            // `avg(sum(x) GROUP BY k)`: the key steers the result.
            Dialect::BigQuery if !starts && token.is_keyword("GROUP") => {
                self.skip(1) && self.write("ORDER", [])
            }
            _ => false,
        }
    }

    fn json_keyword(&mut self) -> bool {
        let (token, previous) = (self.peek(0), self.previous());
        let ends_value = previous.nesting() < 0
            || previous.is_string()
            || matches!(previous.token, Token::Number(..))
            || (previous.ident().is_some() && !previous.is_keyword(OPERATORS));
        if !ends_value {
            let is_noise = token.is("KEY") && self.starts_argument();
            let ahead = self.ahead();
            let value = ahead.scan(2, |at| ahead[at].is("VALUE") || ahead[at] == Token::Comma);
            return is_noise && ahead.at(value).is("VALUE") && self.skip(1);
        }
        let ahead = self.ahead();
        if *token == Token::Colon || token.is("VALUE PASSING DEFAULT") {
            self.skip(1) && self.write(",", [])
        } else if token.is("AS") {
            self.skip(2)
        } else if token.is("RETURNING") {
            self.skip(ahead.scan(2, |at| ahead[at].is(JSON_OPTIONS) || ahead[at].is("DEFAULT")))
        } else {
            token.is(JSON_OPTIONS) && self.skip(1)
        }
    }
}

/// Words after which a value follows.
const OPERATORS: &str = "AND OR NOT IS IN LIKE BETWEEN CASE WHEN THEN ELSE DISTINCT FROM BY";
