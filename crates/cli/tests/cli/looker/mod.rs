//! LookML on top of the small shop.

mod bad_input;
mod broken;
mod content;
mod evidence;
pub mod mock;
mod projects;
mod pull;
mod rules;
mod spellings;
mod sql;
mod stale;

use serde_json::Value;

use crate::logs::{name, shop};
use crate::workspace::Workspace;

const ORDERS: &str = "view: orders { sql_table_name: s.orders ;;
  dimension: a {} dimension: b {} dimension: c {} }\n";

impl Workspace {
    /// The shop, and these files as the LookML project `p`.
    fn with_files(files: &[(&str, &str)]) -> Self {
        let workspace = Self::new();
        shop().write(&workspace, "target");
        for (name, text) in files {
            workspace.write(&format!("p/{name}"), text);
        }
        workspace.succeed("ingest target p");
        workspace
    }

    fn with_model(text: &str) -> Self {
        Self::with_files(&[("m.model.lkml", text)])
    }

    /// The edges into one node, each as `FROM ROLE COLUMN`.
    fn inputs(&self, id: &str) -> String {
        let (node, mut edges) = (self.node(id), Vec::new());
        let mut add = |sources: &Value, how: String| {
            edges.extend(sources.as_array().unwrap().iter().map(|it| format!("{} {how}", name(it))))
        };
        for column in node["columns"].as_array().unwrap() {
            for role in ["direct", "indirect"] {
                add(&column[role], format!("{role} {}", column["name"].as_str().unwrap()));
            }
        }
        ["auxiliary", "mentioned"].into_iter().for_each(|role| add(&node[role], role.into()));
        edges.sort();
        edges.dedup();
        edges.join(", ")
    }

    fn broken(&self) -> Value {
        let run = self.run("broken --format json");
        let report: Value = serde_json::from_str(&run.out).unwrap();
        assert_eq!(run.code, i32::from(report["broken"][0].is_object()), "{run:?}");
        report
    }

    /// Each as `NAME:CAUSE`, the broken and then the unknown.
    fn faults(&self) -> [String; 2] {
        let report = self.broken();
        let fault = |it: &Value| {
            format!("{}:{}", it["name"].as_str().unwrap(), it["cause"].as_str().unwrap())
        };
        ["broken", "unknown"].map(|list| {
            Vec::from_iter(report[list].as_array().unwrap().iter().map(fault)).join(" ")
        })
    }
}
