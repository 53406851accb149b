//! What can be deleted, by mark and sweep.
//!
//! `sightings` has the last read of each column. `roots` are those reads, the `visits` of BI tools,
//! what is kept on purpose, and all that is in doubt. `marks` spreads them upstream. `sweep` lists
//! what is left, with the evidence that `findings` and `bi` gather for each. `blockers` counts what
//! each kind of doubt holds up. Without logs, `references` stand in for the reads.

mod bi;
mod blockers;
mod findings;
mod marks;
mod references;
mod roots;
mod sightings;
mod sweep;
mod verdict;
mod visits;

use lineage_graph::Graph;

pub use verdict::{Blocker, Doubt, Explanation, Finding, Keepers, Root, Stale};

use crate::evidence::Evidence;
use crate::needs::Needs;
use crate::usage::Selection;
use crate::{AnalysisError, LogQuery, Logs, Window};

pub struct Inputs<'a, 'g> {
    pub graph: &'g Graph<'g>,
    pub logs: &'a Logs<'a>,
    pub query: &'a LogQuery,
    /// Selectors, each perhaps followed by a dot and a column's pattern.
    pub keep: &'a [String],
    /// Narrows what is listed, never what counts as use.
    pub selection: &'a Selection,
    /// Whoever deletes a column will mind the numbers and aliases in its own query.
    pub edits_queries: bool,
}

pub fn stale<'a>(inputs: &Inputs<'_, 'a>) -> Result<Stale<'a>, AnalysisError> {
    with_marks(inputs, true, |marks| sweep::sweep(marks, inputs.selection))
}

/// With what keeps each of the other places in use. These findings lack their last reads.
pub fn stale_and_keepers<'a>(
    inputs: &Inputs<'_, 'a>,
) -> Result<(Stale<'a>, Keepers), AnalysisError> {
    with_marks(inputs, false, |marks| Ok((sweep::sweep(marks, inputs.selection)?, marks.keepers())))
}

/// Explains each selected column or, if none is named, each selected model.
pub fn why<'a>(inputs: &Inputs<'_, 'a>) -> Result<(Window, Vec<Explanation<'a>>), AnalysisError> {
    with_marks(inputs, true, |marks| {
        Ok((
            marks.sightings.window,
            sweep::explain(marks, &sweep::selected(marks, inputs.selection)?),
        ))
    })
}

/// Explains these places, whatever is selected.
pub fn why_of<'a>(
    inputs: &Inputs<'_, 'a>,
    places: &[lineage_graph::Place],
) -> Result<(Window, Vec<Explanation<'a>>), AnalysisError> {
    with_marks(inputs, true, |marks| Ok((marks.sightings.window, sweep::explain(marks, places))))
}

fn with_marks<'a, T>(
    inputs: &Inputs<'_, 'a>,
    recalls: bool,
    read: impl for<'m> FnOnce(&marks::Marks<'m, 'a>) -> Result<T, AnalysisError>,
) -> Result<T, AnalysisError> {
    let evidence = Evidence::new(inputs.graph, inputs.logs, inputs.query)?;
    if inputs.graph.lineage().is_empty() {
        return Err(AnalysisError::NoProject);
    }
    let needs =
        Needs { edits_queries: inputs.edits_queries, ..Needs::new(inputs.graph, &evidence.binder) };
    let sightings = sightings::Sightings::gather(&evidence, &needs, recalls)?;
    let roots = roots::Roots::find(inputs.keep, &inputs.logs.history, &needs, &sightings);
    read(&marks::Marks::spread(needs, sightings, roots))
}
