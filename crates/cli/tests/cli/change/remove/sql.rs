//! The edits to SQL and Jinja. Only `m.a` is read, and `x` is what is to go.

use super::super::jinja::shop;
use super::super::{base, sides};
use super::places;
use crate::workspace::Dbt;

const READS: [&str; 3] =
    ["select a from db.s.m", "select a, b, c from db.s.t", "select a, k from db.s.u"];

fn check(adapter: &'static str, cases: &[&str]) {
    for case in cases {
        let [before, after] = sides(case);
        let workspace = base().on(adapter).and("m", &before).checked_out(&[]).reading(&READS);
        let answer = workspace.remove("-m m -c x --write");
        assert_eq!((workspace.read("models/m.sql"), places(&answer["manual"])), (after, "".into()));
    }
}

#[test]
fn an_item_goes_with_its_comma_and_its_line() {
    check(
        "postgres",
        &[
            "select «b as x, |»a from db.s.t",
            "select a«, b + 1 as x|» from db.s.t",
            "select\n  a, -- the key\n«  b as x, -- unused\n|»  -- a total\n  c\nfrom db.s.t",
            "select\r\n  a«,|» -- the key\r\n«  case when b > 0\r\n    then 1 end as x\r\n|»from db.s.t",
            "select a\n«  , b as x\n|»  , c\nfrom db.s.t",
            "select\n«    b as x\n  , |    »a\n  , c\nfrom db.s.t",
            "select\n  a,\n\n«  b as x,\n\n|»  c\nfrom db.s.t",
        ],
    );
    check(
        "duckdb",
        &[
            "select\n  a,\n«  b as x,\n|»from db.s.t",
            "select i as a«, i * 2 as x|» from range(3) as r(i)",
        ],
    );
}

#[test]
fn a_star_leaves_out_a_column_that_the_query_makes_and_uses() {
    let model = |star| {
        format!("with s as (select c, b as x, 1 as d from db.s.t) select {star}, x + 1 as a from s")
    };
    check(
        "postgres",
        &[&model("«s.*|s.c,\n                                                        s.d»")],
    );
    check("duckdb", &[&model("«*|* exclude (x)»")]);
    check("bigquery", &[&model("«s.*|s.* except (x)»")]);
}

#[test]
fn what_served_only_that_column_goes_too() {
    check(
        "postgres",
        &[
            "with s as (select a«, b + 1 as y|», c as dead from db.s.t) select a«, y * 2 as x|» from s",
            "with s as (select a«, b as x|» from db.s.t), final as (select * from s) select * from final",
            "«with\ntop as (select max(k) as k from db.s.u)\n|»select a«, (select k from top) as x|» from db.s.t",
            "with s as (select a from db.s.t)«,\ntop as (select max(k) as k from db.s.u)|»\nselect a«, (select k from top) as x|» from s",
            "select t.a«, j.n as x|» from db.s.t left join (select a«, count(*) as n|» from db.s.u group by 1) j using (a)",
            "with j as (select k«, k + 1 as n|» from db.s.u) select a«, n as x|» from db.s.t cross join j",
        ],
    );
}

#[test]
fn each_branch_of_a_union_loses_the_item_and_numbers_follow() {
    check(
        "postgres",
        &[
            "select «b as x, |»a from db.s.t union all (select «null, |»a from db.s.u) union all select «0, |»1",
            "with l as (select a«, b as x|» from db.s.t), r as (select a«, k|» from db.s.u) select * from l union all select * from r",
            "select «b as x, |»a from db.s.t union all select «k, |»a from db.s.u order by «2|1»",
            "select a, «sum(c) as x, |»b from db.s.t group by 1, «3|2» order by «3|2» desc",
            "with g as (select «max(c) as y, |»a from db.s.t group by «2|1») select a«, y as x|» from g",
        ],
    );
}

#[test]
fn a_field_goes_from_the_struct_that_is_built() {
    let [before, after] = sides("select {'a': a«, 'x': b|»} as s from db.s.t");
    let project = base().on("duckdb").and("m", &before).and("copy", "select s from db.s.m");
    let workspace = project.checked_out(&[]).reading(&["select s.a from db.s.copy"]);
    let answer = workspace.remove("-m m -c s.x --write");
    assert_eq!(
        (workspace.read("models/m.sql"), places(&answer["removed"])),
        (after, "copy.s.x m.s.x".into())
    );
}

/// It gives what is left.
fn check_template(project: Dbt, model: &str, vars: &str) -> String {
    let (model, vars) = (sides(model), sides(vars));
    let workspace = project.parsed("m", &model[0]).with_vars(&vars[0]).reading(&READS);
    let answer = workspace.remove("-m m -c x --write");
    assert_eq!(workspace.read("models/m.sql"), model[1]);
    assert!(workspace.read("dbt_project.yml").ends_with(&format!("{}\n", vars[1])), "{}", model[0]);
    places(&answer["manual"])
}

