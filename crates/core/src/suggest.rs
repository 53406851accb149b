//! Near names for one that is mistyped or gone.

const MOST_SUGGESTIONS: usize = 3;
/// With or without one of these, a name means something else.
const NEGATIONS: [&str; 4] = ["no", "non", "not", "without"];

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

/// What `gone` was renamed to, if one candidate is likelier than all the others.
///
/// This is stricter than [`nearest`], since people act on it: `last_name` is near `first_name`,
/// and is not its new name.
pub fn likely_name<'a>(
    gone: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<String> {
    let others = candidates.into_iter().filter(|it| *it != gone);
    let mut ranked = Vec::from_iter(others.filter_map(|it| Some((rename_distance(gone, it)?, it))));
    ranked.sort_unstable();
    ranked.dedup();
    let (&(best, name), others) = ranked.split_first()?;
    others.iter().all(|&(distance, _)| distance > best).then(|| name.into())
}

/// Nothing, if one would not be renamed to the other.
fn rename_distance(old: &str, new: &str) -> Option<u8> {
    let words = |name: &str| -> Vec<String> {
        name.split('_').filter(|it| !it.is_empty()).map(str::to_lowercase).collect()
    };
    let (old, new) = (words(old), words(new));
    let lost = Vec::from_iter(old.iter().filter(|it| !new.contains(it)).map(String::as_str));
    let gained = Vec::from_iter(new.iter().filter(|it| !old.contains(it)).map(String::as_str));
    // `user_id` does not become `id`, nor `id` `user_id`.
    let shared = old.iter().filter(|it| new.contains(it) && *it != "id").count();
    let is_neutral = |word: &str| !NEGATIONS.contains(&word) && !word.contains(char::is_numeric);
    match (&lost[..], &gained[..]) {
        _ if old.concat() == new.concat() => Some(0),
        ([], []) => Some(0),
        (["on"], ["at"]) | (["at"], ["on"]) => Some(1),
        ([one], [other]) if is_neutral(one) && is_neutral(other) => {
            is_same_word(one, other, shared > 0).then_some(1)
        }
        ([], [word]) if shared > 0 && is_neutral(word) => Some(2),
        ([word], []) if shared > 1 && is_neutral(word) => Some(2),
        _ => None,
    }
}

/// A typo or a plural or, within a longer name, an abbreviation such as `amt`.
fn is_same_word(one: &str, other: &str, is_within_name: bool) -> bool {
    let (short, long) = if one.len() <= other.len() { (one, other) } else { (other, one) };
    let mut letters = long.chars();
    let is_abbreviation = is_within_name
        && (3..=4).contains(&short.len())
        && short.chars().all(|own| letters.any(|it| it == own));
    let is_typo =
        long.len() > 4 && long.len() <= short.len() + 1 && strsim::osa_distance(short, long) == 1;
    short.chars().next() == long.chars().next() && (is_abbreviation || is_typo)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rename_respells_reorders_adds_or_drops_one_word() {
        for (gone, new) in [
            ("created_on", "created_at"),
            ("total_amount", "amount_total_usd"),
            ("overdue_amt", "overdue_amount"),
            ("adress", "address"),
            ("userid", "user_id"),
            ("net_sales_total", "net_sales"),
        ] {
            assert_eq!(likely_name(gone, [new, "other"]).as_deref(), Some(new));
        }
    }

    #[test]
    fn a_sibling_or_a_tie_is_no_new_name() {
        for (gone, names) in [
            ("first_name", &["last_name"][..]),
            ("min_order_value", &["max_order_value"]),
            ("active_7d", &["active_1d"]),
            ("rate", &["date", "rake"]),
            ("user_id", &["id", "order_id"]),
            ("is_active", &["is_not_active"]),
            ("order", &["android_order_rollout"]),
            ("amount", &["amount_usd", "amount_eur"]),
        ] {
            assert_eq!(likely_name(gone, names.iter().copied()), None, "{gone}");
        }
    }

    #[test]
    fn typos_come_before_longer_names_and_strangers_are_left_out() {
        let names = ["stg_accounts", "accounts", "loans"];
        assert_eq!(nearest("Acounts", names), ["accounts"]);
        assert_eq!(nearest("account", names), ["accounts", "stg_accounts"]);
        assert_eq!(did_you_mean("zebra", names), "");
    }
}
