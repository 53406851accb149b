//! `rename` edits the strings and vars that names come from.

use super::super::{sides, text};
use super::shop;

/// `model` and `vars` have `«old|new»` for each edit.
fn check(model: &str, vars: &str, flags: &str, manual: &[&str]) {
    let (model, vars) = (sides(model), sides(vars));
    let workspace = shop().parsed("m", &model[0]).with_vars(&vars[0]);
    assert_eq!(workspace.rename(&format!("-m t -c a --to z {flags}")), manual, "{}", model[0]);
    assert_eq!(workspace.read("models/m.sql"), model[1]);
    assert!(workspace.read("dbt_project.yml").contains(&vars[1]), "{}", model[0]);
}

#[test]
fn arguments_lists_vars_and_branches_are_edited() {
    for (model, vars) in [
        ("select {{ cents('«a|z»') }} as a, 'a' as b from {{ ref('t') }}", "{}"),
        ("select {{ or_null(ref('t'), '«a|z»') }} as x from {{ ref('t') }}", "{}"),
        (
            "{% set all = ['«a|z»', 'b'] %}select {{ all | join(' + ') }} as n from {{ ref('t') }}",
            "{}",
        ),
        (
            "select {{ var('sum') | join(' + ') }} as n from {{ ref('t') }}",
            "{sum: [b, '«a|z»'], other: a}",
        ),
        ("select max({{ var('key') }}) as n from {{ ref('t') }}", "{p: {key: «a|z»}}"),
        (
            "select {{ star(ref('t'), var('hidden')) }} from {{ ref('t') }}",
            "\n  hidden: # a\n    - «a|z»",
        ),
        ("select {{ star(ref('t'), except=['«a|z»']) }} from {{ ref('t') }}", "{}"),
        (
            "with x as (select {{ star(ref('t')) }} from {{ ref('t') }}) select «a|z as a» from x",
            "{}",
        ),
        (
            "select b from {{ ref('t') }}\r\n{% if is_incremental() %}\r\nwhere «a|z» > 0{% endif %}",
            "{}",
        ),
        (
            "{% do run_query('select max(«a|z») from ' ~ ref('t')) %}select b from {{ ref('t') }}",
            "{}",
        ),
    ] {
        check(model, vars, "", &[]);
    }
}

#[test]
fn a_generated_list_of_columns_takes_the_name_only_when_asked_to() {
    let star = "select {{ star(ref('t')) }} from {{ ref('t') }}";
    check(star, "{}", "", &["macro models/m.sql:1"]);
    check(star, "{}", "--propagate", &[]);
    check(
        "select {% for c in ['«a|z»'] %}max({{ c }}) as {{ c }}{% endfor %} from {{ ref('t') }}",
        "{}",
        "--propagate",
        &[],
    );
}

#[test]
fn what_a_macro_or_a_loop_gives_is_renamed_in_its_tag() {
    let each = "select {% for c in ['a', 'b'] %}max({{ «c|'z' if c == 'a' else c» }}) as max_{{ c }}, {% endfor %}1 as n from {{ ref('t') }}";
    check(each, "{}", "", &[]);
    let quoted = "(relation) %}{% for it in names(relation) %}{{ adapter.quote(it) }}{{ ', ' if not loop.last }}{% endfor %}";
    let latest = "(relation) %}select distinct on (a) * from {{ relation }}";
    let project = shop().with_macro("quoted", quoted).with_macro("latest", latest);
    let listed = "select {{ quoted(ref('t')) }} from {{ ref('t') }}";
    for (model, arguments, expected) in [
        (
            listed,
            "-m t",
            r#"select {{ quoted(ref('t')) | replace('"z"', '"z" as "a"') }} from {{ ref('t') }}"#,
        ),
        (
            listed,
            "-m m",
            r#"select {{ quoted(ref('t')) | replace('"a"', '"a" as "z"') }} from {{ ref('t') }}"#,
        ),
        (
            "{{ config(tags='x') }}\n{{ latest(ref('t')) }}",
            "-m m",
            "{{ config(tags='x') }}\nselect\n    a as z,\n    b,\n    c\nfrom (\n    {{ latest(ref('t')) }}\n) as generated",
        ),
    ] {
        let workspace = project.clone().parsed("m", model).with_vars("{}");
        assert_eq!(workspace.rename(&format!("{arguments} -c a --to z")), [""; 0], "{model}");
        assert_eq!(workspace.read("models/m.sql"), expected);
    }
}

