//! DuckDB. A rollback needs both databases to be attached.

use lineage_core::Dialect;

use super::engine::{Engine, StarRenaming, Strictness};
use super::table_sql::{Syntax, create_schema_if_missing, doubling_quotes};
use crate::ChangeError;
use crate::migrate::rules::{IN_TRANSACTION, MigrationRules, retype_by_cast};
use crate::migrate::sql_text::TypeSyntax;
use crate::rollback::plan::{Model, Plan, RollbackRules};
use crate::rollback::relocation::RelocationRules;
use crate::rollback::stage::{Stage, transaction};

pub(super) const ENGINE: Engine = Engine {
    syntax: &SYNTAX,
    migration: Some(&MIGRATION),
    rollback: Some(RollbackRules {
        opening: Some(".bail on"),
        folds_databases: false,
        relocation: RelocationRules { copies_sources: true, quotes_hold_dots: false },
        copies_views: false,
        all_columns: Some("duckdb_columns()"),
        compared: "data_type",
        inserts_by_position: false,
        needs_widths: None,
        stages,
    }),
    has_partitions: true,
    title: "DuckDB",
    types: "array bigint bignum binary bit bitstring blob bool boolean bpchar bytea char \
        character date datetime dec decimal double enum float float4 float8 geometry guid \
        hugeint int int1 int128 int16 int2 int32 int4 int64 int8 integer integral interval \
        json list logical long map numeric nvarchar oid real row short signed smallint \
        string struct text time time_ns timestamp timestamp_ms timestamp_ns timestamp_s \
        timestamp_us timestamptz timetz tinyint ubigint uhugeint uint8 uint16 uint32 uint64 \
        uint128 uinteger union usmallint utinyint uuid varbinary varchar variant varint",
    strictness: Strictness::Arguments,
    longest_name: None,
    has_string_labels: false,
    star_renaming: StarRenaming::Rename,
};

const SYNTAX: Syntax = Syntax {
    dialect: Dialect::DuckDb,
    escape: doubling_quotes,
    create_schema: create_schema_if_missing,
    assert: |condition, message| format!("SELECT error({message}) WHERE NOT (\n  {condition}\n);"),
    raise: Some("ERROR"),
    information_schema: "INFORMATION_SCHEMA",
    describes_each_schema: false,
    lists_in_lower_case: true,
};

const MIGRATION: MigrationRules = MigrationRules {
    types: TypeSyntax::PLAIN,
    casts_to_sized_types: true,
    casts_structs_by_name: true,
    casts_booleans_freely: true,
    tolerant_cast: "TRY_",
    comment_clause: None,
    column_mapping: None,
    pinning_keys: |_, _| [&[], &[]],
    sets_not_null: true,
    drops_not_null: true,
    retype: |table, column, _, to| Some(vec![retype_by_cast(table, &column.name, to)]),
    retypes_by_cast: true,
    retypes_only_outside_transactions: false,
    renames_to_whole_name: false,
    require_renamable: |_| None,
    column_rows: |table| Some(format!("(DESCRIBE {}) WHERE TRUE", table.name())),
    column_name: "column_name",
    has_type: |_, _, ty| format!("column_type = typeof(CAST(NULL AS {ty}))"),
    rebuilding: None,
    preview: |name, from| {
        vec![format!("CREATE OR REPLACE TABLE {name} AS SELECT * FROM {from} LIMIT 0;")]
    },
    has_clones: false,
    replace_view: |view, query| vec![format!("CREATE OR REPLACE VIEW {} AS {query}", view.name())],
    bound_views: None,
    undoes_ddl: true,
    // A transaction may write to one database only. For several, the shell is told to stop.
    wrap: |_, spans_databases| {
        if spans_databases { |body| format!("\n.bail on\n{body}") } else { IN_TRANSACTION }
    },
    pace: |_| {},
};

fn stages(plan: &Plan) -> Result<Vec<Stage>, ChangeError> {
    Ok(vec![
        Stage::restore(transaction("BEGIN;", restore(plan))),
        Stage::publish(transaction("BEGIN;", publish(plan))),
    ])
}

/// DuckDB has no `IF`, so a variable says whether a table is restored. One that is new is not, nor
/// one that has other columns now and that the next run builds anew in any case.
fn restore(plan: &Plan) -> Vec<String> {
    let models = || plan.restored.iter().filter(|it| !it.was_undone());
    let refill = |model: &Model| {
        let [blue, green] = plan.names(model);
        let rows = format!(
            "FROM query_table(if(getvariable('restores'), {}, {}))",
            plan.text(&blue),
            plan.text(&green)
        );
        if plan.allows_data_loss {
            return vec![
                format!("SET VARIABLE restores = {};", plan.exists(&model.blue)),
                format!("CREATE OR REPLACE TABLE {green} AS {rows};"),
            ];
        }
        vec![
            format!("SET VARIABLE restores = NOT EXISTS (\n  {}\n);", plan.differences(&[model])),
            format!("DELETE FROM {green} WHERE getvariable('restores');"),
            format!("INSERT INTO {green} BY NAME {rows} WHERE getvariable('restores');"),
        ]
    };
    let mut statements = plan.column_checks(models().filter(|it| it.node.info.keeps_rows()));
    statements.extend(models().flat_map(refill));
    statements
}

fn publish(plan: &Plan) -> Vec<String> {
    let comments = plan.comment_checks(|view| {
        let is_it = plan.equals("view_name", view.table());
        format!("{} AND {is_it}", plan.listed_in("duckdb_views()", view))
    });
    let mut statements = [plan.column_checks(plan.tables()), comments, plan.schemas()].concat();
    for [blue, green] in plan.tables().map(|it| plan.names(it)) {
        statements.extend(match plan.allows_data_loss {
            true => vec![format!("CREATE OR REPLACE TABLE {blue} AS FROM {green};")],
            false => vec![
                format!("CREATE TABLE IF NOT EXISTS {blue} AS FROM {green} LIMIT 0;"),
                format!("DELETE FROM {blue};"),
                format!("INSERT INTO {blue} BY NAME FROM {green};"),
            ],
        });
    }
    for (view, query) in plan.views() {
        let [blue, _] = plan.names(view);
        statements.push(format!("CREATE OR REPLACE VIEW {blue} AS\n{query};"));
        statements.extend(plan.view_comments(view));
    }
    statements
}
