//! What every format of the stale report says.

use std::collections::BTreeMap;

use lineage_analysis::Window;
use lineage_analysis::stale::{Cause, Finding, Sighting};
use lineage_core::usage::How;
use lineage_core::{Lineage, NodeId, NodeKind};
use lineage_graph::Place;

use super::{Report, looker};
use crate::wording::{bytes, capitalised, first_few, place_name, spoken, tally};
use crate::{counted, coverage};

/// After this many days, the end of the logs is worth a remark.
const OLD_LOGS: u32 = 7;

pub(super) const KEEP_ONE: &str = "the table's rows are in use, so keep one of its columns";

pub(super) fn code(cause: &Cause, window: Window) -> &'static str {
    match cause {
        Cause::Uncovered(_) => "uncovered-database",
        Cause::MissingDays(covered) if covered.since > window.from => "short-logs",
        Cause::MissingDays(_) => "missing-days",
        Cause::VagueRead(_) => "unknown-columns",
        Cause::HiddenJob(_) => "hidden-job",
        Cause::ReadInBuild(_) => "read-in-build",
        Cause::CutQuery(_) => "truncated-query",
        Cause::Namesake(_) => "other-schema",
        Cause::New => "newer-than-window",
        Cause::UnknownReader(_) => "unknown-descendant",
        Cause::UncertainName(_) => "uncertain-name",
        Cause::UncompiledJinja(_) => "uncompiled-branch",
        Cause::NoHistory => "no-looker-history",
        Cause::InNoModel => "in-no-model",
    }
}

/// A clause, in which "it" is the place that is in doubt.
pub(super) fn cause(lineage: &Lineage, window: Window, cause: &Cause) -> String {
    let label = |node: &NodeId| &lineage.node(*node).info.label;
    match cause {
        Cause::Uncovered(database) if database.is_empty() => {
            "the logs never cover its database in the window".into()
        }
        Cause::Uncovered(database) => {
            format!("the logs never cover the database `{database}` in the window")
        }
        Cause::MissingDays(covered) => coverage::gap(window, covered).unwrap_or_default(),
        Cause::VagueRead(read) if read.how == How::Unknown => {
            format!(
                "the table was read {}, and that entry is truncated or unreadable, or names no columns",
                sighting(read)
            )
        }
        Cause::VagueRead(read) => format!(
            "a job {} may have read it, by an ambiguous name or through a view",
            sighting(read)
        ),
        Cause::CutQuery(read) => {
            format!("a truncated or unreadable query {} has its name", sighting(read))
        }
        Cause::HiddenJob(job) => format!(
            "what a job {} read is truncated or hidden; ingest its SQL, or ignore that user",
            sighting(job)
        ),
        Cause::ReadInBuild(read) => format!(
            "a build read it {}, though that model's SQL does not; see its hooks",
            sighting(read)
        ),
        Cause::Namesake(table) => {
            format!(
                "the logs never cover its schema, but `{table}` is read; if this is a developer's build, ingest it with --state"
            )
        }
        Cause::New => "it is newer than the window".into(),
        Cause::UnknownReader(id) => match lineage.node(*id) {
            node if node.info.kind == NodeKind::Exposure => {
                format!("the exposure `{}` depends on it, and names no columns", label(id))
            }
            node => format!(
                "`{}` is {} and may need it: {}",
                label(id),
                node.status,
                node.unknown_reason().unwrap_or_default()
            ),
        },
        Cause::NoHistory => {
            "no dashboard needs it, but Looker's query history does not cover the window; `lineage looker pull` fetches it".into()
        }
        Cause::InNoModel => "no model includes its view, but another project may import it".into(),
        Cause::UncertainName(node) => {
            format!("a name in the SQL of `{}` could mean it", label(node))
        }
        Cause::UncompiledJinja(node) => format!(
            "`{}` names it in Jinja that was not compiled, such as an is_incremental() branch",
            label(node)
        ),
    }
}

/// "on 2026-03-01 by finance@example.com (looker)"
pub(super) fn sighting(Sighting { time, reader, how: _ }: &Sighting) -> String {
    let user = if reader.user.is_empty() { "an unnamed user" } else { &reader.user };
    let tool =
        [&*reader.tool, &reader.document, &reader.dbt_node].into_iter().filter(|it| !it.is_empty());
    match tool.collect::<Vec<_>>().join(" ") {
        tool if tool.is_empty() => format!("on {} by {user}", time.day()),
        tool => format!("on {} by {user} ({tool})", time.day()),
    }
}

