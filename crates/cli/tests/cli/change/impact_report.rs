//! What the impact report says, and of whom.

use serde_json::json;

use super::base;
use crate::logs::{NOON, job};
use crate::workspace::{Workspace, strings};

#[test]
fn the_demo_report_goes_from_verdict_to_selector() {
    let workspace = Workspace::with_demo();
    insta::assert_snapshot!(
        "impact_text",
        workspace.succeed("impact -m account_balances -c balance").out
    );
    insta::assert_snapshot!(
        "impact_markdown",
        workspace
            .succeed("impact -m customer_overview -c city --rename town --format markdown")
            .out
    );
    let ask = |format: &str| {
        workspace.succeed(&format!("impact -m account_balances -c balance --format {format}")).out
    };
    for format in ["csv", "html", "mermaid", "dot", "svg"] {
        let answer = ask(format);
        assert!(
            ["breaks", "reshaped", "insured_deposits"].iter().all(|it| answer.contains(it)),
            "{answer}"
        );
    }
    assert!(ask("html").contains("<svg") && !ask("html").contains("<script"));
}

#[test]
fn lines_are_those_of_the_file_and_text_stays_text() {
    let sql = "select\n  '<b>|' || a as x\nfrom db.s.t";
    let workspace = base()
        .and("m", sql)
        .checked_out(&[("models/m.sql", &format!("\r\n\r\n{}", sql.replace('\n', "\r\n")))]);
    let place = workspace.affected("-m t -c a", "m")["locations"][0].clone();
    assert_eq!(
        json!([place["file"], place["line"], place["sql"]]),
        json!(["models/m.sql", 4, "'<b>|' || a as x"])
    );
    assert!(workspace.succeed("impact -m t -c a --format html").out.contains("&lt;b&gt;"));
    assert!(
        workspace
            .succeed("impact -m t -c a --format markdown")
            .out
            .contains(r"`'<b>\|' \|\| a as x`")
    );
}

#[test]
fn readers_are_unknown_until_the_logs_account_for_them() {
    let workspace = base().and("m", "select a from db.s.t").checked_out(&[]);
    let unknown = || {
        let answer = workspace.json("impact -m t -c a --days 1");
        let text = workspace.succeed("impact -m t -c a --days 1").out;
        (
            answer["unknown_readers"].as_array().unwrap().len(),
            text.contains("readers are unknown"),
            text.contains("None."),
        )
    };
    assert_eq!(unknown(), (2, true, false));
    workspace.log(&[job("1", NOON, "select a from db.elsewhere.t")]);
    assert_eq!(unknown(), (2, true, false));
    workspace.log(&[job("2", "2026-03-02T12:00:00Z", "select b from db.s.t")]);
    assert_eq!(unknown(), (0, false, true));
}

#[test]
fn a_reader_gets_the_effect_on_their_own_query() {
    let project = base().and("m", "select a, b from db.s.t");
    for (sql, effect) in [
        ("select a from db.s.t", "breaks"),
        ("select * from db.s.t", "reshaped"),
        ("select b from db.s.m", "blocked"),
    ] {
        let workspace = project.checked_out(&[]);
        let users = workspace.log(&[job("1", NOON, sql)]).json("impact -m t -c a")["users"].clone();
        assert_eq!(
            (strings(&users, "user"), strings(&users, "effect")),
            (vec!["ann".into()], vec![effect.into()]),
            "{sql}"
        );
    }
}

#[test]
fn an_owner_may_have_a_name_of_any_length() {
    let owner = serde_json::Value::from("x".repeat(70_000));
    let project = super::base()
        .and("m", "select a from db.s.t")
        .with("m", "meta.owner", owner.clone())
        .with("m", "config.meta.owner", owner);
    assert!(project.checked_out(&[]).run("impact -m t -c a --drop").out.contains("Owners"));
}
