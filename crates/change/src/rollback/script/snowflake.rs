//! The script for Snowflake. It is one block, because SnowSQL goes on after a failed statement.

use lineage_core::Dialect::Snowflake;

use super::plan::{Model, Plan};
use super::{Stage, transaction};

pub(super) fn stages(plan: &Plan) -> Vec<Stage> {
    let restore = plan.restored.iter().map(|model| {
        let [blue, green] = plan.names(model);
        format!(
            "IF ({}) THEN\nCREATE OR REPLACE {} {green} CLONE {blue} COPY GRANTS;\nEND IF;",
            plan.exists(&model.blue),
            kind(model)
        )
    });
    let stages = [Stage::restore(restore.collect()), Stage::publish(publish(plan))];
    Stage::block(stages, |body| {
        let block = format!(
            "\nDECLARE\nlineage_refill VARCHAR;\nBEGIN\n{body}\n\
             EXCEPTION WHEN OTHER THEN\nROLLBACK;\nRAISE;\nEND;\n"
        );
        // A view's SQL may have `$$`, which would end the block early.
        let quoted = if block.contains("$$") { plan.text(&block) } else { format!("$${block}$$") };
        format!("EXECUTE IMMEDIATE {quoted};")
    })
}

fn publish(plan: &Plan) -> Vec<String> {
    let mut statements = plan.column_checks(plan.tables());
    let checked = plan.views().filter(|_| !plan.allows_data_loss);
    statements.extend(checked.flat_map(|(view, _)| view_checks(plan, view)));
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
    for (view, query) in plan.views() {
        let [blue, _] = plan.names(view);
        let secure = if view.options.is_secure { "SECURE " } else { "" };
        statements.push(format!("CREATE OR REPLACE {secure}VIEW {blue} COPY GRANTS AS\n{query};"));
    }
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
        "lineage_refill := (\n  SELECT {}\n    \
         || LISTAGG('\"' || REPLACE(column_name, '\"', '\"\"') || '\"', ', ') \
         WITHIN GROUP (ORDER BY ordinal_position)\n    || {}\n  {}\n);",
        plan.text(&format!("INSERT OVERWRITE INTO {blue} SELECT ")),
        plan.text(&format!(" FROM {green}")),
        plan.columns_of(&model.blue),
    );
    [statement, "EXECUTE IMMEDIATE :lineage_refill;".into()]
}

/// A view can only be replaced, which drops whatever protects it beyond its grants.
fn view_checks(plan: &Plan, view: &Model) -> Vec<String> {
    let stop = |what: &str, column: &str| {
        let problem = format!("The view {} would lose {what}", view.blue);
        let remedy = ". Run dbt on it in blue and remove its lines here, or add --allow-data-loss.";
        format!("SELECT {}", plan.failure(&problem, column, remedy))
    };
    let policies = |database: &str, name: &str| {
        format!(
            "{} FROM TABLE({}.information_schema.policy_references(ref_entity_name => {}, \
             ref_entity_domain => 'VIEW'));",
            stop("the policy ", "policy_name"),
            Snowflake.quote(database),
            plan.text(name),
        )
    };
    let [blue, green] = plan.names(view);
    let mut checks = vec![
        policies(&plan.green, &green),
        format!("IF ({}) THEN\n{}\nEND IF;", plan.exists(&view.blue), policies(&plan.blue, &blue)),
    ];
    checks.extend((!view.options.is_secure).then(|| {
        format!(
            "{} FROM {}.information_schema.views WHERE table_schema = {} AND table_name = {} \
             AND is_secure = 'YES';",
            stop("is_secure = ", "is_secure"),
            Snowflake.quote(&plan.blue),
            plan.text(view.blue.qualifiers().last().map_or("", String::as_str)),
            plan.text(view.blue.table()),
        )
    }));
    checks
}
