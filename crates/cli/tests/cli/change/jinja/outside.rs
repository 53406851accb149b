//! What `diff` finds outside a model's query, and what it knows to be no edit.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::super::diff::changes;
use super::diff::diff;
use super::shop;
use crate::logs::{NOON, job};
use crate::workspace::{Dbt, strings};

fn between(old: &Dbt, new: &Dbt) -> Value {
    diff([(old, "{}"), (new, "{}")])
}

fn reasons(answer: &Value) -> String {
    let of = |it: &Value| format!("{}: {}", it["name"], it["reasons"]).replace(['"', '[', ']'], "");
    Vec::from_iter(answer["models"].as_array().unwrap().iter().map(of)).join("; ")
}

fn run_hook(mut project: Dbt, kind: &str, sql: &str) -> Dbt {
    let name = format!("p-on-run-{kind}-0");
    let hook = json!({"name": name, "package_name": "p", "raw_code": sql});
    project.nodes.insert(format!("operation.p.{name}"), hook);
    project
}

#[test]
fn a_hook_of_the_whole_run_changes_with_its_text_its_macros_and_its_vars() {
    let project = |hook: &str, body: &str| {
        run_hook(shop().with_macro("tidy", &format!("() %}}{body}")), "end", hook)
    };
    let old = project("{{ tidy() }}", "vacuum {{ var('v') }}");
    let from = |new: &Dbt, vars| reasons(&diff([(&old, "{v: x}"), (new, vars)]));
    assert_eq!(from(&project("{{  tidy()  }}", "vacuum\n{{ var('v') }}"), "{v: x}"), "");
    assert_eq!(from(&old, "{v: y}"), "on-run-end: the var `v` has changed");
    let edited = project("{{ tidy() }}", "truncate {{ var('v') }}");
    assert_eq!(from(&edited, "{v: x}"), "on-run-end: the macro `tidy` has changed");
    let added = run_hook(old.clone(), "start", "set x = 1");
    assert_eq!(from(&added, "{v: x}"), "on-run-start: its SQL has changed");
    let workspace = shop().checked_out(&[]);
    run_hook(shop(), "end", "vacuum").write(&workspace, "target");
    assert_eq!(workspace.run("diff latest target --fail-on breaking").code, 1);
}

#[test]
fn a_model_changes_with_a_function_that_a_hook_creates() {
    let project = |step: u8| {
        let sql = format!(
            "create function {{{{ target.schema }}}}.up(v int) as v + {step}; create function down(v int) as v - 1"
        );
        let project = shop().and("m", "select s.up(a) as x from db.s.t");
        run_hook(project.and("n", "select down(a) as x from db.s.t"), "start", &sql)
    };
    assert_eq!(
        reasons(&between(&project(1), &project(2))),
        "m: the function `up`, which it calls, has changed; on-run-start: its SQL has changed"
    );
}

#[test]
fn a_function_changes_with_the_vars_and_the_functions_in_its_body() {
    let sql = "create function up(v int) as v + {{ var('step') }}; create function twice(v int) as up(up(v))";
    let project = run_hook(shop().and("m", "select twice(a) as x from db.s.t"), "start", sql);
    let answer = diff([(&project, "{step: 1}"), (&project, "{step: 2}")]);
    assert!(reasons(&answer).starts_with("m: the var `step` has changed"), "{answer}");
}

#[test]
fn a_name_that_depends_on_the_target_is_no_edit() {
    let template = "{{ config(alias=('x' if target.name == 'prod' else none)) }} select 1 as a";
    let at = |table: &str| {
        let (schema, alias) = table.split_once('.').unwrap();
        let project =
            shop().compiled("m", template, "select 1 as a").with("m", "schema", schema.into());
        project.with("m", "alias", alias.into()).with(
            "m",
            "relation_name",
            format!("db.{table}").into(),
        )
    };
    assert_eq!(changes(&between(&at("s.x"), &at("ci.m"))), "m:cosmetic");
    assert_eq!(changes(&between(&at("s.x"), &at("s.m"))), "m:breaking");
}

