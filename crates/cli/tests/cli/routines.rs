//! Functions and procedures in projects of plain SQL.

use serde_json::Value;

use crate::sql_projects::ingested_as;
use crate::workspace::{Workspace, strings};

const TABLES: &str = "create table s.t (a int, b int, c int); create table s.u (x int, y int)";

fn ingested(dialect: &str, routines: &str) -> Workspace {
    ingested_as(dialect, &[("tables.sql", TABLES), ("routines.sql", routines)])
}

/// The columns that lead to a node, each with `?` if it is only known that they may.
pub fn reads_of(workspace: &Workspace, node: &str) -> String {
    let nodes = workspace.json("export")["nodes"].clone();
    let tables = nodes.as_array().unwrap().iter().filter(|it| it["kind"] == "table");
    let columns =
        Vec::from_iter(tables.flat_map(|it| strings(&it["columns"], "name"))).join(" -c ");
    let edges = workspace.edges(&format!("-m resource_type:table+ -c {columns} --follow rows"));
    let read = |edge: &String| {
        let edge = edge.to_lowercase();
        let (from, _) = edge.strip_suffix(&format!("-> {node}"))?.split_once(' ')?;
        Some(format!("{from}{}", if edge.contains("-unknown") { "?" } else { "" }))
    };
    let mut columns = Vec::from_iter(edges.iter().filter_map(read).filter(|it| it.contains('.')));
    columns.dedup();
    columns.join(" ")
}

/// The last part of the id of each node with hidden reads.
pub fn hiders(workspace: &Workspace) -> Vec<String> {
    let found = workspace.json("check")["diagnostics"].clone();
    let hidden = found.as_array().unwrap().iter().filter(|it| it["code"] == "hidden-reads");
    let ids = strings(&Value::from_iter(hidden.cloned()), "id");
    ids.iter().map(|id| id.rsplit('.').next().unwrap().to_lowercase()).collect()
}

#[test]
fn a_body_that_resolves_reads_just_its_columns() {
    for (dialect, routine, reads) in [
        ("snowflake", "create function s.f(n int) returns int as $$ n + 1 $$", ""),
        ("snowflake", "create function s.f(n int) returns int as $$ n + 1 $$;;\n", ""),
        ("snowflake", "create function s.f() returns table (z int) as 'select a from t'", "t.a"),
        (
            "postgres",
            "create function s.f(int) returns int as 'select a from s.t where b = $1' language sql",
            "t.a t.b",
        ),
        (
            "postgres",
            "create function s.f() returns int as $$ begin return 1; end $$ language plpgsql",
            "",
        ),
        (
            "postgres",
            "create procedure s.f() language sql as 'insert into s.u (x) select a from s.t'",
            "t.a u.x",
        ),
        ("duckdb", "create macro s.f() as table select * from s.u", "u.x u.y"),
        (
            "bigquery",
            "create procedure s.f(n int64) begin select a from s.t; if n > 0 then select y from s.u; end if; end",
            "t.a u.y",
        ),
        ("bigquery", "create function s.f(n int64) returns int64 language js as 'return n'", ""),
        ("databricks", "create function s.f() return select max(c) from s.t", "t.c"),
        // Overloads share a node.
        (
            "duckdb",
            "create macro s.f() as (select a from s.t); create macro s.f(n) as (select x from s.u)",
            "t.a u.x",
        ),
    ] {
        let workspace = ingested(dialect, routine);
        assert_eq!((&*reads_of(&workspace, "f"), workspace.codes()), (reads, vec![]), "{routine}");
        let nodes = workspace.json("export")["nodes"].clone();
        let target = if routine.contains("insert") { "model" } else { "table" };
        assert_eq!(strings(&nodes, "kind"), ["function", "table", target], "{routine}");
    }
}

#[test]
fn a_body_that_does_not_resolve_may_read_all_of_what_it_names() {
    let workspace = ingested(
        "postgres",
        "create procedure s.f() language plpgsql as $$ begin
            perform x from s.u join other.v using (x) with nonsense; execute 'select 1'; end $$",
    );
    assert_eq!(workspace.node("function.s.f")["status"], "partial");
    assert_eq!(reads_of(&workspace, "f"), "u.x? u.y?");
    assert_eq!(workspace.node("table.other.v")["kind"], "table", "it could be a view");
    assert_eq!(hiders(&workspace), [""; 0]);
}

#[test]
fn a_body_that_may_read_what_it_does_not_name_says_so() {
    for (dialect, routine) in [
        ("postgres", "create procedure s.f(q text) language plpgsql as $$ begin execute q; end $$"),
        ("postgres", "create function s.f() returns int language plpython3u as $$ return 1 $$"),
        ("postgres", "create function s.f() returns int language sql as ''"),
        ("postgres", "create function s.f() returns int return elsewhere(1)"),
        ("postgres", "create view s.f as select elsewhere(a) as z from s.t"),
        ("snowflake", "create procedure s.f() returns int language javascript as $$ run() $$"),
        (
            "snowflake",
            "create procedure s.f() returns int as declare q text; begin execute immediate q; end",
        ),
        ("bigquery", "create procedure s.f(q string) begin select 1; execute immediate q; end"),
    ] {
        assert_eq!(hiders(&ingested(dialect, routine)), ["f"], "{routine}");
    }
}

#[test]
fn a_routine_is_a_parent_of_what_calls_it() {
    let workspace = ingested(
        "bigquery",
        "create procedure s.outer_one() begin call s.inner_one(); end;
        create procedure s.inner_one() begin select s.f(); call s.inner_one(); end;
        create function s.f() as ((select max(a) from s.t));
        create view s.v as select `s.f`() as z",
    );
    let nodes = strings(&workspace.json("-m s.t+")["nodes"], "id");
    assert_eq!(strings(&workspace.node("table.s.v")["columns"][0]["direct"], "column"), ["a"]);
    for id in ["function.s.outer_one", "function.s.inner_one", "function.s.f", "table.s.v"] {
        assert!(nodes.contains(&id.into()), "{id} is not in {nodes:?}");
    }
    assert_eq!(hiders(&workspace), [""; 0]);
}

#[test]
fn code_that_is_not_plain_sql_does_not_fail_a_strict_check() {
    let routines = "create function s.f() returns int language plpython3u as $$ return 1 $$;
        create procedure s.p() language plpgsql as $$ begin perform a from s.t; end $$";
    let workspace = ingested("postgres", routines);
    assert_eq!(workspace.codes(), ["hidden-reads"]);
    workspace.succeed("check --strict");
}

#[test]
fn a_function_breaks_without_a_column_that_it_reads() {
    let workspace =
        ingested("postgres", "create function s.f() returns int return (select a from s.t)");
    assert_eq!(workspace.run("impact -m s.t -c a --fail-on breaks").code, 1);
    workspace.succeed("impact -m s.t -c b --fail-on breaks");
}
