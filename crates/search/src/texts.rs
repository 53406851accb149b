//! The distinct texts of a graph, and a tantivy index of their words.
//!
//! A million columns have far fewer names, so a search judges each text once and documents only
//! look the result up.

use std::borrow::Cow;
use std::ops::Bound;
use std::path::PathBuf;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize, Serializer};
use tantivy::directory::{Directory, RamDirectory};
use tantivy::query::{EnableScoring, FuzzyTermQuery, InvertedIndexRangeQuery, Query, TermQuery};
use tantivy::schema::{Field, IndexRecordOption, Schema, TextFieldIndexing, TextOptions};
use tantivy::{IndexSettings, ReloadPolicy, Searcher, TantivyDocument, TantivyError, Term};

use crate::SearchError;
use crate::words::{may_be_mistyped, spaced};

/// It is also the text's document in the one segment of the index.
pub(crate) type TextId = u32;

const WRITER_MEMORY: usize = 16 << 20;
const WORDS: Field = Field::from_field_id(0);

#[derive(Default)]
pub(crate) struct TextsBuilder<'a> {
    numbers: FxHashMap<Cow<'a, str>, TextId>,
    spaced: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Texts {
    /// The words of each text as one.
    pub joined: Vec<String>,
    words: WordIndex,
}

/// It is serialized as its files.
#[derive(Deserialize)]
#[serde(try_from = "Files")]
struct WordIndex {
    files: Files,
    searcher: Searcher,
}

type Files = Vec<(PathBuf, Vec<u8>)>;

impl Serialize for WordIndex {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.files.serialize(serializer)
    }
}

impl TryFrom<Files> for WordIndex {
    type Error = TantivyError;

    fn try_from(files: Files) -> Result<Self, TantivyError> {
        let directory = RamDirectory::create();
        files.iter().try_for_each(|(path, content)| directory.atomic_write(path, content))?;
        let reader = tantivy::Index::open(directory)?.reader_builder();
        Ok(Self {
            files,
            searcher: reader.reload_policy(ReloadPolicy::Manual).try_into()?.searcher(),
        })
    }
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
            self.spaced.push(spaced(text));
            self.spaced.len() as TextId - 1
        })
    }

    pub fn finish(mut self) -> Result<Texts, SearchError> {
        let indexing = TextFieldIndexing::default()
            .set_tokenizer("whitespace")
            .set_fieldnorms(false)
            .set_index_option(IndexRecordOption::Basic);
        let mut schema = Schema::builder();
        schema.add_text_field("words", TextOptions::default().set_indexing_options(indexing));
        let settings =
            IndexSettings { docstore_compress_dedicated_thread: false, ..IndexSettings::default() };
        let index = tantivy::Index::builder().schema(schema.build()).settings(settings);
        let directory = RamDirectory::create();
        let mut writer = index.single_segment_index_writer(directory.clone(), WRITER_MEMORY)?;
        for words in &mut self.spaced {
            let mut document = TantivyDocument::with_capacity(words.len() + 8);
            document.add_text(WORDS, &words);
            writer.add_document(document)?;
            words.retain(|it| it != ' ');
        }
        let paths = writer.finalize()?.directory().list_managed_files().into_iter();
        let file = |path: PathBuf| directory.atomic_read(&path).map(|content| (path, content));
        let files: Files = paths.map(file).collect::<Result<_, _>>().map_err(TantivyError::from)?;
        Ok(Texts { joined: self.spaced, words: files.try_into()? })
    }
}

impl Texts {
    fn each(&self, query: &dyn Query, mut found: impl FnMut(usize)) -> Result<(), SearchError> {
        let weight = query.weight(EnableScoring::disabled_from_searcher(&self.words.searcher))?;
        for segment in self.words.searcher.segment_readers() {
            weight.for_each_no_score(segment, &mut |texts| {
                texts.iter().for_each(|&text| found(text as usize));
            })?;
        }
        Ok(())
    }

    /// For each text, which of the typed words it has. This forgives no typo.
    pub fn judge(&self, typed: &[String]) -> Result<Vec<Words>, SearchError> {
        let mut found = vec![Words::default(); self.joined.len()];
        for (at, word) in typed.iter().enumerate() {
            let [own, end] = [word, &format!("{word}{}", char::MAX)];
            let [own, end] = [own, end].map(|it| Term::from_field_text(WORDS, it));
            let whole = TermQuery::new(own.clone(), IndexRecordOption::Basic);
            self.each(&whole, |text| found[text].whole |= 1 << at)?;
            let started = InvertedIndexRangeQuery::new(Bound::Included(own), Bound::Excluded(end));
            self.each(&started, |text| {
                found[text].started |= 1 << at;
                found[text].resembled |= 1 << at;
            })?;
        }
        Ok(found)
    }

    /// Adds the texts that have a word within one edit of the typed word at this position.
    pub fn forgive(&self, at: usize, word: &str, found: &mut [Words]) -> Result<(), SearchError> {
        if may_be_mistyped(word) {
            let near = FuzzyTermQuery::new(Term::from_field_text(WORDS, word), 1, true);
            self.each(&near, |text| found[text].resembled |= 1 << at)?;
        }
        Ok(())
    }
}
