//! Finds invalid bytes in the names of a JSON document, as distinct from its prose and its SQL.

use std::io::{self, ErrorKind};
use std::path::Path;

use crate::{limits, text};

/// The keys whose values are names, or lists of them.
const NAME_KEYS: [&str; 13] = [
    "alias",
    "column",
    "column_name",
    "database",
    "field",
    "fields",
    "identifier",
    "model",
    "name",
    "pivots",
    "schema",
    "sorts",
    "view",
];

/// The text of a JSON file that has no garbled name.
pub fn read_json(path: &Path) -> io::Result<String> {
    let json = text::decode(limits::read_file(path, limits::LONGEST_ARTIFACT)?);
    match garbled_name(&json) {
        Some(at) => Err(io::Error::new(ErrorKind::InvalidData, text::garbled_name_at(&json, at))),
        None => Ok(json),
    }
}

fn garbled_name(json: &str) -> Option<usize> {
    let first = text::garbled_places(json).next()?;
    let (mut key, mut at) = ("", 0);
    while let Some(quote) = json[at..].find('"') {
        let (start, mut is_escaped) = (at + quote + 1, false);
        let end = start
            + json[start..].find(|letter| {
                let is_end = letter == '"' && !is_escaped;
                is_escaped = letter == '\\' && !is_escaped;
                is_end
            })?;
        let (string, is_key) = (&json[start..end], json[end + 1..].trim_start().starts_with(':'));
        key = if is_key { string } else { key };
        if end > first && (is_key || NAME_KEYS.contains(&key)) && string.contains(text::is_garbled)
        {
            return Some(start);
        }
        at = end + 1;
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_keys_and_names_count() {
        let found = |json: &str| garbled_name(&json.replace('?', "\u{fffd}"));
        assert_eq!(found(r#"{"description": "\"name\": \"?\"", "name": "a"}"#), None);
        assert_eq!(found(r#"{"a?": 1}"#), Some(2));
        assert_eq!(found(r#"{"fields": ["a", "?"]}"#), Some(18));
    }
}
