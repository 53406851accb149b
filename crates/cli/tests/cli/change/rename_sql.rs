//! The edits that a rename makes to SQL.

use super::{base, sides};
use crate::workspace::Dbt;

const A_TO_Z: &str = "-m t -c a --to z";

/// Each case is a model, and together they must leave nothing manual.
fn check(project: Dbt, arguments: &str, cases: &[&str]) {
    let add = |project: Dbt, (number, case): (usize, &&str)| {
        project.and(&format!("m{number}"), &sides(case)[0])
    };
    let workspace = cases.iter().enumerate().fold(project, add).checked_out(&[]);
    let manual = workspace.rename(arguments);
    for (number, case) in cases.iter().enumerate() {
        // A star that is written out takes a line for each column.
        let text = workspace.read(&format!("models/m{number}.sql"));
        let [edited, wanted] = [&text, &sides(case)[1]]
            .map(|it| Vec::from_iter(it.split(",\n").map(str::trim_start)).join(", "));
        assert_eq!(edited, wanted, "{manual:?}");
    }
    assert_eq!(manual, [""; 0]);
}

#[test]
fn only_references_to_the_column_change_and_names_downstream_stay() {
    check(
        base(),
        A_TO_Z,
        &[
            "select «a|z as a», 'a' as s /* a */ from db.s.t -- a",
            "select t.«a|z» + u.a as x from db.s.t, db.s.u where t.«a|z» > 0",
            "SELECT «\"a\"|\"z\" AS \"a\"»\r\nFROM db.s.t\r\nGROUP BY «A|z» ORDER BY a",
            "with x as (select «a|z as a» from db.s.t) select a + 1 as y from x where a > 0",
            "with x as (select * from db.s.t) select «a|z as a» from x where «a|z» > 0",
            "select k from db.s.u where a in (select «a|z» from db.s.t)",
            "select a from db.s.u union all select «a|z» from db.s.t",
            "select distinct(«a)|z) as a», b from db.s.t",
            "select «a|z» as a, sum(b) over (partition by «a|z») as w from db.s.t",
            "select b as a from db.s.t order by a",
            "select x from db.s.t as s (x)",
            "select «a|z» as z from db.s.t order by z",
            "select k from db.s.u where exists (select 1 from db.s.t where «a|z» = u.a)",
        ],
    );
}

#[test]
fn a_star_is_made_to_keep_its_names() {
    check(
        base(),
        A_TO_Z,
        &[
            "select «*|z as a, b, c» from db.s.t",
            "with x as (select * from db.s.t where «a|z» > 0)\nselect\n  «x.*|x.z as a,\n  x.b,\n  x.c»\nfrom x",
        ],
    );
    check(
        base().on("duckdb"),
        A_TO_Z,
        &[
            "select * exclude (b)«| rename (z as a)» from db.s.t",
            "select * exclude («a|z») from db.s.t",
        ],
    );
    check(
        base().on("bigquery"),
        "-m t -c c --to z",
        &["select *«| except (z), z as c» from db.s.t"],
    );
}

#[test]
fn using_becomes_on_where_one_side_changes() {
    check(
        base(),
        A_TO_Z,
        &[
            "select b, k from db.s.t join db.s.u as r «using (a)|on t.z = r.a»",
            "select a from db.s.u join db.s.t «using (a)|on u.a = t.z»",
            "select b from db.s.t left join db.s.u «using (a)|on t.z = u.a» left join db.s.u as w «using (a)|on t.z = w.a»",
            "select x.b from db.s.t as x join db.s.t as y using («a|z», c)",
            "with x as (select «a|z as a» from db.s.t) select * from x join db.s.u using (a)",
        ],
    );
}

#[test]
fn the_definition_changes_where_it_is_written() {
    for (adapter, column, case) in [
        ("postgres", "x", "select b + 1 as «x|z» from db.s.t order by «x|z»"),
        ("postgres", "b", "select «b|b as z» from db.s.t where b > 0"),
        (
            "postgres",
            "x",
            "with f as (select b as «x|z» from db.s.t) select * from f where «x|z» > 0",
        ),
        ("postgres", "x", "select * from db.s.t as s («x|z»)"),
        ("postgres", "b", "select «*|a, b as z, c» from db.s.t"),
        (
            "postgres",
            "b",
            "select «b|b as z» from db.s.t where b > (select max(«b|z») from db.s.m0)",
        ),
        (
            "duckdb",
            "x",
            "select b as «x|z» from db.s.t union all by name select k as «x|z» from db.s.u",
        ),
        ("duckdb", "s.x", "select {«'x'|'z'»: b, 'y': c} as s from db.s.t"),
        ("bigquery", "s.b", "select struct(«b|b as z», c) as s from db.s.t"),
        ("snowflake", "x", "select b as «\"X\"|\"Z\"» from db.s.t"),
    ] {
        check(base().on(adapter), &format!("-m m0 -c {column} --to z"), &[case]);
    }
}

