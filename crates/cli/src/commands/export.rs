use lineage_core::ExportedProject;
use lineage_query::Format::{self, Html, Json, Text};
use lineage_report::export;

use crate::Outcome;
use crate::settings::Settings;

const FORMATS: &[Format] = &[Text, Json, Html];

pub fn run(settings: &Settings) -> anyhow::Result<Outcome> {
    let format = settings.output.format()?.among(FORMATS, "`export`")?;
    let opened = super::snapshot::open(settings)?;
    match format {
        Html => {
            let page = lineage_server::static_site(&opened)?;
            settings
                .output
                .within_folder("index.html")?
                .write(|out| Ok(out.write_all(page.as_bytes())?))
        }
        Json => settings.output.write(|out| {
            let projects = opened.snapshot.whole_projects()?.into_iter().map(ExportedProject::from);
            Ok(export::json(out, opened.lineage(), &Vec::from_iter(projects))?)
        }),
        _ => settings.output.write(|out| Ok(export::text(out, opened.lineage())?)),
    }?;
    Ok(Outcome::Done)
}
