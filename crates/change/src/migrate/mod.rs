//! The DDL that takes the tables that exist to the columns that the SQL wants.
//!
//! `needs` compares one table with its model, and `rules` is what an engine says it can alter.
//! `planner` turns those needs into steps: in place in `table`, or as a whole in `rebuild`.
//! `guard` writes the checks that stop a script. `views` and `readers` add what depends on a table.

pub(crate) mod column;
mod current_view;
mod guard;
mod needs;
mod planner;
mod readers;
mod rebuild;
mod replace;
mod request;
pub(crate) mod rules;
mod script;
pub(crate) mod sql_text;
pub(crate) mod step;
mod table;
mod views;

use lineage_core::{DdlOptions, NodeId, NodeInfo};
use rustc_hash::FxHashMap;

use crate::ddl::engine_of;
use crate::ddl::table_sql::is_view;
use crate::diff::{NodeChange, compare};
use crate::{ChangeError, ProjectVersion};
use needs::Existing;
use planner::Planner;
pub use request::{Policy, Request, Strategy};
pub use script::Frame;
pub use step::{State, Step};
use views::Views;
#[derive(Debug)]
pub struct Migration {
    /// In the order in which they are run.
    pub steps: Vec<Step>,
    /// What goes around the steps that have no `confirmation`.
    pub frame: Frame,
    /// Each is a whole sentence.
    pub notes: Vec<String>,
}

impl Migration {
    pub fn fails(&self, strategy: Strategy) -> bool {
        strategy != Strategy::Never && self.steps.iter().any(|it| it.state != State::Ready)
    }
}

/// The tables are those of `before`, if it is given and has a catalog.
pub fn migrate(
    before: Option<&ProjectVersion>,
    after: &ProjectVersion,
    request: &Request,
) -> Result<Migration, ChangeError> {
    let (new, old) = (&after.workspace, before.map(|it| &it.workspace));
    let graph = new.graph();
    let changes = old.map(|it| compare(it, after)).unwrap_or_default();
    let changes: FxHashMap<NodeId, &NodeChange> =
        changes.iter().filter_map(|it| Some((it.after?, it))).collect();
    let (built, has_tables) =
        before.zip(old).filter(|(it, _)| !it.tables.is_empty()).unwrap_or((after, new));
    if built.tables.is_empty() {
        return Err(ChangeError::NoCatalog);
    }
    let (mut nodes, levels) = (graph.select(request.select, request.exclude)?, graph.levels());
    nodes.sort_by_key(|it| levels[it.0 as usize]);
    let (mut planner, mut missing) = (Planner::new(new, request), Vec::new());
    let views =
        Views { built: has_tables, version: built, new, levels: has_tables.graph().levels() };
    let unknown = DdlOptions::default();
    for node in nodes.into_iter().filter(|&it| is_table(&new.lineage().node(it).info)) {
        let (info, change) = (&new.lineage().node(node).info, changes.get(&node));
        let earlier_id = change.and_then(|it| it.from.as_ref()).unwrap_or(&info.id);
        let id = if std::ptr::eq(built, after) { &info.id } else { earlier_id };
        let built_node = has_tables.lineage().find_node(id);
        let own =
            built_node.map(|it| &has_tables.lineage().node(it).info).filter(|it| is_table(it));
        let Some((columns, name)) =
            built.tables.get(id).zip(own.and_then(|it| it.relation.as_ref()))
        else {
            missing.push(format!("`{}`", info.label));
            continue;
        };
        let earlier = old.and_then(|it| it.definition(it.lineage().find_node(earlier_id)?));
        let not_null =
            earlier.filter(|it| it.build.has_contract).map_or(&[][..], |it| &it.build.not_null);
        // The later side's own tables may have been migrated already, which only a name that is gone shows.
        let may_reuse_names = !std::ptr::eq(built, after) && !request.is_append_only;
        let (renamed, redefined) =
            &change.map(|it| column_changes(it, may_reuse_names)).unwrap_or_default();
        let definition = built_node.and_then(|it| has_tables.definition(it));
        let options = definition.map_or(&unknown, |it| it.build.ddl());
        let has_bound_views = !views.bound_to(id).is_empty();
        let existing =
            Existing { id, name, columns, not_null, renamed, redefined, options, has_bound_views };
        planner.add(node, &existing)?;
    }
    let (mut steps, mut notes) = planner.finish();
    readers::add(&mut steps, new, request.stored.as_ref())?;
    if request.preview.is_none() {
        views.add(&mut steps, request.allows_data_loss, &mut notes);
    }
    steps.sort_by_key(|it| it.confirmation.is_none());
    let first = steps.iter().find_map(|it| new.lineage().find_node(&it.id));
    let rules = first.and_then(|it| engine_of(new.dialect(it)).migration);
    let frame = rules.map(|it| script::assemble(&mut steps, it, request.preview.is_some()));
    if !missing.is_empty() {
        let more = missing.split_off(missing.len().min(8)).len();
        let more = if more > 0 { format!(" and {more} more") } else { String::new() };
        let names = missing.join(", ");
        notes.push(format!("The catalog has no table for {names}{more}, which dbt will create."));
    }
    Ok(Migration { steps, frame: frame.unwrap_or_default(), notes })
}

/// The renames to make, and the columns whose rows keep values of an earlier definition.
fn column_changes(
    change: &NodeChange,
    may_reuse_names: bool,
) -> (Vec<(String, String)>, Vec<String>) {
    let reused: Vec<&String> = change.reused_names().filter(|_| !may_reuse_names).collect();
    let is_plain = |(from, to): &&(String, String)| {
        !reused.iter().any(|it| it.eq_ignore_ascii_case(from) || *it == to)
    };
    let renamed = change.renamed.iter().filter(is_plain).cloned().collect();
    (renamed, change.redefined.iter().chain(reused).cloned().collect())
}

fn is_table(info: &NodeInfo) -> bool {
    use lineage_core::NodeKind::{Model, Snapshot};
    matches!(info.kind, Model | Snapshot) && info.relation.is_some() && !is_view(info)
}
