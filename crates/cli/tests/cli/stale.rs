//! What is unused, what only looks so, and what is unknown.

use serde_json::{Value, json};

use crate::logs::*;
use crate::workspace::{Dbt, Workspace};

const ONE_DAY: &str = "stale --days 1";

fn after(project: &Dbt, sql: &str) -> Workspace {
    let workspace = Workspace::of(project);
    workspace.log(&[job("1", NOON, sql)]);
    workspace
}

/// Models and then columns, in order. An unknown one has its cause after a question mark.
fn findings(workspace: &Workspace, command: &str) -> String {
    let report = workspace.json(command);
    let all =
        ["models", "columns"].into_iter().flat_map(|list| report[list].as_array().unwrap().clone());
    let finding = |it: Value| {
        name(&it) + &it["cause"].as_str().map(|cause| format!("?{cause}")).unwrap_or_default()
    };
    all.map(finding).collect::<Vec<_>>().join(" ")
}

/// A project whose one model is this SQL over `feed (p, q, r)`.
fn one_model(sql: &str) -> Dbt {
    Dbt::new("shop").source("raw.feed").columns("feed", "p q r").model(
        "s.m",
        &["feed"],
        &sql.replace("feed", "db.raw.feed"),
    )
}

fn with_fields(mut project: Dbt, model: &str, fields: Value) -> Dbt {
    let node = project.nodes[&format!("model.shop.{model}")].as_object_mut().unwrap();
    node.extend(fields.as_object().unwrap().clone());
    project
}

fn with_node(mut project: Dbt, id: &str, parent: &str, sql: &str) -> Dbt {
    let name = id.rsplit('.').next().unwrap();
    project.nodes.insert(id.into(), json!({"name": name, "compiled_code": sql, "depends_on": {"nodes": [format!("model.shop.{parent}")]}}));
    project
}

#[test]
fn a_chain_that_feeds_only_unused_columns_is_listed_from_its_end() {
    let workspace = after(&shop(), "select x from s.report");
    assert_eq!(findings(&workspace, ONE_DAY), "report.y orders.b orders.c feed.q feed.r");
    assert_eq!(findings(&workspace, "stale --days 1 -m orders"), "orders.b orders.c");
    let workspace = after(&shop(), "select a, b, c from s.orders");
    assert_eq!(findings(&workspace, ONE_DAY), "report report.x report.y");
}

#[test]
fn a_live_model_keeps_what_decides_its_rows() {
    let cases = [
        ("select p as a, q as b from feed where r > 0", "m.b feed.q"),
        ("select case when q > 0 then p end as a, r as b from feed", "m.b feed.r"),
        ("select distinct p as a, q as b from feed", "feed.r"),
        ("select max(p) as a, q as b, max(r) as c from feed group by q", "m.c feed.r"),
        ("select p as a from (select * from feed union all select * from feed) u", ""),
    ];
    for (sql, expected) in cases {
        assert_eq!(
            findings(&after(&one_model(sql), "select a from s.m"), ONE_DAY),
            expected,
            "{sql}"
        );
    }
    let counted =
        after(&one_model("select p as a from feed where q > 0"), "select count(*) from s.m");
    assert_eq!(findings(&counted, ONE_DAY), "m.a feed.p feed.r");
    assert!(counted.succeed(ONE_DAY).out.contains("keep one of its columns"));
}

#[test]
fn a_live_model_keeps_its_keys_and_the_keep_list_keeps_anything() {
    let project = || one_model("select p as a, q as b, r as date from feed");
    let settings = [
        json!({"config": {"unique_key": ["a", "B"]}}),
        json!({"config": {"partition_by": {"field": "b", "data_type": "date"}}}),
        json!({"config": {"cluster_by": "abs(b)"}}),
        json!({"columns": {"b": {"meta": {"lineage": {"keep": true}}}, "date": {"meta": {"keep": false}}}}),
    ];
    for fields in settings {
        let workspace = after(&with_fields(project(), "m", fields.clone()), "select a from s.m");
        assert_eq!(findings(&workspace, ONE_DAY), "m.date feed.r", "{fields}");
    }
    let kept = with_fields(project(), "m", json!({"config": {"meta": {"lineage_keep": "audit"}}}));
    assert_eq!(findings(&after(&kept, "select p from raw.feed"), ONE_DAY), "");

    let workspace = after(&project(), "select a from s.m");
    workspace.write("lineage.toml", "keep = ['m.d*', 'typo']").ask_as_of("2026-03-01");
    assert_eq!(findings(&workspace, ONE_DAY), "m.b feed.q");
    assert_eq!(findings(&workspace, "stale --days 1 --keep raw.feed"), "m.b");
    assert!(workspace.succeed(ONE_DAY).out.contains("`typo` in the keep-list matches nothing"));
}

