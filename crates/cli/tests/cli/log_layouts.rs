//! Each warehouse's own export.

use serde_json::{Value, json};

use crate::logs::*;
use crate::workspace::Workspace;

fn after(records: &[Value]) -> Workspace {
    let workspace = Workspace::of(&shop());
    workspace.log(records);
    workspace
}

#[test]
fn bigquery_has_three_envelopes_a_legacy_format_and_a_jobs_view_for_one_job() {
    let sql = "select a from s.orders where b = 'secret'";
    let entries = [
        job("1", NOON, sql),
        read("1", NOON, "db.s.orders$20260301", &["a", "B", "_PARTITIONDATE"]),
    ];
    let rewrapped = |wrap: fn(&Value, &Value) -> Value| {
        entries
            .iter()
            .map(|it| wrap(&it["protoPayload"]["resourceName"], &it["protoPayload"]["metadata"]))
            .collect()
    };
    let table = json!({"projectId": "db", "datasetId": "s", "tableId": "orders"});
    let legacy = json!({"jobName": {"projectId": "db", "jobId": "1"}, "jobStatus": {"error": {}},
        "jobConfiguration": {"query": {"query": sql}}, "jobStatistics": {"referencedTables": [table]}});
    let exports: [Vec<Value>; 5] = [
        entries.to_vec(),
        rewrapped(|name, event| {
            json!({"timestamp": NOON, "split": null, "protopayload_auditlog": {
            "resourceName": name, "authenticationInfo": {"principalEmail": "ann"}, "metadataJson": event.to_string()}})
        }),
        rewrapped(|name, event| {
            json!({"timestamp": "2026-03-01 12:00:00 UTC", "proto_payload": {"audit_log": {
            "resource_name": name, "authentication_info": {"principal_email": "ann"}, "metadata": event}}})
        }),
        vec![
            json!({"timestamp": NOON, "protoPayload": {"authenticationInfo": {"principalEmail": "ann"},
            "serviceData": {"jobCompletedEvent": {"job": legacy}}}}),
        ],
        vec![
            json!({"creation_time": NOON, "project_id": "db", "job_id": "1", "user_email": "ann", "query": sql,
            "error_result": null, "referenced_tables": [{"project_id": "db", "dataset_id": "s", "table_id": "orders"}]}),
        ],
    ];
    let together = Workspace::of(&shop());
    for export in exports {
        let alone = after(&export);
        assert_eq!(
            [alone.reads(), alone.counts("users")],
            ["orders.a=1 orders.b=1"; 2],
            "{export:?}"
        );
        together.log(&export);
    }
    assert_eq!(together.reads(), "orders.a=1 orders.b=1");
}

#[test]
fn columns_that_the_log_names_win_and_the_sql_speaks_for_the_rest() {
    let view = with(
        job("v", NOON, "select x from s.report"),
        "jobStats.queryStats",
        json!({
        "referencedViews": [resource("db.s.report")], "referencedTables": [resource("db.s.orders")]}),
    );
    let workspace = after(&[
        job("pruned", NOON, "select a from (select a, b from s.orders)"),
        read("pruned", NOON, "db.s.orders", &["a"]),
        job("cached", NOON, "select c from s.orders"),
        view,
        read("v", NOON, "db.s.orders", &["a"]),
        with(
            job("failed", NOON, "select y from s.report"),
            "jobStatus.errorResult",
            json!({"code": 3, "message": "Unrecognized name: y at [1:8]"}),
        ),
        read("results", NOON, "db._abc.anon123", &["y"]),
        read("", NOON, "db.raw.feed", &["p", "dropped"]),
    ]);
    assert_eq!(workspace.reads(), "orders.a=2 orders.c=1 report.x=1 feed.p=1 feed.dropped=1");
    assert_eq!(
        [workspace.counts("mentions"), workspace.counts("unknown_reads")],
        ["orders.b=1", ""]
    );
}

#[test]
fn stars_previews_and_copies_are_kept_apart_from_named_reads() {
    let copy = with(
        job("copy", NOON, ""),
        "jobConfig.extractConfig.sourceTable",
        resource("db.s.report").into(),
    );
    let workspace = after(&[
        job("1", NOON, "select * from s.orders where a > 0"),
        read("1", NOON, "db.s.orders", &["a", "b", "c"]),
        with(read("", NOON, "db.raw.feed", &["p"]), "reason", "TABLEDATA_LIST_REQUEST".into()),
        copy,
    ]);
    assert_eq!(
        workspace.counts("star_reads"),
        "orders.b=1 orders.c=1 report.x=1 report.y=1 feed.p=1"
    );
    assert!(workspace.reads().starts_with("orders.a=1 orders.b=1"));
}

