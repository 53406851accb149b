//! What a dbt project needs besides what its models' SQL reads.

use serde_json::{Value, json};

use crate::logs::{NOON, job, name};
use crate::workspace::{Dbt, Workspace};

const STALE: &str = "stale --days 1 --as-of 2026-03-01";
const M: &str = "model.p.m";
const SIDE: &str = "model.p.side";
const FEED: &str = "source.p.feed";

/// Only `m.a` is read, so that this is all that the plain project lists.
const ALL: [&str; 7] = ["feed.q", "feed.r", "m.b", "m.c", "side", "side.j", "side.k"];

fn project() -> Dbt {
    Dbt::new("p")
        .source("raw.feed")
        .columns("feed", "p q r")
        .model("s.m", &["feed"], "select p as a, 2 as b, 3 as c from db.raw.feed")
        .model("s.side", &[], "select 1 as j, 2 as k")
}

fn with(mut project: Dbt, id: &str, fields: Value) -> Dbt {
    let node = match id.split('.').next().unwrap() {
        "source" => &mut project.sources[id],
        "model" | "operation" | "widget" => project.nodes.entry(id).or_insert(json!({})),
        kind => {
            let section = format!("{kind}s").replace("querys", "queries");
            &mut project.sections.entry(section).or_insert(json!({}))[id]
        }
    };
    if node["name"].is_null() {
        node["name"] = id.rsplit('.').next().into();
    }
    node.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    project
}

fn with_macro(project: Dbt, id: &str, body: &str) -> Dbt {
    let sql = format!("{{% macro {}() %}}{body}{{% endmacro %}}", id.rsplit('.').next().unwrap());
    with(project, &format!("macro.{id}"), json!({"macro_sql": sql}))
}

fn parents(ids: &[&str]) -> Value {
    json!({"nodes": ids})
}

fn logged(project: &Dbt) -> Workspace {
    let workspace = Workspace::of(project);
    workspace.log(&[job("1", NOON, "select a from db.s.m")]);
    workspace
}

fn findings(workspace: &Workspace) -> Vec<Value> {
    let report = workspace.json(STALE);
    ["models", "columns"].iter().flat_map(|it| report[it].as_array().unwrap().clone()).collect()
}

/// Those of [`ALL`] that are not unused. One that is unknown has a question mark.
fn kept_in(workspace: &Workspace) -> String {
    let findings = findings(workspace);
    let state = |place: &&str| match findings.iter().find(|it| name(it) == *place) {
        None => Some(place.to_string()),
        Some(found) => (found["state"] == "unknown").then(|| format!("{place}?")),
    };
    Vec::from_iter(ALL.iter().filter_map(state)).join(" ")
}

fn kept(project: &Dbt) -> String {
    kept_in(&logged(project))
}

#[track_caller]
fn assert_kept(id: &str, cases: &[(Value, &str)]) {
    for (fields, expected) in cases {
        assert_eq!(kept(&with(project(), id, fields.clone())), *expected, "{fields}");
    }
}

#[test]
fn any_setting_that_names_a_column_keeps_it() {
    assert_kept(
        M,
        &[
            (json!({"config": {"row_access_policy": "gov.by_region on (B)"}}), "m.b"),
            (json!({"config": {"never_seen": {"b": "mask", "also": [{"x": "c"}]}}}), "m.b m.c"),
            (json!({"config": {"properties": {"sorted_by": "ARRAY['b']"}}}), "m.b"),
            (
                json!({"config": {"indexes": [{"columns": ["a"], "include": "b", "name": "c"}]}}),
                "m.b",
            ),
            (json!({"never_seen": ["b"]}), "m.b"),
            (json!({"columns": {"b": {"mask": {"using": "c"}}}}), "m.b m.c"),
            (json!({"columns": {"b": {"config": {"sort_key": true}}, "c": {"x": false}}}), "m.b"),
        ],
    );
}

#[test]
fn a_setting_that_only_describes_a_column_does_not() {
    let config =
        json!({"column_types": {"b": "int"}, "tags": ["b"], "meta": {"b": "c"}, "alias": "b"});
    let column = json!({"description": "c", "policy_tags": ["c"], "constraints": []});
    let fields = json!({"config": config, "primary_key": ["b"], "columns": {"b": column}});
    assert_kept(M, &[(fields, "")]);
}

