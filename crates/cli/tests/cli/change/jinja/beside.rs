//! What dbt runs beside a model's query, and SQL that is kept from an earlier compile.

use serde_json::{Value, json};

use super::super::text;
use super::shop;
use crate::logs::{NOON, job};
use crate::workspace::{Dbt, Workspace, strings};

fn hooked(hook: &str) -> Dbt {
    let model = shop().parsed("m", "select a from {{ ref('t') }}");
    model.with("m", "config.post-hook", json!([{"sql": hook}]))
}

/// A generic test of `t` that dbt has not compiled.
fn tested(mut project: Dbt, name: &str, config: Value) -> Dbt {
    let test = json!({
        "name": format!("{name}_t"), "package_name": "p", "original_file_path": "models/tests.yml",
        "raw_code": format!("{{{{ test_{name}(**_dbt_generic_test_kwargs) }}}}"), "config": config,
        "test_metadata": {"name": name, "kwargs": {"column_name": "a", "model": "{{ ref('t') }}"}},
        "depends_on": {"nodes": ["model.p.t"]}, "attached_node": "model.p.t",
    });
    project.nodes.insert(format!("test.p.{name}_t"), test);
    project
}

fn reasons(workspace: &Workspace, command: &str) -> String {
    strings(&workspace.json(command)["manual"], "reason").join("\n")
}

#[test]
fn a_model_whose_hook_changes_another_table_is_in_use() {
    for (hook, is_listed) in [
        ("delete from {{ ref('u') }} where a in (select a from {{ this }})", false),
        ("create table copy as select a from {{ this }}", false),
        ("insert into audit values ('{{ this }}')", true),
        ("delete from {{ this }} where a < 0", true),
    ] {
        let stale = hooked(hook).with_vars("{}").json("stale --without-logs");
        let models = strings(&stale["models"], "id");
        assert_eq!(models.contains(&"model.p.m".into()), is_listed, "{hook}");
    }
}

#[test]
fn rename_lists_a_hook_that_gets_the_column_from_a_var() {
    let workspace =
        hooked("delete from {{ this }} where {{ var('key') }} < 0").with_vars("{key: a}");
    let listed = reasons(&workspace, "rename -m m -c a --to z");
    assert!(listed.contains("a hook gets `a` from a var"), "{listed}");
}

#[test]
fn rename_lists_jinja_that_takes_the_column_from_a_result_by_name() {
    for (lookup, count) in [("row.a", 1), ("row[0]", 0)] {
        let template = "{% set rows = run_query('select a from ' ~ ref('t')) %}select b from \
            {{ ref('t') }} where 'x' in ('y'{% for row in rows %}, '{{ LOOKUP }}'{% endfor %})";
        let workspace = shop().parsed("m", &template.replace("LOOKUP", lookup)).with_vars("{}");
        let listed = reasons(&workspace, "rename -m t -c a --to z");
        assert_eq!(listed.matches("by name from a query's result").count(), count, "{listed}");
    }
}

#[test]
fn a_test_needs_what_its_own_macro_its_queries_and_its_fail_calc_name() {
    let own = |name: &str, body: &str| {
        shop().with_macro(&format!("test_{name}"), &format!("(model, column_name) %}}{body}"))
    };
    let querying = "{% do run_query('select max(b) from ' ~ model) %}select a from {{ model }}";
    for project in [
        tested(own("not_null", "select a from {{ model }} where b > 0"), "not_null", json!({})),
        tested(own("ok", querying), "ok", json!({})),
        tested(own("ok", "select * from {{ model }}"), "ok", json!({"fail_calc": "sum(b)"})),
    ] {
        let workspace = project.with_vars("{}");
        workspace.log(&[job("1", NOON, "select a from db.s.t")]);
        assert_ne!(workspace.json("remove -m t -c c --days 1")["diff"], "");
        let (removal, rename) = ("remove -m t -c b --days 1", "rename -m t -c b --to z");
        assert_eq!(workspace.json(removal)["diff"], "");
        assert_eq!(workspace.json(rename)["manual"][0]["file"], "models/tests.yml");
    }
}