#[test]
fn a_split_entry_is_joined_and_one_with_a_piece_missing_is_truncated() {
    let piece = |index: u32, fields: &[&str]| {
        let mut entry = read(if index == 0 { "1" } else { "" }, NOON, "db.s.orders", fields);
        entry["split"] = json!({"uid": "u", "index": index, "totalSplits": 2});
        entry
    };
    let pieces = [piece(1, &["", "ne", "c"]), piece(0, &["a", "go"])];
    assert_eq!(after(&pieces).reads(), "orders.a=1 orders.c=1 orders.gone=1");
    let cut = after(&pieces[1..]);
    assert_eq!([cut.reads(), cut.counts("unknown_reads")], ["orders.a=1", "orders.b=1 orders.c=1"]);
}

#[test]
fn snowflake_joins_access_history_with_query_history() {
    let object = |name: &str, column: &str| {
        json!([{"objectDomain": "Table", "objectName": name, "columns": [{"columnName": column}]}])
            .to_string()
    };
    let access = |id, direct, base| {
        json!({"QUERY_ID": id, "QUERY_START_TIME": NOON, "USER_NAME": "ANN",
        "DIRECT_OBJECTS_ACCESSED": direct, "BASE_OBJECTS_ACCESSED": base})
    };
    let query = |id, sql, status| {
        json!({"QUERY_ID": id, "START_TIME": NOON, "USER_NAME": "ANN", "QUERY_TEXT": sql,
        "DATABASE_NAME": "DB", "SCHEMA_NAME": "S", "EXECUTION_STATUS": status})
    };
    let workspace = after(&[
        access("1", object("DB.S.REPORT", "X"), object("DB.S.ORDERS", "A")),
        access("2", object("DB.S.ORDERS", "B"), object("DB.S.ORDERS", "B")),
        access("5", object("DB.RAW.FEED", "TRUNCATED"), "TRUNCATED".into()),
    ]);
    workspace.log(&[
        query("1", "select x from report", "SUCCESS"),
        query(
            "2",
            r#"select b from orders /* {"app": "dbt", "node_id": "test.shop.t"} */"#,
            "SUCCESS",
        ),
        query("3", "select c from orders", "SUCCESS"),
        query("4", "select y from report", "FAIL"),
    ]);
    assert_eq!(workspace.reads(), "orders.a=1 orders.c=1 report.x=1");
    assert_eq!(workspace.counts("unknown_reads"), "feed.p=1 feed.q=1 feed.r=1");
}

#[test]
fn snowflake_csv_may_have_escapes_and_no_quotes() {
    let csv = "QUERY_ID,START_TIME,USER_NAME,QUERY_TEXT,QUERY_TAG\n\
               1,2026-03-01 04:00:00.000 -0800,ANN,select a\\, \"b\" -- c\\\nfrom db.s.orders,\\N\n";
    let workspace = Workspace::of(&shop());
    workspace.write("q.csv", csv).succeed("ingest q.csv");
    assert_eq!(workspace.reads(), "orders.a=1 orders.b=1");
}

#[test]
fn databricks_lineage_is_completed_by_query_history() {
    let lineage = |id: &str, table: &str, column: &str| {
        json!({"event_time": NOON, "statement_id": id, "event_id": "e",
        "created_by": "ann", "source_table_full_name": table, "source_column_name": column,
        "entity_type": "DASHBOARD_V3", "entity_id": "d1"})
    };
    let workspace = after(&[lineage("1", "db.s.orders", "a"), lineage("", "db.s.report", "x")]);
    assert_eq!(workspace.counts("unknown_reads"), "orders.b=1 orders.c=1 report.y=1");
    workspace.log(&[json!({"statement_id": "1", "start_time": NOON, "executed_by": "ann",
        "statement_text": "select a from db.s.orders where b > 0", "execution_status": "FINISHED"})]);
    assert_eq!(workspace.reads(), "orders.a=1 orders.b=1 report.x=1");
    assert_eq!(workspace.counts("unknown_reads"), "report.y=1");
    let document = &workspace.json("usage")["documents"][0];
    assert_eq!((&document["document"], &document["reads"]), (&json!("d1"), &json!(2)));
}

