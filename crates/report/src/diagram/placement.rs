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
const MOST_BENDS: usize = 1000;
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
    let links = in_flow_order(sizes.len(), links);
    let bend_count = count_bends(sizes.len(), &links);
    if bend_count > MOST_BENDS {
        return None;
    }
    let mut graph = build(sizes, &links);
    let mut recorder = BendRecorder::default();
    graph.do_it(false, sizes.len() + bend_count > MOST_TO_UNTANGLE, false, &mut recorder);

    let mut boxes: Vec<_> = (graph.iter_nodes().zip(sizes))
        .map(|(handle, &size)| PlacedBox {
            rank: graph.dag.level(handle),
            centre: graph.pos(handle).center(),
            size,
        })
        .collect();
    let mut bends: BTreeMap<_, _> = links.iter().map(|it| it.link).zip(recorder.0).collect();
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

/// A link, and its ends from left to right: the other way round if it closes a cycle.
struct Oriented {
    link: (usize, usize),
    left: usize,
    right: usize,
}

/// Orders links so that all which enter a box come before any which leave it. In any other order,
/// layout-rs's search for cycles tries every path, and stacked diamonds have exponentially many.
fn in_flow_order(box_count: usize, links: &BTreeSet<(usize, usize)>) -> Vec<Oriented> {
    let mut unplaced_parents = vec![0_usize; box_count];
    links.iter().for_each(|&(_, to)| unplaced_parents[to] += 1);
    let mut waiting: BTreeSet<usize> = (0..box_count).collect();
    let mut turns = vec![0; box_count];
    while let Some(&next) = waiting.iter().min_by_key(|&&number| unplaced_parents[number]) {
        turns[next] = box_count - waiting.len();
        waiting.remove(&next);
        links.range((next, 0)..(next + 1, 0)).for_each(|&(_, to)| unplaced_parents[to] -= 1);
    }
    let orient = |&(from, to): &(usize, usize)| {
        let (left, right) = if turns[from] < turns[to] { (from, to) } else { (to, from) };
        Oriented { link: (from, to), left, right }
    };
    let mut oriented: Vec<_> = links.iter().map(orient).collect();
    oriented.sort_by_key(|link| turns[link.left]);
    oriented
}

fn build(sizes: &[Point], links: &[Oriented]) -> VisualGraph {
    let mut graph = VisualGraph::new(Orientation::LeftToRight);
    // Its checks make the same exponential search.
    graph.dag.set_validate(false);
    let add = |&size| {
        let shape = ShapeKind::new_box("");
        let mut element =
            Element::create(shape, StyleAttr::simple(), Orientation::LeftToRight, size);
        element.pos = Position::new(Point::zero(), size, Point::zero(), Point::splat(BOX_GAP));
        graph.add_node(element)
    };
    let handles: Vec<_> = sizes.iter().map(add).collect();
    for link in links {
        graph.add_edge(Arrow::simple(""), handles[link.left], handles[link.right]);
    }
    graph
}

/// A link bends once at each rank that it skips.
fn count_bends(box_count: usize, links: &[Oriented]) -> usize {
    let mut ranks = vec![0; box_count];
    for link in links {
        ranks[link.right] = ranks[link.right].max(ranks[link.left] + 1);
    }
    links.iter().map(|link| ranks[link.right] - ranks[link.left] - 1).sum()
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
