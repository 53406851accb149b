//! The project's views on the tables that are migrated.
//!
//! PostgreSQL and Redshift refuse to retype or drop what a view reads, so such views go and come
//! back.

use std::collections::BTreeSet;

use lineage_core::{Code, DdlOptions, NodeId, NodeInfo, RenderStatus, Rendering};
use lineage_edit::has_word;
use lineage_engine::Workspace;
use lineage_sql::Name;

use super::rules::BoundViews;
use super::step::{State, Step};
use crate::ProjectVersion;
use crate::ddl::engine_of;
use crate::ddl::table_sql::{TableSql, is_view};

pub(super) struct Views<'a> {
    /// The side whose tables exist.
    pub built: &'a Workspace,
    pub version: &'a ProjectVersion,
    pub new: &'a Workspace,
    /// Of the nodes of `built`.
    pub levels: Vec<u32>,
}

/// A view that is in the way, and the query with which it can be created again.
struct Dropped<'a> {
    view: NodeId,
    query: Option<&'a str>,
}

impl<'a> Views<'a> {
    /// The views that the warehouse ties to this table, parents first.
    pub fn bound_to(&self, table: &str) -> Vec<NodeId> {
        self.above([table], |it| self.is_bound(it))
    }

    pub fn add(&self, steps: &mut Vec<Step>, allows_loss: bool, notes: &mut Vec<String>) {
        let dropped = self.settle(steps, allows_loss);
        let reshaped = steps.iter().filter(|it| it.state == State::Ready && !it.removes.is_empty());
        let by_name = self.above(reshaped.map(|it| &*it.built_id), |_| true);
        let left = by_name.into_iter().filter(|&it| !self.is_bound(it));
        let left = left.chain(dropped.iter().filter(|it| it.query.is_none()).map(|it| it.view));
        let left = Vec::from_iter(left.map(|it| format!("`{}`", self.info(it).label))).join(", ");
        notes.extend((!left.is_empty()).then(|| {
            format!(
                "These views are dropped or may fail, until `dbt run` creates them again: {left}."
            )
        }));
        let mut drops = Vec::from_iter(dropped.iter().rev().filter_map(|it| self.drop(it)));
        let mut creates = Vec::from_iter(dropped.iter().filter_map(|it| self.create(it)));
        let kept =
            dropped.iter().filter(|it| it.query.is_some()).filter_map(|it| self.sql_of(it.view));
        let (names, rules): (Vec<_>, Vec<_>) =
            kept.map(|(sql, rules, _)| (sql.table, rules)).unzip();
        if let (Some(first), Some(last), [rules, ..]) =
            (drops.first_mut(), creates.last_mut(), &*rules)
        {
            let [before, after] = (rules.around_all)(&names);
            first.statements.splice(..0, before);
            last.statements.extend(after);
        }
        steps.splice(..0, drops);
        steps.extend(creates);
    }

