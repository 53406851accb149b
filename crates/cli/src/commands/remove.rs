use anyhow::bail;
use lineage_analysis::LogQuery;
use lineage_analysis::stale::{Inputs, stale, why};
use lineage_analysis::usage::Selection;
use lineage_change::remove::{Request, named, remove};
use lineage_edit::Location;
use lineage_query::Session;
use lineage_query::questions::path_of;
use lineage_report::remove::RemovalReport;
use lineage_report::stale::WhyReport;
use lineage_report::{Format, Report};

use super::patch;
use crate::arguments;
use crate::outcome::Outcome;
use crate::settings::Settings;

pub fn run(arguments: arguments::Remove, mut settings: Settings) -> anyhow::Result<Outcome> {
    let arguments::Remove {
        subject,
        stale: is_sweep,
        owner,
        keep,
        write,
        allow_data_loss,
        files,
        reads,
    } = arguments;
    settings.look_in(files.project_dirs)?;
    RemovalReport::writer(settings.output.format()?)?;
    let mut session = super::snapshot::open_for_verdict(&settings, write)?;
    let (query, selection) = (session.log_query(reads), subject.into());
    if !is_sweep {
        require_unused(&session, &query, &keep, &selection)?;
    }
    let found = session.with_evidence(&query, &keep, &Selection::default(), |it| {
        stale(&Inputs { edits_queries: !is_sweep, ..*it })
    })??;
    let request = Request {
        stale: &found,
        selection: &selection,
        is_sweep,
        owner: owner.as_deref(),
        allows_data_loss: allow_data_loss,
        checkout: &session.options.checkout,
    };
    let mut removal = remove(&session.workspace, &request)?;
    let unknown = found.findings().filter(|it| is_sweep && it.doubt.is_some()).count();
    removal.notes.extend((unknown > 0).then(|| {
        format!(
            "It leaves out {}; `lineage stale` says why.",
            lineage_report::counted(unknown, "unknown finding")
        )
    }));
    removal.notes.splice(0..0, session.notes_on_inputs()?);
    drop(found);
    let base = patch::apply(&removal.files, write, &mut session, &settings.output)?;
    // A file that has been deleted can no longer be looked for.
    let paths = removal
        .files
        .iter()
        .filter_map(|it| Some((&it.edits.first()?.location, it.path.strip_prefix(&base).ok()?)));
    let paths =
        std::collections::BTreeMap::from_iter(paths.map(|(at, path)| {
            ((&*at.project, &*at.file), path.to_string_lossy().replace('\\', "/"))
        }));
    let path_of = &|at: &Location| {
        paths.get(&(&*at.project, &*at.file)).cloned().unwrap_or_else(|| path_of(&session, at))
    };
    let report =
        RemovalReport { lineage: session.lineage(), removal: &removal, path_of, is_written: write };
    patch::send(
        &report,
        &removal.notes,
        report.summary() + &patch::next_step(&removal.files, write, &base),
        &settings.output,
    )
}

fn require_unused(
    session: &Session,
    query: &LogQuery,
    keep: &[String],
    selection: &Selection,
) -> anyhow::Result<()> {
    let places = named(session.workspace.graph(), selection)?;
    let (window, mut all) = session.with_evidence(query, keep, selection, |it| {
        why(&Inputs { edits_queries: true, ..*it })
    })??;
    all.retain(|it| {
        places.contains(&it.place) && it.finding.as_ref().is_none_or(|it| it.doubt.is_some())
    });
    if all.is_empty() {
        return Ok(());
    }
    let (report, mut text) = (
        WhyReport {
            lineage: session.lineage(),
            window: Some(window),
            explanations: &all,
            notes: &[],
        },
        Vec::new(),
    );
    WhyReport::writer(Format::Text)?(&report, &mut text)?;
    bail!(
        "nothing was removed, because `remove` deletes only what is unused.\n\n{}",
        anstream::adapter::strip_str(String::from_utf8_lossy(&text).trim_end())
    )
}
