//! LookML dashboards, which are YAML.

use lineage_core::{Role, text};
use lineage_edit::yaml::{File, Node, YamlError};

use super::query::{field_use, filter_query, query};
use super::stored::{Content, Dashboard, Tile};
use crate::json::filled;

pub fn read(yaml: &str) -> Content {
    if let Some(start) = garbled_name(yaml) {
        return Content::unparsed(text::GARBLED_NAME.into(), yaml, start);
    }
    // The YAML parser would take a NUL for the end of the file.
    let yaml = &*yaml.replace('\0', " ");
    match File::parse(yaml) {
        Ok(file) => {
            let all = file.documents.iter().flat_map(Node::items);
            Content { dashboards: all.filter_map(dashboard).collect(), ..Content::default() }
        }
        Err(YamlError { message, offset, .. }) => {
            Content::unparsed(format!("this is not valid YAML: {message}"), yaml, offset)
        }
    }
}

/// Invalid bytes in a `view.field`, or in the name of a model or an explore. Titles may have them.
fn garbled_name(yaml: &str) -> Option<usize> {
    let is_in_name = |it: char| it.is_alphanumeric() || "_.".contains(it) || text::is_garbled(it);
    let mut line_start = 0;
    yaml.split_inclusive('\n').find_map(|line| {
        let (start, code) = (line_start, line.split(" #").next().unwrap_or_default());
        line_start += line.len();
        text::garbled_places(code).next().filter(|_| !code.starts_with('#'))?;
        let mut previous = "";
        let name = code.split(|it| !is_in_name(it)).filter(|it| !it.is_empty()).find(|word| {
            let key = std::mem::replace(&mut previous, word);
            let is_name =
                word.trim_matches('.').contains('.') || matches!(key, "model" | "explore");
            word.contains(text::is_garbled) && (is_name || start == 0 && word.contains('\0'))
        })?;
        Some(start + code.find(name)?)
    })
}

fn dashboard(tree: &Node) -> Option<Dashboard> {
    let name = tree.get("dashboard")?;
    let tile = |tree: &Node| Tile {
        name: tree.text_at("name").into(),
        title: tree.text_at("title").into(),
        line: tree.entries().next().map_or(tree.line, |(key, _)| key.line),
        ..Tile::default()
    };
    let element = |tree: &Node| {
        let queries = match tree.items_at("merged_queries") {
            [] => vec![query(tree)],
            merged => merged.iter().map(query).collect(),
        };
        let listened = |it: &Node| {
            let fields = it.entries().flat_map(|(_, fields)| fields.items());
            fields.filter_map(|field| field_use(field, "listen", Role::Indirect)).collect()
        };
        let listens = tree.items_at("listen").iter().map(listened).collect();
        Tile { queries, listens, ..tile(tree) }
    };
    let filter =
        |tree: &Node| Tile { is_filter: true, queries: vec![filter_query(tree)], ..tile(tree) };
    let elements = tree.items_at("elements").iter().map(element);
    Some(Dashboard {
        id: name.text().into(),
        title: filled(tree, "title").unwrap_or(name.text().into()),
        description: filled(tree, "description"),
        line: name.line,
        tiles: elements.chain(tree.items_at("filters").iter().map(filter)).collect(),
        extends: tree.items_at("extends").iter().map(|it| it.text().into()).collect(),
        is_template: tree.text_at("extension") == "required",
        ..Dashboard::default()
    })
}
