//! Procedures, tasks, notebooks and pipelines: no statement is lost in silence.

use serde_json::json;

use crate::logs::NOON;
use crate::sql_projects::ingested_as;
use crate::workspace::{Workspace, strings};

const TABLES: &str = "create table s.t (a int, b int, c int); create table s.u (x int, y int)";

fn ingested(dialect: &str, code: &str) -> Workspace {
    ingested_as(dialect, &[("tables.sql", TABLES), ("code.sql", code)])
}

/// The direct sources of a column.
fn sources(workspace: &Workspace, table: &str, column: &str) -> String {
    let nodes = workspace.json("export")["nodes"].clone();
    let is = |value: &serde_json::Value, name: &str| {
        value.as_str().unwrap().to_lowercase().ends_with(name)
    };
    let node =
        nodes.as_array().unwrap().iter().find(|it| is(&it["id"], &format!(".{table}"))).unwrap();
    let own =
        node["columns"].as_array().unwrap().iter().find(|it| is(&it["name"], column)).unwrap();
    strings(&own["direct"], "column").join(" ").to_lowercase()
}

#[test]
fn each_dialects_procedure_gives_the_lineage_of_what_it_writes() {
    let write = "insert into s.u (x) select k from kept";
    let keep = "create temp table kept as select a as k from s.t where b > 0";
    for (dialect, code) in [
        ("postgres", format!("create procedure s.p() language plpgsql as $$ begin {keep}; if true then {write}; end if; end $$")),
        ("postgres", format!("do $$ begin {keep}; execute '{write}'; end $$")),
        ("redshift", format!("create procedure s.p() as $$ declare n int; begin {keep}; {write}; end; $$ language plpgsql")),
        ("snowflake", format!("create procedure s.p() returns int language sql as 'begin {keep}; {write}; return 1; end'")),
        ("snowflake", format!("create task s.nightly schedule = '5 minute' as execute immediate $$ begin {keep}; {write}; end $$")),
        ("bigquery", format!("create procedure s.p() begin {keep}; execute immediate '{write}'; end")),
        ("tsql", "create proc s.p as\nselect a as k into #kept from s.t where b > 0\nif @@rowcount > 0 insert s.u (x) select k from #kept\ngo".into()),
    ] {
        let workspace = ingested(dialect, &code);
        assert_eq!((&*sources(&workspace, "u", "x"), workspace.codes()), ("a", vec![]), "{code}");
    }
}

#[test]
fn a_logged_call_reads_what_its_procedure_reads() {
    for (dialect, code, call) in [
        (
            "postgres",
            "create procedure s.p() language plpgsql as $$ begin perform a from s.t; end $$",
            "call s.p()",
        ),
        (
            "postgres",
            "create procedure s.p() language plpgsql as $$ declare v s.t.a%type; begin v := 1; end $$",
            "call s.p()",
        ),
        ("tsql", "create procedure s.p @n int as select a from s.t", "exec s.p @n = 1"),
    ] {
        let workspace = ingested(dialect, code);
        let row = json!({"time": NOON, "user": "ann", "sql": call});
        workspace.write("log.jsonl", row.to_string()).succeed("ingest log.jsonl");
        let state = |column| {
            let found =
                workspace.json(&format!("show -m s.t -c {column} --days 1 --as-of 2026-03-01"));
            found["state"].as_str().unwrap().to_owned()
        };
        assert_ne!(state("a"), "unused", "{call}");
        assert_ne!(state("a"), state("c"), "{call}");
    }
}

#[test]
fn what_an_unreadable_statement_writes_is_opaque_and_follows_what_it_names() {
    for (dialect, code) in [
        ("duckdb", "create table s.w as select a from s.t where a = = 1"),
        (
            "snowflake",
            "begin execute immediate 'insert into s.w select a from s.t where ' || condition; end",
        ),
    ] {
        let nodes = ingested(dialect, code).json("-m s.t+")["nodes"].clone();
        let written = nodes
            .as_array()
            .unwrap()
            .iter()
            .find(|it| it["id"].as_str().unwrap().to_lowercase().ends_with(".w"));
        assert_eq!(written.unwrap()["status"], "opaque", "{code}");
    }
}

