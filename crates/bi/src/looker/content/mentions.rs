//! What may be fields' names, in parts of a query or a row whose layout is not known.

use lineage_edit::yaml::Node;

use crate::json::unpacked;
use crate::looker::placeholders::references;

/// These hold prose, or say only how the fields that a query names elsewhere are shown.
const NAME_NO_FIELD: [&str; 19] = [
    "base_view",
    "body_text",
    "body_text_as_html",
    "column_order",
    "description",
    "explore",
    "hidden_fields",
    "hidden_pivots",
    "hidden_series",
    "label",
    "model",
    "name",
    "note_text",
    "note_text_as_html",
    "subtitle_text",
    "title",
    "title_text",
    "view",
    "y_axes",
];
/// JSON within text within JSON could go on for as long as the file.
const DEEPEST: usize = 300;

/// Whether it has the form `view.field`.
pub(super) fn is_field(word: &str) -> bool {
    word.split_once('.').is_some_and(|(view, name)| is_name(view) && is_name(name))
}

pub(super) fn is_name(word: &str) -> bool {
    word.chars().all(|it| it.is_alphanumeric() || it == '_')
        && !word.chars().all(|it| it.is_ascii_digit())
}

/// The fields that a formula or a list names. A formula's literals are left out.
pub fn fields_in(text: &str) -> impl Iterator<Item = &str> {
    // JSON that was cut short has formulas and lists together.
    let is_formula = text.contains("${") && !text.starts_with(['[', '{']);
    let parts = references(text).chain((!is_formula).then_some(text));
    // An email address stays one word, which is no field.
    let words =
        parts.flat_map(|it| it.split(|it: char| !it.is_alphanumeric() && !"_.@".contains(it)));
    words.filter(|it| is_field(it))
}

/// Each with its line. `key` is the one that `value` is under.
pub(super) fn mentions(key: &str, value: &Node) -> Vec<(String, u32)> {
    let mut found = Vec::new();
    add(key, value, 0, &mut found);
    found
}

fn add(key: &str, value: &Node, depth: usize, found: &mut Vec<(String, u32)>) {
    let key = key.strip_prefix("query.").unwrap_or(key);
    if NAME_NO_FIELD.contains(&key) || key.starts_with("series_") || depth > DEEPEST {
        return;
    }
    let own = |text: &Node| Vec::from_iter(fields_in(text.text()).map(|it| (it.into(), text.line)));
    let value = unpacked(value);
    found.extend(own(&value));
    for (name, inner) in value.entries() {
        found.extend(own(name));
        // What a field is compared with is no field, and may be personal.
        if !(key.contains("filter") && is_field(name.text())) {
            add(if name.text() == "<<" { key } else { name.text() }, inner, depth + 1, found);
        }
    }
    let items = value.items().iter().filter(|it| !std::ptr::eq(*it, &raw const value));
    items.for_each(|item| add(key, item, depth + 1, found));
}
