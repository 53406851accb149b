//! What goes besides SQL, what is refused, and what is printed.

use std::process::Command;

use serde_json::json;

use super::super::{base, sides};
use super::places;
use crate::workspace::{Dbt, Workspace};

fn project() -> Dbt {
    base().and("m", "select a, b from db.s.t")
}

/// `t.b`, `t.c`, `m.b` and `u` are unused.
fn with_files(project: Dbt, files: &[(&str, &str)]) -> Workspace {
    project.checked_out(files).reading(&["select a from db.s.m"])
}

#[test]
fn entries_tests_and_fixtures_go_from_yaml() {
    let [before, after] = sides(
        "version: 2

models:
  # The base.
  - name: t
«    data_tests:
      - positive: {expression: c > 0}
|»    columns:
      - name: a # stays
«      - name: B
        description: >
          Two

          lines.
        data_tests: [not_null]
|»
«  - name: u
    columns:
    - name: k

|»  - name: m
    columns: [{name: a}«, {name: b}|»]

unit_tests:
  - name: works
    model: m
    given:
      - input: ref('t')
        rows:
          - {«b: 1, |»a: 2«, c: 3|»}
          - «b: 1
            |»a: 2
          - {«c: 1|»}
    expect:
      format: csv
      rows: |
        «b,|»a
        «1,|»2
«  - name: only_of_b
    model: m
    expect: {rows: [{b: 1}]}
  - name: of_u
    model: u
|»",
    );
    let project = project().tested(
        "positive_t_c_0",
        json!({"expression": "c > 0"}),
        "select * from db.s.t where not c > 0",
    );
    let mut project = project.and("singular", "select 1 from db.s.u").turned("singular", "test");
    let works = json!({
        "resource_type": "unit_test", "name": "works", "package_name": "p",
        "original_file_path": "models/schema.yml", "depends_on": {"nodes": ["model.p.m"]},
        "given": [{"input": "ref('t')", "rows": [{"a": 2, "b": 1, "c": 3}]}],
        "expect": {"rows": [{"a": 2, "b": 1}]},
    });
    project.sections.insert("unit_tests".into(), json!({"unit_test.p.m.works": works}));
    let workspace = with_files(
        project,
        &[("models/schema.yml", &before), ("models/u.yml", "version: 2\nmodels:\n  - name: u\n")],
    );
    let answer = workspace.remove("--stale --write");
    assert_eq!(
        (workspace.read("models/schema.yml"), places(&answer["manual"])),
        (after, "".into())
    );
    let exists = ["u.sql", "u.yml", "singular.sql", "t.sql"]
        .map(|it| workspace.path("models").join(it).exists());
    assert_eq!(exists, [false, false, false, true]);
}

#[test]
fn what_another_file_holds_on_to_is_left_with_all_that_feeds_it() {
    for (file, text, expected) in [
        (
            "models/m.yml",
            "models:\n- name: m\n  columns: &all\n  - name: b\n  - name: a\n- name: other\n  columns: *all",
            "m.b:shared-text t.b:needed",
        ),
        ("models/off.sql", "select b from {{ ref('m') }}", "m.b:uncompiled-branch t.b:needed"),
        ("models/m.yml", "models: [name: m, b", "m.b:unresolved t.b:needed"),
    ] {
        let answer = with_files(project(), &[(file, text)]).remove("--stale --exclude u");
        assert_eq!([&answer["manual"], &answer["removed"]].map(places), [expected, "t.c"]);
    }
}