#[test]
fn a_model_changes_with_an_override_that_its_materialization_calls() {
    let mut old = shop().with("u", "config.materialized", "view".into());
    for (name, text) in [
        ("materialization_table_default", "{% materialization table %}{{ create_table_as() }}"),
        ("create_table_as", "{% macro create_table_as() %}{% endmacro %}"),
    ] {
        old.sections["macros"][format!("macro.dbt.{name}")] = json!({"macro_sql": text});
    }
    let new = old.clone().with_macro("postgres__create_table_as", "() %}limit 1");
    assert_eq!(
        reasons(&between(&old, &new)),
        "t: the macro `postgres__create_table_as`, which dbt builds it with, has changed"
    );
}

#[test]
fn a_string_var_changes_what_a_hook_does() {
    let hook = json!([{"sql": "delete from {{ this }} where b = '{{ var('gone') }}'"}]);
    let project = shop().with("t", "config.post-hook", hook);
    let to = |vars| reasons(&diff([(&project, "{gone: x}"), (&project, vars)]));
    assert_eq!(to("{gone: x, other: y}"), "");
    assert_eq!([to("{gone: y}"), to("{gone: X}")], ["t: the var `gone` has changed"; 2]);
}

#[test]
fn a_new_custom_schema_moves_a_table_and_another_target_does_not() {
    let placed = |schema: &str, custom: Value| {
        let project = shop().with("t", "schema", schema.into());
        let project = project.with("t", "relation_name", format!("db.{schema}.t").into());
        let project =
            project.with("t", "config.schema", custom.as_str().unwrap().rsplit(' ').next().into());
        project.with("t", "unrendered_config.schema", custom)
    };
    let by_target = json!("{{ target.name }}");
    let answer = between(&placed("prod", by_target.clone()), &placed("ci", by_target.clone()));
    assert_eq!(changes(&answer), "t:cosmetic");
    let [was, is] = ["{# 1 #} k", "{# 2 #} k"].map(Value::from);
    assert_eq!(changes(&between(&placed("prod_k", was), &placed("ci_k", is))), "t:cosmetic");
    let moved = "t: its table has moved: `s` is now `s_k`";
    assert_eq!(reasons(&between(&shop(), &placed("s_k", "k".into()))), moved);
    let named = placed("s_k", "k".into()).with_macro("generate_schema_name", "(c, n) %}s_{{ c }}");
    assert_eq!(reasons(&between(&placed("s", "k".into()), &named)), moved);
}

#[test]
fn a_snapshot_moves_with_its_target_schema() {
    let placed = |schema: &str, written: &str| {
        let project = shop().with("t", "schema", schema.into());
        let project = project.with("t", "relation_name", format!("db.{schema}.t").into());
        let project = project.with("t", "config.target_schema", schema.into());
        project.with("t", "unrendered_config.target_schema", written.into())
    };
    let moved = between(&placed("s", "s"), &placed("old", "old"));
    assert_eq!(reasons(&moved), "t: its table has moved: `s` is now `old`");
    let [prod, ci] = ["prod", "ci"].map(|it| placed(it, "{{ target.schema }}"));
    assert_eq!(changes(&between(&prod, &ci)), "t:cosmetic");
}

#[test]
fn a_hook_fails_without_a_column_that_it_names() {
    let project = |columns: &str| {
        let hook = json!([{"sql": "delete from {{ this }} where b < 0"}]);
        let model = shop().parsed("m", &format!("select {columns} from {{{{ ref('t') }}}}"));
        model.with("m", "config.post-hook", hook)
    };
    let breaks = |new| strings(&between(&project("a, b, c"), &project(new))["breaks"], "reason");
    assert_eq!(breaks("a, b"), [""; 0]);
    assert_eq!(breaks("a, c"), ["its hook names `b`, which `m` no longer has"]);
    for (setting, value, name) in [
        ("post-hook", json!(["create index if not exists i on {{ this }} (b)"]), "hook"),
        ("post-hook", json!(["comment on column {{ this }}.b is 'x'"]), "hook"),
        ("post-hook", json!(["alter table {{ this }} alter column b set not null"]), "hook"),
        ("cluster_by", json!(["b"]), "cluster key"),
    ] {
        let with =
            |sql| shop().and("m", sql).with("m", &format!("config.{setting}"), value.clone());
        let answer = between(&with("select a, b from db.s.t"), &with("select a from db.s.t"));
        let reason = format!("its {name} names `b`, which it no longer has");
        assert_eq!(strings(&answer["breaks"], "reason"), [reason]);
    }
}

