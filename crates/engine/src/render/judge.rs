//! Decides whether a node's lineage comes from dbt's SQL or from our render of its template.

use std::sync::Arc;

use lineage_core::{
    Branch, BranchKind, Code, Definition, Diagnostic, DiagnosticCode, Dialect, Referable,
    RenderStatus, Rendering, Span, text,
};
use lineage_sql::Schema;
use lineage_template::{Fault, Job, Origin, Renderer, Scenario, Source, Subject, Warehouse};

use super::compare::{as_rendered, is_var};
use super::explore::{Exploration, described, explore};
use super::query::RenderedQuery;
use super::secrets::masked;
use super::warehouse::Earlier;
use super::{hooks, subject};

/// What `flags.WHICH` is when dbt writes a compiled manifest without running anything.
const COMPILING_COMMANDS: [&str; 2] = ["compile", "generate"];

#[derive(Default)]
pub(crate) struct Judged {
    /// It is absent if there is no SQL at all.
    pub code: Option<Code>,
    /// Our render, if that is the code's own SQL.
    pub own: Option<RenderedQuery>,
    /// The code's branches, with nothing masked.
    pub branches: Vec<RenderedQuery>,
    pub diagnostics: Vec<Diagnostic>,
    /// The vars that it read, also if it failed.
    pub vars: Vec<u32>,
    /// Our SQL in it comes from the cache, so a problem there cannot be led back to the template.
    pub lacks_origins: bool,
}

/// One node, and all that it takes to render it.
pub(super) struct Case<'a> {
    pub renderer: &'a Renderer,
    pub job: Job<'a>,
    pub subject: Subject<'a>,
    frame: &'a Code,
    file: Option<&'a str>,
    pub dialect: Dialect,
    pub warehouse: &'a dyn Warehouse,
    base: Scenario,
}

/// It gives nothing for a node that has no template.
pub(super) fn judge(
    definition: &Definition,
    renderer: &Renderer,
    (warehouse, dialect): (&dyn Warehouse, Dialect),
    built: &[impl Fn(&str) -> Option<Arc<Schema>>],
) -> Option<Judged> {
    let (frame, subject) = subject(definition)?;
    let compiled = definition.code().and_then(Code::compiled);
    let (target, is_compiled) = (renderer.templates().target.clone(), compiled.is_some());
    let case = Case {
        renderer,
        job: renderer.job(subject, &[]),
        subject,
        frame,
        file: definition.info.file.as_deref(),
        dialect,
        warehouse,
        base: Scenario { target, is_compiled, ..Scenario::default() },
    };
    let ours = case.explore(warehouse, None);
    let vars = ours
        .sources
        .iter()
        .filter_map(|it| if let Source::Var(at) = it { Some(*at) } else { None });
    let vars = vars.collect();
    let judged = match compiled {
        Some(query) => case.against(frame.with_query(query), ours, built),
        None => case.alone(ours),
    };
    Some(Judged { vars, ..judged })
}

