//! The steps of `migrate`. `checks.migration` runs them on real warehouses.

use serde_json::{Value, json};

use super::text;
use crate::logs::{NOON, job};
use crate::workspace::{Dbt, Workspace};

/// `m` was built from `select a, b from db.raw.r`, and now selects these.
fn selecting(adapter: &'static str, items: &str) -> Workspace {
    let [before, after] = ["a, b", items].map(|items| {
        let project = Dbt::new("p").on(adapter).source("raw.r").columns("r", "a=bigint b=bigint");
        project
            .model("s.m", &["r"], &format!("select {items} from db.raw.r"))
            .columns("m", "a=bigint b=bigint")
    });
    before.beside(&after)
}

/// Each step as `ACTION COLUMN STATE`, and the exit code.
pub(super) fn steps(workspace: &Workspace, arguments: &str) -> (String, i32) {
    let run = workspace.run(&format!("migrate {arguments} --format json"));
    let answer: Value = serde_json::from_str(&run.out).unwrap();
    let step = |it: &Value| ["action", "column", "state"].map(|key| text(&it[key])).join(" ");
    (Vec::from_iter(answer["steps"].as_array().unwrap().iter().map(step)).join(", "), run.code)
}

#[test]
fn a_rename_is_known_only_from_the_earlier_side() {
    let workspace = selecting("postgres", "a, b as z");
    assert_eq!(steps(&workspace, "old new"), ("rename-column z ready".into(), 0));
    assert_eq!(steps(&workspace, "new"), ("add-column z ready".into(), 0));
    assert_eq!(
        steps(&workspace, "new --policy strict"),
        ("add-column z ready, drop-column b withheld".into(), 1)
    );
}

