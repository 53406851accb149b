//! Shows that edited SQL keeps its rows, and every column but those that were to go.

use lineage_core::BranchKind;
use lineage_engine::NodeResolver;
use lineage_sql::{Fingerprints, Unchanged};

use crate::shape::{Path, fields_of, paths};

/// What each of a node's queries means, where that can be told.
pub(super) struct Meaning(Vec<Query>);

struct Query {
    kind: BranchKind,
    sql: String,
    fingerprints: Option<Fingerprints>,
    /// The fields of its structs, at any depth.
    fields: Vec<Path>,
}

impl Meaning {
    pub fn new(
        resolver: &NodeResolver,
        queries: impl Iterator<Item = (BranchKind, String)>,
    ) -> Self {
        let has_structs = resolver.own.columns.iter().any(|it| it.ty.fields().is_some());
        let query = |(kind, sql): (BranchKind, String)| {
            let output =
                has_structs.then(|| resolver.resolve_branch(&sql, kind).0.output).flatten();
            let fields = output
                .iter()
                .flat_map(|it| paths(&fields_of(it)))
                .filter(|it| it.len() > 1)
                .collect();
            Query { kind, fingerprints: resolver.fingerprints(&sql, &Unchanged), sql, fields }
        };
        Self(queries.map(query).collect())
    }

    pub fn has_rows_of(&self, after: &Self) -> bool {
        let pairs = self
            .0
            .iter()
            .zip(&after.0)
            .map(|(was, is)| was.fingerprints.as_ref().zip(is.fingerprints.as_ref()));
        { pairs }.all(|it| it.is_some_and(|(was, is)| was.rows == is.rows && is.gaps <= was.gaps))
    }

    /// The columns that `after` lacks, all of which are among those `removed`. It fails with the
    /// columns that are to blame, or with none if more than columns differ.
    pub fn lost_in(&self, after: &Self, removed: &[Path]) -> Result<Vec<Path>, Vec<Path>> {
        let mut all = Vec::new();
        for (at, was) in self.0.iter().enumerate() {
            // A branch may have gone with the column, and then its query is like another.
            let alike = || {
                after.0.iter().find(|it| it.kind == was.kind && was.lost_in(it, removed).is_ok())
            };
            let is = if self.0.len() > after.0.len() { alike() } else { after.0.get(at) }
                .ok_or(Vec::new())?;
            match was.kind {
                BranchKind::Query => all.push(was.lost_in(is, removed)?),
                _ => drop(was.lost_in(is, &[])?),
            }
        }
        all.dedup();
        if self.0.len() < after.0.len() || all.len() > 1 {
            Err(Vec::new())
        } else {
            Ok(all.concat())
        }
    }
}

impl Query {
    fn lost_in(&self, after: &Self, removed: &[Path]) -> Result<Vec<Path>, Vec<Path>> {
        let (was, is) = match (&self.fingerprints, &after.fingerprints) {
            (Some(was), Some(is)) if was.rows == is.rows && is.gaps <= was.gaps => (was, is),
            (None, None) if self.sql == after.sql => return Ok(Vec::new()),
            _ => return Err(Vec::new()),
        };
        let mut lost = Vec::from_iter(
            removed
                .iter()
                .filter(|it| self.fields.contains(it) && !after.fields.contains(it))
                .cloned(),
        );
        let (mut later, mut changed) = (is.columns.iter().peekable(), Vec::new());
        for (name, fingerprint) in &was.columns {
            match later.next_if(|(own, _)| own == name) {
                // A struct that is built without one of its fields is another value.
                Some((_, own)) if own == fingerprint || lost.iter().any(|it| it[0] == *name) => {}
                None if removed.iter().any(|it| it[..] == *std::slice::from_ref(name)) => {
                    lost.push(vec![name.clone()])
                }
                _ => changed.push(vec![name.clone()]),
            }
        }
        let fields =
            self.fields.iter().filter(|field| !lost.iter().any(|it| field.starts_with(it)));
        if changed.is_empty() && later.next().is_none() && fields.eq(&after.fields) {
            Ok(lost)
        } else {
            Err(changed)
        }
    }
}
