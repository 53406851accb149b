//! The SQL of fields and derived tables, with its Liquid.

use super::ORDERS;
use crate::workspace::Workspace;

fn with_fields(fields: &str) -> Workspace {
    Workspace::with_model(&format!("view: v {{ sql_table_name: s.orders ;; {fields} }}"))
}

#[test]
fn a_field_reads_what_its_sql_reads() {
    for (field, inputs) in [
        ("sql: case when ${TABLE}.a > 0 then b end ;;", "orders.a indirect f, orders.b direct f"),
        (
            "sql: concat(${TABLE}.\"a\", ';', '#', v.b) -- ${TABLE}.c\n ;;",
            "orders.a direct f, orders.b direct f",
        ),
        (
            "sql: (select max(x) from s.report where y = ${TABLE}.a) ;;",
            "orders.a indirect f, report.x direct f, report.y indirect f",
        ),
        (
            "sql: {% if x %} ${TABLE}.a {% elsif y %} ${TABLE}.b {% else %} 0 {% endif %} ;;",
            "orders.a direct f, orders.b direct f",
        ),
        ("case: { when: { sql: ${TABLE}.c = 1 ;; label: \"one\" } }", "orders.c indirect f"),
        ("sql: ${g::datetime} ;; } dimension: g { sql: 1 ;;", "v.g direct f"),
    ] {
        let workspace = with_fields(&format!("dimension: f {{ {field} }}"));
        assert_eq!(
            (&*workspace.inputs("view.p.v"), workspace.faults()),
            (inputs, Default::default()),
            "{field}"
        );
    }
}

#[test]
fn a_value_that_a_condition_may_rule_out_breaks_nothing() {
    let parameter = r#"parameter: p { type: unquoted allowed_value: { value: "none" } allowed_value: { value: "b" } }"#;
    let guarded = with_fields(&format!(
        "{parameter} dimension: f {{ sql: {{% if p._parameter_value != 'none' %}} ${{TABLE}}.{{% parameter p %}} {{% endif %}} ;; }}"
    ));
    assert_eq!(guarded.faults(), ["", "f:unread-sql"]);
    assert_eq!(guarded.inputs("view.p.v"), "orders.b direct f, v.p indirect f");
    let bare = with_fields(&format!(
        "{parameter} dimension: f {{ sql: ${{TABLE}}.{{% parameter p %}} ;; }}"
    ));
    assert_eq!(bare.faults(), ["f:missing-column", ""]);
}

#[test]
fn sql_that_cannot_be_read_may_use_what_it_names() {
    let workspace = with_fields("dimension: f { sql: ${TABLE}.a +* ) b ;; }");
    assert_eq!(workspace.faults(), ["", "f:unread-sql"]);
    assert_eq!(
        workspace.edges("-m +view:v -c f")[2..],
        ["orders.a -direct?-> v.f", "orders.b -direct?-> v.f"]
    );
}

#[test]
fn derived_tables_read_tables_views_and_each_other() {
    let workspace = Workspace::with_files(&[
        ("manifest.lkml", "constant: schema { value: \"s\" }"),
        (
            "m.model.lkml",
            &format!(
                r#"view: top {{ derived_table: {{ sql: select total from ${{sums.SQL_TABLE_NAME}} ;; }} dimension: total {{}} }}
            view: sums {{ derived_table: {{ sql:
              select sum(o.a) as total from ${{orders.SQL_TABLE_NAME}} o join @{{schema}}.report r on r.x = o.b
              where {{% condition day %}} o.c {{% endcondition %}} ;; }} filter: day {{}} }}
            view: native {{ derived_table: {{ explore_source: orders {{
              column: first {{ field: orders.a }} filters: [orders.b: "1"] derived_column: twice {{ sql: first * 2 ;; }} }} }} }}
            {ORDERS} explore: orders {{}}"#
            ),
        ),
    ]);
    assert_eq!(
        workspace.inputs("derived_table.p.sums"),
        "orders.a direct total, orders.b auxiliary, orders.c auxiliary, report.x auxiliary"
    );
    assert_eq!(workspace.inputs("derived_table.p.top"), "sums.total direct total");
    assert_eq!(workspace.inputs("view.p.top"), "top.total direct total");
    assert_eq!(
        workspace.inputs("derived_table.p.native"),
        "orders.orders.a direct first, orders.orders.a direct twice, orders.orders.b auxiliary"
    );
    assert_eq!(workspace.faults(), ["", ""]);
}

#[test]
fn a_branch_that_cannot_be_read_may_have_any_column() {
    let workspace = Workspace::with_model(
        "view: d { derived_table: { sql: {% if x %} select a ) ( {% else %} select 1 as one {% endif %} ;; } dimension: a {} }",
    );
    assert_eq!(workspace.faults()[0], "");
}

#[test]
fn an_unnested_view_reads_the_fields_of_its_array() {
    for (table, join) in [
        ("", "sql: left join unnest(${carts.items}) as item ;;"),
        ("", "sql: , unnest(items) as item ;;"),
        ("sql_table_name: unnest(items) ;;", "type: cross"),
    ] {
        let workspace = Workspace::new();
        workspace.write(
            "sql/carts.sql",
            "create table s.carts (items array<struct<sku string, price int64>>)",
        );
        let model = format!(
            "view: carts {{ sql_table_name: s.carts ;; dimension: items {{}} }}
            view: item {{ {table} dimension: sku {{}} }} explore: carts {{ join: item {{ {join} }} }}"
        );
        workspace.write("p/m.model.lkml", model).succeed("ingest sql p --dialect bigquery");
        assert!(workspace.inputs("view.p.item").contains("carts.items.sku direct sku"), "{join}");
        assert!(workspace.inputs("explore.m.carts").contains("carts.items auxiliary"), "{join}");
        assert_eq!(workspace.faults(), ["", ""], "{join}");
    }
}

#[test]
fn a_native_derived_table_has_its_columns_in_the_warehouses_case() {
    let workspace = Workspace::new();
    let model = format!(
        "{ORDERS} explore: orders {{}} view: n {{ dimension: a {{}} derived_table: {{
          explore_source: orders {{ column: a {{}} expression_custom_filter: ${{orders.b}} > 1 ;; }} }} }}"
    );
    workspace.write("sql/orders.sql", "create table s.orders (a int, b int, c int)");
    workspace.write("p/m.model.lkml", model).succeed("ingest sql p --dialect snowflake");
    assert_eq!(workspace.inputs("view.p.n"), "n.A direct a");
    assert_eq!(
        workspace.inputs("derived_table.p.n"),
        "orders.orders.a direct A, orders.orders.b auxiliary"
    );
}

#[test]
fn a_field_that_is_shown_beside_another_is_used_by_it() {
    let workspace = with_fields(
        "dimension: a { html: {{ row['v.b'] }} {{ 'c' }} ;; } dimension: b {} dimension: c {}",
    );
    assert!(workspace.inputs("view.p.v").ends_with("orders.c direct c, v.b indirect a"));
}
