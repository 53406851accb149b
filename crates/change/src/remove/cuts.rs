//! Leads select items and CTEs back to the text that has to go with them.

use lineage_core::Span;
use lineage_edit::SourceMap;
use lineage_engine::RenderedQuery;
use lineage_template::{Kind, Origin, Source};

use super::blocks::{Blocks, whole};
use super::entries::entry_around;
use super::outline::{List, ListKind, Outline};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Cut {
    /// This text of the node's template.
    Text(Span),
    /// This entry of a Jinja list, from which a loop or a macro makes the item.
    Entry(Source, Span),
    /// A macro lists a table's columns, and will leave it out when the table does.
    Listed,
}

/// The way from a query's SQL to its template.
pub(super) enum Map<'a> {
    Rendered(&'a RenderedQuery),
    /// The number is where the template starts in its file.
    Aligned(&'a SourceMap, u32),
    None,
}

pub(super) struct Cutter<'a> {
    pub outline: &'a Outline<'a>,
    pub blocks: &'a Blocks<'a>,
    pub map: Map<'a>,
    /// The text of a macro or a var, if that may be edited.
    pub editable: &'a dyn Fn(Source) -> Option<&'a str>,
}

/// What some cuts come to.
#[derive(Default)]
pub(super) struct Edits {
    pub in_template: Vec<(Span, String)>,
    pub in_sql: Vec<(Span, String)>,
}

