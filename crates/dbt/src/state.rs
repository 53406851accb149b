//! Production's table names for a developer's build, and the nodes that only production has.

use std::path::Path;
use std::sync::Arc;

use lineage_core::{Binding, Logic, NodeKind, Project, Templates};
use rustc_hash::FxHashSet;

use crate::columns::CatalogIndex;
use crate::macros::Macros;
use crate::marks::Marker;
use crate::nodes::{Node, Nodes};
use crate::project::{Loaded, definitions, project_name, sort_by_id};
use crate::{Artifacts, DbtError, aliases, bindings};

/// Gives each node the table that the manifest in `state` has for its id, and that catalog's
/// columns if it has none, and adds the nodes that only it has. Returns how many nodes have a table there.
pub fn apply_state(project: &mut Project, state: &Path) -> Result<usize, DbtError> {
    let artifacts = Artifacts::find(state).filter(|artifacts| artifacts.manifest.exists());
    let artifacts = artifacts.ok_or_else(|| DbtError::NoState { path: state.into() })?;
    let Loaded { manifest, catalog, dialect, inputs } =
        Loaded::new(&artifacts, Some(project.dialect))?;
    let production = Nodes::new(&manifest, dialect);
    let found = project_name(&manifest, &production);
    if found != project.name {
        let expected = project.name.clone();
        return Err(DbtError::ForeignState { path: artifacts.manifest, expected, found });
    }

    let catalog = CatalogIndex::new(&catalog, &production);
    let mut matched = 0;
    for definition in &mut project.definitions {
        if let Logic::Sql(code) = &mut definition.logic {
            code.bindings = with_deferred_names(&code.bindings, &production);
        }
        let Some(twin) = production.get(&definition.info.id) else { continue };
        definition.info_mut().aliases = aliases::of(twin, &production);
        if let Some(theirs) = &twin.relation {
            definition.info_mut().relation = Some(theirs.stored.clone());
            let table = catalog.table(twin);
            definition.catalog =
                definition.catalog.take().or_else(|| Some(catalog.columns(table?)));
            definition.info_mut().stored_bytes = table.and_then(|table| table.stored_bytes());
            matched += 1;
        }
    }
    // A target may disable a model that production builds and people read. Tests need nothing.
    let ours: FxHashSet<&str> = project.definitions.iter().map(|it| &*it.info.id).collect();
    let is_missing = |node: &Node| node.kind != NodeKind::Test && !ours.contains(node.id);
    let macros = Macros::new(&manifest, &found, dialect);
    let jinja = (&Marker::new(&production, &macros, &[]), &Templates::default());
    let mut missing = definitions(&manifest, &production, &catalog, jinja, is_missing);
    // The project has its own macros, and not production's.
    missing.iter_mut().for_each(|it| it.template = None);
    project.definitions.extend(missing);
    sort_by_id(&mut project.definitions);
    project.inputs.extend(inputs);
    Ok(matched)
}

/// With `--defer`, dbt compiles production's names for the parents that it did not build.
fn with_deferred_names(bindings: &[Binding], production: &Nodes) -> Arc<[Binding]> {
    let deferred = bindings.iter().filter(|binding| !binding.inlined).filter_map(|binding| {
        let deferred = bindings::of_table(production.get(&binding.node)?)?;
        bindings.iter().all(|other| other.name != deferred.name).then_some(deferred)
    });
    bindings.iter().cloned().chain(deferred).collect()
}
