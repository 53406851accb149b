//! Tries each kind of match in turn, and takes the best documents of each.

use rustc_hash::FxHashSet;
use tantivy::query::{AllQuery, BooleanQuery, EnableScoring, Occur, Query};
use tantivy::{DocSet, TERMINATED};

use crate::matches::{ATTEMPTS, Boxed, any, term};
use crate::request::{Filter, Request};
use crate::{Found, Hit, Index, Match, SearchError};

/// Whoever types so many words of a name without a slip means that name.
const WORDS_OF_A_SURE_NAME: usize = 3;

/// Whether matches of this kind would only be noise after these.
fn is_settled(hits: &[Hit], next: Match, words: usize) -> bool {
    match hits.first().map(|it| it.matched) {
        Some(Match::Exact) if words >= WORDS_OF_A_SURE_NAME => next > Match::Name,
        Some(best) => best < Match::Text && next == Match::Typo,
        None => false,
    }
}

impl Index {
    pub fn search(&self, text: &str, limit: usize) -> Result<Found, SearchError> {
        let request = Request::parse(text);
        let mut found =
            Found { notes: request.notes(), needs_logs: request.needs_logs(), ..Found::default() };
        let wanted = limit.saturating_add(1);
        if !request.has_text {
            self.take(&request, Match::Filter, Box::new(AllQuery), wanted, &mut found.hits)?;
        }
        for (matched, query) in ATTEMPTS.into_iter().filter(|_| !request.words.is_empty()) {
            if found.hits.len() >= wanted || is_settled(&found.hits, matched, request.words.len()) {
                break;
            }
            self.take(&request, matched, query(self, &request.words), wanted, &mut found.hits)?;
        }
        found.has_more = found.hits.len() > limit;
        found.hits.truncate(limit);
        Ok(found)
    }

    /// Adds the best that match and are not among the hits yet, until there are `wanted`.
    fn take(
        &self,
        request: &Request,
        matched: Match,
        query: Boxed,
        wanted: usize,
        hits: &mut Vec<Hit>,
    ) -> Result<(), SearchError> {
        let weight = self
            .filtered(request, query)
            .weight(EnableScoring::disabled_from_searcher(&self.searcher))?;
        let known: FxHashSet<_> = hits.iter().map(|it| (it.place, it.detail.clone())).collect();
        let (mut best, room) = (Vec::new(), wanted - hits.len());
        for (number, segment) in self.searcher.segment_readers().iter().enumerate() {
            let mut scorer = weight.scorer(segment, 1.0)?;
            let documents = std::iter::successors(Some(scorer.doc()), |&it| {
                (it != TERMINATED).then(|| scorer.advance())
            });
            let documents = documents
                .take_while(|&it| it != TERMINATED)
                .map(|it| self.document(number, it, matched));
            best.extend(
                documents
                    .filter(|(_, it)| !known.contains(&(it.place, it.detail.clone())))
                    .take(room),
            );
        }
        best.sort_unstable_by_key(|&(rank, ..)| rank);
        hits.extend(best.into_iter().take(room).map(|(_, hit)| hit));
        Ok(())
    }

    fn filtered(&self, request: &Request, query: Boxed) -> BooleanQuery {
        let clause = |Filter { key, values, is_negated }: &Filter| {
            let facets = values.iter().map(|it| term(self.fields.facets, &format!("{key}:{it}")));
            (if *is_negated { Occur::MustNot } else { Occur::Must }, any(facets))
        };
        // Tests are named after what they test, and would bury it.
        let has_kind = request.filters.iter().any(|it| it.key == "kind" && !it.is_negated);
        let no_tests = (!has_kind).then(|| (Occur::MustNot, term(self.fields.facets, "kind:test")));
        let clauses = request.filters.iter().map(clause).chain(no_tests);
        BooleanQuery::new(clauses.chain([(Occur::Must, query)]).collect())
    }
}
