//! LookML's `${…}` and `@{…}`, and the names that are known only when a query runs.

/// Liquid's name for them. Among the constants, each is known by this, a dot and its own name.
pub(crate) const USER_ATTRIBUTES: &str = "_user_attributes";

/// Stands for the part of a name that is chosen when a query runs.
pub const DYNAMIC: &str = "lookml_dynamic";

/// Replaces each `${…}` or `@{…}`, as `sigil` says. One that `value` does not know stays.
pub fn substitute<S: AsRef<str>>(
    text: &str,
    sigil: &str,
    mut value: impl FnMut(&str) -> Option<S>,
) -> String {
    let (mut done, mut rest) = (String::new(), text);
    while let Some((before, inside)) = rest.split_once(sigil)
        && let Some((name, after)) = inside.split_once('}')
    {
        match value(name.trim()) {
            Some(value) => done.extend([before, value.as_ref()]),
            None => done.extend([before, sigil, name, "}"]),
        }
        rest = after;
    }
    done + rest
}

/// What is in each `${…}`.
pub fn references(text: &str) -> impl Iterator<Item = &str> {
    text.split("${").skip(1).filter_map(|it| Some(it.split_once('}')?.0.trim()))
}

pub fn is_dynamic(text: &str) -> bool {
    text.to_ascii_lowercase().contains(DYNAMIC)
}

/// Whether `name` could be what `pattern` becomes, where that has [`DYNAMIC`] parts.
pub fn fits_dynamic(pattern: &str, name: &str) -> bool {
    let (pattern, name) = (pattern.to_lowercase(), name.to_lowercase());
    let [start, end] = [pattern.split(DYNAMIC).next(), pattern.rsplit(DYNAMIC).next()]
        .map(Option::unwrap_or_default);
    name.starts_with(start) && name.ends_with(end)
}
