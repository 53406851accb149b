use sqlparser::tokenizer::Token;

use super::Stream;
use crate::syntax::marker::MARK;
use crate::syntax::token::{TokenExt, TokensExt, token_at};

const UNITS: &str = "YEAR YEARS MONTH MONTHS WEEK WEEKS DAY DAYS HOUR HOURS MINUTE MINUTES \
    SECOND SECONDS MILLISECOND MILLISECONDS MICROSECOND MICROSECONDS";

impl Stream<'_> {
    pub(super) fn databricks(&mut self) -> bool {
        let (token, next) = (self.peek(0), self.peek(1));
        if token.is("STREAM") && self.starts_table() {
            if *next == Token::LParen {
                self.skip(1);
                let table = self.take_inside();
                return self.put_back(table);
            }
            return next.ident().is_some() && !next.is_keyword(AFTER_TABLE) && self.skip(1);
        }
        // The later parts of INTERVAL 1 DAY 2 HOURS.
        if matches!(token.token, Token::Number(..)) && self.previous().is(UNITS) && next.is(UNITS) {
            return self.skip(2);
        }
        self.excepted_field()
    }

    /// `* EXCEPT (s.a)`
    fn excepted_field(&mut self) -> bool {
        let in_list = self.before_bracket().is("EXCEPT") && self.starts_argument();
        let end = if in_list { self.ahead().after_path(0) } else { 0 };
        if end < 2 {
            return false;
        }
        let path = self.take(end);
        let parts: Vec<String> = path.iter().filter_map(|part| Some(part.ident()?.value)).collect();
        let name = Token::make_word(&parts.join(MARK.encode_utf8(&mut [0; 4])), Some('`'));
        self.put_back(vec![token_at(name, path.bytes())])
    }
}

/// Words after which `stream` was a table's own name.
const AFTER_TABLE: &str =
    "AS WHERE JOIN LEFT RIGHT FULL INNER CROSS GROUP ORDER LIMIT UNION ON USING LATERAL";
