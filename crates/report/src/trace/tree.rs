//! A trace as a tree for each direction.

use std::collections::VecDeque;
use std::io::{self, Write};

use lineage_core::{Lineage, Subtype, joined_key};
use lineage_graph::{Hop, Link, Place, Reach, Stop, Trace};
use rustc_hash::FxHashSet;

use super::summary;
use crate::counted;
use crate::escape::shortened;
use crate::style::{self, BAD, CAUTION, FAINT, PLAIN, STRONG, paint};
use crate::wording::traits;

/// A branch deeper than this starts again at the margin. It also bounds the recursion.
const MOST_LEVELS: usize = 12;
const LONGEST_REASON: usize = 120;

pub(super) fn write(out: &mut dyn Write, lineage: &Lineage, trace: &Trace) -> io::Result<()> {
    let walks = [("Upstream", &trace.upstream.stops), ("Downstream", &trace.downstream.stops)];
    let mut placed = FxHashSet::default();
    for (heading, stops) in walks {
        if stops.iter().all(|stop| stop.links.is_empty()) {
            continue;
        }
        writeln!(out, "{}", paint(STRONG.underline(), heading))?;
        let (states, postponed) = (vec![State::Waiting; stops.len()], VecDeque::new());
        let mut tree = Tree { out, lineage, hops: &trace.hops, stops, states, postponed };
        tree.write()?;
        let shown = stops.iter().zip(&tree.states).filter(|(_, state)| **state != State::Waiting);
        placed.extend(shown.map(|(stop, _)| (stop.place, stop.reach)));
        writeln!(out)?;
    }
    let stops = walks.iter().flat_map(|(_, stops)| stops.iter());
    let alone: Vec<_> = stops.filter(|stop| placed.insert((stop.place, stop.reach))).collect();
    for stop in &alone {
        write_root_name(out, lineage, stop)?;
        writeln!(out)?;
    }
    if !alone.is_empty() {
        writeln!(out)?;
    }
    let folds = walks.iter().flat_map(|(_, stops)| stops.iter()).any(|it| !it.folded.is_empty());
    let hint = folds.then(|| "`--all` lists each column that decides rows, with its SQL.".into());
    for note in trace.notes.iter().chain(&hint) {
        writeln!(out, "{} {}", paint(CAUTION, "note:"), paint(PLAIN, note))?;
    }
    writeln!(out, "{}", summary::counts(lineage, trace))
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Waiting,
    Postponed,
    Written,
}

struct Tree<'a> {
    out: &'a mut dyn Write,
    lineage: &'a Lineage,
    hops: &'a [Hop],
    stops: &'a [Stop],
    states: Vec<State>,
    postponed: VecDeque<usize>,
}

