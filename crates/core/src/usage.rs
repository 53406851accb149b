//! What audit logs say was read. It is kept by table name and day, apart from the graph, so that
//! it outlives models. It holds no SQL.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::Offset;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantNames};

use crate::cost::{Measure, Spent};
use crate::{Dialect, TableName};

const SECONDS_A_DAY: u32 = 86_400;

/// Seconds since 1970, in UTC.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize)]
pub struct Time(pub u32);

/// Days since 1970, in UTC.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Day(pub u32);

impl Time {
    pub fn day(self) -> Day {
        Day(self.0 / SECONDS_A_DAY)
    }

    /// The nearest time on that day.
    pub fn within(self, day: Day) -> Self {
        let start = day.0.saturating_mul(SECONDS_A_DAY);
        Self(self.0.clamp(start, start.saturating_add(SECONDS_A_DAY - 1)))
    }

    pub fn at(time: Timestamp) -> Self {
        Self(time.as_second().clamp(0, u32::MAX.into()) as u32)
    }

    pub fn timestamp(self) -> Timestamp {
        Timestamp::from_second(self.0.into()).unwrap_or_default()
    }
}

impl Day {
    pub fn of(date: Date) -> Option<Self> {
        Self::at(Offset::UTC.to_timestamp(date.into()).ok()?)
    }

    pub fn at(time: Timestamp) -> Option<Self> {
        Some(Time(time.as_second().try_into().ok()?).day())
    }

    pub fn start(self) -> Timestamp {
        Time(self.0.saturating_mul(SECONDS_A_DAY)).timestamp()
    }

    /// Monday is 0.
    pub fn weekday(self) -> usize {
        (self.0 as usize + 3) % 7
    }

    pub fn date(self) -> Date {
        Offset::UTC.to_datetime(self.start()).date()
    }
}

impl std::fmt::Display for Day {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.date().fmt(f)
    }
}

/// What a job did with a column or, where there is none, with a table. Strongest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize, Display, EnumString, IntoStaticStr, VariantNames)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum How {
    Named,
    /// Through `SELECT *`, a preview or a copy. Of a table, it means every column. With no
    /// table, the log does not say which one was copied.
    Star,
    /// The SQL would fail without it, but the log does not list it as read.
    Mentioned,
    /// It was read if the table has it, unless the name meant something else. With neither
    /// a table nor a column, the SQL may read tables that cannot be told.
    Possible,
    /// Rows were taken, and no column.
    Rows,
    /// Any column may have been read. With no table, the log hides what was read.
    Unknown,
    /// The log lists the table without columns and the SQL does not name it: a view read it.
    Behind,
    /// The log names columns of the table, and not the views that they may be read through.
    Untraced,
    Written,
    /// The log lists the table, and leaves its columns to the SQL. With no table, the result
    /// came from a cache, so an earlier job has the list. It is stored only where something
    /// undefined may have read more of the table.
    Listed,
    /// The log names some columns of the table, and is known to leave others out. With no
    /// table, the SQL is cut short.
    Incomplete,
    /// The log lists a struct beside some of its fields, which may or may not mean all of it.
    Enclosing,
    /// The name is that of a function or a procedure, which the job called.
    Called,
    /// Nothing defined it when the job was ingested, and the log does not say what it reads.
    Unlogged,
    /// The job or the log shows that it is a table, so reading it reads nothing else.
    Stored,
    /// The job defined it as a view or a routine, and has what that reads among its own reads.
    Defined,
    /// The job fills a table, and this column decides which rows that gets.
    Deciding,
    /// The job is a health check or a probe of the schema, and takes no data.
    Probed,
    /// The job reads the column only for the keys that it has with this. The name is the column's,
    /// followed by the key.
    Key,
}

impl How {
    /// Whether this only says something about a name, and is no read.
    pub fn is_remark(self) -> bool {
        matches!(
            self,
            Self::Unlogged
                | Self::Stored
                | Self::Defined
                | Self::Deciding
                | Self::Probed
                | Self::Key
        )
    }

    /// Whether the job fills the table, or defines it as a view.
    pub fn makes_table(self) -> bool {
        matches!(self, Self::Written | Self::Defined)
    }

    /// Whether it is a read of any kind, and so neither a write nor a remark.
    pub fn is_read(self) -> bool {
        self != Self::Written && !self.is_remark()
    }
}

/// Why a job did not finish.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Failure {
    /// The warehouse found it invalid or forbidden, so it needs nothing.
    Refused,
    /// The log gives no reason. It needs the columns that its SQL names, but leaves no doubt.
    Unexplained,
    /// It was stopped, or met an error that a valid query can meet, such as one in its data.
    Interrupted,
}

/// What `stale` makes of something that is not plainly in use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize, Display, EnumString, IntoStaticStr, VariantNames)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum UseState {
    Unused,
    Unknown,
    StarOnly,
}

/// `table` and `column` are positions in [`ReadSets`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Read {
    pub table: u32,
    pub column: Option<u32>,
    pub how: How,
}

/// The distinct sets of reads that jobs made.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ReadSets {
    /// A name with no parts stands for a table that could not be told.
    pub tables: Vec<TableName>,
    /// The columns are named by their dotted paths.
    pub columns: Vec<String>,
    /// The reads of each set follow those of the set before it.
    pub reads: Vec<Read>,
    /// Where each set ends in `reads`.
    pub ends: Vec<u32>,
}

impl ReadSets {
    pub fn get(&self, set: u32) -> &[Read] {
        let start = set.checked_sub(1).map_or(0, |before| self.ends[before as usize]);
        &self.reads[start as usize..self.ends[set as usize] as usize]
    }
}

