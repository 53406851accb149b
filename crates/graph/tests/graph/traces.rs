use lineage_core::Lineage;

use crate::warehouse::{BANK, warehouse};
use crate::{hops, trace};

fn distances(lineage: &Lineage, command: &str) -> String {
    let nodes = trace(lineage, command).nodes.into_iter();
    let nodes = nodes.map(|it| format!("{}:{}", lineage.node(it.node).info.label, it.distance));
    nodes.collect::<Vec<_>>().join(" ")
}

#[test]
fn by_default_auxiliary_uses_and_mentions_are_shown_but_not_followed() {
    let bank = warehouse(BANK);
    assert_eq!(
        hops(&bank, "raw.accounts+ -c status -c note"),
        [
            "raw.accounts.note mentioned stg_accounts",
            "raw.accounts.status direct stg_accounts.status",
            "stg_accounts.status auxiliary accounts",
        ]
    );
    assert_eq!(
        hops(&bank, "+accounts -c tier"),
        [
            "raw.accounts.balance direct stg_accounts.balance",
            "stg_accounts.balance indirect accounts.tier",
            "stg_accounts.status auxiliary accounts",
        ]
    );
}

#[test]
fn direct_shows_only_direct_edges() {
    assert_eq!(
        hops(&warehouse(BANK), "stg_accounts -c balance -c status --follow direct"),
        [
            "raw.accounts.balance direct stg_accounts.balance",
            "raw.accounts.status direct stg_accounts.status",
            "stg_accounts.balance direct accounts.balance",
        ]
    );
}

const ROWS: &str = "
    model a: k, v
    model b: v
    model counted: n
    model picked: v, other
    model after: v, other
    a.k -> b auxiliary
    a.v -> b.v
    b -> counted auxiliary
    b.v -> picked.v no_rows
    picked.v -> after.v
    picked.other -> after.other
";

#[test]
fn rows_reach_every_column_and_every_child_that_takes_them() {
    assert_eq!(
        hops(&warehouse(ROWS), "a+ -c k --follow rows"),
        [
            "a.k auxiliary b",
            "b auxiliary counted",
            "b.v direct picked.v",
            "picked.v direct after.v",
        ]
    );
    let reached = hops(&warehouse(BANK), "stg_accounts+ -c status --follow rows");
    assert!(reached.contains(&"accounts.balance direct balances.total".into()), "{reached:?}");
    assert!(reached.contains(&"report unknown board".into()), "{reached:?}");
}

#[test]
fn rows_are_traced_upstream_from_a_count() {
    let expected = ["a auxiliary b", "a.k auxiliary b", "b auxiliary counted"];
    assert_eq!(hops(&warehouse(ROWS), "+counted -c n --follow rows"), expected);
}

#[test]
fn unknown_spreads_both_ways_whatever_is_followed() {
    let bank = warehouse(BANK);
    assert_eq!(
        hops(&bank, "balances+ -c account_id --follow direct"),
        ["balances.account_id unknown scores", "scores unknown ranking",]
    );
    assert_eq!(
        hops(&bank, "3+ranking -c score"),
        [
            "accounts unknown balances",
            "balances unknown scores.score",
            "scores.score direct ranking.score",
        ]
    );
    let unknown = trace(&bank, "balances+ -c total").nodes.into_iter().filter(|it| it.unknown);
    let unknown: Vec<_> = unknown.map(|it| &*bank.node(it.node).info.label).collect();
    assert_eq!(unknown, ["scores", "board", "ranking"]);
}

#[test]
fn a_partial_child_keeps_its_known_edges_beside_the_unknown_one() {
    let lineage = warehouse("model a: x, y\npartial b: x\na.x -> b.x uncertain");
    assert_eq!(
        hops(&lineage, "a+ -c x -c y"),
        ["a.x direct? b.x", "a.x unknown b", "a.y unknown b"]
    );
}

#[test]
fn a_name_shows_one_step_each_way_and_a_method_shows_its_set() {
    let bank = warehouse(BANK);
    assert_eq!(distances(&bank, "scores"), "scores:0 balances:1 ranking:1");
    assert_eq!(hops(&bank, "scores"), ["balances unknown scores", "scores direct ranking"]);
    assert_eq!(distances(&bank, "tag:daily"), "balances:0 report:0");
    assert_eq!(hops(&bank, "tag:daily"), ["balances direct report"]);
    assert_eq!(distances(&bank, "tag:daily -c label"), "report:0 board:1 accounts:1 balances:1");
}

#[test]
fn depth_is_counted_along_the_column_and_a_self_loop_is_free() {
    let lineage = warehouse(
        "model a: x, z\nmodel b: x, y\nmodel c: x, z\nmodel d: x
         a.x -> b.x\nb.x -> b.y\nb.y -> b.y\nb.y -> c.x\na.z -> c.z\nc.x -> d.x",
    );
    assert_eq!(distances(&lineage, "a+1 -c x"), "a:0 b:1");
    assert_eq!(distances(&lineage, "a+2 -c x"), "a:0 b:1 c:2");
    assert_eq!(distances(&lineage, "a+1 b+2 -c x"), "a:0 b:0 c:1 d:2");
}

#[test]
fn hiding_a_node_keeps_what_lies_beyond_it() {
    let bank = warehouse(BANK);
    let excluded = "stg_accounts+ -c balance --exclude accounts --exclude scores+ --exclude board";
    assert_eq!(distances(&bank, excluded), "stg_accounts:0 balances:2 report:2");
    assert_eq!(hops(&bank, excluded), ["balances.total direct report.label"]);
    assert_eq!(distances(&bank, "stg_accounts+,tag:daily -c balance"), "balances:2 report:2");
}

#[test]
fn at_adds_the_other_sources_of_all_descendants() {
    let lineage = warehouse(
        "model a: x\nmodel b: x, y\nmodel c: x, y\nmodel d: x
         a.x -> c.x\nb.x -> c.x\nb.y -> c.y\nd.x -> b.x",
    );
    assert_eq!(hops(&lineage, "@a -c x"), ["a.x direct c.x", "b.x direct c.x", "d.x direct b.x"]);
    assert_eq!(distances(&lineage, "@a"), "a:0 c:1 b:2 d:3");
}

#[test]
fn an_empty_or_shortened_answer_says_why() {
    let bank = warehouse(&format!("{BANK}\nmodel constants: one"));
    for (command, expected) in [
        ("ranking+ -c score", "No model or dashboard reads `ranking.score`."),
        ("+raw.accounts -c id", "`raw.accounts` is a source"),
        ("+constants -c one", "`constants.one` is made of literals only."),
        ("+accounts -c version", "made of literals or counts rows"),
        ("stg_accounts+ -c status --follow direct", "is used, but never directly"),
        ("+accounts -c tier --follow direct", "has no direct source"),
        ("accounts+0", "The depth limit cut the trace short downstream"),
        ("ranking+ --exclude ranking", "The selection hides `ranking`."),
        ("ranking+ --exclude rankng", "did you mean `ranking`?"),
        ("tag:daily,scores -c score", "No node matches every term"),
        ("marts -c total", "Not all columns of `scores` are known"),
    ] {
        let notes = trace(&bank, command).notes;
        assert!(notes.iter().any(|note| note.contains(expected)), "{command}: {notes:?}");
    }
}

#[test]
fn unreadable_sql_without_parents_may_read_anything() {
    let lineage = warehouse("model a: x\nopaque script: y");
    assert!(trace(&lineage, "a+ -c x").notes[1].starts_with("`script` could not be analysed"));
    assert!(trace(&lineage, "+script -c y").notes[0].contains("unknown: it is written in Python"));
}
