#![cfg(test)]

mod cases;
mod ddl;
mod holds;
mod limits;
mod problems;
mod reads;
mod rules;

use lineage_core::{Dialect, QuerySummary};
use lineage_sql::{DdlCatalog, Goal, Problem, resolve, summarize};

fn lineage_of(sql: &str, ddl: &str, dialect: Dialect) -> (QuerySummary, Vec<Problem>) {
    let (catalog, unreadable) = DdlCatalog::new(ddl, dialect);
    assert_eq!(unreadable, []);
    let answer = resolve(sql, dialect, &catalog, Goal::Last);
    (summarize(&answer, &catalog), answer.problems)
}
