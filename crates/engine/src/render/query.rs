//! One rendered query, and the way back from its SQL to the template.

use std::sync::Arc;

use lineage_core::{Branch, BranchKind, Code, Dialect, Span};
use lineage_sql::lexemes;
use lineage_template::{Origin, Scenario, Source, TracedText, UNKNOWN, Write};

/// What follows one of these is a value, so it cannot decide a name.
const BEFORE_VALUE: [&str; 18] = [
    "=", "<", ">", "<=", ">=", "<>", "!=", "+", "-", "/", "%", "limit", "offset", "top",
    "interval", "between", "like", "ilike",
];

pub struct RenderedQuery {
    pub kind: BranchKind,
    /// When it runs, if that is not a full build of the chosen target.
    pub condition: Option<String>,
    /// It has a snapshot's settings around it, and `0` for each unknown value.
    pub sql: String,
    /// What is not known, and where, if that decides a name.
    pub unknown_name: Option<(String, Span)>,
    /// What is not known, if that decides whether it runs.
    pub chance: Option<String>,
    /// Its render, and its position among that render's queries.
    pub key: (Scenario, usize),
    pub(super) traced: TracedText,
    /// What each unknown value in `traced` is.
    pub(super) unknowns: Vec<String>,
    /// Where `traced` starts in `sql`.
    pub(super) start: u32,
    pub(super) writes: Vec<Write>,
    /// Each block that did not run, and the position of the next of `writes`.
    pub(super) skips: Vec<((Source, Span), usize)>,
}

impl RenderedQuery {
    /// SQL that no template gave, or whose template is not at hand.
    pub fn from_stored(Branch { kind, condition, sql }: &Branch) -> Self {
        let (kind, condition, sql) = (*kind, condition.clone(), sql.clone());
        let (unknown_name, chance, key, traced, unknowns, start, writes, skips) =
            Default::default();
        Self {
            kind,
            condition,
            sql,
            unknown_name,
            chance,
            key,
            traced,
            unknowns,
            start,
            writes,
            skips,
        }
    }

    /// Fills in `sql`, `start` and `unknown_name`.
    pub(super) fn finish(&mut self, frame: Option<&Code>, dialect: Dialect) {
        let mut sql = self.traced.text.clone();
        let holes = self.traced.runs().filter_map(|(span, origin)| match origin {
            Origin::Unknown(number) => Some((span, self.unknowns.get(number as usize)?)),
            _ => None,
        });
        let holes = Vec::from_iter(holes);
        let tokens = if holes.is_empty() { Vec::new() } else { lexemes(&sql, dialect) };
        let text = |at: usize| tokens.get(at).map_or("", |it| it.span.of(&self.traced.text));
        let is = |at: usize, word: &str| text(at).eq_ignore_ascii_case(word);
        let is_in_list = |at: usize| {
            let is_item = |it: &usize| tokens[*it].name.is_none() || is(*it, UNKNOWN);
            let open = (0..at).rev().take_while(is_item).find(|&it| is(it, "(") || is(it, ")"));
            open.is_some_and(|it| is(it, "(") && is(it.wrapping_sub(1), "in"))
        };
        for (span, what) in holes {
            let at = tokens.partition_point(|it| it.span.end <= span.start);
            let is_in_comment = tokens.get(at).is_none_or(|it| it.span.start > span.start);
            if is_in_comment || tokens[at].name.is_none() {
                continue;
            }
            let before = at.wrapping_sub(1);
            let is_value = BEFORE_VALUE.iter().any(|it| is(before, it))
                || (is(before, "and") && is(before.wrapping_sub(2), "between"))
                || is_in_list(at);
            if is_value && tokens[at].span == span && !is(at + 1, ".") && !is(at + 1, "(") {
                let range = span.start as usize..span.end as usize;
                sql.replace_range(range.clone(), &format!("{:1$}", "0", range.len()));
            } else if self.unknown_name.is_none() {
                self.unknown_name = Some((what.clone(), span));
            }
        }
        self.start = frame.map_or(0, |it| it.query().start);
        self.sql = frame.map(|it| Arc::unwrap_or_clone(it.with_query(&sql).sql)).unwrap_or(sql);
        if let Some((_, span)) = &mut self.unknown_name {
            *span = Span { start: span.start + self.start, end: span.end + self.start };
        }
    }

    /// The part of `sql` that the template gave.
    pub fn own(&self) -> Span {
        let end = (self.start as usize + self.traced.text.len()).min(self.sql.len());
        Span::new(self.start as usize, end)
    }

    pub fn origin_at(&self, offset: u32) -> Origin {
        match (self.start..self.own().end).contains(&offset) {
            true => self.traced.origin_at(offset - self.start),
            false => Origin::Computed,
        }
    }

    /// Each stretch of `sql` that has one origin.
    pub fn runs(&self) -> impl Iterator<Item = (Span, Origin)> {
        let moved = |Span { start, end }| Span { start: start + self.start, end: end + self.start };
        self.traced.runs().map(move |(span, origin)| (moved(span), origin))
    }

    fn write_at(&self, offset: u32) -> Option<&Write> {
        let offset = offset.checked_sub(self.start)?;
        self.writes[..self.writes.partition_point(|it| it.start <= offset)].last()
    }

    /// The part of `sql` that one of `writes` gave.
    fn written(&self, at: usize) -> Span {
        let start =
            |at: usize| self.writes.get(at).map_or(self.own().end, |it| it.start + self.start);
        Span { start: start(at), end: start(at + 1) }
    }

    /// All that the text or the tag at this offset of `sql` gave, and its place in the template.
    pub fn write_around(&self, offset: u32) -> Option<(Span, Span)> {
        let at =
            self.writes.partition_point(|it| it.start + self.start <= offset).checked_sub(1)?;
        Some((self.written(at), self.writes[at].span))
    }

    /// Each block that did not run, with the part of `sql` where its text would have gone.
    pub fn skipped(&self) -> impl Iterator<Item = ((Source, Span), Span)> {
        self.skips.iter().map(|&(block, at)| match (block.0, self.written(at)) {
            (Source::Node, next) => (block, Span { end: next.start, ..next }),
            (_, call) => (block, call),
        })
    }

    /// Whether the template always has this very text, whatever its vars and its parents' columns.
    pub fn is_fixed(&self, offset: u32) -> bool {
        !(self.start..self.own().end).contains(&offset)
            || (matches!(self.origin_at(offset), Origin::Text(Source::Node, _))
                && self.write_at(offset).is_none_or(|it| !it.is_in_block))
    }

    /// Where in the template this part of the SQL is written, or else the tag that made it.
    pub fn place(&self, span: Span) -> Option<Span> {
        let copied = |offset: u32| match self.origin_at(offset) {
            Origin::Text(Source::Node, at) | Origin::String(Source::Node, at) => Some(at),
            _ => None,
        };
        let length = span.end.saturating_sub(span.start).max(1);
        match (copied(span.start), copied(span.start + length - 1)) {
            (Some(start), Some(last)) if start <= last => Some(Span { start, end: last + 1 }),
            (Some(start), _) => Some(Span { start, end: start + 1 }),
            (None, _) => self.write_at(span.start).map(|it| it.span),
        }
    }
}
