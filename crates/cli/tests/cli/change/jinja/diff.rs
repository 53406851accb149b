//! `diff` compares our renders of two versions.

use serde_json::{Value, json};

use super::super::diff::changes;
use super::shop;
use crate::workspace::{Dbt, Workspace, strings};

/// Writes two versions, each with its vars, as `old` and `new`.
pub(crate) fn with_both(sides: [(&Dbt, &str); 2]) -> Workspace {
    let workspace = sides[0].0.beside(sides[1].0);
    for (folder, (_, vars)) in ["old", "new"].into_iter().zip(sides) {
        workspace.write(&format!("{folder}/dbt_project.yml"), format!("name: p\nvars: {vars}"));
    }
    workspace
}

pub(super) fn diff(sides: [(&Dbt, &str); 2]) -> Value {
    with_both(sides).json("diff old new")
}

#[test]
fn an_edited_macro_or_var_changes_the_models_that_it_alters() {
    let project = shop()
        .parsed("money", "select {{ cents('a') }} as a from {{ ref('t') }}")
        .parsed("public", "select {{ star(ref('t'), var('hidden')) }} from {{ ref('t') }}");
    let edited = project.clone().with_macro("default__cents", "(column) %}{{ column }} / 10");
    let answer = diff([(&project, "{hidden: [b]}"), (&edited, "{hidden: [b, c]}")]);
    assert_eq!(changes(&answer), "money:breaking ~a, public:breaking -c");
    let reasons = [0, 1].map(|at| answer["models"][at]["reasons"][0].clone());
    assert_eq!(reasons, ["the macro `default__cents` has changed", "the var `hidden` has changed"]);
}

#[test]
fn it_does_not_matter_what_dbt_compiled_against() {
    let template = "select {{ or_null(ref('t'), 'a') }} as x from {{ ref('t') }} {% if is_incremental() %} where b > 0 {% endif %}";
    let production = shop().compiled("m", template, "select a as x from db.s.t where b > 0");
    for other in [
        shop().compiled("m", template, "select null as x from db.s.t"),
        shop().parsed("m", template),
    ] {
        assert_eq!(changes(&diff([(&production, "{}"), (&other, "{}")])), "");
        assert_eq!(changes(&diff([(&other, "{}"), (&production, "{}")])), "");
    }
    let edited = shop().parsed("m", &template.replace("b > 0", "b > 1"));
    let answer = diff([(&production, "{}"), (&edited, "{}")]);
    assert_eq!(changes(&answer), "m:breaking rows");
    assert_eq!(answer["models"][0]["reasons"][0], "its rows may change under `is_incremental()`");
}

#[test]
fn a_star_follows_its_parent_though_dbt_compiled_it_against_the_old_table() {
    let project = shop().compiled(
        "m",
        "select {{ star(ref('t')) }} from {{ ref('t') }}",
        "select a, b, c from db.s.t",
    );
    let answer =
        diff([(&project, "{}"), (&project.clone().and("t", "select 1 as a, 2 as b"), "{}")]);
    assert_eq!(changes(&answer), "m:breaking -c, t:breaking -c");
    assert_eq!(answer["breaks"], Value::Array(Vec::new()));
}

#[test]
fn an_edit_to_what_no_render_shows_is_a_change() {
    for condition in [
        "b > '{{ run_started_at - modules.datetime.timedelta(days=«7|30») }}'",
        "b = '{{ env_var('«A|B»') }}'",
        "{% if env_var('MODE') «==|!=» 'prod' %}b > 0 and{% endif %} true",
        "{% set v = run_query('select 1')[0][0] %}{% set w = v« * 2|» %}b > {{ w }}",
        "{% if var('on', false) %}b «>|<» 0 and{% endif %} true",
    ] {
        let project = |columns: &str, condition: &str| {
            shop()
                .parsed("m", &format!("select {columns} from {{{{ ref('t') }}}} where {condition}"))
        };
        let [old, new] = super::super::sides(condition);
        let from = |after: Dbt| changes(&diff([(&project("a", &old), "{}"), (&after, "{}")]));
        assert_eq!(from(project("a", &new)), "m:breaking rows", "{condition}");
        assert_eq!(
            from(project("a, {{ cents('c') }} as d", &old)),
            "m:non-breaking +d",
            "{condition}"
        );
    }
}

