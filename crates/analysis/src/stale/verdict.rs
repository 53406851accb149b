//! What `stale` finds, and why.

use std::cmp::Reverse;

use lineage_core::usage::Time;
use lineage_core::{Declaration, Edge, Lineage, NodeId, ThinVec};
use lineage_graph::Place;

use crate::cost::BuildCosts;
use crate::{Cause, Covered, Link, Sighting, Window};

#[derive(Debug)]
pub struct Stale<'a> {
    pub window: Window,
    pub covered: Covered,
    /// It was judged by the projects alone. The window is then only that of `costs`.
    pub is_without_logs: bool,
    pub costs: BuildCosts,
    /// What keeps the unknown findings from a verdict, the largest first.
    pub blockers: Vec<Blocker>,
    /// Unused models come costliest first, but each after all that read it. The unknown ones follow.
    pub models: Vec<Finding<'a>>,
    /// Columns too are in an order in which they can be deleted. A struct stands for its fields.
    pub columns: Vec<Finding<'a>>,
    /// Dashboards, charts, explores and fields: the unused ones, and then the unknown ones.
    pub bi: Vec<Finding<'a>>,
    /// The times between which the BI tool's query history is known.
    pub bi_history: Option<(Time, Time)>,
    /// Dashboards and charts in use, some of whose fields are in no dataset that could be read.
    pub unfollowed_dashboards: usize,
    /// The columns that are in use, but only through `SELECT *`.
    pub star_only: Vec<(Place, Sighting)>,
    /// These two say how many models and columns were judged.
    pub model_count: usize,
    pub column_count: usize,
    /// Entries of the keep-list, and of the stated reads, that match nothing.
    pub unmatched_keeps: Vec<String>,
    pub unmatched_reads: Vec<String>,
    /// The dump tools whose reads do not count, with their jobs.
    pub backups: Vec<(String, u64)>,
}

#[derive(Debug)]
pub struct Finding<'a> {
    pub place: Place,
    /// There is no doubt if the place is unused or unreferenced.
    pub doubt: Option<Doubt>,
    /// No project reads it, but without logs it is not known whether someone else does.
    pub is_unreferenced: bool,
    /// The line of its node's file that defines it. Whoever can open that file fills it in.
    pub line: Option<u32>,
    /// The codes of all the causes that must be cleared before it has a verdict.
    pub blocked_by: Vec<&'static str>,
    /// The last read by a consumer before the window.
    pub last_read: Option<Sighting>,
    /// The last read in the window by an ignored account, of this or of something that it feeds.
    pub ignored_read: Option<(Place, Sighting)>,
    /// What uses it and is not in use either. Those go first.
    pub feeds: ThinVec<Place>,
    pub tests: ThinVec<NodeId>,
    /// Nodes that stay, and that name it to no effect.
    pub dead_references: ThinVec<(NodeId, Option<&'a Edge>)>,
    /// Where it is written, if it belongs to a BI tool.
    pub declaration: Option<&'a Declaration>,
    /// When it was last opened or queried in its BI tool.
    pub last_visit: Option<Time>,
    /// The datasets, fields and dashboards that use it, and are not in use either.
    pub bi_dependents: ThinVec<&'a Declaration>,
    /// All its model's columns are unused, but its rows are not, so one must stay.
    pub is_among_last: bool,
    /// Whether it is newly unused since the compared snapshot, or `None` if none was compared.
    pub is_new: Option<bool>,
}

impl Finding<'_> {
    pub fn state(&self) -> &'static str {
        match self.doubt {
            Some(_) => "unknown",
            None if self.is_unreferenced => "unreferenced",
            None => "unused",
        }
    }
}

/// Why something may be in use after all.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Doubt {
    /// What is in doubt itself. The finding is that, or feeds it.
    pub place: Place,
    pub cause: Cause,
}

