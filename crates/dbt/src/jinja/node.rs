//! What one node's template can read of the node itself.

use std::borrow::Cow;

use lineage_core::{Code, NodeKind, Template, Templates};
use lineage_sql::spelled_words;
use lineage_template::{Kind, Language, Piece, UNKNOWN, has_jinja, pieces, quoted_strings};
use serde_json::{Value, json};

use super::literal::{self, dict, from_json};
use crate::hooks;
use crate::json::{Meta, RawNode, irrelevant};
use crate::macros::Macros;
use crate::nodes::Node;

/// A hook without one of these words, or a call, has no lineage.
const QUERY_WORDS: [&str; 5] = ["select", "insert", "update", "delete", "merge"];

/// dbt's SQL says all that a template can if that only calls `ref`, `source` and `config`.
pub(crate) fn needs_rendering(node: &Node, has_sql: bool) -> bool {
    use NodeKind::*;
    let raw = node.raw;
    let is_sql = raw.language.as_deref().is_none_or(|it| it == "sql");
    let has_query = matches!(node.kind, Model | Analysis | Snapshot | Function | Test);
    let Some(template) = raw.template().filter(|_| is_sql && has_query) else { return false };
    if raw.compiled().is_none() {
        return !has_sql || node.kind == Model;
    }
    if raw.has_hidden_values {
        return true;
    }
    if let Some(test) = &raw.test_metadata {
        let own = test.kwargs.iter().filter(|(name, _)| *name != "model");
        let mut texts = own.flat_map(|(_, value)| crate::mentions::all_texts(value));
        return !crate::synthetic::is_well_known(node, test) || texts.any(|it| it.contains("var("));
    }
    let is_plain = |piece: &Piece| match piece.kind {
        Kind::Text => true,
        Kind::Statement => false,
        Kind::Expression => {
            ["ref", "source", "config", "this"].contains(&piece.first_word())
                && !spelled_words(piece.text).any(|it| ["if", "env_var"].contains(&it))
        }
    };
    !pieces(template, Language::Jinja).iter().all(is_plain) || !hooks_of(node).is_empty()
}

fn hooks_of(node: &Node) -> Vec<(&'static str, String)> {
    let may_query = |(_, sql): &(_, &str)| {
        let is_query_word = |word: &str| QUERY_WORDS.iter().any(|it| it.eq_ignore_ascii_case(word));
        (has_jinja(sql) && sql.contains('(')) || spelled_words(sql).any(is_query_word)
    };
    hooks::of(node).filter(may_query).map(|(kind, sql)| (kind, sql.into())).collect()
}

/// Its template without the hooks in its calls of `config`, since a render of it runs no hook.
fn without_hooks<'t>(node: &Node<'t>, macros: &Macros) -> Cow<'t, str> {
    let template = node.raw.template().unwrap_or_default();
    let in_hooks = Vec::from_iter(hooks::texts(node).flat_map(|it| macros.called_in(it)));
    if in_hooks.is_empty() {
        return template.into();
    }
    // A hook is told by what it calls, since it may be written with escapes or in parts.
    let is_hook = |text: &&str| {
        has_jinja(text) && macros.called_in(text).iter().all(|it| in_hooks.contains(it))
    };
    let mut text = template.to_owned();
    let tags = pieces(template, Language::Jinja).into_iter().rev();
    for tag in tags.filter(|it| it.kind == Kind::Expression && it.first_word() == "config") {
        let hooks = quoted_strings(tag.text).filter(is_hook);
        let rest = hooks.fold(tag.text.to_owned(), |text, hook| text.replace(hook, ""));
        text.replace_range(tag.span.start as usize..tag.span.end as usize, &rest);
    }
    text.into()
}

/// The macros that its template, or the arguments of a generic test, call.
pub(super) fn called_by<'a>(node: &Node, macros: &Macros<'a>) -> Vec<&'a str> {
    let arguments = node.raw.test_metadata.iter().flat_map(|it| it.kwargs.values());
    let mut called = macros.called_in(&without_hooks(node, macros));
    called.extend(arguments.filter_map(Value::as_str).flat_map(|it| macros.called_in(it)));
    called
}