pub(super) fn names(lineage: &Lineage, places: impl Iterator<Item = Place>) -> Vec<String> {
    places.map(|place| format!("`{}`", place_name(lineage, place))).collect()
}

/// A dimension group is called by its own name, and not by a timeframe's.
pub(super) fn column_name(lineage: &Lineage, finding: &Finding) -> Option<String> {
    let column = finding.place.column?;
    Some(finding.declaration.map_or_else(|| lineage.column_path(column), |it| it.name.clone()))
}

/// The evidence for a finding, as a sentence.
pub(super) fn reason(lineage: &Lineage, window: Window, finding: &Finding) -> String {
    let Some(doubt) = &finding.doubt else {
        if lineage.node(finding.place.node).info.kind.is_looker() {
            return looker::reason(lineage, window, finding);
        }
        let feeds = match finding.feeds.len() {
            0 if !finding.lookml.is_empty() => {
                "no dashboard or Look that is in use needs it".into()
            }
            0 => "nothing is built from it".into(),
            count => format!(
                "it feeds only {}, which {} unused too",
                first_few(&names(lineage, finding.feeds.iter().copied()), 2),
                if count == 1 { "is" } else { "are" }
            ),
        };
        let remarks = ignored(lineage, finding)
            .into_iter()
            .chain(finding.is_among_last.then(|| capitalised(KEEP_ONE)));
        let remarks: String = remarks.map(|it| format!(" {it}.")).collect();
        return format!("No consumer read it in {}, and {feeds}.{remarks}", coverage::span(window));
    };
    let cause = capitalised(&cause(lineage, window, &doubt.cause));
    match doubt.place {
        place if place == finding.place => format!("{cause}."),
        place if place.node == finding.place.node => {
            format!("That is unknown of `{}`. {cause}.", place_name(lineage, place))
        }
        place => {
            format!("It feeds `{}`, which may be in use. {cause}.", place_name(lineage, place))
        }
    }
}

pub(super) fn ignored(lineage: &Lineage, finding: &Finding) -> Option<String> {
    let (place, read) = finding.ignored_read.as_ref()?;
    let what = if *place == finding.place {
        "It".into()
    } else {
        format!("`{}`", place_name(lineage, *place))
    };
    Some(format!("{what} was read {}, an ignored account", sighting(read)))
}

/// The tests, LookML and dead references that must go with it.
pub(super) fn to_remove(lineage: &Lineage, finding: &Finding) -> Vec<String> {
    let label = |node: NodeId| &lineage.node(node).info.label;
    let tests = finding.tests.iter().map(|&test| format!("the test `{}`", label(test)));
    let references = finding.dead_references.iter().map(|&(node, edge)| {
        match edge.filter(|it| !it.expression.is_empty()) {
            Some(edge) => format!("`{}` in `{}`", edge.expression.replace('`', ""), label(node)),
            None => format!("its reference in `{}`", label(node)),
        }
    });
    let lookml = finding.lookml.iter().map(|it| looker::described(lineage, it));
    tests.chain(lookml).chain(references).collect()
}

/// "table, 1.2 GB" or "source"
pub(super) fn kind(lineage: &Lineage, node: NodeId) -> String {
    let info = &lineage.node(node).info;
    let built_as = info.materialized.as_deref().filter(|_| info.kind == NodeKind::Model);
    let kind = spoken(built_as.unwrap_or(info.kind.as_str()));
    info.stored_bytes.map_or(kind.clone(), |size| format!("{kind}, {}", bytes(size)))
}

