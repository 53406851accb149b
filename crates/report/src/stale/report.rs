//! What the stale report lists, and the sentences that all its formats open with.

use std::collections::BTreeMap;
use std::ops::Range;

use itertools::Itertools;
use lineage_analysis::stale::{Finding, Stale};
use lineage_analysis::{Cause, Sighting, Window};
use lineage_core::{Declaration, Lineage, NodeId};
use lineage_graph::Place;
use rustc_hash::FxHashSet;

use super::sentences::{column_name, declared_kind};
use crate::bi;
use crate::doubts::{cause, sighting};
use crate::wording::{bytes, capitalised, first_few, only_if, tally};
use crate::{Format, counted, coverage};

/// After this many days, the end of the logs is worth a remark.
const OLD_LOGS: u32 = 7;
/// A report with more unused models and columns is long, and its text shows so many of each.
const MOST_IN_SHORT_REPORT: usize = 40;
const TOP: [usize; 2] = [10, 20];

pub struct StaleReport<'a> {
    pub lineage: &'a Lineage,
    pub stale: &'a Stale<'a>,
    /// The snapshot that it was compared with, if only what is new since then is wanted.
    pub since: Option<u64>,
    /// How many days ago the window ended, or 0 if the user chose its end.
    pub age: u32,
    /// Notes on inputs that have changed since the ingest.
    pub outdated: &'a [String],
    /// The text is to list every finding, however many there are.
    pub is_whole: bool,
    /// The findings are not in an order in which they can be deleted.
    pub is_by_cost: bool,
}

impl<'a> StaleReport<'a> {
    pub(super) fn is_listed(&self, finding: &Finding) -> bool {
        self.since.is_none() || finding.is_new == Some(true)
    }

