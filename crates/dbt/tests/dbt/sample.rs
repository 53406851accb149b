//! Small manifests and catalogs, and ways to look at what was read from them.

use std::fs;

use lineage_core::{Code, Definition, DiagnosticCode, Logic, Project};
use lineage_dbt::Artifacts;
use serde_json::{Value, json};
use tempfile::TempDir;

/// The artifacts of a project named `shop`.
#[derive(Clone)]
pub struct Target {
    pub manifest: Value,
    pub catalog: Option<Value>,
}

impl Target {
    pub fn new(adapter: &str) -> Self {
        let metadata = json!({
            "dbt_schema_version": "https://schemas.getdbt.com/dbt/manifest/v99.json",
            "adapter_type": adapter,
            "project_name": "shop",
        });
        Self { manifest: json!({ "metadata": metadata }), catalog: None }
    }

    /// Adds a node named after the end of its id, or changes the fields of one.
    pub fn with(mut self, id: &str, fields: Value) -> Self {
        let section = match id.split('.').next().unwrap() {
            kind @ ("source" | "exposure" | "semantic_model" | "metric" | "group") => {
                format!("{kind}s")
            }
            _ => "nodes".into(),
        };
        let name = id.rsplit('.').next().unwrap();
        let node = &mut self.manifest[section][id];
        if node.is_null() {
            *node = json!({
                "name": name,
                "database": "db",
                "schema": "main",
                "original_file_path": format!("models/{name}.sql"),
            });
        }
        for (key, value) in fields.as_object().unwrap() {
            match key.as_str() {
                "parents" => node["depends_on"] = json!({ "nodes": value }),
                _ => node[key] = value.clone(),
            }
        }
        self
    }

    pub fn with_table(
        mut self,
        id: &str,
        [database, schema, name]: [&str; 3],
        columns: &[&str],
    ) -> Self {
        let schema_url = "https://schemas.getdbt.com/dbt/catalog/v1.json";
        let empty = json!({ "metadata": { "dbt_schema_version": schema_url } });
        let table = &mut self.catalog.get_or_insert(empty)["nodes"][id];
        table["metadata"] = json!({ "database": database, "schema": schema, "name": name });
        for (index, column) in columns.iter().enumerate() {
            table["columns"][column] = json!({ "name": column, "type": "TEXT", "index": index });
        }
        self
    }

    pub fn write(&self) -> TempDir {
        let folder = TempDir::new().unwrap();
        fs::write(folder.path().join("manifest.json"), self.manifest.to_string()).unwrap();
        if let Some(catalog) = &self.catalog {
            fs::write(folder.path().join("catalog.json"), catalog.to_string()).unwrap();
        }
        folder
    }

    pub fn read(&self) -> Project {
        lineage_dbt::read(&Artifacts::find(self.write().path()).unwrap(), None, &Default::default())
            .unwrap()
    }
}

pub fn node<'a>(project: &'a Project, id: &str) -> &'a Definition {
    project.definitions.iter().find(|node| node.info.id == id).unwrap_or_else(|| panic!("no {id}"))
}

pub fn code<'a>(project: &'a Project, id: &str) -> &'a Code {
    match node(project, id) {
        Definition { logic: Logic::Sql(code), .. } => code,
        other => panic!("no SQL: {other:?}"),
    }
}

/// The SQL on one line.
pub fn sql(project: &Project, id: &str) -> String {
    code(project, id).sql.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Each as `name = id`, or `name ~ id` if it is inlined.
pub fn bindings(project: &Project, id: &str) -> Vec<String> {
    let bindings = code(project, id).bindings.iter();
    bindings
        .map(|b| format!("{} {} {}", b.name, if b.inlined { '~' } else { '=' }, b.node))
        .collect()
}

/// Why a node is opaque.
pub fn gap<'a>(project: &'a Project, id: &str) -> (DiagnosticCode, &'a str) {
    let node = node(project, id);
    assert_eq!(node.logic, Logic::Opaque);
    (node.diagnostics[0].code, &node.diagnostics[0].message)
}

pub fn relation(project: &Project, id: &str) -> Option<String> {
    node(project, id).info.relation.as_ref().map(ToString::to_string)
}

pub fn catalog<'a>(project: &'a Project, id: &str) -> Option<Vec<&'a str>> {
    Some(node(project, id).catalog.as_ref()?.iter().map(|column| &*column.name).collect())
}
