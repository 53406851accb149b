//! The script for Databricks with Unity Catalog.
//!
//! Clones are deep: a shallow one cannot replace an ordinary table, be cloned again, or outlive
//! the files of its source.

use super::Stage;
use super::plan::Plan;

pub(super) fn stages(plan: &Plan) -> Vec<Stage> {
    let restore = plan.restored.iter().map(|model| {
        let ([blue, green], is_old) = (plan.names(model), plan.exists(&model.blue));
        format!("IF {is_old} THEN\nCREATE OR REPLACE TABLE {green} DEEP CLONE {blue};\nEND IF;")
    });
    let stages = [Stage::restore(restore.collect()), Stage::publish(publish(plan))];
    Stage::block(stages, |body| format!("BEGIN\n{body}\nEND;"))
}

fn publish(plan: &Plan) -> Vec<String> {
    let mut statements = [plan.column_checks(plan.tables()), plan.schemas()].concat();
    for model in plan.tables() {
        let [blue, green] = plan.names(model);
        statements.push(match plan.allows_data_loss {
            true => format!("CREATE OR REPLACE TABLE {blue} DEEP CLONE {green};"),
            false => format!(
                "IF {} THEN\nINSERT OVERWRITE {blue} BY NAME SELECT * FROM {green};\nELSE\n\
                 CREATE TABLE {blue} DEEP CLONE {green};\nEND IF;",
                plan.exists(&model.blue)
            ),
        });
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
