//! The SQL that binds, and that a warehouse would refuse all the same.

use lineage_core::{Dialect, Span, text};
use lineage_sql::derivation::{Derivation, Mismatch, UsedAs};
use lineage_sql::{Family, Scalar};

use crate::ddl::engine::Strictness;
use crate::ddl::engine_of;

const LONGEST_EXPRESSION: usize = 80;
const TRUTH_VALUES: [&str; 12] =
    ["t", "f", "true", "false", "y", "n", "yes", "no", "on", "off", "1", "0"];

/// A query's text, and how it makes its result.
pub(crate) type Query<'a> = (&'a str, &'a Derivation);

/// Each place in `later` that uses a value as one of another type, with a clause that says why it
/// fails. What builds today with a mismatch shows that we have its types wrong, and is left out.
pub(crate) fn new_mismatches(
    earlier: Query,
    later: Query,
    dialect: Dialect,
) -> Vec<(Span, String)> {
    let written = |sql, it: &Mismatch| text::one_line(it.span.of(sql), LONGEST_EXPRESSION);
    let known = Vec::from_iter(earlier.1.mismatches.iter().map(|it| written(earlier.0, it)));
    let failure = |it: &Mismatch| {
        let expression = Some(written(later.0, it)).filter(|it| !known.contains(it))?;
        Some((it.span, format!("`{expression}` would fail, because {}", refusal(it, dialect)?)))
    };
    later.1.mismatches.iter().filter_map(failure).collect()
}

/// Why the engine would refuse it whatever the data, as a clause.
fn refusal(Mismatch { own, used, .. }: &Mismatch, dialect: Dialect) -> Option<String> {
    let (kind, engine) = (kind_of(*own), engine_of(dialect).title);
    let (from, why) = match used {
        UsedAs::LikeString(text) if !can_spell(text.trim(), *own) => {
            (Strictness::Loose, format!("'{text}' is not {kind}"))
        }
        UsedAs::LikeString(_) if own.family() == Family::Time => return None,
        UsedAs::LikeString(_) => {
            (Strictness::Literals, format!("{engine} does not accept a string in place of {kind}"))
        }
        UsedAs::ComparedWith(other) => (
            Strictness::Comparisons,
            format!("{engine} does not compare {kind} with {}", kind_of(*other)),
        ),
        UsedAs::AlternativeTo(other) => (
            Strictness::Comparisons,
            format!("{engine} has no common type for {kind} and {}", kind_of(*other)),
        ),
        UsedAs::Text(name) => {
            (Strictness::Arguments, format!("`{name}` takes a string, not {kind}"))
        }
        UsedAs::Number(name) => {
            (Strictness::Arguments, format!("`{name}` takes a number, not {kind}"))
        }
    };
    // An engine that casts a text to anything still has no cast between a time and a number.
    let has_no_cast = |other: &Scalar| {
        let families = [own.family(), other.family()];
        families.contains(&Family::Time) && !families.contains(&Family::Text)
    };
    let from = if matches!(used, UsedAs::ComparedWith(other) if has_no_cast(other)) {
        Strictness::Arguments
    } else {
        from
    };
    (engine_of(dialect).strictness >= from).then_some(why)
}

fn kind_of(scalar: Scalar) -> &'static str {
    match (scalar, scalar.family()) {
        (Scalar::Integer(_), _) => "an integer",
        (Scalar::Date, _) => "a date",
        (_, Family::Number) => "a number",
        (_, Family::Text) => "a string",
        (_, Family::Boolean) => "a boolean",
        (_, Family::Time) => "a timestamp",
        (_, Family::Other) => "a value of that type",
    }
}

/// False only if no engine reads the string as a value of that type.
fn can_spell(text: &str, scalar: Scalar) -> bool {
    let is_among = |words: &[&str]| words.iter().any(|it| it.eq_ignore_ascii_case(text));
    // A masked or unknown literal may be anything.
    let is_hidden = text.contains('*') || text.contains(lineage_template::UNKNOWN);
    is_hidden
        || match scalar.family() {
            Family::Number => {
                text.replace('_', "").parse::<f64>().is_ok() || text.starts_with("0x")
            }
            Family::Boolean => is_among(&TRUTH_VALUES),
            Family::Time => {
                text.contains(|it: char| it.is_ascii_digit())
                    || is_among(&[
                        "now",
                        "today",
                        "tomorrow",
                        "yesterday",
                        "epoch",
                        "infinity",
                        "-infinity",
                    ])
            }
            Family::Text | Family::Other => true,
        }
}
