//! Includes, refinements, extends, constants and aliases, as Looker resolves them.

use super::ORDERS;
use crate::workspace::{Workspace, strings};

const BASE: (&str, &str) =
    ("v.view.lkml", "view: v { sql_table_name: s.orders ;; dimension: f { sql: ${TABLE}.a ;; } }");

fn refinement(column: &str) -> String {
    format!("view: +v {{ dimension: f {{ sql: ${{TABLE}}.{column} ;; }} }}\n")
}

fn includes(paths: &str) -> String {
    paths.split(' ').map(|path| format!("include: \"{path}\"\n")).collect()
}

fn columns(workspace: &Workspace, id: &str) -> String {
    strings(&workspace.node(id)["columns"], "name").join(" ")
}

#[test]
fn the_refinement_that_is_included_last_wins() {
    let (to_b, to_c, nested) =
        (refinement("b"), refinement("c"), includes("r/c.lkml") + &refinement("a"));
    for (paths, column) in [
        ("v.view", "a"),
        ("v.view r/b.lkml r/c.lkml", "c"),
        ("v.view r/c.lkml r/b.lkml", "b"),
        ("r/b.lkml v.view", "b"),
        ("v.view /r/*", "c"),
        ("v.view r/b.lkml r/c.lkml r/b.lkml", "c"),
        ("v.view r/b.lkml a.lkml", "a"),
    ] {
        let model = includes(paths);
        let files = [
            BASE,
            ("a.lkml", &nested),
            ("r/b.lkml", &to_b),
            ("r/c.lkml", &to_c),
            ("m.model.lkml", &model),
        ];
        assert_eq!(
            Workspace::with_files(&files).inputs("view.p.v"),
            format!("orders.{column} direct f"),
            "{paths}"
        );
    }
}

#[test]
fn each_model_sees_only_its_own_refinements() {
    let refined = includes("v.view") + &refinement("b") + &refinement("c");
    let workspace = Workspace::with_files(&[
        BASE,
        ("one.model.lkml", &includes("v.view")),
        ("two.model.lkml", &refined),
    ]);
    assert_eq!(workspace.inputs("view.p.v"), "orders.a direct f");
    assert_eq!(workspace.inputs("view.p.v@two"), "orders.c direct f");
}

#[test]
fn a_refinement_keeps_adds_and_replaces_as_each_parameter_does() {
    let workspace = Workspace::with_model(
        r#"view: v { sql_table_name: s.report ;;
          dimension: f { sql: ${TABLE}.a ;; } dimension: b { sql: ${TABLE}.b ;; }
          dimension_group: day { type: time timeframes: [date, week] sql: ${TABLE}.c ;; }
          measure: n { type: count filters: [f: "1"] } }
        view: +v { sql_table_name: s.orders ;;
          dimension: f { label: "F" } dimension: b { sql: ${EXTENDED} + 1 ;; }
          dimension_group: day { timeframes: [year] }
          measure: n { filters: [day_year: "2"] } }
        view: d { derived_table: { sql: select a from s.orders ;; } }
        view: +d { derived_table: { persist_for: "1 hour" } }"#,
    );
    assert_eq!(
        workspace.inputs("view.p.v"),
        "orders.a direct f, orders.b direct b, orders.c direct day_year, v.day_year indirect n, v.f indirect n"
    );
    assert_eq!(workspace.inputs("derived_table.p.d"), "orders.a direct a");
}

#[test]
fn a_refinement_of_nothing_or_after_a_final_one_is_reported() {
    let model = [BASE.1, "view: +v { final: yes }", &refinement("b"), "view: +ghost {}"].join("\n");
    let workspace = Workspace::with_model(&model);
    assert_eq!(workspace.inputs("view.p.v"), "orders.a direct f");
    assert_eq!(workspace.codes(), ["unused-refinement"; 2]);
    assert!(workspace.refuse("-m view:ghost").contains("ghost"));
}

