use std::io::{BufRead, BufReader};
use std::net::TcpListener;

use serde_json::json;

use super::*;
use crate::logs::NOON;
use crate::workspace::finish;

const DASHBOARD: &str = "dashboard.metabase.sales";

/// A field's id is its position among the columns, from 1.
fn database() -> Value {
    let table = |id: u32, name: &str| {
        let own = COLUMNS.iter().zip(1..).filter(|it| it.0.0 == name);
        let fields = own.map(|(it, field)| json!({"id": field, "table_id": id, "name": it.1, "fk_target_field_id": (field == 2).then_some(7)}));
        json!({"id": id, "db_id": 1, "schema": "shop", "name": name, "fields": Value::from_iter(fields)})
    };
    let details = json!({"dbname": "db", "host": "secret.example.com", "password": "hunter2"});
    json!({"id": 1, "name": "Shop", "engine": "postgres", "details": details, "tables": [table(1, "orders"), table(2, "users")]})
}

fn card(id: u32, mut query: Value) -> Value {
    query["database"] = json!(1);
    json!({"id": id, "name": format!("Card {id}"), "display": "table", "dataset_query": query})
}

fn dashboard(mappings: Value) -> Value {
    json!({"id": 5, "name": "Sales", "dashcards": [{"card_id": 1, "parameter_mappings": mappings}, {"card_id": null}]})
}

fn with_cards(cards: &[Value], mappings: Value) -> Workspace {
    ingested(&[
        ("database.json", database().to_string()),
        ("cards.json", json!(cards).to_string()),
        ("dashboard.json", dashboard(mappings).to_string()),
    ])
}

#[test]
fn both_versions_of_mbql_give_the_same_lineage() {
    let fourth = json!({"type": "query", "query": {
        "source-query": {"source-table": 1, "expressions": {"net": ["*", ["field", 3, null], 2]}, "filter": ["=", ["field", 4, null], "a"],
            "aggregation": [["sum", ["expression", "net"]]], "breakout": [["field", 9, {"source-field": 2}]]},
        "filter": [">", ["field", "sum", {}], 0]}});
    let fifth = json!({"lib/type": "mbql/query", "stages": [
        {"source-table": 1, "expressions": [["*", {"lib/expression-name": "net"}, ["field", {}, 3], 2]], "filters": [["=", {}, ["field", {}, 4], "a"]],
            "joins": [{"alias": "U", "stages": [{"source-table": 2}], "fields": "all", "conditions": [["=", {}, ["field", {}, 2], ["field", {"join-alias": "U"}, 7]]]}],
            "aggregation": [["sum", {}, ["expression", {}, "net"]]], "breakout": [["field", {"join-alias": "U"}, 9]]},
        {"filters": [[">", {}, ["field", {}, "sum"], 0]]}]});
    for query in [fourth, fifth] {
        let workspace = with_cards(
            &[card(1, query)],
            json!([{"card_id": 1, "target": ["dimension", ["field", 5, null]]}]),
        );
        assert_eq!(feeding(&workspace, DASHBOARD), "amount day users.country");
        assert_eq!(
            with_effect(&workspace, "breaks", DASHBOARD),
            "user_id amount status day users.id users.country"
        );
        ["hunter2", "secret.example"].iter().for_each(|it| assert_not_stored(&workspace, it));
    }
}

#[test]
fn a_card_on_a_card_that_selects_everything_needs_only_what_it_names() {
    let all = card(2, json!({"type": "query", "query": {"source-table": 1}}));
    let mbql = json!({"type": "query", "query": {"source-table": "card__2", "aggregation": [["sum", ["field", 3, null]]]}});
    let tags = json!({"#2-all": {"type": "card", "card-id": 2}, "n": {"type": "number"}});
    let sql = json!({"type": "native", "native": {"query": "select sum(amount) s from {{#2-all}} t [[where amount > {{ n }}]];", "template-tags": tags}});
    for query in [mbql, sql] {
        let workspace = with_cards(&[card(1, query), all.clone()], json!([]));
        assert_eq!(feeding(&workspace, DASHBOARD), "amount");
        assert_eq!(with_effect(&workspace, "breaks", DASHBOARD), "amount");
        assert_eq!(
            with_effect(&workspace, "reshaped", "look.metabase.card_2"),
            "id user_id amount status day note"
        );
    }
}

