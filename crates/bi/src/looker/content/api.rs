//! What Looker's API answers: dashboards, Looks, queries, merged queries and history. A file may
//! hold one, a list, or one after another.

use lineage_core::Role;
use lineage_core::usage::Time;
use lineage_edit::yaml::Node;
use serde_json::value::RawValue;

use super::history::{dashboard_id, timestamp};
use super::query::{add_mentions, field_use, filter_query, query};
use super::stored::{Content, Dashboard, Tile};
use crate::json::{filled, tree};

/// Only a pull's header dates what follows it. A file's own time does not, since a copy resets it.
pub fn read(text: &str) -> serde_json::Result<Content> {
    let mut content = Content::default();
    let (mut pulled_at, mut counted, mut line) = (None, 0, 1);
    for value in serde_json::Deserializer::from_str(text).into_iter::<&RawValue>() {
        let value = value?;
        let is_list = value.get().starts_with('[');
        let records = if is_list { serde_json::from_str(value.get())? } else { vec![value] };
        for own in records.into_iter().map(RawValue::get) {
            let start = own.as_ptr().addr() - text.as_ptr().addr();
            line += text[counted..start].matches('\n').count() as u32;
            counted = start;
            let record = tree(&serde_json::from_str(own)?, line);
            if let Some(pull) = record.get("looker_pull") {
                pulled_at = time(pull.text_at("pulled_at"));
                content.instance = filled(pull, "instance");
                content.visits.span = time(pull.text_at("history_since")).zip(pulled_at);
                continue;
            }
            content.add(&record, pulled_at);
            if own.contains('\n') {
                let added = content.dashboards.iter_mut().rev().take_while(|it| it.line == line);
                added.for_each(|dashboard| place_uses(dashboard, own));
            }
        }
    }
    Ok(content)
}

/// In JSON over many lines, a use is placed where its field is first named.
fn place_uses(dashboard: &mut Dashboard, text: &str) {
    let uses = dashboard.tiles.iter_mut().flat_map(Tile::uses_mut);
    for used in uses {
        let is_whole = |&(at, _): &(usize, _)| {
            !text[at + used.field.len()..].starts_with(|it: char| it.is_alphanumeric() || it == '_')
        };
        let before =
            text.match_indices(&used.field).find(is_whole).map_or("", |(at, _)| &text[..at]);
        used.line += before.matches('\n').count() as u32;
    }
}

fn time(text: &str) -> Option<Time> {
    Some(Time::at(timestamp(text)?))
}

impl Content {
    fn add(&mut self, record: &Node, pulled_at: Option<Time>) {
        let id = record.text_at("id");
        let has = |key: &str| record.entries().any(|(own, _)| own.text() == key);
        if record.text_at("deleted") == "true" {
        } else if let Some((kind @ ("/dashboards" | "/looks"), id)) =
            record.text_at("looker_withheld").rsplit_once('/')
        {
            let (is_look, line) = (kind == "/looks", record.line);
            if !self.has(is_look, id) {
                let tiles = vec![Tile { is_unknown: true, line, ..Tile::default() }];
                let id = id.into();
                self.dashboards.push(Dashboard { is_look, id, line, tiles, ..Default::default() });
            }
        } else if has("dashboard_elements") {
            let mut dashboard = dashboard(record, pulled_at);
            let tiles =
                record.items_at("dashboard_elements").iter().map(|it| self.tile(it, pulled_at));
            dashboard.tiles = tiles.collect();
            let filter =
                |it: &Node| Tile { is_filter: true, queries: vec![filter_query(it)], ..titled(it) };
            dashboard.tiles.extend(record.items_at("dashboard_filters").iter().map(filter));
            self.dashboards.push(dashboard);
        } else if has("source_queries") {
            let ids =
                record.items_at("source_queries").iter().map(|it| it.text_at("query_id").into());
            self.merges.insert(id.into(), ids.collect());
        } else if record.get("query").is_some_and(|query| query.get("view").is_some()) {
            self.dashboards.retain(|it| !(it.is_look && it.id == id));
            self.add_look(record, pulled_at);
        } else if has("model") && has("view") {
            self.queries.insert(id.into(), query(record));
        } else if record.entries().any(|(key, _)| key.text().starts_with("history.")) {
            // A run whose time cannot be read may be as late as the pull.
            match time(record.text_at("history.created_time")).or(pulled_at) {
                Some(time) => self.visits.add_run(record, time),
                None => self.unread_lines.push(record.line),
            }
        } else if filled(record, "query_id").is_some() {
            self.add_look(record, pulled_at);
        } else if !has("looker_withheld") {
            self.unread_lines.push(record.line);
        }
    }

