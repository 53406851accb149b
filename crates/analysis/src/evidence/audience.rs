//! Whose reads are consumption.

use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;

use glob::{MatchOptions, Pattern};
use lineage_core::usage::{How, Reader};
use lineage_core::{Builds, NodeId, NodeKind};
use lineage_graph::Graph;

use super::bind::{BoundRead, Target};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Audience {
    Consumer,
    /// An account that the user chose to ignore.
    Ignored,
    /// A test, or a build of an ingested model. The graph has what that reads.
    Own,
}

pub(super) struct Audiences {
    pub builds: Builds,
    ignored: Vec<Pattern>,
}

impl Audiences {
    pub fn new(graph: &Graph, ignored_users: &[String]) -> Self {
        let pattern = |text: &String| {
            Pattern::new(text).or_else(|_| Pattern::new(&Pattern::escape(text))).ok()
        };
        Self {
            builds: Builds::new(graph.lineage()),
            ignored: ignored_users.iter().filter_map(pattern).collect(),
        }
    }

    pub fn of(&self, reader: &Reader) -> Audience {
        let any_case = MatchOptions { case_sensitive: false, ..MatchOptions::new() };
        if reader.was_ingested
            || Builds::is_test(&reader.dbt_node)
            || self.builds.node(&reader.dbt_node).is_some()
        {
            Audience::Own
        } else if self.ignored.iter().any(|pattern| pattern.matches_with(&reader.user, any_case)) {
            Audience::Ignored
        } else {
            Audience::Consumer
        }
    }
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
    // An ephemeral model's SQL runs as part of its child's.
    let (mut parts, mut tables, mut next) = (models.clone(), models.clone(), 0);
    while let Some(&part) = parts.get(next) {
        next += 1;
        for parent in graph.parents(part).map(|link| link.parent) {
            let list: &mut Vec<NodeId> =
                if lineage.node(parent).info.relation.is_some() { &mut tables } else { &mut parts };
            list.extend((!list.contains(&parent)).then_some(parent));
        }
    }
    // An UPDATE that reads no parent is someone's correction, and needs the columns that it sets.
    let parents = &tables[models.len()..];
    let is_parent = |it: &BoundRead| matches!(it.target, Target::Table(t) if parents.contains(&t));
    if !parents.is_empty() && !reads.iter().any(is_parent) {
        return false;
    }
    reads.iter().all(|read| match read.target {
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
