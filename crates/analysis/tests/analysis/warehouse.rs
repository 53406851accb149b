//! A small warehouse with a week of logs, ingested in this process.

use std::fs;

use lineage_analysis::{LogQuery, LogSettings, Logs};
use lineage_core::usage::Day;
use lineage_core::{Dialect, Lineage, Observer};
use lineage_graph::Place;
use lineage_ingest::{Mode, ReadOptions, ingest};
use lineage_store::{Snapshot, Store};
use tempfile::TempDir;

const TABLES: &str = "
    create table db.raw.users (id int, email text, active bool, fax text);
    create table db.mart.users as select id, email, md5(email) as email_hash
        from db.raw.users where active;
    create table db.mart.signups as select count(email) as total from db.mart.users;";

/// The day of March 2026, the user, and the SQL.
pub type Job = (u32, &'static str, &'static str);

/// A read of one column on each day, which is enough to cover the window.
pub fn daily() -> Vec<Job> {
    (1..=7).map(|day| (day, "ann", "select id from db.mart.users")).collect()
}

pub fn daily_and(more: &[Job]) -> Warehouse {
    Warehouse::new(&[&daily(), more].concat())
}

pub struct Warehouse {
    pub lineage: Lineage,
    pub query: LogQuery,
    snapshot: Snapshot,
    _folder: TempDir,
}

struct Silent;

impl Observer for Silent {
    fn stage(&self, _: &'static str) {}
    fn count(&self, _: usize, _: usize) {}
}

impl Warehouse {
    pub fn new(jobs: &[Job]) -> Self {
        let folder = TempDir::new().unwrap();
        let mut paths = vec![folder.path().join("tables.sql")];
        fs::write(&paths[0], TABLES).unwrap();
        if !jobs.is_empty() {
            let row =
                |(day, user, sql): &Job| format!("2026-03-0{day}T09:00:00Z,{user},\"{sql}\"\n");
            paths.push(folder.path().join("log.csv"));
            let rows = String::from_iter(jobs.iter().map(row));
            fs::write(&paths[1], format!("time,user,sql\n{rows}")).unwrap();
        }
        let store = Store::new(folder.path().join("store"));
        let options = ReadOptions { dialect: Some(Dialect::Postgres), ..ReadOptions::default() };
        let ingested = ingest(&store, &paths, &options, Mode::default(), &Silent).unwrap();
        let query = LogQuery {
            days: 7,
            as_of: Day::of("2026-03-07".parse().unwrap()),
            is_as_of_standing: false,
            ignored_users: Vec::new(),
            anonymizes: false,
            settings: LogSettings::default(),
            is_without_logs: false,
        };
        let snapshot = ingested.snapshot.unwrap();
        Self { lineage: ingested.lineage, query, snapshot, _folder: folder }
    }

    pub fn logs(&self) -> Logs<'_> {
        let today = Day::at(self.snapshot.created()).unwrap();
        Logs {
            coverage: self.snapshot.coverage().unwrap(),
            periods: self.snapshot.usage_periods(),
            left_out: self.snapshot.left_out().unwrap(),
            history: self.snapshot.history().unwrap(),
            ingested: today,
            today,
            load: Box::new(|days| Ok(self.snapshot.usage_period(days)?)),
            dbt_build_days: Vec::new(),
            load_dbt_builds: Box::new(|_| Ok(Vec::new())),
        }
    }

    /// As `mart.users` or `mart.users.id`.
    pub fn name(&self, place: Place) -> String {
        let table = self.lineage.node(place.node).info.relation.as_ref().unwrap();
        let column = place.column.map(|it| self.lineage.column_path(it));
        Vec::from_iter(table.parts()[1..].iter().cloned().chain(column)).join(".")
    }

    pub fn place(&self, name: &str) -> Place {
        let columns = self.lineage.column_ids().map(|it| Place::of_column(&self.lineage, it));
        let mut places = self.lineage.node_ids().map(Place::whole).chain(columns);
        places.find(|&it| self.name(it) == name).unwrap()
    }
}