    fn has(&self, is_look: bool, id: &str) -> bool {
        self.dashboards.iter().any(|it| it.is_look == is_look && it.id == id)
    }

    fn add_look(&mut self, look: &Node, pulled_at: Option<Time>) {
        let own = dashboard(look, pulled_at);
        if !self.has(true, &own.id) {
            let queries = Vec::from_iter(look.get("query").map(query));
            let query_ids = Vec::from_iter(filled(look, "query_id").filter(|_| queries.is_empty()));
            let tiles = vec![Tile { queries, query_ids, ..titled(look) }];
            self.dashboards.push(Dashboard { is_look: true, tiles, ..own });
        }
    }

    fn tile(&mut self, element: &Node, pulled_at: Option<Time>) -> Tile {
        let maker = element.get("result_maker");
        let given = |key| filled(element, key).or_else(|| filled(maker?, key));
        let look =
            element.get("look").filter(|it| it.get("query").is_some() && it.get("id").is_some());
        look.into_iter().for_each(|look| self.add_look(look, pulled_at));
        let own =
            [Some(element), element.get("look"), maker].into_iter().find_map(|it| it?.get("query"));
        let listened = |it: &Node| {
            let fields = it.items_at("listen").iter().filter_map(|it| it.get("field"));
            fields.filter_map(|it| field_use(it, "listen", Role::Indirect)).collect()
        };
        let filterables = maker.into_iter().flat_map(|it| it.items_at("filterables"));
        let mut tile = Tile {
            queries: own.map(query).into_iter().collect(),
            look: look.and_then(|it| filled(it, "id")).or(filled(element, "look_id")),
            merge_id: given("merge_result_id").filter(|_| own.is_none()),
            listens: filterables.map(listened).collect(),
            is_unknown: own.is_none() && given("sql_query_id").is_some(),
            ..titled(element)
        };
        tile.queries.iter_mut().for_each(|query| add_mentions(element, &mut query.uses));
        if own.is_none() && tile.look.is_none() && tile.merge_id.is_none() {
            tile.query_ids.extend(given("query_id"));
            tile.is_unknown |= tile.query_ids.is_empty() && element.text_at("type") == "vis";
        }
        tile.title.extend(look.filter(|_| tile.title.is_empty()).map(|it| it.text_at("title")));
        tile
    }
}

fn titled(tree: &Node) -> Tile {
    let title = filled(tree, "title").unwrap_or(tree.text_at("name").into());
    Tile { title, line: tree.line, ..Tile::default() }
}

fn dashboard(record: &Node, pulled_at: Option<Time>) -> Dashboard {
    let opened =
        time(record.text_at("last_viewed_at")).max(time(record.text_at("last_accessed_at")));
    // One that is new has had no chance to be opened.
    let last = opened.max(time(record.text_at("created_at")));
    let has_view_data = opened.is_some() || record.text_at("view_count") == "0";
    let id = ["id", "slug", "title"].into_iter().find_map(|key| filled(record, key));
    Dashboard {
        id: dashboard_id(&id.unwrap_or_default()),
        title: record.text_at("title").into(),
        description: filled(record, "description"),
        line: record.line,
        viewed: has_view_data.then(|| (last, pulled_at.unwrap_or(Time(0)))),
        ..Dashboard::default()
    }
}
