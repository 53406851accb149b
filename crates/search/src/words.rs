//! How names, descriptions and searches are cut into words.

/// In lower case, with one space between. `account_id`, `accountId` and `Account ID` give the same.
pub(crate) fn spaced(text: &str) -> String {
    let (mut words, mut previous) = (String::with_capacity(text.len()), ' ');
    for letter in text.chars() {
        if letter.is_alphanumeric() {
            let starts_word =
                !previous.is_alphanumeric() || (previous.is_lowercase() && letter.is_uppercase());
            if starts_word && !words.is_empty() {
                words.push(' ');
            }
            match letter.is_ascii() {
                true => words.push(letter.to_ascii_lowercase()),
                false => words.extend(letter.to_lowercase()),
            }
        }
        previous = letter;
    }
    words
}

/// All the words as one.
pub(crate) fn joined(text: &str) -> String {
    let mut words = spaced(text);
    words.retain(|letter| letter != ' ');
    words
}
