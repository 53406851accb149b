use anyhow::bail;
use lineage_change::migrate::{Migration, Request, Strategy, migrate};
use lineage_change::{Extent, ProjectVersion};
use lineage_query::questions::with_stored;
use lineage_report::Format;
use lineage_report::migrate::verdict;

use super::versions;
use crate::outcome::Outcome;
use crate::settings::Settings;
use crate::{arguments, terminal};

pub fn run(arguments: arguments::Migrate, settings: &Settings) -> anyhow::Result<Outcome> {
    let (format, strategy) = (settings.output.format_for::<Migration>()?, arguments.strategy);
    // The text is a script too, in which every byte counts.
    let output =
        settings.output.in_format(if format == Format::Text { Format::Sql } else { format });
    if arguments.append_only && strategy == Strategy::Replace {
        bail!("--append-only never rebuilds a table, which --strategy replace does; choose one");
    }
    let input = |name| versions::input(name, arguments.dialect.dialect, settings);
    let (before, after) = match &arguments.after {
        Some(after) => {
            let [before, after] = ProjectVersion::pair(
                input(&arguments.first)?,
                input(after)?,
                Extent::Whole,
                &settings.store.last_resolved(),
            )?;
            (Some(before), after)
        }
        None => (None, ProjectVersion::alone(input(&arguments.first)?)?),
    };
    with_stored(super::snapshot::if_any(settings)?.as_ref(), arguments.reads, |stored| {
        let request = Request {
            policy: arguments.policy,
            strategy,
            is_append_only: arguments.append_only,
            preview: arguments.preview.as_deref(),
            allows_data_loss: arguments.allow_data_loss,
            select: &arguments.selection.select,
            exclude: &arguments.selection.exclude,
            stored,
        };
        let migration = migrate(before.as_ref(), &after, &request)?;
        let fails = migration.fails(strategy);
        if fails || (strategy == Strategy::Never && !migration.steps.is_empty()) {
            terminal::warning(&verdict(&migration));
        }
        Outcome::of(fails, output.send(&migration))
    })?
}
