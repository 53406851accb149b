use anyhow::bail;
use lineage_change::rename::{Request, rename};
use lineage_query::questions::path_of;
use lineage_report::Report;
use lineage_report::rename::RenameReport;

use super::patch;
use crate::arguments;
use crate::outcome::Outcome;
use crate::settings::Settings;

pub fn run(arguments: arguments::Rename, mut settings: Settings) -> anyhow::Result<Outcome> {
    let arguments::Rename { subject, to, propagate, write, files, reads } = arguments;
    settings.look_in(files.project_dirs)?;
    let (output, format) = (&settings.output, settings.output.format()?);
    if !RenameReport::formats().contains(&format) {
        bail!("`rename` has no {format} format; use text, which is a unified diff, or json");
    }
    let mut session = super::snapshot::open_for_verdict(&settings, write)?;
    let mut rename = rename(
        &session.workspace,
        &Request {
            selection: &subject.into(),
            to: &to,
            propagates: propagate,
            logs: &session.logs()?,
            query: &session.log_query(reads),
            checkout: &session.options.checkout,
        },
    )?;
    rename.notes.splice(0..0, session.notes_on_inputs()?);
    let base = patch::apply(&rename.files, write, &mut session, output)?;
    let path_of = &|location: &_| path_of(&session, location);
    let report =
        RenameReport { lineage: session.lineage(), rename: &rename, path_of, is_written: write };
    let next_step = match write && !rename.manual.is_empty() && !rename.files.is_empty() {
        true => {
            " The project may not build until you have made the manual changes. Then build it, \
            and run `lineage ingest`."
                .into()
        }
        false => patch::next_step(&rename.files, write, &base),
    };
    patch::send(&report, &rename.notes, report.summary() + &next_step, output)
}