#[test]
fn only_an_optional_item_in_its_own_list_keeps_a_star_from_being_written_out() {
    let optional = "{% if var('on', false) %}, 1 as n{% endif %}";
    for (template, varies) in [
        (
            format!(
                "with x as (select a, b {optional} from {{{{ ref('t') }}}}) select a, b from x"
            ),
            false,
        ),
        (
            format!("select extract(day from now()) as a, b {optional} from {{{{ ref('t') }}}}"),
            true,
        ),
        (format!("select * {optional} from {{{{ ref('t') }}}}"), true),
    ] {
        let project = shop().parsed("m", &template).parsed("last", "select * from {{ ref('m') }}");
        let manual = project.with_vars("{}").rename("-m last -c a --to z");
        assert_eq!(!manual.is_empty(), varies, "{template}");
    }
}

#[test]
fn text_that_serves_another_column_too_is_left() {
    let template = |table: &str| {
        format!("select max({{{{ var('key') }}}}) as n from {{{{ ref('{table}') }}}}")
    };
    let project = shop().parsed("m", &template("t"));
    let hooked = project.clone().with_macro("operation", "() %}{{ var('key') }}");
    for project in [project.parsed("other", &template("u")), hooked] {
        let workspace = project.with_vars("{key: a}");
        assert!(
            workspace.rename("-m t -c a --to z").iter().any(|it| it.starts_with("shared-text"))
        );
        assert!(workspace.read("dbt_project.yml").contains("key: a"));
    }
}

#[test]
fn a_macro_that_serves_only_this_column_is_edited() {
    let project = shop().with_macro("keys", "() %}{{ return(['a', 'b']) }}");
    let workspace = project
        .parsed("m", "select {{ keys() | join(' + ') }} as n from {{ ref('t') }}")
        .with_vars("{}");
    assert_eq!(workspace.rename("-m t -c a --to z"), [""; 0]);
    assert!(workspace.read("macros/keys.sql").contains("['z', 'b']"));
}

#[test]
fn a_star_is_written_out_a_column_a_line_unless_its_columns_vary() {
    check("select «*|z as a,\n       b,\n       c» from {{ ref('t') }}", "{}", "", &[]);
    let varying = "with x as (select a {% for c in var('more') %}, {{ c }}{% endfor %} from {{ ref('t') }}) select * from x";
    for vars in ["{more: [b]}", "{more: []}"] {
        let workspace = shop()
            .parsed("m", varying)
            .parsed("last", "select * from {{ ref('m') }}")
            .with_vars(vars);
        assert!(!workspace.rename("-m last -c a --to z").is_empty());
        assert!(workspace.read("models/last.sql").contains('*'));
    }
}

#[test]
fn a_branch_that_other_vars_would_reach_is_edited_if_that_can_be_proved() {
    for model in [
        "select b from {{ ref('t') }}\n{% if var('on', false) %} where «a|z» > 0 {% endif %}",
        "select {% if var('on', true) %}«a|z as a»{% else %}null as a{% endif %} from {{ ref('t') }}",
        // Both conditions turn together, or `x` would be missing.
        "select t.b {% if var('on', false) %}, x.«a|z» as n{% endif %} from {{ ref('t') }} t \
         {% if var(\"on\", False) %} join {{ ref('t') }} x on x.«a|z» = t.b {% endif %}",
    ] {
        check(model, "{}", "", &[]);
    }
    let looped = "select b from {{ ref('t') }}\n{% for it in var('all', []) %} where a > {{ it }} {% endfor %}";
    check(looped, "{}", "", &["uncompiled-branch models/m.sql:2"]);
    let other_table = "select «a|z» + 1 as n from\n{% if var('on', true) %}{{ ref('t') }}{% else %}{{ ref('u') }}{% endif %}";
    check(other_table, "{}", "", &["uncompiled-branch models/m.sql:2"]);
}

