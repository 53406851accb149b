//! Trino, whose client stops at the first error in a file.
//!
//! Iceberg and Delta Lake commit each statement by itself. So a table in blue is refilled by one
//! `MERGE`, and never by a `DELETE` and an `INSERT`, which could leave it empty.

use lineage_core::Dialect;

use super::engine::{Engine, StarRenaming, Strictness};
use super::table_sql::{Syntax, create_schema_if_missing, doubling_quotes};
use crate::ChangeError;
use crate::rollback::plan::{Model, Plan, RollbackRules};
use crate::rollback::relocation::RelocationRules;
use crate::rollback::stage::Stage;

pub(super) const ENGINE: Engine = Engine {
    syntax: &SYNTAX,
    migration: None,
    rollback: Some(RollbackRules {
        opening: None,
        folds_databases: false,
        relocation: RelocationRules { copies_sources: false, quotes_hold_dots: false },
        copies_views: false,
        all_columns: None,
        compared: "data_type",
        inserts_by_position: true,
        needs_widths: Some(UNCOUNTED),
        stages,
    }),
    has_partitions: true,
    title: "Trino",
    types: "array bigint binary boolean char date decimal double float geometry hyperloglog int \
        integer interval ipaddress json map number p4hyperloglog qdigest real row setdigest \
        smallint string struct tdigest time timestamp tinyint uuid varbinary varchar variant",
    strictness: Strictness::Literals,
    longest_name: None,
    has_string_labels: false,
    star_renaming: StarRenaming::Impossible,
};

const SYNTAX: Syntax = Syntax {
    dialect: Dialect::Trino,
    escape: doubling_quotes,
    create_schema: create_schema_if_missing,
    assert: |condition, message| format!("SELECT fail({message}) WHERE NOT (\n  {condition}\n);"),
    raise: Some("fail"),
    information_schema: "information_schema",
    describes_each_schema: false,
    lists_in_lower_case: true,
};

const UNCOUNTED: &str = "Publishing is withheld: Trino refills a table safely only if \
    the number of its columns is known. List every column in the model's YAML, or add \
    --allow-data-loss to replace each table.";

fn stages(plan: &Plan) -> Result<Vec<Stage>, ChangeError> {
    Ok(vec![Stage::restore(restore(plan)), Stage::publish(publish(plan))])
}

fn restore(plan: &Plan) -> Vec<String> {
    // Trino cannot skip a table that is missing, and a new model that errored has none. The next
    // run builds such a model anew, unless it keeps its rows.
    let models = || plan.restored.iter().filter(|it| !it.has_errored || it.node.info.keeps_rows());
    let mut statements = plan.column_checks(models());
    for [blue, green] in models().map(|it| plan.names(it)) {
        // If blue lacks the table, this fails before green's is emptied.
        statements.push(format!("SELECT * FROM {blue} LIMIT 0;"));
        // Blue keeps these rows, so running the script again mends a failure between the two.
        statements.extend(match plan.allows_data_loss {
            true => vec![format!("CREATE OR REPLACE TABLE {green} AS SELECT * FROM {blue};")],
            false => vec![
                format!("DELETE FROM {green};"),
                format!("INSERT INTO {green} SELECT * FROM {blue};"),
            ],
        });
    }
    statements
}

fn publish(plan: &Plan) -> Vec<String> {
    let refilled = || plan.tables().filter(|_| !plan.allows_data_loss);
    let mut statements = [plan.column_checks(plan.tables()), plan.view_checks()].concat();
    statements.extend(refilled().map(|it| {
        plan.table(&it.green).require(
            &[format!("(SELECT COUNT(*) {}) = {}", plan.columns_of(&it.green), plan.width(it))],
            "has different columns than the project shows. List its exact columns in the model's \
             YAML.",
        )
    }));
    statements.extend(plan.comment_checks(|view| {
        let (own, catalog) =
            (plan.table(view).filter("schema_name", "table_name"), SYNTAX.listed(&plan.blue));
        format!("FROM system.metadata.table_comments {own} AND catalog_name = {catalog}")
    }));
    statements.extend(plan.schemas());
    // `LIKE` copies no properties from another catalog. Trino has no `IF`, so the new tables must
    // exist before the refills can be tried.
    let verb = if plan.allows_data_loss { "OR REPLACE TABLE" } else { "TABLE IF NOT EXISTS" };
    let names = plan.tables().map(|it| plan.names(it));
    statements.extend(
        names.map(|[blue, green]| format!("CREATE {verb} {blue} AS SELECT * FROM {green};")),
    );
    statements.extend(refilled().flat_map(|it| rehearse(plan, it)));
    statements.extend(refilled().map(|it| refill(plan, it)));
    for (view, query) in plan.views() {
        let [blue, _] = plan.names(view);
        let security = if view.options.runs_as_invoker { " SECURITY INVOKER" } else { "" };
        statements.push(format!("CREATE OR REPLACE VIEW {blue}{security} AS\n{query};"));
        statements.extend(plan.view_comments(view));
    }
    statements
}

/// Planning a refill proves that the connector and the role allow it, and a table like blue's that
/// green's rows meet its NOT NULLs.
fn rehearse(plan: &Plan, model: &Model) -> [String; 5] {
    let ([blue, green], trial) = (plan.names(model), plan.trial(model).quoted(plan.syntax.dialect));
    [
        format!("EXPLAIN (TYPE IO) {}", refill(plan, model)),
        format!("DROP TABLE IF EXISTS {trial};"),
        format!("CREATE TABLE {trial} (LIKE {blue});"),
        format!("INSERT INTO {trial} SELECT * FROM {green};"),
        format!("DROP TABLE {trial};"),
    ]
}

/// Trino has no `NOT MATCHED BY SOURCE`, so each old row is matched by its file. Columns go by
/// position, and a wrong count of them is an error.
fn refill(plan: &Plan, model: &Model) -> String {
    let ([blue, green], width) = (plan.names(model), plan.width(model));
    let listed = |prefix| Vec::from_iter((1..=width).map(|at| format!("{prefix}{at}"))).join(", ");
    format!(
        r#"MERGE INTO {blue} AS old USING (
  SELECT CAST(NULL AS varchar), * FROM {green}
  UNION ALL SELECT DISTINCT "$path"{} FROM {blue}
) AS new (file, {}) ON old."$path" = new.file
WHEN MATCHED THEN DELETE
WHEN NOT MATCHED AND new.file IS NULL THEN INSERT VALUES ({});"#,
        ", NULL".repeat(width),
        listed("c"),
        listed("new.c"),
    )
}
