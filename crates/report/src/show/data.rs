//! What `show` says, for programs. The text is written from this too.

use std::cmp::Reverse;

use itertools::Itertools;
use lineage_analysis::usage::Used;
use lineage_change::formula::{Formula, Operand, described_original};
use lineage_core::{ColumnId, NodeId, NodeKind, key_within};
use lineage_graph::{Key, Place};
use schemars::JsonSchema;
use serde::Serialize;

use super::ShowReport;
use crate::coverage::WireWindow;
use crate::json::Reference;
use crate::location::WireLocation;
use crate::stale::state_and_reason;

#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum Wire<'a> {
    Model(WireModel<'a>),
    Column(WireColumn<'a>),
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "ShowModel")]
pub(super) struct WireModel<'a> {
    id: &'a str,
    #[schemars(with = "String")]
    kind: NodeKind,
    name: &'a str,
    description: Option<&'a str>,
    owner: Option<&'a str>,
    materialized: Option<&'a str>,
    table: Option<String>,
    file: Option<&'a str>,
    #[serde(flatten)]
    pub usage: Use,
    pub columns: Vec<Described<'a>>,
    /// It is false if the model may have other columns too.
    columns_complete: bool,
    parents: Vec<&'a str>,
    children: Vec<&'a str>,
    tests: Vec<&'a str>,
    window: Option<WireWindow>,
    pub notes: Vec<&'a str>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "ShowColumn")]
pub(super) struct WireColumn<'a> {
    id: &'a str,
    column: String,
    #[serde(flatten)]
    pub described: Described<'a>,
    /// The steps that give the column. A union has one for each branch.
    result: Operands<'a>,
    /// The last step comes first, and plain copies are left out.
    steps: Vec<Step<'a>>,
    filters: Vec<Filter<'a>>,
    sources: Vec<Reference<'a>>,
    /// The keys inside it that any SQL names.
    pub keys: Vec<String>,
    dashboards: Vec<&'a str>,
    /// The charts, exposures and metrics that it reaches.
    consumers: Vec<&'a str>,
    /// Those who read it, or anything made from it.
    pub readers: Vec<Reader<'a>>,
    pub downstream_reads: Option<u64>,
    window: Option<WireWindow>,
    pub notes: Vec<&'a str>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "ShownColumn")]
pub(super) struct Described<'a> {
    pub name: String,
    #[serde(rename = "type")]
    pub data_type: Option<&'a str>,
    pub description: Option<&'a str>,
    /// The column that it copies, if the description is that one's.
    inherited_from: Option<Reference<'a>>,
    #[serde(skip)]
    pub original: Option<Place>,
    #[serde(flatten)]
    pub usage: Use,
}

/// Each is null without logs.
#[derive(Serialize, JsonSchema)]
pub(super) struct Use {
    pub reads: Option<u64>,
    pub last_read: Option<String>,
    pub state: Option<&'static str>,
    pub reason: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "FormulaStep")]
struct Step<'a> {
    id: &'a str,
    /// It may be a column of one of the node's CTEs.
    column: &'a str,
    expression: &'a str,
    file: Option<&'a str>,
    line: Option<u32>,
    path: Option<String>,
    inputs: Vec<Input<'a>>,
    group_by: &'a [String],
    /// When it runs, if not in every build.
    condition: Option<&'a str>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "FormulaInput")]
struct Input<'a> {
    /// As the expression has it.
    name: &'a str,
    #[serde(flatten)]
    operands: Operands<'a>,
}

#[derive(Serialize, JsonSchema)]
struct Operands<'a> {
    /// Positions in `steps`.
    steps: Vec<usize>,
    sources: Vec<Reference<'a>>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "FormulaFilter")]
struct Filter<'a> {
    id: &'a str,
    /// Such as `where` or `left join`.
    clause: &'a str,
    expression: &'a str,
    location: WireLocation<'a>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "ShownReader")]
pub(super) struct Reader<'a> {
    pub user: &'a str,
    /// Of the column itself.
    pub reads: u64,
    /// Of the column or anything made from it.
    pub all_reads: u64,
}

pub(super) fn json<'a>(report: &ShowReport<'a>) -> Wire<'a> {
    match report.column {
        Some((key, formula)) => Wire::Column(report.of_column(key, formula)),
        None => Wire::Model(report.of_model()),
    }
}

