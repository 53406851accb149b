//! Near names for a mistyped one.

const MOST_SUGGESTIONS: usize = 3;

/// The few candidates that `typed` may have meant, best first.
pub fn nearest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    let typed = typed.to_lowercase();
    let tolerance = (typed.chars().count() / 3).clamp(1, 4);
    let mut near: Vec<(usize, &str)> = candidates
        .into_iter()
        .filter_map(|candidate| {
            let folded = candidate.to_lowercase();
            let extra = folded.len().abs_diff(typed.len());
            let edits = (extra <= tolerance * 4).then(|| strsim::osa_distance(&typed, &folded));
            let is_part = typed.len() > 2 && folded.contains(&typed);
            let distance = edits.filter(|&edits| edits <= tolerance);
            Some((distance.or(is_part.then_some(tolerance + extra))?, candidate))
        })
        .collect();
    near.sort_unstable();
    near.dedup();
    near.into_iter().take(MOST_SUGGESTIONS).map(|(_, candidate)| candidate).collect()
}

/// "; did you mean `a` or `b`?", or nothing, to end a message with.
pub fn did_you_mean<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    match nearest(typed, candidates).as_slice() {
        [] => String::new(),
        [only] => format!("; did you mean `{only}`?"),
        [others @ .., last] => format!("; did you mean `{}` or `{last}`?", others.join("`, `")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn typos_come_before_longer_names_and_strangers_are_left_out() {
        let names = ["stg_accounts", "accounts", "loans"];
        assert_eq!(nearest("Acounts", names), ["accounts"]);
        assert_eq!(nearest("account", names), ["accounts", "stg_accounts"]);
        assert_eq!(did_you_mean("zebra", names), "");
    }
}
