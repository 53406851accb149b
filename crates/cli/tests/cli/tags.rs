//! Where the values of a tagged column end up.

use serde_json::{Value, json};

use crate::logs::name;
use crate::workspace::{Dbt, Workspace};

fn tagged(mut project: Dbt, model: &str, column: &str) -> Dbt {
    project.nodes[&format!("model.p.{model}")]["columns"][column] =
        json!({"name": column, "tags": ["PII"]});
    project
}

fn users() -> Dbt {
    tagged(Dbt::new("p").model("s.users", &[], "select 1 as id, 'a' as email"), "users", "email")
}

fn child(select: &str) -> Dbt {
    users().model("s.m", &["users"], &format!("select {select} from db.s.users"))
}

/// Each place that inherits the tag, as in `m.email=plain`.
fn forms(project: &Dbt) -> String {
    let answer = Workspace::of(project).json("tags pii");
    let inheriting =
        answer["columns"].as_array().unwrap().iter().filter(|it| it["tagged"] == false);
    Vec::from_iter(inheriting.map(|it| format!("{}={}", name(it), it["form"].as_str().unwrap())))
        .join(" ")
}

#[test]
fn a_value_is_masked_only_if_every_way_hides_it() {
    for (expression, form) in [
        ("lower(email)", "plain"),
        ("md5(lower(email))", "hashed"),
        ("left(md5(email), 8)", "hashed"),
        ("md5(email) || email", "plain"),
        ("coalesce(email, md5(email))", "plain"),
        ("count(distinct email)", "aggregated"),
        ("max(email)", "plain"),
        ("string_agg(email, ',')", "plain"),
        ("own_function(email)", "plain"),
        ("own.md5(email)", "plain"),
        ("farm_fingerprint(email)", "plain"),
    ] {
        assert_eq!(
            forms(&child(&format!("{expression} as x"))),
            format!("m.x={form}"),
            "{expression}"
        );
    }
}

#[test]
fn what_only_steers_a_value_or_its_rows_passes_on_no_tag() {
    let sql = "select case when email like '%a' then 1 end as x from db.s.users where email > ''";
    assert_eq!(forms(&users().model("s.m", &["users"], sql)), "");
}

#[test]
fn a_mask_lasts_downstream_until_the_plain_value_joins_it() {
    let sql = "with h as (select md5(email) as x from db.s.users) select x from h";
    let project =
        (users().model("s.a", &["users"], sql)).model("s.b", &["a"], "select * from db.s.a").model(
            "s.c",
            &["b", "users"],
            "select x from db.s.b union all select email from db.s.users",
        );
    assert_eq!(forms(&project), "a.x=hashed b.x=hashed c.x=plain");
    let answer = Workspace::of(&project).json("tags pii -m b");
    let step = |it: &Value| format!("{} {}", name(it), it["masked"]);
    let path = Vec::from_iter(answer["columns"][0]["path"].as_array().unwrap().iter().map(step));
    assert_eq!(path, ["users.email null", "a.x \"hashed\"", "b.x null"]);
}

#[test]
fn a_long_path_keeps_its_ends_and_the_step_that_hides_the_value() {
    let mut project = users().model("s.m0", &["users"], "select email from db.s.users");
    for n in 0..40 {
        let value = if n == 19 { "md5(email) as email" } else { "email" };
        project = project.model(
            &format!("s.m{}", n + 1),
            &[&format!("m{n}")],
            &format!("select {value} from db.s.m{n}"),
        );
    }
    let last = &Workspace::of(&project).json("tags pii -m m40")["columns"][0];
    assert_eq!(
        [0, 11, 12, 13, 24].map(|at| name(&last["path"][at])),
        ["users.email", "m10.email", "m20.email", "m29.email", "m40.email"]
    );
    assert_eq!(last["steps_left_out"], 17);
}

#[test]
fn sql_that_cannot_be_read_may_pass_it_on() {
    let project = users().model("s.m", &["users"], "select from where").columns("m", "x");
    assert_eq!(
        forms(&project.model("s.n", &["m"], "select x from db.s.m")),
        "m.x=unknown n.x=unknown"
    );
}

#[test]
fn a_hash_that_may_be_passed_on_is_uncertain() {
    let project = child("md5(email) as x").model("s.n", &["m"], "select from where");
    let answer = Workspace::of(&project).json("tags pii -m m+");
    let state = |it: &Value| format!("{} {}", it["form"], it["uncertain"]);
    assert_eq!(
        [&answer["columns"][0], &answer["columns"][1]].map(state),
        ["\"hashed\" false", "\"hashed\" true"]
    );
}

#[test]
fn a_check_fails_until_each_column_that_it_reaches_is_tagged() {
    let code = |project: &Dbt, flags| {
        Workspace::of(project).run(&format!("tags pii --fail-on-untagged {flags}")).code
    };
    let (plain, hashed) = (child("email"), child("md5(email) as email"));
    assert_eq!(
        [code(&plain, ""), code(&plain, "--allow-masked"), code(&plain, "-m users")],
        [1, 1, 0]
    );
    assert_eq!([code(&hashed, ""), code(&hashed, "--allow-masked")], [1, 0]);
    assert_eq!(code(&tagged(plain, "m", "email"), ""), 0);
}

#[test]
fn a_misspelt_tag_is_refused() {
    assert!(Workspace::of(&users()).refuse("tags pi --fail-on-untagged").contains("`PII`"));
}

#[test]
fn it_reaches_dashboards_through_lookml() {
    let workspace = Workspace::of(&users());
    let model = r#"include: "*.dashboard" explore: users {} view: users { sql_table_name: db.s.users ;;
        dimension: named { sql: ${TABLE}.id ;; html: {{ email._value }} ;; }
        dimension: email {} dimension: shown { sql: md5(${email}) ;; html: {{ email._value }} ;; }
        dimension: key { sql: md5(${email}) ;; } measure: n { type: count_distinct sql: ${email} ;; } }"#;
    let board = |field| {
        format!(
            "- {{dashboard: {field}, elements: [{{name: t, model: m, explore: users, fields: [users.{field}]}}]}}\n"
        )
    };
    workspace.write("looker/m.model.lkml", model).write(
        "looker/d.dashboard.lookml",
        ["email", "key", "n", "named", "shown"].map(board).concat(),
    );
    workspace.succeed("ingest looker");
    assert_eq!(
        crate::workspace::strings(&workspace.json("tags pii")["dashboards"], "form"),
        ["plain", "hashed", "aggregated", "unknown", "plain"]
    );
}

#[test]
fn the_demo_reads_well() {
    insta::assert_snapshot!(Workspace::with_demo().succeed("tags pii").out);
}
