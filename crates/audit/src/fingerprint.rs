//! What can be told from logged SQL without parsing it: its marker comments, and which other
//! queries it is the same as.
//!
//! A literal is kept where its place shows that it matters. Whoever resolves the query must still
//! look out for one that turns out to name a table, or to hold SQL.

use lineage_core::Dialect;
use xxhash_rust::xxh3::xxh3_128;

use crate::sql_text::{Kind, is_word, token};

/// After one of these, a literal may name a table or a column, or hold SQL.
const MAKE_LITERALS_MATTER: [&str; 22] = [
    "array_extract",
    "call",
    "columns",
    "do",
    "element_at",
    "exec",
    "execute",
    "function",
    "identifier",
    "list_element",
    "list_extract",
    "pivot",
    "procedure",
    "query",
    "query_table",
    "search_path",
    "struct_extract",
    "table",
    "table_changes",
    "try_element_at",
    "unload",
    "unpivot",
];

/// After one of these, a number may be a column's position.
const START_KEYS: [&str; 2] = ["by", "distinct"];
/// This byte stands for a literal, and never occurs in UTF-8.
const LITERAL: u8 = 0xff;

#[derive(Default)]
pub(crate) struct Scan<'a> {
    pub fingerprint: u128,
    /// The comments before the first token, and those after the last.
    pub comments: [&'a str; 2],
}

#[derive(Default)]
pub(crate) struct Scanner {
    /// The query so far, less its comments and the literals that have no bearing on what it reads.
    shape: Vec<u8>,
    literals_matter: bool,
    has_keys: bool,
    /// Where in the shape the latest item of an `IN` list ends.
    list_end: Option<usize>,
}

impl Scanner {
    pub fn scan<'a>(&mut self, sql: &'a str, dialect: Dialect) -> Scan<'a> {
        self.shape.clear();
        (self.literals_matter, self.has_keys, self.list_end) = Default::default();
        let bytes = sql.as_bytes();
        let first = first_token(bytes, dialect);
        let (mut offset, mut copied, mut after_comment, mut end) = (first, first, first, first);
        let mut is_unclosed = first == bytes.len();
        loop {
            let start = offset + plain_run(&bytes[offset..]);
            if start == bytes.len() {
                break;
            }
            let (kind, length) = token(&bytes[start..], dialect);
            offset = start + length;
            let text = &bytes[start..offset];
            if kind == Kind::Word {
                self.has_keys |= is_among(text, &START_KEYS);
                self.literals_matter |= is_among(text, &MAKE_LITERALS_MATTER);
            } else if matches!(kind, Kind::Comment | Kind::Number | Kind::String) || text == b"(" {
                self.shape.extend_from_slice(&bytes[copied..start]);
                self.add(kind, text);
                copied = offset;
            }
            is_unclosed = offset == bytes.len() && is_left_open(kind, text);
            if kind == Kind::Comment {
                end = end_of_code(&bytes[..start], after_comment).unwrap_or(end);
                after_comment = offset;
            }
        }
        self.shape.extend_from_slice(&bytes[copied..]);
        let end = end_of_code(bytes, after_comment).unwrap_or(end);
        let comments = [sql.get(..first), sql.get(end..)].map(Option::unwrap_or_default);
        // What never ends may not be a string or a comment to the engine, so it all counts.
        let shape = if is_unclosed { bytes } else { self.shape.trim_ascii_end() };
        Scan { fingerprint: xxh3_128(shape), comments }
    }

    fn add(&mut self, kind: Kind, text: &[u8]) {
        match kind {
            Kind::Comment => self.shape.push(b' '),
            Kind::Number | Kind::String if !self.literals_matter => self.add_literal(kind, text),
            _ => {
                self.literals_matter |= text == b"(" && reads_files(last_token(&self.shape).1);
                self.shape.extend_from_slice(text);
            }
        }
    }

    fn add_literal(&mut self, kind: Kind, text: &[u8]) {
        let (earlier, previous) = last_token(&self.shape);
        let opens_list = previous == b"(" && is_among(last_token(earlier).1, &["in"]);
        let list_end =
            self.list_end.filter(|&it| previous == b"," && it == earlier.trim_ascii_end().len());
        let is_kept = match kind {
            _ if opens_list || list_end.is_some() => false,
            // It may pick a struct's field.
            _ if previous == b"[" => true,
            // `payload -> 'plan'`, and `json_value(payload, '$.plan')`.
            Kind::String if takes_key(&self.shape) || text.get(1) == Some(&b'$') => true,
            // `LIMIT 1` and `WHERE 1 = 0` tell a health check.
            Kind::Number if text == b"1" && is_among(previous, &["limit"]) => true,
            Kind::Number if text == b"0" && is_among(previous, &["limit", "where", "="]) => true,
            // `GROUP BY 2`, and `project-123.d.t`.
            Kind::Number => {
                (self.has_keys && is_among(previous, &["by", ",", "("]))
                    || matches!(self.shape.last(), Some(b'-' | b'.' | b'$' | b'#'))
            }
            // `FROM 'file'`.
            _ => is_among(previous, &["from", "join"]) || filters_star(&self.shape),
        };
        match list_end {
            Some(end) => self.shape.truncate(end),
            None => self.shape.extend_from_slice(if is_kept { text } else { &[LITERAL] }),
        }
        self.list_end = if opens_list { Some(self.shape.len()) } else { list_end };
    }
}

