//! Goes once through the documents that may match, and keeps the first few of each kind of match.

use std::ops::Range;

use fixedbitset::FixedBitSet;
use lineage_core::{Lineage, NodeKind, text};

use crate::index::Document;
use crate::request::Request;
use crate::texts::{TextId, Words};
use crate::words::{is_near, starts_near};
use crate::{Found, Hit, Index, Match, SearchError};

/// Whoever types so many words of a name without a slip means that name.
const WORDS_OF_A_SURE_NAME: usize = 3;

type Test = fn(&Search, u32, &Document) -> bool;

/// Best first.
const ATTEMPTS: [(Match, Test); 11] = [
    (Match::Exact, |it, at, own| it.is_long_name(at, own) && it.is_spelled_so(own)),
    (Match::Exact, |it, _, own| {
        [own.name, own.own_name].iter().any(|&name| it.joined(name) == it.whole)
    }),
    (Match::Exact, |it, at, own| it.is_long_name(at, own)),
    (Match::Name, |it, _, own| {
        it.words(own.name).whole == it.all
            || [own.name, own.own_name].iter().any(|&name| it.joined(name).starts_with(&it.whole))
    }),
    (Match::Prefix, |it, _, own| it.words(own.name).started == it.all),
    (Match::Qualified, |it, _, own| {
        it.is_spread(it.words(own.name).started, it.words(own.holder).started)
    }),
    (Match::Text, |it, _, own| {
        it.is_spread(
            it.words(own.name).started | it.prose[own.prose as usize].started,
            it.words(own.holder).started,
        )
    }),
    (Match::Typo, |it, _, own| {
        it.request.text.contains('.') && it.qualified(own).any(|name| is_near(&it.whole, &name))
    }),
    (Match::Typo, |it, _, own| {
        [own.name, own.own_name].iter().any(|&name| is_near(&it.whole, it.joined(name)))
    }),
    (Match::Typo, |it, _, own| it.words(own.name).resembled == it.all),
    (Match::Typo, |it, _, own| {
        let found = it.words(own.name).resembled | it.prose[own.prose as usize].resembled;
        it.is_spread(found, it.words(own.holder).resembled)
    }),
];

struct Search<'a> {
    index: &'a Index,
    lineage: &'a Lineage,
    request: &'a Request,
    /// The typed words as one, and as one bit each.
    whole: String,
    all: u16,
    /// These four have an entry for each text.
    names: Vec<Words>,
    prose: Vec<Words>,
    resembles_whole: Vec<bool>,
    /// It may be the model in `MODEL.COLUMN`.
    starts_whole: Vec<bool>,
    long_named: Vec<u32>,
}

impl<'a> Search<'a> {
    fn new(
        index: &'a Index,
        lineage: &'a Lineage,
        request: &'a Request,
    ) -> Result<Self, SearchError> {
        let (typed, whole) = (&request.words, request.words.concat());
        let (mut names, mut prose) = (index.names.judge(typed)?, index.prose.judge(typed)?);
        // A word that starts a word of some name is taken to be spelled right.
        let right = names.iter().fold(0, |all, it| all | it.started);
        for (at, word) in typed.iter().enumerate().filter(|(at, _)| right >> at & 1 == 0) {
            index.names.forgive(at, word, &mut names)?;
            index.prose.forgive(at, word, &mut prose)?;
        }
        let texts = || index.names.joined.iter();
        Ok(Self {
            index,
            lineage,
            request,
            all: ((1u32 << typed.len()) - 1) as u16,
            names,
            prose,
            resembles_whole: texts()
                .map(|it| it.starts_with(&whole) || is_near(&whole, it))
                .collect(),
            starts_whole: texts().map(|it| starts_near(&whole, it)).collect(),
            long_named: index.long_named(&whole),
            whole,
        })
    }

    fn words(&self, name: TextId) -> Words {
        self.names[name as usize]
    }

    fn joined(&self, name: TextId) -> &str {
        &self.index.names.joined[name as usize]
    }

    /// Every word is somewhere, and not all are only in a model's name, or it would bring each column.
    fn is_spread(&self, own: u16, in_holder: u16) -> bool {
        own != 0 && own | in_holder == self.all
    }

    /// A column's name after each name of its model that what was typed may start with.
    fn qualified(&self, own: &Document) -> impl Iterator<Item = String> {
        let is_column = own.place.column.is_some() && own.detail.is_none();
        let name = self.joined(own.name);
        let is_likely = move |it: &TextId| {
            is_column
                && self.starts_whole[*it as usize]
                && self.whole.len().abs_diff(self.joined(*it).len() + name.len())
                    <= size_of::<char>()
        };
        [own.holder, own.label]
            .into_iter()
            .filter(is_likely)
            .map(move |it| [self.joined(it), name].concat())
    }

    fn is_long_name(&self, at: u32, own: &Document) -> bool {
        self.long_named.binary_search(&at).is_ok() || self.qualified(own).any(|it| it == self.whole)
    }

    /// `raw.transfers` and `raw_transfers` have the same words.
    fn is_spelled_so(&self, Document { place, detail, .. }: &Document) -> bool {
        let column = place.column.map(|it| format!(".{}", self.lineage.column_path(it)));
        let name = self.lineage.node(place.node).info.label.clone() + &column.unwrap_or_default();
        detail.is_none() && name.contains('.') && text::eq_ignore_case(&name, &self.request.text)
    }

