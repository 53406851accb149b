//! Text as people save it, and places in it.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE, WINDOWS_1252};

use crate::{Excerpt, Span};

/// Bytes kept on each side of a place in a very long line.
const EXCERPT_REACH: usize = 160;

/// Decodes UTF-8 or UTF-16, with or without a byte order mark, and otherwise Windows-1252.
pub fn decode(bytes: Vec<u8>) -> String {
    let unmarked = match bytes[..] {
        [first, 0, ..] if first != 0 => Some(UTF_16LE),
        [0, second, ..] if second != 0 => Some(UTF_16BE),
        _ => None,
    };
    match Encoding::for_bom(&bytes).map(|(encoding, _)| encoding).or(unmarked) {
        Some(encoding) => encoding.decode_with_bom_removal(&bytes).0.into_owned(),
        None => String::from_utf8(bytes)
            .unwrap_or_else(|error| WINDOWS_1252.decode(error.as_bytes()).0.into_owned()),
    }
}

/// A file's first bytes as text. Cutting UTF-8 mid-character garbles only what is not ASCII.
pub fn opening(path: &Path, length: u64) -> io::Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?.take(length).read_to_end(&mut bytes)?;
    Ok(decode(bytes))
}

/// Whether two names are equal but for letter case.
pub fn same_letters(a: &str, b: &str) -> bool {
    a == b || a.eq_ignore_ascii_case(b) || (!a.is_ascii() && a.to_lowercase() == b.to_lowercase())
}

/// The line on which `span` starts.
pub fn excerpt(text: &str, span: Span) -> Excerpt {
    let start = text.floor_char_boundary(span.start as usize);
    let line_start = text[..start].rfind('\n').map_or(0, |newline| newline + 1);
    let line_end = text[start..].find(['\r', '\n']).map_or(text.len(), |end| start + end);
    let from = text.floor_char_boundary(start.saturating_sub(EXCERPT_REACH)).max(line_start);
    let to = text.floor_char_boundary(start + EXCERPT_REACH).min(line_end);
    let end = text.floor_char_boundary(span.end as usize).clamp(start, to);
    Excerpt {
        line: memchr::memchr_iter(b'\n', &text.as_bytes()[..line_start]).count() as u32 + 1,
        column: text[line_start..start].chars().count() as u32 + 1,
        text: text[from..to].to_owned(),
        highlight: Span::new(start - from, end - from),
    }
}

/// SQL without its line breaks, indents and line comments, cut short after `longest` characters.
pub fn one_line(sql: &str, longest: usize) -> String {
    let is_plain = |byte: u8| byte.is_ascii_graphic() && byte != b'-';
    if sql.len() <= longest && sql.bytes().all(is_plain) {
        return sql.into();
    }
    let words = sql.lines().flat_map(|line| {
        let is_comment = |&(start, _): &(usize, _)| line[..start].matches('\'').count() % 2 == 0;
        let dashes = line.contains('-').then(|| line.match_indices("--"));
        let comment = dashes.and_then(|all| all.take(8).find(is_comment));
        line[..comment.map_or(line.len(), |(start, _)| start)].split_whitespace()
    });
    squeezed(words, longest)
}

/// The words with one space between each two, cut short after `longest` characters.
pub fn squeezed<'a>(words: impl Iterator<Item = &'a str>, longest: usize) -> String {
    let (mut line, mut room) = (String::new(), longest);
    let spaced = words.flat_map(|word| [" ", word]).skip(1);
    for part in spaced {
        let letters = if part.is_ascii() { part.len() } else { part.chars().count() };
        if letters > room {
            line.extend(part.chars().take(room).chain(['…']));
            break;
        }
        line.push_str(part);
        room -= letters;
    }
    line
}

/// One word for a POSIX shell, whatever is in it.
pub fn shell_quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}
