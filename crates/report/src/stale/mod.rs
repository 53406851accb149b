//! The stale report, in every format.

mod chart;
mod data;
mod document;
mod looker;
mod sentences;
mod slack;
mod text;
pub mod why;

use std::io::{self, BufWriter, Write};

use lineage_analysis::stale::{Finding, Stale};
use lineage_core::{Lineage, NodeId};
use rustc_hash::FxHashSet;

pub use data::SCHEMA;
pub use slack::message;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Text,
    Json,
    Csv,
    Markdown,
    Html,
}

pub struct Report<'a> {
    lineage: &'a Lineage,
    stale: &'a Stale<'a>,
    /// The snapshot that it was compared with, if only what is new since then is wanted.
    since: Option<u64>,
    age: u32,
    outdated: &'a [String],
    unused_models: FxHashSet<NodeId>,
}

impl<'a> Report<'a> {
    /// `age` is how many days old the window's end is, if that was not chosen. `outdated` are notes
    /// on inputs that have changed since the ingest.
    pub fn new(
        lineage: &'a Lineage,
        stale: &'a Stale<'a>,
        since: Option<u64>,
        age: u32,
        outdated: &'a [String],
    ) -> Self {
        let unused = stale.models.iter().filter(|model| model.doubt.is_none());
        Self {
            lineage,
            stale,
            since,
            age,
            outdated,
            unused_models: unused.map(|it| it.place.node).collect(),
        }
    }

    pub fn write(&self, out: &mut dyn Write, format: Format) -> io::Result<()> {
        let out = &mut BufWriter::new(out);
        match format {
            Format::Text => text::write(out, self),
            Format::Json => data::json(out, self),
            Format::Csv => data::csv(out, self),
            Format::Markdown => document::markdown(out, self),
            Format::Html => document::html(out, self),
        }?;
        out.flush()
    }

    fn is_listed(&self, finding: &Finding) -> bool {
        self.since.is_none() || finding.is_new == Some(true)
    }

    fn listed(&self, findings: &'a [Finding<'a>]) -> impl Iterator<Item = &'a Finding<'a>> {
        findings.iter().filter(|finding| self.is_listed(finding))
    }

    fn unused_models(&self) -> Vec<&'a Finding<'a>> {
        self.listed(&self.stale.models).filter(|it| it.doubt.is_none()).collect()
    }

    /// Those of models that stay. People need not be told each column of one that goes.
    fn unused_columns(&self) -> Vec<&'a Finding<'a>> {
        let is_apart =
            |it: &&Finding| it.doubt.is_none() && !self.unused_models.contains(&it.place.node);
        self.listed(&self.stale.columns).filter(is_apart).collect()
    }

    fn unknown_counts(&self) -> [usize; 2] {
        [&self.stale.models, &self.stale.columns]
            .map(|all| all.iter().filter(|it| it.doubt.is_some()).count())
    }

    /// Of the unused models that are listed, where the catalog says.
    fn unused_bytes(&self) -> u64 {
        let sizes = self
            .unused_models()
            .into_iter()
            .filter_map(|it| self.lineage.node(it.place.node).info.stored_bytes);
        sizes.fold(0, u64::saturating_add)
    }
}
