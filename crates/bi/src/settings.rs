//! A tool's table in `lineage.toml`, which says what the tool's files do not.

use std::collections::BTreeMap;

use itertools::Itertools;
use lineage_core::{Definition, Dialect, TableName, text};
use serde::{Deserialize, Serialize};

use crate::documents::document;

/// The id of the document in which a project keeps its settings.
pub const SETTINGS_DOCUMENT: &str = "lineage.toml";

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub connections: BTreeMap<String, Connection>,
    /// They replace those that the files declare.
    pub constants: BTreeMap<String, String>,
    /// The value that each of Looker's user attributes has in production.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub user_attributes: BTreeMap<String, String>,
    /// The title of the dashboard that each id in a warehouse's log stands for.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub logged_ids: BTreeMap<String, String>,
    /// What the warehouse calls each database, schema or `database.schema` that the tool names.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub names: BTreeMap<String, String>,
}

impl Settings {
    pub(crate) fn document(&self) -> Definition {
        document(SETTINGS_DOCUMENT.into(), serde_json::to_string(self).unwrap_or_default())
    }
}

/// The table's name in the warehouse. Of two entries for one schema, the longer applies.
pub(crate) fn mapped(names: &BTreeMap<String, String>, table: TableName) -> TableName {
    let parts = table.qualifiers();
    let place = |from: &str| {
        let length = from.split('.').count();
        let start =
            parts.windows(length).rposition(|it| text::eq_ignore_case(&it.join("."), from))?;
        Some(start..start + length)
    };
    let found = names.iter().filter_map(|(from, to)| Some((place(from)?, to)));
    let (mut all, mut untouched) = (table.parts().to_vec(), parts.len());
    for (place, to) in found.sorted_by_key(|(place, _)| (place.end, place.len())).rev() {
        if place.end <= untouched {
            untouched = place.start;
            all.splice(place, to.split('.').filter(|it| !it.is_empty()).map(String::from));
        }
    }
    TableName::new(all)
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Connection {
    pub database: Option<String>,
    pub schema: Option<String>,
    pub dialect: Option<Dialect>,
}
