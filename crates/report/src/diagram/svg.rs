//! Draws a diagram without Graphviz.

use layout::core::geometry::Point;

use super::placement::{self, Placement};
use super::theme::{FAINT_INK, FONT, Frame, INK, Line, OUTLINE};
use super::{Arrow, Diagram, ModelBox, Shape};
use crate::ReportError;
use crate::escape::markup;

const MARGIN: f64 = 36.0;
const PADDING: f64 = 12.0;
const TEXT_SIZE: f64 = 13.0;
const LINE_HEIGHT: f64 = 16.0;
const SHAPE_HEIGHT: f64 = 28.0;
const ROW_HEIGHT: f64 = 36.0;
const LEGEND_ROW_HEIGHT: f64 = 26.0;
const ARROWHEAD: f64 = 8.0;

pub(super) fn draw(diagram: &Diagram) -> Result<String, ReportError> {
    let sizes: Vec<Point> = diagram.boxes.iter().map(|model| box_size(diagram, model)).collect();
    let links = diagram.arrows.iter().map(|arrow| link(diagram, arrow));
    let placement = placement::place(&sizes, &links.filter(|(from, to)| from != to).collect())
        .ok_or(ReportError::TooLargeWithoutGraphviz)?;

    let mut canvas = Canvas { diagram, placement: &placement, body: String::new() };
    (0..diagram.boxes.len()).for_each(|number| canvas.frame(number));
    diagram.arrows.iter().for_each(|arrow| canvas.arrow(arrow));
    if diagram.of_columns {
        (0..diagram.shapes.len()).for_each(|number| canvas.shape(number));
    }
    let corner = canvas.legend(placement.size.y + MARGIN);
    let width = (placement.size.x.max(corner.x) + 2.0 * MARGIN).ceil();
    let height = (corner.y + 1.5 * MARGIN).ceil();
    let arrowheads: String = diagram.roles().into_iter().map(Line::of).map(arrowhead).collect();
    Ok(format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" font-family="{FONT}" font-size="{TEXT_SIZE}" fill="{INK}">
<defs>{arrowheads}</defs>
<rect width="100%" height="100%" fill="#fff"/>
<g transform="translate({MARGIN} {MARGIN})">
{}</g>
</svg>
"##,
        canvas.body
    ))
}

/// The boxes that an arrow joins.
fn link(diagram: &Diagram, arrow: &Arrow) -> (usize, usize) {
    (diagram.shapes[arrow.from].holder, diagram.shapes[arrow.to].holder)
}

/// An estimate that errs on the wide side, since the viewer's font is not known.
fn text_width(text: &str) -> f64 {
    let ems = text.chars().map(|character| match character {
        'i' | 'j' | 'l' | 'f' | 'r' | 't' | '.' | ',' | ' ' => 0.36,
        'm' | 'w' | 'M' | 'W' | '@' | '%' => 0.95,
        'A'..='Z' | '&' => 0.74,
        '\0'..='\u{52f}' => 0.6,
        _ => 1.05,
    });
    ems.sum::<f64>() * TEXT_SIZE
}

fn shape_width(shape: &Shape) -> f64 {
    text_width(&shape.label) * if shape.is_column { 1.15 } else { 1.0 } + 2.0 * PADDING
}

fn heading_height(model: &ModelBox) -> f64 {
    2.0 * PADDING + LINE_HEIGHT * if model.subtitle.is_empty() { 0.75 } else { 1.75 }
}

fn box_size(diagram: &Diagram, model: &ModelBox) -> Point {
    let shapes = if diagram.of_columns { &diagram.shapes[model.shapes.clone()] } else { &[] };
    let heading = (text_width(&model.title) * 1.06).max(text_width(&model.subtitle));
    let width = shapes.iter().map(shape_width).fold(heading, f64::max);
    Point::new(width + 2.0 * PADDING, heading_height(model) + shapes.len() as f64 * ROW_HEIGHT)
}

fn arrowhead(Line { name, colour, .. }: Line) -> String {
    format!(
        r#"<marker id="{name}" viewBox="0 0 8 8" refY="4" markerUnits="userSpaceOnUse" markerWidth="{ARROWHEAD}" markerHeight="{ARROWHEAD}" orient="auto"><path d="M0 .5L8 4L0 7.5z" fill="{colour}"/></marker>"#
    )
}

