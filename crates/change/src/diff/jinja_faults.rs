//! Templates and hooks that worked, and that dbt will now fail on.

use lineage_core::{BranchKind, DiagnosticCode, KeepReason, KeepSetting, NodeId, RenderStatus};
use lineage_dbt::lost_macro;
use lineage_edit::has_word;
use lineage_engine::{WhatIf, Workspace};
use lineage_template::Fault;
use rustc_hash::FxHashMap;

use super::types::NodeChange;
use crate::ChangeError;

/// The changes that are more than cosmetic, by their node on the later side.
pub(super) type Changed<'a> = FxHashMap<NodeId, &'a NodeChange>;

/// The vars that only the earlier dbt_project.yml sets.
pub(super) fn lost_vars<'a>(old: &'a Workspace, new: &'a Workspace) -> Vec<&'a str> {
    let libraries =
        |side: &'a Workspace| side.projects().iter().filter_map(|it| it.templates.as_deref());
    let is_lost = |name: &str| {
        libraries(new)
            .all(|it| !it.configured.is_empty() && it.vars.iter().all(|it| it.name != name))
    };
    let set = libraries(old).flat_map(|it| &it.vars).filter(|it| it.set_by.is_some());
    set.map(|it| &*it.name).filter(|it| is_lost(it)).collect()
}

/// dbt's own compile proves a template, so this looks only at one that dbt did not compile.
pub(super) fn of_template(
    [old, new]: [&Workspace; 2],
    node: NodeId,
    changed: &Changed,
    lost_vars: &[&str],
) -> Result<Option<String>, ChangeError> {
    let own = new.lineage().node(node);
    let template = new.definition(node).and_then(|it| it.template.as_ref());
    let is_uncompiled = template.is_some_and(|it| it.has_borrowed_sql)
        || own.render_status == Some(RenderStatus::Uncompiled);
    let is_suspect = own.diagnostics.iter().any(|it| it.code == DiagnosticCode::TemplateError)
        || (is_uncompiled && (changed.contains_key(&node) || !lost_vars.is_empty()));
    // A template that we could not render before may only need something that we lack.
    let before = is_suspect.then(|| old.lineage().find_node(&own.info.id)).flatten();
    let status = before.and_then(|it| old.lineage().node(it).render_status);
    if !is_suspect || matches!(status, Some(RenderStatus::Different | RenderStatus::Failed)) {
        return Ok(None);
    }
    let errors = new.resolver(node, &WhatIf::default()).render_errors()?;
    let error = errors.into_iter().find(|(is_full_build, it)| match &it.fault {
        Fault::Template => *is_full_build,
        Fault::NoMacro => true,
        Fault::NoVar(name) => lost_vars.contains(&&**name),
        Fault::Ours => false,
    });
    Ok(error.map(|(_, it)| format!("its Jinja cannot be rendered: {}", it.message)))
}

/// A setting that names a column which the node has lost, or a hook that needs a lost var.
pub(super) fn of_settings(
    new: &Workspace,
    node: NodeId,
    changed: &Changed,
    lost_vars: &[&str],
) -> Option<String> {
    let definition = new.definition(node)?;
    definition.keep_settings.iter().find_map(|KeepSetting { reason, names: text }| {
        let is_needed = |name: &&&str| {
            ['\'', '"'].iter().any(|it| text.contains(&format!("var({it}{name}{it})")))
        };
        if let Some(var) = lost_vars.iter().find(is_needed) {
            return Some(format!("its hook needs the var `{var}`, which is no longer set"));
        }
        let is_ddl = has_word(text, "this")
            && ["index", "alter", "comment"].iter().any(|it| has_word(text, it));
        let setting = match reason {
            KeepReason::UniqueKey if definition.info.keeps_rows() => "unique key",
            KeepReason::PartitionKey => "partition key",
            KeepReason::ClusterKey => "cluster key",
            KeepReason::Setting
                if is_ddl && !has_word(text, "add") && !has_word(text, "exists") =>
            {
                "hook"
            }
            KeepReason::Setting if is_ddl && has_word(text, "index") => "hook",
            _ => return None,
        };
        let name = changed.get(&node)?.lost_names().find(|it| has_word(text, it))?;
        Some(format!("its {setting} names `{name}`, which it no longer has"))
    })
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
        let lost = tables
            .filter_map(|it| changed.get(&it))
            .flat_map(|change| change.lost_names().map(|name| (name, &change.info.label)));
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
