//! Lists what was not marked, in an order in which it can be deleted.

use std::cell::LazyCell;
use std::cmp::Reverse;

use indexmap::IndexMap;
use lineage_core::{BiTool, BreakageCause, Declaration, EXTENDED_TAG, NodeId, NodeKind};
use lineage_graph::{Graph, Place};
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::blockers::Reach;
use super::findings::{finding, findings, is_in_use, is_judged, last, users_of};
use super::marks::{Level, Marks};
use super::sightings::Kind;
use super::{Explanation, Finding, Stale};
use crate::AnalysisError;
use crate::needs::Part;
use crate::usage::Selection;

pub(super) fn sweep<'g>(
    marks: &Marks<'_, 'g>,
    selection: &Selection,
) -> Result<Stale<'g>, AnalysisError> {
    let (graph, sightings) = (marks.needs.graph, &marks.sightings);
    let lineage = graph.lineage();
    let mut selected = selection.owners(graph, &marks.needs.binder.tables)?;
    selected.retain(|&node| is_judged(marks, node) || lineage.node(node).info.kind.is_bi());
    let asked = graph.find_columns(&selected, &selection.columns)?;
    let is_asked = |place: Place| match place.column {
        _ if asked.is_empty() => selected.binary_search(&place.node).is_ok(),
        column => column.is_some_and(|it| asked.binary_search(&it).is_ok()),
    };
    // Whether anyone uses BI content is a question for its history, and not for the projects.
    let bi = if sightings.is_without_logs { Vec::new() } else { sweep_bi(marks, is_asked) };
    selected.retain(|&node| is_judged(marks, node));

    let mut stale = Stale {
        window: sightings.window,
        covered: sightings.audit.covered.clone(),
        is_without_logs: sightings.is_without_logs,
        costs: sightings.costs.clone(),
        blockers: Vec::new(),
        models: Vec::new(),
        columns: Vec::new(),
        bi,
        bi_history: marks.bi.history,
        unfollowed_dashboards: unfollowed_dashboards(marks),
        star_only: Vec::new(),
        model_count: selected.len(),
        column_count: 0,
        unmatched_keeps: marks.unmatched_keeps.clone(),
        unmatched_reads: marks.needs.binder.stated.unmatched.clone(),
        backups: sightings.audit.backups.clone(),
    };
    let is_asked = |column| asked.is_empty() || asked.binary_search(&column).is_ok();
    let state = |place| marks.level(place).filter(|&level| level != Level::Ignored);
    let of_node = |&node: &NodeId| {
        let model =
            Some(Place::whole(node)).filter(|&it| asked.is_empty() && !is_in_use(marks, it));
        let (mut columns, mut star_only, mut count) = (Vec::new(), Vec::new(), 0);
        for id in lineage.columns_of(node).filter(|&it| is_asked(it)) {
            let (place, parent) = (Place { node, column: Some(id) }, lineage.column(id).parent);
            count += usize::from(parent.is_none());
            let is_like_struct = || state(Place { node, column: parent }) == state(place);
            if asked.is_empty() && parent.is_some() && is_like_struct() {
                continue;
            }
            columns.extend((!is_in_use(marks, place)).then_some(place));
            let star_read =
                (state(place) == Some(Level::Star)).then(|| last(marks, Kind::Star, place));
            star_only.extend(star_read.flatten().map(|read| (place, read)));
        }
        (model, columns, star_only, count)
    };
    let list = || {
        let mut nodes = deletion_order(marks);
        nodes.retain(|it| selected.binary_search(it).is_ok());
        let (mut models, mut columns) = (Vec::new(), Vec::new());
        for (model, own, star_only, count) in nodes.par_iter().map(of_node).collect::<Vec<_>>() {
            models.extend(model);
            columns.extend(own);
            stale.star_only.extend(star_only);
            stale.column_count += count;
        }
        (stale.models, stale.columns) = (findings(marks, &models), findings(marks, &columns));
    };
    let (reach, ()) = rayon::join(|| Reach::new(marks), list);
    let all = stale.models.iter_mut().chain(&mut stale.columns).chain(&mut stale.bi);
    stale.blockers = reach.blockers(all);
    Ok(stale)
}

pub(super) fn selected(marks: &Marks, selection: &Selection) -> Result<Vec<Place>, AnalysisError> {
    let graph = marks.needs.graph;
    let mut nodes = graph.select(&selection.select, &selection.exclude)?;
    nodes.retain(|&node| !graph.lineage().is_test(node));
    nodes.retain(|&it| {
        !marks.sightings.is_without_logs || !graph.lineage().node(it).info.kind.is_bi()
    });
    Ok(match graph.find_columns(&nodes, &selection.columns)? {
        columns if columns.is_empty() => nodes.into_iter().map(Place::whole).collect(),
        columns => columns.into_iter().map(|it| marks.needs.place(Part::Column(it))).collect(),
    })
}