/// Who ran a job, and with what. What is not known is empty.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reader {
    pub engine: Dialect,
    pub user: String,
    pub tool: String,
    /// The tool left its own mark on the job, which says more than a client's name does.
    pub is_marked: bool,
    /// A dashboard, workbook or spreadsheet.
    pub document: String,
    /// The id of the dbt node that the job ran, or that id as a BigQuery label.
    pub dbt_node: String,
    /// That node was in the store when the job was ingested, even if it is gone now.
    pub was_ingested: bool,
}

/// The jobs of one reader that made the same reads on one day.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Tally {
    pub set: u32,
    pub reader: u32,
    /// The count is zero if a roll-up has already counted these jobs.
    pub jobs: u32,
    pub last: Time,
    /// Its place among the day's costs, counted from 1. It is 0 if nothing is known of its cost.
    pub cost: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct UsageDay {
    pub day: Day,
    pub readers: Vec<Reader>,
    pub sets: ReadSets,
    /// The tallies are sorted by set.
    pub tallies: Vec<Tally>,
    /// Only the jobs that may be builds have their costs kept.
    pub costs: Vec<Spent>,
}

/// The usage of some days in a row. Most jobs repeat from day to day, so a period has far fewer
/// readers and sets than its days have together.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UsagePeriod {
    /// There are at most [`Self::MOST_DAYS`].
    pub days: RangeInclusive<Day>,
    pub readers: Vec<Reader>,
    /// Each set is of one engine's jobs.
    pub sets: ReadSets,
    /// The tallies are sorted by set and then by day, which is the day of their last job.
    pub tallies: Vec<Tally>,
    pub costs: Vec<Spent>,
}

impl UsagePeriod {
    pub const MOST_DAYS: u32 = u32::BITS;

    pub fn spent(&self, tally: &Tally) -> Option<&Spent> {
        self.costs.get(tally.cost.checked_sub(1)? as usize)
    }

    /// Keeps only these of its days.
    pub fn narrow(&mut self, days: RangeInclusive<Day>) {
        if days != self.days {
            self.tallies.retain(|it| days.contains(&it.last.day()));
            self.days = days;
        }
    }
}

/// One thing that a log says about a job. A job is the set of its entries, so a repeated entry
/// changes nothing, and a late one joins the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Entry {
    /// A hash of what identifies the job.
    pub job: u64,
    pub claim: Claim,
    pub reader: u32,
    pub time: Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Claim {
    /// What its SQL reads.
    Sql {
        set: u32,
        quality: Quality,
    },
    /// The tables and columns that the log itself names.
    Logged {
        set: u32,
    },
    Failed(Failure),
    /// It is a statement of a script.
    ChildOf {
        parent: u64,
    },
    /// It is a script, whose statements are jobs of their own.
    HasChildren,
    /// The entry's reader is that of the script.
    Inherited,
    /// It stands for `jobs` jobs. For each `source`, only a day's latest roll-up counts.
    RolledUp {
        set: u32,
        jobs: u32,
        made: Time,
        source: u16,
    },
    /// Where entries differ, as those of a running job and a finished one do, the largest holds.
    Cost {
        measure: Measure,
        amount: u64,
    },
}

/// How well a job's SQL was understood, worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize, Display, EnumString, IntoStaticStr, VariantNames)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum Quality {
    Unreadable,
    /// It was resolved without the columns of some table.
    Guessed,
    Exact,
}

impl Claim {
    pub fn set(mut self) -> Option<u32> {
        self.set_mut().copied()
    }

    pub fn set_mut(&mut self) -> Option<&mut u32> {
        match self {
            Self::Sql { set, .. } | Self::Logged { set } | Self::RolledUp { set, .. } => Some(set),
            Self::Failed(_)
            | Self::ChildOf { .. }
            | Self::HasChildren
            | Self::Inherited
            | Self::Cost { .. } => None,
        }
    }
}

/// A day's usage with the entries that it was counted from, which share its readers and sets.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LogDay {
    pub usage: UsageDay,
    /// The entries are sorted. A job belongs to the day of its earliest entry.
    pub entries: Vec<Entry>,
}

/// An engine's logs have events, of any kind, from `first` to `last` of one day.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Coverage {
    pub first: Time,
    pub last: Time,
    pub engine: Dialect,
}

/// A log file that has been ingested, and need not be read again.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SeenFile {
    pub path: PathBuf,
    pub bytes: u64,
    /// The time of the last change, in milliseconds since 1970.
    pub modified: u64,
    /// A hash of the file's content.
    pub hash: u64,
    /// There was a project to resolve its SQL against.
    pub had_project: bool,
    /// The [`Self::READER_VERSION`] that read it.
    pub reader_version: u32,
}

impl SeenFile {
    /// Raise this when a log yields evidence that it did not before, so that files are read again.
    pub const READER_VERSION: u32 = 4;
}

/// Something that the bad rows of a log file may have read. It is kept by file and not by day,
/// because such a row often has no readable time, and mending the file must take it back.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LeftOut {
    pub path: PathBuf,
    pub engine: Dialect,
    /// The times of the file's first and last good rows.
    pub first: Time,
    pub last: Time,
    /// The user is empty if the row does not show who ran the job.
    pub user: String,
    /// A name with no parts stands for any table.
    pub table: TableName,
    pub column: Option<String>,
    pub how: How,
}

/// What the store knows of its logs, apart from each day's usage.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LogIndex {
    /// The covered spans are in order of time.
    pub coverage: Vec<Coverage>,
    pub files: Vec<SeenFile>,
    pub left_out: Vec<LeftOut>,
}