impl Cutter<'_> {
    fn copied(&self, offset: u32) -> Option<u32> {
        match self.map {
            Map::Rendered(query) => match query.origin_at(offset) {
                Origin::Text(Source::Node, at) => Some(at),
                _ => None,
            },
            Map::Aligned(map, start) => {
                map.source(Span { start: offset, end: offset + 1 })?.start.checked_sub(start)
            }
            Map::None => None,
        }
    }

    pub fn token(&self, token: usize) -> Option<Span> {
        let span = self.outline.tokens.get(token)?.span;
        let (start, last) = (self.copied(span.start)?, self.copied(span.end - 1)?);
        (start <= last).then_some(Span { start, end: last + 1 })
    }

    pub fn cut(&self, item: usize) -> Option<Cut> {
        let text = self.text_of(item).map(Cut::Text);
        let Map::Rendered(query) = self.map else { return text };
        let (span, name) = (self.outline.span(item), self.outline.name(item).map(|it| it.span));
        let origins = |span: Span| {
            query.runs().filter(move |(it, _)| it.start < span.end && span.start < it.end)
        };
        text.or_else(|| {
            name.into_iter().chain([span]).flat_map(origins).find_map(|(_, origin)| match origin {
                Origin::Column(_) => Some(Cut::Listed),
                Origin::String(source, at) => {
                    Some(Cut::Entry(source, entry_around((self.editable)(source)?, at)?))
                }
                _ => None,
            })
        })
    }

    fn text_of(&self, item: usize) -> Option<Span> {
        let (tokens, span) = (self.outline.items[item].tokens.clone(), self.outline.span(item));
        let is_named = matches!(self.map, Map::Rendered(_))
            && self.token(tokens.end - 1).is_some_and(|it| {
                it.end - it.start == self.outline.text(tokens.end - 1).len() as u32
            });
        let first = self.copied(span.start).map(|start| Span { start, end: start + 1 });
        let last = self.copied(span.end - 1).map(|start| Span { start, end: start + 1 });
        let first = first
            .or_else(|| self.tags(span, span.start, || self.token(tokens.start.checked_sub(1)?)))?;
        let last = last.or_else(|| self.tags(span, span.end - 1, || self.token(tokens.end)))?;
        self.blocks.balanced(
            Some(Span { start: first.start, end: last.end }).filter(|it| it.start < it.end)?,
            is_named,
        )
    }

    /// The tags that give an item's first or last byte, and nothing outside the item but a comma.
    fn tags(&self, item: Span, offset: u32, neighbour: impl Fn() -> Option<Span>) -> Option<Span> {
        if let Map::Rendered(query) = self.map {
            let (output, tag) = query.write_around(offset)?;
            let outside = [Span { end: item.start, ..output }, Span { start: item.end, ..output }];
            return outside
                .iter()
                .all(|it| it.start >= it.end || ["", ","].contains(&it.of(&query.sql).trim()))
                .then_some(tag);
        }
        let (neighbour, text) = (neighbour()?, self.blocks.text);
        let is_start = offset == item.start;
        let side = if is_start {
            Span::new(neighbour.end as usize, text.len())
        } else {
            Span { start: 0, end: neighbour.start }
        };
        let mut tags = self.blocks.within(side).iter().filter(|it| it.kind != Kind::Text);
        let tag = if is_start { tags.next() } else { tags.next_back() }
            .filter(|it| it.kind == Kind::Expression)?;
        let tag = whole(tag, text);
        let gap = if is_start {
            Span { end: tag.start, ..side }
        } else {
            Span { start: tag.end, ..side }
        };
        // Without a render, only copied text on both sides shows that a tag gives no other item.
        let inner = (item.start..item.end).any(|it| self.copied(it).is_some());
        (inner && self.blocks.is_empty(gap, &[])).then_some(tag)
    }

    /// Adds the edits for the items of one list whose text goes, or gives one that has to stay.
    pub fn delete(
        &self,
        list: &List,
        cut_of: &dyn Fn(usize) -> Option<Cut>,
        edits: &mut Edits,
    ) -> Result<(), usize> {
        let text_of = |at: usize| {
            if let Some(Cut::Text(span)) = cut_of(list.items[at]) { Some(span) } else { None }
        };
        let positions = Vec::from_iter(0..list.items.len());
        for run in positions.chunk_by(|&a, &b| text_of(a).is_some() == text_of(b).is_some()) {
            let Some(spans) = run.iter().map(|&it| text_of(it)).collect::<Option<Vec<_>>>() else {
                continue;
            };
            let items = &list.items[run[0]..][..run.len()];
            let separators = self.separators(list, run[0], &spans)?;
            edits.in_sql.extend(
                items
                    .iter()
                    .map(|&it| self.outline.span(it))
                    .chain(separators.iter().map(|it| self.outline.tokens[it.0].span))
                    .map(|it| (it, String::new())),
            );
            // A comma that starts a line leaves a space, if the items were lined up after it.
            let column =
                |at: u32| self.blocks.text[..at as usize].rsplit('\n').next().unwrap_or_default();
            let pads = |comma: Span| {
                comma.start >= spans[spans.len() - 1].end
                    && column(comma.start).trim().is_empty()
                    && column(spans[0].start).len() > column(comma.start).len()
            };
            edits.in_template.extend(
                separators.iter().map(|&(_, it)| (it, if pads(it) { " " } else { "" }.into())),
            );
            edits.in_template.extend(spans.into_iter().map(|it| (it, String::new())));
        }
        for &(token, number) in &list.numbers {
            let earlier =
                Vec::from_iter(list.items.iter().take(number).filter(|&&it| cut_of(it).is_some()));
            let Some(&&first) = earlier.first() else { continue };
            let (place, new) =
                (self.token(token).ok_or(first)?, (number - earlier.len()).to_string());
            edits.in_sql.push((self.outline.tokens[token].span, new.clone()));
            edits.in_template.push((place, new));
        }
        Ok(())
    }

    /// The commas that go with a run of items, each as its token and its place. A comma must be in
    /// the same branch as its item, or another branch would be left with too many or too few.
    fn separators(
        &self,
        list: &List,
        first: usize,
        spans: &[Span],
    ) -> Result<Vec<(usize, Span)>, usize> {
        let items = &list.items[first..][..spans.len()];
        let comma = |token: usize| {
            Some((token, self.token(token).filter(|_| self.outline.is(token, &[","]))?))
        };
        let is_tight = |start: u32, end: u32| {
            start <= end
                && self.blocks.within(Span { start, end }).iter().all(|it| it.kind == Kind::Text)
        };
        let tokens = |at: usize| &self.outline.items[items[at]].tokens;
        // A tag may give its item's comma too, which then is the one to go.
        let own = |at: usize, token: usize| {
            let Map::Rendered(query) = self.map else { return None };
            let (_, tag) = query.write_around(
                self.outline
                    .tokens
                    .get(token)
                    .filter(|_| self.outline.is(token, &[","]))?
                    .span
                    .start,
            )?;
            (self.token(token).is_none() && spans[at].to(tag) == spans[at])
                .then_some((token, spans[at]))
        };
        let owned = |at: usize| [own(at, tokens(at).start - 1), own(at, tokens(at).end)];
        let before = |at: usize| match owned(at) {
            [None, None] => {
                comma(tokens(at).start - 1).filter(|(_, it)| is_tight(it.end, spans[at].start))
            }
            [first, _] => first,
        };
        let after = |at: usize| match owned(at) {
            [None, None] => {
                comma(tokens(at).end).filter(|(_, it)| is_tight(spans[at].end, it.start))
            }
            [_, last] => last,
        };
        let split = |at: usize| {
            (0..at).map(before).chain((at..items.len()).map(after)).collect::<Option<Vec<_>>>()
        };
        let last = items.len() - 1;
        let leads = before(0).is_some_and(|(_, it)| {
            self.blocks.text[..it.start as usize].trim_end_matches([' ', '\t']).ends_with('\n')
        });
        let usual = if leads { [items.len(), 0] } else { [0, items.len()] };
        // The last item has no comma after it, so the one before the run goes.
        let at_end = || {
            let mut found = (0..last).map(after).collect::<Option<Vec<_>>>()?;
            if list.kind == ListKind::Ctes && items.len() == list.items.len() {
                found.push((
                    list.keyword,
                    self.token(list.keyword).filter(|it| is_tight(it.end, spans[0].start))?,
                ));
                return Some(found);
            }
            let (token, place) = comma(tokens(0).start - 1)
                .filter(|_| !self.outline.is(tokens(last).end, &[","]))?;
            let deleted = Vec::from_iter(spans.iter().copied().chain(found.iter().map(|it| it.1)));
            let is_alone = self.blocks.side_at(place.start)
                == self.blocks.side_at(spans[last].start)
                && self
                    .blocks
                    .is_empty(Span { start: place.end, end: spans[last].start }, &deleted);
            found.push((token, place));
            is_alone.then_some(found)
        };
        let found = usual.into_iter().chain(1..items.len()).find_map(split).or_else(at_end);
        found.ok_or_else(|| {
            items[(0..last).find(|&it| after(it).is_none() && before(it).is_none()).unwrap_or(last)]
        })
    }
}