#[test]
fn a_word_of_a_hook_is_not_always_a_column() {
    for hook in [
        "comment on table {{ this }} is 'a (b)'",
        "alter table {{ this }} owner to b",
        "create index b on {{ this }} (a); create index i on other (b)",
        "vacuum {{ env_var('k') }}",
    ] {
        let with = |sql| shop().and("m", sql).with("m", "config.post-hook", json!([hook]));
        let [old, new] = ["select a, b from db.s.t", "select a from db.s.t"].map(with);
        assert_eq!(diff([(&old, "{k: 1}"), (&new, "{}")])["breaks"], json!([]), "{hook}");
    }
}

#[test]
fn a_template_fails_without_a_var_that_the_project_no_longer_sets() {
    let breaks = |call: &str| {
        let template = format!("select {{{{ {call} }}}} as x");
        let old = shop().compiled("m", &template, "select 1 as x");
        let answer = diff([(&old, "{k: 1}"), (&shop().parsed("m", &template), "{}")]);
        strings(&answer["breaks"], "reason")
    };
    assert_eq!(breaks("var('k')"), ["its Jinja cannot be rendered: the var `k` is not set"]);
    assert_eq!(breaks("var('k', 2)"), [""; 0]);
    assert_eq!(breaks("var('k') if is_incremental() else 1").len(), 1);
    let hooked = shop().with("t", "config.post-hook", json!(["vacuum {{ var('k') }}"]));
    let answer = diff([(&hooked, "{k: 1}"), (&hooked, "{}")]);
    assert_eq!(strings(&answer["breaks"], "id"), ["model.p.t"]);
}

#[test]
fn a_seed_has_the_columns_of_the_file_that_dbt_parsed() {
    let project = |csv: &str| {
        let sum = Sha256::digest(csv.trim());
        let sum: String = sum.iter().map(|byte| format!("{byte:02x}")).collect();
        let seed = shop().and("codes", "").with("codes", "checksum.checksum", sum.into());
        let seed = seed.with("codes", "original_file_path", "codes.csv".into());
        seed.turned("codes", "seed").and("m", "select x from db.s.codes")
    };
    let starred =
        project("id,x\n").parsed("all", "select {{ star(ref('codes')) }} from {{ ref('codes') }}");
    let workspace = starred.beside(&starred);
    workspace.write("new/dbt_project.yml", "name: p").write("new/codes.csv", "id,x\n");
    assert_eq!(["diff old new", "diff new old"].map(|it| changes(&workspace.json(it))), [""; 2]);
    let breaks = |parsed: &str, saved: &str| {
        let workspace = project("id,x\n1,2\n").beside(&project(parsed));
        workspace.write("new/dbt_project.yml", "name: p").write("new/codes.csv", saved);
        strings(&workspace.json("diff old new")["breaks"], "id")
    };
    assert_eq!(breaks("id,y\n1,2\n", "id,y\n1,2\n"), ["model.p.m"]);
    assert_eq!(breaks("id,x\n1,3\n", "id,y\n1,2\n"), [""; 0]);
    for csv in ["\u{feff}x,id\r\n1,2\r\n", "id, x \n", "\"id\",\"X\"\n1,2"] {
        assert_eq!(breaks(csv, csv), [""; 0], "{csv}");
    }
}

#[test]
fn what_dbt_fills_in_anew_each_time_is_no_edit() {
    let template = "select {{ run_started_at.strftime('%H%M%S') }} as batch from {{ ref('t') }}";
    let at = |time| shop().compiled("m", template, &format!("select {time} as batch from db.s.t"));
    assert_eq!(changes(&between(&at(101500), &at(113000))), "");

    let template = "select {{ model.meta.rate }} * {{ run_started_at.hour }} as x";
    let rated = |rate: u8| {
        let project = shop().compiled("m", template, &format!("select {rate} * 9 as x"));
        project.with("m", "meta", json!({"rate": rate}))
    };
    assert!(changes(&between(&rated(1), &rated(2))).starts_with("m:breaking"));

    let template = "{{ config(post_hook='grant all on x to ' ~ target.name) }} select 1 as a";
    let hooked =
        |sql: &str| shop().parsed("m", template).with("m", "config.post-hook", json!([sql]));
    let to = |sql| changes(&between(&hooked("grant all on x to prod"), &hooked(sql)));
    assert_eq!(to("grant all on x to ci"), "");
    assert_eq!(to("revoke all on x to prod"), "m:breaking rows");
}

