//! What an ingest makes of templates.

use serde_json::json;

use super::super::text;
use super::shop;
use crate::workspace::{Workspace, strings};

fn columns(workspace: &Workspace, name: &str) -> String {
    let node = workspace.node(&format!("model.p.{name}"));
    format!("{}: {}", text(&node["status"]), strings(&node["columns"], "name").join(" "))
}

/// Each edge into a model, as `COLUMN ROLE [CONDITION]`.
fn uses(workspace: &Workspace, name: &str) -> Vec<String> {
    let answer = workspace.json("-m t+ -c a -c b -c c");
    let edges = answer["edges"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|it| it["to"]["id"] == format!("model.p.{name}"));
    let mut all = Vec::from_iter(edges.map(|it| {
        format!(
            "{} {} [{}]",
            text(&it["from"]["column"]),
            text(&it["role"]),
            text(&it["condition"])
        )
    }));
    all.sort();
    all
}

fn message(workspace: &Workspace, name: &str) -> String {
    text(&workspace.node(&format!("model.p.{name}"))["diagnostics"][0]["message"]).into()
}

#[test]
fn a_parsed_project_is_rendered_in_order_over_the_inferred_columns() {
    let workspace = shop()
        .parsed("first", "select {{ star(ref('t'), var('hidden')) }} from {{ ref('t') }}")
        .parsed(
            "second",
            "select {{ star(ref('first')) }}, {{ cents('a') }} as d from {{ ref('first') }}",
        )
        .with("first", "config.materialized", "view".into())
        .with_vars("{hidden: [b]}");
    assert_eq!(columns(&workspace, "second"), "resolved: a c d");
    assert_eq!(workspace.json("check")["templates"]["uncompiled"], 2);
    workspace.succeed(r#"ingest --vars {"hidden":["c"]}"#);
    assert_eq!(columns(&workspace, "second"), "resolved: a b d");
    workspace.write("lineage.toml", "[vars]\nhidden = ['b', 'c']\n").succeed("ingest");
    assert_eq!(columns(&workspace, "second"), "resolved: a d");
    assert!(workspace.refuse("ingest --vars hidden").contains("cannot read the vars"));
}

#[test]
fn every_branch_that_can_run_gives_edges_with_its_condition() {
    let template = "select a from {{ ref('t') }} where true \
        {% if is_incremental() %} and b > (select max(a) from {{ this }}) {% endif %} \
        {% if target.name in ['prod'] %} and c > 0 {% endif %}";
    let expected =
        ["a direct [-]", "b auxiliary [is_incremental()]", "c auxiliary [target.name == 'prod']"];
    for project in [
        shop().parsed("m", template),
        shop().compiled("m", template, "select a from db.s.t where true"),
    ] {
        let workspace = project.with_vars("{}");
        assert_eq!(
            uses(&workspace, "m").iter().filter(|it| !it.starts_with("a aux")).collect::<Vec<_>>(),
            expected
        );
        workspace
            .write("profiles.yml", "p: {target: prod, outputs: {prod: {}}}")
            .succeed("ingest --target dev");
        assert!(uses(&workspace, "m").contains(&expected[2].into()));
    }
    let workspace = shop().parsed("m", template).with_vars("{}");
    workspace.write("profiles.yml", "p: {target: prod, outputs: {prod: {}}}").succeed("ingest");
    assert!(uses(&workspace, "m").contains(&"c auxiliary [-]".into()));
}

#[test]
fn hooks_and_queries_of_a_template_give_edges() {
    let workspace = shop()
        .parsed("m", "{% do run_query('select max(b) from ' ~ ref('t')) %}select a, 0 as n from {{ ref('t') }}")
        .with("m", "config.post-hook", json!(["update {{ this }} set n = c from {{ ref('t') }} where '{{ var('k') }}' > ''"]))
        .with_vars("{k: key-1}");
    assert_eq!(columns(&workspace, "m"), "resolved: a n");
    assert_eq!(
        uses(&workspace, "m"),
        ["a direct [-]", "b auxiliary [run_query]", "c direct [post-hook]"]
    );
    assert!(!workspace.succeed("export --format json").out.contains("key-1"));
}

#[test]
fn an_unknown_value_matters_only_where_it_decides_names() {
    let query = "{% set found = run_query('select 1').columns[0].values() %}";
    let workspace = shop()
        .parsed("literal", &format!("{query}select a from {{{{ ref('t') }}}} where b = '{{{{ found[0] }}}}' and c > {{{{ env_var('N') }}}}"))
        .parsed("pivot", &format!("{query}select a {{% for v in found %}}, b as n_{{{{ v }}}}{{% endfor %}} from {{{{ ref('t') }}}}"))
        .parsed("either", &format!("{query}select a {{% if found %}}, b{{% endif %}} from {{{{ ref('t') }}}}"))
        .parsed("table", "select a from {{ env_var('TABLE') }}")
        .with_vars("{}");
    assert_eq!(columns(&workspace, "literal"), "resolved: a");
    assert_eq!(columns(&workspace, "pivot"), "partial: a");
    assert_eq!(columns(&workspace, "either"), "partial: a b");
    assert!(message(&workspace, "table").contains("env_var('TABLE')"));
    assert!(!workspace.json("export")["nodes"].to_string().contains("__unknown__"));
}

#[test]
fn dbt_is_the_judge_of_what_it_compiled() {
    let filled = "select {{ or_null(ref('t'), 'a') }} as x from {{ ref('t') }}";
    let workspace = shop()
        .compiled("same", filled, "select a as x from db.s.t")
        .compiled("unbuilt", filled, "select null as x from db.s.t")
        .compiled(
            "other",
            "select {{ var('c', 'a') }} as x from {{ ref('t') }}",
            "select b as x from db.s.t",
        )
        .compiled(
            "missing",
            "select {{ nowhere() }} as x from {{ ref('t') }}",
            "select c as x from db.s.t",
        )
        .with_vars("{}");
    let direct = ["same", "unbuilt", "other", "missing"].map(|it| uses(&workspace, it).join(" "));
    assert_eq!(direct, ["a", "a", "b", "c"].map(|it| format!("{it} direct [-]")));
    let check = workspace.json("check");
    assert_eq!(
        check["templates"],
        json!({"same": 1, "unbuilt": 1, "different": 2, "uncompiled": 0, "failed": 0})
    );
    assert_eq!(
        (&check["resolved"], workspace.codes()),
        (&json!(6), vec!["unbuilt-parents".into()])
    );
    assert!(text(&check["different"][0]["reason"]).contains("nowhere"));
}

#[test]
fn a_template_error_costs_one_model_and_names_its_place() {
    let workspace = shop()
        .with_macro("outer", "() %}\n{{ inner() }}")
        .with_macro("inner", "() %}\n\n{{ var('region') }}")
        .parsed("bad", "select a,\n  {{ outer() }} from {{ ref('t') }}")
        .parsed(
            "endless",
            "{% for i in range(99999) %}{% for j in range(99999) %}{% endfor %}{% endfor %}",
        )
        .parsed("good", "select {{ cents('a') }} as a from {{ ref('t') }}")
        .with_vars("{}");
    let found = &workspace.node("model.p.bad")["diagnostics"][0];
    assert_eq!(
        (text(&found["code"]), text(&found["file"]), &found["line"]),
        ("template-error", "models/bad.sql", &json!(2))
    );
    let expected =
        ["`region`", "`outer` (macros/outer.sql:2) → `inner` (macros/inner.sql:3)", "--vars"];
    assert!(expected.iter().all(|it| text(&found["message"]).contains(it)), "{found}");
    assert_eq!(["endless", "good"].map(|it| columns(&workspace, it)), ["opaque: ", "resolved: a"]);
}

#[test]
fn a_var_s_default_is_not_trusted_without_the_project_s_settings() {
    let workspace = Workspace::new();
    shop()
        .parsed("m", "select {{ var('c', 'a') }} from {{ ref('t') }}")
        .write(&workspace, "target");
    workspace.succeed("ingest target");
    assert_eq!(columns(&workspace, "m"), "partial: ");
    let hidden = "select {% for c in ['a'] if c not in var('hidden') %}{{ c }}{% endfor %} from {{ ref('t') }}";
    shop().parsed("m", hidden).write(&workspace, "target");
    workspace.succeed("ingest target");
    assert_eq!(columns(&workspace, "m"), "partial: a");
}

#[test]
fn a_column_that_an_unknown_value_may_name_is_not_called_missing() {
    let template = |last| {
        format!(
            "with c as (select {{{{ env_var('COLUMNS') }}}} from {{{{ ref('t') }}}}) \
             select c.x, y from c where exists (select t.{last} from {{{{ ref('t') }}}} t)"
        )
    };
    assert_eq!(shop().parsed("m", &template("a")).with_vars("{}").codes(), ["unknown-value"]);
    let codes = shop().parsed("m", &template("gone")).with_vars("{}").codes();
    assert_eq!(codes.iter().filter(|it| *it == "unknown-column").count(), 1);
}

#[test]
fn a_model_that_was_edited_since_dbt_parsed_it_is_warned_of() {
    let workspace = shop().parsed("m", "select a from {{ ref('t') }}").with_vars("{}");
    std::thread::sleep(std::time::Duration::from_millis(20));
    workspace.write("models/m.sql", "select a from {{ ref('t') }}\r\n");
    assert!(!workspace.succeed("ingest").err.contains("dbt parse"));
    workspace.write("models/m.sql", "select b from {{ ref('t') }}");
    for command in ["ingest", "diff latest target"] {
        assert!(workspace.succeed(command).err.contains("models/m.sql has changed"), "{command}");
    }
}

#[test]
fn no_secret_is_shown_and_only_what_models_reach_is_stored() {
    let workspace = shop()
        .with_macro(
            "salt",
            "() %}{# in-comment #}{% if target.name == 'prod' %}'in-branch'{% else %}''{% endif %}",
        )
        .with_macro("unreached", "() %}in-operation")
        .with_macro("grant", "() %}select 'in-hook'")
        .parsed("hooked", "{{ config(post_hook=\"{{ grant() }}\") }} select a from {{ ref('t') }}")
        .with("hooked", "config.post-hook", json!([{"sql": "{{ grant() }}"}]))
        .parsed("salted", "select a || {{ salt() }} as a from {{ ref('t') }}")
        .parsed("filtered", "select a from {{ ref('t') }} where a = {{ salt() }}")
        .compiled(
            "same",
            "select a || '{{ env_var('K') }}' as a from {{ ref('t') }}",
            "select a || 'in-env-1' as a from db.s.t",
        )
        .compiled(
            "other",
            "select {{ gone() }} || '{{ env_var('K') }}' as a from {{ ref('t') }}",
            "select a || 'in-env-2' as a from db.s.t",
        )
        .with_vars("{unread: in-var}");
    let export = workspace.succeed("export --format json").out;
    assert!(!export.contains("in-") && !export.contains("endmacro"), "{export}");
    let snapshot = lineage_store::Store::new(workspace.path(".lineage")).latest().unwrap().unwrap();
    let stored = format!("{:?}", snapshot.project("p").unwrap());
    assert!(stored.contains("in-branch"));
    let cached = std::fs::read(workspace.path(".lineage/cache/resolved")).unwrap();
    assert!(!String::from_utf8_lossy(&cached).contains("in-"));
    assert!(["in-env", "in-var", "in-operation", "in-hook"].iter().all(|it| !stored.contains(it)));
    let before = workspace.json("export")["nodes"].clone();
    workspace.write("graph.json", export).succeed("ingest graph.json --store other");
    assert_eq!(workspace.json("export --store other")["nodes"], before);
}

#[test]
fn a_stored_project_is_rendered_again_beside_another() {
    let workspace = shop()
        .parsed("m", "select {{ star(ref('t'), var('hidden')) }} from {{ ref('t') }}")
        .with(
            "m",
            "config.post-hook",
            json!(["delete from {{ this }} where a in (select b from {{ ref('t') }})"]),
        )
        .with_vars("{hidden: [b]}");
    let before = workspace.node("model.p.m");
    workspace
        .write("sql/v.sql", "create view db.s.v as select a from db.s.m")
        .succeed("ingest sql");
    assert_eq!(workspace.node("model.p.m"), before);
}

#[test]
fn a_value_of_env_var_is_masked_in_settings_and_in_what_is_inlined() {
    let configured =
        |key: &str| format!("{{{{ config({key}=env_var('K')) }}}}select a from {{{{ ref('t') }}}}");
    let hidden = "select '{{ env_var('K') }}' as a";
    let workspace = shop()
        .parsed("hooked", &configured("post_hook"))
        .with("hooked", "config.post-hook", json!(["delete from {{ this }} where a = 'in-hook'"]))
        .parsed("headed", &configured("sql_header"))
        .with("headed", "config.sql_header", "set x = 'in-header'".into())
        .compiled(
            "described",
            "{{ config(meta={'k': env_var('K')}) }}select '{{ config.get('meta').k }}' as a",
            "select 'in-meta' as a",
        )
        .with("described", "config.meta.k", "in-meta".into())
        .compiled("inner", hidden, "select 'in-cte' as a")
        .with("inner", "config.materialized", "ephemeral".into())
        .compiled(
            "outer",
            "select a from {{ ref('inner') }}",
            "with __dbt__cte__inner as (select 'in-cte' as a) select a from __dbt__cte__inner",
        )
        .with(
            "outer",
            "extra_ctes",
            json!([{"id": "model.p.inner", "sql": "__dbt__cte__inner as (select 'in-cte' as a)"}]),
        )
        .with_vars("{}");
    let export = workspace.succeed("export --format json").out;
    assert!(!export.contains("in-"), "{export}");
    assert_eq!(workspace.json("check")["templates"]["different"], 0);
}

#[test]
fn a_formula_has_the_steps_of_each_branch() {
    let template =
        "select a, b * {{ 2 if is_incremental() else 3 }} as v, c + 1 as w from {{ ref('t') }}";
    let workspace = shop().parsed("m", template).with_vars("{}");
    let steps = &workspace.json("show -m m -c v")["steps"];
    assert_eq!(crate::workspace::strings(steps, "expression"), ["b * 3", "b * 2", "2"]);
    assert_eq!(steps[1]["condition"], "is_incremental()");
    assert_eq!(workspace.json("show -m m -c w")["steps"].as_array().unwrap().len(), 2);
}

#[test]
fn a_duckdb_profile_without_a_schema_builds_in_main() {
    let template = "select {{ 'b' if target.schema == 'other' else 'a' }} as x from {{ ref('t') }}";
    let workspace = shop().parsed("m", template).with_vars("{}");
    workspace.write("profiles.yml", "p: {target: dev, outputs: {dev: {type: duckdb}}}");
    workspace.succeed("ingest");
    assert_eq!(
        uses(&workspace, "m"),
        ["a direct [-]", "b direct [a test of where it is deployed]"]
    );
}
