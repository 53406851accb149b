//! Metabase: the API's answers as JSON, or serialized YAML.
//!
//! The files of one instance name each other by id, so they are read together. `instance` gathers
//! them, `mbql` follows a query's stages, `native` fills in its SQL's tags, and `cards` makes
//! outlines of questions and dashboards.

mod cards;
mod instance;
mod mbql;
mod native;
pub mod pull;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use lineage_core::files::{Unreadable, has_ending, unreadable};
use lineage_core::{BiTool, Project, ProjectKind};
use lineage_edit::yaml;
use rayon::prelude::*;
use serde_json::Value;

use crate::documents::{Format, Lines, Outlined, file_text, outlined, within};
use crate::json::{self, has_key};
use crate::settings::Settings;
use crate::tool::{Candidate, Files, ReadError, Tool};
use instance::{Instance, Record};

const FORMAT: Format = Format {
    name: "Metabase export",
    remedy: "Run `lineage metabase pull` again, or export it again",
};
/// An answer has one of these keys near its start.
const KEYS: [&str; 8] = [
    "metabase_pull",
    "dataset_query",
    "result_metadata",
    "dashcards",
    "ordered_cards",
    "collection_position",
    "initial_sync_status",
    "personal_owner_id",
];

pub struct Metabase;

impl Tool for Metabase {
    fn id(&self) -> BiTool {
        BiTool::Metabase
    }

    fn inputs(&self) -> &'static [&'static str] {
        &["JSON or YAML from Metabase"]
    }

    fn recognises(&self, file: &Candidate) -> Result<bool, Unreadable> {
        let (json, yaml) = (file.json_opening()?, file.yaml_opening()?);
        let has_all = |keys: &[&str]| keys.iter().all(|it| has_key(json, it));
        Ok(KEYS.iter().any(|it| has_key(json, it))
            || has_all(&["engine", "tables", "fields"])
            || has_all(&["id", "name", "type", "display"])
            || has_all(&["creator_id", "archived", "entity_id"])
            || yaml.lines().any(|line| {
                ["serdes/meta:", "dataset_query:", "dashcards:"]
                    .iter()
                    .any(|it| line.starts_with(it))
            }))
    }

    fn read(&self, files: Files, settings: &Settings) -> Result<Vec<Project>, ReadError> {
        outlined(files, ProjectKind::Metabase, settings, read_folder)
    }
}

/// Each value in a file, with its line.
fn values(path: &Path) -> Result<Vec<(Value, u32)>, ReadError> {
    if has_ending(path, &["yaml", "yml"]) {
        let file = yaml::File::parse(&file_text(path)?).map_err(|it| FORMAT.corrupt(path, it))?;
        return Ok(file
            .documents
            .iter()
            .map(|it| (json::value(it), it.get("dataset_query").unwrap_or(it).line))
            .collect());
    }
    let text = lineage_core::read_json(path).map_err(unreadable(path))?;
    let (mut stream, lines, mut found) =
        (serde_json::Deserializer::from_str(&text).into_iter(), Lines::new(&text), Vec::new());
    loop {
        let start = text.len() - text[stream.byte_offset()..].trim_start().len();
        let Some(value) = stream.next() else { return Ok(found) };
        found.push((value.map_err(|it| FORMAT.corrupt(path, it))?, lines.at(start)));
    }
}

fn read_folder(root: &Path, paths: &[PathBuf]) -> Result<Vec<Outlined>, ReadError> {
    let all = paths.par_iter().map(|it| values(it)).collect::<Result<Vec<_>, _>>()?;
    let records = |file: usize| {
        all[file].iter().map(move |(value, line)| Record { value, file, line: *line })
    };
    // A folder may hold several instances. A file belongs with the nearest that lists tables.
    let listings = Vec::from_iter((0..paths.len()).filter(|&it| {
        records(it).any(|it| it.value["tables"].is_array() || it.value["metabase_pull"].is_object())
    }));
    let mut homes: BTreeMap<&Path, Vec<usize>> = BTreeMap::new();
    for (file, path) in paths.iter().enumerate() {
        let is_home = |folder: &&Path| listings.iter().any(|&it| paths[it].starts_with(folder));
        homes.entry(path.ancestors().find(is_home).unwrap_or(root)).or_default().push(file);
    }
    let mut outlined = Vec::from_iter(
        paths.iter().map(|it| (it.clone(), vec![crate::outline::Outline::default()])),
    );
    for (home, own) in &homes {
        let around =
            listings.iter().filter(|it| paths[**it].starts_with(home) && !own.contains(it));
        let mut instance =
            Instance::new(if *home == root { String::new() } else { within(root, home) });
        own.iter().flat_map(|&it| records(it)).for_each(|it| instance.add(it));
        for record in around.flat_map(|&it| records(it)).filter(|it| it.value["tables"].is_array())
        {
            instance.add(record);
        }
        for (file, part) in cards::outlines(&instance) {
            let outline = &mut outlined[file].1[0];
            outline.connections.extend(part.connections);
            outline.datasets.extend(part.datasets);
            outline.boards.extend(part.boards);
        }
    }
    Ok(outlined)
}