#[test]
fn a_pipelines_files_share_its_views_and_parameters() {
    let header =
        "-- Databricks notebook source\nUSE CATALOG ${catalog}\n\n-- COMMAND ----------\n\n";
    let view = format!(
        "{header}CREATE TEMPORARY LIVE VIEW clean AS SELECT a AS k, b FROM ${{catalog}}.s.t"
    );
    let flow = format!(
        "{header}CREATE OR REFRESH STREAMING TABLE latest\n\n-- COMMAND ----------\n\n\
         APPLY CHANGES INTO LIVE.latest FROM STREAM(LIVE.clean) KEYS (k) SEQUENCE BY b"
    );
    let workspace = ingested_as(
        "databricks",
        &[("tables.sql", TABLES), ("view.sql", &view), ("flow.sql", &flow)],
    );
    assert_eq!(sources(&workspace, "latest", "k"), "a");
    workspace.succeed("check --strict");
}

#[test]
fn words_that_the_parser_never_sees_are_still_a_change() {
    for (dialect, before, after) in [
        ("clickhouse", "select a from s.t final", "select a from s.t"),
        (
            "clickhouse",
            "select a from s.t any left join s.u on a = x",
            "select a from s.t semi left join s.u on a = x",
        ),
        (
            "clickhouse",
            "select now() + interval a + 1 day as z from s.t",
            "select now() + interval a + 1 hour as z from s.t",
        ),
        ("clickhouse", "select a from s.t limit 1 by b", "select a from s.t limit 2 by b"),
        (
            "clickhouse",
            "select a from s.t left array join [b] as e",
            "select a from s.t array join [b] as e",
        ),
        (
            "tsql",
            "select convert(varchar, a, 101) as z from s.t",
            "select convert(varchar, a, 112) as z from s.t",
        ),
        ("tsql", "select a from s.t where b !< 1", "select a from s.t where b < 1"),
        ("duckdb", "select a! as z from s.t", "select a + 0 as z from s.t"),
        (
            "snowflake",
            "select n from s.t match_recognize (order by a measures count(*) as n pattern (p+) define p as b > 0)",
            "select n from s.t match_recognize (order by a measures count(*) as n pattern (p*) define p as b > 0)",
        ),
        (
            "databricks",
            "select transform (a) using 'one' as (z) from s.t",
            "select transform (a) using 'two' as (z) from s.t",
        ),
    ] {
        let workspace = Workspace::new();
        for (side, sql) in [("before", before), ("after", after)] {
            workspace
                .write(&format!("{side}/tables.sql"), TABLES)
                .write(&format!("{side}/m.sql"), format!("create view s.m as {sql}"));
        }
        let run =
            workspace.run(&format!("diff before after --dialect {dialect} --fail-on breaking"));
        assert_eq!(run.code, 1, "{after}");
    }
}

#[test]
fn a_write_is_found_however_it_reaches_its_table() {
    let (write, view) =
        ("insert into s.u (x) select a from s.t", "create view s.v as select y, x from s.u");
    for (dialect, code) in [
        ("snowflake", format!("use warehouse w\n{write}")),
        ("postgres", format!("drop table if exists z\ncreate table s.z (n int)\n{write}")),
        ("tsql", format!(":setvar Db d\nexec sys.sp_addextendedproperty 'a', 'b'\n{write}")),
        ("tsql", "exec(N'insert into s.u (x) select a from s.t where b = N''x''')".into()),
        ("postgres", format!("create function s.f() returns int language plpgsql as $$ begin {write}; return 1; end $$")),
        ("postgres", format!("{view}; insert into s.v select b, a from s.t")),
        ("tsql", "create synonym s.v for s.u\ngo\ninsert s.v select a, b from s.t".into()),
        ("clickhouse", "create table s.v as s.u engine = Distributed(c, s, u); insert into s.v select a, b from s.t".into()),
        ("clickhouse", "create materialized view s.v to s.u as select a as x from s.t".into()),
        ("databricks", "create flow f as insert into once s.u by name select a as x from s.t".into()),
        ("tsql", "create proc s.w @n int, @v int as insert s.u values (@v, @n)\ngo\n\
                  create proc s.p as declare @z int select @z = a from s.t exec s.w @v = @z, @n = 1".into()),
        ("postgres", "create procedure s.w(n int, v int) language plpgsql as $$ begin insert into s.u values (v, n); end $$;\
                      do $$ declare r record; begin for r in select a from s.t loop call s.w(1, r.a); end loop; end $$".into()),
    ] {
        let workspace = ingested(dialect, &code);
        assert_eq!((&*sources(&workspace, "u", "x"), workspace.codes()), ("a", vec![]), "{code}");
    }
}

