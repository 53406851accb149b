//! From a manifest and a catalog to a project.

use std::collections::BTreeMap;
use std::sync::Arc;

use lineage_core::{
    Definition, DiagnosticCode, Dialect, InputFile, KeepReason, KeepSetting, Logic, Project,
    ProjectKind, Templates,
};
use rayon::prelude::*;

use crate::calls::Calls;
use crate::columns::{self, CatalogIndex};
use crate::json::{self, Catalog, Manifest};
use crate::macros::Macros;
use crate::marks::Marker;
use crate::nodes::{Node, Nodes};
use crate::synthetic::{SemanticLayer, time_spine, time_spine_columns};
use crate::unit_tests::UnitTests;
use crate::{
    Artifacts, DbtError, RenderOptions, build_settings, calls, hooks, info, jinja, keep_settings,
    logic, mentions, project_root, seeds,
};

/// Definitions are sorted by id, and the first input is the manifest. `fallback` is the dialect for
/// an adapter that we do not know.
pub fn read(
    artifacts: &Artifacts,
    fallback: Option<Dialect>,
    options: &RenderOptions,
) -> Result<Project, DbtError> {
    project_of(Loaded::new(artifacts, fallback)?, options)
}

pub(crate) fn project_of(
    Loaded { mut manifest, catalog, dialect, mut inputs }: Loaded,
    options: &RenderOptions,
) -> Result<Project, DbtError> {
    let root = inputs.first().and_then(|it| Some(project_root(&it.path)?.to_owned()));
    let root = root.as_deref();
    crate::secrets::mask(&mut manifest, root);
    let nodes = Nodes::new(&manifest, dialect);
    let name = project_name(&manifest, &nodes);
    let mut templates = jinja::settings(&manifest, (&name, root), options, &mut inputs)?;
    let (macros, tables) =
        (Macros::new(&manifest, &name, dialect), CatalogIndex::new(&catalog, &nodes));
    let marker = Marker::new(&nodes, &macros, &templates.vars);
    let mut definitions = definitions(&manifest, &nodes, &tables, (&marker, &templates), |_| true);
    templates.run_hooks = marker.of_run_hooks(&nodes);
    let rendered = definitions.par_iter().filter(|it| it.template.is_some());
    let rendered: Vec<_> = rendered.filter_map(|it| nodes.get(&it.info.id)).collect();
    jinja::add_library(&mut templates, &rendered, &nodes, &macros, root);
    if let Some(root) = root {
        build_settings::add_digests(&mut definitions, &name, root);
        seeds::add_headers(&mut definitions, &nodes, &name, root);
    }
    drop(macros);
    // Freeing these takes nearly half as long as parsing them did.
    manifest.nodes.into_par_iter().chain(manifest.sources).for_each(drop);
    catalog.nodes.into_par_iter().chain(catalog.sources).for_each(drop);
    let (kind, templates) = (ProjectKind::Dbt, Some(Arc::new(templates)));
    Ok(Project { name, kind, dialect, inputs, definitions, is_partial: false, templates })
}

/// Of the wanted nodes, with their time spines, and of every macro that may be an operation.
pub(crate) fn definitions<'a>(
    manifest: &'a Manifest,
    nodes: &Nodes<'a>,
    catalog: &CatalogIndex,
    (marker, settings): (&Marker<'_, 'a>, &Templates),
    is_wanted: impl Fn(&Node) -> bool,
) -> Vec<Definition> {
    let semantic_layer = SemanticLayer::new(nodes);
    let unit_tests = UnitTests::new(nodes);
    let macros = marker.macros;
    let define = |(node, calls)| {
        let table = catalog.table(node);
        let mut definition = Definition {
            info: info::describe(node, nodes, manifest, table).into(),
            parents: node.parents.iter().map(|&id| id.into()).collect(),
            catalog: table.map(|table| catalog.columns(table)),
            keep_settings: keep_settings::of_settings(node),
            mentions: mentions::of_settings(node),
            documented: columns::documented(node),
            checksum: logic::checksum(node),
            build: build_settings::of(node, table, nodes.dialect),
            ..Definition::default()
        };
        match logic::code_of(node, nodes, &semantic_layer) {
            None => {}
            Some(Ok(code)) => definition.logic = Logic::Sql(code),
            Some(Err(why)) => {
                (definition.logic, definition.diagnostics) = (Logic::Opaque, vec![why])
            }
        }
        let has_sql = definition.code().is_some();
        let is_uncompiled =
            definition.diagnostics.iter().any(|it| it.code == DiagnosticCode::NotCompiled);
        if (has_sql || is_uncompiled) && jinja::needs_rendering(node, has_sql) {
            let frame = is_uncompiled.then(|| logic::frame(node, nodes));
            definition.template = Some(jinja::template_of(node, frame, macros, settings).into());
        }
        definition.diagnostics.extend(logic::unread_hook(node));
        definition.diagnostics.iter_mut().for_each(|it| it.file.clone_from(&definition.info.file));
        calls::add_to(&mut definition, (node, nodes), calls, marker);
        unit_tests.add_to(&mut definition, node);
        semantic_layer.add_undeclared_parents(node, &mut definition);
        let columns = time_spine_columns(node, semantic_layer.has_models());
        let spine =
            (!columns.is_empty()).then(|| time_spine(node, &definition, &columns, nodes.dialect));
        let keep = |names| KeepSetting { reason: KeepReason::Setting, names };
        definition.keep_settings.extend(columns.into_iter().map(keep));
        (definition, spine.map(Box::new))
    };
    let calls: Vec<Calls> = nodes.all().par_iter().map(|it| Calls::new(it, macros)).collect();
    let wanted = Vec::from_iter(nodes.all().iter().zip(&calls).filter(|(it, _)| is_wanted(it)));
    let operations = hooks::operations(macros, calls.iter().flat_map(Calls::all).collect());
    let mut spines = Vec::new();
    // Definitions are large, so each is made in its place.
    let mut definitions = Vec::with_capacity(wanted.len() + operations.len());
    wanted
        .into_par_iter()
        .with_max_len(64)
        .map(define)
        .unzip_into_vecs(&mut definitions, &mut spines);
    definitions.extend(spines.into_iter().flatten().map(|it| *it).chain(operations));
    sort_by_id(&mut definitions);
    definitions
}

/// Of two with one id, the first stays.
pub(crate) fn sort_by_id(definitions: &mut Vec<Definition>) {
    // This sorts the ids, and then moves each definition once.
    definitions.sort_by_cached_key(|it| it.info.id.clone());
    definitions.dedup_by(|a, b| a.info.id == b.info.id);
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
        let (mut manifest, manifest_stamp) = manifest?;
        manifest.adopt_unknown_sections();
        let (catalog, catalog_stamp) = catalog?.unzip();
        let adapter = manifest.metadata.adapter_type.clone();
        let dialect = adapter.as_deref().and_then(Dialect::from_engine).or(fallback);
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