#[test]
fn propagating_carries_the_name_only_through_copies() {
    check(
        base(),
        "-m t -c a --to z --propagate",
        &[
            "with x as (select «a|z» from db.s.t) select «a|z» from x order by «a|z»",
            "select * from db.s.m0",
            "select m1.«a|z» as «a|z» from db.s.m1",
            "select «a|z» + 1 as a, «a|z» as other from db.s.m2",
            "select «a|z as a» from db.s.t union all select a from db.s.u",
            "select a from db.s.m3",
        ],
    );
}

#[test]
fn a_field_keeps_its_new_name_wherever_its_struct_goes() {
    let project = base().on("bigquery").and("s", "select struct(1 as a, 2 as b) as r, 3 as a");
    check(
        project,
        "-m s -c r.a --to z",
        &[
            "select r, a from db.s.s",
            "select r.«a|z as a», struct(r.«a|z as a») as again from db.s.m0 where a = r.«a|z»",
        ],
    );
}

#[test]
fn a_name_that_needs_quotes_gets_them() {
    check(base(), "-m t -c a --to order", &["select «a|\"order\" as a» from db.s.t"]);
}

#[test]
fn a_name_that_collides_or_captures_is_refused() {
    for (sql, flags, hint) in [
        ("select b from db.s.t", "--to b", "already has"),
        ("select k from db.s.t, db.s.u", "--to k", "models/m.sql:1"),
        (
            "select 1 as x from db.s.u where exists (select 1 from db.s.t where k = 1)",
            "--to k",
            "a different column",
        ),
        ("select b as z from db.s.t order by a", "--to z", "a different column"),
        ("select a, b as z from db.s.t", "--to z --propagate", "leave out --propagate"),
        ("select b from db.s.t", "--to a'b", "cannot be a column's name"),
    ] {
        let workspace = base().and("m", sql).checked_out(&[]);
        let message = workspace.refuse(&format!("rename -m t -c a {flags} --write"));
        assert!(message.contains(hint), "{sql}: {message}");
        assert!(workspace.read("models/t.sql").contains("as a"));
    }
}

#[test]
fn an_edit_that_would_change_the_meaning_is_left_to_a_person() {
    for sql in [
        "select b from db.s.t natural join db.s.u",
        "select * from db.s.u join db.s.t using (a)",
        "select b from db.s.t where to_jsonb(t)->>'a' = '1'",
        "select coalesce(b, 0) as x from db.s.t full join db.s.u using (a)",
    ] {
        let workspace = base().and("m", sql).checked_out(&[]);
        assert_eq!(workspace.rename(A_TO_Z), ["no-safe-edit models/m.sql:1"], "{sql}");
        assert_eq!(workspace.read("models/m.sql"), sql);
    }
}

#[test]
fn a_template_is_edited_only_where_its_own_text_was_compiled() {
    let [template, edited] = sides(
        "{{ config(tags='a') }}\nselect {{ size('a') }} as s,\n\
        {% for n in ns %}«a|z» * {{ n }} as x{{ n }},{% endfor %} {# a #}\n\
        «a|z as a» from {{ ref('t') }}\n{% if late %}where a > 0\n-- a{% endif %}",
    );
    let sql = "select abs(a) as s, a * 1 as x1,a * 2 as x2, a from db.s.t";
    let workspace = base().and("m", sql).templated("m", &template).checked_out(&[]);
    assert_eq!(
        workspace.rename(A_TO_Z),
        ["macro models/m.sql:2", "uncompiled-branch models/m.sql:5"]
    );
    assert_eq!(workspace.read("models/m.sql"), edited);
}

#[test]
fn a_loop_that_reads_several_tables_is_left_alone() {
    let template =
        "select 0 as x {% for it in all %} union all select a + 1 from {{ ref(it) }} {% endfor %}";
    let sql = "select 0 as x union all select a + 1 from db.s.t union all select a + 1 from db.s.u";
    let workspace = base().and("m", sql).templated("m", template).checked_out(&[]);
    assert_eq!(workspace.rename(A_TO_Z), ["shared-text models/m.sql:1"]);
    assert_eq!(workspace.read("models/m.sql"), template);
}

