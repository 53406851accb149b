//! One model's columns, or one column's formula and ends.

mod data;
mod text;

use lineage_analysis::Window;
use lineage_analysis::stale::Explanation;
use lineage_analysis::usage::Usage;
use lineage_change::formula::Formula;
use lineage_core::NodeId;
use lineage_graph::{Graph, Key};
use serde::Serialize;

use crate::location::PathOf;
use crate::{Format, Report, Writer, json};

pub struct ShowReport<'a> {
    pub graph: &'a Graph<'a>,
    pub node: NodeId,
    /// Without this, the report is of the whole node.
    pub column: Option<(&'a Key, &'a Formula)>,
    /// These two are absent without logs.
    pub usage: Option<&'a Usage>,
    pub why: Option<(Window, &'a [Explanation<'a>])>,
    pub notes: &'a [String],
    pub path_of: PathOf<'a>,
    /// No list in the text is cut short.
    pub is_whole: bool,
}

impl Report for ShowReport<'_> {
    const NAME: &'static str = "`show`";
    const SCHEMAS: &'static [json::Describe] =
        &[json::describe::<data::WireModel>, json::describe::<data::WireColumn>];

    fn writers() -> Vec<(Format, Writer<Self>)> {
        vec![(Format::Text, text::write), (Format::Json, Self::write_json)]
    }

    fn json(&self) -> impl Serialize {
        data::json(self)
    }
}
