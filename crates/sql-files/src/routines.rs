//! Which of a project's routines a node calls, and whether it may read more than it shows.

use std::collections::BTreeSet;

use lineage_core::{
    Diagnostic, DiagnosticCode, Dialect, NodeInfo, NodeKind, TableIndex, TableName,
};
use lineage_sql::{Part, PartKind};

use super::file::SqlFile;

#[derive(Default)]
pub(super) struct Routines {
    index: TableIndex,
    /// The name and the id of each.
    all: Vec<(TableName, String)>,
}

impl Routines {
    pub fn insert(&mut self, name: TableName, id: String) {
        self.index.insert(name.clone(), self.all.len());
        self.all.push((name, id));
    }

    pub fn has(&self, call: &TableName, dialect: Dialect) -> bool {
        self.called(call, dialect).next().is_some()
    }

    /// The ids of all that a call may mean.
    fn called(&self, call: &TableName, dialect: Dialect) -> impl Iterator<Item = &String> {
        let namesakes = self.index.called(call.table()).map(|it| &self.all[it]);
        // In DuckDB, the `x` of `x.f()` may be an argument.
        let fitting = namesakes.filter(move |it| it.0.may_be(call) || dialect == Dialect::DuckDb);
        fitting.map(|(_, id)| id)
    }

    /// The ids of the routines that a node's statements call, and what a view or a routine hides.
    /// Other nodes run nothing when they are read.
    pub fn used_by<'a>(
        &self,
        node: &NodeInfo,
        parts: impl Iterator<Item = (&'a SqlFile, &'a Part)>,
        is_withheld: bool,
        dialect: Dialect,
    ) -> (Vec<String>, Option<Diagnostic>) {
        let is_view = node.materialized.as_deref().is_some_and(|it| it.ends_with("view"));
        let mut parents = BTreeSet::new();
        let mut cause = is_withheld.then(|| {
            "the warehouse hid its definition from the export, so it may read any table; export \
             it again as its owner"
                .to_owned()
        });
        for (file, part) in parts {
            for call in &part.calls {
                let ids = Vec::from_iter(self.called(call, dialect));
                if ids.is_empty() {
                    cause.get_or_insert_with(|| {
                        format!(
                            "it calls {call}, which may read any table; add its definition to this project"
                        )
                    });
                }
                parents.extend(ids.into_iter().filter(|&id| *id != node.id));
            }
            if part.has_hidden_reads && part.routine.is_some() == (node.kind == NodeKind::Function)
            {
                cause.get_or_insert_with(|| {
                    "it may read any table, as it builds SQL when it runs, is in another language or has no body".into()
                });
            }
            let is_read = part.error.is_none() && matches!(part.kind, PartKind::Write(_));
            if file.exported.is_some() && is_view && !is_read {
                cause.get_or_insert_with(|| {
                    "its exported definition cannot be read, so it may read any table".into()
                });
            }
        }
        let diagnostic = |message| Diagnostic {
            code: DiagnosticCode::HiddenReads,
            message,
            file: node.file.clone(),
            excerpt: None,
        };
        let cause = cause.filter(|_| is_view || node.kind == NodeKind::Function);
        (parents.into_iter().cloned().collect(), cause.map(diagnostic))
    }
}