#[test]
fn each_call_of_a_macro_with_such_a_branch_is_looked_at() {
    let project = shop().with_macro(
        "only",
        "(table) %}{% if var('on', false) %} where {{ table }}.a > 0{% endif %}",
    );
    let model = "select k from {{ ref('u') }} u {{ only('u') }} union all select b from {{ ref('t') }} t {{ only('t') }}";
    let manual = project.parsed("m", model).with_vars("{}").rename("-m t -c a --to z");
    assert_eq!(manual, ["uncompiled-branch macros/only.sql:null"]);
}

#[test]
fn a_table_that_only_other_vars_make_a_parent_is_not_overlooked() {
    let model = r#"{% if var('on', true) %}select k from {{ ref('u') }}{% else %}select b as k from {{ ref("t") }}{% endif %}"#;
    let workspace = shop().parsed("m", model).with_vars("{}");
    let stale = workspace.json("stale --without-logs -m t");
    let states = stale["columns"].as_array().unwrap().iter();
    let states =
        Vec::from_iter(states.map(|it| format!("{} {}", text(&it["column"]), text(&it["state"]))));
    assert!(!states.contains(&"b unreferenced".into()), "{states:?}");
    assert!(states.contains(&"c unreferenced".into()), "{states:?}");
    assert_eq!(workspace.rename("-m t -c b --to z"), ["uncompiled-branch models/m.sql:null"]);
}

#[test]
fn a_name_of_which_a_loop_gives_a_part_is_renamed_in_its_tag() {
    let [before, after] = sides(
        "select {% for c in ['a', 'b'] %}max({{ c }}) as «max_{{ c }}|{{ 'z' if c == 'a' else 'max_' ~ c }}», {% endfor %}1 as n from {{ ref('t') }}",
    );
    let workspace = shop().parsed("m", &before).with_vars("{}");
    assert_eq!(workspace.rename("-m m -c max_a --to z"), [""; 0]);
    assert_eq!(workspace.read("models/m.sql"), after);
}

#[test]
fn a_name_that_a_macro_writes_into_the_rows_stays_there() {
    let unpivot = "(relation) %}{% for it in names(relation) %}select '{{ it }}' as part, {{ it }} as amount \
        from {{ relation }}{{ ' union all ' if not loop.last }}{% endfor %}";
    let workspace = shop()
        .with_macro("unpivot", unpivot)
        .parsed("m", "{{ unpivot(ref('t')) }}")
        .with_vars("{}");
    assert_eq!(workspace.rename("-m t -c a --to z"), [""; 0]);
    assert_eq!(
        workspace.read("models/m.sql"),
        r#"{{ unpivot(ref('t')) | replace("'z'", "'a'") }}"#
    );
}

#[test]
fn columns_that_a_macro_pairs_by_name_are_renamed_together() {
    let union = "(all) %}{% set wanted = (names(all[0]) + names(all[1])) | unique | list %}{% for table in all %}select \
        {% for it in wanted %}{{ adapter.quote(it) if it in names(table) else 'null' }} as {{ adapter.quote(it) }}{{ ', ' if not loop.last }}{% endfor %} \
        from {{ table }}{{ ' union all ' if not loop.last }}{% endfor %}";
    let project =
        shop().with_macro("union", union).parsed("m", "{{ union([ref('t'), ref('u')]) }}");
    for subject in ["t", "u"] {
        assert!(!project.with_vars("{}").rename(&format!("-m {subject} -c a --to z")).is_empty());
        let workspace = project.with_vars("{}");
        assert_eq!(workspace.rename(&format!("-m {subject} -c a --to z --propagate")), [""; 0]);
        for file in ["models/t.sql", "models/u.sql"] {
            assert!(workspace.read(file).contains("as z"), "{file}");
        }
    }
    let workspace = project.with_vars("{}");
    assert_eq!(workspace.rename("-m m -c a --to z"), [""; 0]);
    assert!(workspace.read("models/m.sql").ends_with(r#"| replace('as "a"', 'as "z"') }}"#));
}
