//! The SQL that `rollback` prints. `checks.rollback` runs it on PostgreSQL and DuckDB.

use serde_json::{Value, json};

use super::names;
use crate::workspace::{Dbt, Workspace, finish};

const ENGINES: [&str; 7] =
    ["bigquery", "databricks", "duckdb", "postgres", "redshift", "snowflake", "trino"];
const BUILD: &str = "good=success shown=success bad=success check=fail";

/// The view `shown` reads `good`, `check` tests `bad`, and nothing builds `unbuilt`.
fn project(adapter: &'static str) -> Dbt {
    Dbt::new("p")
        .on(adapter)
        .model("s.good", &[], "select 1 as x")
        .model("s.bad", &[], "select 2 as x")
        .model("s.unbuilt", &[], "select 3 as x")
        .model("s.shown", &["good"], "select x from db.s.good -- last")
        .with("shown", "config.materialized", "view".into())
        .with("bad", "config.materialized", "incremental".into())
        .tested("check", json!({}), "select * from db.s.bad")
}

fn results(project: &Dbt, args: Value, endings: &str) -> String {
    let result = |ending: &str| {
        let (name, status) = ending.split_once('=').unwrap();
        let (id, _) = project.nodes.iter().find(|(_, it)| it["name"] == name).unwrap();
        json!({"unique_id": id, "status": status})
    };
    json!({"args": args, "results": Vec::from_iter(endings.split(' ').map(result))}).to_string()
}

fn after(project: &Dbt, endings: &str) -> Workspace {
    let workspace = Workspace::new();
    project.write(&workspace, "target");
    workspace
        .write("target/run_results.json", results(project, json!({"which": "build"}), endings));
    workspace
}

fn sql(project: &Dbt, flags: &str) -> String {
    after(project, BUILD).succeed(&format!("rollback target --blue prod --format sql {flags}")).out
}

fn configured(adapter: &'static str, model: &str, settings: Value) -> Dbt {
    let set = |project: Dbt, (key, value): (&String, &Value)| {
        project.with(model, &format!("config.{key}"), value.clone())
    };
    settings.as_object().unwrap().iter().fold(project(adapter), set)
}

#[track_caller]
fn assert_has(sql: &str, part: &str) {
    assert!(sql.contains(part), "no `{part}` in:\n{sql}");
}

#[test]
fn each_engine_refills_blue_and_replaces_it_only_when_allowed() {
    for engine in ENGINES.into_iter().filter(|it| !["duckdb", "postgres"].contains(it)) {
        let [safe, allowed] = ["", "--allow-data-loss"].map(|it| sql(&project(engine), it));
        insta::assert_snapshot!(engine, format!("{safe}\n---- With --allow-data-loss\n{allowed}"));
    }
}

#[test]
fn what_the_run_did_not_build_is_left_alone() {
    for engine in ENGINES {
        for endings in [BUILD.into(), format!("{BUILD} unbuilt=reused")] {
            let workspace = after(&project(engine), &endings);
            let answer = workspace.json("rollback target --blue prod --allow-data-loss");
            let lists = ["rollback", "deploy", "untouched"].map(|it| names(&answer[it]));
            assert_eq!(lists, ["bad", "good shown", "unbuilt"]);
            let sql = answer["sql"].as_str().unwrap().to_lowercase();
            assert!(sql.contains("good") && !sql.contains("unbuilt"), "{sql}");
        }
    }
}

#[test]
fn no_database_is_swapped_so_a_source_in_blue_keeps_its_rows() {
    for engine in ENGINES {
        let mut project = project(engine);
        let events =
            json!({"name": "events", "source_name": "raw", "relation_name": "prod.raw.events"});
        project.sections.insert("sources".into(), json!({"source.p.raw.events": events}));
        for flags in ["", "--allow-data-loss"] {
            let sql = sql(&project, flags).to_lowercase();
            assert!(!sql.contains("alter database") && !sql.contains("events"), "{sql}");
        }
    }
}

#[test]
fn columns_are_compared_before_blue_loses_a_row() {
    for engine in ENGINES {
        let sql = sql(&project(engine), "");
        let (_, publish) = sql.split_once("-- Bring what is deployed").unwrap();
        let first = |parts: &[&str]| parts.iter().filter_map(|it| publish.find(it)).min().unwrap();
        let check = first(&["differ in the columns", "Green lacks the columns"]);
        assert!(
            check < first(&["DELETE FROM", "INSERT OVERWRITE", "MERGE", "'TRUNCATE ' || tables"]),
            "{sql}"
        );
    }
}