#[test]
fn a_struct_is_live_if_any_field_is() {
    let workspace = Workspace::new();
    workspace.write(
        "p/t.sql",
        "create table db.s.t (id int64, home struct<city string, zip string>, old struct<k int64>);
        create table db.s.m as select id, home from db.s.t",
    );
    workspace.succeed("ingest p --dialect bigquery");
    workspace.log(&[
        job("1", NOON, "select id, home.city from s.m"),
        read("1", NOON, "db.s.m", &["id", "home", "home.city"]),
    ]);
    assert_eq!(findings(&workspace, ONE_DAY), "m.home.zip t.home.zip t.old");
    workspace.log(&[read("2", NOON, "db.s.m", &["home", "home.city"])]);
    assert_eq!(
        findings(&workspace, ONE_DAY),
        "t.old m.home.zip?unknown-columns t.home.zip?unknown-columns"
    );
    workspace.log(&[job("3", NOON, "select coalesce(home, ('a', 'b')).city from s.m")]);
    assert_eq!(findings(&workspace, ONE_DAY), "t.old");
}

#[test]
fn an_opaque_descendant_or_an_exposure_makes_its_parents_unknown_only_while_in_use() {
    let opaque =
        with_fields(shop().columns("report", "x y"), "report", json!({"language": "python"}));
    let unknown = "orders.b?unknown-descendant orders.c?unknown-descendant feed.q?unknown-descendant feed.r?unknown-descendant";
    assert_eq!(
        findings(&after(&opaque, "select x, y, a from s.report, s.orders"), ONE_DAY),
        unknown
    );
    assert_eq!(
        findings(&after(&opaque, "select a, b from s.orders"), ONE_DAY),
        "report report.x report.y orders.c feed.r"
    );

    let exposed =
        after(&with_node(shop(), "exposure.shop.board", "report", ""), "select a from s.orders");
    assert!(
        findings(&exposed, ONE_DAY)
            .starts_with("report?unknown-descendant orders.c feed.r report.x?")
    );
    assert!(exposed.succeed(ONE_DAY).out.contains("The exposure `board` depends on it"));
}

#[test]
fn a_read_whose_columns_are_not_known_makes_the_table_unknown() {
    let orders = |name| [job("1", NOON, "select x, y from s.report"), name];
    let truncated =
        |sql| with(job("2", NOON, sql), "jobConfig.queryConfig.queryTruncated", true.into());
    let listed = json!([resource("db.s.orders")]);
    let entries = [
        with(read("2", NOON, "db.s.orders", &["a"]), "fieldsTruncated", true.into()),
        read("", NOON, "db.s.orders", &[]),
        truncated("select a from s.orders where"),
        truncated("select a from `db.s.ord"),
        job("2", NOON, "select a, from s.orders where not parsed at all"),
        job("2", NOON, "execute immediate format('select %s from s.orders', 'c')"),
        with(
            job("2", NOON, "select k from other.some_view"),
            "jobStats.queryStats.referencedTables",
            listed.clone(),
        ),
    ];
    for entry in entries {
        let found = findings(Workspace::of(&shop()).log(&orders(entry.clone())), ONE_DAY);
        assert_eq!(found, "orders.c?unknown-columns feed.r?unknown-columns", "{entry}");
    }
    let cut_early = Workspace::of(&shop());
    assert_eq!(
        findings(cut_early.log(&orders(truncated("select c, d"))), ONE_DAY),
        "orders.c?truncated-query feed.r?truncated-query"
    );
    let own_view = with(
        job("2", NOON, "select x from s.report"),
        "jobStats.queryStats.referencedTables",
        listed,
    );
    let project = with_fields(shop(), "report", json!({"config": {"materialized": "view"}}));
    assert_eq!(
        findings(Workspace::of(&project).log(&orders(own_view)), ONE_DAY),
        "orders.c feed.r"
    );
}

