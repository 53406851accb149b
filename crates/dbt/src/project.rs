//! From a manifest and a catalog to a project.

use std::collections::BTreeMap;

use lineage_core::{Definition, Diagnostic, Dialect, InputFile, Logic, Project, ProjectKind};
use rayon::prelude::*;

use crate::beside::Beside;
use crate::columns::{self, CatalogIndex};
use crate::gap::Gap;
use crate::json::{self, Catalog, Manifest};
use crate::logic;
use crate::made_up::SemanticLayer;
use crate::nodes::{Node, Nodes};
use crate::{Artifacts, DbtError, build_settings, holds, info, project_root};

/// Definitions are sorted by id, and the first input is the manifest. `fallback` is the dialect for
/// an adapter that we do not know.
pub fn read(artifacts: &Artifacts, fallback: Option<Dialect>) -> Result<Project, DbtError> {
    Ok(project_of(Loaded::new(artifacts, fallback)?))
}

pub(crate) fn project_of(Loaded { manifest, catalog, dialect, inputs }: Loaded) -> Project {
    let nodes = Nodes::new(&manifest, dialect);
    let index = CatalogIndex::new(&catalog, &nodes);
    let semantic_layer = SemanticLayer::new(&nodes);
    let name = project_name(&manifest, &nodes);
    let beside = Beside::new(&manifest, &nodes, &name);
    let define = |node| {
        let table = index.table(node);
        let mut definition = Definition {
            info: info::describe(node, &manifest, table),
            parents: parents(node),
            catalog: table.map(|table| index.columns(table)),
            holds: holds::of_settings(node),
            documented: columns::documented(node),
            checksum: logic::checksum(node),
            build: build_settings::of(node),
            ..Definition::default()
        };
        let mut gaps = Vec::from_iter(logic::unread_hook(node));
        match logic::code_of(node, &nodes, &semantic_layer) {
            None => {}
            Some(Ok(code)) => definition.logic = Logic::Sql(code),
            Some(Err(gap)) => {
                gaps.insert(0, gap);
                definition.logic = Logic::Opaque;
            }
        }
        for Gap { code, message } in gaps {
            let file = definition.info.file.clone();
            definition.diagnostics.push(Diagnostic { code, message, file, excerpt: None });
        }
        beside.add_to(&mut definition, node);
        semantic_layer.add_undeclared_parents(node, &mut definition);
        definition
    };
    let mut definitions: Vec<Definition> =
        nodes.all().par_iter().with_max_len(64).map(define).collect();

    if let Some(root) = inputs.first().and_then(|manifest| project_root(&manifest.path)) {
        build_settings::add_digests(&mut definitions, &name, root);
    }
    // Freeing these takes nearly half as long as parsing them did.
    manifest.nodes.into_par_iter().chain(manifest.sources).for_each(drop);
    catalog.nodes.into_par_iter().chain(catalog.sources).for_each(drop);
    Project { name, kind: ProjectKind::Dbt, dialect, inputs, definitions, is_partial: false }
}

fn parents(node: &Node) -> Vec<String> {
    node.parents.iter().map(|&id| id.into()).collect()
}

pub(crate) struct Loaded {
    pub manifest: Manifest,
    /// Empty if there is none.
    pub catalog: Catalog,
    pub dialect: Dialect,
    pub inputs: Vec<InputFile>,
}

impl Loaded {
    pub fn new(artifacts: &Artifacts, fallback: Option<Dialect>) -> Result<Self, DbtError> {
        let (manifest, catalog) = rayon::join(
            || json::load::<Manifest>(&artifacts.manifest),
            || artifacts.catalog.as_deref().map(json::load::<Catalog>).transpose(),
        );
        let (manifest, manifest_stamp) = manifest?;
        let (catalog, catalog_stamp) = catalog?.unzip();
        let adapter = manifest.metadata.adapter_type.clone();
        let dialect = adapter.as_deref().and_then(Dialect::of_engine).or(fallback);
        let path = artifacts.manifest.clone();
        Ok(Self {
            dialect: dialect.ok_or(DbtError::UnknownAdapter { path, adapter })?,
            manifest,
            catalog: catalog.unwrap_or_default(),
            inputs: [manifest_stamp].into_iter().chain(catalog_stamp).collect(),
        })
    }
}

/// Before dbt 1.6 a manifest has only a hash of the name.
pub(crate) fn project_name(manifest: &Manifest, nodes: &Nodes) -> String {
    if let Some(name) = info::filled(&manifest.metadata.project_name) {
        return name;
    }
    let mut sizes = BTreeMap::<&str, usize>::new();
    for node in nodes.all() {
        *sizes.entry(info::package(node)).or_default() += 1;
    }
    let id = manifest.metadata.project_id.as_ref();
    let hashed = sizes.keys().find(|package| id == Some(&format!("{:x}", md5::compute(package))));
    let commonest = || sizes.iter().max_by_key(|(_, size)| **size).map(|(package, _)| package);
    hashed.or_else(commonest).map_or("dbt", |package| package).into()
}
