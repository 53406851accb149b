use lineage_core::{Lineage, TableName};
use lineage_graph::Graph;

use crate::refusal;
use crate::warehouse::{BANK, request, warehouse};

fn selected(lineage: &Lineage, command: &str) -> String {
    let request = request(command);
    let graph = Graph::new(lineage);
    let nodes = graph.select(&request.select, &request.exclude).unwrap();
    graph.index_all();
    assert_eq!(
        graph.select(&request.select, &request.exclude).unwrap(),
        nodes,
        "{command}, with the index"
    );
    nodes.iter().map(|&node| &*lineage.node(node).info.label).collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn check(lineage: &Lineage, cases: &[(&str, &str)]) {
    for (command, expected) in cases {
        assert_eq!(selected(lineage, command), *expected, "{command}");
    }
}

#[test]
fn graph_operators_count_models() {
    check(
        &warehouse(BANK),
        &[
            ("balances", "balances"),
            ("balances+", "board balances ranking report scores"),
            ("balances+1", "balances report scores"),
            ("balances+0", "balances"),
            ("+stg_accounts", "stg_accounts raw.accounts"),
            ("1+ranking", "ranking scores"),
            ("1+scores+1", "balances ranking scores"),
            ("scores+99999999999999999999", "ranking scores"),
            (
                "@report --exclude resource_type:test",
                "board accounts balances report stg_accounts raw.accounts",
            ),
        ],
    );
}

#[test]
fn a_node_brings_its_tests_into_a_selection_and_out_of_it() {
    check(
        &warehouse(BANK),
        &[
            ("accounts", "accounts not_null_accounts unique_accounts"),
            ("accounts,resource_type:test", "not_null_accounts unique_accounts"),
            ("+balances --exclude accounts", "balances stg_accounts raw.accounts"),
        ],
    );
}

#[test]
fn commas_bind_tighter_than_spaces_and_exclusion_comes_last() {
    let bank = warehouse(BANK);
    check(
        &bank,
        &[
            ("tag:daily,tag:pii  scores", "report scores"),
            ("balances+,+ranking", "balances ranking scores"),
            ("marts --exclude tag:daily --exclude scores", "ranking"),
            ("scores --exclude tag:absent", "scores"),
            ("scores,report", ""),
        ],
    );
    assert_eq!(Graph::new(&bank).select(&[], &[]).unwrap().len(), bank.nodes().len());
}

#[test]
fn qualified_names_match_by_prefix_and_wildcard() {
    check(
        &warehouse(BANK),
        &[
            ("staging", "stg_accounts"),
            ("bank.staging.*", "stg_accounts"),
            ("marts.r*", "ranking report"),
            ("stg_*", "stg_accounts"),
            ("r**t", "report"),
            ("fqn:[rs][ec]*", "report scores"),
            ("s?ores", "scores"),
        ],
    );
}

#[test]
fn each_method_reads_its_own_property() {
    let bank = warehouse(&format!("{BANK}\nmetric revenue\nsemantic_model ledger"));
    let node = bank.find_node("model.bank.scores").unwrap();
    let mut rows = bank.rows().clone();
    let scores = rows.nodes[node.0 as usize].info_mut();
    (scores.group, scores.materialized) = (Some("risk".into()), Some("incremental".into()));
    scores.package = "ml".into();
    check(
        &rows.into(),
        &[
            ("tag:p*", "report stg_accounts"),
            ("source:raw", "raw.accounts"),
            ("source:bank.raw.acc*+1", "stg_accounts raw.accounts"),
            ("path:models/staging", "stg_accounts"),
            ("./models/staging/", "stg_accounts"),
            ("models\\staging", "stg_accounts"),
            ("models/**/re*.sql", "revenue report"),
            ("models/marts/**", "balances ranking report scores"),
            ("report.sql file:ranking", "ranking report"),
            ("package:ml", "scores"),
            ("marts,package:this", "balances ranking report"),
            ("1+exposure:bank.board", "board report"),
            ("metric:rev* semantic_model:ledger", "revenue ledger"),
            ("group:risk", "scores"),
            ("config.materialized:incremental", "scores"),
            ("resource_type:source", "raw.accounts"),
        ],
    );
}

#[test]
fn versions_share_a_name() {
    check(
        &warehouse("model orders.v1\nmodel orders.v2\nmodel plain"),
        &[
            ("orders", "orders.v1 orders.v2"),
            ("orders.v2", "orders.v2"),
            ("orders_v1", "orders.v1"),
            ("ord*", "orders.v1 orders.v2"),
            ("version:none", "plain"),
        ],
    );
}

#[test]
fn ids_labels_and_tables_are_names_too_and_models_come_first() {
    let mut lineage =
        warehouse("model a\nseed a\nsource raw.a\nsource raw.b\nseed c\nsource raw.csv\nmodel odd")
            .rows()
            .clone();
    lineage.nodes[1].info_mut().relation = Some(TableName::new(["my-db", "main", "Odd, Table"]));
    let lineage = lineage.into();
    let id = |command| {
        let nodes = Graph::new(&lineage).select(&request(command).select, &[]).unwrap();
        nodes.iter().map(|&node| &*lineage.node(node).info.id).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(id("a"), "model.bank.a");
    assert_eq!(id("A"), "model.bank.a");
    assert_eq!(id("seed.bank.a"), "seed.bank.a");
    assert_eq!(id("raw.a"), "source.bank.raw.a");
    assert_eq!(id("b c"), "seed.bank.c source.bank.raw.b");
    assert_eq!(id("DB.Raw.A"), "source.bank.raw.a");
    assert_eq!(id("`db.raw.b`"), "source.bank.raw.b");
    assert_eq!(id("raw.csv"), "source.bank.raw.csv");
    assert_eq!(id("\"my-db\".main.\"odd, table\"+"), "model.bank.odd");
}

#[test]
fn a_source_s_label_means_the_source_only_if_the_seed_of_that_path_loads_it() {
    let selected = |seed_s_schema: &str| {
        let mut rows = warehouse("seed a\nsource raw.a").rows().clone();
        let seed = rows.nodes[0].info_mut();
        seed.fqn = ["bank", "raw", "a"].map(String::from).into();
        seed.relation = Some(TableName::new(["db", seed_s_schema, "a"]));
        let lineage = rows.into();
        let nodes = Graph::new(&lineage).select(&["raw.a".into()], &[]).unwrap();
        Vec::from_iter(nodes.iter().map(|&it| lineage.node(it).info.id.clone()))
    };
    assert_eq!(selected("raw"), ["source.bank.raw.a"]);
    assert_eq!(selected("other"), ["seed.bank.a"]);
}

#[test]
fn a_refusal_names_the_cause_and_the_remedy() {
    let bank = warehouse(BANK);
    for (command, expected) in [
        ("acounts+", "matches `acounts`; did you mean `accounts`"),
        ("report zebra", "no model, source or table matches `zebra`"),
        ("other.raw.accounts", "no model, source or table matches"),
        ("tag:dailly", "no tag matches `dailly`; did you mean `daily`?"),
        ("source:rwa", "did you mean `raw`?"),
        ("models/mart", "did you mean `models/marts`"),
        ("tags:daily", "`tags:` is not a selector method; did you mean `tag`?"),
        ("config.materialised:view", "did you mean `config.materialized`?"),
        ("state:modified+", "needs the artifacts of another dbt run"),
        ("report --exclude result:error", "`result:error` is not supported"),
        ("@accounts+", "`@` already includes descendants"),
        ("accounts +", "a name is missing"),
        ("accounts,", "a name is missing"),
        ("source:a.b.c.d", "write SOURCE"),
        (" ", "it is empty"),
    ] {
        let message = refusal(&bank, command);
        assert!(message.contains(expected), "{command}: {message}");
    }
}

#[test]
fn no_short_selector_panics() {
    let bank = warehouse(BANK);
    let graph = Graph::new(&bank);
    let pieces =
        ["", "@", "+", "1", ",", ":", ".", "*", "[", "]", "\"", "/", "é", "path:", "accounts"];
    for [a, b, c] in
        pieces.iter().flat_map(|a| pieces.iter().flat_map(move |b| pieces.map(|c| [*a, *b, c])))
    {
        if let Ok(trace) = graph.trace(&request(&format!("{a}{b}{c}"))) {
            assert!(!trace.nodes.is_empty() || !trace.notes.is_empty(), "{a}{b}{c}");
        }
    }
}
