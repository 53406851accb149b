//! Everyday target folders, in which dbt's last command compiled only some of the project.

use lineage_core::{
    Binding, BranchKind, Definition, DiagnosticCode, Logic, Mention, NodeKind, Project,
};
use lineage_template::called_names;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::bindings::is_cte;
use crate::outdated::Changes;

/// Gives each uncompiled node the SQL that `previous` has for it, if nothing says that it changed,
/// and returns how many took it. A project with no catalog also keeps the previous one's columns.
pub fn keep_stored_sql(project: &mut Project, previous: &Project) -> usize {
    if (&project.name, project.kind, project.dialect)
        != (&previous.name, previous.kind, previous.dialect)
    {
        return 0;
    }
    let stored: FxHashMap<&str, &Definition> =
        previous.definitions.iter().map(|old| (old.info.id.as_str(), old)).collect();
    let has_catalog = has_catalog(project);
    let ephemeral = project.definitions.iter().filter(|it| it.info.is_ephemeral());
    let ephemeral = FxHashSet::from_iter(ephemeral.map(|it| it.info.id.clone()));
    let changes = has_uncompiled_models(project).then(|| Changes::new(project, previous, &stored));
    let mut kept = 0;
    for new in &mut project.definitions {
        let Some(old) = stored.get(new.info.id.as_str()) else { continue };
        if !has_catalog && new.info.relation == old.info.relation {
            new.catalog.clone_from(&old.catalog);
            new.info_mut().stored_bytes = old.info.stored_bytes;
        }
        let Some(code) = old.code().filter(|_| has_compiled_sql(old)) else { continue };
        // dbt pastes in an ephemeral model, and names the table of any other.
        let has_same_form = |it: &Binding| is_cte(it) == ephemeral.contains(&it.node);
        if lacks_compiled_sql(new)
            && is_unchanged(new, old)
            && code.bindings.iter().all(has_same_form)
        {
            let mut code = code.clone();
            // The hooks are rendered anew, since they may have changed.
            code.rendering
                .iter_mut()
                .for_each(|it| it.branches.retain(|it| it.kind != BranchKind::Hook));
            new.logic = Logic::Sql(code);
            new.template.iter_mut().for_each(|it| it.has_borrowed_sql = true);
            new.diagnostics.retain(|diagnostic| diagnostic.code != DiagnosticCode::NotCompiled);
            new.diagnostics.extend(changes.as_ref().and_then(|it| it.doubt(new, old)));
            // The SQL names the tables that it found in `graph`, until that changes.
            let has_same_graph = !changes.as_ref().is_some_and(|it| it.alter_graph_of(new));
            if has_same_graph && old.mentions.iter().all(|it| it.place != Mention::GRAPH) {
                new.mentions.retain(|it| it.place != Mention::GRAPH);
            }
            kept += 1;
        }
    }
    kept
}

/// The ids of the only nodes that [`keep_stored_sql`] needs, unless it needs the whole project.
pub fn incomplete_nodes(project: &Project) -> Option<Vec<&str>> {
    let has_catalog = has_catalog(project);
    let lacks_columns = |it: &Definition| !has_catalog && it.info.relation.is_some();
    let nodes = project.definitions.iter().filter(|it| lacks_columns(it) || lacks_compiled_sql(it));
    (!has_uncompiled_models(project)).then(|| nodes.map(|it| &*it.info.id).collect())
}

fn has_uncompiled_models(project: &Project) -> bool {
    let mut models = project.definitions.iter().filter(|it| it.info.kind != NodeKind::Test);
    models.any(|it| it.template.is_some() && lacks_compiled_sql(it))
}

fn has_catalog(project: &Project) -> bool {
    project.definitions.iter().any(|it| it.catalog.is_some())
}

fn has_compiled_sql(definition: &Definition) -> bool {
    definition.code().is_some_and(|it| it.compiled().is_some())
}

fn lacks_compiled_sql(definition: &Definition) -> bool {
    match definition.info.kind {
        // These make do with synthetic SQL, but the real thing is better.
        NodeKind::Test | NodeKind::Snapshot => !has_compiled_sql(definition),
        _ => definition.diagnostics.iter().any(|found| found.code == DiagnosticCode::NotCompiled),
    }
}

/// A macro that the node still calls, in its template or a hook, and that the project no longer has.
pub fn lost_macro<'a>(new: &Definition, old: &'a Definition) -> Option<&'a str> {
    let is_listed = |name: &str| new.build.calls.iter().any(|it| it.0 == name);
    let mut lost = old.build.calls.iter().filter(|(name, mark)| *mark != 0 && !is_listed(name));
    let code = new.code_or_frame()?;
    let texts = new.keep_settings.iter().map(|it| &*it.names).chain(code.source.as_deref());
    // A template may define the macro itself.
    let is_called = |name: &str| {
        texts.clone().any(|text| called_names(text).any(|it| it == name))
            && !texts.clone().any(|it| it.contains(&format!("macro {name}")))
    };
    lost.find(|(name, _)| is_called(name)).map(|(name, _)| &**name)
}

/// The same file compiles differently if a variable or a new version gives it other parents, or if
/// it becomes incremental, or if a macro that it calls is edited or gone.
fn is_unchanged(new: &Definition, old: &Definition) -> bool {
    let earlier_mark =
        |name: &str| old.build.calls.iter().find(|it| it.0 == name).map_or(0, |it| it.1);
    // This is the SQL that comes from settings. A header that the file itself sets is covered by
    // its checksum, and only a compile fills that in.
    let frames = new.template.as_ref().and_then(|it| it.frame.as_ref()).zip(old.code());
    let has_same_frame = frames.is_none_or(|(new, old)| {
        new.source.as_ref().is_some_and(|it| it.contains("sql_header"))
            || new.sql.split_whitespace().eq(old.with_query("").sql.split_whitespace())
    });
    new.checksum.is_some()
        && has_same_frame
        && lost_macro(new, old).is_none()
        && new.build.calls.iter().all(|(name, mark)| earlier_mark(name) == *mark)
        && new.checksum == old.checksum
        && new.parents == old.parents
        && new.info.materialized == old.info.materialized
}
