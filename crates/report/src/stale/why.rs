//! Why a column is in use, unused or unknown.

use std::io::{self, Write};

use lineage_analysis::stale::{Explanation, Root};
use lineage_analysis::{Link, Window};
use lineage_core::usage::How;
use lineage_core::{KeepReason, Lineage, Role};
use lineage_graph::Place;
use schemars::JsonSchema;
use serde::Serialize;

use super::data::{WireBlocker, WireFinding, WireSighting};
use super::sentences;
use crate::bi;
use crate::json::Reference;
use crate::style::{BAD, CAUTION, FAINT, GOOD, PLAIN, STRONG, heading, line, lines, paint};
use crate::wording::{capitalised, only_if, place_name, spoken};
use crate::{Format, Report, Writer, doubts};

pub struct WhyReport<'a> {
    pub lineage: &'a Lineage,
    /// There is none if no logs were looked at.
    pub window: Option<Window>,
    pub explanations: &'a [Explanation<'a>],
    pub notes: &'a [String],
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "StaleWhy")]
pub(super) struct WireWhy<'a> {
    why: Vec<Why<'a>>,
    notes: &'a [String],
}

#[derive(Serialize, JsonSchema)]
struct Why<'a> {
    #[serde(flatten)]
    place: Reference<'a>,
    state: &'static str,
    reason: String,
    read: Option<WireSighting<'a>>,
    /// From what keeps it alive, upstream to it.
    path: Vec<Step<'a>>,
    finding: Option<WireFinding<'a>>,
    blockers: Vec<WireBlocker>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "WhyStep")]
struct Step<'a> {
    #[serde(flatten)]
    place: Reference<'a>,
    /// Why the step before needs this one.
    link: Option<String>,
    expression: Option<&'a str>,
}

fn state(explanation: &Explanation) -> &'static str {
    match (&explanation.finding, &explanation.root) {
        (Some(finding), _) => finding.state(),
        (None, Some(Root::Read(read))) if read.how == How::Star => "star_only",
        (None, _) => "used",
    }
}

/// What keeps the start of the path alive.
fn root(lineage: &Lineage, window: Option<Window>, root: &Root) -> String {
    match root {
        Root::Read(read) if read.how == How::Star => {
            format!("read through SELECT * {}", doubts::sighting(read))
        }
        Root::Read(read) if read.how == How::Mentioned => {
            format!("named in a query {}", doubts::sighting(read))
        }
        Root::Operation => "something that dbt or the warehouse may run".into(),
        Root::Read(read) if read.how == How::Called => format!("called {}", doubts::sighting(read)),
        Root::Read(read) => format!("read {}", doubts::sighting(read)),
        Root::Metric => "part of the semantic layer".into(),
        Root::Referenced(place) => format!("needed by `{}`", place_name(lineage, *place)),
        Root::Exposure => "an exposure".into(),
        Root::Dashboard(Some(time)) => {
            format!("opened in {} on {}", bi::tools(lineage), time.day())
        }
        Root::Dashboard(None) => {
            format!(
                "saved in {}, with no view counts to show that it is unused",
                bi::tools(lineage)
            )
        }
        Root::Queried(time) => format!("queried in {} on {}", bi::tools(lineage), time.day()),
        Root::Kept(None) => "kept by its dbt meta".into(),
        Root::Kept(Some(entry)) => format!("kept by `{entry}` in the keep-list"),
        Root::Doubt(cause) => doubts::cause(lineage, window.unwrap_or_default(), cause),
    }
}

fn link(link: Link, place: Place) -> String {
    use KeepReason::*;
    match link {
        Link::Edge(edge) => {
            let mut words = edge.role.to_string();
            let subtype = edge.subtype.filter(|_| edge.role != Role::Direct);
            words.extend(subtype.map(|it| format!(", {}", spoken(it.into_str()))));
            words.extend(edge.condition.as_ref().map(|it| format!(", under {it}")));
            words + &only_if(edge.uncertain, ", uncertain")
        }
        Link::Rows => "gives it rows".into(),
        Link::Within if place.column.is_none() => "its table".into(),
        Link::Within => "in the same struct".into(),
        Link::SameTable => "the same table".into(),
        Link::Unknown => "may be needed".into(),
        Link::Kept(Setting) => "named in its settings".into(),
        Link::Kept(Distinct) => "part of a DISTINCT or a distinct set operation".into(),
        Link::Kept(Position) => {
            "matched by position, so removing it would misalign other columns".into()
        }
        Link::Kept(RowCount) => "decides how many rows there are".into(),
        Link::Kept(Alias) => "used by its alias in the same query".into(),
        Link::Kept(UncompiledJinja) => "named in Jinja that was not compiled".into(),
        Link::Kept(
            key @ (KeepList | UniqueKey | PartitionKey | ClusterKey | SnapshotKey | GroupingKey
            | Constraint),
        ) => spoken(key.into_str()),
    }
}

