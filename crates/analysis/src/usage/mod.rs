//! Who read what.

mod count;
mod counter;
mod daily;
mod dependents;
mod downstream;
mod keys;
mod ranking;
mod reach;

use std::collections::BTreeMap;

use itertools::Itertools;
use lineage_core::{NodeId, NodeKind, TableName, Tables};
use lineage_graph::{Graph, QueryError};

pub use count::Used;
use count::{Count, is_asked};
pub use counter::Counter;
pub use daily::{DailyReads, daily_reads};
use keys::KeyCount;
pub use ranking::Order;

use crate::cost::BuildCosts;
use crate::evidence::{Evidence, ReadDays, Spending};
use crate::needs::Needs;
use crate::{AnalysisError, Covered, LogQuery, Logs, Window};

/// A trend has at most this many steps.
const MOST_STEPS: u32 = 15;

#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub select: Vec<String>,
    pub exclude: Vec<String>,
    pub columns: Vec<String>,
}

impl Selection {
    /// The selected nodes in order of id, each as the one that its table is judged under, such as
    /// the source that a seed loads.
    pub fn owners(&self, graph: &Graph, tables: &Tables) -> Result<Vec<NodeId>, QueryError> {
        let allowed = graph.select(&[], &self.exclude)?;
        let is_allowed = |it: &NodeId| allowed.binary_search(it).is_ok();
        let selected = graph.select(&self.select, &[])?.into_iter().filter(is_allowed);
        let owners = selected.map(|it| tables.owner(it)).sorted_unstable().dedup();
        Ok(owners.filter(is_allowed).collect())
    }
}

#[derive(Debug)]
pub struct Usage {
    pub window: Window,
    pub covered: Covered,
    /// The days in a step. The last step ends with the window, and the first may be shorter.
    pub trend_step: u32,
    pub models: Vec<Used>,
    pub columns: Vec<Used>,
    /// The jobs that read anything that is selected, each once.
    pub total: Counter,
    /// The jobs that read the selection or anything downstream of it, if something was selected.
    pub total_with_downstream: Option<Counter>,
    /// The tables that no project declares, the most read first.
    pub undeclared: Vec<(TableName, Counter)>,
    /// The documents by their tools and ids, the most read first.
    pub documents: Vec<((String, String), Counter)>,
    /// Jobs that are no consumption: dbt's tests, and builds of ingested models.
    pub own_jobs: u64,
    pub ignored_jobs: u64,
    /// Consumers' jobs that may have read tables which could not be told.
    pub unplaced_jobs: u64,
    /// What the numbers in a counter stand for.
    pub users: Vec<String>,
    pub tools: Vec<String>,
    pub costs: BuildCosts,
    /// Each is a whole sentence.
    pub notes: Vec<String>,
    read_together: reach::ReadTogether,
}

impl Usage {
    pub fn trend_steps(&self) -> usize {
        self.window.days().div_ceil(self.trend_step) as usize
    }
}

pub fn usage(
    graph: &Graph,
    logs: &Logs,
    query: &LogQuery,
    selection: &Selection,
) -> Result<Usage, AnalysisError> {
    let is_narrowed = !selection.select.is_empty() || !selection.columns.is_empty();
    count_usage(graph, logs, query, selection, is_narrowed)
}

/// Like [`usage`], without the reads of what is downstream, which take far longer to count.
pub fn direct_usage(
    graph: &Graph,
    logs: &Logs,
    query: &LogQuery,
    selection: &Selection,
) -> Result<Usage, AnalysisError> {
    count_usage(graph, logs, query, selection, false)
}

