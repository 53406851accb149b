//! Names, descriptions, SQL and bindings.

use lineage_core::{DiagnosticCode, Span};
use serde_json::{Value, json};

use crate::sample::*;

#[test]
fn a_relation_is_stored_as_the_warehouse_folds_it_and_bound_as_it_is_spelled() {
    for (adapter, written, stored, spelled) in [
        ("snowflake", json!(r#"db.raw."Odd ""t""""#), r#"DB.RAW.Odd "t""#, r#"db.raw.Odd "t""#),
        ("snowflake", Value::Null, "DB.MAIN.REAL", "db.main.Real"),
        ("postgres", json!(r#""Db".Raw.T"#), "Db.raw.t", "Db.Raw.T"),
        ("databricks", json!("`Raw`.`T`"), "raw.t", "Raw.T"),
        ("bigquery", json!("`my-p.Raw`.events_*"), "my-p.Raw.events_*", "my-p.Raw.events_*"),
        ("duckdb", json!("'../x.csv'"), "../x.csv", "../x.csv"),
        ("duckdb", json!("read_csv('x.csv', sep=';')"), "x.csv", "x.csv"),
        ("duckdb", json!("(select 'a')"), "db.main.Real", "db.main.Real"),
    ] {
        let project = Target::new(adapter)
            .with("source.shop.raw.t", json!({ "relation_name": written, "identifier": "Real" }))
            .with("model.shop.m", json!({ "compiled_sql": "-", "parents": ["source.shop.raw.t"] }))
            .read();
        assert_eq!(relation(&project, "source.shop.raw.t").unwrap(), stored);
        let expected =
            [format!("{spelled} = source.shop.raw.t"), "db.main.m = model.shop.m".into()];
        assert_eq!(bindings(&project, "model.shop.m"), expected);
        let parts = code(&project, "model.shop.m").bindings[0].name.parts().len();
        assert_eq!(parts == 1, spelled.ends_with(".csv"));
    }
}

#[test]
fn labels_owners_and_tags_come_from_wherever_dbt_puts_them() {
    let project = Target::new("duckdb")
        .with("group.shop.finance", json!({ "owner": { "name": null, "email": ["a@x", "b@x"] } }))
        .with("model.shop.orders.v2", json!({ "name": "orders", "version": 2, "group": "finance" }))
        .with("source.shop.raw.t", json!({ "source_name": "raw", "source_meta": { "owner": "Bo" } }))
        .with("exposure.shop.board", json!({ "owner": { "name": "Cy" }, "description": "" }))
        .with(
            "seed.shop.s",
            json!({
                "group": "finance", "meta": null, "tags": ["b"], "depends_on": null,
                "config": { "meta": { "owner": "Di" }, "tags": "a" },
                "columns": { "\"Id\"": { "config": { "tags": ["pii"] } }, "a.b": { "quote": null } },
            }),
        )
        .read();
    let described = project.definitions.iter().map(|node| &node.info);
    let described: Vec<_> = described.map(|i| (&*i.label, i.owner.as_deref().unwrap())).collect();
    assert_eq!(
        described,
        [("board", "Cy"), ("orders.v2", "a@x, b@x"), ("s", "Di"), ("raw.t", "Bo")]
    );
    assert_eq!(node(&project, "exposure.shop.board").info.description, None);
    let seed = node(&project, "seed.shop.s");
    assert_eq!(seed.info.tags, ["a", "b"]);
    let [id, path] = &seed.documented[..] else { panic!("{seed:?}") };
    assert_eq!((&*id.name, id.quoted, &id.tags[..]), ("Id", true, &["pii".to_owned()][..]));
    assert_eq!((&*path.name, path.quoted), ("a.b", false));
}

#[test]
fn inline_queries_and_disabled_nodes_are_left_out() {
    let project = Target::new("duckdb")
        .with("sql_operation.shop.inline_query", json!({}))
        .with("model.shop.off", json!({ "config": { "enabled": false } }))
        .with(
            "model.shop.on",
            json!({ "parents": ["model.shop.off", "function.shop.f", "model.hq.x"] }),
        )
        .read();
    assert_eq!(project.definitions.len(), 1);
    assert_eq!(project.definitions[0].parents, ["function.shop.f", "model.hq.x"]);
}

#[test]
fn a_model_without_usable_sql_says_why() {
    let project = Target::new("duckdb")
        .with("model.shop.py", json!({ "language": "python", "compiled_code": "import x" }))
        .with("model.shop.raw", json!({ "raw_code": "select 1", "compiled_code": "" }))
        .with("model.hq.theirs", json!({ "original_file_path": "", "raw_code": "" }))
        .read();
    for (id, expected, words) in [
        ("model.shop.py", DiagnosticCode::NotSql, "Python"),
        ("model.shop.raw", DiagnosticCode::NotCompiled, "`dbt compile`"),
        ("model.hq.theirs", DiagnosticCode::NotSql, "project `hq`"),
    ] {
        let (code, message) = gap(&project, id);
        assert!(code == expected && message.contains(words), "{message}");
    }
}

#[test]
fn ephemeral_ancestors_are_bound_by_the_names_that_the_sql_uses() {
    let ephemeral = json!({ "materialized": "ephemeral" });
    let project = Target::new("duckdb")
        .with("model.shop.far", json!({ "config": ephemeral, "alias": "fa" }))
        .with(
            "model.shop.near.v2",
            json!({ "config": ephemeral, "name": "near", "version": "2", "parents": ["model.shop.far"] }),
        )
        .with(
            "model.shop.m",
            json!({
                "compiled_code": "with __dbt__CTE__far as (), __dbt__cte__near_v2 as () select 1",
                "parents": ["model.shop.near.v2"],
            }),
        )
        .read();
    assert_eq!(relation(&project, "model.shop.far"), None);
    assert_eq!(
        bindings(&project, "model.shop.m")[1..],
        ["__dbt__cte__near_v2 ~ model.shop.near.v2", "__dbt__CTE__far ~ model.shop.far"]
    );
}

#[test]
fn an_uncompiled_ephemeral_model_takes_its_sql_from_a_child() {
    let ephemeral = json!({ "materialized": "ephemeral" });
    let ctes = json!([
        { "id": "model.shop.a", "sql": " __dbt__cte__a as (\nselect 1 as x\n)" },
        { "id": "model.shop.b", "sql": " __dbt__cte__b as (\nselect x from __dbt__cte__a\n)" },
    ]);
    let project = Target::new("duckdb")
        .with("model.shop.a", json!({ "config": ephemeral }))
        .with("model.shop.b", json!({ "config": ephemeral, "parents": ["model.shop.a"] }))
        .with("model.shop.m", json!({ "compiled_code": "-", "extra_ctes": ctes }))
        .read();
    assert_eq!(sql(&project, "model.shop.b"), "select x from __dbt__cte__a");
    assert_eq!(bindings(&project, "model.shop.b"), ["__dbt__cte__a = model.shop.a"]);
}

#[test]
fn a_header_comes_first_and_does_not_move_the_lines_of_the_file() {
    let with_header = |header| {
        let fields = json!({
            "compiled_code": "select\n  f(x)", "raw_code": "{{ m() }}",
            "original_file_path": "models\\m.sql", "config": { "sql_header": header },
        });
        Target::new("bigquery").with("model.shop.m", fields).read()
    };
    let project = with_header("create temp function f(a) as (a)");
    assert_eq!(sql(&project, "model.shop.m"), "create temp function f(a) as (a) ; select f(x)");
    let code = code(&project, "model.shop.m");
    assert_eq!(code.source.as_deref(), Some("{{ m() }}"));
    let at = code.sql.find("f(x)").unwrap();
    let placed =
        code.diagnostic(DiagnosticCode::UnknownColumn, String::new(), Span::new(at, at), None);
    assert_eq!(placed.file.unwrap(), "target/compiled/shop/models/m.sql");
    assert_eq!(placed.excerpt.unwrap().line, 2);
    assert_eq!(sql(&with_header("{{ udfs() }}"), "model.shop.m"), "select f(x)");
}
