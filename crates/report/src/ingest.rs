//! What an ingest published.

use std::collections::BTreeMap;
use std::io::{self, Write};

use itertools::Itertools;
use lineage_analysis::broken::Broken;
use lineage_core::{BiTool, Lineage, NodeKind};
use serde::Serialize;

use crate::check::Counts;
use crate::style::{FAINT, paint};
use crate::wording::number;
use crate::{Format, Report, Writer, counted, printable};

#[derive(Serialize)]
pub struct IngestReport<'a> {
    /// Null if nothing was published.
    snapshot: Option<u64>,
    projects: Vec<&'a str>,
    #[serde(flatten)]
    counts: Counts,
    nodes: usize,
    sources: usize,
    columns: usize,
    edges: usize,
    /// Null if the store has nothing of Looker.
    looker: Option<BiCounts>,
    /// By the key of each BI tool that the store has content of.
    bi: BTreeMap<&'static str, BiCounts>,
    /// Null if no logs were given.
    logs: Option<LogCounts>,
    /// The builds in dbt's run results that the store did not have.
    new_builds: usize,
}

#[derive(Clone, Copy, Serialize)]
struct BiCounts {
    #[serde(skip)]
    tool: BiTool,
    #[serde(rename = "views")]
    datasets: usize,
    explores: usize,
    dashboards: usize,
    #[serde(rename = "looks")]
    charts: usize,
    broken: usize,
}

#[derive(Debug, Serialize)]
pub struct LogCounts {
    pub files: usize,
    /// The files that were ingested before.
    pub skipped_files: usize,
    pub rows: u64,
    pub bad_rows: u64,
    pub new_jobs: u64,
    /// The queries that are distinct once their literals are removed.
    pub queries: u64,
    pub unreadable_queries: u64,
    /// This and the next two describe all the logs in the store.
    pub days: usize,
    pub from: Option<String>,
    pub to: Option<String>,
}

impl Report for IngestReport<'_> {
    const NAME: &'static str = "`ingest`";

    fn writers() -> Vec<(Format, Writer<Self>)> {
        vec![(Format::Text, Self::text), (Format::Json, Self::write_json)]
    }

    fn json(&self) -> impl Serialize {
        self
    }
}

impl<'a> IngestReport<'a> {
    pub fn new(
        lineage: &Lineage,
        snapshot: Option<u64>,
        projects: Vec<&'a str>,
        logs: Option<LogCounts>,
        new_builds: usize,
    ) -> Self {
        let kinds = || lineage.nodes().map(|node| node.info.kind);
        let count = |kind| kinds().filter(|&own| own == kind).count();
        let broken = Broken::among(lineage, |_| true).broken;
        let bi_counts = |tool: BiTool| {
            let count = |kind| {
                lineage
                    .nodes()
                    .filter(|it| it.info.kind == kind && it.bi_tool() == Some(tool))
                    .count()
            };
            let [datasets, explores, dashboards, charts] =
                [NodeKind::Dataset, NodeKind::Explore, NodeKind::Dashboard, NodeKind::Chart]
                    .map(count);
            let broken =
                broken.iter().filter(|it| lineage.node(it.node).bi_tool() == Some(tool)).count();
            (tool.key(), BiCounts { tool, datasets, explores, dashboards, charts, broken })
        };
        let bi = BTreeMap::from_iter(
            lineage.nodes().filter_map(|it| it.bi_tool()).unique().map(bi_counts),
        );
        Self {
            snapshot,
            projects,
            counts: Counts::of(lineage, &lineage.node_ids().collect::<Vec<_>>()),
            nodes: lineage.nodes().len(),
            sources: count(NodeKind::Source) + count(NodeKind::Table),
            columns: lineage.columns().len(),
            edges: lineage.edges().len(),
            looker: bi.get(BiTool::Looker.key()).copied(),
            bi,
            logs,
            new_builds,
        }
    }

    fn text(&self, out: &mut dyn Write) -> io::Result<()> {
        let Some(snapshot) = self.snapshot else {
            let reason = "--strict was given and some SQL is not fully resolved";
            return writeln!(out, "Nothing was published, because {reason}.");
        };
        if self.projects.is_empty() {
            writeln!(out, "Published snapshot {snapshot}, which has no project yet.")?;
        } else {
            let sizes = [(self.sources, "source"), (self.columns, "column"), (self.edges, "edge")];
            let sizes = sizes.map(|(count, noun)| counted(count, noun)).join(", ");
            let projects = self.projects.join(", ");
            let hint =
                if self.counts.has_diagnostics() { " `lineage check` shows them." } else { "" };
            writeln!(out, "Published snapshot {snapshot} of {}: {sizes}.", printable(&projects))?;
            writeln!(out, "{}{}", self.counts, paint(FAINT, hint))?;
        }
        let others = self.bi.values().map(bi_text).chain(self.logs.iter().map(logs_text));
        let builds = (self.new_builds > 0).then(|| {
            format!(
                "Recorded the cost of {} from dbt's run results.",
                counted(self.new_builds, "build")
            )
        });
        others.chain(builds).try_for_each(|line| writeln!(out, "{line}"))
    }
}

fn bi_text(
    &BiCounts { tool, datasets, explores, dashboards, charts, broken }: &BiCounts,
) -> String {
    use NodeKind::{Chart, Dashboard, Dataset, Explore};
    let counts =
        [(datasets, Dataset), (explores, Explore), (dashboards, Dashboard), (charts, Chart)];
    let is_told = |it: &(usize, NodeKind)| it.0 > 0 || it.1 == Dashboard || tool == BiTool::Looker;
    let counts = counts
        .into_iter()
        .filter(is_told)
        .map(|(count, kind)| counted(count, tool.noun(kind)))
        .join(", ");
    let hint = paint(FAINT, " `lineage broken` shows them.");
    match broken {
        0 => format!("{}: {counts}.", tool.name()),
        _ => format!("{}: {counts}. {} broken.{hint}", tool.name(), number(broken as u64)),
    }
}

fn logs_text(logs: &LogCounts) -> String {
    let count = |count: u64, noun| counted(count as usize, noun);
    let (rows, jobs) = (count(logs.rows, "row"), count(logs.new_jobs, "new job"));
    let [files, skipped] = [logs.files, logs.skipped_files].map(|it| counted(it, "log file"));
    let (unread, queries) =
        (number(logs.unreadable_queries), count(logs.queries, "distinct query"));
    let sentences = [
        (logs.files > 0).then(|| format!("Read {rows} of {files}: {jobs}.")),
        (logs.skipped_files > 0).then(|| format!("Skipped {skipped} ingested before.")),
        (logs.unreadable_queries > 0)
            .then(|| format!("{unread} of {queries} could not be resolved.")),
        logs.from.as_ref().zip(logs.to.as_ref()).map(|(from, to)| {
            format!("The logs cover {}, from {from} to {to}.", counted(logs.days, "day"))
        }),
    ];
    sentences.into_iter().flatten().collect::<Vec<_>>().join(" ")
}
