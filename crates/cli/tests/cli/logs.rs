//! A small project to read, and log entries that read it.

use serde_json::{Value, json};

use crate::workspace::{Dbt, Workspace};

pub const NOON: &str = "2026-03-01T12:00:00Z";

/// `db.s.orders` has `a`, `b` and `c`, and `db.s.report` has `x` and `y`, from `a` and `b`.
pub fn shop() -> Dbt {
    Dbt::new("shop")
        .source("raw.feed")
        .columns("feed", "p q r")
        .model("s.orders", &["feed"], "select p as a, q as b, r as c from db.raw.feed")
        .model("s.report", &["orders"], "select a as x, b as y from db.s.orders")
}

pub fn resource(table: &str) -> String {
    let [project, dataset, table] = table.split('.').collect::<Vec<_>>()[..] else { panic!() };
    format!("projects/{project}/datasets/{dataset}/tables/{table}")
}

/// A BigQuery LogEntry.
pub fn entry(time: &str, user: &str, resource: &str, metadata: Value) -> Value {
    json!({"timestamp": time, "insertId": "1", "protoPayload": {
        "resourceName": resource, "authenticationInfo": {"principalEmail": user}, "metadata": metadata,
    }})
}

pub fn job(id: &str, time: &str, sql: &str) -> Value {
    let name = format!("projects/db/jobs/{id}");
    let job = json!({"jobName": name, "jobConfig": {"queryConfig": {"query": sql}}});
    entry(time, "ann", &name, json!({"jobChange": {"after": "DONE", "job": job}}))
}

pub fn read(id: &str, time: &str, table: &str, fields: &[&str]) -> Value {
    let name = (!id.is_empty()).then(|| format!("projects/db/jobs/{id}"));
    entry(
        time,
        "ann",
        &resource(table),
        json!({"tableDataRead": {"fields": fields, "jobName": name}}),
    )
}

/// Sets something within an entry's job or read, by a dotted path.
pub fn with(mut entry: Value, path: &str, value: Value) -> Value {
    let metadata = &mut entry["protoPayload"]["metadata"];
    let event = match metadata.get("jobChange") {
        Some(_) => &mut metadata["jobChange"]["job"],
        None => &mut metadata["tableDataRead"],
    };
    *path.split('.').fold(event, |inner, key| &mut inner[key]) = value;
    entry
}

pub fn lines(records: &[Value]) -> String {
    records.iter().map(|record| format!("{record}\n")).collect()
}

/// A table and a column, as in `orders.a`.
pub fn name(row: &Value) -> String {
    let table = row["id"].as_str().unwrap().rsplit('.').next().unwrap();
    row["column"].as_str().map_or(table.into(), |column| format!("{table}.{column}"))
}

impl Workspace {
    pub fn of(project: &Dbt) -> Self {
        let workspace = Self::new();
        project.write(&workspace, "target");
        workspace.succeed("ingest target");
        workspace
    }

    pub fn log(&self, records: &[Value]) -> &Self {
        self.write("log.jsonl", lines(records)).succeed("ingest log.jsonl --reread");
        let days = records.iter().filter_map(|it| {
            it["timestamp"].as_str().or(it["query_start_time"].as_str())?.get(..10)
        });
        days.max().map_or(self, |day| self.ask_as_of(day))
    }

    /// The logs of the tests are old, so their window must be asked for.
    pub fn ask_as_of(&self, day: &str) -> &Self {
        let settings = std::fs::read_to_string(self.path("lineage.toml")).unwrap_or_default();
        let (earlier, others): (Vec<_>, Vec<_>) =
            settings.lines().partition(|it| it.starts_with("as_of"));
        let line = format!("as_of = {day}");
        self.write(
            "lineage.toml",
            [earlier.into_iter().fold(&*line, Ord::max), &others.join("\n")].join("\n"),
        )
    }

    /// Each column with a count under this key, as in `orders.a=2`.
    pub fn counts(&self, key: &str) -> String {
        let usage = self.json("usage");
        let rows = usage["columns"].as_array().unwrap().iter().filter(|row| row[key] != 0);
        rows.map(|row| format!("{}={}", name(row), row[key])).collect::<Vec<_>>().join(" ")
    }

    pub fn reads(&self) -> String {
        self.counts("reads")
    }
}