fn first_token(bytes: &[u8], dialect: Dialect) -> usize {
    let mut offset = 0;
    while offset < bytes.len()
        && let (Kind::Space | Kind::Comment, length) = token(&bytes[offset..], dialect)
    {
        offset += length;
    }
    offset
}

fn is_left_open(kind: Kind, text: &[u8]) -> bool {
    match kind {
        Kind::Comment => text.starts_with(b"/*") && !text.ends_with(b"*/"),
        Kind::String => !matches!(text.last(), Some(b'\'' | b'"' | b'$')),
        _ => false,
    }
}

/// Gives the offset after the last byte from `start` on that is neither a space nor a semicolon.
fn end_of_code(bytes: &[u8], start: usize) -> Option<usize> {
    let last = bytes[start..].iter().rposition(|it| !it.is_ascii_whitespace() && *it != b';')?;
    Some(start + last + 1)
}

/// What comes before the last word or symbol, and that itself.
fn last_token(shape: &[u8]) -> (&[u8], &[u8]) {
    let shape = shape.trim_ascii_end();
    let word = shape.iter().rev().take_while(|&&it| is_word(it) && it != LITERAL).count();
    shape.split_at(shape.len().saturating_sub(word.max(1)))
}

fn is_among(token: &[u8], words: &[&str]) -> bool {
    words.iter().any(|word| token.eq_ignore_ascii_case(word.as_bytes()))
}

/// Whether the shape ends in a filter on a star, such as `* ILIKE` or `* NOT SIMILAR TO`.
fn filters_star(shape: &[u8]) -> bool {
    let tokens = std::iter::successors(Some(last_token(shape)), |it| Some(last_token(it.0)));
    let is_operator = |it: &&[u8]| is_among(it, &["not", "like", "ilike", "glob", "similar", "to"]);
    tokens.map(|it| it.1).take(4).find(|it| !is_operator(it)) == Some(b"*")
}

fn takes_key(shape: &[u8]) -> bool {
    let shape = shape.trim_ascii_end();
    ["->", "->>", "#>", "#>>", "?"].iter().any(|it| shape.ends_with(it.as_bytes()))
}

fn reads_files(function: &[u8]) -> bool {
    let is = |part: Option<&[u8; 5]>, own| part.is_some_and(|it| is_among(it, &[own]));
    is(function.first_chunk(), "read_") || is(function.last_chunk(), "_scan")
}

/// What [`plain_run`] knows of a byte.
#[derive(Clone, Copy)]
struct Class {
    /// All ones in a word, else zero.
    in_word: u32,
    /// A bit for each length of the preceding word at which this byte may start a literal, a
    /// comment or the like.
    stops_after: u32,
    /// A bit for each length at which a word that starts with this may be one of those listed.
    listed_lengths: u32,
}

const CLASSES: [Class; 256] = {
    let (mut classes, mut byte) =
        ([Class { in_word: 0, stops_after: 0, listed_lengths: 0 }; 256], 0);
    while byte < classes.len() {
        classes[byte].in_word = if is_word(byte as u8) { u32::MAX } else { 0 };
        classes[byte].stops_after = match byte as u8 {
            b'\'' | b'"' | b'`' | b'$' | b'-' | b'/' | b'#' | b'(' | b'@' | b'[' => u32::MAX,
            b'0'..=b'9' => 1,
            _ => 0,
        };
        let initial = (byte as u8).to_ascii_lowercase();
        classes[byte].listed_lengths =
            lengths(&MAKE_LITERALS_MATTER, initial) | lengths(&START_KEYS, initial);
        byte += 1;
    }
    classes
};

