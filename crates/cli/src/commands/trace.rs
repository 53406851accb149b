use anyhow::bail;
use lineage_graph::{Graph, TraceRequest};
use lineage_report::{ReportError, trace};

use crate::output::Format;
use crate::settings::Settings;
use crate::{Outcome, arguments, terminal};

pub fn run(arguments: arguments::Trace, settings: &Settings) -> anyhow::Result<Outcome> {
    let arguments::Trace { selection: arguments::Selection { select, exclude }, columns, follow } =
        arguments;
    if select.is_empty() {
        bail!("say which models to trace with -m, as in `-m accounts+`; `-m '*'` means all");
    }
    let format = match settings.output.format()? {
        Format::Text => trace::Format::Text,
        Format::Json => trace::Format::Json,
        Format::Csv => trace::Format::Csv,
        Format::Mermaid => trace::Format::Mermaid,
        Format::Dot => trace::Format::Dot,
        Format::Svg => trace::Format::Svg,
        Format::Png => trace::Format::Png,
        Format::Html => trace::Format::Html,
        Format::Github => bail!("a trace has no github format; that is for `lineage broken`"),
        Format::Sql => bail!("a trace has no sql format; that is for `migrate` and `rollback`"),
        Format::Diff => bail!("a trace has no diff format; that is for `lineage rename`"),
        Format::Markdown => bail!(
            "a trace has no markdown format; use mermaid for a diagram that Markdown can show"
        ),
    };
    let (_, lineage) = super::snapshot::open(settings)?;
    let request = TraceRequest { select, exclude, columns, follow: follow.unwrap_or_default() };
    let trace = Graph::new(&lineage).trace(&request)?;
    if !format.shows_notes() {
        trace.notes.iter().for_each(|note| terminal::note(note));
    }
    settings.output.write(|out| match trace::write(out, &lineage, &trace, format) {
        Err(ReportError::Io(cause)) => Err(cause.into()),
        other => Ok(other?),
    })?;
    Ok(Outcome::Done)
}
