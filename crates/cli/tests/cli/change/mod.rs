//! The commands that are about a change, on small projects.

mod beside_sql;
mod diff;
mod events;
mod impact;
mod impact_report;
mod jinja;
mod migrate;
mod migrate_safety;
mod reach;
mod remove;
mod rename_files;
mod rename_lookml;
mod rename_sql;
mod rename_yaml;
mod review;
mod rollback;
mod rollback_script;

use std::fs;

use serde_json::{Value, json};

use crate::workspace::{Dbt, Workspace};

/// `db.s.t` has `a`, `b` and `c`, and `db.s.u` has `a` and `k`.
fn base() -> Dbt {
    Dbt::new("p").model("s.t", &[], "select 1 as a, 2 as b, 3 as c").model(
        "s.u",
        &[],
        "select 1 as a, 2 as k",
    )
}

impl Dbt {
    /// A model in `db.s`, whose parents are the tables that its SQL names.
    fn and(self, name: &str, sql: &str) -> Self {
        let words: Vec<&str> =
            sql.split(|it: char| !it.is_alphanumeric() && !"_.".contains(it)).collect();
        let named = words
            .iter()
            .filter_map(|it| it.strip_prefix("db.s.").or(it.strip_prefix("__dbt__cte__")));
        let parents: Vec<&str> = named.filter(|&it| it != name).collect();
        self.model(&format!("s.{name}"), &parents, sql)
    }

    /// Sets something in a model, by a dotted path.
    fn with(mut self, name: &str, path: &str, value: Value) -> Self {
        let node = &mut self.nodes[&format!("model.p.{name}")];
        *path.split('.').fold(node, |inner, key| &mut inner[key]) = value;
        self
    }

    fn templated(self, name: &str, template: &str) -> Self {
        self.with(name, "raw_code", template.into())
    }

    fn on(mut self, adapter: &'static str) -> Self {
        self.adapter = adapter;
        self
    }

    /// Makes a model a node of another kind.
    fn turned(mut self, name: &str, kind: &str) -> Self {
        let mut node = self.nodes.remove(&format!("model.p.{name}")).unwrap();
        node["config"]["materialized"] = kind.into();
        self.nodes.insert(format!("{kind}.p.{name}"), node);
        self
    }

    /// A generic test of `t` in models/schema.yml, with its compiled SQL.
    fn tested(self, name: &str, arguments: Value, sql: &str) -> Self {
        self.and(name, sql)
            .with(name, "original_file_path", "models/schema.yml".into())
            .with(name, "test_metadata", json!({"name": name, "kwargs": arguments}))
            .turned(name, "test")
    }

    /// Writes its artifacts, its models' files and these others, and ingests them all.
    fn checked_out(&self, files: &[(&str, &str)]) -> Workspace {
        let workspace = Workspace::new();
        workspace.write("dbt_project.yml", "name: p\n");
        for node in self.nodes.values().filter(|it| it["package_name"] == "p") {
            workspace.write(
                node["original_file_path"].as_str().unwrap(),
                node["raw_code"].as_str().unwrap(),
            );
        }
        files.iter().for_each(|(name, text)| _ = workspace.write(name, text));
        self.write(&workspace, "target");
        workspace.succeed("ingest");
        workspace
    }

    /// A workspace with this in `old/` and `later` in `new/`.
    fn beside(&self, later: &Self) -> Workspace {
        let workspace = Workspace::new();
        self.write(&workspace, "old");
        later.write(&workspace, "new");
        workspace
    }

    fn effects(&self, arguments: &str) -> String {
        self.checked_out(&[]).effects(arguments)
    }
}

impl Workspace {
    /// Each as `NAME:EFFECT`, with `!CAVEAT` after it for each of those, in order of name.
    fn effects(&self, arguments: &str) -> String {
        let answer = self.json(&format!("impact {arguments}"));
        let entry = |it: &Value| {
            let caveats =
                it["caveats"].as_array().unwrap().iter().map(|it| format!("!{}", text(it)));
            format!("{}:{}{}", text(&it["name"]), text(&it["effect"]), caveats.collect::<String>())
        };
        let mut entries: Vec<String> =
            answer["affected"].as_array().unwrap().iter().map(entry).collect();
        entries.sort();
        entries.join(" ")
    }

    fn affected(&self, arguments: &str, name: &str) -> Value {
        let answer = self.json(&format!("impact {arguments}"));
        answer["affected"].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap().clone()
    }

    /// Makes the edits, and gives what is left, each as `KIND FILE:LINE`.
    fn rename(&self, arguments: &str) -> Vec<String> {
        let answer = self.json(&format!("rename {arguments} --write"));
        let entry =
            |it: &Value| format!("{} {}:{}", text(&it["kind"]), text(&it["file"]), it["line"]);
        answer["manual"].as_array().unwrap().iter().map(entry).collect()
    }

    fn read(&self, file: &str) -> String {
        fs::read_to_string(self.path(file)).unwrap()
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or("-")
}

/// The last part of each id in a list.
fn names(ids: &Value) -> String {
    Vec::from_iter(ids.as_array().unwrap().iter().map(|it| text(it).rsplit('.').next().unwrap()))
        .join(" ")
}

/// A text before and after its edits, from one that has `«old|new»` for each.
fn sides(case: &str) -> [String; 2] {
    [0, 1].map(|side| {
        let parts = case.split(['«', '»']).enumerate();
        parts
            .map(|(at, it)| if at % 2 == 0 { it } else { it.split('|').nth(side).unwrap() })
            .collect()
    })
}
