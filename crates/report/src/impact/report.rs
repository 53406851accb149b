//! What every format of the impact report says. In its sentences, backticks mark names.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use lineage_change::impact::{Affected, Change, Impact};
use lineage_core::{Caveat, Effect, Lineage, NodeKind};
use lineage_graph::Place;

use crate::bi;
use crate::counted;
use crate::diagram::Diagram;
use crate::document::{Section, code};
use crate::location::PathOf;
use crate::readers::ReadersReport;
use crate::wording::{dbt_commands, first_few, key_name, listed, only_if, place_name, traits};

const MOST_NAMES: usize = 4;

pub struct ImpactReport<'a> {
    pub lineage: &'a Lineage,
    pub impact: &'a Impact,
    pub path_of: PathOf<'a>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Group {
    Models,
    Tests,
    Bi,
    Others,
}

/// The parts of the report in order, with their titles.
pub(super) fn groups(lineage: &Lineage) -> [(Group, &'static str); 4] {
    [
        (Group::Models, "Models"),
        (Group::Tests, "Tests"),
        (Group::Bi, bi::tools(lineage)),
        (Group::Others, "Exposures and metrics"),
    ]
}

pub(super) fn caveat(caveat: Caveat) -> &'static str {
    match caveat {
        Caveat::MacroGenerated => {
            "a macro generates this, and may adapt when dbt compiles it again"
        }
        Caveat::IncrementalSchema => {
            "its next incremental run would fail; build it with --full-refresh"
        }
        Caveat::UncompiledBranch => "a Jinja branch that was not compiled may name the column",
        Caveat::Setting => "its config names a column that it would lose",
        Caveat::UnitTest => "a unit test's fixture includes a column that it would lose",
        Caveat::Contract => "it would no longer match its enforced contract",
        Caveat::UncheckedType => {
            "it may now compute with another type, which the warehouse may refuse"
        }
    }
}

