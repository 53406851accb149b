//! Says why a trace is empty, or may not be the whole story.

use lineage_core::{NodeId, NodeKind, text};

use super::plan::{Plan, Scope};
use super::request::Way;
use super::result::{Place, Trace};
use super::walker::Findings;
use crate::Graph;

const MOST_DEAD_ENDS: usize = 8;
const MOST_NAMES: usize = 3;

/// The members of a set are shown as they are, and were not asked where they lead.
fn walks(plan: &Plan) -> bool {
    plan.routes.iter().any(|route| !matches!(route.scope, Scope::Exactly(_)))
}

pub(super) fn add_to(trace: &mut Trace, graph: &Graph, plan: &Plan, findings: &Findings) {
    trace.graph_notes = of_graph(graph, plan, findings, trace);
    trace.notes = [trace.graph_notes.clone(), of_selection(graph, plan, findings, trace)].concat();
}

fn of_graph(graph: &Graph, plan: &Plan, findings: &Findings, trace: &Trace) -> Vec<String> {
    let mut notes = plan.notes.clone();
    if walks(plan) {
        let dead_ends = &findings.dead_ends;
        notes.extend(dead_ends.iter().take(MOST_DEAD_ENDS).map(|(way, start, key)| {
            match (way, key.as_deref().filter(|it| !it.is_empty())) {
                (Way::Upstream, _) => why_no_sources(graph, *start),
                (Way::Downstream, Some(key)) => {
                    format!("No model or dashboard reads `{key}` inside {}.", name(graph, *start))
                }
                (Way::Downstream, None) => why_no_readers(graph, *start),
            }
        }));
        notes.dedup();
        if dead_ends.len() > MOST_DEAD_ENDS {
            notes.push(format!(
                "{} more starting points have nothing to trace.",
                dead_ends.len() - MOST_DEAD_ENDS
            ));
        }

        if !trace.downstream.stops.is_empty() {
            notes.extend(unattached_readers(graph));
        }
    }
    if !plan.may_have_column.is_empty() {
        let names = list(graph, &plan.may_have_column);
        notes.push(format!(
            "Not all columns of {names} are known, so the trace may be missing starting columns."
        ));
    }
    notes
}

fn of_selection(graph: &Graph, plan: &Plan, findings: &Findings, trace: &Trace) -> Vec<String> {
    let mut notes = Vec::from_iter(depth_limit(findings).filter(|_| walks(plan)).map(String::from));
    if !findings.hidden.is_empty() {
        let mut hidden: Vec<NodeId> = findings.hidden.iter().copied().collect();
        hidden.sort_by_key(|&node| (graph.lineage().is_test(node), node));
        notes.push(format!("The selection hides {}.", list(graph, &hidden)));
    }
    for error in &plan.exclusion.unmatched {
        let end = if error.to_string().ends_with('?') { "" } else { "." };
        notes.push(format!("Part of `--exclude` has no effect: {error}{end}"));
    }
    if trace.nodes.is_empty() && findings.hidden.is_empty() {
        notes.push("No node matches every term; a comma means AND, and a space means OR.".into());
    }
    notes
}

fn why_no_readers(graph: &Graph, start: Place) -> String {
    let is_read = match start.column {
        Some(column) => !graph.uses_of(column).is_empty(),
        None => graph.children(start.node).next().is_some(),
    };
    let name = name(graph, start);
    if is_read {
        format!("{name} is used, but never directly; `--follow indirect` shows how.")
    } else if let Some(source) = source_loaded_by(graph, start.node) {
        format!(
            "Nothing reads {name} through `ref`, but it loads a source; trace `-m source:{source}+`."
        )
    } else {
        format!("No model or dashboard reads {name}.")
    }
}

/// Only a namesake counts, since an excerpt of the graph has no other.
fn source_loaded_by<'g>(graph: &Graph<'g>, seed: NodeId) -> Option<&'g str> {
    let own = Some(&graph.lineage().node(seed).info).filter(|it| it.kind == NodeKind::Seed)?;
    let mut sources = graph.lineage().nodes().map(|it| &it.info);
    let source = sources.find(|it| {
        it.kind == NodeKind::Source && (&it.name, &it.relation) == (&own.name, &own.relation)
    });
    Some(&source?.label)
}

fn why_no_sources(graph: &Graph, start: Place) -> String {
    let node = graph.lineage().node(start.node);
    let has_sources = match start.column {
        Some(column) => !graph.sources_of(column).is_empty(),
        None => graph.parents(start.node).next().is_some(),
    };
    let (name, label, kind) = (name(graph, start), graph.label(start.node), node.info.kind);
    if has_sources {
        format!("{name} has no direct source; `--follow indirect` shows what steers it.")
    } else if matches!(kind, NodeKind::Source | NodeKind::Seed | NodeKind::Table) {
        format!("`{label}` is a {kind}, so nothing is upstream of it.")
    } else if let Some(reason) = node.unknown_reason() {
        format!("Where {name} comes from is unknown: {}.", reason.trim_end_matches('.'))
    } else if start.column.is_none() {
        format!("{name} reads no table.")
    } else if graph.parents(start.node).any(|parent| parent.takes_rows) {
        format!(
            "{name} reads no column: it is made of literals or counts rows. \
             `--follow rows` traces the rows."
        )
    } else {
        format!("{name} is made of literals only.")
    }
}

fn depth_limit(findings: &Findings) -> Option<&'static str> {
    Some(match (findings.cut_upstream, findings.cut_downstream) {
        (true, true) => "The depth limit cut the trace short; `+NAME+` goes all the way.",
        (true, false) => "The depth limit cut the trace short upstream; `+NAME` goes all the way.",
        (false, true) => {
            "The depth limit cut the trace short downstream; `NAME+` goes all the way."
        }
        (false, false) => return None,
    })
}

fn unattached_readers(graph: &Graph) -> Option<String> {
    let nodes = graph.unattached();
    (!nodes.is_empty()).then(|| {
        format!(
            "{} could not be analysed, and may read any table; `lineage check` says why.",
            list(graph, nodes)
        )
    })
}

fn name(graph: &Graph, place: Place) -> String {
    let label = graph.label(place.node);
    match place.column {
        Some(column) => format!("`{label}.{}`", graph.lineage().column_path(column)),
        None => format!("`{label}`"),
    }
}

fn list(graph: &Graph, nodes: &[NodeId]) -> String {
    let named = nodes.iter().take(MOST_NAMES).map(|&node| name(graph, Place::whole(node)));
    let mut names: Vec<String> = named.collect();
    if nodes.len() > MOST_NAMES {
        names.push(format!("{} more", nodes.len() - MOST_NAMES));
    }
    text::joined(&names, "and")
}
