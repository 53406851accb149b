//! The DDL that takes the tables that exist to the columns that the SQL wants.
//!
//! `needs` compares one table with its model, `engine` knows what each warehouse can alter and how
//! it is written, and `table` turns one table's needs into steps.

mod engine;
mod needs;
mod readers;
mod table;

use std::collections::BTreeSet;

use lineage_core::{Dialect, NodeId, NodeInfo, TableName};
use lineage_graph::Graph;
use rustc_hash::FxHashMap;

use crate::ddl::is_view;
use crate::diff::{NodeChange, Stored, compare};
use crate::{ChangeError, Compiler, Side};
use needs::Existing;
use table::Planner;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Policy {
    /// Leftover columns, wider types and missing NOT NULLs may stay.
    Relaxed,
    Strict,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strategy {
    Never,
    Fail,
    Alter,
    AlterReplace,
    Replace,
}

pub struct Request<'a> {
    pub policy: Policy,
    pub strategy: Strategy,
    pub is_append_only: bool,
    /// The schema in which to try it on copies.
    pub preview: Option<&'a str>,
    pub allows_data_loss: bool,
    pub select: &'a [String],
    pub exclude: &'a [String],
    pub stored: Option<Stored<'a>>,
}

#[derive(Debug)]
pub struct Migration {
    /// In the order in which they are run.
    pub steps: Vec<Step>,
    /// The engine can undo DDL, so the steps belong in one transaction.
    pub is_atomic: bool,
    /// Whole sentences.
    pub notes: Vec<String>,
}

