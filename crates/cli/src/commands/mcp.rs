use crate::Outcome;
use crate::settings::Settings;

pub fn run(settings: Settings) -> anyhow::Result<Outcome> {
    lineage_mcp::serve(Box::new(move || {
        super::snapshot::open(&settings).map_err(|it| format!("{it:#}"))
    }))?;
    Ok(Outcome::Done)
}
