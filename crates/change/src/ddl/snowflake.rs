//! Snowflake. A script is one block, because SnowSQL goes on after a failed statement.
//!
//! Each DDL statement commits, so a migration changes a clone of a table and then swaps it in.

use lineage_core::{DdlOptions, Dialect};
use lineage_sql::Scalar::{self, Decimal, Text};
use lineage_sql::Type;

use super::engine::{Engine, StarRenaming, Strictness};
use super::table_sql::{
    Syntax, TableSql, assert_by_cast, create_schema_if_missing, doubling_quotes_and_backslashes,
    none_in,
};
use crate::ChangeError;
use crate::migrate::column::{Typed, is_among};
use crate::migrate::rules::{
    MigrationRules, Rebuilding, Statements, TableClone, WholeTable, is_spelled, scalars,
};
use crate::migrate::sql_text::{TypeSyntax, key_list};
use crate::rollback::checks::{LEAVE_VIEW_TO_DBT, without_rows};
use crate::rollback::plan::{Model, Plan, RollbackRules};
use crate::rollback::relocation::RelocationRules;
use crate::rollback::stage::{Stage, transaction};

pub(super) const ENGINE: Engine = Engine {
    syntax: &SYNTAX,
    migration: Some(&MIGRATION),
    rollback: Some(RollbackRules {
        opening: None,
        folds_databases: true,
        relocation: RelocationRules { copies_sources: true, quotes_hold_dots: false },
        copies_views: false,
        all_columns: None,
        // An `INSERT` rounds to the scale, but refuses what is too long.
        compared: "data_type, numeric_scale, datetime_precision",
        inserts_by_position: false,
        needs_widths: None,
        stages,
    }),
    has_partitions: false,
    title: "Snowflake",
    types: "array bigint binary boolean byteint char character date datetime dec decfloat \
        decimal double file float float4 float8 geography geometry int integer map nchar \
        number numeric nvarchar nvarchar2 object real smallint string text time timestamp \
        timestamp_ltz timestamp_ntz timestamp_tz timestampltz timestampntz timestamptz \
        tinyint uuid varbinary varchar variant vector",
    strictness: Strictness::Loose,
    longest_name: None,
    has_string_labels: false,
    star_renaming: StarRenaming::Rename,
};

const SYNTAX: Syntax = Syntax {
    dialect: Dialect::Snowflake,
    escape: doubling_quotes_and_backslashes,
    create_schema: create_schema_if_missing,
    assert: assert_by_cast,
    raise: None,
    information_schema: "INFORMATION_SCHEMA",
    describes_each_schema: false,
    lists_in_lower_case: false,
};

const MIGRATION: MigrationRules = MigrationRules {
    types: TypeSyntax { has_untyped_arrays: true, ..TypeSyntax::PLAIN },
    casts_to_sized_types: true,
    casts_structs_by_name: false,
    casts_booleans_freely: true,
    tolerant_cast: "",
    comment_clause: Some(|text| format!(" COMMENT {text}")),
    column_mapping: None,
    pinning_keys: |it, drops| [if drops { &it.cluster_keys } else { &[] }, &[]],
    sets_not_null: true,
    drops_not_null: true,
    retype,
    retypes_by_cast: false,
    retypes_only_outside_transactions: false,
    renames_to_whole_name: true,
    require_renamable: |_| None,
    column_rows: |table| Some(table.rows_in("COLUMNS")),
    column_name: "column_name",
    has_type,
    rebuilding: Some(REBUILDING),
    // dbt's tables are transient by default, and those have only transient clones.
    preview: |name, from| {
        vec![format!("CREATE OR REPLACE TRANSIENT TABLE {name} CLONE {from} COPY GRANTS;")]
    },
    has_clones: true,
    replace_view,
    bound_views: None,
    undoes_ddl: false,
    wrap: |_, _| in_block,
    pace: |_| {},
};

const REBUILDING: Rebuilding = Rebuilding {
    policies: |table, columns| {
        let (rows, is_copied) =
            (policies(table, "TABLE"), is_among(table, "ref_column_name", columns));
        vec![format!("{rows}\n    WHERE ref_column_name IS NULL OR {is_copied}")]
    },
    is_adorned: "column_default IS NOT NULL OR is_identity = 'YES' OR collation_name IS NOT NULL",
    is_required: "is_nullable = 'NO'",
    attachments: |table| {
        let tags = table.information_schema("TAG_REFERENCES_ALL_COLUMNS");
        vec![format!(
            "TABLE({tags}({}, 'TABLE')) WHERE level = 'COLUMN'",
            table.text(&table.name())
        )]
    },
    update_needs_where: false,
    whole: WholeTable::Clone(through_clone),
};

fn in_block(body: &str) -> String {
    format!("\nEXECUTE IMMEDIATE {};\n", SYNTAX.dollar_quoted(&format!("\nBEGIN\n{body}\nEND;\n")))
}

/// The rows that list its policies. `kind` is `TABLE` or `VIEW`.
fn policies(table: TableSql, kind: &str) -> String {
    let (function, name) =
        (table.information_schema("POLICY_REFERENCES"), table.text(&table.name()));
    format!("TABLE({function}(REF_ENTITY_NAME => {name}, REF_ENTITY_DOMAIN => '{kind}'))")
}

