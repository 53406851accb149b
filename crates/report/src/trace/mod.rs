//! A trace, in every format.

pub(crate) mod data;
mod html;
mod summary;
mod tree;

use std::borrow::Cow;

use lineage_core::Lineage;
use lineage_graph::Trace;
use serde::Serialize;

use crate::diagram::{Diagram, Graphviz, dot, mermaid};
use crate::{Format, Report, Writer, json};

pub struct TraceReport<'a> {
    pub lineage: &'a Lineage,
    pub trace: &'a Trace,
    pub graphviz: &'a Graphviz,
    /// Text and diagrams show each column that only decides rows, and do not fold those.
    pub is_whole: bool,
}

impl TraceReport<'_> {
    fn shown(&self) -> Cow<'_, Trace> {
        if self.is_whole { Cow::Borrowed(self.trace) } else { Cow::Owned(self.trace.folded()) }
    }

    fn diagram(&self) -> Diagram {
        Diagram::from_trace(self.lineage, &self.shown())
    }
}

impl Report for TraceReport<'_> {
    const NAME: &'static str = "a trace";
    const SCHEMAS: &'static [json::Describe] = &[json::describe::<data::WireTrace>];

    fn writers() -> Vec<(Format, Writer<Self>)> {
        vec![
            (Format::Text, |it, out| tree::write(out, it.lineage, &it.shown())),
            (Format::Json, Self::write_json),
            (Format::Csv, |it, out| data::csv(out, it.lineage, it.trace)),
            (Format::Mermaid, |it, out| mermaid::write(out, &it.diagram())),
            (Format::Dot, |it, out| writeln!(out, "{}", dot::source(&it.diagram()))),
            (Format::Svg, |it, out| it.graphviz.write_svg(out, &it.diagram())),
            (Format::Png, |it, out| it.graphviz.write_png(out, &it.diagram())),
            (Format::Html, |it, out| html::write(out, it.lineage, &it.shown(), it.graphviz)),
        ]
    }

    fn json(&self) -> impl Serialize {
        data::json(self.lineage, self.trace)
    }

    fn side_notes(&self) -> Vec<String> {
        self.trace.notes.clone()
    }
}