impl<'a> ShowReport<'a> {
    fn id(&self, node: NodeId) -> &'a str {
        &self.graph.lineage().node(node).info.id
    }

    /// Its parents, its children and its tests.
    pub(super) fn neighbours(&self) -> [Vec<NodeId>; 3] {
        let others = |all: Vec<NodeId>| all.into_iter().filter(|&it| it != self.node).sorted();
        let children = others(self.graph.children(self.node).map(|it| it.child).collect());
        let (tests, children) = children.partition(|&it| self.graph.lineage().is_test(it));
        [
            others(self.graph.parents(self.node).map(|it| it.parent).collect()).collect(),
            children,
            tests,
        ]
    }

    fn row(&self, name: Option<&str>) -> Option<&'a Used> {
        let rows = self.usage.into_iter().flat_map(|it| it.models.iter().chain(&it.columns));
        { rows }.find(|it| it.node == self.node && it.column.as_deref() == name)
    }

    fn use_of(&self, column: Option<ColumnId>, name: Option<&str>) -> Use {
        let verdict = self.why.and_then(|(window, all)| {
            Some(state_and_reason(
                self.graph.lineage(),
                window,
                all.iter().find(|it| it.place.column == column)?,
            ))
        });
        let ((state, reason), row) = (verdict.unzip(), self.row(name));
        let last_read = row.and_then(|it| it.direct.last).map(|it| it.day().to_string());
        Use { reads: row.map(|it| it.direct.reads), last_read, state, reason }
    }

    fn described(&self, column: ColumnId, key: &str) -> Described<'a> {
        let (lineage, name) = (self.graph.lineage(), self.graph.full_key(column, key));
        let described = described_original(self.graph, column).filter(|_| key.is_empty());
        let original = described.filter(|&it| it != column).map(|it| Place::of_column(lineage, it));
        Described {
            data_type: lineage.column(column).data_type.as_deref().filter(|_| key.is_empty()),
            description: described.and_then(|it| lineage.column(it).description.as_deref()),
            inherited_from: original.map(|it| Reference::new(lineage, it)),
            original,
            usage: self.use_of(Some(column), Some(&name)),
            name,
        }
    }

    fn window(&self) -> Option<WireWindow> {
        self.usage.map(|it| WireWindow::new(it.window, &it.covered))
    }

    fn of_model(&self) -> WireModel<'a> {
        let (lineage, node) = (self.graph.lineage(), self.graph.lineage().node(self.node));
        let [parents, children, tests] =
            self.neighbours().map(|all| all.into_iter().map(|it| self.id(it)).collect());
        WireModel {
            id: &node.info.id,
            kind: node.info.kind,
            name: &node.info.label,
            description: node.info.description.as_deref(),
            owner: node.info.owner.as_deref(),
            materialized: node.info.materialized.as_deref(),
            table: node.info.relation.as_ref().map(ToString::to_string),
            file: node.info.file.as_deref(),
            usage: self.use_of(None, None),
            columns: lineage.columns_of(self.node).map(|it| self.described(it, "")).collect(),
            columns_complete: node.columns_complete,
            parents,
            children,
            tests,
            window: self.window(),
            notes: self.notes.iter().map(String::as_str).collect(),
        }
    }

    fn reference(&self, Key { column, key }: &Key) -> Reference<'a> {
        Reference::of_key(
            self.graph.lineage(),
            Place::of_column(self.graph.lineage(), *column),
            Some(key),
        )
    }

    fn operands(&self, all: &[Operand]) -> Operands<'a> {
        let (steps, sources) = all.iter().partition_map(|it| match it {
            Operand::Step(at) => itertools::Either::Left(*at),
            Operand::Source(it) => itertools::Either::Right(self.reference(it)),
        });
        Operands { steps, sources }
    }

    fn readers(&self) -> Vec<Reader<'a>> {
        let Some(usage) = self.usage else { return Vec::new() };
        let direct: rustc_hash::FxHashMap<u32, u64> = usage.total.users.reads().collect();
        let all = usage.total_with_downstream.as_ref().unwrap_or(&usage.total).users.reads();
        let reader = |(user, all_reads)| Reader {
            user: &usage.users[user as usize],
            reads: direct.get(&user).copied().unwrap_or(0),
            all_reads,
        };
        all.map(reader).sorted_by_key(|it| (Reverse(it.all_reads), it.user)).collect()
    }

    fn of_column(&self, key: &Key, formula: &'a Formula) -> WireColumn<'a> {
        let (lineage, described) = (self.graph.lineage(), self.described(key.column, &key.key));
        let step = |it: &'a lineage_change::formula::Step| Step {
            id: self.id(it.node),
            column: &it.name,
            expression: &it.expression,
            file: it.location.as_ref().map(|it| &*it.file),
            line: it.location.as_ref().and_then(|it| it.line()),
            path: it.location.as_ref().map(self.path_of),
            inputs: it
                .inputs
                .iter()
                .map(|(name, all)| Input { name, operands: self.operands(all) })
                .collect(),
            group_by: &it.group_keys,
            condition: it.condition.as_deref(),
        };
        let filters = formula.filters.iter().map(|(node, it, location)| Filter {
            id: self.id(*node),
            clause: it.clause,
            expression: &it.expression,
            location: WireLocation::new(location.as_ref(), self.path_of),
        });
        let (dashboards, consumers): (Vec<_>, Vec<_>) = formula
            .consumers
            .iter()
            .partition(|&&it| lineage.node(it).info.kind == NodeKind::Dashboard);
        WireColumn {
            id: self.id(self.node),
            column: described.name.clone(),
            downstream_reads: self
                .row(Some(&described.name))
                .and_then(|it| Some(it.downstream.as_ref()?.reads)),
            described,
            result: self.operands(&formula.results),
            steps: formula.steps.iter().map(step).collect(),
            filters: filters.collect(),
            sources: formula.sources.iter().map(|it| self.reference(it)).collect(),
            keys: self
                .graph
                .named_keys(key.column)
                .iter()
                .filter(|it| key_within(it, &key.key).is_some_and(|rest| !rest.is_empty()))
                .map(|it| self.graph.full_key(key.column, it))
                .collect(),
            dashboards: dashboards.into_iter().map(|it| self.id(it)).collect(),
            consumers: consumers.into_iter().map(|it| self.id(it)).collect(),
            readers: self.readers(),
            window: self.window(),
            notes: formula.notes.iter().chain(self.notes).map(String::as_str).collect(),
        }
    }
}
