//! Goes through the logs for all that keeps them from proving that something was not read.
//!
//! Each job is understood, is known to read nothing, or leaves a doubt over what it could reach.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::sync::Arc;

use itertools::Itertools;
use lineage_core::usage::{Day, How, LeftOut, Tally};
use lineage_core::{Builds as Ids, Dialect, NodeId, TableName};
use lineage_graph::{Graph, Place};
use rustc_hash::FxHashMap;

use super::builds::Builds;
use super::namesakes::Namesakes;
use super::undefined::UndefinedNames;
use super::{
    Audience, BoundPeriod, Cause, Covered, Doubts, Evidence, Jobs, ReadDays, Scope, Sighting,
    Target,
};

/// Logs that ended longer ago say nothing of today.
const OLDEST_LOGS: u32 = 14;

pub(crate) struct Audit<'a> {
    evidence: &'a Evidence<'a>,
    read_days: ReadDays<'a>,
    /// The engines whose logs show each database, by its name in lower case.
    engines: BTreeMap<String, BTreeSet<Dialect>>,
    undefined: UndefinedNames,
    builds: Builds<'a>,
    namesakes: Namesakes<'a>,
    /// The last job of each account whose tables could not be told, for each way in which not.
    unplaced: BTreeMap<(How, Dialect, String), Sighting>,
    /// The words of unreadable queries, in lower case.
    words: BTreeMap<String, Sighting>,
    /// For each node, a view or a routine behind it that may read anything.
    hiders: FxHashMap<NodeId, NodeId>,
    used_hiders: BTreeSet<(NodeId, Dialect)>,
    /// The views that consumers read a column of which their ingested definitions lack.
    outdated_views: BTreeSet<NodeId>,
    backups: BTreeMap<String, u64>,
}

/// What an audit found.
#[derive(Default)]
pub(crate) struct AuditResult {
    pub doubts: Doubts,
    pub covered: Covered,
    /// Each model with what its logged builds read beyond its SQL. These are among the doubts too.
    pub read_in_builds: Vec<(NodeId, Place, Sighting)>,
    /// The dump tools whose reads do not count, with their jobs.
    pub backups: Vec<(String, u64)>,
}

impl<'a> Audit<'a> {
    pub fn new(evidence: &'a Evidence<'a>) -> Self {
        let (engines, undefined, unplaced, words, used_hiders, outdated_views, backups) =
            Default::default();
        Self {
            evidence,
            read_days: ReadDays::new(evidence),
            engines,
            undefined,
            builds: Builds::new(evidence),
            namesakes: Namesakes::new(&evidence.binder),
            unplaced,
            words,
            hiders: hiders(evidence.binder.graph),
            used_hiders,
            outdated_views,
            backups,
        }
    }

    /// The days that must be added. They start before a short window, to learn the week's pattern.
    pub fn days(&self) -> RangeInclusive<Day> {
        self.evidence.pattern_start()..=*self.evidence.counted_days().end()
    }

    pub fn add_period(&mut self, period: &BoundPeriod) {
        if !period.is_within(&self.days()) {
            return;
        }
        self.read_days.add(period);
        for (database, engine) in &period.databases.read {
            self.engines.entry(database.clone()).or_default().insert(*engine);
        }
        let counts = period.is_within(&self.evidence.counted_days());
        for jobs in period.jobs() {
            self.add_undefined(period, &jobs, counts);
            if counts {
                self.builds.add(period, &jobs);
                self.namesakes.add(period, &jobs);
                self.add_outdated_views(&jobs);
                self.add_unplaced(period, &jobs);
                for tally in jobs.of(Audience::Backup) {
                    *self.backups.entry(period.reader(tally).tool.clone()).or_default() +=
                        u64::from(tally.jobs);
                }
            }
        }
    }

    fn add_undefined(&mut self, period: &BoundPeriod, jobs: &Jobs, counts: bool) {
        for reads in jobs.undefined() {
            for (tally, audience) in jobs.all() {
                let is_consumer = counts && audience == Audience::Consumer;
                self.undefined.add_made(&self.evidence.binder, period, tally, reads, is_consumer);
                // A table that a model names is one of the project's inputs, and no hidden reader.
                let is_build = counts
                    && is_build(period, tally, audience)
                    && period.nodes_of(reads[0].table).is_empty();
                if is_consumer || is_build {
                    self.undefined.add_use(period, tally, reads, is_consumer);
                }
            }
        }
    }

    /// dbt's views lose columns as their models are edited, so only the others are meant.
    fn add_outdated_views(&mut self, jobs: &Jobs) {
        let lineage = self.evidence.binder.graph.lineage();
        for read in jobs.reads.iter().filter(|it| it.how == How::Named) {
            if let Target::Unlisted(id, _) = read.target
                && let node = lineage.node(id)
                && node.columns_complete
                && node.info.is_of_warehouse()
                && !node.info.is_stored()
                && jobs.of(Audience::Consumer).next().is_some()
            {
                self.outdated_views.insert(id);
            }
        }
    }

