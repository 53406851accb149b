//! A diff for programs.

use std::collections::BTreeMap;

use itertools::Itertools;
use lineage_change::diff::{Break, NodeChange, Rebuilt};
use lineage_core::NodeKind;
use schemars::JsonSchema;
use serde::Serialize;

use super::report::DiffReport;
use crate::location::WireLocation;
use crate::readers::Reader;

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Diff")]
pub(super) struct WireDiff<'a> {
    verdict: String,
    models: Vec<Change<'a>>,
    sources: Vec<Change<'a>>,
    /// The semantic models and metrics whose definitions have changed.
    metrics: Vec<Change<'a>>,
    rebuild: Vec<&'a str>,
    /// Those of `rebuild` that an ordinary run would leave with their old rows or columns.
    full_refresh: Vec<&'a str>,
    rebuild_reasons: Vec<Rebuild<'a>>,
    selector: String,
    selectors: BTreeMap<&'a str, String>,
    state_modified: usize,
    history: Vec<Rebuild<'a>>,
    restate: String,
    breaks: Vec<Breakage<'a>>,
    /// The metrics, exposures, dashboards and unit tests that get other data.
    reached: Vec<Reached<'a>>,
    users: Vec<Reader<'a>>,
    readers_known: bool,
    notes: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct Change<'a> {
    id: &'a str,
    kind: &'static str,
    name: &'a str,
    category: String,
    /// A renamed model's earlier id.
    from: Option<&'a str>,
    added: &'a [String],
    removed: &'a [String],
    renamed: Vec<Renamed<'a>>,
    retyped: Vec<&'a str>,
    types: Vec<Retyped<'a>>,
    redefined: &'a [String],
    expressions: Vec<Expression<'a>>,
    filters: Vec<Filter<'a>>,
    changes_rows: bool,
    reasons: &'a [String],
}

/// A step of a redefined column. One side is null if the step is new or gone.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "ChangedExpression")]
struct Expression<'a> {
    column: &'a str,
    /// The column itself, or one of a CTE that it is made from.
    step: &'a str,
    before: Option<&'a str>,
    after: Option<&'a str>,
}

/// A filter or a join. One side is null if it is new or gone.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "ChangedFilter")]
struct Filter<'a> {
    before: Option<String>,
    after: Option<String>,
    /// When it runs, if not in every build.
    condition: Option<&'a str>,
}

#[derive(Serialize, JsonSchema)]
struct Reached<'a> {
    id: &'a str,
    kind: &'static str,
    reason: &'a str,
}

#[derive(Serialize, JsonSchema)]
struct Renamed<'a> {
    from: &'a str,
    to: &'a str,
}

#[derive(Serialize, JsonSchema)]
struct Retyped<'a> {
    column: &'a str,
    from: &'a str,
    to: &'a str,
}

#[derive(Serialize, JsonSchema)]
struct Rebuild<'a> {
    id: &'a str,
    reason: &'a str,
    columns: &'a [String],
    changes_rows: bool,
}

#[derive(Serialize, JsonSchema)]
struct Breakage<'a> {
    id: &'a str,
    kind: &'static str,
    reason: &'a str,
    location: WireLocation<'a>,
}

fn change(change: &NodeChange) -> Change<'_> {
    let types =
        change.retyped.iter().map(|it| Retyped { column: &it.column, from: &it.from, to: &it.to });
    Change {
        id: &change.info.id,
        kind: change.info.kind.into_str(),
        name: &change.info.label,
        category: change.category.to_string(),
        from: change.from.as_deref(),
        added: &change.added,
        removed: &change.removed,
        renamed: change.renamed.iter().map(|(from, to)| Renamed { from, to }).collect(),
        retyped: change.retyped.iter().map(|it| &*it.column).collect(),
        types: types.collect(),
        redefined: &change.redefined,
        expressions: change
            .rewrites
            .iter()
            .map(|it| Expression {
                column: &it.column,
                step: &it.step,
                before: it.before.as_deref(),
                after: it.after.as_deref(),
            })
            .collect(),
        filters: change
            .filters
            .iter()
            .map(|it| Filter {
                before: it.before.as_ref().map(ToString::to_string),
                after: it.after.as_ref().map(ToString::to_string),
                condition: it.condition.as_deref(),
            })
            .collect(),
        changes_rows: change.changes_rows,
        reasons: &change.reasons,
    }
}

fn rebuild(it: &Rebuilt) -> Rebuild<'_> {
    Rebuild { id: &it.id, reason: &it.reason, columns: &it.columns, changes_rows: it.changes_rows }
}

fn breakage(it: &Break) -> Breakage<'_> {
    let location = WireLocation::new(it.location.as_ref(), &|it| it.file.clone());
    Breakage { id: &it.id, kind: it.kind.into_str(), reason: &it.reason, location }
}

fn joined(selectors: &BTreeMap<String, Vec<String>>) -> BTreeMap<&str, String> {
    selectors.iter().map(|(project, terms)| (&**project, terms.join(" "))).collect()
}

pub(super) fn json<'a>(report: &'a DiffReport) -> WireDiff<'a> {
    let diff = report.diff;
    let is_source = |it: &&NodeChange| matches!(it.info.kind, NodeKind::Source | NodeKind::Table);
    let (sources, models): (Vec<_>, Vec<_>) = diff.changes.iter().partition(is_source);
    let (metrics, models): (Vec<_>, Vec<_>) = models
        .into_iter()
        .partition(|it| matches!(it.info.kind, NodeKind::Metric | NodeKind::SemanticModel));
    let first = |selectors| joined(selectors).into_values().next().unwrap_or_default();
    WireDiff {
        verdict: report.verdict(),
        models: models.into_iter().map(change).collect(),
        sources: sources.into_iter().map(change).collect(),
        rebuild: diff.rebuild.iter().map(|it| &*it.id).sorted_unstable().collect(),
        metrics: metrics.into_iter().map(change).collect(),
        full_refresh: diff
            .rebuild
            .iter()
            .filter(|it| it.needs_full_refresh)
            .map(|it| &*it.id)
            .sorted_unstable()
            .collect(),
        reached: diff
            .reached
            .iter()
            .map(|it| Reached {
                id: &it.node.info.id,
                kind: it.node.info.kind.into_str(),
                reason: &it.reason,
            })
            .collect(),
        rebuild_reasons: diff.rebuild.iter().map(rebuild).collect(),
        selector: first(&diff.selectors),
        selectors: joined(&diff.selectors),
        state_modified: diff.state_modified,
        history: diff.history.iter().map(rebuild).collect(),
        restate: first(&diff.restate),
        breaks: diff.breaks.iter().map(breakage).collect(),
        users: report.readers().map(|it| it.wire()).unwrap_or_default(),
        readers_known: diff.readers.as_ref().is_some_and(|it| it.doubts.is_empty()),
        notes: report.notes(),
    }
}
