//! Copies a table's rows into a new one, for a change that no other form can make.
//!
//! The new table has only what the artifacts say of it, so this needs `--allow-data-loss`.

use lineage_core::DdlOptions;
use lineage_core::Dialect::{self, *};

use super::engine::Engine;
use super::needs::{Column, Typed};
use super::redshift;
use super::sql_text::{key_list, writable};
use crate::ddl::every_row;

pub(super) const BAD_KEYS: &str = "its partition or cluster keys cannot be written again; \
                        build it with --full-refresh";

pub(super) fn forfeits(dialect: Dialect) -> &'static str {
    match dialect {
        BigQuery => "its grants, row access policies, keys, indexes, defaults and options",
        Redshift => "its keys, defaults and encodings, and the grants that its config lacks",
        _ => "its constraints, defaults, comment and properties",
    }
}

/// The table was built with the `old` options, and is to have the `new` ones.
pub(super) fn statements(
    engine: &Engine,
    columns: &[Column],
    [old, new]: [&DdlOptions; 2],
) -> Result<Vec<String>, String> {
    let (dialect, table, name) = (engine.dialect, engine.name(), engine.beside("__migrating"));
    let copy = Engine { dialect, table: &name };
    let kept: Vec<(&Column, &Typed)> =
        columns.iter().filter_map(|it| Some((it, it.new.as_ref()?))).collect();
    let (mut declared, mut items) = (Vec::new(), Vec::new());
    for (column, new) in &kept {
        let ty = new.ty.as_deref().and_then(|it| writable(it, dialect)).ok_or_else(|| {
            format!(
                "the catalog gives no exact type for `{}`; build it with --full-refresh",
                new.name
            )
        })?;
        let value = match &column.old {
            Some(old) if old.ty == new.ty => engine.quote(&old.name),
            Some(old) => engine.cast(&engine.quote(&old.name), &ty),
            None => engine.cast("NULL", &ty),
        };
        let (name, required) =
            (engine.quote(&new.name), if new.is_not_null { " NOT NULL" } else { "" });
        let comment = engine.comment_clause(column.comment.as_deref());
        declared.push(format!("{name} {ty}{required}{comment}"));
        items.push(if value == name { value } else { format!("{value} AS {name}") });
    }
    let (declared, layout) = (declared.join(",\n  "), layout(dialect, new).ok_or(BAD_KEYS)?);
    let filter = old.required_filter.as_ref().map(|_| format!(" WHERE {}", every_row(old)));
    let query =
        format!("SELECT\n  {}\nFROM {table}{};", items.join(",\n  "), filter.unwrap_or_default());
    let read = Vec::from_iter(kept.iter().filter_map(|it| it.0.old.as_ref()));
    let mut statements = vec![engine.require_columns(columns)];
    statements.extend((!read.is_empty()).then(|| engine.require_types(&read, None)));
    statements.extend(engine.require_no_policy(&read).filter(|_| !read.is_empty()));
    let comments = kept.iter().filter_map(|(it, new)| Some((&*new.name, it.comment.as_deref()?)));
    if dialect == Databricks {
        // A table that is replaced keeps its grants and history, but takes no list of columns.
        statements.push(format!("CREATE OR REPLACE TABLE {table}{layout} AS {query}"));
        let required = kept.iter().filter(|it| it.1.is_not_null);
        statements
            .extend(required.filter_map(|it| engine.set_not_null(&it.1.name, true)).flatten());
        statements.extend(comments.map(|(name, text)| {
            engine.alter(format!(
                "ALTER COLUMN {} COMMENT {}",
                engine.quote(name),
                engine.text(text)
            ))
        }));
        return Ok(statements);
    }
    let create = format!("CREATE TABLE {} (\n  {declared}\n){layout}", copy.name());
    if dialect == Redshift {
        statements.extend([format!("{create};"), format!("INSERT INTO {} {query}", copy.name())]);
        statements.extend(redshift::grants(&copy.name(), old));
        statements.extend(redshift::comments(&copy, "TABLE", old, comments));
    } else {
        statements.push(format!("{create} AS {query}"));
    }
    // BigQuery has no transaction for these, so the old rows go only once the new are in place.
    let aside = engine.beside("__replaced");
    let aside = Engine { dialect, table: &aside };
    statements.extend([
        aside.rename_table(engine.table),
        engine.rename_table(&name),
        format!("DROP TABLE {};", aside.name()),
    ]);
    Ok(statements)
}

fn layout(dialect: Dialect, options: &DdlOptions) -> Option<String> {
    let clause = |before: &str, keys: &[String], after: &str| match keys {
        [] => Some(String::new()),
        _ => Some(format!("\n{before}{}{after}", key_list(keys)?)),
    };
    let DdlOptions { partition_columns, partition_expression, cluster_keys, .. } = options;
    Some(match dialect {
        // The time at which a row arrived is no column, so it cannot be copied.
        BigQuery if partition_columns.is_empty() != partition_expression.is_none() => return None,
        BigQuery => {
            clause("PARTITION BY ", partition_expression.as_slice(), "")?
                + &clause("CLUSTER BY ", cluster_keys, "")?
        }
        Redshift => redshift::keys(options),
        _ => {
            clause("PARTITIONED BY (", partition_columns, ")")?
                + &clause("CLUSTER BY (", cluster_keys, ")")?
        }
    })
}
