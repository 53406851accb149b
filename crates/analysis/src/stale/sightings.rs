//! The last read of each model and column, of each kind that matters.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use lineage_core::usage::{Day, How, Reader, Tally, Time};
use lineage_core::{Dialect, NodeId, NodeKind, TableName};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Sighting;
use crate::evidence::{Audience, BoundDay, Databases, Evidence, Jobs, Target};
use crate::needs::{Needs, Part};
use crate::usage::is_system;
use crate::{AnalysisError, Window};

/// Whose logs name the tables behind a view, whether or not a project declares it.
const SEE_THROUGH_VIEWS: [Dialect; 3] = [Dialect::BigQuery, Dialect::Snowflake, Dialect::Trino];

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Named,
    Star,
    Vague,
    /// By a model's build, though its SQL does not explain that.
    InBuild,
    Ignored,
    BeforeWindow,
}

/// With no `how`, nothing was seen.
#[derive(Clone, Copy, Default)]
struct Seen {
    time: Time,
    reader: u32,
    how: Option<How>,
}

pub(super) struct Sightings<'a> {
    pub window: Window,
    pub databases: Databases<'a>,
    /// For each kind, by a part's number.
    seen: [Vec<Seen>; 6],
    readers: Vec<Arc<Reader>>,
    /// The words of queries that were cut short, in lower case.
    pub cut_words: BTreeMap<String, Sighting>,
    /// The nodes that any job touches, dbt's own too.
    pub touched: FxHashSet<NodeId>,
    /// Those that consumers read, and whether the logs would hide a view's own reads.
    pub undeclared: BTreeMap<TableName, bool>,
    pub unplaced_jobs: u64,
    /// The last consumer's job of which the log hides everything.
    pub hidden_job: Option<Sighting>,
    /// For each model whose builds are logged, all that its SQL may read.
    upstream: FxHashMap<NodeId, FxHashSet<NodeId>>,
}

impl<'a> Sightings<'a> {
    pub fn gather(evidence: &'a Evidence, needs: &Needs) -> Result<Self, AnalysisError> {
        let mut sightings = Self {
            window: evidence.window,
            databases: evidence.databases(),
            seen: std::array::from_fn(|_| vec![Seen::default(); needs.count()]),
            readers: Vec::new(),
            cut_words: BTreeMap::new(),
            touched: FxHashSet::default(),
            undeclared: BTreeMap::new(),
            unplaced_jobs: 0,
            hidden_job: None,
            upstream: FxHashMap::default(),
        };
        let mut known = BTreeMap::new();
        evidence.visit_days(Day(0), |day| {
            let number = |reader: &Reader| match known.get(reader) {
                Some(&number) => number,
                None => {
                    sightings.readers.push(Arc::new(reader.clone()));
                    *known.entry(reader.clone()).or_insert(sightings.readers.len() as u32 - 1)
                }
            };
            let readers: Vec<u32> = day.usage.readers.iter().map(number).collect();
            sightings.add_day(day, &readers, needs);
        })?;
        Ok(sightings)
    }

