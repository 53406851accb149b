//! The linker turns a model into nodes, edges and breakages, whichever tool the model came from.
//!
//! `datasets` makes columns of fields, `charts` binds the fields that charts name, and `breakages`
//! follows each error to the parts that it breaks.

mod breakages;
mod charts;
mod datasets;
#[cfg(test)]
mod tests;

use lineage_core::{
    Breakage, Code, ColumnId, Declaration, Definition, Logic, NodeId, NodeInfo, NodeKind, Visit,
};
use lineage_sql::{Name, ResolvedNode};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::model::{File, Model, Node, Visits};
use crate::snippet::Snippet;
use crate::warehouse::Context;
use charts::ChartLinker;
use datasets::Linking;

pub struct LinkedNode {
    /// A position among all projects.
    pub project: usize,
    pub definition: Definition,
    pub resolved: ResolvedNode,
}

/// What linking finds, beside nodes. A node's id here is its number, and a column's id is its
/// position in that node's tree.
#[derive(Default)]
pub struct Findings {
    pub breakages: Vec<Breakage>,
    pub declarations: Vec<Declaration>,
    pub visits: Vec<Visit>,
    pub snippets: Vec<Snippet>,
}

/// Gives the nodes in the order of their numbers.
pub fn link(model: Model, context: &Context, findings: &mut Findings) -> Vec<LinkedNode> {
    let Model { files, datasets, dashboards, file_nodes } = model;
    let first = context.first_node();
    let mut all = datasets::link(datasets, first);
    let charts = ChartLinker { context, files: &files, datasets: &all };
    let dashboards: Vec<Linking> = dashboards.into_par_iter().map(|it| charts.link(it)).collect();
    all.extend(dashboards.into_iter().chain(file_nodes.into_iter().map(Linking::new)));
    findings.breakages.extend(breakages::find(&mut all, &files, context));

    let mut ids = (0..first).map(|node| context.warehouse.info(node).id.clone()).collect();
    let linked = |(linking, number): (Linking, usize)| {
        let Linking { mut node, declared, documented, .. } = linking;
        let (id, file) = (NodeId(number as u32), &files[node.line.file]);
        let own = node.title.take().map(|title| (None, title, node.line));
        findings.declarations.extend(own.into_iter().chain(declared).map(
            |(column, name, line)| {
                let file = files[line.file].path.to_string();
                Declaration { node: id, column, name, file, line: line.number }
            },
        ));
        record_visits(id, &node, &mut findings.visits);
        findings.snippets.append(&mut node.snippets);
        let info = placed(node.info, file, &mut ids);
        let logic = Logic::Sql(Code { sql: node.code.into(), ..Code::default() });
        let definition =
            Definition { info: info.into(), logic, documented, ..Definition::default() };
        LinkedNode { project: file.project, definition, resolved: node.resolved }
    };
    all.into_iter().zip(first..).map(linked).collect()
}

fn record_visits(id: NodeId, node: &Node, visits: &mut Vec<Visit>) {
    let Some(Visits { last, ref fields, span: (since, until) }) = node.visits else { return };
    visits.push(Visit { node: id, column: None, last, since, until });
    visits.extend(fields.iter().filter_map(|(name, time)| {
        let column = ColumnId(node.resolved.tree.find(None, &Name::new(name))? as u32);
        Some(Visit { node: id, column: Some(column), last: Some(*time), since, until })
    }));
}

/// An id that is taken gets its package after it, as in `dashboard.sales@shop`, or else a number.
fn placed(mut info: NodeInfo, file: &File, ids: &mut FxHashSet<String>) -> NodeInfo {
    let has_own_label =
        !info.label.starts_with(info.kind.into_str()) && info.kind != NodeKind::BiFile;
    let wanted = [info.id.clone(), if has_own_label { &info.label } else { &info.id }.clone()];
    let mut suffixes = [file.package.clone()].into_iter().chain((2..).map(|it| format!("{it}")));
    while !ids.insert(info.id.clone()) {
        let suffix = suffixes.next().unwrap_or_default();
        [info.id, info.label] = wanted.each_ref().map(|it| format!("{it}@{suffix}"));
    }
    NodeInfo { package: file.package.clone(), file: Some(file.path.to_string()), ..info }
}
