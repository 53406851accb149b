//! The project's views on the tables that are migrated.

use std::collections::BTreeSet;

use lineage_core::{Dialect, NodeId};
use lineage_sql::Name;

use super::{State, Step};
use crate::ddl::is_view;
use crate::{Compiler, Side};

/// PostgreSQL and Redshift refuse to retype or drop what a view reads, so such views go and come
/// back. `built` is the side whose tables exist.
pub(super) fn add(
    steps: &mut Vec<Step>,
    (built, side): (&Compiler, &Side),
    new: &Compiler,
    notes: &mut Vec<String>,
) {
    let (lineage, later) = (built.graph.lineage(), new.graph.lineage());
    let binds = |it: NodeId| matches!(built.dialect(it), Dialect::Postgres | Dialect::Redshift);
    let in_the_way =
        views_on(built, steps, &["drop-column", "retype-column", "recreate-table"], &binds);
    let by_name = views_on(
        built,
        steps,
        &["drop-column", "rename-column", "rename-table", "recreate-table"],
        &|it| !binds(it),
    );
    // The later SQL can be used only where it names the same tables, and they have its columns.
    let has_same_names = later.nodes.iter().all(|it| {
        lineage
            .find_node(&it.info.id)
            .is_none_or(|own| lineage.node(own).info.relation == it.info.relation)
    });
    let mut current: BTreeSet<String> = steps.iter().map(|it| it.id.clone()).collect();
    let can_create = has_same_names && steps.iter().all(|it| it.state == State::Ready);
    let mut left = Vec::from_iter(by_name.iter().map(|&it| &lineage.node(it).info.label));
    for &view in &in_the_way {
        let (info, dialect) = (&lineage.node(view).info, built.dialect(view));
        let Some(name) = &info.relation else { continue };
        let kind =
            if info.materialized.as_deref() == Some("view") { "VIEW" } else { "MATERIALIZED VIEW" };
        let drop = format!("DROP {kind} IF EXISTS {};", name.quoted(dialect));
        steps.insert(
            0,
            Step::new(
                info,
                name,
                "drop-view",
                "drop this view, which is in the way".into(),
                vec![drop],
            ),
        );
        let Some(node) = later.find_node(&info.id) else { continue };
        let is_there = |parent: NodeId| {
            let (id, mut wanted) = (&later.node(parent).info.id, new.schema(parent).columns.iter());
            let is_listed = |name: &Name| {
                side.tables
                    .get(id)
                    .is_none_or(|all| all.iter().any(|it| Name::new(&it.name) == *name))
            };
            let is_untouched = lineage.find_node(id).is_some_and(|it| !in_the_way.contains(&it))
                && !new.is_ephemeral(parent);
            current.contains(id) || (is_untouched && wanted.all(|it| is_listed(&it.name)))
        };
        let is_ready = can_create
            && later.node(node).info.materialized == info.materialized
            && new.graph.parents(node).all(|it| is_there(it.parent));
        match new.code(node).filter(|_| is_ready) {
            Some(code) => {
                let create = format!(
                    "CREATE {kind} {} AS\n{}\n;",
                    name.quoted(dialect),
                    code.sql.trim().trim_end_matches(';')
                );
                steps.push(Step::new(
                    info,
                    name,
                    "create-view",
                    "create this view again".into(),
                    vec![create],
                ));
                current.insert(info.id.clone());
            }
            None => left.push(&info.label),
        }
    }
    let left = Vec::from_iter(left.iter().map(|it| format!("`{it}`"))).join(", ");
    notes.extend((!left.is_empty()).then(|| {
        format!("These views are dropped or may fail, until `dbt run` creates them again: {left}.")
    }));
}

/// The views above the tables that have such a step, parents first.
fn views_on(
    built: &Compiler,
    steps: &[Step],
    actions: &[&str],
    is_wanted: &dyn Fn(NodeId) -> bool,
) -> Vec<NodeId> {
    let (lineage, levels, mut found) =
        (built.graph.lineage(), built.graph.levels(), BTreeSet::new());
    let steps = steps.iter().filter(|it| it.state == State::Ready && actions.contains(&it.action));
    let mut waiting: Vec<NodeId> =
        steps.filter_map(|it| lineage.find_node(&it.id)).filter(|&it| is_wanted(it)).collect();
    while let Some(node) = waiting.pop() {
        let children = built
            .graph
            .children(node)
            .map(|it| it.child)
            .filter(|&it| is_view(&lineage.node(it).info) || built.is_ephemeral(it));
        waiting.extend(children.filter(|&it| found.insert((levels[it.0 as usize], it))));
    }
    found.into_iter().map(|(_, it)| it).filter(|&it| !built.is_ephemeral(it)).collect()
}