#[test]
fn an_ephemeral_model_is_edited_in_its_own_file() {
    let sql = "with __dbt__cte__e as (\nselect a from db.s.t\n), x as (select a from __dbt__cte__e) select a from x";
    let workspace = base()
        .and("e", "select a from db.s.t")
        .with("e", "config.materialized", "ephemeral".into())
        .and("m", sql)
        .templated("m", "with x as (select a from {{ ref('e') }}) select a from x")
        .checked_out(&[]);
    assert_eq!(workspace.rename("-m t -c a --to z --propagate"), [""; 0]);
    assert_eq!(workspace.read("models/e.sql"), "select z from db.s.t");
    assert_eq!(
        workspace.read("models/m.sql"),
        "with x as (select z from {{ ref('e') }}) select z from x"
    );
}

#[test]
fn a_name_that_ends_up_in_data_stays() {
    check(
        base(),
        A_TO_Z,
        &["select json_agg(q) as j from (select «a|z as a», b from db.s.t) as q"],
    );
    check(
        base().on("bigquery"),
        A_TO_Z,
        &[
            "select to_json_string(struct(«a|z as a», b)) as j from db.s.t",
            "select n, v from db.s.t unpivot (v for n in («a|z as 'a'», b))",
            "select n, v from db.s.t unpivot (v for n in («a|z» as 'first', b as 'second'))",
        ],
    );
    check(
        base().on("duckdb"),
        A_TO_Z,
        &["select count(*) as n from (select «a|z as a» from db.s.t union by name select 1 as a)"],
    );
}

#[test]
fn a_branch_that_would_make_an_edit_wrong_is_manual() {
    let template =
        "select a from {% if var('x', false) %}{{ ref('u') }}{% else %}{{ ref('t') }}{% endif %}";
    let workspace =
        base().and("m", "select a from db.s.t").templated("m", template).checked_out(&[]);
    assert_eq!(workspace.rename(A_TO_Z), ["uncompiled-branch models/m.sql:1"]);
}

#[test]
fn a_star_over_an_optional_column_stays_a_star() {
    let template =
        "select * from (select {% if var('x', false) %}1 as y, {% endif %}* from {{ ref('t') }}) q";
    let project = base().and("m", "select * from (select * from db.s.t) q");
    let workspace = project.templated("m", template).checked_out(&[]);
    assert_eq!(workspace.rename(A_TO_Z), [""; 0]);
    let edited = workspace.read("models/m.sql");
    assert!(
        edited.starts_with("select * from") && edited.contains("{% endif %}z as a,"),
        "{edited}"
    );
}

#[test]
fn duckdbs_own_syntax_is_edited_in_its_own_way() {
    for case in [
        "select struct_pack(b, «t.a|a := t.z») as s from db.s.t",
        "select * rename («a|z» as q) from db.s.t",
    ] {
        let [before, after] = super::sides(case);
        let workspace = base().on("duckdb").and("m", &before).checked_out(&[]);
        assert_eq!(workspace.rename("-m t -c a --to z"), [""; 0], "{case}");
        assert_eq!(workspace.read("models/m.sql"), after);
    }
}

#[test]
fn a_query_with_no_safe_edit_is_left_whole() {
    for sql in [
        "select t.a, k from db.s.t asof join db.s.u using (a)",
        "select a, k from db.s.t full join db.s.u using (a)",
    ] {
        let workspace = base().on("duckdb").and("m", sql).checked_out(&[]);
        assert_eq!(workspace.rename("-m t -c a --to z"), ["no-safe-edit models/m.sql:1"], "{sql}");
        assert_eq!(workspace.read("models/m.sql"), sql);
    }
}

#[test]
fn a_struct_that_is_compared_by_name_cannot_have_a_field_renamed_unseen() {
    let project = base().on("duckdb").and("s", "select 1 as id, {'x': 1} as s");
    let workspace = project.and("m", "select id from db.s.s where s.s = {'x': 1}").checked_out(&[]);
    assert_eq!(workspace.effects("-m s -c s.x --rename y"), "m:rows");
    assert_eq!(workspace.rename("-m s -c s.x --to y"), ["no-safe-edit models/m.sql:1"]);
}
