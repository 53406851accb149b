//! All that the files say of one Metabase instance, by id.
//!
//! The API's ids are numbers. YAML has an `entity_id` for a card, and a path for a table or a field.

use std::collections::BTreeMap;

use lineage_core::TableName;
use lineage_core::usage::Time;
use rustc_hash::FxHashMap;
use serde_json::Value;

use crate::json::{items, text};
use crate::outline::{Connection, Source};

/// One object, with the file and the line that it is on.
#[derive(Clone, Copy)]
pub(super) struct Record<'a> {
    pub value: &'a Value,
    pub file: usize,
    pub line: u32,
}

pub(super) struct Field {
    /// The id of its table.
    pub table: Value,
    /// Its name in results, and the column that holds it.
    pub name: String,
    pub column: String,
    /// The id of the field that it is a foreign key to.
    pub target: Value,
}

#[derive(Default)]
pub(super) struct Instance<'a> {
    /// It starts every key, where a project has several instances.
    prefix: String,
    pub databases: BTreeMap<String, Record<'a>>,
    tables: FxHashMap<String, &'a Value>,
    fields: FxHashMap<String, &'a Value>,
    pub cards: BTreeMap<String, Record<'a>>,
    pub dashboards: BTreeMap<String, Record<'a>>,
    pub snippets: FxHashMap<&'a str, &'a str>,
    /// By `segment ID` or `measure ID`.
    pub definitions: FxHashMap<String, &'a Value>,
    /// The view data is known to be whole until this.
    pub counted_until: Time,
}

pub(super) fn key(id: &Value) -> String {
    id.as_str().map_or_else(|| id.to_string(), Into::into)
}

pub(super) fn time(value: &Value) -> Option<Time> {
    Some(Time::at(value.as_str()?.parse().ok()?))
}

/// What others call it.
fn id_of(value: &Value) -> String {
    ["id", "entity_id", "name"]
        .iter()
        .map(|it| &value[it])
        .find(|it| !it.is_null())
        .map(key)
        .unwrap_or_default()
}

impl<'a> Instance<'a> {
    pub fn new(prefix: String) -> Self {
        Self { prefix, ..Self::default() }
    }

    pub fn add(&mut self, record: Record<'a>) {
        let (value, has) = (record.value, |key: &str| !record.value[key].is_null());
        let meta = items(&value["serdes/meta"]);
        let path = |skipped: usize| {
            let id = |model: &str| {
                meta.iter()
                    .find(|it| it["model"] == model)
                    .map_or(Value::Null, |it| it["id"].clone())
            };
            Value::from_iter(
                ["Database", "Schema", "Table", "Field"].into_iter().take(4 - skipped).map(id),
            )
            .to_string()
        };
        let times = [
            &value["metabase_pull"]["pulled_at"],
            &value["last_used_at"],
            &value["last_viewed_at"],
        ];
        self.counted_until = times.into_iter().filter_map(time).fold(self.counted_until, Time::max);
        match meta.last().map_or("", |it| text(&it["model"])) {
            "Table" => _ = self.tables.insert(path(1), value),
            "Field" => _ = self.fields.insert(path(0), value),
            _ if has("dataset_query") => _ = self.cards.insert(id_of(value), record),
            _ if ["dashcards", "ordered_cards", "cards"].iter().any(|it| value[it].is_array()) => {
                self.dashboards.insert(id_of(value), record);
                let tiles = ["dashcards", "ordered_cards"].iter().flat_map(|it| items(&value[it]));
                let within = tiles
                    .flat_map(|it| items(&it["series"]).iter().chain([&it["card"]]))
                    .chain(items(&value["cards"]));
                for value in within
                    .filter(|it| it["dataset_query"].as_object().is_some_and(|it| !it.is_empty()))
                {
                    self.cards.entry(id_of(value)).or_insert(Record { value, ..record });
                }
            }
            _ if has("engine") => {
                let id = if meta.is_empty() { id_of(value) } else { text(&value["name"]).into() };
                self.databases.insert(id, record);
                items(&value["tables"])
                    .iter()
                    .for_each(|value| self.add(Record { value, ..record }));
            }
            _ if has("db_id") => {
                let known = self.tables.entry(id_of(value)).or_insert(value);
                *known = if has("fields") { value } else { known };
                self.fields.extend(items(&value["fields"]).iter().map(|it| (id_of(it), it)));
                ["segments", "measures", "metrics"]
                    .iter()
                    .flat_map(|it| items(&value[it]))
                    .for_each(|value| self.add(Record { value, ..record }));
            }
            _ if has("definition") => {
                let aggregates = value["definition"].to_string().contains("\"aggregation\"");
                self.definitions.insert(
                    format!("{} {}", if aggregates { "measure" } else { "segment" }, id_of(value)),
                    &value["definition"],
                );
            }
            _ if value["content"].is_string() => {
                _ = self.snippets.insert(text(&value["name"]), text(&value["content"]))
            }
            _ => items(value)
                .iter()
                .chain(items(&value["data"]))
                .for_each(|value| self.add(Record { value, ..record })),
        }
    }

