//! Renders a template in each way that dbt can run it.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use lineage_core::{AskedTable, Branch, BranchKind, Code, Dialect, Span, Templates};
use lineage_template::{Job, RenderError, Rendered, Scenario, Source, Warehouse, Write};
use rustc_hash::FxHashSet;

use super::query::RenderedQuery;

/// A template with more branches than this is not fully known.
const MOST_RENDERS: usize = 48;

#[derive(Default)]
pub struct Exploration {
    /// The first is a full build of the chosen target, unless that fails. Several may be the same.
    pub queries: Vec<RenderedQuery>,
    /// Each render that failed whatever the unknown values are, and whether it was a full build.
    pub errors: Vec<(Scenario, bool, RenderError)>,
    /// Some branch that can run may be missing.
    pub is_cut_short: bool,
    pub sources: BTreeSet<Source>,
    /// Each side of an `if` and each loop that was met, and whether any render ran it.
    pub bodies: BTreeMap<(Source, Span), bool>,
    /// Where the condition is that decides each of `bodies` that some render passed over.
    pub conditions: BTreeMap<(Source, Span), Span>,
    pub asks_warehouse: bool,
    /// Those that it asked about, apart from its parents.
    pub asked_tables: BTreeSet<AskedTable>,
    pub asks_command: bool,
    pub asks_environment: bool,
}

/// Each unknown condition is turned once, and not in every combination with the others.
pub(crate) fn explore(
    job: &Job,
    (frame, dialect): (Option<&Code>, Dialect),
    base: Scenario,
    is_incremental: bool,
    warehouse: &dyn Warehouse,
) -> Exploration {
    let mut found = Exploration::default();
    // Each has what is unknown, if it is there only because of that.
    let mut waiting = VecDeque::from([(base.clone(), None::<String>)]);
    let (mut settings, mut turned) = (vec![base.clone()], FxHashSet::default());
    for _ in 0..MOST_RENDERS {
        let Some((scenario, chance)) = waiting.pop_front() else { break };
        let rendered = job.render(&scenario, warehouse);
        found.note(&rendered);
        let declining = |choice| Scenario {
            declined: [&scenario.declined[..], &[choice]].concat(),
            ..scenario.clone()
        };
        let mut open = rendered.choices.iter().filter(|(it, _)| !scenario.declined.contains(it));
        let condition = condition(&scenario, &base, is_incremental, chance.as_deref());
        if let Some(error) = &rendered.error {
            found.is_cut_short |= error.is_ours();
            match (open.next_back(), &chance) {
                // An unknown value may have led it astray, as into a macro's own check.
                (Some(&(choice, _)), None) => waiting.push_front((declining(choice), None)),
                (None, None) => {
                    let is_base = Scenario { declined: Vec::new(), ..scenario.clone() } == base;
                    found.errors.push((scenario.clone(), is_base, error.clone()));
                }
                (_, Some(_)) => {}
            }
        } else {
            for &(choice, what) in open.filter(|(it, _)| turned.insert(*it)) {
                waiting
                    .push_back((declining(choice), rendered.unknowns.get(what as usize).cloned()));
            }
            turned.extend(&scenario.declined);
            found.add(&rendered, (&scenario, condition, chance), frame, dialect);
        }
        let targets = rendered.tested_targets.iter().cloned().map(Some);
        let another = (!rendered.tested_targets.is_empty()).then_some(None);
        let plain = || Scenario { declined: Vec::new(), ..scenario.clone() };
        let targets = targets.chain(another).map(|target| Scenario { target, ..plain() });
        let later_run =
            rendered.asks_own_table.then(|| Scenario { has_own_table: true, ..plain() });
        let builds = rendered.asks_command && base.command.is_none();
        let build = builds.then(|| Scenario { command: Some("build"), ..plain() });
        for setting in later_run.into_iter().chain(targets).chain(build) {
            if !settings.contains(&setting) {
                settings.push(setting.clone());
                waiting.push_back((setting, None));
            }
        }
    }
    found.is_cut_short |= !waiting.is_empty();
    found
}

fn condition(
    scenario: &Scenario,
    base: &Scenario,
    is_incremental: bool,
    chance: Option<&str>,
) -> Option<String> {
    let later_run = if is_incremental { "is_incremental()" } else { "its table exists" };
    let target = match (&scenario.target, &base.target) {
        (own, chosen) if own == chosen => None,
        (Some(name), _) => Some(format!("target.name == '{name}'")),
        (None, chosen) => chosen.as_ref().map(|name| format!("target.name != '{name}'")),
    };
    let parts = [
        scenario.turned.as_ref().map(|_| "other vars".to_owned()),
        scenario.has_own_table.then(|| later_run.to_owned()),
        target,
        scenario.command.map(|it| format!("flags.WHICH == '{it}'")),
        chance.map(|it| format!("a test of {}", it.replace('`', ""))),
    ];
    parts.into_iter().flatten().reduce(|all, part| format!("{all} and {part}"))
}

