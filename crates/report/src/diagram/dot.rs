//! A diagram in Graphviz's language.

use graphviz_rust::dot_structures::{
    Attribute, Edge, EdgeTy, Graph, GraphAttributes, Id, Node, NodeId, Stmt, Subgraph, Vertex,
};
use graphviz_rust::printer::PrinterContext;

use super::theme::{FAINT_INK, FONT, Frame, INK, Line, OUTLINE};
use super::{Arrow, Diagram, ModelBox};
use crate::escape::markup;

/// The length of a sample line in the legend, in points.
const SAMPLE_LENGTH: u32 = 30;

pub(crate) fn source(diagram: &Diagram) -> String {
    let mut page = attributes([
        ("rankdir", "LR"),
        // Ranks the boxes together rather than one by one, which older versions often fail at.
        ("newrank", "true"),
        ("ranksep", "0.9"),
        ("nodesep", "0.18"),
        ("pad", "0.3"),
        ("tooltip", " "),
        ("labelloc", "b"),
        ("labeljust", "l"),
    ]);
    page.extend(font("11"));
    page.push(html_label(legend(diagram)));
    let mut shapes = attributes([("color", OUTLINE), ("penwidth", "0.8"), ("height", "0.34")]);
    shapes.extend(font("11"));
    let mut arrows = attributes([("arrowsize", "0.65")]);
    arrows.extend(font("12"));
    let mut stmts: Vec<Stmt> = vec![
        GraphAttributes::Graph(page).into(),
        GraphAttributes::Node(shapes).into(),
        GraphAttributes::Edge(arrows).into(),
    ];
    stmts.extend(diagram.boxes.iter().enumerate().map(|(number, model)| {
        if diagram.of_columns { cluster(diagram, number, model) } else { whole(diagram, model) }
    }));
    stmts.extend(diagram.arrows.iter().map(|arrow| edge(diagram, arrow)));
    let graph = Graph::DiGraph { id: Id::Plain("lineage".into()), strict: false, stmts };
    graphviz_rust::print(graph, PrinterContext::default().with_inline_size(0))
}

fn cluster(diagram: &Diagram, number: usize, model: &ModelBox) -> Stmt {
    let mut look = attributes([
        ("fillcolor", model.frame.fill),
        ("labelloc", "t"),
        ("labeljust", "c"),
        ("margin", "10"),
        ("rank", "same"),
    ]);
    look.extend(outline(model.frame));
    look.extend([html_label(heading(model)), tooltip(&model.title)]);
    let mut stmts = vec![GraphAttributes::Graph(look).into()];
    for number in model.shapes.clone() {
        let shape = &diagram.shapes[number];
        let mut look = if shape.is_column {
            attributes([("shape", "ellipse"), ("style", "filled"), ("margin", "0.04,0.03")])
        } else {
            attributes([("shape", "box"), ("style", "filled,dashed"), ("height", "0.26")])
        };
        look.extend(attributes([("label", &shape.label)]));
        stmts.push(node(diagram, number, look));
    }
    Subgraph { id: Id::Plain(format!("cluster_{number}")), stmts }.into()
}

fn whole(diagram: &Diagram, model: &ModelBox) -> Stmt {
    let mut look = attributes([("shape", "box"), ("margin", "0.16,0.1")]);
    look.extend(outline(model.frame.filled("")));
    look.push(html_label(heading(model)));
    node(diagram, model.shapes.start, look)
}

fn outline(frame: Frame) -> Vec<Attribute> {
    let styles = [
        frame.is_rounded.then_some("rounded"),
        frame.is_dashed.then_some("dashed"),
        Some("filled"),
    ];
    let style = styles.into_iter().flatten().collect::<Vec<_>>().join(",");
    attributes([
        ("style", &style),
        ("color", frame.outline),
        ("penwidth", &frame.width.to_string()),
    ])
}

fn node(diagram: &Diagram, number: usize, mut look: Vec<Attribute>) -> Stmt {
    let shape = &diagram.shapes[number];
    look.extend(attributes([("fillcolor", diagram.fill(number))]));
    look.push(tooltip(&shape.tooltip));
    Node::new(node_id(number), look).into()
}

