//! The stored usage, and which of it a question is about.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use lineage_core::LoadError;
use lineage_core::cost::DbtBuild;
use lineage_core::history::History;
use lineage_core::usage::{Coverage, Day, LeftOut, UsagePeriod};

use crate::cost::Prices;

/// The length of the window, unless another is given.
pub const DEFAULT_DAYS: u32 = 90;

type Loader<'a, Key, T> = Box<dyn Fn(Key) -> Result<T, LoadError> + Sync + 'a>;

/// A snapshot's usage. Each period is loaded when it is needed, and dropped again.
pub struct Logs<'a> {
    /// The covered spans are in order of time.
    pub coverage: Vec<Coverage>,
    /// The periods that have usage, oldest first.
    pub periods: Vec<RangeInclusive<Day>>,
    pub left_out: Vec<LeftOut>,
    pub history: History,
    /// When the snapshot was made. No event can be later, whatever its clock said.
    pub ingested: Day,
    /// The day that the answer is for: today, unless an earlier snapshot was asked for.
    pub today: Day,
    pub load: Loader<'a, RangeInclusive<Day>, UsagePeriod>,
    /// The days on which dbt's run results have builds, oldest first.
    pub dbt_build_days: Vec<Day>,
    pub load_dbt_builds: Loader<'a, Day, Vec<DbtBuild>>,
}

/// Which reads count.
#[derive(Clone, Debug)]
pub struct LogQuery {
    pub days: u32,
    /// The window's last day. By default, that of the newest logged event.
    pub as_of: Option<Day>,
    /// That day is from a settings file, where it may have been forgotten.
    pub is_as_of_standing: bool,
    /// Patterns for the accounts whose reads do not count.
    pub ignored_users: Vec<String>,
    /// Gives each account an invented name.
    pub anonymizes: bool,
    pub settings: LogSettings,
    /// `stale` is to judge by the projects alone. The window then only bounds dbt's run results.
    pub is_without_logs: bool,
}

/// What users know of their logs that the logs cannot show.
#[derive(Clone, Debug, Default)]
pub struct LogSettings {
    /// Databases whose reads would be in the logs, though on many days they have none.
    pub logged_databases: Vec<String>,
    /// Days on which nobody worked.
    pub quiet_days: Vec<Day>,
    /// For a pattern of names that nothing defines, what they read, as on the keep-list.
    pub reads: BTreeMap<String, Vec<String>>,
    pub prices: Prices,
}
