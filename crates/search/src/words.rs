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

/// In characters. A shorter word is one edit from too many others.
const SHORTEST_WITH_TYPO: usize = 4;
const LONGEST_WITH_TYPO: usize = 80;

pub(crate) fn may_be_mistyped(typed: &str) -> bool {
    (SHORTEST_WITH_TYPO..=LONGEST_WITH_TYPO).contains(&typed.chars().count())
}

/// Whether it is within one insertion, deletion, change or swap of what was typed.
pub(crate) fn is_near(typed: &str, word: &str) -> bool {
    typed.len().abs_diff(word.len()) <= size_of::<char>()
        && fits_after_an_edit(typed, word, |a, b| a == b)
        && (typed == word || may_be_mistyped(typed))
}

/// Likewise for the start of what was typed.
pub(crate) fn starts_near(typed: &str, word: &str) -> bool {
    word.len() < typed.len() && fits_after_an_edit(typed, word, |a, b| a.starts_with(b))
}

fn fits_after_an_edit(typed: &str, word: &str, fits: fn(&str, &str) -> bool) -> bool {
    let same =
        typed.chars().zip(word.chars()).take_while(|(a, b)| a == b).map(|it| it.0.len_utf8()).sum();
    let (typed, word) = (&typed[same..], &word[same..]);
    let (mut a, mut b) = (typed.chars(), word.chars());
    let firsts = (a.next(), b.next());
    fits(a.as_str(), word)
        || fits(typed, b.as_str())
        || fits(a.as_str(), b.as_str())
        || (firsts == (b.next(), a.next()) && fits(a.as_str(), b.as_str()))
}