#[test]
fn a_column_that_a_consumer_names_to_no_effect_is_live() {
    let workspace = Workspace::of(&shop());
    workspace.log(&[
        job("1", NOON, "select a from (select a, b, c from s.orders)"),
        read("1", NOON, "db.s.orders", &["a"]),
    ]);
    assert_eq!(findings(&workspace, ONE_DAY), "report report.x report.y");
}

#[test]
fn nothing_is_unused_without_logs_for_every_day_of_its_database() {
    let workspace = after(&shop(), "select x, y from s.report");
    assert_eq!(findings(&workspace, "stale --days 2 -m orders"), "orders.c?short-logs");
    workspace.log(&[job("2", "2026-03-03T01:00:00Z", "select 1")]);
    assert_eq!(findings(&workspace, "stale --days 3 -m orders"), "orders.c?missing-days");
    // Another warehouse's logs do not fill the gap.
    workspace
        .log(&[json!({"time": "2026-03-02", "user": "ann", "sql": "select k from elsewhere.s.t"})]);
    assert_eq!(findings(&workspace, "stale --days 3 -m orders"), "orders.c?missing-days");
    workspace.log(&[job("3", "2026-03-02T01:00:00Z", "select 1")]);
    assert_eq!(findings(&workspace, "stale --days 3 -m orders"), "orders.c?missing-days");
    assert!(
        findings(&workspace, "stale --days 2 -m orders").starts_with("orders?uncovered-database")
    );
    let times = ["2026-03-02T02:00:00Z", "2026-03-03T02:00:00Z"];
    workspace.log(&times.map(|time| job(time, time, "select x from s.report")));
    assert_eq!(findings(&workspace, "stale --days 3 -m orders"), "orders.c");
    assert!(Workspace::of(&shop()).refuse("stale").contains("no audit logs"));
}

#[test]
fn a_build_in_a_schema_of_its_own_is_not_judged_by_productions_logs() {
    let workspace = after(&shop(), "select x from production.report");
    let found = findings(&workspace, ONE_DAY);
    assert!(found.starts_with("report?other-schema orders?other-schema"), "{found}");
}

#[test]
fn a_column_named_in_a_branch_that_was_not_compiled_is_unknown() {
    let template = "select p as a from {{ source('raw', 'feed') }} {% if is_incremental() %} where q > 0 {% endif %}";
    let project =
        with_fields(one_model("select p as a from feed"), "m", json!({"raw_code": template}));
    assert_eq!(
        findings(&after(&project, "select a from s.m"), ONE_DAY),
        "feed.r feed.q?uncompiled-branch"
    );
}

#[test]
fn a_column_that_is_newer_than_the_window_is_unknown() {
    let workspace = after(&one_model("select p as a from feed"), "select a from s.m");
    one_model("select p as a, q as b from feed").write(&workspace, "target");
    workspace.succeed("ingest target");
    assert_eq!(
        findings(&workspace, ONE_DAY),
        "feed.r m.b?newer-than-window feed.q?newer-than-window"
    );
    // By then, both snapshots are older than the window.
    workspace.log(&[job("2", "2100-01-01T12:00:00Z", "select a from s.m")]);
    assert_eq!(findings(&workspace, ONE_DAY), "m.b feed.q feed.r");
}

#[test]
fn a_finding_has_its_evidence_and_what_to_remove_with_it() {
    let project = shop().model(
        "s.top",
        &["orders"],
        "with o as (select a, c from db.s.orders) select a from o",
    );
    let project = with_node(
        project,
        "test.shop.c_is_set",
        "orders",
        "select 1 from db.s.orders where c is null",
    );
    let workspace = after(
        &with_fields(project, "orders", json!({"meta": {"owner": "sales"}})),
        "select c from s.orders",
    );
    let tomorrow = "2026-03-02T12:00:00Z";
    let by_bot = entry(
        tomorrow,
        "scanner@bots",
        &resource("db.s.orders"),
        json!({"tableDataRead": {"fields": ["c"]}}),
    );
    workspace.log(&[job("2", tomorrow, "select x, y, a from s.report, s.top"), by_bot]);
    assert_eq!(findings(&workspace, ONE_DAY), "");

    let report = workspace.json("stale --days 1 --ignore-user *@bots");
    let (column, source) = (&report["columns"][0], &report["columns"][1]);
    assert_eq!([&column["column"], &column["owner"], &column["last_read"]], ["c", "sales", NOON]);
    assert_eq!(column["tests"], json!(["test.shop.c_is_set"]));
    assert_eq!(column["dead_references"], json!([{"id": "model.shop.top", "expression": "c"}]));
    assert_eq!(source["feeds"], json!([{"id": "model.shop.orders", "column": "c"}]));
    assert!(
        [column, source].iter().all(|it| it["reason"].as_str().unwrap().contains("scanner@bots"))
    );
}

