//! A quick way to the tokens of SQL that has only what all dialects spell alike.
//!
//! `sqlparser` makes a token of every space, which takes longer than parsing does. Whatever is not
//! plain is left to it, and a test holds the two to the same tokens.

use std::sync::LazyLock;

use lineage_core::Span;
use memchr::{memchr, memchr2, memmem};
use rustc_hash::FxHashMap;
use sqlparser::dialect::Dialect;
use sqlparser::keywords::{ALL_KEYWORDS, ALL_KEYWORDS_INDEX, Keyword};
use sqlparser::tokenizer::{Token, Word};

use super::size::WINDOW;
use super::token::{Tok, token_at};

const LONGEST_KEYWORD: usize = 48;

static KEYWORDS: LazyLock<FxHashMap<&[u8], Keyword>> = LazyLock::new(|| {
    ALL_KEYWORDS.iter().map(|it| it.as_bytes()).zip(ALL_KEYWORDS_INDEX.iter().copied()).collect()
});

/// Nothing, unless all of `text` is plain. It starts at `base` in its script.
pub(super) fn lex(text: &str, base: usize, dialect: &dyn Dialect) -> Option<Vec<Tok>> {
    let (bytes, mut at) = (text.as_bytes(), 0);
    let mut tokens: Vec<Tok> = Vec::with_capacity(text.len().min(WINDOW) / 8);
    while let Some(&first) = bytes.get(at) {
        if matches!(first, b' ' | b'\t' | b'\r' | b'\n') {
            at += 1;
            continue;
        }
        let (token, length) = match &bytes[at..] {
            [b'-', b'-', ..] | [b'/', b'*', ..] => {
                at += comment_length(&bytes[at..])?;
                continue;
            }
            [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => word(&text[at..])?,
            [b'0'..=b'9', ..] => number(&text[at..])?,
            [b'\'' | b'"' | b'`', ..] => quoted(&text[at..], dialect)?,
            [b'.', b'0'..=b'9', ..] => return None,
            [b'.', b'_', ..] if !matches!(tokens.last()?.token, Token::Word(_)) => return None,
            [b'[', ..]
                if dialect.is_nested_delimited_identifier_start('[')
                    || dialect.is_delimited_identifier_start('[') =>
            {
                return None;
            }
            rest => punctuation(rest)?,
        };
        tokens.push(token_at(token, Span::new(base + at, base + at + length)));
        at += length;
    }
    Some(tokens)
}

/// The length of the white space and the plain comments that it starts with.
pub(super) fn blank_length(text: &[u8]) -> usize {
    let mut at = 0;
    loop {
        at += run_length(&text[at..], |byte| matches!(byte, b' ' | b'\t' | b'\r' | b'\n'));
        let is_comment = matches!(text[at..], [b'-', b'-', ..] | [b'/', b'*', ..]);
        match is_comment.then(|| comment_length(&text[at..])).flatten() {
            Some(length) => at += length,
            None => return at,
        }
    }
}

fn comment_length(rest: &[u8]) -> Option<usize> {
    if rest.starts_with(b"--") {
        return Some(memchr2(b'\n', b'\r', rest).unwrap_or(rest.len()));
    }
    let end = 4 + memmem::find(&rest[2..], b"*/")?;
    (rest[2] != b'!' && memmem::find(&rest[2..end], b"/*").is_none()).then_some(end)
}

fn run_length(rest: &[u8], goes_on: impl Fn(u8) -> bool) -> usize {
    rest.iter().position(|&byte| !goes_on(byte)).unwrap_or(rest.len())
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

fn word(rest: &str) -> Option<(Token, usize)> {
    let length = run_length(rest.as_bytes(), is_in_word);
    let (value, after) = rest.split_at(length);
    let keyword = keyword(value.as_bytes());
    // A letter may say what kind of string follows, and COPY may be followed by data.
    let is_plain = keyword != Keyword::COPY && !after.starts_with(['\'', '"']);
    is_plain
        .then(|| (Token::Word(Word { value: value.into(), quote_style: None, keyword }), length))
}

fn keyword(word: &[u8]) -> Keyword {
    let mut room = [0; LONGEST_KEYWORD];
    let Some(capitals) = room.get_mut(..word.len()) else { return Keyword::NoKeyword };
    capitals.copy_from_slice(word);
    capitals.make_ascii_uppercase();
    KEYWORDS.get(&*capitals).copied().unwrap_or(Keyword::NoKeyword)
}

fn number(rest: &str) -> Option<(Token, usize)> {
    let length = run_length(rest.as_bytes(), |byte| is_in_word(byte) || byte == b'.');
    let is_whole = |it: &str| !it.is_empty() && it.bytes().all(|byte| byte.is_ascii_digit());
    let digits = &rest[..length];
    digits.splitn(2, '.').all(is_whole).then(|| (Token::Number(digits.into(), false), length))
}

/// With no escape of any kind.
fn quoted(rest: &str, dialect: &dyn Dialect) -> Option<(Token, usize)> {
    let (&quote, inside) = rest.as_bytes().split_first()?;
    let length = memchr(quote, inside)?;
    if inside.get(length + 1) == Some(&quote) || inside[..length].contains(&b'\\') {
        return None;
    }
    let (value, quote) = (rest[1..=length].to_owned(), char::from(quote));
    let token = match quote {
        '\'' => Token::SingleQuotedString(value),
        _ if dialect.is_delimited_identifier_start(quote) => {
            Token::Word(Word { value, quote_style: Some(quote), keyword: Keyword::NoKeyword })
        }
        '"' => Token::DoubleQuotedString(value),
        _ => return None,
    };
    Some((token, length + 2))
}

/// Signs that touch may be one operator, so only a whole run of them is looked up.
fn punctuation(rest: &[u8]) -> Option<(Token, usize)> {
    let is_sign =
        |byte| matches!(byte, b'+' | b'-' | b'*' | b'/' | b'%' | b'<'..=b'>' | b'!' | b'|' | b':');
    let length = run_length(rest, is_sign).max(1);
    let token = match &rest[..length] {
        b"," => Token::Comma,
        b"." => Token::Period,
        b"(" => Token::LParen,
        b")" => Token::RParen,
        b"[" => Token::LBracket,
        b"]" => Token::RBracket,
        b";" => Token::SemiColon,
        b"*" => Token::Mul,
        b"+" => Token::Plus,
        b"-" => Token::Minus,
        b"/" => Token::Div,
        b"%" if rest.get(1) == Some(&b' ') => Token::Mod,
        b"=" => Token::Eq,
        b"<" => Token::Lt,
        b">" => Token::Gt,
        b"<=" => Token::LtEq,
        b">=" => Token::GtEq,
        b"<>" | b"!=" => Token::Neq,
        b"||" => Token::StringConcat,
        b":" => Token::Colon,
        b"::" => Token::DoubleColon,
        b"=>" => Token::RArrow,
        b"->" => Token::Arrow,
        b"->>" => Token::LongArrow,
        _ => return None,
    };
    Some((token, length))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::RngSeed;

    use super::super::grammar::Grammar;
    use super::super::lex::by_parser;
    use super::*;

    const PIECES: &str = "select~From~copy~stdin~a~r~b~e~x~n~u~q~L~_~_a~1~0~25~1.5~.~,~(~)~[~]~;~*~+~\
        -~/~%~=~<~>~!~|~:~&~@~#~$~?~{~\\~'~\"~`~'a b'~''~\"a\"~`a.b`~'é'~é~--~/*~*/~/* a */~-- a\n~\
        \n~\r\n~\t~ ~ ~ ~ ~ ";

    fn dialects() -> impl Iterator<Item = &'static Grammar> {
        <lineage_core::Dialect as lineage_core::VariantNames>::VARIANTS
            .iter()
            .map(|it| &crate::dialects::capabilities(it.parse().unwrap()).grammar)
    }

    fn spelled(tokens: Vec<Tok>) -> Vec<String> {
        tokens.iter().map(|it| format!("{it:?}")).collect()
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 30_000,
            rng_seed: RngSeed::Fixed(9),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn plain_text_has_the_parsers_tokens(
            pieces in prop::collection::vec(select(Vec::from_iter(PIECES.split('~'))), 1..6),
        ) {
            let text = pieces.concat();
            for dialect in dialects() {
                if let Some(tokens) = lex(&text, 7, dialect) {
                    let (expected, error) = by_parser(&text, 7, dialect);
                    prop_assert_eq!((spelled(tokens), None), (spelled(expected), error));
                }
            }
        }
    }

    #[test]
    fn every_keyword_and_everyday_sql_are_plain() {
        let keywords = ALL_KEYWORDS.iter().filter(|it| !["COPY", "END-EXEC"].contains(it));
        let sql = "select t._a, 1.5 % 2, 'é' || \"b\"::int /* c */ from t -- d\r\nwhere a <> -1;";
        let text = keywords.fold(sql.to_owned(), |text, it| text + " " + &it.to_lowercase());
        for dialect in dialects() {
            let expected = spelled(by_parser(&text, 0, dialect).0);
            assert_eq!(lex(&text, 0, dialect).map(spelled), Some(expected));
        }
    }
}