fn stroke(Line { colour, width, dashes, .. }: Line) -> String {
    let dashes = dashes.map(|(dash, gap)| format!(r#" stroke-dasharray="{dash} {gap}""#));
    format!(r#"fill="none" stroke="{colour}" stroke-width="{width}"{}"#, dashes.unwrap_or_default())
}

struct Canvas<'a> {
    diagram: &'a Diagram,
    placement: &'a Placement,
    body: String,
}

impl Canvas<'_> {
    fn add(&mut self, element: String) {
        self.body += &element;
        self.body.push('\n');
    }

    /// Text whose middle is at the height of `at`.
    fn text(&mut self, at: Point, look: &str, text: &str) {
        let (x, y, text) = (at.x, at.y + TEXT_SIZE * 0.35, markup(text));
        self.add(format!(r#"<text x="{x:.1}" y="{y:.1}" {look}>{text}</text>"#));
    }

    fn rectangle(&mut self, centre: Point, size: Point, look: &str) {
        let (Point { x, y }, Point { x: width, y: height }) = (centre.sub(size.scale(0.5)), size);
        self.add(format!(
            r#"<rect x="{x:.1}" y="{y:.1}" width="{width:.1}" height="{height:.1}" {look}/>"#
        ));
    }

    fn frame(&mut self, number: usize) {
        let (model, placed) = (&self.diagram.boxes[number], &self.placement.boxes[number]);
        let Frame { fill, outline, width, is_rounded, is_dashed, .. } = if self.diagram.of_columns {
            model.frame
        } else {
            model.frame.filled(self.diagram.fill(model.shapes.start))
        };
        let mut look = format!(r#"fill="{fill}" stroke="{outline}" stroke-width="{width}""#);
        look.extend(is_rounded.then_some(r#" rx="9""#));
        look.extend(is_dashed.then_some(r#" stroke-dasharray="6 3""#));
        self.rectangle(placed.centre, placed.size, &look);
        let title = placed.centre.add(Point::new(0.0, 1.5 * PADDING - placed.size.y / 2.0));
        self.text(title, r#"text-anchor="middle" font-weight="bold""#, &model.title);
        if !model.subtitle.is_empty() {
            let look = format!(r#"text-anchor="middle" font-size="11" fill="{FAINT_INK}""#);
            self.text(title.add(Point::new(0.0, LINE_HEIGHT)), &look, &model.subtitle);
        }
    }

    /// A shape's centre and size.
    fn bounds(&self, number: usize) -> (Point, Point) {
        let shape = &self.diagram.shapes[number];
        let (model, placed) =
            (&self.diagram.boxes[shape.holder], &self.placement.boxes[shape.holder]);
        if !self.diagram.of_columns {
            return (placed.centre, placed.size);
        }
        let top = placed.centre.y - placed.size.y / 2.0 + heading_height(model) - PADDING / 3.0;
        let y = top + ((number - model.shapes.start) as f64 + 0.45) * ROW_HEIGHT;
        (Point::new(placed.centre.x, y), Point::new(shape_width(shape), SHAPE_HEIGHT))
    }

    fn shape(&mut self, number: usize) {
        let (shape, (centre, size)) = (&self.diagram.shapes[number], self.bounds(number));
        let look =
            format!(r#"fill="{}" stroke="{OUTLINE}""#, self.diagram.palette.shades[shape.shade].1);
        self.add(format!("<g><title>{}</title>", markup(&shape.tooltip)));
        if shape.is_column {
            let (Point { x, y }, Point { x: rx, y: ry }) = (centre, size.scale(0.5));
            self.add(format!(
                r#"<ellipse cx="{x:.1}" cy="{y:.1}" rx="{rx:.1}" ry="{ry}" {look}/>"#
            ));
        } else {
            let size = Point::new(size.x, size.y * 0.8);
            self.rectangle(centre, size, &format!(r#"{look} stroke-dasharray="4 2""#));
        }
        self.text(centre, r#"text-anchor="middle""#, &shape.label);
        self.add("</g>".into());
    }

    fn arrow(&mut self, arrow: &Arrow) {
        let (from, to) = link(self.diagram, arrow);
        let (path, tip) = if from == to { self.loop_back(arrow) } else { self.course(arrow) };
        let line = Line::of(arrow.role);
        let (look, name, tooltip) = (stroke(line), line.name, markup(&arrow.tooltip));
        self.add(format!(
            r#"<path d="{path}" {look} marker-end="url(#{name})"><title>{tooltip}</title></path>"#
        ));
        if arrow.uncertain {
            self.question_mark(tip.add(Point::new(-24.0, -9.0)));
        }
    }

    fn question_mark(&mut self, at: Point) {
        self.text(at, &format!(r#"font-weight="bold" fill="{}""#, Line::of(None).colour), "?");
    }

    /// The point `beyond` a shape's right edge, or its left if `side` is negative.
    fn beside(&self, shape: usize, side: f64, beyond: f64) -> Point {
        let (centre, size) = self.bounds(shape);
        Point::new(centre.x + side * (size.x / 2.0 + beyond), centre.y)
    }

    /// A path that runs level through each rank and curves in the gaps, and where it ends.
    fn course(&self, arrow: &Arrow) -> (String, Point) {
        let link = link(self.diagram, arrow);
        let [first, last] = [link.0, link.1].map(|number| self.placement.boxes[number].rank);
        // An arrow that closes a cycle runs from right to left.
        let side = if first <= last { 1.0 } else { -1.0 };
        let (start, tip) =
            (self.beside(arrow.from, side, 0.0), self.beside(arrow.to, -side, ARROWHEAD));
        let ranks = &self.placement.ranks[first.min(last)..=first.max(last)];
        let bends = self.placement.bends.get(&link).map_or(&[][..], Vec::as_slice);
        let mut gaps: Vec<_> = ranks.windows(2).map(|pair| (pair[0].1, pair[1].0)).collect();
        // Arrows between the same two boxes share a lane, so each keeps a little to its own side.
        let holder = &self.diagram.boxes[link.0];
        let within = (arrow.from - holder.shapes.start) as f64 + 0.5;
        let offset = (within / holder.shapes.len() as f64 - 0.5) * 8.0;
        let mut heights: Vec<f64> = bends.iter().map(|y| y + offset).collect();
        if side < 0.0 {
            gaps = gaps.into_iter().rev().map(|(left, right)| (right, left)).collect();
            heights.reverse();
        }
        let mut path = format!("M{:.1} {:.1}", start.x, start.y);
        let mut y = start.y;
        for (number, (enter, leave)) in gaps.into_iter().enumerate() {
            let leave = leave - side * (ARROWHEAD + 2.0);
            let (middle, next) = (enter.midpoint(leave), *heights.get(number).unwrap_or(&tip.y));
            path += &format!(
                "H{enter:.1}C{middle:.1} {y:.1} {middle:.1} {next:.1} {leave:.1} {next:.1}"
            );
            y = next;
        }
        (path + &format!("H{:.1}", tip.x), tip)
    }

    /// A path that leaves a box on the right and comes back to it, and where it ends.
    fn loop_back(&self, arrow: &Arrow) -> (String, Point) {
        let start = self.beside(arrow.from, 1.0, -4.0).add(Point::new(0.0, -4.0));
        let tip = self.beside(arrow.to, 1.0, ARROWHEAD - 2.0).add(Point::new(0.0, 5.0));
        let x = start.x.max(tip.x) + MARGIN;
        let (Point { x: x0, y: y0 }, Point { x: x1, y: y1 }) = (start, tip);
        let (above, below) = (y0 - 16.0, y1 + 8.0);
        (format!("M{x0:.1} {y0:.1}C{x:.1} {above:.1} {x:.1} {below:.1} {x1:.1} {y1:.1}"), tip)
    }

    /// Draws the caption and the legend from this height down, and returns their far corner.
    fn legend(&mut self, top: f64) -> Point {
        let mut corner = Point::new(0.0, top);
        let mut end_row = |width: f64| {
            corner = Point::new(corner.x.max(width), corner.y + LEGEND_ROW_HEIGHT);
            corner.y
        };
        let mut y = top;
        for line in &self.diagram.caption {
            self.text(Point::new(0.0, y), "", line);
            y = end_row(text_width(line));
        }
        if !self.diagram.arrows.is_empty() {
            y = end_row(self.role_legend(y));
        }
        if !self.diagram.shades().is_empty() {
            end_row(self.shade_legend(y));
        }
        corner
    }

    fn role_legend(&mut self, y: f64) -> f64 {
        let mut x = 0.0;
        for line in self.diagram.roles().into_iter().map(Line::of) {
            self.add(format!(r#"<path d="M{x:.1} {y:.1}h32" {}/>"#, stroke(line)));
            self.text(Point::new(x + 38.0, y), "", line.name);
            x += 52.0 + text_width(line.name);
        }
        if self.diagram.has_uncertain_arrow() {
            self.question_mark(Point::new(x, y));
            self.text(Point::new(x + 14.0, y), "", "uncertain");
            x += 14.0 + text_width("uncertain");
        }
        x
    }

    fn shade_legend(&mut self, y: f64) -> f64 {
        let (unit, mut x) = (self.diagram.palette.unit, 0.0);
        for (name, fill) in self.diagram.shades() {
            let swatch =
                Point::new(if name.len() > 5 { text_width(name) + 12.0 } else { 38.0 }, 20.0);
            let centre = Point::new(x + swatch.x / 2.0, y);
            self.rectangle(centre, swatch, &format!(r#"rx="4" fill="{fill}""#));
            self.text(centre, r#"text-anchor="middle""#, name);
            x += swatch.x + 4.0;
        }
        self.text(Point::new(x + 4.0, y), "", unit);
        x + 4.0 + text_width(unit)
    }
}
