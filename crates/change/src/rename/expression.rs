//! A column's name within the text of a setting or of a test's argument.

use lineage_core::{Dialect, Span};
use lineage_sql::{Name, lexemes};

use crate::new_name::NewName;
use crate::shape::Path;
use crate::source::has_word;

/// What to replace in SQL that reads one table, whose renamed columns these are. Nothing, if that
/// cannot be told.
pub(super) fn edits(
    text: &str,
    paths: &[Path],
    new: &NewName,
    dialect: Dialect,
) -> Option<Vec<(Span, String)>> {
    let Some(old) = paths.first().and_then(|it| it.last()).filter(|it| has_word(text, it.as_str()))
    else {
        return Some(Vec::new());
    };
    if text.contains("{{") || text.contains("{%") || has_word(text, "select") {
        return None;
    }
    if !Dialect::is_word(old.as_str()) && Name::new(text) == *old {
        return Some(vec![(Span::new(0, text.len()), new.typed.clone())])
            .filter(|_| !new.needs_quotes);
    }
    let tokens = lexemes(text, dialect);
    let sign = |at: usize| tokens.get(at).map_or("", |it| it.span.of(text));
    let mut found = Vec::new();
    for at in
        (0..tokens.len()).filter(|&it| tokens[it].name.as_ref() == Some(old) && sign(it + 1) != "(")
    {
        let mut path: Path = vec![old.clone()];
        for before in (0..at).rev().step_by(2).take_while(|&it| it > 0 && sign(it) == ".") {
            path.insert(0, tokens[before - 1].name.clone()?);
        }
        // dbt's merge calls both of its sides so.
        let qualifiers = usize::from(path[0].as_str().to_lowercase().starts_with("dbt_internal_"));
        if paths.iter().any(|it| *it == path[qualifiers..]) {
            let replacement = new.in_place_of(sign(at), dialect);
            // Quotes that were not there could end the string that this text is in.
            if new.needs_quotes && !sign(at).starts_with(['"', '`']) {
                return None;
            }
            found.push((tokens[at].span, replacement));
        } else if path.len() > 1 && paths.iter().any(|it| path.ends_with(it)) {
            return None;
        }
    }
    Some(found)
}
