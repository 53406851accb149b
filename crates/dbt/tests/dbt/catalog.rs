use serde_json::json;

use crate::sample::*;

#[test]
fn columns_are_in_index_order_and_only_bigquery_has_dotted_fields() {
    let read = |adapter| {
        let target = Target::new(adapter).with("seed.shop.s", json!({}));
        target.with_table("seed.shop.s", ["x", "y", "z"], &["b", "b.city", "a"]).read()
    };
    assert_eq!(catalog(&read("bigquery"), "seed.shop.s").unwrap(), ["b", "a"]);
    assert_eq!(catalog(&read("postgres"), "seed.shop.s").unwrap(), ["b", "b.city", "a"]);
}

#[test]
fn an_entry_under_another_id_is_found_by_its_table() {
    let project = Target::new("snowflake")
        .with("model.shop.a", json!({}))
        .with("model.shop.b", json!({}))
        .with("model.shop.c", json!({ "database": null }))
        .with_table("model.old.a", ["DB", "MAIN", "A"], &["X"])
        .with_table("model.old.b", ["OTHER", "MAIN", "B"], &["X"])
        .with_table("model.old.c", ["DB", "MAIN", "C"], &["X"])
        .with_table("model.older.c", ["OTHER", "MAIN", "C"], &["Y"])
        .read();
    assert_eq!(catalog(&project, "model.shop.a").unwrap(), ["X"]);
    assert_eq!(catalog(&project, "model.shop.b"), None);
    assert_eq!(catalog(&project, "model.shop.c"), None, "two tables could be meant");
}

#[test]
fn a_source_borrows_the_columns_of_a_seed_without_depending_on_it() {
    let project = Target::new("duckdb")
        .with("seed.shop.users", json!({}))
        .with("source.shop.raw.people", json!({ "identifier": "users" }))
        .with_table("seed.shop.users", ["db", "another_run", "users"], &["id"])
        .read();
    assert_eq!(catalog(&project, "source.shop.raw.people").unwrap(), ["id"]);
    assert!(node(&project, "source.shop.raw.people").parents.is_empty());
}
