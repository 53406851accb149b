//! The steps for one table after another.

use std::collections::BTreeSet;

use lineage_core::{DiagnosticCode, Dialect, Node, NodeId, NodeInfo, Status, TableName};
use lineage_sql::{Name, stored_name};

use super::engine::Engine;
use super::needs::{self, Column, Existing, Typed};
use super::{Request, State, Step, Strategy};
use crate::ddl::{BoundViews, copy_table, create_schema, has_clones};
use crate::source::has_word;
use crate::{ChangeError, Compiler};

const NO_TYPE: &str =
    "its exact type is unknown; cast it in the model, or declare it in a contract";
const NOT_IN_PLACE: &str = "this warehouse cannot do that in place; use --strategy alter-replace";
const NO_CAST: &str =
    "this warehouse cannot cast the one type to the other; build it with --full-refresh";

pub(super) struct Planner<'a> {
    compiler: &'a Compiler<'a>,
    request: &'a Request<'a>,
    steps: Vec<Step>,
    notes: Vec<String>,
    /// The schemas and tables that a preview has made.
    made: BTreeSet<TableName>,
}

struct Table<'a> {
    info: &'a NodeInfo,
    engine: Engine<'a>,
    columns: Vec<Column>,
    renamed: &'a [(String, String)],
    /// Whether a column's part in the table's layout keeps it from being renamed, or dropped.
    is_pinned: &'a dyn Fn(&str, bool) -> bool,
}

impl<'a> Planner<'a> {
    pub fn new(compiler: &'a Compiler<'a>, request: &'a Request<'a>) -> Self {
        Self { compiler, request, steps: Vec::new(), notes: Vec::new(), made: BTreeSet::new() }
    }

    pub fn add(&mut self, node: NodeId, existing: &Existing) -> Result<(), ChangeError> {
        let (own, dialect) =
            (self.compiler.graph.lineage().node(node), self.compiler.dialect(node));
        let (info, request) = (&own.info, self.request);
        if dialect == Dialect::Trino {
            return Err(ChangeError::NoDdl(dialect));
        }
        if let Some(reason) = own.unknown_reason().filter(|_| !has_known_columns(own)) {
            self.notes.push(format!(
                "`{}` is left as it is, since what it wants is not known: {reason}.",
                info.label
            ));
            return Ok(());
        }
        let columns = needs::of(self.compiler, node, existing, request, &mut self.notes);
        let parts = existing.name.parts();
        let own_name = info
            .relation
            .as_ref()
            .filter(|_| !request.is_append_only)
            .map_or(existing.name.table(), TableName::table);
        let mut name = TableName::new(
            parts[..parts.len().saturating_sub(1)].iter().map(String::as_str).chain([own_name]),
        );
        let mut steps = Vec::new();
        if let Some(schema) = request.preview.filter(|_| columns.iter().any(Column::is_changed)) {
            name = self.preview(
                info,
                existing.name,
                &stored_name(dialect, schema, false),
                dialect,
                &mut steps,
            )?;
        } else if request.preview.is_none() && name != *existing.name {
            let rename = Engine { dialect, table: &name }.rename_table(existing.name);
            steps.push(Step::new(
                info,
                &name,
                "rename-table",
                format!("rename `{}` to `{own_name}`", existing.name.table()),
                vec![rename],
            ));
        }
        let holds = self.compiler.definition(node).map_or(&[][..], |it| &it.holds);
        let is_pinned = &|column: &str, drops| {
            let names = [column].into_iter().chain(
                existing
                    .renamed
                    .iter()
                    .filter(|it| Name::new(&it.0) == Name::new(column))
                    .map(|it| &*it.1),
            );
            names.into_iter().any(|column| {
                holds.iter().any(|it| {
                    has_word(&it.names, column)
                        && Engine { dialect, table: existing.name }.pins(it.reason, drops)
                })
            })
        };
        let table = Table {
            info,
            engine: Engine { dialect, table: &name },
            columns,
            renamed: existing.renamed,
            is_pinned,
        };
        let in_place = table.in_place();
        let is_stuck = in_place.iter().any(|it| it.state == State::Impossible(NOT_IN_PLACE.into()));
        let recreates = match request.strategy {
            _ if request.is_append_only || in_place.is_empty() => false,
            Strategy::Replace => true,
            Strategy::AlterReplace => is_stuck,
            _ => false,
        };
        steps.extend(if recreates { vec![table.recreated(&in_place)] } else { in_place });
        if recreates && request.preview.is_none() {
            self.notes.push(format!(
                "Recreating `{}` keeps its rows, but not its grants, indexes, comments or \
                 partitioning.",
                info.label
            ));
        }
        self.steps.extend(steps);
        Ok(())
    }