    /// A view that cannot come back would lose its grants, so the steps under it are withheld.
    fn settle(&self, steps: &mut [Step], allows_loss: bool) -> Vec<Dropped<'a>> {
        let unbinds = |it: &Step| it.state == State::Ready && it.unbinds_views;
        loop {
            let tables = steps.iter().filter(|it| unbinds(it)).map(|it| &*it.built_id);
            let dropped = self.queries(&self.above(tables, |it| self.is_bound(it)), steps);
            let mut is_settled = true;
            for step in steps.iter_mut().filter(|it| unbinds(it)) {
                let is_lost =
                    |view: &NodeId| dropped.iter().any(|it| it.view == *view && it.query.is_none());
                let Some(view) = self.bound_to(&step.built_id).into_iter().find(is_lost) else {
                    continue;
                };
                let label = &self.info(view).label;
                step.forfeits.push(format!(
                    "the view `{label}`, which only dbt can create again, and its grants"
                ));
                if !allows_loss {
                    (step.state, step.statements, is_settled) = (State::Withheld, vec![], false);
                }
            }
            if is_settled {
                return dropped;
            }
        }
    }

    /// A view gets its later query if that will run on the migrated tables, or else its earlier.
    fn queries(&self, views: &[NodeId], steps: &[Step]) -> Vec<Dropped<'a>> {
        let (built, new) = (self.built, self.new);
        let (lineage, later) = (built.lineage(), new.lineage());
        let (ready, open): (Vec<&Step>, Vec<&Step>) =
            steps.iter().partition(|it| it.state == State::Ready);
        let gone = Vec::from_iter(ready.iter().flat_map(|it| &it.removes));
        let lacking = Vec::from_iter(open.iter().flat_map(|it| &it.brings));
        let without = |names: &[&String], code: Option<&'a Code>| {
            // More pieces than one mean an `sql_header`, which is no part of a query.
            let code = code.filter(|it| it.pieces.len() <= 1);
            // Only dbt's own SQL, with nothing masked, is sure to make the view that dbt would.
            let is_exact = |it: &Rendering| {
                !it.is_masked && matches!(it.status, RenderStatus::Same | RenderStatus::Different)
            };
            let code = code.filter(|it| it.rendering.as_deref().is_none_or(is_exact));
            code.map(|it| it.sql.as_str()).filter(|sql| !names.iter().any(|it| has_word(sql, it)))
        };
        // A pull request's SQL often names the tables of another schema.
        let has_same_names = later.nodes().all(|it| {
            lineage
                .find_node(&it.info.id)
                .is_none_or(|own| self.info(own).relation == it.info.relation)
        });
        let mut current = BTreeSet::from_iter(steps.iter().map(|it| &*it.id));
        let mut dropped: Vec<Dropped> = Vec::new();
        for &view in views {
            let info = self.info(view);
            let wanted = later.find_node(&info.id).filter(|&node| {
                has_same_names
                    && later.node(node).info.materialized == info.materialized
                    && self.can_read_parents(node, &current, views)
            });
            let wanted = without(&lacking, wanted.and_then(|it| new.code(it)));
            let earlier = without(&gone, built.code(view)).filter(|_| !std::ptr::eq(built, new));
            let is_stranded = dropped
                .iter()
                .filter(|it| it.query.is_none())
                .any(|it| self.bound_to(&self.info(it.view).id).contains(&view));
            let is_dbts =
                kind(info) != "VIEW" && self.rules(view).is_some_and(|it| !it.creates_materialized);
            let query = wanted.or(earlier).filter(|_| !is_stranded && !is_dbts);
            current.extend(query.and(wanted).map(|_| &*info.id));
            dropped.push(Dropped { view, query });
        }
        dropped
    }

    /// Whether each parent of a later node will exist, with the columns that its SQL gives.
    fn can_read_parents(&self, node: NodeId, current: &BTreeSet<&str>, dropped: &[NodeId]) -> bool {
        let (new, mut waiting, mut seen) = (self.new, vec![node], BTreeSet::new());
        while let Some(node) = waiting.pop() {
            for parent in
                new.graph().parents(node).map(|it| it.parent).filter(|&it| seen.insert(it))
            {
                if new.lineage().node(parent).info.is_ephemeral() {
                    waiting.push(parent);
                    continue;
                }
                let id = &new.lineage().node(parent).info.id;
                let is_listed = |name: &Name| {
                    let listed = self.version.tables.get(id);
                    listed.is_none_or(|all| all.iter().any(|it| Name::new(&it.name) == *name))
                };
                let own = self.built.lineage().find_node(id);
                let is_untouched = own.is_some_and(|it| !dropped.contains(&it))
                    && new.schema(parent).columns.iter().all(|it| is_listed(&it.name));
                if !is_untouched && !current.contains(&**id) {
                    return false;
                }
            }
        }
        true
    }

    fn drop(&self, &Dropped { view, query }: &Dropped) -> Option<Step> {
        let (info, (sql, rules, options)) = (self.info(view), self.sql_of(view)?);
        let mut statements = query.map(|_| (rules.before_each)(sql, options)).unwrap_or_default();
        statements.push(format!("DROP {} IF EXISTS {};", kind(info), sql.name()));
        let summary = "drop this view, which blocks a change to a table it reads".into();
        Some(Step::new(info, sql.table, "drop-view", summary, statements))
    }

    fn create(&self, &Dropped { view, query }: &Dropped) -> Option<Step> {
        let (info, query) = (self.info(view), query?.trim().trim_end_matches(';'));
        let (sql, rules, options) = self.sql_of(view)?;
        let later = self.new.lineage().find_node(&info.id);
        let stays = |(name, _): &(&str, _)| {
            let mut columns = later.iter().flat_map(|&it| &self.new.schema(it).columns);
            columns.any(|it| it.name == Name::new(name))
        };
        let columns = self.version.tables.get(&info.id).into_iter().flat_map(|it| it.iter());
        let comments = columns.filter_map(|it| Some((&*it.name, it.description.as_deref()?)));
        let mut statements = vec![format!("CREATE {} {} AS\n{query}\n;", kind(info), sql.name())];
        let comments = Vec::from_iter(comments.filter(stays));
        statements.extend((rules.after_each)(sql, options, &comments));
        Some(Step::new(info, sql.table, "create-view", "create this view again".into(), statements))
    }

    fn rules(&self, view: NodeId) -> Option<&'static BoundViews> {
        engine_of(self.built.dialect(view)).migration?.bound_views.as_ref()
    }

    fn sql_of(&self, view: NodeId) -> Option<(TableSql<'a>, &'static BoundViews, &'a DdlOptions)> {
        let sql =
            engine_of(self.built.dialect(view)).syntax.table(self.info(view).relation.as_ref()?);
        Some((sql, self.rules(view)?, self.built.definition(view)?.build.ddl()))
    }

    fn info(&self, node: NodeId) -> &'a NodeInfo {
        &self.built.lineage().node(node).info
    }

    fn is_bound(&self, view: NodeId) -> bool {
        let options = self.built.definition(view).map(|it| it.build.ddl());
        self.rules(view).is_some_and(|it| options.is_none_or(it.is_bound))
    }

    /// The views that read these nodes through wanted views alone, parents first.
    fn above<'i>(
        &self,
        ids: impl IntoIterator<Item = &'i str>,
        is_wanted: impl Fn(NodeId) -> bool,
    ) -> Vec<NodeId> {
        let (built, mut found) = (self.built, BTreeSet::new());
        let find = |id| built.lineage().find_node(id);
        let mut waiting = Vec::from_iter(ids.into_iter().filter_map(find));
        while let Some(node) = waiting.pop() {
            let children = built.graph().children(node).map(|it| it.child);
            let children = children.filter(|&it| {
                built.lineage().node(it).info.is_ephemeral()
                    || (is_view(self.info(it)) && is_wanted(it))
            });
            waiting.extend(children.filter(|&it| found.insert((self.levels[it.0 as usize], it))));
        }
        found.into_iter().map(|(_, it)| it).filter(|&it| !self.info(it).is_ephemeral()).collect()
    }
}

fn kind(view: &NodeInfo) -> &'static str {
    if view.materialized.as_deref() == Some("view") { "VIEW" } else { "MATERIALIZED VIEW" }
}
