use lineage_core::ExportedProject;
use lineage_report::export;

use crate::Outcome;
use crate::settings::Settings;

pub fn run(settings: &Settings) -> anyhow::Result<Outcome> {
    let wants_json = settings.output.wants_json("export")?;
    let (snapshot, lineage) = super::snapshot::open(settings)?;
    settings.output.write(|out| {
        if !wants_json {
            return Ok(export::text(out, &lineage)?);
        }
        let projects = snapshot.whole_projects()?.into_iter().map(ExportedProject::from);
        Ok(export::json(out, &lineage, &Vec::from_iter(projects))?)
    })?;
    Ok(Outcome::Done)
}