const fn lengths(words: &[&str], initial: u8) -> u32 {
    match words {
        [word, rest @ ..] => {
            ((word.as_bytes()[0] == initial) as u32) << word.len() | lengths(rest, initial)
        }
        [] => 0,
    }
}

/// How many bytes hold only tokens that need no closer look. With no branch but the exit, this is
/// about twice as quick as splitting them into tokens.
#[inline(always)]
fn plain_run(bytes: &[u8]) -> usize {
    // Of the word that ends at the byte before. Past 31 its length wraps, and may stop needlessly.
    let (mut length, mut listed_lengths) = (0_u32, 0);
    for (at, &byte) in bytes.iter().enumerate() {
        let class = &CLASSES[usize::from(byte)];
        if (class.stops_after | listed_lengths & !class.in_word).wrapping_shr(length) & 1 != 0 {
            return at - length as usize;
        }
        listed_lengths =
            std::hint::select_unpredictable(length == 0, class.listed_lengths, listed_lengths);
        length = length.wrapping_add(1) & class.in_word;
    }
    bytes.len() - length as usize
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
    fn literals_and_comments_make_no_difference() {
        let pairs = [
            (
                BigQuery,
                "select a from t where b = 'x' limit 5",
                "/* c */ select a/* d */from t where b = \"y\\\"\" limit 20 # e",
            ),
            (Postgres, "select a from t where b in (1, 2.5, 3)", "select a from t where b in (4)"),
            (DuckDb, "select * from t where a like 'b%'", "select * from t where a like 'c%'"),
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
            (DuckDb, "select * not similar to 'cN' from t"),
            (DuckDb, "select t.* not like 'cN%' from t"),
            (DuckDb, "select a from READ_CSV /* c */ ('fN')"),
            (DuckDb, "select a from postgres_scan('d', 's', 'tN')"),
            (Postgres, "select a from t where b in (1, 2) group by /* c */ N"),
            (Postgres, "select distinct on (N) a from t"),
            (Postgres, "select a from t where b in (1, cN, 2)"),
            (DuckDb, "select array_extract(s, N) from t"),
            (Postgres, "select s[ N ] from t"),
            (Postgres, "select j ->> 'kN' from t"),
            (BigQuery, "select json_value(j, '$.kN') from t"),
            (Redshift, "/* s3://b/*.csv */ select a /* b */ from tN"),
            (Postgres, "/* s3://b/*.csv */ select a from tN"),
            (Postgres, "select $q1$it's$q1$, cN, 'a' from t"),
            (Postgres, "select 'a, cN from t"),
            (Snowflake, "copy into @s/out/* from (select cN from t) /* a */"),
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
        let sql = "select a /* b */ from t -- c\n; /* d */ ";
        assert_eq!(Scanner::default().scan(sql, Postgres).comments, ["", " -- c\n; /* d */ "]);
        assert_eq!(Scanner::default().scan(" -- a", Postgres).comments, [" -- a", ""]);
    }

    #[test]
    fn a_plain_run_ends_between_tokens_and_hides_none_that_bears_on_the_shape() {
        let pieces = "a|By|do|x1|1|.5|é|$|e|r|'|\"|`|-|/|*|#|@|(|,| |\n|struct_extract";
        let pieces = || pieces.split('|');
        let pairs = Vec::from_iter(pieces().flat_map(|a| pieces().map(move |b| [a, b].concat())));
        for (a, b) in pairs.iter().flat_map(|a| pairs.iter().map(move |b| (a, b))) {
            let sql = [a.as_bytes(), b.as_bytes()].concat();
            for dialect in [BigQuery, Postgres, Databricks, Snowflake] {
                let (end, mut offset) = (plain_run(&sql), 0);
                while offset < end {
                    let (kind, length) = token(&sql[offset..], dialect);
                    let text = &sql[offset..offset + length];
                    assert!(matches!(kind, Kind::Word | Kind::Space | Kind::Symbol), "{a}{b}");
                    assert!(!is_among(text, &MAKE_LITERALS_MATTER), "{a}{b}");
                    assert!(!is_among(text, &START_KEYS) && text != b"(", "{a}{b}");
                    offset += length;
                }
                assert_eq!(offset, end, "{a}{b}");
            }
        }
    }
}
