//! A snapshot at a glance.

use std::collections::BTreeMap;

use itertools::Itertools;
use lineage_analysis::broken::Broken;
use lineage_analysis::digest::Digest;
use lineage_core::NodeId;
use schemars::JsonSchema;
use serde::Serialize;

use super::{ExplorerContext, ReadFigures};
use crate::check::Counts;
use crate::coverage::WireWindow;
use crate::snapshots::WireSnapshot;
use crate::{Format, Report, Writer, json};

const MOST_READ: usize = 10;

pub struct OverviewReport<'a> {
    pub context: ExplorerContext<'a>,
    pub snapshot: &'a WireSnapshot,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Overview")]
struct WireOverview<'a> {
    snapshot: &'a WireSnapshot,
    #[serde(flatten)]
    counts: Counts,
    /// How many nodes there are of each kind.
    kinds: BTreeMap<&'static str, usize>,
    /// Null without logs.
    logs: Option<Logs<'a>>,
    /// The models with the most children, most first.
    hubs: Vec<Hub<'a>>,
    /// Null without a BI project.
    broken: Option<usize>,
    /// How many parts of BI content could not be checked.
    unchecked: usize,
}

#[derive(Serialize, JsonSchema)]
struct Logs<'a> {
    window: WireWindow,
    trend_step_days: u32,
    total: ReadFigures<'a>,
    most_read: Vec<MuchRead<'a>>,
    unused_models: usize,
    /// Of models that are in use.
    unused_columns: usize,
    unused_in_bi: usize,
    unknown_columns: usize,
}

#[derive(Serialize, JsonSchema)]
struct MuchRead<'a> {
    id: &'a str,
    kind: &'static str,
    label: &'a str,
    #[serde(flatten)]
    reads: ReadFigures<'a>,
}

#[derive(Serialize, JsonSchema)]
struct Hub<'a> {
    id: &'a str,
    kind: &'static str,
    label: &'a str,
    children: usize,
}

fn logs<'a>(context: ExplorerContext<'a>, digest: &'a Digest) -> Logs<'a> {
    let most_read = digest.most_read(MOST_READ).into_iter().map(|(node, reads)| {
        let info = &context.lineage().node(node).info;
        let (id, kind, label) = (&info.id, info.kind.into_str(), &info.label);
        MuchRead { id, kind, label, reads: reads.into() }
    });
    Logs {
        window: WireWindow::new(digest.window, &digest.covered),
        trend_step_days: digest.trend_step,
        total: (&digest.total).into(),
        most_read: most_read.collect(),
        unused_models: digest.unused_models,
        unused_columns: digest.unused_columns,
        unused_in_bi: digest.unused_in_bi,
        unknown_columns: digest.unknown_columns,
    }
}

fn hubs(context: ExplorerContext<'_>) -> Vec<Hub<'_>> {
    let lineage = context.lineage();
    let is_no_test = |node: NodeId| !lineage.is_test(node);
    let hub = |node: NodeId| {
        let info = &lineage.node(node).info;
        let children = context.graph.children(node).filter(|it| is_no_test(it.child)).count();
        Hub { id: &info.id, kind: info.kind.into_str(), label: &info.label, children }
    };
    let hubs = lineage.node_ids().filter(|&it| is_no_test(it)).map(hub);
    hubs.sorted_by_key(|it| std::cmp::Reverse(it.children)).take(MOST_READ).collect()
}

impl Report for OverviewReport<'_> {
    const NAME: &'static str = "`overview`";
    const SCHEMAS: &'static [json::Describe] = &[json::describe::<WireOverview>];

    fn writers() -> Vec<(Format, Writer<Self>)> {
        vec![(Format::Json, Self::write_json)]
    }

    fn json(&self) -> impl Serialize {
        let Self { context, snapshot } = *self;
        let (lineage, mut kinds) = (context.lineage(), BTreeMap::new());
        lineage.nodes().for_each(|it| *kinds.entry(it.info.kind.into_str()).or_default() += 1);
        let has_bi = lineage.nodes().any(|it| it.info.kind.is_bi());
        let faults = Broken::among(lineage, |_| true);
        WireOverview {
            unchecked: faults.unknown.len(),
            snapshot,
            counts: Counts::of(lineage, &Vec::from_iter(lineage.node_ids())),
            kinds,
            logs: context.digest.map(|it| logs(context, it)),
            hubs: hubs(context),
            broken: has_bi.then_some(faults.broken.len()),
        }
    }
}