fn count_usage(
    graph: &Graph,
    logs: &Logs,
    query: &LogQuery,
    selection: &Selection,
    goes_downstream: bool,
) -> Result<Usage, AnalysisError> {
    let (lineage, mut evidence) = (graph.lineage(), Evidence::new(graph, logs, query)?);
    let has_data = |&node: &NodeId| {
        let info = &lineage.node(node).info;
        info.relation.is_some() || info.kind == NodeKind::Model
    };
    let mut nodes = selection.owners(graph, &evidence.binder.tables)?;
    nodes.retain(has_data);
    if !selection.select.is_empty() {
        evidence.binder.narrow_to(&nodes);
    }
    let (window, needs) = (evidence.window, Needs::new(graph, &evidence.binder));

    let is_narrowed = !selection.select.is_empty() || !selection.columns.is_empty();
    let trend_step = [1, 2, 7, 14].into_iter().find(|step| window.days() <= step * MOST_STEPS);
    let trend_step = trend_step.unwrap_or(window.days().div_ceil(MOST_STEPS));
    // The logs may name a column that the graph lacks, so a name that is not found is no error yet.
    let (mut asked, mut keys) = (Vec::new(), Vec::new());
    for name in &selection.columns {
        let (columns, own) =
            graph.find_columns_and_keys(&nodes, std::slice::from_ref(name)).unwrap_or_default();
        let paths = columns
            .iter()
            .map(|&it| lineage.column_path(it))
            .chain(own.iter().map(|it| graph.full_key(it.column, &it.key)));
        asked.push({ paths }.next().unwrap_or_else(|| name.clone()));
        keys.extend(own);
    }
    let mut count = Count::new(&needs, &nodes, &asked, (is_narrowed, goes_downstream));
    count.keys = keys.iter().unique().map(|it| KeyCount::new(graph, it.clone())).collect();
    let (mut read_days, mut spending) = (ReadDays::new(&evidence), Spending::new(&evidence));
    evidence.visit_periods(evidence.pattern_start()..=window.to, |period| {
        read_days.add(period);
        spending.add_period(period);
        if window.has(*period.usage.days.start()) {
            count.add_period(period, |day| ((window.to.0 - day.0) / trend_step) as usize);
        }
    })?;
    count.add_downstream();

    let Count { rows, gone, total, total_with_downstream, undeclared, documents, names, .. } =
        count;
    let of_keys = Vec::from_iter(count.keys.into_iter().map(|it| it.used));
    let notes = graph
        .notes_on_keys(&keys, of_keys.iter().any(|it| it.direct.reads + it.unknown_reads > 0))?;
    let is_listed = |row: &Used| {
        let is_field = row.column_id.is_some_and(|it| lineage.column(it).parent.is_some());
        !is_field || row.is_named || !selection.columns.is_empty()
    };
    let rows = rows.into_iter().filter(is_listed).chain(gone.into_values()).chain(of_keys);
    let (mut columns, mut models): (Vec<Used>, Vec<Used>) =
        rows.partition(|row| row.column.is_some());
    columns.sort_by_key(|row| row.node);
    if !selection.columns.is_empty() {
        let is_found =
            |name: &&String| columns.iter().any(|row| is_asked(row.column.as_deref(), name));
        let missing: Vec<String> = asked.iter().filter(|name| !is_found(name)).cloned().collect();
        graph.find_columns(&nodes, &missing)?;
        models.retain(|model| columns.binary_search_by_key(&model.node, |row| row.node).is_ok());
    }
    Ok(Usage {
        window,
        covered: read_days.overall(),
        trend_step,
        models,
        columns,
        total,
        total_with_downstream: goes_downstream.then_some(total_with_downstream),
        undeclared: most_read_first(undeclared),
        documents: most_read_first(documents),
        own_jobs: count.own_jobs,
        ignored_jobs: count.ignored_jobs,
        unplaced_jobs: count.unplaced_jobs,
        users: names.users.into_iter().collect(),
        tools: names.tools.into_iter().collect(),
        costs: spending.finish()?,
        notes,
        read_together: count.read_together,
    })
}

fn most_read_first<K>(counters: BTreeMap<K, Counter>) -> Vec<(K, Counter)> {
    counters.into_iter().sorted_by_key(|(_, it)| std::cmp::Reverse(it.reads)).collect()
}