#[test]
fn a_template_that_now_fails_is_a_break_though_it_is_unchanged_and_was_compiled() {
    let template = "{% if 'b' not in names(ref('t')) %}{{ exceptions.raise_compiler_error('no b') }}\
        {% endif %}select a from {{ ref('t') }}";
    let production = shop().compiled("m", template, "select a from db.s.t");
    let reasons =
        |head: Dbt| strings(&diff([(&production, "{}"), (&head, "{}")])["breaks"], "reason");
    let unchanged = || shop().parsed("m", template);
    assert_eq!(reasons(unchanged()), [""; 0]);
    let narrowed = unchanged().and("t", "select 1 as a");
    assert!(changes(&diff([(&production, "{}"), (&narrowed, "{}")])).starts_with("m:breaking"));
    let broken = reasons(narrowed);
    assert!(matches!(&broken[..], [only] if only.ends_with("no b")), "{broken:?}");
    let calling =
        |call: &str| reasons(shop().parsed("m", &format!("select {{{{ {call} }}}} as a")));
    let undefined = ["its Jinja cannot be rendered: the macro `nowhere` is not defined"];
    assert_eq!([calling("nowhere()"), calling("p.nowhere() ~ cents(1)")], [undefined; 2]);
    // dbt may have a function or a method that we lack, and `--vars` may set a new var.
    for call in ["adapter.nowhere()", "joiner()", "var('new')"] {
        assert_eq!(calling(call), [""; 0], "{call}");
    }
}

#[test]
fn what_a_hook_runs_changes_with_its_macros_and_vars() {
    let project = |body: &str| {
        shop()
            .with_macro("tidy", &format!("() %}}{body}"))
            .parsed("m", "select a from {{ ref('t') }}")
            .with("m", "config.post-hook", json!([{"sql": "{{ tidy() }}"}]))
    };
    let deleting = project("delete from {{ this }} where a < {{ var('least') }}");
    let from = |head: &Dbt, vars| changes(&diff([(&deleting, "{least: 1}"), (head, vars)]));
    assert_eq!(from(&deleting, "{least: 1}"), "");
    assert_eq!(from(&deleting, "{least: 2}"), "m:breaking rows");
    let audit = project("insert into audit values ('{{ this }}')");
    let in_ci = audit.clone().with("m", "schema", "pull_request".into()).with(
        "m",
        "relation_name",
        "db.pull_request.m".into(),
    );
    assert!(!changes(&diff([(&audit, "{}"), (&in_ci, "{}")])).contains("breaking"));
    assert_eq!(from(&project("truncate table {{ this }}"), "{least: 1}"), "m:breaking rows");
}

#[test]
fn an_old_catalog_does_not_hide_the_type_that_a_template_now_gives() {
    let project =
        |value: &str| shop().parsed("m", &format!("select {value} as x")).columns("m", "x=text");
    let answer = diff([(&project("'a'::text"), "{}"), (&project("1::integer"), "{}")]);
    assert_eq!(answer["models"][0]["retyped"], json!(["x"]));
}

#[test]
fn earlier_sql_is_not_kept_once_a_model_that_was_pasted_into_it_is_gone() {
    let ephemeral = |project: Dbt, name: &str, template: &str| {
        project.parsed(name, template).with(name, "config.materialized", "ephemeral".into())
    };
    let (outer, pasted) = (
        "select * from {{ ref('near') }}",
        "with __dbt__cte__far as (select a from db.s.v), \
         __dbt__cte__near as (select a from __dbt__cte__far) select * from __dbt__cte__near",
    );
    let old = ephemeral(shop().parsed("v", "select 1 as a"), "far", "select a from {{ ref('v') }}");
    let old = ephemeral(old, "near", "select a from {{ ref('far') }}").compiled("m", outer, pasted);
    let new = ephemeral(shop(), "near", "select 1 as a").parsed("m", outer);
    assert_eq!(diff([(&old, "{}"), (&new, "{}")])["breaks"], json!([]));
}

