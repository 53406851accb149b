//! Selector text to terms. A term is `[@][[n]+][method:]value[+[n]]`.

use super::wildcard::has_wildcard;
use crate::QueryError;

pub(crate) const UNLIMITED: u32 = u32::MAX;
pub(super) const QUOTES: [char; 2] = ['"', '`'];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Term<'s> {
    pub method: Option<&'s str>,
    pub value: &'s str,
    pub operators: Operators,
}

/// How many steps to take each way, if any.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Operators {
    pub ancestors: Option<u32>,
    pub descendants: Option<u32>,
    /// `@`, with which `descendants` is unlimited.
    pub ancestors_of_descendants: bool,
}

impl Term<'_> {
    pub fn has_operator(&self) -> bool {
        self.operators != Operators::default()
    }

    /// Whether it names something, rather than describing a set.
    pub fn is_plain_name(&self) -> bool {
        self.method.is_none() && !has_wildcard(self.value)
    }
}

/// A union of intersections of terms.
pub(crate) fn parse(flags: &[String]) -> Result<Vec<Vec<Term<'_>>>, QueryError> {
    let mut union = Vec::new();
    for flag in flags {
        for word in split_outside_quotes(flag, char::is_whitespace).filter(|w| !w.is_empty()) {
            let terms = split_outside_quotes(word, |c| c == ',').map(parse_term);
            let syntax = |problem| QueryError::Syntax { selector: word.into(), problem };
            union.push(terms.collect::<Result<_, _>>().map_err(syntax)?);
        }
    }
    if union.is_empty() && !flags.is_empty() {
        let problem = "it is empty; name a model, as in `orders+`";
        return Err(QueryError::Syntax { selector: String::new(), problem });
    }
    Ok(union)
}

fn split_outside_quotes(text: &str, is_separator: fn(char) -> bool) -> impl Iterator<Item = &str> {
    let mut open = None;
    text.split(move |c| {
        match open {
            Some(quote) if quote == c => open = None,
            None if QUOTES.contains(&c) => open = Some(c),
            _ => {}
        }
        open.is_none() && is_separator(c)
    })
}

fn parse_term(text: &str) -> Result<Term<'_>, &'static str> {
    let is_digit = |c: char| c.is_ascii_digit();
    let depth = |digits: &str| Some(digits.parse().unwrap_or(UNLIMITED));
    let mut operators = Operators::default();
    let mut rest = text.strip_prefix('@').unwrap_or(text);
    if let Some((digits, after)) = rest.split_once('+').filter(|(d, _)| d.chars().all(is_digit)) {
        (operators.ancestors, rest) = (depth(digits), after);
    }
    if let Some((before, digits)) = rest.rsplit_once('+').filter(|(_, d)| d.chars().all(is_digit)) {
        (operators.descendants, rest) = (depth(digits), before);
    }
    if text.starts_with('@') {
        if operators.descendants.replace(UNLIMITED).is_some() {
            return Err("`@` already includes descendants; leave out the `+` at the end");
        }
        operators.ancestors_of_descendants = true;
    }
    let is_method = |word: &str| {
        !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '.')
    };
    let (method, value) = match rest.split_once(':') {
        Some((method, value)) if is_method(method) => (Some(method), value),
        _ => (None, rest),
    };
    if value.is_empty() {
        return Err("a name is missing; write no space next to `+`, `@`, `:` or `,`");
    }
    Ok(Term { method, value, operators })
}
