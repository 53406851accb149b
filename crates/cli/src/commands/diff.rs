use anyhow::bail;
use lineage_change::Side;
use lineage_change::diff::{Request, diff};
use lineage_report::diff::Report;

use super::sides;
use crate::output::Format;
use crate::settings::Settings;
use crate::{Outcome, arguments};

pub fn run(arguments: arguments::Diff, settings: &Settings) -> anyhow::Result<Outcome> {
    let arguments::Diff { before, after, fail_on, forward_only, dialect, reads } = arguments;
    let format = settings.output.format()?;
    if !matches!(format, Format::Text | Format::Json | Format::Markdown | Format::Html) {
        bail!("`diff` has no {format} format; use text, json, markdown or html");
    }
    let input = |name| sides::input(name, dialect.dialect, settings);
    let (before, after) = rayon::join(|| input(&before), || input(&after));
    let both = Side::pair(before?, after?)?;
    sides::with_store(reads, settings, |stored, lineage| {
        let diff = diff(&both, &Request { forward_only: forward_only.as_deref(), stored })?;
        let report = Report { diff: &diff, stored: lineage };
        let written = settings.output.write(|out| {
            Ok(match format {
                Format::Json => report.json(out),
                Format::Markdown => report.markdown(out),
                Format::Html => report.html(out),
                _ => report.text(out),
            }?)
        });
        Outcome::of(diff.fails_on(&fail_on), written)
    })
}
