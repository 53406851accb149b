//! The fields that a calculation names. Its tokens say enough, so it is not parsed.

use lineage_core::Subtype;

use crate::words::{is_among, quoted};

const AGGREGATES: &str = "SUM AVG COUNT COUNTD MEDIAN MIN MAX ATTR STDEV STDEVP VAR VARP PERCENTILE CORR COVAR COVARP COLLECT";
const KEYWORDS: &str = "IF THEN ELSE ELSEIF END CASE WHEN AND OR NOT IN TRUE FALSE NULL FIXED INCLUDE EXCLUDE ASC DESC";

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Reference {
    /// A field, perhaps after its data source or its table.
    pub path: Vec<String>,
    pub how: Subtype,
    /// A plain word is a field only if there is one of that name.
    pub is_bare: bool,
}

#[derive(Debug, Default)]
pub(super) struct References {
    pub fields: Vec<Reference>,
    /// The SQL that it passes to the database, with `%1` and so on for its other arguments.
    pub raw_sql: Vec<String>,
}

/// The parts of `[a].[b]` at the start of a text, and what follows them.
pub(super) fn path(mut text: &str) -> (Vec<String>, &str) {
    let mut parts = Vec::new();
    while let Some(inside) = text.strip_prefix(if parts.is_empty() { "[" } else { ".[" }) {
        let (part, rest) = quoted(inside, ']');
        parts.push(part);
        text = rest;
    }
    (parts, text)
}

/// The last name in `[a].[b]`, or else the text itself.
pub(super) fn name(text: &str) -> String {
    path(text).0.pop().unwrap_or_else(|| text.into())
}

pub(super) fn references(formula: &str) -> References {
    let (mut found, mut rest) = (References::default(), formula.trim());
    // How a value is used within each open bracket, and whether it is in a condition there.
    let (mut outer, mut how, mut is_condition, mut word) =
        (Vec::new(), Subtype::Transformation, false, "");
    while let Some(first) = rest.chars().next() {
        let (after, own) =
            (&rest[first.len_utf8()..], if is_condition { Subtype::Conditional } else { how });
        rest = match first {
            '/' if after.starts_with('/') => after.split_once('\n').map_or("", |it| it.1),
            '/' if after.starts_with('*') => after[1..].split_once("*/").map_or("", |it| it.1),
            '#' => after.split_once('#').map_or("", |it| it.1),
            '"' | '\'' => {
                let (text, after) = quoted(after, first);
                found.raw_sql.extend(
                    std::mem::take(&mut word).to_uppercase().starts_with("RAWSQL").then_some(text),
                );
                after
            }
            '[' => {
                let (path, after) = path(rest);
                let is_whole = after.is_empty() && rest.len() == formula.trim().len();
                found.fields.push(Reference {
                    path,
                    how: if is_whole { Subtype::Identity } else { own },
                    is_bare: false,
                });
                after
            }
            '(' | '{' => {
                outer.push((how, is_condition));
                how = if is_among(word, AGGREGATES) { own.max(Subtype::Aggregation) } else { own };
                is_condition = false;
                after
            }
            ')' | '}' => {
                (how, is_condition) = outer.pop().unwrap_or((how, false));
                after
            }
            ':' => {
                is_condition = false;
                after
            }
            _ if first.is_alphabetic() || first == '_' => {
                let (own_word, after) = rest.split_at(
                    rest.find(|it: char| !it.is_alphanumeric() && it != '_').unwrap_or(rest.len()),
                );
                word = own_word;
                if is_among(word, KEYWORDS) {
                    is_condition = is_among(word, "IF ELSEIF CASE WHEN FIXED INCLUDE EXCLUDE")
                        || (is_condition && !is_among(word, "THEN ELSE END"));
                } else if !after.trim_start().starts_with('(') {
                    found.fields.push(Reference {
                        path: vec![word.into()],
                        how: own,
                        is_bare: true,
                    });
                }
                after
            }
            _ => after,
        };
        if !(first.is_alphabetic() || first == '_' || first == '(' || first.is_whitespace()) {
            word = "";
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_found_outside_strings_and_comments() {
        let formula = "IF [a]]b] > #2020-01-01# // [no]\n THEN SUM([s].[c]) + 'it''s [no]' /* [no] */ ELSE d END";
        let found = references(formula).fields.into_iter().map(|it| (it.path.join("/"), it.how));
        let wanted = [
            ("a]b", Subtype::Conditional),
            ("s/c", Subtype::Aggregation),
            ("d", Subtype::Transformation),
        ];
        assert_eq!(Vec::from_iter(found), wanted.map(|(name, how)| (name.to_owned(), how)));
    }

    #[test]
    fn raw_sql_is_its_first_string() {
        assert_eq!(references("RAWSQL_INT(\"a + %1\", 'b')").raw_sql, ["a + %1"]);
    }
}
