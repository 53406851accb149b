//! The names in the logs that no project defines, and what the logs themselves show of them.

use std::collections::{BTreeMap, BTreeSet};

use lineage_core::usage::{Day, How, Read, Tally};
use lineage_core::{Dialect, NodeId, TableName, Tables};
use rustc_hash::FxHashMap;

use super::{Binder, BoundPeriod, Sighting, Undefined};

/// dbt builds a table under this name, and then renames it.
const DBT_SUFFIXES: [&str; 2] = ["__dbt_tmp", "__dbt_backup"];

/// The columns that jobs read of one object. The empty name stands for all.
type Columns = BTreeSet<String>;

/// How jobs used one such object.
pub(super) struct Uses {
    pub summary: Undefined,
    pub is_routine: bool,
    pub engine: Dialect,
    /// The columns that consumers read, or `None` if only builds use the object.
    pub columns: Option<Columns>,
    /// The columns read by jobs whose log names the tables behind the object, and by other jobs.
    traced: Option<Columns>,
    untraced: Option<(Day, Columns)>,
}

#[derive(Default)]
pub(super) struct UndefinedNames {
    /// The key is a name in lower case, and whether that names a routine.
    pub uses: BTreeMap<(TableName, bool), Uses>,
    /// What jobs made, by the last part of its name.
    made: FxHashMap<String, BTreeMap<TableName, Made>>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Made {
    /// dbt built it as this model, for some other target.
    Model(NodeId),
    Table,
    /// A view or a routine, by a consumer on this day of the window. That job read what it reads.
    Definition(Day),
}

impl UndefinedNames {
    /// Notes what one job made under one name. `counts` says whether that job's reads count as use.
    pub fn add_made(
        &mut self,
        binder: &Binder,
        period: &BoundPeriod,
        tally: &Tally,
        reads: &[Read],
        counts: bool,
    ) {
        let has = |how| reads.iter().any(|it| it.how == how);
        let is_made = has(How::Stored) || has(How::Defined) || has(How::Written);
        let made = match binder.built_by(period.reader(tally)) {
            Some(model) if is_made && (has(How::Written) || reads.len() == 1) => Made::Model(model),
            _ if has(How::Stored) => Made::Table,
            _ if has(How::Defined) && counts => Made::Definition(tally.last.day()),
            _ => return,
        };
        let name = period.usage.sets.tables[reads[0].table as usize].to_lowercase();
        let table = DBT_SUFFIXES.iter().fold(name.table(), |it, end| it.trim_end_matches(end));
        let key = TableName::new(name.qualifiers().iter().map(String::as_str).chain([table]));
        let known = self.made.entry(table.into()).or_default().entry(key).or_insert(made);
        *known = made.min(*known);
    }

    pub fn add_use(
        &mut self,
        period: &BoundPeriod,
        tally: &Tally,
        reads: &[Read],
        is_consumer: bool,
    ) {
        let has = |how| reads.iter().any(|it| it.how == how);
        if !reads.iter().any(|it| it.how == How::Unlogged || it.how.is_read()) {
            return;
        }
        let (sets, reader) = (&period.usage.sets, period.reader(tally));
        let (name, is_routine) = (&sets.tables[reads[0].table as usize], has(How::Called));
        let sighting = || Sighting::new(tally, reader, reads[0].how);
        let uses = self.uses.entry((name.to_lowercase(), is_routine)).or_insert_with(|| Uses {
            summary: Undefined { name: name.clone(), jobs: 0, last: sighting() },
            is_routine,
            engine: reader.engine,
            columns: None,
            traced: None,
            untraced: None,
        });
        uses.summary.jobs += u64::from(tally.jobs);
        if (uses.summary.last.time, &*uses.summary.last.reader) < (tally.last, reader) {
            uses.summary.last = sighting();
        }
        let columns = reads.iter().filter_map(|read| match (read.column, read.how) {
            (Some(column), _) => Some(sets.columns[column as usize].to_lowercase()),
            (None, How::Star | How::Unknown | How::Behind) => Some(String::new()),
            (None, _) => None,
        });
        if is_consumer {
            uses.columns.get_or_insert_default().extend(columns.clone());
        }
        let log = reader.engine.traits();
        let sees_through =
            if is_routine { log.logs_reads_of_routines } else { log.logs_reads_of_views };
        match sees_through && !has(How::Unlogged) {
            true => uses.traced.get_or_insert_default().extend(columns),
            false => {
                let (first, known) =
                    uses.untraced.get_or_insert((tally.last.day(), Columns::new()));
                *first = tally.last.day().min(*first);
                known.extend(columns);
            }
        }
    }

    fn made(&self, name: &TableName) -> Option<Made> {
        let table = DBT_SUFFIXES.iter().fold(name.table(), |it, end| it.trim_end_matches(end));
        let is_same = |other: &TableName| {
            let (ours, theirs) = (name.qualifiers(), other.qualifiers());
            let mut pairs = ours.iter().rev().zip(theirs.iter().rev());
            // A bare name is a temporary table's, and says nothing of one in a schema.
            (ours.is_empty() || !theirs.is_empty())
                && pairs.all(|(a, b)| a == b || a == Tables::ANY_SCHEMA)
        };
        self.made.get(table)?.iter().filter(|(other, _)| is_same(other)).map(|(_, &it)| it).min()
    }

    /// The model that dbt was seen to build under this name, which is in lower case.
    pub fn model_of(&self, name: &TableName) -> Option<NodeId> {
        match self.made(name)? {
            Made::Model(model) => Some(model),
            Made::Table | Made::Definition(_) => None,
        }
    }

    /// Whether some job read through it, and nothing shows what that reached.
    pub fn hides_reads(&self, name: &TableName, uses: &Uses) -> bool {
        let Some((first_day, columns)) = &uses.untraced else { return false };
        // A cached or cancelled query needs no more than another that read the same columns.
        let is_traced = |it: &Columns| columns.is_subset(it);
        match self.made(name) {
            Some(Made::Model(_) | Made::Table) => false,
            Some(Made::Definition(day)) if day <= *first_day => false,
            _ => !uses.traced.as_ref().is_some_and(is_traced),
        }
    }
}
