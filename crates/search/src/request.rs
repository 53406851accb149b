//! What someone typed, as words and filters. Any text is valid.

use lineage_core::{Lineage, NodeKind, VariantNames, text};

use crate::Index;
use crate::index::Document;
use crate::words::spaced;

/// Further words and filters are left out.
const MOST_TERMS: usize = 16;
const KEYS: [&str; 7] = ["kind", "tag", "owner", "is", "package", "project", "in"];
const COLUMN_KINDS: [&str; 2] = ["column", "field"];
const DETAIL_KINDS: [&str; 2] = ["key", "value"];
const STATES_OF_USE: [&str; 4] = ["unused", "unknown", "star_only", "read"];
const OTHER_STATES: [&str; 5] = ["broken", "resolved", "partial", "opaque", "documented"];

#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Request {
    pub words: Vec<String>,
    pub filters: Vec<Filter>,
    /// What was typed beside the filters, even if it has no words.
    pub text: String,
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
                request.text.extend((!request.text.is_empty()).then_some(' '));
                request.text.push_str(term);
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

    pub fn admits(&self, index: &Index, lineage: &Lineage, document: &Document) -> bool {
        // Tests are named after what they test, and would bury it.
        let has_kind = self.filters.iter().any(|it| it.key == "kind" && !it.is_negated);
        (has_kind || document.place.column.is_some() || !lineage.is_test(document.place.node))
            && self
                .filters
                .iter()
                .all(|it| it.is_true_of(index, lineage, document) != it.is_negated)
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
    fn is_true_of(&self, index: &Index, lineage: &Lineage, document: &Document) -> bool {
        let (Document { place, usage, .. }, node) = (document, lineage.node(document.place.node));
        let (info, column) = (&node.info, place.column.map(|it| lineage.column(it)));
        let detail = document.detail.map(|it| &index.details[it as usize]);
        let is = |own: &str| self.values.iter().any(|it| text::eq_ignore_case(it, own));
        match self.key {
            "kind" => is(match (detail, column) {
                (Some(detail), _) => DETAIL_KINDS[usize::from(detail.value.is_some())],
                (None, Some(_)) => COLUMN_KINDS[usize::from(info.kind.is_bi())],
                (None, None) => info.kind.into_str(),
            }),
            "tag" => {
                detail.is_none()
                    && column.map_or(&info.tags[..], |it| &it.tags).iter().any(|it| is(it))
            }
            "owner" => info.owner.iter().chain(&info.group).any(|it| is(it)),
            "package" => is(&info.package),
            "project" => is(&node.project),
            "in" => column.is_some() && (is(&info.name) || is(&info.label)),
            _ => {
                let is_described =
                    || column.map_or(info.description.is_some(), |it| it.description.is_some());
                usage.state.is_some_and(|it| is(it.into_str()))
                    || (usage.reads > 0 && is("read"))
                    || (column.is_none() && is(node.status.into_str()))
                    || (is("documented") && detail.is_none() && is_described())
                    || (is("broken") && lineage.is_broken(place.node, place.column))
            }
        }
    }

    fn parse(term: &str) -> Option<Self> {
        let (key, values) = term.strip_prefix('-').unwrap_or(term).split_once(':')?;
        let key = KEYS.into_iter().find(|it| it.eq_ignore_ascii_case(key))?;
        let values = values.replace('"', "").to_lowercase();
        let values = values.split(',').filter(|it| !it.is_empty()).take(MOST_TERMS);
        let is_negated = term.starts_with('-');
        Some(Self { key, values: values.map(Into::into).collect(), is_negated })
    }
}
