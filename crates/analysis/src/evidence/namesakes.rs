//! Tables that may be a model as it was built for a target other than the manifest's.

use std::collections::{BTreeMap, BTreeSet};

use lineage_core::usage::How;
use lineage_core::{NodeId, NodeKind, TableName};

use super::{Audience, Binder, BoundPeriod, Cause, Doubts, Jobs, Scope, Target};

pub(super) struct Namesakes<'a> {
    binder: &'a Binder<'a>,
    /// The namesakes that an export, SQL or a BI tool has put in the graph.
    ingested: BTreeMap<NodeId, Namesake<'a>>,
}

struct Namesake<'a> {
    name: &'a TableName,
    models: Vec<NodeId>,
    /// The used columns in lower case, where "" means all. It is `None` if nothing uses the table.
    columns: Option<BTreeSet<String>>,
}

impl<'a> Namesakes<'a> {
    pub fn new(binder: &'a Binder<'a>) -> Self {
        let (graph, lineage) = (binder.graph, binder.graph.lineage());
        let mut all = Self { binder, ingested: BTreeMap::new() };
        let is_declared = |it: &NodeId| !lineage.node(*it).info.is_of_warehouse();
        for node in
            lineage.node_ids().filter(|it| !is_declared(it) && binder.tables.owner(*it) == *it)
        {
            let Some(name) = lineage.node(node).info.relation.as_ref() else { continue };
            // Two tables that SQL defines are two tables.
            let models = all.among(name, |it| is_declared(it) || binder.tables.is_undefined(node));
            if models.is_empty() || binder.stated.of_object(name).is_some() {
                continue;
            }
            // Views and BI tools name production's tables, whatever the manifest was built for.
            let is_reader = |it: NodeId| !is_declared(&it) || lineage.node(it).info.kind.is_bi();
            let is_used = |it: &_| graph.uses_of(*it).iter().any(|it| is_reader(it.edge.to_node));
            let used = lineage.columns_of(node).filter(is_used);
            let used = used.map(|it| lineage.column_path(it).to_lowercase());
            let columns =
                graph.children(node).any(|it| is_reader(it.child)).then(|| used.collect());
            all.ingested.insert(node, Namesake { name, models, columns });
        }
        all
    }

    /// The models that a table could be.
    pub fn of(&self, name: &TableName) -> Vec<NodeId> {
        self.among(name, |_| true)
    }

    fn among(&self, name: &TableName, is_candidate: impl Fn(&NodeId) -> bool) -> Vec<NodeId> {
        let (tables, graph) = (&self.binder.tables, self.binder.graph);
        let own = tables.find(name);
        let mut models = tables.namesakes(&TableName::new([name.table()]));
        models.retain(|&model| {
            let kind = graph.lineage().node(model).info.kind;
            // A model is often named after the table that it is made from, and a view after the
            // model that it shows.
            let is_related = || {
                graph.ancestors([model]).iter().any(|it| own.contains(it))
                    || graph.ancestors(own.iter().copied()).contains(&model)
            };
            matches!(kind, NodeKind::Model | NodeKind::Snapshot | NodeKind::Seed)
                && is_candidate(&model)
                && !own.contains(&model)
                && (own.is_empty() || !is_related())
        });
        models
    }

    /// The empty name stands for all columns. A table that has none of the others is another one.
    pub fn same_columns(&self, model: NodeId, columns: &BTreeSet<String>) -> Vec<Scope> {
        if columns.contains("") {
            return vec![Scope::Table(model)];
        }
        let same = columns.iter().flat_map(|it| self.binder.column_or_holder(model, it));
        let rows = columns.is_empty().then_some(Scope::Rows(model));
        same.map(|&it| Scope::Column(it)).chain(rows).collect()
    }

    pub fn add(&mut self, period: &BoundPeriod, jobs: &Jobs) {
        if self.ingested.is_empty() || jobs.of(Audience::Consumer).next().is_none() {
            return;
        }
        let lineage = self.binder.graph.lineage();
        for read in jobs.reads {
            let node = match read.target {
                Target::Column(column) => lineage.column(column).node,
                Target::Table(node) | Target::Unlisted(node, _) => node,
                Target::Undeclared(_) | Target::AnyTable(_) => continue,
            };
            let Some(namesake) = self.ingested.get_mut(&node) else { continue };
            namesake.columns.get_or_insert_default().extend(match read.target {
                Target::Column(column) => Some(lineage.column_path(column).to_lowercase()),
                Target::Unlisted(_, it) => {
                    Some(period.usage.sets.columns[it as usize].to_lowercase())
                }
                _ => matches!(read.how, How::Unknown | How::Possible).then(String::new),
            });
        }
    }

    pub fn finish(&self, doubts: &mut Doubts) {
        for Namesake { name, models, columns } in self.ingested.values() {
            let Some(columns) = columns else { continue };
            let scopes = models.iter().flat_map(|&it| self.same_columns(it, columns));
            doubts.add(scopes, &Cause::Namesake((*name).clone()));
        }
    }
}