#[test]
fn serialized_yaml_names_tables_and_fields_by_path() {
    let card = "name: Card\nentity_id: c1\ndatabase_id: Shop\ndataset_query:\n  database: Shop\n  type: query\n  query:
    source-table: [Shop, shop, orders]\n    fields:\n    - [field, [Shop, shop, orders, amount], null]\nserdes/meta: [{id: c1, model: Card}]";
    let dashboard = "name: Sales\nentity_id: d1\ndashcards: [{card_id: c1}]\nserdes/meta: [{id: d1, model: Dashboard}]";
    assert_eq!(
        feeding(&ingested(&[("a/card.yaml", card), ("b/dashboard.yaml", dashboard)]), DASHBOARD),
        "amount"
    );
}

/// Serves these paths to the right key, on the loopback interface.
pub fn serve(answers: Vec<(&'static str, Value)>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().map(Result::unwrap) {
            let head = Vec::from_iter(
                BufReader::new(&stream).lines().map(Result::unwrap).take_while(|it| !it.is_empty()),
            );
            let path = head[0].split([' ', '?']).nth(1).unwrap();
            let (status, body) =
                match answers.iter().find(|it| path.strip_prefix("/api") == Some(it.0)) {
                    _ if !head.iter().any(|it| it == "x-api-key: right") => (401, String::new()),
                    found => found.map_or((404, String::new()), |it| (200, it.1.to_string())),
                };
            write!(
                stream,
                "HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}",
                body.len()
            )
            .unwrap();
        }
    });
    address
}

#[test]
fn a_pull_has_view_data_and_no_credential() {
    let query =
        json!({"type": "query", "query": {"source-table": 1, "fields": [["field", 3, null]]}});
    let [mut unopened, mut opened] = [card(1, query), dashboard(json!([]))];
    (unopened["view_count"], opened["last_viewed_at"], opened["dashcards"]) =
        (json!(0), json!(NOON), json!([]));
    let items = json!({"data": [{"model": "card", "id": 1}, {"model": "card", "id": 2}, {"model": "dashboard", "id": 5}]});
    let address = serve(vec![
        ("/database", json!({"data": [{"id": 1}]})),
        ("/database/1/metadata", database()),
        ("/collection", json!([{"id": "root"}])),
        ("/collection/root/items", items),
        ("/card/1", unopened),
        ("/dashboard/5", opened),
    ]);
    let workspace = warehouse();
    let pull = |key| {
        finish(
            workspace
                .command(".", "metabase pull")
                .env("METABASE_URL", &address)
                .env("METABASE_API_KEY", key),
            "",
        )
    };
    assert!(pull("wrong").err.contains("Check METABASE_API_KEY"));
    let run = pull("right");
    assert!(
        run.out.starts_with("Pulled 1 dashboard and 1 question.") && run.err.contains("/card/2"),
        "{}",
        run.err
    );
    let pulled = std::fs::read_to_string(workspace.path("metabase-pull/metabase.jsonl")).unwrap();
    assert!(!pulled.contains("hunter2") && !pulled.contains("secret.example"));

    let sql = r#"select id from db.shop.orders -- Metabase:: {"dashboard_id": "5"}"#;
    workspace
        .write("log.jsonl", json!({"time": NOON, "user": "ann", "sql": sql}).to_string())
        .succeed("ingest metabase-pull log.jsonl");
    assert_eq!(
        strings(&workspace.json("stale --days 1 --as-of 2026-03-01")["looker"], "id"),
        ["look.metabase.card_1"]
    );
    assert_eq!(workspace.json("usage")["documents"][0]["title"], "Sales");
}

#[test]
fn a_dashboard_needs_what_its_clicks_its_buttons_and_its_filters_values_name() {
    let counting =
        json!({"type": "query", "query": {"source-table": 1, "aggregation": [["count"]]}});
    let cards =
        [card(1, counting), card(2, json!({"type": "query", "query": {"source-table": 2}}))];
    let target = json!({"target": {"dimension": ["dimension", ["field", 4, null]]}});
    let click = json!({"linkType": "question", "targetId": 1, "parameterMapping": {"k": target}});
    let sql = json!({"type": "native", "native": {"query": "update shop.orders set amount = 0 where day is null"}});
    let mut board = dashboard(json!([]));
    board["dashcards"][0]["visualization_settings"] = json!({"click_behavior": click});
    board["dashcards"][1]["action"] = card(3, sql);
    let values = json!({"card_id": 2, "value_field": ["field", "country", {}]});
    board["parameters"] = json!([{"values_source_type": "card", "values_source_config": values}]);
    let files =
        [("database.json", database()), ("cards.json", json!(cards)), ("dashboard.json", board)];
    let workspace = ingested(&files.map(|(name, it)| (name, it.to_string())));
    assert_eq!(with_effect(&workspace, "breaks", DASHBOARD), "amount status day users.country");
}
