//! The columns of the tables that hold usage. All but the last three have a file for each day.

use arrow_array::StringArray;
use lineage_core::cost::Measure;
use lineage_core::usage::{
    Claim, Coverage, Entry, Failure, How, LeftOut, Quality, Read, ReadSets, Reader, SeenFile,
    Tally, Time,
};
use lineage_core::{TableName, VariantNames};

use crate::columnar::{self, Batch, BatchBuilder, DecodeError, Table, table};
use crate::cost_tables::{Costs, DbtBuilds};

pub(crate) struct Entries;

pub(crate) const READ_SETS: &str = "read_sets";

pub(crate) fn is_of_logs(table: &str) -> bool {
    [Entries::NAME, Tallies::NAME, Readers::NAME, READ_SETS].contains(&table)
        || [Coverages::NAME, SeenFiles::NAME, LeftOutReads::NAME].contains(&table)
        || [Costs::NAME, DbtBuilds::NAME].contains(&table)
}

table!(Readers = "readers" of Reader numbered as "reader_id" {
    engine: Word("engine"),
    user: NonEmpty("user_name"),
    tool: NonEmpty("tool"),
    is_marked: Flag("marked"),
    document: NonEmpty("document"),
    dbt_node: NonEmpty("dbt_node"),
    was_ingested: Flag("was_ingested"),
});

table!(Tallies = "usage" of Tally {
    set: Number("set_id"),
    reader: Number("reader_id"),
    jobs: Number("jobs"),
    last: Number("last_time"),
    cost: AddedNumber("cost_id"),
});

/// The first three are for SQL, in the order of [`Quality`], and the last four in that of [`Measure`].
const CLAIMS: &[&str] = &[
    "unreadable_sql",
    "guessed_sql",
    "exact_sql",
    "logged",
    "failed",
    "child",
    "has_children",
    "inherited",
    "rolled_up",
    "failed_unexplained",
    "interrupted",
    "nanocredits",
    "bytes_billed",
    "slot_ms",
    "run_us",
];
const FIRST_COST: usize = 11;

impl Table for Entries {
    const NAME: &'static str = "log_entries";
    type Row = Entry;

    fn encode(batch: &mut BatchBuilder<'_, Entry>) -> Result<(), DecodeError> {
        let word = |entry: &Entry| match entry.claim {
            Claim::Sql { quality, .. } => quality as u32,
            Claim::Logged { .. } => 3,
            Claim::Failed(Failure::Refused) => 4,
            Claim::ChildOf { .. } => 5,
            Claim::HasChildren => 6,
            Claim::Inherited => 7,
            Claim::RolledUp { .. } => 8,
            Claim::Failed(Failure::Unexplained) => 9,
            Claim::Failed(Failure::Interrupted) => 10,
            Claim::Cost { measure, .. } => FIRST_COST as u32 + measure as u32,
        };
        let rolled_up = |entry: &Entry| match entry.claim {
            Claim::RolledUp { set: _, jobs, made, source } => Some((jobs, made.0, source.into())),
            _ => None,
        };
        batch.big_number("job", |entry| Some(entry.job));
        batch.number("time", |entry| entry.time.0);
        batch.number("reader_id", |entry| entry.reader);
        batch.coded("claim", &CLAIMS.to_vec().into(), |entry| Some(word(entry)))?;
        batch.optional_number("set_id", |entry| entry.claim.set());
        batch.big_number("parent_job", |entry| match entry.claim {
            Claim::ChildOf { parent } => Some(parent),
            _ => None,
        });
        batch.optional_number("jobs", |entry| Some(rolled_up(entry)?.0));
        batch.optional_number("rolled_up_at", |entry| Some(rolled_up(entry)?.1));
        batch.optional_number("source", |entry| Some(rolled_up(entry)?.2));
        let amount = |entry: &Entry| match entry.claim {
            Claim::Cost { amount, .. } => Some(amount),
            _ => None,
        };
        batch.big_number("amount", amount);
        Ok(())
    }

