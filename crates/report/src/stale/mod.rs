//! The stale report, in every format.

mod chart;
mod data;
mod document;
mod report;
mod sentences;
mod slack;
mod text;
mod totals;
mod why;

use serde::Serialize;

use crate::{Format, Report, Writer, json};
pub use report::StaleReport;
pub use slack::slack_message;
pub use why::WhyReport;
pub(crate) use why::{keeper, state_and_reason};

impl Report for StaleReport<'_> {
    const NAME: &'static str = "`stale`";
    const SCHEMAS: &'static [json::Describe] =
        &[json::describe::<data::WireStale>, json::describe::<why::WireWhy>];

    fn writers() -> Vec<(Format, Writer<Self>)> {
        vec![
            (Format::Text, text::write),
            (Format::Json, Self::write_json),
            (Format::Csv, data::csv),
            (Format::Markdown, document::markdown),
            (Format::Html, document::html),
        ]
    }

    fn json(&self) -> impl Serialize {
        data::WireStale::new(self)
    }

    fn side_notes(&self) -> Vec<String> {
        data::blockers_and_notes(self)
    }
}
