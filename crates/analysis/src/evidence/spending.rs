//! Finds each model's builds in the logs and in dbt's run results, and counts each once.

use lineage_core::NodeId;
use lineage_core::cost::{DbtBuild, Measure, Spent};
use lineage_core::usage::{Day, How, Time};
use rustc_hash::FxHashMap;

use super::{Audience, BoundPeriod, Evidence, Jobs, Target};
use crate::AnalysisError;
use crate::cost::{BuildCosts, Built};

/// What is known of one model's builds on one day.
#[derive(Default)]
struct ModelDay {
    logged: Spent,
    /// A build may take several statements, but only one of them makes a table from its parents.
    from_parents: u32,
    /// The most times that any one statement made a table. It stands in where no parent is seen.
    repeats: u32,
    in_run_results: Spent,
}

pub(crate) struct Spending<'a> {
    evidence: &'a Evidence<'a>,
    days: FxHashMap<(NodeId, Day), ModelDay>,
}

impl<'a> Spending<'a> {
    pub fn new(evidence: &'a Evidence<'a>) -> Self {
        Self { evidence, days: FxHashMap::default() }
    }

    pub fn add_period(&mut self, period: &BoundPeriod) {
        if self.evidence.window.has(*period.usage.days.start()) {
            period.jobs().for_each(|jobs| self.add(period, &jobs));
        }
    }

    fn add(&mut self, period: &BoundPeriod, jobs: &Jobs) {
        let binder = &self.evidence.binder;
        for tally in jobs.of(Audience::Own).filter(|it| it.jobs > 0) {
            let (reader, logged) = (period.reader(tally), jobs.logged());
            let mut models = Vec::from_iter(binder.built_by(reader));
            if reader.dbt_node.is_empty() {
                let written = logged.iter().filter(|it| it.how == How::Written);
                models.extend(written.flat_map(|it| period.nodes_of(it.table)));
                models.sort_unstable();
                models.dedup();
            }
            models.retain(|&it| binder.graph.lineage().node(it).info.has_builds());
            let spent = match period.usage.spent(tally) {
                // Nothing says how the cost of a job that fills several tables is shared.
                Some(spent) if models.len() == 1 => *spent,
                _ if logged.is_empty() => continue,
                _ => Spent { jobs: tally.jobs, ..Spent::default() },
            };
            let made = if logged.iter().any(|it| it.how.makes_table()) { spent.jobs } else { 0 };
            let fills = logged.iter().any(|it| it.how == How::Written);
            for model in models {
                let is_other = |it| matches!(it, Target::Table(node) if node != model);
                let own = self.days.entry((model, tally.last.day())).or_default();
                own.logged.add(&spent);
                own.repeats = own.repeats.max(made);
                if fills && jobs.reads.iter().any(|it| is_other(it.target)) {
                    own.from_parents = own.from_parents.saturating_add(made);
                }
            }
        }
    }

    fn add_run_result(&mut self, build: &DbtBuild) {
        let Evidence { binder, window, .. } = self.evidence;
        let Some(node) = binder.audiences.builds.node(&build.node) else { return };
        // The job of a build that began just before midnight may be logged on the next day.
        let seconds = build.cost[Measure::RunMicros].unwrap_or(0).div_ceil(1_000_000);
        let end = Time(build.start.0.saturating_add(seconds.try_into().unwrap_or(u32::MAX)));
        let is_logged =
            |day: &Day| self.days.get(&(node, *day)).is_some_and(|it| it.logged.jobs > 0);
        let day = [build.start.day(), end.day()].into_iter().find(is_logged);
        let day = day.unwrap_or(build.start.day());
        if window.has(day) {
            let own = self.days.entry((node, day)).or_default();
            own.in_run_results.add(&Spent::new(1, build.cost));
        }
    }

    pub fn finish(mut self) -> Result<BuildCosts, AnalysisError> {
        let Evidence { logs, window, query, .. } = *self.evidence;
        for &day in logs.dbt_build_days.iter().filter(|&&it| window.has(it)) {
            let builds = (logs.load_dbt_builds)(day).map_err(AnalysisError::Load)?;
            builds.iter().for_each(|it| self.add_run_result(it));
        }
        let mut by_node: FxHashMap<NodeId, Built> = FxHashMap::default();
        for ((node, _), day) in &self.days {
            day.add_to(by_node.entry(*node).or_default());
        }
        Ok(BuildCosts::new(by_node, &query.settings.prices, window))
    }
}

impl ModelDay {
    /// Run results speak only for a measure that the day's logs lack, so nothing counts twice.
    fn add_to(&self, built: &mut Built) {
        let (logged, of_dbt) = (&self.logged, &self.in_run_results);
        let logged_builds = if self.from_parents > 0 { self.from_parents } else { self.repeats };
        let builds = logged_builds.max(of_dbt.jobs);
        built.builds += u64::from(builds);
        built.jobs += u64::from(logged.jobs);
        for measure in Measure::ALL {
            let is_whole = match logged.cost[measure] {
                Some(_) => logged.measured[measure] >= logged.jobs && logged_builds == builds,
                None => of_dbt.measured[measure] >= builds.max(logged.jobs.min(1)),
            };
            built.is_partial[measure] |= !is_whole;
            if let Some(amount) = logged.cost[measure].or(of_dbt.cost[measure]) {
                built.cost.add(measure, amount);
            }
        }
    }
}