#[test]
fn kept_sql_is_in_doubt_once_what_its_query_reads_has_changed() {
    let template = "select {{ run_query('select k from ' ~ ref('u'))[0][0] }} + {{ var('n') }} as x \
        from {{ ref('t') }}";
    let workspace =
        shop().compiled("m", template, "select a + 1 as x from db.s.t").with_vars("{n: 1}");
    let state = |project: Dbt, vars: &str| {
        project.write(&workspace, "target");
        workspace.write("dbt_project.yml", format!("name: p\nvars: {vars}")).succeed("ingest");
        let node = workspace.node("model.p.m");
        format!("{} {}", text(&node["status"]), strings(&node["diagnostics"], "code").join(" "))
    };
    let (parsed, edited) = (shop().parsed("m", template), "select 1 as a, 3 as k");
    let compiled = || shop().compiled("m", template, "select a + 1 as x from db.s.t");
    assert_eq!(state(parsed.clone().and("other", "select 1 as a"), "{n: 1}"), "resolved ");
    assert_eq!(state(parsed.clone().and("u", edited), "{n: 1}"), "partial outdated-sql");
    assert_eq!(state(parsed.clone().and("u", edited), "{n: 1}"), "partial outdated-sql");
    assert_eq!(state(compiled(), "{n: 1}"), "resolved ");
    assert_eq!(state(parsed, "{n: 2}"), "partial outdated-sql");
}

/// The columns of `t` and `u` that `stale` lists in this state.
fn stale(workspace: &Workspace, arguments: &str, state: &str) -> String {
    let answer = workspace.json(&format!("stale {arguments}"));
    let columns = answer["columns"].as_array().unwrap().iter().filter(|it| it["state"] == state);
    let names = columns.map(|it| format!("{}.{}", &text(&it["id"])[8..], text(&it["column"])));
    Vec::from_iter(names.filter(|it| !it.starts_with("m."))).join(" ")
}

#[test]
fn a_test_whose_stored_failures_are_read_keeps_what_it_reads() {
    let project = || {
        let test = shop().and("bad", "select * from db.s.t where b < 0").turned("bad", "test");
        test.and("m", "select a from db.s.t")
    };
    let mut hooked = project();
    let hook = json!({"name": "end", "raw_code": "insert into log select count(*) from s.bad"});
    hooked.nodes.insert("operation.p.end".into(), hook);
    let listed = reasons(&hooked.with_vars("{}"), "rename -m t -c c --to z");
    assert!(listed.contains("it reads the stored failures of `bad`"), "{listed}");
    let (own, theirs) = ("select * from db.s.m, db.s.u", "select c from db.s.bad");
    let workspace = project().with_vars("{}");
    workspace.log(&[job("1", NOON, theirs)]);
    let answer = workspace.json("impact -m t -c c --days 1");
    assert_eq!(strings(&answer["users"], "effect"), ["unknown"], "{answer}");
    for (project, queries, unused) in [
        (project(), [own, own], "t.b t.c"),
        (project(), [own, theirs], ""),
        (project().source("s.bad"), [own, own], ""),
        (hooked, [own, own], ""),
    ] {
        let workspace = project.with_vars("{}");
        workspace.log(&[job("1", NOON, queries[0]), job("2", NOON, queries[1])]);
        assert_eq!(stale(&workspace, "--days 1", "unused"), unused, "{queries:?}");
    }
}

#[test]
fn a_model_that_finds_its_tables_in_the_graph_may_read_any_until_dbt_compiles_it() {
    let template = "select 0 as k {% for it in graph.nodes.values() if 'x' in it.tags %} \
        union all select k from {{ it.relation_name }} {% endfor %}";
    let workspace = shop().compiled("m", template, "select 0 as k").with_vars("{}");
    let unknown = |project: Dbt| {
        project.write(&workspace, "target");
        workspace.succeed("ingest");
        stale(&workspace, "--without-logs", "unknown")
    };
    assert_eq!(unknown(shop().parsed("m", template)), "");
    let tagged = || shop().with("u", "tags", json!(["x"]));
    assert_eq!(unknown(tagged().parsed("m", template)), "u.k");
    assert_eq!(unknown(tagged().parsed("m", template)), "u.k");
    let sql = "select 0 as k union all select k from db.s.u";
    assert_eq!(unknown(tagged().compiled("m", template, sql)), "");
    let by_name = template.replace("{{ it.relation_name }}", "db.s.{{ it.name }}");
    assert_eq!(unknown(tagged().parsed("m", &by_name)), "u.k");
}

#[test]
fn a_model_that_counts_columns_needs_them_all() {
    let workspace =
        shop().parsed("m", "select a, {{ names(ref('t')) | length }} as n from {{ ref('t') }}");
    assert_eq!(stale(&workspace.with_vars("{}"), "--without-logs", "unknown"), "t.b t.c");
}
