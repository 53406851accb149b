//! Lowers the outlines of one tool to the model that the linker takes.
//!
//! Each dataset's columns are found first, after those of the datasets that it reads. Then the
//! `terms` of every formula are bound, in any order. `sources` finds what a source's name means,
//! and `sql` puts queries and expressions through the resolver.

mod boards;
mod datasets;
mod sources;
mod sql;
mod terms;

use std::collections::BTreeMap;
use std::sync::OnceLock;

use lineage_core::{BiTool, NodeInfo, NodeKind};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::{File, Model};
use crate::outline::{Board, Connection, Dataset, Outline};
use crate::settings::{SETTINGS_DOCUMENT, Settings};
use crate::warehouse::Context;
use datasets::Columns;

/// The positions of the things that have each key, with their projects.
type Keys<'a> = BTreeMap<&'a str, Vec<(usize, usize)>>;

struct Lowering<'a> {
    context: &'a Context<'a>,
    tool: BiTool,
    files: &'a [File<'a>],
    settings: FxHashMap<usize, Settings>,
    connections: Vec<&'a Connection>,
    /// Each of these two comes with its file.
    datasets: Vec<(usize, &'a Dataset)>,
    boards: Vec<(usize, &'a Board)>,
    connection_keys: Keys<'a>,
    dataset_keys: Keys<'a>,
    board_keys: Keys<'a>,
    /// For each dataset.
    columns: Vec<OnceLock<Columns>>,
}

pub(crate) fn lower<'a>(tool: BiTool, context: &Context<'a>) -> Model<'a> {
    let (mut files, mut outlines, mut settings) = (Vec::new(), Vec::new(), FxHashMap::default());
    for (project, own) in
        context.projects.iter().enumerate().filter(|it| it.1.kind.bi_tool() == Some(tool))
    {
        let package = own.name.split_once(':').map_or(&*own.name, |it| it.1);
        let (own_settings, documents): (Vec<_>, Vec<_>) =
            own.definitions.iter().partition(|it| it.info.id == SETTINGS_DOCUMENT);
        settings.extend(
            own_settings
                .iter()
                .filter_map(|it| Some((project, serde_json::from_str(it.document()?).ok()?))),
        );
        let parse = |it: &&lineage_core::Definition| serde_json::from_str(it.document()?).ok();
        let parsed: Vec<Option<Vec<Outline>>> = documents.par_iter().map(parse).collect();
        for (document, parsed) in documents.into_iter().zip(parsed) {
            for outline in parsed.into_iter().flatten() {
                let path = match &*outline.entry {
                    "" => document.info.id.as_str().into(),
                    entry => format!("{}/{entry}", document.info.id).into(),
                };
                let folder = document
                    .info
                    .id
                    .rsplit_once('/')
                    .map_or(String::new(), |it| format!("{}/", it.0));
                let parts = outline.parts.iter().map(|it| format!("{folder}{it}").into());
                files.extend([path].into_iter().chain(parts).map(|path| File {
                    project,
                    package: package.into(),
                    path,
                    text: "",
                }));
                outlines.push(outline);
                outlines.resize_with(files.len(), Outline::default);
            }
        }
    }
    let lowering = Lowering::new(tool, context, &files, &outlines, settings);
    let (datasets, dashboards) = (lowering.datasets(), lowering.dashboards());
    Model { datasets, dashboards, file_nodes: Vec::new(), files }
}

impl<'a> Lowering<'a> {
    fn new(
        tool: BiTool,
        context: &'a Context,
        files: &'a [File],
        outlines: &'a [Outline],
        settings: FxHashMap<usize, Settings>,
    ) -> Self {
        let (connections, datasets, boards, connection_keys, dataset_keys, board_keys, columns) =
            Default::default();
        let mut all = Self {
            context,
            tool,
            files,
            settings,
            connections,
            datasets,
            boards,
            connection_keys,
            dataset_keys,
            board_keys,
            columns,
        };
        // Two exports may hold the same thing.
        let mut seen = FxHashSet::default();
        for (file, outline) in outlines.iter().enumerate() {
            let project = files[file].project;
            for connection in &outline.connections {
                all.connection_keys
                    .entry(&connection.key)
                    .or_default()
                    .push((project, all.connections.len()));
                all.connections.push(connection);
            }
            for dataset in
                outline.datasets.iter().filter(|it| seen.insert((project, true, it.keys.first())))
            {
                for key in &dataset.keys {
                    all.dataset_keys.entry(key).or_default().push((project, all.datasets.len()));
                }
                all.datasets.push((file, dataset));
                all.columns.push(OnceLock::new());
            }
            for board in
                outline.boards.iter().filter(|it| seen.insert((project, false, Some(&it.key))))
            {
                all.board_keys.entry(&board.key).or_default().push((project, all.boards.len()));
                all.boards.push((file, board));
            }
        }
        all
    }

    /// What a key means in a file: its own project's, or else any other's.
    fn find(&self, keys: &Keys, file: usize, key: &str) -> Option<usize> {
        let (all, project) = (keys.get(key)?, self.files[file].project);
        all.iter().find(|it| it.0 == project).or(all.first()).map(|it| it.1)
    }

    /// An id is made of the name, since the tool's own ids differ between its servers.
    fn info(&self, kind: NodeKind, name: &str, description: &str) -> NodeInfo {
        let words = name.split(|it: char| !it.is_alphanumeric()).filter(|it| !it.is_empty());
        let slug = Vec::from_iter(words).join("_").to_lowercase();
        let (tool, slug) = (self.tool.key(), if slug.is_empty() { "untitled" } else { &slug });
        let (id, noun) = (format!("{kind}.{tool}.{slug}"), self.tool.noun(kind).replace(' ', "_"));
        let description = (!description.is_empty()).then(|| description.into());
        NodeInfo {
            label: format!("{tool}.{noun}.{slug}"),
            id,
            kind,
            name: name.into(),
            description,
            ..NodeInfo::default()
        }
    }
}