#[test]
fn a_column_of_several_words_is_found_in_a_setting() {
    for key in ["incremental_predicates", "never_seen"] {
        let sql = r#"select p as a, 2 as "Sold On", 3 as "Sold By" from db.raw.feed"#;
        let fields = json!({"compiled_code": sql, "config": {key: [r#"t."Sold On" > 0"#]}});
        let names = Vec::from_iter(findings(&logged(&with(project(), M, fields))).iter().map(name));
        assert!(names.contains(&"m.Sold By".into()) && !names.contains(&"m.Sold On".into()));
    }
}

#[test]
fn a_constraint_keeps_its_columns_on_both_sides() {
    let on_b = |constraint| json!({"columns": {"b": {"constraints": [constraint]}}});
    let key = |to| json!({"type": "foreign_key", "to": to, "to_columns": ["k"]});
    let old_key = json!({"type": "foreign_key", "columns": ["c"], "expression": "s.side (j)"});
    assert_kept(
        M,
        &[
            (on_b(json!({"type": "check", "expression": "c > 0"})), "m.b m.c"),
            (on_b(key("\"db\".\"s\".\"side\"")), "m.b side side.k"),
            (on_b(key("ref('side')")), "m.b side side.k"),
            (json!({"constraints": [old_key]}), "m.c side side.j"),
        ],
    );
}

#[test]
fn a_source_keeps_what_its_freshness_and_its_partitions_name() {
    let freshness = json!({"warn_after": {"count": 1, "period": "r"}, "filter": "q = 0"});
    let external = json!({"location": "s3://r", "partitions": [{"name": "q", "data_type": "r"}]});
    let query = "select max(k) from s.side join {{ this }} using (q)";
    assert_kept(
        FEED,
        &[
            (json!({"freshness": freshness}), "feed.q"),
            (json!({"config": {"freshness": freshness, "loaded_at_field": "r"}}), "feed.q feed.r"),
            (json!({"loaded_at_query": query}), "feed.q side side.k"),
            (json!({"external": external}), "feed.q"),
        ],
    );
}

#[test]
fn a_hook_keeps_what_it_names_in_other_tables_while_its_model_is_in_use() {
    let hook = |sql| json!({"config": {"post-hook": [{"sql": sql}]}});
    assert_kept(
        M,
        &[
            (hook("delete from {{ target.schema }}.side where k = 1"), "side side.k"),
            (hook("create table x as select count(*) from s.side"), "side"),
            (hook("copy {{ this }} to 'f'"), "m.b? m.c?"),
            (hook("grant select on {{ this }} to side"), ""),
        ],
    );
    assert_kept(SIDE, &[(hook("select 1 from raw.feed where q = 1"), "")]);
    // Without this model, the source would keep those rows.
    assert_kept(SIDE, &[(hook("delete from raw.feed where q = 1"), "feed.q side")]);
}

#[test]
fn a_hook_of_the_run_keeps_what_it_and_its_macros_name() {
    let hook = json!({"raw_code": "{{ tidy(ref('side')) }}", "depends_on": parents(&[SIDE])});
    let project = with_macro(with(project(), "operation.p.end", hook), "p.tidy", "analyze t (k)");
    assert_eq!(kept(&project), "side side.k?");
    assert_kept("operation.p.end", &[(json!({"raw_code": "select q from raw.feed"}), "feed.q")]);
}

#[test]
fn a_hook_that_goes_through_the_results_may_need_the_columns_that_their_meta_names() {
    let each = "{% for it in results %}select max({{ it.node.meta.mark }}) \
        from {{ it.node.relation_name }};{% endfor %}";
    let project = with(project(), M, json!({"meta": {"mark": "b", "other": "c"}}));
    assert_eq!(kept(&with(project, "operation.p.end", json!({"raw_code": each}))), "m.b?");
}

#[test]
fn a_macro_that_no_node_calls_keeps_what_it_could_name() {
    for (body, expected) in [
        ("{% do run_query('select k from ' ~ ref('side')) %}", "side side.k?"),
        ("{% set q %}select * from s.side{% endset %}", "side side.j? side.k?"),
        ("{{ utils.compare(source('raw', 'feed')) }}", "feed.q? feed.r?"),
        ("{% do run_query('select b from ' ~ table) %}", "m.b?"),
        ("{{ helper(ref('side')) }}", "side side.j?"),
        ("select b from {{ table }}", ""),
        ("{% do run_query('drop schema b') %}", ""),
    ] {
        let project = with_macro(with_macro(project(), "utils.compare", ""), "p.helper", "max(j)");
        assert_eq!(kept(&with_macro(project, "p.chore", body)), expected, "{body}");
    }
}

/// With `vars: {key: b, keys: [k], table: side}` in dbt_project.yml.
fn kept_with_vars(project: &Dbt) -> String {
    let workspace = Workspace::new();
    project.write(&workspace, "target");
    let settings = "name: p\nvars: {key: b, keys: [k], column: k, table: side}";
    workspace.write("dbt_project.yml", settings).succeed("ingest target");
    workspace.log(&[job("1", NOON, "select a from db.s.m")]);
    kept_in(&workspace)
}

#[test]
fn a_hook_may_get_its_column_from_a_variable_or_from_meta() {
    for (column, expected) in [
        ("var('key')", "m.b?"),
        ("var('unset')", "m.b? m.c?"),
        ("env_var('KEY')", "m.b? m.c?"),
        ("config.get('meta')['index']", "m.c?"),
        ("model.meta.index", "m.c?"),
    ] {
        let sql = format!("create index on {{{{ this }}}} ({{{{ {column} }}}})");
        for hook in [&*sql, "{{ f() }}"] {
            let config = json!({"post-hook": [hook], "meta": {"index": "c", "note": "b"}});
            let project = with_macro(with(project(), M, json!({"config": config})), "p.f", &sql);
            assert_eq!(kept_with_vars(&project), expected, "{column} {hook}");
        }
    }
    let grant = json!({"config": {"post-hook": ["grant select on {{ this }} to {{ var('x') }}"]}});
    assert_kept(M, &[(grant, "")]);
}

#[test]
fn an_operation_may_get_its_columns_from_elsewhere() {
    let all = "side side.j? side.k?";
    for (query, expected) in [
        ("'select ' ~ var('keys')|join(',') ~ ' from ' ~ ref('side')", "side side.k?"),
        ("'select ' ~ var('unset')|join(',') ~ ' from ' ~ ref('side')", all),
        ("'select ' ~ column ~ ' from ' ~ ref('side')", all),
        ("'select * from ' ~ ref(var('table'))", all),
        ("'create table copy_of as table ' ~ ref('side')", all),
        ("'delete from ' ~ ref('side') ~ ' where k < ' ~ var('unset')", "side side.k?"),
    ] {
        let name = "generate_report_name";
        let sql =
            format!("{{% macro {name}(column) %}}{{% do run_query({query}) %}}{{% endmacro %}}");
        let project = with(project(), &format!("macro.p.{name}"), json!({"macro_sql": sql}));
        assert_eq!(kept_with_vars(&project), expected, "{query}");
    }
}

#[test]
fn a_query_that_runs_only_in_a_build_may_get_its_column_from_a_variable() {
    let any = "feed.q? feed.r? m.b? m.c? side side.j? side.k?";
    for (name, expected) in [("column", "side side.k"), ("unset", any)] {
        for jinja in [
            "{% set q %}select max({{ VAR }}) from {{ ref('side') }}{% endset %}{% do run_query(q) %}",
            "{% set x = VAR %}{% call statement() %}select {{ x }} from s.side{% endcall %}",
            "{% set most = f(ref('side'), VAR) %}",
            "{% set all = not_installed.get_column_values(ref('side'), VAR) %}",
        ] {
            let unrendered = any.replace("side ", "side? ");
            let expected = if jinja.contains("not_installed") { &unrendered } else { expected };
            let jinja = jinja.replace("VAR", &format!("var('{name}')"));
            let fields = json!({"raw_code": format!("{jinja} select p as a, 2 as b, 3 as c from db.raw.feed"), "depends_on": parents(&[FEED, SIDE])});
            let sql = "{% macro f(t, x) %}{% do run_query('select max(' ~ x ~ ') from ' ~ t) %}{% endmacro %}";
            let project = with(with(project(), M, fields), "macro.p.f", json!({"macro_sql": sql}));
            assert_eq!(kept_with_vars(&project), expected, "{jinja}");
        }
    }
}

#[test]
fn a_hook_that_hands_an_unknown_variable_to_a_package_may_need_any_column() {
    let project = || with_macro(project(), "tools.add_index", "create index on {{ t }} ({{ c }})");
    for (argument, expected) in [("'b'", "m.b"), ("var('unset')", "m.b? m.c?")] {
        let hook = format!("{{{{ tools.add_index(this, {argument}) }}}}");
        assert_eq!(kept(&with(project(), M, json!({"config": {"post-hook": [hook]}}))), expected);
    }
}

#[test]
fn the_remedy_for_a_package_s_hook_clears_its_doubt() {
    let hook = json!({"package_name": "watch", "raw_code": "{{ upload() }}"});
    let project = with(project(), SIDE, json!({"package_name": "watch"}));
    let project = with(project, "operation.watch.end", hook);
    let workspace = logged(&with_macro(project, "watch.upload", "insert into {{ ref('side') }}"));
    let remedy = workspace.json(STALE)["blockers"][0]["remedy"].to_string();
    assert!(remedy.contains("`package:watch`") && !remedy.contains("Compile"), "{remedy}");
    assert_eq!(workspace.json(&format!("{STALE} --keep package:watch"))["blockers"], json!([]));
}

#[test]
fn a_macro_that_dbt_or_a_node_calls_is_no_operation() {
    let body = "select k from {{ ref('side') }}";
    for id in ["p.generate_schema_name", "p.default__dateadd", "p.bigquery__f", "utils.chore"] {
        let project = with_macro(with_macro(project(), "dbt.dateadd", ""), id, body);
        assert_eq!(kept(&project), "", "{id}");
    }
    let test = json!({"macro_sql": format!("{{% test t(model) %}}{body}{{% endtest %}}")});
    assert_kept("macro.p.test_t", &[(test, "")]);
    let caller = with(project(), SIDE, json!({"raw_code": "{{ f() }}"}));
    assert_eq!(kept(&with_macro(caller, "p.f", body)), "");
}

#[test]
fn a_project_s_own_materialization_may_name_a_column() {
    let project = with(project(), M, json!({"config": {"materialized": "vault"}}));
    let sql = "{% materialization vault, default %}delete from t where b{% endmaterialization %}";
    let id = "macro.p.materialization_vault_default";
    assert_eq!(kept(&with(project, id, json!({"macro_sql": sql}))), "m.b?");
}

#[test]
fn a_branch_that_was_not_compiled_keeps_a_table_that_it_spells_out() {
    let branch =
        r#"{% if is_incremental() %} where p != "--" and q in (select k from s.side){% endif %}"#;
    let template = format!("select p as a, 2 as b, 3 as c from db.raw.feed{branch}");
    assert_kept(M, &[(json!({"raw_code": template}), "feed.q? side side.k?")]);
}

#[test]
fn the_text_of_an_operation_or_an_unknown_setting_is_never_stored() {
    let project = with(project(), M, json!({"config": {"never_seen": "b hunter2"}}));
    let project = with_macro(project, "p.chore", "select 'hunter2' from {{ ref('side') }}");
    let export = Workspace::of(&project).json("export").to_string();
    assert!(
        export.contains("never_seen") && export.contains("chore") && !export.contains("hunter2")
    );
}

#[test]
fn a_kind_of_node_or_a_section_that_is_not_known_keeps_its_parents() {
    let expected = "side side.j? side.k?";
    assert_kept("widget.p.w", &[(json!({"depends_on": parents(&[SIDE])}), expected)]);
    assert_kept(
        "gadget.p.g",
        &[
            (json!({"depends_on": parents(&[SIDE])}), expected),
            (json!({"input": {"model": "ref('side')"}}), expected),
            (json!({"colour": "side"}), ""),
        ],
    );
}

#[test]
fn a_model_needs_all_that_the_functions_which_it_calls_read() {
    let function = |body: &str| {
        let arguments = json!([{"name": "x"}]);
        let fields =
            json!({"compiled_code": body, "arguments": arguments, "depends_on": parents(&[SIDE])});
        with(project(), "function.p.f", fields)
    };
    let sql = "select s.f(p) as a, 2 as b, 3 as c from db.raw.feed";
    let calling = |project| with(project, M, json!({"compiled_code": sql}));
    let scaled = function("x * (select max(k) from db.s.side)");
    assert_eq!(kept(&calling(scaled.clone())), "side side.k");
    assert_eq!(
        kept(&calling(function("select k from db.s.side where j = x;"))),
        "side side.j side.k"
    );
    let python = with(scaled, "function.p.f", json!({"language": "python"}));
    assert_eq!(kept(&calling(python)), "side side.j? side.k?");
}

/// `sales` describes `m`, and `total` is its one metric.
fn with_semantic_layer(project: Dbt) -> Dbt {
    let sales = json!({
        "depends_on": parents(&[M]), "entities": [{"name": "buyer", "type": "primary", "expr": "a"}],
        "dimensions": [{"name": "shop", "expr": "b"}],
    });
    let own = json!({"semantic_model": "sales", "agg": "sum"});
    let total = json!({
        "depends_on": parents(&["semantic_model.p.sales"]),
        "type_params": {"expr": "a", "metric_aggregation_params": own},
    });
    with(with(project, "semantic_model.p.sales", sales), "metric.p.total", total)
}

#[test]
fn the_time_spine_is_in_use() {
    let custom = json!([{"name": "year", "column_name": "j"}]);
    let spine = json!({"standard_granularity_column": "k", "custom_granularities": custom});
    assert_kept(SIDE, &[(json!({"time_spine": spine}), "side side.j side.k")]);

    let by_name = project().model("s.metricflow_time_spine", &[], "select 1 as date_day, 2 as z");
    let listed = |project: &Dbt| {
        let names = Vec::from_iter(findings(&logged(project)).iter().map(name));
        names.into_iter().filter(|it| it.starts_with("metricflow")).collect::<Vec<_>>()
    };
    assert_eq!(listed(&by_name).len(), 3);
    assert_eq!(listed(&with_semantic_layer(by_name)), ["metricflow_time_spine.z"]);
}

#[test]
fn saved_queries_and_conversions_of_metrics_are_resolved() {
    let on_total = parents(&["metric.p.total"]);
    let saved = json!({
        "depends_on": on_total, "query_params": {"group_by": ["Dimension('buyer__shop')"]},
        "exports": [{"name": "daily", "config": {"database": "db", "schema_name": "s"}}],
    });
    let conversion = json!({
        "entity": "buyer", "base_metric": {"name": "total"}, "conversion_metric": {"name": "total"},
        "constant_properties": [{"base_property": "shop", "conversion_property": "shop"}],
    });
    let metric =
        json!({"depends_on": on_total, "type_params": {"conversion_type_params": conversion}});
    let project = with(with_semantic_layer(project()), "saved_query.p.by_shop", saved);
    let workspace = Workspace::of(&with(project, "metric.p.returns", metric));
    assert_eq!(workspace.codes(), [""; 0]);
    let edges = workspace.edges("-m m+ -c b");
    for reader in ["by_shop", "returns"] {
        assert!(edges.contains(&format!("sales.shop -auxiliary-> {reader}")), "{edges:?}");
    }
}

#[test]
fn a_unit_test_keeps_nothing_and_is_listed_with_its_columns() {
    let given = json!([{"input": "source('raw', 'feed')", "format": "csv", "rows": "p,q\n1,2"}]);
    let test = json!({"depends_on": parents(&[M]), "given": given, "expect": {"rows": [{"b": 2}]}});
    let id = "unit_test.p.m.adds_up";
    let workspace = logged(&with(with(project(), id, test), id, json!({"checksum": "af35"})));
    assert_eq!(kept_in(&workspace), "");
    let tested =
        findings(&workspace).into_iter().filter(|it| it["tests"].to_string().contains("adds_up"));
    assert_eq!(Vec::from_iter(tested.map(|it| name(&it))), ["m.b", "feed.q"]);
}

#[test]
fn sql_is_out_of_date_once_any_macro_behind_it_is_edited() {
    let version = |inner: &str, unrelated: &str| {
        let project = with(project(), M, json!({"raw_code": "{{ outer() }}"}));
        let project =
            with_macro(project, "p.outer", "{{ adapter.dispatch('x') }}{{ utils.inner() }}");
        with_macro(with_macro(project, "utils.default__inner", inner), "p.unrelated", unrelated)
    };
    for (inner, unrelated, status) in [("1", "2", "resolved"), ("2", "1", "opaque")] {
        let workspace = Workspace::of(&version("1", "1"));
        with(version(inner, unrelated), M, json!({"compiled_code": null}))
            .write(&workspace, "target");
        workspace.succeed("ingest target");
        assert_eq!(workspace.node(M)["status"], status);
    }
}

#[test]
fn state_keeps_a_model_that_only_production_builds() {
    let production = project().model("s.export", &["side"], "select k from db.s.side");
    let workspace = Workspace::of(&production);
    project().write(&workspace, "dev");
    workspace.succeed("ingest dev --state target");
    workspace.log(&[job("1", NOON, "select a, k from db.s.m, db.s.export")]);
    assert_eq!(kept_in(&workspace), "side side.k");
}

#[test]
fn sql_may_read_a_model_by_the_view_of_its_latest_version() {
    let fields = json!({"relation_name": "db.s.side_v2", "version": 2, "latest_version": "2"});
    let sql = "select k as a, 2 as b, 3 as c from db.s.side, db.raw.feed";
    let project = with(with(project(), SIDE, fields), M, json!({"compiled_code": sql}));
    assert_eq!(kept(&project), "side side.k");
}
