//! Masks the values of `env_var` that dbt put in a node's settings while it parsed the project.
//!
//! A manifest does not mark them. So where a node's files call `env_var`, each string in a hook, a
//! header, a test's `where` or `meta` that those files do not spell out is taken for one.

use std::path::Path;
use std::rc::Rc;

use lineage_core::text;
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;

use crate::PROJECT_FILE;
use crate::json::{AnyJson, Manifest, RawNode};
use crate::mentions::all_texts;

const CALL: &str = "env_var";

pub(crate) fn mask(manifest: &mut Manifest, root: Option<&Path>) {
    let macros =
        manifest.macros.iter().filter_map(|(id, it)| Some((&**id, it.macro_sql.as_deref()?)));
    let macros = FxHashMap::from_iter(macros.filter(|(_, text)| text.contains(CALL)));
    let calls_it = |node: &RawNode| {
        node.template().is_some_and(|it| it.contains(CALL))
            || node.depends_on.macros.iter().any(|it| macros.contains_key(&**it))
    };
    let mut files = FxHashMap::<String, Rc<str>>::default();
    let mut read = |file: &str| {
        let text = || {
            text::decode(root.and_then(|it| std::fs::read(it.join(file)).ok()).unwrap_or_default())
                .into()
        };
        Rc::clone(files.entry(file.into()).or_insert_with(text))
    };
    let ephemeral = manifest.nodes.iter().filter(|(_, it)| it.is_ephemeral() && calls_it(it));
    let ephemeral = FxHashSet::from_iter(ephemeral.map(|(id, _)| id.clone()));
    for (_, node) in &mut manifest.nodes {
        node.has_hidden_values =
            node.extra_ctes.iter().filter_map(|it| it.id.as_ref()).any(|it| ephemeral.contains(it));
        let mut secrets = strings_in_settings(node);
        if secrets.is_empty() {
            continue;
        }
        // dbt makes a generic test's template from its YAML, values and all.
        let (yaml, template) = match node.test_metadata {
            Some(_) => (node.original_file_path.as_deref(), None),
            None => {
                (node.patch_path.as_deref().and_then(|it| it.rsplit("://").next()), node.template())
            }
        };
        let files = Vec::from_iter(yaml.into_iter().chain([PROJECT_FILE]).map(&mut read));
        let called = node.depends_on.macros.iter().filter_map(|it| macros.get(&**it).copied());
        let written = Vec::from_iter(files.iter().map(|it| &**it).chain(template).chain(called));
        let is_own_file = yaml.is_none() || !files[0].is_empty();
        let may_have =
            written.iter().any(|it| it.contains(CALL)) && (is_own_file || calls_it(node));
        secrets.retain(|secret| may_have && !written.iter().any(|it| it.contains(secret)));
        secrets.iter().for_each(|it| hide(node, it));
    }
}

fn strings_in_settings(node: &RawNode) -> Vec<String> {
    let config = &node.config;
    let sql = [&*config.pre_hook, &config.post_hook, &config.sql_header, &config.row_filter];
    let quoted = |sql: String| Vec::from_iter(sql.split('\'').skip(1).step_by(2).map(String::from));
    let mut found = Vec::from_iter(sql.into_iter().flat_map(all_texts).flat_map(quoted));
    // Only a template that reads `meta` keeps any of it.
    if node.template().is_some_and(|it| it.contains("meta")) || !node.depends_on.macros.is_empty() {
        found.extend(config.meta.others.iter().flat_map(|(_, value)| all_texts(value)));
    }
    found.retain(|it| it.contains(char::is_alphanumeric));
    found
}

fn hide(node: &mut RawNode, secret: &str) {
    fn hide_in(value: &mut Value, replace: &dyn Fn(&str) -> String) {
        match value {
            Value::String(text) => *text = replace(text),
            Value::Array(items) => items.iter_mut().for_each(|it| hide_in(it, replace)),
            Value::Object(members) => members.values_mut().for_each(|it| hide_in(it, replace)),
            _ => {}
        }
    }
    let stars = "*".repeat(secret.len());
    let replace = |text: &str| match text == secret {
        true => stars.clone(),
        false => text.replace(&format!("'{secret}'"), &format!("'{stars}'")),
    };
    node.edit_code(replace);
    let config = &mut node.config;
    let meta = config.meta.others.iter_mut().chain(&mut node.meta.others).map(|(_, value)| value);
    let sql = [
        &mut config.pre_hook,
        &mut config.post_hook,
        &mut config.sql_header,
        &mut config.row_filter,
    ];
    sql.into_iter().chain(meta).filter_map(AnyJson::as_mut).for_each(|it| hide_in(it, &replace));
    node.has_hidden_values = true;
}