impl ImpactReport<'_> {
    pub(super) fn readers(&self) -> ReadersReport<'_> {
        ReadersReport { lineage: self.lineage, readers: self.impact.readers.as_ref() }
    }

    fn kind(&self, affected: &Affected) -> NodeKind {
        self.lineage.node(affected.node).info.kind
    }

    pub(super) fn group(&self, wanted: Group) -> Vec<&Affected> {
        let group = |it: &Affected| match self.kind(it) {
            NodeKind::Test => Group::Tests,
            kind if kind.is_consumer() => Group::Others,
            kind if kind.is_bi() => Group::Bi,
            _ => Group::Models,
        };
        self.impact.affected.iter().filter(|it| group(it) == wanted).collect()
    }

    /// Each owner's nodes, the worst off first. A test is its model's owner's business.
    pub(super) fn owners(&self) -> Vec<(&str, Vec<&Affected>)> {
        let mut owners: BTreeMap<&str, Vec<&Affected>> = BTreeMap::new();
        for affected in self.impact.affected.iter().filter(|it| self.kind(it) != NodeKind::Test) {
            let owner = self.lineage.node(affected.node).info.owner.as_deref();
            owner.into_iter().for_each(|it| owners.entry(it).or_default().push(affected));
        }
        owners.into_iter().sorted_by_key(|(_, nodes)| nodes[0].effect).collect()
    }

    pub(super) fn diagram(&self) -> Diagram {
        Diagram::from_impact(
            self.lineage,
            self.impact,
            &self.subjects(),
            &self.verdict().replace('`', ""),
        )
    }

    /// What is changed, each with the key inside it if only that is.
    pub(crate) fn subjects(&self) -> Vec<(Place, Option<&str>)> {
        let keys = self
            .impact
            .keys
            .iter()
            .map(|it| (Place::of_column(self.lineage, it.column), Some(&*it.key)));
        self.impact.subjects.iter().map(|&it| (it, None)).chain(keys).collect()
    }

    /// The models that never had the rows that stop. Their tests go without saying.
    pub(super) fn excluded(&self) -> Section {
        let models = self.impact.excluded.iter().filter(|(node, _)| !self.lineage.is_test(**node));
        let row = |(&node, filters): (_, &Vec<String>)| {
            vec![
                code(&self.lineage.node(node).info.label),
                filters.iter().map(|it| code(it)).join(", "),
            ]
        };
        Section::new("Not affected", &["Name", "Filter that keeps those rows out"], models.map(row))
    }

    /// "Dropping `a.b`"
    fn title(&self) -> String {
        let names = self
            .subjects()
            .into_iter()
            .map(|(place, key)| code(&key_name(self.lineage, place, key)));
        let subjects = first_few(names, 3);
        match &self.impact.change {
            Change::Drop => format!("Dropping {subjects}"),
            Change::Rename(name) => format!("Renaming {subjects} to {}", code(name)),
            Change::Retype(ty) => format!("Retyping {subjects} as {}", code(ty)),
            Change::Redefine => format!("Redefining {subjects}"),
            Change::Rows(predicate) => {
                format!("Stopping the rows of {subjects} where {}", code(predicate))
            }
        }
    }

    /// "2 models and 1 dashboard". A dataset counts by its fields, and a test only if it breaks.
    fn tally(&self, has_it: impl Fn(&Affected) -> bool) -> Option<String> {
        let mut counts: BTreeMap<(NodeKind, String), usize> = BTreeMap::new();
        for affected in self.impact.affected.iter().filter(|it| has_it(it)) {
            let (kind, breaks) = (self.kind(affected), affected.effect == Effect::Breaks);
            let tool = self.lineage.node(affected.node).bi_tool();
            let (noun, count) = match kind {
                NodeKind::Dataset if !affected.columns.is_empty() => {
                    (bi::counted_noun(tool, kind, true), affected.columns.len())
                }
                NodeKind::Test | NodeKind::Explore if !breaks && self.has_more_than_those() => {
                    continue;
                }
                _ => (bi::counted_noun(tool, kind, false), 1),
            };
            *counts.entry((kind, noun)).or_default() += count;
        }
        let parts: Vec<String> =
            counts.iter().map(|((_, noun), &count)| counted(count, noun)).collect();
        (!parts.is_empty()).then(|| listed(&parts))
    }

    /// Whether anything but tests and explores is affected. Those only follow what they are on.
    fn has_more_than_those(&self) -> bool {
        let mut kinds = self.impact.affected.iter().map(|it| self.kind(it));
        kinds.any(|it| !matches!(it, NodeKind::Test | NodeKind::Explore))
    }

    pub(super) fn verdict(&self) -> String {
        use Effect::*;
        let verbs: [(&[Effect], &str); 5] = [
            (&[Breaks], "breaks"),
            (&[Reshaped], "reshapes"),
            (&[Values, Rows], "changes the data of"),
            (&[Blocked], "blocks"),
            (&[Unknown], "has an unknown effect on"),
        ];
        let count = |breaks: bool| {
            let users = self.readers().users().iter().filter(|it| !breaks || it.effect == Breaks);
            users.map(|it| &it.user).collect::<BTreeSet<_>>().len()
        };
        // What cannot be mended in the same pull request comes first.
        let mut clauses = Vec::new();
        if count(true) > 0 {
            clauses.push(format!("breaks the queries of {}", counted(count(true), "reader")));
        }
        if !self.impact.kept.is_empty() {
            let kept = self.names(&self.impact.kept, 2);
            clauses.push(format!("breaks {kept} on the keep-list"));
        }
        let clause = |(effects, verb): (&[Effect], &str)| {
            Some(format!("{verb} {}", self.tally(|it| effects.contains(&it.effect))?))
        };
        clauses.extend(verbs.into_iter().filter_map(clause));
        let fails =
            self.tally(|it| it.effect != Breaks && it.caveats.iter().any(|it| it.fails_build()));
        clauses.extend(fails.map(|it| format!("fails the next build of {it}")));
        let effects = match clauses.is_empty() {
            true if count(false) > 0 => "affects nothing in the project".into(),
            true => "affects nothing downstream".into(),
            false => clauses.join("; "),
        };
        let readers = match (count(false), self.impact.unknown_readers.is_empty()) {
            (0, true) => " No logged query is affected.".into(),
            (0, false) => " Its readers are unknown.".into(),
            (all, true) if all == count(true) => String::new(),
            (all, false) if all == count(true) => " It may have other readers.".into(),
            (all, true) => format!(" It reaches {}.", counted(all, "reader")),
            (all, false) => format!(" It reaches at least {}.", counted(all, "reader")),
        };
        format!("{} {effects}.{readers}", self.title())
    }

    fn names<'p>(&self, places: impl IntoIterator<Item = &'p Place>, most: usize) -> String {
        first_few(places.into_iter().map(|&it| code(&place_name(self.lineage, it))), most)
    }

    pub(super) fn notes(&self) -> Vec<String> {
        [self.impact.notes.clone(), self.readers().notes()].concat()
    }

    /// Its name, and its kind unless that goes without saying.
    pub(super) fn name(&self, affected: &Affected) -> (&str, String) {
        let node = self.lineage.node(affected.node);
        (&node.info.label, only_if(node.info.kind != NodeKind::Test, traits(node)))
    }

    pub(super) fn reason(&self, affected: &Affected) -> String {
        let rows =
            affected.changes_rows && matches!(affected.effect, Effect::Reshaped | Effect::Values);
        format!("{}{}", affected.reason, if rows { ", and its rows change" } else { "" })
    }

    /// "breaks: `cards`; blocked: `loans`"
    pub(super) fn owned(&self, nodes: &[&Affected]) -> String {
        let with_effect = |alike: &[&Affected]| {
            let names = first_few(alike.iter().map(|it| code(self.name(it).0)), MOST_NAMES);
            format!("{}: {names}", alike[0].effect)
        };
        nodes.chunk_by(|a, b| a.effect == b.effect).map(with_effect).join("; ")
    }

    pub(super) fn commands(&self) -> Vec<String> {
        dbt_commands(&self.impact.rebuild, "")
    }
}
