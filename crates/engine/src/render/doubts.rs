//! The columns that a template may need, although none of its renders names them.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::sync::Arc;

use lineage_core::{Referable, short_hash};
use lineage_sql::{Schema, spelled_words};
use lineage_template::{Source, written_text};
use rustc_hash::FxHashSet;

use super::explore::Exploration;
use super::judge::Case;
use super::query::RenderedQuery;
use super::warehouse::Earlier;

impl Case<'_> {
    /// The words of the branches that no render took, and a hash of their text.
    pub fn unrendered(&self, ours: &Exploration) -> (Vec<u32>, u32) {
        let templates = self.renderer.templates();
        // Another package's macros cannot know the project's columns.
        let is_own = |source: Source| match source {
            Source::Macro(at) => templates.macros.get(at as usize).is_some_and(|it| {
                [&*templates.project, self.subject.package].contains(&&*it.package)
            }),
            other => other == Source::Node,
        };
        let blocks =
            ours.bodies.iter().filter(|((source, _), was_run)| !**was_run && is_own(*source));
        let texts = Vec::from_iter(blocks.filter_map(|((source, span), _)| {
            self.job.text(*source).get(span.start as usize..span.end as usize)
        }));
        let written = Vec::from_iter(texts.iter().map(|it| written_text(it)));
        let words =
            BTreeSet::from_iter(written.iter().flat_map(|it| spelled_words(it)).map(short_hash));
        let text: String = texts.iter().flat_map(|it| it.split_whitespace()).collect();
        (words.into_iter().collect(), if text.is_empty() { 0 } else { short_hash(&text) })
    }

    /// The hashes of the columns that the SQL does not name, yet that it would change without.
    pub fn columns_looked_for(&self, ours: &Exploration, own: &RenderedQuery) -> Vec<u32> {
        let templates = self.renderer.templates();
        let is_written = |it: &&Source| !matches!(it, Source::Macro(at) if templates.macros[*at as usize].is_built_in);
        let texts = ours
            .sources
            .iter()
            .filter(is_written)
            .map(|&it| self.job.text(it))
            .chain([self.subject.text]);
        let parents = self
            .subject
            .parents
            .iter()
            .filter(|_| ours.asks_warehouse)
            .filter_map(|it| templates.relation(it));
        let words = |text| FxHashSet::from_iter(spelled_words(text).map(short_hash));
        let counts = LazyCell::new(|| texts.clone().any(|it| it.contains("length")));
        let named = LazyCell::new(|| words(&own.sql));
        let written = LazyCell::new(|| Vec::from_iter(texts.clone().map(words)));
        let mut found = Vec::new();
        for (parent, schema) in parents.filter_map(|it| Some((it, self.warehouse.columns(it)?))) {
            let marks = |at: usize| spelled_words(schema.columns[at].name.as_str()).map(short_hash);
            let is_among = |all: &FxHashSet<u32>, at| marks(at).all(|it| all.contains(&it));
            let matters = |at: usize| {
                let mut narrower = Schema::clone(&schema);
                narrower.columns.remove(at);
                let narrower = Arc::new(narrower);
                let tables = &|it: &Referable| match it.id == parent.id {
                    true => Some(Arc::clone(&narrower)),
                    false => self.warehouse.columns(it),
                };
                let without = self.job.render(&own.key.0, &Earlier { tables, now: self.warehouse });
                without.error.is_some() || without.sql.text != own.traced.text
            };
            let unnamed = (0..schema.columns.len()).filter(|&at| !is_among(&named, at));
            let (sought, others): (Vec<_>, Vec<_>) =
                unnamed.partition(|&at| written.iter().any(|all| is_among(all, at)));
            found.extend(sought.into_iter().filter(|&at| matters(at)).flat_map(marks));
            // A template that counts columns treats alike all those that it does not name.
            if others.last().is_some_and(|&at| *counts && matters(at)) {
                found.extend(others.into_iter().flat_map(marks));
            }
        }
        found
    }
}
