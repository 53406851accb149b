//! The fields that a query uses. LookML dashboards and the API spell queries alike.

use lineage_core::Role;

use super::tree::Tree;
use super::{FieldUse, Query};
use crate::references;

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

/// A name with no view is a custom field, whose own definition says what it uses.
pub(super) fn field_use(name: &Tree, key: &str, role: Role) -> Option<FieldUse> {
    named(name.text().split_whitespace().next()?, name.line, key, role)
}

fn named(field: &str, line: u32, key: &str, role: Role) -> Option<FieldUse> {
    let is_name =
        |part: &str| !part.is_empty() && part.chars().all(|it| it.is_alphanumeric() || it == '_');
    let (view, name) = field.split_once('.')?;
    (is_name(view) && is_name(name)).then(|| FieldUse {
        field: field.into(),
        key: key.into(),
        role,
        line,
        is_sure: true,
    })
}

fn in_expression<'a>(
    text: &'a Tree,
    key: &'a str,
    role: Role,
) -> impl Iterator<Item = FieldUse> + 'a {
    references(text.text()).filter_map(move |it| named(it, text.line, key, role))
}

pub(super) fn query(tree: &Tree) -> Query {
    let mut uses = Vec::new();
    for (key, role) in LISTS {
        uses.extend(tree.items_at(key).iter().filter_map(|name| field_use(name, key, role)));
    }
    let filters = tree.get("filters").map(Tree::unpacked).unwrap_or_default();
    uses.extend(
        filters.entries().filter_map(|(name, _)| field_use(name, "filters", Role::Indirect)),
    );
    uses.extend(
        tree.get("filter_expression")
            .into_iter()
            .flat_map(|it| in_expression(it, "filter_expression", Role::Indirect)),
    );
    for custom in tree.get("dynamic_fields").map(Tree::unpacked).unwrap_or_default().items() {
        add_custom(custom, "", &mut uses);
    }
    let explore = tree.filled("explore").or(tree.filled("view")).or(tree.filled("base_view"));
    Query { model: tree.text_at("model").into(), explore: explore.unwrap_or_default(), uses }
}

/// Not all of a custom field's keys are documented, so every string is looked at.
fn add_custom(tree: &Tree, key: &str, uses: &mut Vec<FieldUse>) {
    const KEY: &str = "dynamic_fields";
    let role = if key.starts_with("filter") { Role::Indirect } else { Role::Direct };
    uses.extend(in_expression(tree, KEY, role));
    let whole = named(tree.text(), tree.line, KEY, role)
        .filter(|_| !matches!(key, "label" | "description"));
    uses.extend(whole.map(|it| FieldUse { is_sure: key == "based_on", ..it }));
    for (name, value) in tree.entries() {
        uses.extend(field_use(name, KEY, role));
        add_custom(value, if role == Role::Direct { name.text() } else { key }, uses);
    }
    let items = tree.items().iter().filter(|it| !std::ptr::eq(*it, tree));
    items.for_each(|item| add_custom(item, key, uses));
}

/// A dashboard's filter takes its type and suggestions from a field.
pub(super) fn of_filter(filter: &Tree) -> Query {
    let field = filter.get("field").or(filter.get("dimension"));
    let uses = field.and_then(|it| field_use(it, "field", Role::Direct)).into_iter().collect();
    Query { model: filter.text_at("model").into(), explore: filter.text_at("explore").into(), uses }
}
