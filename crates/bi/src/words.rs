//! What the lexers of the tools' languages share.

/// The text up to the closing mark, which is doubled within it, and what follows.
pub(crate) fn quoted(text: &str, closer: char) -> (String, &str) {
    let (mut value, mut rest) = (String::new(), text);
    while let Some((part, after)) = rest.split_once(closer) {
        value += part;
        let Some(further) = after.strip_prefix(closer) else { return (value, after) };
        value.push(closer);
        rest = further;
    }
    (value + rest, "")
}

/// Whether a word is among these, which spaces divide. Letter case does not count.
pub(crate) fn is_among(word: &str, words: &str) -> bool {
    words.split(' ').any(|it| it.eq_ignore_ascii_case(word))
}
