//! What the scripts of `migrate` keep, and where they stop. `checks.migration` runs some of them.

use serde_json::{Value, json};

use super::migrate::steps;
use super::text;
use crate::workspace::{Dbt, Workspace};

const REBUILD: &str = "old new --strategy alter-replace";
const AS_TEXT: &str = "a, cast(b as string) as b";

/// `m` was built from `select a, b from db.raw.r`, and now selects these. The view `v` reads it.
fn sides(adapter: &'static str, items: &str, ty: &str, settings: &[(&str, Value)]) -> [Dbt; 2] {
    let columns = format!("a={ty} b={ty}");
    let columns = if adapter == "snowflake" { columns.to_uppercase() } else { columns };
    ["a, b", items].map(|items| {
        let project = Dbt::new("p").on(adapter).source("raw.r").columns("r", &columns);
        let project = project
            .model("s.m", &["r"], &format!("select {items} from db.raw.r"))
            .columns("m", &columns)
            .and("v", "select a from db.s.m")
            .with("v", "config.materialized", "view".into());
        settings.iter().fold(project, |project, (path, value)| {
            let (name, key) = path.split_once('.').unwrap();
            project.with(name, &format!("config.{key}"), value.clone())
        })
    })
}

fn change(adapter: &'static str, items: &str, ty: &str, settings: &[(&str, Value)]) -> Workspace {
    let [before, after] = sides(adapter, items, ty, settings);
    before.beside(&after)
}

/// The script without its comments.
fn script(workspace: &Workspace, arguments: &str) -> String {
    let out = workspace.succeed(&format!("migrate {arguments}")).out;
    Vec::from_iter(out.lines().filter(|it| !it.is_empty() && !it.starts_with("--"))).join("\n")
}

#[track_caller]
fn assert_in_order(sql: &str, parts: &[&str]) {
    parts.iter().fold(sql, |rest, part| match rest.split_once(part) {
        Some((_, rest)) => rest,
        None => panic!("no `{part}` at its place in\n{sql}"),
    });
}

#[test]
fn a_rebuild_checks_the_columns_first_and_does_not_drop_the_table() {
    for adapter in ["postgres", "duckdb", "redshift", "bigquery", "snowflake", "databricks"] {
        let workspace = change(adapter, "a, b, current_date as c", "int", &[]);
        let sql = script(&workspace, "old new --strategy replace").to_lowercase();
        assert_in_order(&sql, &["count(*) = 2", "in ('a', 'b')", "add column"]);
        let mut drops = sql.lines().filter(|it| it.starts_with("drop"));
        assert!(drops.all(|it| it.contains("m__migrating")), "{sql}");
    }
}

#[test]
fn a_cast_in_place_checks_the_type_that_the_catalog_gives() {
    for (adapter, check) in [("postgres", "to_regtype('int')"), ("duckdb", "CAST(NULL AS int)")] {
        let sql = script(&change(adapter, "a, cast(b as bigint) as b", "int", &[]), "old new");
        assert_in_order(&sql, &[check, "TYPE bigint"]);
    }
}

#[test]
fn a_failed_statement_keeps_the_rest_from_taking_effect() {
    for (adapter, start, end) in [
        ("postgres", "BEGIN;", "COMMIT;"),
        ("duckdb", "BEGIN;", "COMMIT;"),
        ("redshift", "BEGIN;", "COMMIT;"),
        ("snowflake", "EXECUTE IMMEDIATE $$\nBEGIN", "END;\n$$;"),
        ("databricks", "BEGIN\n", "\nEND;"),
    ] {
        let sql = script(&change(adapter, "a, b, current_date as c", "int", &[]), "old new");
        assert!(sql.starts_with(start) && sql.ends_with(end), "{sql}");
    }
}

#[test]
fn every_table_is_checked_before_the_first_changes_where_ddl_cannot_be_undone() {
    for adapter in ["bigquery", "databricks", "snowflake"] {
        let [before, after] = sides(adapter, AS_TEXT, "date", &[]);
        let columns = if adapter == "snowflake" { "A=date B=date" } else { "a=date b=date" };
        let with_n = |project: Dbt, items: &str| {
            project
                .model("s.n", &["r"], &format!("select {items} from db.raw.r"))
                .columns("n", columns)
        };
        let workspace = with_n(before, "a, b").beside(&with_n(after, AS_TEXT));
        let sql = script(&workspace, &format!("{REBUILD} --allow-data-loss")).to_lowercase();
        let first = ["\nalter ", "\ncreate "].iter().filter_map(|it| sql.find(it)).min().unwrap();
        assert_in_order(&sql[..first], &["s.m has different columns", "s.m has a value that"]);
        assert_in_order(&sql[..first], &["s.n has different columns", "s.n has a value that"]);
    }
}

