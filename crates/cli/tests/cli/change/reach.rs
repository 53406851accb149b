//! `diff` resolves only what a change reaches, and misses nothing by that.

use serde_json::json;

use super::diff::changes;
use super::jinja::diff::with_both;
use super::jinja::shop;
use crate::workspace::{Dbt, Workspace, strings};

/// What changes and what breaks, which must be the same from a snapshot as from a folder.
fn outcome(sides: [(&Dbt, &str); 2]) -> (String, Vec<String>) {
    let workspace = with_both(sides);
    workspace.succeed("ingest old");
    let [stored, read] = ["latest", "old"].map(|it| workspace.json(&format!("diff {it} new")));
    assert_eq!(stored, read);
    (changes(&stored), strings(&stored["breaks"], "id"))
}

fn between(old: &Dbt, new: &Dbt) -> (String, Vec<String>) {
    outcome([(old, "{}"), (new, "{}")])
}

#[test]
fn a_change_reaches_a_model_that_names_the_table_without_a_ref() {
    let project = |columns: &str| {
        let project = shop().and("m", &format!("select {columns} from db.s.t"));
        project.model("s.star", &[], "select * from db.s.m").and("end", "select b from db.s.star")
    };
    let (found, breaks) = between(&project("a, b"), &project("a"));
    assert!(found.contains("star:breaking -b"), "{found}");
    assert_eq!(breaks, ["model.p.end"]);
}

#[test]
fn a_new_model_reaches_those_that_already_name_its_table() {
    let old = shop().model("s.reader", &[], "select x from db.s.late");
    let new = old.clone().and("late", "select a from db.s.t");
    assert_eq!(between(&old, &new).1, ["model.p.reader"]);
}

#[test]
fn a_new_shard_reaches_the_reader_of_a_wildcard() {
    let old = Dbt::new("p").on("bigquery").model("s.day_1", &[], "select 1 as a");
    let old = old.model("s.every", &[], "select * from `db.s.day_*`");
    let new = old.clone().model("s.day_2", &[], "select 1 as a, 2 as b");
    let (found, _) = between(&old, &new);
    assert!(found.contains("every:breaking +b"), "{found}");
}

#[test]
fn an_edit_may_read_a_model_that_it_did_not_before() {
    let with = |sql| shop().and("wrong", "select a, nothing from db.s.u").model("s.m", &[], sql);
    let (old, new) = (with("select 1 as a"), with("select * from db.s.wrong"));
    // The fault in `wrong` was there before, though only the later version needs to resolve it.
    assert_eq!(between(&old, &new), ("m:breaking +nothing ~a rows".into(), Vec::new()));
}

#[test]
fn a_sources_catalog_reaches_its_readers() {
    let project = Dbt::new("p").source("raw.r").model("s.m", &["r"], "select y from db.raw.r");
    let [old, new] = ["x y", "x"].map(|it| project.clone().columns("r", it));
    assert_eq!(between(&old, &new).1, ["model.p.m"]);
}

#[test]
fn a_macro_or_a_var_reaches_the_models_that_use_it() {
    let project = shop()
        .parsed("money", "select {{ cents('a') }} as a from {{ ref('t') }}")
        .parsed("public", "select {{ star(ref('t'), var('hidden', [])) }} from {{ ref('t') }}");
    let edited = project.clone().with_macro("default__cents", "(column) %}{{ column }} / 10");
    assert_eq!(between(&project, &project).0, "");
    assert_eq!(between(&project, &edited).0, "money:breaking ~a");
    for earlier in ["{}", "{hidden: []}"] {
        let (found, _) = outcome([(&project, earlier), (&project, "{hidden: [c]}")]);
        assert_eq!(found, "public:breaking -c");
    }
}

#[test]
fn a_parent_that_was_missing_reaches_its_children() {
    let new = shop().and("m", "select k from db.s.t");
    let mut old = new.clone();
    old.nodes.remove("model.p.t");
    assert_eq!(between(&old, &new).1, ["model.p.m"]);
}

