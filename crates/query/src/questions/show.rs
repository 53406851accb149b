use clap::Args;
use lineage_analysis::AnalysisError;
use lineage_analysis::stale::why_of;
use lineage_analysis::usage::{self, direct_usage};
use lineage_change::formula::formula;
use lineage_core::{NodeId, text};
use lineage_graph::{Key, Place};
use lineage_report::show::ShowReport;

use super::path_of;
use crate::{Error, Question, Reads, Reply, Selection, Session};

const MOST_NAMES: usize = 5;

#[derive(Args)]
#[command(after_help = "\
Examples:
  lineage show -m accounts                      Its columns, owner, parents and children
  lineage show -m account_balances -c balance   How that is calculated, and who reads it")]
#[command(mut_arg("select", |it| it.required(true)))]
pub struct Show {
    #[command(flatten)]
    pub selection: Selection,
    /// A column, or a struct's field or a JSON key as `a.b`
    #[arg(short, long, value_name = "COLUMN")]
    pub column: Option<String>,
    /// Show every step, filter and name, instead of shortening long lists
    #[arg(long)]
    pub all: bool,
    #[command(flatten)]
    pub reads: Reads,
}

impl Question for Show {
    type Report = ShowReport<'static>;

    fn answer(self, session: &Session, reply: &mut Reply) -> Result<(), Error> {
        let (graph, Selection { select, exclude }) = (session.graph(), self.selection);
        let selection = &usage::Selection { select, exclude, columns: Vec::from_iter(self.column) };
        let (node, key) = subject(session, selection)?;
        let (query, mut notes) = (&session.log_query(self.reads), session.notes_on_inputs()?);
        let places = match &key {
            Some(key) => vec![Place::of_column(session.lineage(), key.column)],
            None => [None]
                .into_iter()
                .chain(session.lineage().columns_of(node).map(Some))
                .map(|column| Place { node, column })
                .collect(),
        };
        let count = if key.is_some() { usage::usage } else { direct_usage };
        // The warehouse's logs know nothing of a BI tool's fields.
        let usage = match session.lineage().node(node).info.kind.is_bi() {
            true => None,
            false => with_logs(count(graph, &session.logs()?, query, selection), &mut Vec::new())?,
        };
        let why = with_logs(
            session.with_evidence(query, &[], selection, |it| why_of(it, &places))?,
            &mut notes,
        )?;
        let formula = key
            .as_ref()
            .map(|it| formula(&session.workspace, &session.options.checkout, it))
            .transpose()?;
        match (&usage, key.clone().filter(|it| !it.key.is_empty())) {
            (Some(usage), _) => notes.extend(usage.notes.iter().cloned()),
            (None, key) => notes.extend(graph.notes_on_keys(key.as_slice(), false)?),
        }
        reply.send(&ShowReport {
            graph,
            node,
            column: key.as_ref().zip(formula.as_ref()),
            usage: usage.as_ref(),
            why: why.as_ref().map(|(window, all)| (*window, &all[..])),
            notes: &notes,
            path_of: &|it| path_of(session, it),
            is_whole: self.all,
        })
    }
}

/// The one node that is meant, and the column or key in it.
fn subject(
    session: &Session,
    selection: &usage::Selection,
) -> Result<(NodeId, Option<Key>), Error> {
    let (graph, lineage) = (session.graph(), session.lineage());
    let mut nodes = graph.select(&selection.select, &selection.exclude)?;
    if nodes.iter().any(|&it| !lineage.is_test(it)) {
        nodes.retain(|&it| !lineage.is_test(it));
    }
    let (columns, keys) = graph.find_columns_and_keys(&nodes, &selection.columns)?;
    let keys = columns.into_iter().map(|column| Key { column, key: String::new() }).chain(keys);
    let mut found = Vec::from_iter(keys.map(|it| (lineage.column(it.column).node, Some(it))));
    if selection.columns.is_empty() {
        found = nodes.into_iter().map(|it| (it, None)).collect();
    }
    if found.len() == 1 {
        return Ok(found.remove(0));
    }
    let mut names = Vec::from_iter(
        found.iter().take(MOST_NAMES).map(|(it, _)| format!("`{}`", lineage.node(*it).info.id)),
    );
    names.extend((found.len() > MOST_NAMES).then(|| format!("{} more", found.len() - MOST_NAMES)));
    let names = if names.is_empty() { "nothing".into() } else { text::joined(&names, "and") };
    Err(Error::BadParameter(format!(
        "`show` takes one model, and -m selects {names}; give one name or id, without `+`"
    )))
}

/// Logs that are missing, or that cannot bear a verdict, leave the rest of the answer standing.
fn with_logs<T>(
    found: Result<T, AnalysisError>,
    notes: &mut Vec<String>,
) -> Result<Option<T>, Error> {
    match found {
        Ok(found) => return Ok(Some(found)),
        Err(error @ (AnalysisError::Load(_) | AnalysisError::Query(_))) => return Err(error.into()),
        Err(AnalysisError::NoLogs) => {
            notes.push("Its readers are unknown: the store has no audit logs.".into())
        }
        Err(error) => notes.push(format!("Whether it is in use is unknown: {error}.")),
    }
    Ok(None)
}
