//! The keys that a path into JSON names, in each of the ways that engines write one.

/// The keys on the way down, without the arrays between them.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct KeyPath {
    pub keys: Vec<String>,
    /// It goes on in a way that may reach any key below, as with a wildcard.
    pub is_open: bool,
}

impl KeyPath {
    /// `$.a[0].b`, `lax $["a"]`, Snowflake's `a[0].b`, or one key by itself.
    pub fn parse(text: &str) -> Self {
        let is_mode = |word: &str| {
            ["lax", "strict", "recursive"].iter().any(|it| it.eq_ignore_ascii_case(word))
        };
        let rooted = text
            .split_once('$')
            .filter(|(modes, _)| modes.split_whitespace().all(is_mode))
            .map(|it| it.1);
        let rooted = rooted.filter(|it| it.is_empty() || it.starts_with(['.', '[']));
        let (mut rest, mut keys) = (rooted.unwrap_or(text), Vec::new());
        // A filter may look anywhere from the root, and a JSON pointer's parts may be positions.
        let looks_around = rooted.is_some_and(|it| it.contains('$') && it.contains('?'));
        if looks_around || text.is_empty() || text.starts_with('/') {
            return Self { keys, is_open: true };
        }
        while !rest.is_empty() {
            let Some((key, after)) = next_step(rest, rooted.is_some()) else { break };
            keys.extend(key.into_iter().flat_map(|it| it.split('.')).map(String::from));
            rest = after;
        }
        Self { keys, is_open: !rest.is_empty() }
    }

    /// Keys that are given one by one. A number among them may be a key or a position.
    pub fn from_parts(parts: impl IntoIterator<Item = Option<String>>) -> Self {
        let mut path = Self::default();
        for part in parts {
            let part = part.filter(|it| it.parse::<i64>().is_err() && !path.is_open);
            let next = Self::parse(&part.unwrap_or_default());
            path.keys.extend(next.keys);
            path.is_open |= next.is_open;
        }
        path
    }
}

/// The key that a path starts with, unless that is a position in an array, and the rest of it.
fn next_step(path: &str, is_rooted: bool) -> Option<(Option<&str>, &str)> {
    let quoted = |text| -> Option<(&str, &str)> {
        let inside = str::strip_prefix(text, ['"', '\'', '`'])?;
        inside.split_once(&text[..1]).filter(|(key, _)| !key.is_empty() && !key.contains('\\'))
    };
    if let Some(inside) = path.strip_prefix('[') {
        if let Some((key, after)) = quoted(inside) {
            return Some((Some(key), after.strip_prefix(']')?));
        }
        let (position, after) = inside.split_once(']')?;
        // Trino's and Spark's `[*]` is over an array alone, but DuckDB's `[a]` is a key.
        let is_position = position.chars().all(|it| it.is_ascii_digit() || "*#- ".contains(it));
        return is_position.then_some((None, after));
    }
    let path = path.strip_prefix('.').unwrap_or(path);
    if let Some((key, after)) = quoted(path) {
        return Some((Some(key), after));
    }
    let (key, after) = path.split_at(path.find(['.', '[']).unwrap_or(path.len()));
    let is_plain = !key.is_empty()
        && !key.contains(if is_rooted { &['*', '(', '?', '\\'][..] } else { &['*'] });
    is_plain.then_some((Some(key), after))
}

/// A column and a key as someone typed them, in any dialect's way, as one dotted path.
pub fn typed_key(text: &str) -> String {
    let dotted = ["->>", "->", ":"].iter().fold(text.to_owned(), |text, it| text.replace(it, "."));
    let dotted = dotted.replace("'$.", "'");
    match KeyPath::parse(&Vec::from_iter(dotted.split('.').map(str::trim)).join(".")) {
        KeyPath { keys, is_open: false } => keys.join("."),
        _ => text.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_gives_the_same_keys() {
        for text in [
            "$.a.b",
            "a.b",
            "lax $.a[*].b",
            "LAX recursive $.a.b",
            "$['a'][0][\"b\"]",
            "$.\"a\".b[#-1]",
            "a[2].b",
        ] {
            assert_eq!(
                KeyPath::parse(text),
                KeyPath { keys: vec!["a".into(), "b".into()], is_open: false },
                "{text}"
            );
        }
        assert_eq!(KeyPath::parse("$browser").keys, ["$browser"]);
        for text in ["p.a.b", "p:a.b", "p->'a'->>'b'", "p -> '$.a.b'", "p['a'][0].b"] {
            assert_eq!(typed_key(text), "p.a.b", "{text}");
        }
    }

    #[test]
    fn a_wildcard_or_a_filter_leaves_the_rest_open() {
        for (text, keys) in [
            ("$.a.*.b", 1),
            ("$..b", 0),
            ("$.a.b ? (@.c > 1)", 1),
            ("$.a ? (@ == $.b)", 0),
            ("/a/0", 0),
        ] {
            let path = KeyPath::parse(text);
            assert_eq!((path.keys.len(), path.is_open), (keys, true), "{text}");
        }
    }
}
