use anyhow::bail;
use lineage_change::rollback::{Mode, Request, rollback, script};
use lineage_query::Session;
use lineage_report::Format;
use lineage_report::rollback::RollbackReport;

use crate::outcome::Outcome;
use crate::settings::Settings;
use crate::{arguments, terminal};

pub fn run(arguments: arguments::Rollback, settings: &Settings) -> anyhow::Result<Outcome> {
    let arguments::Rollback { results, earlier, manifest, mode, blue, green, .. } = arguments;
    if settings.output.format_for::<RollbackReport>()? == Format::Sql && blue.is_none() {
        bail!("to write SQL, name the two databases with --blue and --green");
    }
    if mode == Mode::Direct && blue.is_some() {
        bail!("a direct run has no old database to restore from; leave out --blue and --green");
    }
    let dialect = arguments.dialect.dialect.or(settings.dialect);
    let mut run = lineage_dbt::read_run(&results, manifest.as_deref(), dialect)?;
    let beside = if results.is_dir() {
        results.join("manifest.json")
    } else {
        results.with_file_name("manifest.json")
    };
    let manifest = manifest.unwrap_or(beside);
    for path in earlier.iter().rev() {
        run.add_earlier(lineage_dbt::read_run(path, Some(&manifest), dialect)?);
    }
    let stored = super::snapshot::if_any(settings)?;

    let rollback = rollback(&run, mode, stored.as_ref().map(Session::graph));
    rollback.warnings.iter().for_each(|it| terminal::warning(it));
    let (green, allows_data_loss) = (green.as_deref(), arguments.allow_data_loss);
    let request = blue.as_deref().map(|blue| Request { blue, green, allows_data_loss });
    let script = request.map(|it| script(&run, &rollback, &it)).transpose()?;
    let withheld = script.as_ref().and_then(|it| it.withheld);
    withheld.into_iter().for_each(terminal::warning);
    let report = RollbackReport { rollback: &rollback, script: script.as_ref() };
    Outcome::of(withheld.is_some(), settings.output.send(&report))
}
