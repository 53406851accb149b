//! MATCH_RECOGNIZE, and the patterns of Trino's windows.

use sqlparser::tokenizer::Token;

use super::stream::{Stream, fill, joined};
use crate::syntax::token::{Tok, TokenExt, TokensExt};

const CLAUSES: &str = "MEASURES ROWS AFTER INITIAL SEEK PATTERN SUBSET DEFINE";

impl Stream<'_> {
    /// The parser takes MATCH_RECOGNIZE only after a table or a function.
    pub fn match_recognize_on_subquery(&mut self) -> bool {
        let alias = self.done.iter().rev().take(3).position(|token| *token == Token::RParen);
        let close = alias.map(|alias| self.done.len() - 1 - alias);
        let open = close.and_then(|close| self.done.opener_of(close));
        if let (Some(open), Some(close)) = (open, close)
            && self.done.at(open + 1).is_keyword("SELECT WITH FROM")
            && !self.done.rest(close).iter().any(|token| token.is_keyword("FROM JOIN"))
        {
            let alias = self.done.split_off(close + 1);
            let subquery = self.done.split_off(open);
            self.done.extend(fill("#Derived ( $ ) $", [subquery, alias], self.here));
        }
        self.pass(1)
    }

    /// Only the symbols of a pattern bear on lineage.
    pub fn row_pattern(&mut self) -> bool {
        self.pass(1);
        let symbols =
            self.take_inside().into_iter().filter(|it| it.ident().is_some() && !it.is("PERMUTE"));
        self.write("( $ )", [symbols.collect()])
    }

    /// A window's measures and definitions steer it as its keys do, and `m OVER w` is a measure.
    pub fn window_pattern(&mut self) -> bool {
        let (ahead, here) = (self.ahead(), self.here);
        if ahead.at(1).is("OVER")
            && let Some(name) = ahead[0].ident().filter(|_| !ahead[0].is("NULLS"))
        {
            let windows = (2..ahead.len())
                .filter(|&at| ahead[at] == Token::LParen && ahead[at - 1].is("AS OVER"));
            let mut measures = windows.flat_map(|at| items(ahead.inside(at), "MEASURES"));
            let Some(mut measure) = measures.find(|it| it.back(1).is(&name.value)) else {
                return false;
            };
            measure.truncate(measure.len().saturating_sub(2));
            return self.skip(1) && self.write("first_value ( $ )", [measure]);
        }
        if ahead[0] != Token::LParen
            || !self.previous().is("AS OVER")
            || ahead.at(1).is_keyword("SELECT WITH VALUES")
        {
            return false;
        }
        let inside = ahead.inside(0);
        let definitions = items(inside, "DEFINE");
        if definitions.is_empty() || clause(inside, "PATTERN").is_empty() {
            return false;
        }
        let measures = items(inside, "MEASURES")
            .into_iter()
            .map(|it| it[..it.len().saturating_sub(2)].to_vec());
        let keys = joined(measures.chain(definitions.iter().map(|it| it.rest(2).to_vec())));
        let own = &inside[..inside.scan(0, |at| inside[at].is(CLAUSES))];
        let window = match own.at(0).is("PARTITION") {
            true => fill("( PARTITION BY $ , $ )", [keys, own.rest(2).to_vec()], here),
            false => fill("( PARTITION BY $ $ )", [keys, own.to_vec()], here),
        };
        self.take_inside();
        self.put_back(window)
    }
}

fn clause<'a>(window: &'a [Tok], word: &str) -> &'a [Tok] {
    let start = window.scan(0, |at| window[at].is(word)) + 1;
    window.get(start..window.scan(start, |at| window[at].is(CLAUSES))).unwrap_or_default()
}

/// The items of a clause, without the symbols that qualify their columns.
fn items(window: &[Tok], word: &str) -> Vec<Vec<Tok>> {
    let symbols =
        || clause(window, "PATTERN").iter().chain(clause(window, "SUBSET")).filter_map(Tok::word);
    let plain = |item: &[Tok]| {
        let qualifies =
            |at: usize| *item.at(at + 1) == Token::Period && symbols().any(|it| item[at].is(it));
        let kept = (0..item.len()).filter(|&at| !(qualifies(at) || (at > 0 && qualifies(at - 1))));
        kept.map(|at| item[at].clone()).collect()
    };
    clause(window, word).split_list().into_iter().map(plain).collect()
}
