//! What every format of the `broken` report says.

use itertools::Itertools;
use lineage_analysis::broken::Broken;
use lineage_core::{Breakage, Lineage, NodeKind};

use crate::bi;
use crate::wording::{self, capitalised};

pub struct BrokenReport<'a> {
    pub lineage: &'a Lineage,
    pub found: &'a Broken<'a>,
    /// A breakage's file, as a path that the reader can open.
    pub path_of: &'a dyn Fn(&Breakage) -> String,
}

/// The order in which a verdict counts them. The words for saved charts come last.
const KINDS: [&str; 12] = [
    "file",
    "derived table",
    "query",
    "view",
    "dataset",
    "data source",
    "table",
    "field",
    "explore",
    "join",
    "dashboard",
    "tile",
];

impl BrokenReport<'_> {
    /// What is broken: its kind, and its name.
    pub(super) fn subject<'a>(&'a self, breakage: &'a Breakage) -> (&'static str, &'a str) {
        let node = self.lineage.node(breakage.node);
        let info = &node.info;
        match (info.kind, breakage.part.as_deref(), breakage.field.as_deref()) {
            (NodeKind::Dataset, _, Some(part)) | (NodeKind::Dashboard, Some(part), _) => {
                (bi::noun(node, true), part)
            }
            (NodeKind::Explore, Some(join), _) if join != info.name => ("join", join),
            (kind, ..) if kind.is_bi() && kind != NodeKind::BiFile => {
                (bi::noun(node, false), &info.name)
            }
            _ => ("file", &breakage.file),
        }
    }

    /// "The tile `t` of `dashboard.d`"
    pub(super) fn title(&self, breakage: &Breakage) -> String {
        let (kind, name) = self.subject(breakage);
        let (name, holder) = (name.replace('`', "'"), &self.lineage.node(breakage.node).info.label);
        match kind {
            "field" => {
                format!("The field `{}.{name}`", breakage.view.as_deref().unwrap_or_default())
            }
            "join" | "tile" => format!("The {kind} `{name}` of `{holder}`"),
            _ => format!("The {kind} `{name}`"),
        }
    }

    pub(super) fn verdict(&self) -> String {
        let tally = |breakages: &[&Breakage]| {
            let subjects = breakages.iter().map(|it| (self.subject(it), it.node)).unique();
            let counts = subjects.map(|((kind, _), _)| kind).counts();
            let rank = |kind: &str| KINDS.iter().position(|it| *it == kind).unwrap_or(KINDS.len());
            let counts = counts.into_iter().sorted_by_key(|it| (rank(it.0), it.0));
            wording::tally(&Vec::from_iter(counts.map(|(kind, count)| (count, kind))))
        };
        let broken = tally(&self.found.broken).unwrap_or("Nothing is".into());
        let unknown = tally(&self.found.unknown).map(|it| format!(" {it} unknown."));
        format!("{broken} broken.{}", unknown.unwrap_or_default())
    }
}

/// The cause and the likely new name, as sentences.
pub(super) fn reason(breakage: &Breakage) -> String {
    let mut reason = capitalised(breakage.reason.trim_end_matches('.')) + ".";
    reason.extend(breakage.suggestion.as_ref().map(|name| format!(" It is likely `{name}` now.")));
    reason
}