pub(super) fn explain<'g>(marks: &Marks<'_, 'g>, places: &[Place]) -> Vec<Explanation<'g>> {
    let reach = LazyCell::new(|| Reach::new(marks));
    let explanation = |place| {
        let mut finding = finding(marks, place);
        let is_doubted = finding.as_ref().is_some_and(|it| it.doubt.is_some());
        let root = marks.root(place).filter(|_| marks.level(place) != Some(Level::Ignored));
        let path = root.map_or(Vec::new(), |_| marks.path(place));
        Explanation {
            place,
            blockers: if is_doubted { reach.blockers(finding.iter_mut()) } else { Vec::new() },
            finding,
            root: root.map(|(_, it)| it.clone()),
            path,
        }
    };
    places.iter().copied().map(explanation).collect()
}

/// Every node after all that read it, and otherwise the costliest unused ones first.
fn deletion_order(marks: &Marks) -> Vec<NodeId> {
    let graph: &Graph = marks.needs.graph;
    let (lineage, costs) = (graph.lineage(), &marks.sightings.costs);
    let worth = |node| {
        let has_size = lineage.node(node).info.stored_bytes.is_some();
        (!marks.stays(Place::whole(node)), costs.rank(lineage, node), has_size)
    };
    let worths = Vec::from_iter(lineage.node_ids().map(worth));
    let rank = |&node: &NodeId| (Reverse(&worths[node.0 as usize]), node);
    let mut waiting: Vec<(NodeId, bool)> =
        graph.lineage().node_ids().map(|it| (it, false)).collect();
    waiting.sort_by_cached_key(|(node, _)| Reverse(rank(node)));
    let (mut is_started, mut order) = (vec![false; waiting.len()], Vec::new());
    while let Some((node, has_children_done)) = waiting.pop() {
        if has_children_done {
            order.push(node);
        } else if !std::mem::replace(&mut is_started[node.0 as usize], true) {
            waiting.push((node, true));
            let first_child = waiting.len();
            waiting.extend(users_of(marks, node).map(|child| (child, false)));
            waiting[first_child..].sort_by_key(|(node, _)| Reverse(rank(node)));
        }
    }
    order
}

fn unfollowed_dashboards(marks: &Marks) -> usize {
    let lineage = marks.needs.lineage;
    let nodes =
        lineage.breakages().filter(|it| it.cause == BreakageCause::MissingInput).map(|it| it.node);
    let is_in_use = |&node: &NodeId| {
        lineage.node(node).info.kind.is_chart_or_dashboard() && marks.stays(Place::whole(node))
    };
    nodes.filter(is_in_use).collect::<FxHashSet<_>>().len()
}

/// Gives the findings in BI tools: dashboards and charts, then explores, then fields.
fn sweep_bi<'g>(marks: &Marks<'_, 'g>, is_selected: impl Fn(Place) -> bool) -> Vec<Finding<'g>> {
    let lineage = marks.needs.lineage;
    let info = |it: &Declaration| &lineage.node(it.node).info;
    let is_judged = |it: &&Declaration| match info(it).kind {
        // No other tool says which fields people query by hand.
        NodeKind::Dataset => {
            it.column.is_some() && lineage.node(it.node).bi_tool() == Some(BiTool::Looker)
        }
        kind => {
            (kind.is_chart_or_dashboard() || kind == NodeKind::Explore)
                && it.column.is_none()
                && !info(it).tags.iter().any(|tag| tag == EXTENDED_TAG)
        }
    };
    // What is written once is used if it is in any timeframe, model or extending dataset.
    let mut groups = IndexMap::<_, Vec<Place>, FxBuildHasher>::default();
    for it in lineage.declarations().filter(is_judged) {
        let key =
            (info(it).kind.is_chart_or_dashboard().then_some(it.node), &it.file, it.line, &it.name);
        groups.entry(key).or_default().push(Place { node: it.node, column: it.column });
    }
    let of_group = |places: &Vec<Place>| {
        let all: Vec<Finding> =
            places.iter().map(|&it| finding(marks, it)).collect::<Option<_>>()?;
        let is_elsewhere = |it: &Finding| {
            it.declaration.map(|it| &it.file) != lineage.node(it.place.node).info.file.as_ref()
        };
        let doubt = all.iter().find_map(|it| it.doubt.clone());
        let last_visit = all.iter().filter_map(|it| it.last_visit).max();
        all.into_iter().min_by_key(is_elsewhere).map(|it| Finding { doubt, last_visit, ..it })
    };
    let selected = groups.values().filter(|places| places.iter().any(|&it| is_selected(it)));
    let mut findings: Vec<Finding> = selected.filter_map(of_group).collect();
    findings.sort_by_key(|it| {
        let is_chart_or_dashboard = lineage.node(it.place.node).info.kind.is_chart_or_dashboard();
        (it.doubt.is_some(), !is_chart_or_dashboard, it.place.column.is_some())
    });
    findings
}