#[test]
fn an_early_exit_decides_the_rows_of_what_follows() {
    for (dialect, code) in [
        (
            "tsql",
            "create proc s.p as if exists (select 1 from s.t where c = 1) return insert s.u (x) select a from s.t",
        ),
        (
            "postgres",
            "do $$ declare r record; begin for r in select * from s.t loop \
                      continue when r.c = 0; insert into s.u (x) values (r.a); end loop; end $$",
        ),
    ] {
        let nodes = ingested(dialect, code).json("export")["nodes"].clone();
        let written = nodes.as_array().unwrap().iter().find(|it| it["id"] == "table.s.u").unwrap();
        assert_eq!(strings(&written["auxiliary"], "column"), ["c"], "{code}");
    }
}

#[test]
fn a_logged_call_counts_as_a_read_of_what_it_reads_and_not_of_what_it_fills() {
    let code = "create proc s.inner_one as insert s.u (x) select a from s.t\ngo\n\
                create proc s.sp_load as exec s.inner_one";
    for call in [
        "exec s.sp_load",
        "{call s.sp_load}",
        "s.sp_load",
        "exec sp_executesql N'select a from s.t'",
    ] {
        let (workspace, row) =
            (ingested("tsql", code), json!({"time": NOON, "user": "ann", "sql": call}));
        workspace.write("log.jsonl", row.to_string()).succeed("ingest log.jsonl");
        let columns = workspace.json("usage")["columns"].clone();
        let read = columns.as_array().unwrap().iter().filter(|it| it["reads"] != 0);
        assert_eq!(Vec::from_iter(read.map(|it| &it["column"])), ["a"], "{call}");
    }
}

#[test]
fn one_insert_is_compared_column_by_column() {
    let workspace = Workspace::new();
    workspace.write("before/tables.sql", TABLES).write("after/tables.sql", TABLES);
    workspace.write("before/m.sql", "insert into s.u (x, y) select a, b from s.t");
    workspace.write("after/m.sql", "insert into s.u (y, x) select b + 1, a from s.t");
    let models = workspace.json("diff before after --dialect postgres")["models"].clone();
    assert_eq!(models[0]["redefined"], json!(["y"]));
}

/// The columns of `s.t` that are unused, if people read only `a` there, and all of `s.u`.
fn unused(dialect: &str, tables: &str, code: &str) -> String {
    let workspace = ingested_as(dialect, &[("tables.sql", tables), ("code.sql", code)]);
    let log = format!(
        "time,user,sql\n{NOON},ann,select a from db.s.t\n{NOON},bob,select * from db.s.u\n"
    );
    workspace.write("log.csv", log).succeed(&format!("ingest log.csv --dialect {dialect}"));
    let answer = workspace.ask_as_of(&NOON[..10]).json("stale --days 1");
    let own = answer["columns"].as_array().unwrap().iter().filter(|it| {
        it["state"] == "unused" && it["id"].as_str().unwrap().to_lowercase().ends_with("s.t")
    });
    Vec::from_iter(own.map(|it| it["column"].as_str().unwrap().to_lowercase())).join(" ")
}

const BUILT: &str = "create table db.s.r (a int, b int, c int); create table db.s.u (x int);
    create table db.s.t as select a, b, c from db.s.r";

