//! Makes up a true history, hides or damages some of its evidence, and finds that nothing which is
//! needed has become unused. Each seed gives the same case on every run.

use std::collections::BTreeSet;

use serde_json::json;

use super::*;
use crate::logs::lines;
use crate::workspace::Dbt;

const SEEDS: u64 = 120;
const DAYS: usize = 14;
const DATABASES: [&str; 2] = ["db", "other"];
const MODELS: usize = 4;
const COLUMNS: usize = 6;

struct Random(u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 =
            self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % limit
    }
}

/// A model and a column, by their numbers. Model `n` copies model `n - 2`, in the same database.
type Column = (usize, usize);

fn table(model: usize) -> String {
    format!("{}.s.m{model}", DATABASES[model % 2])
}

#[derive(Clone, Copy, PartialEq)]
enum Way {
    Directly,
    ThroughView,
    ThroughFunction,
}

#[derive(Clone)]
struct Job {
    day: usize,
    column: Column,
    way: Way,
}

struct Truth {
    jobs: Vec<Job>,
    /// A setting of its model names it.
    setting: Column,
    /// The log lists the objects that each job read, beside its SQL.
    has_lists: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Damage {
    Day,
    Database,
    ConsumersOfDay,
    NoSql,
    CutSql,
    LostLineBreaks,
    Columns,
    Objects,
    Definition,
    Time,
    Cancelled,
    UnknownSetting,
}

const DAMAGES: [Damage; 12] = {
    use Damage::*;
    [
        Day,
        Database,
        ConsumersOfDay,
        NoSql,
        CutSql,
        LostLineBreaks,
        Columns,
        Objects,
        Definition,
        Time,
        Cancelled,
        UnknownSetting,
    ]
};

impl Truth {
    /// Column 0 of each model is read daily, and a few others once each. The first job is the one
    /// whose evidence is damaged.
    fn new(random: &mut Random) -> Self {
        let column = |random: &mut Random| (random.below(MODELS), 1 + random.below(COLUMNS - 1));
        let rare = (0..4).map(|_| Job {
            // A window ends where its logs do, so the last day cannot go missing.
            day: 1 + random.below(DAYS - 1),
            column: column(random),
            way: [Way::Directly, Way::ThroughView, Way::ThroughFunction][random.below(3)],
        });
        let mut jobs = Vec::from_iter(rare);
        let usual = |at| Job { day: at / MODELS, column: (at % MODELS, 0), way: Way::Directly };
        jobs.extend((0..DAYS * MODELS).map(usual));
        Self { jobs, setting: column(random), has_lists: random.below(2) == 0 }
    }

    fn needed(&self) -> BTreeSet<String> {
        let columns = self.jobs.iter().map(|it| it.column).chain([self.setting]);
        columns
            .flat_map(|(model, column)| [model, model % 2].map(|it| format!("m{it}.c{column}")))
            .collect()
    }

    fn project(&self, damages: &[Damage]) -> Dbt {
        let mut project = Dbt::new("p");
        project.adapter = "snowflake";
        for model in 0..MODELS {
            let output = |it| if model < 2 { format!("{it} as c{it}") } else { format!("c{it}") };
            let outputs = Vec::from_iter((0..COLUMNS).map(output)).join(", ");
            let from = model.checked_sub(2).map(|it| format!(" from {}", table(it)));
            project = project.model(
                &format!("s.m{model}"),
                &[],
                &format!("select {outputs}{}", from.unwrap_or_default()),
            );
            project.nodes[&format!("model.p.m{model}")]["relation_name"] = table(model).into();
        }
        let key =
            if damages.contains(&Damage::UnknownSetting) { "never_heard_of" } else { "cluster_by" };
        let (model, column) = self.setting;
        project.nodes[&format!("model.p.m{model}")]["config"][key] = json!([format!("c{column}")]);
        project
    }

    fn definitions(&self, damages: &[Damage]) -> String {
        let lost = usize::from(damages.contains(&Damage::Definition));
        let define = |(number, job): (usize, &Job)| {
            let query = format!("select max(c{}) as a from {}", job.column.1, table(job.column.0));
            match job.way {
                Way::Directly => String::new(),
                Way::ThroughView => format!("create view db.mine.v{number} as {query};"),
                Way::ThroughFunction => {
                    format!("create function db.mine.f{number}() returns int as $$ {query} $$;")
                }
            }
        };
        "create table db.mine.spare (z int);".to_owned()
            + &String::from_iter(self.jobs.iter().enumerate().skip(lost).map(define))
    }