#[test]
fn a_macro_that_is_gone_breaks_the_models_that_still_call_it() {
    let template = "select {{ half('a') }} as a from {{ ref('t') }}";
    let old = shop().with_macro("half", "(it) %}{{ it }} / 2");
    let old = old.compiled("m", template, "select a / 2 as a from db.s.t");
    let answer = diff([(&old, "{}"), (&shop().parsed("m", template), "{}")]);
    assert_eq!(strings(&answer["breaks"], "reason"), ["it calls the macro `half`, which is gone"]);
}

#[test]
fn borrowed_sql_hides_no_edited_header_or_var() {
    let template = "select {{ run_started_at.strftime('%Y') }} as y, {{ var('n') }} as n";
    let (old, new) =
        (shop().compiled("m", template, "select 2027 as y, 1 as n"), shop().parsed("m", template));
    assert_eq!(changes(&diff([(&old, "{n: 1}"), (&new, "{n: 1}")])), "");
    assert_eq!(changes(&diff([(&old, "{n: 1}"), (&new, "{n: 2}")])), "m:breaking rows");

    let headed = |project: Dbt, header: &str| project.with("m", "config.sql_header", header.into());
    let old =
        headed(shop().compiled("m", "select 1 as a", "select 1 as a"), "set time zone 'UTC';");
    let from = |header| {
        changes(&diff([(&old, "{}"), (&headed(shop().parsed("m", "select 1 as a"), header), "{}")]))
    };
    assert_eq!(from("set time zone 'UTC';"), "");
    assert!(from("set time zone 'CET';").starts_with("m:breaking"));
}

#[test]
fn a_setting_that_a_custom_materialization_reads_is_a_change() {
    let project = |cap: u32, note: u32| {
        shop()
            .with_macro("materialization_capped_default", "() %}limit {{ config.get('cap') }}")
            .and("m", "select a from db.s.t")
            .with("m", "config", json!({"materialized": "capped", "cap": cap, "note": note}))
    };
    let from = |head: Dbt| changes(&diff([(&project(9, 1), "{}"), (&head, "{}")]));
    assert_eq!(from(project(9, 2)), "");
    assert_eq!(from(project(2, 1)), "m:breaking rows");
}

#[test]
fn a_manifest_that_was_compiled_in_an_empty_schema_is_the_same_as_itself() {
    let template = "{% if names(ref('t')) %}select {{ run_query('select 1')[0][0] }} from {{ ref('t') }}\
        {% else %}select 1 as stub{% endif %}";
    let project = shop().compiled("m", template, "select 1 as stub");
    assert_eq!(changes(&diff([(&project, "{}"), (&project, "{}")])), "");
}

#[test]
fn a_setting_that_names_the_targets_schema_is_the_same_under_another_target() {
    let project = |schema: &str, least: &str| {
        let predicate = format!("a >= (select {least}(a) from db.{schema}.m)");
        Dbt::new("p").model(&format!("{schema}.m"), &[], "select 1 as a").with(
            "m",
            "config.incremental_predicates",
            json!([predicate]),
        )
    };
    let from = |head: Dbt| changes(&diff([(&project("prod", "min"), "{}"), (&head, "{}")]));
    assert_eq!(from(project("ci", "min")), "m:cosmetic");
    assert_eq!(from(project("ci", "max")), "m:breaking rows");
}

#[test]
fn a_filter_that_now_applies_to_every_run_is_shown() {
    let project = |filter: &str| {
        let model = shop().parsed("m", &format!("select a from {{{{ ref('t') }}}} {filter}"));
        model.with("m", "config.materialized", "incremental".into())
    };
    let later_runs = project("{% if is_incremental() %} where b > 0 {% endif %}");
    let workspace = later_runs.beside(&project("where b > 0"));
    assert!(workspace.succeed("diff old new").out.contains("where b > 0"));
}
