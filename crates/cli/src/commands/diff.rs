use lineage_change::{Extent, ProjectVersion};
use lineage_report::diff::DiffReport;

use super::{ask, snapshot, versions};
use crate::arguments;
use crate::outcome::Outcome;
use crate::settings::Settings;

pub fn run(arguments: arguments::Diff, mut settings: Settings) -> anyhow::Result<Outcome> {
    let arguments::Diff { before, after, dialect, render, options } = arguments;
    settings.render_with(render);
    let settings = &settings;
    settings.output.format_for::<DiffReport>()?;
    let input = |name| versions::input(name, dialect.dialect, settings);
    // A manifest takes more room while it is read, and a stored version can then have that room.
    let (after, before) = (input(&after), input(&before));
    let both =
        ProjectVersion::pair(before?, after?, Extent::Changes, &settings.store.last_resolved())?;
    versions::warn_of_edited_models(both[1].workspace.projects());
    let stored = snapshot::if_any(settings)?;
    let outcome =
        ask::reply(settings, None, |reply| options.compare(&both, stored.as_ref(), reply));
    // The process is about to end, which frees them faster.
    std::mem::forget((both, stored));
    outcome
}
