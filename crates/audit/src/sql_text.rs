//! Splits logged SQL into rough tokens, without parsing it.

use lineage_core::Dialect;
use lineage_core::StringSyntax::{Raw, Standard, TripleQuoted};

use crate::quotes::quote_or_backslash;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Word,
    QuotedName,
    Number,
    String,
    Comment,
    Space,
    Symbol,
}

/// The SQL with a space in place of each string and comment.
pub fn without_literals(sql: &str, dialect: Dialect) -> String {
    let blank =
        |(kind, text)| if matches!(kind, Kind::String | Kind::Comment) { " " } else { text };
    tokens(sql, dialect).map(blank).collect()
}

/// The comment that runs to the end of SQL which is all on one line.
pub fn line_comment(sql: &str, dialect: Dialect) -> Option<&str> {
    let (sql, bytes) = (sql.trim_end(), sql.trim_end().as_bytes());
    let may_have = memchr::memchr2(b'\n', b'\r', bytes).is_none()
        && ["--", "#", "//"].iter().any(|it| sql.contains(it));
    let last = tokens(if may_have { sql } else { "" }, dialect).last();
    last.filter(|(kind, text)| *kind == Kind::Comment && !text.starts_with("/*")).map(|it| it.1)
}

/// Lists the string literals of some SQL, with their quotes.
pub fn strings(sql: &str, dialect: Dialect) -> impl Iterator<Item = &str> {
    let has_any = sql.contains(['\'', '"', '$']);
    let all = tokens(if has_any { sql } else { "" }, dialect);
    all.filter(|(kind, _)| *kind == Kind::String).map(|(_, text)| text)
}

fn tokens(mut rest: &str, dialect: Dialect) -> impl Iterator<Item = (Kind, &str)> {
    std::iter::from_fn(move || {
        let (kind, length) = (!rest.is_empty()).then(|| token(rest.as_bytes(), dialect))?;
        let text;
        (text, rest) = rest.split_at(rest.ceil_char_boundary(length));
        Some((kind, text))
    })
}

pub(crate) const fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte >= 0x80
}

fn run(bytes: &[u8], holds: impl Fn(u8) -> bool) -> usize {
    bytes.iter().position(|&it| !holds(it)).unwrap_or(bytes.len())
}

/// The kind and length of the first token. Whatever is left open runs to the end.
#[inline(always)]
pub(crate) fn token(bytes: &[u8], dialect: Dialect) -> (Kind, usize) {
    let strings = || dialect.traits().strings;
    let has_double_quotes = || matches!(strings(), TripleQuoted | Raw);
    let escapes = || strings() != Standard;
    let starts = |mark: &str| bytes.starts_with(mark.as_bytes());
    let line = || (Kind::Comment, memchr::memchr2(b'\n', b'\r', bytes).unwrap_or(bytes.len()));
    match *bytes {
        [b',' | b'.' | b'(' | b')', ..] => (Kind::Symbol, 1),
        [b' ' | b'\t' | b'\n' | b'\x0c' | b'\r', ..] => {
            (Kind::Space, run(bytes, |it| it.is_ascii_whitespace()))
        }
        [b'-', b'-', ..] => line(),
        [b'#' | b'/', ..] if dialect.traits().line_comment.is_some_and(starts) => line(),
        // A stage's path, such as `@s/out/*`.
        [b'@', ..] if dialect.traits().has_stages => (
            Kind::QuotedName,
            run(bytes, |it| !it.is_ascii_whitespace() && !b"(),;'\"".contains(&it)),
        ),
        [b'/', b'*', ..] => (Kind::Comment, block_comment(bytes, dialect.traits().nests_comments)),
        [b'\'', b'\'', b'\'', ..] | [b'"', b'"', b'"', ..] if strings() == TripleQuoted => {
            (Kind::String, quoted(bytes, 3, true))
        }
        [b'\'', ..] => (Kind::String, quoted(bytes, 1, escapes())),
        [b'"', ..] if has_double_quotes() => (Kind::String, quoted(bytes, 1, true)),
        [b'"' | b'`', ..] => (Kind::QuotedName, quoted(bytes, 1, strings() == TripleQuoted)),
        [b'[', ..] if dialect == Dialect::TSql => {
            (Kind::QuotedName, memchr::memchr(b']', bytes).map_or(bytes.len(), |it| it + 1))
        }
        [b'e' | b'E', b'\'', ..] if !escapes() => (Kind::String, 1 + quoted(&bytes[1..], 1, true)),
        [b'r' | b'R', b'\'' | b'"', ..] if strings() == Raw => {
            (Kind::String, 1 + quoted(&bytes[1..], 1, false))
        }
        [b'$', ..]
            if !has_double_quotes()
                && let Some(length) = dollar_quoted(bytes) =>
        {
            (Kind::String, length)
        }
        [first, ..] if is_word(first) => word_or_number(bytes),
        _ => (Kind::Symbol, 1),
    }
}

#[inline(always)]
fn word_or_number(bytes: &[u8]) -> (Kind, usize) {
    let (word, after) = bytes.split_at(run(bytes, |it| is_word(it) || it == b'$'));
    if !word.iter().all(u8::is_ascii_digit) {
        return (Kind::Word, word.len());
    }
    let decimals = after.strip_prefix(b".").map_or(0, |rest| run(rest, |it| it.is_ascii_digit()));
    (Kind::Number, word.len() + decimals + decimals.min(1))
}

/// A doubled quote reads as two strings, which does no harm.
#[inline(always)]
fn quoted(bytes: &[u8], marks: usize, escapes: bool) -> usize {
    let (mut at, quote) = (marks, bytes[0]);
    while let Some(found) = bytes.get(at..).and_then(|rest| quote_or_backslash(rest, quote)) {
        at += found;
        if bytes[at] == quote && (marks == 1 || bytes[at..].starts_with(&bytes[..marks])) {
            return at + marks;
        }
        at += if escapes && bytes[at] == b'\\' { 2 } else { 1 };
    }
    bytes.len()
}

fn block_comment(bytes: &[u8], nests: bool) -> usize {
    let (mut at, mut depth) = (2, 1);
    while depth > 0 && at < bytes.len() {
        (at, depth) = match &bytes[at..] {
            [b'*', b'/', ..] => (at + 2, depth - 1),
            [b'/', b'*', ..] if nests => (at + 2, depth + 1),
            _ => (at + 1, depth),
        };
    }
    at
}

/// `$$…$$` or `$tag$…$tag$`
fn dollar_quoted(bytes: &[u8]) -> Option<usize> {
    let is_parameter = bytes.get(1)?.is_ascii_digit();
    let tag = if is_parameter { 0 } else { run(&bytes[1..], is_word) };
    let marks = bytes.get(..tag + 2).filter(|marks| marks.ends_with(b"$"))?;
    let end = memchr::memmem::find(&bytes[marks.len()..], marks);
    Some(end.map_or(bytes.len(), |end| end + 2 * marks.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_string_that_is_left_open_runs_to_the_end() {
        assert_eq!(without_literals("select a, 'é\\é", Dialect::BigQuery), "select a,  ");
    }
}