#[test]
fn all_that_can_be_tried_comes_before_the_first_refill() {
    let project = |engine| {
        let query = "select x from db.s.good join db.s.unbuilt using (x)";
        project(engine).model("s.last", &[], "select 1 as x").with(
            "shown",
            "compiled_code",
            query.into(),
        )
    };
    for (engine, refill, trial) in [
        ("bigquery", "delete from prod", None),
        ("databricks", "insert overwrite prod", Some("insert into db.s.last__lineage_trial")),
        ("snowflake", "insert overwrite into prod", None),
        ("trino", "\nmerge into prod", Some("insert into db.s.last__lineage_trial")),
    ] {
        let workspace = after(&project(engine), &format!("{BUILD} last=success"));
        let sql = workspace.succeed("rollback target --blue prod --format sql").out;
        let sql = sql.to_lowercase().replace(['"', '`'], "");
        let (before, rest) = sql.split_once(refill).unwrap();
        assert_has(before, "differ in the columns of s.");
        assert_has(before, "prod.s.shown is a view in green");
        assert_has(before, "select x from db.s.good join prod.s.unbuilt");
        assert_has(before, trial.unwrap_or("begin transaction"));
        assert_has(rest, "select x from prod.s.good join prod.s.unbuilt");
    }
}

#[test]
fn trino_refills_blue_in_one_statement_with_a_value_for_each_column() {
    let with = |query: &str, columns: Value| {
        let project = project("trino").with("good", "compiled_code", query.into());
        sql(&project.with("good", "columns", columns), "")
    };
    let selected = with("select 1 as x, 2 as y, 3 as z", json!({"x": {"name": "x"}}));
    assert_has(&selected, "INSERT VALUES (new.c1, new.c2, new.c3);");
    assert!(!selected.contains(r#"DELETE FROM "prod""#), "{selected}");
    let columns = json!({"x": {"name": "x"}, "y": {"name": "y"}, "y.z": {"name": "y.z"}});
    assert_has(&with("select * from lake.raw.t", columns), "INSERT VALUES (new.c1, new.c2);");
}

#[test]
fn trino_publishes_nothing_if_a_table_has_unknown_columns() {
    let project = project("trino").with("good", "compiled_code", "select * from lake.raw.t".into());
    let workspace = after(&project, BUILD);
    let run = finish(&mut workspace.command(".", "rollback target --blue prod --format sql"), "");
    assert!(run.code == 1 && !run.out.contains("Bring what is deployed"), "{run:?}");
    assert_has(&run.out, "unknown number of columns: good.");
    assert_has(&sql(&project, "--allow-data-loss"), r#"REPLACE TABLE "prod"."s"."good""#);
}

#[test]
fn a_view_is_defined_with_the_comments_that_blue_has() {
    let bigquery = sql(&project("bigquery"), "");
    assert_has(&bigquery, "`prod`.`s`.INFORMATION_SCHEMA.TABLE_OPTIONS WHERE table_name = 'shown'");
    assert_has(&bigquery, "description FROM `prod`.`s`.INFORMATION_SCHEMA.COLUMN_FIELD_PATHS");
    let snowflake = sql(&project("snowflake"), "");
    assert_has(&snowflake, r#"AS of_view FROM "PROD".INFORMATION_SCHEMA.VIEWS"#);
    assert_has(&snowflake, r#"AS of_column FROM "PROD".INFORMATION_SCHEMA.COLUMNS"#);
    assert_has(&snowflake, ") COPY GRANTS COPY TAGS");
}

#[test]
fn a_view_on_bigquery_gets_its_grants_back() {
    let safe = sql(&project("bigquery"), "");
    let (before, after) = safe.split_once("CREATE TABLE IF NOT EXISTS `prod`").unwrap();
    assert_has(
        before,
        r"OBJECT_PRIVILEGES WHERE object_schema = \'s\' AND object_name = \'shown\'",
    );
    assert_has(before, "FROM lineage_grants GROUP BY view_name) DO");
    let (_, last) = after.split_once("CREATE OR REPLACE VIEW `prod`.`s`.`shown`").unwrap();
    assert_has(last, "FROM lineage_grants WHERE view_name = '`prod`.`s`.`shown`') DO");
    assert!(!sql(&project("bigquery"), "--allow-data-loss").contains("GRANT"));
}

#[test]
fn a_view_gets_its_persisted_docs_and_any_other_comment_stops_the_script() {
    for engine in ["duckdb", "trino"] {
        let with = |persisted: Value, flags| {
            let columns = json!({"x": {"description": "Kept"}, "gone": {"description": "Old"}});
            let project = configured(engine, "shown", json!({"persist_docs": persisted}));
            let project = project.with("shown", "description", "It's shown".into());
            sql(&project.with("shown", "columns", columns), flags)
        };
        let persisted = with(json!({"relation": true, "columns": true}), "");
        assert_has(&persisted, r#"COMMENT ON VIEW "prod"."s"."shown" IS 'It''s shown';"#);
        assert_has(&persisted, r#"COMMENT ON COLUMN "prod"."s"."shown"."x" IS 'Kept';"#);
        assert!(!persisted.contains("gone") && !persisted.contains("would lose"), "{persisted}");

        let plain = with(json!({}), "");
        let (before, _) = plain.split_once(r#"IF NOT EXISTS "prod"."s"."good""#).unwrap();
        assert_has(before, "prod.s.shown would lose a comment");
        assert!(!plain.contains("COMMENT ON"), "{plain}");
        assert!(!with(json!({}), "--allow-data-loss").contains("would lose"));
    }
}

#[test]
fn a_client_that_would_go_on_after_an_error_is_stopped() {
    for (engine, start) in [
        ("duckdb", ".bail on"),
        ("postgres", r"\set ON_ERROR_STOP on"),
        ("redshift", r"\set ON_ERROR_STOP on"),
        ("snowflake", "EXECUTE IMMEDIATE $$"),
        ("databricks", "BEGIN"),
    ] {
        let sql = sql(&project(engine), "");
        assert_eq!(sql.lines().find(|it| !it.is_empty() && !it.starts_with("--")), Some(start));
    }
}

#[test]
fn tests_alone_publish_nothing_until_the_build_is_given() {
    let project = project("duckdb");
    let workspace = after(&project, "check=fail");
    let run = finish(&mut workspace.command(".", "rollback target --blue prod --format sql"), "");
    assert!(run.code == 1 && run.err.contains("--earlier") && !run.out.contains("good"), "{run:?}");

    let built = results(&project, json!({"which": "run"}), "good=success bad=success");
    workspace.write("built.json", built);
    let answer = workspace.json("rollback target --blue prod --earlier built.json");
    assert_eq!(["rollback", "deploy"].map(|it| names(&answer[it])), ["bad", "good"]);
    assert_has(answer["sql"].as_str().unwrap(), r#"INSERT INTO "prod"."s"."good""#);
}

#[test]
fn a_retry_overrides_the_failure_before_it() {
    let project = project("duckdb");
    let workspace = after(&project, "bad=success");
    let first = results(&project, json!({"which": "run"}), "good=success bad=error");
    workspace.write("first.json", first);
    let answer = workspace.json("rollback target --earlier first.json");
    assert_eq!(["rollback", "deploy"].map(|it| names(&answer[it])), ["", "bad good"]);
}

#[test]
fn a_run_that_left_out_rows_is_not_published() {
    let project = project("snowflake");
    for args in [json!({"empty": true}), json!({"sample": {"start": "2026-01-01"}})] {
        let workspace = after(&project, BUILD);
        workspace.write("target/run_results.json", results(&project, args, BUILD));
        let run = finish(&mut workspace.command(".", "rollback target --blue prod"), "");
        assert!(
            run.code == 1 && run.err.contains("--sample") && !run.out.contains("GOOD"),
            "{run:?}"
        );
    }
}

#[test]
fn snowflake_repeats_the_kind_of_a_table_and_of_a_view() {
    let with = |model, settings| sql(&configured("snowflake", model, settings), "");
    assert_has(&with("bad", json!({})), r#"REPLACE TRANSIENT TABLE "DB"."S"."BAD" CLONE"#);
    assert_has(&with("bad", json!({"transient": false})), r#"REPLACE TABLE "DB"."S"."BAD" CLONE"#);
    assert_has(&with("good", json!({"table_format": "iceberg"})), "CREATE ICEBERG TABLE IF NOT");
    assert_has(&with("shown", json!({"secure": true})), r#"SECURE VIEW "PROD"."S"."SHOWN" ("#);
}

#[test]
fn dollars_in_a_view_do_not_end_the_block_on_snowflake() {
    let project =
        project("snowflake").with("shown", "compiled_code", "select $$it's$$ as x".into());
    let sql = sql(&project, "");
    assert_has(&sql, "\nEXECUTE IMMEDIATE '\nDECLARE");
    assert_has(&sql, "select $$it''s$$ as x");
}

#[test]
fn redshift_keeps_late_binding_and_gives_a_new_table_its_keys() {
    let with = |model, settings| sql(&configured("redshift", model, settings), "");
    assert_has(&with("shown", json!({"bind": false})), "-- last\n) WITH NO SCHEMA BINDING;");
    let keys = json!({"dist": "x", "sort": ["x", "y"], "sort_type": "interleaved"});
    assert_has(&with("good", keys), r#"DISTKEY ("x") INTERLEAVED SORTKEY ("x", "y") AS"#);
    let granted = with("good", json!({"grants": {"select": ["reader"]}}));
    assert_has(&granted, r#"GRANT SELECT ON "prod"."s"."good" TO "reader";"#);
    let keys = json!({"dist": "all", "sort": "x, y"});
    assert_has(&with("good", keys), r#"DISTSTYLE ALL COMPOUND SORTKEY ("x", "y") AS"#);
}

#[test]
fn a_view_on_trino_still_runs_as_its_reader() {
    let project = configured("trino", "shown", json!({"view_security": "invoker"}));
    assert_has(&sql(&project, ""), r#""shown" SECURITY INVOKER AS"#);
}

#[test]
fn bigquery_gets_the_partition_filter_that_a_table_requires() {
    let settings = json!({"require_partition_filter": true, "partition_by": {"field": "day"}});
    let sql = sql(&configured("bigquery", "good", settings), "");
    assert_eq!(sql.matches("`good` WHERE `day` IS NULL OR `day` IS NOT NULL").count(), 2, "{sql}");
}

#[test]
fn a_transaction_on_bigquery_has_at_most_a_hundred_tables() {
    let add = |project: Dbt, at| project.model(&format!("s.m{at}"), &[], "select 1");
    let project = (0..101).fold(project("bigquery"), add);
    let endings = Vec::from_iter((0..101).map(|at| format!("m{at}=success"))).join(" ");
    let sql = after(&project, &endings).succeed("rollback target --blue prod --format sql").out;
    let counts = sql.split("BEGIN TRANSACTION").skip(1).map(|it| it.matches("DELETE FROM").count());
    assert_eq!(Vec::from_iter(counts), [100, 1]);
}

#[test]
fn a_table_name_that_would_end_a_psql_command_is_refused() {
    let project = project("postgres").with("good", "relation_name", "db.s.\"a\nb\"".into());
    assert!(after(&project, BUILD).refuse("rollback target --blue prod").contains("another alias"));
}

#[test]
fn a_published_view_names_nothing_in_green() {
    let with = |query: &str| {
        let project = project("snowflake").with("shown", "compiled_code", query.into());
        after(&project, BUILD).succeed("rollback target --blue prod --format sql")
    };
    assert_has(
        &with("select db.s.good.x from db.s.good").out,
        r#"select "PROD"."S"."GOOD".x from"#,
    );
    assert_has(
        &with("select db.s.good.*, 'mydb.s', 'db' from db.s.good").out,
        r#"select "PROD"."S"."GOOD".*, 'mydb.s', 'db' from"#,
    );
    for query in [
        "select db.s.f(x) from db.s.good",
        "select x from identifier('db.s.good')",
        "select x from identifier( 'db.s.good')",
        "select x from identifier(/* old */ $$DB.s.good$$)",
        r#"select x from table('"DB"."S"."GOOD"')"#,
    ] {
        let run = with(query);
        assert!(
            !run.out.contains("VIEW") && (run.out + &run.err).contains("run dbt on them in blue")
        );
    }
}
