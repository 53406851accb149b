//! What stands between the user and an answer: each kind of doubt, with the findings it holds up.
//!
//! A mark remembers only the nearest doubt, so each kind is spread again on its own.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU32;

use itertools::Itertools;
use lineage_core::Lineage;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::marks::Marks;
use super::{Blocker, Finding};

pub(super) struct Reach<'m, 'a, 'g> {
    marks: &'m Marks<'a, 'g>,
    /// For each code, by a part's number, a doubt that reaches it. Doubts are counted from 1.
    by_code: BTreeMap<&'static str, Vec<Option<NonZeroU32>>>,
}

impl<'m, 'a, 'g> Reach<'m, 'a, 'g> {
    pub fn new(marks: &'m Marks<'a, 'g>) -> Self {
        let (needs, mut by_code) = (&marks.needs, BTreeMap::new());
        for (doubt, position) in marks.doubts.iter().zip(1..) {
            let mut waiting =
                Vec::from_iter(doubt.parts.iter().copied().filter(|&it| marks.is_unknown(it)));
            if waiting.is_empty() {
                continue;
            }
            let reached: &mut Vec<_> =
                by_code.entry(doubt.causes[0].code()).or_insert_with(|| vec![None; needs.count()]);
            while let Some(part) = waiting.pop() {
                if let unreached @ None = &mut reached[needs.number(part)] {
                    *unreached = NonZeroU32::new(position);
                    needs.each(part, |next, _| {
                        waiting.extend(marks.is_unknown(next).then_some(next))
                    });
                }
            }
        }
        Self { marks, by_code }
    }

    /// Gives the blockers of these findings, the largest first, and tells each finding its own.
    pub fn blockers<'f>(&self, findings: impl Iterator<Item = &'f mut Finding<'g>>) -> Vec<Blocker>
    where
        'g: 'f,
    {
        let mut findings = Vec::from_iter(findings.filter(|it| it.doubt.is_some()));
        findings.par_iter_mut().for_each(|it| it.blocked_by = self.codes_of(it));
        let codes = findings.iter().map(|it| &it.blocked_by).dedup().flatten().copied();
        let codes = BTreeSet::from_iter(codes);
        let mut blockers: Vec<_> = codes.par_iter().map(|it| self.blocker(it, &findings)).collect();
        blockers.sort_by_cached_key(|it| (Reverse(it.findings()), it.causes[0].clone()));
        blockers
    }

    fn number(&self, finding: &Finding) -> usize {
        self.marks.needs.number(Marks::part_of(finding.place))
    }

    fn codes_of(&self, finding: &Finding) -> Vec<&'static str> {
        let number = self.number(finding);
        let spread = self.by_code.iter().filter(|(_, reached)| reached[number].is_some());
        let mut codes = Vec::from_iter(spread.map(|(code, _)| *code));
        // A BI tool's doubts are not spread, and nor is one about a link from what is unknown.
        let nearest = finding.doubt.as_ref().map(|it| it.cause.code());
        codes.extend(nearest.filter(|it| !codes.contains(it)));
        codes
    }

    fn blocker(&self, code: &str, findings: &[&mut Finding]) -> Blocker {
        let (reached, mut blocker) = (self.by_code.get(code), Blocker::default());
        let (mut counts, mut unspread) = (FxHashMap::<u32, usize>::default(), Vec::new());
        for finding in findings.iter().filter(|it| it.blocked_by.contains(&code)) {
            blocker.count(self.marks.needs.lineage, finding);
            match reached.and_then(|it| it[self.number(finding)]) {
                Some(doubt) => *counts.entry(doubt.get() - 1).or_default() += 1,
                None => unspread.extend(finding.doubt.as_ref().map(|it| &it.cause)),
            }
        }
        let doubts = counts.into_iter().sorted_by_key(|&(doubt, count)| (Reverse(count), doubt));
        let spread = doubts.flat_map(|(it, _)| &self.marks.doubts[it as usize].causes);
        let mut seen = BTreeSet::new();
        let causes = spread.chain(unspread).dedup().filter(|it| seen.insert(*it));
        Blocker { causes: causes.cloned().collect(), ..blocker }
    }
}

impl Blocker {
    fn count(&mut self, lineage: &Lineage, finding: &Finding) {
        *match finding.place.column {
            _ if lineage.node(finding.place.node).info.kind.is_bi() => &mut self.in_bi,
            Some(_) => &mut self.columns,
            None => &mut self.models,
        } += 1;
        self.alone += usize::from(finding.blocked_by.len() == 1);
    }
}
