use serde_json::{Value, json};

use crate::sample::*;

const ID: &str = "snapshot.shop.s";

fn wrapped(config: Value) -> String {
    let fields = json!({ "compiled_code": "select * from t;\n", "config": config });
    let project = Target::new("duckdb").with(ID, fields).read();
    let code = code(&project, ID);
    let [before, query, after] = &code.pieces[..] else { panic!("{code:?}") };
    assert_eq!(&code.sql[query.offset as usize..after.offset as usize], "select * from t");
    assert!(before.file.is_none() && query.file.is_some() && after.file.is_none());
    sql(&project, ID)
}

#[test]
fn the_timestamp_strategy_reads_the_key_and_the_time() {
    assert_eq!(
        wrapped(json!({ "strategy": "timestamp", "unique_key": ["a", "b"], "updated_at": "ts" })),
        "select *, dbt_scd_id(a, b, ts) as dbt_scd_id, ts as dbt_updated_at, ts as dbt_valid_from, \
         dbt_valid_to(ts) as dbt_valid_to from ( select * from t ) as snapshot_query \
         where unique_key(a, b) and updated_at(ts)"
    );
}

#[test]
fn other_strategies_read_the_listed_columns_or_all() {
    for (strategy, columns, expected) in [
        ("check", json!(["x", "y"]), "check_cols(x, y)"),
        ("check", json!("all"), "check_cols(snapshot_query.*)"),
        ("ours", json!(["x"]), "custom_strategy(snapshot_query.*)"),
    ] {
        let sql =
            wrapped(json!({ "strategy": strategy, "unique_key": "id", "check_cols": columns }));
        assert!(sql.contains("snapshot_time() as dbt_valid_from"), "{sql}");
        assert!(sql.ends_with(&format!("where unique_key(id) and {expected}")), "{sql}");
    }
}

#[test]
fn added_columns_follow_the_settings() {
    let sql = wrapped(json!({
        "unique_key": "id",
        "hard_deletes": "new_record",
        "snapshot_meta_column_names": { "dbt_valid_to": "ended", "dbt_is_deleted": null },
    }));
    assert!(sql.contains(" as ended, dbt_is_deleted(id) as dbt_is_deleted from"), "{sql}");
}

#[test]
fn a_yaml_snapshot_needs_no_compiling() {
    let target =
        Target::new("duckdb").with("model.shop.m", json!({ "relation_name": "db.main.m" }));
    let read = |template| {
        target.clone().with(ID, json!({ "raw_code": template, "parents": ["model.shop.m"] })).read()
    };
    let project = read("select * from {{ ref('m') }}");
    assert!(sql(&project, ID).contains("from ( select * from db.main.m ) as snapshot_query"));
    assert_eq!(bindings(&project, ID), ["db.main.m = model.shop.m"]);
    assert!(gap(&read("select * from {{ ref('m') }} where x"), ID).1.contains("dbt compile"));
}
