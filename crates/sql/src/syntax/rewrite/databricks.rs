use sqlparser::tokenizer::Token;

use super::{Place, Stream, ends_expression, fill};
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
        let is_suffix = |text: &str| {
            ["l", "s", "y", "d", "f", "bd"].iter().any(|own| text.eq_ignore_ascii_case(own))
        };
        let is_typed_number =
            |word: &str| {
                word.starts_with(|first: char| first.is_ascii_digit() || first == '.')
                    && is_suffix(word.trim_start_matches(|letter: char| {
                        letter.is_ascii_digit() || letter == '.'
                    }))
            };
        let follows_number =
            matches!(self.previous().token, Token::Number(..)) && self.touches_previous();
        match (&token.token, token.word()) {
            (_, Some(word)) if is_typed_number(word) && *self.previous() != Token::Period => {
                let number = token_at(Token::Number(word.into(), false), token.bytes());
                return self.skip(1) && self.put_back(vec![number]);
            }
            (_, Some(word)) if follows_number && is_suffix(word) => return self.skip(1),
            // A raw string.
            (_, Some("r" | "R")) if next.is_string() && token.bytes().end == next.bytes().start => {
                return self.skip(1);
            }
            _ if token.is_keyword("DIV")
                && !self.starts_argument()
                && next.nesting() >= 0
                && !self.previous().is_keyword("SELECT AS BY")
                && *self.previous() != Token::Comma =>
            {
                return self.skip(1) && self.write("%", []);
            }
            (Token::ExclamationMark, _) if next.is("IN LIKE BETWEEN") => {
                return self.skip(1) && self.write("NOT", []);
            }
            _ if token.is_keyword("VALUES") && self.level.place == Place::QueryStart => {
                return self.write("SELECT * FROM", []);
            }
            _ if token.is_keyword("VALUES")
                && *next != Token::LParen
                && !self.previous().is("DEFAULT")
                && !next.is("ROW") =>
            {
                return self.bare_values();
            }
            _ if token.is("AS") && *next == Token::LParen && self.level.place == Place::From => {
                return self.pass(1) && self.write("generated", []);
            }
            // `x?::int`, and `t@v3`.
            (Token::Placeholder(mark), _)
                if mark == "?" && *next == Token::DoubleColon && self.touches_previous() =>
            {
                return self.skip(1);
            }
            (Token::AtSign, _) if self.level.place == Place::From && self.touches_previous() => {
                return self.skip(2);
            }
            _ => {}
        }
        // The later parts of INTERVAL 1 DAY 2 HOURS.
        if (token.is_string() || matches!(token.token, Token::Number(..)))
            && self.previous().is(UNITS)
            && next.is(UNITS)
        {
            return self.skip(2);
        }
        self.excepted_field()
    }

    /// `VALUES 1, 2` has one column.
    fn bare_values(&mut self) -> bool {
        self.pass(1);
        let ahead = self.ahead();
        let ends = |at: usize| {
            ahead[at] != Token::Comma && (ends_expression(ahead, at) || ahead[at].is("AS"))
        };
        let list = self.take(ahead.scan(0, ends));
        let mut rows: Vec<_> = list
            .split_list()
            .into_iter()
            .flat_map(|row| fill("( $ ) ,", [row.to_vec()], self.here))
            .collect();
        rows.pop();
        self.put_back(rows)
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
