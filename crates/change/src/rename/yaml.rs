//! YAML as a tree that knows where each scalar is written.

use std::ops::Range;
use std::rc::Rc;

use lineage_core::Span;
use rustc_hash::FxHashMap;
use yaml_rust2::parser::{Event, Parser};
use yaml_rust2::scanner::TScalarStyle;

const DEEPEST: usize = 64;
/// In values, with each alias counted as all that it stands for.
const HEAVIEST: usize = 5_000_000;

pub(super) struct Document {
    pub root: Rc<Node>,
    /// The parts that an alias uses again.
    shared: Vec<Range<usize>>,
}

#[derive(Default)]
pub(super) struct Node {
    pub start: usize,
    /// Present for a scalar.
    pub text: Option<String>,
    /// A scalar has no quotes.
    pub is_plain: bool,
    pub items: Vec<Rc<Node>>,
    pub entries: Vec<(Rc<Node>, Rc<Node>)>,
    weight: usize,
}

impl Node {
    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entries.iter().find(|(own, _)| own.text() == key).map(|(_, value)| &**value)
    }

    /// Empty unless it is a scalar.
    pub fn text(&self) -> &str {
        self.text.as_deref().unwrap_or_default()
    }

    pub fn text_of(&self, key: &str) -> &str {
        self.get(key).map_or("", Self::text)
    }

    pub fn list(&self, key: &str) -> impl Iterator<Item = &Node> + use<'_> {
        self.get(key).into_iter().flat_map(|it| &it.items).map(|it| &**it)
    }

    /// The scalars that are values, at any depth, each with the key of the innermost mapping.
    pub fn scalars(&self) -> Vec<(Option<&str>, &Node)> {
        let mut found = Vec::from_iter(self.text.as_ref().map(|_| (None, self)));
        found.extend(self.items.iter().flat_map(|it| it.scalars()));
        for (key, value) in &self.entries {
            found.extend(
                value.scalars().into_iter().map(|(inner, it)| (inner.or(Some(key.text())), it)),
            );
        }
        found
    }

    /// Where this part of a scalar's value is written. Folding and quotes move it, and keep the
    /// order of its repeats.
    pub fn span_of(&self, part: Span, file: &str) -> Option<Span> {
        let word = part.of(self.text());
        let earlier = self.text().get(..part.start as usize)?.matches(word).count();
        let (offset, _) = file.get(self.start..)?.match_indices(word).nth(earlier)?;
        let before = &file[self.start..self.start + offset];
        let is_near = offset <= 2 * part.start as usize + 4 || before.contains('\n');
        // An escape other than that of a quote could hide a repeat, or look like one.
        let has_escape = before.starts_with('"') && before.replace("\\\"", "").contains('\\');
        (is_near && !has_escape)
            .then(|| Span::new(self.start + offset, self.start + offset + word.len()))
    }
}

impl Document {
    /// Fails with what is wrong with it.
    pub fn parse(file: &str) -> Result<Self, String> {
        let body = file.trim_start_matches('\u{feff}');
        let ends = body.match_indices('\n').map(|(at, _)| at + 1);
        let line_starts: Vec<usize> = [0].into_iter().chain(ends).collect();
        let (mut parser, mut shared) = (Parser::new_from_str(body), Vec::new());
        let mut anchors: FxHashMap<usize, (Rc<Node>, Range<usize>)> = FxHashMap::default();
        // Each collection that is being read, with its anchor and whether it is a mapping.
        let mut open: Vec<(Node, usize, bool)> = Vec::new();
        loop {
            let (event, mark) = parser.next_token().map_err(|error| error.to_string())?;
            // The parser's own index mixes bytes and characters.
            let line =
                line_starts.get(mark.line().saturating_sub(1)).copied().unwrap_or(body.len());
            let column: usize = body[line..].chars().take(mark.col()).map(char::len_utf8).sum();
            let start = file.len() - body.len() + line + column;
            let (node, anchor, end) = match event {
                Event::Scalar(text, style, anchor, _) => {
                    let is_plain = style == TScalarStyle::Plain;
                    (
                        Rc::new(Node {
                            start,
                            text: Some(text),
                            is_plain,
                            weight: 1,
                            ..Node::default()
                        }),
                        anchor,
                        start + 1,
                    )
                }
                Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _)
                    if open.len() < DEEPEST =>
                {
                    open.push((
                        Node { start, weight: 1, ..Node::default() },
                        anchor,
                        matches!(event, Event::MappingStart(..)),
                    ));
                    continue;
                }
                Event::SequenceStart(..) | Event::MappingStart(..) => {
                    return Err("it nests too deeply".into());
                }
                Event::SequenceEnd | Event::MappingEnd => {
                    let Some((node, anchor, is_mapping)) = open.pop() else { continue };
                    (Rc::new(if is_mapping { node.into_mapping() } else { node }), anchor, start)
                }
                Event::Alias(anchor) => {
                    let (node, range) =
                        anchors.get(&anchor).ok_or("an alias is within its own anchor")?;
                    shared.push(range.clone());
                    (Rc::clone(node), 0, start)
                }
                Event::StreamEnd => return Ok(Self { root: Rc::default(), shared }),
                _ => continue,
            };
            if anchor > 0 {
                anchors.insert(anchor, (Rc::clone(&node), node.start..end));
            }
            let Some((holder, ..)) = open.last_mut() else {
                return Ok(Self { root: node, shared });
            };
            holder.weight += node.weight;
            if holder.weight > HEAVIEST {
                return Err("its aliases expand to too much".into());
            }
            holder.items.push(node);
        }
    }

    pub fn is_shared(&self, node: &Node) -> bool {
        self.shared.iter().any(|it| it.contains(&node.start))
    }
}

impl Node {
    /// From keys and values in turn. What `<<` merges in comes last, so that it gives way.
    fn into_mapping(mut self) -> Self {
        let (pairs, mut merged) = (std::mem::take(&mut self.items), Vec::new());
        for pair in pairs.chunks_exact(2) {
            match pair[0].text() {
                "<<" => merged.extend(
                    pair[1].items.iter().chain([&pair[1]]).flat_map(|it| it.entries.clone()),
                ),
                _ => self.entries.push((Rc::clone(&pair[0]), Rc::clone(&pair[1]))),
            }
        }
        // The parser puts a block mapping's start after its first key.
        self.start = pairs.first().map_or(self.start, |key| key.start.min(self.start));
        self.entries.extend(merged);
        self
    }
}
