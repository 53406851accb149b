use lineage_report::export;

use crate::Outcome;
use crate::settings::Settings;

pub fn run(settings: &Settings) -> anyhow::Result<Outcome> {
    let render = if settings.output.wants_json("export")? { export::json } else { export::text };
    let (_, lineage) = super::snapshot::open(settings)?;
    settings.output.write(|out| Ok(render(out, &lineage)?))?;
    Ok(Outcome::Done)
}