/// A sentence on why a place is in use.
pub(crate) fn keeper(
    lineage: &Lineage,
    window: Option<Window>,
    place: Place,
    (start, origin): (Place, &Root),
) -> String {
    match root(lineage, window, origin) {
        own if start == place => format!("{}.", capitalised(&own)),
        other => format!("`{}` needs it: {other}.", place_name(lineage, start)),
    }
}

fn why<'a>(lineage: &'a Lineage, window: Option<Window>, explanation: &'a Explanation) -> Why<'a> {
    let Explanation { place, finding, root: origin, path, blockers } = explanation;
    let start = path.first().map_or(*place, |(start, _)| *start);
    let reason = match (finding, origin) {
        (Some(finding), _) => sentences::reason(lineage, window, finding),
        (None, Some(origin)) => keeper(lineage, window, *place, (start, origin)),
        (None, None) => String::new(),
    };
    let step = |&(place, how): &(Place, Option<Link<'a>>)| Step {
        place: Reference::new(lineage, place),
        link: how.map(|how| link(how, place)),
        expression: match how {
            Some(Link::Edge(edge)) => Some(&edge.expression),
            _ => None,
        },
    };
    Why {
        place: Reference::new(lineage, *place),
        state: state(explanation),
        reason,
        read: match origin {
            Some(Root::Read(read)) => Some(WireSighting::new(lineage, start, read)),
            _ => None,
        },
        blockers: blockers
            .iter()
            .map(|it| WireBlocker::new(lineage, window.unwrap_or_default(), it))
            .collect(),
        path: path.iter().map(step).collect(),
        finding: finding.as_ref().map(|finding| WireFinding::new(lineage, window, finding)),
    }
}

pub(crate) fn state_and_reason(
    lineage: &Lineage,
    window: Window,
    explanation: &Explanation,
) -> (&'static str, String) {
    let Why { state, reason, .. } = why(lineage, Some(window), explanation);
    (state, reason)
}

impl Report for WhyReport<'_> {
    const NAME: &'static str = "`stale --why`";

    fn writers() -> Vec<(Format, Writer<Self>)> {
        vec![(Format::Text, text), (Format::Json, Self::write_json)]
    }

    fn json(&self) -> impl Serialize {
        let why = self.explanations.iter().map(|it| why(self.lineage, self.window, it)).collect();
        WireWhy { why, notes: self.notes }
    }
}

fn text(report: &WhyReport, out: &mut dyn Write) -> io::Result<()> {
    let WhyReport { lineage, window, explanations, notes } = *report;
    for (number, explanation) in explanations.iter().enumerate() {
        let Why { state, reason, path, blockers, .. } = why(lineage, window, explanation);
        let (style, state) = match state {
            "unused" => (BAD, "is unused"),
            "unreferenced" => (CAUTION, "is unreferenced"),
            "unknown" => (CAUTION, "is unknown"),
            "star_only" => (GOOD, "is in use, but only through SELECT *"),
            _ if window.is_none() => (GOOD, "is referenced"),
            _ => (GOOD, "is in use"),
        };
        let (lead, name) = (only_if(number > 0, "\n"), place_name(lineage, explanation.place));
        writeln!(out, "{lead}{} {}.", paint(STRONG, name), paint(style, state))?;
        if explanation.finding.is_some() || path.len() < 2 {
            line(out, "", PLAIN, reason)?;
        }
        if let Some(finding) = &explanation.finding {
            let place = sentences::defined_at(lineage, finding).filter(|_| finding.line.is_some());
            lines(out, "", PLAIN, place.map(|it| format!("It is defined at {it}.")))?;
            let last_read = finding.last_read.iter().map(doubts::sighting);
            lines(out, "", PLAIN, last_read.map(|it| format!("It was last read {it}.")))?;
            let removals = sentences::to_remove(lineage, finding);
            lines(out, "", PLAIN, removals.iter().map(|it| format!("Also remove {it}.")))?;
        }
        let steps = path.iter().zip(&explanation.path).filter(|_| path.len() > 1);
        for (depth, (step, (place, _))) in steps.enumerate() {
            let origin = || explanation.root.as_ref().map(|it| root(lineage, window, it));
            let mut how = step.link.clone().or_else(origin).unwrap_or_default();
            how.extend(step.expression.map(|expression| format!(": {expression}")));
            let (lead, name) =
                (if depth == 0 { "\n  " } else { "  ← " }, place_name(lineage, *place));
            writeln!(out, "{lead}{}  {}", paint(PLAIN, name), paint(FAINT, how))?;
        }
        if !blockers.is_empty() {
            heading(out, sentences::BLOCKERS, "")?;
        }
        for WireBlocker { summary, remedy, .. } in &blockers {
            line(out, "  ", PLAIN, summary)?;
            line(out, "    ", FAINT, remedy)?;
        }
    }
    lines(out, "\n", CAUTION, notes)
}
