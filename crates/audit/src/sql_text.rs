//! What can be told from logged SQL without parsing it: its marker comments, and which other
//! queries it is the same as.

use lineage_core::Dialect;
use xxhash_rust::xxh3::xxh3_128;

use crate::quotes::quote_or_backslash;

/// After one of these, a literal may name a table or a column, or hold SQL.
const MAKE_LITERALS_MATTER: [&str; 17] = [
    "call",
    "columns",
    "do",
    "element_at",
    "execute",
    "function",
    "identifier",
    "pivot",
    "procedure",
    "query",
    "query_table",
    "search_path",
    "struct_extract",
    "table",
    "table_changes",
    "unload",
    "unpivot",
];

/// A bit for each letter that one of those starts with.
const INITIALS: u32 = {
    let (mut initials, mut at) = (0, 0);
    while at < MAKE_LITERALS_MATTER.len() {
        initials |= 1 << (MAKE_LITERALS_MATTER[at].as_bytes()[0] & 31);
        at += 1;
    }
    initials
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Word,
    QuotedName,
    Number,
    String,
    Comment,
    Space,
    Symbol,
}

#[derive(Default)]
pub(crate) struct Scan<'a> {
    pub fingerprint: u128,
    /// Those before the first token, and those after the last.
    pub comments: [&'a str; 2],
}

#[derive(Default)]
pub(crate) struct Scanner {
    shape: Vec<u8>,
}

impl Scanner {
    pub fn scan<'a>(&mut self, sql: &'a str, dialect: Dialect) -> Scan<'a> {
        let (mut shape, bytes) = (Shape::within(&mut self.shape, sql), sql.as_bytes());
        let (mut first, mut end, mut offset) = (None, 0, 0);
        let (mut previous, mut before_previous): (&[u8], &[u8]) = (b"", b"");
        let (mut literals_matter, mut has_keys, mut in_list, mut is_glued) =
            (false, false, false, false);
        while offset < bytes.len() {
            let rest = &bytes[offset..];
            let (kind, length) = token(rest, dialect);
            offset += length;
            if matches!(kind, Kind::Space | Kind::Comment) {
                is_glued = false;
                continue;
            }
            let text = &rest[..length];
            let follows = |word: &[u8]| previous.eq_ignore_ascii_case(word);
            let is_kept = match kind {
                // `GROUP BY 2`, and `project-123.d.t`.
                Kind::Number => {
                    (has_keys && !in_list && (follows(b"by") || matches!(previous, b"," | b"(")))
                        || (is_glued && matches!(previous, b"-" | b"." | b"$" | b"#" | b"["))
                }
                // `s['field']`, `FROM 'file'` and `* ILIKE 'pattern'`.
                Kind::String => {
                    previous == b"["
                        || follows(b"from")
                        || follows(b"join")
                        || before_previous == b"*"
                }
                _ => true,
            };
            if is_kept || literals_matter {
                shape.append(rest, length);
            } else if in_list && shape.bytes().ends_with(b"?\0,\0") {
                shape.length -= 2;
            } else {
                shape.append(b"?", 1);
            }
            if kind == Kind::Word && length > 1 {
                has_keys |=
                    text.eq_ignore_ascii_case(b"by") || text.eq_ignore_ascii_case(b"distinct");
                literals_matter |= makes_literals_matter(text);
            }
            in_list = (text == b"(" && follows(b"in"))
                || (in_list && (text == b"," || matches!(kind, Kind::Number | Kind::String)));
            first.get_or_insert(offset - length);
            end = if text == b";" { end } else { offset };
            (before_previous, previous, is_glued) = (previous, text, true);
        }
        let first = first.unwrap_or(sql.len());
        let comments = [sql.get(..first), sql.get(end.max(first)..)].map(Option::unwrap_or_default);
        Scan { fingerprint: xxh3_128(shape.bytes()), comments }
    }
}

/// The tokens that tell a query from others, each followed by a zero.
struct Shape<'a> {
    room: &'a mut [u8],
    length: usize,
}

impl<'a> Shape<'a> {
    /// Copying this many bytes and keeping some is quicker than copying just enough.
    const STRIDE: usize = 32;

    fn within(room: &'a mut Vec<u8>, sql: &str) -> Self {
        room.resize(room.len().max(2 * sql.len() + Self::STRIDE), 0);
        Self { room, length: 0 }
    }

    #[inline(always)]
    fn append(&mut self, rest: &[u8], length: usize) {
        let room = &mut self.room[self.length..];
        match rest.get(..Self::STRIDE) {
            Some(more) if length <= Self::STRIDE => room[..Self::STRIDE].copy_from_slice(more),
            _ => room[..length].copy_from_slice(&rest[..length]),
        }
        room[length] = 0;
        self.length += length + 1;
    }

    fn bytes(&self) -> &[u8] {
        &self.room[..self.length]
    }
}

fn makes_literals_matter(word: &[u8]) -> bool {
    let is =
        |part: Option<&[u8; 5]>, own: &[u8]| part.is_some_and(|it| it.eq_ignore_ascii_case(own));
    let is_listed = |own: &&str| word.eq_ignore_ascii_case(own.as_bytes());
    let may_be_listed = INITIALS & 1 << (word[0] & 31) != 0;
    (may_be_listed && MAKE_LITERALS_MATTER.iter().any(is_listed))
        || is(word.first_chunk(), b"read_")
        || is(word.last_chunk(), b"_scan")
}

