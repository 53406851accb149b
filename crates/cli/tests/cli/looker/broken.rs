//! What `broken` finds, and how it says so.

use serde_json::json;

use super::ORDERS;
use crate::logs::shop;
use crate::workspace::Workspace;

#[test]
fn the_demo_has_exactly_its_planted_faults() {
    let workspace = Workspace::with_demo();
    assert_eq!(
        workspace.faults()[0],
        "dispute_id:missing-table outcome:missing-table overdue:missing-column total_overdue:broken-reference \
         customers:missing-field Alerts by severity:missing-field Total overdue:broken-reference"
    );
    let formats = ["text", "csv", "markdown", "github"]
        .map(|it| workspace.run(&format!("broken --format {it}")).out);
    insta::assert_snapshot!(formats.join("\n"));
    assert!(workspace.succeed("broken -m view:customers").out.starts_with("Nothing is broken."));
}

#[test]
fn renaming_a_column_in_dbt_breaks_its_field_and_names_the_new_one() {
    let workspace =
        Workspace::with_model("view: r {\n  sql_table_name: s.report ;;\n  dimension: x {}\n}");
    assert_eq!(workspace.faults(), ["", ""]);
    shop()
        .model("s.report", &["orders"], "select a as x_total, b as y from db.s.orders")
        .write(&workspace, "target");
    workspace.succeed("ingest target");
    let found = &workspace.broken()["broken"][0];
    let facts = ["id", "view", "field", "file", "line", "suggestion"].map(|key| &found[key]);
    assert_eq!(json!(facts), json!(["view.p.r", "r", "x", "m.model.lkml", 3, "x_total"]));
}

#[test]
fn a_table_is_gone_only_from_a_schema_that_is_built_here() {
    for (table, faults) in [
        ("s.gone", ["f:missing-table", ""]),
        ("raw.gone", ["", "f:undescribed-table"]),
        ("other.s.gone", ["", "f:undescribed-table"]),
        ("{{ _user_attributes['schema'] }}.gone", ["", "f:undescribed-table"]),
    ] {
        assert_eq!(
            Workspace::with_model(&format!(
                "view: v {{ sql_table_name: {table} ;; dimension: f {{}} }}"
            ))
            .faults(),
            faults,
            "{table}"
        );
    }
}

#[test]
fn a_broken_join_breaks_only_the_tiles_that_need_it() {
    let model = format!(
        "{ORDERS} view: r {{ sql_table_name: s.report ;; dimension: x {{}} dimension: z {{}} }}
        explore: orders {{ join: r {{ sql_on: ${{r.z}} = ${{orders.a}} ;; }} join: lost {{}} }}"
    );
    let tile = |name, explore, field| {
        format!("  - {{name: {name}, model: m, explore: {explore}, fields: [{field}]}}\n")
    };
    let tiles = [
        tile("fine", "orders", "orders.a"),
        tile("joined", "orders", "r.x"),
        tile("astray", "gone", "orders.a"),
    ];
    let board = format!("- dashboard: d\n  elements:\n{}", tiles.concat());
    assert_eq!(
        Workspace::with_files(&[("m.model.lkml", &model), ("d.dashboard.lookml", &board)]).faults(),
        [
            "z:missing-column lost:missing-view r:broken-reference joined:broken-reference astray:missing-explore",
            ""
        ]
    );
}

#[test]
fn a_tile_is_broken_by_a_field_that_needs_a_view_which_is_not_joined() {
    let model = format!(
        "include: \"*.dashboard\" {ORDERS} view: r {{ sql_table_name: s.report ;; dimension: f {{ sql: ${{g}} ;; }} dimension: g {{ sql: ${{orders.a}} ;; }} }}
        explore: r {{}} explore: both {{ view_name: r join: orders {{}} }}"
    );
    let board = "- dashboard: d\n  elements:\n  - {name: alone, explore: r, fields: [r.f]}\n  - {name: joined, explore: both, fields: [r.f]}";
    assert_eq!(
        Workspace::with_files(&[("m.model.lkml", &model), ("d.dashboard.lookml", board)]).faults(),
        ["alone:missing-view", ""]
    );
}
