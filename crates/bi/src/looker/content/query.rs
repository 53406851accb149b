//! The fields that a query uses. LookML dashboards and the API spell queries alike.

use lineage_core::Role;
use lineage_edit::yaml::Node;
use rustc_hash::FxHashSet;

use super::mentions::{is_field, is_name, mentions};
use super::stored::{FieldUse, Query};
use crate::json::{filled, unpacked};
use crate::looker::placeholders::references;

const LISTS: [(&str, Role); 8] = [
    ("fields", Role::Direct),
    ("dimensions", Role::Direct),
    ("measures", Role::Direct),
    ("pivots", Role::Direct),
    ("sorts", Role::Indirect),
    ("fill_fields", Role::Indirect),
    ("subtotals", Role::Indirect),
    ("totals", Role::Indirect),
];

/// These are read elsewhere, each as a query of its own or with the tile.
const READ_APART: [&str; 5] = ["listen", "filterables", "merged_queries", "query", "look"];

/// A name with no view is most likely a custom field, but may be the base view's.
pub(super) fn field_use(name: &Node, key: &str, role: Role) -> Option<FieldUse> {
    let word = name.text().split_whitespace().next()?;
    named(word, name.line, key, role)
        .or_else(|| is_name(word).then(|| unsure(word.into(), name.line, key, role)))
}

fn unsure(field: String, line: u32, key: &str, role: Role) -> FieldUse {
    FieldUse { field, key: key.into(), role, line, is_sure: false }
}

fn named(field: &str, line: u32, key: &str, role: Role) -> Option<FieldUse> {
    is_field(field).then(|| FieldUse { is_sure: true, ..unsure(field.into(), line, key, role) })
}

/// What follows a `#` may be a comment, and is left to [`add_mentions`].
fn in_expression<'a>(
    text: &'a Node,
    key: &'a str,
    role: Role,
) -> impl Iterator<Item = FieldUse> + 'a {
    let code = text.text().lines().filter_map(|it| it.split('#').next());
    code.flat_map(references).filter_map(move |it| named(it, text.line, key, role))
}

pub(super) fn query(tree: &Node) -> Query {
    let mut uses = Vec::new();
    for (key, role) in LISTS {
        let list = tree.get(key).map(unpacked).unwrap_or_default();
        uses.extend(list.items().iter().filter_map(|name| field_use(name, key, role)));
    }
    let filters = tree.get("filters").map(unpacked).unwrap_or_default();
    uses.extend(filters.entries().filter_map(|it| field_use(it.0, "filters", Role::Indirect)));
    if let Some(formula) = tree.get("filter_expression") {
        uses.extend(in_expression(formula, "filter_expression", Role::Indirect));
    }
    for custom in tree.get("dynamic_fields").map(unpacked).unwrap_or_default().items() {
        add_custom(custom, "", &mut uses);
    }
    add_mentions(tree, &mut uses);
    let explore = filled(tree, "explore").or(filled(tree, "view")).or(filled(tree, "base_view"));
    Query { model: tree.text_at("model").into(), explore: explore.unwrap_or_default(), uses }
}

/// A key that is not known may name a field, so each other `view.field` may be a use.
pub(super) fn add_mentions(tree: &Node, uses: &mut Vec<FieldUse>) {
    let mut seen: FxHashSet<String> = uses.iter().map(|it| it.field.clone()).collect();
    for (key, value) in tree.entries().filter(|(key, _)| !READ_APART.contains(&key.text())) {
        let new = mentions(key.text(), value).into_iter().filter(|(it, _)| seen.insert(it.clone()));
        uses.extend(new.map(|(field, line)| unsure(field, line, key.text(), Role::Indirect)));
    }
}

/// Not all of a custom field's keys are documented, so every string is looked at.
fn add_custom(tree: &Node, key: &str, uses: &mut Vec<FieldUse>) {
    const KEY: &str = "dynamic_fields";
    let role = if key.starts_with("filter") { Role::Indirect } else { Role::Direct };
    uses.extend(in_expression(tree, KEY, role));
    let whole = named(tree.text(), tree.line, KEY, role)
        .filter(|_| !matches!(key, "label" | "description"));
    uses.extend(whole.map(|it| FieldUse { is_sure: key == "based_on", ..it }));
    for (name, value) in tree.entries() {
        uses.extend(named(name.text(), name.line, KEY, role));
        add_custom(value, if role == Role::Direct { name.text() } else { key }, uses);
    }
    let items = tree.items().iter().filter(|it| !std::ptr::eq(*it, tree));
    items.for_each(|item| add_custom(item, key, uses));
}

/// A dashboard's filter takes its type and suggestions from a field.
pub(super) fn filter_query(filter: &Node) -> Query {
    // In the API, `field` is an object that describes the field.
    let described = filter.get("field").and_then(|it| it.get("name"));
    let names = [filter.get("field"), filter.get("dimension"), described].into_iter().flatten();
    let uses = names.filter_map(|it| field_use(it, "field", Role::Direct)).take(1).collect();
    Query { model: filter.text_at("model").into(), explore: filter.text_at("explore").into(), uses }
}