fn retype(table: TableSql, column: &Typed, from: &str, to: &str) -> Option<Statements> {
    let can = match scalars(table, from, to)? {
        (from @ Text(_), to @ Text(_)) => to.holds(from, SYNTAX.dialect),
        (Decimal(Some((_, ours))), Decimal(Some((_, theirs)))) => ours == theirs,
        _ => false,
    };
    can.then(|| vec![table.alter_column(&column.name, &format!("SET DATA TYPE {to}"))])
}

fn has_type(table: TableSql, _: &str, ty: &str) -> String {
    match Scalar::of(&Type::parse(ty), SYNTAX.dialect) {
        Some(Text(_)) => "data_type = 'TEXT'".into(),
        Some(Decimal(Some((_, scale)))) => {
            format!("data_type = 'NUMBER' AND numeric_scale = {scale}")
        }
        _ => is_spelled(table, "data_type", ty.split('(').next().unwrap_or_default()),
    }
}

fn replace_view(view: TableSql, query: &str) -> Statements {
    let is_plain = none_in(&format!("{} AND is_secure = 'YES'", view.rows_in("VIEWS")));
    let guard = view.require(
        &[is_plain],
        "is a secure view, and its replacement would not be. Replace it by hand.",
    );
    vec![guard, format!("CREATE OR REPLACE VIEW {} COPY GRANTS AS {query}", view.name())]
}

/// A clone has the keys, defaults, comments, clustering, tags and policies of its source.
fn through_clone(
    &TableClone { table, old, new, replaces_columns, changes }: &TableClone,
) -> Option<Statements> {
    let (name, mut statements) = (table.beside("__migrating"), require_cloneable(table, old));
    let (copy, mut keys) = (SYNTAX.table(&name), &old.cluster_keys);
    let kind = if old.is_permanent { "TABLE" } else { "TRANSIENT TABLE" };
    statements.push(format!("CREATE {kind} {} CLONE {} COPY GRANTS;", copy.name(), table.name()));
    if let Some(changes) = changes(copy, old) {
        statements.extend(changes);
    } else {
        keys = &new.cluster_keys;
        statements.push(copy.alter("DROP CLUSTERING KEY"));
        statements.extend(changes(copy, &DdlOptions::default())?);
        let list = key_list(keys)?;
        statements.extend((!keys.is_empty()).then(|| copy.alter(&format!("CLUSTER BY ({list})"))));
    }
    // A clone starts with automatic clustering suspended.
    statements.extend((!keys.is_empty()).then(|| copy.alter("RESUME RECLUSTER")));
    if replaces_columns {
        // Snowflake cannot say which columns a key is on, so the keys are counted.
        let count =
            |it: TableSql| format!("(SELECT COUNT(*) FROM {})", it.rows_in("TABLE_CONSTRAINTS"));
        let message = "would lose a key constraint. Drop its clone and the constraint, and add \
            the constraint again afterwards.";
        statements
            .push(table.require(&[format!("{} =\n  {}", count(table), count(copy))], message));
    }
    statements.push(table.alter(&format!("SWAP WITH {}", copy.name())));
    statements.push(format!("DROP TABLE {};", copy.name()));
    Some(statements)
}

/// What a clone does not get from its source must be as the table's config says.
fn require_cloneable(table: TableSql, options: &DdlOptions) -> Vec<String> {
    let mut differences = vec!["table_owner <> CURRENT_ROLE()"];
    differences.extend((!options.is_permanent).then_some("is_transient = 'NO'"));
    differences.extend(options.cluster_keys.is_empty().then_some("clustering_key IS NOT NULL"));
    let differs = format!("{}\n    AND ({})", table.rows_in("TABLES"), differences.join(" OR "));
    let is_referenced = format!(
        "{} WHERE (unique_constraint_schema, unique_constraint_name) IN\n    \
         (SELECT constraint_schema, constraint_name FROM {})",
        table.information_schema("REFERENTIAL_CONSTRAINTS"),
        table.rows_in("TABLE_CONSTRAINTS")
    );
    vec![
        table.require(
            &[none_in(&differs)],
            "has another owner, or is permanent or clustered though its config does not say so. \
             Use the role that owns it, or correct the config.",
        ),
        table.require(
            &[none_in(&is_referenced)],
            "is referenced by a foreign key. Drop the key first, and add it again afterwards.",
        ),
    ]
}

/// The value of `column_name`, as a name in SQL.
const QUOTED_COLUMN: &str = r#"'"' || REPLACE(column_name, '"', '""') || '"'"#;
const RUN: &str = "EXECUTE IMMEDIATE :lineage_statement;";

