//! The statements that drop what dbt leaves behind in the warehouse.

use std::collections::BTreeSet;

use lineage_core::{NodeId, NodeKind};
use lineage_graph::Place;

use super::job::{Job, Round, of_node};
use crate::ddl::engine_of;
use crate::ddl::table_sql::is_view;

#[derive(Debug)]
pub struct Statement {
    pub place: Place,
    /// A clause in the imperative.
    pub summary: String,
    /// Each has its semicolon. There are none if they are withheld.
    pub sql: Vec<String>,
    pub loses_data: bool,
}

impl Job<'_> {
    /// It gives them in the order in which they are run, with notes on how to run them.
    pub fn statements(
        &self,
        round: &Round,
        allows_data_loss: bool,
    ) -> (Vec<Statement>, Vec<String>) {
        let children_first = || self.levels.iter().rev().flatten().copied();
        let goes = |node: NodeId| round.gone.contains(&Place::whole(node));
        let altered = Vec::from_iter(children_first().filter(|&it| {
            !goes(it) && self.keeps_columns(it) && of_node(&round.gone, it).next().is_some()
        }));
        let in_the_way = self.bound_views(&altered, round);
        let mut found = Vec::new();
        for node in children_first().filter(|&it| goes(it) || in_the_way.contains(&it)) {
            let info = self.info(node);
            let Some(table) = &info.relation else { continue };
            let kind = info
                .materialized
                .as_deref()
                .filter(|_| is_view(info))
                .unwrap_or("table")
                .replace('_', " ");
            let name = engine_of(self.workspace.dialect(node)).syntax.table(table).name();
            let (sql, loses_data) =
                (vec![format!("DROP {} IF EXISTS {name};", kind.to_uppercase())], !is_view(info));
            let why =
                if goes(node) { "" } else { ", which blocks the change; dbt will create it again" };
            let statement = Statement {
                place: Place::whole(node),
                summary: format!("drop the {kind} {table}{why}"),
                sql,
                loses_data,
            };
            found.extend((goes(node) || allows_data_loss).then_some(statement));
        }
        for (place, table) in altered
            .iter()
            .flat_map(|&it| of_node(&round.gone, it))
            .filter_map(|it| Some((it, self.info(it.node).relation.as_ref()?)))
        {
            let (engine, name) = (engine_of(self.workspace.dialect(place.node)), self.name(place));
            let sql = engine.syntax.table(table);
            let plain = || vec![sql.alter(&format!("DROP COLUMN {}", sql.quote(name)))];
            let sql = engine.migration.map_or_else(plain, |it| it.drop(sql, name));
            found.push(Statement {
                place,
                summary: format!("drop `{name}` from {table}"),
                sql,
                loses_data: true,
            });
        }
        let mut notes = Vec::new();
        if !altered.is_empty() {
            let titles =
                Vec::from_iter(altered.iter().take(8).map(|&it| self.title(Place::whole(it))))
                    .join(", ");
            let more = if altered.len() > 8 {
                format!(" and {} more", altered.len() - 8)
            } else {
                String::new()
            };
            notes.push(format!(
                "dbt keeps the removed columns in {titles}{more}, and may fail on them. Run the statements just before the next build, or build with --full-refresh."
            ));
        }
        if !allows_data_loss && found.iter().any(|it| it.loses_data) {
            found.iter_mut().filter(|it| it.loses_data).for_each(|it| it.sql.clear());
            notes.push(
                "dbt leaves what is removed in the warehouse. The statements that drop it lose data, \
                so they are printed only with --allow-data-loss.".into(),
            );
        }
        (found, notes)
    }

    /// dbt builds any other table anew.
    fn keeps_columns(&self, node: NodeId) -> bool {
        let policy =
            self.workspace.definition(node).and_then(|it| it.build.on_schema_change.as_deref());
        (self.info(node).keeps_rows() && policy != Some("sync_all_columns"))
            || self.info(node).kind == NodeKind::Seed
    }

    /// PostgreSQL and Redshift refuse to drop a column that a view reads, and a view that another does.
    fn bound_views(&self, altered: &[NodeId], round: &Round) -> BTreeSet<NodeId> {
        let graph = self.workspace.graph();
        let columns =
            altered.iter().flat_map(|&it| of_node(&round.gone, it)).filter_map(|it| it.column);
        let mut waiting =
            Vec::from_iter(columns.flat_map(|it| graph.uses_of(it)).map(|it| it.edge.to_node));
        let mut found = BTreeSet::new();
        while let Some(node) = waiting.pop() {
            let (info, options) =
                (self.info(node), self.workspace.definition(node).map(|it| it.build.ddl()));
            let rules = engine_of(self.workspace.dialect(node))
                .migration
                .and_then(|it| it.bound_views.as_ref());
            let is_bound = is_view(info) && rules.is_some_and(|it| options.is_none_or(it.is_bound));
            // A view reads through these two, which are not in the warehouse themselves.
            if (is_bound || info.is_ephemeral() || info.kind == NodeKind::Source)
                && found.insert(node)
            {
                waiting.extend(graph.children(node).map(|it| it.child));
            }
        }
        found.retain(|&it| is_view(self.info(it)));
        found
    }
}
