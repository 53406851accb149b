//! The last read of each model and column, of each kind that matters.

use std::sync::Arc;

use indexmap::IndexSet;
use lineage_core::usage::{Day, How, Reader, Tally, Time};
use rustc_hash::FxBuildHasher;

use crate::cost::BuildCosts;
use crate::evidence::{Audience, Audit, AuditResult, BoundPeriod, Evidence, Spending, Target};
use crate::needs::{Needs, Part};
use crate::{AnalysisError, Sighting, Window};

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Named,
    Star,
    Vague,
    Ignored,
    BeforeWindow,
}

/// The last read of one part. If it has no `how`, no read was seen.
#[derive(Clone, Copy, Default)]
struct Seen {
    time: Time,
    reader: u32,
    how: Option<How>,
}

pub(super) struct Sightings {
    pub window: Window,
    /// No finding can be made without what the audit of the same days found.
    pub audit: AuditResult,
    pub costs: BuildCosts,
    /// No logs were looked at, so no read was seen.
    pub is_without_logs: bool,
    last: LastReads,
}

struct LastReads {
    /// By a part's number, its position in `seen`. Those that nothing has read share the first.
    positions: Vec<u32>,
    /// Each is indexed by [`Kind`].
    seen: Vec<[Seen; 5]>,
    readers: IndexSet<Arc<Reader>, FxBuildHasher>,
}

impl Sightings {
    /// Only with `recalls` are the reads before the window looked for, which takes all the logs.
    pub fn gather(
        evidence: &Evidence,
        needs: &Needs,
        recalls: bool,
    ) -> Result<Self, AnalysisError> {
        let (positions, seen) = (vec![0; needs.count()], vec![Default::default()]);
        let mut last = LastReads { positions, seen, readers: IndexSet::default() };
        let (window, mut spending) = (evidence.window, Spending::new(evidence));
        if evidence.query.is_without_logs {
            let (audit, costs) = (AuditResult::default(), spending.finish()?);
            return Ok(Self { window, audit, costs, is_without_logs: true, last });
        }
        let (mut audit, counted) = (Audit::new(evidence), evidence.counted_days());
        let first = if recalls { Day(0) } else { *audit.days().start() };
        evidence.visit_periods(first..=*counted.end(), |period| {
            let number = |reader: &Reader| {
                let known = last.readers.get_index_of(reader);
                known.unwrap_or_else(|| last.readers.insert_full(reader.clone().into()).0) as u32
            };
            let readers: Vec<u32> = period.usage.readers.iter().map(number).collect();
            last.add_period(period, period.is_within(&counted), &readers, needs);
            audit.add_period(period);
            spending.add_period(period);
        })?;
        let (audit, costs) = (audit.finish(), spending.finish()?);
        Ok(Self { window, audit, costs, is_without_logs: false, last })
    }

    pub fn last(&self, kind: Kind, part: usize) -> Option<Sighting> {
        let LastReads { positions, seen, readers } = &self.last;
        let Seen { time, reader, how } = seen[positions[part] as usize][kind as usize];
        Some(Sighting { time, how: how?, reader: Arc::clone(&readers[reader as usize]) })
    }
}

impl LastReads {
    fn add_period(
        &mut self,
        period: &BoundPeriod,
        is_in_window: bool,
        readers: &[u32],
        needs: &Needs,
    ) {
        for jobs in period.jobs() {
            let latest = |audience| {
                let tally: &Tally =
                    jobs.of(audience).max_by_key(|it| (it.last, period.reader(it)))?;
                Some(Seen { time: tally.last, reader: readers[tally.reader as usize], how: None })
            };
            let (consumer, ignored) =
                (latest(Audience::Consumer), latest(Audience::Ignored).filter(|_| is_in_window));
            for read in jobs.reads {
                let with_how = |seen: Seen| Seen { how: Some(read.how), ..seen };
                let (consumer, ignored) = (consumer.map(with_how), ignored.map(with_how));
                let kind = match read.how {
                    _ if !is_in_window => Kind::BeforeWindow,
                    How::Named | How::Mentioned | How::Rows | How::Called => Kind::Named,
                    How::Star => Kind::Star,
                    _ => Kind::Vague,
                };
                let mut see = |part: Part| {
                    self.see(kind, needs.number(part), consumer);
                    self.see(Kind::Ignored, needs.number(part), ignored);
                };
                match (read.target, read.how) {
                    (Target::Column(column), _) => see(Part::Values(column)),
                    (Target::Table(node), How::Unknown | How::Called) => {
                        needs.all_of(node).for_each(see)
                    }
                    (Target::Table(node), _) => see(Part::Rows(node)),
                    // The audit accounts for these.
                    (Target::Unlisted(..) | Target::Undeclared(_) | Target::AnyTable(_), _) => {}
                }
            }
        }
    }

    #[inline]
    fn see(&mut self, kind: Kind, part: usize, new: Option<Seen>) {
        let Some(new) = new else { return };
        if self.positions[part] == 0 {
            self.positions[part] = self.seen.len() as u32;
            self.seen.push(Default::default());
        }
        let old = &mut self.seen[self.positions[part] as usize][kind as usize];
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
}