impl Exploration {
    /// For SQL that has no branches.
    pub fn from_sql(sql: &str) -> Self {
        Self::from_queries(&[(BranchKind::Query, sql.into())])
    }

    pub fn from_queries(queries: &[(BranchKind, String)]) -> Self {
        let stored = |(kind, sql): &(BranchKind, String)| {
            RenderedQuery::from_stored(&Branch { kind: *kind, condition: None, sql: sql.clone() })
        };
        Self { queries: queries.iter().map(stored).collect(), ..Self::default() }
    }

    fn note(&mut self, rendered: &Rendered) {
        self.sources.extend(&rendered.sources);
        self.asks_warehouse |= rendered.asks_warehouse;
        self.asked_tables.extend(rendered.asked_tables.iter().cloned());
        self.is_cut_short |= rendered.skips_incremental;
        self.asks_command |= rendered.asks_command;
        self.asks_environment |= rendered.asks_environment;
        for &(source, span, was_run) in &rendered.bodies {
            *self.bodies.entry((source, span)).or_default() |= was_run;
        }
        for &(body, condition) in &rendered.conditions {
            let (source, span, was_run) = rendered.bodies[body];
            self.conditions.extend((!was_run).then_some(((source, span), condition)));
        }
    }

    fn add(
        &mut self,
        rendered: &Rendered,
        (scenario, condition, chance): (&Scenario, Option<String>, Option<String>),
        frame: Option<&Code>,
        dialect: Dialect,
    ) {
        let own = (BranchKind::Query, &rendered.sql, rendered.writes.clone(), condition.clone());
        let side_queries = rendered.queries.iter().map(|(sql, span)| {
            let when = condition.as_ref().map(|it| format!(", {it}")).unwrap_or_default();
            let tag = Write { start: 0, span: *span, is_in_block: true };
            (BranchKind::SideQuery, sql, vec![tag], Some(format!("run_query{when}")))
        });
        for (at, (kind, traced, writes, condition)) in
            [own].into_iter().chain(side_queries).enumerate()
        {
            let block = |&(body, write): &(usize, usize)| {
                ((rendered.bodies[body].0, rendered.bodies[body].1), write)
            };
            let skips = rendered.skips.iter().filter(|_| at == 0).map(block).collect();
            let mut query = RenderedQuery {
                chance: chance.clone(),
                key: (scenario.clone(), at),
                traced: traced.clone(),
                unknowns: rendered.unknowns.clone(),
                writes,
                skips,
                ..RenderedQuery::from_stored(&Branch { kind, condition, sql: String::new() })
            };
            query.finish(frame.filter(|_| at == 0), dialect);
            self.queries.push(query);
        }
    }

    /// The query of a full build of the chosen target.
    pub fn base(&self) -> Option<&RenderedQuery> {
        self.queries.first().filter(|it| !it.key.0.has_own_table && self.base_error().is_none())
    }

    /// What is not known, and its place in the template, if that decides a name in a full build.
    pub(super) fn unknown_name(&self) -> Option<(String, Option<Span>)> {
        let base = &self.base()?.key.0;
        let is_full_build = |it: &&RenderedQuery| {
            it.kind == BranchKind::Query
                && !it.key.0.has_own_table
                && it.key.0.target == base.target
        };
        self.queries.iter().filter(is_full_build).find_map(|query| {
            let (what, span) = query.unknown_name.as_ref()?;
            Some((what.clone(), query.place(*span)))
        })
    }

    pub(super) fn base_error(&self) -> Option<&RenderError> {
        self.errors.iter().find(|(_, is_base, _)| *is_base).map(|(.., error)| error)
    }
}

/// The error with the macros that led to it, which are named and never quoted.
pub(crate) fn described(error: &RenderError, job: &Job, templates: &Templates) -> String {
    let step = |&(source, offset): &(Source, u32)| match source {
        Source::Macro(number) => {
            let called = templates.macros.get(number as usize)?;
            let before = job.text(source).get(..offset as usize).unwrap_or_default();
            let line = called.lines_before.map(|it| it as usize + before.matches('\n').count() + 1);
            let line = line.map(|it| format!(":{it}")).unwrap_or_default();
            Some(format!("`{}` ({}{line})", called.name, called.file))
        }
        Source::Var(number) => {
            Some(format!("the var `{}`", templates.vars.get(number as usize)?.name))
        }
        Source::Node | Source::Setting => None,
    };
    let mut chain = Vec::from_iter(error.trace.iter().filter_map(step));
    chain.dedup();
    if chain.len() > 8 {
        chain.splice(4..chain.len() - 3, ["…".to_owned()]);
    }
    match chain.is_empty() {
        true => error.message.clone(),
        false => format!("{}, in {}", error.message, chain.join(" → ")),
    }
}
