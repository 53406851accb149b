//! What Looker's API answers: dashboards, Looks, queries, merged queries and history. A file may
//! hold one, a list, or one after another.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;
use lineage_core::Role;
use lineage_core::usage::Time;
use serde_json::value::RawValue;

use super::query::{field_use, of_filter, query};
use super::tree::Tree;
use super::{Board, Content, Tile, note};

/// `saved` is when the file was written, which is when its view counts held unless it says.
pub(crate) fn of_json(text: &str, saved: u32) -> serde_json::Result<Content> {
    let mut content = Content::default();
    let (mut known_until, mut counted, mut line) = (Time(saved), 0, 1);
    for value in serde_json::Deserializer::from_str(text).into_iter::<&RawValue>() {
        let value = value?;
        let is_list = value.get().starts_with('[');
        let records = if is_list { serde_json::from_str(value.get())? } else { vec![value] };
        for own in records.into_iter().map(RawValue::get) {
            let start = own.as_ptr().addr() - text.as_ptr().addr();
            line += text[counted..start].matches('\n').count() as u32;
            counted = start;
            let record = Tree::of_json(&serde_json::from_str(own)?, line);
            if let Some(pull) = record.get("looker_pull") {
                known_until = time(pull.text_at("pulled_at")).unwrap_or(known_until);
                content.instance = pull.filled("instance");
                content.visits.span =
                    time(pull.text_at("history_since")).map(|since| (since, known_until));
            }
            content.add(&record, known_until);
            if own.contains('\n') {
                let added = content.boards.iter_mut().rev().take_while(|it| it.line == line);
                added.for_each(|board| place_uses(board, own));
            }
        }
    }
    Ok(content)
}

/// In JSON over many lines, a use is placed where its field is first named.
fn place_uses(board: &mut Board, text: &str) {
    let uses = board
        .tiles
        .iter_mut()
        .flat_map(|tile| tile.queries.iter_mut().map(|it| &mut it.uses).chain(&mut tile.listens));
    for used in uses.flatten() {
        let is_whole = |&(at, _): &(usize, _)| {
            !text[at + used.field.len()..].starts_with(|it: char| it.is_alphanumeric() || it == '_')
        };
        let before =
            text.match_indices(&used.field).find(is_whole).map_or("", |(at, _)| &text[..at]);
        used.line += before.matches('\n').count() as u32;
    }
}

fn time(text: &str) -> Option<Time> {
    let local = || Offset::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok();
    Some(Time(text.parse::<Timestamp>().ok().or_else(local)?.as_second().try_into().ok()?))
}

/// Looker's id for a LookML dashboard is `model::name`.
fn dashboard_id(id: &str) -> String {
    id.rsplit("::").next().unwrap_or_default().into()
}

impl Content {
    fn add(&mut self, record: &Tree, known_until: Time) {
        let id = record.text_at("id");
        let has = |key: &str| record.entries().any(|(own, _)| own.text() == key);
        if record.text_at("deleted") == "true" {
        } else if let Some((kind @ ("/dashboards" | "/looks"), id)) =
            record.text_at("looker_withheld").rsplit_once('/')
        {
            let tile = Tile { is_unknown: true, line: record.line, ..Tile::default() };
            let is_look = kind == "/looks";
            if !self.boards.iter().any(|it| it.is_look == is_look && it.id == id) {
                self.boards.push(Board {
                    is_look,
                    id: id.into(),
                    line: record.line,
                    tiles: vec![tile],
                    ..Board::default()
                });
            }
        } else if has("dashboard_elements") {
            let mut board = board(record, known_until);
            let tiles =
                record.items_at("dashboard_elements").iter().map(|it| self.tile(it, known_until));
            board.tiles = tiles.collect();
            let filter =
                |it: &Tree| Tile { is_filter: true, queries: vec![of_filter(it)], ..titled(it) };
            board.tiles.extend(record.items_at("dashboard_filters").iter().map(filter));
            self.boards.push(board);
        } else if has("source_queries") {
            let ids =
                record.items_at("source_queries").iter().map(|it| it.text_at("query_id").into());
            self.merges.insert(id.into(), ids.collect());
        } else if record.get("query").is_some_and(|query| query.get("view").is_some()) {
            self.boards.retain(|it| !(it.is_look && it.id == id));
            self.add_look(record, known_until);
        } else if has("model") && has("view") {
            self.queries.insert(id.into(), query(record));
        } else if let Some(time) = time(record.text_at("history.created_time")) {
            self.add_run(record, time);
        }
    }

