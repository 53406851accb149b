//! Databricks. A rollback needs Unity Catalog.
//!
//! A rollback's clones are deep: a shallow one cannot replace an ordinary table, be cloned again,
//! or outlive the files of its source.

use lineage_core::Dialect;
use lineage_sql::Scalar::{self, *};

use super::engine::{Engine, StarRenaming, Strictness};
use super::table_sql::{Syntax, TableSql, create_schema_if_missing, with_backslashes};
use crate::ChangeError;
use crate::migrate::column::{Typed, is_among};
use crate::migrate::rules::{
    MigrationRules, Rebuilding, Statements, TableCopy, WholeTable, enabling, is_spelled, scalars,
};
use crate::migrate::sql_text::{TypeSyntax, key_clause};
use crate::rollback::plan::{Model, Plan, RollbackRules};
use crate::rollback::relocation::RelocationRules;
use crate::rollback::stage::Stage;

pub(super) const ENGINE: Engine = Engine {
    syntax: &SYNTAX,
    migration: Some(&MIGRATION),
    rollback: Some(RollbackRules {
        opening: None,
        folds_databases: false,
        relocation: RelocationRules { copies_sources: false, quotes_hold_dots: false },
        copies_views: false,
        all_columns: None,
        compared: "full_data_type",
        inserts_by_position: false,
        needs_widths: None,
        stages,
    }),
    has_partitions: true,
    title: "Databricks",
    types: "array bigint binary boolean byte char date dec decimal double float geography \
        geometry int integer interval long map numeric object real short smallint string \
        struct time timestamp timestamp_ltz timestamp_ntz tinyint varchar variant void",
    strictness: Strictness::Loose,
    longest_name: None,
    has_string_labels: false,
    star_renaming: StarRenaming::Except,
};

const SYNTAX: Syntax = Syntax {
    dialect: Dialect::Databricks,
    escape: with_backslashes,
    create_schema: create_schema_if_missing,
    assert: |condition, message| format!("SELECT assert_true(\n  {condition},\n  {message}\n);"),
    raise: Some("raise_error"),
    information_schema: "information_schema",
    describes_each_schema: false,
    lists_in_lower_case: true,
};

const MIGRATION: MigrationRules = MigrationRules {
    types: TypeSyntax::ANGLED,
    casts_to_sized_types: true,
    casts_structs_by_name: false,
    casts_booleans_freely: true,
    tolerant_cast: "TRY_",
    comment_clause: Some(|text| format!(" COMMENT {text}")),
    column_mapping: Some("'delta.columnMapping.mode' = 'name'"),
    pinning_keys: |it, drops| {
        if drops { [&it.partition_columns, &it.cluster_keys] } else { [&[], &[]] }
    },
    sets_not_null: true,
    drops_not_null: true,
    retype,
    retypes_by_cast: false,
    retypes_only_outside_transactions: false,
    renames_to_whole_name: true,
    require_renamable: |_| None,
    column_rows,
    column_name: "column_name",
    has_type,
    rebuilding: Some(REBUILDING),
    // A shallow clone cannot replace a table.
    preview: |name, from| {
        vec![
            format!("DROP TABLE IF EXISTS {name};"),
            format!("CREATE TABLE {name} SHALLOW CLONE {from};"),
        ]
    },
    has_clones: true,
    replace_view: |view, query| {
        ["CREATE VIEW IF NOT EXISTS", "ALTER VIEW"]
            .map(|it| format!("{it} {} AS {query}", view.name()))
            .into()
    },
    bound_views: None,
    undoes_ddl: false,
    // A block is one statement, so no client goes on after an error within it.
    wrap: |_, _| |body| format!("\nBEGIN\n{body}\nEND;\n"),
    pace: |_| {},
};

const REBUILDING: Rebuilding = Rebuilding {
    policies: |table, columns| {
        let is_copied = is_among(table, "column_name", columns);
        vec![
            table.rows_in("row_filters"),
            format!("{} AND {is_copied}", table.rows_in("column_masks")),
        ]
    },
    is_adorned: "column_default IS NOT NULL",
    is_required: "is_nullable = 'NO'",
    attachments: |table| {
        let (tags, own) =
            (table.information_schema("column_tags"), table.filter("schema_name", "table_name"));
        vec![table.rows_in("key_column_usage"), format!("{tags} {own}")]
    },
    update_needs_where: false,
    whole: WholeTable::Copy {
        forfeits: "its constraints, defaults, comment and properties",
        layout: |options| {
            let partitions = key_clause("PARTITIONED BY (", &options.partition_columns, ")")?;
            Some(partitions + &key_clause("CLUSTER BY (", &options.cluster_keys, ")")?)
        },
        statements: replace_table,
    },
};

