//! Parses the two long sections of an artifact on all cores, a few megabytes of its file at a time.
//!
//! Where an entry starts is only guessed. A guess counts once the piece before it has ended just
//! there, so the result is that of one pass. What is in any way amiss is left to that pass, which
//! can say what and where.

use std::io::{BufRead, Read};

use lineage_core::text;
use memchr::memmem;
use rayon::prelude::*;
use serde::de::{DeserializeOwned, IgnoredAny};

const PIECE_BYTES: usize = if cfg!(test) { 40 } else { 1 << 19 };
const SECTIONS: [&str; 2] = ["nodes", "sources"];
const ID_STARTS: [&str; 4] = ["\"model.", "\"test.", "\"source.", "\"seed."];

type Entries<T> = Vec<(String, T)>;

/// The next part of a file that is plain UTF-8.
struct Window<R> {
    file: R,
    text: String,
}

impl<R: BufRead> Window<R> {
    /// Drops what is before `start`, and reads on until it has at least `length` bytes or the file ends.
    fn slide(&mut self, start: usize, length: usize) -> Option<()> {
        let mut bytes = std::mem::take(&mut self.text).into_bytes();
        bytes.drain(..start);
        let missing = length.saturating_sub(bytes.len());
        self.file.by_ref().take(missing as u64).read_to_end(&mut bytes).ok()?;
        // This ends it between two characters, and never in a number.
        self.file.read_until(b'"', &mut bytes).ok()?;
        self.text = String::from_utf8(bytes).ok()?;
        text::garbled_places(&self.text).next().is_none().then_some(())
    }

    /// Reads on until the window is long enough for `read`.
    fn with<T>(&mut self, read: impl Fn(&str) -> Option<T>) -> Option<T> {
        loop {
            let (found, length) = (read(&self.text), self.text.len());
            if found.is_some() {
                return found;
            }
            self.slide(0, 2 * length + PIECE_BYTES).filter(|()| self.text.len() > length)?;
        }
    }
}

/// The artifact with those sections empty, and their entries.
pub(super) fn parse<A, T>(file: impl BufRead) -> Option<(A, [Entries<T>; 2])>
where
    A: DeserializeOwned,
    T: DeserializeOwned + Send,
{
    let (mut window, mut others) = (Window { file, text: String::new() }, String::new());
    let (mut sections, mut mark) = ([None, None], '{');
    while sections.iter().any(Option::is_none) {
        let member = window.with(|json| {
            if mark == ',' && after(json, 0, '}').is_some() {
                return Some(None);
            }
            let (name, colon) = value::<String>(json, after(json, 0, mark)?)?;
            let start = after(json, colon, ':')?;
            Some(Some(match SECTIONS.iter().position(|it| *it == name) {
                None => (None, value::<IgnoredAny>(json, start)?.1),
                position => (position, after(json, start, '{')?),
            }))
        })?;
        let Some((position, end)) = member else { break };
        others.push_str(&window.text[..end]);
        window.slide(end, 0)?;
        if let Some(position) = position {
            sections[position] = Some(section(&mut window)?);
            others.push('}');
        }
        mark = ',';
    }
    window.slide(0, usize::MAX)?;
    others.push_str(&window.text);
    Some((serde_json::from_str(&others).ok()?, sections.map(Option::unwrap_or_default)))
}

/// The window starts inside the section's brace, and is left after its end.
fn section<T: DeserializeOwned + Send>(window: &mut Window<impl BufRead>) -> Option<Entries<T>> {
    let mut entries = Vec::new();
    let mut next = after(&window.text, 0, '}').map_or(Next::Entry(0), Next::End);
    // A few at a time, since the section's end is not known and what follows it is not wanted.
    let count = 8 * rayon::current_num_threads();
    while let Next::Entry(first) = next {
        window.slide(first, (count + 2) * PIECE_BYTES)?;
        let (more, following) = window.with(|json| pieces(json, count))?;
        entries.extend(more);
        next = following;
    }
    let Next::End(end) = next else { return None };
    window.slide(end, 0)?;
    Some(entries)
}

