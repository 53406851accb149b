//! The script for Redshift, which `psql` runs, since each database needs its own connection.

use lineage_core::Dialect::Redshift;

use super::plan::{Model, Plan};
use super::postgres::connect;
use super::{Stage, transaction};
use crate::ChangeError;
use crate::migrate::redshift::{grants, keys};

pub(super) fn stages(plan: &Plan) -> Result<Vec<Stage>, ChangeError> {
    let within = |database: &str, statements| {
        let mut statements = transaction("BEGIN;", statements);
        let connection = connect(database)?;
        statements.splice(..0, (!statements.is_empty()).then_some(connection));
        Ok::<_, ChangeError>(statements)
    };
    Ok(vec![
        Stage::restore(within(&plan.green, restore(plan))?),
        Stage::publish(within(&plan.blue, publish(plan))?),
    ])
}

/// A table that is new is not restored, nor one that has other columns now and that the next run
/// builds anew in any case.
fn restore(plan: &Plan) -> Vec<String> {
    let models = || plan.restored.iter().filter(|it| !it.was_undone());
    let mut statements = plan.column_checks(models().filter(|it| it.node.info.keeps_rows()));
    for model in models() {
        let [blue, green] = plan.names(model);
        let (question, steps) = match plan.allows_data_loss {
            // The next run makes green's views again.
            true => (
                format!("COUNT(*) > 0 AS restores {}", plan.columns_of(&model.blue)),
                [
                    vec![format!("DROP TABLE IF EXISTS {green} CASCADE;")],
                    create(model, &blue, &green),
                ]
                .concat(),
            ),
            false => (
                format!(
                    "COUNT(*) = 0 AS restores FROM (\n  {}\n) AS changed",
                    plan.differences(&[model])
                ),
                refill(&blue, &green),
            ),
        };
        statements.extend([format!("SELECT {question} \\gset"), "\\if :restores".into()]);
        statements.extend(steps);
        statements.push("\\endif".into());
    }
    statements
}

fn publish(plan: &Plan) -> Vec<String> {
    let mut statements = [plan.column_checks(plan.tables()), plan.schemas()].concat();
    // Without CASCADE, a view that is not made again stops the script, and is not lost.
    for model in plan.published.iter().rev().filter(|_| plan.allows_data_loss) {
        let kind = if model.is_table { "TABLE" } else { "VIEW" };
        statements.push(format!("DROP {kind} IF EXISTS {};", model.blue.quoted(Redshift)));
    }
    for model in plan.tables() {
        let [blue, green] = plan.names(model);
        if plan.allows_data_loss {
            statements.extend(create(model, &green, &blue));
            continue;
        }
        statements.extend([
            format!("SELECT COUNT(*) = 0 AS is_new {} \\gset", plan.columns_of(&model.blue)),
            "\\if :is_new".into(),
        ]);
        statements.extend(create(model, &green, &blue));
        statements.push("\\else".into());
        statements.extend(refill(&green, &blue));
        statements.push("\\endif".into());
    }
    for (view, query) in plan.views() {
        let [blue, _] = plan.names(view);
        let binding = if view.options.is_late_binding { " WITH NO SCHEMA BINDING" } else { "" };
        statements.push(format!("CREATE OR REPLACE VIEW {blue} AS (\n{query}){binding};"));
        statements.extend(grants(&blue, view.options));
    }
    statements
}

/// `TRUNCATE` would commit the transaction.
fn refill(from: &str, to: &str) -> Vec<String> {
    vec![format!("DELETE FROM {to};"), format!("INSERT INTO {to} SELECT * FROM {from};")]
}

fn create(model: &Model, from: &str, to: &str) -> Vec<String> {
    let table = format!("CREATE TABLE {to}{} AS SELECT * FROM {from};", keys(model.options));
    [vec![table], grants(to, model.options)].concat()
}