#[test]
fn models_are_ranked_by_size_but_never_before_what_reads_them() {
    let project = shop().model("s.big", &["feed"], "select p from db.raw.feed").columns("big", "p");
    let workspace = Workspace::new();
    project.columns("orders", "a b c").columns("report", "x y").write(&workspace, "target");
    let mut catalog: Value =
        serde_json::from_slice(&std::fs::read(workspace.path("target/catalog.json")).unwrap())
            .unwrap();
    for (model, size) in [("big", 2e9), ("orders", 3e9), ("report", 1e3)] {
        catalog["nodes"][format!("model.shop.{model}")]["stats"] =
            json!({"num_bytes": {"value": size}});
    }
    workspace.write("target/catalog.json", catalog.to_string()).succeed("ingest target");
    workspace.log(&[job("1", NOON, "select * from raw.feed")]);
    assert!(findings(&workspace, ONE_DAY).starts_with("report orders big report.x"));
    assert!(workspace.succeed(ONE_DAY).out.starts_with("3 models are unused, storing 5.0 GB."));
    assert_eq!(
        workspace.json(ONE_DAY)["star_only"]
            .as_array()
            .unwrap()
            .iter()
            .map(name)
            .collect::<Vec<_>>(),
        ["feed.p", "feed.q", "feed.r"]
    );
}

#[test]
fn why_gives_the_path_from_a_consumer() {
    let why = &after(&shop(), "select y from s.report")
        .json("stale --days 1 --why -m raw.feed -c q")["why"][0];
    assert_eq!(
        why["path"].as_array().unwrap().iter().map(name).collect::<Vec<_>>(),
        ["report.y", "orders.b", "feed.q"]
    );
    assert_eq!(
        [&why["state"], &why["read"]["user"], &why["path"][2]["expression"]],
        ["used", "ann", "q"]
    );
}

#[test]
fn since_lists_what_is_newly_unused_and_can_fail_on_it() {
    let workspace = Workspace::of(&shop());
    let log = |ago, sql| {
        let time = format!("{}T12:00:00Z", crate::evidence::date(ago));
        workspace.write("log.jsonl", lines(&[job(&time, &time, sql)])).succeed("ingest log.jsonl");
    };
    log(1, "select x, y from s.report");
    assert_eq!(workspace.run("stale --days 1 --fail-on-new").code, 1);
    workspace.succeed("ingest target");
    workspace.succeed("stale --days 1 --fail-on-new");
    log(0, "select x from s.report");
    assert_eq!(findings(&workspace, "stale --days 1 --since 2"), "report.y orders.b feed.q");
    assert_eq!(workspace.run("stale --days 1 --since 2 --fail-on-new").code, 1);
    workspace.succeed("stale --days 1 --since 4 --fail-on-new");
}

#[test]
fn a_view_is_unknown_if_its_table_is_read_by_a_route_that_is_not_logged() {
    let project = with_fields(shop(), "report", json!({"config": {"materialized": "view"}}));
    let of_report = |entries: &[Value]| {
        findings(Workspace::of(&project).log(entries), "stale --days 1 -m report")
    };
    let (entry, doubtful) = (
        read("1", NOON, "db.s.orders", &["a"]),
        "report?unknown-columns report.y report.x?unknown-columns",
    );
    assert_eq!(
        of_report(&[entry.clone(), job("1", NOON, "select a from s.orders")]),
        "report report.x report.y"
    );
    assert_eq!(of_report(&[entry]), doubtful);

    let object = |name| json!([{"objectName": name, "columns": [{"columnName": "A"}]}]);
    let access = |direct| {
        json!({"query_id": "1", "query_start_time": NOON,
        "direct_objects_accessed": object(direct), "base_objects_accessed": object("DB.S.ORDERS")})
    };
    assert_eq!(of_report(&[access("DB.S.ORDERS")]), "report report.x report.y");
    assert_eq!(of_report(&[access("DB.OTHER.VIEW")]), doubtful);
}

