//! Reads the settings that dbt's adapters write into a `CREATE TABLE` or a `CREATE VIEW`.

use lineage_core::{DdlOptions, Dialect};
use serde_json::Value;

use crate::info::filled;
use crate::json::{CatalogTable, RawNode, scalar, scalars};

pub(crate) fn of(node: &RawNode, table: Option<&CatalogTable>, dialect: Dialect) -> DdlOptions {
    let (config, is_redshift) = (&node.config, dialect == Dialect::Redshift);
    let other = |key: &str| {
        config.others.iter().find(|(name, _)| name == key).map_or(&Value::Null, |(_, it)| it)
    };
    let partition = &config.partition_by;
    let field = match says(&partition["time_ingestion_partitioning"], "true") {
        true => Some("_PARTITIONTIME".into()),
        false => scalar(&partition["field"]),
    };
    let grants = config.grants.as_object().filter(|_| is_redshift).into_iter().flatten();
    let grants = grants.flat_map(|(privilege, grantees)| {
        scalars(grantees).into_iter().map(|it| (privilege.clone(), it))
    });
    DdlOptions {
        is_permanent: says(other("transient"), "false"),
        is_iceberg: says(&config.table_format, "iceberg"),
        is_secure: says(other("secure"), "true"),
        runs_as_invoker: says(&config.view_security, "invoker"),
        is_late_binding: says(other("bind"), "false"),
        distribution: scalar(&config.dist),
        sort_keys: scalars(&config.sort),
        is_interleaved: says(&config.sort_type, "interleaved"),
        partition_columns: scalars(partition.get("field").unwrap_or(partition)),
        partition_expression: partition_expression(partition),
        required_filter: field.filter(|_| says(other("require_partition_filter"), "true")),
        cluster_keys: [&*config.cluster_by, &config.liquid_clustered_by].map(scalars).concat(),
        grants: grants.collect(),
        comment: table.filter(|_| is_redshift).and_then(|it| filled(&it.metadata.comment)),
    }
}

fn partition_expression(setting: &Value) -> Option<String> {
    let field = scalar(&setting["field"])
        .filter(|_| !says(&setting["time_ingestion_partitioning"], "true"))?;
    let word = |key: &str, default: &str| {
        scalar(&setting[key]).map_or(default.into(), |it| it.to_uppercase())
    };
    Some(match (&*word("data_type", "DATE"), &*word("granularity", "DAY")) {
        ("DATE", "DAY") => field,
        ("INT64", _) => {
            let [start, end, step] =
                ["start", "end", "interval"].map(|it| scalar(&setting["range"][it]));
            format!("RANGE_BUCKET({field}, GENERATE_ARRAY({}, {}, {}))", start?, end?, step?)
        }
        (ty, unit) => format!("{ty}_TRUNC({field}, {unit})"),
    })
}

/// A Boolean may be written as text.
pub(crate) fn says(setting: &Value, word: &str) -> bool {
    let text = setting.as_bool().map(|it| it.to_string()).or_else(|| scalar(setting));
    text.is_some_and(|it| it.eq_ignore_ascii_case(word))
}
