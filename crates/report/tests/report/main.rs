#![cfg(test)]

mod check;
mod diagrams;
mod export;
mod hostile;
mod traces;
#[path = "../../../graph/tests/graph/warehouse.rs"]
mod warehouse;

use std::io::{self, Write};

use lineage_core::{Lineage, NodeId};
use lineage_graph::Graph;
use lineage_report::check::CheckReport;
use lineage_report::trace::TraceReport;
use lineage_report::{Format, Graphviz, Report, ReportError};

fn no_graphviz() -> Graphviz {
    Graphviz { program: "no-such-dot".into(), ..Graphviz::default() }
}

fn try_render(
    lineage: &Lineage,
    command: &str,
    format: Format,
    graphviz: &Graphviz,
) -> Result<Vec<u8>, ReportError> {
    let found = Graph::new(lineage).trace(&warehouse::request(command)).unwrap();
    let mut out = Vec::new();
    TraceReport { lineage, trace: &found, graphviz, is_whole: true }
        .write(format, &mut out)
        .map(|()| out)
}

fn render(lineage: &Lineage, command: &str, format: Format) -> String {
    let bytes = try_render(lineage, command, format, &no_graphviz()).unwrap();
    uncoloured(&String::from_utf8(bytes).unwrap())
}

fn written(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> String {
    let mut out = Vec::new();
    write(&mut out).unwrap();
    uncoloured(&String::from_utf8(out).unwrap())
}

fn checked(lineage: &Lineage, nodes: &[NodeId], format: Format) -> String {
    written(|out| CheckReport { lineage, nodes }.write(format, out).map_err(io::Error::other))
}

/// Removes colour codes, and no other escape sequence.
fn uncoloured(text: &str) -> String {
    let mut parts = text.split("\x1b[");
    let mut plain = parts.next().unwrap().to_owned();
    for part in parts {
        match part.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';').strip_prefix('m') {
            Some(rest) => plain += rest,
            None => plain += &format!("\x1b[{part}"),
        }
    }
    plain
}

fn parsed(json: &str) -> serde_json::Value {
    serde_json::from_str(json).unwrap()
}
