//! What `rollback` keeps old after each kind of failure.

use serde_json::{Value, json};

use super::names;
use crate::workspace::{Dbt, Workspace};

/// `a` and `sibling` read one source, and `apart` another. `b` reads `a`, and the view `v` `apart`.
fn after(command: &str, endings: &str) -> Workspace {
    after_on("snowflake", command, endings)
}

fn after_on(adapter: &'static str, command: &str, endings: &str) -> Workspace {
    let inlining = "with __dbt__cte__e as (select * from db.s.apart) \
                    select 'db.s.apart' from __dbt__cte__e";
    let mut project = Dbt::new("p")
        .on(adapter)
        .source("raw.one")
        .source("raw.two")
        .model("s.a", &["one"], "select * from db.raw.one")
        .model("s.sibling", &["one"], "select * from db.raw.one")
        .model("s.apart", &["two"], "select * from db.raw.two")
        .and("b", "select * from db.s.a")
        .and("e", "select * from db.s.apart")
        .with("e", "config.materialized", "ephemeral".into())
        .and("v", inlining)
        .with("v", "depends_on.nodes", json!(["model.p.e"]))
        .with("v", "config.materialized", "view".into())
        .tested("check", json!({}), "select * from db.s.apart");
    let exposure =
        json!({"exposure.p.board": {"name": "board", "depends_on": {"nodes": ["model.p.b"]}}});
    project.sections.insert("exposures".into(), exposure);
    let status = |name: &str| {
        endings.split(' ').find_map(|it| it.strip_prefix(&format!("{name}="))).unwrap_or("success")
    };
    let mut results: Vec<Value> = project
        .nodes
        .iter()
        .map(|(id, it)| json!({"unique_id": id, "status": status(it["name"].as_str().unwrap())}))
        .collect();
    results.extend(
        endings
            .split(' ')
            .filter(|it| it.starts_with("model."))
            .map(|id| json!({"unique_id": id, "status": "success"})),
    );
    let workspace = Workspace::new();
    project.write(&workspace, "target");
    workspace.write(
        "target/run_results.json",
        json!({"args": {"which": command}, "results": results}).to_string(),
    );
    workspace
}

fn lists<const N: usize>(workspace: &Workspace, flags: &str, keys: [&str; N]) -> [String; N] {
    let answer = workspace.json(&format!("rollback target/run_results.json {flags}"));
    keys.map(|key| names(&answer[key]))
}

#[test]
fn what_shares_a_source_with_a_failure_is_rolled_back() {
    let keys = ["rollback", "deploy", "degraded"];
    assert_eq!(
        lists(&after("run", "a=error b=skipped"), "", keys),
        ["a b sibling", "apart v", "board"]
    );
    assert_eq!(lists(&after("build", "check=fail"), "", keys), ["apart v", "a b sibling", ""]);
    assert_eq!(lists(&after("build", "check=warn"), "", keys), ["", "a apart b sibling v", ""]);
    assert_eq!(lists(&after("run", "b=error v=skipped"), "", ["deploy"]), [""]);
    assert_eq!(lists(&after("test", "check=error"), "--mode all-or-nothing", ["deploy"]), [""]);
}

#[test]
fn a_direct_run_leaves_models_fresh_stale_or_inconsistent() {
    let found = lists(
        &after("run", "b=error"),
        "--mode direct",
        ["fresh", "stale", "inconsistent", "rollback", "degraded"],
    );
    assert_eq!(found, ["a apart sibling v", "b", "a b sibling", "", "board"]);
}

#[test]
fn the_report_ends_with_the_sql() {
    let workspace = after_on("duckdb", "run", "a=error b=skipped");
    insta::assert_snapshot!(workspace.succeed("rollback target --blue prod").out);
    assert!(workspace.refuse("rollback target --blue db").contains("both `db`"));
}

#[test]
fn results_that_say_nothing_of_a_build_are_refused() {
    assert!(after("compile", "").refuse("rollback target").contains("`dbt compile`, which builds"));
    assert!(after("generate", "").refuse("rollback target").contains("`dbt docs generate`"));
    assert!(after("run", "a=paused").refuse("rollback target").contains("status `paused`"));
    let workspace = after("run", "model.p.gone");
    assert!(workspace.succeed("rollback target").err.contains("no node `model.p.gone`"));
    Dbt::new("other").model("s.a", &[], "select 1").write(&workspace, "other");
    assert!(
        workspace
            .refuse("rollback target --manifest other/manifest.json")
            .contains("another project")
    );
    assert!(workspace.refuse("rollback target/manifest.json").contains("is not dbt run results"));
}

#[test]
fn dashboards_on_old_data_come_from_the_store() {
    let workspace = Workspace::with_demo();
    let failure = json!({"unique_id": "model.bank.accounts", "status": "error"});
    workspace
        .write("run.json", json!({"args": {"which": "run"}, "results": [failure]}).to_string());
    let degraded = |flags: &str| {
        let command =
            format!("rollback run.json --manifest lineage-demo/target/manifest.json {flags}");
        names(&workspace.json(&command)["degraded"])
    };
    assert_eq!(
        degraded(""),
        "customers deposits loan_book arrears risk card_spend deposit_insurance_report 7 outstanding_by_purpose average_purchase"
    );
    assert_eq!(degraded("--store none"), "deposit_insurance_report");
}

#[test]
fn a_name_that_psql_would_misread_is_refused() {
    let workspace = after_on("postgres", "run", "a=error");
    for name in ["a\nb", "dbname=other"] {
        let mut command = workspace.command(".", "rollback target --blue");
        let run = crate::workspace::finish(command.arg(name), "");
        assert!(run.code == 2 && run.err.contains("psql and pg_dump"), "{run:?}");
    }
}
