//! Whether the logs would have shown a read of a database on each day of the window.
//!
//! Only consumers' reads of a database prove that. Other events show no more than that some export
//! ran, which may be of another database or of one account.

use std::collections::{BTreeMap, BTreeSet};

use lineage_core::text;
use lineage_core::usage::{Day, Time};

use super::{BoundPeriod, Evidence, Window};

const SATURDAY: usize = 5;
/// Reads on fewer days of the week than the rest are one weekly job, and not a team at work.
const MOST_QUIET_WEEKDAYS: usize = 4;

/// What the logs have of a window.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Covered {
    /// The first day that has logs, which may lie before the window.
    pub since: Day,
    pub newest_event: Time,
    /// The days without any consumer's read, other than the ones that are usually quiet.
    pub missing_days: Vec<Day>,
}

/// The days on which consumers read each database.
pub(crate) struct ReadDays<'a> {
    evidence: &'a Evidence<'a>,
    /// The key is the database's name in lower case, which is empty for tables that have none.
    by_database: BTreeMap<String, BTreeSet<Day>>,
}

impl<'a> ReadDays<'a> {
    pub fn new(evidence: &'a Evidence<'a>) -> Self {
        Self { evidence, by_database: BTreeMap::new() }
    }

    pub fn add(&mut self, period: &BoundPeriod) {
        if period.is_within(&(self.evidence.pattern_start()..=self.evidence.window.to)) {
            for (database, &days) in &period.databases.consumed {
                self.by_database.entry(database.clone()).or_default().extend(period.days_in(days));
            }
        }
    }

    /// Gives the coverage of all the databases together.
    pub fn overall(&self) -> Covered {
        self.covered(&self.by_database.values().flatten().copied().collect())
    }

    /// Gives the coverage of one database, or `None` if no consumer read it in the window.
    pub fn of(&self, database: &str) -> Option<Covered> {
        let vouched = &self.evidence.query.settings.logged_databases;
        if vouched.iter().any(|it| text::eq_ignore_case(it, database)) {
            return Some(self.overall());
        }
        let days = self.by_database.get(&database.to_lowercase())?;
        days.last().filter(|&&last| last >= self.evidence.window.from).map(|_| self.covered(days))
    }

    fn covered(&self, read: &BTreeSet<Day>) -> Covered {
        let Evidence { window: Window { from, to }, logs, query, .. } = *self.evidence;
        let spans = logs.coverage.iter().filter(|span| span.first.day() <= to);
        let since = spans.clone().map(|span| span.first.day()).min().unwrap_or(to);
        let quiet = quiet_weekdays(read, since.max(self.evidence.pattern_start()), to);
        let is_empty = |day: Day| {
            !read.contains(&day)
                && !quiet[day.weekday()]
                && !query.settings.quiet_days.contains(&day)
        };
        // The newest day may have only begun, which does not explain an empty day before it.
        let is_unfinished = query.as_of.is_none() && !is_empty(Day(to.0.saturating_sub(1)));
        let is_missing = |&day: &Day| is_empty(day) && !(day == to && is_unfinished);
        Covered {
            since,
            newest_event: spans.map(|span| span.last).max().unwrap_or_default(),
            missing_days: (from.0..=to.0).map(Day).filter(is_missing).collect(),
        }
    }
}

/// The days of the week on which it is usual to have no read. An export that failed now and then
/// must not pass for one, so a working day needs a stronger pattern than a weekend does.
fn quiet_weekdays(read: &BTreeSet<Day>, first: Day, last: Day) -> [bool; 7] {
    let (mut weeks, mut empty) = ([0; 7], [0; 7]);
    for day in (first.0..=last.0).map(Day) {
        weeks[day.weekday()] += 1;
        empty[day.weekday()] += usize::from(!read.contains(&day));
    }
    let quiet: [bool; 7] = std::array::from_fn(|it| match it >= SATURDAY {
        true => empty[it] >= 2 && 3 * empty[it] >= weeks[it],
        false => empty[it] >= 3 && 4 * empty[it] > 3 * weeks[it],
    });
    // Without a day that is usually busy, there is no pattern.
    let has_busy_day = (0..7).any(|it| !quiet[it] && weeks[it] >= 2 && 2 * empty[it] < weeks[it]);
    let is_week = quiet.iter().filter(|&&it| it).count() <= MOST_QUIET_WEEKDAYS;
    quiet.map(|it| it && has_busy_day && is_week)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each letter is a day, from a Monday on, and `x` has a read.
    fn quiet(days: &str) -> String {
        let (days, monday) = (days.replace(' ', ""), 4);
        let read = days.match_indices('x').map(|(at, _)| Day(monday + at as u32)).collect();
        let quiet = quiet_weekdays(&read, Day(monday), Day(monday + days.len() as u32 - 1));
        "MTWTFSS".chars().zip(quiet).filter(|it| it.1).map(|it| it.0).collect()
    }

    #[test]
    fn only_a_pattern_makes_a_day_quiet() {
        assert_eq!(quiet("xxxxx.. xxxxx.. xxxxxx. xxxxx.."), "SS");
        assert_eq!(quiet("xxxx..x xxxx..x xxxx..x xxxx..x"), "FS");
        assert_eq!(quiet("x.x.x.. x.x.x.. x.x.x.. x.x.x.."), "TTSS");
        assert_eq!(quiet("x...... x...... x...... x......"), "");
        assert_eq!(quiet("xxxxxxx xxxxx.. xxxxxxx xxxxxxx"), "");
        assert_eq!(quiet("xx.xxxx xx.xxxx xxxxxxx xx.xxxx"), "");
        assert_eq!(quiet("x...... ....... ....... ......."), "");
        assert_eq!(quiet("xxxxx.."), "");
    }
}
