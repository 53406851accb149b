//! Keeps a column out of a model's result, where the model makes it, uses it, and passes it on by a star.

use lineage_core::Span;
use lineage_sql::{Name, Namer, Star};

use super::cuts::{Edits, Map};
use super::planner::Planner;
use crate::ddl::engine::StarRenaming;
use crate::ddl::engine_of;
use crate::shape::Path;

/// A star, and the columns that it is to leave out.
#[derive(Clone, Copy)]
pub(super) struct Narrowing<'a> {
    pub star: &'a Star,
    pub columns: &'a [Path],
}

impl Planner<'_> {
    /// One for each star that has all these columns, with the shortest first.
    pub fn narrowings<'a>(&'a self, columns: &'a [Path]) -> Vec<Narrowing<'a>> {
        let naming = self.queries[0].naming;
        let has = |star: &Star, path: &Path| {
            let namer = naming.outputs.iter().find(|(own, _)| own == path).map(|(_, it)| it);
            star.columns.iter().any(|(_, it)| it.as_ref() == namer)
        };
        let stars = naming.stars.iter().rev().filter(|star| columns.iter().all(|it| has(star, it)));
        let mut all = Vec::from_iter(stars.map(|star| Narrowing { star, columns }));
        all.sort_by_key(|it| it.star.columns.len());
        all.truncate(if columns.is_empty() { 0 } else { 4 });
        all
    }

    /// `doomed` are the items that go.
    pub fn narrow(&self, narrowing: Narrowing, doomed: &[usize], edits: &mut Edits) -> Option<()> {
        let (cutter, Narrowing { star, columns }) = (&self.queries[0].cutter, narrowing);
        let (outline, dialect) = (cutter.outline, self.job.workspace.dialect(self.node));
        let item = outline.item_at(star.offset)?;
        let (span, tokens) = (outline.span(item), &outline.items[item].tokens);
        let place = cutter.token(tokens.start)?.to(cutter.token(tokens.end - 1)?);
        let qualifier = span.of(outline.sql).strip_suffix('*')?;
        // It gives the item that makes a column, and that item's name as it is written.
        let written = |namer: &Option<Namer>| {
            let Some(Namer::Written(offset)) = *namer else { return None };
            let item = outline.item_at(offset)?;
            Some((item, outline.name(item)?.span))
        };
        let is_left_out = |name: &Name| columns.iter().any(|it| it[0] == *name);
        let (left_out, staying): (Vec<_>, Vec<_>) =
            star.columns.iter().partition(|(name, _)| is_left_out(name));
        let in_own_case =
            |word: &str| match outline.text(outline.lists[outline.items[item].list].keyword) {
                "SELECT" => word.to_uppercase(),
                _ => word.into(),
            };
        let text = match &engine_of(dialect).star_renaming {
            StarRenaming::Impossible => {
                // Writing it out must not freeze what a parent, a loop or a branch may change.
                let is_fixed = |name: Span| match cutter.map {
                    Map::Rendered(query) => query.is_fixed(name.start),
                    _ => !self.blocks.has_loop(),
                };
                let all: Vec<_> =
                    staying.iter().map(|(_, it)| written(it)).collect::<Option<_>>()?;
                let has_branch = self.blocks.text.contains("endif") && !self.is_rendered;
                if has_branch || self.skips_items(&all) || !all.iter().all(|it| is_fixed(it.1)) {
                    return None;
                }
                let names = all.iter().filter(|(item, _)| !doomed.contains(item));
                let items = names.map(|(_, name)| format!("{qualifier}{}", name.of(outline.sql)));
                let line = self.blocks.text[..place.start as usize].rsplit('\n').next()?;
                let indent = line.replace(|it: char| !it.is_whitespace(), " ");
                Vec::from_iter(items).join(&format!(",\n{indent}"))
            }
            way => {
                let keyword =
                    if matches!(way, StarRenaming::Rename) { "exclude" } else { "except" };
                let names = left_out.iter().map(|(_, it)| Some(written(it)?.1.of(outline.sql)));
                let names = names.collect::<Option<Vec<_>>>()?.join(", ");
                format!("{qualifier}* {} ({names})", in_own_case(keyword))
            }
        };
        edits.in_sql.push((span, text.clone()));
        edits.in_template.push((place, text));
        Some(())
    }

    /// Whether a block that did not run lies in a select list of one of these items, or beside a star.
    fn skips_items(&self, items: &[(usize, Span)]) -> bool {
        let query = &self.queries[0];
        let (Map::Rendered(rendered), outline) = (&query.cutter.map, query.cutter.outline) else {
            return false;
        };
        let stars = query.naming.stars.iter().filter_map(|it| outline.item_at(it.offset));
        let extent = |item: usize| {
            let list = &outline.lists[outline.items[item].list];
            let after = outline.items[*list.items.last()?].tokens.end;
            Some(outline.tokens[list.keyword].span.end..=outline.tokens.get(after)?.span.start)
        };
        let mut lists = items.iter().map(|it| it.0).chain(stars).filter_map(extent);
        lists.any(|list| rendered.skipped().any(|(_, place)| list.contains(&place.start)))
    }
}
