//! The clauses that follow a recursive CTE, or its name. Each becomes a query over that CTE.

use sqlparser::tokenizer::Token;

use super::stream::{Place, Stream, fill};
use crate::syntax::token::{Tok, TokenExt, TokensExt};

impl Stream<'_> {
    /// PostgreSQL's `SEARCH DEPTH FIRST BY k SET a` and `CYCLE k SET a USING b`.
    pub fn search_or_cycle(&mut self) -> bool {
        let (ahead, here) = (self.ahead(), self.here);
        if self.level.place != Place::Ctes
            || *self.previous() != Token::RParen
            || !ahead[0].is("SEARCH CYCLE")
        {
            return false;
        }
        let (is_cycle, set) = (ahead[0].is("CYCLE"), ahead.scan(0, |at| ahead[at].is("SET")));
        let last = if is_cycle { ahead.scan(set, |at| ahead[at].is("USING")) + 1 } else { set + 1 };
        let Some(keys) = ahead.get(if is_cycle { 1 } else { 4 }..set) else { return false };
        let path = || fill("path_of ( $ )", [keys.to_vec()], here);
        let name = |at: usize| vec![ahead.at(at).clone()];
        let (items, condition) = match is_cycle {
            true => (
                fill(
                    ", $ IS NULL AS $ , $ AS $",
                    [path(), name(set + 1), path(), name(last)],
                    here,
                ),
                fill("WHERE $", [path()], here),
            ),
            false => (fill(", $ AS $", [path(), name(last)], here), Vec::new()),
        };
        self.skip(last + 1) && self.query_over_cte(Vec::new(), items, condition)
    }

    /// DuckDB's `t (k, a) USING KEY (k) AS (…)`, which keeps one row for each key.
    pub fn using_key(&mut self) -> bool {
        if self.level.place != Place::Ctes || !self.ahead().starts_with_words(&["USING", "KEY"]) {
            return false;
        }
        self.skip(2);
        let keys = self.take_inside();
        let ahead = self.ahead();
        let body = self.take(ahead.after_group(ahead.scan(0, |at| ahead[at] == Token::LParen)));
        let clause = fill("QUALIFY row_number ( ) OVER ( PARTITION BY $ ) = 1", [keys], self.here);
        self.query_over_cte(body, Vec::new(), clause)
    }

    /// `rest` is what has not been passed of the CTE.
    fn query_over_cte(&mut self, rest: Vec<Tok>, items: Vec<Tok>, clause: Vec<Tok>) -> bool {
        let (first, mut start) = (self.level.opener.map_or(0, |it| it + 1), 0);
        self.done.scan(first, |at| {
            start = if self.done[at] == Token::Comma || self.done[at].is("WITH RECURSIVE") {
                at + 1
            } else {
                start
            };
            false
        });
        let cte = self.done.split_off(start.max(first));
        let name = || Vec::from_iter(cte.first().cloned());
        // What is done is not rewritten again.
        self.write("$ AS ( WITH RECURSIVE", [name()]);
        self.pass(5);
        let query = fill("$ SELECT * $ FROM $ $ )", [rest, items, name(), clause], self.here);
        self.done.extend(cte);
        self.put_back(query)
    }
}