#[test]
fn redshift_text_that_is_cut_is_unknown_until_its_pieces_come() {
    let sql = format!(
        "select a -- note\\nfrom s.orders where b in ({}) and c > 0",
        "1, ".repeat(2000) + "1"
    );
    let history = |id: u32, text: &str| {
        json!({"query_id": id, "user_id": 100, "username": "ann  ", "database_name": "db   ",
        "start_time": NOON, "status": "success  ", "query_text": format!("{text:4000}")})
    };
    let workspace = after(&[history(1, &sql[..4000]), history(2, "select x from report")]);
    assert_eq!(workspace.counts("unknown_reads"), "orders.a=1 orders.b=1 orders.c=1");
    let piece = |number: u32, text: &str| json!({"query_id": 1, "user_id": 100, "start_time": NOON, "sequence": number, "text": text});
    workspace.log(&[piece(1, &sql[4000..]), piece(0, &sql[..4000])]);
    assert_eq!(workspace.reads(), "orders.a=1 orders.b=1 orders.c=1 report.x=1");
    assert_eq!(workspace.counts("unknown_reads"), "");
    assert_eq!(
        workspace.json("usage")["users"],
        json!([{"user": "ann", "reads": 2, "reads_with_downstream": null, "last_read": "2026-03-01T12:00:00Z", "last_read_with_downstream": null}])
    );
}

#[test]
fn postgres_counts_each_statement_that_ran_once() {
    let line = |number: u32, severity: &str, message: &str, failed: &str| {
        format!(
            "2026-03-01 13:00:00.1 CET,ann,db,1,,s1,{number},SELECT,,3/1,0,{severity},00000,\"{message}\",,,,,,\"{failed}\",,,psql\n"
        )
    };
    let log = [
        line(1, "LOG", "statement: select a\nfrom s.orders", ""),
        line(2, "LOG", "duration: 0.1 ms  bind q: select b from s.orders where a = $1", ""),
        line(3, "LOG", "duration: 0.1 ms  execute q: select b from s.orders where a = $1", ""),
        line(4, "LOG", "statement: select c / 0 from s.orders", ""),
        line(5, "ERROR", "division by zero", "select c / 0 from s.orders"),
    ];
    let workspace = Workspace::of(&shop());
    workspace.write("postgresql.log", log.concat()).succeed("ingest postgresql.log");
    assert_eq!(workspace.reads(), "orders.a=2 orders.b=1");
    assert_eq!(workspace.json("usage")["total"]["last_read"], NOON);
}

#[test]
fn trino_events_name_their_columns() {
    let tables =
        json!([{"catalog": "db", "schema": "s", "table": "orders", "columns": [{"column": "a"}]}]);
    let workspace = after(&[
        json!({"createTime": NOON, "context": {"user": "ann", "catalog": "db", "schema": "s"},
        "metadata": {"queryId": "1", "query": "select x from report", "queryState": "FINISHED", "tables": tables}}),
    ]);
    assert_eq!(workspace.reads(), "orders.a=1 report.x=1");
}

#[test]
fn each_tool_is_told_by_its_mark() {
    let sql = "select a from s.orders";
    let labelled = |labels| with(job("1", NOON, sql), "jobConfig.labels", labels);
    let commented = |text: String| job("1", NOON, &text);
    let mut sheet = job("1", NOON, sql);
    sheet["protoPayload"]["metadata"]["firstPartyAppMetadata"] =
        json!({"sheetsMetadata": {"docId": "doc"}});
    let cases = [
        (commented(format!("-- Looker Query Context '{{\"user_id\":6}}'\n{sql}")), "looker", ""),
        (labelled(json!({"looker-context-user_id": "6"})), "looker", ""),
        (
            labelled(json!({"requestor": "looker_studio", "looker_studio_report_id": "r"})),
            "looker_studio",
            "r",
        ),
        (labelled(json!({"data_source_id": "scheduled_query"})), "scheduled_query", ""),
        (labelled(json!({"dbt_invocation_id": "1", "node_id": "model_other_m"})), "dbt", ""),
        (sheet, "sheets", "doc"),
        (job("sheets_dataconnector_1", NOON, sql), "sheets", ""),
        (
            commented(format!(
                r#"{sql} /* {{ "tableau-query-origins": {{"workbook-luid": "w"}} }} */"#
            )),
            "tableau",
            "w",
        ),
        (commented(format!("-- Metabase:: userID: 1 queryType: MBQL\n{sql}")), "metabase", ""),
        (
            commented(format!(
                "{sql};\n-- {{\"url\":\"https://modeanalytics.com/o/reports/R/runs/1\"}}"
            )),
            "mode",
            "R",
        ),
        (commented(format!("{sql}\n-- Hex query metadata: {{\"project_id\": \"h\"}}")), "hex", "h"),
        (commented(format!("/* SQLMESH_RUN: 1 */ {sql}")), "sqlmesh", ""),
        (
            commented(format!(
                r#"{sql} where b = '/* {{"app": "dbt", "node_id": "test.a.b"}} */'"#
            )),
            "unknown",
            "",
        ),
    ];
    for (entry, tool, document) in cases {
        let usage = after(&[entry]).json("usage");
        assert_eq!(usage["tools"], json!([{"tool": tool, "reads": 1}]));
        assert_eq!(
            usage["documents"][0]["document"].as_str().unwrap_or_default(),
            document,
            "{tool}"
        );
    }
}

