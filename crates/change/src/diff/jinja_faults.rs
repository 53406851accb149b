//! Templates and hooks that worked, and that dbt will now fail on.

use lineage_core::{BranchKind, DiagnosticCode, NodeId, RenderStatus};
use lineage_dbt::lost_macro;
use lineage_edit::has_word;
use lineage_engine::{WhatIf, Workspace};
use lineage_template::Fault;
use rustc_hash::FxHashMap;

use super::types::NodeChange;
use crate::ChangeError;

/// The changes that are more than cosmetic, by their node on the later side.
pub(super) type Changed<'a> = FxHashMap<NodeId, &'a NodeChange>;

/// dbt's own compile proves a template, so this looks only at one that dbt did not compile.
pub(super) fn of_template(
    old: &Workspace,
    new: &Workspace,
    node: NodeId,
    changed: &Changed,
) -> Result<Option<String>, ChangeError> {
    let own = new.lineage().node(node);
    let template = new.definition(node).and_then(|it| it.template.as_ref());
    let is_suspect = own.diagnostics.iter().any(|it| it.code == DiagnosticCode::TemplateError)
        || (changed.contains_key(&node) && template.is_some_and(|it| it.has_borrowed_sql));
    // A template that we could not render before may only need something that we lack.
    let before = is_suspect.then(|| old.lineage().find_node(&own.info.id)).flatten();
    let status = before.and_then(|it| old.lineage().node(it).render_status);
    if !is_suspect || matches!(status, Some(RenderStatus::Different | RenderStatus::Failed)) {
        return Ok(None);
    }
    let had_var = |name: &str| {
        let library = before.and_then(|it| old.project(it)?.templates.as_deref());
        library.is_some_and(|it| it.vars.iter().any(|it| it.name == name && it.set_by.is_some()))
    };
    let error = new.resolver(node, &WhatIf::default()).render_error()?;
    let error = error.filter(|it| match &it.fault {
        Fault::Template | Fault::NoMacro => true,
        Fault::NoVar(name) => had_var(name),
        Fault::Ours => false,
    });
    Ok(error.map(|it| format!("its Jinja cannot be rendered: {}", it.message)))
}

pub(super) fn calls_what_is_gone(old: &Workspace, new: &Workspace, node: NodeId) -> Option<String> {
    let later = new.definition(node)?;
    let earlier = old.definition(old.lineage().find_node(&later.info.id)?)?;
    lost_macro(later, earlier).map(|it| format!("it calls the macro `{it}`, which is gone"))
}

/// Another hook may add a column, so only one that this change takes away counts.
pub(super) fn of_hooks(new: &Workspace, node: NodeId, changed: &Changed) -> Option<String> {
    let unchanged = WhatIf::default();
    new.code(node)?.branches_of(BranchKind::Hook).find_map(|hook| {
        let tables = new.graph().parents(node).map(|it| it.parent).chain([node]);
        let lost = tables.filter_map(|it| changed.get(&it)).flat_map(|change| {
            let names = change.removed.iter().chain(change.renamed.iter().map(|(from, _)| from));
            names.map(|name| (name, &change.info.label))
        });
        let lost = Vec::from_iter(lost.filter(|(name, _)| has_word(&hook.sql, name)));
        lost.first()?;
        let (resolution, _) = new.resolver(node, &unchanged).resolve_branch(&hook.sql, hook.kind);
        let unknown =
            resolution.diagnostics.iter().filter(|it| it.code == DiagnosticCode::UnknownColumn);
        let (name, table) = { unknown }.find_map(|found| {
            lost.iter().find(|(name, _)| has_word(found.span.of(&hook.sql), name))
        })?;
        Some(format!("its hook names `{name}`, which `{table}` no longer has"))
    })
}
