//! Whether SQL that is kept from an earlier compile may no longer be what dbt would compile.

use lineage_core::{Definition, Diagnostic, DiagnosticCode, NodeKind, Project, Rendering};
use rustc_hash::{FxHashMap, FxHashSet};

/// What differs between two versions of a project.
pub(crate) struct Changes {
    /// The nodes that are new or edited, and all that is downstream of those.
    reached: FxHashSet<String>,
    /// Some node's tags or docs differ, which a template can see through `graph`.
    has_other_docs: bool,
    /// The positions, among the earlier version's, of the vars whose values differ.
    vars: FxHashSet<u32>,
}

impl Changes {
    pub fn new(
        project: &Project,
        previous: &Project,
        stored: &FxHashMap<&str, &Definition>,
    ) -> Self {
        let (mut children, mut waiting) = (FxHashMap::<&str, Vec<&str>>::default(), Vec::new());
        let mut has_other_docs = false;
        for new in project.definitions.iter().filter(|it| it.info.kind != NodeKind::Test) {
            let id = &*new.info.id;
            new.parents.iter().for_each(|it| children.entry(it).or_default().push(id));
            match stored.get(id) {
                Some(old) if (&old.checksum, &old.parents) == (&new.checksum, &new.parents) => {
                    has_other_docs |=
                        (&old.info.tags, &old.documented) != (&new.info.tags, &new.documented);
                }
                // An operation that names no table is not stored.
                _ => waiting.extend((new.info.kind != NodeKind::Operation).then_some(id)),
            }
        }
        let mut reached = FxHashSet::default();
        while let Some(id) = waiting.pop() {
            if reached.insert(id.to_owned()) {
                waiting.extend(children.get(id).into_iter().flatten());
            }
        }
        let [was, is] =
            [previous, project].map(|it| it.templates.as_ref().map_or(&[][..], |it| &it.vars));
        let vars = (0..).zip(was).filter(|(_, old)| {
            let new = is.iter().rfind(|it| (&it.name, &it.scope) == (&old.name, &old.scope));
            new.is_some_and(|it| it.value.is_some() && it.value != old.value)
        });
        Self { reached, has_other_docs, vars: vars.map(|(at, _)| at).collect() }
    }

    /// Whether its template goes through `graph`, and may find something else there.
    pub fn alter_graph_of(&self, node: &Definition) -> bool {
        node.template.as_ref().is_some_and(|it| it.reads_graph)
            && (self.has_other_docs || !self.reached.is_empty())
    }

    /// A warning for a model whose names came from a query or from `graph`, if those may now give
    /// others. We render any other model again, and so see what has changed.
    pub fn doubt(&self, new: &Definition, old: &Definition) -> Option<Diagnostic> {
        let rendering =
            old.code()?.rendering.as_deref().filter(|_| new.info.kind != NodeKind::Test)?;
        let unknown = rendering.difference.as_deref()?.strip_prefix(Rendering::UNKNOWN_NAMES)?;
        let [was, is] = [old, new].map(|it| it.template.as_ref().map(|it| &it.config));
        let has_other_config = was.zip(is).is_some_and(|(was, is)| was != is);
        let what = match () {
            _ if self.reached.contains(&new.info.id) => "a model or seed upstream of it",
            _ if rendering.vars.iter().any(|it| self.vars.contains(it)) => "a var that it uses",
            _ if has_other_config => "its config",
            _ if self.alter_graph_of(new) => "the project's `graph`",
            _ => {
                return old
                    .diagnostics
                    .iter()
                    .find(|it| it.code == DiagnosticCode::OutdatedSql)
                    .cloned();
            }
        };
        let message = format!(
            "its SQL depends on {unknown}, and {what} has changed since dbt compiled it; run \
             `dbt compile`"
        );
        Some(Diagnostic {
            file: new.info.file.clone(),
            ..crate::diagnostics::new(DiagnosticCode::OutdatedSql, message)
        })
    }
}