    fn add_look(&mut self, look: &Tree, known_until: Time) {
        let board = board(look, known_until);
        if !self.boards.iter().any(|it| it.is_look && it.id == board.id) {
            let tile = Tile {
                queries: look.get("query").map(query).into_iter().collect(),
                ..titled(look)
            };
            self.boards.push(Board { is_look: true, tiles: vec![tile], ..board });
        }
    }

    fn tile(&mut self, element: &Tree, known_until: Time) -> Tile {
        let maker = element.get("result_maker");
        let filled = |key| element.filled(key).or_else(|| maker?.filled(key));
        let look =
            element.get("look").filter(|it| it.get("query").is_some() && it.get("id").is_some());
        look.into_iter().for_each(|look| self.add_look(look, known_until));
        let own =
            [Some(element), element.get("look"), maker].into_iter().find_map(|it| it?.get("query"));
        let listened = |it: &Tree| {
            it.items_at("listen")
                .iter()
                .filter_map(|it| field_use(it.get("field")?, "listen", Role::Indirect))
                .collect()
        };
        let mut tile = Tile {
            queries: own.map(query).into_iter().collect(),
            look: look.and_then(|it| it.filled("id")).or(element.filled("look_id")),
            merge_id: filled("merge_result_id").filter(|_| own.is_none()),
            listens: maker
                .map_or(&[][..], |it| it.items_at("filterables"))
                .iter()
                .map(listened)
                .collect(),
            is_unknown: own.is_none() && filled("sql_query_id").is_some(),
            ..titled(element)
        };
        tile.query_ids.extend(
            filled("query_id")
                .filter(|_| own.is_none() && tile.look.is_none() && tile.merge_id.is_none()),
        );
        tile.title.extend(look.filter(|_| tile.title.is_empty()).map(|it| it.text_at("title")));
        tile
    }

    fn add_run(&mut self, row: &Tree, time: Time) {
        let visits = &mut self.visits;
        visits.span =
            Some(visits.span.map_or((time, time), |(from, to)| (from.min(time), to.max(time))));
        let dashboard = row.filled("history.real_dash_id").or(row.filled("dashboard.id"));
        dashboard.into_iter().for_each(|id| note(&mut visits.dashboards, dashboard_id(&id), time));
        row.filled("look.id").into_iter().for_each(|id| note(&mut visits.looks, id, time));
        let fields = visits
            .fields
            .entry(format!("{}::{}", row.text_at("query.model"), row.text_at("query.view")))
            .or_default();
        note(fields, String::new(), time);
        // These hold JSON, or lists with commas, so names are picked out of their text.
        for key in
            ["query.formatted_fields", "query.fields", "query.filters", "query.dynamic_fields"]
        {
            let value = row.get(key).map(Tree::unpacked).unwrap_or_default();
            let keys = value.entries().map(|(name, _)| name.text());
            let texts = value
                .items()
                .iter()
                .map(Tree::text)
                .chain(keys)
                .chain((key == "query.dynamic_fields").then(|| row.text_at(key)));
            let words = texts.flat_map(|text| {
                text.split(|it: char| !it.is_alphanumeric() && !"_.".contains(it))
            });
            words
                .filter(|word| word.matches('.').count() == 1)
                .for_each(|word| note(fields, word.into(), time));
        }
    }
}

fn titled(tree: &Tree) -> Tile {
    Tile {
        title: tree.filled("title").unwrap_or(tree.text_at("name").into()),
        line: tree.line,
        ..Tile::default()
    }
}

fn board(record: &Tree, known_until: Time) -> Board {
    let opened = ["last_viewed_at", "last_accessed_at"]
        .into_iter()
        .filter_map(|key| time(record.text_at(key)))
        .max();
    // One that is new has had no chance to be opened.
    let last = opened.max(time(record.text_at("created_at")));
    let has_view_data = opened.is_some() || record.text_at("view_count") == "0";
    Board {
        id: dashboard_id(
            &record
                .filled("id")
                .or(record.filled("slug"))
                .unwrap_or(record.text_at("title").into()),
        ),
        title: record.text_at("title").into(),
        description: record.filled("description"),
        line: record.line,
        viewed: has_view_data.then_some((last, known_until)),
        ..Board::default()
    }
}
