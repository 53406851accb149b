//! A Jinja or Liquid template as text and tags.

use lineage_core::Span;
use lineage_sql::words;

/// Calls whose arguments are not columns, or whose columns are read from the manifest.
const PLAIN_CALLS: [&str; 5] = ["config", "ref", "source", "env_var", "doc"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Jinja,
    /// Liquid in which `${…}` and `@{…}` are expressions too.
    Liquid,
    /// Liquid in which those are text. A tag ends at its first closer, even within quotes.
    PlainLiquid,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Text,
    Expression,
    Statement,
}

/// Text or a tag. Comments are left out, and a tag that is never closed runs to the very end.
#[derive(Clone, Copy, Debug)]
pub struct Piece<'a> {
    pub kind: Kind,
    /// A tag's brackets are not part of this.
    pub text: &'a str,
    /// Where `text` is.
    pub span: Span,
}

impl<'a> Piece<'a> {
    /// A tag's text without the white space around it, and the dashes that trim white space.
    pub fn code(&self) -> &'a str {
        self.text.trim_matches(|it: char| it == '-' || it.is_whitespace())
    }

    /// A statement's first word.
    pub fn keyword(&self) -> &'a str {
        if self.kind == Kind::Statement { self.first_word() } else { "" }
    }

    pub fn first_word(&self) -> &'a str {
        let mut words = self.text.split(|it: char| !it.is_alphanumeric() && it != '_');
        words.find(|word| !word.is_empty()).unwrap_or_default()
    }

    pub fn is_plain_call(&self) -> bool {
        self.kind == Kind::Expression
            && words(self.text).next().is_none_or(|first| PLAIN_CALLS.contains(&first.as_str()))
    }

    /// The quoted strings of a tag, except the names of models and sources.
    pub fn strings(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let mut in_reference = false;
        segments(self.text).filter_map(move |(code, string)| {
            in_reference = (in_reference && !code.contains(')'))
                || ["ref(", "source("].iter().any(|call| code.trim_end().ends_with(call));
            string.filter(|_| !in_reference)
        })
    }
}

/// Splits a tag's text into runs of code, each with the content of the quoted string that follows it.
pub fn segments(code: &str) -> impl Iterator<Item = (&str, Option<&str>)> {
    let mut rest = Some(code);
    std::iter::from_fn(move || {
        let text = rest.take()?;
        let Some(start) = text.find(['\'', '"']) else { return Some((text, None)) };
        let (quote, inside) = (char::from(text.as_bytes()[start]), &text[start + 1..]);
        let mut is_escaped = false;
        let end = inside.find(|letter| {
            let ends = letter == quote && !is_escaped;
            is_escaped = letter == '\\' && !is_escaped;
            ends
        });
        rest = end.map(|end| &inside[end + 1..]);
        Some((&text[..start], Some(&inside[..end.unwrap_or(inside.len())])))
    })
}

/// The strings of a call: `raw` and `users` for `source('raw', 'users')`.
pub fn quoted_strings(call: &str) -> impl Iterator<Item = &str> {
    segments(call).filter_map(|(_, string)| string)
}

pub fn has_jinja(text: &str) -> bool {
    ["{{", "{%", "{#"].iter().any(|opening| text.contains(opening))
}

/// The name before each opening parenthesis in a Jinja template's tags. Strings and raw blocks
/// count too, because dbt renders some text twice, as in `config(post_hook="{{ f() }}")`.
pub fn called_names(template: &str) -> impl Iterator<Item = &str> {
    let all = pieces(template, Language::Jinja).into_iter();
    all.filter(|it| it.kind != Kind::Text || has_jinja(it.text)).flat_map(
        |Piece { text, .. }| text.match_indices('(').map(|(at, _)| last_word(&text[..at])),
    )
}

pub(crate) fn last_word(text: &str) -> &str {
    text.trim_end().rsplit(|it: char| !it.is_alphanumeric() && it != '_').next().unwrap_or_default()
}