    fn row(&self, number: usize, job: &Job) -> Value {
        let ((model, column), view) = (job.column, format!("db.mine.v{number}"));
        let object = |domain, name: &str, column: &str| json!([{"objectDomain": domain, "objectName": name, "columns": [{"columnName": column}]}]);
        let base = object("Table", &table(model), &format!("c{column}"));
        let (sql, direct) = match job.way {
            Way::Directly => (format!("select c{column} from {}", table(model)), base.clone()),
            Way::ThroughView => (format!("select a from {view}"), object("View", &view, "a")),
            Way::ThroughFunction => (format!("select db.mine.f{number}()"), Value::Null),
        };
        let is_listed = self.has_lists && !direct.is_null();
        json!({
            "query_id": number.to_string(), "user_name": "ann", "execution_status": "success",
            "query_start_time": format!("{}T09:00:00Z", date(job.day as i32)),
            "query_text": format!("-- a report\n{sql}"),
            "direct_objects_accessed": is_listed.then_some(direct),
            "base_objects_accessed": is_listed.then_some(base),
        })
    }

    fn log(&self, damages: &[Damage], random: &mut Random) -> Vec<Value> {
        let mut rows =
            Vec::from_iter(self.jobs.iter().enumerate().map(|(at, it)| self.row(at, it)));
        let (victim, row) = (&self.jobs[0], &mut rows[0]);
        for damage in damages {
            let sql = row["query_text"].as_str().unwrap_or_default().to_owned();
            let mut set_lists = |list: &dyn Fn(&Value) -> Value| {
                for key in ["direct_objects_accessed", "base_objects_accessed"] {
                    row[key] = list(&row[key]);
                }
            };
            match damage {
                Damage::Columns => set_lists(&|it| match it[0].is_object() {
                    true => {
                        json!([{"objectDomain": it[0]["objectDomain"], "objectName": it[0]["objectName"], "columns": []}])
                    }
                    false => it.clone(),
                }),
                Damage::Objects => set_lists(&|_| json!(["TRUNCATED"])),
                Damage::Cancelled => {
                    set_lists(&|_| Value::Null);
                    (row["execution_status"], row["error_message"]) =
                        ("fail".into(), "canceled".into());
                }
                Damage::NoSql => row["query_text"] = Value::Null,
                // Snowflake shows that it cut a text only by its length.
                Damage::CutSql => {
                    let start = &sql[..random.below(sql.len() + 1)];
                    row["query_text"] = format!("/*{}*/{start}", "x".repeat(100_000)).into();
                }
                Damage::LostLineBreaks => row["query_text"] = sql.replace('\n', " ").into(),
                Damage::Time => row["query_start_time"] = "3/4/2026 09:00".into(),
                Damage::Day
                | Damage::Database
                | Damage::ConsumersOfDay
                | Damage::Definition
                | Damage::UnknownSetting => {}
            }
        }
        let is_lost = |job: &Job| {
            let (is_day, is_database) =
                (job.day == victim.day, job.column.0 % 2 == victim.column.0 % 2);
            damages.iter().any(|damage| match damage {
                Damage::Day => is_day,
                Damage::Database => is_database,
                Damage::ConsumersOfDay => is_day && is_database,
                _ => false,
            })
        };
        rows.into_iter()
            .zip(&self.jobs)
            .filter(|(_, job)| !is_lost(job))
            .map(|(row, _)| row)
            .collect()
    }

    fn unused(&self, damages: &[Damage], random: &mut Random) -> BTreeSet<String> {
        let workspace = Workspace::new();
        self.project(damages).write(&workspace, "target");
        workspace.configure("snowflake", "").write("sql/mine.sql", self.definitions(damages));
        workspace
            .write("log.jsonl", lines(&self.log(damages, random)))
            .succeed("ingest target sql log.jsonl");
        let verdicts = workspace.verdicts("");
        verdicts
            .split(' ')
            .filter(|it| it.starts_with('m') && !it.contains('?'))
            .map(Into::into)
            .collect()
    }
}

#[test]
fn whole_evidence_finds_exactly_what_is_not_needed() {
    for seed in 0..SEEDS / 10 {
        let random = &mut Random(seed);
        let truth = Truth::new(random);
        let all = (0..MODELS * COLUMNS).map(|it| format!("m{}.c{}", it / COLUMNS, it % COLUMNS));
        assert_eq!(
            truth.unused(&[], random),
            &BTreeSet::from_iter(all) - &truth.needed(),
            "seed {seed}"
        );
    }
}

#[test]
fn damaged_evidence_never_makes_a_needed_column_unused() {
    for seed in 0..SEEDS {
        let random = &mut Random(seed);
        let truth = Truth::new(random);
        let mut damages = vec![DAMAGES[seed as usize % DAMAGES.len()]];
        damages.extend((0..random.below(3)).map(|_| DAMAGES[random.below(DAMAGES.len())]));
        let wrong = &truth.unused(&damages, random) & &truth.needed();
        assert_eq!(wrong, BTreeSet::new(), "seed {seed} with {damages:?}");
    }
}
