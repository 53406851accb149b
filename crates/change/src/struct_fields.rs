//! Finds the fields of a struct that some SQL builds, by its tokens.

use std::ops::Range;

use lineage_sql::{Lexeme, Name};

/// The ranges are of tokens.
pub(crate) struct Argument {
    pub name: Name,
    pub value: Range<usize>,
    /// With its name.
    pub whole: Range<usize>,
}

/// The named fields of the struct whose first token is at `start`, and the position after its last.
pub(crate) fn constructor(
    sql: &str,
    tokens: &[Lexeme],
    start: usize,
) -> Option<(Vec<Argument>, usize)> {
    let text = |at: usize| tokens.get(at).map_or("", |it| it.span.of(sql));
    let function = text(start).to_lowercase();
    let open = match &*function {
        "{" => start,
        "struct" | "struct_pack" | "named_struct" if text(start + 1) == "(" => start + 1,
        _ => return None,
    };
    let (mut depth, mut commas) = (0, vec![open]);
    let close = (open..tokens.len()).find(|&at| {
        depth += i32::from(matches!(text(at), "(" | "[" | "{"))
            - i32::from(matches!(text(at), ")" | "]" | "}"));
        commas.extend((depth == 1 && text(at) == ",").then_some(at));
        depth == 0
    })?;
    let commas = commas.into_iter().step_by(if function == "named_struct" { 2 } else { 1 });
    let bounds = Vec::from_iter(commas.chain([close]));
    let argument = |whole: Range<usize>| {
        let (first, last) = (whole.start, whole.end.checked_sub(1)?);
        let (name, value) = match &*function {
            "struct" if last > first && text(last - 1).eq_ignore_ascii_case("as") => {
                (last, first..last - 1)
            }
            "struct" => (last, whole.clone()),
            _ if matches!(text(first + 1), ":" | ":=" | "=>" | ",") => {
                (first, first + 2..whole.end)
            }
            _ => (last, whole.clone()),
        };
        (!value.is_empty()).then(|| Argument {
            name: Name::new(text(name).trim_matches(['\'', '"', '`'])),
            value,
            whole,
        })
    };
    Some((bounds.windows(2).filter_map(|it| argument(it[0] + 1..it[1])).collect(), close + 1))
}
