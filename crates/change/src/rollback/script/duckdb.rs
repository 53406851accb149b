//! The script for DuckDB, with both databases attached.

use super::plan::{Model, Plan};
use super::{Stage, transaction};

pub(super) fn stages(plan: &Plan) -> Vec<Stage> {
    vec![
        Stage::restore(transaction("BEGIN;", restore(plan))),
        Stage::publish(transaction("BEGIN;", publish(plan))),
    ]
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
    let mut statements = [plan.column_checks(plan.tables()), plan.schemas()].concat();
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
    }
    statements
}