pub(crate) fn template_of(
    node: &Node,
    frame: Option<Code>,
    macros: &Macros,
    settings: &Templates,
) -> Template {
    let (raw, hooks) = (node.raw, hooks_of(node));
    let own = raw.template().unwrap_or_default();
    let arguments = raw.test_metadata.as_ref().map(|test| {
        let value = |name: &str, it| match name {
            "column_name" => from_json(it, literal::string),
            _ => from_json(it, literal::test_argument),
        };
        dict(test.kwargs.iter().map(|(name, it)| (&**name, value(name, it))))
    });
    let arguments = arguments.unwrap_or_default();
    let called = called_by(node, macros);
    let mut texts = [vec![own, &arguments], macros.texts_with_context(&called)].concat();
    let in_vars = || {
        settings.vars.iter().any(|it| it.value.as_ref().is_some_and(|it| it.contains("env_var")))
    };
    let may_read_environment = texts.iter().any(|it| it.contains("env_var")) || in_vars();
    let reads_graph =
        crate::info::package(node) == macros.project && texts.iter().any(|it| reads_graph(it));
    for (_, sql) in &hooks {
        texts.push(sql);
        texts.extend(macros.texts_with_context(&macros.called_in(sql)));
    }
    texts.retain(|it| reads_node(it));
    let (config, model) = if texts.is_empty() { Default::default() } else { context(node, &texts) };
    Template {
        config,
        model,
        arguments,
        frame,
        has_borrowed_sql: false,
        may_read_environment,
        reads_graph,
        has_hidden_values: raw.has_hidden_values,
        hooks,
    }
}

pub(crate) fn reads_node(text: &str) -> bool {
    ["config.", "config[", "model.", "model["].iter().any(|it| text.contains(it))
}

pub(crate) fn reads_graph(text: &str) -> bool {
    ["graph.nodes", "graph.sources", "graph[", "graph.get("].iter().any(|it| text.contains(it))
}

/// Gives `config` and `model`. Settings can hold secrets, so each has only what `readers` name.
fn context(node: &Node, readers: &[&str]) -> (String, String) {
    let raw = node.raw;
    let is_named = |key: &str| readers.iter().any(|it| it.contains(key));
    let written = |entries: Vec<(&str, Value)>| -> Vec<(String, String)> {
        let named = entries.into_iter().filter(|(key, _)| is_named(key));
        named.map(|(key, value)| (key.into(), from_json(&value, literal::string))).collect()
    };
    let joined =
        |entries: &[(String, String)]| dict(entries.iter().map(|(key, it)| (&**key, it.clone())));
    let meta = meta_of([&raw.meta, &raw.config.meta].into_iter(), &is_named);
    let mut config = written(raw.config.entries().chain([("meta", meta.clone())]).collect());
    // The manifest's reader skips these, so their values are not known.
    let skipped =
        readers.iter().flat_map(|it| quoted_strings(it)).filter(|it| irrelevant::in_config(it));
    config.extend(skipped.map(|key| (key.into(), UNKNOWN.into())));
    let config = joined(&config);
    let mut model = written(vec![
        ("name", json!(raw.name)),
        ("unique_id", json!(node.id)),
        ("resource_type", json!(node.kind)),
        ("package_name", json!(raw.package_name)),
        ("fqn", json!(raw.fqn)),
        ("path", json!(raw.path)),
        ("original_file_path", json!(raw.original_file_path)),
        ("database", json!(raw.database)),
        ("schema", json!(raw.schema)),
        ("alias", json!(raw.alias)),
        ("version", raw.version.clone()),
        ("tags", raw.tags.clone()),
        ("meta", meta),
    ]);
    model.extend(is_named("columns").then(|| ("columns".into(), columns_of(raw, &is_named))));
    model.push(("config".into(), config.clone()));
    (config, joined(&model))
}

/// The entries that are named, or all of them if none is.
fn meta_of<'a>(
    all: impl Iterator<Item = &'a Meta> + Clone,
    is_named: &dyn Fn(&str) -> bool,
) -> Value {
    let entries = || all.clone().flat_map(Meta::entries);
    let takes_all = !entries().any(|(key, _)| is_named(key));
    let taken = entries().filter(|(key, _)| takes_all || is_named(key));
    Value::Object(taken.map(|(key, value)| (key.into(), value)).collect())
}

/// JSON's own objects are sorted, and these must keep their order.
fn columns_of(raw: &RawNode, is_named: &dyn Fn(&str) -> bool) -> String {
    dict(raw.columns.iter().map(|(key, column)| {
        let (meta, tags) = (meta_of(column.metas(), is_named), column.tags());
        let [name, data_type] = [&column.name, &column.data_type].map(|it| Some(&it.as_ref()?.0));
        let own = json!({
            "name": name, "data_type": data_type, "quote": column.quote,
            "tags": tags, "meta": meta, "config": {"meta": meta, "tags": tags},
        });
        (&*key.0, from_json(&own, literal::string))
    }))
}