/// The SQL with a space in place of each string and comment.
pub fn without_literals(sql: &str, dialect: Dialect) -> String {
    let (mut code, mut rest) = (String::new(), sql);
    while !rest.is_empty() {
        let (kind, length) = token(rest.as_bytes(), dialect);
        let (text, after) = rest.split_at(rest.ceil_char_boundary(length));
        code += if matches!(kind, Kind::String | Kind::Comment) { " " } else { text };
        rest = after;
    }
    code
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte >= 0x80
}

fn run(bytes: &[u8], holds: impl Fn(u8) -> bool) -> usize {
    bytes.iter().position(|&it| !holds(it)).unwrap_or(bytes.len())
}

/// The kind and length of the first token. Whatever is left open runs to the end.
#[inline(always)]
fn token(bytes: &[u8], dialect: Dialect) -> (Kind, usize) {
    use Dialect::*;
    let is_google_like = || matches!(dialect, BigQuery | Databricks);
    let escapes = || is_google_like() || matches!(dialect, Snowflake | Redshift);
    let line = || (Kind::Comment, memchr::memchr2(b'\n', b'\r', bytes).unwrap_or(bytes.len()));
    match *bytes {
        [b',' | b'.' | b'(' | b')', ..] => (Kind::Symbol, 1),
        [b' ' | b'\t' | b'\n' | b'\x0c' | b'\r', ..] => {
            (Kind::Space, run(bytes, |it| it.is_ascii_whitespace()))
        }
        [b'-', b'-', ..] => line(),
        [b'#', ..] if dialect == BigQuery => line(),
        [b'/', b'/', ..] if dialect == Snowflake => line(),
        [b'/', b'*', ..] => {
            (Kind::Comment, block_comment(bytes, !matches!(dialect, BigQuery | Snowflake | Trino)))
        }
        [b'\'', b'\'', b'\'', ..] | [b'"', b'"', b'"', ..] if dialect == BigQuery => {
            (Kind::String, quoted(bytes, 3, true))
        }
        [b'\'', ..] => (Kind::String, quoted(bytes, 1, escapes())),
        [b'"', ..] if is_google_like() => (Kind::String, quoted(bytes, 1, true)),
        [b'"' | b'`', ..] => (Kind::QuotedName, quoted(bytes, 1, dialect == BigQuery)),
        [b'e' | b'E', b'\'', ..] if !escapes() => (Kind::String, 1 + quoted(&bytes[1..], 1, true)),
        [b'r' | b'R', b'\'' | b'"', ..] if dialect == Databricks => {
            (Kind::String, 1 + quoted(&bytes[1..], 1, false))
        }
        [b'$', ..]
            if !is_google_like()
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
    let tag = run(&bytes[1..], |it| it.is_ascii_alphabetic() || it == b'_');
    let marks = bytes.get(..tag + 2).filter(|marks| marks.ends_with(b"$"))?;
    let end = memchr::memmem::find(&bytes[marks.len()..], marks);
    Some(end.map_or(bytes.len(), |end| end + 2 * marks.len()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use Dialect::*;

    fn are_same(dialect: Dialect, a: &str, b: &str) -> bool {
        let print = |sql| Scanner::default().scan(sql, dialect).fingerprint;
        print(a) == print(b)
    }

    #[test]
    fn literals_comments_and_layout_make_no_difference() {
        let pairs = [
            (
                BigQuery,
                "select a from t where b = 'x' limit 1",
                "/* c */ select a\nfrom t where b=\"y\\\"\" limit 20 # d",
            ),
            (Postgres, "select a from t where b in (1, 2.5, 3)", "select a from t where b in (4)"),
            (Postgres, "select $x$ it's $x$, E'\\'' from t", "select 'a\\', '' from t"),
        ];
        for (dialect, a, b) in pairs {
            assert!(are_same(dialect, a, b), "{a}");
        }
    }

    #[test]
    fn a_literal_that_decides_what_is_read_does() {
        let templates = [
            (BigQuery, "select a from project-N.d.t"),
            (BigQuery, "select a from d.events_2026010N"),
            (BigQuery, "select a from (select * from t order by 1, N limit 1)"),
            (BigQuery, "execute immediate 'select cN from t'"),
            (Snowflake, "select a from identifier('tN')"),
            (Snowflake, "select * ilike '%N%' from t"),
            (Snowflake, "select $N from t"),
            (Postgres, "select \"cN\" from t"),
            (Postgres, "select 'a\\', cN, 'b' from t"),
            (DuckDb, "select s['fN'] from t"),
            (DuckDb, "select columns('cN') from t"),
            (Redshift, "unload ('select cN from t') to 's3://b'"),
        ];
        for (dialect, sql) in templates {
            assert!(!are_same(dialect, &sql.replace('N', "2"), &sql.replace('N', "3")), "{sql}");
        }
    }

    #[test]
    fn only_the_comments_at_the_ends_are_markers() {
        let sql = "/* a */ select '/* b */' /* c */ from t; -- d";
        assert_eq!(Scanner::default().scan(sql, Postgres).comments, ["/* a */ ", "; -- d"]);
        assert_eq!(without_literals("select a, 'é\\é", BigQuery), "select a,  ");
    }
}
