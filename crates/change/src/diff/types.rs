//! What a diff is asked, and what it finds.

use std::collections::{BTreeMap, BTreeSet};

use lineage_analysis::readers::Readers;
use lineage_analysis::{LogQuery, Logs};
use lineage_core::{BiTool, Effect, Lineage, Node, NodeId, NodeInfo, NodeKind};
use lineage_edit::Location;
use lineage_engine::Workspace;
use strum::{Display, EnumString, VariantNames};

use crate::Filter;

/// The gravest is first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Display, EnumString, VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum Category {
    Breaking,
    Removed,
    Renamed,
    ForwardOnly,
    Added,
    NonBreaking,
    Metadata,
    Cosmetic,
}

pub struct Request<'a> {
    /// A selector of the models whose changes are forward-only. An empty one selects all.
    pub forward_only: Option<&'a [String]>,
    pub stored: Option<Stored<'a>>,
}

/// Production, with its BI projects and its logs.
pub struct Stored<'a> {
    pub workspace: &'a Workspace,
    pub logs: &'a Logs<'a>,
    pub query: &'a LogQuery,
}

#[derive(Debug, Default)]
pub struct Diff {
    /// By category, and then by id.
    pub changes: Vec<NodeChange>,
    /// Parents first.
    pub rebuild: Vec<Rebuilt>,
    /// For each dbt project, the terms of a selector.
    pub selectors: BTreeMap<String, Vec<String>>,
    /// How many nodes dbt's `state:modified+` would build.
    pub state_modified: usize,
    /// What forward-only changes leave with old history, and what would restate it.
    pub history: Vec<Rebuilt>,
    pub restate: BTreeMap<String, Vec<String>>,
    pub breaks: Vec<Break>,
    /// The metrics, exposures, dashboards and unit tests that get other data, and do not break.
    pub reached: Vec<Reached>,
    /// It is absent without a store or logs.
    pub readers: Option<Readers>,
    /// They are of the earlier side's graph, because the stored one already lacks what is lost.
    pub has_earlier_readers: bool,
    /// Each is a whole sentence.
    pub notes: Vec<String>,
}

#[derive(Debug)]
pub struct NodeChange {
    /// As it is after the change, unless it is removed.
    pub info: NodeInfo,
    pub category: Category,
    /// The id that it had, if it is renamed.
    pub from: Option<String>,
    pub added: Vec<String>,
    pub removed: Vec<String>,
    /// In an order in which each new name is free. An old name may be among `added`.
    pub renamed: Vec<(String, String)>,
    pub retyped: Vec<Retyped>,
    pub redefined: Vec<String>,
    pub rewrites: Vec<Rewrite>,
    pub filters: Vec<FilterChange>,
    pub changes_rows: bool,
    /// Clauses, for what the lists do not say.
    pub reasons: Vec<String>,
    /// dbt would count it as modified.
    pub is_edited: bool,
    /// An edit has given its table another name, schema or database.
    pub(crate) has_other_table: bool,
    pub(crate) before: Option<NodeId>,
    pub(crate) after: Option<NodeId>,
}

impl NodeChange {
    pub const OTHER_DOCS: &str = "its docs, tags or owner have changed";

    pub(super) fn new(info: NodeInfo, category: Category) -> Self {
        let (added, removed, renamed, retyped, redefined, reasons) = Default::default();
        Self {
            info,
            category,
            from: None,
            added,
            removed,
            renamed,
            retyped,
            redefined,
            rewrites: Vec::new(),
            filters: Vec::new(),
            changes_rows: false,
            reasons,
            is_edited: true,
            has_other_table: false,
            before: None,
            after: None,
        }
    }

    /// A model that nobody edited, and that differs only because its parents do.
    pub fn only_follows(&self) -> bool {
        let has_cause = self.reasons.iter().any(|it| it != super::columns::REORDERED);
        self.info.kind == NodeKind::Model && !self.is_edited && !has_cause
    }

    pub(crate) fn alters_what_was_there(&self) -> bool {
        let columns =
            self.removed.len() + self.renamed.len() + self.retyped.len() + self.redefined.len();
        self.changes_rows || columns > 0
    }

    pub(crate) fn only_alters_incremental_runs(&self) -> bool {
        self.reasons == ["its rows may change under `is_incremental()`"]
            && self.added.len() + self.removed.len() + self.retyped.len() + self.redefined.len()
                == 0
    }

