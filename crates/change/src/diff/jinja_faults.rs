//! Templates and hooks that worked, and that dbt will now fail on.

use itertools::Itertools;
use lineage_core::{BranchKind, DiagnosticCode, KeepReason, KeepSetting, NodeId, RenderStatus};
use lineage_dbt::lost_macro;
use lineage_edit::has_word;
use lineage_engine::{WhatIf, Workspace};
use lineage_sql::spelled_words;
use lineage_template::{Fault, Kind, Language, pieces};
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
            let calls = ['\'', '"'].map(|quote| format!("var({quote}{name}{quote})"));
            let mut found = calls.iter().flat_map(|call| text.match_indices(call));
            found.any(|(at, _)| !text[..at].ends_with('_'))
        };
        if let Some(var) = lost_vars.iter().find(is_needed) {
            return Some(format!("its hook needs the var `{var}`, which is no longer set"));
        }
        let (setting, names) = match reason {
            KeepReason::UniqueKey if definition.info.keeps_rows() => ("unique key", text.clone()),
            KeepReason::PartitionKey => ("partition key", text.clone()),
            KeepReason::ClusterKey => ("cluster key", text.clone()),
            KeepReason::Setting => ("hook", columns_in_ddl(text)),
            _ => return None,
        };
        let name = changed.get(&node)?.lost_names().find(|it| has_word(&names, it))?;
        Some(format!("its {setting} names `{name}`, which it no longer has"))
    })
}

/// The parts of a hook that name columns which its DDL needs of the node's own table.
fn columns_in_ddl(hook: &str) -> String {
    let all = pieces(hook, Language::Jinja);
    let sql = all.iter().map(|it| match it.kind {
        Kind::Text => it.text,
        _ if it.code().trim() == "this" => " this ",
        _ => " _ ",
    });
    let sql = sql.collect::<String>().to_lowercase().split('\'').step_by(2).join(" ");
    let mut names = Vec::new();
    for statement in sql.split(';').filter(|it| has_word(it, "this")) {
        let has = |words: &[&str]| words.iter().any(|it| has_word(statement, it));
        let is_needed = has(&["index"]) || (has(&["alter", "comment"]) && !has(&["add", "exists"]));
        if is_needed {
            names.extend(statement.split('(').skip(1).filter_map(|it| it.split(')').next()));
            let words = spelled_words(statement).filter(|it| *it != "this").tuple_windows();
            names.extend(words.filter_map(|(before, it)| (before == "column").then_some(it)));
        }
    }
    names.join(" ")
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
