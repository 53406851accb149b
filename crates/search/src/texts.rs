//! The distinct texts of a graph, and which of them have each word.
//!
//! A million columns have far fewer names, so a search judges each text once and documents only
//! look the result up.

use std::borrow::Cow;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::words::{is_near, spaced};

pub(crate) type TextId = u32;

#[derive(Default)]
pub(crate) struct TextsBuilder<'a> {
    numbers: FxHashMap<Cow<'a, str>, TextId>,
    joined: Vec<String>,
    words: FxHashMap<String, Vec<TextId>>,
}

pub(crate) struct Texts {
    /// The words of each text as one.
    pub joined: Vec<String>,
    words: BTreeMap<String, Vec<TextId>>,
}

/// Each has one bit for each word that was typed.
#[derive(Clone, Copy, Default)]
pub(crate) struct Words {
    pub whole: u16,
    pub started: u16,
    /// It is started or, if it was mistyped, within one edit.
    pub resembled: u16,
}

impl<'a> TextsBuilder<'a> {
    pub fn add(&mut self, text: impl Into<Cow<'a, str>>) -> TextId {
        *self.numbers.entry(text.into()).or_insert_with_key(|text| {
            let (number, words) = (self.joined.len() as TextId, spaced(text));
            for word in words.split_whitespace() {
                match self.words.get_mut(word) {
                    Some(known) => known.push(number),
                    None => drop(self.words.insert(word.into(), vec![number])),
                }
            }
            self.joined.push(words.replace(' ', ""));
            number
        })
    }

    pub fn finish(self) -> Texts {
        Texts { joined: self.joined, words: self.words.into_iter().collect() }
    }
}

impl Texts {
    fn starting<'a>(
        &'a self,
        start: &'a str,
    ) -> impl Iterator<Item = (&'a String, &'a Vec<TextId>)> {
        self.words.range(start.to_owned()..).take_while(move |(word, _)| word.starts_with(start))
    }

    pub fn has_word_starting(&self, start: &str) -> bool {
        self.starting(start).next().is_some()
    }

    /// For each text, which of the typed words it has. Each word says whether it is mistyped.
    pub fn judge(&self, typed: &[(&str, bool)]) -> Vec<Words> {
        let mut found = vec![Words::default(); self.joined.len()];
        for (at, &(own, is_mistyped)) in typed.iter().enumerate() {
            for (word, texts) in self.starting(own) {
                for &text in texts {
                    let words = &mut found[text as usize];
                    words.whole |= u16::from(word == own) << at;
                    words.started |= 1 << at;
                    words.resembled |= 1 << at;
                }
            }
            let alike =
                self.words.iter().take_while(|_| is_mistyped).filter(|it| is_near(own, it.0));
            alike.flat_map(|it| it.1).for_each(|&text| found[text as usize].resembled |= 1 << at);
        }
        found
    }
}
