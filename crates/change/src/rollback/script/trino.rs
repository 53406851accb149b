//! The script for Trino, whose client stops at the first error in a file.

use super::Stage;
use super::plan::Plan;

pub(super) fn stages(plan: &Plan) -> Vec<Stage> {
    vec![Stage::restore(restore(plan)), Stage::publish(publish(plan))]
}

fn restore(plan: &Plan) -> Vec<String> {
    // Trino cannot skip a table that is missing, and a new model that errored has none. The next
    // run builds such a model anew, unless it keeps its rows.
    let models = || plan.restored.iter().filter(|it| !it.has_errored || it.node.info.keeps_rows());
    let mut statements = plan.column_checks(models());
    for [blue, green] in models().map(|it| plan.names(it)) {
        // If blue lacks the table, this fails before green's is emptied.
        statements.push(format!("SELECT * FROM {blue} LIMIT 0;"));
        statements.extend(copy(plan, &blue, &green));
    }
    statements
}

fn publish(plan: &Plan) -> Vec<String> {
    let mut statements = [plan.column_checks(plan.tables()), plan.schemas()].concat();
    let names = || plan.tables().map(|it| plan.names(it));
    statements.extend(names().filter(|_| !plan.allows_data_loss).map(|[blue, green]| {
        format!("CREATE TABLE IF NOT EXISTS {blue} (LIKE {green} INCLUDING PROPERTIES);")
    }));
    statements.extend(names().flat_map(|[blue, green]| copy(plan, &green, &blue)));
    for (view, query) in plan.views() {
        let [blue, _] = plan.names(view);
        let security = if view.options.runs_as_invoker { " SECURITY INVOKER" } else { "" };
        statements.push(format!("CREATE OR REPLACE VIEW {blue}{security} AS\n{query};"));
    }
    statements
}

fn copy(plan: &Plan, from: &str, to: &str) -> Vec<String> {
    match plan.allows_data_loss {
        true => vec![format!("CREATE OR REPLACE TABLE {to} AS SELECT * FROM {from};")],
        false => {
            vec![format!("DELETE FROM {to};"), format!("INSERT INTO {to} SELECT * FROM {from};")]
        }
    }
}
