//! Shapes on which a recursive, quadratic or exponential walk would not finish.

use crate::trace;
use crate::warehouse::{chain, diamonds, hub, warehouse};

#[test]
fn a_long_chain_is_walked_to_its_end() {
    let lineage = chain(50_000);
    for command in ["m0+ -c x", "+m50000"] {
        assert_eq!(trace(&lineage, command).nodes.last().unwrap().distance, 50_000);
    }
}

#[test]
fn stacked_diamonds_are_walked_once() {
    let lineage = diamonds(500);
    for command in ["m0+ -c x", "+m500 -c x", "@m250 -c x", "*", "+*+"] {
        assert_eq!(trace(&lineage, command).hops.len(), 2000, "{command}");
    }
}

#[test]
fn a_hub_lists_every_child() {
    assert_eq!(trace(&hub(2000), "hub -c x").hops.len(), 2000);
}

#[test]
fn a_wide_table_with_many_unknown_readers_stays_linear() {
    let columns: Vec<_> = (0..5000).map(|n| format!("c{n}")).collect();
    let mut sketch = format!("model a: x\nmodel wide: {}\n", columns.join(", "));
    sketch.extend(columns.iter().map(|column| format!("a.x -> wide.{column}\n")));
    sketch.extend((0..2000).map(|n| format!("exposure e{n}\nwide -> e{n}\n")));
    let found = trace(&warehouse(&sketch), "a+ -c x");
    assert_eq!(found.nodes.iter().filter(|it| it.unknown).count(), 2000);
    assert!(found.hops.len() < 60_000, "{}", found.hops.len());
}