#[test]
fn a_policy_or_a_key_keeps_the_columns_that_it_names() {
    assert_eq!(unused("postgres", BUILT, "alter table db.s.t owner to ann"), "b c");
    for (dialect, code) in [
        ("snowflake", "alter table db.s.t add row access policy db.s.p on (b)"),
        ("snowflake", "alter table db.s.t modify column a set masking policy db.s.p using (a, b)"),
        ("snowflake", "alter table db.s.t cluster by (to_date(b))"),
        ("databricks", "alter table db.s.t set row filter db.s.f on (b)"),
        ("redshift", "alter table db.s.t alter sortkey (b)"),
        (
            "postgres",
            "create policy p on db.s.t for select to ann using (a > 0) with check (b = 1)",
        ),
        ("postgres", "create publication p for table db.s.t (a) where (b > 0)"),
        ("bigquery", "create row access policy p on db.s.t grant to ('x') filter using (b = 1)"),
        (
            "tsql",
            "create security policy s.p add filter predicate s.f(b) on db.s.t with (state = on)",
        ),
        ("clickhouse", "create row policy p on db.s.t for select using b = 1 to all"),
        ("clickhouse", "alter table db.s.t modify ttl toDate(b) + interval 1 day delete"),
    ] {
        assert_eq!(unused(dialect, BUILT, code), "c", "{code}");
    }
    for (dialect, option) in [
        ("snowflake", "cluster by (b) comment = 'c'"),
        ("snowflake", "with row access policy db.s.p on (b)"),
        ("bigquery", "partition by date(b)"),
    ] {
        let tables = BUILT.replace("db.s.t as", &format!("db.s.t {option} as"));
        assert_eq!(unused(dialect, &tables, "select 1"), "c", "{option}");
    }
}

#[test]
fn what_the_warehouse_runs_unasked_may_need_any_column_of_its_tables() {
    for (dialect, code) in [
        ("postgres", "create function s.f() returns trigger language plpgsql as $$ begin insert into db.s.u values (new.b); return new; end $$;
            create trigger g after insert on db.s.t for each row execute function s.f()"),
        ("tsql", "create trigger s.g on db.s.t after insert as insert db.s.u select b from inserted"),
        ("postgres", "select cron.schedule('n', '0 3 * * *', $$insert into db.s.u select b from db.s.t$$)"),
        ("snowflake", "create semantic view db.s.v tables (t as db.s.t) metrics (t.total as sum(t.b))"),
    ] {
        assert_eq!(unused(dialect, BUILT, code), "", "{code}");
    }
}

#[test]
fn a_generated_column_that_is_added_later_has_its_sources() {
    for (dialect, column) in [
        ("postgres", "g int generated always as (b * 2) stored"),
        ("clickhouse", "g Int32 materialized b * 2 after a"),
    ] {
        let workspace = ingested(dialect, &format!("alter table s.t add column {column}"));
        assert_eq!(sources(&workspace, "t", "g"), "b", "{column}");
    }
}

#[test]
fn a_query_in_an_unusual_place_is_not_lost() {
    let within = |code: &str| format!("create procedure s.p() begin {code}; end");
    for (dialect, code) in [
        ("postgres", "\\copy (select b from s.t) to 'out.csv' csv\nselect 1".into()),
        (
            "bigquery",
            within(
                "execute immediate 'insert into s.u values (1, ?)' using (select max(b) from s.t)",
            ),
        ),
        (
            "bigquery",
            within("create model s.m options (model_type = 'kmeans') as select b from s.t"),
        ),
    ] {
        let answer = ingested(dialect, &code).json("impact -m s.t -c b");
        assert_ne!(answer["affected"], json!([]), "{code}");
    }
    let mailing = "create proc s.p as exec msdb.dbo.sp_send_dbmail @query = 'select b from s.t'";
    let notes = ingested("tsql", mailing).json("impact -m s.t -c b")["notes"].to_string();
    assert!(notes.contains("`s.p` may read any table"), "{notes}");
}

#[test]
fn the_name_of_a_table_does_not_select_the_statements_in_a_file_of_that_name() {
    let sql = "create table s.orders (a int); alter table s.orders cluster by (a)";
    let answer = ingested_as("snowflake", &[("orders.sql", sql)]).json("impact -m orders -c a");
    assert_eq!(strings(&answer["affected"], "id"), ["analysis.sql.orders.sql#2"]);
}

#[test]
fn the_type_of_a_row_variables_field_names_no_table() {
    let body = "declare r s.t%rowtype; v r.a%type; begin select a into v from s.t; end";
    let code = format!("create procedure s.p() language plpgsql as $$ {body} $$");
    assert_eq!(ingested("postgres", &code).json("check")["diagnostics"], json!([]));
}
