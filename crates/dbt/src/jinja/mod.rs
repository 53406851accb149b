//! Gathers what rendering needs: the macros that nodes reach, the vars, the target, and each
//! node's own settings.

mod literal;
mod node;
mod profile;
mod project_files;

use std::path::Path;

use lineage_core::{InputFile, NodeKind, Referable, Templates};
use rayon::prelude::*;

use crate::json::Manifest;
use crate::macros::Macros;
use crate::nodes::{Node, Nodes};
use crate::{DbtError, bindings, hooks, info};
pub(crate) use node::{needs_rendering, reads_graph, reads_node, template_of};
pub(crate) use profile::with_variables;
pub use project_files::var_in;

/// What dbt's flags of these names say.
#[derive(Clone, Debug, Default)]
pub struct RenderOptions {
    pub target: Option<String>,
    /// A YAML mapping.
    pub vars: Option<String>,
}

/// Also adds the project's settings to `inputs`, since an edited var outdates what was rendered.
pub(crate) fn settings(
    manifest: &Manifest,
    (project, root): (&str, Option<&Path>),
    options: &RenderOptions,
    inputs: &mut Vec<InputFile>,
) -> Result<Templates, DbtError> {
    let mut templates = Templates {
        adapter: manifest.metadata.adapter_type.clone().unwrap_or_default(),
        dbt_version: manifest.metadata.dbt_version.clone().unwrap_or_default(),
        project: project.into(),
        target: options.target.clone(),
        ..Templates::default()
    };
    if let Some(root) = root {
        let is_named = manifest.metadata.project_name.is_some();
        match project_files::read(root, is_named, &mut templates) {
            Ok(stamp) => inputs.extend(stamp),
            // dbt's own SQL needs no vars.
            Err(_) if manifest.nodes.iter().any(|(_, it)| it.compiled().is_some()) => {
                templates.configured.clear()
            }
            Err(error) => return Err(error),
        }
    }
    if let Some(vars) = &options.vars {
        templates.vars.extend(project_files::from_flag(vars)?);
    }
    Ok(templates)
}

/// Adds the relations, and the macros that these nodes reach.
pub(crate) fn add_library<'a>(
    templates: &mut Templates,
    rendered: &[&Node<'a>],
    nodes: &Nodes<'a>,
    macros: &Macros<'a>,
    root: Option<&Path>,
) {
    templates.relations = nodes.all().par_iter().filter_map(|it| referable(it, nodes)).collect();
    let in_vars = templates.vars.iter().filter_map(|it| it.value.as_deref());
    let mut called = Vec::from_iter(in_vars.flat_map(|it| macros.called_in(it)));
    called.extend(macros.overrides());
    called.par_extend(rendered.par_iter().flat_map_iter(|it| node::called_by(it, macros)));
    let hooks = rendered.iter().flat_map(|it| hooks::texts(it));
    let in_hooks = Vec::from_iter(hooks.flat_map(|it| macros.called_in(it)));
    // Only an error shows a line, and only an uncompiled node has errors.
    let root = root.filter(|_| rendered.iter().any(|it| it.raw.compiled().is_none()));
    templates.macros = macros.definitions(&called, &in_hooks, root);
}

fn referable<'a>(node: &Node<'a>, nodes: &Nodes<'a>) -> Option<Referable> {
    let raw = node.raw;
    let identifier = raw.identifier.as_ref().or(raw.alias.as_ref()).unwrap_or(&raw.name).clone();
    let from_parts = || {
        let parts = [raw.database.as_ref(), raw.schema.as_ref(), Some(&identifier)];
        let quoted = |it: &String| match nodes.dialect.traits().is_quoted_by_dbt {
            true => nodes.dialect.quote(it),
            false => it.clone(),
        };
        Vec::from_iter(parts.into_iter().flatten().map(quoted)).join(".")
    };
    let sql = match node.kind {
        NodeKind::Model if raw.is_ephemeral() => bindings::cte_name(node, "", nodes),
        _ if node.relation.is_none() && node.kind != NodeKind::Function => return None,
        _ => info::filled(&raw.relation_name).unwrap_or_else(from_parts),
    };
    let latest = crate::json::scalar(&raw.latest_version);
    Some(Referable {
        id: node.id.into(),
        package: info::package(node).into(),
        name: raw.name.clone(),
        source: raw.source_name.clone(),
        is_superseded: latest.is_some() && raw.version() != latest,
        version: raw.version(),
        database: raw.database.clone(),
        schema: raw.schema.clone(),
        identifier,
        sql,
        materialized: raw.config.materialized.clone(),
    })
}