#[test]
fn a_pivot_changes_only_if_something_upstream_does() {
    let template = "select {% for it in run_query('select a from ' ~ ref('t')) %} 1 as is_{{ it[0] }}, \
        {% endfor %} a from {{ ref('t') }}";
    let over = |names| shop().compiled("m", template, &format!("select {names} a from db.s.t"));
    let old = over("1 as is_x, 1 as is_y,");
    assert_eq!(changes(&between(&old, &over("1 as is_x,"))), "");
    let filtered = over("1 as is_x,").and("t", "select 1 as a, 2 as b, 3 as c where false");
    assert!(changes(&between(&old, &filtered)).starts_with("m:breaking -is_y"));
}

#[test]
fn a_model_that_reads_the_graph_changes_with_a_tag() {
    let template = "select 0 as n {% for it in graph.nodes.values() if 'x' in it.tags %} \
        union all select 1 {% endfor %}";
    let project = shop().parsed("m", template);
    let tagged = project.clone().with("u", "tags", json!(["x"]));
    assert_eq!(changes(&between(&project, &project)), "");
    assert_eq!(changes(&between(&project, &tagged)), "m:breaking rows, u:metadata");
    let template = "select '{% for it in graph.nodes.values() if 'x' in it.tags %}{{ it.name }}\
        {% endfor %}' as g";
    let project = shop().compiled("m", template, "select '' as g");
    let tagged = shop().compiled("m", template, "select 'u' as g").with("u", "tags", json!(["x"]));
    assert_eq!(changes(&between(&project, &tagged)), "m:breaking rows, u:metadata");
}

#[test]
fn a_column_that_has_lost_its_source_is_not_called_redefined() {
    let project = |columns: &str, a: &str| {
        let project = shop().and("m", &format!("select {columns} from db.s.t"));
        project.and("n", &format!("select {a}, p.b as name, upper(p.b) as big from db.s.m as p"))
    };
    let answer = between(&project("a, b", "a"), &project("a", "a + 1 as a"));
    assert_eq!(strings(&answer["breaks"], "id"), ["model.p.n"]);
    assert_eq!(answer["models"][1]["redefined"], json!(["a"]), "{answer}");
    let repointed = shop().and("m", "select a from db.s.t");
    let repointed = repointed.and("n", "select a, p.a as name, upper(p.b) as big from db.s.m as p");
    let answer = between(&project("a, b", "a"), &repointed);
    assert_eq!(answer["models"][1]["redefined"], json!(["name"]), "{answer}");
}

#[test]
fn a_source_and_the_seed_that_loads_it_are_one_table() {
    let csv = "id,x,y\n";
    let sum: String = Sha256::digest(csv.trim()).iter().map(|it| format!("{it:02x}")).collect();
    let project = Dbt::new("p").source("raw.codes");
    let mut project = project.model("s.m", &["codes"], "select id, x from db.raw.codes");
    let seed = json!({
        "name": "codes", "package_name": "p", "fqn": ["p", "raw", "codes"], "database": "db",
        "schema": "raw", "alias": "codes", "original_file_path": "codes.csv", "raw_code": "",
        "checksum": {"name": "sha256", "checksum": sum},
    });
    project.nodes.insert("seed.p.codes".into(), seed);
    let workspace = project.checked_out(&[("dbt_project.yml", "name: p"), ("codes.csv", csv)]);
    let source = workspace.json("show -m raw.codes");
    assert_eq!(strings(&source["columns"], "name"), ["id", "x", "y"], "{source}");
    assert_eq!(workspace.edges("-m raw.codes+ -c x").len(), 1);
    let note = workspace.json("-m codes+ -c x")["notes"].to_string();
    assert!(note.contains("trace `-m source:raw.codes+`"), "{note}");
    workspace.log(&[job("1", NOON, "select * from db.s.m")]);
    assert_eq!(strings(&workspace.json("stale --days 1 -m codes")["columns"], "column"), ["y"]);
    let excluded = workspace.json("stale --days 1 -m codes --exclude source:raw.codes");
    assert_eq!(excluded["columns"], json!([]));
    let left = workspace.json("remove --days 1 -m codes -c y");
    assert_eq!(strings(&left["manual"], "kind"), ["warehouse"]);
}