    /// The key in an outline of the thing of this kind and id.
    pub fn key_of(&self, kind: &str, id: &str) -> String {
        format!("{} {kind} {id}", self.prefix).trim_start().into()
    }

    /// Of a database's details, only its own name in the warehouse is kept.
    pub fn connection(&self, id: &str, database: &Value) -> Connection {
        let detail = |keys: &[&str]| {
            keys.iter()
                .map(|it| text(&database["details"][it]))
                .find(|it| !it.is_empty())
                .unwrap_or_default()
        };
        let engine = text(&database["engine"]);
        let name =
            if engine == "h2" || engine == "sqlite" { "" } else { detail(&DATABASE_DETAILS) };
        Connection {
            name: text(&database["name"]).into(),
            ..Connection::new(&self.key_of("database", id), engine, name, "")
        }
    }

    pub fn table(&self, id: &Value) -> Source {
        let known = self.tables.get(&key(id)).filter(|_| !id.is_array());
        let [database, schema, name] = match (known, items(id)) {
            (Some(table), _) => ["db_id", "schema", "name"].map(|it| &table[it]),
            (_, [database, schema, name]) => [database, schema, name],
            _ => {
                return Source::Unknown(format!(
                    "no file lists the table {id}; save its database's metadata too"
                ));
            }
        };
        Source::Table(
            self.key_of("database", &key(database)),
            TableName::new([schema, name].into_iter().filter_map(Value::as_str)),
        )
    }

    /// The ids of the fields that a question with no choice of columns shows.
    pub fn fields_of(&self, table: &Value) -> impl Iterator<Item = &Value> {
        let is_shown = |it: &&Value| {
            it["active"] != false
                && !matches!(text(&it["visibility_type"]), "sensitive" | "retired")
        };
        self.tables
            .get(&key(table))
            .into_iter()
            .flat_map(|it| items(&it["fields"]))
            .filter(is_shown)
            .map(|it| &it["id"])
    }

    /// The fields through which Metabase shows a table's foreign keys by name: key, target and name.
    pub fn display_fields(&self, table: &Value) -> impl Iterator<Item = Field> {
        let fields = self.tables.get(&key(table)).into_iter().flat_map(|it| items(&it["fields"]));
        let shown = fields.flat_map(|own| {
            items(&own["dimensions"]).iter().map(move |it| (own, &it["human_readable_field_id"]))
        });
        let ids = shown
            .filter(|it| !it.1.is_null())
            .flat_map(|(own, name)| [&own["id"], &own["fk_target_field_id"], name]);
        ids.filter_map(|it| self.field(it))
    }

    pub fn field(&self, id: &Value) -> Option<Field> {
        let known = self.fields.get(&key(id)).copied();
        let target = known.map_or(Value::Null, |it| it["fk_target_field_id"].clone());
        let (table, path) = match items(id) {
            [table @ .., _] if table.len() >= 3 => (table[..3].into(), &items(id)[3..]),
            _ => {
                let (own, path) = (known?, items(&known?["nfc_path"]));
                (
                    own["table_id"].clone(),
                    if path.is_empty() { std::slice::from_ref(&own["name"]) } else { path },
                )
            }
        };
        // The rest of a path is within a JSON column.
        let name = known.map_or(text(path.last()?), |it| text(&it["name"])).into();
        Some(Field { table, name, column: text(&path[0]).into(), target })
    }
}

/// The keys under which Metabase's drivers keep the name of the database.
pub(super) const DATABASE_DETAILS: [&str; 5] =
    ["catalog", "dbname", "db", "project-id", "project-id-from-credentials"];
