//! The impact report for programs.

use std::collections::BTreeMap;
use std::io::{self, Write};

use lineage_change::impact::{Affected, Change};
use lineage_core::{Caveat, Effect, NodeKind};
use schemars::JsonSchema;
use serde::Serialize;

use super::report::{ImpactReport, caveat};
use crate::coverage::WireWindow;
use crate::json::Reference;
use crate::location::{WireLocation, line_text};
use crate::readers::Reader;
use crate::table::{Csv, optional};
use crate::wording::{counted, only_if, place_name};

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Impact")]
pub(super) struct WireImpact<'a> {
    verdict: String,
    change: &'static str,
    /// The new name or type, or the predicate of the rows that stop.
    to: Option<&'a str>,
    subjects: Vec<Reference<'a>>,
    affected: Vec<WireAffected<'a>>,
    /// The nodes that never had the rows that stop.
    excluded: Vec<Excluded<'a>>,
    owners: Vec<Owner<'a>>,
    users: Vec<Reader<'a>>,
    /// The nodes that may have readers beyond `users`.
    unknown_readers: Vec<&'a str>,
    /// What is on the keep-list, and would be gone.
    kept: Vec<Reference<'a>>,
    window: Option<WireWindow>,
    /// For the project in which the change is made.
    selector: Option<String>,
    selectors: BTreeMap<&'a str, String>,
    notes: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Affected")]
struct WireAffected<'a> {
    id: &'a str,
    #[schemars(with = "String")]
    kind: NodeKind,
    name: &'a str,
    /// What its own tool shows it as, and what people call its kind.
    title: &'a str,
    noun: String,
    #[schemars(with = "String")]
    effect: Effect,
    reason: &'a str,
    columns: &'a [String],
    added: &'a [String],
    changes_rows: bool,
    locations: Vec<AffectedLocation<'a>>,
    #[schemars(with = "Vec<String>")]
    caveats: Vec<Caveat>,
    /// Each caveat in words.
    caveat_notes: Vec<&'static str>,
    via: Vec<&'a str>,
    owner: Option<&'a str>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Spot")]
struct AffectedLocation<'a> {
    #[serde(flatten)]
    location: WireLocation<'a>,
    message: Option<&'a str>,
}

#[derive(Serialize, JsonSchema)]
struct Excluded<'a> {
    id: &'a str,
    name: &'a str,
    filters: &'a [String],
}

#[derive(Serialize, JsonSchema)]
struct Owner<'a> {
    owner: &'a str,
    ids: Vec<&'a str>,
}

pub(super) fn json<'a>(report: &'a ImpactReport) -> WireImpact<'a> {
    let (lineage, impact) = (report.lineage, report.impact);
    let id = |node| &*lineage.node(node).info.id;
    let (change, to) = match &impact.change {
        Change::Drop => ("drop", None),
        Change::Rename(name) => ("rename", Some(&**name)),
        Change::Retype(ty) => ("retype", Some(&**ty)),
        Change::Redefine => ("redefine", None),
        Change::Rows(predicate) => ("rows", Some(&**predicate)),
    };
    let selectors: BTreeMap<&str, String> =
        impact.rebuild.iter().map(|(name, terms)| (&**name, terms.join(" "))).collect();
    let subjects = report.subjects();
    let project = subjects.first().map_or("", |(it, _)| &lineage.node(it.node).project);
    let owner = |(owner, nodes): (_, Vec<&Affected>)| Owner {
        owner,
        ids: nodes.iter().map(|it| id(it.node)).collect(),
    };
    WireImpact {
        verdict: report.verdict(),
        change,
        to,
        subjects: subjects
            .iter()
            .map(|&(place, key)| Reference::of_key(lineage, place, key))
            .collect(),
        excluded: impact
            .excluded
            .iter()
            .map(|(&node, filters)| Excluded {
                id: id(node),
                name: &lineage.node(node).info.label,
                filters,
            })
            .collect(),
        affected: impact.affected.iter().map(|it| entry(report, it)).collect(),
        owners: report.owners().into_iter().map(owner).collect(),
        users: report.readers().wire(),
        unknown_readers: impact.unknown_readers.iter().map(|&it| id(it)).collect(),
        kept: Reference::all(lineage, &impact.kept),
        window: impact.readers.as_ref().map(|it| WireWindow::new(it.window, &it.covered)),
        selector: selectors.get(project).cloned(),
        selectors,
        notes: report.notes(),
    }
}

fn entry<'a>(report: &ImpactReport<'a>, affected: &'a Affected) -> WireAffected<'a> {
    let info = &report.lineage.node(affected.node).info;
    let locations = affected.locations.iter().map(|(location, message)| AffectedLocation {
        location: WireLocation::new(Some(location), report.path_of),
        message: message.as_deref(),
    });
    WireAffected {
        id: &info.id,
        kind: info.kind,
        name: &info.label,
        title: &info.name,
        noun: crate::bi::full_noun(report.lineage.node(affected.node)),
        caveat_notes: affected.caveats.iter().map(|&it| caveat(it)).collect(),
        effect: affected.effect,
        reason: &affected.reason,
        columns: &affected.columns,
        added: &affected.added,
        changes_rows: affected.changes_rows,
        locations: locations.collect(),
        caveats: affected.caveats.iter().copied().collect(),
        via: affected.causes.iter().map(|&it| &*report.lineage.node(it).info.id).collect(),
        owner: info.owner.as_deref(),
    }
}

/// A row for each place in each node, and then one for each reader.
pub(super) fn csv(report: &ImpactReport, out: &mut dyn Write) -> io::Result<()> {
    let mut csv = Csv::new(out, "id kind effect columns reason caveats owner file line sql")?;
    for affected in &report.impact.affected {
        let info = &report.lineage.node(affected.node).info;
        let places = affected.locations.iter().map(|(it, _)| Some(it));
        for location in places.chain(affected.locations.is_empty().then_some(None)) {
            csv.row(&[
                &info.id,
                info.kind.into_str(),
                affected.effect.into_str(),
                &affected.columns.join(" "),
                &affected.reason,
                &Vec::from_iter(affected.caveats.iter().map(|it| it.into_str())).join(" "),
                info.owner.as_deref().unwrap_or_default(),
                location.map_or("", |it| &it.file),
                &optional(location.and_then(|it| it.line())),
                location.and_then(line_text).unwrap_or_default(),
            ])?;
        }
    }
    for user in report.readers().users() {
        let places = Vec::from_iter(user.places.keys().map(|&it| place_name(report.lineage, it)));
        let tool = only_if(!user.tool.is_empty(), format!(" with {}", user.tool));
        let (reads, last) = (counted(user.reads as usize, "read"), user.last.day());
        let reason = format!("{reads}{tool}, last on {last}");
        csv.row(&[&user.user, "reader", user.effect.into_str(), &places.join(" "), &reason])?;
    }
    csv.finish()
}
