//! A model's columns, and a column's formula.

use serde_json::{Value, json};

use crate::workspace::{Workspace, strings};

fn project(sql: &str) -> Workspace {
    let workspace = Workspace::new();
    workspace.write("p.sql", format!("create table t (k int, secs int, kind text);\n{sql}"));
    workspace.succeed("ingest p.sql --dialect duckdb --strict");
    workspace
}

/// Each as `NAME=EXPRESSION:LINE`.
fn steps(answer: &Value) -> Vec<String> {
    let step = |it: &Value| {
        format!(
            "{}={}:{}",
            it["column"].as_str().unwrap(),
            it["expression"].as_str().unwrap(),
            it["line"]
        )
    };
    answer["steps"].as_array().unwrap().iter().map(step).collect()
}

const AVERAGES: &str = "create table m as
with a as (select k, sum(secs) as s, count(*) as n from t where kind <> 'a  b' group by 1)
select a.k, round(s / n / -- a day
  86400.0) as days from a left join t as other on other.k = a.k;
create view copy as select days as waited, k from m;";

#[test]
fn a_formula_has_each_step_through_ctes_and_models_and_no_copy() {
    let workspace = project(AVERAGES);
    let answer = workspace.json("show -m copy -c waited");
    assert_eq!(steps(&answer), ["days=round(s / n / 86400.0):4", "s=sum(secs):3", "n=count(*):3"]);
    assert_eq!(answer["steps"][0]["inputs"][1], json!({"name": "n", "steps": [2], "sources": []}));
    assert_eq!(answer["steps"][1]["group_by"], json!(["k"]));
    assert_eq!(strings(&answer["filters"], "expression"), ["kind <> 'a  b'"]);
    assert_eq!(strings(&answer["sources"], "column"), ["secs"]);
    assert_eq!((&answer["state"], &answer["reads"]), (&Value::Null, &Value::Null));
    assert_eq!(steps(&workspace.json("show -m copy -c k")), ["k=m.k:6"]);
}

#[test]
fn a_trace_does_not_pass_a_fragment_off_as_the_formula() {
    let out = project(AVERAGES).succeed("-m +m -c days").out;
    assert!(out.contains("round(s / n / 86400.0) ← sum(secs)"), "{out}");
}

#[test]
fn unions_subqueries_and_struct_fields_keep_their_steps() {
    let workspace = project(
        "create table u as select secs * 2 as x, {'a': k + 1, 'b': {'c': -secs}} as s from t union all select 0, null;
        create table m as select x + s.b.c as y, (select max(secs - 1) from t) as most from u;",
    );
    assert_eq!(
        steps(&workspace.json("show -m m -c y")),
        ["y=x + s.b.c:3", "x=secs * 2:2", "0=0:2", "s.b.c=-secs:2", "NULL=(null).b.c:2"]
    );
    let most = workspace.json("show -m m -c most");
    assert!(most["steps"].to_string().contains("\"column\":\"secs\""), "{most}");
}

#[test]
fn it_takes_one_model() {
    let workspace = project(AVERAGES);
    assert!(workspace.refuse("show -m t+").contains("takes one model"));
    assert!(workspace.refuse("show -m m -c dasy").contains("did you mean `days`"));
    assert_eq!(workspace.json("show -m t+ -c waited")["column"], "waited");
}

#[test]
fn the_demo_has_columns_with_their_use_and_formulas_with_both_ends() {
    let demo = Workspace::with_demo();
    insta::assert_snapshot!("model", demo.succeed("show -m account_balances").out);
    insta::assert_snapshot!("column", demo.succeed("show -m account_balances -c balance").out);
    let (shown, why) =
        (demo.json("show -m accounts -c status"), demo.json("stale -m accounts -c status --why"));
    assert_eq!(shown["state"], why["why"][0]["state"]);
    let copy = demo.json("show -m balances_export -c balance");
    assert_eq!(copy["description"], "Zero for an account with no ledger entries.");
    assert_eq!(
        copy["inherited_from"],
        json!({"id": "model.bank.account_balances", "column": "balance"})
    );
}

#[test]
fn an_update_an_except_and_a_bracketed_join_are_told_as_they_are_written() {
    let workspace = project(
        "create table f as select k, secs from t; update f set secs = secs * 100 where k > 3;
        create table e as select k from t except select secs from t;
        create table j as select y.k from t x join (t y join t z on y.k = z.secs) on x.k = y.k;",
    );
    let told = |column: &str, list: &str| {
        strings(&workspace.json(&format!("show -m {column}"))[list], "expression")
    };
    assert_eq!(
        (told("f -c secs", "steps"), told("f -c secs", "filters")),
        (vec!["secs * 100".into()], vec!["k > 3".into()])
    );
    assert_eq!(told("e -c k", "filters"), ["select …"]);
    assert_eq!(told("j -c k", "filters"), ["(…) on x.k = y.k", "t z on y.k = z.secs"]);
}