fn stages(plan: &Plan) -> Result<Vec<Stage>, ChangeError> {
    let restore = plan.restored.iter().map(|model| {
        let [blue, green] = plan.names(model);
        format!(
            "IF ({}) THEN\nCREATE OR REPLACE {} {green} CLONE {blue} COPY GRANTS;\nEND IF;",
            plan.exists(&model.blue),
            kind(model)
        )
    });
    let stages = [Stage::restore(restore.collect()), Stage::publish(publish(plan))];
    Ok(Stage::block(stages, |body| {
        let block = format!(
            "\nDECLARE\nlineage_statement VARCHAR;\nBEGIN\n{body}\n\
             EXCEPTION WHEN OTHER THEN\nROLLBACK;\nRAISE;\nEND;\n"
        );
        format!("EXECUTE IMMEDIATE {};", SYNTAX.dollar_quoted(&block))
    }))
}

fn publish(plan: &Plan) -> Vec<String> {
    let mut statements = [plan.column_checks(plan.tables()), plan.view_checks()].concat();
    let checked = plan.views().filter(|_| !plan.allows_data_loss);
    statements.extend(checked.flat_map(|(view, _)| policy_checks(plan, view)));
    statements.extend(plan.schemas());
    for model in plan.tables() {
        let ([blue, green], kind) = (plan.names(model), kind(model));
        statements.push(match plan.allows_data_loss {
            true => format!("CREATE OR REPLACE {kind} {blue} CLONE {green} COPY GRANTS;"),
            false => format!("CREATE {kind} IF NOT EXISTS {blue} CLONE {green} COPY GRANTS;"),
        });
    }
    let refills = plan.tables().filter(|_| !plan.allows_data_loss).flat_map(|it| refill(plan, it));
    statements.extend(transaction("BEGIN TRANSACTION;", refills.collect()));
    statements.extend(plan.views().flat_map(|(view, query)| define(plan, view, query)));
    statements
}

/// dbt's tables are transient by default, and a transient table has no permanent clone.
fn kind(model: &Model) -> &'static str {
    match (model.options.is_iceberg, model.options.is_permanent) {
        (true, _) => "ICEBERG TABLE",
        (_, true) => "TABLE",
        _ => "TRANSIENT TABLE",
    }
}

/// Green's columns are selected in blue's order.
fn refill(plan: &Plan, model: &Model) -> [String; 2] {
    let [blue, green] = plan.names(model);
    let statement = format!(
        "lineage_statement := (\n  SELECT {}\n    \
         || LISTAGG({QUOTED_COLUMN}, ', ') \
         WITHIN GROUP (ORDER BY ordinal_position)\n    || {}\n  {}\n);",
        plan.text(&format!("INSERT OVERWRITE INTO {blue} SELECT ")),
        plan.text(&format!(" FROM {green}")),
        plan.columns_of(&model.blue),
    );
    [statement, RUN.into()]
}

/// A view has only the comments that its statement gives, so blue's are read into it. A list of
/// columns must be whole and in order, which a trial of the query tells.
fn define(plan: &Plan, view: &Model, query: &str) -> [String; 4] {
    let ([blue, _], trial) = (plan.names(view), plan.trial(view));
    let secure = if view.options.is_secure { "SECURE " } else { "" };
    let literal = r"'''' || REPLACE(REPLACE(comment, '\\', '\\\\'), '''', '''''') || ''''";
    let statement = format!(
        "lineage_statement := (
  SELECT {}
    || LISTAGG({QUOTED_COLUMN} || COALESCE(' COMMENT ' || of_column, ''), ', ') WITHIN GROUP (ORDER BY ordinal_position)
    || ') COPY GRANTS COPY TAGS' || COALESCE(' COMMENT = ' || MAX(of_view), '')
    || {}
  FROM (SELECT column_name, ordinal_position {}) AS wanted
  LEFT JOIN (SELECT column_name, {literal} AS of_column {}) AS kept USING (column_name)
  CROSS JOIN (SELECT MAX({literal}) AS of_view FROM {}) AS whole
);",
        plan.text(&format!("CREATE OR REPLACE {secure}VIEW {blue} (")),
        plan.text(&format!(" AS\n{query}")),
        plan.columns_of(&trial),
        plan.columns_of(&view.blue),
        plan.table(&view.blue).rows_in("VIEWS"),
    );
    let trial = trial.quoted(SYNTAX.dialect);
    let create = format!("CREATE OR REPLACE TEMPORARY TABLE {trial} AS {}", without_rows(query));
    [create, statement, RUN.into(), format!("DROP TABLE {trial};")]
}

/// A view can only be replaced, which drops its policies.
fn policy_checks(plan: &Plan, view: &Model) -> Vec<String> {
    let [blue, green] = [&view.blue, &view.green].map(|it| plan.table(it));
    let require = |rows: String, what: &str| {
        blue.require(&[none_in(&rows)], &format!("would {what}. {LEAVE_VIEW_TO_DBT}"))
    };
    let [in_blue, in_green] =
        [blue, green].map(|it| require(policies(it, "VIEW"), "lose a policy"));
    let mut checks =
        vec![in_green, format!("IF ({}) THEN\n{in_blue}\nEND IF;", plan.exists(&view.blue))];
    checks.extend((!view.options.is_secure).then(|| {
        require(format!("{} AND is_secure = 'YES'", blue.rows_in("VIEWS")), "no longer be secure")
    }));
    checks
}
