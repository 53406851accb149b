//! The state of one removal, to which the other files add their steps.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use lineage_core::{Lineage, ManualReason, NodeId, NodeInfo, ProjectKind};
use lineage_dbt::PROJECT_FILE;
use lineage_edit::Location;
use lineage_engine::{WhatIf, Workspace};
use lineage_graph::Place;
use lineage_sql::Name;
use lineage_template::Source;
use rustc_hash::FxHashMap;

use super::Request;
use super::left::Left;
use super::model::Plan;
use super::scope::Scope;
use crate::own_files::OwnFiles;
use crate::{ChangeError, Checkout, columns};

pub(super) struct Job<'a> {
    pub workspace: &'a Workspace,
    pub checkout: &'a Checkout,
    pub scope: Scope<'a>,
    pub projects: Vec<OwnFiles<'a>>,
    /// The nodes that may be edited or affected, parents first.
    pub levels: Vec<Vec<NodeId>>,
    /// What an earlier round found that it has to leave.
    pub blocked: BTreeMap<Place, Left>,
    /// The further places in BI tools that need a blocked column.
    pub by_hand: Vec<(Place, Left)>,
    /// The nodes whose edits did not hold up, so that they and their parents must stay as they are.
    pub frozen: BTreeSet<NodeId>,
    /// The macros and vars, each with its project, that serve something that stays.
    pub shared: BTreeSet<(&'a str, Source)>,
    /// A node is planned again only if it is asked for something else.
    pub plans: FxHashMap<NodeId, Arc<Plan>>,
}

/// What one attempt at the whole removal comes to.
#[derive(Default)]
pub(super) struct Round<'a> {
    pub gone: BTreeSet<Place>,
    /// What is wanted but must stay, each with a node that needs it.
    pub pins: FxHashMap<Place, NodeId>,
    pub plans: BTreeMap<NodeId, Arc<Plan>>,
    /// The entries that go from each project's macros and vars.
    pub entries: BTreeMap<(&'a str, Source), BTreeSet<lineage_core::Span>>,
    /// Each test that goes, with the places that take it along.
    pub tests: BTreeMap<NodeId, Vec<Place>>,
    pub what_if: WhatIf,
}

impl<'a> Job<'a> {
    pub fn new(workspace: &'a Workspace, request: &'a Request) -> Result<Self, ChangeError> {
        let (graph, lineage, scope) =
            (workspace.graph(), workspace.lineage(), Scope::new(workspace, request)?);
        let involved =
            BTreeSet::from_iter(scope.wanted.iter().map(|it| &*lineage.node(it.node).project));
        let involved = workspace
            .projects()
            .iter()
            .filter(|it| it.kind == ProjectKind::Dbt && involved.contains(&*it.name));
        let mut projects = Vec::new();
        for project in involved {
            let nodes = lineage
                .nodes()
                .filter(|it| it.project == project.name && it.info.package == project.name);
            let mut files =
                nodes.filter_map(|it| it.info.file.as_deref()).take(10).chain([PROJECT_FILE]);
            let root = files.find_map(|it| request.checkout.root(project, it));
            let missing = || ChangeError::NoFiles {
                project: project.name.clone(),
                file: PROJECT_FILE.into(),
            };
            projects.push(OwnFiles::read(project, Some(root.ok_or_else(missing)?)));
        }
        let (depths, mut nodes) = (
            graph.levels(),
            Vec::from_iter(lineage.node_ids().filter(|&it| !lineage.node(it).info.kind.is_bi())),
        );
        workspace.load(nodes.iter().copied())?;
        nodes.retain(|&it| !lineage.is_test(it));
        nodes.sort_by_key(|it| depths[it.0 as usize]);
        let levels = nodes
            .chunk_by(|a, b| depths[a.0 as usize] == depths[b.0 as usize])
            .map(Vec::from)
            .collect();
        let (blocked, frozen, shared, plans) = Default::default();
        let mut job = Self {
            workspace,
            checkout: request.checkout,
            scope,
            projects,
            levels,
            blocked,
            by_hand: Vec::new(),
            frozen,
            shared,
            plans,
        };
        job.block_what_is_out_of_reach();
        Ok(job)
    }

    /// It grows whenever a round has to be done again.
    pub fn setbacks(&self) -> usize {
        self.blocked.len() + self.frozen.len() + self.shared.len()
    }

    pub fn block(
        &mut self,
        place: Place,
        kind: ManualReason,
        reason: String,
        location: Option<Location>,
    ) {
        self.blocked.entry(place).or_insert(Left { kind, reason, location });
    }

    pub fn lineage(&self) -> &'a Lineage {
        self.workspace.lineage()
    }

    pub fn info(&self, node: NodeId) -> &'a NodeInfo {
        &self.lineage().node(node).info
    }

    pub fn project_of(&self, node: NodeId) -> &'a str {
        &self.lineage().node(node).project
    }

    /// It gives nothing for a node of an installed package, or of a project that is not edited.
    pub fn files_of(&self, node: NodeId) -> Option<&OwnFiles<'a>> {
        self.projects.iter().find(|it| {
            it.project.name == self.project_of(node) && it.project.name == self.info(node).package
        })
    }

    pub fn file_of(&self, node: NodeId) -> Option<Location> {
        Some(Location::from_file(self.project_of(node), self.info(node).file.as_ref()?))
    }

    pub fn title(&self, place: Place) -> String {
        columns::title(self.lineage(), place)
    }

    /// That of its column, or else of its node.
    pub fn name(&self, place: Place) -> &'a str {
        place.column.map_or(&self.info(place.node).name, |it| &self.lineage().column(it).name)
    }

    pub fn column(&self, node: NodeId, path: &[Name]) -> Option<Place> {
        Some(Place { node, column: Some(columns::column_at(self.workspace.graph(), node, path)?) })
    }

    /// The column, and each field on the way down a path.
    pub fn along(&self, node: NodeId, path: &[Name]) -> impl Iterator<Item = Place> {
        (1..=path.len()).map_while(move |it| self.column(node, &path[..it]))
    }

    pub fn path(&self, place: Place) -> Vec<Name> {
        place.column.map(|it| columns::path_of(self.lineage(), it)).unwrap_or_default()
    }

    pub fn outdated(&self, project: &str, file: &str) -> ChangeError {
        let path =
            self.workspace.project_called(project).and_then(|it| self.checkout.path(it, file));
        let remedy = "Run `dbt parse` if it is a dbt file, then `lineage ingest`";
        ChangeError::Outdated { path: path.unwrap_or(file.into()), since: "ingested", remedy }
    }
}

/// The node itself, if it is among them, and then its columns.
pub(super) fn of_node(places: &BTreeSet<Place>, node: NodeId) -> impl Iterator<Item = Place> {
    places.range(Place::whole(node)..).copied().take_while(move |it| it.node == node)
}
