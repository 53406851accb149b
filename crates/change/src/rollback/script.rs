//! The SQL that leaves production with the new data of what is deployed, and the old of the rest.
//!
//! Blue is production, and green is the copy of it in which the run built. Databases are never
//! swapped, since that would put green's copy in the place of everything that the run did not
//! build. Blue's tables are refilled where they stand, so they keep their keys, grants and layout.
//! Blue is changed last, after all that can be checked or tried, and each table in one step.

use lineage_dbt::Run;

use super::decision::Rollback;
use super::plan::{Plan, Request};
use super::stage::Stage;
use crate::ChangeError;
use crate::ddl::engine_of;

#[derive(Debug)]
pub struct Script {
    /// Commands that make the engine's client stop at the first error.
    pub opening: Option<&'static str>,
    pub stages: Vec<Stage>,
    /// Why nothing is published, and the remedy.
    pub withheld: Option<&'static str>,
    /// What the SQL leaves to be done. Whole sentences.
    pub notes: Vec<String>,
}

pub fn script(run: &Run, rollback: &Rollback, request: &Request) -> Result<Script, ChangeError> {
    let engine = engine_of(run.project.dialect);
    let rules = engine.rollback.as_ref().ok_or(ChangeError::NoRollback(engine.title))?;
    let plan = Plan::new(engine.syntax, rules, run, rollback, request)?;
    let mut stages = (rules.stages)(&plan)?;
    stages.retain(|it| !it.statements.is_empty());
    let opening = plan.rules.opening.filter(|_| !stages.is_empty());
    Ok(Script { opening, stages, withheld: plan.withheld, notes: plan.notes })
}