#[test]
fn tags_branches_lists_and_vars_are_edited() {
    let each = |list: &str| {
        format!(
            "select {{% for c in {list} %}}b as {{{{ c }}}}, {{% endfor %}}c from {{{{ ref('t') }}}}"
        )
    };
    for (model, vars) in [
        ("select a«, {{ cents('b') }} as x|» from {{ ref('t') }}", "{}"),
        (
            "select a,\n«{% if var('on', true) %}\n  b as x,\n{% endif %}\n|»c from {{ ref('t') }}",
            "{}",
        ),
        (
            "select a«, {% if is_incremental() %}b{% else %}c{% endif %} as x|» from {{ ref('t') }}",
            "{}",
        ),
        ("select a« {{ ', b as x' }}|» from {{ ref('t') }}", "{}"),
        (&each("['a'«, 'x'|»]"), "{}"),
        (&each("var('all')"), "{all: [«x, |»a], other: [x]}"),
        (&each("var('all')"), "\n  all:\n    - a # first\n«    - x # second\n|»    - y"),
    ] {
        assert_eq!(check_template(shop(), model, vars), "", "{model}");
    }
}

#[test]
fn what_cannot_be_proved_is_left() {
    let each = "select {% for c in var('all') %}b as {{ c }}, {% endfor %}c from {{ ref('t') }}";
    let with_other = shop().parsed("other", each).with_macro("operation", "() %}{{ var('all') }}");
    assert_eq!(check_template(with_other, each, "{all: [a, x]}"), "m.x:macro");
    for (model, expected) in [
        (
            "select a, {% if var('on', false) %}c, {% endif %}b as x from {{ ref('t') }}",
            "m.x:no-safe-edit",
        ),
        (
            "with s as (select t.*, b as x from {{ ref('t') }} t) select *, x + 1 as n from s",
            "m.x:needed",
        ),
        (
            "with s as (select b as x, a {% if var('on', false) %}, c{% endif %} from {{ ref('t') }}) select *, x + 1 as n from s",
            "m.x:needed",
        ),
        (
            "select b as x, a from {{ ref('t') }} {% if var('on', false) %}union all select 1, 2{% endif %}",
            "m.x:uncompiled-branch",
        ),
    ] {
        assert_eq!(check_template(shop(), model, "{}"), expected, "{model}");
    }
}

#[test]
fn a_template_that_we_cannot_render_is_edited_through_dbt_s_sql() {
    let [before, after] =
        sides("select {{ gone('a') }} as a,\n«  {{ gone('b') }} as x,\n|»  c from {{ ref('t') }}");
    let project =
        shop().compiled("m", &before, "select abs(a) as a,\n  abs(b) as x,\n  c from db.s.t");
    let workspace = project.with_vars("{}").reading(&READS);
    workspace.remove("-m m -c x --write");
    assert_eq!(workspace.read("models/m.sql"), after);
}

#[test]
fn a_column_from_a_star_goes_where_it_is_made_or_is_left() {
    let project = shop()
        .parsed("m", "select {{ star(ref('t')) }} from {{ ref('t') }}")
        .and("n", "select * from db.s.m");
    let workspace =
        project.with_vars("{}").reading(&["select a from db.s.n", "select c from db.s.t"]);
    let answer = workspace.remove("-m n -c b -c c --write");
    assert_eq!(
        [&answer["removed"], &answer["manual"]].map(places),
        ["m.b n.b t.b", "m.c:star n.c:star"],
        "{answer}"
    );
    assert_eq!(workspace.read("models/t.sql"), "select 1 as a, 3 as c");
}

#[test]
fn dead_code_that_names_a_column_goes_with_it() {
    let [before, after] = sides(
        "with s as (select a«, b|» from db.s.t)«, unread as (select * from db.s.u)|» select a from s",
    );
    let workspace = base().and("m", &before).checked_out(&[]).reading(&READS[..1]);
    let answer = workspace.remove("--stale --write");
    assert_eq!(
        (workspace.read("models/m.sql"), places(&answer["removed"])),
        (after, "t.b t.c u u.a u.k".into())
    );
}

#[test]
fn a_later_run_may_name_a_column_of_the_model_s_own_table() {
    let model = "with dead as (select 1 as one {% if is_incremental() %}{% for c in names(ref('t')) %}, {{ c }}{% endfor %} from {{ this }}{% endif %}) \
        select t.a, t.b, t.c from {{ ref('t') }} t, dead";
    let workspace = shop().parsed("m", model).with_vars("{}").reading(&READS);
    assert_eq!(places(&workspace.remove("-m m -c b")["manual"]), "m.b:needed");
}