/// The entries of up to so many pieces. It gives nothing if not even the first can be read.
fn pieces<T: DeserializeOwned + Send>(json: &str, count: usize) -> Option<(Entries<T>, Next)> {
    let mut starts = vec![0];
    starts.extend((1..=count).filter_map(|it| likely_entry(json, it * PIECE_BYTES)));
    starts.extend((starts.len() == 1).then_some(PIECE_BYTES));
    let pieces = starts.par_windows(2).with_max_len(1).map(|it| piece(json, it[0], it[1]));
    let (mut entries, mut next) = (Vec::new(), Next::Entry(0));
    for (piece, &start) in pieces.collect::<Vec<_>>().into_iter().zip(&starts) {
        if let Some((more, following)) = piece.filter(|_| next == Next::Entry(start)) {
            entries.extend(more);
            next = following;
        }
    }
    (next != Next::Entry(0)).then_some((entries, next))
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Next {
    Entry(usize),
    End(usize),
}

/// The entries that start from `at` on and before `end`.
fn piece<T: DeserializeOwned>(json: &str, mut at: usize, end: usize) -> Option<(Entries<T>, Next)> {
    let mut entries = Vec::new();
    while at < end {
        let (id, colon) = value(json, at)?;
        let (entry, comma) = value(json, after(json, colon, ':')?)?;
        entries.push((id, entry));
        match after(json, comma, ',') {
            Some(next) => at = next,
            None => return Some((entries, Next::End(after(json, comma, '}')?))),
        }
    }
    Some((entries, Next::Entry(at)))
}

/// An id that follows an object, within a piece's length of `from`.
fn likely_entry(json: &str, from: usize) -> Option<usize> {
    let (bytes, end) = (json.as_bytes(), json.len().min(from + PIECE_BYTES));
    let follows_entry = |&at: &usize| {
        let before = bytes[..at].trim_ascii_end().strip_suffix(b",");
        before.is_some_and(|it| it.trim_ascii_end().ends_with(b"}"))
    };
    let window = bytes.get(from..end)?;
    let first = |id: &&str| memmem::find_iter(window, id).map(|at| from + at).find(follows_entry);
    ID_STARTS.iter().find_map(first)
}

/// With the offset after it.
fn value<T: DeserializeOwned>(json: &str, at: usize) -> Option<(T, usize)> {
    let mut values = serde_json::Deserializer::from_str(json.get(at..)?).into_iter();
    Some((values.next()?.ok()?, at + values.byte_offset()))
}

/// Where the text goes on after this mark, if it is the next.
fn after(json: &str, at: usize, mark: char) -> Option<usize> {
    let is_space = |it| matches!(it, ' ' | '\n' | '\r' | '\t');
    let rest = json.get(at..)?.trim_start_matches(is_space).strip_prefix(mark)?;
    Some(json.len() - rest.trim_start_matches(is_space).len())
}

#[cfg(test)]
mod tests {
    use serde_json::{Map, Value, json};

    use super::*;

    fn artifact() -> Value {
        let entry = |number: usize| {
            let decoys = json!({"a": {}, "model.decoy": {"sql": "}, \"model.x\": {"}});
            let own =
                if number.is_multiple_of(3) { decoys } else { json!({"é": "é".repeat(number)}) };
            (format!("{}.p.{number}", ["model", "test", "other"][number / 7 % 3]), own)
        };
        let entries = |numbers: std::ops::Range<usize>| Map::from_iter(numbers.map(entry));
        json!({"metadata": {"nodes": 1}, "nodes": entries(0..90), "sources": entries(90..99), "z": entries(0..9)})
    }

    fn joined(json: &str) -> Option<Value> {
        let (mut whole, sections) = parse::<Value, Value>(json.as_bytes())?;
        for (name, entries) in SECTIONS.into_iter().zip(sections) {
            assert_eq!(whole[name], json!({}));
            whole[name] = Map::from_iter(entries).into();
        }
        Some(whole)
    }

    #[test]
    fn the_pieces_make_the_whole_in_any_layout() {
        for text in [format!("{}", artifact()), format!("{:#}", artifact())] {
            assert_eq!(joined(&text), Some(artifact()));
        }
    }

    #[test]
    fn damage_anywhere_is_judged_as_one_pass_judges_it() {
        let text = artifact().to_string();
        for (at, letter) in text.char_indices().filter(|(_, it)| "{}:,\"".contains(*it)) {
            let damaged = [&text[..at], &text[at + letter.len_utf8()..]].concat();
            assert_eq!(joined(&damaged), serde_json::from_str(&damaged).ok(), "at {at}");
            assert_eq!(joined(&text[..at]), None);
        }
    }
}