    fn add_unplaced(&mut self, period: &BoundPeriod, jobs: &Jobs) {
        let is_unplaced =
            matches!(jobs.reads.last(), Some(it) if matches!(it.target, Target::AnyTable(_)));
        if !is_unplaced && self.hiders.is_empty() {
            return;
        }
        for (tally, audience) in jobs.all() {
            let (reader, is_consumer) = (period.reader(tally), audience == Audience::Consumer);
            if !is_consumer && !is_build(period, tally, audience) {
                continue;
            }
            for read in jobs.reads {
                let new = || Sighting::new(tally, reader, read.how);
                let known = match read.target {
                    Target::Table(node) => {
                        self.used_hiders
                            .extend(self.hiders.get(&node).map(|&it| (it, reader.engine)));
                        continue;
                    }
                    // What a build copies, or has cut off, is among its model's inputs.
                    _ if !is_consumer
                        && (matches!(read.how, How::Star | How::Incomplete)
                            || self.evidence.binder.built_by(reader).is_none()) =>
                    {
                        continue;
                    }
                    Target::AnyTable(Some(word)) => {
                        let word = period.usage.sets.columns[word as usize].to_lowercase();
                        self.words.entry(word).or_insert_with(new)
                    }
                    Target::AnyTable(None) => {
                        let key = (read.how, reader.engine, reader.user.clone());
                        self.unplaced.entry(key).or_insert_with(new)
                    }
                    Target::Column(_) | Target::Unlisted(..) | Target::Undeclared(_) => continue,
                };
                if (known.time, &*known.reader) < (tally.last, reader) {
                    *known = new();
                }
            }
        }
    }

    pub fn finish(self) -> AuditResult {
        let mut doubts = Doubts::default();
        self.check_time(&mut doubts);
        self.check_jobs(&mut doubts);
        self.check_undefined(&mut doubts);
        self.namesakes.finish(&mut doubts);
        self.evidence.logs.left_out.iter().for_each(|it| self.check_left_out(it, &mut doubts));
        let read_in_builds = self.builds.finish(&mut doubts);
        AuditResult {
            doubts,
            covered: self.read_days.overall(),
            read_in_builds,
            backups: self.backups.into_iter().collect(),
        }
    }

    fn check_time(&self, doubts: &mut Doubts) {
        let Evidence { window, logs, query, binder } = self.evidence;
        let is_old = query.as_of.is_none() && window.to.0 + OLDEST_LOGS < logs.today.0;
        for (database, tables) in &binder.databases {
            let scope = || [Scope::Database(database.clone())];
            if is_old {
                doubts.add(scope(), &Cause::OldLogs(window.to));
            }
            let name = binder.tables.database(tables[0]).unwrap_or_default();
            let Some(covered) = self.read_days.of(database).map(Arc::new) else {
                doubts.add(scope(), &Cause::Uncovered(name.into()));
                continue;
            };
            if covered.missing_days.first().is_some_and(|&day| day < covered.since) {
                doubts.add(scope(), &Cause::ShortLogs(Arc::clone(&covered)));
            }
            if covered.missing_days.last().is_some_and(|&day| day >= covered.since) {
                doubts.add(scope(), &Cause::MissingDays(name.into(), covered));
            }
        }
    }

    /// The databases that a job of this engine could read.
    fn reach(&self, engine: Dialect, own: Option<&str>) -> impl Iterator<Item = Scope> {
        let own = own.filter(|_| engine.traits().stays_in_database).map(str::to_lowercase);
        // Logs that hide all their reads do not show which warehouse they are of.
        let is_placed = self.engines.values().any(|it| it.contains(&engine));
        let is_within = move |database: &&String| {
            (!is_placed || self.engines.get(*database).is_none_or(|it| it.contains(&engine)))
                && own.as_ref().is_none_or(|own| database.is_empty() || own == *database)
        };
        self.evidence.binder.databases.keys().filter(is_within).cloned().map(Scope::Database)
    }

