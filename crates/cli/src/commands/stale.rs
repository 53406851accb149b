use std::cell::RefCell;
use std::collections::btree_map::{BTreeMap, Entry};
use std::sync::Arc;

use anyhow::bail;
use lineage_analysis::stale::{self, Inputs, Stale};
use lineage_analysis::usage::Selection;
use lineage_analysis::{AnalysisError, LogQuery};
use lineage_core::Lineage;
use lineage_core::usage::Day;
use lineage_graph::Graph;
use lineage_report::stale::{self as report, Report};
use lineage_store::Snapshot;

use super::logs;
use crate::output::Format;
use crate::settings::Settings;
use crate::webhook::Webhook;
use crate::{Outcome, arguments, terminal};

/// What is asked of each snapshot.
struct Question<'a> {
    settings: &'a Settings,
    query: LogQuery,
    keep: Vec<String>,
}

pub fn run(arguments: arguments::Stale, settings: &Settings) -> anyhow::Result<Outcome> {
    let arguments::Stale { subject, reads, keep, why, since, fail_on_new, webhook } = arguments;
    let format = match settings.output.format()? {
        Format::Text => report::Format::Text,
        Format::Json => report::Format::Json,
        Format::Csv if !why => report::Format::Csv,
        Format::Markdown if !why => report::Format::Markdown,
        Format::Html if !why => report::Format::Html,
        other if why => bail!("`stale --why` has no {other} format; use text or json"),
        other => bail!("`stale` has no {other} format; use text, json, csv, markdown or html"),
    };
    let webhook = webhook.as_deref().map(Webhook::new).transpose()?;
    let (snapshot, lineage) = super::snapshot::open(settings)?;
    let (graph, selection) = (Graph::new(&lineage), Selection::from(subject));
    // Dropping an entry of the file's keep-list would be unsafe, so the flag only adds to it.
    let keep = [settings.keep.clone(), keep].concat();
    let question = Question { settings, query: logs::query(reads, settings), keep };
    if why {
        let (window, all) = question.ask(&snapshot, &graph, &selection, stale::why)??;
        let render =
            if format == report::Format::Json { report::why::json } else { report::why::text };
        settings.output.write(|out| Ok(render(out, &lineage, window, &all)?))?;
        return Ok(Outcome::Done);
    }

    let mut found = question.ask(&snapshot, &graph, &selection, stale::stale)??;
    let earlier = match &since {
        Some(moment) => Some(settings.store.at(moment)?),
        None if fail_on_new => settings.store.before(&snapshot)?,
        None => None,
    };
    if since.is_some() || fail_on_new {
        question.compare(&mut found, &lineage, earlier.as_ref())?;
    }
    let today = Day::at(jiff::Timestamp::now());
    let is_current = question.query.as_of.is_none() && settings.at.is_none();
    let age =
        today.filter(|_| is_current).map_or(0, |today| today.0.saturating_sub(found.window.to.0));
    let report =
        Report::new(&lineage, &found, earlier.filter(|_| since.is_some()).map(|it| it.id()), age);
    if format == report::Format::Csv {
        report.notes().iter().for_each(|note| terminal::note(note));
    }
    // A closed pipe must not keep the summary from those who wait for it.
    let written = settings.output.write(|out| Ok(report.write(out, format)?));
    webhook.map(|webhook| webhook.post(&report::message(&report))).transpose()?;
    written?;
    Ok(if fail_on_new && found.has_new() { Outcome::Findings } else { Outcome::Done })
}

impl Question<'_> {
    fn ask<'g, T>(
        &self,
        snapshot: &Snapshot,
        graph: &'g Graph<'g>,
        selection: &Selection,
        analyse: impl FnOnce(&Inputs<'_, 'g>) -> T,
    ) -> anyhow::Result<T> {
        // Projects mostly began in the same snapshot.
        let outlines = RefCell::new(BTreeMap::new());
        let earlier = |day: Day, project: &str| {
            let then = self.settings.store.earliest_since(day.start(), project)?;
            let then =
                then.filter(|then| then.id() < snapshot.id() && !then.has_outline_of(snapshot));
            let Some(then) = then else { return Ok(None) };
            let outline = match outlines.borrow_mut().entry(then.id()) {
                Entry::Occupied(known) => Arc::clone(known.get()),
                Entry::Vacant(room) => Arc::clone(room.insert(Arc::new(then.outline()?))),
            };
            Ok(Some(outline))
        };
        let logs = &logs::of(snapshot)?;
        Ok(analyse(&Inputs {
            graph,
            logs,
            query: &self.query,
            keep: &self.keep,
            earlier: &earlier,
            selection,
        }))
    }

    /// Where the earlier snapshot could not call anything unused, all that is unused now is new.
    fn compare(
        &self,
        found: &mut Stale,
        lineage: &Lineage,
        earlier: Option<&Snapshot>,
    ) -> anyhow::Result<()> {
        let before = earlier.map(Snapshot::lineage).transpose()?.unwrap_or_default();
        let graph = Graph::new(&before);
        let ask = |snapshot| self.ask(snapshot, &graph, &Selection::default(), stale::stale);
        let known = match earlier.map(ask).transpose()? {
            Some(Ok(known)) => Some(known),
            Some(Err(error @ (AnalysisError::Load(_) | AnalysisError::Query(_)))) => bail!(error),
            _ => None,
        };
        found.compare(lineage, known.as_ref(), &before);
        Ok(())
    }
}
