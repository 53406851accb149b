use crate::Outcome;
use crate::settings::Settings;

pub fn run(settings: &Settings) -> anyhow::Result<Outcome> {
    lineage_mcp::serve(super::snapshot::open(settings)?)?;
    Ok(Outcome::Done)
}