#[test]
fn a_view_extends_its_bases_as_refined_and_the_last_wins() {
    let workspace = Workspace::with_model(&format!(
        "{} {}
        view: w {{ extension: required dimension: f {{ sql: ${{TABLE}}.c ;; }} dimension: a {{}} }}
        view: one {{ extends: [w, v] }}
        view: two {{ extends: [v] }} view: +two {{ extends: [w] }}
        view: three {{ extends: [v, w] dimension: a {{ sql: ${{f}} ;; }} }}",
        BASE.1,
        refinement("b")
    ));
    assert_eq!(workspace.inputs("view.p.one"), "orders.a direct a, orders.b direct f");
    assert_eq!(workspace.inputs("view.p.two"), "orders.a direct a, orders.c direct f");
    assert_eq!(workspace.inputs("view.p.three"), "orders.c direct f, three.f direct a");
    assert_eq!(workspace.faults(), ["", ""]);
}

#[test]
fn an_imported_project_has_its_own_root_and_is_out_of_reach_of_wildcards() {
    let workspace = Workspace::with_files(&[
        ("imported_projects/hub/all.lkml", &includes("/views/*.view")),
        (
            "imported_projects/hub/views/v.view.lkml",
            &BASE.1.replace("s.orders", "@{schema}.orders"),
        ),
        ("imported_projects/hub/manifest.lkml", "constant: schema { value: \"elsewhere\" }"),
        ("imported_projects/hub/other/r.view.lkml", &(includes("gone.lkml") + &refinement("c"))),
        (
            "manifest.lkml",
            "local_dependency: { project: \"hub\" override_constant: schema { value: \"s\" } }",
        ),
        ("views/r.view.lkml", &refinement("b")),
        ("m.model.lkml", &includes("//hub/all.lkml /**/*.view")),
    ]);
    assert_eq!(workspace.inputs("view.hub.v"), "orders.b direct f");
    assert!(workspace.codes().is_empty());
}

#[test]
fn a_project_can_import_one_that_is_ingested_apart() {
    let workspace = Workspace::with_model(&(includes("//hub/v.view") + "explore: v {}"));
    assert_eq!(workspace.faults()[0], "");
    workspace.write("hub/v.view.lkml", BASE.1).succeed("ingest hub");
    assert_eq!(
        (workspace.faults(), &*workspace.inputs("explore.m.v")),
        (Default::default(), "v.f direct v.f")
    );
}

#[test]
fn files_that_include_each_other_are_read_once() {
    let (view, other) = (includes("r.lkml") + BASE.1, includes("v.view") + &refinement("b"));
    let workspace = Workspace::with_files(&[
        ("v.view.lkml", &view),
        ("r.lkml", &other),
        ("m.model.lkml", &includes("v.view")),
    ]);
    assert_eq!((&*workspace.inputs("view.p.v"), workspace.codes().len()), ("orders.b direct f", 0));
}

#[test]
fn from_gives_a_view_another_name_and_view_name_does_not() {
    let workspace = Workspace::with_model(&format!(
        r#"{} view: r {{ sql_table_name: s.report ;; dimension: x {{}} dimension: y {{}} set: few {{ fields: [x] }} }}
        explore: one {{ view_name: v }}
        explore: +one {{ join: other {{ from: r fields: [few*] sql_on: ${{v.f}} = ${{other.y}} ;; }} }}
        explore: two {{ from: r fields: [ALL_FIELDS*, -two.x] always_filter: {{ filters: [two.x: "1"] }} }}
        explore: three {{ extends: [one] }}"#,
        BASE.1
    ));
    assert_eq!(columns(&workspace, "explore.m.two"), "two.y");
    assert_eq!(workspace.inputs("explore.m.two"), "r.x auxiliary, r.y direct two.y");
    for explore in ["explore.m.one", "explore.m.three"] {
        assert_eq!(
            workspace.inputs(explore),
            "r.x direct other.x, r.y auxiliary, v.f auxiliary, v.f direct v.f"
        );
    }
}