/// What keeps something alive in the first place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Root {
    Read(Sighting),
    /// A metric or a semantic model.
    Metric,
    /// This entry of the keep-list or, if there is none, dbt's `meta`.
    Kept(Option<String>),
    Exposure,
    /// This needs it, and without logs anyone may be reading that.
    Referenced(Place),
    /// A hook of a dbt run, a macro that no node calls, or a kind of node that is not known.
    Operation,
    /// A dashboard or a chart, and when it was last opened if that is known.
    Dashboard(Option<Time>),
    /// A BI tool's query history shows it being queried at this time.
    Queried(Time),
    Doubt(Cause),
}

/// For each place that is surely in use, the root that needs it and where that root is.
#[derive(Debug, Default)]
pub struct Keepers {
    pub(super) roots: Vec<Root>,
    /// By [`Place::number`], with a position in `roots`.
    pub(super) by_place: Vec<Option<(Place, u32)>>,
}

impl Keepers {
    pub fn of(&self, lineage: &lineage_core::Lineage, place: Place) -> Option<(Place, &Root)> {
        let (start, root) = (*self.by_place.get(place.number(lineage))?)?;
        Some((start, &self.roots[root as usize]))
    }
}

#[derive(Debug)]
pub struct Explanation<'a> {
    pub place: Place,
    /// A place that is in use has no finding.
    pub finding: Option<Finding<'a>>,
    /// An unused place has no root.
    pub root: Option<Root>,
    /// All that keeps it from a verdict.
    pub blockers: Vec<Blocker>,
    /// From the root's place to this one, each with why the one before needs it.
    pub path: Vec<(Place, Option<Link<'a>>)>,
}

#[derive(Debug, Default)]
pub struct Blocker {
    /// The causes all have one code, and the weightiest is first. There is at least one.
    pub causes: Vec<Cause>,
    /// The findings that it holds up, of each kind.
    pub models: usize,
    pub columns: usize,
    pub in_bi: usize,
    /// How many of those findings nothing else holds up.
    pub alone: usize,
}

impl Blocker {
    pub fn findings(&self) -> usize {
        self.models + self.columns + self.in_bi
    }
}

impl<'a> Stale<'a> {
    /// Flags each unused finding that `before`, which is of `earlier`, does not have as unused.
    pub fn compare(&mut self, lineage: &Lineage, before: Option<&Stale>, earlier: &Lineage) {
        let name = |lineage: &Lineage, place: Place| {
            let path = place.column.map(|column| lineage.column_path(column).to_lowercase());
            (lineage.node(place.node).info.id.clone(), path)
        };
        let known = before.into_iter().flat_map(Stale::findings);
        let known: rustc_hash::FxHashSet<_> =
            known.filter(|it| it.doubt.is_none()).map(|it| name(earlier, it.place)).collect();
        for finding in self.models.iter_mut().chain(&mut self.columns).chain(&mut self.bi) {
            // A struct that was unused stood for its fields.
            let mut outwards = std::iter::successors(Some(finding.place), |it| {
                Some(Place { column: Some(lineage.column(it.column?).parent?), ..*it })
            });
            let was_unused = outwards.any(|it| known.contains(&name(lineage, it)));
            finding.is_new = Some(finding.doubt.is_none() && !was_unused);
        }
    }

    /// Puts the costliest models first, and their columns too, whatever must be deleted before them.
    pub fn sort_by_cost(&mut self, lineage: &Lineage) {
        for findings in [&mut self.models, &mut self.columns] {
            findings.sort_by_cached_key(|it| {
                (it.doubt.is_some(), Reverse(self.costs.rank(lineage, it.place.node)))
            });
        }
    }

    pub fn has_new(&self) -> bool {
        self.findings().any(|finding| finding.is_new == Some(true))
    }

    pub fn findings(&self) -> impl Iterator<Item = &Finding<'a>> {
        self.models.iter().chain(&self.columns).chain(&self.bi)
    }
}
