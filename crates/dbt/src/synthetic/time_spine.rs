//! The semantic layer's calendar. dbt does not parse without it, yet no node depends on it.

use itertools::Itertools;
use lineage_core::{Definition, Dialect, Logic, NodeInfo, NodeKind};

use super::Tables;
use super::syntax::identifier;
use crate::json::scalar;
use crate::nodes::Node;

/// Before dbt 1.9, a model was the time spine by having this name and this column.
const OLD_STYLE: (&str, &str) = ("metricflow_time_spine", "date_day");

/// The columns that the semantic layer reads, if this model is a time spine.
pub(crate) fn time_spine_columns(node: &Node, has_semantic_models: bool) -> Vec<String> {
    let spine = &node.raw.time_spine;
    let custom = spine["custom_granularities"].as_array().into_iter().flatten();
    let custom = custom.filter_map(|it| scalar(&it["column_name"]).or_else(|| scalar(&it["name"])));
    let is_old_style =
        has_semantic_models && node.kind == NodeKind::Model && node.raw.name == OLD_STYLE.0;
    let standard = scalar(&spine["standard_granularity_column"]);
    let standard = standard.or_else(|| is_old_style.then(|| OLD_STYLE.1.into()));
    standard.into_iter().chain(custom).sorted().dedup().collect()
}

/// A semantic model that reads those columns of `model`.
pub(crate) fn time_spine(
    node: &Node,
    model: &Definition,
    columns: &[String],
    dialect: Dialect,
) -> Definition {
    let mut tables = Tables::default();
    let columns: Vec<String> = columns.iter().map(|it| identifier(it, dialect)).collect();
    let sql = format!("select {}\nfrom {}", columns.join(", "), tables.name(node));
    let NodeInfo { label, package, file, .. } = &*model.info;
    let label = format!("{label}.time_spine");
    let info = NodeInfo {
        id: format!("semantic_model.{package}.{label}"),
        kind: NodeKind::SemanticModel,
        name: label.clone(),
        fqn: vec![package.clone(), "time_spines".into(), label.clone()],
        label,
        package: package.clone(),
        file: model.build.properties.clone().or(file.clone()),
        ..NodeInfo::default()
    };
    let (logic, parents) = (Logic::Sql(tables.into_code(sql)), vec![node.id.into()]);
    Definition { info: info.into(), logic, parents, ..Definition::default() }
}