#[test]
fn groups_make_a_field_for_each_timeframe_or_interval() {
    let workspace = Workspace::with_model(
        "view: v { sql_table_name: s.orders ;;
          dimension_group: a { type: time }
          dimension_group: open { type: duration intervals: [day, week] sql_start: ${a_raw} ;; sql_end: ${TABLE}.b ;; }
          dimension: late { alias: [tardy] sql: ${a_hour_of_day} > 1 ;; } dimension: info { sql: ${tardy} ;; } }",
    );
    assert_eq!(
        columns(&workspace, "view.p.v"),
        "a_raw a_time a_date a_week a_month a_quarter a_year a_hour_of_day days_open weeks_open late info"
    );
    assert!(workspace.inputs("view.p.v").contains("orders.b direct days_open"));
    assert_eq!(workspace.faults(), ["", ""]);
}

#[test]
fn a_connection_supplies_the_database_and_the_schema() {
    let workspace = Workspace::with_model(&format!(
        "connection: \"dw\" {}",
        ORDERS.replace("s.orders", "orders")
    ));
    for (schema, table) in [("s", "model.shop.orders"), ("other", "table.db.other.orders")] {
        let settings = format!("[looker.connections.dw]\ndatabase = \"db\"\nschema = \"{schema}\"");
        workspace.write("lineage.toml", settings).succeed("ingest p");
        let parents = strings(&workspace.json("-m 1+view:orders")["nodes"], "id");
        assert!(parents.len() == 2 && parents.iter().any(|it| it == table), "{parents:?}");
    }
}

#[test]
fn a_join_or_an_explore_may_give_a_view_another_table() {
    let workspace = Workspace::with_model(
        "view: v { sql_table_name: s.orders ;; dimension: f { sql: ${TABLE}.x ;; } }
        explore: v { sql_table_name: s.report ;; join: other { from: v sql_table_name: raw.more ;; } }",
    );
    assert_eq!(workspace.inputs("view.p.v@v.v"), "report.x direct f");
    assert_eq!(workspace.inputs("view.p.v@v.other"), "more.x direct f");
    assert_eq!(workspace.inputs("explore.m.v"), "other.f direct other.f, v.f direct v.f");
}

#[test]
fn an_alias_of_a_group_has_the_same_timeframes() {
    let workspace = Workspace::with_model(
        "view: v { sql_table_name: s.orders ;; dimension_group: a { type: time alias: [old] }
          dimension: f { sql: ${old_hour} ;; } dimension: g { sql: ${a_day_of_week} ;; } }",
    );
    assert!(workspace.inputs("view.p.v").ends_with("v.a_day_of_week direct g, v.a_hour direct f"));
}

#[test]
fn every_key_and_standing_filter_decides_an_explores_rows() {
    for (setting, field) in [
        ("sql_always_where: ${orders.b} > 0 ;;", "orders.b"),
        ("sql_always_having: max(${orders.b}) > 0 ;;", "orders.b"),
        ("access_filter: { field: orders.b user_attribute: x }", "orders.b"),
        ("conditionally_filter: { filters: [orders.b: \"1\"] }", "orders.b"),
        ("join: r { foreign_key: orders.b }", "orders.b auxiliary, r.x"),
        ("join: r { sql_where: ${r.x} > 0 ;; }", "r.x"),
    ] {
        let model = format!(
            "{ORDERS} view: r {{ sql_table_name: s.report ;; dimension: x {{ primary_key: yes }} }} explore: orders {{ {setting} }}"
        );
        let inputs = Workspace::with_model(&model).inputs("explore.m.orders");
        let deciding = Vec::from_iter(inputs.split(", ").filter(|it| it.ends_with("auxiliary")));
        assert_eq!(deciding.join(", "), format!("{field} auxiliary"), "{setting}");
    }
}

#[test]
fn a_user_attribute_has_the_value_in_the_settings() {
    let view = "view: v { sql_table_name: s.{{ _user_attributes['table'] }} ;; dimension: f { sql: ${TABLE}.a ;; } }";
    let settings = "[looker.user_attributes]\ntable = \"orders\"";
    let files = [
        ("v.view.lkml", view),
        ("m.model.lkml", &includes("v.view")),
        ("../lineage.toml", settings),
    ];
    let workspace = Workspace::with_files(&files);
    assert_eq!(workspace.inputs("view.p.v"), "orders.a direct f");
    assert_eq!(workspace.faults(), ["", ""]);
}