pub fn pieces(template: &str, language: Language) -> Vec<Piece<'_>> {
    let (bytes, mut pieces, mut text_start, mut at) = (template.as_bytes(), Vec::new(), 0, 0);
    let piece =
        |kind, start, end| Piece { kind, text: &template[start..end], span: Span::new(start, end) };
    let mut is_raw = false;
    while let Some(ahead) = memchr::memchr3(b'{', b'$', b'@', &bytes[at..]) {
        at += ahead;
        let (kind, closer) = match (bytes.get(at..at + 2).unwrap_or_default(), language) {
            (b"{%", _)
                if !is_raw
                    || template[at + 2..].trim_start_matches(['-', ' ']).starts_with("endraw") =>
            {
                (Some(Kind::Statement), "%}")
            }
            (b"{{", _) if !is_raw => (Some(Kind::Expression), "}}"),
            (b"{#", Language::Jinja) if !is_raw => (None, "#}"),
            (b"${" | b"@{", Language::Liquid) => (Some(Kind::Expression), "}"),
            _ => {
                at += 1;
                continue;
            }
        };
        pieces.push(piece(Kind::Text, text_start, at));
        let inside = &template[at + 2..];
        let has_strings = kind.is_some() && language != Language::PlainLiquid;
        let length = has_strings
            .then(|| code_length(inside, closer))
            .flatten()
            .or_else(|| inside.find(closer));
        let end = at + 2 + length.unwrap_or(inside.len());
        pieces.extend(kind.map(|kind| piece(kind, at + 2, end)));
        is_raw = kind.is_some() && pieces.last().is_some_and(|tag| tag.keyword() == "raw");
        text_start = template.len().min(end + closer.len());
        at = text_start;
    }
    pieces.push(piece(Kind::Text, text_start, template.len()));
    pieces
}

/// The offset of the first `closer` that is in no string and no dictionary.
fn code_length(code: &str, closer: &str) -> Option<usize> {
    let (bytes, mut quote, mut depth, mut at) = (code.as_bytes(), None, 0_usize, 0);
    while let Some(&byte) = bytes.get(at) {
        match (quote, byte) {
            (Some(_), b'\\') => at += 1,
            (Some(open), _) => quote = quote.filter(|_| open != byte),
            (_, b'}' | b'%' | b'#') if depth == 0 && bytes[at..].starts_with(closer.as_bytes()) => {
                return Some(at);
            }
            (_, b'\'' | b'"') => quote = Some(byte),
            (_, b'{') => depth += 1,
            (_, b'}') => depth = depth.saturating_sub(1),
            _ => {}
        }
        at += 1;
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tag_ends_outside_its_strings_and_dictionaries() {
        let template = "a{{ f({'x': {'y': '}}'}}) }}b{# it's #}{% raw %}{{ c }}{% endraw %}{{ d";
        let texts: Vec<_> = pieces(template, Language::Jinja).iter().map(|it| it.text).collect();
        assert_eq!(texts.join("|"), "a| f({'x': {'y': '}}'}}) |b|| raw |{{ c }}| endraw || d|");
    }

    #[test]
    fn plain_liquid_has_no_references_and_no_comments() {
        let codes = |language| {
            let all = pieces("${a}{# {%- if b's -%}'{{c}}{", language);
            Vec::from_iter(all.iter().map(Piece::code)).join("|")
        };
        assert_eq!(codes(Language::PlainLiquid), "${a}{#|if b's|'|c|{");
        assert!(codes(Language::Liquid).starts_with("|a|{#|"));
    }

    #[test]
    fn a_call_counts_anywhere_but_in_text_and_comments() {
        let template = "sum({{ p.f('}}', g ()) }}){# h() #}{% raw %}{{ i() }}{% endraw %}";
        assert_eq!(Vec::from_iter(called_names(template)), ["f", "g", "i"]);
    }
}
