//! Each measure, dimension, entity and metric as one line, by which two versions are compared.

use itertools::Itertools;
use lineage_core::NodeKind;
use serde_json::Value;

use crate::json::{Element, RawNode, scalar};

/// These have no bearing on a value. dbt derives `input_measures` from the metric's inputs.
const WORDS_ONLY: [&str; 8] = [
    "name",
    "description",
    "label",
    "metadata",
    "config",
    "meta",
    "create_metric",
    "input_measures",
];

/// Each name, with what it stands for.
pub(crate) fn of(kind: NodeKind, raw: &RawNode) -> Vec<(String, String)> {
    match kind {
        NodeKind::SemanticModel => {
            let time = scalar(&raw.defaults["agg_time_dimension"]);
            let measures = raw.measures.iter().map(|it| element(it, time.as_deref()));
            raw.entities
                .iter()
                .chain(&raw.dimensions)
                .map(|it| element(it, None))
                .chain(measures)
                .collect()
        }
        NodeKind::Metric => {
            let old = serde_json::json!({"method": raw.calculation_method, "expression": raw.expression, "sql": raw.sql, "timestamp": raw.timestamp, "filters": raw.filters});
            let own = raw.type_params.as_ref().map_or(&old, |it| &it.all);
            let parts = [
                raw.metric_type.clone(),
                written(own),
                written(&raw.filter).map(|it| format!("filter: {it}")),
            ];
            vec![(raw.name.clone(), parts.into_iter().flatten().join(", "))]
        }
        _ => Vec::new(),
    }
}

fn element(element: &Element, default_time: Option<&str>) -> (String, String) {
    let mut settings = element.settings().as_object().cloned().unwrap_or_default();
    settings.remove("name");
    let mut take = |key| settings.remove(key).as_ref().and_then(scalar);
    let (value, time) = (take("expr").unwrap_or(element.name.clone()), take("agg_time_dimension"));
    let value = take("agg").map(|it| format!("{it}({value})")).unwrap_or(value);
    let time = time.as_deref().or(default_time).map(|it| format!("over {it}"));
    let parts = [Some(value), time, written(&settings.into())];
    (element.name.clone(), parts.into_iter().flatten().join(", ").split_whitespace().join(" "))
}

/// It leaves out what is empty or off, since each version of dbt writes other defaults.
fn written(value: &Value) -> Option<String> {
    let text = match value {
        Value::Bool(false) => return None,
        Value::Array(items) => items.iter().filter_map(written).join("; "),
        Value::Object(members) => {
            let name = members.get("name").and_then(scalar);
            let others = members
                .iter()
                .filter(|(key, _)| !WORDS_ONLY.contains(&key.as_str()))
                .sorted_by_key(|(key, _)| *key);
            let member = |(key, value): (&String, &Value)| match written(value)? {
                text if key.starts_with("where_") || key == "type_params" => Some(text),
                text => Some(format!("{key}: {text}")),
            };
            name.into_iter().chain(others.filter_map(member)).join(", ")
        }
        other => scalar(other)?.split_whitespace().join(" "),
    };
    (!text.is_empty()).then_some(text)
}
