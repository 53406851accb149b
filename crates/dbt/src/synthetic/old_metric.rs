//! Metrics before dbt 1.6, which name their model's columns directly.

use lineage_core::{Code, NodeKind};
use lineage_template::has_jinja;

use super::Tables;
use super::syntax::{aggregate, call, identifier, where_all};
use crate::info::filled;
use crate::json::scalar;
use crate::nodes::{Node, Nodes};

/// The error says why its columns cannot be told.
pub(super) fn old_metric<'a>(node: &Node<'a>, nodes: &Nodes<'a>) -> Result<Code, String> {
    let parents: Vec<&Node> = nodes.parents(node).collect();
    let name = identifier(&node.raw.name, nodes.dialect);
    let mut tables = Tables::default();
    let sql = match parents[..] {
        [model] if model.kind != NodeKind::Metric => {
            let (value, conditions) = over_model(node);
            format!("select {value} as {name}\nfrom {}{conditions}", tables.name(model))
        }
        [_, ..] if parents.iter().all(|parent| parent.kind == NodeKind::Metric) => {
            if !node.raw.filters.is_empty() {
                return Err("it filters other metrics".into());
            }
            let inputs = parents.iter().map(|input| identifier(&input.raw.name, nodes.dialect));
            let from: Vec<String> = parents.iter().map(|input| tables.name(input)).collect();
            let value = call("derived", &inputs.collect::<Vec<_>>());
            format!("select {value} as {name}\nfrom {}", from.join("\ncross join "))
        }
        _ => return Err("it is not based on a single model or on other metrics".into()),
    };
    if has_jinja(&sql) {
        return Err("its expression or a filter holds Jinja".into());
    }
    Ok(tables.into_code(sql))
}

/// The aggregated value, and a WHERE clause with every other column that the metric names.
fn over_model(node: &Node) -> (String, String) {
    let raw = node.raw;
    let method = raw.calculation_method.as_ref().or(raw.metric_type.as_ref());
    let value = scalar(&raw.expression).or_else(|| scalar(&raw.sql)).filter(|value| value != "*");
    let time = Vec::from_iter(filled(&raw.timestamp));
    let dimensions = raw.dimensions.iter().map(|dimension| dimension.name.clone()).collect();
    let filters = raw.filters.iter().map(|filter| {
        ["field", "operator", "value"].map(|key| scalar(&filter[key]).unwrap_or_default()).join(" ")
    });
    let uses =
        [("metric_time", time), ("dimensions", dimensions), ("metric_filter", filters.collect())];
    let conditions = uses.iter().filter(|(_, columns)| !columns.is_empty());
    let conditions: Vec<String> = conditions.map(|(name, columns)| call(name, columns)).collect();
    (
        aggregate(method.map_or("", String::as_str), value.as_deref().unwrap_or("1")),
        where_all(&conditions),
    )
}