#[test]
fn a_name_cannot_end_snowflakes_block() {
    let workspace = change("snowflake", r#"a, b, current_date as "$$ it's""#, "int", &[]);
    assert_in_order(
        &script(&workspace, "old new"),
        &["IMMEDIATE '\n", r#""$$ it''s""#, "END;\n';"],
    );
}

#[test]
fn duckdbs_shell_is_told_to_stop_where_one_transaction_cannot_do() {
    let project = Dbt::new("p").on("duckdb").model("s.m", &[], "select 1 as a, 2 as b");
    let project = project.model("s.n", &[], "select 1 as a, 2 as b").columns("m", "a");
    let project = project.columns("n", "a").with("n", "relation_name", "other.s.n".into());
    let project = project.with("n", "database", "other".into());
    let sql = script(&project.beside(&project), "new");
    assert!(sql.starts_with(".bail on\n") && !sql.contains("BEGIN"), "{sql}");
}

#[test]
fn snowflake_changes_a_clone_of_the_same_kind_and_swaps_it_in() {
    let sql =
        script(&change("snowflake", AS_TEXT, "date", &[("m.cluster_by", json!("b"))]), REBUILD);
    assert_in_order(
        &sql,
        &[
            "POLICY_REFERENCES",
            "is_transient = 'NO'",
            r#"CREATE TRANSIENT TABLE "DB"."S"."M__MIGRATING" CLONE "DB"."S"."M" COPY GRANTS;"#,
            "DROP CLUSTERING KEY",
            r#"SET "B__MIGRATING" = CAST("B" AS string)"#,
            "CLUSTER BY (b)",
            "RESUME RECLUSTER",
            "TABLE_CONSTRAINTS",
            "SWAP WITH",
        ],
    );
    let permanent = change("snowflake", AS_TEXT, "date", &[("m.transient", json!(false))]);
    assert!(!script(&permanent, REBUILD).to_lowercase().contains("transient"));
}

#[test]
fn a_preview_is_a_clone_that_the_engine_allows() {
    let preview = |adapter| {
        script(&change(adapter, "a, b, current_date as c", "int", &[]), "old new --preview trial")
    };
    assert_in_order(&preview("snowflake"), &["CREATE OR REPLACE TRANSIENT TABLE", "COPY GRANTS"]);
    assert_in_order(
        &preview("databricks"),
        &["DROP TABLE IF EXISTS `db`.`trial`.`m`", "CREATE TABLE `db`.`trial`.`m` SHALLOW CLONE"],
    );
}

#[test]
fn a_column_is_replaced_with_its_comment_unless_more_would_be_lost() {
    for (adapter, policies, comment) in [
        ("bigquery", "policy_tags", r"OPTIONS (description = 'It\'s\nb')"),
        ("databricks", "column_masks", r"COMMENT 'It\'s\nb'"),
        ("redshift", "svv_rls_relation", "IS 'It''s\nb'"),
    ] {
        let workspace = change(adapter, AS_TEXT, "date", &[]);
        let file = workspace.path("old/catalog.json");
        let mut catalog: Value = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
        catalog["nodes"]["model.p.m"]["columns"]["b"]["comment"] = "It's\nb".into();
        workspace.write("old/catalog.json", catalog.to_string());
        let sql = script(&workspace, &format!("{REBUILD} --allow-data-loss"));
        assert_in_order(&sql, &[policies, "would lose a key", comment, "UPDATE", "RENAME", "DROP"]);
        assert!(!sql.contains("DROP TABLE"), "{sql}");
    }
}

#[test]
fn a_copy_is_withheld_and_has_the_layout_of_the_config() {
    let hours = json!({"field": "a", "data_type": "timestamp", "granularity": "hour"});
    for (adapter, settings, parts) in [
        (
            "bigquery",
            vec![("m.partition_by", hours), ("m.cluster_by", json!(["b"]))],
            &["PARTITION BY TIMESTAMP_TRUNC(a, HOUR)\nCLUSTER BY b AS", "DROP TABLE"][..],
        ),
        (
            "redshift",
            vec![
                ("m.sort", json!("b")),
                ("m.dist", json!("a")),
                ("m.grants", json!({"select": ["group:bi", "x\"; y"]})),
            ],
            &[r#"DISTKEY ("a") COMPOUND SORTKEY ("b");"#, r#"TO GROUP "bi";"#, r#"TO "x""; y";"#],
        ),
        (
            "databricks",
            vec![("m.partition_by", json!(["b"]))],
            &["CREATE OR REPLACE TABLE `db`.`s`.`m`\nPARTITIONED BY (b) AS"],
        ),
    ] {
        let workspace = change(adapter, AS_TEXT, "timestamp", &settings);
        assert_eq!(
            steps(&workspace, REBUILD),
            ("recreate-table - withheld".into(), 1),
            "{adapter}"
        );
        assert!(workspace.run(&format!("migrate {REBUILD}")).out.contains("-- LOSES its "));
        let sql = script(&workspace, &format!("{REBUILD} --allow-data-loss"));
        assert_in_order(&sql, &[&["different columns than the catalog"], parts].concat());
    }
}

#[test]
fn a_key_that_the_later_side_gives_up_still_pins_its_column() {
    let [before, after] = sides("bigquery", "a", "int64", &[]);
    let workspace = before.with("m", "config.cluster_by", "b".into()).beside(&after);
    let found = steps(&workspace, "old new --policy strict --allow-data-loss");
    assert_eq!(found, ("drop-column b impossible".into(), 1));
}

#[test]
fn bigquery_alters_alike_columns_at_once() {
    let project = |items: &str| {
        let project = Dbt::new("p").on("bigquery").model("s.m", &[], &format!("select {items}"));
        project.columns("m", "a=int64 b=int64 c=int64 d=int64")
    };
    let later = project("cast(1 as numeric) a, cast(1 as numeric) b, 'x' as e, 'y' as f");
    let workspace = later.beside(&later);
    let arguments = "new --policy strict --allow-data-loss";
    assert_eq!(
        script(&workspace, arguments),
        "ALTER TABLE `db`.`s`.`m` ADD COLUMN `e` STRING,\n  ADD COLUMN `f` STRING;\n\
         ALTER TABLE `db`.`s`.`m` ALTER COLUMN `a` SET DATA TYPE numeric;\n\
         ALTER TABLE `db`.`s`.`m` ALTER COLUMN `b` SET DATA TYPE numeric;\n\
         ALTER TABLE `db`.`s`.`m` DROP COLUMN `c`,\n  DROP COLUMN `d`;"
    );
    let first = &workspace.json(&format!("migrate {arguments}"))["steps"][0];
    assert_eq!((text(&first["column"]), &first["statements"]), ("e", &json!([])));
}

#[test]
fn bigquery_waits_before_a_sixth_update() {
    let items = "a as z, cast(b as string) as b, current_date as c";
    let sql = script(&change("bigquery", items, "int64", &[]), REBUILD);
    let (before, after) = sql.split_once("INTERVAL 10 SECOND").unwrap();
    let updates = |sql: &str| sql.matches("\nALTER").count() + sql.matches("\nUPDATE").count();
    assert_eq!((updates(before), updates(after)), (5, 1));
}

#[test]
fn bigquery_only_widens() {
    for (from, to, state) in [
        ("int64", "numeric", "ready"),
        ("int64", "numeric(5)", "impossible"),
        ("numeric", "float64", "ready"),
        ("numeric", "bignumeric", "ready"),
        ("bignumeric", "float64", "impossible"),
        ("bignumeric(5,2)", "numeric(9,2)", "impossible"),
        ("string(9)", "string(5)", "impossible"),
    ] {
        let workspace = change("bigquery", &format!("a, cast(b as {to}) as b"), from, &[]);
        let found = steps(&workspace, "old new --policy strict --allow-data-loss").0;
        assert_eq!(found, format!("retype-column b {state}"), "{from} to {to}");
    }
}

#[test]
fn bigquery_does_not_rename_away_an_index() {
    let [before, after] = sides("bigquery", "a, b", "int64", &[]);
    let after = after.with("m", "relation_name", "db.s.n".into()).with("m", "alias", "n".into());
    assert_in_order(
        &script(&before.beside(&after), "old new"),
        &["SEARCH_INDEXES", "RENAME TO `n`"],
    );
}

#[test]
fn redshift_widens_before_its_transaction_and_leaves_a_late_binding_view() {
    let wider = "a, cast(b as varchar(20)) as b";
    let sql =
        script(&change("redshift", wider, "varchar(9)", &[("v.bind", json!(false))]), "old new");
    assert_in_order(&sql, &["TYPE varchar(20);", "BEGIN;", "'character varying(20)'", "COMMIT;"]);
    assert!(!sql.contains("VIEW"), "{sql}");
}

#[test]
fn a_view_on_redshift_comes_back_with_its_grants_or_stops_the_script() {
    let (wider, grants) = ("a, cast(b as varchar(20)) as b", json!({"select": ["role:bi"]}));
    let sql = script(&change("redshift", wider, "varchar(9)", &[("v.grants", grants)]), "old new");
    let grant = r#"GRANT SELECT ON "db"."s"."v" TO ROLE "bi";"#;
    let drop = r#"DROP VIEW IF EXISTS "db"."s"."v";"#;
    assert_in_order(
        &sql,
        &["BEGIN;", "svv_relation_privileges", drop, "UPDATE", "CREATE VIEW", grant],
    );
    assert!(!sql.contains("ALTER COLUMN"), "{sql}");
}

#[test]
fn a_view_on_postgres_gets_its_earlier_query_if_the_later_is_for_another_schema() {
    let [before, after] = sides("postgres", "a, cast(b as bigint) as b", "int", &[]);
    let after = after.with("m", "relation_name", "db.ci.m".into()).with("m", "schema", "ci".into());
    let after = after.with("v", "compiled_code", "select a from db.ci.m".into());
    let sql = script(&before.beside(&after), "old new");
    assert_in_order(&sql, &["aclexplode", "DROP VIEW", "TYPE bigint", "from db.s.m", "EXECUTE"]);
}

#[test]
fn a_step_is_withheld_if_a_view_on_it_could_not_come_back() {
    let header = [("v.sql_header", json!("set role analyst;"))];
    let workspace = change("postgres", "a, cast(b as bigint) as b", "int", &header);
    assert_eq!(steps(&workspace, "old new"), ("retype-column b withheld".into(), 1));
    let answer = workspace.json("migrate old new --allow-data-loss");
    assert_eq!(answer["steps"][0]["action"], "drop-view");
    assert!(text(&answer["steps"][1]["also_loses"][0]).starts_with("the view `v`"));
}

#[test]
fn the_view_of_versions_is_replaced_with_its_grants() {
    for (adapter, part) in [
        ("snowflake", "COPY GRANTS AS"),
        ("databricks", "ALTER VIEW `db`.`s`.`m_current` AS"),
        ("postgres", "aclexplode"),
        ("redshift", "svv_relation_privileges"),
    ] {
        let workspace = change(adapter, "a, cast(b as timestamp) as b", "date", &[]);
        assert_in_order(&script(&workspace, "old new --append-only"), &[part]);
    }
    let [before, after] = sides("duckdb", AS_TEXT, "int", &[]);
    let workspace = before.beside(&after.and("m_current", "select 1 as x"));
    assert!(steps(&workspace, "old new --append-only").0.ends_with("create-view - impossible"));
}

#[test]
fn a_catalogs_type_and_a_configs_key_add_nothing_to_a_statement() {
    let copy = format!("{REBUILD} --allow-data-loss");
    let [before, after] = sides("duckdb", AS_TEXT, "date", &[]);
    let workspace = before.columns("m", "a=date b=date);drop").beside(&after);
    assert_eq!(steps(&workspace, "old new"), ("retype-column b impossible".into(), 1));
    for (adapter, key) in [("redshift", "m.sort"), ("bigquery", "m.cluster_by")] {
        let [before, after] = sides(adapter, AS_TEXT, "date", &[(key, json!("b"))]);
        let workspace = before.columns("m", "a=date(1);drop b=date").beside(&after);
        assert_eq!(steps(&workspace, &copy), ("recreate-table - impossible".into(), 1));
    }
    let workspace =
        change("bigquery", AS_TEXT, "date", &[("m.cluster_by", json!("b; drop table t"))]);
    assert_eq!(steps(&workspace, &copy), ("recreate-table - impossible".into(), 1));
}

#[test]
fn bigquery_gets_the_partition_filter_that_a_table_requires() {
    let settings = |cluster: &[&str]| {
        let (partition, required) = (json!({"field": "a"}), true.into());
        [
            ("m.partition_by", partition),
            ("m.require_partition_filter", required),
            ("m.cluster_by", cluster.into()),
        ]
    };
    let all = "WHERE `a` IS NULL OR `a` IS NOT NULL;";
    let replaced = script(&change("bigquery", AS_TEXT, "date", &settings(&[])), REBUILD);
    assert_in_order(&replaced, &["UPDATE", all]);
    let copied = change("bigquery", AS_TEXT, "date", &settings(&["b"]));
    let copied = script(&copied, &format!("{REBUILD} --allow-data-loss"));
    assert_in_order(&copied, &[all, "RENAME TO `m__replaced`", "RENAME TO `m`", "DROP TABLE"]);
}

#[test]
fn postgres_stops_before_a_column_loses_its_collation() {
    let workspace = change("postgres", "a, cast(b as varchar(50)) as b", "varchar(20)", &[]);
    assert_in_order(
        &script(&workspace, "old new"),
        &["would lose the collation of b", "ALTER COLUMN"],
    );
}
