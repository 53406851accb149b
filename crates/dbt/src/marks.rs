//! Marks of what decides a node's data outside its query, so that `diff` can tell an edit to it.

use itertools::Itertools;
use lineage_core::{Macro, Mark, MarkKind, NodeKind, Var};
use lineage_edit::has_word;
use lineage_template::quoted_strings;
use serde_json::Value;

use crate::hooks;
use crate::info::package;
use crate::json::{AnyJson, CustomPlace};
use crate::macros::{Defined, Macros};
use crate::nodes::{Node, Nodes};

/// An override with one of these in its name changes no data.
const LEAVE_DATA: [&str; 4] = ["comment", "docs", "grant", "query_tag"];

pub(crate) struct Marker<'m, 'a> {
    pub macros: &'m Macros<'a>,
    vars: &'m [Var],
    /// Those that the root project's macros and its hooks for a whole run create.
    functions: Vec<(Mark, &'a str)>,
    /// The marks of those that give a schema or a database, and of those that give a table its name.
    naming_macros: [Vec<Mark>; 2],
}

impl<'m, 'a> Marker<'m, 'a> {
    pub fn new(nodes: &Nodes<'a>, macros: &'m Macros<'a>, vars: &'m [Var]) -> Self {
        let scripts = run_hooks(nodes, macros).filter_map(|it| it.raw.template());
        let texts = macros.of_project().map(Defined::text).chain(scripts);
        let functions = texts.flat_map(created_functions).sorted().collect();
        let naming =
            [&["generate_schema_name", "generate_database_name"][..], &["generate_alias_name"]];
        let naming_macros = naming.map(|it| {
            macros.marks_in_project(&macros.known(it.iter().copied()), MarkKind::NamingMacro)
        });
        Self { macros, vars, functions, naming_macros }
    }