#[test]
fn the_legacy_format_names_the_columns_that_were_read() {
    let read = json!({"tableName": {"projectId": "db", "datasetId": "s", "tableId": "orders"}, "referencedFields": ["c"]});
    let payload = json!({"authenticationInfo": {"principalEmail": "ann"}, "serviceData": {"tableDataReadEvents": [read]}});
    assert_eq!(
        after(&[json!({"timestamp": NOON, "insertId": "1", "protoPayload": payload})]).reads(),
        "orders.c=1"
    );
}

#[test]
fn redshift_pieces_of_one_id_from_two_clusters_are_two_queries() {
    let piece = |time: &str, text: &str| json!({"query_id": 1, "user_id": 100, "database_name": "db", "start_time": time, "sequence": 0, "text": text});
    let pieces = [
        piece(NOON, "select a from s.orders"),
        piece("2026-03-01T13:00:00Z", "select b from s.orders"),
    ];
    assert_eq!(after(&pieces).reads(), "orders.a=1 orders.b=1");
}

#[test]
fn a_roll_up_may_spell_its_flags_in_any_case() {
    for yes in ["true", "TRUE"] {
        let row = json!({"rolled_up_at": NOON, "last_start": NOON, "jobs": 1, "user": "ann", "project": "db",
            "sql": "select a from s.orders", "sql_truncated": yes});
        assert_eq!(after(&[row]).counts("unknown_reads"), "orders.a=1 orders.b=1 orders.c=1");
    }
}

#[test]
fn clickhouse_counts_a_finished_query_by_its_sql() {
    let row = |id: &str, kind: &str, sql: &str, error: &str| {
        json!({"query_id": id, "type": kind, "event_time": NOON, "user": "ann", "current_database": "s", "query_kind": "Select",
            "query": sql, "tables": ["s.orders"], "columns": ["s.orders.c"], "exception": error})
    };
    let workspace = after(&[
        row("1", "QueryStart", "select a from orders", ""),
        row("1", "QueryFinish", "select a from orders", ""),
        row("2", "QueryFinish", "select count() from orders", ""),
        row(
            "3",
            "ExceptionBeforeStart",
            "select b, z from orders",
            "Code: 47. (UNKNOWN_IDENTIFIER)",
        ),
    ]);
    assert_eq!([workspace.reads(), workspace.counts("unknown_reads")], ["orders.a=1", ""]);
}

#[test]
fn fabric_tells_bracketed_names_apart_and_doubts_a_command_that_is_cut() {
    let row = |id: &str, sql: &str| {
        json!({"distributed_statement_id": id, "start_time": "2026-03-01 12:00:00.1234567", "login_name": "ann", "database_name": "db",
            "status": "Succeeded", "command": sql})
    };
    let workspace = after(&[
        row("1", "select [a] as [it's] from [s].[orders] -- '"),
        row("2", "select [a] as [it's], [b] from [s].[orders] -- '"),
    ]);
    assert_eq!(workspace.reads(), "orders.a=2 orders.b=1");
    workspace.log(&[row("3", &format!("{:8000}", "select a from s.orders"))]);
    assert_eq!(workspace.counts("unknown_reads"), "orders.a=1 orders.b=1 orders.c=1");
}
