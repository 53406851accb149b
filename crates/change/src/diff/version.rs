//! One node on one side of a comparison.

use lineage_core::{BranchKind, Definition, NodeId, NodeInfo, NodeKind};
use lineage_engine::{WhatIf, Workspace};
use lineage_sql::{Fingerprint, Fingerprints, Identities, Lexeme, Name, lexemes};
use rustc_hash::FxHashMap;

use super::identity::{Identity, Moves, Renames};
use super::types::{Category, NodeChange};

#[derive(Clone, Copy)]
pub(super) struct Version<'a> {
    pub workspace: &'a Workspace,
    pub node: NodeId,
    pub definition: &'a Definition,
    /// A render of its template, to be compared in place of its code.
    pub rendered: Option<&'a str>,
}

impl<'a> Version<'a> {
    pub fn of(workspace: &'a Workspace, node: NodeId) -> Option<Self> {
        use NodeKind::*;
        let definition = workspace.definition(node).filter(|it| {
            matches!(it.info.kind, Model | Snapshot | Seed | Source | Table | Function)
        })?;
        Some(Self { workspace, node, definition, rendered: None })
    }

    pub fn sql(&self) -> Option<&'a str> {
        self.rendered.or(self.workspace.code(self.node).map(|it| it.sql.as_str()))
    }

    /// Its query in each branch, with the condition of that.
    pub fn queries(&self) -> Vec<(Option<&'a str>, &'a str)> {
        let code = self.workspace.code(self.node).into_iter();
        let branches = code.flat_map(|it| it.branches_of(BranchKind::Query));
        let branches = branches.map(|it| (it.condition.as_deref(), &*it.sql));
        self.sql().map(|it| (None, it)).into_iter().chain(branches).collect()
    }

    pub fn has_borrowed_sql(&self) -> bool {
        crate::project_version::has_borrowed_sql(self.definition)
    }

    pub fn template(&self) -> &'a str {
        self.workspace.code(self.node).and_then(|it| it.source.as_deref()).unwrap_or_default()
    }

    fn identity<'i>(&'i self, moves: &'i Moves, renames: &'i Renames) -> Identity<'i> {
        Identity { lineage: self.workspace.lineage(), moves, renames, template: self.template() }
    }

    pub fn fingerprints(&self, moves: &Moves, renames: &Renames) -> Option<Fingerprints> {
        let identity = self.identity(moves, renames);
        self.workspace.resolver(self.node, &WhatIf::default()).fingerprints(self.sql()?, &identity)
    }

    /// The text with the earlier side's names for the target's databases and schemas.
    pub fn without_target(&self, text: &str, moves: &Moves) -> String {
        self.identity(moves, &Renames::default()).text(text)
    }

    /// Without layout, letter case or the target's names.
    pub fn tokens(&self, moves: &Moves) -> Vec<String> {
        let (sql, renames) = (self.sql().unwrap_or_default(), &Renames::default());
        let identity = self.identity(moves, renames);
        let text = |it: Lexeme| {
            it.name.map_or(it.span.of(sql).into(), |name| name.as_str().to_lowercase())
        };
        lexemes(sql, self.workspace.dialect(self.node))
            .into_iter()
            .map(|it| identity.text(&text(it)))
            .collect()
    }

    /// For a node whose SQL says nothing: its listed columns, each the same as its namesake.
    pub fn listed(&self) -> Vec<(Name, Fingerprint)> {
        let columns = self.workspace.schema(self.node).columns.iter();
        columns
            .map(|it| (it.name.clone(), Fingerprint::of(it.name.as_str().to_lowercase())))
            .collect()
    }

    /// The name and the type of each column of which both are sure.
    pub fn typed_columns(&self) -> impl Iterator<Item = (&'a str, &'a str)> {
        let lineage = self.workspace.lineage();
        let columns = lineage.members(self.node, None).into_iter().map(|it| lineage.column(it));
        let is_sure = lineage.node(self.node).columns_complete || self.sql().is_some();
        columns
            .filter(move |_| is_sure)
            .filter_map(|it| Some((&*it.name, it.data_type.as_deref()?)))
    }

    pub fn types(&self) -> FxHashMap<Name, &'a str> {
        self.typed_columns().map(|(name, data_type)| (Name::new(name), data_type)).collect()
    }

    pub fn change(&self, category: Category) -> NodeChange {
        let change = NodeChange::new(
            NodeInfo::clone(&self.workspace.lineage().node(self.node).info),
            category,
        );
        match category {
            Category::Removed => NodeChange { before: Some(self.node), ..change },
            _ => NodeChange { after: Some(self.node), ..change },
        }
    }
}
