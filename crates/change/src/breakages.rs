//! What breaks in BI content when it is linked again.

use lineage_bi::editor_of;
use lineage_core::{Breakage, Lineage, NodeId, NodeKind, Project};
use lineage_edit::Location;
use rustc_hash::FxHashSet;

/// The breakages that `after` has and `before` does not, each with its node in `before`.
pub(crate) fn new_breakages<'a>(
    before: &Lineage,
    after: &'a Lineage,
) -> Vec<(NodeId, &'a Breakage)> {
    fn key<'a>(lineage: &'a Lineage, it: &'a Breakage) -> impl std::hash::Hash + Eq + 'a {
        // A tile's breakage names the field that it uses, and a join's the first that fails.
        let field = Some((&it.view, &it.field))
            .filter(|_| lineage.node(it.node).info.kind != NodeKind::Explore);
        (&lineage.node(it.node).info.id, field, &it.part)
    }
    let known = |is_sure: bool| -> FxHashSet<_> {
        let all = before.breakages().filter(|it| !is_sure || !it.cause.is_unknown());
        all.map(|it| key(before, it)).collect()
    };
    let (doubted, broken) = (known(false), known(true));
    let new = after.breakages().filter(|it| {
        !if it.cause.is_unknown() { &doubted } else { &broken }.contains(&key(after, it))
    });
    new.filter_map(|it| Some((before.find_node(&after.node(it.node).info.id)?, it))).collect()
}

/// With the text of its line, unless that is a dashboard's.
pub(crate) fn location_of(projects: &[Project], breakage: &Breakage) -> Location {
    let line = projects.iter().filter(|it| it.name == breakage.project).find_map(|project| {
        editor_of(project.kind).filter(|it| it.shows_lines_of(&breakage.file))?;
        let file = project.definitions.iter().find(|it| it.info.id == breakage.file)?;
        file.document()?.lines().nth(breakage.line.checked_sub(1)? as usize)
    });
    Location::from_file(&breakage.project, &breakage.file)
        .on_line(breakage.line, line.unwrap_or_default())
}
