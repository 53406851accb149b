//! A trace as one page.

use std::io::{self, Write};

use lineage_core::Lineage;
use lineage_graph::{Hop, Trace};
use maud::{Markup, html};

use super::summary;
use crate::diagram::theme::Line;
use crate::diagram::{Diagram, Graphviz};
use crate::page;
use crate::wording::{key_name, spoken};

pub(super) fn write(
    out: &mut dyn Write,
    lineage: &Lineage,
    trace: &Trace,
    graphviz: &Graphviz,
) -> io::Result<()> {
    let content = html! {
        (page::figure(graphviz.svg(&Diagram::from_trace(lineage, trace))))
        @if !trace.hops.is_empty() {
            table {
                thead { tr { th { "From" } th { "To" } th { "Role" } th { "How" } } }
                tbody { @for hop in &trace.hops { (row(lineage, hop)) } }
            }
        }
    };
    let (title, counts) = (summary::title(lineage, trace), summary::counts(lineage, trace));
    page::write(out, &title, &counts, &trace.notes, content)
}

fn row(lineage: &Lineage, hop: &Hop) -> Markup {
    let mut remarks = Vec::from_iter(hop.subtype.map(|subtype| spoken(subtype.into_str())));
    remarks.extend(hop.condition.as_deref().map(|it| format!("under {it}")));
    remarks.extend(hop.uncertain.then(|| "uncertain".into()));
    html! {
        tr {
            td { (key_name(lineage, hop.from, hop.key(0))) }
            td { (key_name(lineage, hop.to, hop.key(1))) }
            td {
                b style={ "color:" (Line::of(hop.role).colour) } { (hop.role_name()) }
                " " small { (remarks.join(", ")) }
            }
            td {
                @if let Some(expression) = &hop.expression { code { (expression) } }
                @else { (page::with_code(hop.unknown_reason(lineage).unwrap_or_default())) }
            }
        }
    }
}