#[test]
fn readers_of_an_earlier_snapshot_are_judged_by_all_its_tables() {
    let workspace = Workspace::new();
    let tables = |columns| format!("create table db.s.t (a int); create table db.s.u ({columns});");
    let log = "time,user,sql\n2026-03-01T09:00:00Z,ann,select a from db.s.t\n\
        2026-03-01T10:00:00Z,bob,select b from db.s.u\n";
    workspace.write("sql/a.sql", tables("a int, b int")).write("log.csv", log);
    workspace.succeed("ingest sql log.csv --dialect postgres");
    workspace.write("sql/a.sql", tables("a int")).succeed("ingest sql");
    let answer = workspace.json("diff 1 2 --days 1 --as-of 2026-03-01");
    assert_eq!((&answer["readers_known"], &answer["notes"]), (&json!(true), &json!([])));
    assert_eq!(strings(&answer["users"], "user"), ["bob"]);
}

#[test]
fn a_plain_model_that_is_only_parsed_changes_with_its_parent_alone() {
    let template = "select * from {{ ref('t') }}";
    let old = shop().compiled("m", template, "select * from db.s.t");
    let parsed = shop().parsed("m", template);
    let answer = old.beside(&parsed).json("diff old new");
    assert_eq!((changes(&answer), &answer["notes"]), (String::new(), &json!([])));
    let narrower = parsed.model("s.t", &[], "select 1 as a, 2 as b");
    assert_eq!(between(&old, &narrower).0, "m:breaking -c, t:breaking -c");
}

#[test]
fn a_change_reaches_a_template_that_only_asks_for_the_table_s_columns() {
    let template = "select 0 as n {% for it in adapter.get_columns_in_relation(\
        api.Relation.create('db', 's', 't')) %}, 1 as has_{{ it.name }} {% endfor %}";
    let old = shop().parsed("m", template).with("m", "depends_on.nodes", json!([]));
    let narrower = old.clone().model("s.t", &[], "select 1 as a, 2 as b");
    assert_eq!(between(&old, &narrower).0, "m:breaking -has_c, t:breaking -c");
}

#[test]
fn a_folder_of_sql_has_the_dialect_of_the_store() {
    let workspace = Workspace::new();
    workspace.write("sql/m.sql", "select 1 as a, 2 as b").succeed("ingest sql --dialect duckdb");
    workspace.write("sql/m.sql", "select 1 as a");
    assert_eq!(changes(&workspace.json("diff latest sql")), "m:breaking -b");
}

#[test]
fn a_template_changes_with_a_table_that_it_asks_about_in_an_unknown_database() {
    let template = "select 0 as n {% if adapter.get_relation(target.database, 's', 'late') %}\
        , 1 as has_late {% endif %}";
    let compiled = |columns| shop().compiled("m", template, &format!("select {columns}"));
    let parsed = shop().parsed("m", template);
    for (old, new, expected) in [
        (parsed.clone(), parsed.clone(), "m:breaking rows"),
        (compiled("0 as n"), compiled("0 as n, 1 as has_late"), "m:breaking +has_late rows"),
    ] {
        let with = |table| new.clone().and(table, "select a from db.s.t");
        assert_eq!(between(&old, &with("late")).0, format!("{expected}, late:added"));
        let answer = old.beside(&with("late")).json("diff old new");
        assert_eq!(
            answer["models"][0]["reasons"],
            json!(["its Jinja asks about the table `late`, which has changed"])
        );
    }
    // Neither version defines the table here, though both read it.
    let old = parsed.model("s.reader", &[], "select x from db.s.late");
    let unrelated = old.clone().and("other", "select a from db.s.t");
    assert_eq!(between(&old, &unrelated).0, "other:added");
}

#[test]
fn a_change_reaches_a_template_that_asks_about_a_table_further_down() {
    let template = "select 0 as n {% for it in adapter.get_columns_in_relation(\
        api.Relation.create('db', 's', 'wide')) %}, 1 as has_{{ it.name }} {% endfor %}";
    let old = shop().model("s.wide", &["t"], "select * from db.s.t").parsed("m", template);
    let old = old.with("m", "depends_on.nodes", json!([]));
    let narrower = old.clone().model("s.t", &[], "select 1 as a, 2 as b");
    let (found, _) = between(&old, &narrower);
    assert!(found.contains("m:breaking -has_c"), "{found}");
}
