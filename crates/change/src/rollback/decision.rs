//! Which tables keep their old data after a run of dbt has failed.

use std::collections::{BTreeMap, BTreeSet};

use lineage_core::{Definition, NodeKind, text};
use lineage_dbt::{Ending, Run};
use lineage_graph::Graph;
use strum::{Display, EnumMessage, EnumString, VariantNames};

use super::dag::Dag;
use crate::ddl::table_sql::is_view;

/// `--help` shows the doc comments of its variants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumMessage, EnumString, VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum Mode {
    /// Roll back what shares an ancestor with a failure, and deploy the rest.
    Partial,
    /// Roll back everything if anything failed.
    AllOrNothing,
    /// The run went straight into production: say what is fresh, stale or inconsistent.
    Direct,
}

#[derive(Debug)]
pub struct Rollback<'a> {
    pub mode: Mode,
    /// Models, snapshots and seeds that have tables or views, parents first.
    pub tables: Vec<Table<'a>>,
    /// What is left on old data, in order of id.
    pub degraded: Vec<Degraded>,
    /// The results are those of tests, which do not say what was built.
    pub has_only_tests: bool,
    /// Each is a whole sentence.
    pub warnings: Vec<String>,
}

#[derive(Debug)]
pub struct Table<'a> {
    pub definition: &'a Definition,
    /// It is absent if the run did not select it.
    pub ending: Option<Ending>,
    /// It must have the same age as something that failed.
    pub is_tied: bool,
    /// The run left it alone, so green's copy may be older than blue's.
    pub is_untouched: bool,
    /// A clause, such as "it was skipped".
    pub reason: String,
}

#[derive(Debug)]
pub struct Degraded {
    pub id: String,
    pub kind: NodeKind,
    pub label: String,
    pub owner: Option<String>,
}

impl Table<'_> {
    /// After a direct run: it was to be built, and was not.
    pub fn is_stale(&self) -> bool {
        matches!(self.ending, Some(Ending::Failed | Ending::Skipped))
    }
}

/// `stored` is a graph that may have dashboards on top of the project.
pub fn rollback<'a>(run: &'a Run, mode: Mode, stored: Option<&Graph>) -> Rollback<'a> {
    let dag = Dag::new(&run.project.definitions);
    let (mut failures, mut warnings) = failures(run, &dag);
    let endings: BTreeMap<usize, Ending> =
        run.results.iter().filter_map(|it| Some((dag.find(&it.id)?, it.ending))).collect();
    let has_table = |node: &usize| {
        let info = &dag.nodes[*node].info;
        info.relation.is_some() && info.kind != NodeKind::Source
    };
    // With --fail-fast, dbt also skips what has nothing to do with the failure.
    let mut tied = dag.tied_to(&failures);
    let skipped = endings.iter().filter(|&(node, it)| {
        *it == Ending::Skipped
            && has_table(node)
            && (mode == Mode::Direct || !tied.contains_key(node))
    });
    let skipped: Vec<usize> = skipped.map(|(&node, _)| node).collect();
    if !skipped.is_empty() {
        failures.extend(skipped.into_iter().map(|it| (it, "it was skipped".into())));
        tied = dag.tied_to(&failures);
    }
    let has_failed = !tied.is_empty()
        || run.results.iter().any(|it| it.ending == Ending::Failed)
        || run.unknown.iter().any(|it| it.1 == Ending::Failed);
    let has_only_tests =
        run.results.iter().any(|it| !it.tested.is_empty()) && !endings.keys().any(has_table);
    let table = |node: usize| {
        let (ending, is_all) =
            (endings.get(&node).copied(), mode == Mode::AllOrNothing && has_failed);
        let reason = tied.get(&node).map(String::as_str).unwrap_or(match ending {
            _ if is_all => "the run failed elsewhere",
            None if has_only_tests => "it shares no ancestor with a failure",
            None | Some(Ending::Reused) => {
                "the run did not build it, and it shares no ancestor with a failure"
            }
            Some(_) if has_failed => "it shares no ancestor with a failure",
            Some(_) => "nothing failed",
        });
        Table {
            definition: &dag.nodes[node],
            ending,
            is_tied: is_all || tied.contains_key(&node),
            is_untouched: !has_only_tests
                && !matches!(ending, Some(Ending::Succeeded | Ending::Failed)),
            reason: reason.into(),
        }
    };
    let tables: Vec<Table> = dag.parents_first().into_iter().filter(has_table).map(table).collect();
    let old =
        tables.iter().filter(|it| if mode == Mode::Direct { it.is_stale() } else { it.is_tied });
    let degraded = degraded(&dag, &Vec::from_iter(old.map(|it| &*it.definition.info.id)), stored);
    warnings.extend(run.unknown.iter().map(|(id, ending)| {
        let loss = if *ending == Ending::Failed { ", although it failed" } else { "" };
        format!("The manifest has no node `{id}`, so its result is left out{loss}.")
    }));
    let views = tied.keys().filter(|&&it| is_view(&dag.nodes[it].info));
    for &view in views.filter(|_| mode == Mode::Partial) {
        let is_built = |it| has_only_tests || endings.get(it) == Some(&Ending::Succeeded);
        let deployed = dag.parents[view]
            .iter()
            .find(|it| has_table(it) && is_built(*it) && !tied.contains_key(it));
        warnings.extend(deployed.map(|&it| {
            let (view, parent) = (dag.name(view), dag.name(it));
            format!("The view {view} is rolled back, and will show the new data of {parent}.")
        }));
    }
    if run.results.is_empty() {
        warnings.push(
            "The run has no results, so there is no evidence that green is safe to publish.".into(),
        );
    }
    Rollback { mode, tables, degraded, has_only_tests, warnings }
}