    /// Gives the name of the copy.
    fn preview(
        &mut self,
        info: &NodeInfo,
        table: &TableName,
        schema: &str,
        dialect: Dialect,
        steps: &mut Vec<Step>,
    ) -> Result<TableName, ChangeError> {
        let place = TableName::new(table.database().into_iter().chain([schema]));
        let named =
            |name: &str| TableName::new(place.parts().iter().map(String::as_str).chain([name]));
        let copy = Some(named(table.table()))
            .filter(|it| !self.made.contains(it))
            .unwrap_or_else(|| named(&table.parts().join("__")));
        let mut own = self
            .compiler
            .graph
            .lineage()
            .nodes
            .iter()
            .filter_map(|it| it.info.relation.as_ref())
            .chain([table]);
        if let Some(taken) = own.find(|it| it.may_be(&copy)) {
            return Err(ChangeError::PreviewInPlace { table: taken.to_string() });
        }
        let create = create_schema(dialect, &place);
        let mut statements = Vec::from_iter(self.made.insert(place.clone()).then_some(create));
        self.made.insert(copy.clone());
        let (name, from) = (copy.quoted(dialect), table.quoted(dialect));
        statements.extend(match dialect {
            _ if has_clones(dialect) => copy_table(dialect, table, &copy, BoundViews::AreDropped),
            Dialect::DuckDb => {
                vec![format!("CREATE OR REPLACE TABLE {name} AS SELECT * FROM {from} LIMIT 0;")]
            }
            _ => vec![
                format!("DROP TABLE IF EXISTS {name} CASCADE;"),
                format!("CREATE TABLE {name} (LIKE {from});"),
            ],
        });
        let what = if has_clones(dialect) { "a clone" } else { "an empty copy" };
        steps.push(Step::new(
            info,
            &copy,
            "preview",
            format!("make {what} in `{schema}`"),
            statements,
        ));
        Ok(copy)
    }

