//! What uses a node's columns without being a node: macros, unit tests and the hooks of a run.

use std::collections::BTreeSet;

use lineage_core::{Definition, HoldReason, Macro, NamedHold, UnitTestRows};
use rustc_hash::FxHashMap;
use serde_json::Value;

use crate::info::{package, tidy_path};
use crate::jinja::quoted_arguments;
use crate::json::{Manifest, RawMacro, UnitTest};
use crate::nodes::{Node, Nodes};

pub(crate) struct Beside<'a> {
    project: &'a str,
    macros: FxHashMap<&'a str, &'a RawMacro>,
    /// These two are by the id of the node that they use.
    unit_tests: FxHashMap<&'a str, Vec<UnitTestRows>>,
    run_hooks: FxHashMap<&'a str, Vec<&'a str>>,
}

impl<'a> Beside<'a> {
    pub fn new(manifest: &'a Manifest, nodes: &Nodes<'a>, project: &'a str) -> Self {
        let macros = manifest.macros.iter().map(|(id, it)| (&**id, it)).collect();
        let (unit_tests, run_hooks) = Default::default();
        let mut beside = Self { project, macros, unit_tests, run_hooks };
        for (id, test) in &manifest.unit_tests {
            let models = test.depends_on.nodes.iter().filter_map(|it| nodes.get(it));
            models.for_each(|model| beside.add_unit_test(id, test, model, nodes));
        }
        for (_, hook) in manifest.nodes.iter().filter(|(id, _)| id.starts_with("operation.")) {
            for node in &hook.depends_on.nodes {
                beside.run_hooks.entry(node).or_default().extend(hook.template());
            }
        }
        beside
    }

    fn add_unit_test(&mut self, id: &str, test: &UnitTest, model: &Node<'a>, nodes: &Nodes<'a>) {
        let given = test.given.iter().filter_map(|fixture| {
            let input = fixture["input"].as_str()?;
            let is_it = |parent: &&Node| {
                let mut names = quoted_arguments(input);
                parent.raw.source_name.as_deref().is_none_or(|it| names.next() == Some(it))
                    && names.any(|it| it == parent.raw.name)
            };
            let table =
                if input.trim() == "this" { model } else { nodes.parents(model).find(is_it)? };
            Some((table.id, fixture))
        });
        for (node, fixture) in given.chain([(model.id, &test.expect)]) {
            self.unit_tests.entry(node).or_default().push(UnitTestRows {
                test: id.splitn(4, '.').last().unwrap_or(id).into(),
                file: tidy_path(test.original_file_path.as_deref().unwrap_or_default()),
                columns: fixture_columns(fixture),
            });
        }
    }

    pub fn add_to(&self, definition: &mut Definition, node: &Node) {
        let hooks = self.run_hooks.get(node.id).into_iter().flatten();
        let hold = |sql: &&str| NamedHold { reason: HoldReason::Setting, names: (*sql).into() };
        definition.holds.extend(hooks.map(hold));
        definition.build.unit_tests = self.unit_tests.get(node.id).cloned().unwrap_or_default();
        definition.build.macros = self.hidden_macros(node);
    }

    /// Another package's macros cannot know the project's columns, except as arguments.
    fn hidden_macros(&self, node: &Node) -> Vec<Macro> {
        let is_own = |id: &&String| {
            id.split('.').nth(1).is_some_and(|it| it == self.project || it == package(node))
        };
        let name_of = |id: &str| id.rsplit('.').next().unwrap_or_default().to_owned();
        let is_in_hook = |id: &str| {
            let hooks = [&node.raw.config.pre_hook, &node.raw.config.post_hook];
            hooks.iter().any(|it| it.to_string().contains(&name_of(id)))
        };
        let called = node.raw.depends_on.macros.iter().filter(is_own);
        let mut waiting: Vec<(&str, bool)> = called.map(|id| (&**id, is_in_hook(id))).collect();
        let (mut seen, mut found) = (BTreeSet::new(), Vec::new());
        while let Some((id, is_hook)) = waiting.pop() {
            let Some(raw) = self.macros.get(id).filter(|_| seen.insert(id)) else { continue };
            waiting.extend(raw.depends_on.macros.iter().filter(is_own).map(|it| (&**it, is_hook)));
            let template = raw.macro_sql.as_deref().unwrap_or_default();
            if is_hook || may_hide_sql(template) {
                let file = tidy_path(raw.original_file_path.as_deref().unwrap_or_default());
                found.push(Macro {
                    name: name_of(id),
                    file,
                    template: template.into(),
                    ..Macro::default()
                });
            }
        }
        found
    }
}

/// It queries the warehouse, or has branches of text. One that returns a value has no text.
fn may_hide_sql(template: &str) -> bool {
    ["is_incremental", "run_query", "statement("].iter().any(|it| template.contains(it))
        || (template.contains("endif") && !template.contains("return("))
}

/// dbt has turned CSV into rows by now. Rows that are given as SQL are left out.
fn fixture_columns(fixture: &Value) -> Vec<String> {
    let rows = fixture["rows"].as_array().into_iter().flatten().filter_map(Value::as_object);
    rows.flat_map(|row| row.keys().cloned()).collect::<BTreeSet<_>>().into_iter().collect()
}