/// What errored or has a failed test, with why, and a warning for each failure of no node.
fn failures(run: &Run, dag: &Dag) -> (BTreeMap<usize, String>, Vec<String>) {
    let (mut failures, mut warnings) = (BTreeMap::new(), Vec::new());
    for result in run.results.iter().filter(|it| it.ending == Ending::Failed) {
        let own = dag
            .find(&result.id)
            .filter(|&it| !matches!(dag.nodes[it].info.kind, NodeKind::Test | NodeKind::Operation));
        for node in result.tested.iter().filter_map(|it| dag.find(it)) {
            failures.entry(node).or_insert_with(|| format!("its test `{}` failed", result.name));
        }
        if let Some(node) = own {
            let message = result
                .message
                .as_ref()
                .map(|it| format!(": {}", text::one_line(it, 100).replace('`', "'")));
            failures.insert(node, format!("it errored{}", message.unwrap_or_default()));
        } else if result.tested.is_empty() {
            warnings.push(format!("`{}` failed, and belongs to no model.", result.name));
        }
    }
    (failures, warnings)
}

fn degraded(dag: &Dag, old: &[&str], stored: Option<&Graph>) -> Vec<Degraded> {
    let below = Dag::reach(&dag.children, old.iter().filter_map(|it| dag.find(it)));
    let infos = below.keys().map(|&it| &dag.nodes[it].info);
    let mut shown = Vec::from_iter(infos.filter(|it| it.kind == NodeKind::Exposure));
    if let Some(graph) = stored {
        let lineage = graph.lineage();
        let below = graph.descendants(old.iter().filter_map(|it| lineage.find_node(it)));
        let infos = BTreeSet::from_iter(below).into_iter().map(|it| &lineage.node(it).info);
        shown.extend(infos.filter(|it| it.kind.is_chart_or_dashboard()));
    }
    shown.sort_by_key(|it| &it.id);
    let entry = |it: &lineage_core::NodeInfo| Degraded {
        id: it.id.clone(),
        kind: it.kind,
        label: it.label.clone(),
        owner: it.owner.clone(),
    };
    shown.into_iter().map(|it| entry(it)).collect()
}