    fn decode(batch: &Batch, entries: &mut Vec<Entry>) -> Result<(), DecodeError> {
        let job = batch.big_number("job")?;
        let time = batch.number("time")?;
        let reader = batch.number("reader_id")?;
        let word = batch.shared("claim", |word| {
            let position = CLAIMS.iter().position(|known| *known == word);
            position.ok_or_else(|| crate::columnar::unknown_word(word, CLAIMS))
        })?;
        let set = batch.optional_number("set_id")?;
        let parent = batch.big_number("parent_job")?;
        let jobs = batch.optional_number("jobs")?;
        let made = batch.optional_number("rolled_up_at")?;
        let source = batch.optional_number("source")?;
        let amount = batch.has("amount").then(|| batch.big_number("amount")).transpose()?;
        let entry = |row| {
            let claim = match word(row)? {
                0 => Claim::Sql { set: set(row)?, quality: Quality::Unreadable },
                1 => Claim::Sql { set: set(row)?, quality: Quality::Guessed },
                2 => Claim::Sql { set: set(row)?, quality: Quality::Exact },
                3 => Claim::Logged { set: set(row)? },
                4 => Claim::Failed(Failure::Refused),
                5 => Claim::ChildOf { parent: parent(row)? },
                6 => Claim::HasChildren,
                7 => Claim::Inherited,
                9 => Claim::Failed(Failure::Unexplained),
                10 => Claim::Failed(Failure::Interrupted),
                cost @ FIRST_COST.. => Claim::Cost {
                    measure: *Measure::ALL.get(cost - FIRST_COST)?,
                    amount: amount.as_ref()?(row)?,
                },
                _ => Claim::RolledUp {
                    set: set(row)?,
                    jobs: jobs(row)?,
                    made: Time(made(row)?),
                    source: source(row)?.try_into().ok()?,
                },
            };
            Some(Entry { job: job(row)?, claim, reader: reader(row), time: Time(time(row)) })
        };
        for row in batch.rows() {
            entries.push(entry(row).ok_or("an entry lacks what its claim needs")?);
        }
        Ok(())
    }
}

/// A row for each read. The empty set is one row with no table, so that every set has a row.
pub(crate) fn encode_sets(sets: &ReadSets, part: &str) -> Result<Vec<u8>, DecodeError> {
    let mut rows: Vec<(u32, Option<Read>)> = Vec::with_capacity(sets.reads.len() + 1);
    for set in 0..sets.ends.len() as u32 {
        rows.extend(sets.get(set).iter().map(|&read| (set, Some(read))));
        rows.extend(sets.get(set).is_empty().then_some((set, None)));
    }
    let tables = StringArray::from_iter_values(sets.tables.iter().map(TableName::dotted));
    let columns = StringArray::from_iter_values(&sets.columns);
    let hows = StringArray::from(How::VARIANTS.to_vec());
    columnar::encode_with(&rows, Some(part), 1 << 20, columnar::QUICK, |batch| {
        batch.number("set_id", |(set, _)| *set);
        batch.coded("table_name", &tables, |(_, read)| Some(read.as_ref()?.table))?;
        batch.coded("column_name", &columns, |(_, read)| read.as_ref()?.column)?;
        batch.coded("how", &hows, |(_, read)| Some(read.as_ref()?.how as u32))
    })
}

pub(crate) fn decode_sets(content: Vec<u8>) -> Result<ReadSets, DecodeError> {
    let mut sets = ReadSets::default();
    columnar::each_batch(content, |batch, _| {
        let set = batch.number("set_id")?;
        let (table, tables) = batch.coded("table_name")?;
        let (column, columns) = batch.coded("column_name")?;
        let how = batch.optional_word("how")?;
        let (first_table, first_column) = (sets.tables.len() as u32, sets.columns.len() as u32);
        sets.tables.extend(tables.map(TableName::from_dotted));
        sets.columns.extend(columns.map(String::from));
        sets.reads.reserve(batch.rows().len());
        for row in batch.rows() {
            if let (Some(table), Some(how)) = (table(row), how(row)) {
                let column = column(row).map(|column| first_column + column);
                sets.reads.push(Read { table: first_table + table, column, how });
            }
            match (set(row) as usize + 1).checked_sub(sets.ends.len()) {
                Some(0) => drop(sets.ends.pop()),
                Some(1) => {}
                _ => return Err("its sets are out of order".into()),
            }
            sets.ends.push(sets.reads.len() as u32);
        }
        Ok(())
    })?;
    Ok(sets)
}

table!(Coverages = "log_coverage" of Coverage {
    engine: Word("engine"),
    first: Number("first_time"),
    last: Number("last_time"),
});

table!(SeenFiles = "log_files" of SeenFile {
    path: Text("path"),
    bytes: Number("bytes"),
    modified: Number("modified"),
    hash: Number("xxh3"),
    had_project: Flag("had_project"),
    reader_version: AddedNumber("reader_version"),
});

table!(LeftOutReads = "left_out" of LeftOut {
    path: Shared("path"),
    engine: Word("engine"),
    first: Number("first_time"),
    last: Number("last_time"),
    user: Shared("user_name"),
    table: Shared("table_name"),
    column: Shared("column_name"),
    how: Word("how"),
});
