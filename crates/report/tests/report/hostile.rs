//! Names and SQL that try to be something other than text.

use lineage_core::{Diagnostic, DiagnosticCode, Excerpt, Lineage, Span};
use lineage_report::{Format, Graphviz, export};

use crate::warehouse::warehouse;
use crate::{checked, parsed, render, try_render, written};

const TEXT: &str = "=1\x1b[2J\u{9b}\x7f\u{202e}\n<script>\"]; &bad; &lt; `é` \\N\\";

fn hostile() -> Lineage {
    let mut lineage =
        warehouse("model a: x\nmodel b: x\nopaque c\na.x -> b.x\nb -> c").rows().clone();
    for node in &mut lineage.nodes {
        node.info_mut().label = TEXT.into();
    }
    lineage.columns[1].name = TEXT.into();
    lineage.columns[1].data_type = Some(TEXT.into());
    lineage.edges[0].expression = TEXT.into();
    let highlight = Span { start: 7, end: 9999 };
    lineage.nodes[2].diagnostics = vec![Diagnostic {
        code: DiagnosticCode::SyntaxError,
        message: TEXT.into(),
        file: Some(TEXT.into()),
        excerpt: Some(Excerpt { line: 0, column: 0, text: TEXT.into(), highlight }),
    }];
    lineage.into()
}

#[test]
fn no_format_passes_on_a_control_character() {
    use Format::*;
    let lineage = hostile();
    let nodes: Vec<_> = lineage.node_ids().collect();
    let traces =
        [Text, Json, Csv, Mermaid, Dot, Svg, Html].map(|it| render(&lineage, "a+ -c x", it));
    let others = [
        written(|out| export::text(out, &lineage)),
        written(|out| export::json(out, &lineage, &[])),
        checked(&lineage, &nodes, Format::Text),
        checked(&lineage, &nodes, Format::Json),
    ];
    for output in traces.iter().chain(&others) {
        assert!(!output.contains(|c: char| c.is_control() && c != '\n'), "{output:?}");
        assert!(!output.contains("\n<script"), "{output:?}");
    }
}

#[test]
fn json_keeps_the_text_exactly() {
    let answer = parsed(&render(&hostile(), "a+ -c x", Format::Json));
    assert_eq!(answer["edges"][0]["expression"], TEXT);
}

#[test]
fn no_cell_starts_a_formula() {
    let table = render(&hostile(), "a+ -c x", Format::Csv);
    let rows: Vec<_> = csv::Reader::from_reader(table.as_bytes()).into_records().collect();
    let cells: Vec<_> = rows.iter().flat_map(|row| row.as_ref().unwrap()).collect();
    assert_eq!(cells.iter().filter(|cell| cell.starts_with("'=1")).count(), 4);
    assert!(!cells.iter().any(|cell| cell.starts_with('=')));
}

#[test]
fn markup_gains_no_element_or_entity_whoever_draws_it() {
    for graphviz in [Graphviz::default(), crate::no_graphviz()] {
        for (command, format) in [("a+ -c x", Format::Svg), ("a+", Format::Html)] {
            let bytes = try_render(&hostile(), command, format, &graphviz).unwrap();
            let markup = String::from_utf8(bytes).unwrap();
            assert!(markup.contains("<svg") && markup.contains("&lt;script&gt;"), "{markup}");
            assert!(!markup.contains("<script") && !markup.contains("&bad;"), "{markup}");
        }
    }
}

#[test]
fn diagram_sources_gain_no_statement() {
    graphviz_rust::parse(&render(&hostile(), "a+ -c x", Format::Dot)).unwrap();
    let chart = render(&hostile(), "a+ -c x", Format::Mermaid);
    assert!(!chart.contains(['<', '`', '\\', '&']));
    assert!(chart.lines().all(|line| matches!(line.matches('"').count(), 0 | 2)));
}
