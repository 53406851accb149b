//! The same cases on every run. `PROPTEST_CASES` asks for more.

use std::collections::BTreeSet;

use lineage_core::{Dialect, NodeId, QuerySummary};
use lineage_fuzz::{BI, LOGS, LOOKML, SELECTOR, SQL, TEMPLATE, Target, catalog, rules, with_demo};
use lineage_sql::{Goal, lexemes, resolve, summarize};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

fn seeded(cases: u32) -> ProptestConfig {
    let cases = std::env::var("PROPTEST_CASES").map_or(cases, |it| it.parse().unwrap());
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}

/// A seed in which up to three runs of bytes are replaced: by any bytes, by signs, or by another run.
fn damaged(target: Target) -> impl Strategy<Value = Vec<u8>> {
    let signs = "[-+@*:;,.()\\[\\]{}$%'\"`\\\\\n 0-9é]{0,2}".prop_map(String::into_bytes);
    let added =
        prop::option::of(prop_oneof![3 => signs, 1 => prop::collection::vec(any::<u8>(), 1..3)]);
    let edits = prop::collection::vec((any::<[Index; 2]>(), 0..12_usize, added), 1..4);
    (select((target.seeds)()), edits).prop_map(|(mut bytes, edits)| {
        for (places, length, added) in edits {
            let [here, there] = places.map(|it| it.index(bytes.len() + 1));
            let added = added.unwrap_or(bytes[there..bytes.len().min(there + 20)].into());
            bytes.splice(here..bytes.len().min(here + length), added);
        }
        bytes
    })
}

fn selected(selector: &str) -> BTreeSet<NodeId> {
    with_demo(|graph| graph.select(&[selector.into()], &[])).unwrap().into_iter().collect()
}

const TERM: &str = "([0-2]?\\+)?(accounts|users|loans|stg_\\*|path:models/core|source:raw|view:accounts)(\\+[0-2]?)?";

/// The name of a column with no alias may be its own text.
fn sources(sql: &str, dialect: Dialect) -> QuerySummary {
    let mut summary =
        summarize(&resolve(sql, dialect, catalog(dialect), Goal::Last), catalog(dialect));
    summary.columns.iter_mut().for_each(|it| it.name.clear());
    summary
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn any_selector_selects_or_is_refused(bytes in damaged(SELECTOR)) {
        (SELECTOR.run)(&bytes);
    }

    #[test]
    fn a_space_is_a_union_and_a_comma_an_intersection(a in TERM, b in TERM) {
        prop_assert_eq!(selected(&format!("{a} {b}")), &selected(&a) | &selected(&b));
        prop_assert_eq!(selected(&format!("{a},{b}")), &selected(&a) & &selected(&b));
    }

    #[test]
    fn any_sql_gets_an_answer_or_a_reason(bytes in damaged(SQL)) {
        (SQL.run)(&bytes);
    }

    #[test]
    fn any_template_renders_or_fails(bytes in damaged(TEMPLATE)) {
        (TEMPLATE.run)(&bytes);
    }

    #[test]
    fn comments_between_tokens_change_no_lineage((dialect, sql) in select(rules()), gap in "( |\t|\r\n|/\\* [a-zé'(]{0,4} \\*/ |-- [a-z'(]{0,4}\n){1,2}") {
        let mut spaced = sql.clone();
        for pair in lexemes(&sql, dialect).windows(2).rev() {
            let between = pair[0].span.end as usize..pair[1].span.start as usize;
            if sql.get(between.clone()) == Some(" ") {
                spaced.insert_str(between.end, &gap);
            }
        }
        prop_assert_eq!(sources(&spaced, dialect), sources(&sql, dialect), "{}", spaced);
    }
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn any_lookml_makes_a_valid_graph(bytes in damaged(LOOKML)) {
        (LOOKML.run)(&bytes);
    }

    #[test]
    fn any_log_is_counted_or_refused_by_name(bytes in damaged(LOGS)) {
        (LOGS.run)(&bytes);
    }
}

proptest! {
    #![proptest_config(seeded(700))]

    #[test]
    fn any_file_of_a_bi_tool_is_ingested_or_refused(
        (target, bytes) in (0..BI.len()).prop_flat_map(|it| (Just(it), damaged(BI[it])))
    ) {
        (BI[target].run)(&bytes);
    }
}
