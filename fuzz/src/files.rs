//! Any file is ingested to a valid graph and to counts that add up, or is refused by its name.

use std::fs;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use lineage_core::usage::{Day, LogDay, LogIndex};
use lineage_core::{Dialect, Lineage, Project};
use lineage_ingest::{IngestError, Inputs, ReadOptions, read};
use lineage_usage::{LogOptions, UsageStore, ingest_logs};

const TABLES: &str =
    "create table db.s.orders (a int, b int, c struct<d int>, amount int, loan_id int);
    create view db.s.report as select a as x, b as y from db.s.orders";

pub(crate) static WAREHOUSE: LazyLock<Vec<Project>> = LazyLock::new(|| {
    with_files(&[("tables.sql", TABLES.as_bytes())], |inputs| inputs.unwrap().projects)
});

pub(crate) fn with_files<T>(
    files: &[(&str, &[u8])],
    take: impl FnOnce(Result<Inputs, IngestError>) -> T,
) -> T {
    let folder = tempfile::Builder::new().prefix("sample").tempdir().unwrap();
    files.iter().for_each(|(name, content)| fs::write(folder.path().join(name), content).unwrap());
    let options = ReadOptions { dialect: Some(Dialect::BigQuery), ..ReadOptions::default() };
    take(read(&[folder.path().into()], &options, None).inspect_err(names_the_file))
}

fn names_the_file(refusal: &IngestError) {
    assert!(refusal.to_string().contains("sample"), "{refusal}");
}

pub(crate) fn valid_graph(projects: &[Project]) -> Lineage {
    let lineage = crate::graph(projects);
    lineage.validate().unwrap();
    lineage
}

/// A form feed divides a model file from a dashboard's.
pub fn lookml(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let (model, dashboard) = text.split_once('\x0c').unwrap_or((&text, ""));
    if let Err(error) = lineage_bi::looker::parse(model, 0) {
        assert!(model.get(error.span.start as usize..error.span.end as usize).is_some());
    }
    let files = [("m.model.lkml", model.as_bytes()), ("d.dashboard.lookml", dashboard.as_bytes())];
    let projects = with_files(&files, |inputs| inputs.unwrap().projects);
    valid_graph(&[&WAREHOUSE[..], &projects].concat());
}

pub fn lookml_seeds() -> Vec<Vec<u8>> {
    let whole = crate::contents("fuzz/seeds/lookml").join(&b'\x0c');
    [vec![whole], crate::contents("fixtures/bank/looker/views")].concat()
}

/// A store with nothing in it, which counts the jobs that it is given.
#[derive(Default)]
struct Counted(AtomicU64);

impl UsageStore for Counted {
    type Error = IngestError;

    fn days(&self) -> Vec<Day> {
        Vec::new()
    }

    fn load(&self, day: Day) -> Result<LogDay, IngestError> {
        panic!("{day} was never stored")
    }

    fn save(&self, day: &LogDay) -> Result<(), IngestError> {
        self.0.fetch_add(day.usage.tallies.iter().map(|it| u64::from(it.jobs)).sum(), Relaxed);
        Ok(())
    }

    fn index(&self) -> Result<LogIndex, IngestError> {
        Ok(Default::default())
    }

    fn save_index(&self, _: &LogIndex) -> Result<(), IngestError> {
        Ok(())
    }
}

pub fn logs(bytes: &[u8]) {
    static GRAPH: LazyLock<Lineage> = LazyLock::new(|| valid_graph(&WAREHOUSE));
    with_files(&[("log.csv", bytes)], |inputs| {
        let Ok(inputs) = inputs else { return };
        let (options, stored) =
            (LogOptions { dialect: Some(Dialect::BigQuery), reread: false }, Counted::default());
        match ingest_logs(&inputs.logs, &GRAPH, options, &stored, &|_, _| ()) {
            Ok(summary) => {
                assert!(stored.0.into_inner() <= summary.new_jobs);
                assert!(summary.files.iter().all(|it| it.bad <= it.rows));
            }
            Err(refusal) => names_the_file(&refusal),
        }
    });
}

pub fn log_seeds() -> Vec<Vec<u8>> {
    crate::contents("fuzz/seeds/logs")
}
