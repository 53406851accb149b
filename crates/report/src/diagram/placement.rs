//! Places boxes left to right with layout-rs, for machines without Graphviz.

use std::collections::{BTreeMap, BTreeSet};

use layout::core::base::Orientation;
use layout::core::format::{ClipHandle, RenderBackend};
use layout::core::geometry::{Point, Position};
use layout::core::style::StyleAttr;
use layout::std_shapes::shapes::{Arrow, Element, ShapeKind};
use layout::topo::layout::VisualGraph;

/// layout-rs takes cubic time, so it is given only what it finishes in a few seconds.
const MOST_BOXES: usize = 250;
const MOST_LINKS: usize = 500;
const MOST_BENDS: usize = 1500;
/// Boxes and bends up to which it also looks for an order with fewer crossings.
const MOST_TO_UNTANGLE: usize = 250;
const BOX_GAP: f64 = 24.0;
const RANK_GAP: f64 = 80.0;

pub(super) struct Placement {
    pub boxes: Vec<PlacedBox>,
    /// The left and right edge of each rank.
    pub ranks: Vec<(f64, f64)>,
    /// For each link, its height at every rank between its ends, from left to right.
    pub bends: BTreeMap<(usize, usize), Vec<f64>>,
    pub size: Point,
}

pub(super) struct PlacedBox {
    pub rank: usize,
    pub centre: Point,
    pub size: Point,
}

/// Places boxes of these sizes, given the links between different ones, unless there are too many.
pub(super) fn place(sizes: &[Point], links: &BTreeSet<(usize, usize)>) -> Option<Placement> {
    if sizes.is_empty() {
        let (boxes, ranks, bends) = Default::default();
        return Some(Placement { boxes, ranks, bends, size: Point::zero() });
    }
    if sizes.len() > MOST_BOXES || links.len() > MOST_LINKS {
        return None;
    }
    let bend_count = count_bends(build(sizes, links), links);
    if bend_count > MOST_BENDS {
        return None;
    }
    let mut graph = build(sizes, links);
    let mut recorder = BendRecorder::default();
    graph.do_it(false, sizes.len() + bend_count > MOST_TO_UNTANGLE, false, &mut recorder);

    let mut boxes: Vec<_> = (graph.iter_nodes().zip(sizes))
        .map(|(handle, &size)| PlacedBox {
            rank: graph.dag.level(handle),
            centre: graph.pos(handle).center(),
            size,
        })
        .collect();
    let mut bends: BTreeMap<_, _> = links.iter().copied().zip(recorder.0).collect();
    let ranks = line_up(&mut boxes);

    let edges = boxes.iter().flat_map(|it| [-0.5, 0.5].map(|side| it.centre.y + side * it.size.y));
    let heights: Vec<f64> = edges.chain(bends.values().flatten().copied()).collect();
    let top = heights.iter().copied().fold(f64::INFINITY, f64::min);
    let bottom = heights.iter().copied().fold(top, f64::max);
    let centres = boxes.iter_mut().map(|placed| &mut placed.centre.y);
    centres.chain(bends.values_mut().flatten()).for_each(|y| *y -= top);
    let size = Point::new(ranks.last().map_or(0.0, |&(_, right)| right), bottom - top);
    Some(Placement { boxes, ranks, bends, size })
}

fn build(sizes: &[Point], links: &BTreeSet<(usize, usize)>) -> VisualGraph {
    let mut graph = VisualGraph::new(Orientation::LeftToRight);
    let add = |&size| {
        let shape = ShapeKind::new_box("");
        let mut element =
            Element::create(shape, StyleAttr::simple(), Orientation::LeftToRight, size);
        element.pos = Position::new(Point::zero(), size, Point::zero(), Point::splat(BOX_GAP));
        graph.add_node(element)
    };
    let handles: Vec<_> = sizes.iter().map(add).collect();
    for &(from, to) in links {
        graph.add_edge(Arrow::simple(""), handles[from], handles[to]);
    }
    graph
}

/// A link bends once at each rank that it skips.
fn count_bends(mut graph: VisualGraph, links: &BTreeSet<(usize, usize)>) -> usize {
    graph.to_valid_dag();
    graph.dag.recompute_node_ranks();
    let ranks: Vec<usize> = graph.iter_nodes().map(|handle| graph.dag.level(handle)).collect();
    links.iter().map(|&(from, to)| ranks[from].abs_diff(ranks[to]).saturating_sub(1)).sum()
}

/// Gives each rank a strip of its own, so that arrows can turn in the gaps without meeting a box.
fn line_up(boxes: &mut [PlacedBox]) -> Vec<(f64, f64)> {
    let mut widths = vec![0.0; boxes.iter().map(|placed| placed.rank + 1).max().unwrap_or(0)];
    for placed in boxes.iter() {
        widths[placed.rank] = placed.size.x.max(widths[placed.rank]);
    }
    let mut ranks: Vec<(f64, f64)> = Vec::new();
    for width in widths {
        let left = ranks.last().map_or(0.0, |&(_, right)| right + RANK_GAP);
        ranks.push((left, left + width));
    }
    for placed in boxes {
        let (left, right) = ranks[placed.rank];
        placed.centre.x = left.midpoint(right);
    }
    ranks
}

/// layout-rs reveals the course of an arrow only by drawing it. All else that it draws is dropped.
#[derive(Default)]
struct BendRecorder(Vec<Vec<f64>>);

impl RenderBackend for BendRecorder {
    fn draw_arrow(
        &mut self,
        path: &[(Point, Point)],
        _: bool,
        _: (bool, bool),
        _: &StyleAttr,
        _: Option<String>,
        _: &str,
    ) {
        let between = if let [_, between @ .., _] = path { between } else { &[] };
        self.0.push(between.iter().map(|(_, point)| point.y).collect());
    }

    fn draw_rect(
        &mut self,
        _: Point,
        _: Point,
        _: &StyleAttr,
        _: Option<String>,
        _: Option<ClipHandle>,
    ) {
    }

    fn draw_line(&mut self, _: Point, _: Point, _: &StyleAttr, _: Option<String>) {}

    fn draw_circle(&mut self, _: Point, _: Point, _: &StyleAttr, _: Option<String>) {}

    fn draw_text(&mut self, _: Point, _: &str, _: &StyleAttr) {}

    fn create_clip(&mut self, _: Point, _: Point, _: usize) -> ClipHandle {
        0
    }
}
