//! Finds tables and columns in the graph, and names them in sentences.

use lineage_analysis::usage::Selection;
use lineage_core::{ColumnId, Lineage, NodeId, NodeKind, Tables};
use lineage_graph::{Graph, Key, Place};
use lineage_sql::Name;

use crate::ChangeError;

/// What was asked for: columns or, if none was named, whole nodes.
pub(crate) fn selected(graph: &Graph, selection: &Selection) -> Result<Vec<Place>, ChangeError> {
    let (places, keys) = selected_with_keys(graph, selection)?;
    match keys.first() {
        Some(Key { column, key }) => {
            Err(ChangeError::NotAColumn { name: graph.full_key(*column, key) })
        }
        None => Ok(places),
    }
}

/// Likewise, and the keys inside columns that were named.
pub(crate) fn selected_with_keys(
    graph: &Graph,
    selection: &Selection,
) -> Result<(Vec<Place>, Vec<Key>), ChangeError> {
    use NodeKind::*;
    let lineage = graph.lineage();
    // A change always reaches what is downstream, so `a+` asks for no more than `a`.
    let terms = selection.select.iter().flat_map(|it| it.split_whitespace());
    let select: Vec<String> = terms.map(|it| it.strip_suffix('+').unwrap_or(it).into()).collect();
    if select.iter().all(String::is_empty) {
        return Err(lineage_graph::QueryError::EmptySelection.into());
    }
    let mut nodes = graph.select(&select, &selection.exclude)?;
    nodes.retain(|&it| {
        matches!(lineage.node(it).info.kind, Model | Source | Seed | Snapshot | Table)
    });
    if nodes.is_empty() {
        return Err(ChangeError::NoTable { selector: selection.select.join(" ") });
    }
    if selection.columns.is_empty() {
        return Ok((nodes.into_iter().map(Place::whole).collect(), Vec::new()));
    }
    let (columns, keys) = graph.find_columns_and_keys(&nodes, &selection.columns)?;
    Ok((columns.into_iter().map(|it| Place::of_column(lineage, it)).collect(), keys))
}

/// Adds the same places in other nodes that describe the same tables.
pub(crate) fn with_sharers(graph: &Graph, places: &[Place]) -> Vec<Place> {
    let lineage = graph.lineage();
    let (tables, mut all) = (Tables::new(lineage), places.to_vec());
    for place in places {
        for &node in tables.sharers(place.node) {
            match place.column {
                None => all.push(Place::whole(node)),
                Some(column) => {
                    let same = column_at(graph, node, &path_of(lineage, column));
                    all.extend(same.map(|it| Place::of_column(lineage, it)));
                }
            }
        }
    }
    all.sort_unstable();
    all.dedup();
    all
}

pub(crate) fn path_of(lineage: &Lineage, column: ColumnId) -> Vec<Name> {
    let outwards = std::iter::successors(Some(column), |&it| lineage.column(it).parent);
    let mut path: Vec<Name> = outwards.map(|it| Name::new(&lineage.column(it).name)).collect();
    path.reverse();
    path
}

/// The one that is spelled like this, or else one that differs only in case.
pub(crate) fn column_at(graph: &Graph, node: NodeId, path: &[Name]) -> Option<ColumnId> {
    path.iter()
        .try_fold(None, |holder, name| graph.member(node, holder, name.as_str()).map(Some))?
}

/// The column of this name, or else the field of this dotted path.
pub(crate) fn column_named(graph: &Graph, node: NodeId, name: &str) -> Option<ColumnId> {
    let field = || column_at(graph, node, &Vec::from_iter(name.split('.').map(Name::new)));
    column_at(graph, node, &[Name::new(name)]).or_else(field)
}

/// "`orders.id`", for a sentence.
pub(crate) fn title(lineage: &Lineage, place: Place) -> String {
    let label = &lineage.node(place.node).info.label;
    match place.column {
        Some(column) => format!("`{label}.{}`", lineage.column_path(column)),
        None => format!("`{label}`"),
    }
}

/// A clause, in which "its" is the model that the job built.
pub(crate) fn read_in_build(
    lineage: &Lineage,
    place: Place,
    job: &lineage_analysis::Sighting,
) -> String {
    let (title, day) = (title(lineage, place), job.time.day());
    format!("its build on {day} read {title}, though its SQL in the manifest does not")
}
