//! The columns that dbt adds to a snapshot, and those that decide when it adds a row.

use lineage_core::{Code, Piece};

use super::syntax::{call, pasted, where_all};
use super::{Tables, prefixed};
use crate::json::{scalar, scalars};
use crate::nodes::{Node, Nodes};

const WHOLE_ROW: &str = "snapshot_query.*";

pub(crate) fn snapshot(node: &Node, mut query: Code) -> Code {
    let config = &node.raw.config;
    let key = scalars(&config.unique_key);
    let updated_at = scalar(&config.updated_at);
    let time = updated_at.as_deref().map_or("snapshot_time()".into(), pasted);
    let times = std::slice::from_ref(&time);

    let mut added = vec![
        (call("dbt_scd_id", &[&key, times].concat()), "dbt_scd_id"),
        (time.clone(), "dbt_updated_at"),
        (time.clone(), "dbt_valid_from"),
        (call("dbt_valid_to", times), "dbt_valid_to"),
    ];
    if *config.hard_deletes == "new_record" {
        added.push((call("dbt_is_deleted", &key), "dbt_is_deleted"));
    }
    let mut outputs = vec!["*".to_owned()];
    outputs.extend(added.iter().map(|(value, usual_name)| {
        let name = scalar(&config.snapshot_meta_column_names[usual_name]);
        format!("{value} as {}", name.as_deref().unwrap_or(usual_name))
    }));

    let checked = scalars(&config.check_cols);
    let changed = match config.strategy.as_str() {
        Some("timestamp") if updated_at.is_some() => call("updated_at", times),
        Some("check") if config.check_cols.is_array() && !checked.is_empty() => {
            call("check_cols", &checked)
        }
        Some("check") => call("check_cols", &[WHOLE_ROW.into()]),
        // A project's own strategy is a macro, which may compare anything.
        _ => call("custom_strategy", &[WHOLE_ROW.into()]),
    };
    let conditions = where_all(&[call("unique_key", &key), changed]);

    super::trim_end(&mut query);
    let mut code = prefixed(&format!("select {}\nfrom (\n", outputs.join(",\n  ")), query);
    code.append(&format!("\n) as snapshot_query{conditions}"), Piece::default());
    code
}

/// A snapshot defined in YAML selects all of one relation, so it needs no compiling.
pub(crate) fn yaml_snapshot_query<'a>(node: &Node<'a>, nodes: &Nodes<'a>) -> Option<Code> {
    let reference = node.raw.template()?.trim().strip_prefix("select * from {{")?;
    let (_, after) = reference.split_once("}}")?;
    let ("", [parent]) = (after, &node.parents[..]) else { return None };
    let mut tables = Tables::default();
    let sql = format!("select * from {}", tables.name(nodes.get(parent)?));
    Some(tables.into_code(sql))
}
