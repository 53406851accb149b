//! What differs between two versions of a project, in every format.

mod changes;
mod data;
mod report;

use serde::Serialize;

use crate::{Format, Report, Writer, json};
pub use report::DiffReport;

impl Report for DiffReport<'_> {
    const NAME: &'static str = "`diff`";
    const SCHEMAS: &'static [json::Describe] = &[json::describe::<data::WireDiff>];

    fn writers() -> Vec<(Format, Writer<Self>)> {
        vec![
            (Format::Text, Self::text),
            (Format::Json, Self::write_json),
            (Format::Markdown, Self::markdown),
            (Format::Html, Self::html),
        ]
    }

    fn json(&self) -> impl Serialize {
        data::json(self)
    }
}
