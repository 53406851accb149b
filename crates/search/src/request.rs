//! What someone typed, as words and filters. Any text is valid.

use lineage_core::{NodeKind, VariantNames};

use crate::words::spaced;

/// Further words and filters are left out.
const MOST_TERMS: usize = 16;
const KEYS: [&str; 7] = ["kind", "tag", "owner", "is", "package", "project", "in"];
pub(crate) const COLUMN_KINDS: [&str; 2] = ["column", "field"];
pub(crate) const DETAIL_KINDS: [&str; 2] = ["key", "value"];
const STATES_OF_USE: [&str; 4] = ["unused", "unknown", "star_only", "read"];
const OTHER_STATES: [&str; 5] = ["broken", "resolved", "partial", "opaque", "documented"];

#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Request {
    pub words: Vec<String>,
    pub filters: Vec<Filter>,
    /// There was text beside the filters, even if it has no words.
    pub has_text: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Filter {
    pub key: &'static str,
    /// In lower case. Any one will do.
    pub values: Vec<String>,
    pub is_negated: bool,
}

impl Request {
    pub fn parse(text: &str) -> Self {
        let (mut request, mut is_quoted) = (Self::default(), false);
        let terms = text.split(|letter: char| {
            is_quoted ^= letter == '"';
            letter.is_whitespace() && !is_quoted
        });
        for term in terms.filter(|it| !it.is_empty()).take(MOST_TERMS) {
            if let Some(filter) = Filter::parse(term) {
                request.add(filter);
            } else {
                request.words.extend(spaced(term).split_whitespace().map(String::from));
                request.has_text = true;
            }
        }
        request.words.truncate(MOST_TERMS);
        request
    }

    /// Nothing has two kinds, so a second `kind:` widens the first.
    fn add(&mut self, filter: Filter) {
        let is_kind = |it: &Filter| it.key == "kind" && !it.is_negated;
        match self.filters.iter_mut().find(|it| is_kind(it) && is_kind(&filter)) {
            _ if filter.values.is_empty() => {}
            Some(earlier) => earlier.values.extend(filter.values),
            None => self.filters.push(filter),
        }
    }

    pub fn needs_logs(&self) -> bool {
        let mut states = self.filters.iter().filter(|it| it.key == "is").flat_map(|it| &it.values);
        states.any(|it| STATES_OF_USE.contains(&it.as_str()))
    }

    /// For each value that its filter can never have.
    pub fn notes(&self) -> Vec<String> {
        let note = |filter: &Filter| {
            let known = match filter.key {
                "kind" => [&COLUMN_KINDS[..], &DETAIL_KINDS, NodeKind::VARIANTS].concat(),
                "is" => [&STATES_OF_USE[..], &OTHER_STATES].concat(),
                _ => return None,
            };
            let wrong = filter.values.iter().find(|it| !known.contains(&it.as_str()))?;
            Some(format!("`{}:` takes {}, and not `{wrong}`.", filter.key, known.join(", ")))
        };
        self.filters.iter().filter_map(note).collect()
    }
}

impl Filter {
    fn parse(term: &str) -> Option<Self> {
        let (key, values) = term.strip_prefix('-').unwrap_or(term).split_once(':')?;
        let key = KEYS.into_iter().find(|it| it.eq_ignore_ascii_case(key))?;
        let values = values.replace('"', "").to_lowercase();
        let values = values.split(',').filter(|it| !it.is_empty()).take(MOST_TERMS);
        let is_negated = term.starts_with('-');
        Some(Self { key, values: values.map(Into::into).collect(), is_negated })
    }
}
