//! Tells whether a star's columns depend on a var or a loop. Writing such a star out would freeze
//! what its author meant to vary.

use std::collections::BTreeSet;

use lineage_core::{NodeId, Span};
use lineage_engine::{Exploration, RenderedQuery, WhatIf};
use lineage_sql::{Lexeme, Namer, Naming, Resolution, Star, lexemes};
use lineage_template::{Source, written_text};

use super::job::Job;
use super::template::Text;
use crate::origins::origins;

impl Job<'_> {
    /// It asks about a star of the node's query, or else about the query's own columns. `seen` has the
    /// parents that were looked at.
    pub fn may_vary(
        &self,
        node: NodeId,
        text: &Text,
        (resolution, naming): &(Resolution, Naming),
        star: Option<&Star>,
        seen: &mut BTreeSet<NodeId>,
    ) -> bool {
        let namers = match star {
            Some(star) => Vec::from_iter(star.columns.iter().filter_map(|(_, it)| it.as_ref())),
            None => naming.outputs.iter().map(|(_, it)| it).collect(),
        };
        if let Text::Rendered(query, all) = text {
            // The columns may have come through any other star, and so may those beside it.
            let stars = naming
                .stars
                .iter()
                .map(|it| it.offset)
                .filter(|&it| star.is_none_or(|own| own.offset != it));
            let written = namers
                .iter()
                .filter_map(|it| if let Namer::Written(at) = it { Some(*at) } else { None });
            if self.has_optional_item(node, query, all, &Vec::from_iter(written.chain(stars))) {
                return true;
            }
        }
        let code = self.workspace.code(node);
        let has_logic = code.is_some_and(|it| it.rendering.is_some());
        let has_loop =
            code.and_then(|it| it.source.as_deref()).is_some_and(|it| it.contains("endfor"));
        namers.into_iter().any(|namer| match (namer, text) {
            (Namer::Column { table, .. }, _) => {
                let parent = resolution.tables[*table].key.map(|it| NodeId(it as u32));
                parent.is_some_and(|it| seen.insert(it) && self.has_varying_columns(it, seen))
            }
            (Namer::Written(offset), Text::Rendered(query, _)) => !query.is_fixed(*offset),
            (Namer::Written(start), Text::Stored(origins)) => {
                let is_copied = origins
                    .iter()
                    .any(|it| it.map.source(Span { start: *start, end: start + 1 }).is_some());
                has_logic && (has_loop || !is_copied)
            }
        })
    }

    fn has_varying_columns(&self, node: NodeId, seen: &mut BTreeSet<NodeId>) -> bool {
        let unchanged = WhatIf::default();
        let is_loaded = self.workspace.load([node]).is_ok();
        let Some(code) = self.workspace.code(node) else { return !is_loaded };
        let resolver = self.workspace.resolver(node, &unchanged);
        let rendered = resolver.render(&[]).ok().flatten();
        let stored = origins(self.workspace, self.checkout, node);
        let (sql, text) = match rendered.as_ref().and_then(|all| Some((all.base()?, all))) {
            Some((query, all)) => (&query.sql, Text::Rendered(query, all)),
            None => (&*code.sql, Text::Stored(&stored)),
        };
        self.may_vary(node, &text, &resolver.resolve(sql), None, seen)
    }

    /// Whether other vars may add an item to the select list at one of these offsets.
    fn has_optional_item(
        &self,
        node: NodeId,
        query: &RenderedQuery,
        all: &Exploration,
        offsets: &[u32],
    ) -> bool {
        let Ok(Some(templates)) = self.workspace.templates(node) else { return false };
        let is_item = |&(source, span): &(Source, Span)| {
            let text = self.text_of(node, source, templates);
            text.contains("var(") && all.bodies.get(&(source, span)) == Some(&false) && {
                let body = written_text(span.of(text));
                let body = body.trim();
                let has_item = body.len() > 1 || span.of(text).contains("{{");
                has_item && (body.starts_with(',') || body.ends_with(','))
            }
        };
        let places = Vec::from_iter(
            query.skipped().filter(|(block, _)| is_item(block)).map(|(_, place)| place),
        );
        if places.is_empty() {
            return false;
        }
        let lists = select_lists(&lexemes(&query.sql, self.workspace.dialect(node)), &query.sql);
        let innermost =
            |offset: u32| lists.iter().rposition(|it| (it.start..=it.end).contains(&offset));
        let wanted = BTreeSet::from_iter(offsets.iter().filter_map(|&it| innermost(it)));
        places.iter().any(|place| {
            let within =
                (0..lists.len()).filter(|&it| (place.start..place.end).contains(&lists[it].start));
            within.chain(innermost(place.start)).any(|it| wanted.contains(&it))
        })
    }
}

/// Each runs from its SELECT to its FROM, or else to the end of its brackets.
fn select_lists(tokens: &[Lexeme], sql: &str) -> Vec<Span> {
    // Each open bracket has the list that is open in it.
    let (mut lists, mut open) = (Vec::<Span>::new(), vec![None]);
    let mut before = String::new();
    for token in tokens {
        let word = token.span.of(sql).to_lowercase();
        let ended = match &*word {
            "(" => {
                open.push(None);
                None
            }
            ")" if open.len() > 1 => open.pop().flatten(),
            "select" => {
                lists.push(Span::new(token.span.end as usize, sql.len()));
                open.last_mut().and_then(|it| it.replace(lists.len() - 1))
            }
            "from" if before != "distinct" => open.last_mut().and_then(Option::take),
            _ => None,
        };
        ended.into_iter().for_each(|at: usize| lists[at].end = token.span.start);
        before = word;
    }
    lists
}