    /// `called` are the macros that its template calls, and `own` those that may hide SQL.
    pub fn of_node(&self, node: &Node, called: &[&'a str], own: &[Macro]) -> Vec<Mark> {
        let beside = || own.iter().filter(|it| it.runs_beside).map(|it| &*it.template);
        let mut marks = of_settings(node, beside);
        let overrides =
            self.macros.overrides_in(&self.macros.builders_of(node)).cloned().collect_vec();
        marks.extend(
            overrides
                .into_iter()
                .filter(|it| !LEAVE_DATA.iter().any(|word| it.name.contains(word))),
        );
        marks.extend(hooks::texts(node).chain(beside()).flat_map(|it| self.vars_in(it)));
        if !self.functions.is_empty() {
            let called = self.macros.own(called, package(node));
            let texts = called.iter().map(|it| it.text()).chain(node.raw.template());
            let text = texts.chain(hooks::texts(node)).join("\n");
            marks.extend(self.of_functions(&text));
        }
        if let Some(place) = custom_place(node) {
            let config = &node.raw.config;
            let own = spelled([
                &config.database,
                &config.schema,
                &config.target_database,
                &config.target_schema,
            ]);
            marks.extend([
                Mark::new(MarkKind::Place, "", &place),
                Mark::new(MarkKind::Schema, "", &own),
            ]);
            marks.extend(self.vars_in(&place));
            marks.extend(self.naming_macros[0].iter().cloned());
        }
        marks.extend(self.naming_macros[1].iter().filter(|_| node.relation.is_some()).cloned());
        marks.sort();
        marks.dedup();
        marks
    }

    /// The functions that the text calls and that those call, with the macros and vars in their bodies.
    fn of_functions(&self, text: &str) -> Vec<Mark> {
        let (mut waiting, mut marks) = (vec![text], Vec::new());
        while let Some(text) = waiting.pop() {
            for (mark, body) in self.functions.iter().filter(|(it, _)| has_word(text, &it.name)) {
                if !marks.contains(mark) {
                    marks.push(mark.clone());
                    marks.extend(self.vars_in(body));
                    marks.extend(
                        self.macros.marks_in_project(&self.macros.called_in(body), MarkKind::Macro),
                    );
                    waiting.push(body);
                }
            }
        }
        marks
    }

    pub fn of_run_hooks(&self, nodes: &Nodes<'a>) -> Vec<(String, Vec<Mark>)> {
        let of_kind = |kind: &str| {
            let hooks = run_hooks(nodes, self.macros).filter(|it| it.raw.name.contains(kind));
            let script = hooks.filter_map(|it| it.raw.template()).join(";");
            let called = self.macros.called_in(&script);
            let mut marks = self.macros.marks_in_project(&called, MarkKind::Script);
            let own = self.macros.own(&called, self.macros.project);
            let texts = own.iter().map(|it| it.text()).chain([&*script]);
            marks.extend(texts.flat_map(|it| self.vars_in(it)));
            marks.push(Mark::new(MarkKind::Script, "", &script));
            (kind.to_owned(), marks.into_iter().sorted().dedup().collect())
        };
        ["on-run-start", "on-run-end"].map(of_kind).into()
    }

    fn vars_in<'t>(&'t self, template: &'t str) -> impl Iterator<Item = Mark> + 't {
        let calls =
            template.match_indices("var(").filter(|(at, _)| !template[..*at].ends_with('_'));
        calls.filter_map(|(at, _)| {
            let name = quoted_strings(&template[at..]).next()?;
            let same = self.vars.iter().filter(|it| it.name == name);
            let values = Vec::from_iter(same.filter_map(|it| it.value.as_deref()));
            (!values.is_empty()).then(|| Mark::new(MarkKind::Var, name, &values.join(",")))
        })
    }
}

fn run_hooks<'n, 'a>(
    nodes: &'n Nodes<'a>,
    macros: &Macros<'a>,
) -> impl Iterator<Item = &'n Node<'a>> + use<'n, 'a> {
    let project = macros.project;
    nodes.all().iter().filter(move |it| it.kind == NodeKind::Operation && package(it) == project)
}

/// `readers` gives the macros of its hooks and its materialization.
fn of_settings<'t, T: Iterator<Item = &'t str>>(node: &Node, readers: impl Fn() -> T) -> Vec<Mark> {
    let is_read = |key: &str| {
        readers().any(|text| text.contains(key) && quoted_strings(text).any(|it| it == key))
    };
    let counts = |(key, value): &&(String, AnyJson)| match (node.kind, &**key) {
        (NodeKind::Seed, "delimiter") => **value != ",",
        (NodeKind::Snapshot, "dbt_valid_to_current") => true,
        _ => is_read(key),
    };
    let settings = node.raw.config.others.iter().filter(counts);
    settings.map(|(key, it)| Mark::new(MarkKind::Setting, key, &it.to_string())).collect()
}

/// What the author wrote, which is the same for every target.
fn custom_place(node: &Node) -> Option<String> {
    node.relation.as_ref()?;
    // dbt records what `config()` was given, and not the expression that gave it.
    let template = node.raw.template().unwrap_or_default();
    let calls = template.split("config(").skip(1).filter_map(|it| it.split("}}").next());
    let is_computed = |setting: &&str| {
        let (key, value) = setting.split_once(['=', ':']).unwrap_or_default();
        let key = key.trim_matches(|it: char| !it.is_alphabetic()).trim_start_matches("target_");
        ["schema", "database", "alias"].contains(&key)
            && ["target", "var("].iter().any(|it| value.contains(it))
    };
    let computed = calls.flat_map(|it| it.split(',')).filter(is_computed).join(",");
    let written = |it: &CustomPlace| {
        spelled([&it.database, &it.schema, &it.alias, &it.target_database, &it.target_schema])
    };
    if computed.is_empty() {
        node.raw.unrendered_config.as_deref().map(written)
    } else {
        Some(computed)
    }
}

fn spelled<const N: usize>(settings: [&Value; N]) -> String {
    settings.iter().join(" ")
}

/// Each mark is of the text from a function's name to the next `create`.
fn created_functions(text: &str) -> Vec<(Mark, &str)> {
    let lower = text.to_ascii_lowercase();
    let starts = lower.match_indices("create").map(|(at, _)| at);
    let starts = starts.filter(|&at| lower[at + 6..].starts_with(char::is_whitespace));
    let function = |(start, end): (usize, usize)| {
        let head = lower[start..end].split('(').next()?;
        head.split_whitespace().take(5).find(|it| ["function", "macro"].contains(it))?;
        // The name's schema is often Jinja, which may have brackets of its own.
        let is_in_name = |it: char| it.is_alphanumeric() || it == '_';
        let mut brackets =
            lower[start..end].match_indices('(').map(|(at, _)| &lower[start..start + at]);
        let before = brackets.find(|it| it.matches("{{").count() == it.matches("}}").count())?;
        let name = before.trim_end_matches([' ', '"', '`']).rsplit(|it| !is_in_name(it)).next()?;
        (!name.is_empty())
            .then(|| (Mark::new(MarkKind::Function, name, &text[start..end]), &text[start..end]))
    };
    starts.chain([text.len()]).tuple_windows().filter_map(function).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_each_function_that_a_script_creates() {
        let script = "CREATE OR REPLACE FUNCTION {{ schema_of('x') }}.F_one(a int) as 1; \
            create table t (a int); create temp macro `two` (v) as v; create function {{ f }}()";
        let names = created_functions(script).into_iter().map(|it| it.0.name);
        assert_eq!(names.collect_vec(), ["f_one", "two"]);
    }
}