#[test]
fn what_a_consumer_needs_without_reading_it_is_never_unused() {
    let cases = [
        "create model d.m options (k = 1) as select c from s.orders",
        "create search index i on s.orders (c)",
        "create table function d.f() as select c from s.orders",
        "select c from `db.s.orders$20260301`",
        "select c from identifier(@name)",
        "insert into s.orders values (1, 2, 3)",
        "update s.orders set c = 1 where true",
        "select 1 from (select * from s.orders order by 3 limit 1)",
    ];
    for sql in cases {
        let workspace = after(&shop(), "select x from s.report");
        let found =
            findings(workspace.log(&[job("2", NOON, sql)]), "stale --days 1 -m orders -c c");
        assert_ne!(found, "orders.c", "{sql}");
    }
}

#[test]
fn a_build_that_reads_beyond_its_sql_or_a_job_that_is_hidden_leaves_doubt() {
    let workspace = after(&shop(), "select x from s.report");
    let hook = r#"/* {"app": "dbt", "node_id": "model.shop.orders"} */ select y from s.report"#;
    assert_eq!(
        findings(workspace.log(&[job("2", NOON, hook)]), "stale --days 1 -m report"),
        "report.y?read-in-build"
    );
    workspace.log(&[json!({"statement_id": "1", "start_time": NOON, "executed_by": "spy", "statement_text": "<REDACTED>"})]);
    assert_eq!(findings(&workspace, "stale --days 1 -m orders -c c"), "orders.c?hidden-job");
    assert_eq!(findings(&workspace, "stale --days 1 -m orders -c c --ignore-user spy"), "orders.c");
}

#[test]
fn a_field_of_a_struct_that_was_unused_is_not_new() {
    let workspace = Workspace::new();
    workspace
        .write("sql/t.sql", "create table db.s.t (id int64, home struct<city string, zip string>)");
    workspace.succeed("ingest sql --dialect bigquery");
    workspace.log(&[job("1", NOON, "select id from s.t")]);
    workspace.log(&[job("2", NOON, "select home.city from s.t")]);
    assert_eq!(findings(&workspace, ONE_DAY), "t.home.zip");
    workspace.succeed("stale --days 1 --fail-on-new");
}

#[test]
fn a_snapshot_in_use_keeps_its_keys() {
    let mut project =
        shop().model("s.history", &["orders"], "select a, b, c, 1 as d from db.s.orders");
    let mut node = project.nodes.remove("model.shop.history").unwrap();
    (node["unique_id"], node["resource_type"]) =
        ("snapshot.shop.history".into(), "snapshot".into());
    node["config"] = json!({"materialized": "snapshot", "strategy": "timestamp", "unique_key": "b", "updated_at": "c"});
    project.nodes.insert("snapshot.shop.history".into(), node);
    assert_eq!(
        findings(&after(&project, "select a from s.history"), "stale --days 1 -m history"),
        "history.d"
    );
}

#[test]
fn a_metric_keeps_the_columns_of_its_semantic_model() {
    let workspace = Workspace::new();
    shop().write(&workspace, "target");
    let mut manifest: Value =
        serde_json::from_slice(&std::fs::read(workspace.path("target/manifest.json")).unwrap())
            .unwrap();
    manifest["semantic_models"] = json!({"semantic_model.shop.sales": {
        "name": "sales", "depends_on": {"nodes": ["model.shop.orders"]},
        "node_relation": {"alias": "orders", "schema_name": "s", "database": "db", "relation_name": "db.s.orders"},
        "measures": [{"name": "total", "agg": "sum", "expr": "c"}],
    }});
    manifest["metrics"] = json!({"metric.shop.total": {
        "name": "total", "type": "simple", "depends_on": {"nodes": ["semantic_model.shop.sales"]},
        "type_params": {"measure": {"name": "total"}, "input_measures": [{"name": "total"}]},
    }});
    workspace.write("target/manifest.json", manifest.to_string()).succeed("ingest target");
    workspace.log(&[job("1", NOON, "select a from s.orders")]);
    assert_eq!(findings(&workspace, "stale --days 1 -m orders"), "orders.b");
}