#[test]
fn a_seed_loses_its_column_and_that_column_s_type() {
    let seed = Dbt::new("p").model("s.codes", &[], "").columns("codes", "a b");
    let mut project =
        seed.with("codes", "original_file_path", "seeds/codes.csv".into()).turned("codes", "seed");
    let columns = project.catalog.remove("model.p.codes").unwrap();
    project.catalog.insert("seed.p.codes".into(), columns);
    let [before, after] = sides(
        "name: p\nseeds:\n  p:\n    codes:\n      +column_types:\n        a: text\n«        b: text\n|»",
    );
    let project = project.model("s.m", &["codes"], "select a from db.s.codes");
    let workspace = with_files(
        project,
        &[("seeds/codes.csv", "a,b\r\n1,\"x,y\"\r\n"), ("dbt_project.yml", &before)],
    );
    let answer = workspace.remove("--stale --write --allow-data-loss");
    assert_eq!(
        [workspace.read("seeds/codes.csv"), workspace.read("dbt_project.yml")],
        ["a\r\n1\r\n", &after]
    );
    assert_eq!(answer["statements"][0]["sql"], r#"ALTER TABLE "db"."s"."codes" DROP COLUMN "b";"#);
}

#[test]
fn statements_that_lose_data_are_withheld() {
    let project = project().with("m", "config.materialized", "incremental".into());
    let workspace = with_files(
        project.clone().and("v", "select k from db.s.u").with(
            "v",
            "config.materialized",
            "view".into(),
        ),
        &[],
    );
    let script = |flags: &str| {
        workspace.succeed(&format!("remove --stale --days 1 --format sql {flags}")).out
    };
    let view = "DROP VIEW IF EXISTS \"db\".\"s\".\"v\";\n";
    assert_eq!(
        script("--allow-data-loss"),
        format!(
            "{view}DROP TABLE IF EXISTS \"db\".\"s\".\"u\";\nALTER TABLE \"db\".\"s\".\"m\" DROP COLUMN \"b\";\n"
        )
    );
    let bound =
        project.and("v", "select * from db.s.m").with("v", "config.materialized", "view".into());
    let answer = bound
        .checked_out(&[])
        .reading(&["select a from db.s.v"])
        .remove("-m m -c b --allow-data-loss");
    assert_eq!(places(&answer["statements"]), "v m.b");
    assert!(script("").starts_with(view) && script("").matches("-- Withheld").count() == 2);
}

#[test]
fn what_is_in_use_or_unknown_is_refused_with_the_reason() {
    let workspace = with_files(
        project().and("python", "db.s.u").with("python", "language", "python".into()),
        &[],
    );
    let workspace = workspace.reading(&["select a from db.s.m", "select 1 from db.s.python"]);
    let used = workspace.refuse("remove -m t -c a -c c --days 1 --write");
    assert!(used.contains("ann") && used.contains("m.a"), "{used}");
    assert!(workspace.refuse("remove -m u -c k --days 1").contains("python"));
    assert!(workspace.read("models/t.sql").contains("3 as c"));
    assert!(workspace.refuse("remove --days 1").contains("--stale"));
}

#[test]
fn one_owner_s_patch_leaves_what_waits_for_another_s() {
    let owned = project().with("t", "config.meta.owner", "data".into()).with(
        "m",
        "config.meta.owner",
        "risk".into(),
    );
    let workspace = with_files(owned, &[]);
    let answer = workspace.remove("--stale --owner Data");
    assert_eq!([&answer["removed"], &answer["manual"]].map(places), ["t.c", "t.b:waits"]);
    assert_eq!(answer["manual"][0]["reason"], "first remove its use in `m`, which belongs to risk");
    assert_eq!(places(&workspace.remove("--stale --owner risk")["removed"]), "m.b");
    assert!(workspace.refuse("remove --stale --days 1 --owner nobody").contains("`data`, `risk`"));
}

#[test]
fn a_file_that_has_changed_or_cannot_be_written_stops_it_all() {
    let workspace = with_files(project(), &[]);
    let original = workspace.read("models/u.sql");
    workspace.write("models/u.sql", "select 1 as new");
    assert!(workspace.refuse("remove --stale --days 1 --write").contains("u.sql has changed"));
    let path = workspace.write("models/u.sql", original).path("models/u.sql");
    let mut permissions = path.metadata().unwrap().permissions();
    permissions.set_readonly(true);
    std::fs::set_permissions(path, permissions).unwrap();
    assert!(workspace.refuse("remove --stale --days 1 --write").contains("read-only"));
    assert_eq!(workspace.read("models/m.sql"), "select a, b from db.s.t");
}

#[test]
fn git_applies_the_demo_s_patch_as_write_does() {
    let [patched, written] = [(); 2].map(|()| Workspace::with_demo());
    patched.succeed("remove --stale -o stale.patch");
    assert!(
        Command::new("git")
            .args(["apply", "stale.patch"])
            .current_dir(patched.path(""))
            .status()
            .unwrap()
            .success()
    );
    let answer = written.json("remove --stale --write");
    for edit in answer["edits"].as_array().unwrap() {
        let [ours, theirs] = [&patched, &written]
            .map(|it| std::fs::read(it.path(edit["path"].as_str().unwrap())).ok());
        assert_eq!((&ours, ours.is_none()), (&theirs, edit["deletes_file"] == true), "{edit}");
    }
    // A Look that nobody opens still has this field.
    assert!(places(&answer["manual"]).contains("customer_overview.legacy_tier:needed"));
    assert!(places(&answer["removed"]).contains("card_disputes.outcome"));
}

#[test]
fn a_test_that_needs_a_column_without_checking_it_keeps_it() {
    for (sql, expected) in [
        ("select * from db.s.m except select 1, 2", "m.b:needed t.b:needed"),
        ("with c as (select a, b from db.s.m) select a from c", "m.b:needed t.b:needed"),
        ("describe db.s.m", "m.b:needed t.b:needed"),
        ("select * from db.s.m where a < 0", ""),
    ] {
        let answer =
            with_files(project().and("check", sql).turned("check", "test"), &[]).remove("--stale");
        assert_eq!(
            (places(&answer["manual"]), &answer["tests"]),
            (expected.into(), &json!([])),
            "{sql}"
        );
    }
    let wider = project().and("check", "select 1 from db.s.m where a < b").turned("check", "test");
    assert_eq!(with_files(wider, &[]).remove("--stale")["wider_tests"], json!(["test.p.check"]));
    let name = "relationships_m_b__a__ref_m_";
    let related = project().and(name, "select 1 from db.s.m where a <> b").turned(name, "test");
    let wider = |project| with_files(project, &[]).remove("--stale")["wider_tests"].clone();
    assert_eq!(wider(related.clone()), json!([format!("test.p.{name}")]));
    let mut generic = related;
    generic.nodes[&format!("test.p.{name}")]["test_metadata"] =
        json!({"name": "relationships", "kwargs": {"column_name": "b", "field": "a"}});
    assert_eq!(wider(generic), json!([]));
}

#[test]
fn a_hook_that_inserts_by_position_needs_every_column() {
    for (hook, expected) in
        [("values (1, 2)", ""), ("(select 1, 2)", ""), ("(a) values (1)", "m.b t.b")]
    {
        let hooked = project().with(
            "m",
            "config.post-hook",
            json!([format!("insert into {{{{ this }}}} {hook}")]),
        );
        assert_eq!(
            places(&with_files(hooked, &[]).remove("--stale -m m -m t -c b")["removed"]),
            expected,
            "{hook}"
        );
    }
}

#[test]
fn a_chain_of_aliases_goes_when_all_of_it_is_named() {
    let workspace =
        with_files(base().on("duckdb").and("m", "select a, b as x, x + 1 as y from db.s.t"), &[]);
    assert_eq!(places(&workspace.remove("-m m -c x")["manual"]), "m.x:needed");
    assert_eq!(places(&workspace.remove("-m m -c x -c y")["removed"]), "m.x m.y");
}
