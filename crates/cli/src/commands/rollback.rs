use anyhow::bail;
use lineage_change::rollback::{Databases, Mode, rollback, script};
use lineage_query::Opened;
use lineage_report::rollback::Report;

use crate::output::Format;
use crate::settings::Settings;
use crate::{Outcome, arguments, terminal};

pub fn run(arguments: arguments::Rollback, settings: &Settings) -> anyhow::Result<Outcome> {
    let arguments::Rollback { results, manifest, mode, blue, green, dialect } = arguments;
    let (mode, format) = (Mode::from(mode), settings.output.format()?);
    let write = match format {
        Format::Text => Report::text,
        Format::Json => Report::json,
        Format::Sql if blue.is_none() => {
            bail!("the SQL needs the databases; name them with --blue and --green")
        }
        Format::Sql => Report::sql,
        other => bail!("`rollback` has no {other} format; use text, json or sql"),
    };
    if mode == Mode::Direct && blue.is_some() {
        bail!("a direct run has no old database to restore from; leave out --blue and --green");
    }
    let run =
        lineage_dbt::read_run(&results, manifest.as_deref(), dialect.dialect.or(settings.dialect))?;
    let stored = super::snapshot::if_any(settings)?;

    let rollback = rollback(&run, mode, stored.as_ref().map(Opened::graph));
    rollback.warnings.iter().for_each(|it| terminal::warning(it));
    let databases = blue.as_deref().map(|blue| Databases { blue, green: green.as_deref() });
    let script = databases.map(|it| script(&run.project, &rollback, &it)).transpose()?;
    let report = Report { rollback: &rollback, script: script.as_ref() };
    settings.output.write(|out| Ok(write(&report, out)?))?;
    Ok(Outcome::Done)
}