    /// The documents that have a text like any of what was typed, in order.
    fn candidates(&self) -> FixedBitSet {
        let Index { by_name, by_holder, by_prose, documents, .. } = self.index;
        let mut found = FixedBitSet::with_capacity(documents.len());
        let mut add = |lists: &[Vec<u32>], is_like: &dyn Fn(usize) -> bool| {
            let lists = lists.iter().enumerate().filter(|(text, _)| is_like(*text));
            lists.flat_map(|(_, it)| it).for_each(|&it| found.insert(it as usize));
        };
        add(by_name, &|it| self.names[it].resembled != 0 || self.resembles_whole[it]);
        add(by_holder, &|it| self.starts_whole[it]);
        add(by_prose, &|it| self.prose[it].resembled != 0);
        found.extend(self.long_named.iter().map(|&it| it as usize));
        found
    }

    /// The position of the first of these attempts that it passes. Many candidates fail the quick test.
    fn attempt(&self, at: u32, own: &Document, mut open: Range<usize>) -> Option<usize> {
        let resembled = self.words(own.name).resembled | self.prose[own.prose as usize].resembled;
        let may_match = self.is_spread(resembled, self.words(own.holder).resembled)
            || self.resembles_whole[own.name as usize]
            || self.resembles_whole[own.own_name as usize]
            || self.starts_whole[own.holder as usize]
            || self.starts_whole[own.label as usize]
            || self.long_named.binary_search(&at).is_ok();
        may_match.then(|| open.find(|&it| ATTEMPTS[it].1(self, at, own)))?
    }
}

/// Whether matches of this kind would only be noise after one of the `best` kind.
fn is_noise(next: Match, best: Match, words: usize) -> bool {
    match best {
        Match::Exact if words >= WORDS_OF_A_SURE_NAME => next > Match::Name,
        _ => best < Match::Text && next == Match::Typo,
    }
}

/// How many of the attempts may still add a hit.
fn still_open(found: &[Vec<&Document>], wanted: usize, words: usize) -> usize {
    let (mut count, mut best) = (0, None);
    let is_open = |(documents, (matched, _)): &(&Vec<&Document>, (Match, Test))| {
        let is_needed = best.is_none_or(|best| !is_noise(*matched, best, words));
        count += documents.len();
        best = best.or((count > 0).then_some(*matched));
        is_needed && count < wanted
    };
    found.iter().zip(ATTEMPTS).take_while(is_open).count()
}

impl Index {
    /// The graph must be the one that the index was built from.
    pub fn search(
        &self,
        lineage: &Lineage,
        text: &str,
        limit: usize,
    ) -> Result<Found, SearchError> {
        let (request, wanted) = (&Request::parse(text), limit.saturating_add(1));
        let mut hits = self.by_words(lineage, request, wanted)?;
        // "dashboards" lists them, after anything that has that name.
        let kind = request
            .text
            .to_lowercase()
            .strip_suffix('s')
            .and_then(|it| it.parse::<NodeKind>().ok());
        if request.text.is_empty() || kind.is_some() {
            let is_of_kind = |it: &Document| {
                it.place.column.is_none() && Some(lineage.node(it.place.node).info.kind) == kind
            };
            let is_new = |it: &Document| !hits.iter().any(|hit| std::ptr::eq(hit.0, it));
            let listed =
                self.documents.iter().filter(|it| kind.is_none() || (is_of_kind(it) && is_new(it)));
            let listed = listed.filter(|it| request.admits(self, lineage, it)).take(wanted);
            let listed = Vec::from_iter(listed.map(|it| (it, Match::Filter)));
            let place = hits.partition_point(|it| it.1 < Match::Text);
            hits.splice(place..place, listed);
        }
        let hit = |&(it, matched): &(&Document, Match)| Hit {
            place: it.place,
            detail: it.detail.map(|it| self.details[it as usize].clone()),
            matched,
            usage: it.usage,
        };
        Ok(Found {
            has_more: hits.len() > limit,
            hits: hits.iter().take(limit).map(hit).collect(),
            needs_logs: request.needs_logs(),
            notes: request.notes(),
        })
    }

    fn by_words(
        &self,
        lineage: &Lineage,
        request: &Request,
        wanted: usize,
    ) -> Result<Vec<(&Document, Match)>, SearchError> {
        if request.words.is_empty() {
            return Ok(Vec::new());
        }
        let (search, mut found) =
            (Search::new(self, lineage, request)?, ATTEMPTS.map(|_| Vec::new()));
        // Only a name with a dot can be spelled as the first attempt asks.
        let (words, mut open) =
            (request.words.len(), usize::from(!request.text.contains('.'))..ATTEMPTS.len());
        for at in search.candidates().ones() {
            let own = &self.documents[at];
            if request.admits(self, lineage, own)
                && let Some(attempt) = search.attempt(at as u32, own, open.clone())
            {
                found[attempt].push(own);
                open.end = still_open(&found, wanted, words);
                if open.is_empty() {
                    break;
                }
            }
        }
        let mut hits: Vec<(&Document, Match)> = Vec::new();
        for (documents, (matched, _)) in found.into_iter().zip(ATTEMPTS) {
            if hits.first().is_none_or(|&(_, best)| !is_noise(matched, best, words)) {
                hits.extend(documents.into_iter().map(|it| (it, matched)));
            }
        }
        Ok(hits)
    }
}