    fn check_jobs(&self, doubts: &mut Doubts) {
        let (binder, lineage) = (&self.evidence.binder, self.evidence.binder.graph.lineage());
        let tables = || binder.databases.values().flatten().copied();
        for (&(how, engine, _), job) in &self.unplaced {
            match how {
                // The query's words are all there, and are doubted one by one.
                How::Possible => {}
                // A copy names no column, and cannot be made of a view.
                How::Star => {
                    let is_view = |&it: &NodeId| {
                        lineage.node(it).info.materialized.as_deref() == Some("view")
                    };
                    let stored = tables().filter(|it| !is_view(it));
                    doubts.add(stored.map(Scope::Rows), &Cause::UnplacedCopy(job.clone()));
                }
                How::Incomplete => {
                    doubts.add(self.reach(engine, None), &Cause::CutQuery(job.clone()))
                }
                _ => doubts.add(self.reach(engine, None), &Cause::HiddenJob(job.clone())),
            }
        }
        for column in
            tables().filter(|_| !self.words.is_empty()).flat_map(|it| lineage.columns_of(it))
        {
            if let Some(job) = self.words.get(&lineage.column(column).name.to_lowercase()) {
                doubts.add([Scope::Column(column)], &Cause::CutQuery(job.clone()));
            }
        }
        for &view in &self.outdated_views {
            let name = lineage.node(view).info.relation.as_ref();
            if name.is_none_or(|it| binder.stated.of_object(it).is_none()) {
                let tables = binder.graph.parents(view).map(|it| Scope::Table(it.parent));
                doubts.add(tables, &Cause::HiddenReads(view));
            }
        }
        for &(node, engine) in &self.used_hiders {
            let info = &lineage.node(node).info;
            let name = info.relation.as_ref().or(info.aliases.first());
            if name.is_none_or(|it| binder.stated.of_object(it).is_none()) {
                let database = name.and_then(TableName::database);
                doubts.add(self.reach(engine, database), &Cause::HiddenReads(node));
            }
        }
    }

    fn check_undefined(&self, doubts: &mut Doubts) {
        let all = self.undefined.uses.iter().sorted_by_key(|(_, it)| Reverse(it.summary.jobs));
        for ((name, _), uses) in all {
            let copied = self.undefined.model_of(name).map(|it| vec![it]);
            let models = copied.unwrap_or_else(|| self.namesakes.of(name));
            if let Some(columns) = uses.columns.as_ref().filter(|_| !uses.is_routine) {
                let scopes = models.iter().flat_map(|&it| self.namesakes.same_columns(it, columns));
                doubts.add(scopes, &Cause::Namesake(uses.summary.name.clone()));
            }
            // A build for another target reads that target's copies of its parents.
            let is_copy = uses.columns.is_none() && !uses.is_routine && !models.is_empty();
            if !is_copy && self.undefined.hides_reads(name, uses) {
                let summary = Arc::new(uses.summary.clone());
                let cause = match uses.is_routine {
                    true => Cause::UndefinedRoutine(summary),
                    false => Cause::UndefinedRelation(summary),
                };
                doubts.add(self.reach(uses.engine, name.database()), &cause);
            }
        }
    }

    fn check_left_out(&self, row: &LeftOut, doubts: &mut Doubts) {
        let Evidence { binder, .. } = self.evidence;
        let days = self.evidence.counted_days();
        let is_in_window = row.last.day() >= *days.start() && row.first.day() <= *days.end();
        if !is_in_window || !row.how.is_read() || binder.audiences.ignores(&row.user) {
            return;
        }
        let cause = &Cause::LeftOut(Arc::new(row.path.clone()));
        let referent = binder.referent(&row.table, row.last.day());
        let is_undefined = referent.is_undefined && !row.table.is_system_table(row.engine);
        if row.table.parts().is_empty() || row.how == How::Called || is_undefined {
            return doubts.add(self.reach(row.engine, row.table.database()), cause);
        }
        for node in referent.nodes.into_iter().chain(referent.earlier) {
            let columns =
                row.column.iter().flat_map(|it| binder.column_or_holder(node, &it.to_lowercase()));
            let whole = match (&row.column, row.how) {
                (Some(_), _) | (None, How::Rows | How::Mentioned) => Scope::Rows(node),
                (None, _) => Scope::Table(node),
            };
            doubts.add(columns.map(|&it| Scope::Column(it)).chain([whole]), cause);
        }
    }
}

/// A test needs nothing, so what it hides does not matter.
fn is_build(period: &BoundPeriod, tally: &Tally, audience: Audience) -> bool {
    audience == Audience::Own && !Ids::is_test(&period.reader(tally).dbt_node)
}

/// Reading a view, or calling a routine, runs those that it uses too.
fn hiders(graph: &Graph) -> FxHashMap<NodeId, NodeId> {
    let lineage = graph.lineage();
    let hides = |&it: &NodeId| lineage.node(it).hides_reads();
    let mut waiting: Vec<(NodeId, NodeId)> =
        lineage.node_ids().filter(hides).map(|it| (it, it)).collect();
    let mut hiders: FxHashMap<NodeId, NodeId> = waiting.iter().copied().collect();
    while let Some((node, hider)) = waiting.pop() {
        for child in graph.children(node).map(|it| it.child) {
            if !lineage.node(child).info.is_stored() && !hiders.contains_key(&child) {
                hiders.insert(child, hider);
                waiting.push((child, hider));
            }
        }
    }
    hiders
}