#[test]
fn a_step_that_loses_data_names_its_readers_and_is_withheld() {
    let workspace = selecting("postgres", "a");
    workspace.succeed("ingest old");
    workspace.log(&[job("1", NOON, "select b from db.s.m")]);
    let run = workspace.run("migrate old new --policy strict");
    assert!(
        run.code == 1 && run.out.contains("still read by ann") && !run.out.contains("DROP"),
        "{run:?}"
    );
    let step = &workspace.json("migrate old new --policy strict --allow-data-loss")["steps"][0];
    assert_eq!(
        (text(&step["sql"]), &step["loses_data"], &step["readers"]),
        (r#"ALTER TABLE "db"."s"."m" DROP COLUMN "b";"#, &json!(true), &json!(["ann"]))
    );
}

#[test]
fn each_engine_alters_only_what_it_can() {
    for (adapter, ty, can) in [
        ("bigquery", "numeric", true),
        ("bigquery", "string", false),
        ("databricks", "decimal(20, 0)", true),
        ("databricks", "double", false),
        ("redshift", "numeric(30, 2)", false),
        ("duckdb", "text", true),
    ] {
        let workspace = selecting(adapter, &format!("a, cast(b as {ty}) as b"));
        let (altered, replaced) = match can {
            true => (("retype-column b ready".into(), 0), "retype-column b ready"),
            false => (("retype-column b impossible".into(), 1), "recreate-table - ready"),
        };
        assert_eq!(steps(&workspace, "old new --allow-data-loss"), altered, "{adapter} {ty}");
        assert_eq!(
            steps(&workspace, "old new --allow-data-loss --strategy alter-replace").0,
            replaced
        );
    }
}

#[test]
fn a_type_that_is_not_known_is_never_guessed() {
    assert_eq!(
        steps(&selecting("postgres", "a, b, own(a) as z"), "new"),
        ("add-column z impossible".into(), 1)
    );
    assert_eq!(
        steps(&selecting("postgres", "a, own(b) as b"), "new --policy strict"),
        ("".into(), 0)
    );
    assert_eq!(steps(&selecting("databricks", "a, b, a * 1.5 as z"), "new").1, 1);
}

#[test]
fn a_contracts_type_wins() {
    let project = Dbt::new("p").model("s.m", &[], "select 1 as a, own() as z").columns("m", "a");
    let project = project.with("m", "config.contract.enforced", true.into()).with(
        "m",
        "columns.z.data_type",
        "date".into(),
    );
    assert!(
        project.beside(&project).succeed("migrate new").out.contains(r#"ADD COLUMN "z" date;"#)
    );
}

#[test]
fn append_only_adds_each_version_once() {
    let sql =
        selecting("bigquery", "a, cast(b as string) as b").succeed("migrate new --append-only").out;
    assert!(
        sql.contains("ADD COLUMN `b_v2` string;")
            && sql.contains("COALESCE(`b_v2`, SAFE_CAST(`b` AS string)) AS `b`"),
        "{sql}"
    );
    let project = |ty| {
        Dbt::new("p")
            .model("s.m", &[], &format!("select cast(1 as {ty}) as b"))
            .columns("m", "b=integer b_v2=text")
    };
    let workspace = project("text").beside(&project("date"));
    assert_eq!(steps(&workspace, "old --append-only --policy strict").0, "");
    assert_eq!(
        steps(&workspace, "new --append-only").0,
        "add-column b_v3 ready, create-view - ready"
    );
}

#[test]
fn a_preview_touches_only_its_own_schema() {
    let workspace = selecting("bigquery", "a");
    let sql = workspace.succeed("migrate new --policy strict --preview trial").out;
    assert!(
        sql.contains("TABLE `db`.`trial`.`m` CLONE `db`.`s`.`m`;")
            && sql.contains("ALTER TABLE `db`.`trial`.`m` DROP"),
        "{sql}"
    );
    assert!(
        workspace
            .refuse("migrate new --policy strict --preview s")
            .contains("would replace db.s.m")
    );
}

#[test]
fn what_cannot_be_planned_is_refused() {
    assert!(super::base().beside(&super::base()).refuse("migrate new").contains("no catalog"));
    assert!(selecting("trino", "a").refuse("migrate new").contains("cannot write DDL for trino"));
}

#[test]
fn a_cast_that_the_engine_lacks_is_not_possible() {
    let workspace = selecting("postgres", "a, current_date as b");
    assert_eq!(
        steps(&workspace, "old new --allow-data-loss"),
        ("retype-column b impossible".into(), 1)
    );
    assert!(workspace.run("migrate old new").out.contains("m redefines b. Existing rows"));
}

#[test]
fn a_name_is_freed_before_it_is_used_again() {
    let chain = steps(&selecting("postgres", "a as b, b as z"), "old new --policy strict");
    assert_eq!(chain, ("rename-column z ready, rename-column b ready".into(), 0));
    let reuse =
        steps(&selecting("postgres", "a, b as z, current_date as b"), "old new --policy strict");
    assert_eq!(reuse, ("rename-column z ready, add-column b ready".into(), 0));
}

#[test]
fn padded_text_is_another_type_than_text() {
    let project = |ty: &str| {
        Dbt::new("p")
            .on("postgres")
            .model("s.m", &[], &format!("select cast('x' as {ty}) as a"))
            .columns("m", "a=character(3)")
    };
    assert_eq!(steps(&project("char(3)").beside(&project("char(3)")), "new --policy strict").0, "");
    assert_eq!(
        steps(&project("char(3)").beside(&project("text")), "new").0,
        "retype-column a ready"
    );
}

#[test]
fn a_contracts_type_adds_nothing_to_a_statement() {
    for ty in ["text(); drop table t", "int, drop column a", r"int \! ls", "int) + (1"] {
        let project =
            Dbt::new("p").model("s.m", &[], "select 1 as a, own() as z").columns("m", "a");
        let project = project.with("m", "config.contract.enforced", true.into()).with(
            "m",
            "columns.z.data_type",
            ty.into(),
        );
        let found = steps(&project.beside(&project), "new");
        assert_eq!(found, ("add-column z impossible".into(), 1), "{ty}");
    }
}
