//! Dashboards and Looks, cut down to the fields that they use. This is the form that is stored.

use std::collections::BTreeMap;

use lineage_core::usage::Time;
use lineage_core::{Excerpt, Role, Span, text};
use serde::{Deserialize, Serialize};

use super::history::History;

/// One file.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Content {
    #[serde(rename = "boards")]
    pub dashboards: Vec<Dashboard>,
    /// By id.
    pub queries: BTreeMap<String, Query>,
    /// The ids of each merged query's sources, by its own.
    pub merges: BTreeMap<String, Vec<String>>,
    pub visits: History,
    /// The host that it was pulled from.
    pub instance: Option<String>,
    pub syntax_error: Option<(String, Excerpt)>,
    /// The lines of the records that are of no known kind.
    pub unread_lines: Vec<u32>,
}

/// A dashboard, or a Look, which has one tile.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Dashboard {
    pub is_look: bool,
    /// Looker's id, or a LookML dashboard's name.
    pub id: String,
    pub title: String,
    pub description: Option<String>,
    pub line: u32,
    pub tiles: Vec<Tile>,
    /// When it was last opened, if ever, and up to when that is known, which is 0 if it is undated.
    pub viewed: Option<(Option<Time>, Time)>,
    /// The dashboards that it extends and that are not there.
    pub extends: Vec<String>,
    pub is_extended: bool,
    pub is_template: bool,
}

/// A tile, or a dashboard's filter.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Tile {
    pub name: String,
    pub title: String,
    pub is_filter: bool,
    pub line: u32,
    /// Several, if they are merged.
    pub queries: Vec<Query>,
    /// The id of the Look that it shows.
    pub look: Option<String>,
    /// It has a query that is not known.
    pub is_unknown: bool,
    /// Until the file that has them is found.
    pub query_ids: Vec<String>,
    pub merge_id: Option<String>,
    /// What the dashboard's filters apply to, for each query.
    pub listens: Vec<Vec<FieldUse>>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Query {
    /// Empty if it is the model that includes the dashboard.
    pub model: String,
    pub explore: String,
    pub uses: Vec<FieldUse>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FieldUse {
    /// `view.field`, or a bare name.
    pub field: String,
    /// The parameter that names it, such as `sorts`.
    pub key: String,
    /// Direct if the tile shows it.
    pub role: Role,
    pub line: u32,
    /// False if the text may be something other than a field.
    pub is_sure: bool,
}

impl Tile {
    pub fn uses_mut(&mut self) -> impl Iterator<Item = &mut FieldUse> {
        self.queries.iter_mut().map(|it| &mut it.uses).chain(&mut self.listens).flatten()
    }
}

impl Content {
    pub fn stored(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }

    pub fn from_stored(text: &str) -> Self {
        serde_json::from_str(text).unwrap_or_else(|cause| {
            let message = format!("its stored copy cannot be read ({cause}); ingest it again");
            Self::unparsed(message, "", 0)
        })
    }

    /// For a file with a syntax error at this offset.
    pub fn unparsed(message: String, file: &str, start: usize) -> Self {
        let excerpt = text::excerpt(file, Span::new(start, file.ceil_char_boundary(start + 1)));
        Self { syntax_error: Some((message, excerpt)), ..Self::default() }
    }
}
