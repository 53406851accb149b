//! Whose reads are consumption.

use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;

use lineage_core::usage::{How, Reader};
use lineage_core::{Builds, NodeId, NodeKind};
use lineage_graph::Graph;

use super::bind::{BoundRead, Target};
use crate::keep::Wildcard;

/// Programs that copy whole databases, by the application names that they give.
const BACKUP_TOOLS: [&str; 8] = [
    "pg_dump",
    "pg_dumpall",
    "pg_restore",
    "pg_basebackup",
    "pgcopydb",
    "pgbackrest",
    "pg_repack",
    "barman",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Audience {
    Consumer,
    /// An account that the user chose to ignore.
    Ignored,
    /// A dump tool, which reads whatever there is.
    Backup,
    /// A test, or a build of an ingested model. The graph has what that reads.
    Own,
}

pub(super) struct Audiences {
    pub builds: Builds,
    ignored: Vec<Wildcard>,
}

impl Audiences {
    pub fn new(graph: &Graph, ignored_users: &[String]) -> Self {
        Self {
            builds: Builds::new(graph.lineage()),
            ignored: ignored_users.iter().map(|it| Wildcard::new(it)).collect(),
        }
    }

    pub fn ignores(&self, user: &str) -> bool {
        self.ignored.iter().any(|pattern| pattern.matches(user))
    }

    pub fn of(&self, reader: &Reader) -> Audience {
        if reader.was_ingested
            || Builds::is_test(&reader.dbt_node)
            || self.builds.node(&reader.dbt_node).is_some()
        {
            Audience::Own
        } else if self.ignores(&reader.user) {
            Audience::Ignored
        } else if reader.tool.split(' ').next().is_some_and(|it| BACKUP_TOOLS.contains(&it)) {
            Audience::Backup
        } else {
            Audience::Consumer
        }
    }
}

/// A job of dbt or SQLMesh may come from an export that sees only that tool's own account.
pub(super) fn proves_coverage(reader: &Reader) -> bool {
    !matches!(&*reader.tool, "dbt" | "sqlmesh")
}

/// The key is random and dies with the process, so a list of the staff does not give a name back.
pub(super) fn anonymize(reader: &mut Reader) {
    static KEY: LazyLock<RandomState> = LazyLock::new(RandomState::new);
    if !reader.user.is_empty() {
        reader.user = format!("user-{:010x}", KEY.hash_one(&reader.user) >> 24);
    }
}

/// Without dbt's comment, a build is a job that writes only models, and reads only what they do.
pub(super) fn is_build(graph: &Graph, reads: &[BoundRead]) -> bool {
    let lineage = graph.lineage();
    let model = |read: &BoundRead| match read.target {
        Target::Table(node) => Some(node).filter(|&it| {
            matches!(lineage.node(it).info.kind, NodeKind::Model | NodeKind::Snapshot)
        }),
        _ => None,
    };
    let written = reads.iter().filter(|read| read.how == How::Written);
    let models: Option<Vec<NodeId>> = written.map(model).collect();
    let Some(models) = models.filter(|models| !models.is_empty()) else { return false };
    let (parts, tables) = super::builds::inputs_of(graph, &models, |it| it.relation.is_none());
    // An UPDATE that reads no parent is someone's correction, and needs the columns that it sets.
    let parents = &tables[models.len()..];
    let is_parent = |it: &BoundRead| matches!(it.target, Target::Table(t) if parents.contains(&t));
    if !parents.is_empty() && !reads.iter().any(is_parent) {
        return false;
    }
    reads.iter().all(|read| match read.target {
        _ if read.how == How::Called => true,
        Target::Table(table) => {
            tables.contains(&table) || matches!(read.how, How::Behind | How::Untraced)
        }
        Target::Column(column) => {
            let is_used =
                || graph.uses_of(column).iter().any(|it| parts.contains(&it.edge.to_node));
            read.how != How::Named || models.contains(&lineage.column(column).node) || is_used()
        }
        Target::Unlisted(..) | Target::Undeclared(_) | Target::AnyTable(_) => false,
    })
}
