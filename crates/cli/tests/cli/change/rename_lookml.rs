//! The edits that a rename makes to LookML.

use super::{base, sides};

fn check(case: &str, manual: &[&str]) {
    let [before, after] = sides(case);
    let workspace = base().checked_out(&[("looker/m.model.lkml", &before)]);
    let left = workspace.rename("-m t -c a --to z");
    assert_eq!(workspace.read("looker/m.model.lkml"), after);
    assert_eq!(left, manual);
}

#[test]
fn fields_keep_their_names_and_their_sql_changes() {
    let case = "# a
view: v {
  sql_table_name: s.t ;;
  dimension: a {«|
    sql: ${TABLE}.z ;;»
    type: number
  }
  dimension: twice { sql: ${a} + ${TABLE}.«a|z» + length('a') ;; }
  dimension: chosen { sql: {% if x %} ${TABLE}.«a|z» {% else %} -«a|z» {% endif %} ;; }
}
view: short { sql_table_name: s.t ;; dimension: a {«| sql: ${TABLE}.z ;; »} }
view: other { sql_table_name: s.u ;; dimension: a { sql: ${TABLE}.a ;; } }
view: d {
  derived_table: { sql: select «a|z as a» from ${v.SQL_TABLE_NAME} group by «a|z» ;; }
  dimension: a { sql: ${TABLE}.a ;; }
}
explore: v { join: other { sql_on: v.«a|z» = other.a ;; } }
";
    check(case, &[]);
    check(&format!("\u{feff}{}", case.replace('\n', "\r\n")), &[]);
}

#[test]
fn a_field_that_views_of_other_tables_inherit_is_manual() {
    let case = "view: shared { extension: required\n dimension: a { sql: ${TABLE}.a ;; } }
view: v { extends: [shared] sql_table_name: s.t ;; }
view: w { extends: [shared] sql_table_name: s.u ;; }
";
    check(case, &["shared-text m.model.lkml:2"]);
}

#[test]
fn sql_that_is_only_guessed_at_is_manual() {
    let case = "view: v { sql_table_name: s.t ;; dimension: x { sql: ${TABLE}.a +* ( ;; } }";
    check(case, &["unresolved m.model.lkml:1"]);
    check(
        "datagroup: g { sql_trigger: select max(a) from s.t ;; }",
        &["unresolved m.model.lkml:1"],
    );
}
