//! The edits that a rename makes to dbt's YAML and settings.

use serde_json::json;

use super::{base, sides};
use crate::workspace::Dbt;

fn check(project: Dbt, arguments: &str, case: &str, manual: &[&str]) {
    let [before, after] = sides(case);
    let workspace = project.checked_out(&[("models/schema.yml", &before)]);
    let left = workspace.rename(arguments);
    assert_eq!(workspace.read("models/schema.yml"), after);
    assert_eq!(left, manual);
}

const A_TO_Z: &str = "-m t -c a --to z";

#[test]
fn docs_tests_contracts_and_settings_follow_the_column() {
    let case = r#"
models:
  - name: t # é, a
    description: |
      Has a — and more.
    config:
      unique_key: [«a|z», b]
      tags: [a]
      partition_by: {field: "«a|z»", data_type: a}
    constraints:
      - {type: primary_key, columns: ['«a|z»']}
      - type: check
        expression: >
          b > 0 and
          «a|z» <> 'a'
    data_tests:
      - unique: {column_name: "«a|z» || b"}
      - dbt_utils.expression_is_true:
          arguments: {expression: «a|z» > 0}
          config: {where: «a|z» is not null}
    columns:
      - name: «a|z»
        description: a
        tests:
          - accepted_values: {values: [a]}
          - relationships: {to: "ref('u')", field: a}
  - name: u
    columns:
      - name: a
        constraints: [{type: foreign_key, to: ref('t'), to_columns: [«a|z»]}]
        data_tests:
          - relationships:
              to: ref("t")
              field: «a|z»
unit_tests:
  - model: u
    given:
      - {input: ref('t'), rows: [{«a|z»: 1, b: a}]}
      - input: ref('t')
        format: csv
        rows: |
          b,«a|z»
          a,a
    expect: {rows: [{a: 1}]}
semantic_models:
  - model: ref('t')
    entities:
      - name: a«|
        expr: z»
        type: primary
    measures: [{name: total, expr: «a|z» * 2}, {«|expr: z, »name: a}]
"#;
    check(base(), A_TO_Z, case, &[]);
    check(base(), A_TO_Z, &format!("\u{feff}{}", case.replace('\n', "\r\n")), &[]);
}

#[test]
fn a_name_that_yaml_or_sql_would_misread_is_quoted() {
    let case = "models:\n- name: t\n  columns:\n  - name: «a|\"on\"\n    quote: true»\n";
    check(base(), "-m t -c a --to on", case, &[]);
}

#[test]
fn what_other_models_share_or_only_a_macro_understands_is_manual() {
    let shared = "models:\n- name: t\n  columns: &all\n  - name: a\n- name: u\n  columns: *all\n";
    check(base(), A_TO_Z, shared, &["shared-text models/schema.yml:4"]);
    let custom = "models:\n- name: t\n  tests:\n  - is_near: {other: a}\n";
    check(base(), A_TO_Z, custom, &["macro models/schema.yml:4"]);
    let hidden = base().tested("fixed", json!({}), "select 1 from db.s.t where a < 0");
    check(hidden, A_TO_Z, "models: [{name: t, tests: [fixed]}]", &["macro models/schema.yml:null"]);
    check(base(), A_TO_Z, "models: [t, a", &["unresolved models/schema.yml:1"]);
}

#[test]
fn a_config_call_is_edited_and_a_folders_setting_is_not() {
    let [template, edited] = sides(
        "{{ config(unique_key=['«a|z»'], alias='a', indexes=[{'columns': [\"«a|z»\"], 'type': 'a'}],\n\
         post_hook='analyze {{ this }} (a)') }}select 1 as «a|z»",
    );
    let workspace = Dbt::new("p")
        .and("t", "select 1 as a")
        .templated("t", &template)
        .with(
            "t",
            "config",
            json!({"materialized": "incremental", "unique_key": ["a"], "cluster_by": "a"}),
        )
        .checked_out(&[]);
    let notes = workspace.succeed(&format!("rename {A_TO_Z}")).err;
    assert!(notes.contains(r#"alter table "db"."s"."t" rename column "a" to "z";"#), "{notes}");
    assert_eq!(workspace.rename(A_TO_Z), ["setting models/t.sql:null", "setting models/t.sql:2"]);
    assert_eq!(workspace.read("models/t.sql"), edited);
}

#[test]
fn a_seed_gets_its_header_and_a_source_is_left_to_its_loader() {
    let [project, edited] =
        sides("name: p\nseeds:\n  p:\n    t:\n      +column_types: {«a|z»: int}\n");
    let seed = Dbt::new("p").and("t", "").columns("t", "a b").with(
        "t",
        "original_file_path",
        "seeds/t.csv".into(),
    );
    let workspace = seed
        .turned("t", "seed")
        .checked_out(&[("seeds/t.csv", "b,a\na,a\n"), ("dbt_project.yml", &project)]);
    assert_eq!(workspace.rename(A_TO_Z), [""; 0]);
    assert_eq!(
        [workspace.read("seeds/t.csv"), workspace.read("dbt_project.yml")],
        ["b,z\na,a\n".into(), edited]
    );

    let source = Dbt::new("p").source("s.t").columns("t", "a").and("m", "select a from db.s.t");
    let case = "sources:\n- name: s\n  tables:\n  - {name: t, loaded_at_field: «a|z», columns: [{name: «a|z»}]}\n";
    check(source, A_TO_Z, case, &["warehouse -:null"]);
}

#[test]
fn only_what_is_a_column_changes_in_a_setting() {
    let project = || Dbt::new("p").and("t", "select 1 as date");
    let case = "models:\n- name: t\n  tests:\n  - x: {where: \"cast(«date|z» as date) > date '2020-01-01'\"}\n";
    check(project(), "-m t -c date --to z", case, &[]);
    let escaped = "models:\n- name: t\n  tests:\n  - x: {where: \"1 > 0\\n or date > 0\"}\n";
    check(project(), "-m t -c date --to z", escaped, &["no-safe-edit models/schema.yml:4"]);
    let template = "{{ config(unique_key=var('date', 'b')) }}select 1 as date";
    let workspace = project().templated("t", template).checked_out(&[]);
    assert_eq!(workspace.rename("-m t -c date --to z"), ["setting models/t.sql:1"]);
    assert_eq!(workspace.read("models/t.sql"), template.replace("as date", "as z"));
}