    /// Whether the column that had this name now has another.
    pub(crate) fn was_renamed(&self, name: &str) -> bool {
        self.renamed.iter().any(|(from, _)| from.eq_ignore_ascii_case(name))
    }

    /// The names that no column has any more.
    pub(crate) fn lost_names(&self) -> impl Iterator<Item = &String> {
        let left = self.removed.iter().chain(self.renamed.iter().map(|(from, _)| from));
        left.filter(|it| !self.reused_names().any(|own| own == *it))
    }

    /// The names that a renamed column left, and that another now has.
    pub(crate) fn reused_names(&self) -> impl Iterator<Item = &String> {
        let new_names = self.added.iter().chain(self.renamed.iter().map(|(_, to)| to));
        new_names.filter(|it| self.was_renamed(it))
    }
}

#[derive(Debug)]
pub struct Retyped {
    pub column: String,
    pub from: String,
    pub to: String,
}

/// A step of a redefined column that is new, gone or other than it was.
#[derive(Debug)]
pub struct Rewrite {
    pub column: String,
    /// It is the column itself, or one of a CTE that it is made from.
    pub step: String,
    pub before: Option<String>,
    pub after: Option<String>,
}

/// A filter or a join that is new, gone or other than it was.
#[derive(Debug)]
pub struct FilterChange {
    pub before: Option<Filter>,
    pub after: Option<Filter>,
    /// When it runs, if not in every build.
    pub condition: Option<String>,
}

#[derive(Debug)]
pub struct Rebuilt {
    pub id: String,
    pub label: String,
    /// A clause.
    pub reason: String,
    /// Those whose values change.
    pub columns: Vec<String>,
    pub changes_rows: bool,
    /// An ordinary run would keep what its table has.
    pub needs_full_refresh: bool,
}

#[derive(Debug)]
pub struct Break {
    pub id: String,
    pub tool: Option<BiTool>,
    pub kind: NodeKind,
    pub label: String,
    /// A clause.
    pub reason: String,
    pub location: Option<Location>,
}

impl Break {
    pub(super) fn new(
        lineage: &Lineage,
        node: NodeId,
        reason: String,
        location: Option<Location>,
    ) -> Self {
        let info = &lineage.node(node).info;
        let tool = lineage.node(node).bi_tool();
        Self {
            id: info.id.clone(),
            tool,
            kind: info.kind,
            label: info.label.clone(),
            reason,
            location,
        }
    }
}

#[derive(Debug)]
pub struct Reached {
    pub node: Node,
    /// A clause.
    pub reason: String,
}

impl Reached {
    pub(super) fn new(lineage: &Lineage, node: NodeId, reason: String) -> Self {
        Self { node: lineage.node(node).clone(), reason }
    }
}

/// What `--fail-on` can name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Gate {
    /// Something stops working.
    Breaks,
    Category(Category),
}

impl VariantNames for Gate {
    const VARIANTS: &'static [&'static str] = &[
        "breaks",
        "breaking",
        "removed",
        "renamed",
        "forward-only",
        "added",
        "non-breaking",
        "metadata",
        "cosmetic",
    ];
}

impl std::str::FromStr for Gate {
    type Err = strum::ParseError;

    fn from_str(word: &str) -> Result<Self, Self::Err> {
        if word == "breaks" { Ok(Self::Breaks) } else { word.parse().map(Self::Category) }
    }
}

impl Diff {
    /// The accounts with a logged query that would fail.
    pub fn broken_readers(&self) -> BTreeSet<&str> {
        let users = self.readers.iter().flat_map(|it| &it.users);
        users.filter(|it| it.effect == Effect::Breaks).map(|it| &*it.user).collect()
    }

    /// What is removed or renamed, or leaves something broken, counts as breaking too.
    pub fn fails_on(&self, gates: &[Gate]) -> bool {
        let on_breaking = gates.contains(&Gate::Category(Category::Breaking));
        let fails = |it: &NodeChange| {
            gates.contains(&Gate::Category(it.category))
                || (on_breaking && it.category <= Category::Renamed)
        };
        let stops_working = !self.breaks.is_empty() || !self.broken_readers().is_empty();
        self.changes.iter().any(fails)
            || (on_breaking && !self.breaks.is_empty())
            || (stops_working && gates.contains(&Gate::Breaks))
    }
}
