#![cfg(test)]

mod columns;
mod scale;
mod selectors;
mod traces;
mod warehouse;

use lineage_core::Lineage;
use lineage_graph::{Graph, Place, Trace};

fn trace(lineage: &Lineage, command: &str) -> Trace {
    Graph::new(lineage).trace(&warehouse::request(command)).unwrap()
}

fn refusal(lineage: &Lineage, command: &str) -> String {
    Graph::new(lineage).trace(&warehouse::request(command)).unwrap_err().to_string()
}

fn name(lineage: &Lineage, place: Place) -> String {
    let column = place.column.map(|column| format!(".{}", lineage.column_path(column)));
    format!("{}{}", lineage.node(place.node).info.label, column.unwrap_or_default())
}

/// Each hop as `from role to`, sorted, with `?` after an uncertain role.
fn hops(lineage: &Lineage, command: &str) -> Vec<String> {
    let mut hops: Vec<_> = (trace(lineage, command).hops.iter())
        .map(|hop| {
            let (from, to) = (name(lineage, hop.from), name(lineage, hop.to));
            format!("{from} {}{} {to}", hop.role_name(), if hop.uncertain { "?" } else { "" })
        })
        .collect();
    hops.sort();
    hops
}