    pub fn finish(mut self) -> (Vec<Step>, Vec<String>) {
        for step in &mut self.steps {
            if self.request.preview.is_some() {
                step.loses.clear();
            }
            if matches!(self.request.strategy, Strategy::Never | Strategy::Fail) {
                step.state = State::Reported;
            } else if step.state == State::Ready
                && !step.loses.is_empty()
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

impl Table<'_> {
    fn step(
        &self,
        action: &'static str,
        column: &str,
        summary: String,
        statements: Result<Vec<String>, &str>,
    ) -> Step {
        let state =
            statements.as_ref().err().map_or(State::Ready, |&why| State::Impossible(why.into()));
        Step {
            column: Some(column.into()),
            state,
            ..Step::new(
                self.info,
                self.engine.table,
                action,
                summary,
                statements.unwrap_or_default(),
            )
        }
    }

    /// Renames come first, so that their old names are free, and drops last.
    fn in_place(&self) -> Vec<Step> {
        const ORDER: [&str; 6] = [
            "rename-column",
            "add-column",
            "retype-column",
            "drop-not-null",
            "set-not-null",
            "drop-column",
        ];
        let mut steps: Vec<Step> = self.columns.iter().flat_map(|it| self.of_column(it)).collect();
        let turn =
            |step: &Step| self.renamed.iter().position(|it| Some(&it.1) == step.column.as_ref());
        steps.sort_by_key(|step| (ORDER.iter().position(|&it| it == step.action), turn(step)));
        let adds_version = self.columns.iter().any(|it| it.old.is_none())
            && self.columns.iter().any(|it| it.shown_as.is_some());
        if adds_version && steps.iter().all(|it| it.state == State::Ready) {
            let (view, statements) = self.engine.coalescing_view(&self.columns);
            steps.push(Step::new(
                self.info,
                &view,
                "create-view",
                format!("show each column's versions as one in `{}`", view.table()),
                statements,
            ));
        }
        steps
    }

    fn of_column(&self, column: &Column) -> Vec<Step> {
        let engine = &self.engine;
        let loses = Vec::from_iter(column.loss(engine.dialect).cloned());
        let unpinned = |name, drops, sql| {
            if (self.is_pinned)(name, drops) { Err(NOT_IN_PLACE) } else { Ok(sql) }
        };
        let (old, new) = match (&column.old, &column.new) {
            (Some(old), Some(new)) => (old, new),
            (None, Some(Typed { name, ty, .. })) => {
                let summary = format!(
                    "add `{name}`{}",
                    ty.as_ref().map(|it| format!(" as {it}")).unwrap_or_default()
                );
                return vec![self.step(
                    "add-column",
                    name,
                    summary,
                    ty.as_ref().map(|it| engine.add(name, it)).ok_or(NO_TYPE),
                )];
            }
            (Some(Typed { name, .. }), None) => {
                return vec![Step {
                    loses,
                    ..self.step(
                        "drop-column",
                        name,
                        format!("drop `{name}`"),
                        unpinned(name, true, engine.drop(name)),
                    )
                }];
            }
            (None, None) => return Vec::new(),
        };
        let (name, mut steps) = (&new.name, Vec::new());
        if old.name != *name {
            steps.push(self.step(
                "rename-column",
                name,
                format!("rename `{}` to `{name}`", old.name),
                unpinned(&old.name, false, engine.rename(&old.name, name)),
            ));
        }
        // What follows uses the new name.
        let can_follow = steps.iter().all(|it| it.state == State::Ready);
        if let Some((from, to)) = column.retyping() {
            let sql = match to {
                None => Err(NO_TYPE),
                Some(to) if !engine.can_cast(from, to) => Err(NO_CAST),
                Some(to) => {
                    engine.retype(name, from, to).filter(|_| can_follow).ok_or(NOT_IN_PLACE)
                }
            };
            let summary =
                format!("change `{name}` from {from} to {}", to.unwrap_or("another type"));
            steps.push(Step { loses, ..self.step("retype-column", name, summary, sql) });
        }
        if old.is_not_null != new.is_not_null {
            let (action, verb) = if new.is_not_null {
                ("set-not-null", "forbid")
            } else {
                ("drop-not-null", "allow")
            };
            let sql = engine
                .set_not_null(name, new.is_not_null)
                .filter(|_| can_follow)
                .ok_or(NOT_IN_PLACE);
            steps.push(self.step(action, name, format!("{verb} nulls in `{name}`"), sql));
        }
        steps
    }

    /// One step that does what all of these would.
    fn recreated(&self, in_place: &[Step]) -> Step {
        let summaries = Vec::from_iter(in_place.iter().map(|it| &*it.summary)).join(", ");
        let obstacle = in_place.iter().find_map(|it| match &it.state {
            State::Impossible(why) if why != NOT_IN_PLACE => {
                Some(format!("for `{}`, {why}", it.column.as_deref().unwrap_or_default()))
            }
            _ => None,
        });
        let step = Step::new(
            self.info,
            self.engine.table,
            "recreate-table",
            format!("recreate it, to {summaries}"),
            self.engine.recreate(&self.columns),
        );
        Step {
            state: obstacle.map_or(State::Ready, State::Impossible),
            loses: in_place.iter().flat_map(|it| it.loses.clone()).collect(),
            ..step
        }
    }
}