    pub(super) fn listed(
        &self,
        findings: &'a [Finding<'a>],
    ) -> impl Iterator<Item = &'a Finding<'a>> {
        findings.iter().filter(|finding| self.is_listed(finding))
    }

    pub(super) fn unused_models(&self) -> Vec<&'a Finding<'a>> {
        self.listed(&self.stale.models).filter(|it| it.doubt.is_none()).collect()
    }

    /// The unused columns of models that stay. Nobody needs a list of those of a model that goes.
    pub(super) fn unused_columns(&self) -> Vec<&'a Finding<'a>> {
        let unused = self.stale.models.iter().filter(|model| model.doubt.is_none());
        let going = FxHashSet::from_iter(unused.map(|model| model.place.node));
        let is_apart = |it: &&Finding| it.doubt.is_none() && !going.contains(&it.place.node);
        self.listed(&self.stale.columns).filter(is_apart).collect()
    }

    pub(super) fn is_long(&self) -> bool {
        self.unused_models().len() + self.unused_columns().len() > MOST_IN_SHORT_REPORT
    }

    /// How many unused models, and how many columns, the text lists.
    pub(super) fn most_in_text(&self) -> [usize; 2] {
        if self.is_whole || !self.is_long() { [usize::MAX; 2] } else { TOP }
    }

    /// The findings whose lines a format shows, in this `page` of each list. Lines take time to find.
    pub fn shown_in(&self, format: Format, page: Range<usize>) -> FxHashSet<Place> {
        let [models, columns] = match format {
            Format::Text => self.most_in_text(),
            Format::Markdown | Format::Html => [usize::MAX; 2],
            _ => {
                let in_page = |all| self.listed(all).take(page.end).skip(page.start);
                let all = in_page(&self.stale.models).chain(in_page(&self.stale.columns));
                return all.map(|it| it.place).collect();
            }
        };
        let models = self.unused_models().into_iter().take(models);
        models.chain(self.unused_columns().into_iter().take(columns)).map(|it| it.place).collect()
    }

    /// The days whose logs it was judged by.
    pub(super) fn window(&self) -> Option<Window> {
        (!self.stale.is_without_logs).then_some(self.stale.window)
    }

    /// What most of the listed findings are.
    pub(super) fn state(&self) -> &'static str {
        if self.stale.is_without_logs { "unreferenced" } else { "unused" }
    }

    pub(super) fn advice(&self) -> &'static str {
        match self.is_by_cost {
            _ if self.stale.is_without_logs => "only logs can show that nobody queries these",
            true => "costliest first; delete what each one feeds before deleting it",
            false => "delete from the top down",
        }
    }

    pub(super) fn unknown_counts(&self) -> [usize; 2] {
        [&self.stale.models, &self.stale.columns]
            .map(|all| all.iter().filter(|it| it.doubt.is_some()).count())
    }

    pub(super) fn unused_in_bi(&self) -> Vec<(&'a Finding<'a>, &'a Declaration)> {
        let unused = self.listed(&self.stale.bi).filter(|it| it.doubt.is_none());
        unused.filter_map(|it| Some((it, it.declaration?))).collect()
    }

    /// Whether to mark it as new. With `--since`, everything that is listed is.
    pub(super) fn is_marked_new(&self, finding: &Finding) -> bool {
        self.since.is_none() && finding.is_new == Some(true)
    }

    pub(super) fn verdict(&self) -> String {
        let both = |[models, columns]: [usize; 2]| tally(&[(models, "model"), (columns, "column")]);
        let in_bi = self.unused_in_bi();
        let nothing = if in_bi.is_empty() { "Nothing is" } else { "No model or column is" };
        let nothing =
            &[nothing, &only_if(self.unknown_counts() != [0, 0], " known to be")].concat();
        let listed = [self.unused_models(), self.unused_columns()];
        let in_state = |state| {
            let [tables, columns] =
                listed.each_ref().map(|all| all.iter().filter(|it| it.state() == state));
            let kinds = tables.counts_by(|it| self.lineage.node(it.place.node).info.kind);
            let kinds = kinds.into_iter().sorted().map(|(kind, count)| (count, kind.into_str()));
            tally(&Vec::from_iter(kinds.chain([(columns.count(), "column")])))
        };
        let (state, unused) = (self.state(), in_state(self.state()));
        let newly = only_if(self.since.is_some(), "newly ");
        let size = self.savings().stored_bytes.unwrap_or(0);

        let mut verdict = format!("{} {newly}{state}", unused.as_deref().unwrap_or(nothing));
        verdict.extend(self.since.map(|since| format!(" since snapshot {since}")));
        verdict += &only_if(size > 0, format!(", storing {}", bytes(size)));
        verdict += ".";
        let unreadable = in_state("unused").filter(|_| self.stale.is_without_logs);
        verdict.extend(unreadable.map(|it| format!(" {it} {newly}unused.")));
        verdict.extend(both(self.unknown_counts()).map(|both| format!(" {both} unknown.")));
        let count =
            |kind| in_bi.iter().filter(|it| declared_kind(self.lineage, it.1) == kind).count();
        let counts =
            ["dashboard", "Look", "question", "explore", "field"].map(|kind| (count(kind), kind));
        verdict.extend(
            tally(&counts)
                .map(|it| format!(" In {}, {it} {newly}unused.", bi::tools(self.lineage))),
        );
        verdict
    }

    pub(super) fn basis(&self) -> String {
        let stale = self.stale;
        let days = match stale.covered.missing_days.len() {
            0 => "every day".into(),
            missing => counted(stale.window.days() as usize - missing, "day"),
        };
        let (tables, span) = (counted(stale.model_count, "table"), coverage::span(stale.window));
        let columns = counted(stale.column_count, "column");
        if stale.is_without_logs {
            return format!(
                "Out of {tables} and {columns}, going by the projects alone, with no logs."
            );
        }
        format!("Out of {tables} and {columns}, in {span}, with logs for {days}.")
    }

    /// Sentences on what weakens the report as a whole.
    pub(super) fn notes(&self) -> Vec<String> {
        let (stale, end) = (self.stale, self.stale.window.to);
        let mut notes = self.outdated.to_vec();
        let is_told = stale.blockers.iter().any(|it| matches!(it.causes[0], Cause::OldLogs(_)));
        if self.age > OLD_LOGS && !is_told && !stale.is_without_logs {
            notes.push(format!("The logs end on {end}. Later reads are not counted."));
        }
        notes.extend(self.history_note());
        if let count @ 1.. = stale.unfollowed_dashboards {
            notes.push(format!(
                "{count} of the dashboards and {}s in use could not be followed to their tables, \
                 so only the logs can show what they read. `lineage broken` says why.",
                bi::chart(self.lineage)
            ));
        }
        for entry in &stale.unmatched_keeps {
            notes.push(format!("`{entry}` in the keep-list matches nothing."));
        }
        for entry in &stale.unmatched_reads {
            notes.push(format!(
                "`{entry}` under [reads] in lineage.toml matches nothing, so that line is not used."
            ));
        }
        for (tool, jobs) in &stale.backups {
            let jobs = counted(*jobs as usize, "job");
            notes.push(format!(
                "`{tool}` is a backup, so what it read in {jobs} does not count as use."
            ));
        }
        notes
    }

    /// A note for a history of visits that exists but does not cover the window.
    fn history_note(&self) -> Option<String> {
        let (since, until) = self.stale.bi_history.map(|it| (it.0.day(), it.1.day()))?;
        let mut doubts = self.stale.bi.iter().flat_map(|it| &it.doubt);
        doubts.find(|it| it.cause == Cause::NoHistory)?;
        let remedy = match until < self.stale.window.to {
            true => "Pull it again",
            false => "Use fewer `--days`; the history grows with each pull",
        };
        Some(format!(
            "Looker's query history runs from {since} to {until}, which is not the whole window. {remedy}."
        ))
    }

    /// Each cause, with the findings of each node that it leaves unknown. The widest comes first.
    pub(super) fn unknown_groups(&self) -> Vec<(String, Vec<Vec<&'a Finding<'a>>>)> {
        let mut by_cause: BTreeMap<String, BTreeMap<NodeId, Vec<&Finding>>> = BTreeMap::new();
        let listed = self.stale.findings().filter(|it| self.is_listed(it));
        let runs = listed.chunk_by(|it| (it.doubt.as_ref().map(|it| &it.cause), it.place.node));
        for ((doubt, node), findings) in &runs {
            let Some(doubt) = doubt else { continue };
            let text = capitalised(&cause(self.lineage, self.stale.window, doubt));
            by_cause.entry(text).or_default().entry(node).or_default().extend(findings);
        }
        let groups = by_cause.into_iter().map(|(why, it)| (why, Vec::from_iter(it.into_values())));
        let mut groups = Vec::from_iter(groups);
        groups.sort_by_key(|(_, nodes)| std::cmp::Reverse(nodes.len()));
        groups
    }

    /// Names the unknown findings of one node.
    pub(super) fn unknown_entry(&self, findings: &[&Finding]) -> String {
        let label = &self.lineage.node(findings[0].place.node).info.label;
        let columns: Option<Vec<String>> =
            findings.iter().map(|it| column_name(self.lineage, it)).collect();
        match columns {
            Some(columns) => format!("`{label}`: {}", first_few(columns, 6)),
            None => format!("`{label}`, all of it"),
        }
    }

    /// Each model with its columns that only `SELECT *` reads, and the last such read.
    pub(super) fn star_groups(&self) -> Vec<(NodeId, Vec<String>, String)> {
        let listed = if self.since.is_some() { &[] } else { &self.stale.star_only[..] };
        let group = |columns: &[(Place, Sighting)]| {
            let paths = columns
                .iter()
                .filter_map(|(place, _)| Some(self.lineage.column_path(place.column?)));
            let last = columns.iter().map(|(_, read)| read).max_by_key(|read| read.time);
            (columns[0].0.node, paths.collect(), last.map(sighting).unwrap_or_default())
        };
        listed.chunk_by(|a, b| a.0.node == b.0.node).map(group).collect()
    }
}
