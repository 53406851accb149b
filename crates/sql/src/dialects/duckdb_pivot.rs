//! DuckDB's PIVOT and UNPIVOT, which are statements too and allow more than the standard.
//!
//! The parts of a PIVOT travel through the parser as select lists inside marked aggregates.
//! [`crate::syntax::PivotSpec`] takes them out again.

use sqlparser::tokenizer::Token;

use super::prelude::*;
use crate::syntax::Marker;

impl Stream<'_> {
    pub fn duckdb_pivot(&mut self) -> bool {
        let is_statement = matches!(self.level.place, Place::QueryStart | Place::Ctes);
        match (self.peek(0).is("PIVOT"), is_statement) {
            (true, true) => self.pivot_statement(),
            (true, false) if *self.peek(1) == Token::LParen => self.pivot_clause(),
            (false, true) => self.unpivot_statement(),
            _ => false,
        }
    }

    /// Takes tokens up to one of these keywords, or to the end of the statement.
    fn take_until(&mut self, keywords: &str) -> Vec<Tok> {
        let ahead = self.ahead();
        let ends = |at: usize| ahead[at].is_keyword("ORDER LIMIT UNION INTERSECT EXCEPT");
        self.take(ahead.scan(0, |at| ends(at) || ahead[at].is_keyword(keywords)))
    }

    /// Takes the clause that starts with these words, if it is next.
    fn take_clause(&mut self, words: &[&str], until: &str) -> Vec<Tok> {
        if !self.ahead().starts_with_words(words) {
            return Vec::new();
        }
        self.skip(words.len());
        self.take_until(until)
    }

    /// `PIVOT t ON a IN (1, 2), b USING sum(x) GROUP BY g`
    fn pivot_statement(&mut self) -> bool {
        self.skip(1);
        let table = self.take_until("ON USING GROUP");
        let keys = self.take_clause(&["ON"], "USING GROUP");
        let aggregates = self.take_clause(&["USING"], "GROUP");
        let group = self.take_clause(&["GROUP", "BY"], "");
        let pivot = self.encode_pivot(aggregates, keys.split_list(), group);
        self.write("SELECT * FROM $ $", [table, pivot])
    }

    /// `t PIVOT (sum(x) FOR a IN (1, 2) b IN (3) GROUP BY g)`
    fn pivot_clause(&mut self) -> bool {
        let inside = self.ahead().inside(1);
        let for_at = inside.scan(0, |at| inside[at].is_keyword("FOR"));
        let is_encoded = inside.at(0).ident().as_ref().and_then(Marker::from_ident).is_some();
        if is_encoded || !inside.at(for_at).is("FOR") {
            return false;
        }
        let group_at = inside.scan(for_at, |at| inside[at].is_keyword("GROUP"));
        let (mut keys, mut start) = (Vec::new(), for_at + 1);
        while start < group_at {
            let values = inside.scan(start, |at| inside[at].is_keyword("IN")) + 1;
            let end = inside.after_group(values).min(group_at);
            keys.push(&inside[start..end]);
            start = end;
        }
        let group = inside.rest(group_at + 2).to_vec();
        let pivot = self.encode_pivot(inside[..for_at].to_vec(), keys, group);
        self.skip(1);
        self.take_inside();
        self.put_back(pivot)
    }

    fn encode_pivot(&self, aggregates: Vec<Tok>, keys: Vec<&[Tok]>, group: Vec<Tok>) -> Vec<Tok> {
        let list = |items: Vec<Tok>| match items.is_empty() {
            true => items,
            false => fill("( SELECT $ )", [items], self.here),
        };
        let mut parts = fill("#PivotUsing ( $ )", [list(aggregates)], self.here);
        for key in keys {
            let in_at = key.scan(0, |at| key[at].is_keyword("IN"));
            let values = key.inside(in_at + 1);
            let values = match values.at(0).is_keyword("SELECT WITH FROM") || values.is_empty() {
                true => Vec::new(),
                false => fill(", $", [list(values.to_vec())], self.here),
            };
            let key = list(key[..in_at].to_vec());
            parts.extend(fill(", #PivotOn ( $ $ )", [key, values], self.here));
        }
        parts.extend(fill(", #PivotGroup ( $ )", [list(group)], self.here));
        fill("PIVOT ( $ FOR NULL IN ( NULL ) )", [parts], self.here)
    }

    /// `UNPIVOT t ON a, b INTO NAME n VALUE v`
    fn unpivot_statement(&mut self) -> bool {
        self.skip(1);
        let table = self.take_until("ON");
        let columns = self.take_clause(&["ON"], "INTO");
        let (mut name, mut values) = (fill("name", [], self.here), fill("value", [], self.here));
        if self.ahead().starts_with_words(&["INTO", "NAME"]) {
            self.skip(2);
            name = self.take(1);
            self.skip(1);
            values = self.take_until("");
        }
        let parts = [table, values, name, columns];
        self.write("SELECT * FROM $ UNPIVOT ( ( $ ) FOR $ IN ( $ ) )", parts)
    }
}
