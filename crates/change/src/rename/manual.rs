//! Sorts the edits to compiled SQL into those that a file can take, and those left to a person.

use std::path::PathBuf;

use lineage_core::ManualReason::{self, *};
use lineage_core::{NodeId, Span};
use lineage_edit::{FileState, Location, Origin};

use super::query::SqlEdit;

/// Something that a person has to change, or to look at.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Manual {
    pub node: Option<NodeId>,
    pub kind: ManualReason,
    /// It is absent for what is in no file.
    pub location: Option<Location>,
    /// A clause, such as "it reads `id`".
    pub reason: String,
}

#[derive(Default)]
pub(super) struct ManualList(Vec<Manual>);

/// One query that was made from a file, with the edits that it needs.
pub(super) struct Reading {
    pub node: Option<NodeId>,
    /// It is absent if the file cannot be edited.
    pub path: Option<PathBuf>,
    pub origin: Origin,
    pub sql: String,
    pub edits: Vec<SqlEdit>,
    /// Its template is edited already, and rendering that again gave what was wanted.
    pub is_proved: bool,
}

impl ManualList {
    pub fn add(
        &mut self,
        node: impl Into<Option<NodeId>>,
        kind: ManualReason,
        at: impl Into<Option<Location>>,
        reason: String,
    ) {
        self.0.push(Manual { node: node.into(), kind, location: at.into(), reason });
    }

    pub fn has_node(&self, node: NodeId) -> bool {
        self.0.iter().any(|it| it.node == Some(node))
    }

    /// Whether something is listed in this file, and on this line if one is given.
    pub fn has(&self, place: &Location) -> bool {
        let mut listed = self.0.iter().filter_map(|it| it.location.as_ref());
        listed.any(|it| {
            it.is_in_file_of(place) && (place.line().is_none() || it.line() == place.line())
        })
    }

    /// Gives each edit that can be made in a file: its reading, its place there, and its text.
    /// Text that several queries share, or that a loop repeats, must need the same edit each time.
    pub fn trace<'r>(
        &mut self,
        readings: &'r [Reading],
        old: &str,
    ) -> Vec<(&'r Reading, Span, &'r str)> {
        let mut traced = Vec::new();
        for reading in readings {
            let Reading { node, origin, sql, .. } = reading;
            for edit in reading.edits.iter().filter(|it| origin.map.covers(it.span.start)) {
                let [old_sql, new_sql] = [edit.span.of(sql), &edit.text].map(one_line);
                let source = origin.map.source(edit.span);
                let agrees = |other: &Reading, source: Span| {
                    let has_it = |copy| {
                        other.edits.iter().any(|it| it.span.start == copy && it.text == edit.text)
                    };
                    other.origin.file != origin.file
                        || other.origin.map.copies(source.start).all(has_it)
                };
                let maker = || origin.maker(edit.span.start, old);
                let (kind, why) = match (origin.state, source) {
                    (FileState::Installed, _) => (Package, ", in an installed package"),
                    (FileState::OtherEncoding, _) => (NoSafeEdit, ", in a file that is not UTF-8"),
                    (_, None) if maker().is_some() => {
                        (Macro, " in the SQL that this Jinja generates")
                    }
                    (_, None) => (Macro, " in SQL that could not be traced to this file's text"),
                    (_, Some(source)) if !readings.iter().all(|it| agrees(it, source)) => {
                        (SharedText, ", but the same text also refers to another column")
                    }
                    (_, Some(source)) => {
                        traced.push((reading, source, &*edit.text));
                        continue;
                    }
                };
                let reason = format!("`{old_sql}` has to become `{new_sql}`{why}");
                self.add(*node, kind, origin.place(edit.span, old), reason);
            }
        }
        traced
    }

    pub fn finish(mut self) -> Vec<Manual> {
        let place = |it: &Manual| {
            it.location.as_ref().map(|at| (at.project.clone(), at.file.clone(), at.line()))
        };
        self.0.sort_by_key(|it| (it.location.is_none(), place(it)));
        self.0.dedup_by(|a, b| {
            let is_same_doubt = a.location == b.location && [a.kind, b.kind] == [NoSafeEdit; 2];
            place(a) == place(b) && (a.reason == b.reason || is_same_doubt)
        });
        self.0
    }
}

fn one_line(sql: &str) -> String {
    lineage_core::text::one_line(sql, 80).replace('`', "")
}
