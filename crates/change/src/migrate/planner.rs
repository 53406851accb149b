//! The steps for one table after another.

use std::collections::BTreeSet;

use lineage_core::{DdlOptions, DiagnosticCode, Node, NodeId, NodeInfo, Status, TableName};
use lineage_engine::Workspace;
use lineage_sql::stored_name;

use super::column::Column;
use super::current_view;
use super::needs::{self, Existing};
use super::request::{Request, Strategy};
use super::rules::MigrationRules;
use super::step::{State, Step};
use super::table::{NOT_IN_PLACE, Table};
use crate::ChangeError;
use crate::ddl::engine_of;
use crate::ddl::table_sql::TableSql;

pub(super) struct Planner<'a> {
    workspace: &'a Workspace,
    request: &'a Request<'a>,
    steps: Vec<Step>,
    notes: Vec<String>,
    /// The schemas and tables that a preview has made.
    made: BTreeSet<TableName>,
}

impl<'a> Planner<'a> {
    pub fn new(workspace: &'a Workspace, request: &'a Request<'a>) -> Self {
        Self { workspace, request, steps: Vec::new(), notes: Vec::new(), made: BTreeSet::new() }
    }

    pub fn add(&mut self, node: NodeId, existing: &Existing) -> Result<(), ChangeError> {
        let (own, dialect) = (self.workspace.lineage().node(node), self.workspace.dialect(node));
        let (info, request) = (&own.info, self.request);
        let engine = engine_of(dialect);
        let (syntax, rules) = (engine.syntax, engine.migration.ok_or(ChangeError::NoDdl(dialect))?);
        if let Some(reason) = own.unknown_reason().filter(|_| !has_known_columns(own)) {
            self.notes.push(format!(
                "`{}` is not migrated, since the model's columns are not known: {reason}.",
                info.label
            ));
            return Ok(());
        }
        let columns =
            needs::columns(self.workspace, rules, node, existing, request, &mut self.notes);
        let wanted = info.relation.as_ref().filter(|_| !request.is_append_only);
        let own_name = wanted.unwrap_or(existing.name).table();
        let mut name =
            TableName::new(existing.name.qualifiers().iter().map(|it| &**it).chain([own_name]));
        let mut steps = Vec::new();
        if let Some(schema) = request.preview.filter(|_| columns.iter().any(Column::is_changed)) {
            let schema = stored_name(dialect, schema, false);
            let step = self.preview(info, rules, syntax.table(existing.name), &schema)?;
            name = step.table.clone();
            steps.push(step);
        } else if request.preview.is_none() && name != *existing.name {
            let table = syntax.table(existing.name);
            let mut statements = Vec::from_iter((rules.require_renamable)(table));
            statements.push(rules.rename_table(table, &name));
            let summary = format!("rename `{}` to `{own_name}`", existing.name.table());
            steps.push(Step {
                removes: vec![existing.name.table().into()],
                brings: vec![own_name.into()],
                ..Step::new(info, &name, "rename-table", summary, statements)
            });
        }
        let is_preview = request.preview.is_some();
        // A preview's clone is transient, whatever its source is.
        let old = DdlOptions {
            is_permanent: existing.options.is_permanent && !is_preview,
            ..existing.options.clone()
        };
        let table = Table {
            info,
            rules,
            sql: syntax.table(&name),
            columns,
            renamed: existing.renamed,
            old: &old,
            new: self.workspace.definition(node).map_or(existing.options, |it| it.build.ddl()),
            can_go_first: is_preview || (!existing.has_bound_views && name == *existing.name),
        };
        let in_place = table.in_place();
        let is_stuck = in_place.iter().any(|it| it.state == State::Impossible(NOT_IN_PLACE.into()));
        let recreates = match request.strategy {
            _ if request.is_append_only || in_place.is_empty() => false,
            Strategy::Replace => true,
            Strategy::AlterReplace => is_stuck,
            _ => false,
        };
        let view = self.current_view(&table, &in_place);
        steps.extend(if recreates { vec![table.rebuilt(&in_place)] } else { in_place });
        steps.extend(view);
        self.steps.extend(steps.into_iter().map(|it| Step { built_id: existing.id.into(), ..it }));
        Ok(())
    }

    fn current_view(&self, table: &Table, steps: &[Step]) -> Option<Step> {
        let adds_version = table.columns.iter().any(|it| it.old.is_none())
            && table.columns.iter().any(|it| it.shown_as.is_some());
        if !adds_version || steps.iter().any(|it| it.state != State::Ready) {
            return None;
        }
        let name = table.sql.beside(current_view::SUFFIX);
        let view = table.sql.syntax.table(&name);
        let statements = match self.relations().any(|it| it.may_be(&name)) {
            true => Err("the project has a table or view of that name; rename that one"),
            false => current_view::query(table)
                // An earlier migration may have made the view.
                .map(|query| (table.rules.replace_view)(view, &query))
                .ok_or("the catalog gives no exact type for a column's newest version"),
        };
        let summary = format!("coalesce each column's versions in the view `{}`", name.table());
        Some(Step { table: name.clone(), ..table.step("create-view", None, summary, statements) })
    }

    fn relations(&self) -> impl Iterator<Item = &TableName> {
        self.workspace.lineage().nodes().filter_map(|it| it.info.relation.as_ref())
    }

    /// The step's table is the copy.
    fn preview(
        &mut self,
        info: &NodeInfo,
        rules: &MigrationRules,
        original @ TableSql { syntax, table }: TableSql,
        schema: &str,
    ) -> Result<Step, ChangeError> {
        let place = TableName::new(table.database().into_iter().chain([schema]));
        let named =
            |name: &str| TableName::new(place.parts().iter().map(String::as_str).chain([name]));
        let copy = Some(named(table.table()))
            .filter(|it| !self.made.contains(it))
            .unwrap_or_else(|| named(&table.parts().join("__")));
        if let Some(taken) = self.relations().chain([table]).find(|it| it.may_be(&copy)) {
            return Err(ChangeError::PreviewInPlace { table: taken.to_string() });
        }
        let create = (syntax.create_schema)(syntax.table(&place));
        let mut statements = Vec::from_iter(self.made.insert(place.clone()).then_some(create));
        self.made.insert(copy.clone());
        statements.extend((rules.preview)(&syntax.table(&copy).name(), &original.name()));
        let what = if rules.has_clones { "a clone" } else { "an empty copy" };
        Ok(Step::new(info, &copy, "preview", format!("make {what} in `{schema}`"), statements))
    }

    pub fn finish(mut self) -> (Vec<Step>, Vec<String>) {
        for step in &mut self.steps {
            if self.request.preview.is_some() {
                (step.loses, step.forfeits, step.confirmation) = Default::default();
            }
            if matches!(self.request.strategy, Strategy::Never | Strategy::Fail) {
                step.state = State::Reported;
            } else if step.state == State::Ready
                && !(step.loses.is_empty() && step.forfeits.is_empty())
                && !self.request.allows_data_loss
            {
                step.state = State::Withheld;
            }
            if step.state != State::Ready {
                step.statements.clear();
            }
        }
        (self.steps, self.notes)
    }
}

/// A table that nothing describes leaves some types unknown, but not which columns there are.
fn has_known_columns(node: &Node) -> bool {
    use DiagnosticCode::*;
    node.status == Status::Partial
        && node.diagnostics.iter().all(|it| {
            !it.code.is_gap()
                || matches!(it.code, UnknownTable | UncertainColumn | UnreadHook | UnknownColumn)
        })
}
