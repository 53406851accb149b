//! Cuts each list of a JSON answer down to one page.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::ops::Range;

use lineage_report::json::EscapingControls;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Result, Value};

use crate::members::{Encoder, Member, Members, split};

/// No list of an answer has more items than this.
pub const MOST_ITEMS: usize = 10_000;

#[derive(Clone, Copy, Debug, Default)]
pub struct Page {
    pub offset: Option<usize>,
    pub limit: Option<usize>,
}

impl Page {
    /// The positions of its items in each list.
    pub fn items(self) -> Range<usize> {
        let offset = self.offset.unwrap_or(0);
        offset..offset.saturating_add(self.limit.unwrap_or(MOST_ITEMS))
    }
}

/// Present if a page was asked for, or if a list is longer than one.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Page")]
pub struct PageNote<'a> {
    offset: usize,
    limit: usize,
    /// The whole length of each list.
    totals: BTreeMap<&'a str, usize>,
    /// Null on the last page.
    next_offset: Option<usize>,
}

impl<'a> PageNote<'a> {
    fn new<Part>(members: &'a Members<Part>, offset: usize, limit: usize) -> Self {
        let totals = BTreeMap::from_iter(members.iter().filter_map(|(key, it)| match it {
            Member::List { total, .. } => Some((&**key, *total)),
            Member::Whole(_) => None,
        }));
        let end = offset.saturating_add(limit);
        let next_offset = totals.values().any(|&total| total > end).then_some(end);
        Self { offset, limit, totals, next_offset }
    }
}

/// An answer as the text of its parts, from which pages are put together by copying.
#[derive(Debug)]
pub struct PagedText {
    /// Only the items at these positions are built.
    pub(crate) wanted: Range<usize>,
    text: Vec<u8>,
    members: Members<Range<usize>>,
}

impl Encoder for Vec<u8> {
    type Part = Range<usize>;

    fn encode<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<Range<usize>> {
        let start = self.len();
        serde_json::to_writer(&mut *self, value)?;
        // With a comma after each, any run of a list's items is one slice.
        self.push(b',');
        Ok(start..self.len() - 1)
    }
}

impl PagedText {
    pub fn new(wanted: Range<usize>) -> Self {
        Self { wanted, text: Vec::new(), members: Vec::new() }
    }

    pub(crate) fn fill(&mut self, answer: &impl Serialize) -> Result<()> {
        self.members = split(answer, self.wanted.clone(), &mut self.text)?;
        Ok(())
    }

    /// How many bytes of text it holds.
    pub fn size(&self) -> usize {
        self.text.len()
    }

    /// The page must lie among the wanted items. An answer that needs no paging is what the command
    /// prints, less the indentation, which is nearly half of a large one.
    pub fn page(&self, page: Page) -> io::Result<Vec<u8>> {
        let (offset, limit) = (page.offset.unwrap_or(0), page.limit.unwrap_or(MOST_ITEMS));
        let note = PageNote::new(&self.members, offset, limit);
        let is_paged = page.offset.or(page.limit).or(note.next_offset).is_some();
        let mut bytes = Vec::with_capacity(if is_paged { 0 } else { self.text.len() + 1024 });
        let out = &mut EscapingControls(&mut bytes);
        for (at, (key, member)) in self.members.iter().enumerate() {
            write!(out, "{}\"{key}\":", if at == 0 { '{' } else { ',' })?;
            match member {
                Member::Whole(part) => out.write_all(&self.text[part.clone()])?,
                Member::List { items, .. } => {
                    out.write_all(b"[")?;
                    let mut wanted = items.iter().skip(offset - self.wanted.start).take(limit);
                    if let Some(first) = wanted.next() {
                        out.write_all(
                            &self.text[first.start..wanted.next_back().unwrap_or(first).end],
                        )?;
                    }
                    out.write_all(b"]")?;
                }
            }
        }
        if is_paged {
            out.write_all(b",\"page\":")?;
            serde_json::to_writer(&mut *out, &note)?;
        }
        out.write_all(b"}\n")?;
        Ok(bytes)
    }
}

/// One page of an answer as values. The items outside that page are never built.
#[derive(Debug)]
pub struct PagedValues {
    pub(crate) wanted: Range<usize>,
    members: Members<Value>,
}

struct ToValue;

impl Encoder for ToValue {
    type Part = Value;

    fn encode<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<Value> {
        serde_json::to_value(value)
    }
}

impl PagedValues {
    pub fn new(offset: usize, limit: usize) -> Self {
        Self { wanted: offset..offset.saturating_add(limit), members: Vec::new() }
    }

    pub fn fill(&mut self, answer: &impl Serialize) -> Result<()> {
        self.members = split(answer, self.wanted.clone(), &mut ToValue)?;
        Ok(())
    }

    /// The page with its `page` member, or a shorter one if `limit` is now lower.
    pub fn to_value(&self, limit: usize) -> Value {
        let note = PageNote::new(&self.members, self.wanted.start, limit);
        let members = self.members.iter().map(|(key, member)| match member {
            Member::Whole(value) => (&**key, value.clone()),
            Member::List { items, .. } => (&**key, items.iter().take(limit).cloned().collect()),
        });
        members.chain([("page", serde_json::json!(note))]).collect()
    }
}
