//! Pipe operators that the parser lacks.

use sqlparser::tokenizer::Token;

use super::stream::{Place, Stream, fill};
use crate::syntax::token::{PIPE, TokenExt, TokensExt};

impl Stream<'_> {
    pub fn pipe(&mut self) -> bool {
        let ahead = self.ahead();
        if ahead[0] == Token::Comma {
            let is_last = matches!(ahead.at(1).token, PIPE | Token::EOF | Token::RParen);
            return is_last && self.level.place != Place::Arguments && self.skip(1);
        }
        if ahead.starts_with_words(&["GROUP", "AND", "ORDER"]) {
            return self.pass(1) && self.skip(2);
        }
        if ahead[0] == Token::LParen
            && self.level.place == Place::QueryStart
            && ahead.at(1).is_keyword("SELECT WITH FROM")
        {
            // `(SELECT …) AS t |> …`
            let end = ahead.after_group(0);
            let alias = end + usize::from(ahead.at(end).is("AS"));
            return ahead.at(alias).ident().is_some()
                && *ahead.at(alias + 1) == PIPE
                && self.write("FROM", [])
                && self.pass(1);
        }
        if ahead[0] != PIPE {
            return false;
        }
        let operator = ahead.rest(1);
        if operator.at(0).is("DISTINCT") {
            self.replace(2, "|> CALL #Distinct ( )")
        } else if operator.at(0).is("WINDOW") {
            self.replace(2, "|> EXTEND")
        } else if operator.at(0).is("MATCH_RECOGNIZE") {
            let input = self.done.split_off(self.level.opener.map_or(0, |it| it + 1));
            self.done.extend(fill(
                "SELECT * FROM #Derived ( ( SELECT * FROM ( $ ) ) )",
                [input],
                self.here,
            ));
            self.skip(1) && self.pass(1)
        } else if operator.at(0).is("WITH") {
            let length = ahead.scan(1, |position| ahead[position] == PIPE) - 1;
            self.skip(1);
            let ctes = self.take(length);
            self.write("|> CALL #With ( ( $ SELECT NULL ) )", [ctes])
        } else if operator.at(0).is("SELECT") {
            self.pass(2) && self.select_modifiers()
        } else {
            false
        }
    }

    /// DISTINCT, AS STRUCT and AS VALUE become the first items of the list.
    fn select_modifiers(&mut self) -> bool {
        let distinct = if self.peek(0).is("DISTINCT") { "#Distinct ," } else { "" };
        self.skip(usize::from(self.peek(0).is("DISTINCT ALL")));
        let shape = match self.ahead() {
            ahead if ahead.starts_with_words(&["AS", "STRUCT"]) => "#AsStruct ,",
            ahead if ahead.starts_with_words(&["AS", "VALUE"]) => "#AsValue ,",
            _ => "",
        };
        self.skip(if shape.is_empty() { 0 } else { 2 });
        self.write(&format!("{distinct} {shape}"), [])
    }
}