fn retype(table: TableSql, column: &Typed, from: &str, to: &str) -> Option<Statements> {
    let (old, new) = scalars(table, from, to)?;
    let can = match (old, new) {
        (Integer(bytes), Decimal(Some((all, scale)))) => {
            all >= scale + if bytes == 8 { 20 } else { 10 }
        }
        (Integer(_) | Float(_), Float(8))
        | (Integer(_), Integer(_))
        | (Decimal(_), Decimal(_))
        | (Date, Timestamp) => new.holds(old, SYNTAX.dialect),
        _ => false,
    };
    let alter = table.alter_column(&column.name, &format!("TYPE {to}"));
    can.then(|| enabling(table, Some("'delta.enableTypeWidening' = 'true'"), alter))
}

/// Only Unity Catalog has an information schema.
fn column_rows(table: TableSql) -> Option<String> {
    let is_unity = !["hive_metastore", "spark_catalog"].contains(&table.table.database()?);
    is_unity.then(|| table.rows_in("columns"))
}

fn has_type(table: TableSql, column: &str, ty: &str) -> String {
    if column_rows(table).is_some() {
        return is_spelled(table, "full_data_type", ty);
    }
    let value = format!("FIRST({}) FROM {}", table.quote(column), table.name());
    let ty = if let Some(Text(_)) = Scalar::parse(ty, SYNTAX.dialect) { "string" } else { ty };
    format!("typeof((SELECT {value} WHERE FALSE)) = {}", table.text(ty))
}

/// A table that is replaced keeps its grants and history, but takes no list of columns.
fn replace_table(
    TableCopy { table, layout, query, not_null, comments, .. }: &TableCopy,
) -> Statements {
    let mut statements =
        vec![format!("CREATE OR REPLACE TABLE {}{layout} AS {query}", table.name())];
    statements.extend(not_null.iter().map(|it| table.alter_column(it, "SET NOT NULL")));
    for (name, text) in *comments {
        statements.push(table.alter_column(name, &format!("COMMENT {}", table.text(text))));
    }
    statements
}

fn stages(plan: &Plan) -> Result<Vec<Stage>, ChangeError> {
    let restore = plan.restored.iter().map(|model| {
        let ([blue, green], is_old) = (plan.names(model), plan.exists(&model.blue));
        format!("IF {is_old} THEN\nCREATE OR REPLACE TABLE {green} DEEP CLONE {blue};\nEND IF;")
    });
    let stages = [Stage::restore(restore.collect()), Stage::publish(publish(plan))];
    Ok(Stage::block(stages, |body| format!("BEGIN\n{body}\nEND;")))
}

fn publish(plan: &Plan) -> Vec<String> {
    let mut statements = [plan.column_checks(plan.tables()), plan.view_checks()].concat();
    let refilled = || plan.tables().filter(|_| !plan.allows_data_loss);
    statements.extend(refilled().map(|it| rehearse(plan, it)));
    statements.extend(plan.schemas());
    let verb = if plan.allows_data_loss { "OR REPLACE TABLE" } else { "TABLE IF NOT EXISTS" };
    let names = plan.tables().map(|it| plan.names(it));
    statements
        .extend(names.map(|[blue, green]| format!("CREATE {verb} {blue} DEEP CLONE {green};")));
    for [blue, green] in refilled().map(|it| plan.names(it)) {
        statements.push(format!("INSERT OVERWRITE {blue} BY NAME SELECT * FROM {green};"));
    }
    for (view, query) in plan.views() {
        let [blue, _] = plan.names(view);
        // `CREATE OR REPLACE VIEW` would drop the view's grants.
        statements.push(format!(
            "IF {} THEN\nALTER VIEW {blue} AS\n{query};\nELSE\nCREATE VIEW {blue} AS\n{query};\nEND IF;",
            plan.exists(&view.blue)
        ));
    }
    statements
}

/// No transaction spans ordinary tables, so a refill is tried first. Inserting no rows proves the
/// right to write, and a table like blue's proves that green's rows meet its constraints.
fn rehearse(plan: &Plan, model: &Model) -> String {
    let ([blue, green], trial) = (plan.names(model), plan.trial(model).quoted(plan.syntax.dialect));
    format!(
        "IF {} THEN\nINSERT INTO {blue} BY NAME SELECT * FROM {green} WHERE FALSE;\n\
         DROP TABLE IF EXISTS {trial};\nCREATE TABLE {trial} LIKE {blue};\n\
         INSERT INTO {trial} BY NAME SELECT * FROM {green};\nDROP TABLE {trial};\nEND IF;",
        plan.exists(&model.blue)
    )
}
