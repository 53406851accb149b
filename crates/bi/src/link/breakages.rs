//! Finds the parts that are broken or unknown, in themselves or through a part that they need.

use std::collections::VecDeque;

use lineage_core::BreakageCause::{BrokenReference, Circular};
use lineage_core::{Breakage, Diagnostic, DiagnosticCode, NodeId, Span, text};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;

use super::datasets::Linking;
use crate::link_error::LinkError;
use crate::model::{File, Need, Part};
use crate::warehouse::Context;

const MOST_NAMES_IN_CYCLE: usize = 5;

/// For each part, the parts that need it.
type Users = [Vec<(usize, Need)>];

/// Also gives each node that is in a cycle a diagnostic.
pub(super) fn find(nodes: &mut [Linking], files: &[File], context: &Context) -> Vec<Breakage> {
    let first = context.first_node();
    let (mut parts, mut owners, mut starts) = (Vec::new(), Vec::new(), Vec::new());
    for (position, linking) in nodes.iter_mut().enumerate() {
        starts.push(parts.len());
        parts.append(&mut linking.node.parts);
        owners.resize(parts.len(), position);
    }
    let mut users = vec![Vec::new(); parts.len()];
    for (user, part) in parts.iter().enumerate() {
        for &need in &part.needs {
            users[starts[need.node - first] + need.part].push((user, need));
        }
    }
    mark_cycles(&mut parts, &users);
    spread(&mut parts, &users, false);
    spread(&mut parts, &users, true);

    let mut breakages: Vec<Breakage> = Vec::new();
    for (part, owner) in parts.into_iter().zip(owners) {
        let error = part.error.filter(|_| !part.is_quiet).map(|it| it.unless(part.doubt));
        let Some(mut error) = error else { continue };
        error.reason.extend(part.consequence.filter(|_| !error.is_unknown()));
        let (node, file) = (NodeId((first + owner) as u32), &files[error.line.file]);
        if error.cause == Circular {
            let diagnostic = cycle_diagnostic(&part.title, &error, file);
            nodes[owner].node.resolved.diagnostics.push(diagnostic);
        }
        // A chart is in doubt once, however many of its fields are.
        let is_told =
            |it: &Breakage| it.node == node && it.part == part.name && it.cause.is_unknown();
        if part.name.is_some() && error.is_unknown() && breakages.last().is_some_and(is_told) {
            continue;
        }
        let (view, field) = match error.field.as_ref().and_then(|it| it.split_once('.')) {
            Some((dataset, field)) if part.name.is_some() => {
                (Some(dataset.into()), Some(field.into()))
            }
            _ => (part.dataset, part.field),
        };
        breakages.push(Breakage {
            node,
            project: context.projects[file.project].name.clone(),
            file: file.path.to_string(),
            line: error.line.number,
            view,
            field,
            part: part.name,
            cause: error.cause,
            reason: error.reason,
            suggestion: error.suggestion,
        });
    }
    breakages
}

fn cycle_diagnostic(title: &str, error: &LinkError, file: &File) -> Diagnostic {
    let before = file.text.split_inclusive('\n').take(error.line.number.saturating_sub(1) as usize);
    let rest = file.text[before.map(str::len).sum()..].trim_start();
    let span = Span::new(file.text.len() - rest.len(), file.text.len());
    Diagnostic {
        code: DiagnosticCode::Cycle,
        message: format!("{title} is circular: {}", error.reason),
        file: Some(file.path.to_string()),
        excerpt: (!file.text.is_empty()).then(|| text::excerpt(file.text, span)),
    }
}

fn mark_cycles(parts: &mut [Part], users: &Users) {
    let pasted = |used: usize| users[used].iter().filter(|(_, need)| need.is_pasted);
    let links = (0..users.len())
        .flat_map(|used| pasted(used).map(move |(user, _)| (used as u32, *user as u32)));
    for group in kosaraju_scc(&DiGraph::<(), ()>::from_edges(links)) {
        let mut group: Vec<usize> = group.into_iter().map(|it| it.index()).collect();
        group.sort_unstable();
        let all_users = group.iter().flat_map(|&used| pasted(used));
        for (user, need) in all_users.filter(|(user, _)| group.binary_search(user).is_ok()) {
            let others = group.iter().filter(|it| *it != user).take(MOST_NAMES_IN_CYCLE);
            let others = Vec::from_iter(others.map(|&it| &*parts[it].title)).join(", ");
            let through = if others.is_empty() { "" } else { ", through " };
            let reason = format!("it refers to itself{through}{others}");
            parts[*user].note(need.line.error(Circular, reason));
        }
    }
}

/// Spreads either what is broken or what is unknown to the parts that need it, nearest first.
fn spread(parts: &mut [Part], users: &Users, is_unknown: bool) {
    let roots = parts.iter().enumerate().filter_map(|(root, part)| {
        let error = part.error.as_ref().filter(|it| it.is_unknown() == is_unknown)?;
        Some((root, root, if is_unknown { error.cause } else { BrokenReference }))
    });
    let mut waiting = VecDeque::from_iter(roots);
    let state = if is_unknown { "unknown" } else { "broken" };
    while let Some((used, root, cause)) = waiting.pop_front() {
        for &(user, need) in &users[used] {
            if parts[user].error.as_ref().is_some_and(|own| is_unknown || !own.is_unknown()) {
                continue;
            }
            let Part { title, dataset, field, is_quiet, error, .. } = &parts[used];
            if let Some(error) = error.as_ref().filter(|_| *is_quiet && title.is_empty()) {
                parts[user].error = Some(LinkError { line: need.line, ..error.clone() });
                waiting.push_back((user, if used == root { user } else { root }, cause));
                continue;
            }
            let mut reason = format!("it uses {title}, which is {state}");
            match &parts[root] {
                Part { tells_cause: true, error: Some(own), .. } => {
                    reason += &format!(": {}", own.reason)
                }
                Part { title, .. } if used != root => reason += &format!(" through {title}"),
                _ => {}
            }
            let at_fault =
                dataset.as_ref().zip(field.as_ref()).filter(|_| parts[user].field.is_none());
            let field = at_fault.map(|(dataset, field)| format!("{dataset}.{field}"));
            parts[user].error = Some(LinkError { field, ..need.line.error(cause, reason) });
            waiting.push_back((user, root, cause));
        }
    }
}