fn edge(diagram: &Diagram, arrow: &Arrow) -> Stmt {
    let line = Line::of(arrow.role);
    let style = match line.dashes {
        None => "solid",
        Some((dash, gap)) if dash < gap => "dotted",
        Some(_) => "dashed",
    };
    let width = line.width.to_string();
    let mut look = attributes([("style", style), ("color", line.colour), ("penwidth", &width)]);
    look.push(tooltip(&arrow.tooltip));
    if diagram.shapes[arrow.from].holder == diagram.shapes[arrow.to].holder {
        look.extend(attributes([("constraint", "false")]));
    } else if diagram.of_columns {
        // From the tips of the ellipses, arrows keep clear of the boxes' titles.
        look.extend(attributes([("tailport", "e"), ("headport", "w")]));
    }
    if arrow.uncertain {
        look.extend(attributes([
            ("headlabel", "?"),
            ("labeldistance", "2"),
            ("labelfontcolor", Line::of(None).colour),
        ]));
    }
    let [from, to] = [arrow.from, arrow.to].map(|shape| Vertex::N(node_id(shape)));
    Edge { ty: EdgeTy::Pair(from, to), attributes: look }.into()
}

fn heading(model: &ModelBox) -> String {
    // Graphviz refuses an element with no text.
    let title =
        format!("<b>{}</b>", html_text(if model.title.is_empty() { " " } else { &model.title }));
    if model.subtitle.is_empty() {
        return title;
    }
    format!(
        r#"{title}<br/><font point-size="9" color="{FAINT_INK}">{}</font>"#,
        html_text(&model.subtitle)
    )
}

/// A table under the picture. Lines drawn as real edges would take part in the layout.
fn legend(diagram: &Diagram) -> String {
    let text = |text: &str| format!(r#"<td align="left">{}</td>"#, html_text(text));
    let row = |cells: String| {
        let table =
            format!(r#"<table border="0" cellspacing="3"><tr>{cells}<td></td></tr></table>"#);
        format!(r#"<tr><td align="left">{table}</td></tr>"#)
    };
    let mut roles: String = (diagram.roles().into_iter().map(Line::of))
        .map(|line| format!("<td>{}</td>{}", sample(line), text(&format!("{}  ", line.name))))
        .collect();
    if diagram.has_uncertain_arrow() {
        let colour = Line::of(None).colour;
        roles += &format!(r#"<td><font color="{colour}">?</font></td>{}"#, text("uncertain"));
    }
    let swatches: String = (diagram.shades().iter())
        .map(|(name, fill)| format!(r#"<td bgcolor="{fill}" width="30">{name}</td>"#))
        .collect();
    let mut rows = String::from(r#"<tr><td height="14"></td></tr>"#);
    rows.extend(diagram.caption.iter().map(|line| row(text(line))));
    rows.extend((!roles.is_empty()).then(|| row(roles)));
    rows.extend(
        (!swatches.is_empty())
            .then(|| row(swatches + &text(&format!(" {}", diagram.palette.unit)))),
    );
    format!(r#"<table border="0" cellspacing="0" cellpadding="0">{rows}</table>"#)
}

/// A short line made of table cells, which looks the same in every font.
fn sample(line: Line) -> String {
    let height = line.width.round().max(1.0);
    let cell = |width: u32, fill: &str| {
        format!(r#"<td fixedsize="true" width="{width}" height="{height}"{fill}></td>"#)
    };
    let ink = format!(r#" bgcolor="{}""#, line.colour);
    let (dash, gap) = line.dashes.unwrap_or((SAMPLE_LENGTH - 1, 1));
    let cells = (cell(dash, &ink) + &cell(gap, "")).repeat((SAMPLE_LENGTH / (dash + gap)) as usize);
    format!(r#"<table border="0" cellspacing="0" cellpadding="0"><tr>{cells}</tr></table>"#)
}

fn node_id(shape: usize) -> NodeId {
    NodeId(Id::Plain(format!("n{shape}")), None)
}

fn font(size: &str) -> Vec<Attribute> {
    attributes([("fontname", FONT), ("fontsize", size), ("fontcolor", INK)])
}

fn attributes<const N: usize>(pairs: [(&str, &str); N]) -> Vec<Attribute> {
    let quoted = |value| Id::Escaped(format!("\"{}\"", plain_text(value).replace('"', "\\\"")));
    pairs.map(|(name, value)| Attribute(Id::Plain(name.into()), quoted(value))).into()
}

/// Graphviz expands `\N` and the like, and `&name;`, in any label.
fn plain_text(text: &str) -> String {
    text.replace('\\', "\\\\").replace('&', "&amp;")
}

fn html_text(text: &str) -> String {
    markup(text).replace('\\', "\\\\").replace(']', "&#93;")
}

fn html_label(html: String) -> Attribute {
    Attribute(Id::Plain("label".into()), Id::Html(format!("<{html}>")))
}

/// Graphviz unescapes a tooltip once more than a label. Its versions differ on entities, so an
/// invisible character keeps `&` from starting one.
fn tooltip(text: &str) -> Attribute {
    let value = text.replace('\\', r"\\\\").replace('&', "&\u{2060}").replace('"', "\\\"");
    Attribute(Id::Plain("tooltip".into()), Id::Escaped(format!("\"{value}\"")))
}