impl Report<'_> {
    pub(super) fn verdict(&self) -> String {
        let both = |[models, columns]: [usize; 2]| tally(&[(models, "model"), (columns, "column")]);
        let unused = both([self.unused_models().len(), self.unused_columns().len()]).unwrap_or(
            if self.unused_in_looker().is_empty() { "Nothing is" } else { "No model or column is" }
                .into(),
        );
        let state = self
            .since
            .map_or("unused".into(), |since| format!("newly unused since snapshot {since}"));
        let size = Some(self.unused_bytes())
            .filter(|&size| size > 0)
            .map(|size| format!(", storing {}", bytes(size)));
        let unknown = both(self.unknown_counts()).map(|both| format!(" {both} unknown."));
        let (size, unknown, looker) =
            (size.unwrap_or_default(), unknown.unwrap_or_default(), self.looker_verdict());
        format!("{unused} {state}{size}.{unknown}{looker}")
    }

    pub(super) fn basis(&self) -> String {
        let stale = self.stale;
        let logged = stale.window.days() as usize - stale.covered.missing_days.len();
        let days = if stale.covered.missing_days.is_empty() {
            "every day".into()
        } else {
            counted(logged, "day")
        };
        format!(
            "Out of {} and {}, in {}, with logs for {days}.",
            counted(stale.model_count, "table"),
            counted(stale.column_count, "column"),
            coverage::span(stale.window)
        )
    }

    /// What weakens the report as a whole.
    pub fn notes(&self) -> Vec<String> {
        let stale = self.stale;
        let mut notes = Vec::new();
        if let Some(gap) = coverage::gap(stale.window, &stale.covered) {
            let shorter = match coverage::whole_days(stale.window, &stale.covered) {
                0 => "an earlier `--as-of`".into(),
                days => format!("`--days {days}`"),
            };
            notes.push(format!(
                "{}, so no table can be called unused. Ingest more logs, or use {shorter}.",
                capitalised(&gap)
            ));
        }
        if self.age > OLD_LOGS {
            notes.push(format!(
                "The logs end on {}. What was read since then is not seen.",
                stale.window.to
            ));
        }
        notes.extend(self.history_note().into_iter().chain(self.unfollowed_note()));
        notes.extend(
            stale
                .unmatched_keeps
                .iter()
                .map(|entry| format!("`{entry}` in the keep-list matches nothing.")),
        );
        if stale.unplaced_jobs > 0 {
            let jobs = counted(stale.unplaced_jobs as usize, "job");
            notes.push(format!("{jobs} may have read tables that the logs do not name: the SQL is cut short, hidden or unreadable."));
        }
        if !stale.possible_views.is_empty() {
            let tables: Vec<String> =
                stale.possible_views.iter().map(|name| format!("`{name}`")).collect();
            notes.push(format!(
                "No project declares {}, which consumers read. These logs do not show what a view reads, so ingest the SQL of any that is one.",
                first_few(&tables, 3)
            ));
        }
        notes
    }

    /// Each cause, with the models and columns that it leaves unknown. The widest comes first.
    pub(super) fn unknown_groups(&self) -> Vec<(String, Vec<String>)> {
        let mut by_cause: BTreeMap<String, BTreeMap<NodeId, Vec<&Finding>>> = BTreeMap::new();
        let mut last: Option<(&Cause, String)> = None;
        for finding in self.stale.findings().filter(|it| self.is_listed(it)) {
            let Some(doubt) = &finding.doubt else { continue };
            let known = last.take().filter(|(own, _)| **own == doubt.cause).map(|(_, text)| text);
            let text = known.unwrap_or_else(|| {
                capitalised(&cause(self.lineage, self.stale.window, &doubt.cause))
            });
            by_cause
                .entry(text.clone())
                .or_default()
                .entry(finding.place.node)
                .or_default()
                .push(finding);
            last = Some((&doubt.cause, text));
        }
        let entry = |(node, findings): (NodeId, Vec<&Finding>)| {
            let label = &self.lineage.node(node).info.label;
            let columns: Option<Vec<String>> =
                findings.iter().map(|it| column_name(self.lineage, it)).collect();
            columns.map_or(format!("`{label}`, all of it"), |columns| {
                format!("`{label}`: {}", first_few(&columns, 6))
            })
        };
        let mut groups: Vec<(String, Vec<String>)> = by_cause
            .into_iter()
            .map(|(cause, nodes)| (cause, nodes.into_iter().map(entry).collect()))
            .collect();
        groups.sort_by_key(|(_, nodes)| std::cmp::Reverse(nodes.len()));
        groups
    }

    /// Each model with its columns that only `SELECT *` reads, and the last such read.
    pub(super) fn star_groups(&self) -> Vec<(NodeId, Vec<String>, String)> {
        let listed = if self.since.is_some() { &[] } else { &self.stale.star_only[..] };
        let group = |columns: &[(Place, Sighting)]| {
            let paths = columns
                .iter()
                .filter_map(|(place, _)| Some(self.lineage.column_path(place.column?)));
            let last = columns.iter().map(|(_, read)| read).max_by_key(|read| read.time);
            (columns[0].0.node, paths.collect(), last.map(sighting).unwrap_or_default())
        };
        listed.chunk_by(|a, b| a.0.node == b.0.node).map(group).collect()
    }
}