impl Tree<'_> {
    fn write(&mut self) -> io::Result<()> {
        let mut is_led_to = vec![false; self.stops.len()];
        for (number, stop) in self.stops.iter().enumerate() {
            for link in stop.links.iter().filter(|link| link.stop != number) {
                is_led_to[link.stop] = true;
            }
        }
        let all = 0..self.stops.len();
        // What is left after the true roots lies on a cycle.
        for root in all.clone().filter(|&number| !is_led_to[number]).chain(all) {
            if self.states[root] == State::Waiting && !self.stops[root].links.is_empty() {
                self.write_root(root)?;
                while let Some(next) = self.postponed.pop_front() {
                    self.write_root(next)?;
                }
            }
        }
        Ok(())
    }

    fn write_root(&mut self, number: usize) -> io::Result<()> {
        write_root_name(self.out, self.lineage, &self.stops[number])?;
        if self.states[number] == State::Postponed {
            write!(self.out, "  {}", paint(FAINT, "(continued)"))?;
        }
        writeln!(self.out)?;
        self.write_branches(number, "", 1)
    }

    fn write_branches(&mut self, number: usize, margin: &str, level: usize) -> io::Result<()> {
        self.states[number] = State::Written;
        let stop = &self.stops[number];
        let (mut tests, mut links) = (FxHashSet::default(), Vec::new());
        for &link in &stop.links {
            let next = &self.stops[link.stop];
            if self.lineage.is_test(next.place.node) && next.links.is_empty() {
                tests.insert(next.place.node);
                self.states[link.stop] = State::Written;
            } else if link.hop.is_some() || self.states[link.stop] == State::Waiting || level == 1 {
                // The rows of a model are not repeated under each of its columns.
                links.push(link);
            }
        }
        for (position, &link) in links.iter().enumerate() {
            let is_last = position + 1 == links.len() && tests.is_empty();
            let (twig, below) = if is_last { ("└─ ", "   ") } else { ("├─ ", "│  ") };
            write!(self.out, "{}", paint(FAINT, format!("{margin}{twig}")))?;
            if self.write_link(stop, link, level)? {
                self.write_branches(link.stop, &format!("{margin}{below}"), level + 1)?;
            }
        }
        if !tests.is_empty() {
            let line = format!("{margin}└─ {}", counted(tests.len(), "test"));
            writeln!(self.out, "{}", paint(FAINT, line))?;
        }
        Ok(())
    }

    /// Writes the rest of a link's line, and says whether its branches go beneath it.
    fn write_link(&mut self, from: &Stop, link: Link, level: usize) -> io::Result<bool> {
        let next = &self.stops[link.stop];
        write_name(self.out, self.lineage, next)?;
        if let Some(hop) = link.hop {
            let others =
                from.folded.iter().map(|&it| &self.hops[it]).filter(|it| it.to == next.place);
            let all = Vec::from_iter([&self.hops[hop]].into_iter().chain(others));
            self.write_hop(&all, from.place, next.place)?;
        } else if !next.folded.is_empty() {
            let hops = Vec::from_iter(next.folded.iter().map(|&it| &self.hops[it]));
            let text = format!("decided {}", summary::deciding(self.lineage, &hops));
            write!(self.out, "  {}", paint(FAINT, text))?;
        }
        let remark = match self.states[link.stop] {
            _ if next.links.is_empty() => next.cut_short.then_some("…"),
            _ if std::ptr::eq(from, next) => Some("(itself)"),
            State::Written => Some("(see above)"),
            State::Waiting if level < MOST_LEVELS => None,
            State::Postponed => Some("(continued below)"),
            State::Waiting => {
                self.states[link.stop] = State::Postponed;
                self.postponed.push_back(link.stop);
                Some("(continued below)")
            }
        };
        if let Some(remark) = remark {
            write!(self.out, "  {}", paint(FAINT, remark))?;
        }
        writeln!(self.out)?;
        Ok(self.states[link.stop] == State::Waiting)
    }

    /// Only the first of these hops is written in full.
    fn write_hop(&mut self, hops: &[&Hop], near: Place, far: Place) -> io::Result<()> {
        let hop = hops[0];
        let role_style = style::of_role(hop.role);
        write!(self.out, "  {}", paint(role_style, hop.role_name()))?;
        // Most edges only copy or transform, and the expression shows which.
        let is_telling = |it: &Subtype| !matches!(it, Subtype::Identity | Subtype::Transformation);
        if hop.subtype.as_ref().is_some_and(is_telling) {
            write!(self.out, " {}", paint(role_style, format!("({})", summary::subtypes(hops))))?;
        }
        if let Some(condition) = &hop.condition {
            write!(self.out, " {}", paint(role_style, format!("[{condition}]")))?;
        }
        if hop.uncertain {
            write!(self.out, " {}", paint(BAD, "uncertain"))?;
        }
        // The hop may concern only part of the line above: a field of a struct, say.
        let (own_end, word) = if hop.to == far { (hop.from, "from") } else { (hop.to, "into") };
        if let Some(column) = own_end.column.filter(|_| own_end != near) {
            write!(self.out, " {word} {}", paint(PLAIN, self.lineage.column_path(column)))?;
        }
        let reason = hop.unknown_reason(self.lineage).map(|it| shortened(it, LONGEST_REASON));
        match hop.expression.as_deref().or(reason.as_deref()) {
            Some(detail) => write!(self.out, "  {}", paint(FAINT, detail)),
            None => Ok(()),
        }
    }
}

/// No hop leads to a root, so nothing else would say that it may not be involved.
fn write_root_name(out: &mut dyn Write, lineage: &Lineage, stop: &Stop) -> io::Result<()> {
    write_name(out, lineage, stop)?;
    match stop.reach {
        Reach::Unknown => write!(out, " {}", paint(BAD, "(unknown)")),
        _ => Ok(()),
    }
}

fn write_name(out: &mut dyn Write, lineage: &Lineage, stop: &Stop) -> io::Result<()> {
    let node = lineage.node(stop.place.node);
    if stop.reach == Reach::Rows {
        write!(out, "rows of ")?;
    }
    write!(out, "{}", paint(if stop.is_start { STRONG } else { PLAIN }, &node.info.label))?;
    if let Some(column) = stop.place.column {
        write!(
            out,
            ".{}",
            paint(
                STRONG,
                joined_key(&lineage.column_path(column), stop.key.as_deref().unwrap_or_default())
            )
        )?;
    }
    match traits(node) {
        traits if traits.is_empty() => Ok(()),
        traits => write!(out, " {}", paint(FAINT, format!("[{traits}]"))),
    }
}