    fn add_day(&mut self, day: &BoundDay, readers: &[u32], needs: &Needs) {
        self.databases.add(day);
        let is_in_window = self.window.has(day.usage.day);
        let mut undeclared = BTreeSet::new();
        for jobs in day.jobs() {
            let latest = |audience| {
                let tally: &Tally = jobs.of(audience).max_by_key(|it| (it.last, day.reader(it)))?;
                Some(Seen { time: tally.last, reader: readers[tally.reader as usize], how: None })
            };
            let (consumer, ignored) =
                (latest(Audience::Consumer), latest(Audience::Ignored).filter(|_| is_in_window));
            if is_in_window {
                self.add_builds(day, &jobs, readers, needs);
            }
            for read in jobs.reads {
                let with_how = |seen: Seen| Seen { how: Some(read.how), ..seen };
                let (consumer, ignored) = (consumer.map(with_how), ignored.map(with_how));
                let kind = match read.how {
                    _ if !is_in_window => Kind::BeforeWindow,
                    How::Named | How::Mentioned | How::Rows => Kind::Named,
                    How::Star => Kind::Star,
                    _ => Kind::Vague,
                };
                let mut see = |part: Part| {
                    self.see(kind, needs.number(part), consumer);
                    self.see(Kind::Ignored, needs.number(part), ignored);
                };
                match (read.target, consumer.filter(|_| is_in_window)) {
                    (Target::Column(column), _) => see(Part::Values(column)),
                    (Target::Table(node), _) => {
                        needs
                            .all_of(node)
                            .take(if read.how == How::Unknown { usize::MAX } else { 1 })
                            .for_each(see);
                        self.touched.insert(node);
                        // That LookML or SQL names a table says nothing of what is behind it.
                        let own = needs.graph.lineage().node(node);
                        let is_only_named =
                            own.info.kind == NodeKind::Table && !own.columns_complete;
                        if let Some(seen) = consumer.filter(|_| is_in_window && is_only_named) {
                            undeclared.extend(
                                own.info
                                    .relation
                                    .as_ref()
                                    .map(|it| (it, self.may_hide_views(seen))),
                            );
                        }
                    }
                    (Target::Undeclared(table), Some(seen)) => {
                        undeclared.insert((
                            &day.usage.sets.tables[table as usize],
                            self.may_hide_views(seen),
                        ));
                    }
                    (Target::AnyTable(Some(word)), Some(seen)) => {
                        let word = day.usage.sets.columns[word as usize].to_lowercase();
                        let sighting =
                            self.sighting(seen).map(|new| match self.cut_words.remove(&word) {
                                Some(old) => std::cmp::max_by_key(old, new, |it| {
                                    (it.time, it.reader.clone())
                                }),
                                None => new,
                            });
                        self.cut_words.extend(sighting.map(|sighting| (word, sighting)));
                    }
                    (Target::AnyTable(None), Some(seen)) => {
                        let is_all = read.how == How::Unknown && jobs.reads.len() == 1;
                        let hidden = self
                            .sighting(seen)
                            .filter(|_| is_all)
                            .into_iter()
                            .chain(self.hidden_job.take());
                        self.hidden_job = hidden.max_by_key(|it| (it.time, it.reader.clone()));
                        self.unplaced_jobs +=
                            jobs.of(Audience::Consumer).map(|it| u64::from(it.jobs)).sum::<u64>()
                    }
                    _ => {}
                }
            }
        }
        for (name, may_hide) in undeclared {
            if !is_system(name) {
                *self.undeclared.entry(name.clone()).or_default() |= may_hide;
            }
        }
    }

    fn may_hide_views(&self, seen: Seen) -> bool {
        !SEE_THROUGH_VIEWS.contains(&self.readers[seen.reader as usize].engine)
    }

    /// A hook, or a macro while compiling, may read a table that is nowhere upstream of the model.
    fn add_builds(&mut self, day: &BoundDay, jobs: &Jobs, readers: &[u32], needs: &Needs) {
        let tables = &needs.binder.tables;
        for tally in jobs.of(Audience::Own) {
            let Some(model) = needs.binder.built_by(day.reader(tally)) else { continue };
            for read in
                jobs.reads.iter().filter(|read| read.how <= How::Star || read.how == How::Rows)
            {
                let part = match read.target {
                    Target::Column(column) => Part::Values(column),
                    Target::Table(node) => Part::Rows(node),
                    _ => continue,
                };
                let upstream = self.upstream.entry(model).or_insert_with(|| {
                    needs
                        .graph
                        .ancestors([model])
                        .into_iter()
                        .chain([model])
                        .map(|it| tables.owner(it))
                        .collect()
                });
                let seen = Seen {
                    time: tally.last,
                    reader: readers[tally.reader as usize],
                    how: Some(read.how),
                };
                let is_explained = upstream.contains(&needs.place(part).node);
                self.see(Kind::InBuild, needs.number(part), (!is_explained).then_some(seen));
            }
        }
    }

    #[inline]
    fn see(&mut self, kind: Kind, part: usize, new: Option<Seen>) {
        let Some(new) = new else { return };
        let old = &mut self.seen[kind as usize][part];
        // Ties go by name, so that the answer does not depend on the order of the logs.
        let rank = |seen: &Seen| {
            (seen.time, &self.readers[seen.reader as usize], std::cmp::Reverse(seen.how))
        };
        if old.how.is_none()
            || new.time > old.time
            || (new.time == old.time && rank(&new) > rank(old))
        {
            *old = new;
        }
    }

    pub fn last(&self, kind: Kind, part: usize) -> Option<Sighting> {
        self.sighting(self.seen[kind as usize][part])
    }

    fn sighting(&self, Seen { time, reader, how }: Seen) -> Option<Sighting> {
        Some(Sighting { time, how: how?, reader: Arc::clone(&self.readers[reader as usize]) })
    }
}
