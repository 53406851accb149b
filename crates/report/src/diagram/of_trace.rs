//! A picture of a trace, with each shape in the colour of its distance from the start.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use lineage_core::{Lineage, NodeId, joined_key};
use lineage_graph::{Hop, Place, Reach, Stop, Trace};
use rustc_hash::FxHashMap;

use super::model::{Arrow, Diagram, LONGEST_LABEL, LONGEST_TOOLTIP, ModelBox, Shape};
use super::theme;
use crate::escape::shortened;
use crate::wording::{counted, place_name, traits};

/// What a shape stands for: a column, or some aspect of a whole node.
type Subject = (Place, Reach);

/// What a shape's label says beside its name.
#[derive(Default)]
struct Marks<'a> {
    /// The keys that are traced inside a column. The empty one is all of it.
    keys: FxHashMap<Subject, BTreeSet<&'a str>>,
    /// The hops that decide a node's rows, and are not drawn.
    folded: FxHashMap<Subject, Vec<&'a Hop>>,
}

impl Diagram {
    pub fn from_trace(lineage: &Lineage, trace: &Trace) -> Self {
        let stops = || trace.upstream.stops.iter().chain(&trace.downstream.stops);
        let mut starts = stops().filter(|stop| stop.is_start).peekable();
        let is_about_tests =
            starts.peek().is_some() && starts.all(|stop| lineage.is_test(stop.place.node));
        let is_drawn = |node: NodeId| is_about_tests || !lineage.is_test(node);

        let mut distances: BTreeMap<Subject, u32> = BTreeMap::new();
        let mut include = |place: Place, stop: &Stop| {
            let subject = (place, if place.column.is_some() { Reach::Values } else { stop.reach });
            let distance = distances.entry(subject).or_insert(stop.distance);
            *distance = stop.distance.min(*distance);
            subject
        };
        let (mut hops, mut marks) = (Vec::new(), Marks::default());
        for (walk, is_upstream) in [(&trace.upstream, true), (&trace.downstream, false)] {
            for near in walk.stops.iter().filter(|stop| is_drawn(stop.place.node)) {
                let subject = include(near.place, near);
                marks
                    .keys
                    .entry(subject)
                    .or_default()
                    .insert(near.key.as_deref().unwrap_or_default());
                if is_upstream && !near.folded.is_empty() {
                    marks
                        .folded
                        .insert(subject, near.folded.iter().map(|&it| &trace.hops[it]).collect());
                }
                for link in &near.links {
                    let (Some(hop), far) = (link.hop, &walk.stops[link.stop]) else { continue };
                    let (hop, (from, to)) =
                        (&trace.hops[hop], if is_upstream { (far, near) } else { (near, far) });
                    if is_drawn(far.place.node) {
                        hops.push((include(hop.from, from), include(hop.to, to), hop));
                    }
                }
            }
        }

        let (boxes, shapes, arrows, caption) = Default::default();
        let (of_columns, palette) = (trace.of_columns, &theme::BY_DISTANCE);
        let mut diagram = Self { of_columns, boxes, shapes, arrows, caption, palette };
        let numbers = diagram.add_shapes(lineage, &distances, &marks);
        diagram.add_arrows(lineage, hops.iter().map(|(a, b, hop)| (numbers[a], numbers[b], *hop)));
        if diagram.arrows.is_empty() {
            let tests = (!trace.hops.is_empty()).then_some("Tests are not drawn.");
            let lines = trace.notes.iter().map(String::as_str).chain(tests);
            diagram.caption = lines.map(|line| shortened(line, LONGEST_TOOLTIP)).collect();
        }
        diagram
    }

    fn add_shapes(
        &mut self,
        lineage: &Lineage,
        distances: &BTreeMap<Subject, u32>,
        marks: &Marks,
    ) -> FxHashMap<Subject, usize> {
        let subjects: Vec<_> = distances.iter().collect();
        let mut numbers = FxHashMap::default();
        for subjects in subjects.chunk_by(|(a, _), (b, _)| a.0.node == b.0.node) {
            let ((first, _), _) = subjects[0];
            let node = lineage.node(first.node);
            let start = self.shapes.len();
            // Columns first, and what concerns the whole node beneath them.
            let (whole, columns) =
                subjects.split_at(subjects.partition_point(|(it, _)| it.0.column.is_none()));
            for &(&(place, reach), &distance) in columns.iter().chain(whole) {
                let keys = marks.keys.get(&(place, reach)).filter(|it| !it.contains(""));
                let folded = marks.folded.get(&(place, reach));
                let deciding =
                    Vec::from_iter(folded.into_iter().flatten().map(|it| it.from).unique());
                let label = match (place.column, reach) {
                    (Some(column), _) => joined_key(
                        &lineage.column_path(column),
                        &keys.into_iter().flatten().join(", "),
                    ),
                    (None, Reach::Rows) if folded.is_some() => {
                        format!("rows, by {}", counted(deciding.len(), "column"))
                    }
                    (None, Reach::Values) => node.info.label.clone(),
                    (None, Reach::Rows) => "rows".into(),
                    (None, Reach::Mention) => "SQL text".into(),
                    (None, Reach::Unknown) => "unknown".into(),
                };
                let named = if folded.is_some() { deciding } else { vec![place] };
                let tooltip = named.into_iter().map(|it| place_name(lineage, it)).join(", ");
                numbers.insert((place, reach), self.shapes.len());
                self.shapes.push(Shape {
                    label: shortened(&label, LONGEST_LABEL),
                    tooltip: shortened(&tooltip, LONGEST_TOOLTIP),
                    shade: theme::shade(distance),
                    is_column: place.column.is_some(),
                    holder: self.boxes.len(),
                });
            }
            self.boxes.push(ModelBox {
                title: shortened(&node.info.label, LONGEST_LABEL),
                subtitle: shortened(&traits(node), LONGEST_LABEL),
                frame: theme::Frame::of(node.info.kind),
                shapes: start..self.shapes.len(),
            });
        }
        numbers
    }

    /// Hops that differ only in their expression make one arrow.
    fn add_arrows<'a>(
        &mut self,
        lineage: &Lineage,
        hops: impl Iterator<Item = (usize, usize, &'a Hop)>,
    ) {
        let mut merged: BTreeMap<_, BTreeSet<&str>> = BTreeMap::new();
        for (from, to, hop) in hops {
            let details = merged.entry((from, to, hop.role, hop.uncertain)).or_default();
            details.extend(hop.expression.as_deref().or(hop.unknown_reason(lineage)));
        }
        for ((from, to, role, uncertain), details) in merged {
            let name = theme::Line::of(role).name;
            let tooltip =
                shortened(&[name].into_iter().chain(details).join(" · "), LONGEST_TOOLTIP);
            self.arrows.push(Arrow { from, to, role, uncertain, tooltip });
        }
    }
}