impl Case<'_> {
    fn explore(&self, warehouse: &dyn Warehouse, command: Option<&'static str>) -> Exploration {
        let (frame, base) =
            ((Some(self.frame), self.dialect), Scenario { command, ..self.base.clone() });
        explore(&self.job, frame, base, self.subject.is_incremental, warehouse)
    }

    fn alone(&self, ours: Exploration) -> Judged {
        if ours.base().is_some() {
            return self.with_ours(
                ours,
                Rendering { status: RenderStatus::Uncompiled, ..Rendering::default() },
            );
        }
        let error = ours.base_error();
        let remedy = match error.map(|it| &it.fault) {
            Some(Fault::NoVar(_)) => "; set it in dbt_project.yml or with --vars",
            Some(Fault::Template | Fault::NoMacro) => "; fix the template, or run `dbt compile`",
            _ => "; run `dbt compile`",
        };
        let message = format!("its Jinja cannot be rendered: {}{remedy}", self.failure(&ours));
        let place =
            error.and_then(|it| it.trace.first()).filter(|(source, _)| *source == Source::Node);
        let place = place.map(|&(_, start)| Span { start, end: start + 1 });
        let diagnostics = vec![self.diagnostic(DiagnosticCode::TemplateError, message, place)];
        Judged { diagnostics, ..Judged::default() }
    }

    fn failure(&self, ours: &Exploration) -> String {
        let error = ours.base_error().map(|it| described(it, &self.job, self.renderer.templates()));
        error.unwrap_or("it has too many branches that depend on unknown values".into())
    }

    fn against(
        &self,
        dbts: Code,
        mut ours: Exploration,
        built: &[impl Fn(&str) -> Option<Arc<Schema>>],
    ) -> Judged {
        // An earlier compile cannot show an edited var, or a parent's new column.
        let may_be_outdated = self.subject.template.has_borrowed_sql
            && self.frame.rendering.as_ref().is_none_or(|it| it.is_trusted())
            && !self.renderer.templates().configured.is_empty();
        if may_be_outdated && ours.base_error().is_some_and(|it| !it.is_ours()) {
            return self.alone(ours);
        }
        if ours.base().is_none() {
            let why = self.failure(&ours);
            return self.with_theirs(dbts, ours, why);
        }
        if let Some(var) =
            ours.queries.iter().find_map(|it| it.chance.as_ref().filter(|it| is_var(it)))
        {
            let why = format!("{var} is not set, and decides a branch");
            return self.with_theirs(dbts, ours, why);
        }
        let (theirs, unknown) = (as_rendered(&dbts, self.dialect), ours.unknown_name());
        let position = |all: &Exploration, by_chance: bool| {
            all.same_as(&theirs, |it| {
                it.kind == BranchKind::Query
                    && (by_chance || it.chance.is_none())
                    && it.unknown_name.is_none()
            })
        };
        if let Some(at) = position(&ours, false) {
            return self.with_both(dbts, ours, at);
        }
        let commands = COMPILING_COMMANDS.map(Some).into_iter();
        for command in commands.clone().filter(|_| ours.asks_command) {
            let mut compiling = self.explore(self.warehouse, command);
            if let Some(at) = position(&compiling, true).filter(|_| unknown.is_none()) {
                let last = ours.queries.len();
                ours.queries.push(compiling.queries.swap_remove(at));
                return self.with_both(dbts, ours, last);
            }
        }
        let fits = |tables: &dyn Fn(&Referable) -> _| {
            let earlier = Earlier { tables, now: self.warehouse };
            let first = self.explore(&earlier, None);
            let others = commands.clone().filter(|_| first.asks_command);
            position(&first, true).is_some() || { others }
                .any(|it| position(&self.explore(&earlier, it), true).is_some())
        };
        let only_sources =
            |it: &Referable| it.source.as_ref().and_then(|_| self.warehouse.columns(it));
        if may_be_outdated && unknown.is_none() {
            return self.alone(ours);
        }
        // Where the tables were there, dbt's SQL knows what a query gave, and ours does not.
        let by_chance = position(&ours, true).filter(|_| unknown.is_none());
        let knows_more = |states: usize| {
            let is_built = |id: &String| built.iter().take(states).any(|it| it(id).is_some());
            (unknown.is_some() || by_chance.is_some()) && self.subject.parents.iter().all(is_built)
        };
        // Only its own catalog can show that dbt did not compile it in an empty schema.
        let had_no_tables = || !knows_more(1) && (fits(&|_| None) || fits(&only_sources));
        let had_other_tables = || {
            !knows_more(built.len())
                && built
                    .iter()
                    .any(|tables| fits(&|it| tables(&it.id).or_else(|| only_sources(it))))
        };
        if ours.asks_warehouse && (had_no_tables() || had_other_tables()) {
            let compiled = Some(self.without_secrets(dbts.query().of(&dbts.sql), &ours));
            let mut judged = self.with_ours(
                ours,
                Rendering { status: RenderStatus::Unbuilt, compiled, ..Rendering::default() },
            );
            let message = "dbt compiled it while its parents' tables were missing or out of date, \
                so lineage rendered its Jinja with the columns that the parents will have once \
                built";
            judged.diagnostics.push(self.diagnostic(
                DiagnosticCode::UnbuiltParents,
                message.into(),
                None,
            ));
            return judged;
        }
        if let Some(at) = by_chance {
            return self.with_both(dbts, ours, at);
        }
        let templates = self.renderer.templates();
        let why = match unknown {
            Some((what, _)) => format!("{}{what}", Rendering::UNKNOWN_NAMES),
            None if templates.configured.is_empty() => {
                "dbt_project.yml was not found, so its vars are not known".into()
            }
            None => {
                "dbt compiled different SQL, perhaps with other vars or for another target".into()
            }
        };
        self.with_theirs(dbts, ours, why)
    }

    /// Our render is the code's SQL.
    fn with_ours(&self, mut ours: Exploration, rendering: Rendering) -> Judged {
        let (unknown, own) = (ours.unknown_name(), ours.queries.remove(0));
        let mut judged = self.with_branches(
            self.frame.with_query(own.own().of(&own.sql)),
            ours,
            &own,
            rendering,
        );
        judged.code.iter_mut().for_each(|it| it.sql = own.sql.clone().into());
        if let Some((what, place)) = unknown {
            let command =
                if what.starts_with("the columns of") { "docs generate" } else { "compile" };
            let message = format!("{}{what}; run `dbt {command}`", Rendering::UNKNOWN_NAMES);
            judged.diagnostics.push(self.diagnostic(DiagnosticCode::UnknownValue, message, place));
        }
        Judged { own: Some(own), ..judged }
    }

    /// dbt's SQL is the same as the query at `at`.
    fn with_both(&self, mut dbts: Code, mut ours: Exploration, at: usize) -> Judged {
        let is_masked = self.mask(&mut dbts, &ours);
        let same = ours.queries.remove(at);
        let (status, condition) = (RenderStatus::Same, same.condition.clone());
        self.with_branches(
            dbts,
            ours,
            &same,
            Rendering { status, condition, is_masked, ..Rendering::default() },
        )
    }

    fn with_theirs(&self, mut dbts: Code, mut ours: Exploration, why: String) -> Judged {
        let is_masked = self.mask(&mut dbts, &ours);
        let rendering = Rendering { difference: Some(why), is_masked, ..Rendering::default() };
        let mut judged = Judged::default();
        // dbt's SQL does not show the queries that it took to make it.
        for query in std::mem::take(&mut ours.queries) {
            if query.kind == BranchKind::SideQuery
                && judged.branches.iter().all(|it| it.sql != query.sql)
            {
                judged.branches.push(query);
            }
        }
        self.finish(dbts, rendering, &ours, &mut judged);
        judged
    }

    fn with_branches(
        &self,
        code: Code,
        mut ours: Exploration,
        own: &RenderedQuery,
        mut rendering: Rendering,
    ) -> Judged {
        let mut judged = Judged::default();
        rendering.is_whole =
            !ours.is_cut_short && ours.errors.iter().all(|(it, ..)| it.target != self.base.target);
        for query in std::mem::take(&mut ours.queries) {
            if query.sql == own.sql {
                // What a full build has too holds under no condition.
                rendering.condition = rendering.condition.filter(|_| query.condition.is_some());
            } else if judged.branches.iter().all(|it| it.sql != query.sql) {
                rendering.is_whole &= query.unknown_name.is_none();
                // The unknown name may be any column's.
                let is_sure = query.kind == BranchKind::Query && query.chance.is_none();
                rendering.may_name_any |= is_sure && query.unknown_name.is_some();
                judged.branches.push(query);
            }
        }
        rendering.adapts = ours.asks_warehouse;
        (rendering.unrendered, rendering.unrendered_mark) = self.unrendered(&ours);
        rendering.unrendered.extend(self.columns_looked_for(&ours, own));
        rendering.unrendered.sort_unstable();
        self.finish(code, rendering, &ours, &mut judged);
        judged
    }

    /// Adds the hooks, and what is stored of each branch.
    fn finish(
        &self,
        mut code: Code,
        mut rendering: Rendering,
        ours: &Exploration,
        judged: &mut Judged,
    ) {
        for source in &ours.sources {
            match *source {
                Source::Macro(at) => rendering.macros.push(at),
                Source::Var(at) => rendering.vars.push(at),
                Source::Node | Source::Setting => {}
            }
        }
        rendering.asked_tables.clone_from(&ours.asked_tables);
        let (hooks, has_all) = hooks::statements(
            self.renderer,
            self.subject,
            (&self.base, self.dialect),
            self.warehouse,
        );
        rendering.has_all_hooks = has_all && !self.subject.template.hooks.is_empty();
        for hook in hooks {
            if judged.branches.iter().all(|it| it.sql != hook.sql) {
                judged.branches.push(hook);
            }
        }
        // A hook's template is not stored, so a stored node keeps the statements that it had.
        if let Some(earlier) =
            self.frame.rendering.as_ref().filter(|_| self.subject.template.hooks.is_empty())
        {
            rendering.has_all_hooks = earlier.has_all_hooks;
            judged.branches.extend(
                earlier
                    .branches
                    .iter()
                    .filter(|it| it.kind == BranchKind::Hook)
                    .map(RenderedQuery::from_stored),
            );
        }
        // dbt never showed a branch, so what a macro or a var put there may be a secret.
        let stored = |query: &RenderedQuery| {
            let is_secret = |span: Span| {
                let is_own = |at| {
                    matches!(
                        query.origin_at(at),
                        Origin::Text(Source::Node, _) | Origin::String(Source::Node, _)
                    )
                };
                !(span.start..span.end).all(is_own) && !code.sql.contains(span.of(&query.sql))
            };
            Branch {
                kind: query.kind,
                condition: query.condition.clone(),
                sql: masked(&query.sql, self.dialect, is_secret),
            }
        };
        rendering.branches = judged.branches.iter().map(stored).collect();
        rendering.is_masked |= self.frame.rendering.as_ref().is_some_and(|it| it.is_masked);
        rendering.is_masked |= self.subject.template.has_hidden_values;
        code.rendering = Some(rendering.into());
        judged.code = Some(code);
    }

    fn diagnostic(&self, code: DiagnosticCode, message: String, place: Option<Span>) -> Diagnostic {
        let place = place.filter(|_| self.file.is_some_and(|it| it.ends_with(".sql")));
        let excerpt = place.map(|it| text::excerpt(self.subject.text, it));
        Diagnostic { code, message, file: self.file.map(Into::into), excerpt }
    }
}
