//! The Jinja that is found in settings and macros.

pub(crate) fn has_jinja(text: &str) -> bool {
    ["{{", "{%", "{#"].iter().any(|opening| text.contains(opening))
}

/// The string literals in a Jinja call such as `source('raw', 'users')`.
pub(crate) fn quoted_arguments(call: &str) -> impl Iterator<Item = &str> {
    call.split(['\'', '"']).skip(1).step_by(2)
}

/// The name before each opening parenthesis in a template's tags.
pub(crate) fn called_names(template: &str) -> Vec<&str> {
    let (mut rest, mut names) = (template, Vec::new());
    while let Some((_, after)) = rest.split_once('{') {
        let closer = match after.as_bytes().first() {
            Some(b'{') => "}}",
            Some(b'%') => "%}",
            Some(b'#') => "#}",
            _ => {
                rest = after;
                continue;
            }
        };
        let (tag, following) = after.split_once(closer).unwrap_or((after, ""));
        for (at, _) in tag.match_indices('(').filter(|_| closer != "#}") {
            let mut words =
                tag[..at].trim_end().rsplit(|it: char| !it.is_alphanumeric() && it != '_');
            names.extend(words.next());
        }
        rest = following;
    }
    names
}
