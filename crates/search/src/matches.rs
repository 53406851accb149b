//! The kinds of match, as queries.

use std::collections::BTreeSet;
use std::ops::Bound;

use tantivy::Term;
use tantivy::query::{
    BooleanQuery, EmptyQuery, FuzzyTermQuery, InvertedIndexRangeQuery, Query, TermQuery,
};
use tantivy::schema::{Field, IndexRecordOption};

use crate::{Index, Match};

pub(crate) type Boxed = Box<dyn Query>;
type Attempt = (Match, fn(&Index, &[String]) -> Boxed);
type Finder = fn(&Index, Field, &str) -> Boxed;

/// In characters. A shorter word is one edit from too many others.
const SHORTEST_WITH_TYPO: usize = 4;
const LONGEST_WITH_TYPO: usize = 80;
const MOST_COMPLETIONS: usize = 12;

/// Best first.
pub(crate) const ATTEMPTS: [Attempt; 9] = [
    (Match::Exact, |it, words| term(it.fields.whole, &words.concat())),
    (Match::Exact, |it, words| term(it.fields.qualified, &words.concat())),
    (Match::Name, |it, words| {
        let has_each = all(words.iter().map(|word| term(it.fields.name, word)));
        any([has_each, it.prefix(it.fields.whole, &words.concat())])
    }),
    (Match::Prefix, |it, words| all(words.iter().map(|word| it.prefix(it.fields.name, word)))),
    (Match::Qualified, |it, words| it.spread(words, &[it.fields.name], Index::prefix)),
    (Match::Text, |it, words| it.spread(words, &[it.fields.name, it.fields.text], Index::prefix)),
    (Match::Typo, |it, words| near(it.fields.whole, &words.concat())),
    (Match::Typo, |it, words| all(words.iter().map(|word| it.loosely(it.fields.name, word)))),
    (Match::Typo, |it, words| it.spread(words, &[it.fields.name, it.fields.text], Index::loosely)),
];

pub(crate) fn term(field: Field, word: &str) -> Boxed {
    Box::new(TermQuery::new(Term::from_field_text(field, word), IndexRecordOption::Basic))
}

/// Within one insertion, deletion, change or swap.
fn near(field: Field, word: &str) -> Boxed {
    match (SHORTEST_WITH_TYPO..=LONGEST_WITH_TYPO).contains(&word.chars().count()) {
        true => Box::new(FuzzyTermQuery::new(Term::from_field_text(field, word), 1, true)),
        false => term(field, word),
    }
}

fn all(queries: impl IntoIterator<Item = Boxed>) -> Boxed {
    let queries: Vec<Boxed> = queries.into_iter().collect();
    match queries.iter().any(|it| it.is::<EmptyQuery>()) {
        true => Box::new(EmptyQuery),
        false => Box::new(BooleanQuery::intersection(queries)),
    }
}

pub(crate) fn any(queries: impl IntoIterator<Item = Boxed>) -> Boxed {
    let mut queries: Vec<Boxed> = queries.into_iter().filter(|it| !it.is::<EmptyQuery>()).collect();
    match queries.len() {
        0 | 1 => queries.pop().unwrap_or(Box::new(EmptyQuery)),
        _ => Box::new(BooleanQuery::union(queries)),
    }
}

impl Index {
    /// A range is read to its end before its first document is known, and a few terms are not.
    fn prefix(&self, field: Field, word: &str) -> Boxed {
        let end = format!("{word}{}", char::MAX);
        if let Some(words) = self.few_words_between(field, word, &end) {
            return any(words.iter().map(|it| term(field, it)));
        }
        let [start, end] = [word, &end].map(|it| Term::from_field_text(field, it));
        Box::new(InvertedIndexRangeQuery::new(Bound::Included(start), Bound::Excluded(end)))
    }

    fn few_words_between(&self, field: Field, start: &str, end: &str) -> Option<BTreeSet<String>> {
        let mut words = BTreeSet::new();
        for segment in self.searcher.segment_readers() {
            let inverted = segment.inverted_index(field).ok()?;
            let mut terms = inverted.terms().range().ge(start).lt(end).into_stream().ok()?;
            while terms.advance() && words.len() <= MOST_COMPLETIONS {
                words.insert(str::from_utf8(terms.key()).ok()?.to_owned());
            }
        }
        (words.len() <= MOST_COMPLETIONS).then_some(words)
    }

    /// A word that starts a word of some name is taken to be spelled right.
    fn loosely(&self, field: Field, word: &str) -> Boxed {
        let starting = self.prefix(field, word);
        let is_a_name = !self.prefix(self.fields.name, word).is::<EmptyQuery>();
        if is_a_name { starting } else { any([starting, near(field, word)]) }
    }

    /// Every word is somewhere, and not all are only in a model's name, or it would bring each column.
    fn spread(&self, words: &[String], own: &[Field], find: Finder) -> Boxed {
        let in_own = |word: &String| any(own.iter().map(|&field| find(self, field, word)));
        if let [only] = words {
            return in_own(only);
        }
        let anywhere =
            words.iter().map(|word| any([in_own(word), find(self, self.fields.holder, word)]));
        all(anywhere.chain([any(words.iter().map(in_own))]))
    }
}
