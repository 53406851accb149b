//! What can be told from logged SQL without parsing it: its marker comments, and which other
//! queries it is the same as.

use lineage_core::Dialect;
use xxhash_rust::xxh3::xxh3_128;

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
        let shape = &mut self.shape;
        shape.clear();
        let (mut first, mut end, mut offset) = (None, 0, 0);
        let (mut previous, mut before_previous) = ("", "");
        let (mut literals_matter, mut has_keys, mut in_list, mut is_glued) =
            (false, false, false, false);
        for (kind, text) in tokens(sql, dialect) {
            offset += text.len();
            if matches!(kind, Kind::Space | Kind::Comment) {
                is_glued = false;
                continue;
            }
            let follows = |word: &str| previous.eq_ignore_ascii_case(word);
            let is_kept = match kind {
                // `GROUP BY 2`, and `project-123.d.t`.
                Kind::Number => {
                    (has_keys && !in_list && (follows("by") || matches!(previous, "," | "(")))
                        || (is_glued && matches!(previous, "-" | "." | "$" | "#" | "["))
                }
                // `s['field']`, `FROM 'file'` and `* ILIKE 'pattern'`.
                Kind::String => {
                    previous == "[" || follows("from") || follows("join") || before_previous == "*"
                }
                _ => true,
            };
            if is_kept || literals_matter {
                shape.extend_from_slice(text.as_bytes());
                shape.push(0);
            } else if in_list && shape.ends_with(b"?\0,\0") {
                shape.truncate(shape.len() - 2);
            } else {
                shape.extend_from_slice(b"?\0");
            }
            if kind == Kind::Word {
                has_keys |=
                    text.eq_ignore_ascii_case("by") || text.eq_ignore_ascii_case("distinct");
                literals_matter |= makes_literals_matter(text);
            }
            in_list = (text == "(" && follows("in"))
                || (in_list && (text == "," || matches!(kind, Kind::Number | Kind::String)));
            first.get_or_insert(offset - text.len());
            end = if text == ";" { end } else { offset };
            (before_previous, previous, is_glued) = (previous, text, true);
        }
        let first = first.unwrap_or(sql.len());
        Scan { fingerprint: xxh3_128(shape), comments: [&sql[..first], &sql[end.max(first)..]] }
    }
}

fn makes_literals_matter(word: &str) -> bool {
    let is = |part: Option<&str>, own: &str| part.is_some_and(|it| it.eq_ignore_ascii_case(own));
    MAKE_LITERALS_MATTER.iter().any(|own| word.eq_ignore_ascii_case(own))
        || is(word.get(..5), "read_")
        || is(word.get(word.len().saturating_sub(5)..), "_scan")
}

/// The SQL with a space in place of each string and comment.
pub fn without_literals(sql: &str, dialect: Dialect) -> String {
    let blank =
        |(kind, text)| if matches!(kind, Kind::String | Kind::Comment) { " " } else { text };
    tokens(sql, dialect).map(blank).collect()
}

/// Whatever is left open runs to the end.
fn tokens(mut rest: &str, dialect: Dialect) -> impl Iterator<Item = (Kind, &str)> {
    use Dialect::*;
    let is_google_like = matches!(dialect, BigQuery | Databricks);
    let escapes = is_google_like || matches!(dialect, Snowflake | Redshift);
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_' || *byte >= 0x80;
    std::iter::from_fn(move || {
        let bytes = rest.as_bytes();
        let run = |holds: &dyn Fn(&u8) -> bool| bytes.iter().take_while(|it| holds(it)).count();
        let line = || (Kind::Comment, memchr::memchr2(b'\n', b'\r', bytes).unwrap_or(bytes.len()));
        let (kind, length) = match (bytes.first()?, bytes.get(1).unwrap_or(&0)) {
            (b'-', b'-') => line(),
            (b'#', _) if dialect == BigQuery => line(),
            (b'/', b'/') if dialect == Snowflake => line(),
            (b'/', b'*') => (
                Kind::Comment,
                block_comment(bytes, !matches!(dialect, BigQuery | Snowflake | Trino)),
            ),
            (b'\'' | b'"', _)
                if dialect == BigQuery
                    && (rest.starts_with("'''") || rest.starts_with("\"\"\"")) =>
            {
                (Kind::String, quoted(bytes, 3, true))
            }
            (b'\'', _) => (Kind::String, quoted(bytes, 1, escapes)),
            (b'"', _) if is_google_like => (Kind::String, quoted(bytes, 1, true)),
            (b'"' | b'`', _) => (Kind::QuotedName, quoted(bytes, 1, dialect == BigQuery)),
            (b'e' | b'E', b'\'') if !escapes => (Kind::String, 1 + quoted(&bytes[1..], 1, true)),
            (b'r' | b'R', b'\'' | b'"') if dialect == Databricks => {
                (Kind::String, 1 + quoted(&bytes[1..], 1, false))
            }
            (b'$', _) if !is_google_like && let Some(length) = dollar_quoted(rest) => {
                (Kind::String, length)
            }
            (byte, _) if byte.is_ascii_whitespace() => (Kind::Space, run(&u8::is_ascii_whitespace)),
            (byte, _) if is_word(byte) => {
                let word = bytes.iter().take_while(|&it| is_word(it) || *it == b'$').count();
                let is_number = bytes[..word].iter().all(u8::is_ascii_digit);
                let decimals = match &bytes[word..] {
                    [b'.', after @ ..] if is_number => {
                        after.iter().take_while(|it| it.is_ascii_digit()).count()
                    }
                    _ => 0,
                };
                let kind = if is_number { Kind::Number } else { Kind::Word };
                (kind, word + decimals + decimals.min(1))
            }
            _ => (Kind::Symbol, 1),
        };
        let (text, after) = rest.split_at(rest.ceil_char_boundary(length));
        rest = after;
        Some((kind, text))
    })
}

/// A doubled quote reads as two strings, which does no harm.
fn quoted(bytes: &[u8], marks: usize, escapes: bool) -> usize {
    let mut at = marks;
    while at < bytes.len() && !bytes[at..].starts_with(&bytes[..marks]) {
        at += if escapes && bytes[at] == b'\\' { 2 } else { 1 };
    }
    (at + marks).min(bytes.len())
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
fn dollar_quoted(text: &str) -> Option<usize> {
    let tag = text[1..].bytes().take_while(|it| it.is_ascii_alphabetic() || *it == b'_').count();
    let marks = text.get(..tag + 2).filter(|marks| marks.ends_with('$'))?;
    Some(text[marks.len()..].find(marks).map_or(text.len(), |end| end + 2 * marks.len()))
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