#[derive(Debug)]
pub struct Step {
    pub id: String,
    pub label: String,
    pub table: TableName,
    pub action: &'static str,
    pub column: Option<String>,
    /// A clause in the imperative.
    pub summary: String,
    /// Each has its semicolon. None, unless it is `Ready`.
    pub statements: Vec<String>,
    pub state: State,
    /// The columns of which data may be lost.
    pub loses: Vec<String>,
    /// Who still reads those. Absent if there are no logs to say.
    pub readers: Option<Vec<String>>,
    /// The models and Looker fields that still use them.
    pub dependants: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum State {
    Ready,
    /// It would lose data.
    Withheld,
    /// With a clause that says why, and what to do.
    Impossible(String),
    /// The strategy is not to migrate.
    Reported,
}

impl Migration {
    pub fn fails(&self, strategy: Strategy) -> bool {
        strategy != Strategy::Never && self.steps.iter().any(|it| it.state != State::Ready)
    }
}

impl Step {
    fn new(
        info: &NodeInfo,
        table: &TableName,
        action: &'static str,
        summary: String,
        statements: Vec<String>,
    ) -> Self {
        let (column, loses, readers, dependants) = Default::default();
        Self {
            id: info.id.clone(),
            label: info.label.clone(),
            table: table.clone(),
            action,
            column,
            summary,
            statements,
            state: State::Ready,
            loses,
            readers,
            dependants,
        }
    }
}

/// The tables are those of `before`, if it is given and has a catalog.
pub fn migrate(
    before: Option<&Side>,
    after: &Side,
    request: &Request,
) -> Result<Migration, ChangeError> {
    let (graph, old_graph) = (Graph::new(&after.lineage), before.map(|it| Graph::new(&it.lineage)));
    let new = Compiler::of_projects(&graph, &after.projects);
    let old = before
        .zip(old_graph.as_ref())
        .map(|(side, graph)| Compiler::of_projects(graph, &side.projects));
    let changes = old.as_ref().map(|it| compare(it, &new)).unwrap_or_default();
    let changes: FxHashMap<NodeId, &NodeChange> =
        changes.iter().filter_map(|it| Some((it.after?, it))).collect();
    let (built, has_tables) =
        before.zip(old.as_ref()).filter(|(it, _)| !it.tables.is_empty()).unwrap_or((after, &new));
    if built.tables.is_empty() {
        return Err(ChangeError::NoCatalog);
    }
    let (mut nodes, levels) = (graph.select(request.select, request.exclude)?, graph.levels());
    nodes.sort_by_key(|it| levels[it.0 as usize]);
    let (mut planner, mut missing) = (Planner::new(&new, request), Vec::new());
    for node in nodes.into_iter().filter(|&it| is_table(&after.lineage.node(it).info)) {
        let (info, change) = (&after.lineage.node(node).info, changes.get(&node));
        let earlier_id = change.and_then(|it| it.from.as_ref()).unwrap_or(&info.id);
        let id = if std::ptr::eq(built, after) { &info.id } else { earlier_id };
        let own = built
            .lineage
            .find_node(id)
            .map(|it| &built.lineage.node(it).info)
            .filter(|it| is_table(it));
        let Some((columns, name)) =
            built.tables.get(id).zip(own.and_then(|it| it.relation.as_ref()))
        else {
            missing.push(format!("`{}`", info.label));
            continue;
        };
        let earlier =
            old.as_ref().and_then(|it| it.definition(it.graph.lineage().find_node(earlier_id)?));
        let not_null =
            earlier.filter(|it| it.build.has_contract).map_or(&[][..], |it| &it.build.not_null);
        let renamed = change.map_or(&[][..], |it| &it.renamed);
        planner.add(node, &Existing { name, columns, not_null, renamed })?;
    }
    let (mut steps, mut notes) = planner.finish();
    readers::add(&mut steps, &new, request.stored.as_ref())?;
    if request.preview.is_none() {
        around_views(&mut steps, has_tables, &new, &mut notes);
    }
    if !missing.is_empty() {
        let more = if missing.len() > 8 {
            format!(" and {} more", missing.len() - 8)
        } else {
            String::new()
        };
        notes.push(format!(
            "The catalog has no table for {}{more}, which dbt will create.",
            missing[..missing.len().min(8)].join(", ")
        ));
    }
    let mut dialects = after.projects.iter().filter(|it| !it.kind.is_looker()).map(|it| it.dialect);
    Ok(Migration { steps, is_atomic: dialects.all(|it| it == Dialect::Postgres), notes })
}

fn is_table(info: &NodeInfo) -> bool {
    use lineage_core::NodeKind::{Model, Snapshot};
    matches!(info.kind, Model | Snapshot) && info.relation.is_some() && !is_view(info)
}

/// PostgreSQL and Redshift refuse to retype or drop what a view reads, so such views go and come back.
fn around_views(steps: &mut Vec<Step>, built: &Compiler, new: &Compiler, notes: &mut Vec<String>) {
    let (lineage, later) = (built.graph.lineage(), new.graph.lineage());
    let is_in_the_way = |it: &&Step| {
        it.state == State::Ready
            && ["drop-column", "retype-column", "recreate-table"].contains(&it.action)
    };
    let tables = steps.iter().filter(is_in_the_way).filter_map(|it| lineage.find_node(&it.id));
    let mut waiting: Vec<NodeId> = tables
        .filter(|&it| matches!(built.dialect(it), Dialect::Postgres | Dialect::Redshift))
        .collect();
    let (levels, mut bound) = (built.graph.levels(), BTreeSet::new());
    while let Some(node) = waiting.pop() {
        let children = built
            .graph
            .children(node)
            .map(|it| it.child)
            .filter(|&it| is_view(&lineage.node(it).info) || built.is_ephemeral(it));
        waiting.extend(children.filter(|&it| bound.insert((levels[it.0 as usize], it))));
    }
    // The later SQL can be used only where it names the same tables.
    let has_same_names = later.nodes.iter().all(|it| {
        lineage
            .find_node(&it.info.id)
            .is_none_or(|own| lineage.node(own).info.relation == it.info.relation)
    });
    let (is_whole, mut left) = (steps.iter().all(|it| it.state == State::Ready), Vec::new());
    for (_, view) in bound {
        let (info, dialect) = (&lineage.node(view).info, built.dialect(view));
        let Some(name) = &info.relation else { continue };
        let kind =
            if info.materialized.as_deref() == Some("view") { "VIEW" } else { "MATERIALIZED VIEW" };
        let drop = format!("DROP {kind} IF EXISTS {};", name.quoted(dialect));
        steps.insert(
            0,
            Step::new(
                info,
                name,
                "drop-view",
                "drop this view, which is in the way".into(),
                vec![drop],
            ),
        );
        let Some(node) = later.find_node(&info.id) else { continue };
        let reads_only_what_is_there = new
            .graph
            .parents(node)
            .map(|it| &later.node(it.parent).info)
            .all(|it| lineage.find_node(&it.id).is_some());
        match new
            .code(node)
            .filter(|_| has_same_names && is_whole && left.is_empty() && reads_only_what_is_there)
        {
            Some(code) => {
                let create = format!(
                    "CREATE {kind} {} AS\n{}\n;",
                    name.quoted(dialect),
                    code.sql.trim().trim_end_matches(';')
                );
                steps.push(Step::new(
                    info,
                    name,
                    "create-view",
                    "create this view again".into(),
                    vec![create],
                ));
            }
            None => left.push(format!("`{}`", info.label)),
        }
    }
    notes.extend((!left.is_empty()).then(|| {
        format!(
            "These views are dropped, and `dbt run` has to create them again: {}.",
            left.join(", ")
        )
    }));
}
