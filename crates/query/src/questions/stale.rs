use clap::Args;
use lineage_analysis::stale::{self, stale};
use lineage_analysis::usage::Selection;
use lineage_analysis::{AnalysisError, LogQuery};
use lineage_core::Lineage;
use lineage_core::usage::Day;
use lineage_report::Report;
use lineage_report::stale::{StaleReport, WhyReport, slack_message};
use strum::{EnumMessage, EnumString, VariantNames};

use crate::lines::add_lines;
use crate::{Error, Question, Reads, Reply, Session, Subject, explained};

#[derive(Args, Default)]
pub struct Stale {
    #[command(flatten)]
    pub subject: Subject,
    /// Show the path from a consumer to each selected column, or why there is none
    #[arg(long, requires = "select", conflicts_with_all = ["since", "fail_on_new"])]
    pub why: bool,
    /// Count this as in use: a selector, or `MODEL.COLUMN` with wildcards. Can be repeated
    #[arg(long, value_name = "ENTRY")]
    pub keep: Vec<String>,
    /// List only what was not yet unused in this snapshot
    #[arg(long, value_name = "SNAPSHOT|DATE")]
    pub since: Option<String>,
    /// Exit 1 if anything is newly unused, compared with --since or the previous snapshot
    #[arg(long)]
    pub fail_on_new: bool,
    /// Ignore the audit logs, and list what nothing in the projects or BI content reads
    #[arg(long)]
    pub without_logs: bool,
    /// The order of the findings [default: deletion]
    #[arg(long, value_name = "ORDER", value_parser = explained::<Order>(), conflicts_with = "why")]
    pub sort: Option<Order>,
    /// Show every finding, instead of shortening long lists
    #[arg(long)]
    pub all: bool,
    #[arg(skip)]
    pub wants_summary: bool,
    #[command(flatten)]
    pub reads: Reads,
}

#[derive(Clone, Copy, PartialEq, Eq, EnumString, EnumMessage, VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum Order {
    /// The costliest first, but each after everything that reads it.
    Deletion,
    /// The costliest first, regardless of what reads it.
    Cost,
}

impl Question for Stale {
    type Report = StaleReport<'static>;
    const IS_VERDICT: bool = true;

    fn is_gate(&self) -> bool {
        self.fail_on_new
    }

    fn answer(self, session: &Session, reply: &mut Reply) -> Result<(), Error> {
        let Self { subject, reads, keep, why, since, fail_on_new, wants_summary, .. } = self;
        let (lineage, selection) = (session.lineage(), subject.into());
        let query = LogQuery { is_without_logs: self.without_logs, ..session.log_query(reads) };
        let outdated = session.notes_on_inputs()?;
        if why {
            WhyReport::writer(reply.format())?;
            let found = session.with_evidence(&query, &keep, &selection, stale::why)?;
            let (window, mut all) = found.map_err(with_way_out)?;
            add_lines(session, all.iter_mut().filter_map(|it| it.finding.as_mut()))?;
            return reply.send(&WhyReport {
                lineage,
                window: (!query.is_without_logs).then_some(window),
                explanations: &all,
                notes: &outdated,
            });
        }
        let mut found =
            session.with_evidence(&query, &keep, &selection, stale)?.map_err(with_way_out)?;
        let earlier = match &since {
            Some(moment) => Some(session.store.at(moment)?),
            None if fail_on_new => session.store.before(&session.snapshot)?,
            None => None,
        };
        let earlier =
            earlier.map(|it| Session::at(&session.store, &it.id().to_string(), &session.options));
        let earlier = earlier.transpose()?;
        if since.is_some() || fail_on_new {
            compare(&mut found, lineage, earlier.as_ref(), &query, &keep)?;
        }
        let today =
            Day::at(jiff::Timestamp::now()).filter(|_| query.as_of.is_none() && !session.is_chosen);
        let age = today.map_or(0, |today| today.0.saturating_sub(found.window.to.0));
        let since = since.and(earlier).map(|it| it.snapshot.id());
        let is_by_cost = self.sort == Some(Order::Cost);
        if is_by_cost {
            found.sort_by_cost(lineage);
        }
        let (outdated, is_whole) = (&outdated, self.all);
        let report =
            StaleReport { lineage, stale: &found, since, age, outdated, is_whole, is_by_cost };
        let shown = report.shown_in(reply.format(), reply.wanted());
        let findings = found.models.iter_mut().chain(&mut found.columns);
        add_lines(session, findings.filter(|it| shown.contains(&it.place)))?;
        let report =
            StaleReport { lineage, stale: &found, since, age, outdated, is_whole, is_by_cost };
        reply.status.has_findings = fail_on_new && found.has_new();
        reply.status.summary = wants_summary.then(|| slack_message(&report));
        reply.send(&report)
    }
}

fn with_way_out(error: AnalysisError) -> AnalysisError {
    if matches!(error, AnalysisError::NoLogs) { AnalysisError::NoLogsForStale } else { error }
}

/// Where the earlier snapshot could not call anything unused, all that is unused now is new.
fn compare(
    found: &mut stale::Stale,
    lineage: &Lineage,
    earlier: Option<&Session>,
    query: &LogQuery,
    keep: &[String],
) -> Result<(), Error> {
    let known = earlier.map(|it| it.with_evidence(query, keep, &Selection::default(), stale));
    let known = match known.transpose()? {
        Some(Ok(known)) => Some(known),
        Some(Err(error @ (AnalysisError::Load(_) | AnalysisError::Query(_)))) => {
            return Err(error.into());
        }
        _ => None,
    };
    found.compare(lineage, known.as_ref(), earlier.map_or(&Lineage::default(), Session::lineage));
    Ok(())
}
