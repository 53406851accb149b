//! Cuts each list of a JSON answer down to one page.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

/// In any one list of an answer.
pub const MOST_ITEMS: usize = 10_000;

#[derive(Clone, Copy, Debug, Default)]
pub struct Page {
    pub offset: Option<usize>,
    pub limit: Option<usize>,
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

impl Page {
    /// Nothing, if the answer stays as it is.
    pub fn of(self, answer: &[u8]) -> serde_json::Result<Option<Vec<u8>>> {
        let is_asked = self.offset.or(self.limit).is_some();
        // Each item has a line of its own.
        if !is_asked && memchr::memchr_iter(b'\n', answer).count() < MOST_ITEMS {
            return Ok(None);
        }
        let (offset, limit) = (self.offset.unwrap_or(0), self.limit.unwrap_or(MOST_ITEMS));
        let (mut members, mut totals) = (BTreeMap::new(), BTreeMap::new());
        for (key, value) in serde_json::from_slice::<BTreeMap<&str, &RawValue>>(answer)? {
            if value.get().starts_with('[') && !matches!(key, "notes" | "blockers") {
                let items: Vec<&RawValue> = serde_json::from_str(value.get())?;
                totals.insert(key, items.len());
                members.insert(
                    key,
                    to_raw_value(&Vec::from_iter(items.iter().skip(offset).take(limit)))?,
                );
            } else {
                members.insert(key, value.to_owned());
            }
        }
        let end = offset.saturating_add(limit);
        let next_offset = totals.values().any(|&total| total > end).then_some(end);
        if !is_asked && next_offset.is_none() {
            return Ok(None);
        }
        members.insert("page", to_raw_value(&PageNote { offset, limit, totals, next_offset })?);
        serde_json::to_vec(&members).map(Some)
    }
}
