//! Generic tests that dbt has not compiled.

use lineage_core::{DiagnosticCode, Project};
use serde_json::{Value, json};

use crate::sample::*;

const ID: &str = "test.shop.t";

fn read(name: &str, kwargs: Value, fields: Value) -> Project {
    let (namespace, name) = name.split_once('.').map_or((None, name), |(a, b)| (Some(a), b));
    let metadata = json!({ "namespace": namespace, "name": name, "kwargs": kwargs });
    Target::new("duckdb")
        .with("model.shop.m", json!({ "relation_name": "\"main\".m" }))
        .with("model.shop.e", json!({ "config": { "materialized": "ephemeral" } }))
        .with("source.shop.raw.m", json!({ "source_name": "raw", "relation_name": "raw.m" }))
        .with(ID, json!({ "test_metadata": metadata, "parents": ["model.shop.m"] }))
        .with(ID, fields)
        .read()
}

#[test]
fn a_known_test_reads_its_arguments() {
    for (name, kwargs, condition) in [
        ("not_null", json!({ "column_name": "\"Id\"" }), "not_null(\"Id\")"),
        ("accepted_values", json!({ "column_name": "a", "values": ["b"] }), "accepted_values(a)"),
        (
            "accepted_values",
            json!({ "column_name": "a", "values": ["b"], "quote": false }),
            "accepted_values(a, b)",
        ),
        (
            "dbt_utils.unique_combination_of_columns",
            json!({ "combination_of_columns": ["a", "b"] }),
            "unique_combination_of_columns(a, b)",
        ),
        (
            "dbt_utils.expression_is_true",
            json!({ "column_name": "a", "expression": ">= b" }),
            "expression_is_true(a >= b)",
        ),
    ] {
        let expected = format!("select 1 from \"main\".m where {condition}");
        assert_eq!(sql(&read(name, kwargs, json!({})), ID), expected);
    }
}

#[test]
fn a_filter_is_read_and_an_ephemeral_parent_is_bound() {
    let fields = json!({ "parents": ["model.shop.e"], "config": { "where": "live -- why" } });
    let project = read("unique", json!({ "column_name": "a" }), fields);
    assert_eq!(
        *code(&project, ID).sql,
        "select 1 from model__e\nwhere unique(a) and (live -- why\n)"
    );
    assert_eq!(bindings(&project, ID), ["model__e = model.shop.e"]);
}

#[test]
fn a_relationship_reads_each_column_from_its_own_side() {
    let kwargs = json!({
        "column_name": "m_id", "field": "id", "to": "ref('m')",
        "model": "{{ get_where_subquery(source('raw', 'm')) }}",
    });
    let parents = json!({ "parents": ["model.shop.m", "source.shop.raw.m"] });
    assert_eq!(
        sql(&read("relationships", kwargs, parents), ID),
        "select 1 from raw.m where relationships(m_id) \
         union all select 1 from \"main\".m where relationships(id)"
    );
}

#[test]
fn a_test_that_may_read_other_columns_is_opaque() {
    for (name, kwargs) in [
        ("our_own", json!({ "column_name": "a" })),
        ("not_null", json!({})),
        ("not_null", json!({ "column_name": "{{ var('key') }}" })),
        ("not_null", json!({ "column_name": "a", "unless": "b" })),
        ("relationships", json!({ "column_name": "a", "field": "b", "to": "legacy.m" })),
    ] {
        assert_eq!(gap(&read(name, kwargs, json!({})), ID).0, DiagnosticCode::NotCompiled);
    }
}
