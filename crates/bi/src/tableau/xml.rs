//! Tableau's XML, without the prefixes by which a file serves two versions at once.

use roxmltree::{Document, Node, ParsingOptions};

use crate::documents::Lines;

const DEEPEST: usize = 256;
const MOST_NODES: u32 = 10_000_000;

/// A DTD is refused, and with it every entity but XML's own five.
pub(super) fn parse(text: &str) -> Result<Document<'_>, String> {
    // The parser recurses, so the depth is bounded first. It is never less than this count.
    let mut depth = 0_usize;
    for tag in text.split('<').skip(1) {
        let is_empty = tag
            .rfind('>')
            .is_some_and(|end| tag[..end].ends_with('/') && tag[end + 1..].trim().is_empty());
        match tag.as_bytes().first() {
            Some(b'/') => depth = depth.saturating_sub(1),
            Some(first)
                if (first.is_ascii_alphabetic() || *first == b'_' || !first.is_ascii())
                    && !is_empty
                    && tag.contains('>') =>
            {
                depth += 1
            }
            _ => {}
        }
        if depth > DEEPEST {
            return Err(format!("it nests more than {DEEPEST} deep"));
        }
    }
    let options = ParsingOptions { nodes_limit: MOST_NODES, ..ParsingOptions::default() };
    Document::parse_with_options(text, options).map_err(|error| match error {
        roxmltree::Error::DtdDetected => "it has a DTD, which Tableau never writes".into(),
        other => other.to_string(),
    })
}

#[derive(Clone, Copy)]
pub(super) struct Element<'a> {
    node: Node<'a, 'a>,
    lines: &'a Lines,
}

impl<'a> Element<'a> {
    pub fn new(node: Node<'a, 'a>, lines: &'a Lines) -> Self {
        Self { node, lines }
    }

    /// `_.fcp.Feature.true...relation` is a `relation`. Its `false` twin is for older versions.
    pub fn tag(self) -> &'a str {
        let name = self.node.tag_name().name();
        name.split_once(".true...").map_or(name, |it| it.1)
    }

    pub fn line(self) -> u32 {
        self.lines.at(self.node.range().start)
    }

    /// It is empty if there is no such attribute.
    pub fn get(self, name: &str) -> &'a str {
        self.node.attribute(name).unwrap_or_default()
    }

    pub fn text(self) -> String {
        self.node.children().filter(Node::is_text).filter_map(|it| it.text()).collect()
    }

    /// The values of its attributes, and its own text.
    pub fn values(self) -> impl Iterator<Item = &'a str> {
        let texts = self.node.children().filter(Node::is_text).filter_map(|it| it.text());
        self.node.attributes().map(|it| it.value()).chain(texts)
    }

    pub fn children(self) -> impl Iterator<Item = Self> {
        let is_current = |it: &Node| it.is_element() && !it.tag_name().name().contains(".false...");
        self.node.children().filter(is_current).map(move |node| Self { node, ..self })
    }

    pub fn all(self, tag: &'static str) -> impl Iterator<Item = Self> {
        self.children().filter(move |it| it.tag() == tag)
    }

    pub fn child(self, tag: &'static str) -> Option<Self> {
        self.all(tag).next()
    }

    pub fn text_of(self, tag: &'static str) -> String {
        self.child(tag).map(Self::text).unwrap_or_default()
    }

    pub fn within(self, list: &'static str, tag: &'static str) -> impl Iterator<Item = Self> {
        self.all(list).flat_map(move |it| it.all(tag))
    }

    /// Itself and all that is within it, in order, but for the elements with these tags.
    pub fn walk(self, skipped: &'static [&'static str]) -> impl Iterator<Item = Self> {
        let mut waiting = vec![self];
        std::iter::from_fn(move || {
            let (next, start) = (waiting.pop()?, waiting.len());
            waiting.extend(next.children().filter(|it| !skipped.contains(&it.tag())));
            waiting[start..].reverse();
            Some(next)
        })
    }

    pub fn descendants(self, tag: &'static str) -> impl Iterator<Item = Self> {
        self.walk(&[]).filter(move |it| it.tag() == tag)
    }
}
