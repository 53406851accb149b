//! The Jinja that is found in settings.

pub(crate) fn has_jinja(text: &str) -> bool {
    ["{{", "{%", "{#"].iter().any(|opening| text.contains(opening))
}

/// The string literals in a Jinja call such as `source('raw', 'users')`.
pub(crate) fn quoted_arguments(call: &str) -> impl Iterator<Item = &str> {
    call.split(['\'', '"']).skip(1).step_by(2)
}
