//! Projects whose Jinja is rendered, as after `dbt parse`.

mod beside;
pub(super) mod diff;
mod impact;
mod ingest;
mod outside;
mod rename;

use serde_json::{Value, json};

use super::base;
use crate::workspace::{Dbt, Workspace};

const MACROS: [(&str, &str); 5] = [
    (
        "names",
        "(relation) %}{{ return(adapter.get_columns_in_relation(relation) | map(attribute='name') | list) }}",
    ),
    (
        "star",
        "(relation, except=[]) %}{{ names(relation) | reject('in', except) | join(', ') or '*' }}",
    ),
    ("or_null", "(relation, name) %}{{ name if name in names(relation) else 'null' }}"),
    ("cents", "(column) %}{{ adapter.dispatch('cents')(column) }}"),
    ("default__cents", "(column) %}{{ column }} / 100"),
];

/// `t` and `u`, with those macros.
pub(super) fn shop() -> Dbt {
    MACROS.iter().fold(base(), |project, (name, rest)| project.with_macro(name, rest))
}

impl Dbt {
    /// `rest` runs from its parameters to the end of its body.
    pub(crate) fn with_macro(mut self, name: &str, rest: &str) -> Self {
        let text = format!("{{% macro {name}{rest}{{% endmacro %}}");
        let macros = self.sections.entry("macros").or_insert(json!({}));
        macros[format!("macro.p.{name}")] =
            json!({"macro_sql": text, "original_file_path": format!("macros/{name}.sql")});
        self
    }

    /// A model that dbt has not compiled, whose parents are those of its calls of `ref`.
    pub(crate) fn parsed(self, name: &str, template: &str) -> Self {
        let parents =
            Vec::from_iter(template.split("ref('").skip(1).filter_map(|it| it.split('\'').next()));
        let project = self.model(&format!("s.{name}"), &parents, template).with(
            name,
            "compiled_code",
            Value::Null,
        );
        let kind = if template.contains("is_incremental") { "incremental" } else { "table" };
        project.with(name, "config.materialized", kind.into())
    }

    pub(crate) fn compiled(self, name: &str, template: &str, sql: &str) -> Self {
        self.parsed(name, template).with(name, "compiled_code", sql.into())
    }

    /// Also writes its macros, and a dbt_project.yml with these vars.
    pub(super) fn with_vars(&self, vars: &str) -> Workspace {
        let macros = self.sections["macros"].as_object().unwrap().values();
        let mut files = Vec::from_iter(
            macros
                .map(|it| (super::text(&it["original_file_path"]), super::text(&it["macro_sql"]))),
        );
        let settings = format!("name: p\nprofile: p\nvars: {vars}\n");
        files.push(("dbt_project.yml", &settings));
        self.checked_out(&files)
    }
}
