//! A trace, in every format.

pub(crate) mod data;
mod html;
mod summary;
mod tree;

use std::io::{BufWriter, Write};

use lineage_core::Lineage;
use lineage_graph::Trace;

use crate::diagram::{Diagram, dot, mermaid};
use crate::{Graphviz, ReportError};
pub use data::SCHEMA;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    #[default]
    Text,
    Json,
    Csv,
    Mermaid,
    Dot,
    Svg,
    Png,
    Html,
}

impl Format {
    /// Where it does not, the caller should show [`Trace::notes`] some other way.
    pub fn shows_notes(self) -> bool {
        matches!(self, Self::Text | Self::Json | Self::Html)
    }
}

pub fn write(
    out: &mut dyn Write,
    lineage: &Lineage,
    trace: &Trace,
    format: Format,
) -> Result<(), ReportError> {
    write_with(out, lineage, trace, format, &Graphviz::default())
}

/// Like [`write`], with a say in how Graphviz is run. Nothing is written if drawing fails.
pub fn write_with(
    out: &mut dyn Write,
    lineage: &Lineage,
    trace: &Trace,
    format: Format,
    graphviz: &Graphviz,
) -> Result<(), ReportError> {
    let out = &mut BufWriter::new(out);
    let diagram = || Diagram::new(lineage, trace);
    match format {
        Format::Text => tree::write(out, lineage, trace)?,
        Format::Json => data::json(out, lineage, trace)?,
        Format::Csv => data::csv(out, lineage, trace)?,
        Format::Mermaid => mermaid::write(out, &diagram())?,
        Format::Dot => writeln!(out, "{}", dot::source(&diagram()))?,
        Format::Svg => out.write_all(diagram().svg(graphviz)?.as_bytes())?,
        Format::Png => out.write_all(&diagram().png(graphviz)?)?,
        Format::Html => html::write(out, lineage, trace, diagram().svg(graphviz))?,
    }
    Ok(out.flush()?)
}
