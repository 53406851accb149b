//! Which of the unused models, columns and BI fields a removal is about.

use std::collections::{BTreeMap, BTreeSet};

use lineage_analysis::stale::Finding;
use lineage_analysis::usage::Selection;
use lineage_core::{Lineage, NodeId, NodeKind, Role, Tables};
use lineage_edit::has_word;
use lineage_engine::Workspace;
use lineage_graph::{Graph, Place};

use super::Request;
use crate::{ChangeError, columns};

pub(super) struct Scope<'a> {
    /// All that is unused, whether or not it is wanted.
    pub unused: BTreeMap<Place, &'a Finding<'a>>,
    pub unknown: BTreeSet<Place>,
    /// The models and columns that are to go.
    pub wanted: BTreeSet<Place>,
    /// Likewise in BI tools.
    pub in_bi: Vec<&'a Finding<'a>>,
    /// It is present if only these nodes may be edited.
    pub own_nodes: Option<BTreeSet<NodeId>>,
}

/// What a selection names: columns or, if it has none, whole nodes.
pub fn named(graph: &Graph, selection: &Selection) -> Result<Vec<Place>, ChangeError> {
    columns::selected(graph, selection)
}

impl<'a> Scope<'a> {
    pub fn new(workspace: &Workspace, request: &Request<'a>) -> Result<Self, ChangeError> {
        let (graph, lineage, Request { stale, selection, .. }) =
            (workspace.graph(), workspace.lineage(), request);
        let unused = BTreeMap::from_iter(
            stale.findings().filter(|it| it.doubt.is_none()).map(|it| (it.place, it)),
        );
        let own_nodes = request.owner.map(|it| nodes_of(lineage, it)).transpose()?;
        let (mut wanted, tables) = (BTreeSet::new(), Tables::new(lineage));
        if request.is_sweep {
            let nodes = selection.owners(graph, &tables)?;
            let asked = graph.find_columns(&nodes, &selection.columns)?;
            let is_asked = |it: &Place| {
                asked.is_empty() || it.column.is_some_and(|it| asked.binary_search(&it).is_ok())
            };
            wanted.extend(
                unused
                    .keys()
                    .copied()
                    .filter(|it| nodes.binary_search(&it.node).is_ok() && is_asked(it)),
            );
        }
        let mut waiting = if request.is_sweep { Vec::new() } else { named(graph, selection)? };
        waiting.iter_mut().for_each(|it| *it = as_judged(graph, &tables, *it).unwrap_or(*it));
        while let Some(place) = waiting.pop() {
            let Some(finding) = unused.get(&place).filter(|_| wanted.insert(place)) else {
                continue;
            };
            waiting.extend(&finding.feeds);
            match place.column {
                None => waiting.extend(
                    lineage
                        .members(place.node, None)
                        .into_iter()
                        .map(|it| Place::of_column(lineage, it)),
                ),
                Some(_) if wanted.contains(&Place::whole(place.node)) => {}
                Some(_) => waiting.extend(made_in(workspace, place)?),
            }
        }
        // A source is loaded by something else, unless the user names it.
        wanted.retain(|it| {
            (lineage.node(it.node).info.kind != NodeKind::Source || !request.is_sweep)
                && own_nodes.as_ref().is_none_or(|own| own.contains(&it.node))
        });
        let dependents = wanted.iter().flat_map(|it| &unused[it].bi_dependents);
        let dependents = BTreeSet::from_iter(dependents.map(|it| (&it.file, it.line, &it.name)));
        let is_dependent = |it: &Finding| {
            it.declaration.is_some_and(|it| dependents.contains(&(&it.file, it.line, &it.name)))
        };
        let in_bi = stale
            .bi
            .iter()
            .filter(|it| it.doubt.is_none() && (wanted.contains(&it.place) || is_dependent(it)))
            .collect();
        wanted.retain(|it| !lineage.node(it.node).info.kind.is_bi());
        let unknown = stale.findings().filter(|it| it.doubt.is_some()).map(|it| it.place).collect();
        Ok(Self { unused, unknown, wanted, in_bi, own_nodes })
    }
}

/// The same place in the node that its table is judged under, such as the source that a seed loads.
fn as_judged(graph: &Graph, tables: &Tables, place: Place) -> Option<Place> {
    let (lineage, node) = (graph.lineage(), tables.owner(place.node));
    let Some(column) = place.column else { return Some(Place::whole(node)) };
    let same = columns::column_named(graph, node, &lineage.column_path(column));
    same.filter(|_| node != place.node).map(|it| Place::of_column(lineage, it))
}

/// The parents' columns that a node passes on without naming them.
fn made_in(workspace: &Workspace, place: Place) -> Result<Vec<Place>, ChangeError> {
    workspace.load([place.node])?;
    let (lineage, Some(column)) = (workspace.lineage(), place.column) else {
        return Ok(Vec::new());
    };
    let template =
        workspace.code(place.node).and_then(|it| it.source.as_deref()).unwrap_or_default();
    let name = &lineage.column(column).name;
    let sources = workspace
        .graph()
        .sources_of(column)
        .into_iter()
        .filter(|it| it.edge.role == Role::Direct && lineage.column(it.from).name == *name);
    let sources = sources
        .map(|it| Place::of_column(lineage, it.from))
        .filter(|it| lineage.node(it.node).info.kind != NodeKind::Source);
    Ok(if has_word(template, name) { Vec::new() } else { sources.collect() })
}

/// An owner is named as `stale` shows it, or by its group.
fn nodes_of(lineage: &Lineage, owner: &str) -> Result<BTreeSet<NodeId>, ChangeError> {
    let names =
        |node: NodeId| lineage.node(node).info.owner.iter().chain(&lineage.node(node).info.group);
    let nodes = BTreeSet::from_iter(
        lineage.node_ids().filter(|&it| names(it).any(|it| it.eq_ignore_ascii_case(owner))),
    );
    if !nodes.is_empty() {
        return Ok(nodes);
    }
    let known = BTreeSet::from_iter(lineage.node_ids().flat_map(names).map(|it| format!("`{it}`")));
    let known = match known.is_empty() {
        true => "No model has an owner: set `meta.owner` or a `group` in dbt".into(),
        false => {
            format!("The owners are {}", Vec::from_iter(known.into_iter().take(20)).join(", "))
        }
    };
    Err(ChangeError::NoOwner { owner: owner.into(), known })
}
